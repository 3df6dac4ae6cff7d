//! The operators that cut parts out of a tensor.

use super::{Attributes, Lowering, Terms, several, single};
use crate::Result;
use crate::data::{Shape, shape};
use crate::error::{ensure, error};
use crate::ir::Run;

/// Returns the axes that are `listed`, or else the first `count`.
pub fn axes_or_first(listed: Option<&[i64]>, count: usize, rank: usize) -> Result<Shape> {
    match listed {
        Some(listed) => shape::axes(listed, rank),
        None => Ok((0..count.min(rank)).collect()),
    }
}

/// Returns the indices from `start` to before `end` that lie on an axis of `size`.
fn clamped_run(start: i64, end: i64, step: i64, size: usize) -> Run {
    let size = size as i64;
    let counted = |index: i64| if index < 0 { index + size } else { index };
    let first = counted(start)
        .min(if step > 0 { size } else { size - 1 })
        .max(0);
    let distance = if step > 0 {
        counted(end).clamp(0, size) - first
    } else {
        first - counted(end).max(-1).min(size)
    };
    Run {
        first: first as usize,
        count: (distance.clamp(0, size) as u64).div_ceil(step.unsigned_abs()) as usize,
        step: step as isize,
    }
}

pub fn slice(node: &mut Attributes<'_>) -> Lowering {
    let stated_starts = node.ints("starts");
    let stated_ends = node.ints("ends");
    let stated_axes = node.ints("axes");
    single(move |call| {
        let mut part = call.input(0)?;
        let missing = || error!(Invalid, "its starts or its ends are missing");
        let starts = call.list(&stated_starts, 1)?.ok_or_else(missing)?;
        let ends = call.list(&stated_ends, 2)?.ok_or_else(missing)?;
        let axes = axes_or_first(call.list(&stated_axes, 3)?, starts.len(), part.rank())?;
        let steps = call.optional_integers(4)?;
        ensure!(
            [
                ends.len(),
                axes.len(),
                steps.map_or(starts.len(), <[i64]>::len)
            ] == [starts.len(); 3],
            Invalid,
            "its starts, ends, axes and steps must be as many, and no more than its input's axes"
        );
        for (number, &axis) in axes.iter().enumerate() {
            let step = steps.map_or(1, |steps| steps[number]);
            ensure!(step != 0, Invalid, "a step cannot be 0");
            part = part.slice(
                axis,
                clamped_run(starts[number], ends[number], step, part.shape()[axis]),
            )?;
        }
        Ok(part)
    })
}

pub fn split(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.int("axis").unwrap_or(0);
    let stated = node.ints("split");
    // `num_outputs` repeats what the list of outputs says.
    node.ignore(&["num_outputs"]);
    let count = node.output_count.max(1);
    several(move |call| {
        let input = call.input(0)?;
        let axis = input.axis(axis)?;
        let size = input.shape()[axis];
        let sizes = match call.list(&stated, 1)? {
            Some(sizes) => shape::sizes(sizes)?,
            None => {
                let share = size.div_ceil(count);
                (0..count)
                    .map(|part| share.min(size.saturating_sub(part * share)))
                    .collect()
            }
        };
        ensure!(
            sizes.iter().sum::<usize>() == size,
            Invalid,
            "parts of the sizes {sizes:?} do not make an axis of {size}"
        );
        let mut parts = Terms::new();
        let mut start = 0;
        for part_size in sizes {
            parts.push(input.narrow(axis, start..start + part_size)?);
            start += part_size;
        }
        Ok(parts)
    })
}
