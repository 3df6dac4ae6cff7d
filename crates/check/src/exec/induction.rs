//! Finds the value of each loop-carried variable as a function of the iteration.
//!
//! The body is run once with a placeholder for every value that it may change. What comes round
//! the back edge is then a recurrence that holds in every iteration, and each [`Form`] follows from its
//! recurrence by induction.

use super::invariants::{Bound, Moving};
use super::loops::LoopCode;
use super::termination::{Counter, Iteration, Termination};
use super::trip_count::Trips;
use super::value::Symbolic;
use super::{ExecResult, Executor, Frame, State};
use crate::term::{AtomKind, Cond, Deps, Range, Subst, Term};

const MAX_PERIOD: usize = 4;

pub struct Study<'a> {
    /// The slots that the loop may store to, but that no later iteration needs.
    pub scratch: Vec<usize>,
    /// The other slots that it may store to.
    pub slots: Vec<usize>,
    /// One for each leaf of those slots, in order.
    carried: Vec<Carried<'a>>,
    /// `None` if the loop is not known to end.
    pub trips: Option<Trips>,
    /// Whether some integer follows a rule with no closed form, or is shifted by the iteration, which unrolling would follow exactly.
    pub has_recurrence: bool,
    /// `None` where it cannot matter to a barrier.
    pub termination: Option<Termination>,
}

struct Carried<'a> {
    first: Symbolic<'a>,
    placeholder: Term,
    /// The token that comes round the back edge; for an integer, congruent to it.
    next: Term,
    /// The bit of the placeholder.
    bit: Deps,
    /// All that the value may depend on.
    deps: Deps,
    form: Form,
    /// What holds in every iteration, beside its form.
    bounds: Vec<Bound>,
    /// Of a vector, an array or a struct.
    is_part: bool,
}

enum Form {
    Unchanged,
    /// Grows by this much each iteration.
    Linear(Term),
    /// Repeats these values, as a flag that flips does.
    Periodic(Vec<Term>),
    /// Grows by something in this range each iteration.
    Drifting(Range),
    Within(Range),
}

impl Carried<'_> {
    /// Whether it is an integer for which no closed form has been found.
    fn is_open(&self) -> bool {
        matches!(
            (&self.first, &self.form),
            (Symbolic::Int(..), Form::Within(_))
        )
    }
}

impl Study<'_> {
    /// The iterations of a loop that may not end. Every form repeats within 12 * 2^32 iterations, so later
    /// ones bring no new state.
    pub const ANY_ITERATION: Range = Range::new(0, 1 << 40);
}

impl<'a> Executor<'a> {
    pub(super) fn study(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        slots: Vec<usize>,
        scratch: Vec<usize>,
        entry: &State<'a>,
    ) -> ExecResult<Study<'a>> {
        let varies = Deps::iteration(self.iterations.len());
        let iteration = self.terms.var(Study::ANY_ITERATION, varies);
        let outer_carried = self.carried_values;
        let mut carried = Vec::new();
        let mut start = self.copy_of(entry)?;
        for &slot in &slots {
            self.spend(1, code.span)?;
            let is_part = matches!(entry.slots[slot], Symbolic::List(_));
            start.slots[slot] = entry.slots[slot].map_leaves(&mut |first| {
                let (bit, range) = (Deps::carried(self.carried_values), first.token_range());
                self.carried_values += 1;
                let placeholder = self.terms.var(range, varies | bit);
                carried.push(Carried {
                    first: first.clone(),
                    placeholder,
                    next: placeholder,
                    bit,
                    deps: Deps::NONE,
                    form: Form::Within(range),
                    bounds: Vec::new(),
                    is_part,
                });
                first.with_token(self.terms, placeholder)
            });
        }
        self.spend(carried.len(), code.span)?;

        let (mark, recording) = (
            self.trace.mark(),
            std::mem::replace(&mut self.recording, false),
        );
        self.iterations.push(iteration);
        self.forget_loads();
        self.forget_slots(&scratch, &mut start);
        self.shift_amounts = self.shift_amounts.without(varies);
        let outer_outcomes = std::mem::take(&mut self.atomic_outcomes);
        let back = self.run_iteration(frame, code, start)?.back;
        let atomic_outcomes = std::mem::replace(&mut self.atomic_outcomes, outer_outcomes);
        self.iterations.pop();
        self.recording = recording;
        self.trace.cut_back(mark);
        // Past this many, bits are shared with outer loops and cannot be taken off again.
        let bits_are_own =
            std::mem::replace(&mut self.carried_values, outer_carried) <= Deps::MAX_CARRIED;

        if back.guard != Cond::FALSE {
            let mut leaves = Vec::new();
            slots
                .iter()
                .for_each(|&slot| back.slots[slot].leaves(&mut leaves));
            carried
                .iter_mut()
                .zip(leaves)
                .for_each(|(item, leaf)| item.next = self.loose_token(&leaf));
        }
        self.find_closed_forms(&mut carried, varies);
        self.spread_deps(&mut carried, bits_are_own);
        self.spend(0, code.span)?;
        let tests = self.terms.beyond(back.guard, entry.guard);
        let goes_round = self
            .closed_forms(&carried, iteration)
            .cond(self.terms, tests);
        let trips = self.trips(goes_round, iteration, entry);
        let has_recurrence = self.shift_amounts.meets(varies) && trips.is_some()
            || carried.iter().any(|item| {
                let deps = self.terms.deps(item.next);
                item.is_open() && deps.meets(item.bit) && !deps.meets(Deps::DATA)
            });
        if self.strategy.seeks_invariants && self.recording {
            self.find_invariants(&mut carried, iteration, entry, &back);
        }
        let mut termination = None;
        if trips.is_none() && self.recording && self.ir.has_barriers {
            termination = Some(self.rank(&carried, iteration, tests, &atomic_outcomes, &back));
        }
        self.bound_open_forms(&mut carried, trips, varies);
        Ok(Study {
            scratch,
            slots,
            carried,
            trips,
            has_recurrence,
            termination,
        })
    }

    /// Looks for a ranking function, unless the whole workgroup leaves the loop together or not at all.
    fn rank(
        &mut self,
        carried: &[Carried<'a>],
        iteration: Term,
        tests: Cond,
        atomic_outcomes: &[Cond],
        back: &State<'a>,
    ) -> Termination {
        let guard_deps = self.terms.cond_deps(back.guard);
        let differs = |item: &Carried| guard_deps.meets(item.bit) && item.deps.meets(Deps::LANE);
        if !guard_deps.meets(Deps::LANE) && !carried.iter().any(differs) {
            return Termination::Unknown;
        }
        let mut counters = Vec::new();
        let mut known = vec![back.guard, back.facts];
        for item in carried {
            let next = match item.form {
                Form::Unchanged => item.placeholder,
                _ => item
                    .first
                    .with_token(self.terms, item.next)
                    .token(self.terms),
            };
            let moving = Moving {
                first: item.first.token(self.terms),
                now: item.placeholder,
                next,
            };
            counters.push(Counter {
                moving,
                has_fixed_step: matches!(item.form, Form::Linear(_)),
            });
            known.extend(
                item.bounds
                    .iter()
                    .map(|bound| bound.holds_of(self.terms, item.placeholder)),
            );
        }
        let goes_round = self.terms.all(&known);
        self.termination(&Iteration {
            counters: &counters,
            number: iteration,
            tests,
            atomic_outcomes,
            goes_round,
        })
    }

    /// A leaf's token, with an integer left unwrapped.
    fn loose_token(&mut self, leaf: &Symbolic<'a>) -> Term {
        match *leaf {
            Symbolic::Int(term, _) => term,
            _ => leaf.token(self.terms),
        }
    }

    fn find_closed_forms(&mut self, carried: &mut [Carried<'a>], varies: Deps) {
        for item in carried.iter_mut() {
            let start = item.first.with_token(self.terms, item.placeholder);
            if item.next == item.placeholder || item.next == self.loose_token(&start) {
                item.form = Form::Unchanged;
            }
        }
        let mut unchanged = self.closed_forms(carried, Term::ZERO);
        for item in carried.iter_mut().filter(|item| {
            matches!(
                (&item.first, &item.form),
                (Symbolic::Int(..) | Symbolic::Bool(_), Form::Within(_))
            )
        }) {
            item.next = unchanged.term(self.terms, item.next);
            let step = self.terms.sub(item.next, item.placeholder);
            if matches!(item.first, Symbolic::Int(..)) && !self.terms.deps(step).meets(varies) {
                item.form = Form::Linear(self.terms.wrap(step, true));
            }
        }
        (2..=MAX_PERIOD).for_each(|period| self.find_periodic(carried, period));
    }

    /// Finds values that start constant, depend only on each other, and are back after `period` iterations.
    fn find_periodic(&mut self, carried: &mut [Carried<'a>], period: usize) {
        let mut candidates: Vec<(usize, Vec<Term>)> = Vec::new();
        for (at, item) in carried.iter().enumerate() {
            let deps = self.terms.deps(item.next);
            if matches!(
                (&item.first, &item.form),
                (Symbolic::Int(..) | Symbolic::Bool(_), Form::Within(_))
            ) && deps.meets(Deps::ITERATIONS)
                && !deps.meets(Deps::IDS | Deps::DATA)
            {
                let first = item.first.token(self.terms);
                candidates.extend(self.terms.as_constant(first).map(|_| (at, vec![first])));
            }
        }
        while !candidates.is_empty() && !self.terms.budget.is_spent() {
            for iteration in 0..period {
                let mut values = Subst::new(
                    self.terms,
                    candidates
                        .iter()
                        .map(|(at, values)| (carried[*at].placeholder, values[iteration])),
                );
                for (at, seen) in &mut candidates {
                    let next = values.term(self.terms, carried[*at].next);
                    seen.push(
                        carried[*at]
                            .first
                            .with_token(self.terms, next)
                            .token(self.terms),
                    );
                }
            }
            let before = candidates.len();
            candidates.retain(|(_, seen)| {
                seen[period] == seen[0]
                    && seen
                        .iter()
                        .all(|&value| self.terms.as_constant(value).is_some())
            });
            if candidates.len() == before {
                break;
            }
            candidates.iter_mut().for_each(|(_, seen)| seen.truncate(1));
        }
        for (at, mut values) in candidates {
            values.truncate(period);
            carried[at].form = Form::Periodic(values);
        }
    }

    /// The value at `iteration`, if it has a closed form.
    fn closed_form(&mut self, item: &Carried<'a>, iteration: Term) -> Option<Symbolic<'a>> {
        let token = match item.form {
            Form::Unchanged => return Some(item.first.clone()),
            Form::Linear(step) => {
                let (first, growth) = (
                    item.first.token(self.terms),
                    self.product(step, iteration, true),
                );
                self.terms.add(first, growth)
            }
            Form::Periodic(ref values) => {
                let place = self.terms.rem(iteration, values.len() as i128);
                if let [even, odd] = values[..] {
                    let jump = self.terms.range(odd).lo - self.terms.range(even).lo;
                    self.terms.add_scaled(even, place, jump)
                } else {
                    let choices = Symbolic::List(
                        values
                            .iter()
                            .map(|&value| Symbolic::Int(value, true))
                            .collect(),
                    );
                    let chosen = self.element(&choices, place, &crate::types::OPAQUE);
                    self.loose_token(&chosen)
                }
            }
            Form::Drifting(_) | Form::Within(_) => return None,
        };
        Some(item.first.with_token(self.terms, token))
    }

    /// Replaces each placeholder that has a closed form.
    fn closed_forms(&mut self, carried: &[Carried<'a>], iteration: Term) -> Subst {
        let known = |item: &Carried<'a>| {
            Some((
                item.placeholder,
                self.closed_form(item, iteration)?.token(self.terms),
            ))
        };
        let pairs: Vec<_> = carried.iter().filter_map(known).collect();
        Subst::new(self.terms, pairs)
    }

    fn spread_deps(&mut self, carried: &mut [Carried<'a>], bits_are_own: bool) {
        for item in carried.iter_mut() {
            let first = self.loose_token(&item.first);
            item.deps = self.terms.deps(first) | self.terms.deps(item.next);
        }
        let mut changed = true;
        while std::mem::take(&mut changed)
            && self.terms.budget.spend(2 * (carried.len() as u64).pow(2))
        {
            for at in 0..carried.len() {
                let own = carried[at].deps;
                carried[at].deps = carried
                    .iter()
                    .filter(|other| own.meets(other.bit))
                    .fold(own, |deps, other| deps | other.deps);
                changed |= carried[at].deps != own;
            }
        }
        if bits_are_own {
            let bits = carried
                .iter()
                .fold(Deps::NONE, |bits, item| bits | item.bit);
            carried
                .iter_mut()
                .for_each(|item| item.deps = item.deps.without(bits));
        }
    }

    fn find_invariants(
        &mut self,
        carried: &mut [Carried<'a>],
        iteration: Term,
        entry: &State<'a>,
        back: &State<'a>,
    ) {
        let mut known = self.closed_forms(carried, iteration);
        let mut open: Vec<_> = carried.iter_mut().filter(|item| item.is_open()).collect();
        open.sort_by_key(|item| item.is_part);
        let mut values = Vec::new();
        for item in &open {
            let next = known.term(self.terms, item.next);
            let next = item.first.with_token(self.terms, next).token(self.terms);
            values.push(Moving {
                first: item.first.token(self.terms),
                now: item.placeholder,
                next,
            });
        }
        let goes_round = self.terms.and(back.guard, back.facts);
        let goes_round = known.cond(self.terms, goes_round);
        self.invariants(&values, entry, goes_round)
            .into_iter()
            .for_each(|(at, bound)| open[at].bounds.push(bound));
    }

    /// Bounds the integers with no closed form, by how far they move or by what is assigned to them.
    fn bound_open_forms(
        &mut self,
        carried: &mut [Carried<'a>],
        trips: Option<Trips>,
        varies: Deps,
    ) {
        const SMALL_STEP: Range = Range::new(-(1 << 20), 1 << 20);
        if !carried.iter().any(Carried::is_open) {
            return;
        }
        let last = trips.map_or(Study::ANY_ITERATION.hi, |trips| {
            self.terms.range(trips.last).hi
        });
        let earlier_iteration = self.terms.var(Range::new(0, (last - 1).max(0)), varies);
        let mut known = self.closed_forms(carried, earlier_iteration);
        for item in carried.iter_mut().filter(|item| item.is_open()) {
            let (first, next) = (
                item.first.token(self.terms),
                known.term(self.terms, item.next),
            );
            let step = self.terms.sub(next, item.placeholder);
            let step = self.terms.range(step);
            let assigned = self.assigned_range(next, item.placeholder, self.terms.range(first), 8);
            if assigned.within(item.first.token_range()) && assigned != item.first.token_range() {
                item.form = Form::Within(assigned);
            } else if trips.is_some() && step.within(SMALL_STEP) {
                item.form = Form::Drifting(step);
            }
        }
    }

    /// `so_far` widened by each value that `next` may choose, other than the old one.
    fn assigned_range(&self, next: Term, old: Term, so_far: Range, depth: u32) -> Range {
        if next == old {
            return so_far;
        }
        match self.terms.as_atom(next).map(|atom| self.terms.kind(atom)) {
            Some(&(AtomKind::Ite(_, a, b) | AtomKind::Min(a, b))) if depth > 0 => {
                let by_choices = self.assigned_range(
                    b,
                    old,
                    self.assigned_range(a, old, so_far, depth - 1),
                    depth - 1,
                );
                let whole = so_far.hull(self.terms.range(next));
                if by_choices.width() < whole.width() {
                    by_choices
                } else {
                    whole
                }
            }
            _ => so_far.hull(self.terms.range(next)),
        }
    }

    /// Gives the carried slots their values at the start of `iteration`, the innermost of `self.iterations`.
    pub(super) fn enter_iteration(
        &mut self,
        study: &Study<'a>,
        iteration: Term,
        state: &mut State<'a>,
    ) {
        let mut carried = study.carried.iter();
        let mut facts = vec![state.facts];
        for &slot in &study.slots {
            state.slots[slot] = state.slots[slot].map_leaves(&mut |_| {
                let item = carried.next().expect("one carried value for each leaf");
                let value = self
                    .closed_form(item, iteration)
                    .unwrap_or_else(|| self.open_form(item, iteration, &mut facts));
                for bound in &item.bounds {
                    let token = value.token(self.terms);
                    facts.push(bound.holds_of(self.terms, token));
                }
                value
            });
        }
        state.facts = self.terms.all(&facts);
    }

    fn open_form(
        &mut self,
        item: &Carried<'a>,
        iteration: Term,
        facts: &mut Vec<Cond>,
    ) -> Symbolic<'a> {
        match item.form {
            Form::Drifting(step) => {
                let range = step
                    .scaled(self.terms.range(iteration).hi)
                    .hull(Range::new(0, 0));
                let drift = self.arbitrary_in(range, item.deps);
                let (least, most) = (
                    self.terms.scale(iteration, step.lo),
                    self.terms.scale(iteration, step.hi),
                );
                facts.extend([self.terms.le(least, drift), self.terms.le(drift, most)]);
                let first = item.first.token(self.terms);
                let value = self.terms.add(first, drift);
                item.first.with_token(self.terms, value)
            }
            Form::Within(range) if !matches!(item.first, Symbolic::Opaque(_)) => {
                let later = self.arbitrary_in(range, item.deps);
                let (later, is_first) = (
                    item.first.with_token(self.terms, later),
                    self.terms.le(iteration, Term::ZERO),
                );
                self.select(is_first, &item.first, &later)
            }
            _ => self.arbitrary_like(&item.first, item.deps),
        }
    }
}
