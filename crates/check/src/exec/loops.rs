//! Loops: the choice between unrolling and summarising, and complete unrolling.
//!
//! Every loop is first analysed (`induction.rs`). A short one whose variables have no closed form
//! is then unrolled, and any other is run once for a symbolic iteration (`loop_summary.rs`).
//!
//! Unrolling is exact, because it counts only if it ends with a back edge that no invocation can
//! take. If it reaches its limit first, what it recorded is thrown away and the loop is summarised.

use super::induction::{LoopAnalysis, StoredSlots};
use super::pointer::Target;
use super::trace::CountedLoop;
use super::value::Symbolic;
use super::{ExecResult, Executor, Frame, State, TooBig, Unrolling};
use crate::ir::{Root, statements};
use crate::term::{Deps, Term};
use naga::{Block, Expression, Handle, Span};
use std::mem::{replace, take};

/// The most iterations that are unrolled. They are enough for a variable that doubles or halves
/// through a whole word, and for short arrays.
const MAX_UNROLLED_ITERATIONS: u64 = 65;
/// The most copies of one statement that unrolling may make, over all the loops around it.
const MAX_COPIES: u64 = 1_100;
/// Unrolling stops once it has made terms deeper than this, as the rounds of a CRC or a hash do. The
/// solver could do nothing with them.
const MAX_UNROLLED_DEPTH: u32 = 600;
/// The trip count that is expected where none is known. A loop with no closed form mostly halves or
/// doubles, and so is soon over.
const LIKELY_TRIP_COUNT: u64 = 8;
/// Looking at this many statements or slots counts as one step.
const ITEMS_PER_STEP: usize = 4;

/// The parts of a naga `Loop` statement.
#[derive(Clone, Copy)]
pub struct LoopCode<'a> {
    pub body: &'a Block,
    pub continuing: &'a Block,
    pub break_if: Option<Handle<Expression>>,
    pub span: Span,
}

/// The ways out of an iteration.
pub struct IterationExits<'a> {
    /// The state on the back edge, which starts the next iteration.
    pub back: State<'a>,
    pub breaks: Vec<State<'a>>,
    pub returns: Vec<State<'a>>,
}

impl<'a> Executor<'a> {
    pub(super) fn run_loop(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        state: &mut State<'a>,
    ) -> ExecResult {
        if self.iterations.len() == Deps::MAX_LOOPS {
            let reason = format!("loops nest more than {} deep", Deps::MAX_LOOPS);
            return Err(TooBig {
                span: code.span,
                reason,
            });
        }
        // Finding the variables of the loop reads all of it, and all the function's variables.
        let size = statements(vec![code.body, code.continuing]).count() + state.slots.len();
        self.spend(size / ITEMS_PER_STEP, code.span)?;
        let slots = self.stored_slots(frame, code);
        self.note_writes_in(frame, code);
        let analysis = self.analyse_loop(frame, code, slots, state)?;

        let most_iterations = analysis.trip_count.map(|count| count.most(self.terms));
        if self.should_unroll(code, &analysis, most_iterations) {
            let expected = most_iterations.unwrap_or(LIKELY_TRIP_COUNT);
            if self.unroll(frame, code, state, expected)? {
                return Ok(());
            }
            self.unrolls_badly.insert(code.body);
        }
        self.summarise(frame, code, &analysis, state)
    }

    fn should_unroll(
        &self,
        code: LoopCode,
        analysis: &LoopAnalysis,
        most_iterations: Option<u64>,
    ) -> bool {
        let is_bad = self.unrolls_badly.contains(&std::ptr::from_ref(code.body));
        if is_bad || self.strategy.unrolling == Unrolling::None {
            return false;
        }
        let Some(iterations) = most_iterations else {
            return analysis.gains_by_unrolling;
        };
        let is_short =
            iterations <= MAX_UNROLLED_ITERATIONS && iterations * self.copies <= MAX_COPIES;
        is_short && (analysis.gains_by_unrolling || self.strategy.unrolling == Unrolling::All)
    }

    fn stored_slots(&self, frame: &Frame<'a>, code: LoopCode) -> StoredSlots {
        let blocks = [code.body, code.continuing];
        let roots = self.ir.stored_roots(frame.body.function, &blocks);
        let mut slots: Vec<usize> = roots
            .into_iter()
            .filter_map(|root| self.slot_of(frame, root))
            .collect();
        slots.sort_unstable();
        slots.dedup();
        let inner = declared_from(frame, code.body);
        let (scratch, carried) = slots
            .into_iter()
            .partition(|slot| inner.binary_search(slot).is_ok());
        StoredSlots { carried, scratch }
    }

    /// Returns the slot of a variable, or the one that a pointer argument leads into.
    fn slot_of(&self, frame: &Frame<'a>, root: Root) -> Option<usize> {
        match root {
            Root::Local(local) => Some(frame.local_slot(local)),
            Root::Global(global) => Some(self.private_slots[&global]),
            Root::Argument(at) => match &frame.arguments[at] {
                Symbolic::Pointer(pointer) if let Target::Slot(slot) = pointer.root => Some(slot),
                _ => None,
            },
        }
    }

    /// Gives each of `slots` an arbitrary value.
    pub(super) fn havoc_slots(&mut self, slots: &[usize], state: &mut State<'a>) {
        for &slot in slots {
            if self.terms.budget.is_spent() {
                return;
            }
            state.slots[slot] = self.arbitrary_like(&state.slots[slot], Deps::IDS | Deps::DATA);
        }
    }

    /// Runs the loop's body and its `continuing` block once, from `state`.
    pub(super) fn run_iteration(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        mut state: State<'a>,
    ) -> ExecResult<IterationExits<'a>> {
        let outer_breaks = take(&mut frame.breaks);
        let outer_continues = take(&mut frame.continues);
        let outer_returns = take(&mut frame.returns);
        self.block(frame, code.body, &mut state)?;
        let continues = replace(&mut frame.continues, outer_continues);
        self.gather(&mut state, continues);
        self.block(frame, code.continuing, &mut state)?;
        if let Some(condition) = code.break_if
            && !state.is_dead()
        {
            let cond = self.value(frame, condition).as_cond();
            frame.breaks.push(self.fork(&mut state, cond)?);
        }
        Ok(IterationExits {
            back: state,
            breaks: replace(&mut frame.breaks, outer_breaks),
            returns: replace(&mut frame.returns, outer_returns),
        })
    }

    /// Unrolls the loop, and returns whether it ended within the limit. If it did not, `state` and
    /// the obligations in the trace are as they were.
    fn unroll(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        state: &mut State<'a>,
        expected_iterations: u64,
    ) -> ExecResult<bool> {
        let mark = self.trace.mark();
        let outer_copies = self.copies;
        let max_depth = self.terms.deepest().max(MAX_UNROLLED_DEPTH);
        self.copies *= expected_iterations;
        let mut head = self.copy_of(state)?;
        let mut breaks = Vec::new();
        let mut returns = Vec::new();
        let mut iterations = 0;
        while !head.is_dead()
            && iterations < MAX_UNROLLED_ITERATIONS
            && self.copies <= MAX_COPIES * LIKELY_TRIP_COUNT
            && self.terms.deepest() <= max_depth
        {
            let exits = self.run_iteration(frame, code, head)?;
            head = exits.back;
            breaks.extend(exits.breaks);
            returns.extend(exits.returns);
            iterations += 1;
        }
        self.copies = outer_copies;
        if !head.is_dead() {
            self.trace.cut_back(mark);
            return Ok(false);
        }

        let last = self.terms.constant(i128::from(iterations) - 1);
        self.count_iterations(Some(last));
        let entry_path_condition = state.leave().path_condition;
        self.gather(state, breaks);
        if returns.is_empty() {
            self.reconverge(state, entry_path_condition);
        }
        frame.returns.extend(returns);
        Ok(true)
    }

    /// Adds a loop to the trace's bound on iterations, by an iteration after which no other starts.
    /// `None` stands for a loop that may not end.
    pub(super) fn count_iterations(&mut self, last: Option<Term>) {
        if let Some(last) = last
            && self.may_record::<CountedLoop>(0)
        {
            let inside = self.current_loop;
            self.trace.counted_loops.push(CountedLoop { inside, last });
        }
        let most_iterations = last.map(|last| (self.terms.range(last).hi + 1) as u64);
        let passes = self.trace.passes(self.terms, self.current_loop);
        self.trace.max_iterations = match (self.trace.max_iterations, most_iterations) {
            (Some(so_far), Some(each)) => Some(so_far.saturating_add(each.saturating_mul(passes))),
            _ => None,
        };
    }
}

/// Returns the slots, in order, of the variables declared in a loop's body or later, which carry
/// nothing from iteration to iteration. Their values are havocked, not assumed, so a wrong answer
/// could only lose a proof.
fn declared_from(frame: &Frame<'_>, body: &Block) -> Vec<usize> {
    let start_of = |span: Span| span.to_range().map(|range| range.start);
    let body_start = body
        .span_iter()
        .filter_map(|(_, &span)| start_of(span))
        .min()
        .unwrap_or(usize::MAX);
    let locals = &frame.body.function.local_variables;
    let mut slots = Vec::new();
    for (local, _) in locals.iter() {
        if start_of(locals.get_span(local)).is_some_and(|start| start >= body_start) {
            slots.push(frame.local_slot(local.index()));
        }
    }
    slots
}
