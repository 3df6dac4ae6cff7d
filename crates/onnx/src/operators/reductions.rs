//! The operators that reduce, scan, sort or weigh values along axes.

use super::shapes::{as_matrix, without_axes};
use super::{Attributes, Lowering, of_input, several, single};
use crate::Result;
use crate::data::{DataType, Shape, shape};
use crate::ir::{Reduction, Term, Unary};
use smallvec::smallvec;
use wgsure::sort::Order;

/// Returns the lowering of a reduction. `reduce` keeps the axes that it is given.
fn over_axes(
    node: &mut Attributes<'_>,
    reduce: impl for<'a> Fn(Term<'a>, &[usize]) -> Result<Term<'a>> + Send + Sync + 'static,
) -> Lowering {
    let stated_axes = node.ints("axes");
    let keeps_axes = node.flag("keepdims").unwrap_or(true);
    let takes_none_as_none = node.flag("noop_with_empty_axes").unwrap_or(false);
    single(move |call| {
        let input = call.input(0)?;
        let mut axes = shape::axes(
            call.list(&stated_axes, 1)?.unwrap_or_default(),
            input.rank(),
        )?;
        if axes.is_empty() && !takes_none_as_none {
            axes = Shape::from_iter(0..input.rank());
        }
        let reduced = reduce(input, &axes)?;
        if keeps_axes {
            Ok(reduced)
        } else {
            without_axes(reduced, &axes)
        }
    })
}

/// Does as [`over_axes`] for a reduction that is computed in f32 whatever the input's type.
fn in_floats(
    node: &mut Attributes<'_>,
    reduce: for<'a> fn(Term<'a>, &[usize]) -> Result<Term<'a>>,
) -> Lowering {
    over_axes(node, move |input, axes| {
        reduce(input.cast(DataType::F32)?, axes)?.cast(input.data_type())
    })
}

pub fn plain(node: &mut Attributes<'_>, reduction: Reduction) -> Lowering {
    over_axes(node, move |input, axes| input.reduce(reduction, axes))
}

pub fn l1(node: &mut Attributes<'_>) -> Lowering {
    over_axes(node, |input, axes| {
        input.abs()?.reduce(Reduction::Sum, axes)
    })
}

pub fn sum_square(node: &mut Attributes<'_>) -> Lowering {
    over_axes(node, |input, axes| {
        input.square()?.reduce(Reduction::Sum, axes)
    })
}

pub fn l2(node: &mut Attributes<'_>) -> Lowering {
    in_floats(node, |input, axes| {
        input.square()?.reduce(Reduction::Sum, axes)?.sqrt()
    })
}

pub fn log_sum(node: &mut Attributes<'_>) -> Lowering {
    in_floats(node, |input, axes| {
        input.reduce(Reduction::Sum, axes)?.unary(Unary::Log)
    })
}

pub fn log_sum_exp(node: &mut Attributes<'_>) -> Lowering {
    in_floats(node, |input, axes| {
        // Subtracting an infinite maximum would make a NaN.
        let greatest = input.reduce(Reduction::Max, axes)?;
        let shift = greatest.abs()?.lt(f64::INFINITY)?.select(greatest, 0.0)?;
        let sum = input
            .sub(shift)?
            .unary(Unary::Exp)?
            .reduce(Reduction::Sum, axes)?;
        sum.unary(Unary::Log)?.add(shift)
    })
}

pub fn arg(node: &mut Attributes<'_>, reduction: Reduction) -> Lowering {
    let axis = node.int("axis").unwrap_or(0);
    let keeps_axis = node.flag("keepdims").unwrap_or(true);
    let selects_last = node.flag("select_last_index").unwrap_or(false);
    of_input(move |input| {
        let axis = input.axis(axis)?;
        let index = if selects_last {
            let from_end = input.flip(axis)?.reduce(reduction, &[axis])?;
            from_end
                .scalar(input.shape()[axis] as f64 - 1.0)?
                .sub(from_end)?
        } else {
            input.reduce(reduction, &[axis])?
        };
        if keeps_axis {
            Ok(index)
        } else {
            index.squeeze(axis)
        }
    })
}

pub fn cumulative(node: &mut Attributes<'_>, reduction: Reduction) -> Lowering {
    let is_exclusive = node.flag("exclusive").unwrap_or(false);
    let is_reversed = node.flag("reverse").unwrap_or(false);
    single(move |call| {
        let mut values = call.input(0)?;
        let axis = values.axis(call.integer(1)?)?;
        let size = values.shape()[axis];
        if is_reversed {
            values = values.flip(axis)?;
        }
        if is_exclusive && size > 0 {
            let identity = f64::from(reduction == Reduction::Product);
            values = values
                .narrow(axis, 0..size - 1)?
                .pad_axis(axis, [1, 0], identity)?;
        }
        let scanned = values.scan(reduction, axis)?;
        if is_reversed {
            scanned.flip(axis)
        } else {
            Ok(scanned)
        }
    })
}

pub fn top_k(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.int("axis").unwrap_or(-1);
    let stated_count = node.int("k");
    let order = if node.flag("largest").unwrap_or(true) {
        Order::Descending
    } else {
        Order::Ascending
    };
    // The result is always sorted, which ONNX allows.
    node.ignore(&["sorted"]);
    several(move |call| {
        let input = call.input(0)?;
        let axis = input.axis(axis)?;
        let count = shape::size(stated_count.map_or_else(|| call.integer(1), Ok)?)?;
        let indices = input.top(count, axis, order)?;
        Ok(smallvec![input.take_along(indices, axis)?, indices])
    })
}

/// Returns the lowering of an operator that works along one axis. Before opset 13, that axis and
/// all after it count as one.
fn along_axis(
    node: &mut Attributes<'_>,
    work: for<'a> fn(Term<'a>, usize) -> Result<Term<'a>>,
) -> Lowering {
    let merges_axes = node.opset < 13;
    let axis = node.int("axis").unwrap_or(if merges_axes { 1 } else { -1 });
    of_input(move |input| {
        let axis = input.axis(axis)?;
        if !merges_axes || axis + 1 == input.rank() {
            return work(input, axis);
        }
        work(as_matrix(input, axis)?, 1)?.reshape(input.shape())
    })
}

pub fn softmax(node: &mut Attributes<'_>) -> Lowering {
    along_axis(node, |input, axis| input.softmax(axis, false))
}

pub fn log_softmax(node: &mut Attributes<'_>) -> Lowering {
    along_axis(node, |input, axis| input.softmax(axis, true))
}

pub fn hardmax(node: &mut Attributes<'_>) -> Lowering {
    along_axis(node, |input, axis| {
        let places = input
            .builder
            .iota(input.shape()[axis])?
            .along(axis, input.rank())?;
        input
            .reduce(Reduction::ArgMax, &[axis])?
            .eq(places)?
            .cast(input.data_type())
    })
}
