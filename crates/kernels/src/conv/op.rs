//! The convolution as an operation.

use super::implicit_gemm::{Patches, as_gemm, as_packed_gemm};
use super::kernels::{self, ConvParams};
use super::winograd::{self, Winograd};
use crate::gemm::cost;
use crate::matrix_units::MatrixUnitParams;
use crate::reduce::{Bias, Clip, Epilogue, element_on};
use crate::window::{self, Geometry, IMAGES, ROWS, Sliding, output_bands, plane_size};
use crate::{Error, Precision, Result};
use wgsure_plan::ElementType::{F16, F32};
use wgsure_plan::{
    Axis, Block, Footprint, Op, Operand, Plan, Profile, Slot, Split, TensorDesc, Trial,
    require_types,
};

const GROUPS: Axis = Axis::parallel("groups");
/// The filters of one group.
const FILTERS: Axis = Axis::parallel("filters");

/// Its inputs are the images, the weights, and then the bias and the residual if it has them. Its
/// scalars are `low` and `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Conv2dOp {
    /// How the kernel moves over the images.
    pub sliding: Sliding,
    /// The number of groups of channels that do not mix.
    pub groups: usize,
    /// The arithmetic that the caller allows.
    pub precision: Precision,
    /// Whether Winograd's method runs where it applies.
    pub uses_winograd: bool,
    /// Whether a value is added for each output channel.
    pub has_bias: bool,
    /// Whether a tensor of the output's shape is added.
    pub has_residual: bool,
    /// The bounds that limit the result.
    pub clip: Clip,
}

impl Conv2dOp {
    fn bias_input(&self) -> Option<usize> {
        self.has_bias.then_some(2)
    }

    fn residual_input(&self) -> Option<usize> {
        self.has_residual.then_some(2 + usize::from(self.has_bias))
    }

    fn geometry(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Geometry {
        let kernel = plane_size(&inputs[1]);
        Geometry::new(&inputs[0], &outputs[0], self.groups, kernel, self.sliding)
    }

    fn epilogue(&self, conv: &Geometry) -> Epilogue {
        let bias = |number| Bias {
            slot: Slot::Input(number),
            run: conv.out_pixels(),
            count: conv.filters(),
        };
        Epilogue {
            bias: self.bias_input().map(bias),
            residual: self.residual_input().map(Slot::Input),
            clip: self.clip,
            ..Epilogue::default()
        }
    }
}

/// Requires that weights of `shape`, whose axes have these `names`, fit an input of `channels`.
pub(super) fn require_groups(
    groups: usize,
    channels: usize,
    shape: &[usize],
    names: &[&str],
) -> Result<()> {
    if groups == 0 {
        return Err(window::zero_attribute());
    }
    if shape[1].checked_mul(groups) != Some(channels) || !shape[0].is_multiple_of(groups) {
        return Err(Error::Shape(format!(
            "with {groups} groups, weights of shape {shape:?} do not fit {channels} input channels; \
             their shape is [{}], and the groups must divide both channel counts",
            names.join(", ")
        )));
    }
    Ok(())
}

impl Op for Conv2dOp {
    type Params = ConvParams;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let input_count = 2 + usize::from(self.has_bias) + usize::from(self.has_residual);
        require_types(inputs, &vec![F32; input_count])?;
        let [images, channels, height, width] =
            inputs[0].sizes("the input", ["images", "channels", "height", "width"])?;
        let weight_names = [
            "output channels",
            "input channels / groups",
            "height",
            "width",
        ];
        let weights = inputs[1].sizes("the weights", weight_names)?;
        let [filters, _, kernel_height, kernel_width] = weights;

        require_groups(self.groups, channels, &weights, &weight_names)?;
        let [out_height, out_width] = self
            .sliding
            .output_size([height, width], [kernel_height, kernel_width])?;
        let output = TensorDesc::dense(F32, &[images, filters, out_height, out_width])?;
        if let Some(number) = self.bias_input() {
            inputs[number].require_shape("the bias", &[filters])?;
        }
        if let Some(number) = self.residual_input() {
            inputs[number].require_shape("the residual", output.shape())?;
        }
        Ok(vec![output])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let conv = self.geometry(inputs, outputs);
        let by_filter = |operand: Operand, dimension| {
            let of_one_group = Footprint::runs_of(conv.out_channels);
            operand
                .along_with(dimension, GROUPS, of_one_group)
                .along(dimension, FILTERS)
        };
        let images = self.sliding.input_bands(inputs[0].clone(), conv.kernel);
        let mut split = Split::new()
            .axis(IMAGES, conv.images)
            .axis(ROWS, conv.out_size[0])
            .axis(GROUPS, conv.groups)
            .axis(FILTERS, conv.out_channels)
            .input(images.along_with(1, GROUPS, Footprint::runs_of(conv.in_channels)))
            .input(by_filter(Operand::packed(inputs[1].clone()), 0));
        if let Some(number) = self.bias_input() {
            split = split.input(by_filter(Operand::packed(inputs[number].clone()), 0));
        }
        if let Some(number) = self.residual_input() {
            split = split.input(by_filter(output_bands(inputs[number].clone()), 1));
        }
        Ok(split.output(by_filter(output_bands(outputs[0].clone()), 1)))
    }

    fn for_block(&self, _: &[TensorDesc], block: &Block) -> Self {
        Self {
            sliding: self.sliding.for_block(block),
            groups: block.range(GROUPS).len(),
            ..*self
        }
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        params: &ConvParams,
    ) -> Result<Plan> {
        let conv = self.geometry(inputs, outputs);
        let epilogue = self.epilogue(&conv).on(device, inputs, &outputs[0]);
        let element = element_on(device, &inputs[0]);
        if let Some(packed) = as_packed_gemm(device, self.precision, &conv, element) {
            let mut rival_cost = as_gemm(&conv).cost(device);
            if element == F16 {
                // The other kernels need the images and the weights widened first.
                let widened = 6 * (inputs[0].len() + inputs[1].len());
                rival_cost += 2.0 * cost::DISPATCH + cost::of_moving(device, widened);
            }
            let params = &params.matrix_units;
            if let Some(plan) = packed.plan(device, params, rival_cost, &epilogue, &Patches(&conv))
            {
                return Ok(plan);
            }
        }
        if params.uses_winograd.unwrap_or(self.uses_winograd)
            && let Some(winograd) = Winograd::choose(device, &conv, params.winograd_layout)
        {
            return Ok(winograd.plan(&conv, &epilogue));
        }
        Ok(kernels::plan(device, params, &conv, &epilogue))
    }

    fn candidates(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
    ) -> Vec<ConvParams> {
        let conv = self.geometry(inputs, outputs);
        if conv.in_channels == 0 {
            return Vec::new();
        }
        let mut candidates = kernels::candidates(device, &conv);
        for candidate in &mut candidates {
            candidate.matrix_units = MatrixUnitParams::UNUSED;
        }
        if self.uses_winograd {
            for candidate in &mut candidates {
                candidate.uses_winograd = Some(false);
            }
            candidates.extend(winograd::candidates());
        }
        if let Some(packed) = as_packed_gemm(device, self.precision, &conv, F32) {
            for matrix_units in packed.candidates(device) {
                candidates.push(ConvParams {
                    matrix_units,
                    ..ConvParams::default()
                });
            }
        }
        candidates
    }

    fn trial(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Option<Trial> {
        let conv = self.geometry(inputs, outputs);
        self.epilogue(&conv)
            .trial(conv.taps(), move |index, data| conv.trial_sum(index, data))
    }
}
