//! Products of any rank, and of views, as products of one batch of matrices.

use super::Matmul;
use crate::fused::{self, Call};
use crate::{Error, Float, Result, Tensor};
use wgsure_plan::broadcast_shapes;
use wgsure_runtime::internal::{desc, output};

/// The operands of a product as batches of matrices, with no transposes left to apply.
struct Operands<T> {
    left: Tensor<T>,
    right: Tensor<T>,
    /// The shape of the result, with both of the axes of its matrices.
    full_shape: Vec<usize>,
    /// The same without the axis that a vector lacks.
    shape: Vec<usize>,
}

impl<T: Float> Operands<T> {
    fn new(a: &Tensor<T>, b: &Tensor<T>, options: &Matmul<'_>) -> Result<Self> {
        let as_matrices =
            |operand: &Tensor<T>, is_transposed: bool, new_axis: usize| match operand.shape() {
                [] => Err(Error::Shape(
                    "a matrix must have at least one axis; multiply by a scalar with `*`".into(),
                )),
                [_] => operand.unsqueeze(new_axis),
                _ if is_transposed => operand.t(),
                shape => operand.reshape(shape),
            };
        let left = as_matrices(a, options.transpose_a, 0)?;
        let right = as_matrices(b, options.transpose_b, 1)?;
        let (left_batch, &[rows, left_k]) = split_batch(&left);
        let (right_batch, &[right_k, columns]) = split_batch(&right);
        let batch = broadcast_shapes(left_batch, right_batch)
            .ok()
            .filter(|_| left_k == right_k);
        let Some(batch) = batch else {
            return Err(Error::Shape(format!(
                "cannot multiply {:?} by {:?}, after any transposes: the inner sizes must agree, and the batch sizes broadcast",
                left.shape(),
                right.shape()
            )));
        };
        let mut shape = batch.clone();
        shape.extend((a.shape().len() > 1).then_some(rows));
        shape.extend((b.shape().len() > 1).then_some(columns));
        let full_shape = [batch, vec![rows, columns]].concat();
        Ok(Self {
            left,
            right,
            full_shape,
            shape,
        })
    }

    /// Writes the result to `c`, which is contiguous and has its shape.
    fn record(&self, options: &Matmul<'_>, c: &mut Tensor<T>) -> Result<()> {
        if c.is_empty() {
            return Ok(());
        }
        let matrices = c.reshape(&self.full_shape)?;
        let (batch, &[rows, columns]) = split_batch(&matrices);
        let count: usize = batch.iter().product();
        // An operand that only some axes of the batch repeat has to be copied out to all of them.
        // Where that would take too much memory, each index of the first such axis is a product of
        // its own.
        let room = self.left.len() + self.right.len() + matrices.len();
        let is_too_large = |operand: &Tensor<T>| {
            let (own_batch, matrix) = split_batch(operand);
            own_batch.iter().any(|&size| size > 1) && count * matrix[0] * matrix[1] > room
        };
        if is_too_large(&self.left) || is_too_large(&self.right) {
            self.record_each_slice(options, &matrices)?;
            return options
                .epilogue
                .map_or(Ok(()), |epilogue| fused::apply(epilogue, &self.shape, c));
        }

        let (left, transpose_a) = as_one_batch(&self.left, batch)?;
        let (right, transpose_b) = as_one_batch(&self.right, batch)?;
        let plain = options.transpose_a(transpose_a).transpose_b(transpose_b);
        let op = plain.op(&left, &right);
        let call = Call {
            op,
            inputs: plain.inputs(&left, &right).collect(),
            scalars: plain.scalars(),
            old_output: op.old_output,
        };
        let flat_shape = [count, rows, columns];
        let mut flat = matrices.reshape(&flat_shape[usize::from(count == 1)..])?;
        call.record(options.epilogue, &self.shape, &mut flat)
    }

    fn record_each_slice(&self, options: &Matmul<'_>, matrices: &Tensor<T>) -> Result<()> {
        let plain = Matmul {
            epilogue: None,
            ..options.transpose_a(false).transpose_b(false)
        };
        let rank = self.full_shape.len();
        for index in 0..self.full_shape[0] {
            let slice_of = |operand: &Tensor<T>| match operand.shape() {
                shape if shape.len() < rank => operand.reshape(shape),
                shape => operand.slice_axis(0, index.min(shape[0] - 1)),
            };
            product_into(
                &slice_of(&self.left)?,
                &slice_of(&self.right)?,
                &plain,
                &mut matrices.slice_axis(0, index)?,
            )?;
        }
        Ok(())
    }
}

fn split_batch<T: Float>(matrices: &Tensor<T>) -> (&[usize], &[usize; 2]) {
    matrices
        .shape()
        .split_last_chunk()
        .expect("matrices have two axes")
}

/// Returns `operand` as one matrix, or as one for each index of `batch`, and tells whether those
/// are its transposes. The kernels read either, so a transposed view needs no copy.
fn as_one_batch<T: Float>(operand: &Tensor<T>, batch: &[usize]) -> Result<(Tensor<T>, bool)> {
    let is_transposed = !operand.is_contiguous() && operand.t()?.is_contiguous();
    let stored = if is_transposed {
        operand.t()?
    } else {
        operand.view()
    };
    let (own_batch, &[rows, columns]) = split_batch(&stored);
    let matrices = if own_batch.iter().all(|&size| size == 1) {
        stored.reshape([rows, columns])?
    } else {
        let count = batch.iter().product();
        stored
            .broadcast_to([batch, &[rows, columns]].concat())?
            .reshape([count, rows, columns])?
    };
    Ok((matrices, is_transposed))
}

pub fn product<T: Float>(a: &Tensor<T>, b: &Tensor<T>, options: &Matmul<'_>) -> Result<Tensor<T>> {
    let operands = Operands::new(a, b, options)?;
    let mut c = output(a.gpu(), &operands.shape)?;
    operands.record(options, &mut c)?;
    Ok(c)
}

pub fn product_into<T: Float>(
    a: &Tensor<T>,
    b: &Tensor<T>,
    options: &Matmul<'_>,
    c: &mut Tensor<T>,
) -> Result<()> {
    let operands = Operands::new(a, b, options)?;
    desc(c).require_shape("the output", &operands.shape)?;
    if c.is_contiguous() {
        return operands.record(options, c);
    }
    let mut copy = c.copy()?;
    operands.record(options, &mut copy)?;
    c.assign(copy)
}
