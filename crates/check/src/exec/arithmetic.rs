//! WGSL's integer and boolean operators and built-in functions, on symbolic scalars.

use super::value::Symbolic;
use super::{Arithmetic, Context, Executor, State};
use crate::term::{BitOp, Cond, Deps, Range, Term};
use crate::types::Type;
use naga::{BinaryOperator as Binary, MathFunction as Math, ScalarKind, UnaryOperator};

/// Each partial sum is a node of its own, so a longer sum would take quadratic memory. The solver could do
/// nothing with it, so only its range is kept.
const MAX_SUMMANDS: usize = 128;

impl<'a> Executor<'a> {
    fn int(&mut self, term: Term, signed: bool) -> Option<Symbolic<'a>> {
        let mut term = self.terms.reduce(term);
        if self.terms.linear(term).parts.len() > MAX_SUMMANDS {
            let word = self.terms.wrap(term, signed);
            term = self.arbitrary_in(self.terms.range(word), self.terms.deps(word));
        }
        Some(Symbolic::Int(term, signed))
    }

    /// `result`, but for the operands at which back ends depart from WGSL, if the strategy allows for those.
    fn unless_native(
        &mut self,
        departs: Cond,
        result: Term,
        operands: &[Term],
        signed: bool,
    ) -> Term {
        if self.strategy.arithmetic == Arithmetic::Wgsl || departs == Cond::FALSE {
            return result;
        }
        let native = self.terms.func(Range::of_word(signed), Deps::NONE);
        let native = self.terms.apply(native, operands);
        self.terms.ite(departs, native, result)
    }

    /// Holds where the quotient of two words is no word.
    fn has_no_quotient(&mut self, a: Term, b: Term) -> Cond {
        let by_zero = self.terms.eq(b, Term::ZERO);
        let overflowing = [Range::I32.lo, -1].map(|value| self.terms.constant(value));
        let overflows = self.terms.all_equal(&[a, b], &overflowing);
        self.terms.or(by_zero, overflows)
    }

    fn note_departure(&mut self, departs: Cond, state: &State) {
        if departs != Cond::FALSE && self.may_record::<(Context, Cond)>(0) {
            self.trace.departures.push((self.context(state), departs));
        }
    }

    pub(super) fn unary(
        &mut self,
        op: UnaryOperator,
        operand: &Symbolic<'a>,
    ) -> Option<Symbolic<'a>> {
        match *operand {
            Symbolic::Bool(cond) => Some(Symbolic::Bool(!cond)),
            Symbolic::Int(term, signed) => {
                let negated = self.terms.scale(term, -1);
                let result = self.terms.offset(
                    negated,
                    if op == UnaryOperator::BitwiseNot {
                        -1
                    } else {
                        0
                    },
                );
                self.int(result, signed)
            }
            _ => None,
        }
    }

    pub(super) fn binary(
        &mut self,
        op: Binary,
        left: &Symbolic<'a>,
        right: &Symbolic<'a>,
    ) -> Option<Symbolic<'a>> {
        let (a, b, signed) = match (left, right) {
            (&Symbolic::Bool(a), &Symbolic::Bool(b)) => {
                return self.logical(op, a, b).map(Symbolic::Bool);
            }
            (&Symbolic::Int(a, signed), &Symbolic::Int(b, _)) => (a, b, signed),
            _ => return None,
        };
        let result = match op {
            Binary::Add => self.terms.add(a, b),
            Binary::Subtract => self.terms.sub(a, b),
            Binary::Multiply => self.product(a, b, signed),
            Binary::And => self.terms.op(BitOp::And, a, b),
            Binary::InclusiveOr => self.terms.op(BitOp::Or, a, b),
            Binary::ExclusiveOr => self.terms.op(BitOp::Xor, a, b),
            Binary::ShiftLeft | Binary::ShiftRight => {
                self.shift(op == Binary::ShiftLeft, a, b, signed)
            }
            Binary::Divide | Binary::Modulo => self.divide(
                if op == Binary::Divide {
                    BitOp::Div
                } else {
                    BitOp::Rem
                },
                a,
                b,
                signed,
            ),
            _ => return self.compare(op, a, b, signed).map(Symbolic::Bool),
        };
        self.int(result, signed)
    }

    fn logical(&mut self, op: Binary, a: Cond, b: Cond) -> Option<Cond> {
        Some(match op {
            Binary::And | Binary::LogicalAnd => self.terms.and(a, b),
            Binary::InclusiveOr | Binary::LogicalOr => self.terms.or(a, b),
            Binary::Equal => self.terms.choose(a, b, !b),
            Binary::NotEqual | Binary::ExclusiveOr => self.terms.choose(a, !b, b),
            _ => return None,
        })
    }

    fn compare(&mut self, op: Binary, a: Term, b: Term, signed: bool) -> Option<Cond> {
        let (a, b) = (self.terms.wrap(a, signed), self.terms.wrap(b, signed));
        Some(match op {
            Binary::Equal => self.terms.eq(a, b),
            Binary::NotEqual => !self.terms.eq(a, b),
            Binary::Less => self.terms.lt(a, b),
            Binary::LessEqual => self.terms.le(a, b),
            Binary::Greater => self.terms.lt(b, a),
            Binary::GreaterEqual => self.terms.le(b, a),
            _ => return None,
        })
    }

    /// A term congruent to `a * b`.
    pub(super) fn product(&mut self, a: Term, b: Term, signed: bool) -> Term {
        if self.terms.as_constant(a).is_some() || self.terms.as_constant(b).is_some() {
            return self.terms.op(BitOp::Mul, a, b);
        }
        let (a, b) = (self.terms.wrap(a, signed), self.terms.wrap(b, signed));
        self.terms.op(BitOp::Mul, a, b)
    }

    fn shift(&mut self, left: bool, a: Term, amount: Term, signed: bool) -> Term {
        let amount = self.terms.wrap(amount, false);
        self.shift_amounts |= self.terms.deps(amount);
        let power = self.terms.op(BitOp::Shl, Term::ONE, amount);
        let shifted = match self.terms.as_constant(power) {
            Some(power) if left => self.terms.scale(a, power),
            None if left => self.terms.op(BitOp::Shl, a, amount),
            Some(power) => {
                let a = self.terms.wrap(a, signed);
                self.terms.div(a, power)
            }
            None => {
                // An arithmetic shift of a negative number is the complement of a logical one.
                let a = self.terms.wrap(a, signed);
                let negative = self.terms.lt(a, Term::ZERO);
                let magnitude = self.flip_if(negative, a, -1);
                let shifted = self.terms.op(BitOp::Shr, magnitude, amount);
                self.flip_if(negative, shifted, -1)
            }
        };
        // WGSL takes the amount modulo 32, but not every back end does.
        let width = self.terms.constant(32);
        match self.terms.lt(amount, width) {
            Cond::TRUE => shifted,
            in_range => {
                let (shifted, any) = (
                    self.terms.wrap(shifted, signed),
                    self.arbitrary_in(Range::of_word(signed), Deps::IDS),
                );
                self.terms.ite(in_range, shifted, any)
            }
        }
    }

    /// `pivot - a` where `cond` holds, and `a` elsewhere.
    fn flip_if(&mut self, cond: Cond, a: Term, pivot: i128) -> Term {
        let negated = self.terms.scale(a, -1);
        let flipped = self.terms.offset(negated, pivot);
        self.terms.ite(cond, flipped, a)
    }

    fn magnitude(&mut self, a: Term) -> Term {
        let negated = self.terms.scale(a, -1);
        let larger = self.terms.max(a, negated);
        self.terms.max(larger, Term::ZERO)
    }

    /// Rounds towards zero. `i32::MIN / -1` wraps to `i32::MIN`, as WGSL has it.
    fn divide(&mut self, op: BitOp, a: Term, b: Term, signed: bool) -> Term {
        let (a, b) = (self.terms.wrap(a, signed), self.terms.wrap(b, signed));
        let (a_negative, b_negative) = (self.terms.lt(a, Term::ZERO), self.terms.lt(b, Term::ZERO));
        let magnitudes = [a, b].map(|operand| self.magnitude(operand));
        let result = self.terms.op(op, magnitudes[0], magnitudes[1]);
        let negative = if op == BitOp::Div {
            self.terms.choose(a_negative, !b_negative, b_negative)
        } else {
            a_negative
        };
        let result = self.flip_if(negative, result, 0);
        let departs = self.has_no_quotient(a, b);
        self.unless_native(departs, result, &[a, b], signed)
    }

    /// Without wgpu's guard, back ends agree only on a positive divisor and a dividend that is not negative.
    pub(super) fn note_division(
        &mut self,
        op: Binary,
        [left, right]: &[Symbolic<'a>; 2],
        ty: &Type,
        state: &State,
    ) {
        let is_integer = ty
            .child(0)
            .0
            .scalar()
            .is_some_and(|scalar| scalar.kind != ScalarKind::Float);
        if !self.recording || !is_integer || !matches!(op, Binary::Divide | Binary::Modulo) {
            return;
        }
        for at in 0..ty.scalars as usize {
            let bad = match (left.component(at), right.component(at)) {
                (&Symbolic::Int(a, signed), &Symbolic::Int(b, _)) => {
                    let (a, b) = (self.terms.wrap(a, signed), self.terms.wrap(b, signed));
                    let departs = self.has_no_quotient(a, b);
                    self.note_departure(departs, state);
                    let (negative, not_positive) =
                        (self.terms.lt(a, Term::ZERO), self.terms.le(b, Term::ZERO));
                    self.terms.or(negative, not_positive)
                }
                _ => Cond::TRUE,
            };
            if bad != Cond::FALSE && self.may_record::<(Context, Cond)>(0) {
                self.trace.bad_divisions.push((self.context(state), bad));
            }
        }
    }

    pub(super) fn math(
        &mut self,
        fun: Math,
        operands: &[Symbolic<'a>],
        ty: &Type,
        state: &State,
    ) -> Symbolic<'a> {
        if fun == Math::Clamp && ty.tracked {
            for at in 0..ty.scalars as usize {
                let low = operands[1].component(at).token(self.terms);
                let high = operands[2].component(at).token(self.terms);
                let bounds_cross = self.terms.lt(high, low);
                self.note_departure(bounds_cross, state);
            }
        }
        match (fun, operands) {
            (Math::Dot, [Symbolic::List(a), Symbolic::List(b)]) => {
                let zero = self.zero(ty);
                let sum = a.iter().zip(b.iter()).try_fold(zero, |sum, (a, b)| {
                    let product = self.binary(Binary::Multiply, a, b)?;
                    self.binary(Binary::Add, &sum, &product)
                });
                match sum {
                    Some(Symbolic::Int(sum, true)) => {
                        Symbolic::Int(self.signed_dot(a, b, sum, state), true)
                    }
                    Some(sum) => sum,
                    None => self.unmodelled(ty, None, operands),
                }
            }
            (Math::Unpack4xU8, &[Symbolic::Int(word, _)]) => {
                let word = self.terms.wrap(word, false);
                let byte = |at: usize| {
                    let shifted = self.terms.div(word, 1 << (8 * at));
                    Symbolic::Int(self.terms.rem(shifted, 256), false)
                };
                Symbolic::List((0..4).map(byte).collect())
            }
            _ => self.componentwise(ty, operands, |this, scalars| {
                this.integer_math(fun, scalars)
            }),
        }
    }

    /// `wrapped` is WGSL's result. naga writes plain signed arithmetic for Metal, where an overflow is undefined.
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
        self.unless_native(overflows, wrapped, &operands, true)
    }

    fn integer_math(&mut self, fun: Math, scalars: &[&Symbolic<'a>]) -> Option<Symbolic<'a>> {
        let Symbolic::Int(_, signed) = *scalars[0] else {
            return None;
        };
        let args: Vec<Term> = scalars
            .iter()
            .map(|scalar| scalar.token(self.terms))
            .collect();
        let a = args[0];
        let result = match fun {
            Math::Min => self.terms.min(a, args[1]),
            Math::Max => self.terms.max(a, args[1]),
            Math::Clamp => {
                let raised = self.terms.max(a, args[1]);
                let clamped = self.terms.min(raised, args[2]);
                let bounds_cross = self.terms.lt(args[2], args[1]);
                self.unless_native(bounds_cross, clamped, &args, signed)
            }
            Math::Abs => self.magnitude(a),
            Math::Sign => {
                let minus_one = self.terms.constant(-1);
                let raised = self.terms.max(a, minus_one);
                self.terms.min(raised, Term::ONE)
            }
            Math::ReverseBits => self.terms.op(BitOp::ReverseBits, a, Term::ZERO),
            Math::CountOneBits => self.terms.op(BitOp::CountOnes, a, Term::ZERO),
            Math::CountLeadingZeros => self.terms.op(BitOp::LeadingZeros, a, Term::ZERO),
            Math::CountTrailingZeros => self.terms.op(BitOp::TrailingZeros, a, Term::ZERO),
            Math::FirstLeadingBit => {
                let negative = self.terms.lt(a, Term::ZERO);
                let bits = self.flip_if(negative, a, -1);
                let zeros = self.terms.op(BitOp::LeadingZeros, bits, Term::ZERO);
                self.flip_if(Cond::TRUE, zeros, 31)
            }
            Math::FirstTrailingBit => {
                let (is_zero, zeros) = (
                    self.terms.eq(a, Term::ZERO),
                    self.terms.op(BitOp::TrailingZeros, a, Term::ZERO),
                );
                self.flip_if(is_zero, zeros, 31)
            }
            Math::ExtractBits if !signed => {
                let offset = self.terms.as_constant(args[1])?.min(32);
                let count = self.terms.as_constant(args[2])?.min(32 - offset);
                let shifted = self.terms.div(a, 1 << offset);
                self.terms.rem(shifted, 1 << count)
            }
            _ => return None,
        };
        self.int(result, signed)
    }
}
