//! The operators that add a border to a tensor, or take one away.

use super::slicing::axes_or_first;
use super::{Attributes, Lowering, single};
use crate::Result;
use crate::data::{Shape, shape};
use crate::error::{ensure, error};
use crate::ir::Term;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Border {
    Constant,
    Edge,
    Reflect,
    Wrap,
}

const BORDERS: [(&str, Border); 4] = [
    ("constant", Border::Constant),
    ("edge", Border::Edge),
    ("reflect", Border::Reflect),
    ("wrap", Border::Wrap),
];

pub fn pad(node: &mut Attributes<'_>) -> Lowering {
    let border = node.choice("mode", &BORDERS);
    let stated_widths = node.ints("pads");
    let stated_fill = node.factor("value", 0.0);
    single(move |call| {
        let input = call.input(0)?;
        let listed = call
            .list(&stated_widths, 1)?
            .ok_or_else(|| error!(Invalid, "its pads are missing"))?;
        let axes = axes_or_first(call.optional_integers(3)?, input.rank(), input.rank())?;
        ensure!(
            listed.len() == 2 * axes.len(),
            Invalid,
            "{} axes need twice as many pads, not {}",
            axes.len(),
            listed.len()
        );
        let mut widths = vec![[0; 2]; input.rank()];
        for (number, &axis) in axes.iter().enumerate() {
            widths[axis] = [listed[number], listed[axes.len() + number]];
        }
        // PyTorch gives an empty tensor where it means no fill.
        let fill = match call.optional(2).filter(|fill| fill.len() > 0) {
            Some(_) => call.scalar(2)?,
            None => input.scalar(stated_fill)?,
        };
        bordered(input, &widths, border, fill)
    })
}

pub fn center_crop_pad(node: &mut Attributes<'_>) -> Lowering {
    let stated_axes = node.ints("axes");
    single(move |call| {
        let input = call.input(0)?;
        let sizes = call.sizes(1)?;
        let axes = axes_or_first(stated_axes.as_deref(), input.rank(), input.rank())?;
        ensure!(
            sizes.len() == axes.len(),
            Invalid,
            "the sizes {sizes:?} are not one for each of the axes {axes:?}"
        );
        let mut widths = vec![[0; 2]; input.rank()];
        for (&axis, &size) in axes.iter().zip(&sizes) {
            let growth = size as i64 - input.shape()[axis] as i64;
            widths[axis] = [growth / 2, growth - growth / 2];
        }
        with_zeros(input, &widths)
    })
}

/// Adds as many zeros as `widths` say before and after each axis. A negative width crops.
pub fn with_zeros<'a>(input: Term<'a>, widths: &[[i64; 2]]) -> Result<Term<'a>> {
    bordered(input, widths, Border::Constant, input.scalar(0.0)?)
}

fn bordered<'a>(
    input: Term<'a>,
    widths: &[[i64; 2]],
    border: Border,
    fill: Term<'a>,
) -> Result<Term<'a>> {
    let mut result = input;
    let mut added = Vec::new();
    let mut final_shape = Shape::new();
    for (axis, sides) in widths.iter().enumerate() {
        let size = input.shape()[axis];
        let total = sides[0]
            .saturating_add(sides[1])
            .saturating_add(size as i64);
        let total = shape::size(total)?;
        let [cut_before, cut_after] =
            sides.map(|side| side.min(0).unsigned_abs().min(size as u64) as usize);
        let kept = size.saturating_sub(cut_before + cut_after);
        result = result.narrow(axis, cut_before..cut_before + kept)?;
        let before = (sides[0].max(0) as usize).min(total - kept);
        added.push([before, total - kept - before]);
        final_shape.push(total);
    }
    if border == Border::Constant || shape::checked_len(&final_shape)? == 0 {
        return result.pad(&added, fill);
    }
    for (axis, &[before, after]) in added
        .iter()
        .enumerate()
        .filter(|(_, sides)| **sides != [0; 2])
    {
        let size = result.shape()[axis];
        ensure!(
            size > 0,
            Invalid,
            "an empty axis has nothing to repeat in its border"
        );
        let places = input
            .builder
            .iota(before + size + after)?
            .sub(before as f64)?;
        result = result.take(border.sources(places, size)?, axis)?;
    }
    Ok(result)
}

impl Border {
    /// Returns the index that each of `places`, which may lie beyond an axis of `size`, repeats.
    fn sources(self, places: Term<'_>, size: usize) -> Result<Term<'_>> {
        let last = (size - 1) as f64;
        let wrapped =
            |period: f64| places.binary(crate::ir::Binary::FloorRemainder, places.scalar(period)?);
        match self {
            Self::Wrap => wrapped(size as f64),
            Self::Reflect if size > 1 => places
                .scalar(last)?
                .sub(wrapped(2.0 * last)?.sub(last)?.abs()?),
            _ => places.max(0.0)?.min(last),
        }
    }
}
