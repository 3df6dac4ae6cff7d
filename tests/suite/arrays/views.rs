//! Views, writes through them, and the operations that move elements.

use super::{Both, Trial, assert_same, for_seeds};
use ndarray::{ArrayD, Axis, Dimension, IxDyn};
use std::fmt::Debug;
use wgsure::array::{concat, extract, pad, scatter, scatter_add, stack, take, take_along_axis};
use wgsure::{Element, Result, Slice, f16};

fn moves<T: Element + PartialEq + Debug>(trial: &mut Trial, value: fn(u8) -> T) -> Result<()> {
    let shape = trial.shape(1_500);
    let axis = trial.rng.usize(..shape.len());
    let a = trial.view_of(&shape, |rng| value(rng.u8(..)))?;
    let b = trial.view_of(&shape, |rng| value(rng.u8(..)))?;
    assert_same(&a.tensor, &a.array);
    assert_eq!(
        a.tensor.flatten()?.to_vec()?,
        Vec::from_iter(a.array.iter().copied())
    );
    let views = [a.array.view(), b.array.view()];
    assert_same(
        &concat(&[&a.tensor, &b.tensor], axis)?,
        &ndarray::concatenate(Axis(axis), &views).unwrap(),
    );
    assert_same(
        &stack(&[&a.tensor, &b.tensor], axis)?,
        &ndarray::stack(Axis(axis), &views).unwrap(),
    );

    let indices =
        Vec::from_iter((0..trial.rng.usize(1..5)).map(|_| trial.rng.u32(..shape[axis] as u32)));
    let taken = take(
        &a.tensor,
        &trial.gpu.tensor(&indices, [indices.len()])?,
        axis,
    )?;
    assert_same(
        &taken,
        &a.array.select(
            Axis(axis),
            &Vec::from_iter(indices.iter().map(|&index| index as usize)),
        ),
    );

    // A write changes the elements of its view, and no others.
    let Both { tensor, mut array } = a;
    let start = trial.rng.usize(..shape[axis]);
    let part = Slice::from(start..).step(2);
    let host_part = ndarray::Slice::from(start..).step_by(2);
    tensor
        .slice_axis(axis, part)?
        .assign(b.tensor.slice_axis(axis, part)?)?;
    array
        .slice_axis_mut(Axis(axis), host_part)
        .assign(&b.array.slice_axis(Axis(axis), host_part));
    assert_same(&tensor, &array);
    tensor
        .slice_axis(axis, 1..)?
        .assign(tensor.slice_axis(axis, ..-1)?)?;
    let shifted = array.slice_axis(Axis(axis), (..-1).into()).to_owned();
    array
        .slice_axis_mut(Axis(axis), (1..).into())
        .assign(&shifted);
    assert_same(&tensor, &array);
    Ok(())
}

#[test]
fn elements_of_every_size_move_as_in_ndarray() {
    for_seeds(12, |trial| match trial.rng.u8(..3) {
        0 => moves(trial, f16::from),
        1 => moves(trial, f32::from),
        _ => moves(trial, f64::from),
    });
}

#[test]
fn indices_along_an_axis_pick_and_place_elements() {
    for_seeds(8, |trial| {
        let shape = trial.shape(1_500);
        let axis = trial.rng.usize(..shape.len());
        let size = shape[axis] as i32;
        let mut index_shape = shape.clone();
        index_shape[axis] = trial.rng.usize(1..=2 * shape[axis]);
        let base = trial.view(&shape)?;
        let updates = trial.view(&index_shape)?;
        let indices = trial.view_of(&index_shape, |rng| rng.i32(-size..size))?;

        let mut taken = updates.array.clone();
        let mut put = base.array.clone();
        let mut added = base.array.clone();
        for (place, index) in indices.array.indexed_iter() {
            let mut target = place.slice().to_vec();
            target[axis] = index.rem_euclid(size) as usize;
            taken[&place] = base.array[&target[..]];
            put[&target[..]] = updates.array[&place];
            added[&target[..]] += updates.array[&place];
        }
        assert_same(
            &take_along_axis(&base.tensor, &indices.tensor, axis)?,
            &taken,
        );
        assert_same(
            &scatter(&base.tensor, &indices.tensor, &updates.tensor, axis)?,
            &put,
        );
        assert_same(
            &scatter_add(&base.tensor, &indices.tensor, &updates.tensor, axis)?,
            &added,
        );

        let positive = Vec::from_iter(base.array.iter().copied().filter(|&value| value > 0.0));
        assert_eq!(
            extract(&base.tensor, base.tensor.gt(0.0))?.to_vec()?,
            positive
        );

        let widths = Vec::from_iter(
            shape
                .iter()
                .map(|_| [trial.rng.usize(..2), trial.rng.usize(..3)]),
        );
        let padded_shape = Vec::from_iter(
            shape
                .iter()
                .zip(&widths)
                .map(|(size, [before, after])| before + size + after),
        );
        let mut padded = ArrayD::from_elem(IxDyn(&padded_shape), 9.0);
        let inside = |axis: usize| (widths[axis][0]..widths[axis][0] + shape[axis]).into();
        padded
            .slice_each_axis_mut(|along| inside(along.axis.index()))
            .assign(&base.array);
        assert_same(&pad(&base.tensor, &widths, 9.0)?, &padded);
        Ok(())
    });
}

#[test]
fn a_reshape_of_a_view_is_a_view_where_strides_allow() -> Result<()> {
    let gpu = crate::gpu();
    let whole = gpu.zeros::<i32>([4, 3, 4])?;
    let part = whole.slice(wgsure::s![..;-1, .., ..;2])?;
    part.reshape([2, 2, 6])?
        .slice(wgsure::s![0, 1])?
        .write(&[1, 2, 3, 4, 5, 6])?;
    assert_eq!(
        whole.slice_axis(0, 2)?.to_vec()?,
        [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]
    );
    assert_eq!(part.flatten()?.to_vec()?[6..12], [1, 2, 3, 4, 5, 6]);
    Ok(())
}

#[test]
fn a_mask_may_keep_nothing_or_everything() -> Result<()> {
    let gpu = crate::gpu();
    for length in [0, 1, 5] {
        let x = gpu.arange(1, length + 1, 1)?;
        assert_eq!(extract(&x, x.lt(0))?.shape(), [0]);
        assert_eq!(extract(&x, x.gt(0))?.to_vec()?, x.to_vec()?);
    }
    Ok(())
}

#[test]
fn a_scatter_of_floats_keeps_special_values_and_small_terms() -> Result<()> {
    let gpu = crate::gpu();
    let infinity = f32::INFINITY;
    let updates = [
        1e30,
        1e22,
        -1e30,
        infinity,
        1.0,
        infinity,
        -infinity,
        2.0,
        f32::NAN,
        3e38,
        3e38,
    ];
    let indices = gpu.tensor(&[0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4], [11])?;
    let sums =
        scatter_add(&gpu.zeros([6])?, &indices, &gpu.tensor(&updates, [11])?, 0)?.to_vec()?;
    assert_eq!(format!("{sums:?}"), "[1e22, inf, NaN, NaN, inf, 0.0]");
    Ok(())
}

#[test]
fn a_single_index_scatters_the_slice_that_it_would_take() -> Result<()> {
    let gpu = crate::gpu();
    let base = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    let last = gpu.tensor(&[-1], [])?;
    let column = gpu.tensor(&[10, 20], [2])?;
    let sums = wgsure::array::scatter_add(&base, &last, &column, 1)?;
    assert_eq!(sums.to_vec()?, [1, 2, 13, 4, 5, 26]);
    Ok(())
}
