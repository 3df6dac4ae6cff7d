//! Proves that no two invocations touch one location, one of them writing, unless a barrier parts them.

use super::attempt::{Prover, Topic};
use super::twin::Twin;
use crate::Kind;
use crate::exec::{Access, AccessKind};
use crate::solve::Answer;
use crate::solve::grid::{Grid, Truth};
use crate::term::{AtomKind, Cond, Deps, Linear, Term, WORD};
use rustc_hash::FxHashMap;

/// Grid points tried before the solver, on an index that it finds hard, and after it has failed.
const QUICK_GRID: usize = 1 << 13;
const LARGE_GRID: usize = 1 << 20;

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
    pub(super) fn races(&mut self) {
        let mut neighbour = Twin::new(self, Deps::LANE | Deps::TURNS);
        let mut anyone = self.inputs.workgroups.map(|_| Twin::new(self, Deps::IDS | Deps::TURNS));
        let accesses = &self.trace.accesses;
        for (at, first) in accesses.iter().enumerate() {
            let global = &self.program.globals[first.global];
            if !self.solver.spend((accesses.len() - at) as u64 / 16) {
                return;
            }
            for second in accesses[at..].iter().filter(|second| second.global == first.global) {
                let Some(kind) = conflict(first.kind, second.kind) else { continue };
                let pair = Pair { first, second, is_storage: global.is_storage() };
                let may_meet = first.phase.may_overlap(&second.phase, pair.is_storage);
                if !may_meet && !pair.is_storage {
                    continue;
                }
                let topic =
                    |kind| Topic { kind, variable: Some(global.name.clone()), spans: [first.span, second.span] };
                if !self.is_open(&topic(kind)) {
                    continue;
                }
                let mut suspects = Vec::new();
                if pair.is_storage {
                    let Some(anyone) = &mut anyone else { continue };
                    // Most often no two invocations share the location at all, barriers or none.
                    let mut collision = self.collision(&pair, anyone);
                    if !self.is_awkward(&pair) && self.solver.never(&mut self.terms, &collision.goal, collision.facts) {
                        continue;
                    }
                    collision.goal[0] = !anyone.shares_workgroup;
                    suspects.push((collision, anyone));
                }
                if may_meet && !(self.is_awkward(&pair) && self.lanes_are_apart(&pair, QUICK_GRID)) {
                    let mut collision = self.collision(&pair, &mut neighbour);
                    let overlap =
                        first.phase.overlap(&mut self.terms, &second.phase, &mut neighbour.subst, pair.is_storage);
                    collision.goal.push(overlap);
                    collision.cause.push(overlap);
                    suspects.insert(0, (collision, &mut neighbour));
                }
                for (collision, twin) in suspects {
                    if let Some((kind, answer)) =
                        self.judge(&pair, kind, &collision, twin).filter(|(kind, _)| self.is_open(&topic(*kind)))
                    {
                        let candidate = self.candidate(answer, &collision.cause, &[self.trace.ids, twin.ids]);
                        self.doubt(topic(kind), candidate);
                    }
                }
            }
        }
    }

    /// The goal starts with the condition that the invocations differ.
    fn collision(&mut self, &Pair { first, second, .. }: &Pair, twin: &mut Twin) -> Collision {
        let (terms, subst) = (&mut self.terms, &mut twin.subst);
        let path = subst.terms(terms, &second.path);
        let mut cause =
            vec![terms.all_equal(&first.path, &path), first.context.guard, subst.cond(terms, second.context.guard)];
        let mut goal = vec![if std::ptr::eq(first, second) { twin.is_later } else { twin.is_another }];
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
        cause.extend([self.trace.reached(terms, first.context), subst.cond(terms, second_reached)]);
        let facts = terms.all(&facts);
        let tickets = self.tickets_differ(&first.path, &path, twin);
        Collision { goal, cause, facts: self.terms.and(facts, tickets) }
    }

    /// `None` if the pair cannot collide.
    fn judge(&mut self, pair: &Pair, kind: Kind, collision: &Collision, twin: &mut Twin) -> Option<(Kind, Answer)> {
        let answer = self.solver.ask(&mut self.terms, &collision.goal, collision.facts);
        match answer {
            Answer::Never => return None,
            Answer::Unknown if twin.shares_workgroup == Cond::TRUE && self.lanes_are_apart(pair, LARGE_GRID) => {
                return None;
            }
            _ => {}
        }
        let &Pair { first, second, .. } = pair;
        let stores = |access: &Access| matches!(access.kind, AccessKind::Write | AccessKind::AtomicStore);
        let shape = |access: &Access| (access.path.len(), access.component.is_some(), access.value.len());
        if !stores(first) || !stores(second) || shape(first) != shape(second) {
            return Some((kind, answer));
        }
        let written = |access: &Access| access.value.iter().copied().chain(access.component).collect::<Vec<_>>();
        let second_value = twin.subst.terms(&mut self.terms, &written(second));
        let mut goal = collision.goal.clone();
        goal.push(!self.terms.all_equal(&written(first), &second_value));
        match self.solver.ask(&mut self.terms, &goal, collision.facts) {
            // Setting a flag from many invocations is what `atomicStore` is for.
            Answer::Never if kind == Kind::UnorderedAtomic => None,
            Answer::Never => Some((Kind::SameValueRace, answer)),
            Answer::Unknown => Some((kind, answer)),
            differing => Some((kind, differing)),
        }
    }

    /// Whether the locations involve bit tricks.
    fn is_awkward(&self, pair: &Pair) -> bool {
        let mut score = 0;
        for access in [pair.first, pair.second] {
            self.terms.walk(&access.path, &[], |atom| {
                score += match self.terms.kind(atom) {
                    AtomKind::Op(..) => 100,
                    AtomKind::Div(..) | AtomKind::Mod(..) => 1,
                    _ => 0,
                };
                true
            });
        }
        score > 4
    }

    /// Lists the locations of each lane of a workgroup, and sees that no two lanes share one.
    fn lanes_are_apart(&mut self, &Pair { first, second, .. }: &Pair, max_points: usize) -> bool {
        // What is the same for the whole workgroup, and in both accesses, cancels.
        let mut paths = [Vec::new(), Vec::new()];
        for (&a, &b) in first.path.iter().zip(&second.path) {
            let mut shared = Linear { constant: 0, parts: self.terms.linear(a).parts.clone() };
            shared.parts.retain(|part| {
                !self.terms.atom_deps(part.0).meets(Deps::LANE | Deps::TURNS)
                    && self.terms.linear(b).parts.contains(part)
            });
            let shared = self.terms.intern(shared);
            paths[0].push(self.terms.sub(a, shared));
            paths[1].push(self.terms.sub(b, shared));
        }
        let Some(visits) = self.visits(&paths[0], first, max_points) else { return false };
        const SEVERAL: i64 = -1;
        let mut owners = FxHashMap::default();
        for (location, lane) in visits {
            owners
                .entry(location)
                .and_modify(|owner| *owner = if *owner == lane { lane } else { SEVERAL })
                .or_insert(lane);
        }
        let visits = self.visits(&paths[1], second, max_points);
        visits.is_some_and(|visits| {
            visits.iter().all(|(location, lane)| owners.get(location).is_none_or(|owner| owner == lane))
        })
    }

    /// Each location that may be touched, and by which lane. Two locations may share a number.
    fn visits(&mut self, path: &[Term], access: &Access, max_points: usize) -> Option<Vec<(i64, i64)>> {
        let lane = self.trace.ids.lane;
        let mut grid = Grid::spanning(&self.terms, &[path, &[lane]].concat(), max_points)?;
        let mut locations = vec![0i64; grid.points()];
        for &index in path {
            for (location, index) in locations.iter_mut().zip(grid.term(index)?.iter()) {
                *location = location.wrapping_mul(0x0100_0000_01b3).wrapping_add(*index);
            }
        }
        let (lanes, runs) = (grid.term(lane)?, grid.cond(access.context.guard));
        let visits =
            (0..grid.points()).filter(|&at| runs[at] != Truth::No).map(|at| (locations[at], lanes[at])).collect();
        self.solver.spend(grid.work() / 64).then_some(visits)
    }

    /// A counter that only ever grows by constants, and by less than 2^32 in all, hands different
    /// invocations disjoint ranges of numbers.
    fn tickets_differ(&mut self, first: &[Term], second: &[Term], twin: &Twin) -> Cond {
        if self.trace.accesses.iter().all(|access| access.ticket.is_none()) {
            return Cond::TRUE;
        }
        let mut all = Cond::TRUE;
        let (first, second) = (self.tickets_in(first), self.tickets_in(second));
        for &(a, a_source, a_amount) in &first {
            for &(b, b_source, b_amount) in
                second.iter().filter(|b| (b.1.global, &b.1.path) == (a_source.global, &a_source.path))
            {
                let terms = &mut self.terms;
                let gap = terms.sub(b, a);
                let gap = terms.rem(gap, WORD);
                let (least, most) = (terms.constant(a_amount), terms.constant(WORD - b_amount));
                let bounds = [terms.le(least, gap), terms.le(gap, most)];
                let apart = terms.all(&bounds);
                let same_counter =
                    if self.program.globals[b_source.global].is_storage() { Cond::TRUE } else { twin.shares_workgroup };
                let fact = terms.or(!same_counter, apart);
                all = terms.and(all, fact);
            }
        }
        all
    }

    /// Each ticket that `path` uses, with the access that drew it and its amount.
    fn tickets_in(&mut self, path: &[Term]) -> Vec<(Term, &'a Access, i128)> {
        let mut found = Vec::new();
        self.terms.walk(path, &[], |atom| {
            if let &AtomKind::Apply(func, _) = self.terms.kind(atom) {
                let drew = |access: &'a Access| {
                    access.ticket.filter(|ticket| ticket.1 == func).map(|(amount, _)| (atom, access, amount))
                };
                found.extend(self.trace.accesses.iter().find_map(drew));
            }
            true
        });
        found.retain(|(_, source, _)| self.is_counter(source));
        found.into_iter().map(|(atom, source, amount)| (self.terms.of_atom(atom), source, amount)).collect()
    }

    fn is_counter(&self, source: &Access) -> bool {
        let constants =
            |access: &Access| access.path.iter().map(|&index| self.terms.as_constant(index)).collect::<Vec<_>>();
        let place = constants(source);
        let elsewhere = |access: &Access| constants(access).iter().zip(&place).any(|(a, b)| a.is_some() && a != b);
        let writers = self
            .trace
            .accesses
            .iter()
            .filter(|access| access.global == source.global && access.kind.writes() && !elsewhere(access));
        let growth = |access: &Access| {
            Some(access.ticket?.0 as f64 * self.trace.passes(&self.terms, access.context.inside) as f64)
        };
        let workgroups = match self.inputs.workgroups {
            _ if self.program.globals[source.global].is_workgroup() => 1.0,
            counts => counts.map_or(f64::INFINITY, |counts| counts.map(f64::from).iter().product()),
        };
        let total =
            writers.map(growth).sum::<Option<f64>>().map(|each| each * workgroups * self.program.lanes() as f64);
        place.iter().all(Option::is_some) && total.is_some_and(|total| total < WORD as f64)
    }
}

/// What it would be for two such accesses to meet.
fn conflict(a: AccessKind, b: AccessKind) -> Option<Kind> {
    if a.is_atomic() && b.is_atomic() {
        return [a, b].contains(&AccessKind::AtomicStore).then_some(Kind::UnorderedAtomic);
    }
    (a.writes() || b.writes()).then_some(Kind::Race)
}
