//! Moves into a product or a convolution what its kernel has an option for.
//!
//! The kernel takes the place of the instruction that it absorbs, so all its operands still come
//! before it. Its old self is left with no user.

use super::Output;
use crate::ir::{Binary, Id, Instruction, Op};

pub fn apply(instructions: &mut [Instruction], outputs: &[Output]) {
    let mut use_counts = vec![0; instructions.len()];
    let operands = instructions
        .iter()
        .flat_map(|instruction| &instruction.operands);
    for &id in operands.chain(outputs.iter().map(|output| &output.instruction)) {
        use_counts[id] += 1;
    }
    for user in 0..instructions.len() {
        if !matches!(instructions[user].op, Op::Reshape | Op::Binary(_)) {
            continue;
        }
        let operands = &instructions[user].operands;
        for (side, &kernel) in operands.iter().enumerate() {
            let other = operands[operands.len() - 1 - side];
            if use_counts[kernel] == 1
                && let Some(absorbed) = absorbed(instructions, kernel, user, other)
            {
                instructions[user] = absorbed;
                break;
            }
        }
    }
}

/// Returns `kernel` with `user` absorbed, if it can be. `other_id` is the user's other operand.
fn absorbed(
    instructions: &[Instruction],
    kernel: Id,
    user: Id,
    other_id: Id,
) -> Option<Instruction> {
    let kernel = &instructions[kernel];
    let user = &instructions[user];
    let other = &instructions[other_id];
    if !kernel.op.takes_epilogue() {
        return None;
    }
    let mut op = kernel.op.clone();
    let mut operands = kernel.operands.clone();
    let shape = &kernel.shape;
    let is_unclipped = |high: f32| high == f32::INFINITY;
    match (&mut op, &user.op) {
        (Op::Matmul, Op::Reshape)
            if instructions[operands[1]].shape.len() == 2 && user.shape.last() == shape.last() => {}
        _ if user.shape != *shape => return None,
        (Op::Matmul, Op::Binary(Binary::Add))
            if operands.len() == 2 && other.is_vector_along(shape.len() - 1, shape) =>
        {
            operands.push(other_id)
        }
        (Op::Conv(conv), Op::Binary(Binary::Add))
            if !conv.has_residual && conv.low == f32::NEG_INFINITY && is_unclipped(conv.high) =>
        {
            if other.shape == *shape {
                conv.has_residual = true;
            } else if !conv.has_bias && other.is_vector_along(1, shape) {
                conv.has_bias = true;
            } else {
                return None;
            }
            operands.push(other_id);
        }
        (Op::Conv(conv), Op::Binary(Binary::Maximum)) if is_unclipped(conv.high) => {
            conv.low = other.as_float().filter(|&low| low >= conv.low)?;
        }
        (Op::Conv(conv), Op::Binary(Binary::Minimum)) => {
            conv.high = other
                .as_float()
                .filter(|high| (conv.low..=conv.high).contains(high))?;
        }
        _ => return None,
    }
    Some(Instruction {
        op,
        operands,
        shape: user.shape.clone(),
        ..*kernel
    })
}
