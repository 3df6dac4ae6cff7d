//! The instructions that move elements of any type, or only view them.

use super::Run;
use super::chains::signed;
use super::checks::Check;
use crate::Result;
use crate::data::{DeviceTensor, Stored, each_storage};
use crate::ir::{self, Instruction, Op, Purpose};
use wgsure::{Slice, Tensor, array, sort};

fn slice_of(run: ir::Run) -> Slice {
    let last = run
        .first
        .wrapping_add_signed((run.count - 1) as isize * run.step);
    Slice::from(run.first.min(last)..=run.first.max(last)).step(run.step)
}

impl Run<'_> {
    pub(super) fn movement(&mut self, instruction: &Instruction) -> Result<DeviceTensor> {
        let gpu = &self.context.gpu;
        match instruction.op {
            Op::Iota => return Ok(gpu.arange(0, instruction.len() as i32, 1)?.into()),
            Op::Positions => {
                let mask = self.operand(instruction, 0)?.typed::<i32>()?;
                let (positions, _) =
                    array::compact(&gpu.arange(0, mask.len() as i32, 1)?, mask.ne(0))?;
                return Ok(positions.first_rows(instruction.len())?.into());
            }
            Op::Take { axis, purpose } => self.note_lookup(instruction, axis, purpose)?,
            Op::TakeAlong { axis } => self.note_lookup(instruction, axis, Purpose::Lookup)?,
            _ => {}
        }
        each_storage!(self.operand(instruction, 0)?, |first| self
            .moved(instruction, first))
    }

    fn note_lookup(
        &mut self,
        instruction: &Instruction,
        axis: usize,
        purpose: Purpose,
    ) -> Result<()> {
        self.checks.push(Check {
            node: self.graph.nodes[instruction.node].name.clone(),
            indices: self.operand(instruction, 1)?.clone(),
            size: self.instruction(instruction.operands[0]).shape[axis],
            purpose,
        });
        Ok(())
    }

    /// `first` is the instruction's first operand.
    fn moved<T: Stored>(
        &self,
        instruction: &Instruction,
        first: &Tensor<T>,
    ) -> Result<DeviceTensor> {
        let shape = &instruction.shape;
        let alike = |number: usize| self.operand(instruction, number)?.typed::<T>();
        let indices = || self.operand(instruction, 1)?.typed::<i32>();
        let result = match instruction.op {
            Op::Reshape => first.reshape(shape)?,
            Op::Broadcast => first.broadcast_to(shape)?,
            Op::Permute(ref order) => first.permute(&order[..])?,
            Op::Slice { axis, run } => first.slice_axis(axis, slice_of(run))?,
            Op::Concat { axis } => {
                let parts: Result<Vec<&Tensor<T>>> =
                    (0..instruction.operands.len()).map(alike).collect();
                array::concat::<T>(&parts?, axis)?
            }
            Op::Place(ref runs) => {
                let filled = alike(1)?.broadcast_to(shape)?.copy()?;
                filled
                    .slice(Vec::from_iter(runs.iter().copied().map(slice_of)))?
                    .assign(first)?;
                filled
            }
            Op::Take { axis, .. } => array::take(first, indices()?, axis)?,
            Op::TakeAlong { axis } => array::take_along_axis(first, indices()?, axis)?,
            Op::Scatter { adds: false } => array::scatter(first, indices()?, alike(2)?, 0)?,
            Op::Scatter { adds: true } => array::scatter_add(first, indices()?, alike(2)?, 0)?,
            Op::Top { axis, order } => {
                return signed(&sort::top_k(first, shape[axis], axis, order)?.1);
            }
            ref op => unreachable!("{op:?} is no move"),
        };
        Ok(result.into())
    }
}
