//! Subtractive and divisive normalisation over feature maps (Jarrett et al., 2009).

use super::average;
use crate::iterations::passes;
use crate::shaders::{self, wgsl};
use crate::shape::axes;
use crate::{Error, Result, Tensor};
use std::ops::Range;
use wgsure_runtime::Profile;
use wgsure_runtime::internal::{output, profile};
use wgsure_runtime::plan::{Piece, Plan, Region, Slot, run_in_pieces};

const THREADS: usize = 256;
const MAX_SIDE: usize = 4_095;

/// The weights of a pixel's neighbourhood. Only their ratios matter.
#[derive(Clone, Debug)]
pub struct Window {
    /// The weights and shape of each pass; a separable window has two.
    passes: Vec<(Vec<f32>, [usize; 2])>,
}

impl Window {
    /// Any weights of 0 or more, row-major, with an odd height and width and a centre above 0.
    pub fn new(weights: &[f32], shape @ [height, width]: [usize; 2]) -> Result<Self> {
        require_sides(shape)?;
        if weights.len() != height * width {
            return Err(Error::Shape(format!(
                "a window of shape {shape:?} has {} weights, not {}",
                height * width,
                weights.len()
            )));
        }
        let total: f64 = weights.iter().map(|&weight| f64::from(weight)).sum();
        let scaled: Vec<f32> = weights
            .iter()
            .map(|&weight| (f64::from(weight) / total) as f32)
            .collect();
        if !weights
            .iter()
            .all(|weight| weight.is_finite() && *weight >= 0.0)
            || !scaled[scaled.len() / 2].is_normal()
        {
            return Err(Error::Argument(
                "the weights of a window must be finite and 0 or more, and its centre above 0"
                    .into(),
            ));
        }
        Ok(Self {
            passes: vec![(scaled, shape)],
        })
    }

    /// A square Gaussian of an odd `side`. It runs as one pass along each axis.
    pub fn gaussian(side: usize, sigma: f32) -> Result<Self> {
        require_sides([side; 2])?;
        if !(sigma.is_finite() && sigma > 0.0) {
            return Err(Error::Argument(format!(
                "the standard deviation of a window must be above 0, not {sigma}"
            )));
        }
        let weights: Vec<f32> = (0..side)
            .map(|at| (-0.5 * (at.abs_diff(side / 2) as f32 / sigma).powi(2)).exp())
            .collect();
        Ok(Self {
            passes: [
                Self::new(&weights, [1, side])?.passes,
                Self::new(&weights, [side, 1])?.passes,
            ]
            .concat(),
        })
    }

    fn sums(&self, images: &Tensor) -> Result<Tensor> {
        self.passes.iter().try_fold(
            images.reshape(images.shape())?,
            |images, (weights, shape)| average(&images, &images.gpu().tensor(weights, shape)?),
        )
    }
}

fn require_sides(shape: [usize; 2]) -> Result<()> {
    let fits = shape.iter().all(|side| side % 2 == 1 && *side <= MAX_SIDE);
    if fits {
        Ok(())
    } else {
        Err(Error::Shape(format!(
            "the sides of a window must be odd and at most {MAX_SIDE}, not {shape:?}"
        )))
    }
}

/// Takes from each value of `maps` (`[images, maps, height, width]`) the weighted mean of its window,
/// over all the maps of its image. At a border, the mean is over the part of the window that lies inside.
///
/// ```
/// use wgsure::contrast::{Window, subtract_mean};
///
/// let gpu = wgsure::Gpu::new()?;
/// let flat = gpu.tensor(&[5.0; 12], [1, 1, 3, 4])?;
/// let contrast = subtract_mean(&flat, &Window::gaussian(5, 1.0)?)?;
/// assert!(contrast.to_vec()?.iter().all(|value| value.abs() < 1e-5));
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn subtract_mean(maps: &Tensor, window: &Window) -> Result<Tensor> {
    normalise(maps, window, None)
}

/// Divides each value by the weighted root mean square of the same neighbourhood, or by `floor` if that
/// is more. After [`subtract_mean`], this is the local standard deviation.
///
/// ```
/// use wgsure::contrast::{Window, divide_by_deviation};
///
/// let gpu = wgsure::Gpu::new()?;
/// let ripple = gpu.tensor(&[3.0, -3.0, 3.0], [1, 1, 1, 3])?;
/// let scaled = divide_by_deviation(&ripple, &Window::new(&[1.0; 3], [1, 3])?, 0.01)?;
/// assert!(scaled.to_vec()?.iter().all(|value| (value.abs() - 1.0).abs() < 1e-5));
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn divide_by_deviation(maps: &Tensor, window: &Window, floor: f32) -> Result<Tensor> {
    if !(1e-18..=1e18).contains(&floor) {
        return Err(Error::Argument(format!(
            "the floor keeps flat regions from dividing by 0, so it must be from 1e-18 to 1e18, not {floor}"
        )));
    }
    normalise(maps, window, Some(floor))
}

fn normalise(maps: &Tensor, window: &Window, floor: Option<f32>) -> Result<Tensor> {
    let [images, count, height, width] =
        axes("the maps", maps, ["images", "maps", "height", "width"])?;
    let (gpu, result) = (maps.gpu(), output(maps.gpu(), maps.shape())?);
    if maps.is_empty() {
        return Ok(result);
    }
    let (pixels, axes): (_, &[usize]) = (height * width, &[0, 1]);
    let part = |tensor, maps, [images, of_pixels]: &[Range<usize>; 2]| {
        Region::block(
            tensor,
            [maps, pixels],
            [images.clone(), 0..maps, of_pixels.clone()],
        )
    };
    let plan = |stage, block: &[Range<usize>; 2]| {
        plan(
            profile(gpu),
            stage,
            [block[0].len(), count, block[1].len()],
            floor,
        )
        .into()
    };
    let means = output(gpu, &[images, height, width])?;
    run_in_pieces((&means).into(), [images, pixels], ([axes], axes), |block| {
        Ok(Piece(
            plan(Stage::AcrossMaps, &block),
            [part(maps.into(), count, &block)],
            part((&means).into(), 1, &block),
        ))
    })?;
    let (sums, coverage) = (
        window.sums(&means)?,
        window.sums(&gpu.tensor(&vec![1.0; pixels], [height, width])?)?,
    );
    run_in_pieces(
        (&result).into(),
        [images, pixels],
        ([axes; 3], axes),
        |block| {
            let inputs = [
                part(maps.into(), count, &block),
                part((&sums).into(), 1, &block),
                Region::from(&coverage).span(block[1].clone()),
            ];
            Ok(Piece(
                plan(Stage::Normalise, &block),
                inputs,
                part((&result).into(), count, &block),
            ))
        },
    )?;
    Ok(result)
}

/// Before and after the window's sums.
#[derive(Clone, Copy)]
pub enum Stage {
    AcrossMaps,
    Normalise,
}

/// A floor makes the normalisation divisive.
pub fn plan(
    profile: &Profile,
    stage: Stage,
    [images, maps, pixels]: [usize; 3],
    floor: Option<f32>,
) -> Plan {
    let (file, outputs) = match stage {
        Stage::AcrossMaps => (wgsl!("contrast/across_maps.wgsl"), images * pixels),
        Stage::Normalise => (wgsl!("contrast/normalise.wgsl"), images * maps * pixels),
    };
    let step = shaders::step(file, [outputs.div_ceil(THREADS), 1, 1])
        .flag("SQUARES", floor.is_some())
        .size("images", images)
        .size("maps", maps)
        .size("pixels", pixels)
        .float("floor", floor.unwrap_or_default())
        .bind("input", Slot::Input(0))
        .bind("sums", Slot::Input(1))
        .bind("coverage", Slot::Input(2))
        .bind("output", Slot::Output);
    let mut plan = Plan::default();
    plan.steps = match stage {
        Stage::AcrossMaps => passes(profile, [1, maps], 0)
            .iter()
            .map(|pass| pass.attach(step.clone()))
            .collect(),
        Stage::Normalise => vec![step],
    };
    plan
}
