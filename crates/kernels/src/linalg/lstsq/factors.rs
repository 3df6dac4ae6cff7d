//! The normal equations, factorised in double-double arithmetic.

use crate::linalg::double_double::DoubleDouble;
use crate::{Error, Result};
use nalgebra::DMatrix;
use std::cmp::Ordering;

/// Past this, rounding the data to f64 can cost the sixth digit of the coefficients.
const MAX_CONDITION: f64 = 1e10;
/// A column this near to the span of the others, relative to its length, lies in it but for
/// rounding.
const COLLINEAR: f64 = 1e-14;
/// A column that gives less than this share of a collinear column's length is not named with it.
const LEAST_CONTRIBUTION: f64 = 1e-7;

/// The factors of `gram = Uᵀ D U`, with `U` unit upper triangular. The last row and column are the
/// response's.
pub struct Factors {
    /// The matrix `U`, row-major, with `D` in place of its diagonal.
    upper: Vec<DoubleDouble>,
    size: usize,
    /// The 2-norm of each column.
    pub lengths: Vec<f64>,
}

impl Factors {
    /// Factorises `gram`, which is `size` by `size`. Collinear columns are an error.
    pub fn of(gram: Vec<DoubleDouble>, size: usize) -> Result<Self> {
        let lengths = (0..size)
            .map(|j| gram[j * size + j].rounded().sqrt())
            .collect();
        let mut factors = Self {
            upper: gram,
            size,
            lengths,
        };
        for j in 0..size - 1 {
            let least_pivot = (COLLINEAR * factors.lengths[j]).powi(2);
            if factors.at(j, j).rounded() <= least_pivot {
                return Err(Error::collinear(factors.collinear_with(j)));
            }
            factors.eliminate(j);
        }
        Ok(factors)
    }

    /// Takes column `j` out of those after it, and leaves row `j` of `U` in its place.
    fn eliminate(&mut self, j: usize) {
        let size = self.size;
        let pivot = self.at(j, j);
        for i in j + 1..size {
            let ratio = self.at(j, i) / pivot;
            for k in i..size {
                self.upper[i * size + k] = self.at(i, k) - ratio * self.at(j, k);
            }
            self.upper[j * size + i] = ratio;
        }
    }

    /// Returns the earlier columns that column `j` is a combination of, and then `j` itself.
    fn collinear_with(&self, j: usize) -> Vec<usize> {
        let mut columns = Vec::new();
        for (i, weight) in self.regress(j).into_iter().enumerate() {
            let contribution = weight.rounded().abs() * self.lengths[i];
            if contribution > LEAST_CONTRIBUTION * self.lengths[j] {
                columns.push(i);
            }
        }
        columns.push(j);
        columns
    }

    fn at(&self, row: usize, column: usize) -> DoubleDouble {
        self.upper[row * self.size + column]
    }

    /// Returns the squared distance of column `j` from the span of those before it.
    pub fn pivot(&self, j: usize) -> f64 {
        self.at(j, j).rounded().max(0.0)
    }

    /// Solves `U w = side`, with as many rows and columns of `U` as `side` is long.
    fn back_substitute(&self, mut side: Vec<DoubleDouble>) -> Vec<DoubleDouble> {
        for i in (0..side.len()).rev() {
            for k in i + 1..side.len() {
                side[i] = side[i] - self.at(i, k) * side[k];
            }
        }
        side
    }

    /// Returns the coefficients of column `j` on those before it. Negated, they are column `j` of
    /// the inverse of `U`.
    pub fn regress(&self, j: usize) -> Vec<DoubleDouble> {
        self.back_substitute((0..j).map(|i| self.at(i, j)).collect())
    }

    /// Solves `XᵀX w = side`.
    pub fn solve(&self, side: &[DoubleDouble]) -> Vec<DoubleDouble> {
        let mut side = side.to_vec();
        for i in 0..side.len() {
            for k in i + 1..side.len() {
                side[k] = side[k] - self.at(i, k) * side[i];
            }
            side[i] = side[i] / self.at(i, i);
        }
        self.back_substitute(side)
    }

    /// Returns the condition number of `X` with its columns scaled to unit length. One that is too
    /// large is an error.
    pub fn condition_number(&self) -> Result<f64> {
        let columns = self.size - 1;
        let triangle = DMatrix::from_fn(columns, columns, |i, j| match i.cmp(&j) {
            Ordering::Less => self.pivot(i).sqrt() * self.at(i, j).rounded() / self.lengths[j],
            Ordering::Equal => self.pivot(i).sqrt() / self.lengths[j],
            Ordering::Greater => 0.0,
        });
        let singular_values = triangle.singular_values();
        let condition_number = singular_values.max() / singular_values.min();
        if condition_number > MAX_CONDITION {
            return Err(Error::Singular(format!(
                "the problem is too ill-conditioned for six digits (condition number {condition_number:.1e}); \
                 centre the columns, or drop one of those that are nearly collinear"
            )));
        }
        Ok(condition_number)
    }

    /// Returns how far each coefficient can move when the response moves by a vector of length 1.
    /// These are the roots of the diagonal of the inverse of `XᵀX`.
    pub fn sensitivities(&self) -> Vec<f64> {
        let mut variances = Vec::new();
        for j in 0..self.size - 1 {
            for (variance, weight) in variances.iter_mut().zip(self.regress(j)) {
                *variance += weight.rounded().powi(2) / self.pivot(j);
            }
            variances.push(1.0 / self.pivot(j));
        }
        variances.into_iter().map(f64::sqrt).collect()
    }
}
