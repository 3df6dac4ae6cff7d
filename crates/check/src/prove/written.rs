//! Proves that workgroup memory is written before it is read, so that it needs no zeroing.
//!
//! The method is a must-write analysis by enumeration. For each read, it marks the words that
//! earlier stores have surely written, and then looks for a word of the read that is not marked.
//!
//! # Soundness
//!
//! The analysis runs only on a kernel that is proved free of races, with its indices in range. In
//! such a kernel every schedule gives a read the same value, so think of the workgroup as running
//! in lockstep. A store then covers a later read if it surely runs whenever the read does.
//!
//! Both sides err on the safe side. A store marks a word only if it fills it, and only at points of
//! the grid where it surely runs. A read needs every word that it touches, at every point where it
//! may run.

use super::prover::{Prover, SCAN_WORK};
use crate::exec::Access;
use crate::solve::grid::{Axis, Grid, Truth};
use crate::term::{Cond, Deps, Linear, Term};
use rustc_hash::FxHashMap;

/// The most points at which the offset of one access is enumerated.
const MAX_POINTS: usize = 1 << 15;
/// The size of the largest variable that is analysed.
const MAX_VARIABLE_BYTES: u64 = 1 << 20;
/// The unit in which coverage is kept.
const WORD_BYTES: u64 = 4;
/// The work of setting one earlier access against a read.
const COMPARISON_WORK: u64 = 4 * SCAN_WORK;

/// The most values of a term that is enumerated in place of its variables.
const MAX_COARSE_VALUES: i128 = 4;

/// Which points of a grid count for an access.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Points {
    /// Those at which it surely runs.
    Sure,
    /// Those at which it may run.
    Possible,
    /// The same, on a grid where a term that the whole workgroup shares, and that has few values,
    /// takes each of them. So the half of a double buffer stands for a loop of any length.
    Coarse,
}

/// A store that comes before a read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct EarlierStore {
    /// The store's place among the accesses of the trace.
    at: usize,
    /// A condition on the lane, and on the iterations of the store's own loops, under which the
    /// store has run whenever any invocation reaches the read.
    has_run: Cond,
}

/// All that decides which words are covered.
#[derive(PartialEq, Eq, Hash)]
struct CoverageKey {
    stores: Vec<EarlierStore>,
    /// The offset from which words are counted. It is a multiple of a word.
    base: Term,
}

/// For each set of stores that has been met, whether it writes each word of its variable.
type CoverageCache = FxHashMap<CoverageKey, Vec<bool>>;

impl Prover<'_> {
    /// Returns whether every read of workgroup memory is proved to follow a store to its words.
    pub(super) fn writes_before_reading(&mut self) -> bool {
        let mut cache = CoverageCache::default();
        for (at, read) in self.trace.accesses.iter().enumerate() {
            let global = &self.ir.globals[read.global];
            if !global.is_workgroup() || !read.kind.reads() {
                continue;
            }
            if global.ty.bytes() > MAX_VARIABLE_BYTES
                || !self.terms.budget.spend(COMPARISON_WORK * at as u64)
            {
                return false;
            }
            if self.is_covered(at, Term::ZERO, &mut cache) {
                continue;
            }
            let base = self.base_of_last_store(at);
            if base == Term::ZERO || !self.is_covered(at, base, &mut cache) {
                return false;
            }
        }
        true
    }

    /// Returns the part of the last store's offset that is the same for the whole workgroup, and
    /// that the read at `read_at` has too. It may say which half of a double buffer is in use.
    fn base_of_last_store(&mut self, read_at: usize) -> Term {
        let read = &self.trace.accesses[read_at];
        let last_store = self.trace.accesses[..read_at]
            .iter()
            .rfind(|access| is_store_to(access, read.global));
        let terms = &self.terms;
        let mut parts = terms.linear(read.offset).parts.clone();
        parts.retain(|part| {
            let (atom, coefficient) = *part;
            last_store.is_some_and(|store| terms.linear(store.offset).parts.contains(part))
                && coefficient % i128::from(WORD_BYTES) == 0
                && !terms.atom_deps(atom).meets(Deps::LANE)
        });
        self.terms.intern(Linear { constant: 0, parts })
    }

    /// Returns whether earlier stores cover the read at `read_at`, with offsets counted from
    /// `base`.
    fn is_covered(&mut self, read_at: usize, base: Term, cache: &mut CoverageCache) -> bool {
        let accesses = &self.trace.accesses;
        let read = &accesses[read_at];
        let mut stores = Vec::new();
        for (at, access) in accesses[..read_at].iter().enumerate() {
            if is_store_to(access, read.global)
                && let Some(has_run) = self.has_run_before(access, read, base)
            {
                stores.push(EarlierStore { at, has_run });
            }
        }
        if stores.is_empty() {
            return false;
        }

        let words = self.ir.globals[read.global].ty.bytes().div_ceil(WORD_BYTES) as usize;
        let entry_bytes = words + 2 * size_of_val(&stores[..]);
        let key = CoverageKey { stores, base };
        if !cache.contains_key(&key) && !self.terms.budget.hold(entry_bytes) {
            return false;
        }
        let covered = cache.entry(key).or_insert_with_key(|key| {
            let mut covered = vec![false; words];
            for &store in &key.stores {
                self.mark_written(store, base, &mut covered);
            }
            covered
        });
        self.reads_only_covered(read, base, covered)
    }

    /// Returns the [`EarlierStore::has_run`] of `store` for `read`, or `None` if the store cannot
    /// be counted on.
    fn has_run_before(&mut self, store: &Access, read: &Access, base: Term) -> Option<Cond> {
        if !self.terms.budget.spend(COMPARISON_WORK) {
            return None;
        }
        let mut is_reached = Cond::TRUE;
        let mut enumerated = Deps::NONE;
        for at in self.trace.loops_around(store.context.inside) {
            let summary = &self.trace.loops[at];
            let mut loops_around_read = self.trace.loops_around(read.context.inside);
            if loops_around_read.any(|other| other == at) {
                // Only a barrier makes sure that all the invocations run the read's iteration.
                if !summary.has_workgroup_barrier {
                    return None;
                }
            } else {
                // The loop is over before the read, so each iteration that surely starts counts.
                if !summary.is_exact {
                    return None;
                }
                is_reached = self.terms.and(is_reached, summary.reached);
                enumerated |= self.terms.deps(summary.iteration);
            }
        }
        for id in self.trace.ids.local_axes() {
            enumerated |= self.terms.deps(id);
        }

        // The grid would take any other variable to run through all its values.
        let offset = self.terms.sub(store.offset, base);
        let has_other_variables = self.terms.deps(offset).without(enumerated) != Deps::NONE;
        if has_other_variables || self.terms.deps(base).meets(enumerated) {
            return None;
        }

        // What the read's path condition says of the whole workgroup holds for the store too.
        let mut uniform_parts = self.terms.conjuncts(read.context.path_condition);
        uniform_parts.retain(|part| !self.terms.cond_deps(*part).meets(Deps::LANE));
        let known = self.terms.all(&uniform_parts);
        let path_condition = self.terms.beyond(store.context.path_condition, known);
        Some(self.terms.and(is_reached, path_condition))
    }

    /// Marks each word that `store` surely fills.
    fn mark_written(&mut self, store: EarlierStore, base: Term, covered: &mut [bool]) {
        let access = &self.trace.accesses[store.at];
        let Some(offsets) = self.offsets(access, base, store.has_run, Points::Sure) else {
            return;
        };
        for offset in offsets {
            let Ok(offset) = u64::try_from(offset) else {
                continue;
            };
            let first_word = offset.div_ceil(WORD_BYTES) as usize;
            let end_word = ((offset + access.bytes) / WORD_BYTES) as usize;
            if let Some(words) = covered.get_mut(first_word..end_word) {
                words.fill(true);
            }
        }
    }

    /// Returns whether every word that `read` may touch is covered. It tries the whole range of the
    /// read's offset first, and then each offset that the read can have.
    fn reads_only_covered(&mut self, read: &Access, base: Term, covered: &[bool]) -> bool {
        let variable_bytes = covered.len() as u64 * WORD_BYTES;
        let last_offset = i128::from(variable_bytes.saturating_sub(read.bytes));
        let covers_offsets = |lowest: i128, highest: i128| {
            if lowest < 0 || highest > last_offset {
                return false;
            }
            let first_word = (lowest as u64 / WORD_BYTES) as usize;
            let end_word = (highest as u64 + read.bytes).div_ceil(WORD_BYTES) as usize;
            let words = covered.get(first_word..end_word);
            words.is_some_and(|words| words.iter().all(|&is_written| is_written))
        };

        let offset = self.terms.sub(read.offset, base);
        let mut range = self.terms.range(offset);
        // Indices are known to be in range, which bounds an offset from the start of the variable.
        let is_from_start = base == Term::ZERO;
        if is_from_start {
            range.lo = range.lo.clamp(0, last_offset);
            range.hi = range.hi.clamp(0, last_offset);
        }
        self.terms.budget.charge(covered.len() as u64);
        if covers_offsets(range.lo, range.hi) {
            return true;
        }

        let is_covered = |&offset: &i64| {
            let cannot_happen = is_from_start && offset < 0;
            cannot_happen || covers_offsets(offset.into(), offset.into())
        };
        [Points::Coarse, Points::Possible]
            .into_iter()
            .any(|points| {
                let offsets = self.offsets(read, base, read.context.path_condition, points);
                offsets.is_some_and(|offsets| offsets.iter().all(is_covered))
            })
    }

    /// Returns the offsets of `access` from `base` at these `points`, where `runs` says whether it
    /// runs. Returns `None` if the grid or the budget does not suffice.
    fn offsets(
        &mut self,
        access: &Access,
        base: Term,
        runs: Cond,
        points: Points,
    ) -> Option<Vec<i64>> {
        let offset = self.terms.sub(access.offset, base);
        // The grid needs the local ids to settle `runs`, even if the offset has none of them.
        let lane = if self.terms.cond_deps(runs).meets(Deps::LANE) {
            self.trace.ids.lane
        } else {
            Term::ZERO
        };
        let terms = &self.terms;
        let is_axis = |atom| {
            points == Points::Coarse
                && !terms.atom_deps(atom).meets(Deps::LANE)
                && Axis::of(terms, atom).count <= MAX_COARSE_VALUES
        };
        let mut grid = Grid::spanning_with(terms, &[offset, lane], MAX_POINTS, is_axis)?;
        let offsets = grid.term(offset)?;
        let truths = grid.cond(runs)?;

        // The caller goes over every word at each offset.
        let work = offsets.len() as u64 * (SCAN_WORK + access.bytes / WORD_BYTES);
        if !self.terms.budget.spend(work) {
            return None;
        }
        let least_truth = match points {
            Points::Sure => Truth::Yes,
            Points::Possible | Points::Coarse => Truth::Maybe,
        };
        let mut chosen = Vec::new();
        for (&offset, &truth) in offsets.iter().zip(truths.iter()) {
            if truth >= least_truth {
                chosen.push(offset);
            }
        }
        Some(chosen)
    }
}

/// Returns whether `access` writes to `global` without reading it.
fn is_store_to(access: &Access, global: usize) -> bool {
    access.global == global && !access.kind.reads()
}
