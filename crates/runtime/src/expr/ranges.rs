//! Tensors that are made on the device, from a few numbers.

use super::{AnyExpr, Expr};
use crate::gpu::Gpu;
use crate::tensor::{Tensor, output, untyped};
use crate::{Error, Result};
use wgsure_plan::{ElementType, Number};

impl Gpu {
    /// Returns a tensor of `shape` whose every element is `value`.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// assert_eq!(gpu.full(7u32, [3])?.to_vec()?, [7, 7, 7]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    pub fn full<T: Number>(&self, value: T, shape: impl AsRef<[usize]>) -> Result<Tensor<T>> {
        let mut tensor = output(self, shape.as_ref())?;
        tensor.assign(value)?;
        Ok(tensor)
    }

    /// Returns the values `start + i * step` that come before `stop`.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// assert_eq!(gpu.arange(5, 0, -2)?.to_vec()?, [5, 3, 1]);
    /// assert_eq!(gpu.arange(0.0f32, 1.0, 0.25)?.to_vec()?, [0.0, 0.25, 0.5, 0.75]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    pub fn arange<T: Number>(&self, start: T, stop: T, step: T) -> Result<Tensor<T>> {
        let [first, end, increment] = [start, stop, step].map(Into::<f64>::into);
        let mut count = (end - first) / increment;
        if !(count.is_finite() && increment.is_finite()) {
            return Err(Error::Argument(format!(
                "a range needs finite bounds and a finite step other than 0, not {first} to {end} by {increment}"
            )));
        }
        let is_float = ElementType::of::<T>().computed() == ElementType::F32;
        if is_float {
            // A step such as 0.1 is rounded, and that must not add a value which rounds to `stop`.
            count = f64::from(count as f32);
        }
        let tensor = output(self, &[count.ceil() as usize])?;
        let position = Expr::<u32>::new(Ok(AnyExpr::of_given(ElementType::U32)));
        let position: Expr<T> = if is_float {
            Expr::new(position.cast::<f32>().untyped)
        } else {
            position.cast()
        };
        (position * step + start)
            .untyped?
            .record_into(untyped(&tensor))?;
        Ok(tensor)
    }
}
