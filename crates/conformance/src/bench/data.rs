//! Draws the large inputs of benchmark rows, on every core.

use anyhow::{Result, anyhow};
use bytemuck::Zeroable;
use fastrand::Rng;
use std::sync::Mutex;
use wgsure::internal::map_in_parallel;
use wgsure_plan::lock;

/// Each run of this many values has a generator of its own.
const CHUNK: usize = 1 << 18;

/// Returns `count` values of `draw`.
pub fn draw_in_parallel<T: Zeroable + Send>(
    count: usize,
    rng: &mut Rng,
    draw: impl Fn(&mut Rng) -> T + Sync,
) -> Result<Vec<T>> {
    let mut values = bytemuck::try_zeroed_vec(count)
        .map_err(|()| anyhow!("the host has no memory for {count} values"))?;
    fill_in_parallel(&mut values, rng, draw);
    Ok(values)
}

/// The values depend on `rng` alone, and not on the number of cores.
pub fn fill_in_parallel<T: Send>(
    values: &mut [T],
    rng: &mut Rng,
    draw: impl Fn(&mut Rng) -> T + Sync,
) {
    let mut chunks = Vec::new();
    for chunk in values.chunks_mut(CHUNK) {
        chunks.push(Mutex::new((chunk, rng.fork())));
    }
    map_in_parallel(&chunks, |chunk| {
        let (values, rng) = &mut *lock(chunk);
        values.fill_with(|| draw(rng));
    });
}
