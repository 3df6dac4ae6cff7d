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
/// What the key of a list counts for, in locations.
const KEY_SIZE: usize = 8;
/// The work of looking one location up. Past the caches, it is several times as much.
const LOOKUP_WORK: u64 = 12;
const CACHED_LOCATIONS: usize = 1 << 15;

fn lookup_work(locations: usize) -> u64 {
    LOOKUP_WORK * locations as u64 * if locations > CACHED_LOCATIONS { 6 } else { 1 }
}

/// The least and the greatest number of those who may touch each location, which are enough to find
/// one that is not a given invocation. Two locations may share a key.
type Accessors = FxHashMap<i64, [i64; 2]>;

/// Lists by path, guard and numbering, since an access is in many pairs.
#[derive(Default)]
pub struct AccessorCache {
    lists: FxHashMap<(Vec<Term>, Cond, Term), Rc<Accessors>>,
    locations: usize,
}

pub enum Enumeration {
    /// No location has two accessors.
    Apart,
    /// The numbers of two that may meet, in the order of the accesses.
    Clash([i64; 2]),
    TooMany,
}

impl Prover<'_> {
    /// `who` numbers the invocations: those of one workgroup, or of all.
    pub(super) fn enumerate_accesses(
        &mut self,
        [first, second]: [&Access; 2],
        who: Term,
        max_points: usize,
    ) -> Enumeration {
        // What is the same for all of them, and in both accesses, cancels.
        let varies = self.terms.deps(who) | Deps::LANE | Deps::ITERATIONS;
        let mut paths = [Vec::new(), Vec::new()];
        for (&a, &b) in first.path.iter().zip(&second.path) {
            let mut shared = Linear {
                constant: 0,
                parts: self.terms.linear(a).parts.clone(),
            };
            let other = self.terms.linear(b);
            shared.parts.retain(|part| {
                !self.terms.atom_deps(part.0).meets(varies) && other.parts.contains(part)
            });
            let shared = self.terms.intern(shared);
            paths[0].push(self.terms.sub(a, shared));
            paths[1].push(self.terms.sub(b, shared));
        }
        let Some(firsts) = self.accessors(&paths[0], first, who, max_points) else {
            return Enumeration::TooMany;
        };
        let Some(seconds) = self.accessors(&paths[1], second, who, max_points) else {
            return Enumeration::TooMany;
        };
        if !self.terms.budget.spend(lookup_work(seconds.len())) {
            return Enumeration::TooMany;
        }
        let clash = |(location, &[low, high]): (&i64, &[i64; 2])| {
            let &[least, greatest] = firsts.get(location)?;
            [[least, high], [greatest, low]]
                .into_iter()
                .find(|[one, other]| one != other)
        };
        seconds
            .iter()
            .filter_map(clash)
            .min()
            .map_or(Enumeration::Apart, Enumeration::Clash)
    }

    fn accessors(
        &mut self,
        path: &[Term],
        access: &Access,
        who: Term,
        max_points: usize,
    ) -> Option<Rc<Accessors>> {
        let key = (path.to_vec(), access.context.guard, who);
        if let Some(kept) = self.accessors.lists.get(&key) {
            return Some(kept.clone());
        }
        let mut grid = Grid::spanning(&self.terms, &[path, &[who]].concat(), max_points)?;
        self.terms
            .budget
            .spend(lookup_work(grid.points()) + (grid.points() * path.len()) as u64)
            .then_some(())?;
        let mut locations = vec![0i64; grid.points()];
        for &index in path {
            for (location, index) in locations.iter_mut().zip(grid.term(index)?.iter()) {
                *location = location.wrapping_mul(0x0100_0000_01b3).wrapping_add(*index);
            }
        }
        let numbers = grid.term(who)?;
        let runs = grid.cond(access.context.guard)?;
        drop(grid);
        let mut accessors = Accessors::default();
        for at in (0..locations.len()).filter(|&at| runs[at] != Truth::No) {
            let ends = accessors.entry(locations[at]).or_insert([numbers[at]; 2]);
            *ends = [ends[0].min(numbers[at]), ends[1].max(numbers[at])];
        }
        if self.accessors.locations > MAX_KEPT {
            self.accessors = AccessorCache::default();
        }
        self.accessors.locations += KEY_SIZE + accessors.len();
        Some(
            self.accessors
                .lists
                .entry(key)
                .or_insert(Rc::new(accessors))
                .clone(),
        )
    }
}
