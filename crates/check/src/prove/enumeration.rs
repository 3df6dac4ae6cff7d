//! Settles a pair of accesses by enumeration: it lists the invocations that touch each location.
//!
//! The locations are evaluated at every point of a grid of ids and iteration numbers. That is exact
//! where the solver is slow, as on XOR swizzles and bit reversals, but it is affordable only for a
//! workgroup or a small launch.
//!
//! # Soundness
//!
//! Only [`Enumeration::Apart`] is a proof, and every shortcut errs towards a clash. A point is left
//! out only if its path condition is surely false there. Barriers are ignored. Locations are
//! hashed, so two may be taken for one, but one is never taken for two. A location that the grid
//! does not settle, such as one that is loaded from memory, ends the enumeration.

use super::prover::Prover;
use super::race_query::Pair;
use crate::exec::Access;
use crate::solve::grid::{Grid, Truth};
use crate::term::{Cond, Deps, Linear, Term};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The number of locations, over all its tables, at which the cache is emptied.
const MAX_CACHED_LOCATIONS: usize = 1 << 18;
/// What the key of a cached table counts for, in locations.
const KEY_SIZE: usize = 8;
/// The work of looking one location up in a table that fits the processor's caches.
const LOOKUP_WORK: u64 = 12;
/// The work of looking one location up in a larger table.
const SLOW_LOOKUP_WORK: u64 = 6 * LOOKUP_WORK;
/// The most locations of a table that fits the processor's caches.
const MAX_FAST_LOCATIONS: usize = 1 << 15;
/// The multiplier that hashes the indices of a path into one number. It is FNV's 64-bit prime.
const HASH_MULTIPLIER: i64 = 0x0100_0000_01b3;

/// The result of an enumeration.
pub enum Enumeration {
    /// No location is touched by two different invocations, one in each access.
    Apart,
    Clash(Clash),
    /// The grid is too large, or does not settle the locations.
    TooMany,
}

/// The numbers of two invocations that may touch one location.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Clash {
    /// The invocation that makes the first access of the pair.
    pub first: i64,
    /// The invocation that makes the second access of the pair.
    pub second: i64,
}

/// The least and the greatest number of the invocations that may touch one location. These two are
/// enough to find an accessor that is not a given invocation.
#[derive(Clone, Copy)]
struct Accessors {
    least: i64,
    greatest: i64,
}

/// The accessors of each location of one access, by the hash of the location.
type AccessorTable = FxHashMap<i64, Accessors>;

/// All that a table is computed from.
#[derive(PartialEq, Eq, Hash)]
struct TableKey {
    path: Vec<Term>,
    path_condition: Cond,
    number: Term,
}

/// The tables that have been computed, which are kept because an access is in many pairs.
#[derive(Default)]
pub struct AccessorCache {
    tables: FxHashMap<TableKey, Rc<AccessorTable>>,
    locations: usize,
}

impl AccessorCache {
    fn insert(&mut self, key: TableKey, table: Rc<AccessorTable>) {
        if self.locations > MAX_CACHED_LOCATIONS {
            *self = Self::default();
        }
        self.locations += KEY_SIZE + table.len();
        self.tables.insert(key, table);
    }
}

impl Prover<'_> {
    /// Looks for two invocations that touch one location, one in each access of `pair`. `number`
    /// tells the invocations apart: those of one workgroup, or those of the whole launch.
    pub(super) fn enumerate_accesses(
        &mut self,
        pair: &Pair,
        number: Term,
        max_points: usize,
    ) -> Enumeration {
        // A summand that is in both indices, and the same for all these invocations, cancels.
        let varying = self.terms.deps(number) | Deps::LANE | Deps::ITERATIONS;
        let mut first_path = Vec::new();
        let mut second_path = Vec::new();
        for (&first_index, &second_index) in pair.first.path.iter().zip(&pair.second.path) {
            let common = self.common_summands(first_index, second_index, varying);
            first_path.push(self.terms.sub(first_index, common));
            second_path.push(self.terms.sub(second_index, common));
        }

        let Some(firsts) = self.accessor_table(first_path, pair.first, number, max_points) else {
            return Enumeration::TooMany;
        };
        let Some(seconds) = self.accessor_table(second_path, pair.second, number, max_points)
        else {
            return Enumeration::TooMany;
        };
        if !self.terms.budget.spend(lookup_work(seconds.len())) {
            return Enumeration::TooMany;
        }
        let clashes = seconds
            .iter()
            .filter_map(|(location, &second)| clash_between(*firsts.get(location)?, second));
        match clashes.min() {
            Some(clash) => Enumeration::Clash(clash),
            None => Enumeration::Apart,
        }
    }

    /// Returns the sum of the summands that both terms have and that depend on none of `varying`.
    fn common_summands(&mut self, first: Term, second: Term, varying: Deps) -> Term {
        let mut parts = self.terms.linear(first).parts.clone();
        let second_parts = &self.terms.linear(second).parts;
        parts.retain(|part| {
            let (atom, _) = *part;
            !self.terms.atom_deps(atom).meets(varying) && second_parts.contains(part)
        });
        self.terms.intern(Linear { constant: 0, parts })
    }

    /// Returns the table of `access`, with `path` in place of its own, from the cache if it can.
    fn accessor_table(
        &mut self,
        path: Vec<Term>,
        access: &Access,
        number: Term,
        max_points: usize,
    ) -> Option<Rc<AccessorTable>> {
        let key = TableKey {
            path,
            path_condition: access.context.path_condition,
            number,
        };
        if let Some(cached) = self.accessors.tables.get(&key) {
            return Some(cached.clone());
        }
        let table = Rc::new(self.compute_table(&key, max_points)?);
        self.accessors.insert(key, table.clone());
        Some(table)
    }

    /// Returns `None` if the grid or the budget does not suffice.
    fn compute_table(&self, key: &TableKey, max_points: usize) -> Option<AccessorTable> {
        let roots = [&key.path[..], &[key.number]].concat();
        let mut grid = Grid::spanning(&self.terms, &roots, max_points)?;
        let points = grid.points();
        let hashing_work = (points * key.path.len()) as u64;
        if !self.terms.budget.spend(lookup_work(points) + hashing_work) {
            return None;
        }
        let mut locations = vec![0i64; points];
        for &index in &key.path {
            for (hash, value) in locations.iter_mut().zip(grid.term(index)?.iter()) {
                *hash = hash.wrapping_mul(HASH_MULTIPLIER).wrapping_add(*value);
            }
        }
        let numbers = grid.term(key.number)?;
        let is_reached = grid.cond(key.path_condition)?;
        // The grid's memory is given back before the table takes its own.
        drop(grid);

        let mut table = AccessorTable::default();
        for (point, &location) in locations.iter().enumerate() {
            if is_reached[point] == Truth::No {
                continue;
            }
            let number = numbers[point];
            let accessors = table.entry(location).or_insert(Accessors {
                least: number,
                greatest: number,
            });
            accessors.least = accessors.least.min(number);
            accessors.greatest = accessors.greatest.max(number);
        }
        Some(table)
    }
}

/// Picks two different invocations, one from each set. That fails only if both sets hold just one
/// invocation, and the same.
fn clash_between(first: Accessors, second: Accessors) -> Option<Clash> {
    if first.least != second.greatest {
        Some(Clash {
            first: first.least,
            second: second.greatest,
        })
    } else if first.greatest != second.least {
        Some(Clash {
            first: first.greatest,
            second: second.least,
        })
    } else {
        None
    }
}

/// Returns the work of looking up each location of a table of this size.
fn lookup_work(locations: usize) -> u64 {
    let each = if locations > MAX_FAST_LOCATIONS {
        SLOW_LOOKUP_WORK
    } else {
        LOOKUP_WORK
    };
    each * locations as u64
}
