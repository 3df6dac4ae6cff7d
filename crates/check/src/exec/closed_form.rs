//! Closed forms of loop-carried values: invariant, linear and periodic induction variables.
//!
//! Each is exact, by induction on the iteration. A value that comes round as it started is
//! unchanged. One that gains a step that no iteration changes is `first + step * iteration`, modulo
//! 2^32. Constants that depend only on each other, and are all back after a few iterations, repeat
//! for ever.

use super::Executor;
use super::induction::{Carried, Form};
use super::value::Symbolic;
use crate::term::{Deps, Subst, Term, WORD};
use crate::types::OPAQUE;

/// The longest period that is looked for.
const MAX_PERIOD: usize = 4;

/// A carried value that may be periodic.
struct Orbit {
    /// Its position among the carried values.
    at: usize,
    /// Its tokens in the first few iterations.
    values: Vec<Term>,
}

/// Returns whether `item` is an integer or a boolean that has no closed form so far.
fn may_gain_form(item: &Carried) -> bool {
    matches!(item.first, Symbolic::Int(..) | Symbolic::Bool(_))
        && matches!(item.form, Form::Within(_))
}

impl<'a> Executor<'a> {
    /// Sets the form of each value that has a closed one. `varies` is the bit of the iteration.
    pub(super) fn find_closed_forms(&mut self, carried: &mut [Carried<'a>], varies: Deps) {
        self.find_unchanged(carried);
        self.find_linear(carried, varies);
        for period in 2..=MAX_PERIOD {
            self.find_periodic(carried, period);
        }
    }

    fn find_unchanged(&mut self, carried: &mut [Carried<'a>]) {
        for item in carried {
            let start = item.first.with_token(self.terms, item.placeholder);
            if item.next == item.placeholder || item.next == start.unwrapped_token(self.terms) {
                item.form = Form::Unchanged;
            }
        }
    }

    fn find_linear(&mut self, carried: &mut [Carried<'a>], varies: Deps) {
        // A step may use the values that do not change, so those are put in first.
        let mut unchanged = self.closed_forms(carried, Term::ZERO);
        for item in carried.iter_mut().filter(|item| may_gain_form(item)) {
            item.next = unchanged.term(self.terms, item.next);
            let step = self.terms.sub(item.next, item.placeholder);
            if matches!(item.first, Symbolic::Int(..)) && !self.terms.deps(step).meets(varies) {
                // The step is read as signed, so that counting down is a small negative step.
                let signed = true;
                item.form = Form::Linear(self.terms.wrap(step, signed));
            }
        }
    }

    /// Finds values that start constant, depend only on each other, and are back after `period`
    /// iterations. Whenever one fails, the rest are followed again without it.
    fn find_periodic(&mut self, carried: &mut [Carried<'a>], period: usize) {
        let mut orbits = self.periodic_candidates(carried);
        while !orbits.is_empty() && !self.terms.budget.is_spent() {
            for iteration in 0..period {
                self.extend_orbits(carried, &mut orbits, iteration);
            }
            let count_before = orbits.len();
            let is_constant = |&value: &Term| self.terms.as_constant(value).is_some();
            orbits.retain(|orbit| {
                orbit.values[period] == orbit.values[0] && orbit.values.iter().all(is_constant)
            });
            if orbits.len() == count_before {
                break;
            }
            for orbit in &mut orbits {
                orbit.values.truncate(1);
            }
        }
        for mut orbit in orbits {
            orbit.values.truncate(period);
            carried[orbit.at].form = Form::Periodic(orbit.values);
        }
    }

    fn periodic_candidates(&mut self, carried: &[Carried<'a>]) -> Vec<Orbit> {
        let mut orbits = Vec::new();
        for (at, item) in carried.iter().enumerate() {
            let deps = self.terms.deps(item.next);
            if !may_gain_form(item)
                || !deps.meets(Deps::ITERATIONS)
                || deps.meets(Deps::IDS | Deps::DATA)
            {
                continue;
            }
            let first = item.first.token(self.terms);
            if self.terms.as_constant(first).is_some() {
                let values = vec![first];
                orbits.push(Orbit { at, values });
            }
        }
        orbits
    }

    /// Adds to each orbit the value that follows the one in `iteration`.
    fn extend_orbits(&mut self, carried: &[Carried<'a>], orbits: &mut [Orbit], iteration: usize) {
        let pairs = orbits
            .iter()
            .map(|orbit| (carried[orbit.at].placeholder, orbit.values[iteration]));
        let mut in_iteration = Subst::new(self.terms, pairs);
        for orbit in orbits {
            let item = &carried[orbit.at];
            let next = in_iteration.term(self.terms, item.next);
            orbit
                .values
                .push(item.first.wrapped_token(self.terms, next));
        }
    }

    /// Returns the value at the start of `iteration`, if it has a closed form.
    pub(super) fn closed_form(
        &mut self,
        item: &Carried<'a>,
        iteration: Term,
    ) -> Option<Symbolic<'a>> {
        let token = match item.form {
            Form::Unchanged => return Some(item.first.clone()),
            Form::Linear(step) => {
                let first = item.first.token(self.terms);
                let signed = true;
                let growth = self.product(step, iteration, signed);
                let value = self.terms.add(first, growth);
                // The minimum changes no value that the loop reaches. It narrows the range, which
                // saves a wrap that would hide the product from the solver.
                let range = self.terms.range(value);
                if item.never_wraps && range.lo >= 0 && range.hi >= WORD {
                    let largest = self.terms.constant(WORD - 1);
                    self.terms.min(value, largest)
                } else {
                    value
                }
            }
            Form::Periodic(ref values) => self.periodic_value(values, iteration),
            Form::Drifting(_) | Form::Within(_) => return None,
        };
        Some(item.first.with_token(self.terms, token))
    }

    /// Returns `values[iteration % values.len()]`, for constant values.
    fn periodic_value(&mut self, values: &[Term], iteration: Term) -> Term {
        let position = self.terms.rem(iteration, values.len() as i128);
        // A choice between two constants is linear in the position.
        if let [even, odd] = *values {
            let jump = self.terms.range(odd).lo - self.terms.range(even).lo;
            return self.terms.add_scaled(even, position, jump);
        }
        let choices = Symbolic::List(values.iter().copied().map(Symbolic::signed).collect());
        let chosen = self.element(&choices, position, &OPAQUE);
        chosen.unwrapped_token(self.terms)
    }

    /// Returns the substitution that replaces each placeholder that has a closed form with its
    /// value in `iteration`.
    pub(super) fn closed_forms(&mut self, carried: &[Carried<'a>], iteration: Term) -> Subst {
        let mut pairs = Vec::new();
        for item in carried {
            if let Some(value) = self.closed_form(item, iteration) {
                pairs.push((item.placeholder, value.token(self.terms)));
            }
        }
        Subst::new(self.terms, pairs)
    }
}
