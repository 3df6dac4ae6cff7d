//! Loads, stores and atomics, with shared memory abstracted.
//!
//! An invocation's own variables are followed exactly. The contents of shared memory are not: a
//! load is an uninterpreted function of its offset, and there is a new function for each *version*
//! of the variable. A version ends at each of the invocation's own stores to the variable, at each
//! barrier, and at each end of a summarised loop. This is the adversarial abstraction of GPUVerify,
//! but with loads of one version known to agree.
//!
//! They do agree unless another invocation writes the location in the same barrier interval. That
//! is a race, which the prover looks for among the recorded accesses. Where no such proof stands
//! behind a load, it gives an arbitrary value: for atomics, for havocked variables, and for storage
//! in a lint.

use super::pointer::{Pointer, Target};
use super::trace::Increment;
use super::uninterpreted::Origin;
use super::value::{Symbolic, Tokens};
use super::{Access, AccessKind, Executor, State, Unknown};
use crate::domain::Size;
use crate::term::{Cond, Deps, Range, Term, Terms};
use crate::types::{Type, word_sign};
use naga::{AddressSpace, AtomicFunction, Span};
use smallvec::SmallVec;

/// A table of known values is followed through a varying index up to this many entries.
const MAX_KNOWN_TABLE: i128 = 64;
/// The work of looking for one scalar among those that the launch gives.
const LOOKUP_WORK: u64 = 20;

/// The way in which a kernel loads a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoadKind {
    Plain,
    /// A `workgroupUniformLoad`. It lies between two barriers, so even an atomic has one value.
    WorkgroupUniform,
}

/// An arithmetic progression that holds every value of a byte offset.
#[derive(Clone, Copy)]
struct Offsets {
    first: i128,
    stride: i128,
    count: i128,
}

impl Offsets {
    fn of(terms: &Terms, offset: Term) -> Self {
        let range = terms.range(offset);
        let stride = terms.linear(offset).stride().max(1);
        Self {
            first: range.lo,
            stride,
            count: range.width() / stride + 1,
        }
    }

    fn iter(self) -> impl DoubleEndedIterator<Item = i128> {
        (0..self.count).map(move |entry| self.first + entry * self.stride)
    }
}

impl<'a> Executor<'a> {
    /// Checks the indices of an access to a global. If another invocation could race with it,
    /// records it and returns the record.
    pub(super) fn record_access(
        &mut self,
        pointer: &Pointer<'a>,
        global: usize,
        kind: AccessKind,
        span: Span,
        state: &State,
    ) -> Option<&mut Access> {
        if kind.writes() {
            self.versions[global] = self.next_serial();
        }
        if !self.recording {
            return None;
        }
        let in_range = self.require_path_in_range(pointer, state);
        if !self.ir.globals[global].is_shared_and_mutable() {
            return None;
        }
        // The path and the stored value are a few terms each, unless the value is a composite.
        let term_count = pointer.steps.len() + pointer.ty.parts as usize;
        if !self.may_record::<Access>(size_of::<Term>() * term_count) {
            return None;
        }
        let mut path = pointer.indices();
        let is_component = pointer.container().is_some_and(Type::is_vector);
        let component = if is_component { path.pop() } else { None };
        self.trace.accesses.push(Access {
            context: self.context(state),
            global,
            kind,
            span,
            path,
            component,
            offset: pointer.offset,
            bytes: pointer.ty.bytes(),
            in_range,
            interval: state.interval.clone(),
            value: Vec::new(),
            increment: None,
            matrix_place: None,
        });
        self.trace.accesses.last_mut()
    }

    pub(super) fn load(
        &mut self,
        pointer: &Pointer<'a>,
        load_kind: LoadKind,
        span: Span,
        state: &State<'a>,
    ) -> Symbolic<'a> {
        let global = match pointer.root {
            Target::Slot(slot) => return self.load_slot(pointer, slot, state),
            Target::Global(global) => global,
        };
        let is_atomic = pointer.ty.is_atomic();
        let kind = if is_atomic {
            AccessKind::AtomicLoad
        } else {
            AccessKind::Read
        };
        self.record_access(pointer, global, kind, span, state);

        let variable = &self.ir.globals[global];
        let is_mutable = variable.is_shared_and_mutable();
        let is_havocked = (self.strategy.is_havocked)(pointer.name);
        // A lint, which has no workgroup counts, does not rule out races in storage.
        let is_unchecked = variable.is_storage() && self.inputs.workgroups.is_none();
        let may_race = is_mutable && (is_havocked || is_unchecked);
        let may_be_out_of_range = is_havocked && self.terms.as_constant(pointer.offset).is_none();
        let may_change = is_mutable && is_atomic && load_kind == LoadKind::Plain;
        if may_race || may_be_out_of_range || may_change {
            self.trace.forgets_operands |=
                !is_atomic || self.terms.deps(pointer.offset).meets(Deps::PARAM);
            if is_atomic && !is_havocked && variable.is_workgroup() {
                return self.any_stored_word(global, pointer.ty);
            }
            return self.arbitrary_data(pointer.ty);
        }
        let contents = self.contents(global, pointer.ty, pointer.offset);
        self.with_known_stores(global, pointer, contents)
    }

    /// Returns any value that an atomic of type `ty` in a workgroup variable may hold.
    fn any_stored_word(&mut self, global: usize, ty: &Type) -> Symbolic<'a> {
        let Some(signed) = ty.scalar().and_then(word_sign) else {
            return self.arbitrary_data(ty);
        };
        let range = self.word_range(global, signed);
        Symbolic::Int(self.arbitrary_in(range, Deps::IDS | Deps::DATA), signed)
    }

    fn load_slot(&mut self, pointer: &Pointer<'a>, slot: usize, state: &State<'a>) -> Symbolic<'a> {
        if self.is_havocked_by_index(pointer, state) {
            return self.havoc(pointer.ty);
        }
        let mut value = state.slots[slot].clone();
        for step in &pointer.steps {
            // An index that is not a constant leads into a sequence, whose parts have one type.
            let position = self.terms.as_constant(step.index).unwrap_or(0);
            let ty = step.whole.child(position as u32).ty;
            value = self.element(&value, step.index, ty);
        }
        value
    }

    /// Checks the indices of an access to a slot. Returns whether one may be out of range in a
    /// variable that is havocked, so that the access may touch any part of it.
    fn is_havocked_by_index(&mut self, pointer: &Pointer<'a>, state: &State) -> bool {
        let in_range = self.require_path_in_range(pointer, state);
        in_range != Cond::TRUE && (self.strategy.is_havocked)(pointer.name)
    }

    /// Returns the value of type `ty` that the current version of `global` holds at `offset`.
    fn contents(&mut self, global: usize, ty: &'a Type, offset: Term) -> Symbolic<'a> {
        if ty.tracked && ty.scalar().is_none() {
            let parts = ty.children().map(|child| {
                let offset = self.terms.offset(offset, child.offset.into());
                self.contents(global, child.ty, offset)
            });
            return Symbolic::List(parts.collect());
        }
        let sign = ty.scalar().and_then(word_sign);
        if let Some(signed) = sign
            && let Some(known) = self.known_word(global, offset, signed)
        {
            return Symbolic::Int(known, signed);
        }

        let variable = &self.ir.globals[global];
        let mut version = 0;
        let mut args = vec![offset];
        if variable.is_shared_and_mutable() {
            // Barriers order only a workgroup, and each iteration may see other contents.
            version = self.versions[global];
            args.extend(self.instance(Deps::GROUP));
        }
        let origin = Origin::Memory {
            global,
            version,
            ty,
        };
        let deps = match variable.space {
            _ if self.is_given(global, ty, offset) => Deps::NONE,
            AddressSpace::Uniform | AddressSpace::Immediate => Deps::PARAM,
            _ => Deps::DATA,
        };
        let Some(signed) = sign else {
            let value = self.uninterpreted(ty, origin, &args, deps);
            if self.strategy.follows_values {
                self.note_given_floats(global, ty, offset, &value);
            }
            return value;
        };
        let func = self.scalar_function(origin, self.word_range(global, signed), deps);
        if !variable.is_workgroup() {
            self.trace.unknowns.insert(func, Unknown::Word(global));
        }
        Symbolic::Int(self.terms.apply(func, &args), signed)
    }

    /// Returns the range of the words that `global` may hold. Workgroup memory starts as zero, and
    /// after that holds only what the kernel stores.
    fn word_range(&self, global: usize, signed: bool) -> Range {
        if let Some(stored) = self.strategy.stored
            && self.ir.globals[global].is_workgroup()
        {
            return match stored.get(&(global, signed)) {
                Some(range) => range.hull(Range::ZERO),
                None => Range::ZERO,
            };
        }
        Range::of_word(signed)
    }

    /// Returns whether the launch gives every scalar of a value of type `ty`, wherever `offset` may
    /// put it.
    fn is_given(&self, global: usize, ty: &Type, offset: Term) -> bool {
        let lookups = ty.scalars.min(self.inputs.words.len() as u64 + 1);
        Offsets::of(self.terms, offset).iter().all(|at| {
            self.terms.budget.charge(LOOKUP_WORK * lookups);
            u64::try_from(at).is_ok_and(|at| self.inputs.gives(global, ty, at))
        })
    }

    /// Returns the word at `offset`, if the launch gives every word that it could be.
    fn known_word(&mut self, global: usize, offset: Term, signed: bool) -> Option<Term> {
        let offsets = Offsets::of(self.terms, offset);
        if offsets.first < 0 || offsets.count > MAX_KNOWN_TABLE {
            return None;
        }
        let mut chosen = None;
        for at in offsets.iter().rev() {
            let bits = *self.inputs.words.get(&(global, at as u64))?;
            let word = self.given(Size::Word(global, at as u64), bits);
            let word = self.terms.wrap(word, signed);
            let at = self.terms.constant(at);
            let is_here_or_before = self.terms.le(offset, at);
            let later = chosen.unwrap_or(word);
            chosen = Some(self.terms.ite(is_here_or_before, word, later));
        }
        chosen
    }

    pub(super) fn store(
        &mut self,
        pointer: &Pointer<'a>,
        value: &Symbolic<'a>,
        span: Span,
        state: &mut State<'a>,
    ) {
        let global = match pointer.root {
            Target::Slot(slot) => return self.store_slot(pointer, slot, value, state),
            Target::Global(global) => global,
        };
        self.note_write(
            global,
            pointer,
            (!pointer.ty.is_atomic()).then_some(value),
            state,
        );
        let mut tokens = Tokens::new();
        if self.recording {
            value.tokens(self.terms, &mut tokens);
            self.note_stored(global, pointer.ty, value);
        }
        let kind = if pointer.ty.is_atomic() {
            AccessKind::AtomicStore
        } else {
            AccessKind::Write
        };
        if let Some(access) = self.record_access(pointer, global, kind, span, state) {
            access.value = tokens.into_vec();
        }
    }

    fn store_slot(
        &mut self,
        pointer: &Pointer<'a>,
        slot: usize,
        value: &Symbolic<'a>,
        state: &mut State<'a>,
    ) {
        if self.is_havocked_by_index(pointer, state) {
            self.trace.forgets_operands = true;
            state.slots[slot] = self.arbitrary_like(&state.slots[slot], Deps::IDS | Deps::DATA);
            return;
        }
        let path: SmallVec<[Term; 3]> = pointer.steps.iter().map(|step| step.index).collect();
        state.slots[slot] = self.with_element(&state.slots[slot], &path, value);
    }

    /// Widens the range of what `global` may hold by the words of `value`.
    fn note_stored(&mut self, global: usize, ty: &Type, value: &Symbolic<'a>) {
        match *value {
            Symbolic::Int(term, signed) => {
                let word = self.terms.wrap(term, signed);
                let is_loaded = self.terms.deps(word).meets(Deps::DATA);
                self.trace.stores_loaded_words |=
                    is_loaded && self.ir.globals[global].is_workgroup();
                self.widen_stored(global, signed, self.terms.range(word));
            }
            Symbolic::List(ref parts) => {
                for (part, child) in parts.iter().zip(ty.children()) {
                    self.note_stored(global, child.ty, part);
                }
            }
            // Any other scalar or vector holds no 32-bit integer.
            _ if ty.scalar().is_some() || ty.is_vector() => {}
            _ => self.note_anything_stored(global),
        }
    }

    /// Notes that `global` may hold any word.
    pub(super) fn note_anything_stored(&mut self, global: usize) {
        for signed in [false, true] {
            self.widen_stored(global, signed, Range::of_word(signed));
        }
    }

    fn widen_stored(&mut self, global: usize, signed: bool, range: Range) {
        let known = self.trace.stored.entry((global, signed)).or_insert(range);
        *known = known.hull(range);
    }

    /// Runs an atomic update, and returns its result, of type `ty`. A compare-exchange has a second
    /// operand, which is the value that it expects.
    pub(super) fn atomic(
        &mut self,
        pointer: &Pointer<'a>,
        fun: AtomicFunction,
        operands: &[Symbolic<'a>],
        ty: &Type,
        span: Span,
        state: &State,
    ) -> Symbolic<'a> {
        let Target::Global(global) = pointer.root else {
            unreachable!("atomics live in shared memory")
        };
        let result = self.arbitrary_data(ty);
        self.note_write(global, pointer, None, state);
        match fun {
            // These leave either the old value or their operand.
            AtomicFunction::Min | AtomicFunction::Max | AtomicFunction::Exchange { .. }
                if self.recording =>
            {
                self.note_stored(global, pointer.ty, &operands[0])
            }
            _ if self.recording => self.note_anything_stored(global),
            _ => {}
        }
        let increment = match (fun, &operands[0]) {
            (AtomicFunction::Add, &Symbolic::Int(amount, _)) => {
                self.increment(global, pointer, amount, &result)
            }
            _ => None,
        };
        self.trace.has_increments |= increment.is_some();
        let counts_up = increment.is_some_and(|increment| {
            let amount = self.terms.as_constant(increment.amount);
            amount.is_some_and(|amount| (1..=Range::I32.hi).contains(&amount))
        });
        self.note_atomic_progress(counts_up, operands, &result, state);
        let tokens = operands
            .iter()
            .map(|operand| operand.token(self.terms))
            .collect();
        let kind = AccessKind::of_update(fun);
        if let Some(access) = self.record_access(pointer, global, kind, span, state) {
            access.increment = increment;
            access.value = tokens;
        }
        result
    }

    /// Describes an `atomicAdd` with this result.
    fn increment(
        &mut self,
        global: usize,
        pointer: &Pointer,
        amount: Term,
        result: &Symbolic<'a>,
    ) -> Option<Increment> {
        let token = result.token(self.terms);
        let start = if self.ir.globals[global].is_workgroup() {
            Some(Term::ZERO)
        } else {
            self.required_word(global, &pointer.indices())
        };
        Some(Increment {
            amount: self.terms.wrap(amount, false),
            result: self.terms.as_atom(token)?,
            start: start.map(|start| self.terms.range(start)),
        })
    }

    /// Starts a new version of every global, since any may have changed since the last load.
    pub(super) fn forget_loads(&mut self) {
        let version = self.next_serial();
        self.terms.budget.charge(self.versions.len() as u64);
        self.versions.fill(version);
    }
}
