//! Products, divisions and bit operations.
//!
//! A binary operation with one constant operand is rewritten, exactly, in linear arithmetic. Any
//! other stays an atom. The solver knows only such an atom's range and a few lemmas, which hold for
//! all operands, until it fixes one operand and so makes the operation linear.

use super::{AtomKind, Cond, Range, Term, Terms, floor_div};

/// An operation on words that is not linear. `Mul` takes words of either sign. The others take
/// unsigned words, and shifts take amounts below 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BitOp {
    Mul,
    /// Division by zero gives the dividend, as in WGSL.
    Div,
    /// The remainder by zero is zero, as in WGSL.
    Rem,
    And,
    Or,
    Xor,
    /// The result of a left shift is not wrapped to a word.
    Shl,
    Shr,
    ReverseBits,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
}

impl BitOp {
    pub fn is_unary(self) -> bool {
        matches!(
            self,
            Self::ReverseBits | Self::CountOnes | Self::LeadingZeros | Self::TrailingZeros
        )
    }

    pub fn commutes(self) -> bool {
        matches!(self, Self::Mul | Self::And | Self::Or | Self::Xor)
    }

    /// Computes the operation on numbers. A unary operation ignores `b`.
    pub fn eval(self, a: i128, b: i128) -> i128 {
        match self {
            Self::Mul => a * b,
            Self::Div if b <= 0 => a,
            Self::Div => floor_div(a, b),
            Self::Rem if b <= 0 => 0,
            Self::Rem => a - floor_div(a, b) * b,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a << (b & 31),
            Self::Shr => a >> (b & 31),
            Self::ReverseBits => (a as u32).reverse_bits().into(),
            Self::CountOnes => (a as u32).count_ones().into(),
            Self::LeadingZeros => (a as u32).leading_zeros().into(),
            Self::TrailingZeros => (a as u32).trailing_zeros().into(),
        }
    }

    /// Returns a range that holds the result for all operands in `a` and `b`.
    pub fn range(self, a: Range, b: Range) -> Range {
        let bit_length = |value: i128| i128::from(128 - value.leading_zeros());
        match self {
            Self::Mul => a.scaled(b.lo).hull(a.scaled(b.hi)),
            Self::Div => Range::new(a.lo / b.hi.max(1), a.hi / b.lo.max(1)),
            Self::Rem => Range::new(0, a.hi.min(b.hi - 1).max(0)),
            Self::And => Range::new(0, a.hi.min(b.hi)),
            Self::Or | Self::Xor => Range::new(0, (1 << bit_length(a.hi.max(b.hi))) - 1),
            Self::Shl => Range::new(a.lo << b.lo, a.hi << b.hi),
            Self::Shr => Range::new(a.lo >> b.hi, a.hi >> b.lo),
            Self::ReverseBits => Range::U32,
            Self::CountOnes => Range::new(0, bit_length(a.hi)),
            Self::LeadingZeros => Range::new(32 - bit_length(a.hi), 32 - bit_length(a.lo)),
            Self::TrailingZeros if a.lo > 0 => Range::new(0, bit_length(a.hi) - 1),
            Self::TrailingZeros => Range::new(0, 32),
        }
    }
}

impl Terms {
    /// Returns `op(a, b)`. A unary operation takes zero for `b`.
    pub fn op(&mut self, op: BitOp, a: Term, b: Term) -> Term {
        // Substitution can hide that an operand is a word, and the ranges below rely on it.
        let a = match op {
            BitOp::Mul => a,
            _ => self.wrap(a, false),
        };
        let b = match op {
            BitOp::Mul => b,
            BitOp::Shl | BitOp::Shr => self.rem(b, 32),
            _ => self.wrap(b, false),
        };
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => return self.constant(op.eval(a, b)),
            (Some(value), None) if op.commutes() => return self.op_with_constant(op, b, value),
            (None, Some(value)) if !op.is_unary() => return self.op_with_constant(op, a, value),
            _ => {}
        }
        // Operands with no bit in common add without a carry.
        if matches!(op, BitOp::Or | BitOp::Xor) && (self.lies_below(a, b) || self.lies_below(b, a))
        {
            return self.add(a, b);
        }
        let summary = self.combine(op.range(self.range(a), self.range(b)), &[a, b]);
        let kind = if op.commutes() {
            AtomKind::BitOp(op, a.min(b), a.max(b))
        } else {
            AtomKind::BitOp(op, a, b)
        };
        self.make_atom(kind, summary)
    }

    /// Returns `op(a, value)` in linear arithmetic, for a binary operation.
    fn op_with_constant(&mut self, op: BitOp, a: Term, value: i128) -> Term {
        match op {
            BitOp::Mul => self.scale(a, value),
            BitOp::Div => self.div(a, value.max(1)),
            BitOp::Rem => self.rem(a, value.max(1)),
            BitOp::Shl => self.scale(a, 1 << value),
            BitOp::Shr => self.div(a, 1 << value),
            BitOp::And => self.mask(a, value as u32),
            // `Or` and `Xor` set the constant's bits, and `Xor` then clears those that `a` had too.
            _ => {
                let untouched = self.mask(a, !(value as u32));
                let set = self.offset(untouched, value);
                let cleared = if op == BitOp::Xor {
                    self.mask(a, value as u32)
                } else {
                    Term::ZERO
                };
                self.sub(set, cleared)
            }
        }
    }

    /// Returns `a & mask`, as the sum of the bit fields that the mask keeps.
    fn mask(&mut self, a: Term, mut mask: u32) -> Term {
        let mut sum = Term::ZERO;
        while mask != 0 {
            let start = mask.trailing_zeros();
            let length = (mask >> start).trailing_ones();
            let shifted = self.div(a, 1 << start);
            let field = self.rem(shifted, 1 << length);
            sum = self.add_scaled(sum, field, 1 << start);
            let field_bits = ((1u64 << length) - 1) << start;
            mask &= !(field_bits as u32);
        }
        sum
    }

    /// Returns whether every set bit of `low` is surely below every set bit of `high`.
    fn lies_below(&self, low: Term, high: Term) -> bool {
        let high = self.linear(high);
        let zeros = (high.stride() | high.constant).trailing_zeros().min(32);
        self.range(low).hi < 1 << zeros
    }

    /// Returns linear facts that hold of `result = op(a, b)` for all operands.
    pub fn lemma(&mut self, op: BitOp, result: Term, a: Term, b: Term) -> Cond {
        match op {
            BitOp::Div | BitOp::Shr => self.le(result, a),
            BitOp::Rem => {
                let is_below_divisor = self.lt(result, b);
                let is_by_zero = self.eq(b, Term::ZERO);
                let parts = [self.le(result, a), self.or(is_below_divisor, is_by_zero)];
                self.all(&parts)
            }
            BitOp::And => {
                let parts = [self.le(result, a), self.le(result, b)];
                self.all(&parts)
            }
            BitOp::Or | BitOp::Xor => {
                let sum = self.add(a, b);
                self.le(result, sum)
            }
            _ => Cond::TRUE,
        }
    }
}
