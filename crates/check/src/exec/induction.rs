//! Induction variable analysis: finds the value of each loop-carried variable as a function of the
//! iteration.
//!
//! The body is run once with a placeholder for every value that it may change. What comes round the
//! back edge is then a recurrence that holds in every iteration, and each [`Form`] follows from its
//! recurrence by induction. `closed_form.rs` finds the exact forms, and `open_form.rs` bounds the
//! values that have none.

use super::invariants::{Bound, Recurrence};
use super::loops::LoopCode;
use super::termination::{Counter, Iteration, Termination};
use super::trip_count::TripCount;
use super::value::Symbolic;
use super::{ExecResult, Executor, Frame, State};
use crate::term::{Cond, Deps, Range, Term};
use std::mem::{replace, take};

/// The iterations of a loop that may not end. Every closed form repeats within 12 * 2^32
/// iterations, so later ones bring no new state.
pub const ANY_ITERATION: Range = Range::new(0, 1 << 40);

/// The slots that a loop may store to.
pub struct StoredSlots {
    /// The slots whose values a later iteration may read.
    pub carried: Vec<usize>,
    /// The slots whose values no later iteration needs.
    pub scratch: Vec<usize>,
}

/// What is known of a loop before it is unrolled or summarised.
pub struct LoopAnalysis<'a> {
    pub slots: StoredSlots,
    /// One entry for each leaf of the carried slots, in order.
    carried: Vec<Carried<'a>>,
    /// The trip count, or `None` if the loop is not known to end.
    pub trip_count: Option<TripCount>,
    /// Whether some integer follows a rule with no closed form, or is shifted by the iteration.
    /// Unrolling would follow either exactly.
    pub gains_by_unrolling: bool,
    /// Whether a loop with no trip count ends. It is `None` where that cannot matter to a barrier.
    pub termination: Option<Termination>,
}

/// One loop-carried leaf.
pub struct Carried<'a> {
    /// The value on entry to the loop.
    pub first: Symbolic<'a>,
    /// The variable that stands for its token at the head of an iteration.
    pub placeholder: Term,
    /// The token that comes round the back edge or, for an integer, a term congruent to it.
    pub next: Term,
    /// The dependence bit of the placeholder.
    bit: Deps,
    /// All that the value may depend on.
    pub deps: Deps,
    pub form: Form,
    /// The bounds that hold in every iteration, besides its form.
    pub bounds: Vec<Bound>,
    /// Whether it is a part of a vector, an array or a struct.
    pub is_part: bool,
    /// Whether it is linear, with a step that is not constant, and stays below 2^32 to the loop's end.
    pub never_wraps: bool,
}

/// The way in which a carried value changes. The first three are closed forms, and are exact.
pub enum Form {
    Unchanged,
    /// It grows by this much in each iteration.
    Linear(Term),
    /// It repeats these values, as a flag that flips does.
    Periodic(Vec<Term>),
    /// It grows by something in this range in each iteration.
    Drifting(Range),
    /// It stays in this range. Every value has this form until a better one is found.
    Within(Range),
}

/// The end of an iteration that started from placeholders.
struct BackEdge<'a> {
    state: State<'a>,
    /// The [`Executor::atomic_outcomes`] of the iteration.
    atomic_outcomes: Vec<Cond>,
}

impl Carried<'_> {
    /// Returns whether it is an integer for which no closed form has been found.
    pub fn is_open(&self) -> bool {
        matches!(self.first, Symbolic::Int(..)) && matches!(self.form, Form::Within(_))
    }
}

impl<'a> Executor<'a> {
    /// Analyses a loop that is entered in `entry`. It adds no obligation to the trace.
    pub(super) fn analyse_loop(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        slots: StoredSlots,
        entry: &State<'a>,
    ) -> ExecResult<LoopAnalysis<'a>> {
        // Whatever may change from one iteration to the next has this bit.
        let varies = Deps::iteration(self.iterations.len());
        let iteration = self.terms.var(ANY_ITERATION, varies);
        let outer_carried = self.carried_values;
        let mut carried = Vec::new();
        let mut start = self.copy_of(entry)?;
        for &slot in &slots.carried {
            self.spend(1, code.span)?;
            start.slots[slot] = self.placeholders(&entry.slots[slot], varies, &mut carried);
        }
        self.spend(carried.len(), code.span)?;
        self.shift_amounts = self.shift_amounts.without(varies);
        let back = self.run_unrecorded(frame, code, iteration, &slots, start)?;
        // Past this many, bits are shared with outer loops and cannot be taken off again.
        let bits_are_own = self.carried_values <= Deps::MAX_CARRIED;
        self.carried_values = outer_carried;

        self.read_recurrences(&mut carried, &slots, &back.state);
        self.find_closed_forms(&mut carried, varies);
        self.spread_deps(&mut carried, bits_are_own);
        self.check_limits(code.span)?;

        let tests = self
            .terms
            .beyond(back.state.path_condition, entry.path_condition);
        let repeats = self
            .closed_forms(&carried, iteration)
            .cond(self.terms, tests);
        let trip_count = self
            .trip_count(repeats, iteration, entry)
            .or_else(|| self.trip_count_by_open_step(&mut carried, tests, varies));
        let shifts_by_iteration = self.shift_amounts.meets(varies) && trip_count.is_some();
        let gains_by_unrolling =
            shifts_by_iteration || carried.iter().any(|item| self.follows_open_rule(item));
        if self.strategy.seeks_invariants && self.recording {
            self.find_invariants(&mut carried, iteration, entry, &back.state);
        }
        let mut termination = None;
        if trip_count.is_none() && self.recording && self.ir.has_barriers {
            termination = Some(self.find_termination(&carried, iteration, tests, &back));
        }
        self.bound_open_forms(&mut carried, trip_count, varies);
        Ok(LoopAnalysis {
            slots,
            carried,
            trip_count,
            gains_by_unrolling,
            termination,
        })
    }

    /// Returns `value` with a new placeholder for each leaf, and adds those leaves to `carried`.
    fn placeholders(
        &mut self,
        value: &Symbolic<'a>,
        varies: Deps,
        carried: &mut Vec<Carried<'a>>,
    ) -> Symbolic<'a> {
        let is_part = matches!(value, Symbolic::List(_));
        value.map_leaves(&mut |first| {
            let bit = Deps::carried(self.carried_values);
            self.carried_values += 1;
            let range = first.token_range();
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
                never_wraps: false,
            });
            first.with_token(self.terms, placeholder)
        })
    }

    /// Runs one iteration from `start`, and leaves no obligation in the trace.
    fn run_unrecorded(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        iteration: Term,
        slots: &StoredSlots,
        mut start: State<'a>,
    ) -> ExecResult<BackEdge<'a>> {
        let mark = self.trace.mark();
        let was_recording = replace(&mut self.recording, false);
        let outer_outcomes = take(&mut self.atomic_outcomes);
        self.iterations.push(iteration);
        self.forget_loads();
        self.havoc_slots(&slots.scratch, &mut start);

        let exits = self.run_iteration(frame, code, start)?;

        self.iterations.pop();
        self.recording = was_recording;
        self.trace.cut_back(mark);
        Ok(BackEdge {
            state: exits.back,
            atomic_outcomes: replace(&mut self.atomic_outcomes, outer_outcomes),
        })
    }

    /// Sets each `next` to what comes round the back edge, if anything does.
    fn read_recurrences(
        &mut self,
        carried: &mut [Carried<'a>],
        slots: &StoredSlots,
        back: &State<'a>,
    ) {
        if back.is_dead() {
            return;
        }
        let mut leaves = Vec::new();
        for &slot in &slots.carried {
            back.slots[slot].leaves(&mut leaves);
        }
        for (item, leaf) in carried.iter_mut().zip(leaves) {
            item.next = leaf.unwrapped_token(self.terms);
        }
    }

    /// Returns whether `item` is computed from its own last value, without data, and yet has no
    /// closed form.
    fn follows_open_rule(&self, item: &Carried) -> bool {
        let deps = self.terms.deps(item.next);
        item.is_open() && deps.meets(item.bit) && !deps.meets(Deps::DATA)
    }

    /// Finds all that each value may depend on, by way of the others too: a transitive closure.
    fn spread_deps(&mut self, carried: &mut [Carried<'a>], bits_are_own: bool) {
        let mut own_bits = Deps::NONE;
        for item in carried.iter_mut() {
            let first = item.first.unwrapped_token(self.terms);
            item.deps = self.terms.deps(first) | self.terms.deps(item.next);
            own_bits |= item.bit;
        }
        let pass_work = 2 * (carried.len() as u64).pow(2);
        let mut changed = true;
        while changed && self.terms.budget.spend(pass_work) {
            changed = false;
            for at in 0..carried.len() {
                let old = carried[at].deps;
                let mut new = old;
                for other in carried.iter().filter(|other| old.meets(other.bit)) {
                    new |= other.deps;
                }
                carried[at].deps = new;
                changed |= new != old;
            }
        }
        if bits_are_own {
            for item in carried {
                item.deps = item.deps.without(own_bits);
            }
        }
    }

    /// Looks for a ranking function, unless the whole workgroup leaves the loop together or not at
    /// all.
    fn find_termination(
        &mut self,
        carried: &[Carried<'a>],
        iteration: Term,
        tests: Cond,
        back: &BackEdge<'a>,
    ) -> Termination {
        let path_condition_deps = self.terms.cond_deps(back.state.path_condition);
        let parts_lanes =
            |item: &Carried| path_condition_deps.meets(item.bit) && item.deps.meets(Deps::LANE);
        if !path_condition_deps.meets(Deps::LANE) && !carried.iter().any(parts_lanes) {
            return Termination::Unknown;
        }
        let mut counters = Vec::new();
        let mut known = vec![back.state.path_condition, back.state.facts];
        for item in carried {
            let next = match item.form {
                Form::Unchanged => item.placeholder,
                _ => item.first.wrapped_token(self.terms, item.next),
            };
            let recurrence = Recurrence {
                first: item.first.token(self.terms),
                now: item.placeholder,
                next,
            };
            counters.push(Counter {
                recurrence,
                has_fixed_step: matches!(item.form, Form::Linear(_)),
            });
            for bound in &item.bounds {
                known.push(bound.holds_of(self.terms, item.placeholder));
            }
        }
        let repeats = self.terms.all(&known);
        self.termination(&Iteration {
            counters: &counters,
            number: iteration,
            tests,
            atomic_outcomes: &back.atomic_outcomes,
            repeats,
        })
    }

    /// Gives the carried slots their values at the start of `iteration`, which must be the
    /// innermost of `self.iterations`.
    pub(super) fn enter_iteration(
        &mut self,
        analysis: &LoopAnalysis<'a>,
        iteration: Term,
        state: &mut State<'a>,
    ) {
        let mut carried = analysis.carried.iter();
        let mut facts = vec![state.facts];
        for &slot in &analysis.slots.carried {
            state.slots[slot] = state.slots[slot].map_leaves(&mut |_| {
                let item = carried.next().expect("one carried value for each leaf");
                let value = match self.closed_form(item, iteration) {
                    Some(value) => value,
                    None => self.open_form(item, iteration, &mut facts),
                };
                for bound in &item.bounds {
                    let token = value.token(self.terms);
                    facts.push(bound.holds_of(self.terms, token));
                }
                value
            });
        }
        state.facts = self.terms.all(&facts);
    }
}
