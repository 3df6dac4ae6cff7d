//! Operations on each element alone.

use crate::shaders::{self, chunk_width, wgsl};
use crate::{Element, Error, Result, Tensor};
use std::ops::Range;
use wgsure_runtime::internal::output;
use wgsure_runtime::plan::{Piece, Plan, Region, Slot, remembered, run_in_pieces};

const THREADS: usize = 256;

/// `p0 - y / p1 - p2` for each `y`.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let y = gpu.tensor(&[2.0, 4.0], [2])?;
/// assert_eq!(wgsure::elementwise::affine(&y, [10.0, 2.0, 1.0])?.to_vec()?, [8.0, 7.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn affine(y: &Tensor, parameters: [f32; 3]) -> Result<Tensor> {
    // WGSL promises nothing of a division by anything else.
    let divisors = f32::MIN_POSITIVE..=f32::MIN_POSITIVE.recip();
    if !parameters.iter().all(|value| value.is_finite()) || !divisors.contains(&parameters[1].abs())
    {
        return Err(Error::Argument(format!(
            "the parameters {parameters:?} must be finite, and the size of the divisor p1 within {divisors:?}"
        )));
    }
    let result = output(y.gpu(), y.shape())?;
    run_in_pieces((&result).into(), [y.len()], ([&[0]], &[0]), |[part]| {
        let source = (part.len(), parameters.map(f32::to_bits));
        Ok(Piece(
            remembered(y.gpu(), source, |&(length, _)| {
                Ok(affine_plan(length, parameters))
            })?,
            [Region::from(y).span(part.clone())],
            Region::from(&result).span(part),
        ))
    })?;
    Ok(result)
}

pub(crate) fn affine_plan(length: usize, [p0, p1, p2]: [f32; 3]) -> Plan {
    let width = chunk_width(&[length]);
    let step = shaders::step(
        wgsl!("elementwise/affine.wgsl"),
        [(length / width).div_ceil(THREADS), 1, 1],
    )
    .with(shaders::chunks(width))
    .size("chunks", length / width)
    .float("p0", p0)
    .float("p1", p1)
    .float("p2", p2)
    .bind("input", Slot::Input(0))
    .bind("output", Slot::Output);
    step.into()
}

/// The elements of `values`, taken as one row, at `indices`, bit for bit and in the shape of `indices`.
///
/// An index out of range is an [`Error::Element`] when the result, or anything computed from it, is read.
///
/// ```
/// use wgsure::elementwise::gather;
///
/// let gpu = wgsure::Gpu::new()?;
/// let values = gpu.tensor(&[0.1f64, 0.2, 0.3], [3])?;
/// assert_eq!(gather(&values, &gpu.tensor(&[2, 0], [2])?)?.to_vec()?, [0.3, 0.1]);
///
/// let error = gather(&values, &gpu.tensor(&[2, 3], [2])?)?.to_vec().unwrap_err();
/// assert!(matches!(error, wgsure::Error::Element { position: 1, .. }));
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn gather<T: Element>(values: &Tensor<T>, indices: &Tensor<u32>) -> Result<Tensor<T>> {
    let result = output(values.gpu(), indices.shape())?;
    run_in_pieces(
        (&result).into(),
        [values.len(), indices.len()],
        ([&[0], &[1]], &[1]),
        |[window, part]| {
            let mut plan =
                gather_plan(values.len(), window.clone(), part.len(), size_of::<T>() / 4)
                    .reporting("an index of `gather` is out of range", part.start);
            plan.reads_output = window.start > 0;
            Ok(Piece(
                plan.into(),
                [
                    Region::from(values).span(window),
                    Region::from(indices).span(part.clone()),
                ],
                Region::from(&result).span(part),
            ))
        },
    )?;
    Ok(result)
}

/// It moves those of the values that lie in `window`, which is all that input 0 holds.
pub(crate) fn gather_plan(
    values: usize,
    window: Range<usize>,
    indices: usize,
    words: usize,
) -> Plan {
    let step = shaders::step(
        wgsl!("elementwise/gather.wgsl"),
        [indices.div_ceil(THREADS), 1, 1],
    )
    .constant("WORDS", words)
    .size("value_count", values)
    .word("first_value", window.start as u32)
    .size("window", window.len())
    .size("index_count", indices)
    .bind("values", Slot::Input(0))
    .bind("indices", Slot::Input(1))
    .bind("output", Slot::Output)
    .bind("first_failure", Slot::Status);
    step.into()
}
