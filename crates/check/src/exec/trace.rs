//! The proof obligations that a symbolic run leaves for the prover.
//!
//! Each obligation comes with its [`Context`], and stands for every invocation and every iteration
//! in which the context's path condition holds. The executor records each index, shared access and
//! barrier that it passes, or else its budget is spent and the trace is thrown away. So a proof of
//! all the obligations covers every run of the kernel.

use super::{BarrierInterval, Ids, Termination};
use crate::domain::Size;
use crate::term::{Atom, Cond, Func, Range, Term, Terms};
use naga::{AtomicFunction, Span};
use rustc_hash::FxHashMap;

/// One invocation's loops are long if they take more iterations than this.
pub const MAX_LOOP_ITERATIONS: u64 = 1 << 30;

/// For each workgroup variable and signedness, the words that it may hold besides zero.
pub type StoredRanges = FxHashMap<(usize, bool), Range>;

/// A point that control may reach, with what is known there.
#[derive(Clone, Copy)]
pub struct Context {
    /// The condition under which control is here.
    pub path_condition: Cond,
    /// A condition that holds whenever control is here.
    pub facts: Cond,
    /// The position in [`Trace::loops`] of the innermost summarised loop around it.
    pub inside: Option<usize>,
}

/// An index that must be in range.
pub struct Index {
    pub context: Context,
    pub in_range: Cond,
    pub span: Span,
    pub variable: String,
    /// Whether the length comes from the launch, and not from a type.
    pub runtime_sized: bool,
    /// Whether it is of a load whose value has an effect only through [`Trace::selections`].
    pub is_selected: bool,
}

/// A `select` that may keep the value of a load.
pub struct Selection {
    pub context: Context,
    /// The positions of the load's indices in [`Trace::indices`].
    pub indices: std::ops::Range<usize>,
    /// The condition under which it keeps the value.
    pub keeps: Cond,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    AtomicLoad,
    AtomicStore,
    /// An `atomicAdd` or an `atomicSub`.
    AtomicSum,
    /// Any other atomic that reads and writes.
    AtomicUpdate,
}

impl AccessKind {
    pub fn of_update(function: AtomicFunction) -> Self {
        match function {
            AtomicFunction::Add | AtomicFunction::Subtract => Self::AtomicSum,
            _ => Self::AtomicUpdate,
        }
    }

    /// Returns whether two atomics are likely meant to have a barrier between them. A store starts a
    /// count, and a load reads its total; the other updates are how a word is published for polling.
    pub fn wants_order_with(self, other: Self) -> bool {
        let kinds = [self, other];
        kinds.contains(&Self::AtomicStore)
            || kinds.contains(&Self::AtomicLoad) && kinds.contains(&Self::AtomicSum)
    }

    pub fn reads(self) -> bool {
        !matches!(self, Self::Write | Self::AtomicStore)
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::AtomicLoad)
    }

    pub fn is_atomic(self) -> bool {
        !matches!(self, Self::Read | Self::Write)
    }
}

/// An access to workgroup memory, or to storage or a texture that the kernel writes.
pub struct Access {
    pub context: Context,
    pub global: usize,
    pub kind: AccessKind,
    pub span: Span,
    /// The indices and member numbers that lead to the location. A whole vector is one location.
    pub path: Vec<Term>,
    /// The vector component, if just one is touched.
    pub component: Option<Term>,
    /// The distance in bytes from the start of the variable. For a texel, it is any term that
    /// depends on the whole path.
    pub offset: Term,
    /// The number of bytes that it touches.
    pub bytes: u64,
    pub in_range: Cond,
    pub interval: BarrierInterval,
    /// The tokens of what a store writes, or of the operands of an atomic.
    pub value: Vec<Term>,
    /// What it adds, if it is an `atomicAdd` of a 32-bit integer.
    pub increment: Option<Increment>,
    /// If a whole subgroup makes the access as one, to any element of a cooperative matrix, the
    /// variables for that element's line and for its position in the line.
    pub matrix_place: Option<[Term; 2]>,
}

/// An `atomicAdd` of a 32-bit integer.
#[derive(Clone, Copy)]
pub struct Increment {
    /// The amount, as an unsigned word.
    pub amount: Term,
    /// The counter's old value, which is a function of the ids and the iterations.
    pub result: Atom,
    /// What the counter holds when the kernel starts, if that is known.
    pub start: Option<Range>,
}

/// An operation that goes wrong for some operands.
pub struct Hazard {
    pub context: Context,
    /// The condition under which it goes wrong.
    pub when: Cond,
}

/// A place that all of a workgroup or none of it must reach.
pub struct BarrierSite {
    pub context: Context,
    pub span: Span,
    /// The byte offset that a `workgroupUniformLoad` reads, which must be the same for all.
    pub address: Option<Term>,
    /// Whether only the invocations of one subgroup wait for each other here.
    pub is_for_subgroup: bool,
}

/// A loop with no barrier in it, which an invocation may never leave.
pub struct OpenLoop {
    /// The loop's back edge, where the next iteration starts.
    pub context: Context,
    pub span: Span,
    /// The most that could be shown about its ending.
    pub termination: Termination,
    /// The position in [`Trace::barrier_sites`] of the first one that comes after the loop.
    pub next_barrier_site: usize,
}

/// A place that all of a subgroup or none of it must reach, with the same values.
pub struct SubgroupUniformity {
    pub context: Context,
    pub span: Span,
    pub values: Vec<Term>,
    /// A further condition that must hold there.
    pub needs: Cond,
}

/// A summarised loop.
pub struct Loop {
    /// The position in [`Trace::loops`] of the summarised loop around it.
    pub parent: Option<usize>,
    /// The variable for the number of iterations that have gone before.
    pub iteration: Term,
    /// An iteration after which no other starts, if one is known.
    pub last: Option<Term>,
    /// A condition that holds of every iteration that starts.
    pub reached: Cond,
    /// Whether every iteration for which `reached` holds does start.
    pub is_exact: bool,
    /// Whether it has a barrier of any kind.
    pub has_barrier: bool,
    /// Whether it has one at which the whole workgroup waits.
    pub has_workgroup_barrier: bool,
}

/// A summarised loop that may take very many iterations.
pub struct LongLoop {
    /// The place from which it is entered.
    pub context: Context,
    pub span: Span,
    /// Its exact last iteration, or `None` if nothing ever leaves it.
    pub last: Option<Term>,
}

/// A loop, summarised or unrolled, that is known to end.
pub struct CountedLoop {
    /// The position in [`Trace::loops`] of the innermost summarised loop around it.
    pub inside: Option<usize>,
    /// An iteration after which no other starts.
    pub last: Term,
}

/// The input that an uninterpreted function stands for, so that a solution can be turned into a
/// launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unknown {
    /// A word of this global. The function's first argument is the byte offset.
    Word(usize),
    /// A word of this one of the arrays that the preconditions speak of. The argument is its index.
    RequiredWord(usize),
    /// A length, a workgroup count or an extent.
    Size(Size),
}

/// All that one symbolic run has recorded.
pub struct Trace {
    pub ids: Ids,
    /// The term for each size that varies, in order of the sizes.
    pub sizes: Vec<(Size, Term)>,
    /// The term for each open size of an output that the kernel has looked at.
    pub open_sizes: Vec<(Size, Term)>,
    /// The term for each variable of the launch's formulas.
    pub variables: Vec<Term>,
    /// What the launch's ranges and preconditions say.
    pub given: Cond,
    /// What a general proof must require of the sizes for the trace to hold. It is never cut back.
    pub premises: Cond,
    /// Whether the kernel reads a subgroup id or an id within the subgroup.
    pub uses_subgroup_places: bool,
    /// Whether some result was taken for arbitrary data, whatever it was computed from.
    pub forgets_operands: bool,
    pub indices: Vec<Index>,
    pub selections: Vec<Selection>,
    /// The uses of a level that a texture of that size may have, but need not.
    pub missing_levels: Vec<Hazard>,
    pub long_loops: Vec<LongLoop>,
    pub accesses: Vec<Access>,
    pub barrier_sites: Vec<BarrierSite>,
    pub subgroup_uniformity: Vec<SubgroupUniformity>,
    /// The divisions that may need wgpu's guard.
    pub bad_divisions: Vec<Hazard>,
    /// The operations in which a back end's arithmetic may depart from WGSL's.
    pub departures: Vec<Hazard>,
    pub open_loops: Vec<OpenLoop>,
    /// The constructs that the proof does not cover, each with words for a diagnostic.
    pub not_covered: Vec<(Span, &'static str)>,
    pub loops: Vec<Loop>,
    /// A bound on one invocation's loop iterations, if every loop ends.
    pub max_iterations: Option<u64>,
    /// The loops that make up that bound.
    pub counted_loops: Vec<CountedLoop>,
    pub stored: StoredRanges,
    pub unknowns: FxHashMap<Func, Unknown>,
    /// Whether a word that was loaded from memory is stored to workgroup memory.
    pub stores_loaded_words: bool,
    /// Whether some access may have an `increment`.
    pub has_increments: bool,
}

/// A point that the trace can be cut back to.
pub struct Mark {
    indices: usize,
    selections: usize,
    missing_levels: usize,
    long_loops: usize,
    accesses: usize,
    barrier_sites: usize,
    subgroup_uniformity: usize,
    bad_divisions: usize,
    departures: usize,
    open_loops: usize,
    not_covered: usize,
    loops: usize,
    counted_loops: usize,
    max_iterations: Option<u64>,
}

impl Trace {
    pub(super) fn new(ids: Ids) -> Self {
        Self {
            ids,
            sizes: Vec::new(),
            open_sizes: Vec::new(),
            variables: Vec::new(),
            given: Cond::TRUE,
            premises: Cond::TRUE,
            uses_subgroup_places: false,
            forgets_operands: false,
            indices: Vec::new(),
            selections: Vec::new(),
            missing_levels: Vec::new(),
            long_loops: Vec::new(),
            accesses: Vec::new(),
            barrier_sites: Vec::new(),
            subgroup_uniformity: Vec::new(),
            bad_divisions: Vec::new(),
            departures: Vec::new(),
            open_loops: Vec::new(),
            not_covered: Vec::new(),
            loops: Vec::new(),
            max_iterations: Some(0),
            counted_loops: Vec::new(),
            stored: StoredRanges::default(),
            unknowns: FxHashMap::default(),
            stores_loaded_words: false,
            has_increments: false,
        }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark {
            indices: self.indices.len(),
            selections: self.selections.len(),
            missing_levels: self.missing_levels.len(),
            long_loops: self.long_loops.len(),
            accesses: self.accesses.len(),
            barrier_sites: self.barrier_sites.len(),
            subgroup_uniformity: self.subgroup_uniformity.len(),
            bad_divisions: self.bad_divisions.len(),
            departures: self.departures.len(),
            open_loops: self.open_loops.len(),
            not_covered: self.not_covered.len(),
            loops: self.loops.len(),
            counted_loops: self.counted_loops.len(),
            max_iterations: self.max_iterations,
        }
    }

    /// Drops the obligations and the loops that were recorded after `mark`.
    pub(super) fn cut_back(&mut self, mark: Mark) {
        self.indices.truncate(mark.indices);
        self.selections.truncate(mark.selections);
        self.missing_levels.truncate(mark.missing_levels);
        self.long_loops.truncate(mark.long_loops);
        self.accesses.truncate(mark.accesses);
        self.barrier_sites.truncate(mark.barrier_sites);
        self.subgroup_uniformity.truncate(mark.subgroup_uniformity);
        self.bad_divisions.truncate(mark.bad_divisions);
        self.departures.truncate(mark.departures);
        self.open_loops.truncate(mark.open_loops);
        self.not_covered.truncate(mark.not_covered);
        self.loops.truncate(mark.loops);
        self.counted_loops.truncate(mark.counted_loops);
        self.max_iterations = mark.max_iterations;
    }

    /// Returns the summarised loops around a context, innermost first.
    pub fn loops_around(&self, inside: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(inside, |&at| self.loops[at].parent)
    }

    /// Returns a condition that holds of the iterations that are under way in `context`.
    pub fn reached(&self, terms: &mut Terms, context: Context) -> Cond {
        let mut all = Cond::TRUE;
        for at in self.loops_around(context.inside) {
            all = terms.and(all, self.loops[at].reached);
        }
        all
    }

    /// Returns all that is known in `context`, besides its path condition.
    pub fn facts(&self, terms: &mut Terms, context: Context) -> Cond {
        let reached = self.reached(terms, context);
        terms.and(context.facts, reached)
    }

    /// Returns the most times that one invocation passes a point whose innermost loop is `inside`.
    pub fn passes(&self, terms: &Terms, inside: Option<usize>) -> u64 {
        let mut passes: u64 = 1;
        for at in self.loops_around(inside) {
            let last = terms.range(self.loops[at].iteration).hi;
            passes = passes.saturating_mul(last as u64 + 1);
        }
        passes
    }
}
