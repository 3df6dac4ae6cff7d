//! The activation functions that are no single primitive.

use super::{Attributes, Lowering, elementwise, of_floats, of_input, single};
use crate::Result;
use crate::ir::{Term, Unary};

pub fn relu(_: &mut Attributes<'_>) -> Lowering {
    of_input(|x| x.max(0.0))
}

pub fn leaky_relu(node: &mut Attributes<'_>) -> Lowering {
    let slope = node.factor("alpha", 0.01);
    of_floats(move |x| x.lt(0.0)?.select(x.mul(slope)?, x))
}

pub fn prelu(_: &mut Attributes<'_>) -> Lowering {
    single(|call| {
        let x = call.input(0)?;
        x.lt(0.0)?.select(x.mul(call.input(1)?)?, x)
    })
}

pub fn thresholded_relu(node: &mut Attributes<'_>) -> Lowering {
    let threshold = node.factor("alpha", 1.0);
    of_floats(move |x| x.gt(threshold)?.select(x, 0.0))
}

fn exponential_below_zero(x: Term<'_>, alpha: f64) -> Result<Term<'_>> {
    x.lt(0.0)?.select(x.unary(Unary::Expm1)?.mul(alpha)?, x)
}

pub fn elu(node: &mut Attributes<'_>) -> Lowering {
    let alpha = node.factor("alpha", 1.0);
    of_floats(move |x| exponential_below_zero(x, alpha))
}

pub fn selu(node: &mut Attributes<'_>) -> Lowering {
    let alpha = node.factor("alpha", 1.673_263_2);
    let gamma = node.factor("gamma", 1.050_701);
    of_floats(move |x| exponential_below_zero(x, alpha)?.mul(gamma))
}

pub fn celu(node: &mut Attributes<'_>) -> Lowering {
    let alpha = node.factor("alpha", 1.0);
    of_floats(move |x| {
        x.lt(0.0)?
            .select(x.div(alpha)?.unary(Unary::Expm1)?.mul(alpha)?, x)
    })
}

fn ramp(x: Term<'_>, slope: f64, offset: f64) -> Result<Term<'_>> {
    x.mul(slope)?.add(offset)?.max(0.0)?.min(1.0)
}

pub fn hard_sigmoid(node: &mut Attributes<'_>) -> Lowering {
    let slope = node.factor("alpha", 0.2);
    let offset = node.factor("beta", 0.5);
    of_floats(move |x| ramp(x, slope, offset))
}

pub fn hard_swish(_: &mut Attributes<'_>) -> Lowering {
    of_floats(|x| x.mul(ramp(x, 1.0 / 6.0, 0.5)?))
}

pub fn swish(node: &mut Attributes<'_>) -> Lowering {
    let alpha = node.factor("alpha", 1.0);
    of_floats(move |x| x.mul(x.mul(alpha)?.unary(Unary::Sigmoid)?))
}

pub fn mish(_: &mut Attributes<'_>) -> Lowering {
    of_floats(|x| x.mul(x.unary(Unary::Softplus)?.unary(Unary::Tanh)?))
}

pub fn softsign(_: &mut Attributes<'_>) -> Lowering {
    of_floats(|x| x.div(x.abs()?.add(1.0)?))
}

pub fn gelu(node: &mut Attributes<'_>) -> Lowering {
    elementwise::unary(node.choice(
        "approximate",
        &[("none", Unary::Gelu), ("tanh", Unary::GeluTanh)],
    ))
}

pub fn shrink(node: &mut Attributes<'_>) -> Lowering {
    let bias = node.factor("bias", 0.0);
    let threshold = node.factor("lambd", 0.5);
    of_floats(move |x| {
        let above = x.gt(threshold)?.select(x.sub(bias)?, 0.0)?;
        x.lt(-threshold)?.select(x.add(bias)?, above)
    })
}
