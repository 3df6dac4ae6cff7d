//! The normal equations, factorised in double-double arithmetic.

use crate::linalg::wide::Wide;
use crate::{Error, Result};
use nalgebra::DMatrix;
use std::cmp::Ordering;

/// Past this, rounding the data to f64 can cost the sixth digit of the coefficients.
const MAX_CONDITION: f64 = 1e10;
/// A column this near to the span of the others, relative to its length, lies in it but for rounding.
const COLLINEAR: f64 = 1e-14;

/// `gram = Uᵀ D U`, with `U` unit upper triangular. The last row and column are the response's.
pub struct Factors {
    /// Row-major; `D` lies on the diagonal.
    upper: Vec<Wide>,
    size: usize,
    /// The 2-norm of each column.
    pub lengths: Vec<f64>,
}

impl Factors {
    pub fn of(gram: Vec<Wide>, size: usize) -> Result<Self> {
        let lengths = (0..size)
            .map(|j| gram[j * size + j].rounded().sqrt())
            .collect();
        let mut factors = Self {
            upper: gram,
            size,
            lengths,
        };
        for j in 0..size - 1 {
            let pivot = factors.at(j, j);
            if pivot.rounded() <= (COLLINEAR * factors.lengths[j]).powi(2) {
                let matters = |&(i, weight): &(usize, &Wide)| {
                    weight.rounded().abs() * factors.lengths[i] > 1e-7 * factors.lengths[j]
                };
                return Err(Error::collinear(
                    factors
                        .regress(j)
                        .iter()
                        .enumerate()
                        .filter(matters)
                        .map(|(i, _)| i)
                        .chain([j])
                        .collect(),
                ));
            }
            for i in j + 1..size {
                let ratio = factors.at(j, i) / pivot;
                for k in i..size {
                    factors.upper[i * size + k] = factors.at(i, k) - ratio * factors.at(j, k);
                }
                factors.upper[j * size + i] = ratio;
            }
        }
        Ok(factors)
    }

    fn at(&self, row: usize, column: usize) -> Wide {
        self.upper[row * self.size + column]
    }

    /// The squared distance of column `j` from the span of those before it.
    pub fn pivot(&self, j: usize) -> f64 {
        self.at(j, j).rounded().max(0.0)
    }

    /// Solves `U w = side`, with as many rows and columns of `U` as `side` is long.
    fn back_substitute(&self, mut side: Vec<Wide>) -> Vec<Wide> {
        for i in (0..side.len()).rev() {
            for k in i + 1..side.len() {
                side[i] = side[i] - self.at(i, k) * side[k];
            }
        }
        side
    }

    /// The coefficients of column `j` on those before it. Negated, they are column `j` of the inverse of `U`.
    pub fn regress(&self, j: usize) -> Vec<Wide> {
        self.back_substitute((0..j).map(|i| self.at(i, j)).collect())
    }

    /// Solves `XᵀX w = side`.
    pub fn solve(&self, side: &[Wide]) -> Vec<Wide> {
        let mut side = side.to_vec();
        for i in 0..side.len() {
            for k in i + 1..side.len() {
                side[k] = side[k] - self.at(i, k) * side[i];
            }
            side[i] = side[i] / self.at(i, i);
        }
        self.back_substitute(side)
    }

    /// Of `X` with its columns scaled to unit length. One that is too large is an error.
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
            let advice = "centre the columns, or drop one of those that are nearly collinear";
            return Err(Error::Singular(format!(
                "the problem is too ill-conditioned for six digits (condition number {condition_number:.1e}); {advice}"
            )));
        }
        Ok(condition_number)
    }

    /// How far each coefficient can move when the response moves by a vector of length 1. These are the
    /// roots of the diagonal of the inverse of `XᵀX`.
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
