//! One two-sided linear constraint over numbered integer columns.

use super::GaveUp;
use crate::term::{Range, ceil_div, floor_div, gcd};
use smallvec::SmallVec;

/// With these limits, the range of a row fits 128 bits.
const MAX_COEFFICIENT: i128 = 1 << 48;
const MAX_BOUND: i128 = 1 << 68;
const MAX_PARTS: usize = 256;

/// `(column, coefficient)`, sorted by column.
pub type Parts = SmallVec<[(usize, i128); 6]>;

/// `lo <= sum(coefficient * column) <= hi`.
#[derive(Clone, Debug)]
pub struct Row {
    pub parts: Parts,
    pub lo: i128,
    pub hi: i128,
}

pub fn mul_add(a: i128, b: i128, c: i128) -> Result<i128, GaveUp> {
    a.checked_mul(b)
        .and_then(|product| product.checked_add(c))
        .ok_or(GaveUp)
}

/// `parts += other * factor`.
pub fn add_scaled(parts: &mut Parts, other: &[(usize, i128)], factor: i128) -> Result<(), GaveUp> {
    for &(column, coefficient) in other {
        match parts.binary_search_by_key(&column, |part| part.0) {
            Ok(at) => parts[at].1 = mul_add(coefficient, factor, parts[at].1)?,
            Err(at) => parts.insert(at, (column, mul_add(coefficient, factor, 0)?)),
        }
    }
    parts.retain(|part| part.1 != 0);
    Ok(())
}

/// The values that a sum takes within the columns' bounds.
pub fn span(parts: &[(usize, i128)], bounds: &[Range]) -> Result<Range, GaveUp> {
    let mut total = Range::new(0, 0);
    for &(column, coefficient) in parts {
        let bound = bounds[column];
        if coefficient.abs() > MAX_COEFFICIENT
            || bound.hi.max(-bound.lo) > MAX_BOUND
            || parts.len() > MAX_PARTS
        {
            return Err(GaveUp);
        }
        let part = bound.scaled(coefficient);
        total = Range::new(total.lo + part.lo, total.hi + part.hi);
    }
    Ok(total)
}

pub fn value(parts: &[(usize, i128)], values: &[i128]) -> i128 {
    parts
        .iter()
        .map(|&(column, coefficient)| coefficient * values[column])
        .sum()
}

impl Row {
    pub fn new(mut parts: Parts, lo: i128, hi: i128) -> Self {
        parts.sort_unstable_by_key(|part| part.0);
        Self { parts, lo, hi }
    }

    pub fn range(&self) -> Range {
        Range::new(self.lo, self.hi)
    }

    pub fn coefficient(&self, column: usize) -> i128 {
        self.parts
            .iter()
            .find(|part| part.0 == column)
            .map_or(0, |part| part.1)
    }

    /// Accounts for `factor * value` having left the sum.
    pub fn shift(&mut self, factor: i128, value: i128) -> Result<(), GaveUp> {
        (self.lo, self.hi) = (
            mul_add(-factor, value, self.lo)?,
            mul_add(-factor, value, self.hi)?,
        );
        Ok(())
    }

    /// Drops fixed columns, divides by the common factor, and makes the first coefficient positive.
    pub fn normalise(&mut self, bounds: &[Range]) -> Result<(), GaveUp> {
        while let Some(at) = self
            .parts
            .iter()
            .position(|part| bounds[part.0].width() == 0)
        {
            let (column, coefficient) = self.parts.remove(at);
            self.shift(coefficient, bounds[column].lo)?;
        }
        let factor = self
            .parts
            .iter()
            .fold(0, |so_far, part| gcd(so_far, part.1));
        if factor > 1 {
            self.parts
                .iter_mut()
                .for_each(|part| part.1 = floor_div(part.1, factor));
            (self.lo, self.hi) = (ceil_div(self.lo, factor), floor_div(self.hi, factor));
        }
        if self.parts.first().is_some_and(|part| part.1 < 0) {
            self.parts.iter_mut().for_each(|part| part.1 = -part.1);
            (self.lo, self.hi) = (-self.hi, -self.lo);
        }
        Ok(())
    }

    /// The values left for a column with this coefficient when the other parts sum to `others`.
    pub fn room(&self, coefficient: i128, others: Range) -> Range {
        let (lo, hi) = (self.lo - others.hi, self.hi - others.lo);
        let (lo, hi) = if coefficient > 0 {
            (lo, hi)
        } else {
            (-hi, -lo)
        };
        Range::new(
            ceil_div(lo, coefficient.abs()),
            floor_div(hi, coefficient.abs()),
        )
    }
}
