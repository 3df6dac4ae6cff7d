//! The mixed-radix argument: if `row * width + column` is the same for two invocations and both
//! columns are below `width`, then the rows are equal and the columns are equal.

use super::GaveUp;
use super::row::{self, Parts, Row};
use crate::term::{Range, ceil_div, floor_div, gcd};
use smallvec::SmallVec;

/// Rewrites an equation as two shorter ones that together say the same, if some radix allows it.
/// The first is unsatisfiable when the low digits cannot make up any multiple of the radix.
pub fn split(equation: &Row, rows: &[Row], bounds: &[Range]) -> Result<Option<[Row; 2]>, GaveUp> {
    let mut sizes: SmallVec<[i128; 16]> = equation.parts.iter().map(|part| part.1.abs()).collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    sizes.dedup();
    let mut common = 0;
    for size in sizes {
        let previous = std::mem::replace(&mut common, 0);
        common = gcd(previous, size);
        let fresh_common = (common != size && common != previous).then_some(common);
        for radix in [Some(size), fresh_common]
            .into_iter()
            .flatten()
            .filter(|&radix| radix > 1)
        {
            if let Some(pair) = split_at(equation, radix, rows, bounds)? {
                return Ok(Some(pair));
            }
        }
    }
    Ok(None)
}

fn divides(radix: i128, value: i128) -> bool {
    floor_div(value, radix) * radix == value
}

/// What `row` says of its other parts, given the guards on its digits; `None` if there are none. So those
/// on a pixel's row and column keep its index in range, which eliminating their many columns may never show.
pub fn beyond_guards(row: &Row, rows: &[Row], bounds: &[Range]) -> Result<Option<Row>, GaveUp> {
    const BEYOND_ANY_DIGIT: i128 = 1 << 100;
    let (parts, guarded) = less_guards(row, BEYOND_ANY_DIGIT, rows, bounds)?;
    Ok((parts.len() < row.parts.len()).then(|| Row {
        parts,
        lo: row.lo - guarded.hi,
        hi: row.hi - guarded.lo,
    }))
}

/// The sum of `row` as some parts plus something within a range, by the guards on its digits below `radix`.
fn less_guards(
    row: &Row,
    radix: i128,
    rows: &[Row],
    bounds: &[Range],
) -> Result<(Parts, Range), GaveUp> {
    let (mut rest, mut low) = (row.parts.clone(), Range::new(0, 0));
    let others = || rows.iter().filter(|other| !std::ptr::eq(*other, row));
    while let Some((guard, factor)) = tightest_guard(&rest, radix, others(), bounds) {
        row::add_scaled(&mut rest, &guard.parts, -factor)?;
        let (from, to) = if factor > 0 {
            (guard.lo, guard.hi)
        } else {
            (guard.hi, guard.lo)
        };
        low = Range::new(
            row::mul_add(factor, from, low.lo)?,
            row::mul_add(factor, to, low.hi)?,
        );
    }
    Ok((rest, low))
}

fn split_at(
    equation: &Row,
    radix: i128,
    rows: &[Row],
    bounds: &[Range],
) -> Result<Option<[Row; 2]>, GaveUp> {
    let (rest, low) = less_guards(equation, radix, rows, bounds)?;
    let (high, loose): (Parts, Parts) = rest.into_iter().partition(|part| divides(radix, part.1));
    let loose = row::span(&loose, bounds)?;
    let lo = ceil_div(equation.lo - low.hi - loose.hi, radix);
    let hi = floor_div(equation.lo - low.lo - loose.lo, radix);
    let mut digits = equation.clone();
    row::add_scaled(&mut digits.parts, &high, -1)?;
    if lo < hi || high.is_empty() || digits.parts.is_empty() {
        return Ok(None);
    }
    digits.shift(radix, lo)?;
    let high = high
        .into_iter()
        .map(|(column, coefficient)| (column, coefficient / radix))
        .collect();
    Ok(Some([Row::new(high, lo, hi), digits]))
}

/// The row, and its multiple, that bounds some low digits of `parts` best, where it does better
/// than their columns' own bounds. It may differ from them by multiples of the radix.
fn tightest_guard<'a>(
    parts: &Parts,
    radix: i128,
    rows: impl Iterator<Item = &'a Row>,
    bounds: &[Range],
) -> Option<(&'a Row, i128)> {
    let in_parts = |column| {
        parts
            .iter()
            .find(|part| part.0 == column)
            .map_or(0, |part| part.1)
    };
    let gain = |guard: &'a Row| {
        let &(column, least) = guard.parts.iter().min_by_key(|part| part.1.abs())?;
        let wanted = in_parts(column);
        if guard.lo == guard.hi || divides(radix, wanted) || !divides(least.abs(), wanted) {
            return None;
        }
        let factor = wanted / least;
        let mut width: i128 = 0;
        for &(column, coefficient) in &guard.parts {
            let scaled = coefficient.checked_mul(factor)?;
            if divides(radix, scaled) {
                continue;
            }
            if in_parts(column) != scaled {
                return None;
            }
            width = width.checked_add(bounds[column].width().checked_mul(scaled.abs())?)?;
        }
        let gain = width - guard.range().width().checked_mul(factor.abs())?;
        (gain > 0).then_some((gain, guard, factor))
    };
    rows.filter_map(gain)
        .max_by_key(|best| best.0)
        .map(|(_, guard, factor)| (guard, factor))
}
