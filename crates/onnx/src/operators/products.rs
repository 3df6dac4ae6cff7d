//! The matrix products.

use super::{Attributes, Lowering, single};
use crate::Result;
use crate::error::ensure;
use crate::ir::Term;

pub fn matmul(_: &mut Attributes<'_>) -> Lowering {
    single(|call| call.input(0)?.matmul(call.input(1)?))
}

pub fn gemm(node: &mut Attributes<'_>) -> Lowering {
    let alpha = node.factor("alpha", 1.0);
    let beta = node.factor("beta", 1.0);
    let are_transposed = ["transA", "transB"].map(|name| node.flag(name).unwrap_or(false));
    single(move |call| {
        let factor = |number: usize| {
            let matrix = call.input(number)?;
            matrix.sizes(["rows", "columns"])?;
            if are_transposed[number] {
                matrix.t()
            } else {
                Ok(matrix)
            }
        };
        let product = scaled(factor(0)?.matmul(factor(1)?)?, alpha)?;
        match call.optional(2) {
            Some(addend) if beta != 0.0 => product
                .add(scaled(addend, beta)?)?
                .require_shape("the sum with C", product.shape()),
            _ => Ok(product),
        }
    })
}

fn scaled(term: Term<'_>, factor: f64) -> Result<Term<'_>> {
    if factor == 1.0 {
        return Ok(term);
    }
    if term.data_type().is_float() {
        return term.through_f32(|wide| wide.mul(factor));
    }
    ensure!(
        factor.fract() == 0.0,
        Unsupported,
        "integers cannot be scaled by {factor}"
    );
    term.mul(factor)
}
