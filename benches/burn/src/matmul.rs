//! The rows that are a GEMM or a GEMV.

use crate::measure::{Measurement, Random, measure};
use burn::tensor::{Device, Tensor};

/// The product of `A`, which is `m` by `k`, and `B`, which is `k` by `n`.
#[derive(Clone, Copy)]
pub struct Gemm {
    pub m: usize,
    pub k: usize,
    pub n: usize,
    /// Whether `A` is stored as its transpose.
    pub transpose_a: bool,
    /// Whether `B` is stored as its transpose.
    pub transpose_b: bool,
}

impl Gemm {
    pub fn cube(size: usize) -> Self {
        Self {
            m: size,
            k: size,
            n: size,
            transpose_a: false,
            transpose_b: false,
        }
    }

    pub fn with_a_transposed(mut self) -> Self {
        self.transpose_a = true;
        self
    }

    pub fn with_b_transposed(mut self) -> Self {
        self.transpose_b = true;
        self
    }

    pub fn measure(self, device: &Device) -> Measurement {
        let a = Matrix::random(device, self.m, self.k, self.transpose_a);
        let b = Matrix::random(device, self.k, self.n, self.transpose_b);
        let expected = |index: usize| {
            let row = index / self.n;
            let column = index % self.n;
            (0..self.k).map(|k| a.at(row, k) * b.at(k, column)).sum()
        };
        let left = a.tensor();
        let right = b.tensor();
        measure(device, || left.clone().matmul(right.clone()), expected)
    }
}

/// A random matrix, which may be stored as its transpose.
struct Matrix {
    stored: Random<2>,
    rows: usize,
    columns: usize,
    is_transposed: bool,
}

impl Matrix {
    fn random(device: &Device, rows: usize, columns: usize, is_transposed: bool) -> Self {
        let shape = if is_transposed {
            [columns, rows]
        } else {
            [rows, columns]
        };
        Self {
            stored: Random::new(device, shape),
            rows,
            columns,
            is_transposed,
        }
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        if self.is_transposed {
            self.stored.at(column * self.rows + row)
        } else {
            self.stored.at(row * self.columns + column)
        }
    }

    fn tensor(&self) -> Tensor<2> {
        let stored = self.stored.tensor.clone();
        if self.is_transposed {
            stored.transpose()
        } else {
            stored
        }
    }
}
