//! Seeded random tensors, from the counter-based generator Philox4x32-10.
//!
//! Element `i` depends on the seed and on `i` alone. [`bits`] and [`uniform`] are the same on every
//! device; [`randn`] differs as the devices' logarithms and sines do. Give each tensor a seed of
//! its own.
//!
//! ```
//! let gpu = wgsure::Gpu::new()?;
//! let noise = wgsure::random::randn(&gpu, [100, 100], 42)?.to_vec()?;
//! let variance = noise.iter().map(|x| x * x).sum::<f32>() / 10_000.0;
//! assert!((variance - 1.0).abs() < 0.05);
//! # Ok::<(), wgsure::Error>(())
//! ```

use crate::{Element, Gpu, Result, Tensor, shaders};
use wgsure_plan::{
    Axis, Block, ElementType, Footprint, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split,
    TensorDesc, typed,
};
use wgsure_runtime::internal::execute;

/// The values of the counter. Each gives [`WORDS_PER_COUNTER`] elements.
const COUNTERS: Axis = Axis::parallel("counters");
const WORDS_PER_COUNTER: usize = 4;

/// Returns the generator's own words.
pub fn bits(gpu: &Gpu, shape: impl AsRef<[usize]>, seed: u64) -> Result<Tensor<u32>> {
    draw(gpu, shape.as_ref(), seed, Distribution::Bits)
}

/// Returns multiples of 2⁻²⁴, from 0 to below 1.
pub fn uniform(gpu: &Gpu, shape: impl AsRef<[usize]>, seed: u64) -> Result<Tensor> {
    draw(gpu, shape.as_ref(), seed, Distribution::Uniform)
}

/// Returns normal values with mean 0 and variance 1.
pub fn randn(gpu: &Gpu, shape: impl AsRef<[usize]>, seed: u64) -> Result<Tensor> {
    draw(gpu, shape.as_ref(), seed, Distribution::Normal)
}

fn draw<T: Element>(
    gpu: &Gpu,
    shape: &[usize],
    seed: u64,
    distribution: Distribution,
) -> Result<Tensor<T>> {
    let scalars = Scalars::new()
        .word("seed_low", seed as u32)
        .word("seed_high", (seed >> 32) as u32);
    execute(gpu, &RandomOp::new(distribution, shape), [], &scalars)
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distribution {
    Bits,
    Uniform,
    Normal,
}

/// It has no input, and its scalars are `seed_low` and `seed_high`.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RandomOp {
    pub distribution: Distribution,
    pub shape: Vec<usize>,
    /// The counter at which a piece starts.
    first_counter: usize,
}

impl RandomOp {
    pub fn new(distribution: Distribution, shape: &[usize]) -> Self {
        Self {
            distribution,
            shape: shape.into(),
            first_counter: 0,
        }
    }
}

impl Op for RandomOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        typed(inputs, [])?;
        let element = match self.distribution {
            Distribution::Bits => ElementType::U32,
            Distribution::Uniform | Distribution::Normal => ElementType::F32,
        };
        Ok(vec![TensorDesc::dense(element, &self.shape)?])
    }

    fn split(&self, _: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let elements = Operand::packed(outputs[0].flattened()?);
        Ok(Split::new()
            .axis(COUNTERS, outputs[0].len().div_ceil(WORDS_PER_COUNTER))
            .output(elements.along_with(0, COUNTERS, Footprint::runs_of(WORDS_PER_COUNTER))))
    }

    fn for_block(&self, _: &[TensorDesc], block: &Block) -> Self {
        Self {
            first_counter: block.range(COUNTERS).start,
            ..self.clone()
        }
    }

    fn plan(&self, _: &[TensorDesc], outputs: &[TensorDesc], _: &Profile, _: &()) -> Result<Plan> {
        let count = outputs[0].len();
        let step = shaders::step(
            "random/philox.wgsl",
            Grid::line_of(count.div_ceil(WORDS_PER_COUNTER)),
        )
        .flag("IS_UNIFORM", self.distribution == Distribution::Uniform)
        .flag("IS_NORMAL", self.distribution == Distribution::Normal)
        .size("count", count)
        .word("first_counter", self.first_counter as u32)
        .scalar("seed_low")
        .scalar("seed_high")
        .bind("output", Slot::Output(0));
        Ok(step.into())
    }
}
