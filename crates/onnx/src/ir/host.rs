//! Arithmetic on small known tensors, which is nearly all on shapes.

use super::{Binary, Unary};
use crate::Result;
use crate::data::{DataType, Numbers, shape};
use crate::error::ensure;
use std::borrow::Cow;

/// One axis of a walk through row-major elements.
#[derive(Clone, Copy)]
pub struct Stride {
    pub size: usize,
    pub step: isize,
}

/// Returns the walk through all of `shape` in order.
pub fn dense(shape: &[usize]) -> Vec<Stride> {
    let axes = shape.iter().zip(shape::strides(shape));
    Vec::from_iter(axes.map(|(&size, step)| Stride {
        size,
        step: step as isize,
    }))
}

/// Returns the positions that a walk from `first` visits.
pub fn positions(first: usize, walk: &[Stride]) -> Vec<usize> {
    let mut positions = vec![first];
    for axis in walk.iter().filter(|axis| axis.size != 1) {
        let mut longer = Vec::with_capacity(positions.len() * axis.size);
        for start in positions {
            longer.extend(
                (0..axis.size).map(|index| start.wrapping_add_signed(index as isize * axis.step)),
            );
        }
        positions = longer;
    }
    positions
}

/// Returns `numbers`, which have the shape `from`, broadcast to the shape `to`.
pub fn broadcast<'a>(numbers: &'a Numbers, from: &[usize], to: &[usize]) -> Cow<'a, Numbers> {
    let len: usize = to.iter().product();
    match from.iter().product() {
        own_len if own_len == len => return Cow::Borrowed(numbers),
        _ if len == 0 => return Cow::Owned(numbers.picked(&[])),
        1usize => return Cow::Owned(numbers.picked(&vec![0; len])),
        _ => {}
    }
    let mut walk = dense(&shape::with_rank(from, to.len()));
    for (axis, &size) in walk.iter_mut().zip(to) {
        if axis.size != size {
            *axis = Stride { size, step: 0 };
        }
    }
    Cow::Owned(numbers.picked(&positions(0, &walk)))
}

/// Collects results that were computed in f64, as floats or as booleans.
fn collected(results: impl Iterator<Item = f64>, data_type: DataType) -> Numbers {
    if data_type.is_float() {
        Numbers::Floats(results.map(|result| result as f32).collect())
    } else {
        Numbers::Integers(results.map(|result| result as i64).collect())
    }
}

pub fn unary(function: Unary, operand: &Numbers, result_type: DataType) -> Result<Numbers> {
    Ok(match operand {
        Numbers::Floats(values) => collected(
            values.iter().map(|&x| function.of_float(x.into())),
            result_type,
        ),
        Numbers::Integers(values) => Numbers::Integers(
            values
                .iter()
                .map(|&x| function.of_integer(x))
                .collect::<Result<_>>()?,
        ),
    })
}

pub fn binary(
    function: Binary,
    left: &Numbers,
    right: &Numbers,
    result_type: DataType,
) -> Result<Numbers> {
    Ok(match (left, right) {
        (Numbers::Floats(left), Numbers::Floats(right)) => {
            let pairs = left.iter().zip(right);
            collected(
                pairs.map(|(&a, &b)| function.of_floats(a.into(), b.into())),
                result_type,
            )
        }
        (Numbers::Integers(left), Numbers::Integers(right)) => {
            let pairs = left.iter().zip(right);
            Numbers::Integers(
                pairs
                    .map(|(&a, &b)| function.of_integers(a, b))
                    .collect::<Result<_>>()?,
            )
        }
        _ => unreachable!("the builder refuses operands of two types"),
    })
}

pub fn cast(operand: &Numbers, to: DataType) -> Result<Numbers> {
    Ok(match operand {
        Numbers::Integers(values) if to.is_float() => {
            Numbers::Floats(values.iter().map(|&x| x as f32).collect())
        }
        Numbers::Floats(values) if to == DataType::I32 => {
            Numbers::Integers(values.iter().map(|&x| (x as i32).into()).collect())
        }
        Numbers::Floats(values) if to == DataType::I64 => {
            for &value in values {
                ensure!(
                    !value.is_finite() || value.abs() < i64::MAX as f32,
                    IntegerRange,
                    "{value} does not fit in an int64"
                );
            }
            Numbers::Integers(
                values
                    .iter()
                    .map(|&x| if x.is_finite() { x as i64 } else { 0 })
                    .collect(),
            )
        }
        _ => operand.clone(),
    })
}

/// Returns the elements of all of `parts`, which are of one kind, one part after another.
pub fn appended(parts: &[&Numbers]) -> Numbers {
    let mut all = parts[0].clone();
    for part in &parts[1..] {
        match (&mut all, part) {
            (Numbers::Floats(all), Numbers::Floats(part)) => all.extend(part),
            (Numbers::Integers(all), Numbers::Integers(part)) => all.extend(part),
            _ => unreachable!("the builder refuses operands of two types"),
        }
    }
    all
}
