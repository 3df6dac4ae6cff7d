//! Turns nodes, and the shapes of their inputs, into a program of library calls.
//!
//! `lower` makes the instructions. `absorb` moves biases, residuals and clips into products and
//! convolutions, `chains` decides which elementwise instructions share a dispatch, and `memory`
//! which results share a buffer.
//!
//! Nearly every model is one program. Where a shape or a branch depends on data, a program ends in
//! a [`Pause`], and the next one is compiled for the elements that were read.

mod absorb;
mod chains;
mod lower;
mod memory;

pub use chains::Fusion;
pub use memory::Slot;

use crate::graph::{Graph, ValueId};
use crate::ir::{Id, Instruction};
use crate::{Result, Value};
use lower::{Lowered, Lowerer};

/// A value of the graph, and what it holds in this run.
#[derive(Clone)]
pub struct Binding {
    pub id: ValueId,
    pub value: Value,
    /// Whether the program is compiled for these very elements. They are then on the host.
    pub is_known: bool,
}

/// Where a program stops before the end of the graph.
#[derive(Clone, Copy)]
pub struct Pause {
    /// The position of the node that comes next.
    pub position: usize,
    /// The value whose elements that node needs on the host.
    pub wanted: ValueId,
}

/// A value that a program leaves behind.
pub struct Output {
    pub value: ValueId,
    pub instruction: Id,
}

pub struct Program {
    pub instructions: Vec<Instruction>,
    /// The graph's outputs, or at a pause all that later nodes read.
    pub outputs: Vec<Output>,
    pub pause: Option<Pause>,
    /// For each instruction, the dispatch that computes it.
    pub fusion: Fusion,
    pub memory: memory::Layout,
}

impl Program {
    /// Compiles the nodes from `position` on. [`Op::Input`](crate::ir::Op::Input) counts `bindings`.
    pub fn new(graph: &Graph, position: usize, bindings: &[Binding]) -> Result<Self> {
        Ok(Self::of_lowered(Lowerer::to_the_end(
            graph, position, bindings,
        )?))
    }

    /// Compiles one node whose inputs are constants.
    pub fn of_one_node(graph: &Graph, position: usize) -> Result<Self> {
        Ok(Self::of_lowered(Lowerer::one_node(graph, position)?))
    }

    fn of_lowered(lowered: Lowered) -> Self {
        let Lowered {
            mut instructions,
            mut outputs,
            pause,
        } = lowered;
        prune(&mut instructions, &mut outputs);
        absorb::apply(&mut instructions, &outputs);
        prune(&mut instructions, &mut outputs);
        let fusion = Fusion::new(&instructions, &outputs);
        let memory = memory::Layout::new(&instructions, &outputs, &fusion);
        Self {
            instructions,
            outputs,
            pause,
            fusion,
            memory,
        }
    }

    /// Returns the instruction whose memory that of `id` may be.
    pub fn base_of(&self, id: Id) -> &Instruction {
        &self.instructions[self.memory.bases[id]]
    }
}

/// Drops the instructions that no output depends on, and numbers the rest anew.
fn prune(instructions: &mut Vec<Instruction>, outputs: &mut [Output]) {
    let mut is_used = vec![false; instructions.len()];
    for output in outputs.iter() {
        is_used[output.instruction] = true;
    }
    for (id, instruction) in instructions.iter().enumerate().rev() {
        if is_used[id] {
            for &operand in &instruction.operands {
                is_used[operand] = true;
            }
        }
    }
    let mut new_ids = Vec::with_capacity(instructions.len());
    let mut kept = 0;
    instructions.retain_mut(|instruction| {
        let is_kept = is_used[new_ids.len()];
        new_ids.push(kept);
        kept += usize::from(is_kept);
        for operand in &mut instruction.operands {
            *operand = new_ids[*operand];
        }
        is_kept
    });
    instructions.shrink_to_fit();
    for output in outputs {
        output.instruction = new_ids[output.instruction];
    }
}
