//! The Gram matrix of f64 columns, summed on the GPU with no rounding.

use super::double_double::DoubleDouble;
use crate::reduce::SplitBounds;
use crate::{Gpu, Result, Tensor, shaders};
use wgsure_plan::ElementType::{I32, I64};
use wgsure_plan::{
    Axis, Footprint, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc, typed,
};
use wgsure_runtime::internal::{execute, profile};

/// A column is held in fixed point, to this many bits below the power of two above its largest
/// value.
pub const BITS: i32 = 58;
const DIGIT_BITS: i32 = 12;
/// This adds 2048 to each of five digits.
const DIGIT_OFFSETS: i64 = 0x0800_8008_0080_0800;
/// The product of two numbers of five digits has this many places.
const PLACES: usize = 9;
const MAX_SLAB_BYTES: usize = 32 << 20;

/// A workgroup takes a square of this many columns by as many.
const SIDE: usize = 8;
/// This many products of two digits fit in an `i32`.
const BLOCK: usize = 256;

const SPLITS: Axis = Axis::parallel("splits");

/// Returns the Gram matrix, row-major and filled on and above the diagonal. `append_row(i, out)`
/// gives row `i` in units that keep every value within ±2^[`BITS`].
pub async fn exact_gram(
    gpu: &Gpu,
    rows: usize,
    columns: usize,
    append_row: impl Fn(usize, &mut Vec<i64>),
) -> Result<Vec<DoubleDouble>> {
    let mut places = vec![0i128; columns * columns * PLACES];
    let slab_rows = (MAX_SLAB_BYTES / size_of::<i64>() / columns).max(1);
    let mut values = Vec::new();
    for first in (0..rows).step_by(slab_rows) {
        let slab = first..rows.min(first + slab_rows);
        values.clear();
        for row in slab.clone() {
            append_row(row, &mut values);
        }
        for value in &mut values {
            *value += DIGIT_OFFSETS;
        }
        let digits = gpu.tensor(&values, [slab.len(), columns])?;
        let op = ExactGramOp::new(profile(gpu), slab.len(), columns);
        let sums: Tensor<i32> = execute(gpu, &op, [(&digits).into()], &Scalars::new())?;
        drop(digits);
        add_splits(&mut places, &sums.to_vec_async().await?);
    }
    Ok(places.chunks(PLACES).map(number_of_places).collect())
}

/// Adds each split of the kernel's output to `places`.
fn add_splits(places: &mut [i128], sums: &[i32]) {
    let (halves, _) = sums.as_chunks();
    for split in halves.chunks(places.len()) {
        for (place, &[low, high]) in places.iter_mut().zip(split) {
            *place += i128::from(low) + (i128::from(high) << 16);
        }
    }
}

/// Returns the number whose places, from the lowest up, hold these sums.
fn number_of_places(places: &[i128]) -> DoubleDouble {
    let base = DoubleDouble::from(2f64.powi(DIGIT_BITS));
    let mut number = DoubleDouble::default();
    for &place in places.iter().rev() {
        number = number * base + DoubleDouble::from_integer(place);
    }
    number
}

/// Its input is `[rows, columns]` of five 12-bit digits, each stored plus 2048. Its output is
/// `[splits, columns, columns, 9, 2]`: the sum in each place of each product, as
/// `low + 2^16 * high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExactGramOp {
    /// The rows of one split. This is an attribute and no parameter, since the output follows from
    /// it.
    split_rows: usize,
}

impl ExactGramOp {
    /// Splits the rows of a matrix with at least one column as suits `device`.
    pub fn new(device: &Profile, rows: usize, columns: usize) -> Self {
        // Five products go into a place, so its low half holds this many blocks.
        const MAX_BLOCKS: usize = (1 << 15) / 5;
        const ITERATIONS_PER_ROW: usize = 8;
        let squares = columns.div_ceil(SIDE).pow(2);
        let bounds = SplitBounds {
            wanted_parts: 4 * device.busy_workgroups() / squares,
            unit: BLOCK,
            shortest: BLOCK,
            longest: device
                .max_repeats(ITERATIONS_PER_ROW)
                .min(MAX_BLOCKS * BLOCK),
        };
        let split_rows = bounds.part_length(rows);
        Self { split_rows }
    }

    /// Returns the rows of one split.
    pub fn split_rows(&self) -> usize {
        self.split_rows
    }
}

impl Op for ExactGramOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [digits] = typed(inputs, [I64])?;
        let [rows, columns] = digits.sizes("the digits", ["rows", "columns"])?;
        let splits = rows.div_ceil(self.split_rows);
        Ok(vec![TensorDesc::dense(
            I32,
            &[splits, columns, columns, PLACES, 2],
        )?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let digits = Operand::packed(inputs[0].clone());
        Ok(Split::new()
            .axis(SPLITS, outputs[0].shape()[0])
            .input(digits.along_with(0, SPLITS, Footprint::runs_of(self.split_rows)))
            .output(Operand::packed(outputs[0].clone()).along(0, SPLITS)))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        _: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let [rows, columns] = inputs[0].sizes("the digits", ["rows", "columns"])?;
        let splits = outputs[0].shape()[0];
        let step = shaders::step(
            "linalg/exact_gram.wgsl",
            Grid::Invocations([columns, columns, splits]),
        )
        .constant("SIDE", SIDE)
        .constant("PLACES", PLACES)
        .constant("BLOCK", BLOCK)
        .size("rows", rows)
        .size("columns", columns)
        .size("split_rows", self.split_rows)
        .bind("values", Slot::Input(0))
        .bind("sums", Slot::Output(0));
        Ok(step.into())
    }
}
