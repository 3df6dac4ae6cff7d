//! A convolution in exact integers.

use crate::reduce::iterations::passes;
use crate::shaders;
use crate::window::{IMAGES, ROWS, Sliding, as_planes, output_bands, plane_size};
use crate::{Error, Result, Tensor};
use wgsure_plan::ElementType::U32;
use wgsure_plan::{Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc, typed};
use wgsure_runtime::internal::execute;

/// Up to here, an f32 estimate of a sum is sure to show that it wrapped.
const MAX_MASK_ELEMENTS: usize = 1 << 20;

/// Slides `mask` over `signal`, without padding or flipping, in exact integers. A sum past
/// `u32::MAX` is an [`Error::Element`] when the result is read.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let signal = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
/// let mask = gpu.tensor(&[1, 0, 0, 10], [2, 2])?;
/// assert_eq!(wgsure::conv::convolve_u32(&signal, &mask)?.to_vec()?, [51, 62]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn convolve_u32(signal: &Tensor<u32>, mask: &Tensor<u32>) -> Result<Tensor<u32>> {
    execute(
        signal.gpu(),
        &IntegerConvOp,
        [signal.into(), mask.into()],
        &Scalars::new(),
    )
}

/// Its inputs are the signal and the mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntegerConvOp;

impl Op for IntegerConvOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [signal, mask] = typed(inputs, [U32, U32])?;
        let size = signal.sizes("the signal", ["height", "width"])?;
        let mask_size = mask.sizes("the mask", ["height", "width"])?;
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
        let out_size = Sliding::default().output_size(size, mask_size)?;
        Ok(vec![TensorDesc::dense(U32, &out_size)?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let mask = &inputs[1];
        Ok(Split::new()
            .axis(IMAGES, 1)
            .axis(ROWS, outputs[0].shape()[0])
            .input(Sliding::default().input_bands(as_planes(&inputs[0])?, plane_size(mask)))
            .input(Operand::packed(mask.clone()))
            .output(output_bands(as_planes(&outputs[0])?)))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let mask_size = plane_size(&inputs[1]);
        let [height, width] = plane_size(&outputs[0]);
        let step = shaders::step("conv/integer.wgsl", Grid::line_of(height * width))
            .size("out_height", height)
            .size("out_width", width)
            .size("mask_width", mask_size[1])
            .bind("signal", Slot::Input(0))
            .bind("mask", Slot::Input(1))
            .bind("output", Slot::Output(0))
            .bind("first_failure", Slot::Status);
        let mut plan = Plan::new().reporting("a sum of a convolution does not fit in a u32");
        for pass in passes(device, mask_size, 0) {
            plan.steps.push(
                pass.attach(step.clone())
                    .flag("IS_FIRST_PASS", pass.is_first),
            );
        }
        Ok(plan)
    }
}
