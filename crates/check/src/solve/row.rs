//! One two-sided linear constraint over numbered integer columns.
//!
//! Arithmetic on rows is checked or bounded in advance. A number that would outgrow its bits makes
//! the solver give up, and never wraps.

use super::GaveUp;
use crate::term::{Range, ceil_div, floor_div, gcd};
use smallvec::SmallVec;

// With these limits, the range of a row fits 128 bits.
const MAX_COEFFICIENT: i128 = 1 << 48;
const MAX_BOUND: i128 = 1 << 68;
const MAX_PARTS: usize = 256;

/// One summand of a row. Parts are ordered by column first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub column: usize,
    pub coefficient: i128,
}

/// A sum of parts, sorted by column.
pub type Parts = SmallVec<[Part; 6]>;

impl Part {
    pub fn new(column: usize, coefficient: i128) -> Self {
        Self {
            column,
            coefficient,
        }
    }
}

/// The constraint `lo <= sum(coefficient * column) <= hi`.
#[derive(Clone, Debug)]
pub struct Row {
    pub parts: Parts,
    pub lo: i128,
    pub hi: i128,
}

/// Returns `a * b + c`, unless that overflows.
pub fn mul_add(a: i128, b: i128, c: i128) -> Result<i128, GaveUp> {
    a.checked_mul(b)
        .and_then(|product| product.checked_add(c))
        .ok_or(GaveUp)
}

/// Adds `other * factor` to `parts`.
pub fn add_scaled(parts: &mut Parts, other: &[Part], factor: i128) -> Result<(), GaveUp> {
    for added in other {
        match parts.binary_search_by_key(&added.column, |part| part.column) {
            Ok(at) => {
                let total = &mut parts[at].coefficient;
                *total = mul_add(added.coefficient, factor, *total)?;
            }
            Err(at) => {
                let scaled = mul_add(added.coefficient, factor, 0)?;
                parts.insert(at, Part::new(added.column, scaled));
            }
        }
    }
    parts.retain(|part| part.coefficient != 0);
    Ok(())
}

/// Returns the coefficient of `column` in `parts`, which is zero if it is absent.
pub fn coefficient(parts: &[Part], column: usize) -> i128 {
    match parts.iter().find(|part| part.column == column) {
        Some(part) => part.coefficient,
        None => 0,
    }
}

/// Returns the values that a sum takes within the columns' bounds.
pub fn span(parts: &[Part], bounds: &[Range]) -> Result<Range, GaveUp> {
    let mut total = Range::ZERO;
    for part in parts {
        let bound = bounds[part.column];
        if part.coefficient.abs() > MAX_COEFFICIENT
            || bound.hi.max(-bound.lo) > MAX_BOUND
            || parts.len() > MAX_PARTS
        {
            return Err(GaveUp);
        }
        let scaled = bound.scaled(part.coefficient);
        total = Range::new(total.lo + scaled.lo, total.hi + scaled.hi);
    }
    Ok(total)
}

/// Returns the value of a sum, given a value for each column.
pub fn value(parts: &[Part], values: &[i128]) -> i128 {
    parts
        .iter()
        .map(|part| part.coefficient * values[part.column])
        .sum()
}

impl Row {
    pub fn new(mut parts: Parts, lo: i128, hi: i128) -> Self {
        parts.sort_unstable_by_key(|part| part.column);
        Self { parts, lo, hi }
    }

    /// Returns the row that keeps one column within `range`.
    pub fn of_column(column: usize, range: Range) -> Self {
        Self {
            parts: smallvec::smallvec![Part::new(column, 1)],
            lo: range.lo,
            hi: range.hi,
        }
    }

    pub fn is_equation(&self) -> bool {
        self.lo == self.hi
    }

    /// Narrows the row's range to what lies within `range` too.
    pub fn narrow(&mut self, range: Range) {
        self.lo = self.lo.max(range.lo);
        self.hi = self.hi.min(range.hi);
    }

    pub fn range(&self) -> Range {
        Range::new(self.lo, self.hi)
    }

    pub fn coefficient(&self, column: usize) -> i128 {
        coefficient(&self.parts, column)
    }

    /// Accounts for `factor * value` having left the sum.
    pub fn shift(&mut self, factor: i128, value: i128) -> Result<(), GaveUp> {
        self.lo = mul_add(-factor, value, self.lo)?;
        self.hi = mul_add(-factor, value, self.hi)?;
        Ok(())
    }

    /// Drops fixed columns, divides by the common factor, and makes the first coefficient positive.
    pub fn normalise(&mut self, bounds: &[Range]) -> Result<(), GaveUp> {
        let is_fixed = |part: &Part| bounds[part.column].width() == 0;
        while let Some(at) = self.parts.iter().position(is_fixed) {
            let fixed = self.parts.remove(at);
            self.shift(fixed.coefficient, bounds[fixed.column].lo)?;
        }

        // The sum is a multiple of the common factor, so rounding inwards loses no integer
        // solution.
        let factor = self
            .parts
            .iter()
            .fold(0, |so_far, part| gcd(so_far, part.coefficient));
        if factor > 1 {
            for part in &mut self.parts {
                part.coefficient = floor_div(part.coefficient, factor);
            }
            self.lo = ceil_div(self.lo, factor);
            self.hi = floor_div(self.hi, factor);
        }

        if self.parts.first().is_some_and(|part| part.coefficient < 0) {
            for part in &mut self.parts {
                part.coefficient = -part.coefficient;
            }
            let old = self.range();
            self.lo = -old.hi;
            self.hi = -old.lo;
        }
        Ok(())
    }

    /// Returns the values left for a column with this coefficient, when the sum of the other parts
    /// lies in `others`.
    pub fn room(&self, coefficient: i128, others: Range) -> Range {
        let mut left = Range::new(self.lo - others.hi, self.hi - others.lo);
        if coefficient <= 0 {
            left = Range::new(-left.hi, -left.lo);
        }
        let size = coefficient.abs();
        Range::new(ceil_div(left.lo, size), floor_div(left.hi, size))
    }
}
