//! The mixed-radix argument, also known as delinearisation: if `row * width + column` is the same
//! for two invocations and both columns are below `width`, then the rows are equal and the columns
//! are equal.
//!
//! An equation is read as `radix * high + low = constant`. Where the range of `low` leaves `high`
//! at most one value, the equation is equivalent to one for `high` and one for `low`. The range of
//! `low` comes from the columns' bounds and from *guards*: other rows that bound a sum of low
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

/// A sum, written as some of its parts plus an amount that guards keep within a range.
struct GuardedSum {
    rest: Parts,
    guarded: Range,
}

/// A row, a multiple of which bounds some low digits of a sum.
struct Guard<'a> {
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
    let GuardedSum { rest, guarded } = subtract_guards(equation, radix, rows, bounds)?;
    let (mut high, unguarded): (Parts, Parts) = rest
        .into_iter()
        .partition(|part| divides(radix, part.coefficient));
    let unguarded = row::span(&unguarded, bounds)?;
    let high_lo = ceil_div(equation.lo - guarded.hi - unguarded.hi, radix);
    let high_hi = floor_div(equation.lo - guarded.lo - unguarded.lo, radix);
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

/// Returns what `row` says of its other parts, given the guards on its digits, or `None` if there
/// are no such guards.
///
/// This is how the guards on a pixel's row and column keep its index in range, which eliminating
/// their many columns may never show.
pub fn beyond_guards(row: &Row, rows: &[Row], bounds: &[Range]) -> Result<Option<Row>, GaveUp> {
    const BEYOND_ANY_DIGIT: i128 = 1 << 100;
    let GuardedSum { rest, guarded } = subtract_guards(row, BEYOND_ANY_DIGIT, rows, bounds)?;
    if rest.len() >= row.parts.len() {
        return Ok(None);
    }
    Ok(Some(Row {
        parts: rest,
        lo: row.lo - guarded.hi,
        hi: row.hi - guarded.lo,
    }))
}

/// Takes from the sum of `row` each guard on its digits below `radix`, the tightest first.
fn subtract_guards(
    row: &Row,
    radix: i128,
    rows: &[Row],
    bounds: &[Range],
) -> Result<GuardedSum, GaveUp> {
    let mut rest = row.parts.clone();
    let mut guarded = Range::ZERO;
    loop {
        let tightest = rows
            .iter()
            .filter(|&other| !std::ptr::eq(other, row))
            .filter_map(|other| as_guard(other, &rest, radix, bounds))
            .max_by_key(|guard| guard.gain);
        let Some(guard) = tightest else {
            return Ok(GuardedSum { rest, guarded });
        };
        row::add_scaled(&mut rest, &guard.row.parts, -guard.factor)?;
        let Range { lo, hi } = guard.row.range();
        let least = if guard.factor > 0 { lo } else { hi };
        let most = if guard.factor > 0 { hi } else { lo };
        guarded = Range::new(
            row::mul_add(guard.factor, least, guarded.lo)?,
            row::mul_add(guard.factor, most, guarded.hi)?,
        );
    }
}

/// Returns `candidate` as a guard, if a multiple of it bounds some low digits of `sum` better than
/// their columns' own bounds do. That multiple may differ from the digits by multiples of the
/// radix.
fn as_guard<'a>(
    candidate: &'a Row,
    sum: &[Part],
    radix: i128,
    bounds: &[Range],
) -> Option<Guard<'a>> {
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
    let mut unguarded_width: i128 = 0;
    for part in &candidate.parts {
        let scaled = part.coefficient.checked_mul(factor)?;
        if divides(radix, scaled) {
            continue;
        }
        if row::coefficient(sum, part.column) != scaled {
            return None;
        }
        let width = bounds[part.column].width().checked_mul(scaled.abs())?;
        unguarded_width = unguarded_width.checked_add(width)?;
    }
    let guarded_width = candidate.range().width().checked_mul(factor.abs())?;
    let gain = unguarded_width - guarded_width;
    if gain <= 0 {
        return None;
    }
    Some(Guard {
        row: candidate,
        factor,
        gain,
    })
}

fn divides(divisor: i128, value: i128) -> bool {
    floor_div(value, divisor) * divisor == value
}
