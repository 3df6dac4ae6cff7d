use super::Conv2d;
use super::bands::AXES;
use super::plan::Geometry;
use crate::iterations::passes;
use crate::shaders::{self, wgsl};
use crate::shape::axes;
use crate::{Error, Result, Tensor};
use wgsure_runtime::Profile;
use wgsure_runtime::internal::{output, profile};
use wgsure_runtime::plan::{Piece, Plan, Slot, run_in_pieces};

/// A convolution in which each output map sees only some of the input maps, without padding.
///
/// `offsets[output map * input maps + input map]` is where that pair's `[height, width]` kernel starts
/// in `weights`, or is negative if the two are not connected. `biases` has one value for each output map.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let maps = gpu.tensor(&[1.0, 2.0, 10.0, 20.0], [1, 2, 1, 2])?;
/// let weights = gpu.tensor(&[1.0, 1.0], [2])?;
/// let biases = gpu.tensor(&[0.5, 0.0], [2])?;
/// let output = wgsure::conv::conv2d_connected(&maps, &weights, [1, 2], &[0, -1, 0, 0], &biases)?;
/// assert_eq!(output.to_vec()?, [3.5, 33.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn conv2d_connected(
    input: &Tensor,
    weights: &Tensor,
    kernel: [usize; 2],
    offsets: &[i32],
    biases: &Tensor,
) -> Result<Tensor> {
    let shape @ [_, in_maps, ..] = axes("the input", input, ["images", "maps", "height", "width"])?;
    let [out_maps] = axes("the biases", biases, ["output maps"])?;
    let geometry = Conv2d::new().geometry(shape, [out_maps, in_maps, kernel[0], kernel[1]])?;
    if offsets.len() != out_maps * in_maps {
        return Err(Error::Shape(format!(
            "{out_maps} output maps by {in_maps} input maps need as many offsets, not {}",
            offsets.len()
        )));
    }
    let taps = kernel[0] * kernel[1];
    if let Some(at) = offsets.iter().position(|&offset| {
        usize::try_from(offset).is_ok_and(|offset| offset + taps > weights.len())
    }) {
        return Err(Error::Argument(format!(
            "offset {at} is {}, and a kernel of {taps} from there does not fit in {} weights",
            offsets[at],
            weights.len()
        )));
    }
    let (result, table) = (
        output(input.gpu(), &geometry.output_shape())?,
        input.gpu().tensor(offsets, [offsets.len()])?,
    );
    const OUT_MAPS: &[usize] = &[2];
    let [images, rows] = geometry.sizes();
    let axes = ([AXES, &[], OUT_MAPS, OUT_MAPS], &[0, 1, 2][..]);
    run_in_pieces(
        (&result).into(),
        [images, rows, out_maps],
        axes,
        |[images, rows, out_maps]| {
            let band = geometry.band([images, rows]).narrowed(0..1, out_maps);
            Ok(Piece(
                plan(profile(input.gpu()), &band.geometry, weights.len()).into(),
                [
                    band.input(input),
                    weights.into(),
                    band.of_filters(biases, 1),
                    band.of_filters(&table, in_maps),
                ],
                band.output(&result),
            ))
        },
    )?;
    Ok(result)
}

/// The inputs are the images, the weights, the biases and the offsets.
pub fn plan(profile: &Profile, conv: &Geometry, weights: usize) -> Plan {
    const THREADS: usize = 128;
    let epilogue = super::epilogue(conv, true, false, None);
    let taps = conv.kernel[0] * conv.kernel[1];
    let Some(last_offset) = weights.checked_sub(taps).filter(|_| conv.outputs() > 0) else {
        return epilogue.plan_empty(conv.outputs());
    };
    let step = shaders::step(
        wgsl!("conv/connected.wgsl"),
        [conv.outputs().div_ceil(THREADS), 1, 1],
    )
    .size("kernel_width", conv.kernel[1])
    .size("last_offset", last_offset)
    .bind("offsets", Slot::Input(3));
    let mut plan = Plan::default();
    for (number, pass) in passes(profile, [conv.in_channels, taps], 0)
        .iter()
        .enumerate()
    {
        let step = pass.attach(conv.attach(step.clone()));
        plan.steps.push(
            epilogue
                .for_terms_from(number)
                .attach(step, 1, Slot::Output),
        );
    }
    plan
}
