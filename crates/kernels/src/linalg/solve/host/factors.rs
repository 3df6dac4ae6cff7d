//! LU with partial pivoting and Cholesky's method, by recursion on halves of the columns (Toledo,
//! 1997).

use super::mixing::Mixing;
use super::triangular::{Columns, LEAF, middle_of, share_of_columns};
use crate::linalg::solve::Method;
use crate::linalg::solve::parallel::Threads;
use crate::linalg::solve::vectors::{dot, infinity_norm, subtract_multiple};
use crate::{Error, Result};
use std::ops::Range;

/// Balanced entries are 1 at most. In all but contrived matrices, those of U stay well below this
/// many times the number of unknowns.
const MAX_GROWTH_PER_UNKNOWN: f64 = 8.0;

/// A square matrix as `L U`. One array holds both, without the ones on the diagonal of L.
pub struct Factors {
    entries: Vec<f64>,
    /// Step `k` exchanged row `k` with this one.
    exchanges: Vec<usize>,
    /// What was done to the columns beforehand, if anything.
    mixing: Option<Mixing>,
}

impl Factors {
    /// Factorises a balanced matrix. If its entries grow so much that digits are lost, as those of
    /// Wilkinson's matrix do, it takes the matrix `again` and mixes its columns first.
    pub fn lu(
        matrix: Vec<f64>,
        unknowns: usize,
        threads: Threads,
        again: impl FnOnce() -> Vec<f64>,
    ) -> Result<Self> {
        let mut factors = Self::unfactorised(matrix, unknowns);
        let mut is_regular = factors.eliminate(Method::Lu, threads);
        if factors.has_grown() {
            factors.entries = again();
            let mixing = Mixing::new(unknowns);
            mixing.mix_columns(&mut factors.entries);
            factors.mixing = Some(mixing);
            is_regular = factors.eliminate(Method::Lu, threads);
            if factors.has_grown() {
                return Err(Error::Singular(
                    "elimination is unstable for this matrix; reorder its columns".into(),
                ));
            }
        }
        if !is_regular {
            return Err(Error::Singular("the matrix is singular".into()));
        }
        Ok(factors)
    }

    /// Factorises a symmetric matrix.
    pub fn cholesky(matrix: Vec<f64>, unknowns: usize, threads: Threads) -> Result<Self> {
        let mut factors = Self::unfactorised(matrix, unknowns);
        if !factors.eliminate(Method::Cholesky, threads) {
            return Err(Error::Singular(
                "the matrix is singular or not positive definite; try `solve`".into(),
            ));
        }
        Ok(factors)
    }

    fn unfactorised(entries: Vec<f64>, unknowns: usize) -> Self {
        Self {
            entries,
            exchanges: Vec::from_iter(0..unknowns),
            mixing: None,
        }
    }

    /// Returns false, and stops, at a pivot that `method` cannot take.
    fn eliminate(&mut self, method: Method, threads: Threads) -> bool {
        let rows = self.exchanges.len();
        let mut elimination = Elimination {
            method,
            threads,
            rows,
            exchanges: &mut self.exchanges,
        };
        elimination.factorise(0..rows, &mut self.entries)
    }

    fn has_grown(&self) -> bool {
        let most = MAX_GROWTH_PER_UNKNOWN * self.exchanges.len() as f64;
        let is_small = |all: bool, entry: &f64| all & (entry.abs() <= most);
        !self.entries.iter().fold(true, is_small)
    }

    fn columns(&self) -> Columns<'_> {
        Columns {
            entries: &self.entries,
            rows: self.exchanges.len(),
            first: 0,
        }
    }

    /// Replaces each column of `sides` by its solution.
    pub fn solve(&self, sides: &mut [f64]) {
        let unknowns = self.exchanges.len();
        exchange_rows(&self.exchanges, 0..unknowns, sides);
        self.columns().solve_lower(0..unknowns, sides);
        self.columns().solve_upper(0..unknowns, sides);
        if let Some(mixing) = &self.mixing {
            for side in sides.chunks_exact_mut(unknowns) {
                mixing.apply(side);
            }
        }
    }

    /// Does [`solve`](Self::solve) with the transposed matrix, for a few sides.
    pub fn solve_transposed(&self, sides: &mut [f64]) {
        let columns = self.columns();
        for side in sides.chunks_exact_mut(columns.rows) {
            if let Some(mixing) = &self.mixing {
                mixing.apply_transposed(side);
            }
            for k in 0..columns.rows {
                let column = columns.column(k);
                side[k] = (side[k] - dot(&column[..k], &side[..k])) / column[k];
            }
            for k in (0..columns.rows).rev() {
                side[k] -= dot(&columns.column(k)[k + 1..], &side[k + 1..]);
            }
            for (k, &other) in self.exchanges.iter().enumerate().rev() {
                side.swap(k, other);
            }
        }
    }
}

/// Repeats the exchanges of `steps` in each of `columns`.
fn exchange_rows(exchanges: &[usize], steps: Range<usize>, columns: &mut [f64]) {
    for column in columns.chunks_exact_mut(exchanges.len()) {
        for k in steps.clone() {
            column.swap(k, exchanges[k]);
        }
    }
}

/// A factorisation under way. Its methods take a range of steps, and the whole columns of these.
struct Elimination<'a> {
    method: Method,
    threads: Threads,
    rows: usize,
    exchanges: &'a mut [usize],
}

impl Elimination<'_> {
    fn factorise(&mut self, steps: Range<usize>, panel: &mut [f64]) -> bool {
        // In a short panel, a matrix product would cost more to set up than it saves.
        if steps.len() <= LEAF || self.rows - steps.start <= 4 * LEAF {
            return self.factorise_leaf(steps, panel);
        }
        let middle = middle_of(&steps);
        let (left, right) = panel.split_at_mut((middle - steps.start) * self.rows);
        if !self.factorise(steps.start..middle, left) {
            return false;
        }
        self.update(steps.start..middle, left, right);
        let is_regular = self.factorise(middle..steps.end, right);
        exchange_rows(self.exchanges, middle..steps.end, left);
        is_regular
    }

    /// Applies `steps`, which have factorised `left`, to the columns that follow it.
    fn update(&self, steps: Range<usize>, left: &[f64], right: &mut [f64]) {
        const MULTIPLY_ADDS_PER_NANOSECOND: usize = 16;
        let rows = self.rows;
        let left = Columns {
            entries: left,
            rows,
            first: steps.start,
        };
        let multiply_adds = steps.len() * right.len();
        let nanoseconds = multiply_adds / MULTIPLY_ADDS_PER_NANOSECOND;
        let share = share_of_columns(right.len() / rows);
        let shares = (steps.end..).step_by(share);
        let shares = shares.zip(right.chunks_mut(share * rows));
        let threads = self.threads.for_work(nanoseconds);
        threads.map(shares, |(first, columns)| match self.method {
            Method::Lu => {
                exchange_rows(self.exchanges, steps.clone(), columns);
                left.solve_lower(steps.clone(), columns);
                left.subtract_product(steps.end..rows, steps.clone(), columns);
            }
            Method::Cholesky => {
                for k in steps.clone() {
                    let lower = left.column(k);
                    for (column, entry) in columns.chunks_exact_mut(rows).zip(&lower[first..]) {
                        column[k] = lower[k] * entry;
                    }
                }
                left.subtract_product(first..rows, steps.clone(), columns);
            }
        });
    }

    fn factorise_leaf(&mut self, steps: Range<usize>, panel: &mut [f64]) -> bool {
        let rows = self.rows;
        for k in steps.clone() {
            let start = (k - steps.start) * rows;
            if self.method == Method::Lu {
                self.exchanges[k] = k + position_of_largest(&panel[start + k..start + rows]);
                exchange_rows(self.exchanges, k..k + 1, panel);
            }
            let (column, later) = panel[start..].split_at_mut(rows);
            let pivot = column[k];
            let is_usable = match self.method {
                Method::Lu => pivot != 0.0,
                Method::Cholesky => pivot > 0.0,
            };
            if !is_usable {
                return false;
            }
            let multipliers = &mut column[k + 1..];
            for multiplier in multipliers.iter_mut() {
                *multiplier /= pivot;
            }
            for (target, mirrored) in later.chunks_exact_mut(rows).zip(&*multipliers) {
                if self.method == Method::Cholesky {
                    target[k] = pivot * mirrored;
                }
                let upper = target[k];
                subtract_multiple(&mut target[k + 1..], upper, multipliers);
            }
        }
        true
    }
}

/// Returns the position of the first entry of the greatest magnitude.
fn position_of_largest(entries: &[f64]) -> usize {
    let largest = infinity_norm(entries);
    let position = entries.iter().position(|entry| entry.abs() == largest);
    position.unwrap_or(0)
}
