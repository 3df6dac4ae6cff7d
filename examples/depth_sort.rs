//! Orders a million particles from back to front, as blending needs.

use wgsure::array::take;
use wgsure::reduction::{dot, sum};
use wgsure::sort::{Order, argsort};
use wgsure::{Gpu, Result, random, s};

fn main() -> Result<()> {
    let gpu = Gpu::new()?;
    let positions = random::randn(&gpu, [1_000_000, 3], 7)?;
    let eye = gpu.tensor(&[0.0, 6.0, -8.0], [3])?;
    let forward = gpu.tensor(&[0.0, -0.6, 0.8], [3])?;

    let depths = dot(&positions - &eye, &forward)?;
    let order = argsort(&depths, 0, Order::Descending)?;
    let sorted = take(&positions, &order, 0)?;

    let depths = dot(&sorted - &eye, &forward)?;
    let out_of_order = sum(depths.slice(s![..-1])?.lt(depths.slice(s![1..])?), ..)?.to_scalar()?;
    println!(
        "the farthest particle is at {:?}",
        sorted.slice(s![0])?.to_vec()?
    );
    assert_eq!(out_of_order, 0);
    Ok(())
}
