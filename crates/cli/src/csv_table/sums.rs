//! Tells whether a row holds the sums or the means of others, as a spreadsheet rounds them.

/// The relative error that a sum may have, since a spreadsheet adds the exact values and saves them
/// rounded.
const ROUNDING: f64 = 2e-3;
/// The fewest terms of a sum. A value is too often the sum of fewer by chance.
const MIN_TERMS: usize = 3;

/// The sums of some rows, column by column.
#[derive(Clone)]
pub struct Sums {
    sums: Vec<f64>,
    /// The number of values other than 0 in each sum.
    terms: Vec<usize>,
    rows: usize,
}

impl Sums {
    pub fn new(width: usize) -> Self {
        Self {
            sums: vec![0.0; width],
            terms: vec![0; width],
            rows: 0,
        }
    }

    pub fn add(&mut self, values: &[f64]) {
        for (column, &value) in values.iter().enumerate() {
            self.sums[column] += value;
            self.terms[column] += usize::from(value != 0.0);
        }
        self.rows += 1;
    }

    fn without(&self, values: &[f64]) -> Self {
        let mut others = self.clone();
        for (column, &value) in values.iter().enumerate() {
            others.sums[column] -= value;
            others.terms[column] -= usize::from(value != 0.0);
        }
        others.rows -= 1;
        others
    }

    /// Returns whether the row holds the sum of one column. Centred columns add up to 0, so a 0
    /// shows nothing.
    fn has_sum_in(&self, column: usize, values: &[f64]) -> bool {
        values[column] != 0.0 && is_rounding_of(values[column], self.sums[column])
    }

    /// Returns whether the row holds the sums of the response and of most columns. Rates and years
    /// are not added up.
    pub fn has_sum(&self, values: &[f64], response: usize) -> bool {
        let is_sum =
            |column: usize| self.terms[column] >= MIN_TERMS && self.has_sum_in(column, values);
        if !is_sum(response) {
            return false;
        }
        let summed_columns = (0..values.len()).filter(|&column| is_sum(column)).count();
        2 * summed_columns > values.len()
    }

    /// Returns whether the row holds the sum of several responses, whatever else it holds.
    pub fn has_sum_of_responses(&self, values: &[f64], response: usize) -> bool {
        self.terms[response] > 1 && self.has_sum_in(response, values)
    }

    /// Returns whether the row, which is one of those added, holds the sums of the others.
    pub fn has_sum_of_others(&self, values: &[f64], response: usize) -> bool {
        // The first test spares nearly every row the copy of the sums.
        is_rounding_of(values[response], self.sums[response] - values[response])
            && self.without(values).has_sum(values, response)
    }

    /// Returns whether the row holds the mean of every column.
    pub fn has_mean(&self, values: &[f64]) -> bool {
        let is_mean =
            |column: usize| is_rounding_of(values[column], self.sums[column] / self.rows as f64);
        self.rows >= MIN_TERMS && (0..values.len()).all(is_mean)
    }
}

/// Returns whether `value` is near to `exact`, or is `exact` rounded to at most three decimals.
fn is_rounding_of(value: f64, exact: f64) -> bool {
    const SCALES: [f64; 4] = [1.0, 1e1, 1e2, 1e3];
    let error = (value - exact).abs();
    if error <= ROUNDING * value.abs() {
        return true;
    }
    let rounds_to_value = |scale: &f64| (exact * scale).round() / scale == value;
    error <= 0.5 && value != 0.0 && SCALES.iter().any(rounds_to_value)
}
