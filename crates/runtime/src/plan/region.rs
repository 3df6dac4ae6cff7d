//! A part of a tensor, with the `Gpu` that holds it.

use crate::{Element, Gpu, Tensor, memory};
use std::ops::Range;

/// The part of a tensor that a plan reads or writes.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) memory: memory::Region<'a>,
}

impl<'a, T: Element> From<&'a Tensor<T>> for Region<'a> {
    fn from(tensor: &'a Tensor<T>) -> Self {
        Self {
            gpu: tensor.gpu(),
            memory: tensor.region(),
        }
    }
}

impl Region<'_> {
    pub(super) fn bytes(&self) -> u64 {
        self.memory.bytes()
    }

    /// Returns some elements of a whole tensor, taken as one row. What lies past its end is left out.
    pub fn span(self, elements: Range<usize>) -> Self {
        let memory = self.memory.span(elements);
        Self { memory, ..self }
    }

    /// Returns a block of a whole tensor, taken to have the shape `[_, rows, columns]`.
    pub fn block(self, rows_and_columns: [usize; 2], ranges: [Range<usize>; 3]) -> Self {
        let memory = self.memory.block(rows_and_columns, ranges);
        Self { memory, ..self }
    }
}
