//! Finds the columns that hold one value in every row, such as an intercept's.

use super::block::Block;

/// Which of the given columns vary, the response included. Rows of weight 0 do not count.
#[derive(Default)]
pub struct Variation {
    first_row: Vec<f64>,
    varies: Vec<bool>,
}

/// A predictor with one value in every row, which is not 0.
#[derive(Clone, Copy)]
pub struct Constant {
    pub column: usize,
    pub value: f64,
}

impl Variation {
    pub fn add(&mut self, block: &Block) {
        for row in (0..block.rows()).filter(|&row| block.counts(row)) {
            if self.first_row.is_empty() {
                let values = (0..=block.columns).map(|column| block.given(row, column));
                self.first_row = values.collect();
                self.varies = vec![false; block.columns + 1];
            }
            for (column, varies) in self.varies.iter_mut().enumerate() {
                *varies |= block.given(row, column) != self.first_row[column];
            }
        }
    }

    /// Returns the first constant predictor.
    pub fn constant(&self) -> Option<Constant> {
        let (_, predictors) = self.first_row.split_last()?;
        let is_constant = |&column: &usize| !self.varies[column] && predictors[column] != 0.0;
        let column = (0..predictors.len()).find(is_constant)?;
        Some(Constant {
            column,
            value: predictors[column],
        })
    }

    pub fn response_varies(&self) -> bool {
        self.varies.last() == Some(&true)
    }
}
