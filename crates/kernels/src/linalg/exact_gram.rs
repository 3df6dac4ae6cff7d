//! The Gram matrix of f64 columns, summed on the GPU with no rounding.

use super::double_double::DoubleDouble;
use crate::reduce::SplitBounds;
use crate::{Gpu, Result, Tensor, shaders};
use wgsure_plan::ElementType::{I32, I64};
use wgsure_plan::{
    Axis, Footprint, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc, typed,
};
use wgsure_runtime::internal::{execute, map_in_parallel, profile, tensor_from_fn};

/// A column is held in fixed point, to this many bits below the power of two above its largest
/// value.
pub const BITS: i32 = 58;
const DIGIT_BITS: i32 = 12;
/// This adds 2048 to each of five digits.
const DIGIT_OFFSETS: i64 = 0x0800_8008_0080_0800;
/// A sum has this many words of two digits, which leaves room for 2^57 rows.
const WORDS: usize = 7;
/// The device holds this much of the data at a time.
const MAX_SLAB_BYTES: usize = 32 << 20;
/// A thread of the host reads about this many words of the sums at a time.
const WORDS_PER_TASK: usize = 1 << 17;

/// A workgroup takes a square of this many columns by as many.
const SIDE: usize = 8;
/// This many products of two digits fit in an `i32`.
const BLOCK: usize = 256;

const SPLITS: Axis = Axis::parallel("splits");

/// A Gram matrix to which rows are being added.
///
/// The sums stay on the device, so it works on one slab of rows while the host converts the next.
pub struct ExactGram {
    op: ExactGramOp,
    columns: usize,
    slab_rows: usize,
    sums: Tensor<i32>,
}

impl ExactGram {
    /// Returns a matrix of zeros, whose slabs suit adding `rows` at a time.
    pub fn new(gpu: &Gpu, rows: usize, columns: usize) -> Result<Self> {
        let most_rows = (MAX_SLAB_BYTES / size_of::<i64>() / columns).max(1);
        let slab_rows = rows.div_ceil(rows.div_ceil(most_rows));
        let op = ExactGramOp::new(profile(gpu), slab_rows, columns);
        Ok(Self {
            op,
            columns,
            slab_rows,
            sums: gpu.zeros(op.shape_of_sums(slab_rows, columns))?,
        })
    }

    /// Adds some rows. `fill(first, values)` gives their values from the row-major position `first`
    /// on. The sums mean nothing unless the values are within ±2^[`BITS`].
    pub fn add(&mut self, rows: usize, fill: impl Fn(usize, &mut [i64]) + Sync) -> Result<()> {
        let gpu = self.sums.gpu().clone();
        let columns = self.columns;
        // Rows of zeros make up the last slab, so that one plan and one proof serve all.
        let shape = [self.slab_rows, columns];
        for first_row in (0..rows).step_by(self.slab_rows) {
            let digits = tensor_from_fn(&gpu, &shape, |offset, values: &mut [i64]| {
                let first = first_row * columns + offset;
                let given = (rows * columns).saturating_sub(first).min(values.len());
                fill(first, &mut values[..given]);
                values[given..].fill(0);
                for value in values {
                    *value = value.wrapping_add(DIGIT_OFFSETS);
                }
            })?;
            let inputs = [(&digits).into(), (&self.sums).into()];
            self.sums = execute(&gpu, &self.op, inputs, &Scalars::new())?;
            gpu.flush()?;
        }
        Ok(())
    }

    /// Returns the rows of the matrix, each from its diagonal on.
    pub async fn totals(self) -> Result<Vec<Vec<DoubleDouble>>> {
        let columns = self.columns;
        let words = self.sums.to_vec_async().await?;
        let row_numbers = Vec::from_iter(0..columns);
        let rows_per_task = (WORDS_PER_TASK * columns).div_ceil(words.len());
        let tasks = Vec::from_iter(row_numbers.chunks(rows_per_task));
        let parts = map_in_parallel(&tasks, |task| {
            Vec::from_iter(task.iter().map(|&row| total_row(&words, columns, row)))
        });
        Ok(parts.into_iter().flatten().collect())
    }
}

/// Adds up the splits of one row of the sums, from its diagonal on.
fn total_row(words: &[i32], columns: usize, row: usize) -> Vec<DoubleDouble> {
    let mut totals = vec![0i64; (columns - row) * WORDS];
    for split in words.chunks(columns * columns * WORDS) {
        let from_diagonal = &split[(row * columns + row) * WORDS..];
        for (total, &word) in totals.iter_mut().zip(from_diagonal) {
            *total += i64::from(word);
        }
    }
    totals.chunks(WORDS).map(number_of_words).collect()
}

/// Returns the number with these words, from the lowest up. It is too long for one `i128`.
fn number_of_words(words: &[i64]) -> DoubleDouble {
    const LOW_WORDS: usize = 2;
    const WORD_BITS: i32 = 2 * DIGIT_BITS;
    let number = |words: &[i64]| {
        let append = |high: i128, &word: &i64| (high << WORD_BITS) + i128::from(word);
        DoubleDouble::from_integer(words.iter().rev().fold(0, append))
    };
    let (low, high) = words.split_at(LOW_WORDS);
    number(high) * 2f64.powi(LOW_WORDS as i32 * WORD_BITS).into() + number(low)
}

/// Its first input is `[rows, columns]` of five 12-bit digits, each stored plus 2048. Its second is
/// `[splits, columns, columns, 7]`: for each split and pair of columns, a sum in words of 24 bits,
/// from the lowest up. Its output is those sums, with the products of the rows added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExactGramOp {
    /// The rows of one split. This is an attribute and no parameter, since the output follows from
    /// it.
    split_rows: usize,
}

impl ExactGramOp {
    /// Splits the rows of a matrix with at least one column as suits `device`.
    pub fn new(device: &Profile, rows: usize, columns: usize) -> Self {
        // A block adds five times 2^18 to a place, and a little more.
        const MAX_BLOCKS: usize = 1_024;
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

    /// Returns the shape of the sums for digits of this shape.
    pub fn shape_of_sums(&self, rows: usize, columns: usize) -> [usize; 4] {
        [rows.div_ceil(self.split_rows), columns, columns, WORDS]
    }
}

impl Op for ExactGramOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [digits, sums] = typed(inputs, [I64, I32])?;
        let [rows, columns] = digits.sizes("the digits", ["rows", "columns"])?;
        let shape = self.shape_of_sums(rows, columns);
        sums.require_shape("the sums", &shape)?;
        Ok(vec![TensorDesc::dense(I32, &shape)?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let digits = Operand::packed(inputs[0].clone());
        Ok(Split::new()
            .axis(SPLITS, outputs[0].shape()[0])
            .input(digits.along_with(0, SPLITS, Footprint::runs_of(self.split_rows)))
            .input(Operand::packed(inputs[1].clone()).along(0, SPLITS))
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
        .constant("WORDS", WORDS)
        .constant("BLOCK", BLOCK)
        .size("rows", rows)
        .size("columns", columns)
        .size("split_rows", self.split_rows)
        .bind("values", Slot::Input(0))
        .bind("old_sums", Slot::Input(1))
        .bind("sums", Slot::Output(0));
        Ok(step.into())
    }
}
