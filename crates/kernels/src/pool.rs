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
use crate::conv::bands::AXES;
use crate::conv::plan::Geometry;
use crate::iterations::{of_loop, passes};
use crate::shaders::{self, wgsl};
use crate::shape::axes;
use crate::{Error, Result, Tensor};
use wgsure_runtime::Profile;
use wgsure_runtime::internal::{output, profile};
use wgsure_runtime::plan::{Piece, Plan, Slot, remembered, run_in_pieces};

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
        Self {
            window,
            stride: window,
            padding: [0; 2],
        }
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

    /// Each plane counts as an image of its own.
    pub(crate) fn geometry(
        &self,
        [images, channels, height, width]: [usize; 4],
    ) -> Result<Geometry> {
        let Self {
            window,
            stride,
            padding,
        } = *self;
        if height == 0 || width == 0 || padding[0] >= window[0] || padding[1] >= window[1] {
            return Err(Error::Shape(format!(
                "with padding {padding:?}, some {window:?} window holds no pixel of a {height} by {width} map"
            )));
        }
        Conv2d::new().stride(stride).padding(padding).geometry(
            [images * channels, 1, height, width],
            [1, 1, window[0], window[1]],
        )
    }

    fn run(&self, input: &Tensor, is_max: bool) -> Result<Tensor> {
        let shape = axes(
            "the input",
            input,
            ["images", "channels", "height", "width"],
        )?;
        let geometry = self.geometry(shape)?;
        let result = output(
            input.gpu(),
            &[
                shape[0],
                shape[1],
                geometry.out_size[0],
                geometry.out_size[1],
            ],
        )?;
        run_in_pieces(
            (&result).into(),
            geometry.sizes(),
            ([AXES], AXES),
            |block| {
                let band = geometry.band(block);
                let plan = remembered(
                    input.gpu(),
                    (band.geometry, is_max),
                    |(geometry, is_max)| Ok(plan(profile(input.gpu()), geometry, *is_max)),
                )?;
                Ok(Piece(plan, [band.input(input)], band.output(&result)))
            },
        )?;
        Ok(result)
    }
}

pub(crate) fn plan(profile: &Profile, geometry: &Geometry, is_max: bool) -> Plan {
    const THREADS: usize = 128;
    let block = [7, 3, 2]
        .into_iter()
        .find(|side| geometry.kernel.iter().all(|size| size % side == 0))
        .unwrap_or(1);
    let step = shaders::step(
        wgsl!("pool/pool.wgsl"),
        [geometry.outputs().div_ceil(THREADS), 1, 1],
    )
    .unrolled(block * block)
    .flag("IS_MAX", is_max)
    .constant("BLOCK", block)
    .size("outputs", geometry.outputs())
    .size("window_height", geometry.kernel[0])
    .size("window_width", geometry.kernel[1])
    .float("identity", if is_max { f32::NEG_INFINITY } else { 0.0 })
    .bind("output", Slot::Output);
    let mut plan = Plan::default();
    for pass in passes(
        profile,
        geometry.kernel.map(|size| size / block),
        of_loop(block * block, 0),
    ) {
        plan.steps.push(pass.attach(geometry.attach(step.clone())));
    }
    plan
}

/// The greatest value in each window of `input` (`[images, channels, height, width]`).
pub fn max_pool2d(input: &Tensor, windows: &Pool2d) -> Result<Tensor> {
    windows.run(input, true)
}

/// The mean of each window of `input` (`[images, channels, height, width]`).
pub fn average_pool2d(input: &Tensor, windows: &Pool2d) -> Result<Tensor> {
    windows.run(input, false)
}
