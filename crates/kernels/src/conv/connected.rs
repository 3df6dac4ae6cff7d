//! A convolution with a table of connections, as in LeNet-5.

use crate::reduce::iterations::passes;
use crate::reduce::{Bias, Epilogue, OldOutput};
use crate::shaders;
use crate::window::{Geometry, IMAGES, ROWS, Sliding, output_bands};
use crate::{Error, Result, Tensor};
use wgsure_plan::ElementType::{F32, I32};
use wgsure_plan::{
    Axis, Footprint, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc, typed,
};
use wgsure_runtime::internal::{View, execute};

const OUT_MAPS: Axis = Axis::parallel("output maps");

/// Convolves without padding, where each output map sees only some of the input maps.
///
/// `offsets[output map * input maps + input map]` is where that pair's `[height, width]` kernel
/// starts in `weights`, or is negative if the two are not connected. `biases` has one value for
/// each output map.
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
    let gpu = input.gpu();
    let table = gpu.tensor(offsets, [offsets.len()])?;
    let op = ConnectedOp { kernel };
    let inputs: [View<'_>; 4] = [input.into(), weights.into(), biases.into(), (&table).into()];
    // The offsets have a meaning only once the shapes are valid.
    op.infer(&inputs.each_ref().map(|input| input.desc().clone()))?;
    require_kernels_within(offsets, kernel[0] * kernel[1], weights.len())?;
    execute(gpu, &op, inputs, &Scalars::new())
}

fn require_kernels_within(offsets: &[i32], taps: usize, weights: usize) -> Result<()> {
    for (index, &offset) in offsets.iter().enumerate() {
        if offset >= 0 && offset as usize + taps > weights {
            return Err(Error::Argument(format!(
                "offset {index} is {offset}, and a kernel of {taps} from there does not fit in {weights} weights"
            )));
        }
    }
    Ok(())
}

/// Its inputs are the images, the weights, the biases and the offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConnectedOp {
    /// The height and width of each kernel.
    pub kernel: [usize; 2],
}

impl ConnectedOp {
    fn geometry(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Geometry {
        Geometry::new(&inputs[0], &outputs[0], 1, self.kernel, Sliding::default())
    }
}

impl Op for ConnectedOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [input, _, biases, offsets] = typed(inputs, [F32, F32, F32, I32])?;
        let [images, in_maps, height, width] =
            input.sizes("the input", ["images", "maps", "height", "width"])?;
        let [out_maps] = biases.sizes("the biases", ["output maps"])?;
        let [out_height, out_width] =
            Sliding::default().output_size([height, width], self.kernel)?;
        let output = TensorDesc::dense(F32, &[images, out_maps, out_height, out_width])?;
        if offsets.len() != out_maps * in_maps {
            return Err(Error::Shape(format!(
                "{out_maps} output maps by {in_maps} input maps need as many offsets, not {}",
                offsets.len()
            )));
        }
        Ok(vec![output])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let conv = self.geometry(inputs, outputs);
        let offsets = Operand::packed(inputs[3].flattened()?);
        Ok(Split::new()
            .axis(IMAGES, conv.images)
            .axis(ROWS, conv.out_size[0])
            .axis(OUT_MAPS, conv.out_channels)
            .input(conv.sliding.input_bands(inputs[0].clone(), self.kernel))
            .input(Operand::packed(inputs[1].clone()))
            .input(Operand::packed(inputs[2].clone()).along(0, OUT_MAPS))
            .input(offsets.along_with(0, OUT_MAPS, Footprint::runs_of(conv.in_channels)))
            .output(output_bands(outputs[0].clone()).along(1, OUT_MAPS)))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let conv = self.geometry(inputs, outputs);
        let with_bias = Epilogue {
            bias: Some(Bias {
                slot: Slot::Input(2),
                run: conv.out_pixels(),
                count: conv.out_channels,
            }),
            ..Epilogue::default()
        };
        let resuming = Epilogue {
            old_output: OldOutput::PartialSum,
            ..Epilogue::default()
        };
        let taps = self.kernel[0] * self.kernel[1];
        // With too few weights for one kernel, no two maps are connected.
        let Some(last_offset) = inputs[1].len().checked_sub(taps) else {
            return Ok(with_bias.plan_no_terms(conv.outputs()));
        };
        let step = shaders::step("conv/connected.wgsl", Grid::line_of(conv.outputs()))
            .size("kernel_width", self.kernel[1])
            .size("last_offset", last_offset)
            .bind("weights", Slot::Input(1))
            .bind("offsets", Slot::Input(3));
        let mut plan = Plan::new();
        for pass in passes(device, [conv.in_channels, taps], 0) {
            let epilogue = if pass.is_first { with_bias } else { resuming };
            let step = pass.attach(conv.attach(step.clone()));
            plan.steps.push(epilogue.attach(step, 1, Slot::Output(0)));
        }
        Ok(plan)
    }
}
