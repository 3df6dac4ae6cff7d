//! The benchmark row of a user's own WGSL, with the guards that the proof leaves and with all of
//! wgpu's.

use crate::Family;
use crate::bench::{Benchmark, Cost, LOOPED_MATMUL, Stopwatch};
use crate::reference::{Expected, Product};
use crate::verify::Floats;
use anyhow::Result;
use wgsure::{KernelOptions, RunTimeChecks};

const SIDE: usize = 2_048;
/// A workgroup computes a square of this side.
const TILE_SIDE: usize = 64;

pub fn family() -> Family {
    let cost = Cost::of_sums(2 * SIDE * SIDE, SIDE * SIDE, SIDE);
    let row = Benchmark::new("own-kernel", "a user's looped matmul, 2048³").cost(cost);
    Family::new("own_kernel").unlisted().row(row, time_both)
}

fn time_both(watch: &mut Stopwatch) -> Result<f64> {
    let a = watch.floats(&[SIDE, SIDE])?;
    let b = watch.floats(&[SIDE, SIDE])?;
    let proved = time_with(watch, &a, &b, RunTimeChecks::default())?;
    let guarded = time_with(watch, &a, &b, RunTimeChecks::All)?;
    watch.peers.insert("wgpu's default checks", guarded);
    Ok(proved)
}

fn time_with(watch: &mut Stopwatch, a: &Floats, b: &Floats, checks: RunTimeChecks) -> Result<f64> {
    let kernel = watch
        .gpu
        .kernel_with(LOOPED_MATMUL, &KernelOptions::new().run_time_checks(checks))?;
    let mut output = watch.gpu.zeros::<f32>([SIDE, SIDE])?;
    let tiles = (SIDE / TILE_SIDE) as u32;
    let timed = watch.time(|| {
        kernel
            .uniform("n", &(SIDE as u32))
            .bind("a", &a.tensor)
            .bind("b", &b.tensor)
            .bind("c", &mut output)
            .dispatch_workgroups([tiles, tiles, 1])
            .map(drop)
    })?;
    let product = Product::nn(SIDE, SIDE, SIDE);
    watch.check(&output.to_vec()?, |index| {
        Expected::sum(product.terms(&a.values, &b.values, index))
    })?;
    Ok(timed.microseconds)
}
