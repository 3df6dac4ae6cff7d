//! Elementwise terms, and the checks that keep an `int64` from wrapping on the device.

use super::builder::DEVICE_MAGNITUDE;
use super::{Binary, Op, Purpose, Reduction, Term, Unary, host, patterns};
use crate::Result;
use crate::data::{DataType, Numbers, Shape, shape};
use crate::error::ensure;
use smallvec::SmallVec;

/// A term, or a number that takes the type of the other operand.
pub trait Operand<'a> {
    fn beside(self, other: Term<'a>) -> Result<Term<'a>>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn beside(self, _: Term<'a>) -> Result<Term<'a>> {
        Ok(self)
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Term<'a>) -> Result<Term<'a>> {
        other.scalar(self)
    }
}

macro_rules! binary_methods {
    ($($name:ident => $function:ident),*) => {$(
        pub fn $name(self, other: impl Operand<'a>) -> Result<Self> {
            self.binary(Binary::$function, other.beside(self)?)
        }
    )*};
}

impl<'a> Term<'a> {
    binary_methods!(add => Add, sub => Subtract, mul => Multiply, div => Divide, min => Minimum, max => Maximum,
        pow => Pow, eq => Equal, lt => Less, le => LessEqual, and => BitAnd, or => BitOr, xor => BitXor);

    pub fn gt(self, other: impl Operand<'a>) -> Result<Self> {
        other.beside(self)?.lt(self)
    }

    pub fn ge(self, other: impl Operand<'a>) -> Result<Self> {
        other.beside(self)?.le(self)
    }

    pub fn not(self) -> Result<Self> {
        self.require_type(DataType::Bool)?.xor(1.0)
    }

    pub fn abs(self) -> Result<Self> {
        self.unary(Unary::Abs)
    }

    pub fn sqrt(self) -> Result<Self> {
        self.unary(Unary::Sqrt)
    }

    pub fn square(self) -> Result<Self> {
        self.mul(self)
    }

    pub fn recip(self) -> Result<Self> {
        self.require_float()?.scalar(1.0)?.div(self)
    }

    pub fn unary(self, function: Unary) -> Result<Self> {
        let data_type = self.data_type();
        let is_taken = data_type.is_float() && function.takes_floats()
            || data_type.is_integer() && function.takes_integers();
        ensure!(is_taken, Invalid, "it cannot take {data_type}");
        let result_type = if function == Unary::IsNan {
            DataType::Bool
        } else {
            data_type
        };
        if let Some(numbers) = self.foldable(self.shape()) {
            return self.builder.numbers(
                result_type,
                self.shape(),
                host::unary(function, numbers, result_type)?,
            );
        }
        if matches!(function, Unary::Floor | Unary::Ceil | Unary::Round)
            && let Some(exact) = self.on_host_whatever_its_size(|known| known.unary(function))?
        {
            return Ok(exact);
        }
        let magnitude = self.magnitude() + f64::from(function == Unary::BitNot);
        let result = self.builder.push_bounded(
            Op::Unary(function),
            &[self],
            result_type,
            self.shape(),
            magnitude,
        )?;
        if !matches!(function, Unary::Negate | Unary::Abs) {
            return Ok(result);
        }
        result.checked(magnitude, || self.cast(DataType::F32)?.unary(function))
    }

    pub fn binary(self, function: Binary, other: Self) -> Result<Self> {
        let data_type = other.require_type(self.data_type())?.data_type();
        let is_taken = match data_type {
            DataType::Bool => function.takes_booleans(),
            DataType::I32 | DataType::I64 => function.takes_integers(),
            DataType::F32 | DataType::F16 => function.takes_floats(),
        };
        ensure!(is_taken, Invalid, "it cannot take {data_type}");
        let result_type = if function.is_comparison() {
            DataType::Bool
        } else {
            data_type
        };
        let shape = shape::broadcast(self.shape(), other.shape())?;
        if let Some(left) = self.foldable(&shape)
            && let Some(right) = other.foldable(&shape)
        {
            let left = host::broadcast(left, self.shape(), &shape);
            let right = host::broadcast(right, other.shape(), &shape);
            return self.builder.numbers(
                result_type,
                &shape,
                host::binary(function, &left, &right, result_type)?,
            );
        }
        if let Some(simpler) = patterns::of_binary(function, self, other)? {
            return simpler.reshape(&shape);
        }
        let magnitude = match function {
            _ if result_type == DataType::Bool => 1.0,
            Binary::Add | Binary::Subtract => self.magnitude() + other.magnitude(),
            Binary::Multiply => self.magnitude() * other.magnitude(),
            Binary::Divide | Binary::Remainder => self.magnitude(),
            Binary::Minimum | Binary::Maximum | Binary::FloorRemainder => {
                self.magnitude().max(other.magnitude())
            }
            _ => DEVICE_MAGNITUDE,
        };
        let result = elementwise(
            Op::Binary(function),
            &[self, other],
            result_type,
            &shape,
            magnitude,
        )?;
        let can_grow = match function {
            Binary::Add | Binary::Subtract | Binary::Multiply => true,
            // Only the least integer over -1 overflows.
            Binary::Divide => !other.is_known_to_be_positive(),
            _ => false,
        };
        if !can_grow {
            return Ok(result);
        }
        result.checked(magnitude, || {
            let right = other.cast(DataType::F32)?;
            let estimate = self.cast(DataType::F32)?.binary(function, right)?;
            if function == Binary::Divide {
                right.eq(0.0)?.select(right, estimate)
            } else {
                Ok(estimate)
            }
        })
    }

    fn is_known_to_be_positive(self) -> bool {
        let numbers = self
            .instruction
            .constant()
            .map(|constant| &constant.numbers);
        matches!(numbers, Some(Numbers::Integers(values)) if values.iter().all(|&value| value > 0))
    }

    /// Returns `on_true` where this is true, and else `on_false`.
    pub fn select(self, on_true: Self, on_false: impl Operand<'a>) -> Result<Self> {
        self.require_type(DataType::Bool)?;
        let data_type = on_true.data_type();
        let on_false = on_false.beside(on_true)?.require_type(data_type)?;
        let shape = shape::broadcast(
            &shape::broadcast(self.shape(), on_true.shape())?,
            on_false.shape(),
        )?;
        let folded = |term: Self| {
            Some(host::broadcast(
                term.foldable(&shape)?,
                term.shape(),
                &shape,
            ))
        };
        if let Some(Numbers::Integers(conditions)) = folded(self).as_deref()
            && let Some(first) = folded(on_true)
            && let Some(second) = folded(on_false)
        {
            let position = |(index, &condition): (usize, &i64)| {
                if condition == 0 {
                    conditions.len() + index
                } else {
                    index
                }
            };
            let positions = Vec::from_iter(conditions.iter().enumerate().map(position));
            return self.builder.numbers(
                data_type,
                &shape,
                host::appended(&[&first, &second]).picked(&positions),
            );
        }
        let magnitude = on_true.magnitude().max(on_false.magnitude());
        elementwise(
            Op::Select,
            &[self, on_true, on_false],
            data_type,
            &shape,
            magnitude,
        )
    }

    pub fn cast(self, to: DataType) -> Result<Self> {
        let from = self.data_type();
        if from == to {
            return Ok(self);
        }
        if to == DataType::Bool {
            return self.eq(0.0)?.not();
        }
        if let Some(numbers) = self.foldable(self.shape()) {
            return self
                .builder
                .numbers(to, self.shape(), host::cast(numbers, to)?);
        }
        if !(from.is_float() && to.is_integer()) {
            return self.builder.push_bounded(
                Op::Cast,
                &[self],
                to,
                self.shape(),
                self.magnitude(),
            );
        }
        if let Some(exact) = self.on_host_whatever_its_size(|known| known.cast(to))? {
            return Ok(exact);
        }
        if to == DataType::I32 {
            return self.builder.push(Op::Cast, &[self], to, self.shape());
        }
        // ONNX gives an infinity or a NaN no integer. T5 casts the logarithm of 0 and then discards
        // it, so that cannot be an error.
        let wide = self.cast(DataType::F32)?;
        let finite = wide.abs()?.lt(f64::INFINITY)?.select(wide, 0.0)?;
        let result = self.builder.push(Op::Cast, &[finite], to, self.shape())?;
        result.failing_where(
            finite
                .lt(-DEVICE_MAGNITUDE)?
                .or(finite.ge(DEVICE_MAGNITUDE)?)?,
        )
    }

    /// Applies `work`, for which the library has no kernel in f16, to it as f32. The result has
    /// its type again.
    pub fn through_f32(self, work: impl FnOnce(Self) -> Result<Self>) -> Result<Self> {
        work(self.require_float()?.cast(DataType::F32)?)?.cast(self.data_type())
    }

    /// Returns this, which the device computes in wrapping arithmetic, with a check that it did not
    /// wrap. There is none unless it is an `int64` whose `magnitude` may be too great.
    ///
    /// `estimate` gives the same value in f32. Wrapping moves a value by a multiple of 2³², which
    /// is far more than rounding does.
    pub fn checked(self, magnitude: f64, estimate: impl FnOnce() -> Result<Self>) -> Result<Self> {
        if self.data_type() != DataType::I64 || magnitude < DEVICE_MAGNITUDE {
            return Ok(self);
        }
        let distance = estimate()?.sub(self.cast(DataType::F32)?)?.abs()?;
        self.failing_where(distance.gt(DEVICE_MAGNITUDE)?)
    }

    /// Returns this integer, which holds an error if any of `is_out_of_range` is true.
    ///
    /// The flag is looked up in a table of one zero. The library then defers an error that follows
    /// the data, so the host waits for nothing, and no result that depends on this can be read.
    fn failing_where(self, is_out_of_range: Self) -> Result<Self> {
        if self.len() == 0 {
            return Ok(self);
        }
        let axes = Shape::from_iter(0..is_out_of_range.rank());
        let flag = is_out_of_range.reduce(Reduction::Max, &axes)?.flatten()?;
        let table = self.builder.integers(vec![0])?;
        let lookup = Op::Take {
            axis: 0,
            purpose: Purpose::RangeCheck,
        };
        let zero = table.moved(lookup, &[table, flag], &[1])?.reshape(&[])?;
        elementwise(
            Op::Binary(Binary::Add),
            &[self, zero],
            self.data_type(),
            self.shape(),
            self.magnitude(),
        )
    }
}

fn elementwise<'a>(
    op: Op,
    operands: &[Term<'a>],
    data_type: DataType,
    shape: &[usize],
    magnitude: f64,
) -> Result<Term<'a>> {
    // A known scalar becomes a number in the chain, which has no axes. So another operand must have
    // as many axes as the result.
    let mut operands = SmallVec::<[Term<'a>; 3]>::from_slice(operands);
    let tensors = operands
        .iter_mut()
        .filter(|term| !term.instruction.is_known_scalar());
    if let Some(longest) = tensors.max_by_key(|term| term.rank()) {
        *longest = longest.reshape(&shape::with_rank(longest.shape(), shape.len()))?;
    }
    operands[0]
        .builder
        .push_bounded(op, &operands, data_type, shape, magnitude)
}
