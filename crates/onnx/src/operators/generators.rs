//! The operators that make a tensor from positions and a few numbers.

use super::{Attributes, Lowering, of_input, single};
use crate::Result;
use crate::data::{Constant, DataType, Numbers, shape};
use crate::error::ensure;
use crate::ir::{Builder, Term};
use crate::load::inline_constant;
use std::sync::Arc;

pub fn constant_of_shape(node: &mut Attributes<'_>) -> Lowering {
    let mut fill = Constant::new(DataType::F32, &[], Numbers::Floats(vec![0.0]));
    if let Some(tensor) = node.tensor("value")
        && node
            .supported_type(tensor.data_type.map_or(0, |code| code.0.into()))
            .is_some()
        && let Some(stated) = node.checked("value", inline_constant(tensor))
    {
        fill = stated;
    }
    let fill = Arc::new(fill);
    single(move |call| {
        call.builder
            .constant(&fill)?
            .reshape(&[])?
            .broadcast_to(&call.sizes(0)?)
    })
}

pub fn range(node: &mut Attributes<'_>) -> Lowering {
    // A range of f16 is always computed in f32.
    node.ignore(&["stash_type"]);
    single(|call| {
        let start = call.scalar(0)?;
        let data_type = start.data_type();
        call.one_element(1)?.require_type(data_type)?;
        let step = call.scalar(2)?.require_type(data_type)?;
        if data_type.is_float() {
            let number =
                |input: usize| Ok::<_, crate::Error>(f64::from(call.known(input)?.floats()?[0]));
            let steps = ((number(1)? - number(0)?) / number(2)?).ceil();
            ensure!(
                steps.is_finite(),
                Invalid,
                "a range needs finite bounds, and a step other than 0"
            );
            let positions = call
                .builder
                .iota(shape::size(steps.max(0.0) as i64)?)?
                .cast(DataType::F32)?;
            return start.through_f32(|start| positions.mul(step.cast(DataType::F32)?)?.add(start));
        }
        let increment = i128::from(call.integer(2)?);
        ensure!(increment != 0, Invalid, "a range needs a step other than 0");
        let distance =
            (i128::from(call.integer(1)?) - i128::from(call.integer(0)?)) * increment.signum();
        let steps = (distance.max(0) as u128).div_ceil(increment.unsigned_abs());
        let positions = call
            .builder
            .iota(shape::size(steps.try_into().unwrap_or(i64::MAX))?)?;
        positions.cast(data_type)?.mul(step)?.add(start)
    })
}

/// Returns the matrix of each element's column less its row.
pub fn diagonals(builder: &Builder, rows: usize, columns: usize) -> Result<Term<'_>> {
    builder
        .iota(columns)?
        .sub(builder.iota(rows)?.unsqueeze(1)?)
}

/// Returns the number of a diagonal, moved where it must be to fit the device's integers. So far
/// out it misses every matrix all the same.
fn diagonal(stated: i64) -> f64 {
    stated.clamp(i32::MIN.into(), i32::MAX.into()) as f64
}

pub fn eye_like(node: &mut Attributes<'_>) -> Lowering {
    let data_type = node.data_type("dtype");
    let offset = diagonal(node.int("k").unwrap_or(0));
    of_input(move |input| {
        let [rows, columns] = input.sizes(["rows", "columns"])?;
        diagonals(input.builder, rows, columns)?
            .eq(offset)?
            .cast(data_type.unwrap_or(input.data_type()))
    })
}

pub fn trilu(node: &mut Attributes<'_>) -> Lowering {
    let is_upper = node.flag("upper").unwrap_or(true);
    single(move |call| {
        let input = call.input(0)?;
        let rows = input.shape()[input.axis(-2)?];
        let diagonals = diagonals(call.builder, rows, input.shape()[input.rank() - 1])?;
        let offset = diagonal(if call.optional(1).is_some() {
            call.integer(1)?
        } else {
            0
        });
        let is_kept = if is_upper {
            diagonals.ge(offset)?
        } else {
            diagonals.le(offset)?
        };
        is_kept.select(input, 0.0)
    })
}

pub fn one_hot(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.int("axis").unwrap_or(-1);
    single(move |call| {
        call.one_element(1)?;
        let depth = shape::size(match &call.known(1)?.numbers {
            Numbers::Floats(values) => values[0] as i64,
            Numbers::Integers(values) => values[0],
        })?;
        let indices = call.input(0)?.cast(DataType::I64)?;
        let axis = shape::axis(axis, indices.rank() + 1)?;
        let indices = indices.unsqueeze(axis)?;
        let classes = call.builder.iota(depth)?.along(axis, indices.rank())?;
        let is_hot = indices
            .eq(classes)?
            .or(indices.eq(classes.sub(depth as f64)?)?)?;
        let values = call.input(2)?.require_shape("the values", &[2])?;
        is_hot.select(values.at(0, 1)?, values.at(0, 0)?)
    })
}
