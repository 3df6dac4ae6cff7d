//! Tensors that are made on the device, from a few numbers.

use super::typed::Expr;
use super::untyped::AnyExpr;
use crate::gpu::Gpu;
use crate::tensor::{Tensor, output, untyped};
use crate::{Error, Result};
use wgsure_plan::half::f16;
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
        let steps = (end - first) / increment;
        if !(steps.is_finite() && increment.is_finite()) {
            return Err(Error::Argument(format!(
                "a range needs finite bounds and a finite step other than 0, not {first} to {end} by {increment}"
            )));
        }
        let is_float = ElementType::of::<T>().computed() == ElementType::F32;
        let mut count = steps.ceil() as usize;
        if is_float && count > 1 {
            // Bounds such as 1.1 are rounded, and that must not add a value which rounds to `stop`.
            let mut last = (count - 1) as f32 * increment as f32 + first as f32;
            if ElementType::of::<T>() == ElementType::F16 {
                last = f16::from_f32(last).into();
            }
            count -= usize::from((end - f64::from(last)) * increment <= 0.0);
        }
        let tensor = output(self, &[count])?;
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
