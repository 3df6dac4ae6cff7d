//! Terms that reduce, scan or sort along axes.

use super::{Binary, Op, Reduction, Term, host};
use crate::Result;
use crate::data::{DataType, Numbers, Shape};
use crate::error::{ensure, error};
use wgsure::sort::Order;

impl Reduction {
    /// Returns the function that joins two values, if the reduction is no more than that.
    fn function(self) -> Option<Binary> {
        match self {
            Self::Sum => Some(Binary::Add),
            Self::Product => Some(Binary::Multiply),
            Self::Min => Some(Binary::Minimum),
            Self::Max => Some(Binary::Maximum),
            Self::Mean | Self::ArgMin | Self::ArgMax => None,
        }
    }

    /// Returns what ONNX gives for no values.
    fn of_nothing(self, data_type: DataType) -> Result<f64> {
        let [lowest, highest] = match data_type {
            DataType::Bool => [0.0, 1.0],
            DataType::I32 => [i32::MIN.into(), i32::MAX.into()],
            _ => [f64::NEG_INFINITY, f64::INFINITY],
        };
        match self {
            Self::Sum => Ok(0.0),
            Self::Product => Ok(1.0),
            Self::Min => Ok(highest),
            Self::Max => Ok(lowest),
            Self::Mean => Ok(f64::NAN),
            Self::ArgMin | Self::ArgMax => Err(error!(
                Invalid,
                "an empty axis has no least or greatest element"
            )),
        }
    }

    /// Returns a bound on the result, for `count` integers within `magnitude`.
    fn magnitude(self, magnitude: f64, count: usize) -> f64 {
        match self {
            Self::Sum => magnitude * count as f64,
            Self::Product => magnitude.max(1.0).powf(count as f64),
            Self::Min | Self::Max | Self::Mean => magnitude,
            Self::ArgMin | Self::ArgMax => count as f64,
        }
    }
}

impl Term<'_> {
    /// Reduces along `axes`, which stay with a size of 1.
    pub fn reduce(self, reduction: Reduction, axes: &[usize]) -> Result<Self> {
        let gives_index = matches!(reduction, Reduction::ArgMin | Reduction::ArgMax);
        let can_grow = matches!(reduction, Reduction::Sum | Reduction::Product);
        let data_type = self.data_type();
        let takes_booleans = matches!(reduction, Reduction::Min | Reduction::Max);
        ensure!(
            data_type != DataType::Bool || takes_booleans,
            Invalid,
            "it cannot take {data_type}"
        );
        let mut shape = Shape::from_slice(self.shape());
        let mut count = 1;
        for &axis in axes {
            count *= std::mem::replace(&mut shape[axis], 1);
        }
        if count == 0 {
            return self
                .scalar(reduction.of_nothing(data_type)?)?
                .broadcast_to(&shape);
        }
        if count == 1 && !gives_index {
            return Ok(self);
        }
        if reduction == Reduction::Mean && data_type.is_integer() {
            return self.reduce(Reduction::Sum, axes)?.div(count as f64);
        }
        if data_type == DataType::F16 {
            let wide = self.cast(DataType::F32)?.reduce(reduction, axes)?;
            return if gives_index {
                Ok(wide)
            } else {
                wide.cast(data_type)
            };
        }
        if let Some(numbers) = self.folded_reduction(reduction, axes, count)? {
            return self.builder.numbers(data_type, &shape, numbers);
        }
        let op = Op::Reduce {
            reduction,
            axes: axes.into(),
        };
        let result_type = if gives_index {
            DataType::I64
        } else {
            data_type
        };
        let magnitude = reduction.magnitude(self.magnitude(), count);
        let result = self
            .builder
            .push_bounded(op, &[self], result_type, &shape, magnitude)?;
        if !can_grow {
            return Ok(result);
        }
        result.checked(magnitude, || {
            self.cast(DataType::F32)?.reduce(reduction, axes)
        })
    }

    /// Reduces known integers, `count` to each result.
    fn folded_reduction(
        self,
        reduction: Reduction,
        axes: &[usize],
        count: usize,
    ) -> Result<Option<Numbers>> {
        let Some(function) = reduction.function().filter(|_| self.len() > 0) else {
            return Ok(None);
        };
        let Some(Numbers::Integers(values)) = self.foldable(&[]) else {
            return Ok(None);
        };
        let dense = host::dense(self.shape());
        let kept = (0..self.rank()).filter(|axis| !axes.contains(axis));
        let walk = Vec::from_iter(kept.chain(axes.iter().copied()).map(|axis| dense[axis]));
        let mut results = Vec::new();
        for line in host::positions(0, &walk).chunks(count) {
            let join = |so_far, &position: &usize| function.of_integers(so_far, values[position]);
            results.push(line[1..].iter().try_fold(values[line[0]], join)?);
        }
        Ok(Some(Numbers::Integers(results)))
    }

    /// Returns the sum or the product of each element and those before it along `axis`.
    pub fn scan(self, reduction: Reduction, axis: usize) -> Result<Self> {
        ensure!(
            self.data_type() != DataType::Bool,
            Invalid,
            "it cannot take bool"
        );
        if self.data_type() == DataType::F16 {
            return self.through_f32(|wide| wide.scan(reduction, axis));
        }
        let magnitude = reduction.magnitude(self.magnitude(), self.shape()[axis]);
        let op = Op::Scan { reduction, axis };
        let result =
            self.builder
                .push_bounded(op, &[self], self.data_type(), self.shape(), magnitude)?;
        result.checked(magnitude, || {
            self.cast(DataType::F32)?.scan(reduction, axis)
        })
    }

    /// Returns the indices of the first `count` elements along `axis` in `order`.
    pub fn top(self, count: usize, axis: usize, order: Order) -> Result<Self> {
        let mut shape = Shape::from_slice(self.shape());
        let size = std::mem::replace(&mut shape[axis], count);
        ensure!(
            count <= size,
            Invalid,
            "an axis of size {size} does not have {count} elements"
        );
        self.builder.push_bounded(
            Op::Top { axis, order },
            &[self],
            DataType::I64,
            &shape,
            size as f64,
        )
    }
}
