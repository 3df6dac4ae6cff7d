//! The operators that tell a shape, or give the same elements another.

use super::{Attributes, Lowering, of_input, single};
use crate::data::{DataType, Shape, shape};
use crate::error::{ensure, error};
use crate::ir::Term;

pub fn identity(_: &mut Attributes<'_>) -> Lowering {
    of_input(|input| Ok(input))
}

pub fn shape(node: &mut Attributes<'_>) -> Lowering {
    let start = node.int("start").unwrap_or(0);
    let end = node.int("end").unwrap_or(i64::MAX);
    of_input(move |input| {
        let rank = input.rank() as i64;
        let clamped =
            |axis: i64| (if axis < 0 { axis + rank } else { axis }).clamp(0, rank) as usize;
        let sizes = input
            .shape()
            .get(clamped(start)..clamped(end))
            .unwrap_or_default();
        input
            .builder
            .integers(sizes.iter().map(|&size| size as i64).collect())
    })
}

pub fn size(_: &mut Attributes<'_>) -> Lowering {
    of_input(|input| input.builder.scalar(DataType::I64, input.len() as f64))
}

pub fn reshape(node: &mut Attributes<'_>) -> Lowering {
    let allows_zero = node.flag("allowzero").unwrap_or(false);
    single(move |call| {
        let input = call.input(0)?;
        let stated = call.integers(1)?;
        let mismatch = || {
            error!(
                Invalid,
                "a tensor of shape {:?} cannot take the shape {stated:?}",
                input.shape()
            )
        };
        let mut sizes = Shape::new();
        let mut inferred_axis = None;
        for (axis, &size) in stated.iter().enumerate() {
            sizes.push(match size {
                0 if !allows_zero => *input.shape().get(axis).ok_or_else(mismatch)?,
                -1 if inferred_axis.replace(axis).is_none() => 1,
                _ => shape::size(size)?,
            });
        }
        if let Some(axis) = inferred_axis {
            let others = shape::checked_len(&sizes)?;
            sizes[axis] = input
                .len()
                .checked_div(others)
                .filter(|size| size * others == input.len())
                .ok_or_else(mismatch)?;
        }
        input.reshape(&sizes)
    })
}

/// Returns `input` as a matrix whose rows hold the axes from `axis` on.
pub fn as_matrix(input: Term<'_>, axis: usize) -> crate::Result<Term<'_>> {
    let (outer, inner) = input.shape().split_at(axis);
    input.reshape(&[outer.iter().product(), inner.iter().product()])
}

pub fn flatten(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.int("axis").unwrap_or(1);
    of_input(move |input| {
        let is_past_last = axis == input.rank() as i64;
        as_matrix(
            input,
            if is_past_last {
                input.rank()
            } else {
                input.axis(axis)?
            },
        )
    })
}

pub fn squeeze(node: &mut Attributes<'_>) -> Lowering {
    let stated = node.ints("axes");
    single(move |call| {
        let input = call.input(0)?;
        let sizes = input.shape();
        let axes = match call.list(&stated, 1)? {
            Some(axes) => shape::axes(axes, input.rank())?,
            None => (0..input.rank()).filter(|&axis| sizes[axis] == 1).collect(),
        };
        ensure!(
            axes.iter().all(|&axis| sizes[axis] == 1),
            Invalid,
            "the axes {axes:?} of the shape {sizes:?} do not all have a size of 1"
        );
        without_axes(input, &axes)
    })
}

/// Drops `axes`, which have a size of 1.
pub fn without_axes<'a>(input: Term<'a>, axes: &[usize]) -> crate::Result<Term<'a>> {
    let kept = (0..input.rank()).filter(|axis| !axes.contains(axis));
    input.reshape(&Shape::from_iter(kept.map(|axis| input.shape()[axis])))
}

pub fn unsqueeze(node: &mut Attributes<'_>) -> Lowering {
    let stated = node.ints("axes");
    single(move |call| {
        let input = call.input(0)?;
        let listed = call
            .list(&stated, 1)?
            .ok_or_else(|| error!(Invalid, "its axes are missing"))?;
        shape::checked_len(&shape::with_rank(&[], listed.len()))?;
        let mut axes = shape::axes(listed, input.rank() + listed.len())?;
        axes.sort_unstable();
        let mut sizes = Shape::from_slice(input.shape());
        for axis in axes {
            sizes.insert(axis, 1);
        }
        input.reshape(&sizes)
    })
}

pub fn transpose(node: &mut Attributes<'_>) -> Lowering {
    let stated = node.ints("perm");
    of_input(move |input| {
        let order = match &stated {
            Some(order) => shape::axes(order, input.rank())?,
            None => (0..input.rank()).rev().collect(),
        };
        ensure!(
            order.len() == input.rank(),
            Invalid,
            "{order:?} is no order of the axes of the shape {:?}",
            input.shape()
        );
        input.permute(&order)
    })
}

pub fn expand(_: &mut Attributes<'_>) -> Lowering {
    single(|call| {
        let input = call.input(0)?;
        input.broadcast_to(&shape::broadcast(input.shape(), &call.sizes(1)?)?)
    })
}

pub fn tile(_: &mut Attributes<'_>) -> Lowering {
    single(|call| {
        let input = call.input(0)?;
        let repeats = call.sizes(1)?;
        ensure!(
            repeats.len() == input.rank(),
            Invalid,
            "the repeats {repeats:?} do not fit the shape {:?}",
            input.shape()
        );
        let mut single = Shape::new();
        let mut repeated = Shape::new();
        let mut merged = Shape::new();
        for (&size, &count) in input.shape().iter().zip(&repeats) {
            single.extend([1, size]);
            repeated.extend([count, size]);
            merged.push(count * size);
        }
        input
            .reshape(&single)?
            .broadcast_to(&repeated)?
            .reshape(&merged)
    })
}

pub fn concat(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.required("axis", Attributes::int);
    single(move |call| Term::concat(&call.all()?, call.input(0)?.axis(axis)?))
}

const IMAGE_AXES: [&str; 4] = ["images", "channels", "height", "width"];

pub fn depth_to_space(node: &mut Attributes<'_>) -> Lowering {
    let block = node.required("blocksize", Attributes::count);
    let are_channels_first = node.choice("mode", &[("DCR", false), ("CRD", true)]);
    of_input(move |input| {
        let [images, depth, height, width] = input.sizes(IMAGE_AXES)?;
        let channels = depth / (block * block);
        let blocks = if are_channels_first {
            input
                .reshape(&[images, channels, block, block, height, width])?
                .permute(&[0, 1, 4, 2, 5, 3])?
        } else {
            input
                .reshape(&[images, block, block, channels, height, width])?
                .permute(&[0, 3, 4, 1, 5, 2])?
        };
        blocks.reshape(&[images, channels, height * block, width * block])
    })
}

pub fn space_to_depth(node: &mut Attributes<'_>) -> Lowering {
    let block = node.required("blocksize", Attributes::count);
    of_input(move |input| {
        let [images, channels, height, width] = input.sizes(IMAGE_AXES)?;
        let rows = height / block;
        let columns = width / block;
        let blocks = input.reshape(&[images, channels, rows, block, columns, block])?;
        blocks.permute(&[0, 3, 5, 1, 2, 4])?.reshape(&[
            images,
            channels * block * block,
            rows,
            columns,
        ])
    })
}
