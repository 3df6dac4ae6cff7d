//! Symbolic execution of naga's statements.
//!
//! The match over statements is exhaustive, so none is passed over by accident. Each is modelled,
//! gives an arbitrary result, or is recorded as not covered by the proof.

use super::loops::LoopCode;
use super::memory::LoadKind;
use super::trace::BarrierSite;
use super::value::Symbolic;
use super::{AccessKind, BarrierInterval, ExecResult, Executor, Frame, State};
use crate::aliasing;
use crate::term::{Cond, Deps, Range, Term};
use crate::texel::TexelStore;
use naga::{AtomicFunction, Barrier, Block, Expression, Function, Handle, Span, Statement};

impl<'a> Executor<'a> {
    pub(super) fn block(
        &mut self,
        frame: &mut Frame<'a>,
        block: &'a Block,
        state: &mut State<'a>,
    ) -> ExecResult {
        for (statement, &span) in block.span_iter() {
            if state.is_dead() {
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
                    let first_index = self.trace.indices.len();
                    frame.values[handle.index()] = Some(self.evaluate(frame, handle, state));
                    if self.recording {
                        self.note_selection(frame, handle, first_index, state);
                    }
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
            } => {
                let code = LoopCode {
                    body,
                    continuing,
                    break_if,
                    span,
                };
                self.run_loop(frame, code, state)?;
            }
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
                let pointer = self.value(frame, pointer);
                let value = self.value(frame, value);
                self.store(pointer.as_pointer(), &value, span, state);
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
                if let AtomicFunction::Exchange { compare } = fun
                    && let Some(expected) = compare
                {
                    operands.push(self.value(frame, expected));
                }
                let old = self.atomic(pointer.as_pointer(), fun, &operands, ty, span, state);
                if let Some(result) = result {
                    frame.values[result.index()] = Some(old);
                }
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let pointer = self.value(frame, pointer);
                let pointer = pointer.as_pointer();
                self.barrier(Barrier::WORK_GROUP, Some(pointer.offset), span, state);
                let value = self.load(pointer, LoadKind::WorkgroupUniform, span, state);
                frame.values[result.index()] = Some(value);
                self.barrier(Barrier::WORK_GROUP, None, span, state);
            }
            Statement::Call {
                function,
                ref arguments,
                result,
            } => {
                let value = self.call_from(frame, function, arguments, span, state)?;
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
                self.store_texel(frame, TexelStore::of(statement, span), state);
            }
            Statement::CooperativeStore { target, data } => {
                let ty = &frame.body.types[target.index()];
                self.move_matrix(frame, data, ty, AccessKind::Write, span, state);
            }
            Statement::RayQuery {
                fun: naga::RayQueryFunction::Proceed { result },
                ..
            } => {
                self.not_covered(span, "ray tracing");
                let found = self.arbitrary_in(Range::BOOL, Deps::IDS | Deps::DATA);
                let found = Symbolic::Bool(Cond::FALSE).with_token(self.terms, found);
                frame.values[result.index()] = Some(found);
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

    /// Calls `callee` with arguments that are expressions of the caller's `frame`.
    fn call_from(
        &mut self,
        frame: &mut Frame<'a>,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
        span: Span,
        state: &mut State<'a>,
    ) -> ExecResult<Symbolic<'a>> {
        if aliasing::has_written_alias(self.ir, frame.body.function, callee, arguments) {
            let what = "a call that writes a variable under one of two names, which WGSL forbids,";
            self.not_covered(span, what);
        }
        let arguments = arguments
            .iter()
            .map(|&argument| self.value(frame, argument))
            .collect();
        self.call(self.ir.body(callee), arguments, state, span)
    }

    /// Records a barrier site, and starts a new barrier interval. `address` is the byte offset that
    /// a `workgroupUniformLoad` reads.
    fn barrier(
        &mut self,
        barrier: Barrier,
        address: Option<Term>,
        span: Span,
        state: &mut State<'a>,
    ) {
        self.forget_loads();
        if self.may_record::<BarrierSite>(size_of::<BarrierInterval>()) {
            self.trace.barrier_sites.push(BarrierSite {
                context: self.context(state),
                span,
                address,
                is_for_subgroup: barrier == Barrier::SUB_GROUP,
            });
            let site = self.next_serial();
            state.interval.pass(barrier, site, &self.iterations);
        }
    }
}
