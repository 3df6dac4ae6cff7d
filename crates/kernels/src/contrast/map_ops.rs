//! The operations of a normalisation that come before and after the window's sums.

use crate::reduce::iterations::passes;
use crate::{Error, Result, shaders};
use wgsure_plan::ElementType::F32;
use wgsure_plan::{Axis, Grid, Op, Operand, Plan, Profile, Slot, Split, Step, TensorDesc, typed};

const IMAGES: Axis = Axis::parallel("images");
const PIXELS: Axis = Axis::parallel("pixels");
const MAP_NAMES: [&str; 4] = ["images", "maps", "height", "width"];

/// Starts a split whose first input is `maps`, viewed as `[images, maps, pixels]`.
fn split_of_maps(maps: &TensorDesc) -> Result<Split> {
    let [images, _, height, width] = maps.sizes("the maps", MAP_NAMES)?;
    Ok(Split::new()
        .axis(IMAGES, images)
        .axis(PIXELS, height * width)
        .input(by_image_and_pixel(maps)?))
}

/// Views `[images, .., height, width]` as `[images, maps, pixels]`.
fn by_image_and_pixel(tensor: &TensorDesc) -> Result<Operand> {
    let [images, maps @ .., height, width] = tensor.shape() else {
        unreachable!("`infer` has seen these dimensions");
    };
    let view = tensor.reshaped(&[*images, maps.iter().product(), height * width])?;
    Ok(Operand::packed(view).along(0, IMAGES).along(2, PIXELS))
}

/// Starts a step with one invocation for each output, whose input is `[images, maps, pixels]`.
fn step_on_maps(path: &'static str, maps: &TensorDesc, output: &TensorDesc) -> Step {
    shaders::step(path, Grid::line_of(output.len()))
        .size("images", maps.shape()[0])
        .size("maps", maps.shape()[1])
        .size("pixels", maps.shape()[2])
        .bind("input", Slot::Input(0))
        .bind("output", Slot::Output(0))
}

/// The mean of each pixel over the maps of its image. Its input is `[images, maps, height, width]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MapMeanOp {
    /// Whether it is the mean of the squares.
    pub squares: bool,
}

impl Op for MapMeanOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [maps] = typed(inputs, [F32])?;
        let [images, count, height, width] = maps.sizes("the maps", MAP_NAMES)?;
        if count == 0 {
            return Err(Error::Shape(
                "a mean over the maps needs at least one map".into(),
            ));
        }
        Ok(vec![TensorDesc::dense(F32, &[images, height, width])?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Ok(split_of_maps(&inputs[0])?.output(by_image_and_pixel(&outputs[0])?))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let step = step_on_maps("contrast/across_maps.wgsl", &inputs[0], &outputs[0])
            .flag("SQUARES", self.squares);
        let maps = inputs[0].shape()[1];
        let mut plan = Plan::new();
        for pass in passes(device, [1, maps], 0) {
            let step = step
                .clone()
                .flag("IS_FIRST_PASS", pass.is_first)
                .flag("IS_LAST_PASS", pass.is_last)
                .size("first_map", pass.columns.start)
                .size("end_map", pass.columns.end);
            plan.steps.push(step);
        }
        Ok(plan)
    }
}

/// Its inputs are the maps, the window's sums (`[images, height, width]`), and the weight of the
/// part of each window that lies inside the image (`[height, width]`). Its scalar is `floor`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NormaliseOp {
    /// Whether it divides by the root of the local mean. It subtracts that mean otherwise.
    pub divides: bool,
}

impl Op for NormaliseOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [maps, sums, coverage] = typed(inputs, [F32; 3])?;
        let [images, _, height, width] = maps.sizes("the maps", MAP_NAMES)?;
        sums.require_shape("the sums", &[images, height, width])?;
        coverage.require_shape("the coverage", &[height, width])?;
        Ok(vec![maps.packed()])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Ok(split_of_maps(&inputs[0])?
            .input(by_image_and_pixel(&inputs[1])?)
            .input(Operand::packed(inputs[2].flattened()?).along(0, PIXELS))
            .output(by_image_and_pixel(&outputs[0])?))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        _: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let step = step_on_maps("contrast/normalise.wgsl", &inputs[0], &outputs[0])
            .flag("DIVIDES", self.divides)
            .scalar("floor")
            .bind("sums", Slot::Input(1))
            .bind("coverage", Slot::Input(2));
        Ok(step.into())
    }
}
