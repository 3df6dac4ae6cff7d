//! The operators that read or write elements at indices, which may be data.

use super::{Attributes, Lowering, of_input, single};
use crate::Result;
use crate::data::{DataType, shape};
use crate::error::{ensure, error};
use crate::ir::{Binary, Reduction, Term};

pub fn gather(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.int("axis").unwrap_or(0);
    single(move |call| {
        let data = call.input(0)?;
        data.take(call.input(1)?, data.axis(axis)?)
    })
}

pub fn gather_elements(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.int("axis").unwrap_or(0);
    single(move |call| {
        let data = call.input(0)?;
        data.take_along(call.input(1)?, data.axis(axis)?)
    })
}

/// Returns the row-major position, within `sizes`, of the coordinates along each axis. They are all
/// in range, so the position fits an `int32`, in which it needs no check.
fn position<'a>(coordinates: &[Term<'a>], sizes: &[usize]) -> Result<Term<'a>> {
    let mut position = coordinates[0].cast(DataType::I32)?;
    for (coordinate, &size) in coordinates.iter().zip(sizes).skip(1) {
        position = position
            .mul(size as f64)?
            .add(coordinate.cast(DataType::I32)?)?;
    }
    Ok(position)
}

/// Slices of a tensor that tuples of indices pick.
struct Picked<'a> {
    /// The tensor, with all the axes that a tuple names merged into the first.
    slices: Term<'a>,
    /// An index along that axis for each tuple.
    positions: Term<'a>,
}

impl<'a> Picked<'a> {
    /// The last axis of `tuples` holds indices along the axes of `data` that follow the batch.
    fn new(data: Term<'a>, tuples: Term<'a>, batch_rank: usize) -> Result<Self> {
        let last = tuples.axis(-1)?;
        let named = batch_rank + tuples.shape()[last];
        ensure!(
            batch_rank <= last
                && batch_rank < named
                && named <= data.rank()
                && data.shape()[..batch_rank] == tuples.shape()[..batch_rank],
            Invalid,
            "indices of shape {:?} do not fit data of shape {:?}",
            tuples.shape(),
            data.shape()
        );
        let (sizes, slice_shape) = data.shape().split_at(named);
        let mut coordinates = Vec::new();
        for (axis, &size) in sizes.iter().enumerate() {
            coordinates.push(match axis.checked_sub(batch_rank) {
                Some(part) => tuples.at(last, part)?.counted_within(size)?,
                None => data.builder.iota(size)?.along(axis, last)?,
            });
        }
        Ok(Self {
            slices: data.reshape(&shape::joined(&[&[sizes.iter().product()], slice_shape]))?,
            positions: position(&coordinates, sizes)?,
        })
    }
}

pub fn gather_nd(node: &mut Attributes<'_>) -> Lowering {
    let batch_rank = node.size("batch_dims").unwrap_or(0);
    single(move |call| {
        let picked = Picked::new(call.input(0)?, call.input(1)?, batch_rank)?;
        picked.slices.take(picked.positions, 0)
    })
}

fn reads_whether_it_adds(node: &mut Attributes<'_>) -> bool {
    node.choice("reduction", &[("none", false), ("add", true)])
}

pub fn scatter_nd(node: &mut Attributes<'_>) -> Lowering {
    let adds = reads_whether_it_adds(node);
    single(move |call| {
        let data = call.input(0)?;
        let Picked { slices, positions } = Picked::new(data, call.input(1)?, 0)?;
        let updates = call.input(2)?.require_shape(
            "the updates",
            &shape::replaced(slices.shape(), 0, positions.shape()),
        )?;
        let updates = updates.reshape(&shape::replaced(slices.shape(), 0, &[positions.len()]))?;
        slices
            .scatter(positions.flatten()?, updates, adds)?
            .reshape(data.shape())
    })
}

pub fn scatter_elements(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.int("axis").unwrap_or(0);
    let adds = reads_whether_it_adds(node);
    single(move |call| {
        let data = call.input(0)?;
        let indices = call.input(1)?;
        let updates = call
            .input(2)?
            .require_shape("the updates", indices.shape())?;
        let axis = data.axis(axis)?;
        let mismatch = || {
            error!(
                Invalid,
                "indices of shape {:?} do not fit data of shape {:?}",
                indices.shape(),
                data.shape()
            )
        };
        if indices.rank() != data.rank() {
            return Err(mismatch());
        }
        let mut coordinates = Vec::new();
        for (other, (&count, &size)) in indices.shape().iter().zip(data.shape()).enumerate() {
            coordinates.push(match other == axis {
                true => indices.counted_within(size)?,
                false if count <= size => call.builder.iota(count)?.along(other, data.rank())?,
                false => return Err(mismatch()),
            });
        }
        let positions = position(&coordinates, data.shape())?.flatten()?;
        data.flatten()?
            .scatter(positions, updates.flatten()?, adds)?
            .reshape(data.shape())
    })
}

/// Counts the elements that are not 0. The loader puts it before each `NonZero` and `Compress`,
/// which take the count as one more input, since the shape of their output depends on it.
pub fn count_non_zero(_: &mut Attributes<'_>) -> Lowering {
    of_input(|input| {
        input
            .cast(DataType::Bool)?
            .cast(DataType::I64)?
            .flatten()?
            .reduce(Reduction::Sum, &[0])
    })
}

pub fn non_zero(_: &mut Attributes<'_>) -> Lowering {
    single(|call| {
        let input = call.input(0)?;
        let count = shape::size(call.integer(1)?)?;
        let positions = input.cast(DataType::Bool)?.positions(count)?;
        let per_axis = |numbers: &[usize]| {
            call.builder
                .integers(numbers.iter().map(|&number| number as i64).collect())?
                .unsqueeze(1)
        };
        let steps = positions.div(per_axis(&shape::strides(input.shape()))?)?;
        steps.binary(Binary::Remainder, per_axis(input.shape())?)
    })
}

pub fn compress(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.int("axis");
    single(move |call| {
        let input = call.input(0)?;
        let count = shape::size(call.integer(2)?)?;
        let positions = call
            .input(1)?
            .require_type(DataType::Bool)?
            .positions(count)?;
        match axis {
            Some(axis) => input.take(positions, input.axis(axis)?),
            None => input.flatten()?.take(positions, 0),
        }
    })
}

pub fn reverse_sequence(node: &mut Attributes<'_>) -> Lowering {
    let batch_axis = node.int("batch_axis").unwrap_or(1);
    let time_axis = node.int("time_axis").unwrap_or(0);
    single(move |call| {
        let input = call.input(0)?;
        let axes = shape::axes(&[batch_axis, time_axis], input.rank())?;
        reversed_within(input, call.input(1)?, axes[0], axes[1])
    })
}

/// Reverses the start of each sequence, as far as its length says.
pub fn reversed_within<'a>(
    input: Term<'a>,
    lengths: Term<'a>,
    batch_axis: usize,
    time_axis: usize,
) -> Result<Term<'a>> {
    let lengths = lengths
        .require_integer()?
        .require_shape("the lengths", &[input.shape()[batch_axis]])?;
    let lengths = lengths
        .cast(DataType::I64)?
        .along(batch_axis, input.rank())?;
    let times = input
        .builder
        .iota(input.shape()[time_axis])?
        .along(time_axis, input.rank())?;
    let sources = times
        .lt(lengths)?
        .select(lengths.sub(times.add(1.0)?)?, times)?;
    input.take_along(sources.broadcast_to(input.shape())?, time_axis)
}
