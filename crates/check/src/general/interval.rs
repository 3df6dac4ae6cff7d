//! The interval arithmetic of a [tape](super::tape).
//!
//! Each operation gives an interval that holds all its results on members of its two operands. An
//! empty interval says that there is no such value.

use crate::term::{BitOp, Range, WORD, ceil_div, floor_div};

/// No bound is larger, so that sums of bounds cannot overflow.
pub const MAX_BOUND: i128 = 1 << 100;
const EMPTY: Range = Range::new(1, 0);

/// An operation on the intervals `a` and `b`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    /// `a + b * factor`.
    AddScaled(i128),
    Min,
    Bits(BitOp),
    /// The quotient of `a` by a positive `b`, rounded down.
    Div,
    /// The remainder of that division.
    Mod,
    /// The integers that a positive `b` multiplies into `a`.
    ExactDiv,
    /// The members of `a` whose remainder by 2^32 is in `b`.
    Unwrap,
    Intersection,
    /// What is in either. It alone can make something of an empty operand.
    Hull,
    /// The members of `a` that are at most some member of `b`.
    AtMost,
    /// The members of `a` that are at least some member of `b`.
    AtLeast,
    /// `a`, unless `b` is empty.
    Gate,
}

impl Operation {
    /// Returns `None` if a number outgrows its bits, or an operand is not what it must be.
    pub fn apply(self, a: Range, b: Range) -> Option<Range> {
        if a.is_empty() || b.is_empty() {
            let other = if a.is_empty() { b } else { a };
            return Some(if self == Self::Hull { other } else { EMPTY });
        }
        let result = match self {
            Self::AddScaled(factor) => {
                let scaled = scaled(b, factor)?;
                Range::new(a.lo + scaled.lo, a.hi + scaled.hi)
            }
            Self::Min => Range::new(a.lo.min(b.lo), a.hi.min(b.hi)),
            Self::Bits(BitOp::Mul) => scaled(a, b.lo)?.hull(scaled(a, b.hi)?),
            Self::Bits(op) => on_words(op, a, b)?,
            Self::Div => Range::new(floor_div(a.lo, divisor(b)?), floor_div(a.hi, b.lo)),
            Self::Mod => remainders(a, divisor(b)?),
            Self::ExactDiv => Range::new(ceil_div(a.lo, divisor(b)?), floor_div(a.hi, b.lo)),
            Self::Unwrap => Range::new(
                ceil_div(a.lo - b.hi, WORD) * WORD + b.lo,
                floor_div(a.hi - b.lo, WORD) * WORD + b.hi,
            )
            .intersection(a),
            Self::Intersection => a.intersection(b),
            Self::Hull => a.hull(b),
            Self::AtMost => Range::new(a.lo, a.hi.min(b.hi)),
            Self::AtLeast => Range::new(a.lo.max(b.lo), a.hi),
            Self::Gate => a,
        };
        bounded(result)
    }
}

pub fn bounded(range: Range) -> Option<Range> {
    (-MAX_BOUND <= range.lo && range.hi <= MAX_BOUND).then_some(range)
}

fn scaled(range: Range, factor: i128) -> Option<Range> {
    let from_lo = range.lo.checked_mul(factor)?;
    let from_hi = range.hi.checked_mul(factor)?;
    bounded(Range::new(from_lo.min(from_hi), from_lo.max(from_hi)))
}

fn divisor(range: Range) -> Option<i128> {
    (range.width() == 0 && range.lo > 0).then_some(range.lo)
}

fn remainders(range: Range, divisor: i128) -> Range {
    let start = floor_div(range.lo, divisor) * divisor;
    if range.hi - start < divisor {
        Range::new(range.lo - start, range.hi - start)
    } else {
        Range::new(0, divisor - 1)
    }
}

fn on_words(op: BitOp, a: Range, b: Range) -> Option<Range> {
    let is_shift = matches!(op, BitOp::Shl | BitOp::Shr);
    if !a.within(Range::U32) || !b.within(Range::U32) || is_shift && b.hi >= 32 {
        return None;
    }
    if a.width() == 0 && b.width() == 0 {
        let value = op.eval(a.lo, b.lo);
        return Some(Range::new(value, value));
    }
    Some(match divisor(b) {
        Some(divisor) if op == BitOp::Rem => remainders(a, divisor),
        _ => op.range(a, b),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Draws a short interval near zero or near a multiple of 2^32.
    fn interval(rng: &mut fastrand::Rng) -> Range {
        let lo = [0, 0, 0, WORD, -WORD][rng.usize(..5)] + rng.i128(-6..12);
        Range::new(lo, lo + rng.i128(0..7) * rng.i128(0..2))
    }

    fn members(range: Range) -> impl Iterator<Item = i128> + Clone {
        range.lo..=range.hi
    }

    /// Returns the results of `operation` on two numbers, by its definition.
    fn results(operation: Operation, a: i128, b: i128) -> Vec<i128> {
        let a_if = |is_kept: bool| Vec::from_iter(is_kept.then_some(a));
        match operation {
            Operation::AddScaled(factor) => vec![a + b * factor],
            Operation::Min => vec![a.min(b)],
            Operation::Bits(op) => vec![op.eval(a, b)],
            Operation::Div => vec![a.div_euclid(b)],
            Operation::Mod => vec![a.rem_euclid(b)],
            Operation::ExactDiv => Vec::from_iter((a % b == 0).then_some(a / b)),
            Operation::Unwrap => a_if((a - b) % WORD == 0),
            Operation::Intersection => a_if(a == b),
            Operation::Hull => vec![a, b],
            Operation::AtMost => a_if(a <= b),
            Operation::AtLeast => a_if(a >= b),
            Operation::Gate => vec![a],
        }
    }

    #[test]
    fn each_operation_holds_all_its_results() {
        use BitOp::{And, Mul, Or, Rem, Shl, Shr, Xor};
        use Operation::*;
        let mut operations = vec![AddScaled(3), AddScaled(-2), Min, Div, Mod, ExactDiv, Unwrap];
        operations.extend([Intersection, Hull, AtMost, AtLeast, Gate]);
        operations.extend([Mul, BitOp::Div, Rem, And, Or, Xor, Shl, Shr].map(Bits));
        let mut rng = fastrand::Rng::with_seed(1);
        for operation in operations {
            let mut compared = 0;
            for _ in 0..3_000 {
                let a = interval(&mut rng);
                let b = interval(&mut rng);
                let Some(range) = operation.apply(a, b) else {
                    continue;
                };
                for (x, y) in members(a).flat_map(|x| members(b).map(move |y| (x, y))) {
                    for result in results(operation, x, y) {
                        assert!(
                            (range.lo..=range.hi).contains(&result),
                            "{x}, {y}: {range:?}"
                        );
                        compared += 1;
                    }
                }
            }
            assert!(compared > 100);
        }
    }
}
