//! Whole calls, of several operations each, keep within twice their inputs and outputs.

use super::poisoning;
use crate::gpu;
use wgsure::array::{compact, extract, flatnonzero, scatter_add};
use wgsure::fft::fft;
use wgsure::internal::counters;
use wgsure::scan::cumsum;
use wgsure::sort::{Order, argsort, sort, sort_with_indices, top_k};
use wgsure::{Result, Tensor};

const SHAPE: [usize; 2] = [4_096, 256];

/// Requires that `call`, which gives the number of values that it took and gave beside its input,
/// hold no more scratch memory than is promised.
fn assert_within_limit(name: &str, call: impl Fn(&Tensor) -> Result<usize>) {
    // A device of its own starts its count of bytes anew.
    let gpu = poisoning(&gpu(), u64::MAX);
    let input = wgsure::random::uniform(&gpu, SHAPE, 1).unwrap();
    let operand_bytes = 4 * (input.len() + call(&input).unwrap()) as u64;
    let scratch_bytes = counters(&gpu)
        .most_bytes
        .checked_sub(operand_bytes)
        .expect("the count includes the operands");
    let factor = scratch_bytes as f64 / operand_bytes as f64;
    assert!(factor <= 2.0, "{name} takes {factor:.2} times its operands");
}

#[test]
fn calls_of_several_operations_keep_within_the_limit() {
    let order = Order::Ascending;
    assert_within_limit("cumsum", |x| Ok(cumsum(x.flatten()?, 0)?.len()));
    assert_within_limit("sort", |x| Ok(sort(x, 0, order)?.len()));
    assert_within_limit("argsort", |x| Ok(argsort(x, 0, order)?.len()));
    assert_within_limit("argsort of a row", |x| {
        Ok(argsort(&x.flatten()?, 0, order)?.len())
    });
    assert_within_limit("sort_with_indices", |x| {
        Ok(2 * sort_with_indices(x, 0, order)?.0.len())
    });
    assert_within_limit("top_k", |x| Ok(2 * top_k(x, 10, 0, order)?.0.len()));
    assert_within_limit("extract", |x| Ok(extract(x, x.lt(0.5))?.len()));
    assert_within_limit("flatnonzero", |x| Ok(flatnonzero(x.lt(0.5))?.len()));
    assert_within_limit("flatnonzero of few", |x| Ok(flatnonzero(x.lt(0.01))?.len()));
    assert_within_limit("compact", |x| {
        let row = x.flatten()?;
        Ok(compact(&row, row.lt(0.5))?.0.len())
    });
    assert_within_limit("scatter_add", |x| {
        let indices = x.gpu().zeros::<u32>([SHAPE[0]])?;
        Ok(scatter_add(x, &indices, x, 0)?.len())
    });
    assert_within_limit("fft", |x| {
        Ok(fft(&x.reshape([4_096, 128, 2])?, [0, 1])?.len())
    });
}

#[test]
fn an_argsort_in_halves_sorts_each_line() -> Result<()> {
    let gpu = gpu();
    let keys = wgsure::random::uniform(&gpu, [4_099, 257], 2)?;
    let (_, expected) = sort_with_indices(&keys, 0, Order::Descending)?;
    assert!(argsort(&keys, 0, Order::Descending)?.to_vec()? == expected.to_vec()?);

    // One half of a single line's other axis is empty.
    let column = wgsure::random::uniform(&gpu, [1 << 20, 2], 3)?.slice_axis(1, ..1)?;
    let (_, expected) = sort_with_indices(&column, 0, Order::Ascending)?;
    assert!(argsort(&column, 0, Order::Ascending)?.to_vec()? == expected.to_vec()?);
    Ok(())
}
