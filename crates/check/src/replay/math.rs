//! WGSL's built-in functions on concrete values. One that is left out gives an unknown value.

use super::number::Concrete;
use naga::{BinaryOperator as Binary, MathFunction as Math, Scalar, ScalarKind};

pub fn call<'a>(fun: Math, args: &[&Concrete<'a>]) -> Concrete<'a> {
    match fun {
        Math::Dot => dot(args[0], args[1]),
        Math::Length => call(Math::Sqrt, &[&dot(args[0], args[0])]),
        Math::Distance => call(Math::Length, &[&args[0].binary(Binary::Subtract, args[1])]),
        Math::Normalize => args[0].binary(Binary::Divide, &call(Math::Length, args)),
        Math::Unpack4xU8 => match args[0].as_int() {
            Some(word) => Concrete::list(
                (word as u32)
                    .to_le_bytes()
                    .map(|byte| Concrete::u32(byte.into()))
                    .into(),
            ),
            None => Concrete::Unknown,
        },
        Math::Pack4xU8 | Math::Pack4xI8 => {
            let shifted = args[0]
                .parts()
                .iter()
                .zip(0..)
                .map(|(part, at)| Some((part.as_int()? as u32 & 255) << (8 * at)));
            shifted
                .sum::<Option<u32>>()
                .map_or(Concrete::Unknown, Concrete::u32)
        }
        Math::Dot4U8Packed => dot(
            &call(Math::Unpack4xU8, &args[..1]),
            &call(Math::Unpack4xU8, &args[1..]),
        ),
        _ => Concrete::zip(args, &mut |scalars| match *scalars[0] {
            Concrete::Int(_, scalar) => integer(fun, scalars, scalar)
                .map_or(Concrete::Unknown, |value| Concrete::int(value, scalar)),
            Concrete::Float(_, width) => {
                float(fun, scalars).map_or(Concrete::Unknown, |value| Concrete::float(value, width))
            }
            _ => Concrete::Unknown,
        })
        .unless(!is_componentwise(fun)),
    }
}

/// The bounds in the other order, which is one way that a native `clamp` is done.
pub fn native_clamp<'a>(args: &[&Concrete<'a>]) -> Concrete<'a> {
    call(Math::Max, &[&call(Math::Min, &[args[0], args[2]]), args[1]])
}

/// Division by zero as most hardware does it, with the remainder worked out from that.
pub fn native_binary<'a>(op: Binary, a: &Concrete<'a>, b: &Concrete<'a>) -> Concrete<'a> {
    Concrete::zip(&[a, b], &mut |pair| match (op, pair[0], pair[1]) {
        (Binary::Divide, _, &Concrete::Int(0, scalar)) => Concrete::int(-1, scalar),
        (Binary::Modulo, dividend, Concrete::Int(0, _)) => dividend.clone(),
        (_, a, b) => a.binary(op, b),
    })
}

fn is_componentwise(fun: Math) -> bool {
    let reshapes = [
        Math::Modf,
        Math::Frexp,
        Math::Transpose,
        Math::Determinant,
        Math::Outer,
    ];
    let packs = [
        Math::Pack4x8snorm,
        Math::Pack4x8unorm,
        Math::Pack2x16snorm,
        Math::Pack2x16unorm,
        Math::Pack2x16float,
    ];
    let packs_integers = [Math::Pack4xI8Clamp, Math::Pack4xU8Clamp];
    !reshapes.contains(&fun) && !packs.contains(&fun) && !packs_integers.contains(&fun)
}

impl Concrete<'_> {
    fn unless(self, is_unknown: bool) -> Self {
        if is_unknown { Self::Unknown } else { self }
    }
}

fn sum<'a>(terms: impl Iterator<Item = Concrete<'a>>) -> Concrete<'a> {
    terms
        .reduce(|sum, term| sum.binary(Binary::Add, &term))
        .unwrap_or_default()
}

fn dot<'a>(a: &Concrete<'a>, b: &Concrete<'a>) -> Concrete<'a> {
    sum(a.binary(Binary::Multiply, b).parts().iter().cloned())
}

/// `a * b`, where the flags say which of the two are matrices and neither is a scalar.
pub fn matrix_product<'a>(
    a: &Concrete<'a>,
    b: &Concrete<'a>,
    are_matrices: [bool; 2],
) -> Concrete<'a> {
    match (a, b, are_matrices) {
        (Concrete::List(columns), Concrete::List(factors), [true, false]) => sum(columns
            .iter()
            .zip(factors.iter())
            .map(|(column, factor)| column.binary(Binary::Multiply, factor))),
        (_, Concrete::List(columns), [false, true]) => {
            Concrete::list(columns.iter().map(|column| dot(a, column)).collect())
        }
        (_, Concrete::List(columns), [true, true]) => Concrete::list(
            columns
                .iter()
                .map(|column| matrix_product(a, column, [true, false]))
                .collect(),
        ),
        _ => Concrete::Unknown,
    }
}

fn integer(fun: Math, args: &[&Concrete], scalar: Scalar) -> Option<i128> {
    let (a, arg) = (args[0].as_int()?, |at: usize| args[at].as_int());
    let width = 8 * u32::from(scalar.width);
    let bits = a as u128 & ((1 << width) - 1);
    let top_bit = |value: u128| 127 - i128::from(value.leading_zeros());
    let field = |at: usize| {
        let offset = arg(at)?.min(width.into());
        Some((offset, arg(at + 1)?.min(i128::from(width) - offset)))
    };
    Some(match fun {
        Math::Abs => a.abs(),
        Math::Sign => a.signum(),
        Math::Min => a.min(arg(1)?),
        Math::Max => a.max(arg(1)?),
        Math::Clamp => a.max(arg(1)?).min(arg(2)?),
        Math::CountOneBits => bits.count_ones().into(),
        Math::CountLeadingZeros => i128::from(width) - 1 - top_bit(bits),
        Math::CountTrailingZeros => bits.trailing_zeros().min(width).into(),
        Math::ReverseBits => (bits.reverse_bits() >> (128 - width)) as i128,
        Math::FirstTrailingBit if bits == 0 => -1,
        Math::FirstTrailingBit => bits.trailing_zeros().into(),
        Math::FirstLeadingBit => top_bit(if a < 0 { !a } else { a } as u128),
        Math::ExtractBits => {
            let (offset, count) = field(1)?;
            let value = (a >> offset) & ((1 << count) - 1);
            let is_negative =
                scalar.kind == ScalarKind::Sint && count > 0 && value >> (count - 1) == 1;
            value - (i128::from(is_negative) << count)
        }
        Math::InsertBits => {
            let (offset, count) = field(2)?;
            let mask = ((1 << count) - 1) << offset;
            a & !mask | (arg(1)? << offset) & mask
        }
        _ => return None,
    })
}

fn float(fun: Math, args: &[&Concrete]) -> Option<f64> {
    let arg = |at: usize| {
        if let Concrete::Float(value, _) = *args[at] {
            Some(value)
        } else {
            None
        }
    };
    let a = arg(0)?;
    Some(match fun {
        Math::Abs => a.abs(),
        Math::Sign => f64::from(i8::from(a > 0.0) - i8::from(a < 0.0)),
        Math::Min => a.min(arg(1)?),
        Math::Max => a.max(arg(1)?),
        Math::Clamp => a.max(arg(1)?).min(arg(2)?),
        Math::Saturate => a.clamp(0.0, 1.0),
        Math::Floor => a.floor(),
        Math::Ceil => a.ceil(),
        Math::Round => a.round_ties_even(),
        Math::Trunc => a.trunc(),
        Math::Fract => a - a.floor(),
        Math::Sqrt => a.sqrt(),
        Math::InverseSqrt => a.sqrt().recip(),
        Math::Exp => a.exp(),
        Math::Exp2 => a.exp2(),
        Math::Log => a.ln(),
        Math::Log2 => a.log2(),
        Math::Pow => a.powf(arg(1)?),
        Math::Sin => a.sin(),
        Math::Cos => a.cos(),
        Math::Tan => a.tan(),
        Math::Tanh => a.tanh(),
        Math::Asin => a.asin(),
        Math::Acos => a.acos(),
        Math::Atan => a.atan(),
        Math::Atan2 => a.atan2(arg(1)?),
        Math::Fma => a * arg(1)? + arg(2)?,
        Math::Mix => a + (arg(1)? - a) * arg(2)?,
        Math::Step => f64::from(u8::from(a <= arg(1)?)),
        _ => return None,
    })
}
