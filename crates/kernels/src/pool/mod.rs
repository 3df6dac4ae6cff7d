//! The greatest or the mean of each window of a feature map.
//!
//! ```
//! use wgsure::pool::{Pool2d, average_pool2d, max_pool2d};
//!
//! let gpu = wgsure::Gpu::new()?;
//! let map = gpu.tensor(&[1.0, 3.0, -8.0, -2.0], [1, 1, 1, 4])?;
//! assert_eq!(max_pool2d(&map, &Pool2d::new([1, 2]))?.to_vec()?, [3.0, -2.0]);
//! assert_eq!(average_pool2d(&map, &Pool2d::new([1, 2]))?.to_vec()?, [2.0, -5.0]);
//! # Ok::<(), wgsure::Error>(())
//! ```

mod strips;

use crate::reduce::iterations::{of_loop, passes};
use crate::window::{Geometry, IMAGES, ROWS, Sliding, as_planes, output_bands};
use crate::{Error, Result, Tensor, f16, on_f16, shaders};
use wgsure_plan::ElementType::F32;
use wgsure_plan::{Block, Grid, Op, Plan, Profile, Scalars, Slot, Split, TensorDesc, typed};
use wgsure_runtime::internal::execute;

/// The windows of a pooling. Pairs are `[down, across]`.
#[derive(Clone, Copy, Debug)]
pub struct Pool2d {
    window: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
}

impl Pool2d {
    /// Starts with windows of this size, side by side.
    pub fn new(window: [usize; 2]) -> Self {
        Self {
            window,
            stride: window,
            padding: [0; 2],
        }
    }

    /// Sets the step between windows.
    #[must_use]
    pub fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// Sets how far windows may hang over each border. What hangs over counts in no maximum and no
    /// mean.
    #[must_use]
    pub fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    fn op(&self, is_max: bool) -> PoolOp {
        PoolOp {
            window: self.window,
            sliding: Sliding {
                stride: self.stride,
                padding: self.padding,
                ..Sliding::default()
            },
            is_max,
        }
    }
}

/// Returns the greatest value in each window of `input` (`[images, channels, height, width]`).
pub fn max_pool2d(input: &Tensor, windows: &Pool2d) -> Result<Tensor> {
    execute(
        input.gpu(),
        &windows.op(true),
        [input.into()],
        &Scalars::new(),
    )
}

/// Returns the mean of each window of `input` (`[images, channels, height, width]`).
pub fn average_pool2d(input: &Tensor, windows: &Pool2d) -> Result<Tensor> {
    execute(
        input.gpu(),
        &windows.op(false),
        [input.into()],
        &Scalars::new(),
    )
}

/// Does [`max_pool2d`] on f16.
pub fn max_pool2d_f16(input: &Tensor<f16>, windows: &Pool2d) -> Result<Tensor<f16>> {
    on_f16::execute(
        input.gpu(),
        &windows.op(true),
        [input.into()],
        &Scalars::new(),
    )
}

/// Does [`average_pool2d`] on f16. Each mean is computed in f32, and rounded once.
pub fn average_pool2d_f16(input: &Tensor<f16>, windows: &Pool2d) -> Result<Tensor<f16>> {
    on_f16::execute(
        input.gpu(),
        &windows.op(false),
        [input.into()],
        &Scalars::new(),
    )
}

/// Its input is the feature maps. Each plane counts as an image of its own.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PoolOp {
    pub window: [usize; 2],
    /// Its dilation must be 1.
    pub sliding: Sliding,
    pub is_max: bool,
}

impl Op for PoolOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [input] = typed(inputs, [F32])?;
        let [images, channels, height, width] =
            input.sizes("the input", ["images", "channels", "height", "width"])?;
        let window = self.window;
        let padding = self.sliding.padding;
        if height == 0 || width == 0 || padding[0] >= window[0] || padding[1] >= window[1] {
            return Err(Error::Shape(format!(
                "with padding {padding:?}, some {window:?} window holds no pixel of a {height} by {width} map"
            )));
        }
        if self.sliding.dilation != [1, 1] {
            return Err(Error::Argument(
                "the windows of a pooling cannot be dilated".into(),
            ));
        }
        let [out_height, out_width] = self.sliding.output_size([height, width], window)?;
        Ok(vec![TensorDesc::dense(
            F32,
            &[images, channels, out_height, out_width],
        )?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let planes = as_planes(&outputs[0])?;
        Ok(Split::new()
            .axis(IMAGES, planes.shape()[0])
            .axis(ROWS, planes.shape()[2])
            .input(
                self.sliding
                    .input_bands(as_planes(&inputs[0])?, self.window),
            )
            .output(output_bands(planes)))
    }

    fn for_block(&self, _: &[TensorDesc], block: &Block) -> Self {
        let sliding = self.sliding.for_block(block);
        Self { sliding, ..*self }
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let geometry = Geometry::new(&inputs[0], &outputs[0], 1, self.window, self.sliding);
        if strips::suits(&geometry) {
            return Ok(strips::plan(&geometry, inputs[0].element(), self.is_max));
        }
        // The loads of a square of pixels overlap, if its loop is unrolled.
        let divides_window = |side: &usize| self.window.iter().all(|size| size % side == 0);
        let side = [7, 3, 2].into_iter().find(divides_window).unwrap_or(1);
        let step = shaders::step("pool/pool.wgsl", Grid::line_of(geometry.outputs()))
            .unrolled(side * side)
            .flag("IS_MAX", self.is_max)
            .constant("BLOCK", side)
            .size("outputs", geometry.outputs())
            .size("window_height", self.window[0])
            .size("window_width", self.window[1])
            .bind("output", Slot::Output(0));
        let squares = self.window.map(|size| size / side);
        let mut plan = Plan::new();
        for pass in passes(device, squares, of_loop(side * side, 0)) {
            let step = pass
                .attach(geometry.attach(step.clone()))
                .flag("IS_FIRST_PASS", pass.is_first)
                .flag("IS_LAST_PASS", pass.is_last);
            plan.steps.push(step);
        }
        Ok(plan)
    }
}
