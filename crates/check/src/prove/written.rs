//! Proves that workgroup memory is written before it is read, so that it needs no zeroing.
//!
//! In a kernel with no races, every schedule gives a read the same value, so think of the
//! workgroup as running in lockstep. A store then covers a later load if it surely runs whenever
//! the load does.

use super::attempt::Prover;
use crate::exec::Access;
use crate::solve::grid::{Grid, Truth};
use crate::term::{Cond, Deps, Term};
use rustc_hash::FxHashMap;

const MAX_POINTS: usize = 1 << 15;
/// Coverage is kept by the word.
const WORD_BYTES: u64 = 4;

impl Prover<'_> {
    pub(super) fn writes_before_reading(&mut self) -> bool {
        let accesses = &self.trace.accesses;
        let mut coverage: FxHashMap<Vec<(usize, Cond)>, Vec<bool>> = FxHashMap::default();
        for (at, read) in accesses.iter().enumerate() {
            let global = &self.program.globals[read.global];
            if !global.is_workgroup() || !read.kind.reads() {
                continue;
            }
            if global.ty.bytes() > 1 << 20 || !self.solver.spend(at as u64) {
                return false;
            }
            let earlier = accesses[..at]
                .iter()
                .enumerate()
                .filter(|(_, write)| write.global == read.global && !write.kind.reads());
            let stores: Vec<_> = earlier.filter_map(|(at, write)| Some((at, self.runs_before(write, read)?))).collect();
            if stores.is_empty() {
                return false;
            }
            let covered = coverage.entry(stores).or_insert_with_key(|stores| {
                let mut covered = vec![false; global.ty.bytes().div_ceil(WORD_BYTES) as usize];
                for &(at, runs) in stores {
                    self.cover(&accesses[at], runs, &mut covered);
                }
                covered
            });
            if !self.reads_within(read, covered) {
                return false;
            }
        }
        true
    }

    /// A condition on the lane, and on the turns of its own loops, under which `write` has run
    /// whenever any invocation reaches `read`.
    fn runs_before(&mut self, write: &Access, read: &Access) -> Option<Cond> {
        let mut runs = Cond::TRUE;
        let mut own_turns = Vec::new();
        for at in self.trace.loops_around(write.context.inside) {
            let summary = &self.trace.loops[at];
            if self.trace.loops_around(read.context.inside).any(|other| other == at) {
                summary.has_barrier.then_some(())?;
            } else {
                summary.is_exact.then_some(())?;
                runs = self.terms.and(runs, summary.reached);
                own_turns.push(summary.turn);
            }
        }
        // The grid would take any other variable to run through all its values.
        let free = [&own_turns[..], &self.trace.ids.axes[..3]]
            .concat()
            .into_iter()
            .fold(Deps::NONE, |deps, term| deps | self.terms.deps(term));
        if self.terms.deps(write.offset).without(free) != Deps::NONE {
            return None;
        }
        let mut known = self.terms.conjuncts(read.context.guard);
        known.retain(|part| !self.terms.cond_deps(*part).meets(Deps::LANE));
        let known = self.terms.all(&known);
        let guard = self.terms.beyond(write.context.guard, known);
        Some(self.terms.and(runs, guard))
    }

    fn cover(&mut self, write: &Access, runs: Cond, covered: &mut [bool]) {
        for offset in self.offsets(write.offset, runs, Truth::Yes).unwrap_or_default() {
            let words = offset.div_ceil(WORD_BYTES) as usize..((offset + write.bytes) / WORD_BYTES) as usize;
            covered.get_mut(words).unwrap_or_default().fill(true);
        }
    }

    fn reads_within(&mut self, read: &Access, covered: &[bool]) -> bool {
        let is_covered = |from: u64, to: u64| {
            let words = (from / WORD_BYTES) as usize..(to + read.bytes).div_ceil(WORD_BYTES) as usize;
            covered.get(words).is_some_and(|words| words.iter().all(|&word| word))
        };
        // Indices are known to be in range.
        let range = self.terms.range(read.offset);
        let last = (covered.len() as u64 * WORD_BYTES).saturating_sub(read.bytes);
        is_covered(range.lo.clamp(0, last.into()) as u64, range.hi.clamp(0, last.into()) as u64)
            || self
                .offsets(read.offset, read.context.guard, Truth::Maybe)
                .is_some_and(|offsets| offsets.iter().all(|&at| is_covered(at, at)))
    }

    /// The values of `offset` where `runs` is at least as true as `wanted`.
    fn offsets(&mut self, offset: Term, runs: Cond, wanted: Truth) -> Option<Vec<u64>> {
        let with_lanes = self.terms.cond_deps(runs).meets(Deps::LANE).then_some(self.trace.ids.lane);
        let mut grid = Grid::spanning(&self.terms, &[offset, with_lanes.unwrap_or(Term::ZERO)], MAX_POINTS)?;
        let (offsets, truth) = (grid.term(offset)?, grid.cond(runs));
        let chosen = offsets.iter().zip(truth.iter()).filter(|(_, truth)| **truth >= wanted);
        let offsets = chosen.filter_map(|(&offset, _)| u64::try_from(offset).ok()).collect();
        self.solver.spend(grid.work() / 64).then_some(offsets)
    }
}
