//! Arithmetic, comparisons and casts.

use super::{Attributes, Lowering, of_floats, of_input, several, single};
use crate::Result;
use crate::data::DataType;
use crate::error::ensure;
use crate::ir::{Binary, Term, Unary};
use smallvec::smallvec;
use std::f64::consts::LN_2;

pub fn unary(function: Unary) -> Lowering {
    of_input(move |input| input.unary(function))
}

/// Applies `function` from the left to all the inputs.
pub fn binary(function: Binary) -> Lowering {
    single(move |call| joined(function, &call.all()?))
}

/// Applies `function` to two inputs in the other order.
pub fn mirrored(function: Binary) -> Lowering {
    single(move |call| call.input(1)?.binary(function, call.input(0)?))
}

fn joined<'a>(function: Binary, inputs: &[Term<'a>]) -> Result<Term<'a>> {
    inputs[1..]
        .iter()
        .try_fold(inputs[0], |so_far, &input| so_far.binary(function, input))
}

pub fn mean(_: &mut Attributes<'_>) -> Lowering {
    single(|call| {
        joined(Binary::Add, &call.all()?)?
            .require_float()?
            .div(call.inputs.len() as f64)
    })
}

pub fn not(_: &mut Attributes<'_>) -> Lowering {
    of_input(|input| input.not())
}

pub fn reciprocal(_: &mut Attributes<'_>) -> Lowering {
    of_input(|input| input.recip())
}

pub fn select(_: &mut Attributes<'_>) -> Lowering {
    single(|call| call.input(0)?.select(call.input(1)?, call.input(2)?))
}

pub fn clip(node: &mut Attributes<'_>) -> Lowering {
    let bounds = [node.float("min"), node.float("max")];
    single(move |call| {
        let mut clipped = call.input(0)?;
        for (side, function) in [Binary::Maximum, Binary::Minimum].into_iter().enumerate() {
            let stated = bounds[side]
                .map(|bound| clipped.scalar(bound.into()))
                .transpose()?;
            if let Some(bound) = stated.or(call.optional_scalar(1 + side)?) {
                clipped = clipped.binary(function, bound)?;
            }
        }
        Ok(clipped)
    })
}

pub fn cast(node: &mut Attributes<'_>) -> Lowering {
    // These two concern only floats of 8 bits.
    node.ignore(&["saturate", "round_mode"]);
    let code = node.required("to", Attributes::int);
    let to = node.supported_type(code).unwrap_or(DataType::F32);
    of_input(move |input| input.cast(to))
}

pub fn cast_like(node: &mut Attributes<'_>) -> Lowering {
    node.ignore(&["saturate", "round_mode"]);
    single(|call| call.input(0)?.cast(call.input(1)?.data_type()))
}

pub fn dropout(node: &mut Attributes<'_>) -> Lowering {
    const TRAINING_MODE: usize = 2;
    node.ignore(&["ratio", "seed"]);
    if node.is_input_varying(TRAINING_MODE) {
        node.refuse("a training_mode that is no constant");
    }
    several(|call| {
        let is_training =
            call.optional(TRAINING_MODE).is_some() && call.integer(TRAINING_MODE)? != 0;
        ensure!(
            !is_training,
            Unsupported,
            "training_mode is not supported; export the model for inference"
        );
        let input = call.input(0)?;
        let kept = call
            .builder
            .scalar(DataType::Bool, 1.0)?
            .broadcast_to(input.shape())?;
        Ok(smallvec![input, kept])
    })
}

pub fn is_inf(node: &mut Attributes<'_>) -> Lowering {
    let detects_negative = node.flag("detect_negative").unwrap_or(true);
    let detects_positive = node.flag("detect_positive").unwrap_or(true);
    // Nothing equals a NaN.
    let target = |is_detected: bool, infinity: f64| if is_detected { infinity } else { f64::NAN };
    of_input(move |input| {
        let is_negative = input
            .require_float()?
            .eq(target(detects_negative, f64::NEG_INFINITY))?;
        is_negative.or(input.eq(target(detects_positive, f64::INFINITY))?)
    })
}

pub fn modulo(node: &mut Attributes<'_>) -> Lowering {
    let truncates = node.flag("fmod").unwrap_or(false);
    single(move |call| {
        let dividend = call.input(0)?;
        let divisor = call.input(1)?.require_type(dividend.data_type())?;
        match (truncates, dividend.data_type().is_float()) {
            (true, true) => dividend
                .through_f32(|dividend| float_remainder(dividend, divisor.cast(DataType::F32)?)),
            (true, false) => dividend.binary(Binary::Remainder, divisor),
            (false, _) => dividend.binary(Binary::FloorRemainder, divisor),
        }
    })
}

/// Returns C's `fmod`. It is exact while the quotient is below 2²¹, since the device's division
/// then misses by at most 1, and the product is taken without rounding by Dekker's method.
fn float_remainder<'a>(dividend: Term<'a>, divisor: Term<'a>) -> Result<Term<'a>> {
    let halves = |x: Term<'a>| -> Result<[Term<'a>; 2]> {
        let spread = x.mul(4097.0)?;
        let high = spread.sub(spread.sub(x)?)?;
        Ok([high, x.sub(high)?])
    };
    let size = dividend.abs()?;
    let unit = divisor.abs()?;
    let quotient = size.div(unit)?.unary(Unary::Trunc)?;
    let product = quotient.mul(unit)?;
    let mut lost = product.unary(Unary::Negate)?;
    for unit_part in halves(unit)? {
        for quotient_part in halves(quotient)? {
            lost = lost.add(quotient_part.mul(unit_part)?)?;
        }
    }
    let rest = size.sub(product)?.sub(lost)?;
    let rest = rest.lt(0.0)?.select(rest.add(unit)?, rest)?;
    let rest = rest.ge(unit)?.select(rest.sub(unit)?, rest)?;
    size.lt(unit)?
        .select(dividend, with_sign_of(dividend, rest)?)
}

fn with_sign_of<'a>(signed: Term<'a>, size: Term<'a>) -> Result<Term<'a>> {
    signed.lt(0.0)?.select(size.unary(Unary::Negate)?, size)
}

pub fn pow(_: &mut Attributes<'_>) -> Lowering {
    single(|call| {
        let base = call.input(0)?;
        let exponent = call.input(1)?.cast(DataType::F32)?;
        if !base.data_type().is_float() {
            return integer_power(base.require_integer()?, exponent);
        }
        // Products are faster and more exact, and the norms are recognised by their squares.
        match exponent
            .instruction
            .as_float()
            .filter(|_| exponent.rank() <= base.rank())
        {
            Some(2.0) => base.square(),
            Some(3.0) => base.square()?.mul(base),
            _ => base.through_f32(|base| base.pow(exponent)),
        }
    })
}

/// A whole exponent is applied by repeated squaring, since a power in f32 may fall just short of
/// the integer.
fn integer_power<'a>(base: Term<'a>, exponent: Term<'a>) -> Result<Term<'a>> {
    const BITS: u32 = 6;
    let estimate = base.cast(DataType::F32)?.pow(exponent)?;
    let is_small = exponent.ge(0.0)?.and(exponent.lt(f64::from(1 << BITS))?)?;
    let is_whole = is_small.and(exponent.unary(Unary::Trunc)?.eq(exponent)?)?;
    let bits = exponent.cast(DataType::I32)?;
    // A square that the exponent does not use may wrap, so only the result is checked.
    let mut square = base.cast(DataType::I32)?;
    let mut power = square.scalar(1.0)?;
    for bit in 0..BITS {
        power = bits
            .and(f64::from(1 << bit))?
            .eq(0.0)?
            .select(power, power.mul(square)?)?;
        square = square.square()?;
    }
    let result = is_whole.select(power, estimate.cast(DataType::I32)?)?;
    result
        .cast(base.data_type())?
        .checked(f64::INFINITY, || Ok(estimate))
}

/// Returns `exp(x) / 2`, which is finite for a slightly greater `x` than `exp(x)` is.
fn half_exp(x: Term<'_>) -> Result<Term<'_>> {
    let root = x.mul(0.5)?.unary(Unary::Exp)?;
    root.mul(0.5)?.mul(root)
}

pub fn sinh(_: &mut Attributes<'_>) -> Lowering {
    of_floats(|x| {
        let size = x.abs()?;
        let grown = size.unary(Unary::Expm1)?;
        let near = grown.add(grown.div(grown.add(1.0)?)?)?.mul(0.5)?;
        with_sign_of(x, size.gt(20.0)?.select(half_exp(size)?, near)?)
    })
}

pub fn cosh(_: &mut Attributes<'_>) -> Lowering {
    of_floats(|x| half_exp(x)?.add(half_exp(x.unary(Unary::Negate)?)?))
}

/// Returns `near`, or `log(2 x)` where `x` is so large that the inverse of either hyperbolic
/// function is that, and its square might overflow.
fn or_logarithm<'a>(x: Term<'a>, near: Term<'a>) -> Result<Term<'a>> {
    x.gt(1e8)?.select(x.unary(Unary::Log)?.add(LN_2)?, near)
}

pub fn asinh(_: &mut Attributes<'_>) -> Lowering {
    of_floats(|x| {
        let size = x.abs()?;
        let square = x.square()?;
        let excess = square.div(square.add(1.0)?.sqrt()?.add(1.0)?)?;
        with_sign_of(
            x,
            or_logarithm(size, size.add(excess)?.unary(Unary::Log1p)?)?,
        )
    })
}

pub fn acosh(_: &mut Attributes<'_>) -> Lowering {
    of_floats(|x| {
        let above = x.sub(1.0)?;
        let root = above.sqrt()?.mul(x.add(1.0)?.sqrt()?)?;
        or_logarithm(x, above.add(root)?.unary(Unary::Log1p)?)
    })
}

pub fn atanh(_: &mut Attributes<'_>) -> Lowering {
    of_floats(|x| {
        let falling = x.unary(Unary::Negate)?.unary(Unary::Log1p)?;
        x.unary(Unary::Log1p)?.sub(falling)?.mul(0.5)
    })
}
