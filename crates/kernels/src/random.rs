//! Seeded random tensors, from the counter-based generator Philox4x32-10.
//!
//! Element `i` depends on the seed and on `i` alone. [`bits`] and [`uniform`] are the same on every
//! device; [`randn`] differs as the devices' logarithms and sines do. Give each tensor a seed of its own.
//!
//! ```
//! let gpu = wgsure::Gpu::new()?;
//! let noise = wgsure::random::randn(&gpu, [100, 100], 42)?.to_vec()?;
//! let variance = noise.iter().map(|x| x * x).sum::<f32>() / 10_000.0;
//! assert!((variance - 1.0).abs() < 0.05);
//! # Ok::<(), wgsure::Error>(())
//! ```

use crate::shaders::{self, wgsl};
use crate::{Element, Gpu, Result, Tensor};
use wgsure_runtime::internal::output;
use wgsure_runtime::plan::{Piece, Plan, Region, Slot, run_in_pieces};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Distribution {
    Bits,
    Uniform,
    Normal,
}

/// The generator's own words.
pub fn bits(gpu: &Gpu, shape: impl AsRef<[usize]>, seed: u64) -> Result<Tensor<u32>> {
    draw(gpu, shape.as_ref(), seed, Distribution::Bits)
}

/// Multiples of 2⁻²⁴, from 0 to below 1.
pub fn uniform(gpu: &Gpu, shape: impl AsRef<[usize]>, seed: u64) -> Result<Tensor> {
    draw(gpu, shape.as_ref(), seed, Distribution::Uniform)
}

/// Normal values with mean 0 and variance 1.
pub fn randn(gpu: &Gpu, shape: impl AsRef<[usize]>, seed: u64) -> Result<Tensor> {
    draw(gpu, shape.as_ref(), seed, Distribution::Normal)
}

fn draw<T: Element>(
    gpu: &Gpu,
    shape: &[usize],
    seed: u64,
    distribution: Distribution,
) -> Result<Tensor<T>> {
    let result = output(gpu, shape)?;
    run_in_pieces(
        (&result).into(),
        [result.len().div_ceil(4)],
        ([], &[0]),
        |[blocks]| {
            let part = 4 * blocks.start..result.len().min(4 * blocks.end);
            Ok(Piece(
                plan(blocks.start, part.len(), seed, distribution).into(),
                [],
                Region::from(&result).span(part),
            ))
        },
    )?;
    Ok(result)
}

pub(crate) fn plan(
    first_block: usize,
    count: usize,
    seed: u64,
    distribution: Distribution,
) -> Plan {
    const THREADS: usize = 256;
    let step = shaders::step(
        wgsl!("random/philox.wgsl"),
        [count.div_ceil(4 * THREADS), 1, 1],
    )
    .flag("IS_UNIFORM", distribution == Distribution::Uniform)
    .flag("IS_NORMAL", distribution == Distribution::Normal)
    .size("count", count)
    .word("first_block", first_block as u32)
    .word("seed_low", seed as u32)
    .word("seed_high", (seed >> 32) as u32)
    .bind("output", Slot::Output);
    step.into()
}
