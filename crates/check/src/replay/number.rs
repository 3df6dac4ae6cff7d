//! Concrete values, and WGSL's operators on them.

use super::memory::Place;
use half::f16;
use naga::{BinaryOperator as Binary, Literal, Scalar, ScalarKind, UnaryOperator};
use std::rc::Rc;

#[derive(Clone, Default)]
pub enum Concrete<'a> {
    /// Sign- or zero-extended; a `u64` keeps its bits.
    Int(i64, Scalar),
    /// Rounded to its width, which is in bytes.
    Float(f64, u8),
    Bool(bool),
    List(Rc<Vec<Concrete<'a>>>),
    Pointer(Rc<Place<'a>>),
    /// Any value of any type.
    #[default]
    Unknown,
}

impl<'a> Concrete<'a> {
    pub fn list(parts: Vec<Self>) -> Self {
        Self::List(Rc::new(parts))
    }

    pub fn u32(value: u32) -> Self {
        Self::Int(value.into(), Scalar::U32)
    }

    /// Wraps to the type.
    pub fn int(value: i128, scalar: Scalar) -> Self {
        let spare = 64 - 8 * u32::from(scalar.width);
        let bits = (value as i64) << spare;
        Self::Int(
            if scalar.kind == ScalarKind::Sint {
                bits >> spare
            } else {
                (bits as u64 >> spare) as i64
            },
            scalar,
        )
    }

    /// Rounds to the width.
    pub fn float(value: f64, width: u8) -> Self {
        let rounded = match width {
            2 => f16::from_f64(value).to_f64(),
            4 => f64::from(value as f32),
            _ => value,
        };
        Self::Float(rounded, width)
    }

    pub fn literal(literal: Literal) -> Self {
        match literal {
            Literal::F16(value) => Self::Float(value.to_f64(), 2),
            Literal::F32(value) => Self::Float(value.into(), 4),
            Literal::F64(value) | Literal::AbstractFloat(value) => Self::Float(value, 8),
            Literal::U16(value) => Self::Int(value.into(), literal.scalar()),
            Literal::I16(value) => Self::Int(value.into(), literal.scalar()),
            Literal::U32(value) => Self::u32(value),
            Literal::I32(value) => Self::Int(value.into(), Scalar::I32),
            Literal::U64(value) => Self::Int(value as i64, Scalar::U64),
            Literal::I64(value) | Literal::AbstractInt(value) => Self::Int(value, Scalar::I64),
            Literal::Bool(value) => Self::Bool(value),
        }
    }

    pub fn from_bits(bits: u64, scalar: Scalar) -> Self {
        match (scalar.kind, scalar.width) {
            (ScalarKind::Bool, _) => Self::Bool(bits != 0),
            (ScalarKind::Float, 4) => Self::Float(f32::from_bits(bits as u32).into(), 4),
            (ScalarKind::Float, 8) => Self::Float(f64::from_bits(bits), 8),
            (ScalarKind::Float, _) => Self::Float(f16::from_bits(bits as u16).to_f64(), 2),
            _ => Self::int(bits.into(), scalar),
        }
    }

    pub fn as_int(&self) -> Option<i128> {
        match *self {
            Self::Int(value, scalar) if scalar.kind == ScalarKind::Uint => {
                Some((value as u64).into())
            }
            Self::Int(value, _) => Some(value.into()),
            _ => None,
        }
    }

    pub fn parts(&self) -> &[Self] {
        match self {
            Self::List(parts) => parts,
            scalar => std::slice::from_ref(scalar),
        }
    }

    /// Whether both are known, and the same.
    pub fn same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a, _), Self::Int(b, _)) => a == b,
            (Self::Float(a, _), Self::Float(b, _)) => a.to_bits() == b.to_bits(),
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::List(a), Self::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.same_as(b))
            }
            _ => false,
        }
    }

    /// A quick test that nothing has been assigned that could change a run. It may miss an equal list.
    pub fn is_unchanged(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, Self::Unknown) => true,
            (Self::List(a), Self::List(b)) => {
                let is_vector = |parts: &[Self]| {
                    parts.len() <= 4 && !parts.iter().any(|part| matches!(part, Self::List(_)))
                };
                Rc::ptr_eq(a, b) || is_vector(a) && self.same_as(other)
            }
            _ => self.same_as(other),
        }
    }

    /// Applies `scalar` to each component. A scalar operand stands for itself in each.
    pub fn zip(operands: &[&Self], scalar: &mut dyn FnMut(&[&Self]) -> Self) -> Self {
        let Some(length) = operands.iter().find_map(|operand| {
            if let Self::List(parts) = operand {
                Some(parts.len())
            } else {
                None
            }
        }) else {
            return scalar(operands);
        };
        let component = |at: usize| {
            let parts: smallvec::SmallVec<[&Self; 4]> = operands
                .iter()
                .map(|operand| operand.parts().get(at).unwrap_or(operand))
                .collect();
            Self::zip(&parts, scalar)
        };
        Self::list((0..length).map(component).collect())
    }

    pub fn unary(&self, op: UnaryOperator) -> Self {
        Self::zip(&[self], &mut |operand| match *operand[0] {
            Self::Int(value, scalar) => Self::int(
                if op == UnaryOperator::Negate {
                    -i128::from(value)
                } else {
                    (!value).into()
                },
                scalar,
            ),
            Self::Float(value, width) => Self::Float(-value, width),
            Self::Bool(value) => Self::Bool(!value),
            _ => Self::Unknown,
        })
    }

    /// Component by component, so not for matrix products.
    pub fn binary(&self, op: Binary, other: &Self) -> Self {
        Self::zip(&[self, other], &mut |pair| match (pair[0], pair[1]) {
            (&Self::Int(_, scalar), Self::Int(..)) => pair[0]
                .as_int()
                .zip(pair[1].as_int())
                .map_or(Self::Unknown, |(a, b)| integer(op, a, b, scalar)),
            (&Self::Float(a, width), &Self::Float(b, _)) => match op {
                Binary::Add => Self::float(a + b, width),
                Binary::Subtract => Self::float(a - b, width),
                Binary::Multiply => Self::float(a * b, width),
                Binary::Divide => Self::float(a / b, width),
                Binary::Modulo => Self::float(a % b, width),
                _ => compare(op, a, b),
            },
            (&Self::Bool(a), &Self::Bool(b)) => match op {
                Binary::And | Binary::LogicalAnd => Self::Bool(a && b),
                Binary::InclusiveOr | Binary::LogicalOr => Self::Bool(a || b),
                Binary::ExclusiveOr => Self::Bool(a != b),
                _ => compare(op, a, b),
            },
            _ => Self::Unknown,
        })
    }

    pub fn convert(&self, target: Scalar) -> Self {
        Self::zip(&[self], &mut |operand| {
            let whole = match *operand[0] {
                Self::Float(value, width) => match target.kind {
                    ScalarKind::Float => return Self::float(value, target.width),
                    ScalarKind::Bool => return Self::Bool(value != 0.0),
                    _ if value.is_nan() => return Self::Unknown,
                    _ => saturated(value, width, target),
                },
                Self::Bool(value) => value.into(),
                ref other => match other.as_int() {
                    Some(value) => value,
                    None => return Self::Unknown,
                },
            };
            match target.kind {
                ScalarKind::Float => Self::float(whole as f64, target.width),
                ScalarKind::Bool => Self::Bool(whole != 0),
                _ => Self::int(whole, target),
            }
        })
    }

    /// Unknown between types of different widths.
    pub fn bitcast(&self, target: Scalar) -> Self {
        let (bits, width) = match *self {
            Self::Int(value, scalar) => (value as u64, scalar.width),
            // The bits of a NaN are the device's to choose.
            Self::Float(value, _) if value.is_nan() => return Self::Unknown,
            Self::Float(value, 2) => (f16::from_f64(value).to_bits().into(), 2),
            Self::Float(value, 4) => ((value as f32).to_bits().into(), 4),
            Self::Float(value, 8) => (value.to_bits(), 8),
            Self::List(ref parts) => {
                let parts: Vec<_> = parts.iter().map(|part| part.bitcast(target)).collect();
                return if parts.iter().any(|part| matches!(part, Self::Unknown)) {
                    Self::Unknown
                } else {
                    Self::list(parts)
                };
            }
            _ => return Self::Unknown,
        };
        if width == target.width {
            Self::from_bits(bits, target)
        } else {
            Self::Unknown
        }
    }
}

/// WGSL stops at the last integer of `target` that a float of this width can hold, not at the type's own end.
fn saturated(value: f64, width: u8, target: Scalar) -> i128 {
    let (digits, largest_finite) = match width {
        2 => (f16::MANTISSA_DIGITS, f16::MAX.to_f64()),
        4 => (f32::MANTISSA_DIGITS, f32::MAX.into()),
        _ => (f64::MANTISSA_DIGITS, f64::MAX),
    };
    let is_signed = target.kind == ScalarKind::Sint;
    let bits = 8 * u32::from(target.width) - u32::from(is_signed);
    let least = if is_signed { -1 << bits } else { 0 };
    let greatest = (1 << bits) - (1 << bits.saturating_sub(digits));
    (value.clamp(-largest_finite, largest_finite) as i128).clamp(least, greatest)
}

fn integer<'a>(op: Binary, a: i128, b: i128, scalar: Scalar) -> Concrete<'a> {
    let amount = b as u32 % (8 * u32::from(scalar.width));
    let result = match op {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide => a.checked_div(b).unwrap_or(a),
        Binary::Modulo => a.checked_rem(b).unwrap_or(0),
        Binary::And => a & b,
        Binary::InclusiveOr => a | b,
        Binary::ExclusiveOr => a ^ b,
        Binary::ShiftLeft => a << amount,
        Binary::ShiftRight => a >> amount,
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
