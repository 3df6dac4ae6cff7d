//! Conditions: linear comparisons under `and` and `not`.

use super::{Deps, Linear, Range, Summary, Term, Terms, ceil_div};
use smallvec::SmallVec;

/// A node and, in the lowest bit, whether it is negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cond(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CondKind {
    AtMostZero(Term),
    IsZero(Term),
    /// Sorted, and flat: no part is itself a conjunction.
    And(Box<[Cond]>),
}

pub type Conjuncts = SmallVec<[Cond; 8]>;

impl Cond {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);

    pub fn from_bool(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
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
    /// The node, whether or not `cond` negates it.
    pub fn cond_kind(&self, cond: Cond) -> &CondKind {
        let kind = &self.conds.nodes[(cond.0 / 2) as usize].0;
        self.charge_node(if let CondKind::And(parts) = kind {
            parts.len()
        } else {
            0
        });
        kind
    }

    pub(super) fn cond_summary(&self, cond: Cond) -> Summary {
        self.conds.nodes[(cond.0 / 2) as usize].1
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

    /// `0 <= index < length`.
    pub fn below(&mut self, index: Term, length: Term) -> Cond {
        let parts = [self.le(Term::ZERO, index), self.lt(index, length)];
        self.all(&parts)
    }

    fn at_most_zero(&mut self, mut linear: Linear) -> Cond {
        let range = self.summarise(&linear).range;
        if range.hi <= 0 || range.lo > 0 {
            return Cond::from_bool(range.hi <= 0);
        }
        let stride = linear.stride();
        linear.constant = ceil_div(linear.constant, stride);
        // One spelling for a comparison and its opposite lets `all` see that they clash.
        let flip = linear.parts[0].1 < 0;
        if flip {
            linear.constant = 1 - linear.constant;
        }
        let divisor = if flip { -stride } else { stride };
        if divisor != 1 {
            linear.parts.iter_mut().for_each(|part| part.1 /= divisor);
        }
        let term = self.intern(linear);
        self.make_cond(CondKind::AtMostZero(term), self.summary(term))
            .negated_if(flip)
    }

    pub fn eq(&mut self, a: Term, b: Term) -> Cond {
        let mut linear = self.sum(a, b, -1);
        let range = self.summarise(&linear).range;
        if range.lo > 0 || range.hi < 0 || linear.parts.is_empty() {
            return Cond::from_bool(range == Range::new(0, 0));
        }
        // At an end of the range, equality is an inequality, whose negation needs no case split.
        if range.lo == 0 {
            return self.le(a, b);
        }
        if range.hi == 0 {
            return self.le(b, a);
        }
        let divisor = linear.stride() * linear.parts[0].1.signum();
        if linear.constant % divisor != 0 {
            return Cond::FALSE;
        }
        linear.constant /= divisor;
        linear.parts.iter_mut().for_each(|part| part.1 /= divisor);
        let term = self.intern(linear);
        self.make_cond(CondKind::IsZero(term), self.summary(term))
    }

    /// Whether two lists agree as far as the shorter goes.
    pub fn all_equal(&mut self, a: &[Term], b: &[Term]) -> Cond {
        let parts: Conjuncts = a.iter().zip(b).map(|(&a, &b)| self.eq(a, b)).collect();
        self.all(&parts)
    }

    fn make_cond(&mut self, kind: CondKind, summary: Summary) -> Cond {
        self.deepest = self.deepest.max(summary.depth);
        let heap_bytes = if let CondKind::And(parts) = &kind {
            size_of_val(&parts[..])
        } else {
            0
        };
        let node = self
            .conds
            .intern(kind, summary, heap_bytes, |bytes| self.budget.hold(bytes));
        node.map_or(Cond::TRUE, |node| Cond(node * 2))
    }

    pub fn conjuncts(&self, cond: Cond) -> Conjuncts {
        match self.cond_kind(cond) {
            CondKind::And(parts) if !cond.is_negated() => parts[..].into(),
            _ => smallvec::smallvec![cond],
        }
    }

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
        let denies_others = |&part: &Cond| match self.cond_kind(part) {
            CondKind::And(denied) => denied
                .iter()
                .all(|denied| parts.binary_search(denied).is_ok()),
            _ => false,
        };
        if parts.windows(2).any(|pair| pair[0] == !pair[1]) || parts.iter().any(denies_others) {
            return Cond::FALSE;
        }
        if let [only] = parts[..] {
            return only;
        }
        let mut summary = Summary {
            range: Range::BOOL,
            deps: Deps::NONE,
            depth: 0,
        };
        for &part in &parts {
            let part = self.cond_summary(part);
            summary.deps |= part.deps;
            summary.depth = summary.depth.max(part.depth + 1);
        }
        self.make_cond(CondKind::And(parts[..].into()), summary)
    }

    pub fn and(&mut self, a: Cond, b: Cond) -> Cond {
        match (a, b) {
            (Cond::TRUE, other) | (other, Cond::TRUE) => other,
            _ => self.all(&[a, b]),
        }
    }

    /// Keeps what both sides share outside the disjunction, so guards stay conjunctions.
    pub fn or(&mut self, a: Cond, b: Cond) -> Cond {
        if a == Cond::FALSE || b == Cond::FALSE {
            return if a == Cond::FALSE { b } else { a };
        }
        let (only_a, only_b) = (self.beyond(a, b), self.beyond(b, a));
        let shared = self.beyond(a, only_a);
        let either = !self.and(!only_a, !only_b);
        self.and(shared, either)
    }

    /// The conjuncts of `cond` that are not conjuncts of `known`.
    pub fn beyond(&mut self, cond: Cond, known: Cond) -> Cond {
        let known = self.conjuncts(known);
        let mut parts = self.conjuncts(cond);
        parts.retain(|part| known.binary_search(part).is_err());
        self.all(&parts)
    }

    pub fn choose(&mut self, cond: Cond, a: Cond, b: Cond) -> Cond {
        match (a, b) {
            _ if a == b => a,
            (Cond::TRUE, _) => self.or(cond, b),
            (_, Cond::TRUE) => self.or(!cond, a),
            _ => {
                let (a, b) = (self.and(cond, a), self.and(!cond, b));
                self.or(a, b)
            }
        }
    }

    /// 1 where `cond` holds and 0 elsewhere.
    pub fn indicator(&mut self, cond: Cond) -> Term {
        self.ite(cond, Term::ONE, Term::ZERO)
    }
}
