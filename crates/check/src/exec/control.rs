//! Calls, branches and switches, by inlining and predicated execution.
//!
//! Every arm runs with its own condition added to the path condition. A jump takes its state out of
//! the flow and leaves it in the frame, and the construct that it jumps to merges it in again. The
//! path conditions of the waiting states and of the running one therefore exclude each other, and
//! cover every path.

use super::value::Symbolic;
use super::{ExecResult, Executor, Frame, State, TooBig};
use crate::ir::Body;
use crate::term::{Cond, Term};
use naga::{Block, Expression, Handle, Span, SwitchCase, SwitchValue};

const MAX_CALL_DEPTH: usize = 64;
/// Making room for the values of this many expressions counts as one step.
const EXPRESSIONS_PER_STEP: usize = 16;

impl<'a> Executor<'a> {
    /// Runs a function in `state`, and returns its result.
    pub(super) fn call(
        &mut self,
        body: Body<'a>,
        arguments: Vec<Symbolic<'a>>,
        state: &mut State<'a>,
        span: Span,
    ) -> ExecResult<Symbolic<'a>> {
        if self.call_depth == MAX_CALL_DEPTH {
            let reason = format!("calls nest more than {MAX_CALL_DEPTH} deep");
            return Err(TooBig { span, reason });
        }
        let function = body.function;
        let entry_path_condition = state.path_condition;
        self.spend(1 + function.expressions.len() / EXPRESSIONS_PER_STEP, span)?;
        let mut frame = Frame {
            body,
            arguments,
            values: vec![None; function.expressions.len()],
            result_slot: state.slots.len(),
            breaks: Vec::new(),
            continues: Vec::new(),
            returns: Vec::new(),
            selected_loads: Default::default(),
        };
        let blank_result = match &function.result {
            Some(result) => self.zero(&self.ir.types[result.ty.index()]),
            None => Symbolic::Bool(Cond::FALSE),
        };
        state.slots.push(blank_result.clone());
        self.declare_locals(&mut frame, state, span)?;

        self.call_depth += 1;
        self.block(&mut frame, &function.body, state)?;
        self.call_depth -= 1;

        // Nothing follows the entry point, so its returns need not be merged.
        if self.call_depth > 0 {
            for exit in frame.returns.iter_mut().chain([&mut *state]) {
                exit.slots.truncate(frame.result_slot + 1);
            }
            self.gather(state, frame.returns);
            self.reconverge(state, entry_path_condition);
        }
        match state.slots.pop() {
            Some(result) if !state.is_dead() => Ok(result),
            _ => Ok(blank_result),
        }
    }

    /// Gives each local variable a slot that holds its initial value.
    fn declare_locals(
        &mut self,
        frame: &mut Frame<'a>,
        state: &mut State<'a>,
        span: Span,
    ) -> ExecResult {
        for (_, local) in frame.body.function.local_variables.iter() {
            self.spend(1, span)?;
            let initial = match local.init {
                Some(init) => self.value(frame, init),
                None => self.zero(&self.ir.types[local.ty.index()]),
            };
            state.slots.push(initial);
        }
        Ok(())
    }

    pub(super) fn branch(
        &mut self,
        frame: &mut Frame<'a>,
        cond: Cond,
        accept: &'a Block,
        reject: &'a Block,
        state: &mut State<'a>,
    ) -> ExecResult {
        let entry_path_condition = state.path_condition;
        let cond = self.terms.beyond(cond, entry_path_condition);
        if cond == Cond::TRUE {
            return self.block(frame, accept, state);
        }
        if cond == Cond::FALSE {
            return self.block(frame, reject, state);
        }

        let mut taken = self.fork(state, cond)?;
        let accept_path_condition = taken.path_condition;
        let reject_path_condition = state.path_condition;
        self.block(frame, accept, &mut taken)?;
        self.block(frame, reject, state)?;
        if taken.is_dead() || state.is_dead() {
            self.gather(state, vec![taken]);
            return Ok(());
        }
        let has_no_jump = taken.path_condition == accept_path_condition
            && state.path_condition == reject_path_condition;
        let path_condition = if has_no_jump {
            entry_path_condition
        } else {
            self.terms.or(taken.path_condition, state.path_condition)
        };
        *state = self.merge_on(cond, path_condition, taken, state);
        Ok(())
    }

    pub(super) fn switch(
        &mut self,
        frame: &mut Frame<'a>,
        selector: Handle<Expression>,
        cases: &'a [SwitchCase],
        state: &mut State<'a>,
    ) -> ExecResult {
        let selector = self.value(frame, selector).token(self.terms);
        self.spend(cases.len(), Span::UNDEFINED)?;
        let matches: Vec<Option<Cond>> = cases
            .iter()
            .map(|case| self.case_matches(selector, case))
            .collect();
        let mismatches: Vec<Cond> = matches.iter().flatten().map(|&cond| !cond).collect();
        let none_matches = self.terms.all(&mismatches);

        let entry = state.leave();
        let outer_breaks = std::mem::take(&mut frame.breaks);
        let jumps_before = frame.continues.len() + frame.returns.len();
        for (case, cond) in cases.iter().zip(matches) {
            let path_condition = self
                .terms
                .and(entry.path_condition, cond.unwrap_or(none_matches));
            let chosen = State {
                path_condition,
                ..self.copy_of(&entry)?
            };
            // `state` holds whatever has fallen through from the case before.
            self.gather(state, vec![chosen]);
            self.block(frame, &case.body, state)?;
            if !case.fall_through {
                frame.breaks.push(state.leave());
            }
        }
        let breaks = std::mem::replace(&mut frame.breaks, outer_breaks);
        self.gather(state, breaks);
        if jumps_before == frame.continues.len() + frame.returns.len() {
            self.reconverge(state, entry.path_condition);
        }
        Ok(())
    }

    /// Returns the condition that `selector` has the case's value, or `None` for the default case.
    fn case_matches(&mut self, selector: Term, case: &SwitchCase) -> Option<Cond> {
        let value = match case.value {
            SwitchValue::I32(value) => i128::from(value),
            SwitchValue::U32(value) => i128::from(value),
            SwitchValue::Default => return None,
        };
        let value = self.terms.constant(value);
        Some(self.terms.eq(selector, value))
    }
}
