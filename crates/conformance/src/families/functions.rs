//! Each elementwise function over the whole range of its operands, through its public method.

use crate::Family;
use crate::reference::{Expected, SPECIAL_VALUES, applied};
use crate::verify::{Attempt, Runner};
use anyhow::{Context, Result};
use fastrand::Rng;
use wgsure::{Expr, Integer, Number, Tensor, f16};
use wgsure_plan::{ElementType, Function};

const SAMPLES: usize = 20_000;

pub fn family() -> Family {
    Family::new("functions")
        .end_to_end(of_floats)
        .end_to_end(of_integers)
}

/// Returns a value that is as likely to be of any size as to be of a usual one, or close to where a
/// function is hard. None is subnormal.
fn any_float(rng: &mut Rng) -> f32 {
    let size = match rng.u8(..8) {
        0 => f32::from_bits(rng.u32(0x0100_0000..0x7e00_0000)),
        1 => 1.0 + (rng.f32() - 0.5) * (-20.0 * rng.f32()).exp2(),
        2 => (f64::from(rng.u16(..)) * std::f64::consts::FRAC_PI_2) as f32,
        3 => f32::from(rng.u8(..12)) / 2.0,
        4 => 110.0 * rng.f32(),
        5 if rng.u8(..8) == 0 => SPECIAL_VALUES[rng.usize(..SPECIAL_VALUES.len())],
        _ => 6.0 * rng.f32() * rng.f32(),
    };
    if rng.bool() { size } else { -size }
}

/// Two tensors of operands.
struct Pairs<T> {
    x: Tensor<T>,
    y: Tensor<T>,
}

/// Compares `expr` of random operands with `function`. One of a single operand ignores `y`.
fn compare<T: Number, U: Number>(
    runner: &mut Runner,
    function: Function,
    draw: fn(&mut Rng) -> T,
    expr: fn(&Pairs<T>) -> Expr<U>,
) {
    runner.case(
        (function, ElementType::of::<T>()),
        |attempt: &mut Attempt| -> Result<()> {
            let [x, y] =
                [(); 2].map(|()| Vec::from_iter((0..SAMPLES).map(|_| draw(&mut attempt.rng))));
            let pairs = Pairs {
                x: attempt.gpu.tensor(&x, [SAMPLES])?,
                y: attempt.gpu.tensor(&y, [SAMPLES])?,
            };
            let results = expr(&pairs).to_vec()?;
            for (index, &result) in results.iter().enumerate() {
                let operands = [x[index], y[index]].map(Expected::exactly);
                let expected = applied(function, ElementType::of::<T>(), &operands);
                let outcome = attempt.compare_values(&[result], 1, |_| expected);
                outcome.with_context(|| {
                    format!("for {:e} and {:e}", operands[0].value, operands[1].value)
                })?;
            }
            Ok(())
        },
    );
}

type Method<T, U> = (Function, fn(&Pairs<T>) -> Expr<U>);

/// Compares the functions that every type has.
fn of_numbers<T: Number>(runner: &mut Runner, draw: fn(&mut Rng) -> T) {
    let arithmetic: [Method<T, T>; 9] = [
        (Function::Add, |pairs| &pairs.x + &pairs.y),
        (Function::Subtract, |pairs| &pairs.x - &pairs.y),
        (Function::Multiply, |pairs| &pairs.x * &pairs.y),
        (Function::Divide, |pairs| &pairs.x / &pairs.y),
        (Function::Negate, |pairs| -&pairs.x),
        (Function::Abs, |pairs| pairs.x.abs()),
        (Function::Sign, |pairs| pairs.x.sign()),
        (Function::Minimum, |pairs| pairs.x.minimum(&pairs.y)),
        (Function::Maximum, |pairs| pairs.x.maximum(&pairs.y)),
    ];
    for (function, expr) in arithmetic {
        compare(runner, function, draw, expr);
    }
    let to_unsigned: [Method<T, u32>; 5] = [
        (Function::Equal, |pairs| pairs.x.eq(&pairs.y)),
        (Function::NotEqual, |pairs| pairs.x.ne(&pairs.y)),
        (Function::Less, |pairs| pairs.y.gt(&pairs.x)),
        (Function::LessEqual, |pairs| pairs.y.ge(&pairs.x)),
        (Function::ToU32, |pairs| pairs.x.cast()),
    ];
    for (function, expr) in to_unsigned {
        compare(runner, function, draw, expr);
    }
    compare(runner, Function::ToI32, draw, |pairs| pairs.x.cast::<i32>());
}

fn of_floats(runner: &mut Runner) {
    of_numbers(runner, any_float);
    let functions: [Method<f32, f32>; 29] = [
        (Function::Floor, |pairs| pairs.x.floor()),
        (Function::Ceil, |pairs| pairs.x.ceil()),
        (Function::Round, |pairs| pairs.x.round()),
        (Function::Trunc, |pairs| pairs.x.trunc()),
        (Function::Sqrt, |pairs| pairs.x.sqrt()),
        (Function::Rsqrt, |pairs| pairs.x.rsqrt()),
        (Function::Exp, |pairs| pairs.x.exp()),
        (Function::Exp2, |pairs| pairs.x.exp2()),
        (Function::Expm1, |pairs| pairs.x.expm1()),
        (Function::Log, |pairs| pairs.x.log()),
        (Function::Log2, |pairs| pairs.x.log2()),
        (Function::Log10, |pairs| pairs.x.log10()),
        (Function::Log1p, |pairs| pairs.x.log1p()),
        (Function::Sin, |pairs| pairs.x.sin()),
        (Function::Cos, |pairs| pairs.x.cos()),
        (Function::Tan, |pairs| pairs.x.tan()),
        (Function::Asin, |pairs| pairs.x.asin()),
        (Function::Acos, |pairs| pairs.x.acos()),
        (Function::Atan, |pairs| pairs.x.atan()),
        (Function::Tanh, |pairs| pairs.x.tanh()),
        (Function::Erf, |pairs| pairs.x.erf()),
        (Function::Sigmoid, |pairs| pairs.x.sigmoid()),
        (Function::Softplus, |pairs| pairs.x.softplus()),
        (Function::Silu, |pairs| pairs.x.silu()),
        (Function::Gelu, |pairs| pairs.x.gelu()),
        (Function::GeluTanh, |pairs| pairs.x.gelu_tanh()),
        (Function::Pow, |pairs| pairs.x.pow(&pairs.y)),
        (Function::Atan2, |pairs| pairs.x.atan2(&pairs.y)),
        (Function::ToF16, |pairs| pairs.x.cast::<f16>().cast()),
    ];
    for (function, expr) in functions {
        compare(runner, function, any_float, expr);
    }
    compare(runner, Function::IsNan, any_float, |pairs| pairs.x.is_nan());
    compare(runner, Function::IsFinite, any_float, |pairs| {
        pairs.x.is_finite()
    });
}

fn of_integer_type<T: Integer>(runner: &mut Runner, draw: fn(&mut Rng) -> T) {
    of_numbers(runner, draw);
    let functions: [Method<T, T>; 9] = [
        (Function::Remainder, |pairs| &pairs.x % &pairs.y),
        (Function::FloorDivide, |pairs| {
            pairs.x.floor_divide(&pairs.y)
        }),
        (Function::FloorRemainder, |pairs| {
            pairs.x.remainder(&pairs.y)
        }),
        (Function::BitAnd, |pairs| &pairs.x & &pairs.y),
        (Function::BitOr, |pairs| &pairs.x | &pairs.y),
        (Function::BitXor, |pairs| &pairs.x ^ &pairs.y),
        (Function::BitNot, |pairs| pairs.x.bitwise_not()),
        (Function::ShiftLeft, |pairs| &pairs.x << &pairs.y),
        (Function::ShiftRight, |pairs| &pairs.x >> &pairs.y),
    ];
    for (function, expr) in functions {
        compare(runner, function, draw, expr);
    }
    compare(runner, Function::ToF32, draw, |pairs| pairs.x.cast::<f32>());
}

fn of_integers(runner: &mut Runner) {
    of_integer_type(runner, |rng| rng.u32(..) >> rng.u32(..32));
    of_integer_type(runner, |rng| {
        if rng.u8(..20) == 0 {
            i32::MIN
        } else {
            rng.i32(..) >> rng.u32(..32)
        }
    });
}
