//! Proves that no two invocations touch one location, one of them writing, unless a barrier parts them.

use super::attempt::{Prover, Topic};
use super::enumeration::Enumeration;
use super::second_thread::SecondThread;
use crate::Kind;
use crate::exec::{Access, AccessKind};
use crate::solve::{self, Answer};
use crate::term::{AtomKind, Cond, Deps, Subst, Term};

/// The size of an enumeration that is tried before the solver, on an index that it finds hard: of a
/// workgroup, of a launch with divisions, and of one with bit tricks. Then that of one after the solver has failed.
const QUICK_GRID: usize = 1 << 13;
const TANGLED_GRID: usize = 1 << 15;
const LAUNCH_GRID: usize = 1 << 17;
const LARGE_GRID: usize = 1 << 20;

/// The awkwardness of a few divisions, of a tangle of them, and of one product or bit operation.
const EASY: u32 = 4;
const TANGLED: u32 = 16;
const BIT_TRICK: u32 = 100;

/// The work of passing over one access, in the search for those that conflict with another.
pub const SCAN_WORK: u64 = 8;

/// Two accesses by two invocations.
struct Pair<'a> {
    first: &'a Access,
    second: &'a Access,
    is_storage: bool,
}

/// The conditions for a pair to collide.
struct Collision {
    goal: Vec<Cond>,
    /// The part of the goal that decides what a witness needs.
    cause: Vec<Cond>,
    facts: Cond,
}

impl<'a> Prover<'a> {
    pub(super) fn races(&mut self, barriers_may_diverge: bool) {
        let mut neighbour = SecondThread::new(self, Deps::LANE | Deps::ITERATIONS);
        let mut anyone = self
            .inputs
            .workgroups
            .map(|_| SecondThread::new(self, Deps::IDS | Deps::ITERATIONS));
        let mut in_lockstep =
            barriers_may_diverge.then(|| neighbour.with_own_iterations_only(self));
        let accesses = &self.trace.accesses;
        for (at, first) in accesses.iter().enumerate() {
            let global = &self.ir.globals[first.global];
            if !self
                .terms
                .budget
                .spend(SCAN_WORK * (accesses.len() - at) as u64)
                || self.is_exhausted()
            {
                return;
            }
            for second in accesses[at..]
                .iter()
                .filter(|second| second.global == first.global)
            {
                let Some(kind) = conflict(first.kind, second.kind) else {
                    continue;
                };
                let pair = Pair {
                    first,
                    second,
                    is_storage: global.is_storage(),
                };
                let may_meet =
                    first
                        .interval
                        .may_overlap(&self.terms, &second.interval, pair.is_storage);
                if !may_meet && !pair.is_storage {
                    continue;
                }
                let topic = |kind| Topic {
                    kind,
                    variable: Some(global.name.clone()),
                    spans: [first.span, second.span],
                };
                if !self.is_open(&topic(kind)) {
                    continue;
                }
                let (mut suspects, awkwardness) = (Vec::new(), self.awkwardness(&pair));
                if pair.is_storage {
                    let Some(anyone) = &mut anyone else { continue };
                    // Most often no two invocations share the location at all, barriers or none.
                    let max_points = if awkwardness >= BIT_TRICK {
                        LAUNCH_GRID
                    } else {
                        TANGLED_GRID
                    };
                    if awkwardness >= TANGLED
                        && self.are_apart(&pair, anyone.numbers[0], max_points)
                    {
                        continue;
                    }
                    let mut collision = self.collision(&pair, anyone);
                    if awkwardness <= EASY
                        && solve::never(&mut self.terms, &collision.goal, collision.facts)
                    {
                        continue;
                    }
                    collision.goal[0] = !anyone.shares_workgroup;
                    suspects.push((collision, anyone));
                }
                if may_meet
                    && !(awkwardness > EASY
                        && self.are_apart(&pair, self.trace.ids.lane, QUICK_GRID))
                {
                    let mut collision = self.collision(&pair, &mut neighbour);
                    let overlap = self.overlap(&pair, &mut neighbour, in_lockstep.as_mut());
                    collision.goal.push(overlap);
                    collision.cause.push(overlap);
                    suspects.insert(0, (collision, &mut neighbour));
                }
                for (collision, second_thread) in suspects {
                    if let Some((kind, answer)) = self
                        .judge(&pair, kind, &collision, second_thread)
                        .filter(|(kind, _)| self.is_open(&topic(*kind)))
                    {
                        let candidate = self.candidate(
                            answer,
                            &collision.cause,
                            &[self.trace.ids, second_thread.ids],
                        );
                        self.leave_unproved(topic(kind), candidate);
                    }
                }
            }
        }
    }

    /// Holds if no barrier parts the two. Invocations that disagree about a barrier are never in the same barrier interval,
    /// which would hide every later race between them. So where they may, the second is also taken to pass
    /// just the barriers that the first does.
    fn overlap(
        &mut self,
        pair: &Pair,
        neighbour: &mut SecondThread,
        in_lockstep: Option<&mut Subst>,
    ) -> Cond {
        let mut any = Cond::FALSE;
        for second in std::iter::once(&mut neighbour.subst).chain(in_lockstep) {
            let overlap = pair.first.interval.overlap(
                &mut self.terms,
                &pair.second.interval,
                second,
                pair.is_storage,
            );
            any = self.terms.or(any, overlap);
        }
        any
    }

    /// The goal starts with the condition that the invocations differ.
    fn collision(
        &mut self,
        &Pair { first, second, .. }: &Pair,
        second_thread: &mut SecondThread,
    ) -> Collision {
        let (terms, subst) = (&mut self.terms, &mut second_thread.subst);
        let path = subst.terms(terms, &second.path);
        let mut cause = vec![
            terms.all_equal(&first.path, &path),
            first.context.guard,
            subst.cond(terms, second.context.guard),
        ];
        let mut goal = vec![if std::ptr::eq(first, second) {
            second_thread.is_later
        } else {
            second_thread.is_another
        }];
        goal.extend(&cause);
        // An index out of range is reported as that, not as a race too.
        let second_facts = self.trace.facts(terms, second.context);
        let facts = [
            self.trace.facts(terms, first.context),
            subst.cond(terms, second_facts),
            first.in_range,
            subst.cond(terms, second.in_range),
        ];
        let second_reached = self.trace.reached(terms, second.context);
        cause.extend([
            self.trace.reached(terms, first.context),
            subst.cond(terms, second_reached),
        ]);
        let facts = terms.all(&facts);
        if first.is_collective && std::ptr::eq(first, second) {
            goal.push(!self.share_operation(first, second_thread));
        }
        let counter_results = self.counter_results_differ(&first.path, &path, second_thread);
        Collision {
            goal,
            cause,
            facts: self.terms.and(facts, counter_results),
        }
    }

    /// `None` if the pair cannot collide.
    fn judge(
        &mut self,
        pair: &Pair,
        kind: Kind,
        collision: &Collision,
        second_thread: &mut SecondThread,
    ) -> Option<(Kind, Answer)> {
        let answer = match solve::ask(&mut self.terms, &collision.goal, collision.facts) {
            Answer::Never => return None,
            Answer::Unknown => self.by_enumeration(pair, collision, second_thread)?,
            found => found,
        };
        let &Pair { first, second, .. } = pair;
        let stores =
            |access: &Access| matches!(access.kind, AccessKind::Write | AccessKind::AtomicStore);
        let shape = |access: &Access| {
            (
                access.path.len(),
                access.component.is_some(),
                access.value.len(),
            )
        };
        if !stores(first) || !stores(second) || shape(first) != shape(second) {
            return Some((kind, answer));
        }
        let written = |access: &Access| {
            access
                .value
                .iter()
                .copied()
                .chain(access.component)
                .collect::<Vec<_>>()
        };
        let second_value = second_thread.subst.terms(&mut self.terms, &written(second));
        let mut goal = collision.goal.clone();
        goal.push(!self.terms.all_equal(&written(first), &second_value));
        match solve::ask(&mut self.terms, &goal, collision.facts) {
            // Setting a flag from many invocations is what `atomicStore` is for.
            Answer::Never if kind == Kind::UnorderedAtomic => None,
            Answer::Never => Some((Kind::SameValueRace, answer)),
            Answer::Unknown => Some((kind, answer)),
            differing => Some((kind, differing)),
        }
    }

    fn are_apart(&mut self, pair: &Pair, who: Term, max_points: usize) -> bool {
        matches!(
            self.enumerate_accesses([pair.first, pair.second], who, max_points),
            Enumeration::Apart
        )
    }

    /// `None` if the pair cannot collide. Two invocations that may meet are put to the solver, which
    /// then has little left to search.
    fn by_enumeration(
        &mut self,
        pair: &Pair,
        collision: &Collision,
        second_thread: &SecondThread,
    ) -> Option<Answer> {
        let who = if second_thread.shares_workgroup == Cond::TRUE {
            [self.trace.ids.lane, second_thread.ids.lane]
        } else {
            second_thread.numbers
        };
        let numbers = match self.enumerate_accesses([pair.first, pair.second], who[0], LARGE_GRID) {
            Enumeration::Apart => return None,
            Enumeration::Clash(numbers) => numbers.map(|number| self.terms.constant(number.into())),
            Enumeration::TooMany => return Some(Answer::Unknown),
        };
        let goal = [&collision.goal[..], &[self.terms.all_equal(&who, &numbers)]].concat();
        match solve::ask(&mut self.terms, &goal, collision.facts) {
            // Other invocations than these two may still collide.
            Answer::Never => Some(Answer::Unknown),
            answer => Some(answer),
        }
    }

    /// How hard the locations are for the solver.
    fn awkwardness(&self, pair: &Pair) -> u32 {
        let mut score = 0;
        for access in [pair.first, pair.second] {
            self.terms.walk(&access.path, &[], |atom| {
                score += match self.terms.kind(atom) {
                    AtomKind::BitOp(..) => BIT_TRICK,
                    AtomKind::Div(..) | AtomKind::Mod(..) => 1,
                    _ => 0,
                };
                true
            });
        }
        score
    }
}

/// What it would be for two such accesses to meet.
fn conflict(a: AccessKind, b: AccessKind) -> Option<Kind> {
    if a.is_atomic() && b.is_atomic() {
        return [a, b]
            .contains(&AccessKind::AtomicStore)
            .then_some(Kind::UnorderedAtomic);
    }
    (a.writes() || b.writes()).then_some(Kind::Race)
}
