//! Terms that the library's larger kernels compute.

use super::{Norm, Op, Reduction, Term, patterns};
use crate::Result;
use crate::data::{DataType, shape};
use crate::error::ensure;

impl Term<'_> {
    /// Multiplies as NumPy's `matmul` does.
    pub fn matmul(self, right: Self) -> Result<Self> {
        right.require_type(self.data_type())?;
        ensure!(
            self.rank() > 0 && right.rank() > 0,
            Invalid,
            "a scalar is no matrix"
        );
        if right.rank() == 1 {
            let product = self.matmul(right.unsqueeze(1)?)?;
            return product.squeeze(product.rank() - 1);
        }
        if self.rank() == 1 {
            let product = self.unsqueeze(0)?.matmul(right)?;
            return product.squeeze(product.rank() - 2);
        }
        let (left_batch, &[rows, k]) = split_batch(self.shape());
        let (right_batch, &[right_k, columns]) = split_batch(right.shape());
        ensure!(
            k == right_k,
            Invalid,
            "cannot multiply {:?} by {:?}: the inner sizes differ",
            self.shape(),
            right.shape()
        );
        let shape = shape::joined(&[
            &shape::broadcast(left_batch, right_batch)?,
            &[rows, columns],
        ]);
        if k == 0 {
            return self.scalar(0.0)?.broadcast_to(&shape);
        }
        if !self.data_type().is_float() {
            let terms = self
                .unsqueeze(self.rank())?
                .mul(right.unsqueeze(right.rank() - 2)?)?;
            return terms
                .reduce(Reduction::Sum, &[terms.rank() - 2])?
                .reshape(&shape);
        }
        if let Some(attention) = patterns::attention(self, right)? {
            return Ok(attention);
        }
        let is_single = right_batch.iter().all(|&size| size == 1);
        let right = if is_single {
            right.reshape(&[k, columns])?
        } else {
            right
        };
        self.builder
            .push(Op::Matmul, &[self, right], self.data_type(), &shape)
    }

    pub fn softmax(self, axis: usize, is_logarithm: bool) -> Result<Self> {
        self.through_f32(|wide| {
            wide.moved(Op::Softmax { axis, is_logarithm }, &[wide], wide.shape())
        })
    }

    /// Divides each line along the last axis by its root mean square, after its mean is subtracted
    /// if it `is_centred`. It must be of f32.
    pub fn normalise(self, is_centred: bool, epsilon: f32) -> Result<Self> {
        ensure!(
            (0.0..f32::INFINITY).contains(&epsilon),
            Invalid,
            "epsilon must be finite and at least 0, not {epsilon}"
        );
        let norm = Norm {
            is_centred,
            epsilon,
            has_weight: false,
            has_bias: false,
        };
        self.builder
            .push(Op::Norm(norm), &[self], DataType::F32, self.shape())
    }
}

/// Returns the sizes of the batch and of the matrices. `shape` must have two axes.
pub(super) fn split_batch(shape: &[usize]) -> (&[usize], &[usize; 2]) {
    shape.split_last_chunk().expect("matrices have two axes")
}
