//! The functions of a chain in f64, each with the error that docs/arrays.md allows it.

use super::{DIVISION, Expected, ROUNDOFF};
use crate::Operands;
use std::f64::consts::{FRAC_1_SQRT_2, PI};
use wgsure::f16;
use wgsure_plan::ElementType::{self, F32, I32};
use wgsure_plan::{Chain, Function, Node};

/// A result of less than this size may come out as 0.
const LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64;

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// Returns `function` of floats, and its relative error in units of the roundoff.
fn of_floats(function: Function, x: f64, y: f64) -> (f64, f64) {
    let exact = |value: f64| (value, 0.0);
    let truth = |holds: bool| exact(u8::from(holds).into());
    let either_nan = x.is_nan() || y.is_nan();
    match function {
        Function::Add => (x + y, 1.0),
        Function::Subtract => (x - y, 1.0),
        Function::Multiply => (x * y, 1.0),
        Function::Divide => (x / y, DIVISION / ROUNDOFF),
        Function::Negate => exact(-x),
        Function::Abs => exact(x.abs()),
        Function::Sign => exact(if x == 0.0 { 0.0 } else { x.signum() }),
        Function::Minimum | Function::Maximum if either_nan => exact(f64::NAN),
        Function::Minimum => exact(x.min(y)),
        Function::Maximum => exact(x.max(y)),
        Function::Equal => truth(x == y),
        Function::NotEqual => truth(x != y),
        Function::Less => truth(x < y),
        Function::LessEqual => truth(x <= y),
        Function::ToF16 => exact(f16::from_f32(x as f32).into()),
        Function::ToI32 => exact((x as i32).into()),
        Function::ToU32 => exact((x as u32).into()),
        Function::IsNan => truth(x.is_nan()),
        Function::IsFinite => truth(x.is_finite()),
        Function::Floor => exact(x.floor()),
        Function::Ceil => exact(x.ceil()),
        Function::Round => exact(x.round_ties_even()),
        Function::Trunc => exact(x.trunc()),
        Function::Sqrt => (x.sqrt(), 9.0),
        Function::Rsqrt => (x.sqrt().recip(), 4.0),
        Function::Exp => (x.exp(), 3.0),
        Function::Exp2 => (x.exp2(), 3.0),
        Function::Expm1 => (x.exp_m1(), 6.0),
        Function::Log => (x.ln(), 6.0),
        Function::Log2 => (x.log2(), 6.0),
        Function::Log10 => (x.log10(), 6.0),
        Function::Log1p => (x.ln_1p(), 6.0),
        Function::Pow => (x.powf(y), 3.0 + 6.0 * x.powf(y).abs().ln().abs()),
        // MinGW's own functions are wrong for large angles.
        Function::Sin => (libm::sin(x), 6.0),
        Function::Cos => (libm::cos(x), 6.0),
        Function::Tan => (libm::tan(x), 16.0),
        Function::Asin => (x.asin(), 16.0),
        Function::Acos => (x.acos(), 16.0),
        Function::Atan => (x.atan(), 16.0),
        Function::Atan2 => (x.atan2(y), 16.0),
        Function::Tanh => (x.tanh(), 12.0),
        Function::Erf => (libm::erf(x), 12.0),
        Function::Sigmoid => (sigmoid(x), 12.0),
        Function::Softplus => (
            if x > 0.0 {
                x + (-x).exp().ln_1p()
            } else {
                x.exp().ln_1p()
            },
            12.0,
        ),
        Function::Silu => (x * sigmoid(x), 12.0),
        Function::Gelu => (
            x * libm::erfc(-x * FRAC_1_SQRT_2) / 2.0,
            20.0 + x.min(0.0).powi(2),
        ),
        Function::GeluTanh => {
            let argument = (8.0 / PI).sqrt() * (x + 0.044_715 * x.powi(3));
            (x * sigmoid(argument), 12.0 - 6.0 * argument.min(0.0))
        }
        other => panic!("{other:?} takes no floats"),
    }
}

/// Returns `function` of integers, before it wraps around.
fn of_integers(function: Function, x: i64, y: i64) -> i64 {
    let is_in_word = (0..32).contains(&y);
    match function {
        Function::Add => x + y,
        Function::Subtract => x - y,
        Function::Multiply => x.wrapping_mul(y),
        Function::Divide
        | Function::Remainder
        | Function::FloorDivide
        | Function::FloorRemainder
            if y == 0 =>
        {
            0
        }
        Function::Divide => x / y,
        Function::Remainder => x % y,
        Function::FloorDivide => (x * y.signum()).div_euclid(y.abs()),
        Function::FloorRemainder => x - y * of_integers(Function::FloorDivide, x, y),
        Function::Negate => -x,
        Function::Abs => x.abs(),
        Function::Sign => x.signum(),
        Function::Minimum => x.min(y),
        Function::Maximum => x.max(y),
        Function::Equal => (x == y).into(),
        Function::NotEqual => (x != y).into(),
        Function::Less => (x < y).into(),
        Function::LessEqual => (x <= y).into(),
        Function::BitAnd => x & y,
        Function::BitOr => x | y,
        Function::BitXor => x ^ y,
        Function::BitNot => !x,
        Function::ShiftLeft => x << if is_in_word { y } else { 32 },
        Function::ShiftRight => x >> if is_in_word { y } else { 32 },
        Function::ToI32 | Function::ToU32 => x,
        other => panic!("{other:?} takes no integers"),
    }
}

/// Returns what is expected of `function`, whose last operand has `operand_type`. The operands may
/// have errors of their own, which are carried through from the corners of their ranges.
pub fn applied(function: Function, operand_type: ElementType, operands: &[Expected]) -> Expected {
    let first = operands[0];
    let last = operands[operands.len() - 1];
    if function == Function::Where {
        return if first.value == 0.0 {
            last
        } else {
            operands[1]
        };
    }
    if function == Function::ToF32 {
        let is_exact = first.value.abs() <= 1.0 / ROUNDOFF;
        return Expected::relative(first.value, if is_exact { 0.0 } else { 2.0 * ROUNDOFF });
    }
    if operand_type != F32 {
        let result = of_integers(function, first.value as i64, last.value as i64);
        return match function.result_type(operand_type) {
            I32 => Expected::exactly(result as i32),
            _ => Expected::exactly(result as u32),
        };
    }
    let (value, roundoffs) = of_floats(function, first.value, last.value);
    if !(value as f32).is_finite() {
        return Expected::exactly(value as f32);
    }
    let mut error: f64 = 0.0;
    if first.tolerance + last.tolerance > 0.0 {
        for [x_side, y_side] in [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]] {
            let (corner, _) = of_floats(
                function,
                first.value + x_side * first.tolerance,
                last.value + y_side * last.tolerance,
            );
            error = error.max((corner - value).abs());
        }
    }
    if roundoffs > 0.0 {
        // These three multiply x by a factor that may underflow.
        let has_factor = [Function::Silu, Function::Gelu, Function::GeluTanh].contains(&function);
        error += LEAST_NORMAL
            * if has_factor {
                first.value.abs().max(1.0)
            } else {
                1.0
            };
        error += (roundoffs * ROUNDOFF).min(1.0) * value.abs();
    }
    Expected::within(value, error)
}

/// The values of a chain on the operands of a case.
#[derive(Clone, Copy)]
pub struct ChainValues<'a> {
    /// The chain.
    pub chain: &'a Chain,
    /// The operands, of which the chain's come last.
    pub operands: &'a Operands,
    /// The number of the inputs before those.
    pub first_input: usize,
}

impl ChainValues<'_> {
    /// Returns the value at a row-major index, where the kernel hands the chain `given`.
    pub fn at(&self, index: usize, given: Expected) -> Expected {
        let input =
            |number| Expected::exactly(self.operands.number(self.first_input + number, index));
        if self.chain.is_copy() {
            return input(0);
        }
        let nodes = self.chain.nodes();
        let mut values: Vec<Expected> = Vec::with_capacity(nodes.len());
        for (node, value_type) in nodes {
            values.push(match node {
                Node::Input(number) => input(*number),
                Node::Given => given,
                Node::Scalar(number) => {
                    let bits = self.operands.word(Chain::scalar_name(*number));
                    match *value_type {
                        F32 => Expected::exactly(f32::from_bits(bits)),
                        I32 => Expected::exactly(bits as i32),
                        _ => Expected::exactly(bits),
                    }
                }
                Node::Apply(function, operands) => {
                    let (_, operand_type) = nodes[operands[operands.len() - 1]];
                    let operands = Vec::from_iter(operands.iter().map(|&operand| values[operand]));
                    applied(*function, operand_type, &operands)
                }
            });
        }
        values[values.len() - 1]
    }
}
