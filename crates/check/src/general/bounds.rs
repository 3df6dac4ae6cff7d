//! Writes the steps of a [`Tape`] that bound a term wherever a condition holds.
//!
//! # Soundness
//!
//! Every slot that is returned for a term holds, at any launch in the domain, each value that the
//! term has for an invocation at which the condition `known` is true. The plain bound is interval
//! arithmetic over the term's atoms. It is intersected only with other bounds that hold.

use super::guards::Guard;
use super::interval::Operation;
use super::tape::{Condition, Slot, Tape};
use crate::domain::Size;
use crate::exec::{Context, Trace};
use crate::term::{Atom, AtomKind, BitOp, Cond, CondKind, Linear, Term, Terms, WORD};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The most times that one sum is rewritten in a row.
const MAX_REWRITES: u32 = 3;
/// The work of bounding one sum in one way, besides that on its terms.
pub const SUM_WORK: u64 = 400;

/// What the tape can learn of a variable beyond its range over the whole domain.
#[derive(Clone, Copy)]
enum Variable {
    /// It is the size at this position of the domain.
    Size(usize),
    /// It is an id or the number of an iteration, and at most this.
    AtMost(Term),
}

/// What has been written for one trace.
#[derive(Default)]
pub struct Memo {
    variables: FxHashMap<Atom, Variable>,
    /// An atom has `None` while it is being bounded.
    atoms: FxHashMap<(Atom, Cond), Option<Slot>>,
    terms: FxHashMap<(Term, Cond), Slot>,
    truths: FxHashMap<(Cond, Cond), Slot>,
    pub(super) guards: FxHashMap<Cond, Rc<[Guard]>>,
}

impl Memo {
    pub fn new(trace: &Trace, terms: &mut Terms) -> Self {
        let mut variables = Vec::new();
        for (position, &(size, value)) in trace.sizes.iter().enumerate() {
            variables.push((value, Variable::Size(position)));
            if let Size::Workgroups(axis) = size {
                let last = terms.offset(value, -1);
                variables.push((trace.ids.workgroup_id(axis), Variable::AtMost(last)));
            }
        }
        for summary in &trace.loops {
            variables.extend(
                summary
                    .last
                    .map(|last| (summary.iteration, Variable::AtMost(last))),
            );
        }
        // A variable with one value is a constant, and has no atom.
        let with_atom = |(term, variable)| Some((terms.as_atom(term)?, variable));
        Self {
            variables: variables.into_iter().filter_map(with_atom).collect(),
            ..Self::default()
        }
    }
}

/// A tape, and the trace that it is being written for.
pub struct Bounds<'a> {
    pub tape: &'a mut Tape,
    pub memo: &'a mut Memo,
    pub terms: &'a mut Terms,
    pub trace: &'a Trace,
}

impl Bounds<'_> {
    /// Makes it a condition that `failure` never holds at `context`, unless the sample does not
    /// meet that. Returns whether it did so.
    pub fn require_never(&mut self, context: Context, failure: Cond) -> bool {
        let known = self.known_at(context);
        let fails = self.truth(failure, known);
        let is_reached = self.truth(context.path_condition, Cond::TRUE);
        let slot = self.tape.apply(Operation::Gate, fails, is_reached);
        self.tape.require(Condition::IsEmpty(slot))
    }

    /// Returns the slot whose greatest member bounds the loop iterations of one invocation.
    pub fn iterations(&mut self) -> Slot {
        let mut total = self.tape.number(0);
        for counted in &self.trace.counted_loops {
            let last = self.terms.offset(counted.last, 1);
            let mut count = self.term(last, Cond::TRUE);
            for outer in self.trace.loops_around(counted.inside) {
                let passes = self.terms.offset(self.trace.loops[outer].iteration, 1);
                let passes = self.term(passes, Cond::TRUE);
                count = self.tape.apply(Operation::Bits(BitOp::Mul), count, passes);
            }
            total = self.tape.apply(Operation::AddScaled(1), total, count);
        }
        total
    }

    pub(super) fn known_at(&mut self, context: Context) -> Cond {
        let facts = self.trace.facts(self.terms, context);
        self.terms.and(context.path_condition, facts)
    }

    /// Returns a slot that is empty only if `cond` cannot hold where `known` does.
    pub(super) fn truth(&mut self, cond: Cond, known: Cond) -> Slot {
        if let Some(&slot) = self.memo.truths.get(&(cond, known)) {
            return slot;
        }
        let zero = self.tape.number(0);
        let one = self.tape.number(1);
        let slot = match (self.terms.cond_kind(cond).clone(), cond.is_negated()) {
            (CondKind::And(parts), false) => parts.iter().fold(zero, |all, &part| {
                let part = self.truth(part, known);
                self.tape.apply(Operation::Gate, all, part)
            }),
            (CondKind::And(parts), true) => {
                let never = self.tape.apply(Operation::Intersection, zero, one);
                parts.iter().fold(never, |any, &part| {
                    let part = self.truth(!part, known);
                    self.tape.apply(Operation::Hull, any, part)
                })
            }
            (CondKind::AtMostZero(term), false) => self.limited(term, known, Operation::AtMost, 0),
            (CondKind::AtMostZero(term), true) => self.limited(term, known, Operation::AtLeast, 1),
            (CondKind::IsZero(term), false) => {
                self.limited(term, known, Operation::Intersection, 0)
            }
            (CondKind::IsZero(term), true) => {
                let below = self.limited(term, known, Operation::AtMost, -1);
                let above = self.limited(term, known, Operation::AtLeast, 1);
                self.tape.apply(Operation::Hull, below, above)
            }
        };
        self.memo.truths.insert((cond, known), slot);
        slot
    }

    fn limited(&mut self, term: Term, known: Cond, operation: Operation, limit: i128) -> Slot {
        let values = self.term(term, known);
        let limit = self.tape.number(limit);
        self.tape.apply(operation, values, limit)
    }

    pub(super) fn term(&mut self, term: Term, known: Cond) -> Slot {
        if let Some(&slot) = self.memo.terms.get(&(term, known)) {
            return slot;
        }
        let form = self.terms.linear(term).clone();
        let slot = self.best_sum(&form, known, 0, MAX_REWRITES);
        self.memo.terms.insert((term, known), slot);
        slot
    }

    pub(super) fn scaled(&mut self, slot: Slot, factor: i128) -> Slot {
        let zero = self.tape.number(0);
        self.tape.apply(Operation::AddScaled(factor), zero, slot)
    }

    /// Returns the plain bound of `form`.
    pub(super) fn sum(&mut self, form: &Linear, known: Cond) -> Slot {
        // The constant comes last, so that sums which differ in it alone share their steps.
        let mut total = self.tape.number(0);
        for &(atom, coefficient) in &form.parts {
            let values = self.atom(atom, known);
            total = self
                .tape
                .apply(Operation::AddScaled(coefficient), total, values);
        }
        if form.constant == 0 {
            return total;
        }
        let constant = self.tape.number(form.constant);
        self.tape.apply(Operation::AddScaled(1), total, constant)
    }

    /// Returns the hull of side 0 where `cond` holds, and of side 1 where it does not.
    pub(super) fn either(
        &mut self,
        cond: Cond,
        known: Cond,
        bound: impl Fn(&mut Self, usize, Cond) -> Slot,
    ) -> Slot {
        let [first, second] = [0, 1].map(|side| {
            let taken = cond.negated_if(side == 1);
            let is_taken = self.truth(taken, known);
            let known_there = self.terms.and(known, taken);
            let values = bound(self, side, known_there);
            self.tape.apply(Operation::Gate, values, is_taken)
        });
        self.tape.apply(Operation::Hull, first, second)
    }

    fn atom(&mut self, atom: Atom, mut known: Cond) -> Slot {
        if self.terms.atom_deps(atom).is_fixed() {
            known = Cond::TRUE;
        }
        match self.memo.atoms.get(&(atom, known)) {
            Some(&Some(slot)) => return slot,
            // A guard has led from the atom back to itself. The atom's operands alone never do.
            Some(None) if known != Cond::TRUE => return self.atom(atom, Cond::TRUE),
            None if self.terms.budget.spend(SUM_WORK) => {}
            _ => return self.tape.constant(self.terms.atom_range(atom)),
        }
        self.memo.atoms.insert((atom, known), None);
        let mut slot = self.by_definition(atom, known);
        for guard in self.guards(known).iter() {
            if let Some(room) = self.room_for(atom, guard) {
                slot = self.tape.apply(Operation::Intersection, slot, room);
            }
        }
        self.memo.atoms.insert((atom, known), Some(slot));
        slot
    }

    fn by_definition(&mut self, atom: Atom, known: Cond) -> Slot {
        let (operation, a, b) = match *self.terms.kind(atom) {
            AtomKind::Var(_) | AtomKind::Apply(..) => return self.variable(atom, known),
            AtomKind::Ite(cond, a, b) => {
                return self.either(cond, known, |this, side, known| {
                    this.term([a, b][side], known)
                });
            }
            AtomKind::Div(a, divisor) => (Operation::Div, a, self.terms.constant(divisor)),
            AtomKind::Mod(a, divisor) => (Operation::Mod, a, self.terms.constant(divisor)),
            AtomKind::Min(a, b) => (Operation::Min, a, b),
            AtomKind::BitOp(op, a, b) => (Operation::Bits(op), a, b),
        };
        let a = self.term(a, known);
        let b = self.term(b, known);
        let plain = self.tape.apply(operation, a, b);
        let AtomKind::Mod(inner, WORD) = *self.terms.kind(atom) else {
            return plain;
        };
        let congruent = self.unwrapped(inner);
        let congruent = self.term(congruent, known);
        let wrapped = self.tape.apply(Operation::Mod, congruent, b);
        self.tape.apply(Operation::Intersection, plain, wrapped)
    }

    fn variable(&mut self, atom: Atom, known: Cond) -> Slot {
        let anywhere = self.tape.constant(self.terms.atom_range(atom));
        match self.memo.variables.get(&atom).copied() {
            Some(Variable::Size(position)) => self.tape.size(position),
            Some(Variable::AtMost(last)) => {
                let last = self.term(last, known);
                self.tape.apply(Operation::AtMost, anywhere, last)
            }
            None => anywhere,
        }
    }
}
