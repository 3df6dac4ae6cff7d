//! Atomic counters: the ranges that `atomicAdd` hands out do not overlap, and they end below the sum
//! of all that is added. Kernels claim places that way, as in `list[atomicAdd(&count, 1u)] = item`.
//!
//! The result of an atomic is an unknown to the solver. This module gives a race query the fact that
//! the two threads' claims are disjoint, and a query about an index the bounds of a claim.
//!
//! # Soundness
//!
//! An addition's *epoch* is the additions that may reach its location between the last `atomicStore`
//! before it, its *reset*, and the addition itself. The location is a *counter* if nothing else can
//! write it then, and if the epoch adds less than 2³² in all. The additions happen in some order, and
//! each claims the range from the value that it finds to the value that it leaves. The counter
//! cannot come round to its start, so the ranges of one epoch are disjoint modulo 2³².
//!
//! Only a barrier can keep a reset apart from the additions, so a counter in storage may have none.
//! Each workgroup has its own copy of a counter in workgroup memory.

use super::prover::{Prover, SCAN_WORK};
use super::second_thread::SecondThread;
use crate::exec::{Access, AccessKind, Increment};
use crate::ir::Fence;
use crate::solve::grid::{Grid, Truth};
use crate::term::{Atom, AtomKind, Cond, Deps, Range, Subst, Term, WORD};
use rustc_hash::FxHashMap;

/// The work of testing whether one access disturbs a counter, which is several plain scans.
const COUNTER_TEST_WORK: u64 = 8 * SCAN_WORK;
/// The most invocations that are gone through to count those which make an addition.
const MAX_COUNTED: usize = 1 << 20;

/// What is known of the epoch of one addition.
#[derive(Clone, Copy)]
pub struct Counter {
    /// The position of the reset among the accesses. It is `None` for the start of the kernel.
    reset: Option<usize>,
    /// The number of loops around both the reset and the addition.
    shared_loops: usize,
    /// The most that one addition adds.
    max_amount: i128,
    /// A range that holds the counter throughout the epoch.
    values: Option<Range>,
}

/// The counter of each addition that has been looked at, by its position among the accesses.
pub type CounterCache = FxHashMap<usize, Option<Counter>>;

/// The range of numbers that one invocation claims with one addition.
struct Claim {
    global: usize,
    counter: Counter,
    /// The position of the addition among the accesses.
    addition: usize,
    /// The ids of the invocation, and then its iterations.
    instance: Box<[Term]>,
    path: Vec<Term>,
    /// The result of the `atomicAdd`, which is the first number of the range.
    start: Term,
    amount: Term,
}

/// What one thread of a race query computes its location and its presence from.
pub struct Footprint<'a> {
    pub path: &'a [Term],
    pub path_condition: Cond,
}

impl<'a> Prover<'a> {
    /// Returns the fact that the two threads' claims are disjoint, counter by counter.
    pub(super) fn claims_are_disjoint(
        &mut self,
        first: Footprint,
        second: Footprint,
        second_thread: &SecondThread,
    ) -> Cond {
        if !self.trace.has_increments {
            return Cond::TRUE;
        }
        let first_claims = self.claims_in(first.path, &[first.path_condition]);
        let second_claims = self.claims_in(second.path, &[second.path_condition]);
        let scan_work = SCAN_WORK * second_claims.len() as u64;
        let mut all_disjoint = Cond::TRUE;
        for first in &first_claims {
            if !self.terms.budget.spend(scan_work) {
                break;
            }
            for second in &second_claims {
                if first.global == second.global && first.counter.reset == second.counter.reset {
                    let are_rivals = self.are_rivals(first, second, second_thread);
                    let are_apart = self.are_ranges_apart(first, second);
                    let disjoint = self.terms.or(!are_rivals, are_apart);
                    all_disjoint = self.terms.and(all_disjoint, disjoint);
                }
            }
        }
        all_disjoint
    }

    /// Returns the condition that two claims are different ones, of one epoch, and not empty.
    fn are_rivals(&mut self, first: &Claim, second: &Claim, second_thread: &SecondThread) -> Cond {
        let terms = &mut self.terms;
        let mut conditions = vec![terms.all_equal(&first.path, &second.path)];
        if self.ir.globals[first.global].is_workgroup() {
            conditions.push(second_thread.shares_workgroup);
        }
        // Both threads may have read one claim from workgroup memory.
        if first.addition == second.addition {
            conditions.push(!terms.all_equal(&first.instance, &second.instance));
        }
        let shared_loops = first.counter.shared_loops.max(second.counter.shared_loops);
        let [first_iterations, second_iterations] = [first, second].map(|claim| {
            let iterations = &claim.instance[Deps::ID_COUNT..];
            &iterations[..shared_loops.min(iterations.len())]
        });
        conditions.push(terms.all_equal(first_iterations, second_iterations));
        for claim in [first, second] {
            let max_amount = terms.constant(claim.counter.max_amount);
            conditions.extend([
                terms.le(Term::ONE, claim.amount),
                terms.le(claim.amount, max_amount),
            ]);
        }
        terms.all(&conditions)
    }

    /// Returns the condition that two claims are disjoint modulo 2³².
    fn are_ranges_apart(&mut self, first: &Claim, second: &Claim) -> Cond {
        let terms = &mut self.terms;
        let difference = terms.sub(second.start, first.start);
        let gap = terms.rem(difference, WORD);
        let end_of_second = terms.add(gap, second.amount);
        let word = terms.constant(WORD);
        let bounds = [terms.le(first.amount, gap), terms.le(end_of_second, word)];
        terms.all(&bounds)
    }

    /// Returns the bounds of the claims that `conds` are computed from.
    pub(super) fn claims_are_bounded(&mut self, conds: &[Cond]) -> Cond {
        if !self.trace.has_increments {
            return Cond::TRUE;
        }
        let mut bounds = Vec::new();
        for claim in self.claims_in(&[], conds) {
            let terms = &mut self.terms;
            if let Some(values) = claim.counter.values
                && values.within(terms.range(claim.start))
            {
                let [least, greatest] = [values.lo, values.hi].map(|value| terms.constant(value));
                let end = terms.add(claim.start, claim.amount);
                bounds.extend([terms.le(least, claim.start), terms.le(end, greatest)]);
            }
        }
        self.terms.all(&bounds)
    }

    /// Returns each claim on a counter that `terms` and `conds` are computed from.
    fn claims_in(&mut self, terms: &[Term], conds: &[Cond]) -> Vec<Claim> {
        let mut results = Vec::new();
        self.terms.walk(terms, conds, |atom| {
            let has_data = self.terms.atom_deps(atom).meets(Deps::DATA);
            if has_data {
                results.extend(
                    self.addition_with_result(atom)
                        .map(|addition| (atom, addition)),
                );
            }
            has_data
        });
        let claim = |(result, addition)| self.claim(result, addition);
        results.into_iter().filter_map(claim).collect()
    }

    /// Returns the position of the addition whose result `atom` is, in some invocation.
    fn addition_with_result(&self, atom: Atom) -> Option<usize> {
        let func_of = |atom| match *self.terms.kind(atom) {
            AtomKind::Apply(func, _) => Some(func),
            _ => None,
        };
        let func = func_of(atom)?;
        let accesses = &self.trace.accesses;
        self.terms
            .budget
            .spend(SCAN_WORK * accesses.len() as u64)
            .then_some(())?;
        let gives_it = |increment: Increment| func_of(increment.result) == Some(func);
        accesses
            .iter()
            .position(|access| access.increment.is_some_and(gives_it))
    }

    fn claim(&mut self, result: Atom, addition: usize) -> Option<Claim> {
        let counter = match self.counters.get(&addition) {
            Some(&known) => known,
            None => self.counter(addition),
        };
        self.counters.insert(addition, counter);
        let counter = counter?;
        let access = &self.trace.accesses[addition];
        let increment = access.increment?;
        let terms = &mut self.terms;
        let [AtomKind::Apply(_, own), AtomKind::Apply(_, instance)] =
            [increment.result, result].map(|atom| terms.kind(atom).clone())
        else {
            return None;
        };
        let mut in_instance = Subst::new(terms, own.iter().copied().zip(instance.iter().copied()));
        Some(Claim {
            global: access.global,
            counter,
            addition,
            path: in_instance.terms(terms, &access.path),
            start: terms.of_atom(result),
            amount: in_instance.term(terms, increment.amount),
            instance,
        })
    }

    /// Returns what is known of the epoch of the addition at `at`, if its location is a counter.
    fn counter(&mut self, at: usize) -> Option<Counter> {
        let epoch = self.epoch_of(at)?;
        let accesses = &self.trace.accesses;
        let mut count: i128 = 0;
        let mut growth: i128 = 0;
        let mut max_amount = 0;
        for &addition in &epoch.additions {
            let amount = self.terms.range(accesses[addition].increment?.amount).hi;
            let executions = self.most_executions(&accesses[addition], epoch.shared_loops)?;
            count += executions;
            growth += amount * executions;
            max_amount = max_amount.max(amount);
        }
        let mut values = epoch
            .start
            .map(|start| Range::new(start.lo, start.hi + growth));
        if growth >= WORD {
            // A guard may keep the amounts smaller than their ranges show.
            values = None;
            max_amount = (WORD - 1) / count;
            let limit = self.terms.constant(max_amount);
            for &addition in &epoch.additions {
                let is_larger = self.terms.lt(limit, accesses[addition].increment?.amount);
                self.refutes(accesses[addition].context, is_larger)
                    .then_some(())?;
            }
        }
        Some(Counter {
            reset: epoch.reset,
            shared_loops: epoch.shared_loops,
            max_amount,
            values,
        })
    }

    /// Returns how often `access` may be made to one copy of its variable, in one iteration of its
    /// outermost `shared_loops`. That is at least 1, and it is `None` if it may reach 2³².
    fn most_executions(&mut self, access: &Access, shared_loops: usize) -> Option<i128> {
        let ids = self.trace.ids;
        let mut axes = ids.local_axes().to_vec();
        if !self.ir.globals[access.global].is_workgroup() {
            axes.extend((0..3).map(|axis| ids.workgroup_id(axis)));
        }
        let loops = self.loops_around(access);
        let own_loops = loops.get(shared_loops..)?.iter();
        axes.extend(own_loops.map(|&at| self.trace.loops[at].iteration));

        let mut executions: i128 = 1;
        for &axis in &axes {
            executions = executions.saturating_mul(self.terms.range(axis).width() + 1);
        }
        if let Some(mut grid) = Grid::spanning(&self.terms, &axes, MAX_COUNTED)
            && let Some(truths) = grid.cond(access.context.path_condition)
        {
            executions = truths.iter().filter(|&&truth| truth != Truth::No).count() as i128;
        }
        (executions < WORD).then_some(executions.max(1))
    }

    /// Returns the summarised loops around `access`, outermost first.
    fn loops_around(&self, access: &Access) -> Vec<usize> {
        let mut loops = Vec::from_iter(self.trace.loops_around(access.context.inside));
        loops.reverse();
        loops
    }

    /// Returns the number of loops that are around both accesses.
    fn shared_loops(&self, first: &Access, second: &Access) -> usize {
        let pairs = self
            .loops_around(first)
            .into_iter()
            .zip(self.loops_around(second));
        pairs.take_while(|(first, second)| first == second).count()
    }

    /// Returns the positions of the writes that may reach the location of `addition`.
    fn writes_near(&self, addition: &Access) -> Option<Vec<usize>> {
        let accesses = &self.trace.accesses;
        self.terms
            .budget
            .spend(COUNTER_TEST_WORK * accesses.len() as u64)
            .then_some(())?;
        let are_apart = |(&a, &b): (&Term, &Term)| {
            self.terms
                .range(a)
                .intersection(self.terms.range(b))
                .is_empty()
        };
        let is_near = |&at: &usize| {
            let write = &accesses[at];
            write.global == addition.global
                && write.kind.writes()
                && !write.path.iter().zip(&addition.path).any(are_apart)
        };
        Some((0..accesses.len()).filter(is_near).collect())
    }

    /// Returns the epoch of the addition at `at`, unless a reset or another atomic may fall in it.
    fn epoch_of(&mut self, at: usize) -> Option<Epoch> {
        let accesses = &self.trace.accesses;
        let addition = &accesses[at];
        let writes = self.writes_near(addition)?;
        let is_reliable = !(self.is_havocked)(&self.ir.globals[addition.global].name);
        let start = addition.increment?.start.filter(|_| is_reliable);
        let is_reset = |&write: &usize| accesses[write].kind == AccessKind::AtomicStore;
        if !writes.iter().any(is_reset) {
            return Some(Epoch {
                reset: None,
                shared_loops: 0,
                additions: writes,
                start,
            });
        }
        (is_reliable && self.ir.globals[addition.global].is_workgroup()).then_some(())?;

        let reset = writes
            .iter()
            .copied()
            .filter(is_reset)
            .rfind(|&write| write < at);
        let shared_loops = reset.map_or(0, |reset| self.shared_loops(&accesses[reset], addition));
        let may_meet = |first: usize, second: usize| {
            let interval = &accesses[first].interval;
            interval.may_overlap(&self.terms, &accesses[second].interval, Fence::Workgroup)
        };
        let mut additions = Vec::new();
        for &write in &writes {
            let is_after_reset = reset.is_none_or(|reset| write > reset);
            let is_in_epoch = is_after_reset && write <= at
                || may_meet(write, at)
                || self.shared_loops(&accesses[write], addition) > shared_loops;
            let meets_reset = reset.is_some_and(|reset| write != reset && may_meet(write, reset));
            if meets_reset || is_in_epoch && !is_after_reset {
                return None;
            }
            additions.extend(is_in_epoch.then_some(write));
        }
        let mut epoch = Epoch {
            reset,
            shared_loops,
            additions,
            start,
        };
        if let Some(reset) = reset {
            let is_first_write = writes[0] == reset;
            epoch.start =
                self.start_after(&accesses[reset], addition, shared_loops, is_first_write)?;
        }
        Some(epoch)
    }

    /// Returns the range, if one is known, in which a counter lies once `reset` has been passed. It
    /// fails if the reset is in a loop with `addition`, and may be skipped.
    fn start_after(
        &mut self,
        reset: &Access,
        addition: &Access,
        shared_loops: usize,
        is_first_write: bool,
    ) -> Option<Option<Range>> {
        let stored = self.terms.range(reset.value[0]);
        if shared_loops == 0 && is_first_write {
            return Some(Some(stored.hull(Range::ZERO)));
        }
        // The first invocation mostly makes the reset, in the first iteration of its own loops.
        let mut variables = self.trace.ids.local_axes().to_vec();
        let own_loops = self.loops_around(reset).into_iter().skip(shared_loops);
        variables.extend(own_loops.map(|at| self.trace.loops[at].iteration));
        let mut in_first = Subst::new(
            &self.terms,
            variables.into_iter().map(|variable| (variable, Term::ZERO)),
        );
        let is_made = in_first.cond(&mut self.terms, reset.context.path_condition);
        let has_own_ids = self.terms.cond_deps(is_made).meets(Deps::LANE);
        (!has_own_ids && self.refutes(addition.context, !is_made)).then_some(())?;
        let path = in_first.terms(&mut self.terms, &reset.path);
        Some((path == addition.path).then_some(stored))
    }
}

/// The writes that decide what one addition finds.
struct Epoch {
    reset: Option<usize>,
    shared_loops: usize,
    /// The positions of the writes among the accesses. Each must turn out to be an addition.
    additions: Vec<usize>,
    /// The counter's value before them.
    start: Option<Range>,
}
