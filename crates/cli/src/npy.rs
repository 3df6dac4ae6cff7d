//! Reads NumPy's arrays.

use anyhow::{Context, Result, ensure};
use npyz::{Deserialize, NpyFile, Order};

/// A file of an array has at most this size.
pub const MAX_FILE_BYTES: u64 = 4 << 30;

/// Returns the elements of a file of `file_bytes`, in row-major order.
pub fn elements<T: Deserialize + Copy>(file: NpyFile<&[u8]>, file_bytes: usize) -> Result<Vec<T>> {
    let shape = file.shape().to_vec();
    let stated = shape.iter().copied().fold(1, u64::saturating_mul);
    ensure!(
        stated.saturating_mul(size_of::<T>() as u64) <= file_bytes as u64,
        "it is cut short"
    );
    let order = file.order();
    let values: Vec<T> = file.into_vec().context("it is cut short or damaged")?;
    if order == Order::C || values.is_empty() {
        return Ok(values);
    }
    // In Fortran's order the first axis varies fastest.
    let mut positions = vec![0];
    let mut stride = 1;
    for size in shape.into_iter().map(|size| size as usize) {
        let along_axis = |start: usize| (0..size).map(move |index| start + index * stride);
        positions = positions.into_iter().flat_map(along_axis).collect();
        stride *= size;
    }
    Ok(positions
        .into_iter()
        .map(|position| values[position])
        .collect())
}
