//! WGSL's built-in functions on integers.
//!
//! Each function that is modelled is written exactly in the operations of `crate::term`, on
//! operands that are wrapped to words first. Any other is an uninterpreted function of its
//! operands. `clamp` and a signed `dot` can depart from WGSL, and are treated as `arithmetic.rs`
//! describes.

use super::value::Symbolic;
use super::{Executor, State};
use crate::term::{BitOp, Cond, Range, Term};
use crate::types::Type;
use naga::{BinaryOperator as Binary, MathFunction as Math};

/// The position of the highest bit of a word.
const TOP_BIT: i128 = 31;

impl<'a> Executor<'a> {
    pub(super) fn math(
        &mut self,
        fun: Math,
        operands: &[Symbolic<'a>],
        ty: &Type,
        state: &State,
    ) -> Symbolic<'a> {
        if fun == Math::Clamp && ty.tracked {
            self.note_clamp(&operands[1], &operands[2], ty, state);
        }
        match (fun, operands) {
            (Math::Dot, [Symbolic::List(left), Symbolic::List(right)]) => {
                match self.dot(left, right, ty, state) {
                    Some(sum) => sum,
                    None => self.unmodelled(ty, None, operands),
                }
            }
            (Math::Unpack4xU8, &[Symbolic::Int(word, _)]) => self.unpack_bytes(word),
            _ => self.componentwise(ty, operands, |this, scalars| {
                this.integer_math(fun, scalars)
            }),
        }
    }

    /// Records that back ends depart from WGSL where the bounds of a `clamp` cross.
    fn note_clamp(&mut self, low: &Symbolic<'a>, high: &Symbolic<'a>, ty: &Type, state: &State) {
        for at in 0..ty.scalars as usize {
            let low = low.component(at).token(self.terms);
            let high = high.component(at).token(self.terms);
            let bounds_cross = self.terms.lt(high, low);
            self.note_departure(bounds_cross, state);
        }
    }

    fn unpack_bytes(&mut self, word: Term) -> Symbolic<'a> {
        let signed = false;
        let word = self.terms.wrap(word, signed);
        let bytes = (0..4).map(|at| {
            let shifted = self.terms.div(word, 1 << (8 * at));
            Symbolic::unsigned(self.terms.rem(shifted, 256))
        });
        Symbolic::List(bytes.collect())
    }

    fn dot(
        &mut self,
        left: &[Symbolic<'a>],
        right: &[Symbolic<'a>],
        ty: &Type,
        state: &State,
    ) -> Option<Symbolic<'a>> {
        let mut sum = self.zero(ty);
        for (a, b) in left.iter().zip(right) {
            let product = self.binary(Binary::Multiply, a, b)?;
            sum = self.binary(Binary::Add, &sum, &product)?;
        }
        if let Symbolic::Int(wrapped, signed) = sum
            && signed
        {
            sum = Symbolic::signed(self.signed_dot(left, right, wrapped, state));
        }
        Some(sum)
    }

    /// Returns a signed `dot` whose result by WGSL's rules is `wrapped`. naga writes plain signed
    /// arithmetic for Metal, where an overflow is undefined.
    fn signed_dot(
        &mut self,
        left: &[Symbolic<'a>],
        right: &[Symbolic<'a>],
        wrapped: Term,
        state: &State,
    ) -> Term {
        let lowest = self.terms.constant(Range::I32.lo);
        let highest = self.terms.constant(Range::I32.hi);
        let mut operands = Vec::new();
        let mut sum = Term::ZERO;
        let mut overflows = Cond::FALSE;
        for (left, right) in left.iter().zip(right) {
            let left = left.token(self.terms);
            let right = right.token(self.terms);
            let product = self.terms.op(BitOp::Mul, left, right);
            sum = self.terms.add(sum, product);
            for exact in [product, sum] {
                let is_below = self.terms.lt(exact, lowest);
                let is_above = self.terms.lt(highest, exact);
                let is_outside = self.terms.or(is_below, is_above);
                overflows = self.terms.or(overflows, is_outside);
            }
            operands.extend([left, right]);
        }
        self.note_departure(overflows, state);
        let signed = true;
        self.unless_native(overflows, wrapped, &operands, signed)
    }

    /// Returns one component of the result, or `None` if the function is not modelled.
    fn integer_math(&mut self, fun: Math, scalars: &[&Symbolic<'a>]) -> Option<Symbolic<'a>> {
        let Symbolic::Int(_, signed) = *scalars[0] else {
            return None;
        };
        let args: Vec<Term> = scalars
            .iter()
            .map(|scalar| scalar.token(self.terms))
            .collect();
        let result = match (fun, &args[..]) {
            (Math::Min, &[a, b]) => self.terms.min(a, b),
            (Math::Max, &[a, b]) => self.terms.max(a, b),
            (Math::Clamp, &[value, low, high]) => {
                let raised = self.terms.max(value, low);
                let clamped = self.terms.min(raised, high);
                let bounds_cross = self.terms.lt(high, low);
                self.unless_native(bounds_cross, clamped, &args, signed)
            }
            (Math::Abs, &[value]) => self.magnitude(value),
            (Math::Sign, &[value]) => {
                let minus_one = self.terms.constant(-1);
                let raised = self.terms.max(value, minus_one);
                self.terms.min(raised, Term::ONE)
            }
            (Math::ReverseBits, &[word]) => self.unary_op(BitOp::ReverseBits, word),
            (Math::CountOneBits, &[word]) => self.unary_op(BitOp::CountOnes, word),
            (Math::CountLeadingZeros, &[word]) => self.unary_op(BitOp::LeadingZeros, word),
            (Math::CountTrailingZeros, &[word]) => self.unary_op(BitOp::TrailingZeros, word),
            (Math::FirstLeadingBit, &[word]) => {
                // In a negative word, the bit that is sought is the first zero.
                let is_negative = self.terms.lt(word, Term::ZERO);
                let bits = self.complement_if(is_negative, word);
                let zeros = self.unary_op(BitOp::LeadingZeros, bits);
                self.subtract_from_if(Cond::TRUE, TOP_BIT, zeros)
            }
            (Math::FirstTrailingBit, &[word]) => {
                // A word of zero has 32 trailing zeros, and its result is 31 - 32.
                let is_zero = self.terms.eq(word, Term::ZERO);
                let zeros = self.unary_op(BitOp::TrailingZeros, word);
                self.subtract_from_if(is_zero, TOP_BIT, zeros)
            }
            (Math::ExtractBits, &[word, offset, count]) => {
                let field = self.bit_field(offset, count);
                if signed {
                    self.extract_signed_bits(word, field)?
                } else {
                    self.extract_bits(word, field)
                }
            }
            (Math::InsertBits, &[word, new, offset, count]) => {
                let field = self.bit_field(offset, count);
                self.insert_bits(word, new, field)
            }
            _ => return None,
        };
        Some(self.int(result, signed))
    }

    fn unary_op(&mut self, op: BitOp, word: Term) -> Term {
        self.terms.op(op, word, Term::ZERO)
    }
}
