//! Runs the kernel once for a symbolic invocation, and records what must be proved.
//!
//! The invocation's ids are variables, so one run stands for all invocations and its cost does not
//! depend on the launch. Both sides of a branch run, and their states merge. A state's `guard` is
//! exactly the condition under which control is there; its `facts` are true whenever it is there.
//!
//! Two loads of one location between the same barriers are taken to agree. That holds until the
//! first race, bad index or divergent barrier, so if the trace has none, it holds throughout.
//! Variables for which that may not be proved are havocked, and each load is a new unknown.

mod arithmetic;
mod barrier_interval;
mod cooperative;
mod expression;
mod induction;
mod invariants;
mod loops;
mod memory;
mod statement;
mod termination;
mod trace;
mod trip_count;
mod value;

pub use barrier_interval::BarrierInterval;
pub use termination::Termination;
pub use trace::{Access, AccessKind, Context, Ids, OpenLoop, StoredRanges, Trace, Unknown};

use crate::inputs::Inputs;
use crate::ir::{Body, KernelIr};
use crate::term::{Cond, Deps, Func, Range, Term, Terms};
use naga::{AddressSpace, BuiltIn, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use value::{Origin, Symbolic};

/// The work of one statement or expression, beside that on its terms.
const STEP_WORK: u64 = 100;
const MAX_TERM_DEPTH: u32 = 1_500;

/// How subgroup ids relate to local ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subgroups {
    /// In any way: what WGSL promises.
    Unrelated,
    /// In any way, with no more subgroups than needed.
    Full,
    /// `local_invocation_index = subgroup_id * subgroup_size + subgroup_invocation_id`.
    InOrder,
}

impl Subgroups {
    pub const WEAKEST_FIRST: [Self; 3] = [Self::Unrelated, Self::Full, Self::InOrder];
}

/// What an integer division by zero gives, a `clamp` whose bounds cross, and a signed `dot` that overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// What WGSL says.
    Wgsl,
    /// Anything. naga emits the native `clamp` for Metal and DX12, the native division for OpenGL, and signed
    /// products and sums for Metal's `dot`.
    Native,
}

#[derive(Clone, Copy)]
pub struct Strategy<'a> {
    pub subgroup_size: u32,
    pub subgroups: Subgroups,
    pub arithmetic: Arithmetic,
    /// Unroll every short loop, not just those that cannot be summarised.
    pub unroll_eagerly: bool,
    /// Look for bounds on loop variables that have no closed form.
    pub seeks_invariants: bool,
    /// What an earlier run, which assumed no more than this one, found workgroup memory to hold.
    pub stored: Option<&'a StoredRanges>,
    pub is_havocked: &'a dyn Fn(&str) -> bool,
}

/// The shader is past a limit.
pub struct TooBig(pub Span, pub String);

type ExecResult<T = ()> = Result<T, TooBig>;

#[derive(Clone)]
struct State<'a> {
    guard: Cond,
    facts: Cond,
    /// Private globals, then the result and the locals of each active call.
    slots: Vec<Symbolic<'a>>,
    interval: BarrierInterval,
}

struct Frame<'a> {
    body: Body<'a>,
    arguments: Vec<Symbolic<'a>>,
    values: Vec<Option<Symbolic<'a>>>,
    /// The slot of the result; the locals follow it.
    result_slot: usize,
    breaks: Vec<State<'a>>,
    continues: Vec<State<'a>>,
    returns: Vec<State<'a>>,
}

struct Executor<'a> {
    ir: &'a KernelIr,
    inputs: &'a Inputs,
    strategy: Strategy<'a>,
    terms: &'a mut Terms,
    trace: Trace,
    /// Off while a loop is being studied.
    recording: bool,
    /// The iteration of each summarised loop around the current statement.
    iterations: Vec<Term>,
    current_loop: Option<usize>,
    /// How many copies of the current statement unrolling makes.
    copies: u64,
    carried_values: usize,
    /// What the amounts of shifts have depended on.
    shift_amounts: Deps,
    /// For each atomic in the loop that is being studied, what must come true of it in the end, if it gets on at all.
    atomic_outcomes: Vec<Cond>,
    unrolls_badly: FxHashSet<*const naga::Block>,
    call_depth: usize,
    private_slots: FxHashMap<usize, usize>,
    /// For each global, a number that changes whenever its contents may have.
    versions: Vec<u32>,
    constants: Vec<Option<Symbolic<'a>>>,
    functions: FxHashMap<(Origin, usize, Range), Func>,
    serial: u32,
}

/// Leaves the trace's terms in `terms`, whose budget pays for the run.
pub fn run<'a>(
    ir: &'a KernelIr,
    inputs: &'a Inputs,
    strategy: Strategy<'a>,
    terms: &'a mut Terms,
) -> ExecResult<Trace> {
    let ids = Ids::new(ir, inputs, strategy, terms);
    let mut executor = Executor {
        ir,
        inputs,
        strategy,
        terms,
        trace: Trace::new(ids),
        recording: true,
        iterations: Vec::new(),
        current_loop: None,
        copies: 1,
        carried_values: 0,
        shift_amounts: Deps::NONE,
        atomic_outcomes: Vec::new(),
        unrolls_badly: FxHashSet::default(),
        call_depth: 0,
        private_slots: FxHashMap::default(),
        versions: vec![0; ir.globals.len()],
        constants: vec![None; ir.module.global_expressions.len()],
        functions: FxHashMap::default(),
        serial: 0,
    };
    let mut state = State {
        guard: Cond::TRUE,
        facts: Cond::TRUE,
        slots: Vec::new(),
        interval: BarrierInterval::start(),
    };
    for (handle, variable) in ir
        .module
        .global_variables
        .iter()
        .filter(|(_, variable)| variable.space == AddressSpace::Private)
    {
        executor.spend(1, Span::UNDEFINED)?;
        executor
            .private_slots
            .insert(handle.index(), state.slots.len());
        state.slots.push(match variable.init {
            Some(init) => executor.constant(init),
            None => executor.zero(&ir.globals[handle.index()].ty),
        });
    }
    let arguments = ir.entry_arguments(
        |built_in| executor.built_in(built_in, &mut state.facts),
        Symbolic::list,
    );
    executor.call(ir.entry_body(), arguments, &mut state, Span::UNDEFINED)?;
    executor.spend(0, Span::UNDEFINED)?;
    Ok(executor.trace)
}

impl<'a> Executor<'a> {
    fn built_in(&mut self, built_in: Option<BuiltIn>, facts: &mut Cond) -> Symbolic<'a> {
        let Ids {
            axes,
            lane,
            subgroup,
            subgroup_lane,
            subgroup_count,
        } = self.trace.ids;
        let size = self.ir.entry().workgroup_size;
        let word = |term| Symbolic::Int(term, false);
        let vector = |component: &mut dyn FnMut(usize) -> Term| {
            Symbolic::list((0..3).map(|axis| word(component(axis))).collect())
        };
        self.trace.uses_subgroup_places |= matches!(
            built_in,
            Some(BuiltIn::SubgroupId | BuiltIn::SubgroupInvocationId)
        );
        match built_in {
            Some(BuiltIn::LocalInvocationId) => vector(&mut |axis| axes[axis]),
            Some(BuiltIn::WorkGroupId) => vector(&mut |axis| axes[3 + axis]),
            Some(BuiltIn::GlobalInvocationId) => vector(&mut |axis| {
                self.terms
                    .add_scaled(axes[axis], axes[3 + axis], size[axis].into())
            }),
            Some(BuiltIn::WorkGroupSize) => {
                vector(&mut |axis| self.terms.constant(size[axis].into()))
            }
            Some(BuiltIn::NumWorkGroups) => vector(&mut |axis| match self.inputs.workgroups {
                Some(counts) => self.terms.constant(counts[axis].into()),
                None => {
                    let count = self.parameter(Unknown::Workgroups(axis));
                    let below = self.terms.lt(axes[3 + axis], count);
                    *facts = self.terms.and(*facts, below);
                    count
                }
            }),
            Some(BuiltIn::LocalInvocationIndex) => word(lane),
            Some(BuiltIn::SubgroupSize) => {
                word(self.terms.constant(self.strategy.subgroup_size.into()))
            }
            Some(BuiltIn::SubgroupInvocationId) => word(subgroup_lane),
            Some(BuiltIn::SubgroupId | BuiltIn::NumSubgroups) => {
                let below = self.terms.lt(subgroup, subgroup_count);
                *facts = self.terms.and(*facts, below);
                word(if built_in == Some(BuiltIn::SubgroupId) {
                    subgroup
                } else {
                    subgroup_count
                })
            }
            _ => {
                self.trace.not_covered.push((
                    Span::UNDEFINED,
                    "a built-in value that is not of compute shaders",
                ));
                Symbolic::Opaque(Term::ZERO)
            }
        }
    }

    /// A positive count that the launch leaves open.
    fn parameter(&mut self, unknown: Unknown) -> Term {
        let func = self.function(
            Origin::Parameter(unknown),
            0,
            Range::new(1, Range::U32.hi),
            Deps::PARAM,
        );
        self.trace.unknowns.insert(func, unknown);
        self.terms.apply(func, &[])
    }

    fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    fn spend(&mut self, steps: usize, span: Span) -> ExecResult {
        if !self.terms.budget.spend(STEP_WORK * steps as u64) {
            return Err(TooBig(
                span,
                "following the shader takes more steps than the checker allows itself".into(),
            ));
        }
        if self.terms.deepest() > MAX_TERM_DEPTH {
            return Err(TooBig(
                span,
                format!("a value is computed through more than {MAX_TERM_DEPTH} nested steps"),
            ));
        }
        Ok(())
    }

    /// Whether the trace may grow by a `T` that points to `heap_bytes`. While a loop is being studied, it does not.
    fn may_record<T>(&self, heap_bytes: usize) -> bool {
        self.recording && self.terms.budget.hold(2 * size_of::<T>() + heap_bytes)
    }

    fn not_covered(&mut self, span: Span, what: &'static str) {
        if self.may_record::<(Span, &str)>(0) {
            self.trace.not_covered.push((span, what));
        }
    }

    /// A copy of `state`, paid for before it is made.
    fn copy_of(&mut self, state: &State<'a>) -> ExecResult<State<'a>> {
        // Copies of a few slots are soon freed, and the work alone bounds those that are not.
        const FEW_SLOTS: usize = 64;
        let bytes = size_of_val(&state.slots[..]);
        let is_held = state.slots.len() <= FEW_SLOTS || self.terms.budget.hold(bytes);
        self.spend(if is_held { 1 + bytes / 256 } else { 0 }, Span::UNDEFINED)?;
        Ok(state.clone())
    }

    /// Splits off the part of `state` where `cond` holds.
    fn fork(&mut self, state: &mut State<'a>, cond: Cond) -> ExecResult<State<'a>> {
        let taken = State {
            guard: self.terms.and(state.guard, cond),
            ..self.copy_of(state)?
        };
        state.guard = self.terms.and(state.guard, !cond);
        Ok(taken)
    }

    fn context(&self, state: &State) -> Context {
        Context {
            guard: state.guard,
            facts: state.facts,
            inside: self.current_loop,
        }
    }

    /// The state that is `a` or `b`, whichever control came through. Their guards exclude each other.
    fn merge(&mut self, a: State<'a>, b: State<'a>) -> State<'a> {
        if a.guard == Cond::FALSE || b.guard == Cond::FALSE {
            return if a.guard == Cond::FALSE { b } else { a };
        }
        let from_a = self.terms.beyond(a.guard, b.guard);
        let guard = self.terms.or(a.guard, b.guard);
        self.merge_on(from_a, guard, a, &b)
    }

    fn merge_on(
        &mut self,
        from_a: Cond,
        guard: Cond,
        mut a: State<'a>,
        b: &State<'a>,
    ) -> State<'a> {
        for (slot, other) in a.slots.iter_mut().zip(&b.slots) {
            if !self.terms.budget.spend(STEP_WORK / 8) {
                break;
            }
            *slot = self.select(from_a, slot, other);
        }
        let facts = self.terms.choose(from_a, a.facts, b.facts);
        State {
            guard,
            facts,
            slots: a.slots,
            interval: a.interval.merge(self.terms, from_a, &b.interval),
        }
    }

    /// Takes the place of `state`, and of all `others`, with their merger.
    fn gather(&mut self, state: &mut State<'a>, others: Vec<State<'a>>) {
        for other in others.into_iter().rev() {
            *state = self.merge(other, state.leave());
        }
    }

    /// After a construct that all who entered it leave, control is where it was before.
    fn reconverge(&mut self, state: &mut State<'a>, entry_guard: Cond) {
        if state.guard != Cond::FALSE {
            let learned = self.terms.beyond(state.guard, entry_guard);
            state.facts = self.terms.and(state.facts, learned);
            state.guard = entry_guard;
        }
    }
}

impl State<'_> {
    /// Takes control away, and leaves a state that nothing reaches.
    fn leave(&mut self) -> Self {
        let dead = Self {
            guard: Cond::FALSE,
            facts: Cond::TRUE,
            slots: Vec::new(),
            interval: self.interval.clone(),
        };
        std::mem::replace(self, dead)
    }
}
