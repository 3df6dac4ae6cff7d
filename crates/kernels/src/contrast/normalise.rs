//! Subtractive and divisive normalisation over feature maps (Jarrett et al., 2009).

use super::{MapMeanOp, NormaliseOp, average};
use crate::{Error, Result, Tensor};
use wgsure_plan::Scalars;
use wgsure_runtime::internal::{desc, execute};

const MAX_SIDE: usize = 4_095;

/// The weights of a pixel's neighbourhood. Only their ratios matter.
#[derive(Clone, Debug)]
pub struct Window {
    /// The filters to apply in order. A separable window has two.
    filters: Vec<Filter>,
}

/// Row-major weights that sum to 1.
#[derive(Clone, Debug)]
struct Filter {
    weights: Vec<f32>,
    shape: [usize; 2],
}

impl Filter {
    fn new(weights: &[f32], shape: [usize; 2]) -> Result<Self> {
        require_sides(shape)?;
        let count = shape[0] * shape[1];
        if weights.len() != count {
            return Err(Error::Shape(format!(
                "a window of shape {shape:?} has {count} weights, not {}",
                weights.len()
            )));
        }
        let total: f64 = weights.iter().map(|&weight| f64::from(weight)).sum();
        let scaled: Vec<f32> = weights
            .iter()
            .map(|&weight| (f64::from(weight) / total) as f32)
            .collect();
        let are_valid = weights
            .iter()
            .all(|weight| weight.is_finite() && *weight >= 0.0);
        if !are_valid || !scaled[count / 2].is_normal() {
            return Err(Error::Argument(
                "the weights of a window must be finite and 0 or more, and its centre above 0"
                    .into(),
            ));
        }
        Ok(Self {
            weights: scaled,
            shape,
        })
    }
}

impl Window {
    /// Takes any weights of 0 or more, row-major, with an odd height and width and a centre above
    /// 0.
    pub fn new(weights: &[f32], shape: [usize; 2]) -> Result<Self> {
        let filters = vec![Filter::new(weights, shape)?];
        Ok(Self { filters })
    }

    /// Makes a square Gaussian of an odd `side`. It runs as one pass along each axis.
    pub fn gaussian(side: usize, sigma: f32) -> Result<Self> {
        require_sides([side; 2])?;
        if !(sigma.is_finite() && sigma > 0.0) {
            return Err(Error::Argument(format!(
                "the standard deviation of a window must be above 0, not {sigma}"
            )));
        }
        let mut weights = Vec::new();
        for index in 0..side {
            let deviations = index.abs_diff(side / 2) as f32 / sigma;
            weights.push((-0.5 * deviations.powi(2)).exp());
        }
        let filters = vec![
            Filter::new(&weights, [1, side])?,
            Filter::new(&weights, [side, 1])?,
        ];
        Ok(Self { filters })
    }

    /// Returns the weighted sum of the window around each pixel of `images`.
    fn sums(&self, mut images: Tensor) -> Result<Tensor> {
        for filter in &self.filters {
            let weights = images.gpu().tensor(&filter.weights, filter.shape)?;
            images = average(&images, &weights)?;
        }
        Ok(images)
    }
}

fn require_sides(shape: [usize; 2]) -> Result<()> {
    if shape.iter().all(|side| side % 2 == 1 && *side <= MAX_SIDE) {
        return Ok(());
    }
    Err(Error::Shape(format!(
        "the sides of a window must be odd and at most {MAX_SIDE}, not {shape:?}"
    )))
}

/// Takes from each value of `maps` (`[images, maps, height, width]`) the weighted mean of its
/// window, over all the maps of its image. At a border, the mean is over the part of the window
/// that lies inside.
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

/// Divides each value by the weighted root mean square of the same neighbourhood, or by `floor` if
/// that is more. After [`subtract_mean`], this is the local standard deviation.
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

/// A floor makes the normalisation divisive.
fn normalise(maps: &Tensor, window: &Window, floor: Option<f32>) -> Result<Tensor> {
    let gpu = maps.gpu();
    let [_, _, height, width] =
        desc(maps).sizes("the maps", ["images", "maps", "height", "width"])?;
    if maps.is_empty() {
        return gpu.zeros(maps.shape());
    }
    let divides = floor.is_some();
    let means = execute(
        gpu,
        &MapMeanOp { squares: divides },
        [maps.into()],
        &Scalars::new(),
    )?;
    let sums = window.sums(means)?;
    let ones = gpu.tensor(&vec![1.0; height * width], [height, width])?;
    let coverage = window.sums(ones)?;
    let inputs = [maps.into(), (&sums).into(), (&coverage).into()];
    let scalars = Scalars::new().float("floor", floor.unwrap_or_default());
    execute(gpu, &NormaliseOp { divides }, inputs, &scalars)
}
