//! Products, divisions and bit operations. With one constant operand, a binary one is linear.

use super::{AtomKind, Cond, Range, Term, Terms, floor_div};

/// `Mul` takes any words. The others take unsigned words; shifts take amounts below 32.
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
    /// Not wrapped to a word.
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

    fn range(self, a: Range, b: Range) -> Range {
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
    /// A unary operation takes zero for `b`.
    pub fn op(&mut self, op: BitOp, a: Term, b: Term) -> Term {
        // Substitution can hide that an operand is a word, and the ranges below rely on it.
        let (a, b) = match op {
            BitOp::Mul => (a, b),
            BitOp::Shl | BitOp::Shr => (self.wrap(a, false), self.rem(b, 32)),
            _ => (self.wrap(a, false), self.wrap(b, false)),
        };
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => return self.constant(op.eval(a, b)),
            (Some(value), None) if op.commutes() => return self.op_with_constant(op, b, value),
            (None, Some(value)) if !op.is_unary() => return self.op_with_constant(op, a, value),
            _ => {}
        }
        if matches!(op, BitOp::Or | BitOp::Xor) && (self.lies_below(a, b) || self.lies_below(b, a))
        {
            return self.add(a, b);
        }
        let summary = self.combine(op.range(self.range(a), self.range(b)), &[a, b]);
        let (a, b) = if op.commutes() {
            (a.min(b), a.max(b))
        } else {
            (a, b)
        };
        self.make_atom(AtomKind::BitOp(op, a, b), summary)
    }

    fn op_with_constant(&mut self, op: BitOp, a: Term, value: i128) -> Term {
        match op {
            BitOp::Mul => self.scale(a, value),
            BitOp::Div => self.div(a, value.max(1)),
            BitOp::Rem => self.rem(a, value.max(1)),
            BitOp::Shl => self.scale(a, 1 << value),
            BitOp::Shr => self.div(a, 1 << value),
            BitOp::And => self.mask(a, value as u32),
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

    /// `a & mask`, as the sum of the bit fields that the mask keeps.
    fn mask(&mut self, a: Term, mut mask: u32) -> Term {
        let mut sum = Term::ZERO;
        while mask != 0 {
            let start = mask.trailing_zeros();
            let length = (mask >> start).trailing_ones();
            let shifted = self.div(a, 1 << start);
            let field = self.rem(shifted, 1 << length);
            sum = self.add_scaled(sum, field, 1 << start);
            mask &= !((((1u64 << length) - 1) << start) as u32);
        }
        sum
    }

    /// Whether every bit of `low` is below every bit of `high`.
    fn lies_below(&self, low: Term, high: Term) -> bool {
        let high = self.linear(high);
        let zeros = (high.stride() | high.constant).trailing_zeros().min(32);
        self.range(low).hi < 1 << zeros
    }

    /// Linear facts that hold of `result = op(a, b)` for all operands.
    pub fn lemma(&mut self, op: BitOp, result: Term, a: Term, b: Term) -> Cond {
        match op {
            BitOp::Div | BitOp::Shr => self.le(result, a),
            BitOp::Rem => {
                let (small, by_zero) = (self.lt(result, b), self.eq(b, Term::ZERO));
                let parts = [self.le(result, a), self.or(small, by_zero)];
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
