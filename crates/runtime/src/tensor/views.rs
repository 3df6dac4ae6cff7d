//! The views of a tensor. None of them runs anything, except where a reshape has to copy.

use super::handle::{Tensor, desc};
use crate::{Element, Error, Result};
use wgsure_plan::{Axes, Index, Slice, axes_of, axis_of, new_axis_of};

impl<T: Element> Tensor<T> {
    /// Returns another handle to the same elements. A write through either shows in both.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// let a = gpu.tensor(&[1, 2], [2])?;
    /// a.view().assign(7)?;
    /// assert_eq!(a.to_vec()?, [7, 7]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    #[must_use]
    pub fn view(&self) -> Self {
        self.viewed(desc(self).clone())
    }

    /// Returns the same elements, in row-major order, in another shape.
    ///
    /// As in NumPy, that is a view wherever strides can express it, which for a contiguous tensor
    /// they always can. Otherwise it is a copy.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        match desc(self).reshaped_in_place(shape.as_ref())? {
            Some(view) => Ok(self.viewed(view)),
            None => self.copy()?.reshape(shape.as_ref() as &[usize]),
        }
    }

    /// Does a [`reshape`](Self::reshape) to one axis.
    pub fn flatten(&self) -> Result<Self> {
        self.reshape([self.len()])
    }

    /// Returns a view of the first `rows` along the first axis.
    pub fn first_rows(&self, rows: usize) -> Result<Self> {
        if self.shape().first().is_none_or(|&all_rows| all_rows < rows) {
            return Err(Error::Shape(format!(
                "a tensor of shape {:?} does not have {rows} rows",
                self.shape()
            )));
        }
        Ok(self.viewed(desc(self).narrowed(0, 0..rows)))
    }

    /// Returns a view of what `slices` take along the first axes. A single index drops its axis,
    /// and a negative one counts from the end. A range that reaches past its axis is an error.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// # use wgsure_runtime::s;
    /// let a = gpu.tensor(&[0, 1, 2, 3, 4, 5, 6, 7], [2, 4])?;
    /// assert_eq!(a.slice(s![.., 1..;2])?.to_vec()?, [1, 3, 5, 7]);
    /// assert_eq!(a.slice(s![-1, ..;-1])?.to_vec()?, [7, 6, 5, 4]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    pub fn slice(&self, slices: impl AsRef<[Slice]>) -> Result<Self> {
        Ok(self.viewed(desc(self).sliced(slices.as_ref())?))
    }

    /// Returns a view of what `slice` takes along one axis.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// let a = gpu.tensor(&[0, 1, 2, 3, 4, 5], [2, 3])?;
    /// assert_eq!(a.slice_axis(-1, 1..)?.to_vec()?, [1, 2, 4, 5]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    pub fn slice_axis(&self, axis: impl Index, slice: impl Into<Slice>) -> Result<Self> {
        let mut slices = vec![Slice::from(..); axis_of(self.shape(), axis)?];
        slices.push(slice.into());
        self.slice(slices)
    }

    /// Returns the view whose axis `i` is this tensor's axis `axes[i]`.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// let images = gpu.zeros::<f32>([8, 32, 32, 3])?;
    /// assert_eq!(images.permute([0, 3, 1, 2])?.shape(), [8, 3, 32, 32]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    pub fn permute(&self, axes: impl Axes) -> Result<Self> {
        desc(self).require_viewable()?;
        let order = axes_of(self.shape(), &axes)?;
        if order.len() != self.shape().len() {
            return Err(Error::Shape(format!(
                "{order:?} is no order of the axes of a tensor of shape {:?}; name each of them once",
                self.shape()
            )));
        }
        Ok(self.viewed(desc(self).permuted(&order)))
    }

    /// Returns the view in which two axes have changed places.
    pub fn swap_axes(&self, first: impl Index, second: impl Index) -> Result<Self> {
        let mut order = Vec::from_iter(0..self.shape().len());
        order.swap(
            axis_of(self.shape(), first)?,
            axis_of(self.shape(), second)?,
        );
        self.permute(&order)
    }

    /// Returns the view in which the last two axes have changed places: the transpose of each
    /// matrix.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// let a = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
    /// assert_eq!(a.t()?.to_vec()?, [1, 3, 2, 4]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    pub fn t(&self) -> Result<Self> {
        self.swap_axes(-2, -1)
    }

    /// Returns the view that runs backwards along `axes`.
    pub fn flip(&self, axes: impl Axes) -> Result<Self> {
        let mut view = desc(self).clone();
        view.require_viewable()?;
        for axis in axes_of(self.shape(), &axes)? {
            view = view.flipped(axis);
        }
        Ok(self.viewed(view))
    }

    /// Returns the view of `shape` that repeats the elements along new first axes, and along axes
    /// of size 1. It cannot be written.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// let row = gpu.tensor(&[1, 2], [2])?;
    /// assert_eq!(row.broadcast_to([2, 2])?.to_vec()?, [1, 2, 1, 2]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        Ok(self.viewed(desc(self).broadcast_to(shape.as_ref())?))
    }

    /// Returns the view without `axis`, which must have a size of 1.
    pub fn squeeze(&self, axis: impl Index) -> Result<Self> {
        let axis = axis_of(self.shape(), axis)?;
        if self.shape()[axis] != 1 {
            return Err(Error::Shape(format!(
                "axis {axis} of a tensor of shape {:?} cannot be squeezed, since its size is not 1",
                self.shape()
            )));
        }
        self.slice_axis(axis, 0)
    }

    /// Returns the view that has a new `axis` of size 1.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// let column = gpu.zeros::<f32>([3])?.unsqueeze(-1)?;
    /// assert_eq!(column.shape(), [3, 1]);
    /// assert_eq!(column.squeeze(1)?.shape(), [3]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    pub fn unsqueeze(&self, axis: impl Index) -> Result<Self> {
        let mut shape = self.shape().to_vec();
        shape.insert(new_axis_of(self.shape(), axis)?, 1);
        self.reshape(shape)
    }
}
