//! WGSL's built-in functions and matrix products, on concrete values.
//!
//! Integer functions are exact. Float functions are computed in `f64` and rounded, which is within
//! the error that WGSL allows a device. A function that is left out gives an unknown value.

use super::value::Concrete;
use naga::{BinaryOperator as Binary, MathFunction as Math, Scalar, ScalarKind};

pub fn call<'a>(function: Math, arguments: &[&Concrete<'a>]) -> Concrete<'a> {
    let first = arguments[0];
    match function {
        Math::Dot => dot(first, arguments[1]),
        Math::Length => length(first),
        Math::Distance => length(&first.binary(Binary::Subtract, arguments[1])),
        Math::Normalize => first.binary(Binary::Divide, &length(first)),
        Math::Unpack4xU8 => unpack_bytes(first),
        Math::Pack4xU8 | Math::Pack4xI8 => pack_bytes(first),
        Math::Dot4U8Packed => dot(&unpack_bytes(first), &unpack_bytes(arguments[1])),
        // The result of each of these has another shape than its argument, so it cannot be a list
        // of unknown components.
        Math::Modf
        | Math::Frexp
        | Math::Transpose
        | Math::Determinant
        | Math::Outer
        | Math::Pack4x8snorm
        | Math::Pack4x8unorm
        | Math::Pack2x16snorm
        | Math::Pack2x16unorm
        | Math::Pack2x16float
        | Math::Pack4xI8Clamp
        | Math::Pack4xU8Clamp => Concrete::Unknown,
        _ => Concrete::componentwise(arguments, &mut |scalars| call_on_scalars(function, scalars)),
    }
}

/// Applies the bounds in the other order than WGSL does, which is one way that back ends clamp.
pub fn native_clamp<'a>(
    value: &Concrete<'a>,
    low: &Concrete<'a>,
    high: &Concrete<'a>,
) -> Concrete<'a> {
    let capped = call(Math::Min, &[value, high]);
    call(Math::Max, &[&capped, low])
}

/// Applies an operator, but divides by zero as most hardware does. The remainder follows from that.
pub fn native_binary<'a>(op: Binary, a: &Concrete<'a>, b: &Concrete<'a>) -> Concrete<'a> {
    a.pairwise(b, |a, b| match (op, b) {
        (Binary::Divide, &Concrete::Int(0, scalar)) => Concrete::int(-1, scalar),
        (Binary::Modulo, Concrete::Int(0, _)) => a.clone(),
        _ => a.binary(op, b),
    })
}

pub fn matrix_times_vector<'a>(matrix: &Concrete<'a>, vector: &Concrete<'a>) -> Concrete<'a> {
    let (Concrete::List(columns), Concrete::List(factors)) = (matrix, vector) else {
        return Concrete::Unknown;
    };
    let scaled_columns = columns
        .iter()
        .zip(factors.iter())
        .map(|(column, factor)| column.binary(Binary::Multiply, factor));
    Concrete::list(scaled_columns.collect()).reduce(Binary::Add)
}

pub fn vector_times_matrix<'a>(vector: &Concrete<'a>, matrix: &Concrete<'a>) -> Concrete<'a> {
    map_columns(matrix, |column| dot(vector, column))
}

pub fn matrix_times_matrix<'a>(left: &Concrete<'a>, right: &Concrete<'a>) -> Concrete<'a> {
    map_columns(right, |column| matrix_times_vector(left, column))
}

fn map_columns<'a>(
    matrix: &Concrete<'a>,
    of_column: impl Fn(&Concrete<'a>) -> Concrete<'a>,
) -> Concrete<'a> {
    match matrix {
        Concrete::List(columns) => Concrete::list(columns.iter().map(of_column).collect()),
        _ => Concrete::Unknown,
    }
}

fn dot<'a>(a: &Concrete<'a>, b: &Concrete<'a>) -> Concrete<'a> {
    a.binary(Binary::Multiply, b).reduce(Binary::Add)
}

fn length<'a>(vector: &Concrete<'a>) -> Concrete<'a> {
    call(Math::Sqrt, &[&dot(vector, vector)])
}

fn unpack_bytes<'a>(word: &Concrete) -> Concrete<'a> {
    let Some(word) = word.as_int() else {
        return Concrete::Unknown;
    };
    let bytes = (word as u32).to_le_bytes();
    Concrete::list(bytes.map(|byte| Concrete::u32(byte.into())).into())
}

fn pack_bytes<'a>(vector: &Concrete) -> Concrete<'a> {
    let mut word = 0;
    for (index, component) in vector.parts().iter().enumerate() {
        let Some(component) = component.as_int() else {
            return Concrete::Unknown;
        };
        word |= u32::from(component as u8) << (8 * index);
    }
    Concrete::u32(word)
}

fn call_on_scalars<'a>(function: Math, arguments: &[&Concrete]) -> Concrete<'a> {
    let result = match *arguments[0] {
        Concrete::Int(_, scalar) => {
            integer(function, arguments, scalar).map(|value| Concrete::int(value, scalar))
        }
        Concrete::Float(_, width) => {
            float(function, arguments).map(|value| Concrete::float(value, width))
        }
        _ => None,
    };
    result.unwrap_or(Concrete::Unknown)
}

/// The bits that `extractBits` or `insertBits` works on.
struct BitField {
    offset: i128,
    count: i128,
}

impl BitField {
    /// Cuts the field down so that it lies within `width` bits, as WGSL does.
    fn within(width: u32, offset: i128, count: i128) -> Self {
        let offset = offset.min(width.into());
        let count = count.min(i128::from(width) - offset);
        Self { offset, count }
    }

    fn extract(&self, word: i128, is_signed: bool) -> i128 {
        let value = (word >> self.offset) & ((1 << self.count) - 1);
        let is_negative = is_signed && self.count > 0 && value >> (self.count - 1) == 1;
        value - (i128::from(is_negative) << self.count)
    }

    fn insert(&self, word: i128, value: i128) -> i128 {
        let mask = ((1 << self.count) - 1) << self.offset;
        (word & !mask) | ((value << self.offset) & mask)
    }
}

/// Returns the result before it is wrapped to its type, or `None` if it is unknown.
fn integer(function: Math, arguments: &[&Concrete], scalar: Scalar) -> Option<i128> {
    let argument = |index: usize| arguments[index].as_int();
    let x = argument(0)?;
    let width = 8 * u32::from(scalar.width);
    let bits = x as u128 & ((1 << width) - 1);
    // This is -1 for zero.
    let highest_bit = |value: u128| 127 - i128::from(value.leading_zeros());
    Some(match function {
        Math::Abs => x.abs(),
        Math::Sign => x.signum(),
        Math::Min => x.min(argument(1)?),
        Math::Max => x.max(argument(1)?),
        Math::Clamp => x.max(argument(1)?).min(argument(2)?),
        Math::CountOneBits => bits.count_ones().into(),
        Math::CountLeadingZeros => i128::from(width) - 1 - highest_bit(bits),
        Math::CountTrailingZeros => bits.trailing_zeros().min(width).into(),
        Math::ReverseBits => (bits.reverse_bits() >> (128 - width)) as i128,
        Math::FirstTrailingBit if bits == 0 => -1,
        Math::FirstTrailingBit => bits.trailing_zeros().into(),
        Math::FirstLeadingBit if x < 0 => highest_bit(!x as u128),
        Math::FirstLeadingBit => highest_bit(x as u128),
        Math::ExtractBits => {
            let field = BitField::within(width, argument(1)?, argument(2)?);
            field.extract(x, scalar.kind == ScalarKind::Sint)
        }
        Math::InsertBits => {
            let field = BitField::within(width, argument(2)?, argument(3)?);
            field.insert(x, argument(1)?)
        }
        _ => return None,
    })
}

/// Returns the result before it is rounded to its type, or `None` if it is unknown.
fn float(function: Math, arguments: &[&Concrete]) -> Option<f64> {
    let argument = |index: usize| match *arguments[index] {
        Concrete::Float(value, _) => Some(value),
        _ => None,
    };
    let x = argument(0)?;
    Some(match function {
        Math::Abs => x.abs(),
        Math::Sign => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        Math::Min => x.min(argument(1)?),
        Math::Max => x.max(argument(1)?),
        Math::Clamp => x.max(argument(1)?).min(argument(2)?),
        Math::Saturate => x.clamp(0.0, 1.0),
        Math::Floor => x.floor(),
        Math::Ceil => x.ceil(),
        Math::Round => x.round_ties_even(),
        Math::Trunc => x.trunc(),
        Math::Fract => x - x.floor(),
        Math::Sqrt => x.sqrt(),
        Math::InverseSqrt => x.sqrt().recip(),
        Math::Exp => x.exp(),
        Math::Exp2 => x.exp2(),
        Math::Log => x.ln(),
        Math::Log2 => x.log2(),
        Math::Pow => x.powf(argument(1)?),
        Math::Sin => x.sin(),
        Math::Cos => x.cos(),
        Math::Tan => x.tan(),
        Math::Tanh => x.tanh(),
        Math::Asin => x.asin(),
        Math::Acos => x.acos(),
        Math::Atan => x.atan(),
        Math::Atan2 => x.atan2(argument(1)?),
        Math::Fma => x * argument(1)? + argument(2)?,
        Math::Mix => x + (argument(1)? - x) * argument(2)?,
        Math::Step => f64::from(u8::from(x <= argument(1)?)),
        _ => return None,
    })
}
