//! The mixed-radix argument, also known as delinearisation: if `row * width + column` is the same
//! for two invocations and both columns are below `width`, then the rows are equal and the columns
//! are equal.
//!
//! An equation is read as `radix * high + low = constant`. Where the range of `low` leaves `high`
//! at most one value, the equation is equivalent to one for `high` and one for `low`. The range of
//! `low` comes from the columns' bounds and from *digit bounds*: other rows that bound a sum of low
//! digits, as the test `column < width` does. Every solution satisfies those rows, so no solution
//! is lost.

use super::GaveUp;
use super::row::{self, Part, Parts, Row};
use crate::term::{Range, ceil_div, floor_div, gcd};
use smallvec::SmallVec;

/// Two rows that together say the same as one equation.
pub struct Split {
    /// The row for the multiples of the radix. It is unsatisfiable when the low digits cannot make
    /// up any such multiple.
    pub high: Row,
    /// The equation for the low digits.
    pub low: Row,
}

/// A sum, written as some of its parts plus an amount that digit bounds keep within a range.
struct BoundedSum {
    rest: Parts,
    bounded: Range,
}

/// A row, a multiple of which bounds some low digits of a sum.
struct DigitBound<'a> {
    row: &'a Row,
    factor: i128,
    /// The amount by which it makes their range narrower than their columns' own bounds do.
    gain: i128,
}

/// Splits an equation in two shorter ones, if some radix allows it. The radices that are tried are
/// the coefficients and their common divisors, largest coefficient first.
pub fn split(equation: &Row, rows: &[Row], bounds: &[Range]) -> Result<Option<Split>, GaveUp> {
    let mut sizes: SmallVec<[i128; 16]> = equation
        .parts
        .iter()
        .map(|part| part.coefficient.abs())
        .collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    sizes.dedup();
    let mut common = 0;
    for size in sizes {
        if size > 1
            && let Some(split) = split_at(equation, size, rows, bounds)?
        {
            return Ok(Some(split));
        }
        let previous = common;
        common = gcd(previous, size);
        let is_untried = common != size && common != previous;
        if is_untried
            && common > 1
            && let Some(split) = split_at(equation, common, rows, bounds)?
        {
            return Ok(Some(split));
        }
    }
    Ok(None)
}

fn split_at(
    equation: &Row,
    radix: i128,
    rows: &[Row],
    bounds: &[Range],
) -> Result<Option<Split>, GaveUp> {
    let BoundedSum { rest, bounded } = subtract_digit_bounds(equation, radix, rows, bounds)?;
    let (mut high, unbounded): (Parts, Parts) = rest
        .into_iter()
        .partition(|part| divides(radix, part.coefficient));
    let unbounded = row::span(&unbounded, bounds)?;
    let high_lo = ceil_div(equation.lo - bounded.hi - unbounded.hi, radix);
    let high_hi = floor_div(equation.lo - bounded.lo - unbounded.lo, radix);
    let mut low = equation.clone();
    row::add_scaled(&mut low.parts, &high, -1)?;
    if high_lo < high_hi || high.is_empty() || low.parts.is_empty() {
        return Ok(None);
    }
    low.shift(radix, high_lo)?;
    for part in &mut high {
        part.coefficient /= radix;
    }
    let high = Row::new(high, high_lo, high_hi);
    Ok(Some(Split { high, low }))
}

/// Returns what `row` says of its other parts, given the digit bounds that apply, or `None` if
/// there are none.
///
/// This is how the bounds on a pixel's row and column keep its index in range, which
/// eliminating their many columns may never show.
pub fn beyond_digit_bounds(
    row: &Row,
    rows: &[Row],
    bounds: &[Range],
) -> Result<Option<Row>, GaveUp> {
    const BEYOND_ANY_DIGIT: i128 = 1 << 100;
    let BoundedSum { rest, bounded } = subtract_digit_bounds(row, BEYOND_ANY_DIGIT, rows, bounds)?;
    if rest.len() >= row.parts.len() {
        return Ok(None);
    }
    Ok(Some(Row {
        parts: rest,
        lo: row.lo - bounded.hi,
        hi: row.hi - bounded.lo,
    }))
}

/// Takes from the sum of `row` each bound on its digits below `radix`, the tightest first.
fn subtract_digit_bounds(
    row: &Row,
    radix: i128,
    rows: &[Row],
    bounds: &[Range],
) -> Result<BoundedSum, GaveUp> {
    let mut rest = row.parts.clone();
    let mut bounded = Range::ZERO;
    loop {
        let tightest = rows
            .iter()
            .filter(|&other| !std::ptr::eq(other, row))
            .filter_map(|other| as_digit_bound(other, &rest, radix, bounds))
            .max_by_key(|digit_bound| digit_bound.gain);
        let Some(digit_bound) = tightest else {
            return Ok(BoundedSum { rest, bounded });
        };
        row::add_scaled(&mut rest, &digit_bound.row.parts, -digit_bound.factor)?;
        let Range { lo, hi } = digit_bound.row.range();
        let least = if digit_bound.factor > 0 { lo } else { hi };
        let most = if digit_bound.factor > 0 { hi } else { lo };
        bounded = Range::new(
            row::mul_add(digit_bound.factor, least, bounded.lo)?,
            row::mul_add(digit_bound.factor, most, bounded.hi)?,
        );
    }
}

/// Returns `candidate` as a digit bound, if a multiple of it bounds some low digits of `sum` better
/// than their columns' own bounds do. That multiple may differ from the digits by multiples of the
/// radix.
fn as_digit_bound<'a>(
    candidate: &'a Row,
    sum: &[Part],
    radix: i128,
    bounds: &[Range],
) -> Option<DigitBound<'a>> {
    let smallest = candidate
        .parts
        .iter()
        .min_by_key(|part| part.coefficient.abs())?;
    let wanted = row::coefficient(sum, smallest.column);
    if candidate.is_equation()
        || divides(radix, wanted)
        || !divides(smallest.coefficient.abs(), wanted)
    {
        return None;
    }
    let factor = wanted / smallest.coefficient;
    let mut unbounded_width: i128 = 0;
    for part in &candidate.parts {
        let scaled = part.coefficient.checked_mul(factor)?;
        if divides(radix, scaled) {
            continue;
        }
        if row::coefficient(sum, part.column) != scaled {
            return None;
        }
        let width = bounds[part.column].width().checked_mul(scaled.abs())?;
        unbounded_width = unbounded_width.checked_add(width)?;
    }
    let bounded_width = candidate.range().width().checked_mul(factor.abs())?;
    let gain = unbounded_width - bounded_width;
    if gain <= 0 {
        return None;
    }
    Some(DigitBound {
        row: candidate,
        factor,
        gain,
    })
}

fn divides(divisor: i128, value: i128) -> bool {
    floor_div(value, divisor) * divisor == value
}
