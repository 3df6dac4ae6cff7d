//! An estimate of the condition number in the 1-norm, by a step of Hager's method on a block of
//! vectors (Higham and Tisseur, 2000).
//!
//! The norm of the inverse is that of its heaviest column. A solver finds that column, or one near
//! it, in three solves: for the [`probes`]; with the transpose, for the signs of those solutions;
//! and for the [`heaviest_columns`] that this points to. The estimate is never too large, and it is
//! closest for a matrix that is nearly singular, where it matters.

use super::vectors::{greatest, one_norm};
use crate::{Error, Result};

/// The number of vectors that are tried together.
pub const PROBES: usize = 4;
/// The number of columns of the inverse that are then computed.
pub const COLUMNS: usize = 3;

/// Past this, the rounding of the f32 entries alone can change the solution by a quarter.
const MAX_CONDITION: f64 = 0.5 / f32::EPSILON as f64;

/// Returns a number from -1 to 1 that looks random, and depends on `index` alone.
pub fn scattered(index: usize) -> f64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let mut bits = index as u64 + 1;
    for _ in 0..3 {
        bits = bits.wrapping_mul(GOLDEN_RATIO);
        bits ^= bits >> 32;
    }
    f64::from(bits as i32) / -f64::from(i32::MIN)
}

/// Returns the first vectors, one after another. One is all ones, which suits an inverse of one
/// sign. The others have no pattern that the null vector of a matrix could be orthogonal to.
pub fn probes(unknowns: usize) -> Vec<f64> {
    let mut probes = vec![1.0; unknowns];
    probes.extend((unknowns..PROBES * unknowns).map(scattered));
    probes
}

/// Replaces each value by its sign.
pub fn take_signs(values: &mut [f64]) {
    for value in values {
        *value = 1f64.copysign(*value);
    }
}

/// Returns the columns of the inverse that promise most, from the solutions with the transpose.
pub fn heaviest_columns(gradients: &[f64], unknowns: usize) -> Vec<usize> {
    let mut weights = vec![0f64; unknowns];
    for gradient in gradients.chunks_exact(unknowns) {
        for (weight, value) in weights.iter_mut().zip(gradient) {
            *weight = weight.max(value.abs());
        }
    }
    let mut columns = Vec::from_iter(0..unknowns);
    if unknowns > COLUMNS {
        columns.select_nth_unstable_by(COLUMNS, |&a, &b| weights[b].total_cmp(&weights[a]));
        columns.truncate(COLUMNS);
    }
    columns
}

/// Fails if a matrix of this norm, with these columns in its inverse, is too ill-conditioned.
pub fn require_well_conditioned<'a>(
    norm: f64,
    inverse_columns: impl Iterator<Item = &'a [f64]>,
) -> Result<()> {
    let condition_number = norm * greatest(inverse_columns.map(one_norm));
    if condition_number > MAX_CONDITION {
        return Err(Error::Singular(format!(
            "the matrix is singular to the precision of f32 \
             (condition number {condition_number:.1e}); for a regression, use `lstsq`"
        )));
    }
    Ok(())
}
