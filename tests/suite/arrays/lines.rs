//! Reductions, scans and sorts of views.

use super::{assert_same, for_seeds, for_seeds_with_bindings};
use crate::gpu;
use ndarray::{ArrayD, ArrayView1, Axis};
use wgsure::reduction::{argmax, argmin, max, mean, min, prod, sum, var};
use wgsure::scan::{cummax, cumsum};
use wgsure::sort::{Order, argsort, sort, sort_pairs, top_k};
use wgsure::{Keep, Result, f16};

fn first_greatest(line: ArrayView1<'_, f32>) -> u32 {
    let greatest = line.fold(f32::MIN, |a, &b| a.max(b));
    line.iter().position(|&value| value == greatest).unwrap() as u32
}

#[test]
fn reductions_and_scans_give_what_ndarray_gives() {
    for_seeds(12, |trial| {
        let shape = trial.shape(3_000);
        let x = trial.view(&shape)?;
        let mut axes = Vec::from_iter((0..shape.len()).filter(|_| trial.rng.bool()));
        let mut sums = x.array.clone();
        let mut minima = x.array.clone();
        for &axis in &axes {
            sums = sums.sum_axis(Axis(axis)).insert_axis(Axis(axis));
            minima = minima
                .fold_axis(Axis(axis), f32::MAX, |a, &b| a.min(b))
                .insert_axis(Axis(axis));
        }
        trial.rng.shuffle(&mut axes);
        assert_same(&sum(&x.tensor, Keep(&axes))?, &sums);
        assert_same(&min(&x.tensor, Keep(&axes))?, &minima);

        let axis = trial.rng.usize(..shape.len());
        assert_same(
            &argmax(&x.tensor, axis)?,
            &x.array.map_axis(Axis(axis), first_greatest),
        );
        let variances = var(&x.tensor, axis, 0)?.to_array()?;
        let expected = x.array.mapv(f64::from).var_axis(Axis(axis), 0.0);
        assert!(
            variances
                .iter()
                .zip(&expected)
                .all(|(&a, b)| (f64::from(a) - b).abs() < 1e-5)
        );

        let mut running = x.array.clone();
        running.accumulate_axis_inplace(Axis(axis), |before, value| *value += before);
        assert_same(&cumsum(&x.tensor, axis)?, &running);
        Ok(())
    });
}

#[test]
fn scans_of_lines_of_many_tiles_give_what_ndarray_gives() {
    for_seeds_with_bindings(4, 256 << 10, |trial| {
        let length = trial.rng.usize(5_000..50_000) * [1, 4][trial.rng.usize(..2)];
        let shape = [trial.rng.usize(1..4), length];
        let x = trial.view(&shape)?;
        let mut sums = x.array.clone();
        sums.accumulate_axis_inplace(Axis(1), |before, value| *value += before);
        assert_same(&cumsum(&x.tensor, 1)?, &sums);
        // The sums wander, so their greatest keeps changing.
        let mut greatest = sums;
        greatest.accumulate_axis_inplace(Axis(1), |before, value| *value = value.max(*before));
        assert_same(&cummax(cumsum(&x.tensor, 1)?, 1)?, &greatest);
        Ok(())
    });
}

#[test]
fn sorts_are_stable_along_any_axis() {
    for_seeds(8, |trial| {
        let shape = trial.shape(3_000);
        let axis = trial.rng.usize(..shape.len());
        let keys = trial.view(&shape)?;
        let order = if trial.rng.bool() {
            Order::Ascending
        } else {
            Order::Descending
        };
        let sign = if order == Order::Ascending { 1 } else { -1 };
        let mut sorted = keys.array.clone();
        let mut indices = ArrayD::zeros(keys.array.raw_dim());
        for (mut line, mut places) in sorted
            .lanes_mut(Axis(axis))
            .into_iter()
            .zip(indices.lanes_mut(Axis(axis)))
        {
            let mut pairs = Vec::from_iter(line.iter().copied().zip(0u32..));
            pairs.sort_by_key(|&(key, _)| sign * key as i32);
            for (index, pair) in pairs.into_iter().enumerate() {
                (line[index], places[index]) = pair;
            }
        }
        assert_same(&argsort(&keys.tensor, axis, order)?, &indices);
        let halves = keys.tensor.cast::<f16>().eval()?;
        let (sorted_keys, sorted_values) = sort_pairs(&halves, &halves, axis, order)?;
        assert_same(&sorted_keys, &sorted.mapv(f16::from_f32));
        assert_same(&sorted_values, &sorted.mapv(f16::from_f32));
        let k = trial.rng.usize(..=shape[axis]);
        let (_, best) = top_k(&keys.tensor, k, axis, order)?;
        assert_same(
            &best,
            &indices.slice_axis(Axis(axis), (..k).into()).to_owned(),
        );
        Ok(())
    });
}

#[test]
fn the_top_of_many_keys_is_the_start_of_their_sort() -> Result<()> {
    let keys = (wgsure::random::bits(&gpu(), [350_001, 3], 1)? % 50_000).eval()?;
    let (best, indices) = top_k(&keys, 40, 0, Order::Descending)?;
    let expected = argsort(&keys, 0, Order::Descending)?.first_rows(40)?;
    assert_same(&indices, &expected.to_array()?);
    assert_same(
        &best,
        &wgsure::array::take_along_axis(&keys, &expected, 0)?.to_array()?,
    );
    Ok(())
}

#[test]
fn a_nan_sorts_last_and_wins_every_extreme() -> Result<()> {
    let x = gpu().tensor(&[0.0, -f32::NAN, f32::INFINITY, -0.0, f32::NAN, -1.0], [6])?;
    let text = |values: Vec<f32>| format!("{values:?}");
    assert_eq!(
        text(sort(&x, 0, Order::Ascending)?.to_vec()?),
        "[-1.0, 0.0, -0.0, inf, NaN, NaN]"
    );
    assert_eq!(
        argsort(&x, 0, Order::Descending)?.to_vec()?,
        [1, 4, 2, 0, 3, 5]
    );
    assert!(min(&x, 0)?.to_scalar()?.is_nan() && max(&x, 0)?.to_scalar()?.is_nan());
    assert_eq!(
        [argmin(&x, 0)?.to_scalar()?, argmax(&x, 0)?.to_scalar()?],
        [1, 1]
    );
    assert_eq!(
        text(cummax(&x, 0)?.to_vec()?),
        "[0.0, NaN, NaN, NaN, NaN, NaN]"
    );
    Ok(())
}

#[test]
fn a_reduction_of_nothing_gives_its_identity() -> Result<()> {
    let empty = gpu().zeros::<f16>([2, 0])?;
    assert_eq!(sum(&empty, 1)?.to_vec()?, [f16::ZERO; 2]);
    assert_eq!(prod(&empty, 1)?.to_vec()?, [f16::ONE; 2]);
    for result in [max(&empty, 0)?, mean(&empty, 0)?] {
        assert_eq!(result.shape(), [0]);
    }
    assert_eq!(argmax(&empty, 0)?.shape(), [0]);
    assert_eq!(cumsum(&empty, 1)?.shape(), [2, 0]);
    Ok(())
}

#[test]
fn a_constant_row_has_no_spread_however_large_it_is() -> Result<()> {
    let gpu = gpu();
    for length in [768, 1_001, 50_625] {
        let row = gpu.full(1_234.567, [length])?;
        let normalised = wgsure::norm::layer_norm(&row, &wgsure::norm::Norm::new())?;
        assert!(max(normalised.abs(), 0)?.to_scalar()? < 1e-6);
        assert!(var(&row, 0, 0)?.to_scalar()? < 1e-18);
    }
    Ok(())
}
