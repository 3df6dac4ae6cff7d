//! Conversions between tensors and the arrays of `ndarray`.

use crate::{Element, Error, Gpu, Result, Tensor};
use ndarray::{ArrayD, ArrayRef, Dimension};

impl Gpu {
    /// Uploads an array or a view, of any layout. It needs the feature `ndarray`.
    pub fn tensor_from_array<T: Element, D: Dimension>(
        &self,
        array: &ArrayRef<T, D>,
    ) -> Result<Tensor<T>> {
        match array.as_slice() {
            Some(values) => self.tensor(values, array.shape()),
            None => self.tensor(&Vec::from_iter(array.iter().copied()), array.shape()),
        }
    }
}

impl<T: Element> Tensor<T> {
    /// Does what [`to_vec`](Self::to_vec) does, and keeps the shape. It needs the feature
    /// `ndarray`.
    pub fn to_array(&self) -> Result<ArrayD<T>> {
        ArrayD::from_shape_vec(self.shape(), self.to_vec()?)
            .map_err(|error| Error::Shape(error.to_string()))
    }
}
