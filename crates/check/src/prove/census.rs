//! Lists who touches each location. This is exact where the solver is slow, as on XOR swizzles and
//! bit reversals, but only for a workgroup or a small launch.

use super::attempt::Prover;
use crate::exec::Access;
use crate::solve::grid::{Grid, Truth};
use crate::term::{Cond, Deps, Linear, Term};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The lists that are kept hold about this many locations in all.
const MAX_KEPT: usize = 1 << 18;

/// The least and the greatest number of those who may touch each location, which are enough to find
/// one that is not a given invocation. Two locations may share a key.
type Visitors = FxHashMap<i64, [i64; 2]>;

/// Lists by path, guard and numbering, since an access is in many pairs.
pub type KeptVisitors = FxHashMap<(Vec<Term>, Cond, Term), Rc<Visitors>>;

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
        let Some(firsts) = self.visitors(&paths[0], first, who, max_points) else { return Census::TooMany };
        let Some(seconds) = self.visitors(&paths[1], second, who, max_points) else { return Census::TooMany };
        if !self.solver.spend(seconds.len() as u64 / 64) {
            return Census::TooMany;
        }
        let clash = |(location, &[low, high]): (&i64, &[i64; 2])| {
            let &[least, greatest] = firsts.get(location)?;
            [[least, high], [greatest, low]].into_iter().find(|[one, other]| one != other)
        };
        seconds.iter().filter_map(clash).min().map_or(Census::Apart, Census::Clash)
    }

    fn visitors(&mut self, path: &[Term], access: &Access, who: Term, max_points: usize) -> Option<Rc<Visitors>> {
        let key = (path.to_vec(), access.context.guard, who);
        if let Some(kept) = self.visitors.get(&key) {
            return Some(kept.clone());
        }
        let mut grid = Grid::spanning(&self.terms, &[path, &[who]].concat(), max_points)?;
        let mut locations = vec![0i64; grid.points()];
        for &index in path {
            for (location, index) in locations.iter_mut().zip(grid.term(index)?.iter()) {
                *location = location.wrapping_mul(0x0100_0000_01b3).wrapping_add(*index);
            }
        }
        let (numbers, runs) = (grid.term(who)?, grid.cond(access.context.guard));
        self.solver.spend(grid.work() / 64).then_some(())?;
        let mut visitors = Visitors::default();
        for at in (0..grid.points()).filter(|&at| runs[at] != Truth::No) {
            let ends = visitors.entry(locations[at]).or_insert([numbers[at]; 2]);
            *ends = [ends[0].min(numbers[at]), ends[1].max(numbers[at])];
        }
        if self.visitors.values().map(|kept| kept.len()).sum::<usize>() > MAX_KEPT {
            self.visitors.clear();
        }
        Some(self.visitors.entry(key).or_insert(Rc::new(visitors)).clone())
    }
}
