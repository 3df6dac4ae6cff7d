//! Turns "two invocations compute the same index" into linear equations, on a condition.
//!
//! With open sizes, an index such as `row * columns + column` is not linear. But it is a sum of
//! *digits*, here `row` and `column`, each times a *weight* that the launch fixes. Where the ranges
//! of the digits make that a positional number, equal indices have equal digits. The tape tests
//! that for each launch, and the solver gets the equations between the digits.
//!
//! # Soundness
//!
//! What is returned follows from the indices being equal, at any launch that meets the conditions.
//! So a race query that has it in their place still holds for every real race. A sum of digits is
//! only congruent to its index modulo 2^32, and [`Condition::IsPositional`] allows for that.

use super::bounds::Bounds;
use super::interval::Operation;
use super::tape::{Condition, Digit};
use crate::exec::{Access, Context};
use crate::term::{AtomKind, BitOp, Cond, Deps, Linear, Subst, Term, WORD, gcd};
use std::collections::BTreeMap;

/// For each weight, the digit that it has in each of two indices.
type Digits = BTreeMap<Term, [Linear; 2]>;

/// What becomes of `(a * m + b) * n`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nesting {
    /// It has the digits `a` and `b`.
    Flattened,
    /// It has the one digit `a * m + b`, which a guard may bound better than its parts.
    Kept,
}

impl Bounds<'_> {
    /// Returns a condition that holds if two threads make these accesses at one location. `subst`
    /// gives the second thread.
    pub fn if_same_location(&mut self, first: &Access, second: &Access, subst: &mut Subst) -> Cond {
        let contexts = [first.context, second.context];
        let steps = first.path.iter().zip(&second.path);
        let conds = Vec::from_iter(steps.map(|(&a, &b)| self.if_equal([a, b], contexts, subst)));
        self.terms.all(&conds)
    }

    /// Returns a condition that holds if the first thread's value of `terms[0]`, at `contexts[0]`,
    /// is the second thread's of `terms[1]`, at `contexts[1]`. `second` gives the second thread.
    fn if_equal(&mut self, terms: [Term; 2], contexts: [Context; 2], second: &mut Subst) -> Cond {
        let is_open = terms
            .iter()
            .any(|&term| self.terms.deps(term).meets(Deps::PARAM));
        if is_open && !self.terms.budget.is_spent() {
            for nesting in [Nesting::Flattened, Nesting::Kept] {
                if let Some(digits) = self.positional_digits(terms, contexts, nesting) {
                    let equal = |digit| self.if_equal(digit, contexts, second);
                    let equations = Vec::from_iter(digits.into_iter().map(equal));
                    return self.terms.all(&equations);
                }
            }
        }
        let other = second.term(self.terms, terms[1]);
        let mut conds = vec![self.terms.eq(terms[0], other)];
        for (dividend, divisor) in self.open_divisions(terms) {
            // A quotient and its remainder settle their dividend.
            let results = [BitOp::Div, BitOp::Rem].map(|op| self.terms.op(op, dividend, divisor));
            let other_results = second.terms(self.terms, &results);
            let same_results = self.terms.all_equal(&results, &other_results);
            let same_dividend = self.if_equal([dividend; 2], contexts, second);
            conds.push(!self.terms.and(same_results, !same_dividend));
        }
        self.terms.all(&conds)
    }

    /// Returns the operands of each outermost division in `terms` by a size.
    fn open_divisions(&self, terms: [Term; 2]) -> Vec<(Term, Term)> {
        let mut divisions = Vec::new();
        self.terms
            .walk(&terms, &[], |atom| match *self.terms.kind(atom) {
                _ if self.terms.atom_deps(atom).is_fixed() => false,
                AtomKind::BitOp(BitOp::Div | BitOp::Rem, a, b) if self.terms.deps(b).is_fixed() => {
                    divisions.push((a, b));
                    false
                }
                AtomKind::Apply(..) => false,
                _ => true,
            });
        divisions.sort_unstable();
        divisions.dedup();
        divisions
    }

    /// Returns the digits of the two terms, once it is a condition that they are positional. It
    /// returns `None` if they are not so in the sample, or if the terms are their own only digit.
    fn positional_digits(
        &mut self,
        terms: [Term; 2],
        contexts: [Context; 2],
        nesting: Nesting,
    ) -> Option<Vec<[Term; 2]>> {
        let mut by_weight = Digits::new();
        for (side, term) in terms.into_iter().enumerate() {
            self.expand(term, 1, Term::ONE, nesting, &mut |weight, form, factor| {
                by_weight.entry(weight).or_default()[side].add_scaled(form, factor);
            });
        }
        let known = contexts.map(|context| self.known_at(context));
        let mut pairs = Vec::new();
        let mut digits = Vec::new();
        for (weight, forms) in by_weight {
            let stride = self.stride_between(&forms);
            let pair = forms.map(|form| self.terms.intern(form));
            if pair == terms {
                return None;
            }
            let first = self.term(pair[0], known[0]);
            let second = self.term(pair[1], known[1]);
            pairs.push(pair);
            digits.push(Digit {
                weight: self.term(weight, Cond::TRUE),
                values: self.tape.apply(Operation::Hull, first, second),
                stride,
            });
        }
        let [first, second] = contexts.map(|at| self.truth(at.path_condition, Cond::TRUE));
        let reached = self.tape.apply(Operation::Gate, first, second);
        let condition = Condition::IsPositional { digits, reached };
        self.tape.require(condition).then_some(pairs)
    }

    /// Calls `add(weight, digit, factor)` for summands whose total is congruent to
    /// `term * factor * weight`.
    fn expand(
        &mut self,
        term: Term,
        factor: i128,
        weight: Term,
        nesting: Nesting,
        add: &mut impl FnMut(Term, &Linear, i128),
    ) {
        let mut rest = self.terms.linear(term).clone();
        for (atom, coefficient) in std::mem::take(&mut rest.parts) {
            let inner_factor = factor
                .checked_mul(coefficient)
                .expect("a term outgrew 128 bits");
            if let Some((digit, inner_weight)) = self.as_product(atom)
                && let Some(weight) = self.product(weight, inner_weight)
            {
                match nesting {
                    Nesting::Flattened => self.expand(digit, inner_factor, weight, nesting, add),
                    Nesting::Kept => add(weight, self.terms.linear(digit), inner_factor),
                }
            } else if let AtomKind::Mod(inner, WORD) = *self.terms.kind(atom)
                && !self.terms.atom_deps(atom).is_fixed()
            {
                self.expand(inner, inner_factor, weight, nesting, add);
            } else {
                rest.parts.push((atom, coefficient));
            }
        }
        add(weight, &rest, factor);
    }

    /// Returns a positive number that divides the difference of one thread's value of the first
    /// form and another's of the second. What the launch fixes is the same for both threads.
    fn stride_between(&self, [first, second]: &[Linear; 2]) -> i128 {
        let mut difference = first.clone();
        difference.add_scaled(second, -1);
        let mut stride = gcd(difference.stride(), difference.constant);
        for &(atom, coefficient) in first.parts.iter().chain(&second.parts) {
            if !self.terms.atom_deps(atom).is_fixed() {
                stride = gcd(stride, coefficient);
            }
        }
        stride.max(1)
    }
}
