//! Concrete execution of naga's statements, for the lanes that reach them.

use super::control::LoopCode;
use super::number::Concrete;
use super::{Machine, RunResult, Stop};
use crate::ir::Body;
use naga::{
    AtomicFunction, Barrier, Block, Expression, Handle, Span, Statement, SwitchCase, SwitchValue,
};
use std::mem::{replace, take};

/// The most that one expression or variable of one lane takes, unless it is a large composite.
const VALUE_BYTES: u64 = 200;

/// Lanes, in ascending order.
pub type Active = Vec<usize>;

pub struct Frame<'a> {
    pub body: Body<'a>,
    pub first_slot: usize,
    /// These three are by lane.
    pub arguments: Vec<Vec<Concrete<'a>>>,
    pub values: Vec<Vec<Option<Concrete<'a>>>>,
    results: Vec<Concrete<'a>>,
    pub breaks: Active,
    pub continues: Active,
}

pub fn join(active: &mut Active, others: Active) {
    active.extend(others);
    active.sort_unstable();
}

impl<'a> Machine<'a> {
    /// Takes the arguments of each active lane, and gives the results by lane.
    pub(super) fn call(
        &mut self,
        body: Body<'a>,
        arguments: Vec<Vec<Concrete<'a>>>,
        active: &[usize],
    ) -> RunResult<Vec<Concrete<'a>>> {
        let function = body.function;
        let width = active.last().map_or(0, |last| last + 1);
        let frame_bytes = VALUE_BYTES
            * (active.len() * (function.expressions.len() + function.local_variables.len())) as u64;
        self.hold(frame_bytes)?;
        self.spend((width / 8 + active.len() * (1 + function.expressions.len() / 8)) as u64)?;
        let first_slot = active
            .first()
            .map_or(0, |&lane| self.lanes[lane].slots.len());
        let mut frame = Frame {
            body,
            first_slot,
            arguments: vec![Vec::new(); width],
            values: vec![Vec::new(); width],
            results: vec![Concrete::Unknown; width],
            breaks: Vec::new(),
            continues: Vec::new(),
        };
        for (&lane, arguments) in active.iter().zip(arguments) {
            (frame.arguments[lane], frame.values[lane]) =
                (arguments, vec![None; function.expressions.len()]);
            for (_, local) in function.local_variables.iter() {
                let value = match local.init {
                    Some(init) => self.value(&mut frame, lane, init)?,
                    None => self.zero(&self.ir.types[local.ty.index()])?,
                };
                self.lanes[lane].slots.push(value);
            }
        }
        self.block(&mut frame, &function.body, &mut active.to_vec())?;
        active
            .iter()
            .for_each(|&lane| self.lanes[lane].slots.truncate(first_slot));
        self.bytes_held -= frame_bytes;
        Ok(frame.results)
    }

    pub(super) fn block(
        &mut self,
        frame: &mut Frame<'a>,
        block: &'a Block,
        active: &mut Active,
    ) -> RunResult {
        for (statement, &span) in block.span_iter() {
            if active.is_empty() {
                break;
            }
            self.spend(active.len() as u64)?;
            self.statement(frame, statement, span, active)?;
        }
        Ok(())
    }

    fn statement(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &'a Statement,
        span: Span,
        active: &mut Active,
    ) -> RunResult {
        match *statement {
            Statement::Block(ref block) => self.block(frame, block, active)?,
            Statement::If {
                condition,
                ref accept,
                ref reject,
            } => {
                let mut taken = self.split(frame, condition, active)?;
                self.block(frame, accept, &mut taken)?;
                self.block(frame, reject, active)?;
                join(active, taken);
            }
            Statement::Switch {
                selector,
                ref cases,
            } => self.switch(frame, selector, cases, active)?,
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
                active,
            )?,
            Statement::Break => frame.breaks.append(active),
            Statement::Continue => frame.continues.append(active),
            Statement::Return { value } => {
                for lane in take(active) {
                    frame.results[lane] = value.map_or(Ok(Concrete::Unknown), |value| {
                        self.value(frame, lane, value)
                    })?;
                }
            }
            Statement::ControlBarrier(barrier) => self.barrier(barrier, span, active)?,
            Statement::WorkGroupUniformLoad { pointer, .. } => {
                self.barrier(Barrier::WORK_GROUP, span, active)?;
                self.require_one_address(frame, pointer, span, active)?;
                active
                    .iter()
                    .try_for_each(|&lane| self.simple_statement(frame, statement, span, lane))?;
                self.barrier(Barrier::WORK_GROUP, span, active)?;
            }
            Statement::Call {
                function,
                ref arguments,
                result,
            } => {
                self.spend((active.len() * arguments.len()) as u64)?;
                let of_lane = |&lane: &usize| {
                    arguments
                        .iter()
                        .map(|&argument| self.value(frame, lane, argument))
                        .collect()
                };
                let arguments = active.iter().map(of_lane).collect::<RunResult<_>>()?;
                let mut results = self.call(self.ir.body(function), arguments, active)?;
                active.retain(|&lane| self.lanes[lane].endless_loop.is_none());
                if let Some(result) = result {
                    active.iter().for_each(|&lane| {
                        frame.values[lane][result.index()] = Some(take(&mut results[lane]))
                    });
                }
            }
            Statement::SubgroupBallot { result, .. }
            | Statement::SubgroupGather { result, .. }
            | Statement::SubgroupCollectiveOperation { result, .. }
            | Statement::SubgroupBallotFindBit { result, .. } => {
                self.subgroup_operation(frame, statement, result, active)?
            }
            _ => active
                .iter()
                .try_for_each(|&lane| self.simple_statement(frame, statement, span, lane))?,
        }
        Ok(())
    }

    /// A statement in which lanes do not meet.
    fn simple_statement(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &Statement,
        span: Span,
        lane: usize,
    ) -> RunResult {
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    self.spend(1 + frame.body.types[handle.index()].scalars.min(16) / 2)?;
                    frame.values[lane][handle.index()] = Some(self.evaluate(frame, lane, handle)?);
                }
            }
            Statement::Store { pointer, value } => {
                let (pointer, value) = (
                    self.value(frame, lane, pointer)?,
                    self.value(frame, lane, value)?,
                );
                self.store(&pointer, value, lane, span)?;
            }
            Statement::Atomic {
                pointer,
                fun,
                value,
                result,
            } => {
                let (pointer, value) = (
                    self.value(frame, lane, pointer)?,
                    self.value(frame, lane, value)?,
                );
                let expected = match fun {
                    AtomicFunction::Exchange {
                        compare: Some(compare),
                    } => Some(self.value(frame, lane, compare)?),
                    _ => None,
                };
                let old = self.atomic(&pointer, fun, value, expected, lane, span)?;
                if let Some(result) = result {
                    frame.values[lane][result.index()] = Some(old);
                }
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let pointer = self.value(frame, lane, pointer)?;
                frame.values[lane][result.index()] = Some(self.load(&pointer, lane, span)?);
            }
            Statement::CooperativeStore { target, data } => {
                for element in self.share_of_matrix(frame, lane, data, target)? {
                    self.store(&element, Concrete::Unknown, lane, span)?;
                }
            }
            Statement::MemoryBarrier(_)
            | Statement::DebugPrintf { .. }
            | Statement::ImageStore { .. }
            | Statement::ImageAtomic { .. } => {}
            _ => return Err(Stop::UNKNOWN),
        }
        Ok(())
    }

    /// Takes the lanes for which `condition` holds out of `active`.
    pub(super) fn split(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Handle<Expression>,
        active: &mut Active,
    ) -> RunResult<Active> {
        let mut taken = Vec::new();
        for lane in take(active) {
            let Concrete::Bool(holds) = self.value(frame, lane, condition)? else {
                return Err(Stop::UNKNOWN);
            };
            if holds { &mut taken } else { &mut *active }.push(lane);
        }
        Ok(taken)
    }

    fn switch(
        &mut self,
        frame: &mut Frame<'a>,
        selector: Handle<Expression>,
        cases: &'a [SwitchCase],
        active: &mut Active,
    ) -> RunResult {
        self.spend((cases.len() * (8 + active.len()) / 8) as u64)?;
        let mut chosen = vec![Vec::new(); cases.len()];
        for lane in take(active) {
            let selector = self
                .value(frame, lane, selector)?
                .as_int()
                .ok_or(Stop::UNKNOWN)?;
            let matching = cases.iter().position(|case| match case.value {
                SwitchValue::I32(value) => selector == value.into(),
                SwitchValue::U32(value) => selector == value.into(),
                SwitchValue::Default => false,
            });
            chosen[matching
                .or_else(|| {
                    cases
                        .iter()
                        .position(|case| case.value == SwitchValue::Default)
                })
                .ok_or(Stop::UNKNOWN)?]
            .push(lane);
        }
        let outer_breaks = take(&mut frame.breaks);
        for (case, lanes) in cases.iter().zip(chosen) {
            join(active, lanes);
            self.block(frame, &case.body, active)?;
            if !case.fall_through {
                frame.breaks.append(active);
            }
        }
        join(active, replace(&mut frame.breaks, outer_breaks));
        Ok(())
    }
}
