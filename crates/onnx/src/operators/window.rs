//! The attributes that convolutions and poolings share, and the windows that they describe.

use super::Attributes;
use crate::Result;
use crate::data::{Shape, shape};
use crate::error::ensure;
use crate::ir::{Run, Term};
use smallvec::SmallVec;

/// Images and channels come before the spatial axes.
pub const FIRST_SPATIAL: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AutoPad {
    /// The attribute `pads` counts, or else there is no padding.
    Stated,
    /// The output has the input's size over the stride, and the odd pixel of padding comes last.
    SameUpper,
    /// It comes first.
    SameLower,
}

pub struct Sliding {
    pub auto_pad: AutoPad,
    pub taps: Option<Shape>,
    strides: Option<Shape>,
    dilations: Option<Shape>,
    padding: Option<Shape>,
    /// Whether a last window counts that reaches past the padding.
    pub rounds_up: bool,
}

/// The windows along one axis.
#[derive(Clone, Copy)]
pub struct Window {
    pub size: usize,
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    pub before: usize,
    pub after: usize,
    pub outputs: usize,
}

pub type Windows = SmallVec<[Window; 2]>;

/// Returns the sizes of the spatial axes of an input.
pub fn spatial_sizes(input: Term<'_>) -> Result<&[usize]> {
    ensure!(
        input.rank() > FIRST_SPATIAL,
        Invalid,
        "it needs a tensor of shape [images, channels, ..], not {:?}",
        input.shape()
    );
    Ok(&input.shape()[FIRST_SPATIAL..])
}

/// Returns the `count` values of an attribute, each of which is `default` if it is absent.
pub fn per_axis(name: &str, stated: &Option<Shape>, count: usize, default: usize) -> Result<Shape> {
    let values = stated
        .clone()
        .unwrap_or_else(|| Shape::from_elem(default, count));
    ensure!(
        values.len() == count,
        Invalid,
        "{name} must have {count} values, not {}",
        values.len()
    );
    Ok(values)
}

impl AutoPad {
    /// Returns the part of `total` padding that comes before the input.
    pub fn before(self, total: i64) -> i64 {
        let half = total.div_euclid(2);
        if self == Self::SameUpper {
            half
        } else {
            total - half
        }
    }
}

impl Sliding {
    pub fn read(node: &mut Attributes<'_>) -> Self {
        let modes = [
            ("NOTSET", AutoPad::Stated),
            ("VALID", AutoPad::Stated),
            ("SAME_UPPER", AutoPad::SameUpper),
            ("SAME_LOWER", AutoPad::SameLower),
        ];
        Self {
            auto_pad: node.choice("auto_pad", &modes),
            taps: node.sizes("kernel_shape"),
            strides: node.sizes("strides"),
            dilations: node.sizes("dilations"),
            padding: node.sizes("pads"),
            rounds_up: false,
        }
    }

    /// Returns the windows of `taps` as the attributes state them, with no count of outputs.
    pub fn stated(&self, sizes: &[usize], taps: &[usize]) -> Result<Windows> {
        let rank = sizes.len();
        ensure!(
            taps.len() == rank && self.taps.as_ref().is_none_or(|stated| stated[..] == *taps),
            Invalid,
            "a kernel of shape {taps:?} does not fit kernel_shape, or an input of the sizes {sizes:?}"
        );
        let strides = per_axis("strides", &self.strides, rank, 1)?;
        let dilations = per_axis("dilations", &self.dilations, rank, 1)?;
        let padding = per_axis("pads", &self.padding, 2 * rank, 0)?;
        ensure!(
            ![taps, &strides, &dilations]
                .iter()
                .any(|values| values.contains(&0)),
            Invalid,
            "no kernel size, stride or dilation can be 0"
        );
        let window = |axis: usize| Window {
            size: sizes[axis],
            taps: taps[axis],
            stride: strides[axis],
            dilation: dilations[axis],
            before: padding[axis],
            after: padding[rank + axis],
            outputs: 0,
        };
        Ok((0..rank).map(window).collect())
    }

    /// Returns the windows of `taps` that slide over an input of `sizes`.
    pub fn windows(&self, sizes: &[usize], taps: &[usize]) -> Result<Windows> {
        let mut windows = self.stated(sizes, taps)?;
        for window in &mut windows {
            let reach = shape::size(window.reach() as i64)?;
            if self.auto_pad != AutoPad::Stated {
                let steps = window.size.div_ceil(window.stride).saturating_sub(1);
                let total = (steps * window.stride + reach).saturating_sub(window.size);
                window.before = self.auto_pad.before(total as i64) as usize;
                window.after = total - window.before;
            }
            let padded = window.before + window.size + window.after;
            let slack = if self.rounds_up { window.stride - 1 } else { 0 };
            ensure!(
                reach <= padded + slack,
                Invalid,
                "a window of {reach} does not fit an axis of {padded}, with its padding"
            );
            window.outputs = (padded + slack - reach) / window.stride + 1;
            // No window that rounding adds may start within the far padding.
            if self.rounds_up && (window.outputs - 1) * window.stride >= window.before + window.size
            {
                window.outputs -= 1;
            }
        }
        Ok(windows)
    }
}

impl Window {
    /// The axis that makes a signal an image of one row.
    pub const SINGLE: Self = Self {
        size: 1,
        taps: 1,
        stride: 1,
        dilation: 1,
        before: 0,
        after: 0,
        outputs: 1,
    };

    /// Returns `windows` as those of an image, if they are of one or two axes.
    pub fn of_image(windows: &[Self]) -> Option<[Self; 2]> {
        match *windows {
            [across] => Some([Self::SINGLE, across]),
            [down, across] => Some([down, across]),
            _ => None,
        }
    }

    /// Returns how many pixels a window spans.
    pub fn reach(&self) -> usize {
        (self.taps - 1) * self.dilation + 1
    }

    /// Pads `axis` of `input` with `fill`, and returns a view for each tap of what it meets in
    /// every window.
    pub fn tap_views<'a>(
        self,
        input: Term<'a>,
        axis: usize,
        fill: f64,
    ) -> Result<impl Iterator<Item = Result<Term<'a>>>> {
        let end = self.outputs.saturating_sub(1) * self.stride + self.reach();
        let padded = input.pad_axis(
            axis,
            [self.before, end.saturating_sub(self.before + self.size)],
            fill,
        )?;
        Ok((0..self.taps).map(move |tap| {
            let run = Run {
                first: tap * self.dilation,
                count: self.outputs,
                step: self.stride as isize,
            };
            padded.slice(axis, run)
        }))
    }
}
