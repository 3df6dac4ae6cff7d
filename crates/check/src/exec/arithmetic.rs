//! WGSL's integer and boolean operators, on symbolic scalars.
//!
//! Machine arithmetic is modelled exactly, by modular arithmetic with lazy wrapping. Sums, products
//! and left shifts respect congruence modulo 2^32, so they work on unwrapped terms. Comparisons,
//! divisions and right shifts do not, so they wrap their operands first.
//!
//! For some operands a back end *departs* from WGSL. Each such case is recorded for the prover to
//! refute, and under [`Arithmetic::Native`] its result is an uninterpreted function.

use super::value::Symbolic;
use super::{Arithmetic, Executor, Hazard, State};
use crate::term::{BitOp, Cond, Deps, Range, Term};
use crate::types::Type;
use naga::{BinaryOperator as Binary, ScalarKind, UnaryOperator};

/// The most summands of an integer. Each partial sum is a node of its own, so a longer sum would
/// take quadratic memory. The solver could do nothing with it, so only its range is kept.
const MAX_SUMMANDS: usize = 128;

impl<'a> Executor<'a> {
    /// Returns the word that is congruent to `term`, with the term kept small.
    pub(super) fn int(&mut self, term: Term, signed: bool) -> Symbolic<'a> {
        let mut term = self.terms.reduce(term);
        if self.terms.linear(term).parts.len() > MAX_SUMMANDS {
            let word = self.terms.wrap(term, signed);
            term = self.arbitrary_in(self.terms.range(word), self.terms.deps(word));
        }
        Symbolic::Int(term, signed)
    }

    /// Returns `result`, WGSL's value. If the strategy allows for native arithmetic, the value is
    /// unknown instead where `departs` holds.
    pub(super) fn unless_native(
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

    /// Returns the condition that the quotient of two words is no word.
    fn has_no_quotient(&mut self, a: Term, b: Term) -> Cond {
        let by_zero = self.terms.eq(b, Term::ZERO);
        let overflowing = [Range::I32.lo, -1].map(|value| self.terms.constant(value));
        let overflows = self.terms.all_equal(&[a, b], &overflowing);
        self.terms.or(by_zero, overflows)
    }

    /// Records that a back end may depart from WGSL here if `departs` holds.
    pub(super) fn note_departure(&mut self, departs: Cond, state: &State) {
        if departs != Cond::FALSE && self.may_record::<Hazard>(0) {
            self.trace.departures.push(Hazard {
                context: self.context(state),
                when: departs,
            });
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
                // In two's complement, `~x` is `-x - 1`.
                let result = match op {
                    UnaryOperator::BitwiseNot => self.terms.offset(negated, -1),
                    _ => negated,
                };
                Some(self.int(result, signed))
            }
            _ => None,
        }
    }

    /// Applies a binary operator to two scalars, or returns `None` if that is not modelled.
    pub(super) fn binary(
        &mut self,
        op: Binary,
        left: &Symbolic<'a>,
        right: &Symbolic<'a>,
    ) -> Option<Symbolic<'a>> {
        match (left, right) {
            (&Symbolic::Bool(a), &Symbolic::Bool(b)) => self.logical(op, a, b).map(Symbolic::Bool),
            (&Symbolic::Int(a, signed), &Symbolic::Int(b, _)) => {
                self.integer_binary(op, a, b, signed)
            }
            _ => None,
        }
    }

    fn integer_binary(
        &mut self,
        op: Binary,
        a: Term,
        b: Term,
        signed: bool,
    ) -> Option<Symbolic<'a>> {
        let result = match op {
            Binary::Add => self.terms.add(a, b),
            Binary::Subtract => self.terms.sub(a, b),
            Binary::Multiply => self.product(a, b, signed),
            Binary::And => self.terms.op(BitOp::And, a, b),
            Binary::InclusiveOr => self.terms.op(BitOp::Or, a, b),
            Binary::ExclusiveOr => self.terms.op(BitOp::Xor, a, b),
            Binary::ShiftLeft | Binary::ShiftRight => self.shift(op, a, b, signed),
            Binary::Divide => self.divide(BitOp::Div, a, b, signed),
            Binary::Modulo => self.divide(BitOp::Rem, a, b, signed),
            _ => return self.compare(op, a, b, signed).map(Symbolic::Bool),
        };
        Some(self.int(result, signed))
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
        let a = self.terms.wrap(a, signed);
        let b = self.terms.wrap(b, signed);
        self.compare_numbers(op, a, b)
    }

    /// Compares two terms as they stand, or returns `None` if `op` is no comparison.
    pub(super) fn compare_numbers(&mut self, op: Binary, a: Term, b: Term) -> Option<Cond> {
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

    /// Returns a term that is congruent to `a * b`.
    pub(super) fn product(&mut self, a: Term, b: Term, signed: bool) -> Term {
        if self.terms.as_constant(a).is_some() || self.terms.as_constant(b).is_some() {
            return self.terms.op(BitOp::Mul, a, b);
        }
        let [a, b] = [a, b].map(|factor| {
            // A factor such as `height - 1 - y` is congruent as it stands, and can be multiplied out.
            let is_small = self.terms.range(factor).within(Range::I32);
            if is_small && self.terms.expands_products {
                factor
            } else {
                self.terms.wrap(factor, signed)
            }
        });
        self.terms.op(BitOp::Mul, a, b)
    }

    fn shift(&mut self, op: Binary, a: Term, amount: Term, signed: bool) -> Term {
        let is_left = op == Binary::ShiftLeft;
        let amount = Symbolic::unsigned(amount).token(self.terms);
        self.shift_amounts |= self.terms.deps(amount);
        let power = self.terms.op(BitOp::Shl, Term::ONE, amount);
        let shifted = match self.terms.as_constant(power) {
            Some(power) if is_left => self.terms.scale(a, power),
            None if is_left => self.terms.op(BitOp::Shl, a, amount),
            Some(power) => {
                let a = self.terms.wrap(a, signed);
                self.terms.div(a, power)
            }
            None => {
                // An arithmetic shift of a negative number is the complement of a logical one.
                let a = self.terms.wrap(a, signed);
                let negative = self.terms.lt(a, Term::ZERO);
                let magnitude = self.complement_if(negative, a);
                let shifted = self.terms.op(BitOp::Shr, magnitude, amount);
                self.complement_if(negative, shifted)
            }
        };
        // WGSL takes the amount modulo 32, but not every back end does.
        let width = self.terms.constant(32);
        let in_range = self.terms.lt(amount, width);
        if in_range == Cond::TRUE {
            return shifted;
        }
        let shifted = self.terms.wrap(shifted, signed);
        let anything = self.arbitrary_in(Range::of_word(signed), Deps::IDS);
        self.terms.ite(in_range, shifted, anything)
    }

    /// Returns `minuend - a` where `cond` holds, and `a` elsewhere.
    pub(super) fn subtract_from_if(&mut self, cond: Cond, minuend: i128, a: Term) -> Term {
        let negated = self.terms.scale(a, -1);
        let difference = self.terms.offset(negated, minuend);
        self.terms.ite(cond, difference, a)
    }

    /// Returns the bitwise complement of `a` where `cond` holds, and `a` elsewhere.
    pub(super) fn complement_if(&mut self, cond: Cond, a: Term) -> Term {
        self.subtract_from_if(cond, -1, a)
    }

    /// Returns the absolute value of `a`, with a range that shows that it is not negative.
    pub(super) fn magnitude(&mut self, a: Term) -> Term {
        let negated = self.terms.scale(a, -1);
        let larger = self.terms.max(a, negated);
        self.terms.max(larger, Term::ZERO)
    }

    /// Returns a quotient that is rounded towards zero, or its remainder. `i32::MIN / -1` wraps to
    /// `i32::MIN`, as WGSL has it.
    fn divide(&mut self, op: BitOp, a: Term, b: Term, signed: bool) -> Term {
        let a = self.terms.wrap(a, signed);
        let b = self.terms.wrap(b, signed);
        let a_negative = self.terms.lt(a, Term::ZERO);
        let b_negative = self.terms.lt(b, Term::ZERO);
        let a_magnitude = self.magnitude(a);
        let b_magnitude = self.magnitude(b);
        let result = self.terms.op(op, a_magnitude, b_magnitude);
        let negative = if op == BitOp::Div {
            self.terms.choose(a_negative, !b_negative, b_negative)
        } else {
            a_negative
        };
        let result = self.subtract_from_if(negative, 0, result);
        let departs = self.has_no_quotient(a, b);
        self.unless_native(departs, result, &[a, b], signed)
    }

    /// Records when an integer division needs wgpu's guard. Without it, back ends agree only on a
    /// positive divisor and a dividend that is not negative.
    pub(super) fn note_division(
        &mut self,
        op: Binary,
        [left, right]: &[Symbolic<'a>; 2],
        ty: &Type,
        state: &State,
    ) {
        let component = ty.child(0).ty;
        let is_integer = component
            .scalar()
            .is_some_and(|scalar| scalar.kind != ScalarKind::Float);
        if !self.recording || !is_integer || !matches!(op, Binary::Divide | Binary::Modulo) {
            return;
        }
        for at in 0..ty.scalars as usize {
            let bad = match (left.component(at), right.component(at)) {
                (&Symbolic::Int(a, signed), &Symbolic::Int(b, _)) => {
                    let a = self.terms.wrap(a, signed);
                    let b = self.terms.wrap(b, signed);
                    let departs = self.has_no_quotient(a, b);
                    self.note_departure(departs, state);
                    let negative = self.terms.lt(a, Term::ZERO);
                    let not_positive = self.terms.le(b, Term::ZERO);
                    self.terms.or(negative, not_positive)
                }
                // Nothing is known of integers of other widths.
                _ => Cond::TRUE,
            };
            if bad != Cond::FALSE && self.may_record::<Hazard>(0) {
                self.trace.bad_divisions.push(Hazard {
                    context: self.context(state),
                    when: bad,
                });
            }
        }
    }
}
