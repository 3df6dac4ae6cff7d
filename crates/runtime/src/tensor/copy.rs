//! Copies between views. They let whatever takes dense tensors take any view.

use super::handle::{AnyTensor, Layout, Tensor, desc};
use crate::exec::View;
use crate::gpu::Gpu;
use crate::{Element, Error, Result};
use wgsure_plan::{MapOp, Scalars};

impl AnyTensor {
    /// Returns a dense tensor that holds the elements of `source`.
    pub(crate) fn copy_of(gpu: &Gpu, source: View<'_>) -> Result<Self> {
        let copy = Self::uninitialized(gpu, source.desc().packed())?;
        copy.write_with(&MapOp::copy(copy.desc.clone()), &[source], &Scalars::new())?;
        Ok(copy)
    }

    /// Writes the elements of `source`, which has the same type and is broadcast to this shape.
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        self.require_writable()?;
        if source.overlaps(self) {
            return self.copy_from(&Self::copy_of(self.gpu(), source.into())?);
        }
        let stretched = View::of_part(source, source.desc.broadcast_to(self.desc.shape())?)?;
        self.write_with(
            &MapOp::copy(self.desc.clone()),
            &[stretched],
            &Scalars::new(),
        )
    }

    /// Records `op`, whose output this is.
    pub(crate) fn write_with(
        &self,
        op: &MapOp,
        inputs: &[View<'_>],
        scalars: &Scalars,
    ) -> Result<()> {
        let executor = self.gpu().executor();
        let schedule = executor.schedule(op, inputs)?;
        executor.record(&schedule, inputs, scalars, "the output", &[self.into()])
    }

    pub(crate) fn require_writable(&self) -> Result<()> {
        if !self.desc.overlaps_itself() {
            return Ok(());
        }
        Err(Error::Argument(format!(
            "the view {:?} is a broadcast, so several of its elements are one and it cannot be \
             written; write to a `copy()` of it",
            self.desc
        )))
    }
}

impl<T: Element> Tensor<T> {
    /// Returns a tensor with the same elements, in row-major order and in memory of its own.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// let mut a = gpu.tensor(&[1, 2], [2])?;
    /// let b = a.copy()?;
    /// a.write(&[3, 4])?;
    /// assert_eq!(b.to_vec()?, [1, 2]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    pub fn copy(&self) -> Result<Self> {
        AnyTensor::copy_of(self.gpu(), self.into())?.into_typed()
    }

    /// Tells whether the elements lie in row-major order with no gaps, from the start of a 32-bit
    /// word. Your own kernels can bind only such a tensor.
    pub fn is_contiguous(&self) -> bool {
        self.untyped.layout != Layout::Scattered
    }

    /// Returns a view of it if it [`is_contiguous`](Self::is_contiguous), and else a copy.
    pub fn contiguous(&self) -> Result<Self> {
        if self.is_contiguous() {
            Ok(self.viewed(desc(self).clone()))
        } else {
            self.copy()
        }
    }
}
