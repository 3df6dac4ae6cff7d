//! The bounds that a condition puts on sums, such as the one that `row < shape.rows` puts on the
//! sum of ids that makes up `row`.
//!
//! # Soundness
//!
//! Each guard follows from one conjunct of the condition, so it holds wherever the condition does.
//! A conjunct that is no comparison is left out, which only loses precision.

use super::bounds::Bounds;
use super::interval::Operation;
use super::tape::Slot;
use crate::term::{Atom, AtomKind, Cond, CondKind, Linear, WORD};
use std::rc::Rc;

/// A sum of atoms that vary within a launch, and the values that it can have.
pub struct Guard {
    pub sum: Linear,
    pub values: Slot,
}

impl Guard {
    /// Writes `form` as a multiple of the guard's sum and a rest, if the rest is no longer.
    pub fn taken_from(&self, form: &Linear) -> Option<(i128, Linear)> {
        // A guard on one atom is part of that atom's own bound.
        if self.sum.parts.len() == 1 {
            return None;
        }
        let ways = self.sum.parts.iter().filter_map(|&(atom, unit)| {
            let &(_, coefficient) = form.parts.iter().find(|part| part.0 == atom)?;
            let factor = (coefficient % unit == 0).then_some(coefficient / unit)?;
            let mut rest = form.clone();
            rest.add_scaled(&self.sum, -factor);
            Some((factor, rest))
        });
        let (factor, rest) = ways.min_by_key(|(_, rest)| rest.parts.len())?;
        (rest.parts.len() <= form.parts.len()).then_some((factor, rest))
    }
}

impl Bounds<'_> {
    /// Returns the values that `guard` leaves to `atom`, whatever the rest of its sum is.
    pub(super) fn room_for(&mut self, atom: Atom, guard: &Guard) -> Option<Slot> {
        let mut rest = guard.sum.clone();
        let at = rest.parts.iter().position(|part| part.0 == atom)?;
        let (_, coefficient) = rest.parts.remove(at);
        Some(self.solved(guard.values, &rest, coefficient))
    }

    /// Returns the guards on the quotients of its sum by the divisors in `form`. A quotient is kept
    /// as a whole part and the quotient of a rest, in neither of which the sum can be seen.
    pub(super) fn quotients_of(&mut self, guard: &Guard, form: &Linear) -> Vec<Guard> {
        let mut quotients = Vec::new();
        for &(atom, _) in &form.parts {
            if let AtomKind::Div(dividend, divisor) = *self.terms.kind(atom)
                && self.may_cancel(&guard.sum, dividend)
            {
                let sum = self.terms.intern(guard.sum.clone());
                let quotient = self.terms.div(sum, divisor);
                let divisor = self.tape.number(divisor);
                quotients.push(Guard {
                    sum: self.terms.linear(quotient).clone(),
                    values: self.tape.apply(Operation::Div, guard.values, divisor),
                });
            }
        }
        quotients
    }

    /// Returns the integers `x` for which `factor * x + rest` can lie in `values`. They are rounded
    /// inwards, which bounds the first element of a vector by the last.
    fn solved(&mut self, mut values: Slot, rest: &Linear, factor: i128) -> Slot {
        if *rest != Linear::default() {
            let rest = self.sum(rest, Cond::TRUE);
            values = self.tape.apply(Operation::AddScaled(-1), values, rest);
        }
        values = self.scaled(values, factor.signum());
        if factor.abs() == 1 {
            return values;
        }
        let size = self.tape.number(factor.abs());
        self.tape.apply(Operation::ExactDiv, values, size)
    }

    /// Returns the guards that hold wherever `known` does.
    pub(super) fn guards(&mut self, known: Cond) -> Rc<[Guard]> {
        if let Some(guards) = self.memo.guards.get(&known) {
            return guards.clone();
        }
        let mut guards = Vec::new();
        for conjunct in self.terms.conjuncts(known) {
            let (term, operation, limit) =
                match (self.terms.cond_kind(conjunct), conjunct.is_negated()) {
                    (&CondKind::AtMostZero(term), false) => (term, Operation::AtMost, 0),
                    (&CondKind::AtMostZero(term), true) => (term, Operation::AtLeast, 1),
                    (&CondKind::IsZero(term), false) => (term, Operation::Intersection, 0),
                    _ => continue,
                };
            let anywhere = self.term(term, Cond::TRUE);
            let limit = self.tape.number(limit);
            let values = self.tape.apply(operation, anywhere, limit);
            self.add_guard(self.terms.linear(term).clone(), values, &mut guards);
        }
        let guards: Rc<[Guard]> = guards.into();
        self.memo.guards.insert(known, guards.clone());
        guards
    }

    /// Adds what follows from `form` lying in `values`.
    fn add_guard(&mut self, form: Linear, values: Slot, guards: &mut Vec<Guard>) {
        let mut sum = Linear::default();
        let mut fixed = form.clone();
        fixed
            .parts
            .retain(|&mut (atom, _)| self.terms.atom_deps(atom).is_fixed());
        sum.add_scaled(&form, 1);
        sum.add_scaled(&fixed, -1);
        let Some(&(first_atom, first_coefficient)) = sum.parts.first() else {
            return;
        };
        // Equal sums are then spelled alike, with no common factor and a positive first part.
        let factor = sum.stride() * first_coefficient.signum();
        sum.divide_coefficients(factor);
        let values = self.solved(values, &fixed, factor);

        // A bound on a word also bounds the sum that was wrapped into it.
        if let [_] = sum.parts[..]
            && let AtomKind::Mod(inner, WORD) = *self.terms.kind(first_atom)
        {
            let mut congruent = vec![inner, self.unwrapped(inner)];
            congruent.dedup();
            for term in congruent {
                let anywhere = self.term(term, Cond::TRUE);
                let unwrapped = self.tape.apply(Operation::Unwrap, anywhere, values);
                self.add_guard(self.terms.linear(term).clone(), unwrapped, guards);
            }
        }
        match guards.iter_mut().find(|guard| guard.sum == sum) {
            Some(known) => {
                known.values = self
                    .tape
                    .apply(Operation::Intersection, known.values, values);
            }
            None => guards.push(Guard { sum, values }),
        }
    }
}
