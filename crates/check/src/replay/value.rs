//! Concrete values.
//!
//! A value is either what a device would hold, or [`Concrete::Unknown`], which stands for any value
//! of its type. Whatever is computed from an unknown value is unknown too, so a known index or
//! condition does not depend on anything that the interpreter left out.

use super::pointer::Place;
use crate::types::Type;
use half::f16;
use naga::{Literal, Scalar, ScalarKind};
use smallvec::SmallVec;
use std::rc::Rc;

#[derive(Clone, Default)]
pub enum Concrete<'a> {
    /// An integer and its type. It is sign- or zero-extended, and a `u64` keeps its bits.
    Int(i64, Scalar),
    /// A float and its width in bytes. It is rounded to that width.
    Float(f64, u8),
    Bool(bool),
    /// A vector, an array, a struct, or the columns of a matrix.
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

    /// Wraps an integer to a type.
    pub fn int(value: i128, scalar: Scalar) -> Self {
        let spare_bits = 64 - 8 * u32::from(scalar.width);
        let at_top = (value as i64) << spare_bits;
        let extended = match scalar.kind {
            ScalarKind::Sint => at_top >> spare_bits,
            _ => (at_top as u64 >> spare_bits) as i64,
        };
        Self::Int(extended, scalar)
    }

    /// Rounds a float to a width in bytes.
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

    /// Returns the zero value of a type. That of a type with no scalars is unknown.
    pub fn zero(ty: &Type) -> Self {
        match ty.scalar() {
            Some(scalar) => Self::from_bits(0, scalar),
            None if ty.scalars == 0 => Self::Unknown,
            None => Self::list(ty.children().map(|child| Self::zero(child.ty)).collect()),
        }
    }

    /// Returns the mathematical value of a known integer.
    pub fn as_int(&self) -> Option<i128> {
        match *self {
            Self::Int(value, scalar) if scalar.kind == ScalarKind::Uint => {
                Some((value as u64).into())
            }
            Self::Int(value, _) => Some(value.into()),
            _ => None,
        }
    }

    /// Returns the parts of a list. Any other value is its own only part.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::List(parts) => parts,
            scalar => std::slice::from_ref(scalar),
        }
    }

    /// Returns one of [`Self::parts`]. Every part of an unknown value is unknown.
    pub fn part(&self, index: usize) -> &Self {
        self.parts().get(index).unwrap_or(&Concrete::Unknown)
    }

    /// Returns whether both values are known, and have the same bits.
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

    /// Returns whether a variable that held `self` and holds `other` would steer a run the same
    /// way. Unknown values steer nothing, since a branch on one stops the run. To be quick, this
    /// may say no for large lists that are equal.
    pub fn is_unchanged(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, Self::Unknown) => true,
            (Self::List(old), Self::List(new)) if Rc::ptr_eq(old, new) => true,
            (Self::List(old), Self::List(_)) => {
                let is_list = |part: &Self| matches!(part, Self::List(_));
                let is_small = old.len() <= 4 && !old.iter().any(is_list);
                is_small && self.same_as(other)
            }
            _ => self.same_as(other),
        }
    }

    /// Applies `on_scalars` to each component of the operands. A scalar operand stands for itself
    /// in every component.
    pub fn componentwise(operands: &[&Self], on_scalars: &mut dyn FnMut(&[&Self]) -> Self) -> Self {
        let first_list = operands
            .iter()
            .find(|operand| matches!(operand, Self::List(_)));
        let Some(list) = first_list else {
            return on_scalars(operands);
        };
        let component = |index: usize| {
            let parts: SmallVec<[&Self; 4]> = operands
                .iter()
                .map(|operand| operand.parts().get(index).unwrap_or(operand))
                .collect();
            Self::componentwise(&parts, on_scalars)
        };
        Self::list((0..list.parts().len()).map(component).collect())
    }

    /// This is [`Self::componentwise`] for two operands.
    pub fn pairwise(&self, other: &Self, on_scalars: impl Fn(&Self, &Self) -> Self) -> Self {
        Self::componentwise(&[self, other], &mut |pair| on_scalars(pair[0], pair[1]))
    }
}
