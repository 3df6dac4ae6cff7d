//! A stable sort of rows as an operation. Short rows are sorted in workgroup memory, and long ones
//! by four passes of a radix sort, each of which counts digits, scans the counts and moves the
//! elements.

use crate::lines::{Combine, Lines, THREADS, with_keys};
use crate::{Result, shaders};
use wgsure_plan::ElementType::U32;
use wgsure_plan::{Axis, Grid, Op, Operand, Plan, Profile, Slot, Split, Step, TensorDesc};

const ROWS: Axis = Axis::parallel("rows");
/// The keys and indices of a row of this length fill the workgroup memory that every device has.
const LONGEST_SHORT_ROW: usize = 2_048;
/// These two are those of `sort/digits.wgsl`.
const RADIX: usize = 256;
const ITEMS: usize = 16;

/// What moves with the keys of a sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Payload {
    /// Nothing does.
    None,
    /// The index that each key had in its row does.
    Indices,
    /// The elements of a second input do, which have four bytes.
    Values,
}

/// Its inputs are the keys `[rows, length]` and any values. Its outputs are the sorted keys and any
/// payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SortOp {
    /// Whether the greatest key comes first.
    pub is_descending: bool,
    /// What moves with the keys.
    pub payload: Payload,
}

/// The buffers that a step reads or writes.
#[derive(Clone, Copy)]
struct Buffers {
    keys: Slot,
    values: Slot,
}

const OUTPUTS: Buffers = Buffers {
    keys: Slot::Output(0),
    values: Slot::Output(1),
};

impl SortOp {
    fn inputs(&self) -> Buffers {
        let values = if self.payload == Payload::Values {
            Slot::Input(1)
        } else {
            Slot::Unused
        };
        Buffers {
            keys: Slot::Input(0),
            values,
        }
    }

    /// Gives `step` what `sort/order.wgsl` needs.
    fn ordering(&self, step: Step, keys: &TensorDesc, source: Buffers) -> Step {
        with_keys(step, keys.element())
            .unrolled(ITEMS)
            .size("rows", keys.shape()[0])
            .size("length", keys.shape()[1])
            .word("flip", if self.is_descending { u32::MAX } else { 0 })
            .bind("elements", source.keys)
    }

    fn moving(&self, step: Step, source: Buffers, target: Buffers) -> Step {
        let step = step.bind("sorted", target.keys);
        if self.payload == Payload::None {
            return step.choose("sort/no_values.wgsl");
        }
        step.choose("sort/values.wgsl")
            .flag("READS_VALUES", source.values != Slot::Unused)
            .bind("values", source.values)
            .bind("sorted_values", target.values)
    }

    fn bitonic(&self, keys: &TensorDesc) -> Plan {
        let span = keys.shape()[1].next_power_of_two();
        let slots = span.max(THREADS);
        let grid = Grid::Workgroups([keys.shape()[0].div_ceil(slots / span), 1, 1]);
        let step = shaders::step("sort/bitonic.wgsl", grid)
            .constant("THREADS", THREADS)
            .constant("ITEMS", slots / THREADS)
            .constant("SPAN", span);
        self.moving(
            self.ordering(step, keys, self.inputs()),
            self.inputs(),
            OUTPUTS,
        )
        .into()
    }

    fn radix(&self, keys: &TensorDesc, device: &Profile) -> Plan {
        // A tile needs a word of workgroup memory for each element, and a few tables of digits.
        let fits = 4 * (THREADS * ITEMS + 3 * RADIX) <= device.limits.workgroup_bytes as usize;
        let threads = if fits { THREADS } else { THREADS / 2 };
        let rows = keys.shape()[0];
        let tiles = keys.shape()[1].div_ceil(threads * ITEMS);

        let mut plan = Plan::new();
        let mut spare = Buffers {
            keys: plan.scratch(U32, keys.len()),
            values: Slot::Unused,
        };
        if self.payload != Payload::None {
            spare.values = plan.scratch(U32, keys.len());
        }
        let counts = plan.scratch(U32, rows * RADIX * tiles);
        let starts = plan.scratch(U32, rows * RADIX * tiles);
        let mut source = self.inputs();
        for (byte, target) in [spare, OUTPUTS, spare, OUTPUTS].into_iter().enumerate() {
            let step = |path| {
                self.ordering(
                    shaders::step(path, Grid::Workgroups([tiles, rows, 1])),
                    keys,
                    source,
                )
                .constant("THREADS", threads)
                .size("tiles", tiles)
                .word("shift", 8 * byte as u32)
            };
            plan.steps
                .push(step("sort/count.wgsl").bind("counts", counts));
            Lines::of_buffer(device, counts, U32, [rows, RADIX * tiles, 1], Combine::Sum)
                .scan(&mut plan, device, starts, true);
            let distribute = step("sort/distribute.wgsl").bind("starts", starts);
            plan.steps.push(self.moving(distribute, source, target));
            source = target;
        }
        plan
    }
}

impl Op for SortOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        inputs[0].sizes("the keys", ["rows", "length"])?;
        let mut outputs = Vec::from_iter(inputs.iter().map(TensorDesc::packed));
        if self.payload == Payload::Indices {
            outputs.push(outputs[0].with_element(U32));
        }
        Ok(outputs)
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let by_rows = |tensor: &TensorDesc| Operand::packed(tensor.clone()).along(0, ROWS);
        let split = Split::new().axis(ROWS, inputs[0].shape()[0]);
        let split = inputs.iter().map(by_rows).fold(split, Split::input);
        Ok(outputs.iter().map(by_rows).fold(split, Split::output))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        _: &[TensorDesc],
        device: &Profile,
        _: &(),
    ) -> Result<Plan> {
        Ok(if inputs[0].shape()[1] <= LONGEST_SHORT_ROW {
            self.bitonic(&inputs[0])
        } else {
            self.radix(&inputs[0], device)
        })
    }
}
