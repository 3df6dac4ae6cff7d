//! Lists who touches each location. This is exact where the solver is slow, as on XOR swizzles and
//! bit reversals, but only for a workgroup or a small launch.

use super::attempt::Prover;
use crate::exec::Access;
use crate::solve::grid::{Grid, Truth};
use crate::term::{Deps, Linear, Term};
use rustc_hash::FxHashMap;

pub enum Census {
    /// No location has two visitors.
    Apart,
    /// The numbers of two that may meet, in the order of the accesses.
    Clash([i64; 2]),
    TooMany,
}

impl Prover<'_> {
    /// `who` numbers the invocations: those of one workgroup, or of all.
    pub(super) fn census(&mut self, [first, second]: [&Access; 2], who: Term, max_points: usize) -> Census {
        // What is the same for all of them, and in both accesses, cancels.
        let varies = self.terms.deps(who) | Deps::LANE | Deps::TURNS;
        let mut paths = [Vec::new(), Vec::new()];
        for (&a, &b) in first.path.iter().zip(&second.path) {
            let mut shared = Linear { constant: 0, parts: self.terms.linear(a).parts.clone() };
            shared.parts.retain(|part| {
                !self.terms.atom_deps(part.0).meets(varies) && self.terms.linear(b).parts.contains(part)
            });
            let shared = self.terms.intern(shared);
            paths[0].push(self.terms.sub(a, shared));
            paths[1].push(self.terms.sub(b, shared));
        }
        let Some(visits) = self.visits(&paths[0], first, who, max_points) else { return Census::TooMany };
        // The least and the greatest are enough to find one that is not a given invocation.
        let mut visitors: FxHashMap<i64, [i64; 2]> = FxHashMap::default();
        for (location, number) in visits {
            visitors
                .entry(location)
                .and_modify(|ends| *ends = [ends[0].min(number), ends[1].max(number)])
                .or_insert([number; 2]);
        }
        let Some(visits) = self.visits(&paths[1], second, who, max_points) else { return Census::TooMany };
        let clash = |&(location, number): &(i64, i64)| {
            Some([*visitors.get(&location)?.iter().find(|&&other| other != number)?, number])
        };
        visits.iter().rev().find_map(clash).map_or(Census::Apart, Census::Clash)
    }

    /// Each location that may be touched, and by whom. Two locations may share a number.
    fn visits(&mut self, path: &[Term], access: &Access, who: Term, max_points: usize) -> Option<Vec<(i64, i64)>> {
        let mut grid = Grid::spanning(&self.terms, &[path, &[who]].concat(), max_points)?;
        let mut locations = vec![0i64; grid.points()];
        for &index in path {
            for (location, index) in locations.iter_mut().zip(grid.term(index)?.iter()) {
                *location = location.wrapping_mul(0x0100_0000_01b3).wrapping_add(*index);
            }
        }
        let (numbers, runs) = (grid.term(who)?, grid.cond(access.context.guard));
        let visits =
            (0..grid.points()).filter(|&at| runs[at] != Truth::No).map(|at| (locations[at], numbers[at])).collect();
        self.solver.spend(grid.work() / 64).then_some(visits)
    }
}
