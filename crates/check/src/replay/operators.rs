//! WGSL's operators and conversions, on concrete values.
//!
//! Integers wrap, shift and divide by zero as WGSL says. Floats are rounded to their width after
//! each operation. Where WGSL leaves the result to the device, as for a NaN that is converted to an
//! integer, it is unknown.

use super::value::Concrete;
use half::f16;
use naga::{BinaryOperator as Binary, Scalar, ScalarKind, UnaryOperator};

impl Concrete<'_> {
    pub fn unary(&self, op: UnaryOperator) -> Self {
        Self::componentwise(&[self], &mut |operands| match *operands[0] {
            Self::Int(value, scalar) if op == UnaryOperator::Negate => {
                Self::int(-i128::from(value), scalar)
            }
            Self::Int(value, scalar) => Self::int((!value).into(), scalar),
            Self::Float(value, width) => Self::Float(-value, width),
            Self::Bool(value) => Self::Bool(!value),
            _ => Self::Unknown,
        })
    }

    /// Applies an operator to each component, so it does not compute matrix products.
    pub fn binary(&self, op: Binary, other: &Self) -> Self {
        self.pairwise(other, |left, right| match (left, right) {
            (&Self::Int(_, scalar), _) => match (left.as_int(), right.as_int()) {
                (Some(a), Some(b)) => on_integers(op, a, b, scalar),
                _ => Self::Unknown,
            },
            (&Self::Float(a, width), &Self::Float(b, _)) => on_floats(op, a, b, width),
            (&Self::Bool(a), &Self::Bool(b)) => on_booleans(op, a, b),
            _ => Self::Unknown,
        })
    }

    /// Combines the parts with an operator, from the first to the last.
    pub fn reduce(&self, op: Binary) -> Self {
        let parts = self.parts().iter().cloned();
        parts.reduce(|a, b| a.binary(op, &b)).unwrap_or_default()
    }

    /// Evaluates `select`, with `self` as the condition.
    pub fn select(&self, accept: &Self, reject: &Self) -> Self {
        Self::componentwise(&[self, accept, reject], &mut |scalars| match scalars {
            [Self::Bool(true), chosen, _] | [Self::Bool(false), _, chosen] => (*chosen).clone(),
            _ => Self::Unknown,
        })
    }

    /// Converts each component to `target`, by value.
    pub fn convert(&self, target: Scalar) -> Self {
        Self::componentwise(&[self], &mut |operands| match *operands[0] {
            Self::Float(value, width) => convert_float(value, width, target),
            Self::Bool(value) => convert_integer(value.into(), target),
            ref other => match other.as_int() {
                Some(value) => convert_integer(value, target),
                None => Self::Unknown,
            },
        })
    }

    /// Reinterprets each component as `target`. The whole result is unknown if a component is, or
    /// if the widths differ, since its shape may then differ too.
    pub fn bitcast(&self, target: Scalar) -> Self {
        let bits = match *self {
            Self::Int(value, scalar) if scalar.width == target.width => value as u64,
            // The bits of a NaN are the device's to choose.
            Self::Float(value, width) if width == target.width && !value.is_nan() => match width {
                2 => f16::from_f64(value).to_bits().into(),
                4 => (value as f32).to_bits().into(),
                _ => value.to_bits(),
            },
            Self::List(ref parts) => {
                let parts = Vec::from_iter(parts.iter().map(|part| part.bitcast(target)));
                if parts.iter().any(|part| matches!(part, Self::Unknown)) {
                    return Self::Unknown;
                }
                return Self::list(parts);
            }
            _ => return Self::Unknown,
        };
        Self::from_bits(bits, target)
    }
}

fn convert_integer<'a>(value: i128, target: Scalar) -> Concrete<'a> {
    match target.kind {
        ScalarKind::Float => Concrete::float(value as f64, target.width),
        ScalarKind::Bool => Concrete::Bool(value != 0),
        _ => Concrete::int(value, target),
    }
}

fn convert_float<'a>(value: f64, width: u8, target: Scalar) -> Concrete<'a> {
    match target.kind {
        ScalarKind::Float => Concrete::float(value, target.width),
        ScalarKind::Bool => Concrete::Bool(value != 0.0),
        _ if value.is_nan() => Concrete::Unknown,
        _ => Concrete::int(saturated(value, width, target), target),
    }
}

/// Converts a float to an integer. WGSL saturates at the last integer of `target` that a float of
/// this width can hold, and not at the end of `target` itself.
fn saturated(value: f64, width: u8, target: Scalar) -> i128 {
    let mantissa_digits = match width {
        2 => f16::MANTISSA_DIGITS,
        4 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    };
    let largest_finite = match width {
        2 => f16::MAX.to_f64(),
        4 => f32::MAX.into(),
        _ => f64::MAX,
    };
    let is_signed = target.kind == ScalarKind::Sint;
    let magnitude_bits = 8 * u32::from(target.width) - u32::from(is_signed);
    let least = if is_signed { -1 << magnitude_bits } else { 0 };
    let spacing_at_top = 1 << magnitude_bits.saturating_sub(mantissa_digits);
    let greatest = (1 << magnitude_bits) - spacing_at_top;
    let truncated = value.clamp(-largest_finite, largest_finite) as i128;
    truncated.clamp(least, greatest)
}

fn on_floats<'a>(op: Binary, a: f64, b: f64, width: u8) -> Concrete<'a> {
    let result = match op {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide => a / b,
        Binary::Modulo => a % b,
        _ => return compare(op, a, b),
    };
    Concrete::float(result, width)
}

fn on_booleans<'a>(op: Binary, a: bool, b: bool) -> Concrete<'a> {
    match op {
        Binary::And | Binary::LogicalAnd => Concrete::Bool(a && b),
        Binary::InclusiveOr | Binary::LogicalOr => Concrete::Bool(a || b),
        Binary::ExclusiveOr => Concrete::Bool(a != b),
        _ => compare(op, a, b),
    }
}

fn on_integers<'a>(op: Binary, a: i128, b: i128, scalar: Scalar) -> Concrete<'a> {
    let shift = b as u32 % (8 * u32::from(scalar.width));
    let result = match op {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide => a.checked_div(b).unwrap_or(a),
        Binary::Modulo => a.checked_rem(b).unwrap_or(0),
        Binary::And => a & b,
        Binary::InclusiveOr => a | b,
        Binary::ExclusiveOr => a ^ b,
        Binary::ShiftLeft => a << shift,
        Binary::ShiftRight => a >> shift,
        _ => return compare(op, a, b),
    };
    Concrete::int(result, scalar)
}

fn compare<'a, T: PartialOrd>(op: Binary, a: T, b: T) -> Concrete<'a> {
    Concrete::Bool(match op {
        Binary::Equal => a == b,
        Binary::NotEqual => a != b,
        Binary::Less => a < b,
        Binary::LessEqual => a <= b,
        Binary::Greater => a > b,
        Binary::GreaterEqual => a >= b,
        _ => return Concrete::Unknown,
    })
}
