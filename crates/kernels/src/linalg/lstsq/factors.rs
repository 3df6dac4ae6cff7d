//! The normal equations, factorised in double-double arithmetic.

use super::norm::two_norm;
use crate::linalg::double_double::DoubleDouble;
use crate::{Error, Result};
use std::ops::Range;
use wgsure_runtime::internal::{map_in_parallel, map_in_pipeline};

/// Past this, rounding the data to f64 can cost the sixth digit of the coefficients.
const MAX_CONDITION: f64 = 1e10;
/// A column this near to the span of the others, relative to its length, lies in it but for
/// rounding.
pub const COLLINEAR: f64 = 1e-14;
/// A column that gives less than this share of a collinear column's length is not named with it.
const LEAST_CONTRIBUTION: f64 = 1e-7;
/// A thread takes this many rows of a matrix at a time.
const BLOCK_ROWS: usize = 8;
/// A matrix of up to this size is done before other threads could start.
const MAX_SERIAL_SIZE: usize = 96;

/// The factors of `gram = Uᵀ D U`, with `U` unit upper triangular. The last row and column are the
/// response's.
pub struct Factors {
    /// The rows of `U`, each from its diagonal on, and with `D` in place of that.
    upper: Vec<Vec<DoubleDouble>>,
    /// The 2-norm of each column.
    pub lengths: Vec<f64>,
}

/// How much the data's errors can grow in the fit.
pub struct Conditioning {
    /// The condition number of `X` with its columns scaled to unit length.
    pub condition_number: f64,
    /// How far each coefficient can move when the response moves by a vector of length 1. These are
    /// the roots of the diagonal of the inverse of `XᵀX`.
    pub sensitivities: Vec<f64>,
}

/// A row, from its diagonal on, out of which all the earlier ones have been taken.
struct PivotRow {
    /// The row of `D U`.
    values: Vec<DoubleDouble>,
    /// The row of [`Factors::upper`].
    ratios: Vec<DoubleDouble>,
}

impl PivotRow {
    fn new(values: Vec<DoubleDouble>) -> Self {
        let pivot = values[0];
        let ratios = values[1..].iter().map(|&value| value / pivot);
        let ratios = [pivot].into_iter().chain(ratios).collect();
        Self { values, ratios }
    }

    /// Takes it out of each of the later `rows`.
    fn eliminate_from(&self, rows: &mut [Vec<DoubleDouble>]) {
        for row in rows {
            let diagonal = self.values.len() - row.len();
            self.ratios[diagonal].subtract_multiples(&self.values[diagonal..], row);
        }
    }
}

/// Cuts the rows of a matrix into the tasks of threads. No result depends on the cuts.
fn blocks(size: usize) -> Vec<Range<usize>> {
    let rows = if size > MAX_SERIAL_SIZE {
        BLOCK_ROWS
    } else {
        size
    };
    let starts = (0..size).step_by(rows);
    starts.map(|start| start..size.min(start + rows)).collect()
}

impl Factors {
    /// Factorises `gram`, whose rows each start at the diagonal. Collinear columns are an error.
    pub fn of(gram: &[Vec<DoubleDouble>]) -> Result<Self> {
        let blocks = map_in_pipeline(&blocks(gram.len()), |block, earlier_blocks| {
            let mut rows = gram[block.clone()].to_vec();
            // With `flatten`, type inference does not end on macOS, where objc2 is in the build.
            for earlier in earlier_blocks.flat_map(Vec::as_slice) {
                PivotRow::eliminate_from(earlier, &mut rows);
            }
            let mut pivot_rows = Vec::new();
            while !rows.is_empty() {
                let pivot_row = PivotRow::new(rows.remove(0));
                pivot_row.eliminate_from(&mut rows);
                pivot_rows.push(pivot_row);
            }
            pivot_rows
        });
        let factors = Self {
            upper: blocks.into_iter().flatten().map(|row| row.ratios).collect(),
            lengths: gram.iter().map(|row| row[0].rounded().sqrt()).collect(),
        };
        // The rows behind a pivot that is too small mean nothing, and the error uses none of them.
        for j in 0..factors.columns() {
            let least_pivot = (COLLINEAR * factors.lengths[j]).powi(2);
            if factors.at(j, j).rounded() <= least_pivot {
                return Err(Error::collinear(factors.collinear_with(j)));
            }
        }
        Ok(factors)
    }

    /// Returns the number of columns of `X`.
    fn columns(&self) -> usize {
        self.upper.len() - 1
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
        self.upper[row][column - row]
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

    /// Returns the squared length of `X weights`, after any part along the column `without` has
    /// been taken out of it.
    pub fn squares_of_combination(&self, weights: &[DoubleDouble], without: Option<usize>) -> f64 {
        // `X` is `√D U` in an orthonormal basis, so lengths and angles can be measured on that.
        let times_upper = |weights: &[DoubleDouble]| {
            let element =
                |i: usize| weights[i] + DoubleDouble::dot(&self.upper[i][1..], &weights[i + 1..]);
            Vec::from_iter((0..weights.len()).map(element))
        };
        let inner_product = |left: &[DoubleDouble], right: &[DoubleDouble]| {
            let terms = (0..left.len()).map(|i| self.at(i, i) * left[i] * right[i]);
            terms.fold(DoubleDouble::default(), |sum, term| sum + term)
        };
        let mut combination = times_upper(weights);
        if let Some(column) = without {
            let mut unit = vec![DoubleDouble::default(); weights.len()];
            unit[column] = 1.0.into();
            let direction = times_upper(&unit);
            // The column's own weight could only leave rounding errors behind.
            let mut others = weights.to_vec();
            others[column] = DoubleDouble::default();
            combination = times_upper(&others);
            let along = inner_product(&combination, &direction);
            let share = along / inner_product(&direction, &direction);
            share.subtract_multiples(&direction, &mut combination);
        }
        inner_product(&combination, &combination).rounded()
    }

    /// Returns the conditioning. A condition number that is too large is an error.
    pub fn conditioning(&self) -> Result<Conditioning> {
        // With `R = √D U`, `XᵀX` is `RᵀR`, so `R` has the singular values of `X`.
        let roots = Vec::from_iter((0..self.columns()).map(|j| self.pivot(j).sqrt()));
        let inverse_blocks = map_in_parallel(&blocks(self.columns()), |block| {
            Vec::from_iter(block.clone().map(|i| self.row_of_inverse(i, &roots)))
        });
        let mut sensitivities = Vec::new();
        let mut scaled = Vec::new();
        let mut scaled_inverse = Vec::new();
        for (i, row) in inverse_blocks.into_iter().flatten().enumerate() {
            sensitivities.push(row.iter().map(|value| value * value).sum::<f64>().sqrt());
            scaled_inverse.push(row.iter().map(|value| value * self.lengths[i]).collect());
            let unit = |j| if j == i { 1.0 } else { self.at(i, j).rounded() };
            let elements = (i..self.columns()).map(|j| roots[i] * unit(j) / self.lengths[j]);
            scaled.push(elements.collect());
        }
        let condition_number = (two_norm(&scaled) * two_norm(&scaled_inverse)).max(1.0);
        if condition_number > MAX_CONDITION {
            return Err(Error::Singular(format!(
                "the problem is too ill-conditioned for six digits (condition number {condition_number:.1e}); \
                 centre the columns, or drop one of those that are nearly collinear"
            )));
        }
        Ok(Conditioning {
            condition_number,
            sensitivities,
        })
    }

    /// Returns row `i` of the inverse of `√D U`, from its diagonal on. `roots` are those of `D`.
    fn row_of_inverse(&self, i: usize, roots: &[f64]) -> Vec<f64> {
        let mut row = vec![DoubleDouble::default(); self.columns() - i];
        row[0] = 1.0.into();
        for j in i..self.columns() {
            let (solved, rest) = row.split_at_mut(j - i + 1);
            solved[j - i].subtract_multiples(&self.upper[j][1..], rest);
        }
        let elements = row.iter().zip(&roots[i..]);
        elements
            .map(|(value, root)| value.rounded() / root)
            .collect()
    }
}
