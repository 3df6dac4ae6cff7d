//! Decides which instructions share a dispatch.
//!
//! An elementwise instruction is not stored if one dispatch holds all its users: it becomes part of
//! the chain that this dispatch evaluates or reduces. A product or a convolution whose users are
//! all in one chain takes that chain as its epilogue.

use super::Output;
use crate::ir::{Id, Instruction, Op};

/// With at most two scalars to a step, an epilogue of this many stays within the library's limits
/// on a chain, past which it cannot be cut as other chains are.
const MAX_EPILOGUE_STEPS: usize = 12;
/// The library's limit on the tensors of a chain, which it counts even where a kernel cannot take so many.
const MAX_EPILOGUE_TENSORS: usize = 7;
const MAX_EPILOGUE_SCALARS: usize = 16;

pub struct Fusion {
    /// For each instruction, the one whose dispatch computes it. That is itself if it is stored.
    pub roots: Vec<Id>,
    /// For each root, the product or the convolution of which its chain is the epilogue.
    pub anchors: Vec<Option<Id>>,
}

/// The dispatches that use an instruction's result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Users {
    None,
    /// All its users lie in the chain of this root.
    Chain(Id),
    /// It must be stored.
    Several,
}

/// What one chain holds. An operand counts each time that it is used.
#[derive(Clone, Copy, Default)]
struct ChainSize {
    steps: usize,
    tensors: usize,
    scalars: usize,
}

impl Fusion {
    pub fn new(instructions: &[Instruction], outputs: &[Output]) -> Self {
        let mut roots = Vec::from_iter(0..instructions.len());
        let mut users = vec![Users::None; instructions.len()];
        for output in outputs {
            users[output.instruction] = Users::Several;
        }
        for (id, instruction) in instructions.iter().enumerate().rev() {
            let is_elementwise = instruction.op.is_elementwise();
            if is_elementwise && let Users::Chain(root) = users[id] {
                roots[id] = root;
            }
            let takes_chain =
                is_elementwise || matches!(instruction.op, Op::Reduce { .. } | Op::Scan { .. });
            let own = if takes_chain {
                Users::Chain(roots[id])
            } else {
                Users::Several
            };
            for &operand in &instruction.operands {
                users[operand] = if [Users::None, own].contains(&users[operand]) {
                    own
                } else {
                    Users::Several
                };
            }
        }

        let mut sizes = vec![ChainSize::default(); instructions.len()];
        for (id, instruction) in instructions.iter().enumerate() {
            let size = &mut sizes[roots[id]];
            size.steps += 1;
            for &operand in instruction
                .operands
                .iter()
                .filter(|&&operand| roots[operand] != roots[id])
            {
                if instructions[operand].is_known_scalar() {
                    size.scalars += 1;
                } else {
                    size.tensors += 1;
                }
            }
        }
        let mut anchors = vec![None; instructions.len()];
        // Of two kernels that meet in one chain, the later takes it, so that no input lives longer.
        for (id, kernel) in instructions.iter().enumerate().rev() {
            let root = match users[id] {
                Users::Chain(root) if kernel.op.takes_epilogue() => root,
                _ => continue,
            };
            let chain = &instructions[root];
            let size = sizes[root];
            let fits = size.steps <= MAX_EPILOGUE_STEPS
                && size.tensors <= MAX_EPILOGUE_TENSORS
                && size.scalars <= MAX_EPILOGUE_SCALARS;
            let is_alike = chain.op.is_elementwise()
                && chain.data_type == kernel.data_type
                && chain.shape == kernel.shape;
            if fits && is_alike && anchors[root].is_none() {
                anchors[root] = Some(id);
                roots[id] = root;
            }
        }
        Self { roots, anchors }
    }

    /// Returns the product or the convolution of which `id` ends the epilogue, or else `id`.
    pub fn kernel_of(&self, id: Id) -> Id {
        self.anchors[id].unwrap_or(id)
    }
}
