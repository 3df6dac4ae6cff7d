use super::Conv2d;
use super::bands::AXES;
use crate::iterations::passes;
use crate::shaders::{self, wgsl};
use crate::shape::axes;
use crate::{Error, Result, Tensor};
use wgsure_runtime::Profile;
use wgsure_runtime::internal::{output, profile};
use wgsure_runtime::plan::{Piece, Plan, Slot, run_in_pieces};

/// Up to here, an f32 estimate of a sum is sure to show that it wrapped.
const MAX_MASK_ELEMENTS: usize = 1 << 20;

/// Slides `mask` over `signal`, without padding or flipping, in exact integers. A sum past `u32::MAX`
/// is an [`Error::Element`] when the result is read.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let signal = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
/// let mask = gpu.tensor(&[1, 0, 0, 10], [2, 2])?;
/// assert_eq!(wgsure::conv::convolve_u32(&signal, &mask)?.to_vec()?, [51, 62]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn convolve_u32(signal: &Tensor<u32>, mask: &Tensor<u32>) -> Result<Tensor<u32>> {
    let (size, mask_size) = (
        axes("the signal", signal, ["height", "width"])?,
        axes("the mask", mask, ["height", "width"])?,
    );
    if mask.is_empty() || mask_size[0] > size[0] || mask_size[1] > size[1] {
        return Err(Error::Shape(format!(
            "a mask of shape {mask_size:?} is empty, or does not fit in a signal of shape {size:?}"
        )));
    }
    if mask.len() > MAX_MASK_ELEMENTS {
        return Err(Error::TooLarge(format!(
            "a mask of {} elements is past the limit of {MAX_MASK_ELEMENTS}",
            mask.len()
        )));
    }
    let geometry =
        Conv2d::new().geometry([1, 1, size[0], size[1]], [1, 1, mask_size[0], mask_size[1]])?;
    let result = output(signal.gpu(), &geometry.out_size)?;
    run_in_pieces(
        (&result).into(),
        geometry.sizes(),
        ([AXES, &[]], AXES),
        |block| {
            let band = geometry.band(block);
            let plan = plan(profile(signal.gpu()), band.geometry.out_size, mask_size).reporting(
                "a sum of a convolution does not fit in a u32",
                band.first_output_row() * geometry.out_size[1],
            );
            Ok(Piece(
                plan.into(),
                [band.input(signal), mask.into()],
                band.output(&result),
            ))
        },
    )?;
    Ok(result)
}

pub fn plan(profile: &Profile, [height, width]: [usize; 2], mask: [usize; 2]) -> Plan {
    const THREADS: usize = 128;
    let step = shaders::step(
        wgsl!("conv/integer.wgsl"),
        [(height * width).div_ceil(THREADS), 1, 1],
    )
    .size("out_height", height)
    .size("out_width", width)
    .size("mask_width", mask[1])
    .bind("signal", Slot::Input(0))
    .bind("mask", Slot::Input(1))
    .bind("output", Slot::Output)
    .bind("first_failure", Slot::Status);
    let mut plan = Plan::default();
    plan.steps = passes(profile, mask, 0)
        .iter()
        .map(|pass| pass.attach(step.clone()))
        .collect();
    plan
}
