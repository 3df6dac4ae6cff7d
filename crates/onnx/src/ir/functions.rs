//! The elementwise functions, and what each is on the host.

use crate::Result;
use crate::error::error;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Abs,
    Sign,
    BitNot,
    IsNan,
    Floor,
    Ceil,
    Round,
    Trunc,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Tanh,
    Erf,
    Sigmoid,
    Softplus,
    Gelu,
    GeluTanh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Minimum,
    Maximum,
    Equal,
    Less,
    LessEqual,
    /// It takes only floats.
    Pow,
    /// It has the sign of the dividend. It and those after it take only integers.
    Remainder,
    /// It has the sign of the divisor.
    FloorRemainder,
    BitAnd,
    BitOr,
    BitXor,
}

impl Unary {
    pub fn takes_integers(self) -> bool {
        matches!(self, Self::Negate | Self::Abs | Self::Sign | Self::BitNot)
    }

    pub fn takes_floats(self) -> bool {
        self != Self::BitNot
    }

    pub(super) fn of_float(self, x: f64) -> f64 {
        let sigmoid = |x: f64| 1.0 / (1.0 + (-x).exp());
        match self {
            Self::Negate => -x,
            Self::Abs => x.abs(),
            Self::Sign if x == 0.0 => 0.0,
            Self::Sign => x.signum(),
            Self::BitNot => unreachable!("the builder refuses floats for it"),
            Self::IsNan => x.is_nan().into(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Round => x.round_ties_even(),
            Self::Trunc => x.trunc(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => x.exp(),
            Self::Expm1 => x.exp_m1(),
            Self::Log => x.ln(),
            Self::Log1p => x.ln_1p(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Tanh => x.tanh(),
            Self::Erf => libm::erf(x),
            Self::Sigmoid => sigmoid(x),
            Self::Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
            Self::Gelu => 0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2),
            Self::GeluTanh => x * sigmoid(2.0 * FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))),
        }
    }

    pub(super) fn of_integer(self, x: i64) -> Result<i64> {
        fitting(match self {
            Self::Negate => x.checked_neg(),
            Self::Abs => x.checked_abs(),
            Self::Sign => Some(x.signum()),
            Self::BitNot => Some(!x),
            _ => unreachable!("the builder refuses integers for it"),
        })
    }
}

impl Binary {
    pub fn takes_integers(self) -> bool {
        self != Self::Pow
    }

    pub fn takes_floats(self) -> bool {
        !(self.is_bitwise() || matches!(self, Self::Remainder | Self::FloorRemainder))
    }

    pub fn takes_booleans(self) -> bool {
        self.is_bitwise() || matches!(self, Self::Equal | Self::Minimum | Self::Maximum)
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Equal | Self::Less | Self::LessEqual)
    }

    fn is_bitwise(self) -> bool {
        matches!(self, Self::BitAnd | Self::BitOr | Self::BitXor)
    }

    pub(super) fn of_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Minimum | Self::Maximum if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Minimum => a.min(b),
            Self::Maximum => a.max(b),
            Self::Equal => (a == b).into(),
            Self::Less => (a < b).into(),
            Self::LessEqual => (a <= b).into(),
            Self::Pow => a.powf(b),
            _ => unreachable!("the builder refuses floats for it"),
        }
    }

    /// A divisor of 0 gives 0, as it does on the device.
    pub(super) fn of_integers(self, a: i64, b: i64) -> Result<i64> {
        let remainder = || a.checked_rem(b).unwrap_or(0);
        Ok(match self {
            Self::Add => fitting(a.checked_add(b))?,
            Self::Subtract => fitting(a.checked_sub(b))?,
            Self::Multiply => fitting(a.checked_mul(b))?,
            Self::Divide if b == 0 => 0,
            Self::Divide => fitting(a.checked_div(b))?,
            Self::Minimum => a.min(b),
            Self::Maximum => a.max(b),
            Self::Equal => (a == b).into(),
            Self::Less => (a < b).into(),
            Self::LessEqual => (a <= b).into(),
            Self::FloorRemainder if remainder().signum() * b.signum() < 0 => remainder() + b,
            Self::Remainder | Self::FloorRemainder => remainder(),
            Self::BitAnd => a & b,
            Self::BitOr => a | b,
            Self::BitXor => a ^ b,
            Self::Pow => unreachable!("the builder refuses integers for it"),
        })
    }
}

fn fitting(result: Option<i64>) -> Result<i64> {
    result.ok_or_else(|| error!(IntegerRange, "a result does not fit in an int64"))
}
