//! Loop summarisation: runs a loop's body once, for a symbolic iteration.
//!
//! The iteration's number is a new variable, and each loop-carried value is the function of it that
//! the analysis found. Those functions hold in every iteration, so an obligation that is proved for
//! all values of the variable is proved for all iterations.
//!
//! The state after the loop is that of an exit, with the number of the last iteration put for the
//! variable. Where that number is not known exactly it is arbitrary, which covers the real one.

use super::barrier_interval::LoopHead;
use super::induction::LoopAnalysis;
use super::loops::{IterationExits, LoopCode};
use super::termination::Termination;
use super::trace::{
    BarrierSite, LongLoop, Loop, MAX_LOOP_ITERATIONS, OpenLoop, SubgroupUniformity,
};
use super::trip_count::iteration_range;
use super::{BarrierInterval, Context, ExecResult, Executor, Frame, State};
use crate::term::{Cond, Deps, Range, Subst, Term};

/// A loop whose summary is being made.
struct Summary {
    /// The loop's position in the trace.
    id: usize,
    iteration: Term,
    /// The numbers that the iterations may have.
    range: Range,
    /// The site that stands, while the body runs, for the last barrier before the iteration.
    head_site: u32,
    /// The position in the trace of the body's first access.
    first_access: usize,
    /// The position in the trace of the body's first barrier site.
    first_barrier_site: usize,
    /// The position in the trace of the body's first requirement of subgroup uniformity.
    first_uniformity: usize,
}

impl<'a> Executor<'a> {
    pub(super) fn summarise(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        analysis: &LoopAnalysis<'a>,
        state: &mut State<'a>,
    ) -> ExecResult {
        let entry = state.leave();
        let summary = self.start_summary(analysis);
        let IterationExits {
            back,
            breaks,
            mut returns,
        } = self.run_symbolic_iteration(frame, code, analysis, &summary, &entry)?;

        let repeats = self.terms.beyond(back.path_condition, entry.path_condition);
        let exact_count = analysis.trip_count.filter(|count| count.is_exact);
        if exact_count.is_none() {
            self.note_previous_iteration(&summary, repeats);
        }
        let never_ends = breaks.iter().chain(&returns).all(State::is_dead);
        if exact_count.is_some() || never_ends {
            self.note_if_long(&summary, code, exact_count.map(|count| count.last), &entry);
        }
        self.record_back_edge(&summary, code, analysis, &back);
        let head_interval = self.interval_at_head(&summary, &entry, &back);
        for access in &mut self.trace.accesses[summary.first_access..] {
            access
                .interval
                .resolve(self.terms, summary.head_site, &head_interval);
        }

        let last = match exact_count {
            Some(count) => count.last,
            None => self.arbitrary_in(summary.range, self.terms.cond_deps(repeats)),
        };
        let mut at_last = Subst::new(self.terms, [(summary.iteration, last)]);
        self.gather(state, breaks);
        for exit in returns.iter_mut().chain([&mut *state]) {
            if exit.is_dead() {
                continue;
            }
            self.spend(1 + analysis.slots.carried.len(), code.span)?;
            exit.interval
                .resolve(self.terms, summary.head_site, &head_interval);
            exit.facts = self
                .terms
                .and(exit.facts, self.trace.loops[summary.id].reached);
            let changed = analysis.slots.carried.iter().chain([&frame.result_slot]);
            self.substitute_in_state(exit, changed.copied(), &mut at_last);
            self.havoc_slots(&analysis.slots.scratch, exit);
        }
        if returns.is_empty() {
            self.reconverge(state, entry.path_condition);
        }
        frame.returns.extend(returns);
        Ok(())
    }

    /// Makes the loop's iteration variable, and adds the loop to the trace.
    fn start_summary(&mut self, analysis: &LoopAnalysis<'a>) -> Summary {
        let trip_count = analysis.trip_count;
        let range = iteration_range(trip_count, self.terms);
        let last = trip_count.map(|count| count.last);
        self.count_iterations(last);
        let iteration = self
            .terms
            .var(range, Deps::iteration(self.iterations.len()));
        let reached = match trip_count {
            Some(count) => self.terms.le(iteration, count.last),
            None => Cond::TRUE,
        };
        let id = self.trace.loops.len();
        self.trace.loops.push(Loop {
            parent: self.current_loop,
            iteration,
            last,
            reached,
            is_exact: trip_count.is_some_and(|count| count.is_exact),
            has_barrier: false,
            has_workgroup_barrier: false,
        });
        Summary {
            id,
            iteration,
            range,
            head_site: self.next_serial(),
            first_access: self.trace.accesses.len(),
            first_barrier_site: self.trace.barrier_sites.len(),
            first_uniformity: self.trace.subgroup_uniformity.len(),
        }
    }

    fn run_symbolic_iteration(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        analysis: &LoopAnalysis<'a>,
        summary: &Summary,
        entry: &State<'a>,
    ) -> ExecResult<IterationExits<'a>> {
        let outer_loop = self.current_loop.replace(summary.id);
        self.iterations.push(summary.iteration);
        self.forget_loads();
        let reached = self.trace.loops[summary.id].reached;
        let mut start = State {
            facts: self.terms.and(entry.facts, reached),
            interval: BarrierInterval::at(summary.head_site, self.fence_count),
            ..self.copy_of(entry)?
        };
        self.enter_iteration(analysis, summary.iteration, &mut start);
        self.havoc_slots(&analysis.slots.scratch, &mut start);
        let exits = self.run_iteration(frame, code, start)?;
        self.iterations.pop();
        self.current_loop = outer_loop;
        self.forget_loads();
        Ok(exits)
    }

    /// Records a loop that may be long. `last` is its exact last iteration, unless it never ends.
    fn note_if_long(
        &mut self,
        summary: &Summary,
        code: LoopCode,
        last: Option<Term>,
        entry: &State,
    ) {
        let most_iterations = self.trace.passes(self.terms, Some(summary.id));
        if most_iterations > MAX_LOOP_ITERATIONS && self.may_record::<LongLoop>(0) {
            self.trace.long_loops.push(LongLoop {
                context: self.context(entry),
                span: code.span,
                last,
            });
        }
    }

    /// Notes that an iteration starts only if it is the first, or if `repeats` held in the one
    /// before it.
    fn note_previous_iteration(&mut self, summary: &Summary, repeats: Cond) {
        let is_first = self.terms.le(summary.iteration, Term::ZERO);
        let previous = self.terms.offset(summary.iteration, -1);
        let mut step_back = Subst::new(self.terms, [(summary.iteration, previous)]);
        let previous_repeated = step_back.cond(self.terms, repeats);
        let starts = self.terms.or(is_first, previous_repeated);
        let reached = &mut self.trace.loops[summary.id].reached;
        *reached = self.terms.and(*reached, starts);
    }

    /// Records what must be proved of the back edge.
    ///
    /// An invocation that leaves the loop early would miss the barriers and the cooperative
    /// operations of the next iteration, so the back edge must be as uniform as they are. If the
    /// loop has no barrier, an invocation that never leaves it would miss those that follow.
    fn record_back_edge(
        &mut self,
        summary: &Summary,
        code: LoopCode,
        analysis: &LoopAnalysis,
        back: &State,
    ) {
        let context = Context {
            inside: Some(summary.id),
            ..self.context(back)
        };
        let trace = &mut self.trace;
        if let Some(first) = trace.subgroup_uniformity.get(summary.first_uniformity) {
            trace.subgroup_uniformity.push(SubgroupUniformity {
                context,
                span: first.span,
                values: Vec::new(),
                needs: Cond::TRUE,
            });
        }
        let sites = &trace.barrier_sites[summary.first_barrier_site..];
        let for_workgroup = sites.iter().find(|site| !site.is_for_subgroup);
        let has_workgroup_barrier = for_workgroup.is_some();
        if let Some(first) = for_workgroup.or(sites.first()) {
            trace.loops[summary.id].has_barrier = true;
            trace.loops[summary.id].has_workgroup_barrier = has_workgroup_barrier;
            trace.barrier_sites.push(BarrierSite {
                context,
                span: first.span,
                address: None,
                is_for_subgroup: !has_workgroup_barrier,
            });
        }
        if !has_workgroup_barrier
            && let Some(termination) = analysis.termination
            && termination != Termination::Proved
        {
            trace.open_loops.push(OpenLoop {
                context,
                span: code.span,
                termination,
                next_barrier_site: summary.first_barrier_site,
            });
        }
    }

    /// Returns the barrier interval in which the symbolic iteration starts.
    fn interval_at_head(
        &mut self,
        summary: &Summary,
        entry: &State,
        back: &State,
    ) -> BarrierInterval {
        if !self.trace.loops[summary.id].has_barrier || back.is_dead() {
            return entry.interval.clone();
        }
        let head = LoopHead {
            site: summary.head_site,
            iteration: summary.iteration,
            earlier: self.private_variable(summary.range, self.iterations.len()),
        };
        entry
            .interval
            .at_loop_head(self.terms, &back.interval, head)
    }

    /// Makes a variable of which a second invocation gets its own copy. It is recorded as the
    /// iteration of an empty loop at `depth`, since the prover copies those.
    pub(super) fn private_variable(&mut self, range: Range, depth: usize) -> Term {
        let iteration = self.terms.var(range, Deps::iteration(depth));
        self.trace.loops.push(Loop {
            parent: None,
            iteration,
            last: None,
            reached: Cond::TRUE,
            is_exact: false,
            has_barrier: false,
            has_workgroup_barrier: false,
        });
        iteration
    }

    /// Applies `subst` to the conditions and the interval of `state`, and to some of its slots.
    fn substitute_in_state(
        &mut self,
        state: &mut State<'a>,
        slots: impl Iterator<Item = usize>,
        subst: &mut Subst,
    ) {
        state.path_condition = subst.cond(self.terms, state.path_condition);
        state.facts = subst.cond(self.terms, state.facts);
        state.interval = state.interval.substituted(self.terms, subst);
        for slot in slots {
            state.slots[slot] = state.slots[slot].substituted(self.terms, subst);
        }
    }
}
