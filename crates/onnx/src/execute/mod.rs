//! Runs a program, by one call of the library for each of its dispatches.

mod chains;
mod checks;
mod kernels;
mod moves;
mod pacer;
mod slots;

pub use checks::Checks;

use crate::compile::{Binding, Program};
use crate::data::DeviceTensor;
use crate::graph::Graph;
use crate::ir::{Id, Instruction, Op};
use crate::{Result, Value};
use chains::Chain;
use checks::Check;
use pacer::Pacer;
use slots::Slots;
use wgsure::{Gpu, Precision};

/// What all the runs of a model share.
pub struct Context {
    pub gpu: Gpu,
    precision: Precision,
    slots: Slots,
}

/// The result of an instruction, for as long as it is needed.
#[derive(Clone)]
enum Register {
    Empty,
    Tensor(DeviceTensor),
    /// It has not run yet, and will as a part of its root.
    Chain(Box<Chain>),
}

/// One run of one program.
struct Run<'a> {
    context: &'a Context,
    graph: &'a Graph,
    program: &'a Program,
    bindings: &'a [Binding],
    registers: Vec<Register>,
    slots: &'a [DeviceTensor],
    checks: Vec<Check>,
}

impl Context {
    pub fn new(gpu: &Gpu, precision: Precision) -> Self {
        Self {
            gpu: gpu.clone(),
            precision,
            slots: Slots::default(),
        }
    }

    /// Records `program`, and returns its outputs. It adds to `checks` those that it makes.
    pub fn execute(
        &self,
        graph: &Graph,
        program: &Program,
        bindings: &[Binding],
        checks: &mut Checks,
    ) -> Result<Vec<Binding>> {
        self.slots.lend(&self.gpu, &program.memory.slots, |slots| {
            let mut run = Run {
                context: self,
                graph,
                program,
                bindings,
                registers: vec![Register::Empty; program.instructions.len()],
                slots,
                checks: Vec::new(),
            };
            run.record()?;
            checks.extend(std::mem::take(&mut run.checks));
            run.outputs(checks)
        })
    }
}

impl<'a> Run<'a> {
    fn record(&mut self) -> Result<()> {
        let mut releases = self.program.memory.releases.iter().peekable();
        let mut pacer = Pacer::default();
        for (id, instruction) in self.program.instructions.iter().enumerate() {
            if !instruction.op.is_given() {
                // An error in an epilogue is more likely its kernel's than the chain's.
                let blamed = self.instruction(self.program.fusion.kernel_of(id));
                self.registers[id] = self
                    .step(id)
                    .map_err(|error| error.at(&self.graph.nodes[blamed.node].name))?;
            }
            if self.program.fusion.roots[id] == id && pacer.is_due_after(self.program, id) {
                self.context.gpu.flush()?;
            }
            while let Some(release) = releases.next_if(|release| release.after <= id) {
                self.registers[release.instruction] = Register::Empty;
            }
        }
        Ok(())
    }

    fn step(&mut self, id: Id) -> Result<Register> {
        let instruction = self.instruction(id);
        let fusion = &self.program.fusion;
        let is_stored = fusion.roots[id] == id;
        let tensor = match &instruction.op {
            op if op.takes_epilogue() && !is_stored => {
                return Ok(Register::Chain(Chain::of_kernel().into()));
            }
            op if op.takes_epilogue() => self.product(instruction, None, self.slot(id)?)?,
            op if op.is_elementwise() => {
                let chain = self.chain(id)?;
                match fusion.anchors[id] {
                    _ if !is_stored => return Ok(Register::Chain(chain.into())),
                    Some(anchor) => self.product(
                        self.instruction(anchor),
                        Some(chain.floats()),
                        self.slot(id)?,
                    )?,
                    None => chain.store(instruction.data_type, self.slot(id)?)?,
                }
            }
            Op::Reduce { .. } | Op::Scan { .. } => self.reduction(instruction)?,
            Op::Softmax { .. }
            | Op::Norm(_)
            | Op::Attention { .. }
            | Op::ConvTranspose(_)
            | Op::Pool { .. }
            | Op::Resize { .. } => self.layer(instruction)?,
            _ => self.movement(instruction)?,
        };
        debug_assert_eq!(
            tensor.shape(),
            &instruction.shape[..],
            "{:?}",
            instruction.op
        );
        Ok(Register::Tensor(tensor))
    }

    fn instruction(&self, id: Id) -> &'a Instruction {
        &self.program.instructions[id]
    }

    /// Returns the result of an instruction that is stored. What the host holds is uploaded now.
    fn tensor(&self, id: Id) -> Result<&DeviceTensor> {
        match (&self.instruction(id).op, &self.registers[id]) {
            (&Op::Input(number), _) => self.bindings[number].value.tensor(),
            (Op::Constant(constant), _) => constant.on_device(&self.context.gpu),
            (Op::Weight(tensor), _) | (_, Register::Tensor(tensor)) => Ok(tensor),
            (op, _) => unreachable!("the result of {op:?} is not stored at this point"),
        }
    }

    fn operand(&self, instruction: &Instruction, number: usize) -> Result<&DeviceTensor> {
        self.tensor(instruction.operands[number])
    }

    /// Returns the memory for an instruction's result, if it lies in a slot.
    fn slot(&self, id: Id) -> Result<Option<DeviceTensor>> {
        let slot = self.program.memory.slot_of[id];
        slot.map(|slot| slots::start_of(&self.slots[slot], &self.instruction(id).shape))
            .transpose()
    }

    fn outputs(&self, checks: &Checks) -> Result<Vec<Binding>> {
        let mut outputs = Vec::with_capacity(self.program.outputs.len());
        for output in &self.program.outputs {
            let instruction = self.instruction(output.instruction);
            let value = match &instruction.op {
                &Op::Input(number) => self.bindings[number].value.clone(),
                Op::Constant(constant) => Value::on_host(&self.context.gpu, constant.clone()),
                _ => Value::on_device(
                    instruction.data_type,
                    self.tensor(output.instruction)?.clone(),
                    checks.clone(),
                ),
            };
            outputs.push(Binding {
                id: output.value,
                value,
                is_known: instruction.constant().is_some(),
            });
        }
        Ok(outputs)
    }
}
