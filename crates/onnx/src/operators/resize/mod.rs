//! `Resize`: its attributes, and what they and its inputs make of each axis.

mod sampling;

use super::slicing::axes_or_first;
use super::{Attributes, Call, Lowering, single};
use crate::Result;
use crate::data::{DataType, shape};
use crate::error::{ensure, error};
use crate::ir::Term;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Filter {
    Nearest,
    Linear,
    Cubic,
}

/// How the position of an output maps to one in the input.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grid {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    AlignCorners,
    Asymmetric,
    Crop,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rounding {
    HalfDown,
    HalfUp,
    Down,
    Up,
}

/// Which of the ratios that `sizes` ask for serves all the axes.
#[derive(Clone, Copy)]
enum Aspect {
    Stretch,
    Least,
    Greatest,
}

struct Resize {
    filter: Filter,
    grid: Grid,
    rounding: Rounding,
    aspect: Aspect,
    /// The free coefficient of Keys's cubic.
    cubic_a: f64,
    excludes_outside: bool,
    /// Whether the filter widens where the output is the smaller.
    smooths: bool,
    /// What an output gets that a crop puts outside the input.
    outside: f64,
    axes: Option<Vec<i64>>,
}

/// What becomes of one axis.
#[derive(Clone, Copy)]
struct Change {
    axis: usize,
    size: usize,
    outputs: usize,
    /// The size times the scale, before it is rounded to `outputs`.
    length: f64,
    /// The ends of a crop, from 0 to 1.
    region: [f64; 2],
}

impl Resize {
    fn apply<'a>(&self, input: Term<'a>, changes: &[Change]) -> Result<Term<'a>> {
        let mut shape = shape::joined(&[input.shape()]);
        for change in changes {
            shape[change.axis] = change.outputs;
        }
        if shape::checked_len(&shape)? == 0 {
            return input.scalar(0.0)?.broadcast_to(&shape);
        }
        ensure!(
            input.len() > 0,
            Invalid,
            "an empty tensor cannot be resized to {shape:?}"
        );
        let is_moved =
            |change: &&Change| change.length != change.size as f64 || change.region != [0.0, 1.0];
        let changes = Vec::from_iter(changes.iter().filter(is_moved));
        let is_exact = self.filter == Filter::Nearest && !input.data_type().is_float();
        let mut output = if is_exact {
            input
        } else {
            input.cast(DataType::F32)?
        };
        for change in &changes {
            output = self.resample(output, change)?;
        }
        for change in changes.iter().filter(|_| self.grid == Grid::Crop) {
            let is_inside =
                |output| (0.0..=(change.size - 1) as f64).contains(&self.position(change, output));
            let flags = input.builder.integers(
                (0..change.outputs)
                    .map(|output| is_inside(output).into())
                    .collect(),
            )?;
            output = flags
                .cast(DataType::Bool)?
                .along(change.axis, input.rank())?
                .select(output, self.outside)?;
        }
        output.cast(input.data_type())
    }

    /// Returns the change of each axis, from the `scales` or else from input 3 of the node.
    fn changes(&self, call: &Call<'_>, scales: Option<&[f32]>) -> Result<Vec<Change>> {
        let input = call.input(0)?;
        let axes = axes_or_first(self.axes.as_deref(), input.rank(), input.rank())?;
        let sizes = Vec::from_iter(axes.iter().map(|&axis| input.shape()[axis] as f64));
        let mismatch = || {
            error!(
                Invalid,
                "it needs a scale or a size, and for a crop two ends, for each of the axes {axes:?}"
            )
        };
        let mut lengths = match scales {
            // ONNX Runtime takes this product in f32, where 10 times 0.7 is 7 and not a little less.
            Some(scales) if scales.len() == axes.len() => Vec::from_iter(
                sizes
                    .iter()
                    .zip(scales)
                    .map(|(&size, &scale)| f64::from(size as f32 * scale)),
            ),
            None if call.input(3)?.len() == axes.len() => {
                call.sizes(3)?.iter().map(|&size| size as f64).collect()
            }
            _ => return Err(mismatch()),
        };
        let ratios = lengths
            .iter()
            .zip(&sizes)
            .map(|(length, size)| length / size);
        let shared_ratio = match self.aspect {
            Aspect::Least if scales.is_none() => ratios.reduce(f64::min),
            Aspect::Greatest if scales.is_none() => ratios.reduce(f64::max),
            _ => None,
        };
        if let Some(ratio) = shared_ratio {
            lengths = sizes.iter().map(|size| size * ratio).collect();
        }
        let ends = if self.grid == Grid::Crop {
            Some(call.known(1)?.floats()?)
        } else {
            None
        };
        if ends.is_some_and(|ends| ends.len() != 2 * axes.len()) {
            return Err(mismatch());
        }
        let mut changes = Vec::new();
        for (number, &length) in lengths.iter().enumerate() {
            ensure!(
                length >= 0.0,
                Invalid,
                "an axis cannot be resized to {length}"
            );
            let rounded = if shared_ratio.is_some() {
                length.round()
            } else {
                length.floor()
            };
            changes.push(Change {
                axis: axes[number],
                size: sizes[number] as usize,
                outputs: shape::size(rounded as i64)?,
                length,
                region: ends.map_or([0.0, 1.0], |ends| {
                    [ends[number].into(), ends[axes.len() + number].into()]
                }),
            });
        }
        Ok(changes)
    }
}

/// It also serves `Upsample`, which is what `Resize` was before opset 11.
pub fn resize(node: &mut Attributes<'_>) -> Lowering {
    let grids = [
        ("half_pixel", Grid::HalfPixel),
        ("half_pixel_symmetric", Grid::HalfPixelSymmetric),
        ("pytorch_half_pixel", Grid::PytorchHalfPixel),
        ("align_corners", Grid::AlignCorners),
        ("asymmetric", Grid::Asymmetric),
        ("tf_crop_and_resize", Grid::Crop),
    ];
    let roundings = [
        ("round_prefer_floor", Rounding::HalfDown),
        ("round_prefer_ceil", Rounding::HalfUp),
        ("floor", Rounding::Down),
        ("ceil", Rounding::Up),
    ];
    let aspects = [
        ("stretch", Aspect::Stretch),
        ("not_larger", Aspect::Least),
        ("not_smaller", Aspect::Greatest),
    ];
    let mut resize = Resize {
        filter: node.choice(
            "mode",
            &[
                ("nearest", Filter::Nearest),
                ("linear", Filter::Linear),
                ("cubic", Filter::Cubic),
            ],
        ),
        grid: node.choice("coordinate_transformation_mode", &grids),
        rounding: node.choice("nearest_mode", &roundings),
        aspect: node.choice("keep_aspect_ratio_policy", &aspects),
        cubic_a: node.factor("cubic_coeff_a", -0.75),
        excludes_outside: node.flag("exclude_outside").unwrap_or(false),
        smooths: node.flag("antialias").unwrap_or(false),
        outside: node.factor("extrapolation_value", 0.0),
        axes: node.ints("axes"),
    };
    let stated_scales = node.floats("scales");
    let is_upsample = node.opset < 11;
    if is_upsample {
        resize.grid = Grid::Asymmetric;
        resize.rounding = Rounding::Down;
    }
    let scales_input = if is_upsample { 1 } else { 2 };
    single(move |call| {
        let scales = match call
            .optional(scales_input)
            .filter(|scales| scales.len() > 0)
        {
            Some(_) => Some(call.known(scales_input)?.floats()?),
            None => stated_scales.as_deref(),
        };
        resize.apply(call.input(0)?, &resize.changes(call, scales)?)
    })
}
