//! The terms of matrix products.

/// Returns the products of the elements of `a` and `b`, pair by pair.
pub fn dot_terms(a: &[f32], b: &[f32]) -> impl Iterator<Item = f64> {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b))
}

/// A product of a `rows` by `k` matrix and a `k` by `columns` one. As in BLAS, the letters of a
/// constructor say whether each is stored as it is (`n`) or transposed (`t`).
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// The rows of the result.
    pub rows: usize,
    /// The terms of each sum.
    pub k: usize,
    /// The columns of the result.
    pub columns: usize,
    /// Whether the left matrix is stored transposed.
    pub transpose_a: bool,
    /// Whether the right matrix is stored transposed.
    pub transpose_b: bool,
}

impl Product {
    /// Describes `A B`.
    pub const fn nn(rows: usize, k: usize, columns: usize) -> Self {
        Self {
            rows,
            k,
            columns,
            transpose_a: false,
            transpose_b: false,
        }
    }

    /// Describes `AᵀB`.
    pub const fn tn(rows: usize, k: usize, columns: usize) -> Self {
        Self {
            transpose_a: true,
            ..Self::nn(rows, k, columns)
        }
    }

    /// Describes `A Bᵀ`.
    pub const fn nt(rows: usize, k: usize, columns: usize) -> Self {
        Self {
            transpose_b: true,
            ..Self::nn(rows, k, columns)
        }
    }

    /// Describes `AᵀBᵀ`.
    pub const fn tt(rows: usize, k: usize, columns: usize) -> Self {
        Self {
            transpose_b: true,
            ..Self::tn(rows, k, columns)
        }
    }

    /// Returns the shape in which the left matrix is stored.
    pub fn a_shape(self) -> [usize; 2] {
        if self.transpose_a {
            [self.k, self.rows]
        } else {
            [self.rows, self.k]
        }
    }

    /// Returns the shape in which the right matrix is stored.
    pub fn b_shape(self) -> [usize; 2] {
        if self.transpose_b {
            [self.columns, self.k]
        } else {
            [self.k, self.columns]
        }
    }

    /// Returns the number of elements of the result.
    pub fn outputs(self) -> usize {
        self.rows * self.columns
    }

    /// Returns the terms of the result's element at `index`.
    pub fn terms(self, a: &[f32], b: &[f32], index: usize) -> impl Iterator<Item = f64> {
        let row = index / self.columns;
        let column = index % self.columns;
        let a_start = if self.transpose_a { row } else { row * self.k };
        let a_step = if self.transpose_a { self.rows } else { 1 };
        let b_start = if self.transpose_b {
            column * self.k
        } else {
            column
        };
        let b_step = if self.transpose_b { 1 } else { self.columns };
        (0..self.k)
            .map(move |k| f64::from(a[a_start + k * a_step]) * f64::from(b[b_start + k * b_step]))
    }
}
