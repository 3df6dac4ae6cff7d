//! Runs naga's statements in lockstep, for the lanes that reach them.
//!
//! A branch splits the active lanes, runs each side, and joins them again, as SIMT hardware does.
//! Each lane thus runs just the statements that it would run alone, in the same order. A branch on
//! an unknown value stops the run, so no lane takes a path that a device would not.

use super::control::LoopCode;
use super::memory::AtomicUpdate;
use super::value::Concrete;
use super::{Machine, RunResult, Stop};
use crate::ir::Body;
use crate::texel::TexelStore;
use naga::{
    AtomicFunction, Barrier, Block, Expression, Handle, RayQueryFunction, Span, Statement,
    SwitchCase, SwitchValue,
};
use std::mem::{replace, take};

/// The most memory that one expression or variable of one lane takes, unless it is a large
/// composite.
const VALUE_BYTES: u64 = 200;

/// A set of lanes, in ascending order.
pub type Active = Vec<usize>;

/// One call of a function, by all the lanes that make it together.
pub struct Frame<'a> {
    pub body: Body<'a>,
    /// The slot of the function's first local variable. It is the same in every lane.
    pub first_slot: usize,
    /// The arguments of each lane.
    pub arguments: Vec<Vec<Concrete<'a>>>,
    /// For each lane, the value of each expression that has been evaluated.
    pub values: Vec<Vec<Option<Concrete<'a>>>>,
    /// The value that each lane has returned.
    results: Vec<Concrete<'a>>,
    /// The lanes that have left the innermost loop or `switch`, and wait at its end.
    pub breaks: Active,
    /// The lanes that wait at the `continuing` block of the innermost loop.
    pub continues: Active,
}

impl<'a> Frame<'a> {
    pub fn set(&mut self, lane: usize, expression: Handle<Expression>, value: Concrete<'a>) {
        self.values[lane][expression.index()] = Some(value);
    }
}

/// Adds lanes to `active`, which must not hold them yet.
pub fn join(active: &mut Active, others: Active) {
    active.extend(others);
    active.sort_unstable();
}

impl<'a> Machine<'a> {
    /// Calls a function. `arguments` has an entry for each lane of `active`, in order. The results
    /// are indexed by lane.
    pub fn call(
        &mut self,
        body: Body<'a>,
        arguments: Vec<Vec<Concrete<'a>>>,
        active: &[usize],
    ) -> RunResult<Vec<Concrete<'a>>> {
        let function = body.function;
        let expression_count = function.expressions.len();
        let lane_count = active.last().map_or(0, |last| last + 1);
        let values_in_a_lane = expression_count + function.local_variables.len();
        let frame_bytes = VALUE_BYTES * (active.len() * values_in_a_lane) as u64;
        self.hold(frame_bytes)?;
        self.spend((lane_count / 8 + active.len() * (1 + expression_count / 8)) as u64)?;

        let first_slot = match active.first() {
            Some(&lane) => self.lanes[lane].slots.len(),
            None => 0,
        };
        let mut frame = Frame {
            body,
            first_slot,
            arguments: vec![Vec::new(); lane_count],
            values: vec![Vec::new(); lane_count],
            results: vec![Concrete::Unknown; lane_count],
            breaks: Vec::new(),
            continues: Vec::new(),
        };
        for (&lane, arguments) in active.iter().zip(arguments) {
            frame.arguments[lane] = arguments;
            frame.values[lane] = vec![None; expression_count];
            self.push_locals(&mut frame, lane)?;
        }
        self.block(&mut frame, &function.body, &mut active.to_vec())?;

        for &lane in active {
            self.lanes[lane].slots.truncate(first_slot);
        }
        self.bytes_held -= frame_bytes;
        Ok(frame.results)
    }

    fn push_locals(&mut self, frame: &mut Frame<'a>, lane: usize) -> RunResult {
        for (_, local) in frame.body.function.local_variables.iter() {
            let value = match local.init {
                Some(init) => self.value(frame, lane, init)?,
                None => self.zero(&self.ir.types[local.ty.index()])?,
            };
            self.lanes[lane].slots.push(value);
        }
        Ok(())
    }

    /// Runs a block. `active` then holds the lanes that reached its end.
    pub fn block(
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
            } => {
                let code = LoopCode {
                    body,
                    continuing,
                    break_if,
                    span,
                };
                self.run_loop(frame, code, active)?;
            }
            Statement::Break => frame.breaks.append(active),
            Statement::Continue => frame.continues.append(active),
            Statement::Return { value: None } => active.clear(),
            Statement::Return { value: Some(value) } => {
                for lane in take(active) {
                    frame.results[lane] = self.value(frame, lane, value)?;
                }
            }
            Statement::ControlBarrier(barrier) => self.barrier(barrier, span, active)?,
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.barrier(Barrier::WORK_GROUP, span, active)?;
                self.require_uniform_pointer(frame, pointer, span, active)?;
                for &lane in active.iter() {
                    let pointer = self.value(frame, lane, pointer)?;
                    let loaded = self.load(&pointer, lane, span)?;
                    frame.set(lane, result, loaded);
                }
                self.barrier(Barrier::WORK_GROUP, span, active)?;
            }
            Statement::Call {
                function,
                ref arguments,
                result,
            } => {
                self.call_statement(frame, self.ir.body(function), arguments, result, active)?;
            }
            Statement::SubgroupBallot { result, .. }
            | Statement::SubgroupGather { result, .. }
            | Statement::SubgroupCollectiveOperation { result, .. }
            | Statement::SubgroupBallotFindBit { result, .. } => {
                self.subgroup_operation(frame, statement, result, active)?;
            }
            _ => {
                for &lane in active.iter() {
                    self.statement_in_lane(frame, statement, span, lane)?;
                }
            }
        }
        Ok(())
    }

    fn call_statement(
        &mut self,
        frame: &mut Frame<'a>,
        callee: Body<'a>,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
        active: &mut Active,
    ) -> RunResult {
        self.spend((active.len() * arguments.len()) as u64)?;
        let mut arguments_of_lanes = Vec::with_capacity(active.len());
        for &lane in active.iter() {
            let mut values = Vec::with_capacity(arguments.len());
            for &argument in arguments {
                values.push(self.value(frame, lane, argument)?);
            }
            arguments_of_lanes.push(values);
        }
        let mut results = self.call(callee, arguments_of_lanes, active)?;
        // A lane that loops for ever in the callee does not come back.
        active.retain(|&lane| self.lanes[lane].endless_loop.is_none());
        if let Some(result) = result {
            for &lane in active.iter() {
                frame.set(lane, result, take(&mut results[lane]));
            }
        }
        Ok(())
    }

    /// Runs, for one lane, a statement in which lanes do not wait for each other.
    fn statement_in_lane(
        &mut self,
        frame: &mut Frame<'a>,
        statement: &Statement,
        span: Span,
        lane: usize,
    ) -> RunResult {
        match *statement {
            Statement::Emit(ref range) => {
                for expression in range.clone() {
                    // Larger values pay for themselves where they are built.
                    let scalars = frame.body.types[expression.index()].scalars.min(16);
                    self.spend(1 + scalars / 2)?;
                    let value = self.evaluate(frame, lane, expression)?;
                    frame.set(lane, expression, value);
                }
            }
            Statement::Store { pointer, value } => {
                let pointer = self.value(frame, lane, pointer)?;
                let value = self.value(frame, lane, value)?;
                self.store(&pointer, value, lane, span)?;
            }
            Statement::Atomic {
                pointer,
                fun: function,
                value,
                result,
            } => {
                let pointer = self.value(frame, lane, pointer)?;
                let operand = self.value(frame, lane, value)?;
                let expected = match function {
                    AtomicFunction::Exchange {
                        compare: Some(compare),
                    } => Some(self.value(frame, lane, compare)?),
                    _ => None,
                };
                let update = AtomicUpdate {
                    function,
                    operand,
                    expected,
                };
                let old = self.atomic(&pointer, update, lane, span)?;
                if let Some(result) = result {
                    frame.set(lane, result, old);
                }
            }
            Statement::CooperativeStore { target, data } => {
                for element in self.share_of_matrix(frame, lane, data, target)? {
                    self.store(&element, Concrete::Unknown, lane, span)?;
                }
            }
            Statement::ImageStore { .. } | Statement::ImageAtomic { .. } => {
                self.store_texel(frame, lane, TexelStore::of(statement, span))?;
            }
            // The scene is empty, so a ray query has no candidates.
            Statement::RayQuery {
                fun: RayQueryFunction::Proceed { result },
                ..
            } => frame.set(lane, result, Concrete::Bool(false)),
            Statement::MemoryBarrier(_)
            | Statement::DebugPrintf { .. }
            | Statement::RayQuery { .. } => {}
            _ => return Err(Stop::UNKNOWN),
        }
        Ok(())
    }

    /// Takes the lanes for which `condition` holds out of `active`, and returns them.
    pub fn split(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Handle<Expression>,
        active: &mut Active,
    ) -> RunResult<Active> {
        let mut taken = Vec::new();
        for lane in take(active) {
            match self.value(frame, lane, condition)? {
                Concrete::Bool(true) => taken.push(lane),
                Concrete::Bool(false) => active.push(lane),
                _ => return Err(Stop::UNKNOWN),
            }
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
        let mut lanes_of_cases = vec![Vec::new(); cases.len()];
        for lane in take(active) {
            let selector = self.known_integer(frame, lane, selector)?;
            let case = selected_case(cases, selector).ok_or(Stop::UNKNOWN)?;
            lanes_of_cases[case].push(lane);
        }
        let outer_breaks = take(&mut frame.breaks);
        for (case, lanes) in cases.iter().zip(lanes_of_cases) {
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

/// Returns the index of the case that matches `selector`, or else that of the default.
fn selected_case(cases: &[SwitchCase], selector: i128) -> Option<usize> {
    let matching = cases.iter().position(|case| match case.value {
        SwitchValue::I32(value) => selector == value.into(),
        SwitchValue::U32(value) => selector == value.into(),
        SwitchValue::Default => false,
    });
    let is_default = |case: &SwitchCase| case.value == SwitchValue::Default;
    matching.or_else(|| cases.iter().position(is_default))
}
