//! Symbolic execution of naga's statements.

use super::loops::LoopCode;
use super::trace::BarrierSite;
use super::value::Symbolic;
use super::{AccessKind, BarrierInterval, ExecResult, Executor, Frame, State, TooBig};
use crate::aliasing;
use crate::ir::Body;
use crate::term::{Cond, Deps, Range, Term};
use naga::{
    AtomicFunction, Barrier, Block, Expression, Handle, Span, Statement, SwitchCase, SwitchValue,
};

const MAX_CALL_DEPTH: usize = 64;

impl<'a> Executor<'a> {
    pub(super) fn call(
        &mut self,
        body: Body<'a>,
        arguments: Vec<Symbolic<'a>>,
        state: &mut State<'a>,
        span: Span,
    ) -> ExecResult<Symbolic<'a>> {
        if self.call_depth == MAX_CALL_DEPTH {
            return Err(TooBig(
                span,
                format!("calls nest more than {MAX_CALL_DEPTH} deep"),
            ));
        }
        let (function, types) = (body.function, &self.ir.types);
        let (result_slot, entry_guard) = (state.slots.len(), state.guard);
        self.spend(1 + function.expressions.len() / 16, span)?;
        let values = vec![None; function.expressions.len()];
        let mut frame = Frame {
            body,
            arguments,
            values,
            result_slot,
            breaks: Vec::new(),
            continues: Vec::new(),
            returns: Vec::new(),
        };
        let nothing = match &function.result {
            Some(result) => self.zero(&types[result.ty.index()]),
            None => Symbolic::Bool(Cond::FALSE),
        };
        state.slots.push(nothing.clone());
        for (_, local) in function.local_variables.iter() {
            self.spend(1, span)?;
            state.slots.push(match local.init {
                Some(init) => self.value(&mut frame, init),
                None => self.zero(&types[local.ty.index()]),
            });
        }
        self.call_depth += 1;
        self.block(&mut frame, &function.body, state)?;
        self.call_depth -= 1;
        if self.call_depth > 0 {
            frame
                .returns
                .iter_mut()
                .chain([&mut *state])
                .for_each(|state| state.slots.truncate(result_slot + 1));
            self.gather(state, frame.returns);
            self.reconverge(state, entry_guard);
        }
        Ok(state
            .slots
            .pop()
            .filter(|_| state.guard != Cond::FALSE)
            .unwrap_or(nothing))
    }

    pub(super) fn block(
        &mut self,
        frame: &mut Frame<'a>,
        block: &'a Block,
        state: &mut State<'a>,
    ) -> ExecResult {
        for (statement, &span) in block.span_iter() {
            if state.guard == Cond::FALSE {
                break;
            }
            self.spend(1, span)?;
            self.statement(frame, statement, span, state)?;
        }
        Ok(())
    }

    fn statement(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &'a Statement,
        span: Span,
        state: &mut State<'a>,
    ) -> ExecResult {
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    self.spend(1, span)?;
                    frame.values[handle.index()] = Some(self.evaluate(frame, handle, state));
                }
            }
            Statement::Block(ref block) => self.block(frame, block, state)?,
            Statement::If {
                condition,
                ref accept,
                ref reject,
            } => {
                let cond = self.value(frame, condition).as_cond();
                self.branch(frame, cond, accept, reject, state)?;
            }
            Statement::Switch {
                selector,
                ref cases,
            } => self.switch(frame, selector, cases, state)?,
            Statement::Loop {
                ref body,
                ref continuing,
                break_if,
            } => self.run_loop(
                frame,
                LoopCode {
                    body,
                    continuing,
                    break_if,
                    span,
                },
                state,
            )?,
            Statement::Break => frame.breaks.push(state.leave()),
            Statement::Continue => frame.continues.push(state.leave()),
            Statement::Return { value } => {
                if let Some(value) = value {
                    state.slots[frame.result_slot] = self.value(frame, value);
                }
                frame.returns.push(state.leave());
            }
            Statement::ControlBarrier(barrier) => self.barrier(barrier, None, span, state),
            Statement::Store { pointer, value } => {
                let (pointer, value) = (self.value(frame, pointer), self.value(frame, value));
                self.store(&pointer, &value, span, state);
            }
            Statement::Atomic {
                pointer,
                fun,
                value,
                result,
            } => {
                let ty = &frame.body.types[result.unwrap_or(value).index()];
                let pointer = self.value(frame, pointer);
                let mut operands = vec![self.value(frame, value)];
                if let AtomicFunction::Exchange {
                    compare: Some(expected),
                } = fun
                {
                    operands.push(self.value(frame, expected));
                }
                let old = self.atomic(&pointer, fun, &operands, ty, span, state);
                if let Some(result) = result {
                    frame.values[result.index()] = Some(old);
                }
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let pointer = self.value(frame, pointer);
                self.barrier(
                    Barrier::WORK_GROUP,
                    Some(pointer.as_pointer().offset),
                    span,
                    state,
                );
                frame.values[result.index()] = Some(self.load(&pointer, span, state, true));
                self.barrier(Barrier::WORK_GROUP, None, span, state);
            }
            Statement::Call {
                function,
                ref arguments,
                result,
            } => {
                if aliasing::has_written_alias(self.ir, frame.body.function, function, arguments) {
                    self.not_covered(
                        span,
                        "a call that writes a variable under one of two names, which WGSL forbids,",
                    );
                }
                let arguments = arguments
                    .iter()
                    .map(|&argument| self.value(frame, argument))
                    .collect();
                let value = self.call(self.ir.body(function), arguments, state, span)?;
                if let Some(result) = result {
                    frame.values[result.index()] = Some(value);
                }
            }
            Statement::SubgroupBallot { result, .. }
            | Statement::SubgroupGather { result, .. }
            | Statement::SubgroupCollectiveOperation { result, .. }
            | Statement::SubgroupBallotFindBit { result, .. } => {
                frame.values[result.index()] = Some(self.havoc(&frame.body.types[result.index()]));
            }
            // A memory barrier alone orders nothing between invocations.
            Statement::DebugPrintf { .. } | Statement::MemoryBarrier(_) => {}
            Statement::ImageStore { .. } | Statement::ImageAtomic { .. } => {
                self.not_covered(span, "writing a texture")
            }
            Statement::CooperativeStore { target, data } => self.move_matrix(
                frame,
                data,
                &frame.body.types[target.index()],
                AccessKind::Write,
                span,
                state,
            ),
            Statement::RayQuery {
                fun: naga::RayQueryFunction::Proceed { result },
                ..
            } => {
                self.not_covered(span, "ray tracing");
                let found = self.arbitrary_in(Range::BOOL, Deps::IDS | Deps::DATA);
                frame.values[result.index()] =
                    Some(Symbolic::Bool(Cond::FALSE).with_token(self.terms, found));
            }
            Statement::RayQuery { .. }
            | Statement::RayPipelineFunction(_)
            | Statement::HitObject { .. }
            | Statement::Kill => {
                self.not_covered(span, "ray tracing");
            }
        }
        Ok(())
    }

    fn branch(
        &mut self,
        frame: &mut Frame<'a>,
        cond: Cond,
        accept: &'a Block,
        reject: &'a Block,
        state: &mut State<'a>,
    ) -> ExecResult {
        let entry_guard = state.guard;
        let cond = self.terms.beyond(cond, entry_guard);
        if cond == Cond::TRUE || cond == Cond::FALSE {
            return self.block(
                frame,
                if cond == Cond::TRUE { accept } else { reject },
                state,
            );
        }
        let mut taken = self.fork(state, cond)?;
        let guards = (taken.guard, state.guard);
        self.block(frame, accept, &mut taken)?;
        self.block(frame, reject, state)?;
        if taken.guard == Cond::FALSE || state.guard == Cond::FALSE {
            self.gather(state, vec![taken]);
        } else {
            let none_left = guards == (taken.guard, state.guard);
            let guard = if none_left {
                entry_guard
            } else {
                self.terms.or(taken.guard, state.guard)
            };
            *state = self.merge_on(cond, guard, taken, state);
        }
        Ok(())
    }

    fn switch(
        &mut self,
        frame: &mut Frame<'a>,
        selector: Handle<Expression>,
        cases: &'a [SwitchCase],
        state: &mut State<'a>,
    ) -> ExecResult {
        let selector = self.value(frame, selector).token(self.terms);
        self.spend(cases.len(), Span::UNDEFINED)?;
        let mut matches = |case: &SwitchCase| {
            let value = match case.value {
                SwitchValue::I32(value) => i128::from(value),
                SwitchValue::U32(value) => i128::from(value),
                SwitchValue::Default => return None,
            };
            let value = self.terms.constant(value);
            Some(self.terms.eq(selector, value))
        };
        let conds: Vec<Option<Cond>> = cases.iter().map(&mut matches).collect();
        let default = self.terms.all(
            &conds
                .iter()
                .flatten()
                .map(|&cond| !cond)
                .collect::<Vec<_>>(),
        );
        let entry = state.leave();
        let outer_breaks = std::mem::take(&mut frame.breaks);
        let jumps = frame.continues.len() + frame.returns.len();
        for (case, cond) in cases.iter().zip(conds) {
            let guard = self.terms.and(entry.guard, cond.unwrap_or(default));
            let chosen = State {
                guard,
                ..self.copy_of(&entry)?
            };
            self.gather(state, vec![chosen]);
            self.block(frame, &case.body, state)?;
            if !case.fall_through {
                frame.breaks.push(state.leave());
            }
        }
        let breaks = std::mem::replace(&mut frame.breaks, outer_breaks);
        self.gather(state, breaks);
        if jumps == frame.continues.len() + frame.returns.len() {
            self.reconverge(state, entry.guard);
        }
        Ok(())
    }

    /// `address` is that of a `workgroupUniformLoad`.
    fn barrier(
        &mut self,
        barrier: Barrier,
        address: Option<Term>,
        span: Span,
        state: &mut State<'a>,
    ) {
        if barrier == Barrier::SUB_GROUP {
            return self.not_covered(span, "`subgroupBarrier`");
        }
        self.forget_loads();
        if self.may_record::<BarrierSite>(size_of::<BarrierInterval>()) {
            self.trace.barrier_sites.push(BarrierSite {
                context: self.context(state),
                span,
                address,
            });
            let place = self.next_serial();
            for (is_storage, flag) in [(false, Barrier::WORK_GROUP), (true, Barrier::STORAGE)] {
                if barrier.contains(flag) {
                    state.interval.pass(is_storage, place, &self.iterations);
                }
            }
        }
    }
}
