//! Loops: unrolled where their variables have no closed form, and otherwise run once for a
//! symbolic iteration.

use super::induction::Study;
use super::memory::Target;
use super::termination::Termination;
use super::trace::{BarrierSite, Loop, OpenLoop, SubgroupUniformity};
use super::value::Symbolic;
use super::{BarrierInterval, Context, ExecResult, Executor, Frame, State, TooBig};
use crate::ir::{Root, statements};
use crate::term::{Cond, Deps, Range, Subst, Term};
use naga::{Block, Expression, Handle, Span};

/// Enough for a variable that doubles or halves through a whole word, and for short arrays.
const MAX_UNROLLED_ITERATIONS: u64 = 65;
/// The most copies of one statement that unrolling may make, over all the loops around it.
const MAX_COPIES: u64 = 1_100;

#[derive(Clone, Copy)]
pub struct LoopCode<'a> {
    pub body: &'a Block,
    pub continuing: &'a Block,
    pub break_if: Option<Handle<Expression>>,
    pub span: Span,
}

/// The ways out of an iteration.
pub struct IterationExits<'a> {
    pub back: State<'a>,
    breaks: Vec<State<'a>>,
    returns: Vec<State<'a>>,
}

/// The slots, in order, of the variables declared in a loop's body or later, which carry nothing
/// from iteration to iteration. Their values are forgotten, not assumed, so a wrong answer could only lose a proof.
fn declared_from(frame: &Frame<'_>, body: &Block) -> Vec<usize> {
    let start = |span: Span| span.to_range().map(|range| range.start);
    let first = body
        .span_iter()
        .filter_map(|(_, &span)| start(span))
        .min()
        .unwrap_or(usize::MAX);
    let locals = &frame.body.function.local_variables;
    let inner = locals
        .iter()
        .filter(|&(local, _)| start(locals.get_span(local)).is_some_and(|start| start >= first));
    inner
        .map(|(local, _)| frame.result_slot + 1 + local.index())
        .collect()
}

impl<'a> Executor<'a> {
    /// Whatever a slot held, it may now hold anything.
    pub(super) fn forget_slots(&mut self, slots: &[usize], state: &mut State<'a>) {
        for &slot in slots {
            if self.terms.budget.is_spent() {
                return;
            }
            state.slots[slot] = self.arbitrary_like(&state.slots[slot], Deps::IDS | Deps::DATA);
        }
    }

    pub(super) fn run_loop(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        state: &mut State<'a>,
    ) -> ExecResult {
        if self.iterations.len() == Deps::MAX_LOOPS {
            return Err(TooBig(
                code.span,
                format!("loops nest more than {} deep", Deps::MAX_LOOPS),
            ));
        }
        // Finding the variables of the loop reads all of it, and all the function's variables.
        let size = statements(vec![code.body, code.continuing]).count() + state.slots.len();
        self.spend(size / 4, code.span)?;
        let inner = declared_from(frame, code.body);
        let (scratch, slots) = self
            .stored_slots(frame, code)
            .into_iter()
            .partition(|slot| inner.binary_search(slot).is_ok());
        let study = self.study(frame, code, slots, scratch, state)?;
        let iterations = study
            .trips
            .map(|trips| self.terms.range(trips.last).hi as u64 + 1);
        let is_short = iterations.is_none_or(|iterations| {
            iterations <= MAX_UNROLLED_ITERATIONS && iterations * self.copies <= MAX_COPIES
        });
        let is_wanted =
            study.has_recurrence || self.strategy.unroll_eagerly && iterations.is_some();
        if is_short && is_wanted && !self.unrolls_badly.contains(&(code.body as *const _)) {
            // A loop with no closed form mostly halves or doubles, and so is over in about 8 iterations.
            if self.unroll(frame, code, state, iterations.unwrap_or(8))? {
                return Ok(());
            }
            self.unrolls_badly.insert(code.body);
        }
        self.summarise(frame, code, &study, state)
    }

    fn stored_slots(&self, frame: &Frame<'a>, code: LoopCode) -> Vec<usize> {
        let slot = |root| match root {
            Root::Local(local) => Some(frame.result_slot + 1 + local),
            Root::Global(global) => Some(self.private_slots[&global]),
            Root::Argument(at) => match &frame.arguments[at] {
                Symbolic::Pointer(pointer) if let Target::Slot(slot) = pointer.root => Some(slot),
                _ => None,
            },
        };
        let roots = self
            .ir
            .stored_roots(frame.body.function, &[code.body, code.continuing]);
        let mut slots: Vec<usize> = roots.into_iter().filter_map(slot).collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    pub(super) fn run_iteration(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        mut state: State<'a>,
    ) -> ExecResult<IterationExits<'a>> {
        use std::mem::{replace, take};
        let outer = (
            take(&mut frame.breaks),
            take(&mut frame.continues),
            take(&mut frame.returns),
        );
        self.block(frame, code.body, &mut state)?;
        let continues = replace(&mut frame.continues, outer.1);
        self.gather(&mut state, continues);
        self.block(frame, code.continuing, &mut state)?;
        if let Some(condition) = code.break_if.filter(|_| state.guard != Cond::FALSE) {
            let cond = self.value(frame, condition).as_cond();
            frame.breaks.push(self.fork(&mut state, cond)?);
        }
        Ok(IterationExits {
            back: state,
            breaks: replace(&mut frame.breaks, outer.0),
            returns: replace(&mut frame.returns, outer.2),
        })
    }

    /// Whether the loop ended within the limit. If not, nothing has changed.
    fn unroll(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        state: &mut State<'a>,
        expected_iterations: u64,
    ) -> ExecResult<bool> {
        let (mark, copies) = (self.trace.mark(), self.copies);
        self.copies *= expected_iterations;
        let mut all = IterationExits {
            back: self.copy_of(state)?,
            breaks: Vec::new(),
            returns: Vec::new(),
        };
        let mut iterations = 0;
        while all.back.guard != Cond::FALSE
            && iterations < MAX_UNROLLED_ITERATIONS
            && self.copies <= MAX_COPIES * 8
        {
            let iteration = self.run_iteration(frame, code, all.back)?;
            all.back = iteration.back;
            all.breaks.extend(iteration.breaks);
            all.returns.extend(iteration.returns);
            iterations += 1;
        }
        self.copies = copies;
        if all.back.guard != Cond::FALSE {
            self.trace.cut_back(mark);
            return Ok(false);
        }
        self.count_iterations(Some(iterations));
        let entry_guard = state.leave().guard;
        self.gather(state, all.breaks);
        if all.returns.is_empty() {
            self.reconverge(state, entry_guard);
        }
        frame.returns.extend(all.returns);
        Ok(true)
    }

    fn count_iterations(&mut self, iterations: Option<u64>) {
        let passes = self.trace.passes(self.terms, self.current_loop);
        self.trace.max_iterations = self
            .trace
            .max_iterations
            .zip(iterations)
            .map(|(so_far, iterations)| so_far.saturating_add(iterations.saturating_mul(passes)));
    }

    fn summarise(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        study: &Study<'a>,
        state: &mut State<'a>,
    ) -> ExecResult {
        let entry = state.leave();
        let range = Range::new(
            0,
            study.trips.map_or(Study::ANY_ITERATION.hi, |trips| {
                self.terms.range(trips.last).hi
            }),
        );
        let is_exact = study.trips.is_some_and(|trips| trips.is_exact);
        self.count_iterations(study.trips.map(|_| range.hi as u64 + 1));

        let iteration = self
            .terms
            .var(range, Deps::iteration(self.iterations.len()));
        let mut reached = study
            .trips
            .map_or(Cond::TRUE, |trips| self.terms.le(iteration, trips.last));
        let (id, head) = (self.trace.loops.len(), self.next_serial());
        let (first_access, first_barrier_site) =
            (self.trace.accesses.len(), self.trace.barrier_sites.len());
        let first_uniformity = self.trace.subgroup_uniformity.len();
        self.trace.loops.push(Loop {
            parent: self.current_loop,
            iteration,
            reached,
            is_exact,
            has_barrier: false,
        });
        self.current_loop = Some(id);
        self.iterations.push(iteration);
        self.forget_loads();
        let facts = self.terms.and(entry.facts, reached);
        let mut start = State {
            facts,
            interval: BarrierInterval::at(head),
            ..self.copy_of(&entry)?
        };
        self.enter_iteration(study, iteration, &mut start);
        self.forget_slots(&study.scratch, &mut start);
        let IterationExits {
            back,
            breaks,
            mut returns,
        } = self.run_iteration(frame, code, start)?;
        self.iterations.pop();
        self.current_loop = self.trace.loops[id].parent;
        self.forget_loads();

        let goes_round = self.terms.beyond(back.guard, entry.guard);
        if !is_exact {
            let (is_first, previous) = (
                self.terms.le(iteration, Term::ZERO),
                self.terms.offset(iteration, -1),
            );
            let came_round =
                Subst::new(self.terms, [(iteration, previous)]).cond(self.terms, goes_round);
            let started = self.terms.or(is_first, came_round);
            reached = self.terms.and(reached, started);
            self.trace.loops[id].reached = reached;
        }
        if let Some(&SubgroupUniformity { span, .. }) =
            self.trace.subgroup_uniformity.get(first_uniformity)
        {
            let context = Context {
                inside: Some(id),
                ..self.context(&back)
            };
            self.trace.subgroup_uniformity.push(SubgroupUniformity {
                context,
                span,
                values: Vec::new(),
                needs: Cond::TRUE,
            });
        }
        let mut head_interval = entry.interval.clone();
        if let Some(&BarrierSite { span, .. }) = self.trace.barrier_sites.get(first_barrier_site) {
            self.trace.loops[id].has_barrier = true;
            // One who leaves an iteration early would miss the barriers of the next.
            let context = Context {
                inside: Some(id),
                ..self.context(&back)
            };
            self.trace.barrier_sites.push(BarrierSite {
                context,
                span,
                address: None,
            });
            if back.guard != Cond::FALSE {
                let earlier = self
                    .terms
                    .var(range, Deps::iteration(self.iterations.len()));
                self.trace.loops.push(Loop {
                    parent: None,
                    iteration: earlier,
                    reached: Cond::TRUE,
                    is_exact: false,
                    has_barrier: false,
                });
                head_interval = entry.interval.at_loop_head(
                    self.terms,
                    &back.interval,
                    head,
                    iteration,
                    earlier,
                );
            }
        } else if let Some(termination) = study
            .termination
            .filter(|&found| found != Termination::Proved)
        {
            let context = Context {
                inside: Some(id),
                ..self.context(&back)
            };
            self.trace.open_loops.push(OpenLoop {
                context,
                span: code.span,
                termination,
                next_barrier_site: first_barrier_site,
            });
        }
        for access in &mut self.trace.accesses[first_access..] {
            access.interval.resolve(self.terms, head, &head_interval);
        }

        let last = match study.trips {
            Some(trips) if is_exact => trips.last,
            _ => self.arbitrary_in(range, self.terms.cond_deps(goes_round)),
        };
        let mut at_last = Subst::new(self.terms, [(iteration, last)]);
        self.gather(state, breaks);
        for exit in returns
            .iter_mut()
            .chain([&mut *state])
            .filter(|exit| exit.guard != Cond::FALSE)
        {
            self.spend(1 + study.slots.len(), code.span)?;
            exit.interval.resolve(self.terms, head, &head_interval);
            let facts = self.terms.and(exit.facts, reached);
            (exit.guard, exit.facts) = (
                at_last.cond(self.terms, exit.guard),
                at_last.cond(self.terms, facts),
            );
            exit.interval = exit.interval.substituted(self.terms, &mut at_last);
            for &slot in study.slots.iter().chain([&frame.result_slot]) {
                exit.slots[slot] = exit.slots[slot].substituted(self.terms, &mut at_last);
            }
            self.forget_slots(&study.scratch, exit);
        }
        if returns.is_empty() {
            self.reconverge(state, entry.guard);
        }
        frame.returns.extend(returns);
        Ok(())
    }
}
