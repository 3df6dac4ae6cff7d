//! Poolings along any number of axes.

use super::window::{FIRST_SPATIAL, Sliding, Window, Windows, spatial_sizes};
use super::{Attributes, Lowering, of_floats, of_input};
use crate::Result;
use crate::data::{DataType, Shape};
use crate::ir::{Binary, Op, Reduction, Term};
use wgsure::pool::Pool2d;

struct Pooling {
    sliding: Sliding,
}

impl Pooling {
    fn read(node: &mut Attributes<'_>) -> Self {
        let taps = node.required("kernel_shape", Attributes::sizes);
        let mut sliding = Sliding::read(node);
        sliding.taps = Some(taps);
        sliding.rounds_up = node.flag("ceil_mode").unwrap_or(false);
        Self { sliding }
    }

    fn windows(&self, input: Term<'_>) -> Result<Windows> {
        let taps = self.sliding.taps.as_deref().unwrap_or_default();
        self.sliding
            .windows(spatial_sizes(input.require_float()?)?, taps)
    }
}

/// Returns the result of the library's kernel, if that has these windows. It pads both sides alike,
/// and counts the padding in no mean.
fn by_kernel<'a>(input: Term<'a>, windows: &[Window], is_max: bool) -> Result<Option<Term<'a>>> {
    let suits = |axis: &Window| {
        let room = (axis.size + 2 * axis.before).checked_sub(axis.taps);
        axis.dilation == 1
            && axis.size > 0
            && axis.before < axis.taps
            && room.map(|room| room / axis.stride + 1) == Some(axis.outputs)
    };
    let Some(axes) = Window::of_image(windows).filter(|axes| axes.iter().all(suits)) else {
        return Ok(None);
    };
    let pool = Pool2d::new(axes.map(|axis| axis.taps))
        .stride(axes.map(|axis| axis.stride))
        .padding(axes.map(|axis| axis.before));
    let images = input.shape()[0];
    let channels = input.shape()[1];
    let maps = input.reshape(&[images, channels, axes[0].size, axes[1].size])?;
    let op = Op::Pool {
        windows: pool,
        is_max,
    };
    let pooled = input.builder.push(
        op,
        &[maps],
        input.data_type(),
        &[images, channels, axes[0].outputs, axes[1].outputs],
    )?;
    Ok(Some(if windows.len() == 1 {
        pooled.squeeze(FIRST_SPATIAL)?
    } else {
        pooled
    }))
}

/// Joins the values of each window by `function`, one axis at a time, from `first_axis` on. `fill`
/// pads the input.
pub fn by_taps<'a>(
    input: Term<'a>,
    first_axis: usize,
    windows: &[Window],
    function: Binary,
    fill: f64,
) -> Result<Term<'a>> {
    let mut pooled = input;
    for (axis, window) in (first_axis..).zip(windows) {
        let mut views = window.tap_views(pooled, axis, fill)?;
        pooled = views.next().expect("a window has a tap")?;
        for view in views {
            pooled = pooled.binary(function, view?)?;
        }
    }
    Ok(pooled)
}

pub fn max_pool(node: &mut Attributes<'_>) -> Lowering {
    let pooling = Pooling::read(node);
    if node.output_count > 1 {
        node.refuse("the output of indices");
    }
    // It concerns only those indices.
    node.ignore(&["storage_order"]);
    of_input(move |input| {
        let windows = pooling.windows(input)?;
        match by_kernel(input, &windows, true)? {
            Some(pooled) => Ok(pooled),
            None => by_taps(
                input,
                FIRST_SPATIAL,
                &windows,
                Binary::Maximum,
                f64::NEG_INFINITY,
            ),
        }
    })
}

pub fn average_pool(node: &mut Attributes<'_>) -> Lowering {
    let pooling = Pooling::read(node);
    let counts_padding = node.flag("count_include_pad").unwrap_or(false);
    of_input(move |input| {
        let windows = pooling.windows(input)?;
        let is_padded = windows
            .iter()
            .any(|window| window.before + window.after > 0);
        if !(counts_padding && is_padded)
            && let Some(pooled) = by_kernel(input, &windows, false)?
        {
            return Ok(pooled);
        }
        input.through_f32(|input| {
            let mut mean = by_taps(input, FIRST_SPATIAL, &windows, Binary::Add, 0.0)?;
            for (axis, window) in (FIRST_SPATIAL..).zip(&windows) {
                // Pooling a line of ones counts the pixels of each window.
                let mut counted = *window;
                if counts_padding {
                    counted.size += window.before + window.after;
                    counted.before = 0;
                }
                let ones = input.scalar(1.0)?.broadcast_to(&[counted.size])?;
                mean = mean.div(
                    by_taps(ones, 0, &[counted], Binary::Add, 0.0)?.along(axis, input.rank())?,
                )?;
            }
            Ok(mean)
        })
    })
}

/// Returns the norm of order `p`, where `sum` adds up the powers.
fn norm<'a>(
    input: Term<'a>,
    p: usize,
    sum: impl FnOnce(Term<'a>) -> Result<Term<'a>>,
) -> Result<Term<'a>> {
    sum(input.require_type(DataType::F32)?.abs()?.pow(p as f64)?)?.pow(1.0 / p as f64)
}

pub fn lp_pool(node: &mut Attributes<'_>) -> Lowering {
    let pooling = Pooling::read(node);
    let p = node.count("p").unwrap_or(2);
    of_floats(move |input| {
        norm(input, p, |powers| {
            by_taps(
                powers,
                FIRST_SPATIAL,
                &pooling.windows(input)?,
                Binary::Add,
                0.0,
            )
        })
    })
}

fn over_whole_maps(input: Term<'_>, reduction: Reduction) -> Result<Term<'_>> {
    input.reduce(reduction, &Shape::from_iter(FIRST_SPATIAL..input.rank()))
}

pub fn global(reduction: Reduction) -> Lowering {
    of_input(move |input| over_whole_maps(input.require_float()?, reduction))
}

pub fn global_lp_pool(node: &mut Attributes<'_>) -> Lowering {
    let p = node.count("p").unwrap_or(2);
    of_floats(move |input| norm(input, p, |powers| over_whole_maps(powers, Reduction::Sum)))
}
