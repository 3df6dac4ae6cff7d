//! Pointers, loads and stores.

use super::trace::Index;
use super::value::{Origin, Symbolic};
use super::{Access, AccessKind, Executor, Frame, State, Unknown};
use crate::term::{Cond, Deps, Range, Term, Terms};
use crate::types::{Shape, Type, word_sign};
use naga::{AddressSpace, AtomicFunction, Expression, Handle, Span};
use smallvec::SmallVec;
use std::rc::Rc;

/// A table of known values is followed through a varying index up to this many entries.
const MAX_KNOWN_TABLE: i128 = 64;

#[derive(Clone)]
pub struct Pointer<'a> {
    pub root: Target,
    name: &'a str,
    ty: &'a Type,
    steps: SmallVec<[PathStep<'a>; 3]>,
    /// In bytes, for a global.
    pub offset: Term,
}

impl<'a> Pointer<'a> {
    /// The type that it points into.
    pub fn container(&self) -> Option<&'a Type> {
        self.steps.last().map(|step| step.whole)
    }

    /// To the element that lies `further` on in the same array, whose stride is `bytes`.
    pub fn advanced(&self, terms: &mut Terms, further: Term, bytes: i128) -> Self {
        let mut pointer = Self {
            offset: terms.add_scaled(self.offset, further, bytes),
            ..self.clone()
        };
        if let Some(step) = pointer.steps.last_mut() {
            step.index = terms.add(step.index, further);
        }
        pointer
    }
}

#[derive(Clone, Copy)]
pub enum Target {
    Slot(usize),
    Global(usize),
}

#[derive(Clone, Copy)]
struct PathStep<'a> {
    index: Term,
    /// The type that is indexed.
    whole: &'a Type,
    span: Span,
}

impl<'a> Symbolic<'a> {
    pub(super) fn as_pointer(&self) -> &Pointer<'a> {
        match self {
            Symbolic::Pointer(pointer) => pointer,
            _ => unreachable!("naga has validated that this is a pointer"),
        }
    }
}

impl<'a> Executor<'a> {
    fn pointer(root: Target, name: &'a str, ty: &'a Type) -> Symbolic<'a> {
        Symbolic::Pointer(Rc::new(Pointer {
            root,
            name,
            ty,
            steps: SmallVec::new(),
            offset: Term::ZERO,
        }))
    }

    pub(super) fn slot_pointer(slot: usize, name: &'a str, ty: &'a Type) -> Symbolic<'a> {
        Self::pointer(Target::Slot(slot), name, ty)
    }

    pub(super) fn global_pointer(&mut self, index: usize) -> Symbolic<'a> {
        let global = &self.ir.globals[index];
        match self.private_slots.get(&index) {
            Some(&slot) => Self::slot_pointer(slot, &global.name, &global.ty),
            None if global.space == AddressSpace::Handle => self.derive(
                &global.ty,
                Origin::Parameter(Unknown::Word(index)),
                &[],
                Deps::PARAM,
            ),
            None => Self::pointer(Target::Global(index), &global.name, &global.ty),
        }
    }

    /// Indexes a pointer, which is checked when it is used, or a value, which is checked now.
    pub(super) fn access(
        &mut self,
        frame: &mut Frame<'a>,
        base: Handle<Expression>,
        index: Term,
        ty: &Type,
        span: Span,
        state: &State,
    ) -> Symbolic<'a> {
        let whole = self.value(frame, base);
        let Symbolic::Pointer(pointer) = &whole else {
            // Of all that can be indexed, only an array of textures or samplers is of no known shape.
            if matches!(frame.body.types[base.index()].shape, Shape::Other) {
                self.not_covered(span, "an array of bindings");
            }
            let name = self.ir.value_name(frame.body.function, base);
            let step = PathStep {
                index,
                whole: &frame.body.types[base.index()],
                span,
            };
            if self.require_in_range(step, None, name, state) != Cond::TRUE
                && (self.strategy.is_havocked)(name)
            {
                return self.havoc(ty);
            }
            return self.element(&whole, index, ty);
        };
        let mut pointer = Pointer::clone(pointer);
        pointer.steps.push(PathStep {
            index,
            whole: pointer.ty,
            span,
        });
        match &pointer.ty.shape {
            Shape::Sequence {
                element, stride, ..
            } => {
                pointer.ty = element;
                if let Target::Global(_) = pointer.root {
                    pointer.offset = self
                        .terms
                        .add_scaled(pointer.offset, index, (*stride).into());
                }
            }
            Shape::Struct(members) => {
                let member = &members[self.terms.range(index).lo as usize];
                (pointer.ty, pointer.offset) = (
                    &member.ty,
                    self.terms.offset(pointer.offset, member.offset.into()),
                );
            }
            _ => {
                self.not_covered(span, "an array of bindings");
                pointer.ty = self.pointee(frame, base);
            }
        }
        Symbolic::Pointer(Rc::new(pointer))
    }

    /// The type of one binding of the binding array that `base` names.
    fn pointee(&self, frame: &Frame<'a>, base: Handle<Expression>) -> &'a Type {
        let module = &self.ir.module;
        if let Expression::GlobalVariable(global) = frame.body.function.expressions[base]
            && let naga::TypeInner::BindingArray { base, .. } =
                module.types[module.global_variables[global].ty].inner
        {
            return &self.ir.types[base.index()];
        }
        &crate::types::OPAQUE
    }

    fn runtime_length(&mut self, global: usize) -> Term {
        match self.inputs.lengths[global] {
            Some(length) => self.terms.constant(length.into()),
            None => self.parameter(Unknown::Length(global)),
        }
    }

    pub(super) fn array_length(&mut self, pointer: &Symbolic<'a>) -> Symbolic<'a> {
        let Target::Global(global) = pointer.as_pointer().root else {
            unreachable!("only storage is runtime-sized")
        };
        Symbolic::Int(self.runtime_length(global), false)
    }

    fn require_in_range(
        &mut self,
        step: PathStep,
        global: Option<usize>,
        variable: &'a str,
        state: &State,
    ) -> Cond {
        let Shape::Sequence { length: fixed, .. } = step.whole.shape else {
            return Cond::TRUE;
        };
        let length = match (fixed, global) {
            (None, Some(global)) => self.runtime_length(global),
            _ => self.terms.constant(fixed.unwrap_or(0).into()),
        };
        let in_range = self.terms.below(step.index, length);
        if in_range != Cond::TRUE && self.may_record::<Index>(variable.len()) {
            let context = self.context(state);
            self.trace.indices.push(Index {
                context,
                in_range,
                span: step.span,
                variable: variable.into(),
                runtime_sized: fixed.is_none(),
            });
        }
        in_range
    }

    fn require_path_in_range(&mut self, pointer: &Pointer<'a>, state: &State) -> Cond {
        let global = if let Target::Global(global) = pointer.root {
            Some(global)
        } else {
            None
        };
        pointer.steps.iter().fold(Cond::TRUE, |all, &step| {
            let in_range = self.require_in_range(step, global, pointer.name, state);
            self.terms.and(all, in_range)
        })
    }

    /// Checks the indices, and records the access if another invocation could race with it.
    pub(super) fn touch(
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
        if !self.may_record::<Access>(
            size_of::<Term>() * (pointer.steps.len() + pointer.ty.parts as usize),
        ) {
            return None;
        }
        let mut path: Vec<Term> = pointer.steps.iter().map(|step| step.index).collect();
        let component = path.pop_if(|_| {
            pointer
                .steps
                .last()
                .is_some_and(|step| step.whole.is_vector())
        });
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
            is_collective: false,
        });
        self.trace.accesses.last_mut()
    }

    /// `between_barriers` is for `workgroupUniformLoad`, which gives even an atomic one value.
    pub(super) fn load(
        &mut self,
        pointer: &Symbolic<'a>,
        span: Span,
        state: &State<'a>,
        between_barriers: bool,
    ) -> Symbolic<'a> {
        let pointer = pointer.as_pointer();
        let is_havocked = (self.strategy.is_havocked)(pointer.name);
        let global = match pointer.root {
            Target::Slot(slot) => {
                if self.require_path_in_range(pointer, state) != Cond::TRUE && is_havocked {
                    return self.havoc(pointer.ty);
                }
                let part = |whole: Symbolic<'a>, step: &PathStep| {
                    let (ty, _) = step
                        .whole
                        .child(self.terms.as_constant(step.index).unwrap_or(0) as u32);
                    self.element(&whole, step.index, ty)
                };
                return pointer.steps.iter().fold(state.slots[slot].clone(), part);
            }
            Target::Global(global) => global,
        };
        let is_atomic = pointer.ty.is_atomic();
        self.touch(
            pointer,
            global,
            if is_atomic {
                AccessKind::AtomicLoad
            } else {
                AccessKind::Read
            },
            span,
            state,
        );
        let variable = &self.ir.globals[global];
        let is_mutable = variable.is_shared_and_mutable();
        // A lint does not look for races in storage.
        let may_race = is_mutable
            && (is_havocked || variable.is_storage() && self.inputs.workgroups.is_none());
        let may_stray = is_havocked && self.terms.as_constant(pointer.offset).is_none();
        if may_race || may_stray || is_mutable && is_atomic && !between_barriers {
            self.trace.forgets_operands |=
                !is_atomic || self.terms.deps(pointer.offset).meets(Deps::PARAM);
            return self.arbitrary(pointer.ty, Deps::IDS | Deps::DATA);
        }
        self.read(global, pointer.ty, pointer.offset)
    }

    fn read(&mut self, global: usize, ty: &'a Type, offset: Term) -> Symbolic<'a> {
        if ty.tracked && ty.scalar().is_none() {
            let part = |(child, start): (&'a Type, u64)| {
                let offset = self.terms.offset(offset, start.into());
                self.read(global, child, offset)
            };
            return Symbolic::List(ty.children().map(part).collect());
        }
        let variable = &self.ir.globals[global];
        let sign = ty.scalar().and_then(word_sign);
        if let Some(signed) = sign
            && let Some(known) = self.known_word(global, offset, signed)
        {
            return Symbolic::Int(known, signed);
        }
        let is_mutable = variable.is_shared_and_mutable();
        let origin = Origin::Memory {
            global,
            version: if is_mutable { self.versions[global] } else { 0 },
            ty,
        };
        let mut args = vec![offset];
        if is_mutable {
            args.extend(self.instance(Deps::GROUP));
        }
        let deps = match variable.space {
            _ if self.is_given(global, ty, offset) => Deps::NONE,
            AddressSpace::Uniform | AddressSpace::Immediate => Deps::PARAM,
            _ => Deps::DATA,
        };
        let Some(signed) = sign else {
            return self.derive(ty, origin, &args, deps);
        };
        let range = match self.strategy.stored {
            Some(stored) if variable.is_workgroup() => stored
                .get(&(global, signed))
                .map_or(Range::new(0, 0), |range| range.hull(Range::new(0, 0))),
            _ => Range::of_word(signed),
        };
        let func = self.function(origin, 0, range, deps);
        if !variable.is_workgroup() {
            self.trace.unknowns.insert(func, Unknown::Word(global));
        }
        Symbolic::Int(self.terms.apply(func, &args), signed)
    }

    /// Whether the launch gives every scalar of a value of type `ty`, wherever `offset` may put it.
    fn is_given(&self, global: usize, ty: &Type, offset: Term) -> bool {
        const LOOKUP_WORK: u64 = 20;
        let Range { lo, hi } = self.terms.range(offset);
        let stride = self.terms.linear(offset).stride().max(1);
        let is_given_at = |at: i128| {
            self.terms
                .budget
                .charge(LOOKUP_WORK * ty.scalars.min(self.inputs.words.len() as u64 + 1));
            u64::try_from(at).is_ok_and(|at| self.inputs.gives(global, ty, at))
        };
        (0..=(hi - lo) / stride).all(|entry| is_given_at(lo + entry * stride))
    }

    /// The word at `offset`, if the launch gives every word that it could be.
    fn known_word(&mut self, global: usize, offset: Term, signed: bool) -> Option<Term> {
        let (Range { lo, hi }, stride) = (
            self.terms.range(offset),
            self.terms.linear(offset).stride().max(1),
        );
        let entries = (hi - lo) / stride + 1;
        if lo < 0 || entries > MAX_KNOWN_TABLE {
            return None;
        }
        let mut chosen = None;
        for at in (0..entries).rev().map(|entry| lo + entry * stride) {
            let word = *self.inputs.words.get(&(global, at as u64))?;
            let word = self.terms.constant(if signed {
                (word as i32).into()
            } else {
                word.into()
            });
            let at = self.terms.constant(at);
            let here = self.terms.le(offset, at);
            chosen = Some(self.terms.ite(here, word, chosen.unwrap_or(word)));
        }
        chosen
    }

    pub(super) fn store(
        &mut self,
        pointer: &Symbolic<'a>,
        value: &Symbolic<'a>,
        span: Span,
        state: &mut State<'a>,
    ) {
        let pointer = pointer.as_pointer();
        match pointer.root {
            Target::Slot(slot) => {
                let may_stray = self.require_path_in_range(pointer, state) != Cond::TRUE
                    && (self.strategy.is_havocked)(pointer.name);
                self.trace.forgets_operands |= may_stray;
                let path: SmallVec<[Term; 3]> =
                    pointer.steps.iter().map(|step| step.index).collect();
                state.slots[slot] = match may_stray {
                    true => self.arbitrary_like(&state.slots[slot], Deps::IDS | Deps::DATA),
                    false => self.with_element(&state.slots[slot], &path, value),
                };
            }
            Target::Global(global) => {
                let mut tokens = SmallVec::new();
                if self.recording {
                    value.tokens(self.terms, &mut tokens);
                    self.note_stored(global, pointer.ty, Some(value));
                }
                let kind = if pointer.ty.is_atomic() {
                    AccessKind::AtomicStore
                } else {
                    AccessKind::Write
                };
                if let Some(access) = self.touch(pointer, global, kind, span, state) {
                    access.value = tokens.into_vec();
                }
            }
        }
    }

    /// Widens what `global` may hold by `value`, or by anything for `None`.
    pub(super) fn note_stored(&mut self, global: usize, ty: &Type, value: Option<&Symbolic<'a>>) {
        let mut widen = |signed: bool, range: Range| {
            let known = self.trace.stored.entry((global, signed)).or_insert(range);
            *known = known.hull(range);
        };
        match value {
            Some(&Symbolic::Int(term, signed)) => {
                let word = self.terms.wrap(term, signed);
                widen(signed, self.terms.range(word));
            }
            Some(Symbolic::List(parts)) => parts
                .iter()
                .zip(ty.children())
                .for_each(|(part, (ty, _))| self.note_stored(global, ty, Some(part))),
            Some(_) if ty.scalar().is_some() || ty.is_vector() => {}
            _ => [false, true]
                .into_iter()
                .for_each(|signed| widen(signed, Range::of_word(signed))),
        }
    }

    /// Gives the result, of type `ty`. A compare-exchange has a second operand, the value that it expects.
    pub(super) fn atomic(
        &mut self,
        pointer: &Symbolic<'a>,
        fun: AtomicFunction,
        operands: &[Symbolic<'a>],
        ty: &Type,
        span: Span,
        state: &State,
    ) -> Symbolic<'a> {
        let pointer = pointer.as_pointer();
        let Target::Global(global) = pointer.root else {
            unreachable!("atomics live in shared memory")
        };
        let result = self.arbitrary(ty, Deps::IDS | Deps::DATA);
        self.note_stored(global, ty, None);
        let mut increment = None;
        if let (AtomicFunction::Add, &Symbolic::Int(amount, _)) = (fun, &operands[0]) {
            let token = result.token(self.terms);
            if let Some(&crate::term::AtomKind::Apply(func, _)) =
                self.terms.as_atom(token).map(|atom| self.terms.kind(atom))
            {
                increment = self
                    .terms
                    .as_constant(amount)
                    .filter(|&amount| amount > 0)
                    .map(|amount| (amount, func));
            }
        }
        self.note_atomic_progress(increment.is_some(), operands, &result, state);
        let tokens = operands
            .iter()
            .map(|operand| operand.token(self.terms))
            .collect();
        if let Some(access) = self.touch(pointer, global, AccessKind::AtomicUpdate, span, state) {
            access.increment = increment;
            access.value = tokens;
            self.trace
                .counter_results
                .extend(increment.map(|(_, func)| func));
        }
        result
    }

    /// Says that any shared memory may have changed since the last load.
    pub(super) fn forget_loads(&mut self) {
        let version = self.next_serial();
        self.terms.budget.charge(self.versions.len() as u64);
        self.versions.fill(version);
    }
}
