//! Substitution with a triangle of the factors. It halves the triangle again and again, so that
//! nearly all the work is in matrix products.

use crate::linalg::solve::vectors::subtract_multiple;
use nalgebra::{DMatrixView, DMatrixViewMut};
use std::ops::Range;

/// A triangle or a panel of up to this many columns is not halved.
pub const LEAF: usize = 8;
/// Fewer sides gain nothing from a matrix product.
const MIN_SIDES_OF_PRODUCT: usize = 6;

/// Returns how many of `columns` a thread should take at a time.
pub fn share_of_columns(columns: usize) -> usize {
    (columns / 32).clamp(64, 256).next_multiple_of(LEAF)
}

/// Returns the middle of `range`, at a whole number of leaves from its start.
pub fn middle_of(range: &Range<usize>) -> usize {
    range.start + (range.len() / 2).next_multiple_of(LEAF)
}

/// Whole columns of the factors, from the column `first` on. The sides that its methods take are
/// whole columns too.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    pub entries: &'a [f64],
    pub rows: usize,
    pub first: usize,
}

impl Columns<'_> {
    #[inline]
    pub fn column(&self, column: usize) -> &[f64] {
        &self.entries[(column - self.first) * self.rows..][..self.rows]
    }

    /// Solves for the rows of `sides` in `range`, with the part of L on that range.
    pub fn solve_lower(&self, range: Range<usize>, sides: &mut [f64]) {
        if self.should_halve(&range, sides) {
            let middle = middle_of(&range);
            self.solve_lower(range.start..middle, sides);
            self.subtract_product(middle..range.end, range.start..middle, sides);
            return self.solve_lower(middle..range.end, sides);
        }
        for k in range.clone() {
            let multipliers = &self.column(k)[k + 1..range.end];
            for side in sides.chunks_exact_mut(self.rows) {
                let known = side[k];
                subtract_multiple(&mut side[k + 1..range.end], known, multipliers);
            }
        }
    }

    /// Solves for the rows of `sides` in `range`, with the part of U on that range.
    pub fn solve_upper(&self, range: Range<usize>, sides: &mut [f64]) {
        if self.should_halve(&range, sides) {
            let middle = middle_of(&range);
            self.solve_upper(middle..range.end, sides);
            self.subtract_product(range.start..middle, middle..range.end, sides);
            return self.solve_upper(range.start..middle, sides);
        }
        for k in range.clone().rev() {
            let column = self.column(k);
            for side in sides.chunks_exact_mut(self.rows) {
                let known = side[k] / column[k];
                side[k] = known;
                subtract_multiple(&mut side[range.start..k], known, &column[range.start..k]);
            }
        }
    }

    fn should_halve(&self, range: &Range<usize>, sides: &[f64]) -> bool {
        range.len() > 2 * LEAF && sides.len() >= MIN_SIDES_OF_PRODUCT * self.rows
    }

    /// Subtracts from the rows `open` of `sides` the share of their rows `known`.
    pub fn subtract_product(&self, open: Range<usize>, known: Range<usize>, sides: &mut [f64]) {
        let entries = &self.entries[(known.start - self.first) * self.rows..];
        let columns = DMatrixView::from_slice(entries, self.rows, known.len());
        let block = columns.rows_range(open.clone());
        let count = sides.len() / self.rows;
        let mut sides = DMatrixViewMut::from_slice(sides, self.rows, count);
        let (mut open, known) = sides.rows_range_pair_mut(open, known);
        open.gemm(-1.0, &block, &known, 1.0);
    }
}
