//! Proves that a launch has no data race. The method is the two-thread reduction over barrier
//! intervals.
//!
//! A *race* is two accesses to one location by different invocations, at least one of them a write
//! and at least one not atomic, that no barrier orders.
//!
//! # The two-thread reduction
//!
//! However many invocations run, a race is between two of them. So it is enough to show that two
//! *arbitrary* invocations cannot race, and the cost of that does not grow with the launch. The
//! trace describes one arbitrary invocation, the first thread. A [`SecondThread`] is the same trace
//! with fresh variables for whatever may differ.
//!
//! | | In the two threads |
//! |---|---|
//! | Local ids and subgroup ids | Separate |
//! | Workgroup ids | Shared within a workgroup; separate between workgroups |
//! | The iteration number of each summarised loop | Separate, since no thread waits for another |
//! | Lengths, uniforms and read-only storage | Shared: one address gives both one value |
//! | Other loads | Shared, if one workgroup makes them at one address in one state of memory |
//! | Results of atomics, and havocked loads | Separate, but for [`super::atomic_counters`] |
//!
//! No other invocation is modelled. The others can affect these two only through values that the
//! trace leaves unknown, so a proof holds whatever they do.
//!
//! # Barrier intervals
//!
//! Only barriers order accesses, and only within a workgroup. `workgroupBarrier` orders those to
//! workgroup memory, `storageBarrier` those to storage, and `textureBarrier` those to textures, which
//! are otherwise treated as storage is. [`super::barriers`] proves that all the
//! invocations of a workgroup pass the same barriers in the same order, so these cut all their runs
//! into the same *barrier intervals*. An interval is named by the barrier that opens it, together
//! with the iteration number of each loop around that barrier. Accesses in different intervals have
//! a barrier between them. Accesses in one interval are taken to be unordered, even within a
//! subgroup, unless a `subgroupBarrier` parts two accesses of one subgroup to workgroup memory.
//!
//! # The query
//!
//! For a pair of accesses, the solver is asked whether all of this can hold at once
//! ([`super::race_query`]):
//!
//! 1. the threads are different invocations;
//! 2. the first reaches one access, and the second reaches the other;
//! 3. the two accesses touch one location;
//! 4. nothing orders them: the threads are in one workgroup and one interval or, for storage, in
//!    different workgroups.
//!
//! The two cases of 4 are separate queries, each with a second thread of its own.
//!
//! # Which pairs are asked about
//!
//! Each access of the trace is paired with itself and with every later one. That covers both
//! orders, since either thread may be any invocation. A pair needs no query in these cases:
//!
//! | Case | Why it cannot race |
//! |---|---|
//! | Private or function memory | Each invocation has its own. The trace omits these accesses |
//! | Memory that the kernel never writes | Reads do not conflict. The trace omits these too |
//! | Different variables | They do not overlap: [`super::device`] refuses a written alias |
//! | Two reads | Neither changes what the other sees |
//! | Two atomics | They never race. A pair that wants an order is asked about, for a warning |
//! | Workgroup memory, between workgroups | Each workgroup has its own |
//! | Within a workgroup, no barrier can open both intervals | A barrier always lies between them |
//! | [`super::enumeration`] finds no location with two accessors | Then 1 to 3 cannot all hold |
//!
//! A lint proves nothing of races on storage; [`super::lint_races`] only looks for some. Its report
//! says so, and its loads from written storage are havocked.
//!
//! # Soundness
//!
//! The trace takes it that memory holds still between barriers, but for the thread's own writes.
//! That is true only where nothing races, which is what is being proved, but the argument is not
//! circular. Suppose that some real run fails, and take its *first* race, bad index or divergent
//! barrier. Until then memory has held still and barriers have been uniform, so the trace describes
//! every invocation truly. If that failure is a race, then the ids and iteration numbers of its two
//! invocations, with the values that they have read, satisfy 1 to 4 for some pair. The solver
//! cannot answer "never" to that query. If the failure is of another kind, it breaks an obligation
//! of that kind. So where every obligation is proved, no run has a first failure.
//!
//! An allowance lets a run go on past its first failure. The variables that it covers are
//! therefore havocked, and [`Prover::in_one_interval`] makes up for a barrier that diverges.

use super::enumeration::Enumeration;
use super::prover::{Prover, SCAN_WORK, Topic};
use super::race_query::{Pair, RaceQuery};
use super::second_thread::SecondThread;
use crate::Kind;
use crate::exec::AccessKind;
use crate::ir::Fence;
use crate::solve;
use crate::term::{AtomKind, Cond, Deps, Subst, Term};

/// The most points to enumerate before the solver is asked, within one workgroup.
const WORKGROUP_POINTS: usize = 1 << 13;
/// The most points to enumerate before the solver is asked, over a launch with many divisions.
const LAUNCH_POINTS_FOR_DIVISIONS: usize = 1 << 15;
/// The most points to enumerate before the solver is asked, over a launch with non-linear indices.
const LAUNCH_POINTS_FOR_NON_LINEAR: usize = 1 << 17;

/// How hard the locations of a pair are for the solver. It decides only what is tried first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Difficulty(u32);

impl Difficulty {
    const ONE_DIVISION: Self = Self(1);
    const FEW_DIVISIONS: Self = Self(4);
    const MANY_DIVISIONS: Self = Self(16);
    /// The difficulty of one product of variables, or of one bit operation.
    const NON_LINEAR: Self = Self(100);
}

/// The second threads, which all the pairs of a trace share.
pub struct SecondThreads {
    /// Another invocation of the first thread's workgroup.
    pub neighbour: SecondThread,
    /// Another invocation of any workgroup. A lint has none.
    anyone: Option<SecondThread>,
    /// Where barriers may diverge: the first thread, moved into the neighbour's iterations.
    in_lockstep: Option<Subst>,
}

impl SecondThreads {
    fn new(prover: &mut Prover, barriers_may_diverge: bool) -> Self {
        let mut neighbour = SecondThread::new(prover, Deps::LANE | Deps::ITERATIONS);
        let anyone =
            (!prover.is_lint()).then(|| SecondThread::new(prover, Deps::IDS | Deps::ITERATIONS));
        let in_lockstep = barriers_may_diverge.then(|| neighbour.with_own_iterations_only(prover));
        Self {
            neighbour,
            anyone,
            in_lockstep,
        }
    }
}

impl Prover<'_> {
    /// Examines every pair of conflicting accesses, and leaves unproved those that may race.
    pub(super) fn prove_race_freedom(&mut self, barriers_may_diverge: bool) {
        self.examine_pairs(barriers_may_diverge, Self::prove_pair);
    }

    /// Looks for the races on buffers and textures that need no launch.
    pub(super) fn look_for_races_in_lint(&mut self) {
        self.examine_pairs(false, |prover, pair, threads| {
            let is_open = pair.fence != Fence::Workgroup
                && pair.first.interval.may_overlap(
                    &prover.terms,
                    &pair.second.interval,
                    pair.fence,
                )
                && prover.is_open(&prover.race_topic(pair, pair.kind));
            if is_open {
                prover.look_for_race_in_lint(pair, threads);
            }
        });
    }

    fn examine_pairs(
        &mut self,
        barriers_may_diverge: bool,
        examine: impl Fn(&mut Self, &Pair, &mut SecondThreads),
    ) {
        let mut threads = SecondThreads::new(self, barriers_may_diverge);
        let accesses = &self.trace.accesses;
        for (at, first) in accesses.iter().enumerate() {
            let partners = &accesses[at..];
            let scan_work = SCAN_WORK * partners.len() as u64;
            if !self.terms.budget.spend(scan_work) || self.is_exhausted() {
                return;
            }
            for second in partners {
                if second.global == first.global
                    && let Some(kind) = conflict(first.kind, second.kind)
                {
                    let pair = Pair {
                        first,
                        second,
                        kind,
                        fence: self.ir.globals[first.global].fence(),
                    };
                    examine(self, &pair, &mut threads);
                }
            }
        }
    }

    fn prove_pair(&mut self, pair: &Pair, threads: &mut SecondThreads) {
        let first_interval = &pair.first.interval;
        let may_share_interval =
            first_interval.may_overlap(&self.terms, &pair.second.interval, pair.fence);
        let is_bound = pair.fence != Fence::Workgroup;
        if !may_share_interval && !is_bound {
            return;
        }
        if !self.is_open(&self.race_topic(pair, pair.kind)) {
            return;
        }
        let difficulty = self.difficulty(pair);

        let mut between_workgroups = None;
        if is_bound {
            let Some(anyone) = &mut threads.anyone else {
                return;
            };
            let Some(query) = self.query_between_workgroups(pair, difficulty, anyone) else {
                return;
            };
            between_workgroups = Some(query);
        }
        if may_share_interval
            && let Some(query) = self.query_within_workgroup(pair, difficulty, threads)
        {
            self.decide(pair, &query, &mut threads.neighbour);
        }
        if let Some(query) = between_workgroups
            && let Some(anyone) = &mut threads.anyone
        {
            self.decide(pair, &query, anyone);
        }
    }

    /// Returns the query for threads of different workgroups. Most often no two invocations of the
    /// launch share a location at all, barriers or none. If a quick test shows that, this returns
    /// `None`, and the pair needs no query within a workgroup either.
    fn query_between_workgroups(
        &mut self,
        pair: &Pair,
        difficulty: Difficulty,
        anyone: &mut SecondThread,
    ) -> Option<RaceQuery> {
        if difficulty >= Difficulty::MANY_DIVISIONS {
            let max_points = if difficulty >= Difficulty::NON_LINEAR {
                LAUNCH_POINTS_FOR_NON_LINEAR
            } else {
                LAUNCH_POINTS_FOR_DIVISIONS
            };
            if self.are_apart(pair, anyone.first_number, max_points) {
                return None;
            }
        }
        let mut query = self.race_query(pair, anyone);
        if difficulty <= Difficulty::FEW_DIVISIONS
            && solve::never(&mut self.terms, &query.goal(), query.facts)
        {
            return None;
        }
        query.threads_differ = !anyone.shares_workgroup;
        Some(query)
    }

    /// Returns the query for threads of one workgroup, or `None` if enumeration shows that no two
    /// of them share a location.
    pub(super) fn query_within_workgroup(
        &mut self,
        pair: &Pair,
        difficulty: Difficulty,
        threads: &mut SecondThreads,
    ) -> Option<RaceQuery> {
        if difficulty > Difficulty::FEW_DIVISIONS
            && self.are_apart(pair, self.trace.ids.lane, WORKGROUP_POINTS)
        {
            return None;
        }
        let mut query = self.race_query(pair, &mut threads.neighbour);
        query.require(self.in_one_interval(pair, threads));
        Some(query)
    }

    /// Returns the condition that no barrier lies between the two accesses.
    ///
    /// Invocations that disagree about a barrier are never in the same interval after it, which
    /// would hide every later race between them. So where they may disagree, the condition also
    /// holds if the neighbour is taken to pass just the barriers that the first thread does.
    fn in_one_interval(&mut self, pair: &Pair, threads: &mut SecondThreads) -> Cond {
        let terms = &mut self.terms;
        let in_one_subgroup = terms.eq(self.trace.ids.subgroup, threads.neighbour.ids.subgroup);
        let has_subgroup_order = self.ir.has_subgroup_barriers && pair.fence == Fence::Workgroup;
        let [first, second] = [&pair.first.interval, &pair.second.interval];
        let views = std::iter::once(&mut threads.neighbour.subst).chain(&mut threads.in_lockstep);
        let mut in_any_view = Cond::FALSE;
        for subst in views {
            let mut overlap = first.overlap(terms, second, subst, pair.fence);
            if has_subgroup_order {
                let in_subgroup_interval = first.overlap(terms, second, subst, Fence::Subgroup);
                let is_unordered = terms.or(!in_one_subgroup, in_subgroup_interval);
                overlap = terms.and(overlap, is_unordered);
            }
            in_any_view = terms.or(in_any_view, overlap);
        }
        in_any_view
    }

    /// Answers `query`, and leaves the pair unproved unless the answer rules a race out.
    pub(super) fn decide(
        &mut self,
        pair: &Pair,
        query: &RaceQuery,
        second_thread: &mut SecondThread,
    ) {
        let Some(race) = self.possible_race(pair, query, second_thread) else {
            return;
        };
        let topic = self.race_topic(pair, race.kind);
        if self.is_open(&topic) {
            let threads = [self.trace.ids, second_thread.ids];
            let candidate = self.candidate(race.answer, &query.cause, &threads);
            self.leave_unproved(topic, candidate);
        }
    }

    fn race_topic(&self, pair: &Pair, kind: Kind) -> Topic {
        Topic {
            kind,
            variable: Some(self.ir.globals[pair.first.global].name.clone()),
            span: pair.second.span,
            related_span: pair.first.span,
            is_discarded: false,
        }
    }

    /// Returns whether enumeration shows that no two of the numbered invocations share a location.
    fn are_apart(&mut self, pair: &Pair, number: Term, max_points: usize) -> bool {
        let enumeration = self.enumerate_accesses(pair, number, max_points);
        matches!(enumeration, Enumeration::Apart)
    }

    pub(super) fn difficulty(&self, pair: &Pair) -> Difficulty {
        let mut total = 0;
        for access in [pair.first, pair.second] {
            self.terms.walk(&access.path, &[], |atom| {
                let Difficulty(score) = match self.terms.kind(atom) {
                    AtomKind::BitOp(..) => Difficulty::NON_LINEAR,
                    &AtomKind::Apply(func, _) if self.terms.table_of(func).is_some() => {
                        Difficulty::NON_LINEAR
                    }
                    AtomKind::Div(..) | AtomKind::Mod(..) => Difficulty::ONE_DIVISION,
                    _ => return true,
                };
                total += score;
                true
            });
        }
        Difficulty(total)
    }
}

/// Returns the kind of finding that two such accesses to one location are if nothing orders them,
/// or `None` if they need no order.
fn conflict(first: AccessKind, second: AccessKind) -> Option<Kind> {
    if first.is_atomic() && second.is_atomic() {
        return first
            .wants_order_with(second)
            .then_some(Kind::UnorderedAtomic);
    }
    (first.writes() || second.writes()).then_some(Kind::Race)
}
