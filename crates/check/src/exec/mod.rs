//! Symbolic execution: runs the kernel once for a symbolic invocation, and records what must be
//! proved in a [`Trace`].
//!
//! The invocation's ids are variables, so one run stands for all invocations and its cost does not
//! depend on the launch. Execution is predicated: both sides of a branch run, and their states
//! merge (`state.rs`). Calls are inlined. A loop is unrolled, or run once for a symbolic iteration
//! (`loops.rs`). Whatever is not modelled becomes an uninterpreted function (`uninterpreted.rs`).
//!
//! The trace is sound because it over-approximates: for each real run of each invocation, some
//! choice of the variables and functions gives every term the value that it has in that run.
//!
//! That rests on one assumption about shared memory: two loads of one location, with no barrier or
//! own store between them, agree. It holds until the first race, bad index or divergent barrier, so
//! if the trace has none, it holds throughout. A variable for which that may not be proved is
//! havocked, and each load from it is a new unknown (`memory.rs`).

mod arithmetic;
mod barrier_interval;
mod bit_fields;
mod closed_form;
mod composite;
mod control;
mod cooperative;
mod expression;
mod floats;
mod forwarding;
mod ids;
mod induction;
mod invariants;
mod loop_summary;
mod loops;
mod math;
mod memory;
mod open_form;
mod open_step;
mod pointer;
mod premises;
mod selection;
mod state;
mod statement;
mod strategy;
mod termination;
mod texture;
mod trace;
mod trip_count;
mod uninterpreted;
mod value;

pub use barrier_interval::BarrierInterval;
pub use ids::Ids;
pub use strategy::{Arithmetic, Strategy, Subgroups, Unrolling};
pub use termination::Termination;
pub use trace::{
    Access, AccessKind, BarrierSite, Context, Hazard, Increment, Index, LongLoop,
    MAX_LOOP_ITERATIONS, OpenLoop, StoredRanges, Trace, Unknown,
};

use crate::inputs::Inputs;
use crate::ir::KernelIr;
use crate::term::{Cond, Deps, Func, Term, Terms};
use floats::Floats;
use forwarding::Stores;
use naga::{AddressSpace, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use state::{Frame, State};
use uninterpreted::FunctionKey;
use value::Symbolic;

/// The work of one statement or expression, besides that on its terms.
const STEP_WORK: u64 = 100;
/// The greatest depth of a term, which bounds the recursion of whatever reads it.
const MAX_TERM_DEPTH: u32 = 1_500;

/// The error that a shader is past one of the checker's limits.
pub struct TooBig {
    pub span: Span,
    /// The words in which a diagnostic names the limit.
    pub reason: String,
}

type ExecResult<T = ()> = Result<T, TooBig>;

/// The parts of a symbolic run that do not depend on the path that control has taken.
struct Executor<'a> {
    ir: &'a KernelIr,
    inputs: &'a Inputs,
    strategy: Strategy<'a>,
    terms: &'a mut Terms,
    trace: Trace,
    /// Whether obligations go into the trace. They do not while a loop is being analysed.
    recording: bool,
    /// The iteration of each loop around the current statement that is being analysed or
    /// summarised, outermost first.
    iterations: Vec<Term>,
    /// The position in [`Trace::loops`] of the innermost summarised loop.
    current_loop: Option<usize>,
    /// The number of copies of the current statement that unrolling is expected to make.
    copies: u64,
    /// The number of loop-carried values in the loops that are being analysed.
    carried_values: usize,
    /// All that the amounts of shifts have depended on.
    shift_amounts: Deps,
    /// For each atomic in the loop that is being analysed, a condition that comes true in the end
    /// if the atomic makes progress.
    atomic_outcomes: Vec<Cond>,
    /// The bodies of the loops that did not end within the limit when they were unrolled.
    unrolls_badly: FxHashSet<*const naga::Block>,
    call_depth: usize,
    /// The kinds of fence that barrier intervals are kept for.
    fence_count: usize,
    /// The slot of each private global.
    private_slots: FxHashMap<usize, usize>,
    /// For each global, a number that changes whenever its contents may have.
    versions: Vec<u32>,
    /// For each global, the stores that may have been made.
    stores: Vec<Stores<'a>>,
    /// The function for each array of which the preconditions speak. There are none if no
    /// precondition is relied on.
    required_words: Vec<Func>,
    /// What is exact of floats, by their tokens.
    floats: FxHashMap<Term, Floats>,
    /// For each large array of constants, by its token: its first element, and a table for each leaf
    /// of that.
    tables: FxHashMap<Term, (Symbolic<'a>, Vec<Func>)>,
    /// The values of the module's constant expressions that have been evaluated.
    constants: Vec<Option<Symbolic<'a>>>,
    /// The uninterpreted functions that may be used again.
    functions: FxHashMap<FunctionKey, Func>,
    /// The last number that [`Executor::next_serial`] gave.
    serial: u32,
}

/// Runs the entry point. The trace's terms are left in `terms`, whose budget pays for the run.
pub fn run<'a>(
    ir: &'a KernelIr,
    inputs: &'a Inputs,
    strategy: Strategy<'a>,
    terms: &'a mut Terms,
) -> ExecResult<Trace> {
    let mut executor = Executor::new(ir, inputs, strategy, terms);
    let mut state = State::start(executor.fence_count);
    executor.trace.given = executor.declare_formulas();
    let ids_exist = executor.ids_are_below_counts();
    state.facts = executor.terms.and(executor.trace.given, ids_exist);
    executor.declare_private_globals(&mut state)?;
    let arguments = ir.entry_arguments(
        |built_in| executor.built_in(built_in, &mut state.facts),
        Symbolic::list,
    );
    executor.call(ir.entry_body(), arguments, &mut state, Span::UNDEFINED)?;
    executor.check_limits(Span::UNDEFINED)?;
    Ok(executor.trace)
}

/// Returns what the launch's ranges and preconditions say, without running anything.
pub fn premises(ir: &KernelIr, inputs: &Inputs, strategy: Strategy, terms: &mut Terms) -> Cond {
    Executor::new(ir, inputs, strategy, terms).declare_formulas()
}

impl<'a> Executor<'a> {
    fn new(
        ir: &'a KernelIr,
        inputs: &'a Inputs,
        strategy: Strategy<'a>,
        terms: &'a mut Terms,
    ) -> Self {
        terms.expands_products = strategy.follows_values || inputs.formulas.is_some();
        let ids = Ids::new(ir, inputs, strategy, terms);
        let mut trace = Trace::new(ids);
        for &(size, range) in inputs.domain.iter().flat_map(|domain| &domain.ranges) {
            trace.sizes.push((size, terms.var(range, Deps::PARAM)));
        }
        Self {
            ir,
            inputs,
            strategy,
            terms,
            trace,
            recording: true,
            iterations: Vec::new(),
            current_loop: None,
            copies: 1,
            carried_values: 0,
            shift_amounts: Deps::NONE,
            atomic_outcomes: Vec::new(),
            unrolls_badly: FxHashSet::default(),
            call_depth: 0,
            fence_count: ir.fence_count(),
            private_slots: FxHashMap::default(),
            versions: vec![0; ir.globals.len()],
            stores: vec![Stores::None; ir.globals.len()],
            required_words: Vec::new(),
            floats: FxHashMap::default(),
            tables: FxHashMap::default(),
            constants: vec![None; ir.module.global_expressions.len()],
            functions: FxHashMap::default(),
            serial: 0,
        }
    }

    /// Gives each private global a slot that holds its initial value.
    fn declare_private_globals(&mut self, state: &mut State<'a>) -> ExecResult {
        let ir = self.ir;
        for (handle, variable) in ir.module.global_variables.iter() {
            if variable.space != AddressSpace::Private {
                continue;
            }
            self.spend(1, Span::UNDEFINED)?;
            self.private_slots.insert(handle.index(), state.slots.len());
            let initial = match variable.init {
                Some(init) => self.constant(init),
                None => self.zero(&ir.globals[handle.index()].ty),
            };
            state.slots.push(initial);
        }
        Ok(())
    }

    /// Returns a positive number that this run has not used before.
    fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    /// Pays for this many statements or expressions, and fails if the run is past a limit.
    fn spend(&mut self, steps: usize, span: Span) -> ExecResult {
        if !self.terms.budget.spend(STEP_WORK * steps as u64) {
            let reason = "following the shader takes more steps than the checker allows itself";
            return Err(TooBig {
                span,
                reason: reason.into(),
            });
        }
        if self.terms.deepest() > MAX_TERM_DEPTH {
            let reason =
                format!("a value is computed through more than {MAX_TERM_DEPTH} nested steps");
            return Err(TooBig { span, reason });
        }
        Ok(())
    }

    /// Fails if the run is past a limit, in which case what it has computed means nothing.
    fn check_limits(&mut self, span: Span) -> ExecResult {
        self.spend(0, span)
    }

    /// Returns whether the trace may grow by a `T` that points to `heap_bytes`. While a loop is
    /// being analysed, it may not.
    fn may_record<T>(&self, heap_bytes: usize) -> bool {
        self.recording && self.terms.budget.hold(2 * size_of::<T>() + heap_bytes)
    }

    /// Records a construct that the proof does not cover, which rules out the verdict "proved".
    fn not_covered(&mut self, span: Span, what: &'static str) {
        if self.may_record::<(Span, &str)>(0) {
            self.trace.not_covered.push((span, what));
        }
    }
}
