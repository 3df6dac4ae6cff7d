//! Conditions: linear comparisons under `and` and `not`, as in an and-inverter graph.
//!
//! Comparisons are brought to a normal form, and decided at once where intervals suffice. Every
//! rewrite is an equivalence over the integers, so a condition holds exactly where the expression
//! that it was built from does.

use super::{AtomKind, Deps, Linear, Range, Summary, Term, Terms, WORD, ceil_div};
use smallvec::SmallVec;

/// A handle to a [`CondKind`]. Its lowest bit says whether the node is negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cond(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CondKind {
    AtMostZero(Term),
    IsZero(Term),
    /// A conjunction, which is sorted and flat: no part is itself a conjunction.
    And(Box<[Cond]>),
}

pub type Conjuncts = SmallVec<[Cond; 8]>;

impl Cond {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);

    pub fn from_bool(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }

    /// Returns the position of its node in the table.
    fn node(self) -> u32 {
        self.0 / 2
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn negated_if(self, negate: bool) -> Self {
        Self(self.0 ^ u32::from(negate))
    }
}

impl std::ops::Not for Cond {
    type Output = Self;
    fn not(self) -> Self {
        self.negated_if(true)
    }
}

impl Terms {
    /// Returns the node, whether or not `cond` negates it.
    pub fn cond_kind(&self, cond: Cond) -> &CondKind {
        let kind = self.conds.key(cond.node());
        let part_count = match kind {
            CondKind::And(parts) => parts.len(),
            _ => 0,
        };
        self.charge_node(part_count);
        kind
    }

    pub(super) fn cond_summary(&self, cond: Cond) -> Summary {
        self.conds.summary(cond.node())
    }

    pub fn cond_deps(&self, cond: Cond) -> Deps {
        self.cond_summary(cond).deps
    }

    pub fn le(&mut self, a: Term, b: Term) -> Cond {
        self.at_most_zero(self.sum(a, b, -1))
    }

    pub fn lt(&mut self, a: Term, b: Term) -> Cond {
        !self.le(b, a)
    }

    /// Returns the condition `0 <= index < length`.
    pub fn below(&mut self, index: Term, length: Term) -> Cond {
        let parts = [self.le(Term::ZERO, index), self.lt(index, length)];
        self.all(&parts)
    }

    fn at_most_zero(&mut self, mut linear: Linear) -> Cond {
        let range = self.summarise(&linear).range;
        if range.hi <= 0 || range.lo > 0 {
            return Cond::from_bool(range.hi <= 0);
        }
        // The sum is a multiple of the stride, so rounding the constant loses no integer solution.
        let stride = linear.stride();
        linear.constant = ceil_div(linear.constant, stride);
        // One spelling for a comparison and its opposite lets `all` see that they clash.
        let flip = linear.leading_coefficient() < 0;
        if flip {
            linear.constant = 1 - linear.constant;
        }
        let divisor = if flip { -stride } else { stride };
        if divisor != 1 {
            linear.divide_coefficients(divisor);
        }
        let term = self.intern(linear);
        self.make_cond(CondKind::AtMostZero(term), self.summary(term))
            .negated_if(flip)
    }

    pub fn eq(&mut self, a: Term, b: Term) -> Cond {
        let mut linear = self.sum(a, b, -1);
        if self.expands_products
            && let Some(difference) = self.unwrapped_difference(&linear)
        {
            linear = difference;
        }
        let range = self.summarise(&linear).range;
        if range.lo > 0 || range.hi < 0 || linear.parts.is_empty() {
            return Cond::from_bool(range == Range::ZERO);
        }
        // At an end of the range, equality is an inequality, whose negation needs no case split.
        if range.lo == 0 {
            return self.le(a, b);
        }
        if range.hi == 0 {
            return self.le(b, a);
        }
        let divisor = linear.stride() * linear.leading_coefficient().signum();
        if linear.constant % divisor != 0 {
            return Cond::FALSE;
        }
        linear.constant /= divisor;
        linear.divide_coefficients(divisor);
        let term = self.intern(linear);
        self.make_cond(CondKind::IsZero(term), self.summary(term))
    }

    /// Returns `a - b` for the form `a mod 2^32 - b mod 2^32`, if those are zero together.
    fn unwrapped_difference(&self, linear: &Linear) -> Option<Linear> {
        let (0, &[(first, sign @ (1 | -1)), (second, other_sign)]) =
            (linear.constant, &linear.parts[..])
        else {
            return None;
        };
        let (&AtomKind::Mod(a, WORD), &AtomKind::Mod(b, WORD)) =
            (self.kind(first), self.kind(second))
        else {
            return None;
        };
        let difference = self.sum(a, b, -1);
        let range = self.summarise(&difference).range;
        // At an end of its range, `eq` would go back to the operands that it was given.
        let is_exact = range.within(Range::new(1 - WORD, WORD - 1)) && range.lo < 0 && range.hi > 0;
        (sign == -other_sign && is_exact).then_some(difference)
    }

    /// Returns the condition that two lists agree as far as the shorter goes.
    pub fn all_equal(&mut self, a: &[Term], b: &[Term]) -> Cond {
        let parts: Conjuncts = a.iter().zip(b).map(|(&a, &b)| self.eq(a, b)).collect();
        self.all(&parts)
    }

    fn make_cond(&mut self, kind: CondKind, summary: Summary) -> Cond {
        self.deepest = self.deepest.max(summary.depth);
        let heap_bytes = match &kind {
            CondKind::And(parts) => size_of_val(&parts[..]),
            _ => 0,
        };
        let may_hold = |bytes| self.budget.hold(bytes);
        match self.conds.intern(kind, summary, heap_bytes, may_hold) {
            Some(node) => Cond(node * 2),
            None => Cond::TRUE,
        }
    }

    /// Returns the sorted parts of a conjunction, or else `cond` alone.
    pub fn conjuncts(&self, cond: Cond) -> Conjuncts {
        match self.cond_kind(cond) {
            CondKind::And(parts) if !cond.is_negated() => parts[..].into(),
            _ => smallvec::smallvec![cond],
        }
    }

    /// Returns the conjunction of `conds`.
    pub fn all(&mut self, conds: &[Cond]) -> Cond {
        let mut parts = Conjuncts::new();
        for &cond in conds {
            if self.budget.is_spent() {
                return Cond::TRUE;
            }
            parts.extend(self.conjuncts(cond));
        }
        parts.sort_unstable();
        parts.dedup();
        if self.is_contradictory(&parts) {
            return Cond::FALSE;
        }
        if let [only] = parts[..] {
            return only;
        }
        let mut summary = Summary::leaf(Range::BOOL, Deps::NONE);
        for &part in &parts {
            summary.include_operand(self.cond_summary(part));
        }
        self.make_cond(CondKind::And(parts[..].into()), summary)
    }

    /// Returns whether one of the sorted `conjuncts` is the negation of another, or of a
    /// conjunction of others.
    fn is_contradictory(&self, conjuncts: &[Cond]) -> bool {
        // A condition and its negation sort next to each other.
        if conjuncts.windows(2).any(|pair| pair[0] == !pair[1]) {
            return true;
        }
        // A conjunct is never itself a conjunction, so one whose node is `And` is negated.
        let is_asserted = |part: &Cond| conjuncts.binary_search(part).is_ok();
        conjuncts
            .iter()
            .any(|&conjunct| match self.cond_kind(conjunct) {
                CondKind::And(denied) => denied.iter().all(is_asserted),
                _ => false,
            })
    }

    pub fn and(&mut self, a: Cond, b: Cond) -> Cond {
        match (a, b) {
            (Cond::TRUE, other) | (other, Cond::TRUE) => other,
            _ => self.all(&[a, b]),
        }
    }

    /// Returns the disjunction. What both sides share stays outside it, so that path conditions
    /// stay conjunctions.
    pub fn or(&mut self, a: Cond, b: Cond) -> Cond {
        if a == Cond::FALSE {
            return b;
        }
        if b == Cond::FALSE {
            return a;
        }
        let only_a = self.beyond(a, b);
        let only_b = self.beyond(b, a);
        let shared = self.beyond(a, only_a);
        let either = !self.and(!only_a, !only_b);
        self.and(shared, either)
    }

    /// Returns the conjunction of those conjuncts of `cond` that are not conjuncts of `known`.
    pub fn beyond(&mut self, cond: Cond, known: Cond) -> Cond {
        let known = self.conjuncts(known);
        let mut parts = self.conjuncts(cond);
        parts.retain(|part| known.binary_search(part).is_err());
        self.all(&parts)
    }

    /// Returns `if cond { a } else { b }`.
    pub fn choose(&mut self, cond: Cond, a: Cond, b: Cond) -> Cond {
        match (a, b) {
            _ if a == b => a,
            (Cond::TRUE, _) => self.or(cond, b),
            (_, Cond::TRUE) => self.or(!cond, a),
            _ => {
                let by_a = self.and(cond, a);
                let by_b = self.and(!cond, b);
                self.or(by_a, by_b)
            }
        }
    }

    /// Returns a term that is 1 where `cond` holds and 0 elsewhere.
    pub fn indicator(&mut self, cond: Cond) -> Term {
        self.ite(cond, Term::ONE, Term::ZERO)
    }
}
