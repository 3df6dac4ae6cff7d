//! From an operation and its inputs to the pieces that run it on one device.

use crate::split::Part;
use crate::{
    Axis, Block, Error, Op, Operand, Plan, Profile, Result, Runs, Split, Task, TensorDesc, Tuning,
    WORD_BYTES,
};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// All that one call of an operation runs, as plain data.
#[derive(Debug)]
pub struct Schedule {
    /// The outputs of the whole operation.
    pub outputs: Vec<TensorDesc>,
    /// The pieces, in the order in which they run. There is one unless an operand, or the scratch
    /// memory, is too large for one binding.
    pub pieces: Vec<Piece>,
}

/// A plan, and the parts of the operands that it runs on.
#[derive(Debug)]
pub struct Piece {
    /// The plan, which pieces of the same sizes share.
    pub plan: Arc<Plan>,
    /// The piece's bytes within the memory of each input.
    pub inputs: Vec<Runs>,
    /// The piece's bytes within the memory of each output.
    pub outputs: Vec<Runs>,
    /// Whether the steps use what the outputs held before.
    pub reads_outputs: bool,
    /// Where the piece starts in the first output. Positions in its status count from here.
    pub first_position: usize,
}

impl Schedule {
    /// Schedules `op` with the parameters that `device` pins, or else with the default ones.
    pub fn new<O: Op>(op: &O, inputs: &[TensorDesc], device: &Profile) -> Result<Self> {
        Self::tuned(op, inputs, device, |_| Ok(Tuning::pinned_by(device)))
    }

    /// Schedules `op`, and asks `tune` once for each distinct piece that fits the device.
    pub fn tuned<O: Op>(
        op: &O,
        inputs: &[TensorDesc],
        device: &Profile,
        tune: impl FnMut(&Task<O>) -> Result<Tuning<O::Params>>,
    ) -> Result<Self> {
        let outputs = op.infer(inputs)?;
        if outputs.iter().all(TensorDesc::is_empty) {
            let pieces = Vec::new();
            return Ok(Self { outputs, pieces });
        }
        let split = op.split(inputs, &outputs)?;
        let mut pending = vec![split.whole.clone()];
        let mut cutter = Cutter {
            op,
            inputs,
            split,
            device,
            tune,
            plans: FxHashMap::default(),
        };
        let mut pieces = Vec::new();
        while let Some(block) = pending.pop() {
            match cutter.fit(&block)? {
                Fit::Whole(piece) => pieces.push(piece),
                Fit::Halves([first, second]) => pending.extend([second, first]),
            }
        }
        Ok(Self { outputs, pieces })
    }

    /// Schedules one plan of `task` by itself, on operands that start at the beginning of their
    /// memory.
    pub fn of_task<O>(task: &Task<O>, plan: Plan, device: &Profile) -> Result<Self> {
        if plan.largest_scratch_bytes() > device.max_binding_bytes {
            return Err(too_large(device, plan.largest_scratch_bytes()));
        }
        let piece = Piece {
            reads_outputs: plan.reads_outputs,
            plan: Arc::new(plan),
            inputs: task.inputs.iter().map(Runs::of_span).collect(),
            outputs: task.outputs.iter().map(Runs::of_span).collect(),
            first_position: 0,
        };
        Ok(Self {
            outputs: task.outputs.clone(),
            pieces: vec![piece],
        })
    }
}

struct Cutter<'a, O, F> {
    op: &'a O,
    inputs: &'a [TensorDesc],
    split: Split,
    device: &'a Profile,
    tune: F,
    plans: FxHashMap<Task<O>, Arc<Plan>>,
}

/// What becomes of a block.
enum Fit {
    Whole(Piece),
    Halves([Block; 2]),
}

impl<O: Op, F: FnMut(&Task<O>) -> Result<Tuning<O::Params>>> Cutter<'_, O, F> {
    /// Plans `block` if all its buffers fit in a binding, and else halves it.
    fn fit(&mut self, block: &Block) -> Result<Fit> {
        let limit = self.device.max_binding_bytes;
        let inputs = parts(&self.split.inputs, block);
        let outputs = parts(&self.split.outputs, block);
        let operands = self.split.inputs.iter().chain(&self.split.outputs);
        for (operand, part) in operands.zip(inputs.iter().chain(&outputs)) {
            // An operand of f16 may need a copy in f32, which must fit too.
            let bytes = part.runs.bytes() * (WORD_BYTES / part.bound.element().bytes()).max(1);
            if bytes > limit {
                return self.halve(block, operand.axes(), bytes);
            }
        }

        let plan = self.plan(Task {
            op: self.op.for_block(self.inputs, block),
            inputs: inputs.iter().map(|part| part.bound.clone()).collect(),
            outputs: outputs.iter().map(|part| part.bound.clone()).collect(),
        })?;
        let scratch_bytes = plan.largest_scratch_bytes();
        if scratch_bytes > limit {
            // Scratch memory mostly holds partial results, so it shrinks with the outputs.
            let output_axes = self.split.outputs.iter().flat_map(Operand::axes);
            return self.halve(block, output_axes.chain(block.axes()), scratch_bytes);
        }

        let first_output = &outputs[0];
        let first_position = first_output.runs.offset / first_output.bound.element().bytes();
        Ok(Fit::Whole(Piece {
            reads_outputs: plan.reads_outputs || block.resumes(),
            plan,
            inputs: words_of(&inputs)?,
            outputs: words_of(&outputs)?,
            first_position: first_position as usize,
        }))
    }

    fn plan(&mut self, task: Task<O>) -> Result<Arc<Plan>> {
        if let Some(plan) = self.plans.get(&task) {
            return Ok(plan.clone());
        }
        let tuning = (self.tune)(&task)?;
        let plan = Arc::new(task.plan(self.device, &tuning)?);
        self.plans.insert(task, plan.clone());
        Ok(plan)
    }

    /// Halves `block` along one of `axes`, to shrink a buffer of `bytes`.
    fn halve(&self, block: &Block, axes: impl Iterator<Item = Axis>, bytes: u64) -> Result<Fit> {
        match block.halves(axes) {
            Some(halves) => Ok(Fit::Halves(halves)),
            None => Err(too_large(self.device, bytes)),
        }
    }
}

fn too_large(device: &Profile, bytes: u64) -> Error {
    Error::TooLarge(format!(
        "{bytes} bytes that this operation cannot cut up are past this device's limit of {} for one binding",
        device.max_binding_bytes
    ))
}

fn words_of(parts: &[Part]) -> Result<Vec<Runs>> {
    let words: Option<_> = parts
        .iter()
        .map(|part| part.runs.in_whole_words())
        .collect();
    words.ok_or_else(|| Error::TooLarge("a piece of a tensor of f16 would cut a word".into()))
}

fn parts(operands: &[Operand], block: &Block) -> Vec<Part> {
    operands.iter().map(|operand| operand.part(block)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ElementType::F32;
    use crate::Repeat;

    const ROWS: Axis = Axis::parallel("rows");

    /// It reduces each row of a matrix to one value, and its plan has scratch memory and no steps.
    #[derive(Clone, Debug, PartialEq, Eq, Hash)]
    struct RowSums {
        can_cut_rows: bool,
        scratch_per_row: usize,
    }

    impl RowSums {
        fn columns(&self) -> Axis {
            if self.can_cut_rows {
                Axis::reduced("columns")
            } else {
                Axis::whole("columns")
            }
        }

        /// Schedules it for bindings of 100 floats.
        fn schedule(&self, shape: [usize; 2]) -> Result<Schedule> {
            let mut device = Profile::core();
            device.max_binding_bytes = 400;
            Schedule::new(self, &[TensorDesc::dense(F32, &shape)?], &device)
        }
    }

    impl Op for RowSums {
        type Params = ();

        fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
            Ok(vec![TensorDesc::dense(F32, &inputs[0].shape()[..1])?])
        }

        fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
            Ok(Split::new()
                .axis(ROWS, inputs[0].shape()[0])
                .axis(self.columns(), inputs[0].shape()[1])
                .input(
                    Operand::packed(inputs[0].clone())
                        .along(0, ROWS)
                        .along(1, self.columns()),
                )
                .output(Operand::packed(outputs[0].clone()).along(0, ROWS)))
        }

        fn plan(
            &self,
            _: &[TensorDesc],
            outputs: &[TensorDesc],
            _: &Profile,
            _: &(),
        ) -> Result<Plan> {
            let mut plan = Plan::new();
            plan.scratch(F32, self.scratch_per_row * outputs[0].len());
            Ok(plan)
        }
    }

    #[test]
    fn pieces_fit_and_read_each_element_once_in_order() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let rows = rng.usize(1..40);
            let columns = rng.usize(1..400) >> rng.u32(..6);
            let columns = columns.max(1);
            let op = RowSums {
                can_cut_rows: true,
                scratch_per_row: rng.usize(..50),
            };
            let mut next_byte = 0;
            for piece in op.schedule([rows, columns]).unwrap().pieces {
                let input = &piece.inputs[0];
                assert!(input.bytes() <= 400 && piece.plan.largest_scratch_bytes() <= 400);
                assert_eq!(
                    (input.offset, Repeat::run_count(&input.repeats)),
                    (next_byte, 1)
                );
                let first_element = input.offset as usize / 4;
                assert_eq!(piece.first_position, first_element / columns);
                assert_eq!(piece.reads_outputs, !first_element.is_multiple_of(columns));
                next_byte += input.bytes();
            }
            assert_eq!(next_byte as usize, 4 * rows * columns);
        }
    }

    #[test]
    fn a_whole_axis_is_never_cut() {
        let op = RowSums {
            can_cut_rows: false,
            scratch_per_row: 0,
        };
        let pieces = op.schedule([3, 100]).unwrap().pieces;
        assert_eq!(pieces.len(), 3);
        assert!(Arc::ptr_eq(&pieces[0].plan, &pieces[2].plan));
        let error = op.schedule([3, 101]).unwrap_err().to_string();
        assert!(
            error.contains("404 bytes that this operation cannot cut up"),
            "{error}"
        );
    }
}
