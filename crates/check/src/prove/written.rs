//! Proves that workgroup memory is written before it is read, so that it needs no zeroing.
//!
//! In a kernel with no races, every schedule gives a read the same value, so think of the
//! workgroup as running in lockstep. A store then covers a later load if it surely runs whenever
//! the load does.

use super::attempt::Prover;
use super::races::SCAN_WORK;
use crate::exec::Access;
use crate::solve::grid::{Grid, Truth};
use crate::term::{Cond, Deps, Linear, Term};
use rustc_hash::FxHashMap;

const MAX_POINTS: usize = 1 << 15;
/// Coverage is kept by the word.
const WORD_BYTES: u64 = 4;

/// The words that some stores write, counted from a base that is a multiple of a word.
type Coverage = FxHashMap<(Vec<(usize, Cond)>, Term), Vec<bool>>;

impl Prover<'_> {
    pub(super) fn writes_before_reading(&mut self) -> bool {
        let accesses = &self.trace.accesses;
        let mut coverage = Coverage::default();
        for (at, read) in accesses.iter().enumerate() {
            let global = &self.ir.globals[read.global];
            if !global.is_workgroup() || !read.kind.reads() {
                continue;
            }
            if global.ty.bytes() > 1 << 20 || !self.terms.budget.spend(4 * SCAN_WORK * at as u64) {
                return false;
            }
            let is_covered = self.is_covered(at, Term::ZERO, &mut coverage) || {
                let base = self.base_of_last_store(at);
                base != Term::ZERO && self.is_covered(at, base, &mut coverage)
            };
            if !is_covered {
                return false;
            }
        }
        true
    }

    /// The part of the last store's offset that is the same for the whole workgroup, and that the read
    /// at `at` has too: which of two buffers has its turn, say.
    fn base_of_last_store(&mut self, at: usize) -> Term {
        let read = &self.trace.accesses[at];
        let last = self.trace.accesses[..at]
            .iter()
            .rfind(|write| write.global == read.global && !write.kind.reads());
        let mut base = Linear {
            constant: 0,
            parts: self.terms.linear(read.offset).parts.clone(),
        };
        base.parts.retain(|part| {
            let is_in = |write: &Access| self.terms.linear(write.offset).parts.contains(part);
            last.is_some_and(is_in)
                && part.1 % i128::from(WORD_BYTES) == 0
                && !self.terms.atom_deps(part.0).meets(Deps::LANE)
        });
        self.terms.intern(base)
    }

    /// Whether the stores before the read at `at` cover it, with all offsets counted from `base`.
    fn is_covered(&mut self, at: usize, base: Term, coverage: &mut Coverage) -> bool {
        let accesses = &self.trace.accesses;
        let read = &accesses[at];
        let earlier = accesses[..at]
            .iter()
            .enumerate()
            .filter(|(_, write)| write.global == read.global && !write.kind.reads());
        let stores: Vec<_> = earlier
            .filter_map(|(at, write)| Some((at, self.runs_before(write, read, base)?)))
            .collect();
        let words = self.ir.globals[read.global].ty.bytes().div_ceil(WORD_BYTES) as usize;
        let key = (stores, base);
        if key.0.is_empty()
            || !coverage.contains_key(&key)
                && !self.terms.budget.hold(words + 2 * size_of_val(&key.0[..]))
        {
            return false;
        }
        let covered = coverage.entry(key).or_insert_with_key(|(stores, _)| {
            let mut covered = vec![false; words];
            for &(at, runs) in stores {
                self.cover(&accesses[at], base, runs, &mut covered);
            }
            covered
        });
        self.reads_within(read, base, covered)
    }

    /// A condition on the lane, and on the iterations of its own loops, under which `write` has run
    /// whenever any invocation reaches `read`.
    fn runs_before(&mut self, write: &Access, read: &Access, base: Term) -> Option<Cond> {
        self.terms.budget.spend(4 * SCAN_WORK).then_some(())?;
        let mut runs = Cond::TRUE;
        let mut own_iterations = Vec::new();
        for at in self.trace.loops_around(write.context.inside) {
            let summary = &self.trace.loops[at];
            if self
                .trace
                .loops_around(read.context.inside)
                .any(|other| other == at)
            {
                summary.has_barrier.then_some(())?;
            } else {
                summary.is_exact.then_some(())?;
                runs = self.terms.and(runs, summary.reached);
                own_iterations.push(summary.iteration);
            }
        }
        // The grid would take any other variable to run through all its values.
        let free = [&own_iterations[..], &self.trace.ids.axes[..3]]
            .concat()
            .into_iter()
            .fold(Deps::NONE, |deps, term| deps | self.terms.deps(term));
        let offset = self.terms.sub(write.offset, base);
        if self.terms.deps(offset).without(free) != Deps::NONE || self.terms.deps(base).meets(free)
        {
            return None;
        }
        let mut known = self.terms.conjuncts(read.context.guard);
        known.retain(|part| !self.terms.cond_deps(*part).meets(Deps::LANE));
        let known = self.terms.all(&known);
        let guard = self.terms.beyond(write.context.guard, known);
        Some(self.terms.and(runs, guard))
    }

    fn cover(&mut self, write: &Access, base: Term, runs: Cond, covered: &mut [bool]) {
        let offsets = self
            .offsets(write, base, runs, Truth::Yes)
            .unwrap_or_default();
        for offset in offsets
            .into_iter()
            .filter_map(|offset| u64::try_from(offset).ok())
        {
            let words = offset.div_ceil(WORD_BYTES) as usize
                ..((offset + write.bytes) / WORD_BYTES) as usize;
            covered.get_mut(words).unwrap_or_default().fill(true);
        }
    }

    fn reads_within(&mut self, read: &Access, base: Term, covered: &[bool]) -> bool {
        let last = i128::from((covered.len() as u64 * WORD_BYTES).saturating_sub(read.bytes));
        let is_covered = |from: i128, to: i128| {
            let words = || {
                (from as u64 / WORD_BYTES) as usize
                    ..(to as u64 + read.bytes).div_ceil(WORD_BYTES) as usize
            };
            from >= 0
                && to <= last
                && covered
                    .get(words())
                    .is_some_and(|words| words.iter().all(|&word| word))
        };
        // Indices are known to be in range, which bounds an offset from the start of the variable.
        let (offset, is_from_start) = (self.terms.sub(read.offset, base), base == Term::ZERO);
        let range = self.terms.range(offset);
        let [from, to] = [range.lo, range.hi].map(|end| {
            if is_from_start {
                end.clamp(0, last)
            } else {
                end
            }
        });
        self.terms.budget.charge(covered.len() as u64);
        is_covered(from, to)
            || self
                .offsets(read, base, read.context.guard, Truth::Maybe)
                .is_some_and(|offsets| {
                    offsets
                        .into_iter()
                        .all(|at| is_from_start && at < 0 || is_covered(at.into(), at.into()))
                })
    }

    /// The offsets of `access` from `base`, where `runs` is at least as true as `wanted`.
    fn offsets(
        &mut self,
        access: &Access,
        base: Term,
        runs: Cond,
        wanted: Truth,
    ) -> Option<Vec<i64>> {
        let offset = self.terms.sub(access.offset, base);
        let with_lanes = self
            .terms
            .cond_deps(runs)
            .meets(Deps::LANE)
            .then_some(self.trace.ids.lane);
        let mut grid = Grid::spanning(
            &self.terms,
            &[offset, with_lanes.unwrap_or(Term::ZERO)],
            MAX_POINTS,
        )?;
        let offsets = grid.term(offset)?;
        let truth = grid.cond(runs)?;
        // The caller goes over every word at each of them.
        let work = offsets.len() as u64 * (SCAN_WORK + access.bytes / WORD_BYTES);
        let chosen = offsets
            .iter()
            .zip(truth.iter())
            .filter(|(_, truth)| **truth >= wanted);
        self.terms
            .budget
            .spend(work)
            .then(|| chosen.map(|(&offset, _)| offset).collect())
    }
}
