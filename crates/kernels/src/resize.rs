//! Signals, images and volumes at another size.

use crate::lines::around;
use crate::{Error, Result, Tensor, shaders};
use std::ops::RangeInclusive;
use wgsure_plan::ElementType::{F32, U32};
use wgsure_plan::{
    Axis, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc, typed,
};
use wgsure_runtime::internal::{execute, table};

const OUTER: Axis = Axis::parallel("outer");
const INNER: Axis = Axis::parallel("inner");
const SAMPLES: Axis = Axis::parallel("samples");
/// The tables of a longer axis would not fit in every device's bindings.
const MAX_SIZE: usize = 1 << 23;

/// How a value between samples is found. These are the modes of PyTorch's `interpolate`, and none
/// smooths before it shrinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// Output `i` is the sample at `i * old size / new size`, rounded down.
    Nearest,
    /// It lies on the line between two samples. The outer edges of the two grids coincide.
    Linear,
    /// It is `Linear`, but the first and the last samples of the two grids coincide.
    LinearAlignedCorners,
    /// It is Keys's cubic through four samples, with a = -0.75, on the grid of `Linear`.
    Cubic,
}

/// One term of an output.
struct Tap {
    index: i64,
    weight: f64,
}

impl Interpolation {
    /// Returns where the terms of an output lie, from the last sample at or before it.
    fn offsets(self) -> RangeInclusive<i64> {
        match self {
            Self::Nearest => 0..=0,
            Self::Linear | Self::LinearAlignedCorners => 0..=1,
            Self::Cubic => -1..=2,
        }
    }

    /// Returns the terms of output `index` of `count`, from a line of `size`. They may lie beyond
    /// it.
    fn taps(self, index: usize, count: usize, size: usize) -> Vec<Tap> {
        let at = match self {
            Self::Nearest => (index as u64 * size as u64 / count as u64) as f64,
            Self::LinearAlignedCorners => {
                index as f64 * (size - 1) as f64 / (count - 1).max(1) as f64
            }
            Self::Linear | Self::Cubic => (index as f64 + 0.5) * size as f64 / count as f64 - 0.5,
        };
        let tap = |offset: i64| {
            const A: f64 = -0.75;
            let index = at.floor() as i64 + offset;
            let distance = (at - index as f64).abs();
            let weight = match self {
                Self::Cubic if distance <= 1.0 => {
                    ((A + 2.0) * distance - (A + 3.0)) * distance.powi(2) + 1.0
                }
                Self::Cubic => A * (distance - 1.0) * (distance - 2.0).powi(2),
                _ => 1.0 - distance,
            };
            Tap { index, weight }
        };
        self.offsets().map(tap).collect()
    }
}

/// Resamples the last axes of `input` to `sizes`, which has one size for each of them. A border
/// repeats its last sample.
///
/// ```
/// use wgsure::resize::{Interpolation, resize};
///
/// let gpu = wgsure::Gpu::new()?;
/// let image = gpu.tensor(&[0.0, 4.0], [1, 2])?;
/// assert_eq!(resize(&image, [1, 4], Interpolation::Linear)?.to_vec()?, [0.0, 1.0, 3.0, 4.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn resize(
    input: &Tensor,
    sizes: impl AsRef<[usize]>,
    interpolation: Interpolation,
) -> Result<Tensor> {
    let sizes = sizes.as_ref();
    let first_axis = input.shape().len().checked_sub(sizes.len());
    let Some(first_axis) = first_axis.filter(|&first| !input.shape()[first..].contains(&0)) else {
        return Err(Error::Shape(format!(
            "a tensor of shape {:?} cannot be resized to {sizes:?}: it needs as many last axes, none of them empty",
            input.shape()
        )));
    };
    if sizes
        .iter()
        .chain(&input.shape()[first_axis..])
        .any(|&size| size > MAX_SIZE)
    {
        return Err(Error::TooLarge(format!(
            "an axis that is resized has at most {MAX_SIZE} samples, before and after"
        )));
    }
    let mut changes = Vec::from_iter((first_axis..).zip(sizes.iter().copied()));
    changes.retain(|&(axis, count)| input.shape()[axis] != count);
    // Axes that shrink go first, so that nothing in between is larger than both ends.
    changes.sort_by_key(|&(axis, count)| count > input.shape()[axis]);
    let mut resized = None;
    for (axis, count) in changes {
        resized = Some(resample(
            resized.as_ref().unwrap_or(input),
            axis,
            count,
            interpolation,
        )?);
    }
    resized.map_or_else(|| input.copy(), Ok)
}

fn resample(
    input: &Tensor,
    axis: usize,
    count: usize,
    interpolation: Interpolation,
) -> Result<Tensor> {
    let gpu = input.gpu();
    let size = input.shape()[axis];
    let taps = || (0..count).flat_map(|index| interpolation.taps(index, count, size));
    let key = [interpolation as usize, size, count];
    let table_shape = [count, interpolation.offsets().count()];
    let indices = table(gpu, "resize indices", &key, &table_shape, || {
        taps()
            .map(|tap| tap.index.clamp(0, size as i64 - 1) as u32)
            .collect()
    })?;
    let weights = table(gpu, "resize weights", &key, &table_shape, || {
        taps().map(|tap| tap.weight as f32).collect()
    })?;
    let lines = input.reshape(around(input.shape(), axis))?;
    let inputs = [(&lines).into(), (&indices).into(), (&weights).into()];
    let mut shape = input.shape().to_vec();
    shape[axis] = count;
    execute::<f32>(gpu, &ResampleOp, inputs, &Scalars::new())?.reshape(shape)
}

/// Its inputs are values `[outer, size, inner]`, and then indices and weights `[count, taps]`.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResampleOp;

impl Op for ResampleOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [values, indices, _] = typed(inputs, [F32, U32, F32])?;
        let [outer, _, inner] = values.sizes("the values", ["outer", "size", "inner"])?;
        Ok(vec![TensorDesc::dense(
            F32,
            &[outer, indices.shape()[0], inner],
        )?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let shape = outputs[0].shape();
        Ok(Split::new()
            .axis(OUTER, shape[0])
            .axis(SAMPLES, shape[1])
            .axis(INNER, shape[2])
            .input(
                Operand::packed(inputs[0].clone())
                    .along(0, OUTER)
                    .along(2, INNER),
            )
            .input(Operand::packed(inputs[1].clone()).along(0, SAMPLES))
            .input(Operand::packed(inputs[2].clone()).along(0, SAMPLES))
            .output(
                Operand::packed(outputs[0].clone())
                    .along(0, OUTER)
                    .along(1, SAMPLES)
                    .along(2, INNER),
            ))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        _: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let step = shaders::step("resize/taps.wgsl", Grid::line_of(outputs[0].len()))
            .constant("TAPS", inputs[1].shape()[1])
            .size("outputs", outputs[0].len())
            .size("size", inputs[0].shape()[1])
            .size("count", outputs[0].shape()[1])
            .size("inner", outputs[0].shape()[2])
            .bind("values", Slot::Input(0))
            .bind("indices", Slot::Input(1))
            .bind("weights", Slot::Input(2))
            .bind("output", Slot::Output(0));
        Ok(step.into())
    }
}
