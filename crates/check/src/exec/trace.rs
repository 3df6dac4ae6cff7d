//! What a symbolic run leaves for the prover.

use super::{BarrierInterval, Strategy, Subgroups, Termination};
use crate::inputs::Inputs;
use crate::ir::KernelIr;
use crate::term::{Cond, Deps, Func, Range, Term, Terms};
use naga::Span;
use rustc_hash::{FxHashMap, FxHashSet};

/// For each workgroup variable and signedness, the words that it may hold besides zero.
pub type StoredRanges = FxHashMap<(usize, bool), Range>;

/// The symbolic invocation.
#[derive(Clone, Copy)]
pub struct Ids {
    /// The variables, in the order of [`Deps::id`]; a constant where there is no choice.
    pub axes: [Term; Deps::ID_COUNT],
    /// `local_invocation_index`.
    pub lane: Term,
    pub subgroup: Term,
    pub subgroup_lane: Term,
    pub subgroup_count: Term,
}

/// Where control is: what holds there, and the innermost summarised loop around it.
#[derive(Clone, Copy)]
pub struct Context {
    pub guard: Cond,
    pub facts: Cond,
    pub inside: Option<usize>,
}

/// An index that must be in range.
pub struct Index {
    pub context: Context,
    pub in_range: Cond,
    pub span: Span,
    pub variable: String,
    pub runtime_sized: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    AtomicLoad,
    AtomicStore,
    AtomicUpdate,
}

impl AccessKind {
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

/// An access to workgroup memory, or to storage that the kernel writes.
pub struct Access {
    pub context: Context,
    pub global: usize,
    pub kind: AccessKind,
    pub span: Span,
    /// The indices and member numbers that lead to the location. A whole vector is one location.
    pub path: Vec<Term>,
    /// The vector component, if just one is touched.
    pub component: Option<Term>,
    /// In bytes.
    pub offset: Term,
    /// How many bytes it touches.
    pub bytes: u64,
    pub in_range: Cond,
    pub interval: BarrierInterval,
    /// What a store writes, or the operands of an atomic.
    pub value: Vec<Term>,
    /// For an `atomicAdd` of a positive constant: that, and the function that gives its result.
    pub increment: Option<(i128, Func)>,
    /// Whether a subgroup makes it as one: any element of a cooperative matrix.
    pub is_collective: bool,
}

/// A place that all of a workgroup or none of it must reach.
pub struct BarrierSite {
    pub context: Context,
    pub span: Span,
    /// The byte offset that a `workgroupUniformLoad` reads, which must be the same for all.
    pub address: Option<Term>,
}

/// A loop with no barrier in it, which an invocation may never leave.
pub struct OpenLoop {
    /// Where the next iteration starts.
    pub context: Context,
    pub span: Span,
    pub termination: Termination,
    /// The first of the barrier sites that come after it.
    pub next_barrier_site: usize,
}

/// A place that all of a subgroup or none of it must reach, with the same values.
pub struct SubgroupUniformity {
    pub context: Context,
    pub span: Span,
    pub values: Vec<Term>,
    /// What else must hold there.
    pub needs: Cond,
}

pub struct Loop {
    pub parent: Option<usize>,
    /// How many iterations have gone before.
    pub iteration: Term,
    /// Holds of every iteration that starts.
    pub reached: Cond,
    /// Whether every iteration for which `reached` holds does start.
    pub is_exact: bool,
    pub has_barrier: bool,
}

/// What an unknown function stands for, so that a solution can be turned into inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unknown {
    /// A word of this global; the first argument is the byte offset.
    Word(usize),
    Length(usize),
    Workgroups(usize),
}

pub struct Trace {
    pub ids: Ids,
    /// Whether the kernel reads a subgroup id or an id within the subgroup.
    pub uses_subgroup_places: bool,
    /// Whether some result was taken for arbitrary data, whatever it was computed from.
    pub forgets_operands: bool,
    pub indices: Vec<Index>,
    pub accesses: Vec<Access>,
    pub barrier_sites: Vec<BarrierSite>,
    pub subgroup_uniformity: Vec<SubgroupUniformity>,
    /// Conditions under which a division needs wgpu's guard.
    pub bad_divisions: Vec<(Context, Cond)>,
    /// Conditions under which a back end's arithmetic departs from WGSL's.
    pub departures: Vec<(Context, Cond)>,
    pub open_loops: Vec<OpenLoop>,
    pub not_covered: Vec<(Span, &'static str)>,
    pub loops: Vec<Loop>,
    /// A bound on one invocation's loop iterations, if every loop ends.
    pub max_iterations: Option<u64>,
    pub stored: StoredRanges,
    pub unknowns: FxHashMap<Func, Unknown>,
    /// The function of each access's `increment`.
    pub counter_results: FxHashSet<Func>,
}

/// A point that the trace can be cut back to.
pub struct Mark {
    indices: usize,
    accesses: usize,
    barrier_sites: usize,
    subgroup_uniformity: usize,
    bad_divisions: usize,
    departures: usize,
    open_loops: usize,
    not_covered: usize,
    loops: usize,
    max_iterations: Option<u64>,
}

impl Ids {
    pub(super) fn new(
        ir: &KernelIr,
        inputs: &Inputs,
        strategy: Strategy,
        terms: &mut Terms,
    ) -> Self {
        let [x, y, z] = ir.entry().workgroup_size.map(i128::from);
        let [i, j, k] = inputs.workgroups.unwrap_or([u32::MAX; 3]).map(i128::from);
        let (lanes, size) = (x * y * z, i128::from(strategy.subgroup_size));
        let fewest = (lanes + size - 1) / size;
        let (subgroups, subgroup_lanes) = match strategy.subgroups {
            Subgroups::Unrelated => (lanes, size),
            Subgroups::Full => (fewest, size),
            Subgroups::InOrder => (1, 1),
        };
        let counts = [x, y, z, i, j, k, subgroups, subgroup_lanes];
        let axes: [Term; Deps::ID_COUNT] =
            std::array::from_fn(|axis| terms.var(Range::new(0, counts[axis] - 1), Deps::id(axis)));
        let row = terms.add_scaled(axes[1], axes[2], y);
        let lane = terms.add_scaled(axes[0], row, x);
        let (subgroup, subgroup_lane) = match strategy.subgroups {
            Subgroups::InOrder => (terms.div(lane, size), terms.rem(lane, size)),
            _ => (axes[6], axes[7]),
        };
        let count = terms.func(Range::new(fewest, fewest.max(subgroups)), Deps::NONE);
        Self {
            axes,
            lane,
            subgroup,
            subgroup_lane,
            subgroup_count: terms.apply(count, &axes[3..6]),
        }
    }
}

impl Trace {
    pub(super) fn new(ids: Ids) -> Self {
        Self {
            ids,
            uses_subgroup_places: false,
            forgets_operands: false,
            indices: Vec::new(),
            accesses: Vec::new(),
            barrier_sites: Vec::new(),
            subgroup_uniformity: Vec::new(),
            bad_divisions: Vec::new(),
            departures: Vec::new(),
            open_loops: Vec::new(),
            not_covered: Vec::new(),
            loops: Vec::new(),
            max_iterations: Some(0),
            stored: StoredRanges::default(),
            unknowns: FxHashMap::default(),
            counter_results: FxHashSet::default(),
        }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark {
            indices: self.indices.len(),
            accesses: self.accesses.len(),
            barrier_sites: self.barrier_sites.len(),
            subgroup_uniformity: self.subgroup_uniformity.len(),
            bad_divisions: self.bad_divisions.len(),
            departures: self.departures.len(),
            open_loops: self.open_loops.len(),
            not_covered: self.not_covered.len(),
            loops: self.loops.len(),
            max_iterations: self.max_iterations,
        }
    }

    pub(super) fn cut_back(&mut self, mark: Mark) {
        self.indices.truncate(mark.indices);
        self.accesses.truncate(mark.accesses);
        self.barrier_sites.truncate(mark.barrier_sites);
        self.subgroup_uniformity.truncate(mark.subgroup_uniformity);
        self.bad_divisions.truncate(mark.bad_divisions);
        self.departures.truncate(mark.departures);
        self.open_loops.truncate(mark.open_loops);
        self.not_covered.truncate(mark.not_covered);
        self.loops.truncate(mark.loops);
        self.max_iterations = mark.max_iterations;
    }

    /// The summarised loops around a context, innermost first.
    pub fn loops_around(&self, inside: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(inside, |&at| self.loops[at].parent)
    }

    /// Holds of the iterations that are under way in `context`.
    pub fn reached(&self, terms: &mut Terms, context: Context) -> Cond {
        self.loops_around(context.inside)
            .fold(Cond::TRUE, |all, at| terms.and(all, self.loops[at].reached))
    }

    /// All that is known in `context`, besides its guard.
    pub fn facts(&self, terms: &mut Terms, context: Context) -> Cond {
        let reached = self.reached(terms, context);
        terms.and(context.facts, reached)
    }

    /// The most times that one invocation passes through `context`.
    pub fn passes(&self, terms: &Terms, inside: Option<usize>) -> u64 {
        let iterations = self
            .loops_around(inside)
            .map(|at| terms.range(self.loops[at].iteration).hi as u64 + 1);
        iterations.fold(1, u64::saturating_mul)
    }
}
