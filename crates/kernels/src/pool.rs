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

use crate::conv::Conv2d;
use crate::shaders::{self, wgsl};
use crate::shape::axes;
use crate::{Error, Result, Tensor};
use wgsure_runtime::internal::output;
use wgsure_runtime::plan::{Plan, Slot};

/// The windows of a pooling. Pairs are `[down, across]`.
#[derive(Clone, Copy, Debug)]
pub struct Pool2d {
    window: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
}

impl Pool2d {
    /// Windows of this size, side by side.
    pub fn new(window: [usize; 2]) -> Self {
        Self { window, stride: window, padding: [0; 2] }
    }

    /// The step between windows.
    #[must_use]
    pub fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// How far windows may hang over each border. What hangs over counts in no maximum and no mean.
    #[must_use]
    pub fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    /// The plan and the shape of its output.
    pub(crate) fn plan(
        &self,
        [images, channels, height, width]: [usize; 4],
        is_max: bool,
    ) -> Result<(Plan, [usize; 4])> {
        const THREADS: usize = 128;
        let Self { window, stride, padding } = *self;
        if height == 0 || width == 0 || padding[0] >= window[0] || padding[1] >= window[1] {
            return Err(Error::Shape(format!(
                "with padding {padding:?}, some {window:?} window holds no pixel of a {height} by {width} map"
            )));
        }
        let sliding = Conv2d::new().stride(stride).padding(padding);
        let shape = sliding
            .geometry([images, channels, height, width], [channels, channels, window[0], window[1]])?
            .output_shape();
        let outputs: usize = shape.iter().product();
        let step = shaders::step(wgsl!("pool/pool.wgsl"), [outputs.div_ceil(THREADS), 1, 1])
            .flag("IS_MAX", is_max)
            .size("outputs", outputs)
            .size("in_height", height)
            .size("in_width", width)
            .size("out_height", shape[2])
            .size("out_width", shape[3])
            .size("window_height", window[0])
            .size("window_width", window[1])
            .size("stride_y", stride[0])
            .size("stride_x", stride[1])
            .size("padding_y", padding[0])
            .size("padding_x", padding[1])
            .bind("input", Slot::Input(0))
            .bind("output", Slot::Output);
        Ok((step.into(), shape))
    }

    fn run(&self, input: &Tensor, is_max: bool) -> Result<Tensor> {
        let (plan, shape) = self.plan(axes("the input", input, ["images", "channels", "height", "width"])?, is_max)?;
        let mut result = output(input.gpu(), &shape)?;
        plan.run(&[input.into()], &mut result).map(|()| result)
    }
}

/// The greatest value in each window of `input` (`[images, channels, height, width]`).
pub fn max_pool2d(input: &Tensor, windows: &Pool2d) -> Result<Tensor> {
    windows.run(input, true)
}

/// The mean of each window of `input` (`[images, channels, height, width]`).
pub fn average_pool2d(input: &Tensor, windows: &Pool2d) -> Result<Tensor> {
    windows.run(input, false)
}
