//! Running sums, products and extremes along one axis.
//!
//! Each takes a tensor or an [`Expr`], whose arithmetic runs within the scan. For the running
//! values from the far end, scan a [flipped](Tensor::flip) view and flip the result.

use crate::lines::{Combine, Lines, Operands, finished, split_of_views};
use crate::{Expr, Index, IntoExpr, Number, Result, Tensor};
use wgsure_plan::{Axis, Chain, Op, Operand, Plan, Profile, Slot, Split, TensorDesc, axis_of};
use wgsure_runtime::internal::{AnyExpr, AnyTensor};

/// Returns the sum of each value and those before it along `axis`.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
/// assert_eq!(wgsure::scan::cumsum(&x, 0)?.to_vec()?, [1, 2, 4, 6]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn cumsum<T: Number>(values: impl IntoExpr<T>, axis: impl Index) -> Result<Tensor<T>> {
    scan(&values.into_expr(), axis, Combine::Sum)
}

/// Returns the product of each value and those before it along `axis`.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[1, 2, 3, 4], [4])?;
/// assert_eq!(wgsure::scan::cumprod(&x, 0)?.to_vec()?, [1, 2, 6, 24]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn cumprod<T: Number>(values: impl IntoExpr<T>, axis: impl Index) -> Result<Tensor<T>> {
    scan(&values.into_expr(), axis, Combine::Product)
}

/// Returns the greatest value so far along `axis`. From a NaN on, that is NaN.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[1, 3, 2, 4], [4])?;
/// assert_eq!(wgsure::scan::cummax(&x, 0)?.to_vec()?, [1, 3, 3, 4]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn cummax<T: Number>(values: impl IntoExpr<T>, axis: impl Index) -> Result<Tensor<T>> {
    scan(&values.into_expr(), axis, Combine::Maximum)
}

/// Returns the least value so far along `axis`. From a NaN on, that is NaN.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[3, 1, 2, 0], [4])?;
/// assert_eq!(wgsure::scan::cummin(&x, 0)?.to_vec()?, [3, 1, 1, 0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn cummin<T: Number>(values: impl IntoExpr<T>, axis: impl Index) -> Result<Tensor<T>> {
    scan(&values.into_expr(), axis, Combine::Minimum)
}

fn scan<T: Number>(values: &Expr<T>, axis: impl Index, combine: Combine) -> Result<Tensor<T>> {
    // The carries take one of the storage buffers.
    let operands = Operands::new(values, Chain::MAX_INPUTS - 1)?;
    let op = ScanOp {
        chain: operands.chain.clone(),
        combine,
        axis: axis_of(operands.shape(), axis)?,
    };
    let output = TensorDesc::dense(op.chain.result_type(), operands.shape())?;
    if output.is_empty() || op.fits_bindings(&operands, &output) {
        return finished(&operands.execute(&op)?);
    }
    let output = AnyTensor::uninitialized(operands.gpu(), output)?;
    op.in_stretches(&operands, &output, None)?;
    finished(&output)
}

/// Its inputs are those of the chain, which have the shape of its output.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScanOp {
    pub chain: Chain,
    pub combine: Combine,
    pub axis: usize,
}

impl ScanOp {
    fn fits_bindings(&self, operands: &Operands, output: &TensorDesc) -> bool {
        let mut views = operands.descs().chain([output]);
        !views.any(|view| operands.needs_cut(view, self.axis..self.axis + 1))
    }

    /// Scans lines that are too long for a binding into `output`, a stretch at a time. `carry`
    /// holds the results just before them.
    fn in_stretches(
        &self,
        operands: &Operands,
        output: &AnyTensor,
        carry: Option<&AnyTensor>,
    ) -> Result<()> {
        if self.fits_bindings(operands, &output.desc().packed()) {
            let mut results = AnyExpr::of_tensor(&operands.execute(self)?);
            if let Some(carry) = carry {
                results = AnyExpr::apply(
                    self.combine.function(),
                    vec![AnyExpr::of_tensor(carry), results],
                )?;
            }
            return results.assign_to(output);
        }
        let length = operands.shape()[self.axis];
        let half = length / 2;
        let stretch = |range| output.viewed(output.desc().narrowed(self.axis, range));
        self.in_stretches(
            &operands.narrowed(self.axis, 0..half),
            &stretch(0..half),
            carry,
        )?;
        let carry =
            AnyExpr::of_tensor(&stretch(half - 1..half)).evaluate(output.desc().element())?;
        self.in_stretches(
            &operands.narrowed(self.axis, half..length),
            &stretch(half..length),
            Some(&carry),
        )
    }
}

impl Op for ScanOp {
    type Params = ();
    const TAKES_VIEWS: bool = true;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        Ok(vec![
            inputs[0].packed().with_element(self.chain.result_type()),
        ])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let axis_of = |dimension| {
            if dimension == self.axis {
                Axis::whole("line")
            } else {
                Axis::parallel("other").numbered(dimension)
            }
        };
        let mut output = Operand::packed(outputs[0].clone());
        for dimension in 0..outputs[0].shape().len() {
            output = output.along(dimension, axis_of(dimension));
        }
        Ok(split_of_views(inputs, axis_of).output(output))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        _: &[TensorDesc],
        device: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let axes = self.axis..self.axis + 1;
        let lines = Lines::of_inputs(device, inputs, axes, &self.chain, self.combine);
        let mut plan = Plan::new();
        lines.scan_in_tiles(&mut plan, device, Slot::Output(0));
        Ok(plan)
    }
}
