//! The Gram matrix of f64 columns, summed on the GPU with no rounding.

use super::wide::Wide;
use crate::epilogue::split_length;
use crate::shaders::{self, wgsl};
use crate::{Gpu, Result};
use wgsure_runtime::Profile;
use wgsure_runtime::internal::{output, profile};
use wgsure_runtime::plan::{Plan, Slot};

/// A column is held in fixed point, to this many bits below the power of two above its largest value.
pub const BITS: i32 = 58;
const DIGIT_BITS: i32 = 12;
/// Adds 2048 to each of five digits.
const DIGIT_OFFSETS: i64 = 0x0800_8008_0080_0800;
/// The `i32`s of one pair of columns: two for each of nine places.
pub const PAIR_WORDS: usize = 18;
const MAX_SLAB_BYTES: usize = 32 << 20;

/// `row(i, out)` gives row `i` in units that keep every value within ±2^[`BITS`]. The result is
/// row-major, and filled on and above the diagonal.
pub async fn exact(
    gpu: &Gpu,
    rows: usize,
    columns: usize,
    row: impl Fn(usize, &mut Vec<i64>),
) -> Result<Vec<Wide>> {
    let mut places = vec![0i128; columns * columns * PAIR_WORDS / 2];
    let slab_rows = (MAX_SLAB_BYTES / 8 / columns).max(1);
    let mut values = Vec::new();
    for first in (0..rows).step_by(slab_rows) {
        let slab = first..rows.min(first + slab_rows);
        values.clear();
        slab.clone().for_each(|at| row(at, &mut values));
        values.iter_mut().for_each(|value| *value += DIGIT_OFFSETS);
        let (plan, splits) = plan(profile(gpu), slab.len(), columns);
        let sums = output::<i32>(gpu, &[splits, columns, columns, PAIR_WORDS])?;
        plan.run(
            [(&gpu.tensor(&values, [values.len()])?).into()],
            (&sums).into(),
        )?;
        for split in sums
            .to_vec_async()
            .await?
            .as_chunks()
            .0
            .chunks(places.len())
        {
            for (place, &[low, high]) in places.iter_mut().zip(split) {
                *place += i128::from(low) + (i128::from(high) << 16);
            }
        }
    }
    let base = Wide::from(2f64.powi(DIGIT_BITS));
    let number = |places: &[i128]| {
        places.iter().rev().fold(Wide::default(), |sum, &place| {
            sum * base + Wide::from_integer(place)
        })
    };
    Ok(places.chunks(PAIR_WORDS / 2).map(number).collect())
}

/// The plan, and how many sets of sums it writes.
pub fn plan(profile: &Profile, rows: usize, columns: usize) -> (Plan, usize) {
    const SIDE: usize = 8;
    const BLOCK: usize = 256;
    // Five products go into a place, so its low half holds this many blocks.
    const MAX_BLOCKS: usize = (1 << 15) / 5;
    let tiles = columns.div_ceil(SIDE);
    let most = profile.repeats_within_turns(8).min(MAX_BLOCKS * BLOCK);
    let split_rows = split_length(
        rows,
        4 * profile.busy_workgroups() / (tiles * tiles),
        BLOCK,
        BLOCK,
        most,
    );
    let splits = rows.div_ceil(split_rows);
    let step = shaders::step(wgsl!("linalg/exact_gram.wgsl"), [tiles, tiles, splits])
        .size("rows", rows)
        .size("columns", columns)
        .size("split_rows", split_rows)
        .bind("values", Slot::Input(0))
        .bind("sums", Slot::Output);
    (step.into(), splits)
}
