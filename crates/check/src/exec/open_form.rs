//! Loop-carried values with no closed form, which are havocked within what interval analysis and
//! invariants can show.
//!
//! Such a value is arbitrary in each iteration, which covers the real one. Its bounds come from its
//! recurrence with the other open values left free, so they hold whatever those are: either every
//! value that is assigned to it lies in a range, or every step that it takes does.

use super::induction::{Carried, Form};
use super::invariants::Recurrence;
use super::trip_count::{TripCount, iteration_range};
use super::value::Symbolic;
use super::{Executor, State};
use crate::term::{AtomKind, Cond, Deps, Range, Term};

/// A value is followed as drifting only if each of its steps lies in this range.
const SMALL_STEP: Range = Range::new(-(1 << 20), 1 << 20);
/// The depth to which nested choices are searched for the values that they assign.
const MAX_CHOICE_DEPTH: u32 = 8;

impl<'a> Executor<'a> {
    /// Gives each open integer the bounds that are inductive invariants of the loop.
    pub(super) fn find_invariants(
        &mut self,
        carried: &mut [Carried<'a>],
        iteration: Term,
        entry: &State<'a>,
        back: &State<'a>,
    ) {
        let mut known = self.closed_forms(carried, iteration);
        let mut open: Vec<_> = carried.iter_mut().filter(|item| item.is_open()).collect();
        // Only the first few are tried, so whole variables go before the parts of composites.
        open.sort_by_key(|item| item.is_part);
        let mut recurrences = Vec::new();
        for item in &open {
            let next = known.term(self.terms, item.next);
            let next = item.first.wrapped_token(self.terms, next);
            recurrences.push(Recurrence {
                first: item.first.token(self.terms),
                now: item.placeholder,
                next,
            });
        }
        let repeats = self.terms.and(back.path_condition, back.facts);
        let repeats = known.cond(self.terms, repeats);
        for invariant in self.invariants(&recurrences, entry, repeats) {
            open[invariant.value].bounds.push(invariant.bound);
        }
    }

    /// Bounds the open integers, by what is assigned to them or by how far they move.
    pub(super) fn bound_open_forms(
        &mut self,
        carried: &mut [Carried<'a>],
        trip_count: Option<TripCount>,
        varies: Deps,
    ) {
        if !carried.iter().any(Carried::is_open) {
            return;
        }
        // Only an iteration before the last hands a value on.
        let last = iteration_range(trip_count, self.terms).hi;
        let earlier_iteration = self.terms.var(Range::new(0, (last - 1).max(0)), varies);
        let mut known = self.closed_forms(carried, earlier_iteration);
        for item in carried.iter_mut().filter(|item| item.is_open()) {
            let first = item.first.token(self.terms);
            let next = known.term(self.terms, item.next);
            let step = self.terms.sub(next, item.placeholder);
            let steps = self.terms.range(step);
            let on_entry = self.terms.range(first);
            let assigned = self.assigned_range(next, item.placeholder, on_entry, MAX_CHOICE_DEPTH);
            let whole_type = item.first.token_range();
            if assigned.within(whole_type) && assigned != whole_type {
                item.form = Form::Within(assigned);
            } else if trip_count.is_some() && steps.within(SMALL_STEP) {
                item.form = Form::Drifting(steps);
            }
        }
    }

    /// Returns `so_far`, widened by each value that `next` may choose other than the `old` one.
    fn assigned_range(&self, next: Term, old: Term, so_far: Range, depth: u32) -> Range {
        if next == old {
            return so_far;
        }
        let whole = so_far.hull(self.terms.range(next));
        if let Some(atom) = self.terms.as_atom(next)
            && let AtomKind::Ite(_, a, b) | AtomKind::Min(a, b) = *self.terms.kind(atom)
            && depth > 0
        {
            let with_a = self.assigned_range(a, old, so_far, depth - 1);
            let with_both = self.assigned_range(b, old, with_a, depth - 1);
            if with_both.width() < whole.width() {
                return with_both;
            }
        }
        whole
    }

    /// Returns the value at the start of `iteration` of a leaf that has no closed form, and adds
    /// what is known of it to `facts`.
    pub(super) fn open_form(
        &mut self,
        item: &Carried<'a>,
        iteration: Term,
        facts: &mut Vec<Cond>,
    ) -> Symbolic<'a> {
        match item.form {
            Form::Drifting(steps) => {
                let last = self.terms.range(iteration).hi;
                let drift = self.arbitrary_in(steps.scaled(last).hull(Range::ZERO), item.deps);
                let least = self.terms.scale(iteration, steps.lo);
                let most = self.terms.scale(iteration, steps.hi);
                facts.push(self.terms.le(least, drift));
                facts.push(self.terms.le(drift, most));
                let first = item.first.token(self.terms);
                let value = self.terms.add(first, drift);
                item.first.with_token(self.terms, value)
            }
            Form::Within(range) if !matches!(item.first, Symbolic::Opaque(_)) => {
                let later = self.arbitrary_in(range, item.deps);
                let later = item.first.with_token(self.terms, later);
                let is_first = self.terms.le(iteration, Term::ZERO);
                self.select(is_first, &item.first, &later)
            }
            _ => self.arbitrary_like(&item.first, item.deps),
        }
    }
}
