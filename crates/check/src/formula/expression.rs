//! Integer expressions of a launch's sizes, and comparisons of them.
//!
//! The arithmetic is that of whole numbers: nothing wraps, and a quotient is rounded down.

use crate::domain::Size;
use crate::term::Range;

/// No part of an expression may exceed this magnitude, so that terms stay far below 128 bits.
const MAX_MAGNITUDE: i128 = 1 << 96;

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Number(i128),
    Operand(Operand),
    Binary(Operator, Box<Expr>, Box<Expr>),
}

/// A number that is not the same in every launch that a check covers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// One of [`Formulas::variables`](super::Formulas::variables).
    Variable(usize),
    /// A length or an extent that the launch leaves open.
    Open(Size),
    /// A word of one of [`Formulas::arrays`](super::Formulas::arrays). With no index, it stands for
    /// each in turn.
    Word { array: usize, index: Option<u32> },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Less,
    AtMost,
    Equal,
    NotEqual,
}

/// The claim `left RELATION right`.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub left: Expr,
    pub relation: Relation,
    pub right: Expr,
}

impl Operator {
    /// Returns `None` for a divisor that is not positive, or a result past 128 bits.
    fn apply(self, left: i128, right: i128) -> Option<i128> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => (right > 0).then(|| left.div_euclid(right)),
            Self::Remainder => (right > 0).then(|| left.rem_euclid(right)),
            Self::Min => Some(left.min(right)),
            Self::Max => Some(left.max(right)),
        }
    }

    /// Returns a range that holds every result, or says why the operands do not suit.
    fn range(self, left: Range, right: Range) -> Result<Range, String> {
        if matches!(self, Self::Divide | Self::Remainder) {
            if right.lo < 1 {
                return Err("a divisor may be zero or negative".into());
            }
            // The terms divide only words by a number that varies.
            if right.width() > 0 && !left.hull(right).within(Range::U32) {
                return Err("a division by a size needs operands from 0 to 2^32 - 1".into());
            }
        }
        if self == Self::Remainder {
            return Ok(Range::new(0, right.hi - 1));
        }
        // Every other operator is monotonic in each operand, so its extremes are at the corners.
        let mut results = Vec::new();
        for left in [left.lo, left.hi] {
            for right in [right.lo, right.hi] {
                let result = self.apply(left, right);
                let result = result.filter(|result| result.abs() <= MAX_MAGNITUDE);
                results.push(result.ok_or("the result may be too large")?);
            }
        }
        results.sort_unstable();
        Ok(Range::new(results[0], results[3]))
    }
}

impl Expr {
    /// Returns `left OPERATOR right`, which is a number if both are.
    pub fn binary(operator: Operator, left: Self, right: Self) -> Result<Self, String> {
        if let (&Self::Number(left), &Self::Number(right)) = (&left, &right) {
            operator.range(Range::new(left, left), Range::new(right, right))?;
            return Ok(Self::Number(operator.apply(left, right).unwrap_or(0)));
        }
        Ok(Self::Binary(operator, left.into(), right.into()))
    }

    /// Returns its value, or `None` if it divides by a number that is not positive.
    pub fn evaluate(&self, value_of: &impl Fn(Operand) -> i128) -> Option<i128> {
        match self {
            &Self::Number(value) => Some(value),
            &Self::Operand(operand) => Some(value_of(operand)),
            Self::Binary(operator, left, right) => {
                operator.apply(left.evaluate(value_of)?, right.evaluate(value_of)?)
            }
        }
    }

    /// Returns a range that holds all its values, or says why it may have none.
    pub fn range(&self, range_of: &impl Fn(Operand) -> Range) -> Result<Range, String> {
        match self {
            &Self::Number(value) => Ok(Range::new(value, value)),
            &Self::Operand(operand) => Ok(range_of(operand)),
            Self::Binary(operator, left, right) => {
                operator.range(left.range(range_of)?, right.range(range_of)?)
            }
        }
    }

    pub fn operands(&self) -> Vec<Operand> {
        match self {
            Self::Number(_) => Vec::new(),
            &Self::Operand(operand) => vec![operand],
            Self::Binary(_, left, right) => [left.operands(), right.operands()].concat(),
        }
    }
}

impl Operand {
    /// Returns the array whose every word this stands for, if it does.
    pub fn whole_array(self) -> Option<usize> {
        match self {
            Self::Word { array, index: None } => Some(array),
            _ => None,
        }
    }
}

impl Comparison {
    pub fn holds(&self, value_of: &impl Fn(Operand) -> i128) -> bool {
        let Some(left) = self.left.evaluate(value_of) else {
            return false;
        };
        let Some(right) = self.right.evaluate(value_of) else {
            return false;
        };
        match self.relation {
            Relation::Less => left < right,
            Relation::AtMost => left <= right,
            Relation::Equal => left == right,
            Relation::NotEqual => left != right,
        }
    }

    pub fn operands(&self) -> Vec<Operand> {
        [self.left.operands(), self.right.operands()].concat()
    }

    /// Returns the arrays of whose every word it speaks.
    pub fn whole_arrays(&self) -> Vec<usize> {
        let operands = self.operands().into_iter();
        operands.filter_map(Operand::whole_array).collect()
    }

    /// Narrows `range`, the values of `operand`, if that is the whole of one side and the other
    /// side is the same for every word.
    pub fn narrow(
        &self,
        operand: Operand,
        range: Range,
        range_of: &impl Fn(Operand) -> Range,
    ) -> Range {
        let is_left = self.left == Expr::Operand(operand);
        let is_right = self.right == Expr::Operand(operand);
        let other_side = if is_left { &self.right } else { &self.left };
        let mut others = other_side.operands().into_iter();
        if is_left == is_right || others.any(|other| other.whole_array().is_some()) {
            return range;
        }
        let Ok(other) = other_side.range(range_of) else {
            return range;
        };
        let gap = i128::from(self.relation == Relation::Less);
        let allowed = match self.relation {
            Relation::NotEqual => range,
            Relation::Equal => other,
            _ if is_left => Range::new(range.lo, other.hi - gap),
            _ => Range::new(other.lo + gap, range.hi),
        };
        range.intersection(allowed)
    }
}
