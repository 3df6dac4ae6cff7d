//! Terms that hold another's elements in another arrangement.

use super::{Op, Run, Term, host};
use crate::Result;
use crate::data::{Shape, shape};
use crate::error::ensure;
use std::ops::Range;

impl Run {
    pub fn of_range(range: Range<usize>) -> Self {
        Self {
            first: range.start,
            count: range.len(),
            step: 1,
        }
    }
}

impl Term<'_> {
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        if self.shape() == shape {
            return Ok(self);
        }
        ensure!(
            shape::checked_len(shape)? == self.len(),
            Invalid,
            "a tensor of shape {:?} cannot take the shape {shape:?}",
            self.shape()
        );
        if let Some(numbers) = self.foldable(shape) {
            return self
                .builder
                .numbers(self.data_type(), shape, numbers.clone());
        }
        // A reshape of a view may have to copy, so none is made that a later one undoes.
        if let Op::Reshape = self.op() {
            return self.operand(0).reshape(shape);
        }
        if let Some(transposed) = self.as_transpose_of_batch(shape) {
            return transposed.t();
        }
        self.moved(Op::Reshape, &[self], shape)
    }

    /// PyTorch transposes the keys of attention with their batch axes merged, and then parts those
    /// again. If this is such a transpose, and `shape` undoes the merging, it returns the keys.
    fn as_transpose_of_batch(self, shape: &[usize]) -> Option<Self> {
        if !matches!(self.op(), Op::Permute(order) if order[..] == [0, 2, 1]) {
            return None;
        }
        let merged = self.operand(0);
        let (batch, &[columns, rows]) = shape.split_last_chunk()?;
        if merged.shape()[1..] != [rows, columns] {
            return None;
        }
        merged
            .reshape(&shape::joined(&[batch, &[rows, columns]]))
            .ok()
    }

    pub fn flatten(self) -> Result<Self> {
        self.reshape(&[self.len()])
    }

    pub fn unsqueeze(self, axis: usize) -> Result<Self> {
        let mut shape = Shape::from_slice(self.shape());
        shape.insert(axis, 1);
        self.reshape(&shape)
    }

    pub fn squeeze(self, axis: usize) -> Result<Self> {
        self.reshape(&shape::replaced(self.shape(), axis, &[]))
    }

    /// Returns a row as a tensor that broadcasts along `axis` of `rank` axes.
    pub fn along(self, axis: usize, rank: usize) -> Result<Self> {
        let mut shape = shape::with_rank(&[], rank - axis);
        shape[0] = self.len();
        self.reshape(&shape)
    }

    /// Returns the term whose axis `i` is axis `order[i]` of this. `order` must name each axis once.
    pub fn permute(self, order: &[usize]) -> Result<Self> {
        let shape = Shape::from_iter(order.iter().map(|&axis| self.shape()[axis]));
        if order.is_sorted() {
            return Ok(self);
        }
        if let Some(numbers) = self.foldable(&shape).filter(|_| self.len() > 0) {
            let dense = host::dense(self.shape());
            let walk = Vec::from_iter(order.iter().map(|&axis| dense[axis]));
            return self.builder.numbers(
                self.data_type(),
                &shape,
                numbers.picked(&host::positions(0, &walk)),
            );
        }
        if let Op::Permute(earlier) = self.op() {
            let both = Shape::from_iter(order.iter().map(|&axis| earlier[axis]));
            return self.operand(0).permute(&both);
        }
        // Moving axes of size 1 moves no element, and reshapes merge with one another.
        if order
            .iter()
            .filter(|&&axis| self.shape()[axis] != 1)
            .is_sorted()
        {
            return self.reshape(&shape);
        }
        self.moved(Op::Permute(order.into()), &[self], &shape)
    }

    /// Returns the term in which axis `from` has moved to `to`, and the others keep their order.
    pub fn move_axis(self, from: usize, to: usize) -> Result<Self> {
        let mut order = Shape::from_iter(0..self.rank());
        order.remove(from);
        order.insert(to, from);
        self.permute(&order)
    }

    /// Swaps the last two axes.
    pub fn t(self) -> Result<Self> {
        self.move_axis(self.axis(-1)?, self.axis(-2)?)
    }

    /// Returns the indices of `run` along `axis`, which must all lie on it.
    pub fn slice(self, axis: usize, run: Run) -> Result<Self> {
        if run.count == self.shape()[axis] && (run.step == 1 || run.count <= 1) {
            return Ok(self);
        }
        let step = if run.count > 1 { run.step } else { 1 };
        let shape = shape::replaced(self.shape(), axis, &[run.count]);
        if let Some(numbers) = self.foldable(&shape).filter(|_| !shape.contains(&0)) {
            let mut walk = host::dense(self.shape());
            let first = run.first * walk[axis].step as usize;
            walk[axis].size = run.count;
            walk[axis].step *= step;
            return self.builder.numbers(
                self.data_type(),
                &shape,
                numbers.picked(&host::positions(first, &walk)),
            );
        }
        let run = Run { step, ..run };
        self.moved(Op::Slice { axis, run }, &[self], &shape)
    }

    pub fn narrow(self, axis: usize, range: Range<usize>) -> Result<Self> {
        ensure!(
            range.start <= range.end && range.end <= self.shape()[axis],
            Invalid,
            "a tensor of shape {:?} has no indices {range:?} along axis {axis}",
            self.shape()
        );
        self.slice(axis, Run::of_range(range))
    }

    /// Returns the slice at `index`, without `axis`.
    pub fn at(self, axis: usize, index: usize) -> Result<Self> {
        self.narrow(axis, index..index + 1)?.squeeze(axis)
    }

    pub fn flip(self, axis: usize) -> Result<Self> {
        let count = self.shape()[axis];
        let first = count.saturating_sub(1);
        self.slice(
            axis,
            Run {
                first,
                count,
                step: -1,
            },
        )
    }

    pub fn broadcast_to(self, shape: &[usize]) -> Result<Self> {
        ensure!(
            shape::broadcast(self.shape(), shape)?[..] == *shape,
            Invalid,
            "a tensor of shape {:?} does not broadcast to {shape:?}",
            self.shape()
        );
        if shape::checked_len(shape)? == self.len() {
            return self.reshape(shape);
        }
        if let Some(numbers) = self.foldable(shape) {
            let repeated = host::broadcast(numbers, self.shape(), shape).into_owned();
            return self.builder.numbers(self.data_type(), shape, repeated);
        }
        self.moved(Op::Broadcast, &[self], shape)
    }
}
