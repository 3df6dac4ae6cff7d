//! Linear forms, and the operations that stay within linear integer arithmetic.

use super::{Atom, AtomKind, Cond, Deps, Range, Summary, Term, Terms, WORD};
use smallvec::SmallVec;

/// `constant + sum(coefficient * atom)`, sorted by atom, with no zero coefficient.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub constant: i128,
    pub parts: SmallVec<[(Atom, i128); 3]>,
}

/// Words and their products stay far below 128 bits. If that ever failed, wrapping would be
/// unsound, so stop: the caller turns the panic into "undecided".
fn mul_add(a: i128, b: i128, c: i128) -> i128 {
    a.checked_mul(b)
        .and_then(|product| product.checked_add(c))
        .expect("a term outgrew 128 bits")
}

pub fn gcd(a: i128, b: i128) -> i128 {
    let (mut a, mut b) = (a.abs(), b.abs());
    while b > 1 {
        (a, b) = (b, a - floor_div(a, b) * b);
    }
    if b == 1 { 1 } else { a }
}

/// Division by a positive number, rounded down. The 64-bit path is several times faster.
pub fn floor_div(a: i128, divisor: i128) -> i128 {
    match (i64::try_from(a), i64::try_from(divisor)) {
        (Ok(a), Ok(divisor)) => a.div_euclid(divisor).into(),
        _ => a.div_euclid(divisor),
    }
}

pub fn ceil_div(a: i128, divisor: i128) -> i128 {
    -floor_div(-a, divisor)
}

impl Linear {
    pub(super) fn single(atom: Atom) -> Self {
        Self {
            constant: 0,
            parts: smallvec::smallvec![(atom, 1)],
        }
    }

    pub fn add_scaled(&mut self, other: &Self, factor: i128) {
        self.constant = mul_add(other.constant, factor, self.constant);
        for &(atom, coefficient) in &other.parts {
            match self.parts.binary_search_by_key(&atom, |part| part.0) {
                Ok(at) => self.parts[at].1 = mul_add(coefficient, factor, self.parts[at].1),
                Err(at) => self
                    .parts
                    .insert(at, (atom, mul_add(coefficient, factor, 0))),
            }
        }
        self.parts.retain(|part| part.1 != 0);
    }

    /// The greatest common divisor of the coefficients; 0 for a constant.
    pub fn stride(&self) -> i128 {
        self.parts
            .iter()
            .fold(0, |so_far, part| gcd(so_far, part.1))
    }

    /// `(whole, rest)` with `self = whole * divisor + rest`.
    fn split_multiples(&self, divisor: i128) -> (Self, Self) {
        let mut whole = Self {
            constant: self.constant / divisor,
            ..Self::default()
        };
        let mut rest = Self {
            constant: self.constant % divisor,
            ..Self::default()
        };
        for &(atom, coefficient) in &self.parts {
            let quotient = floor_div(coefficient, divisor);
            if quotient * divisor == coefficient {
                whole.parts.push((atom, quotient));
            } else {
                rest.parts.push((atom, coefficient));
            }
        }
        (whole, rest)
    }
}

impl Terms {
    pub(super) fn summarise(&self, linear: &Linear) -> Summary {
        let mut range = Range::new(linear.constant, linear.constant);
        let mut deps = Deps::NONE;
        let mut depth = 0;
        self.charge_node(linear.parts.len());
        for &(atom, coefficient) in &linear.parts {
            let atom = self.atoms.nodes[atom.0 as usize].1;
            let Range { lo, hi } = atom.range;
            let (low, high) = if coefficient > 0 { (lo, hi) } else { (hi, lo) };
            range = Range::new(
                mul_add(coefficient, low, range.lo),
                mul_add(coefficient, high, range.hi),
            );
            deps |= atom.deps;
            depth = depth.max(atom.depth);
        }
        Summary { range, deps, depth }
    }

    pub fn intern(&mut self, linear: Linear) -> Term {
        let summary = self.summarise(&linear);
        let is_constant = linear.parts.is_empty();
        let heap_bytes = if linear.parts.spilled() {
            size_of_val(&linear.parts[..])
        } else {
            0
        };
        // Constants are never refused, since they stand in for what is.
        match self.terms.intern(linear, summary, heap_bytes, |bytes| {
            self.budget.hold(bytes) || is_constant
        }) {
            Some(term) => Term(term),
            None => self.constant(summary.range.lo),
        }
    }

    pub fn constant(&mut self, value: i128) -> Term {
        self.intern(Linear {
            constant: value,
            ..Linear::default()
        })
    }

    pub(super) fn sum(&self, a: Term, b: Term, factor: i128) -> Linear {
        let mut sum = self.linear(a).clone();
        sum.add_scaled(self.linear(b), factor);
        sum
    }

    /// `a + b * factor`.
    pub fn add_scaled(&mut self, a: Term, b: Term, factor: i128) -> Term {
        if b == Term::ZERO || factor == 0 {
            return a;
        }
        self.intern(self.sum(a, b, factor))
    }

    pub fn add(&mut self, a: Term, b: Term) -> Term {
        self.add_scaled(a, b, 1)
    }

    pub fn sub(&mut self, a: Term, b: Term) -> Term {
        self.add_scaled(a, b, -1)
    }

    pub fn scale(&mut self, a: Term, factor: i128) -> Term {
        self.add_scaled(Term::ZERO, a, factor)
    }

    pub fn offset(&mut self, a: Term, amount: i128) -> Term {
        self.add_scaled(a, Term::ONE, amount)
    }

    fn quotients(&self, a: Term, divisor: i128) -> Range {
        let Range { lo, hi } = self.range(a);
        Range::new(floor_div(lo, divisor), floor_div(hi, divisor))
    }

    /// `a / divisor`, rounded down, for a positive divisor.
    pub fn div(&mut self, a: Term, divisor: i128) -> Term {
        let quotients = self.quotients(a, divisor);
        if quotients.width() == 0 {
            return self.constant(quotients.lo);
        }
        let (whole, rest) = self.linear(a).split_multiples(divisor);
        let (whole, rest) = (self.intern(whole), self.intern(rest));
        let summary = self.combine(self.quotients(rest, divisor), &[rest]);
        let quotient = self.make_atom(AtomKind::Div(rest, divisor), summary);
        self.add(whole, quotient)
    }

    /// The remainder of [`Terms::div`], in `0..divisor`.
    pub fn rem(&mut self, a: Term, divisor: i128) -> Term {
        let mut rest = a;
        if self.quotients(a, divisor).width() != 0 {
            rest = self.intern(self.linear(a).split_multiples(divisor).1);
        }
        let quotients = self.quotients(rest, divisor);
        if quotients.width() == 0 {
            return self.offset(rest, -quotients.lo * divisor);
        }
        let summary = self.combine(Range::new(0, divisor - 1), &[rest]);
        self.make_atom(AtomKind::Mod(rest, divisor), summary)
    }

    /// The value of the 32-bit word that is congruent to `a`.
    pub fn wrap(&mut self, a: Term, signed: bool) -> Term {
        let word = Range::of_word(signed);
        if self.range(a).within(word) {
            return a;
        }
        let shifted = self.offset(a, -word.lo);
        let wrapped = self.rem(shifted, WORD);
        self.offset(wrapped, word.lo)
    }

    /// A term congruent to `a` modulo 2^32 with small coefficients, so that they cannot pile up.
    pub fn reduce(&mut self, a: Term) -> Term {
        let small = |value: i128| i128::from(value as i32);
        let linear = self.linear(a);
        if linear.constant.abs() < WORD && linear.parts.iter().all(|part| small(part.1) == part.1) {
            return a;
        }
        let parts = linear
            .parts
            .iter()
            .map(|&(atom, factor)| (atom, small(factor)));
        let reduced = Linear {
            constant: small(linear.constant),
            parts: parts.filter(|part| part.1 != 0).collect(),
        };
        self.intern(reduced)
    }

    pub fn min(&mut self, a: Term, b: Term) -> Term {
        let gap = self.summarise(&self.sum(a, b, -1)).range;
        if gap.hi <= 0 {
            return a;
        }
        if gap.lo >= 0 {
            return b;
        }
        let (first, second) = (self.range(a), self.range(b));
        let range = Range::new(first.lo.min(second.lo), first.hi.min(second.hi));
        self.make_atom(
            AtomKind::Min(a.min(b), a.max(b)),
            self.combine(range, &[a, b]),
        )
    }

    pub fn max(&mut self, a: Term, b: Term) -> Term {
        let (a, b) = (self.scale(a, -1), self.scale(b, -1));
        let least = self.min(a, b);
        self.scale(least, -1)
    }

    /// `if cond { a } else { b }`. What the two share stays outside, where it is still linear.
    pub fn ite(&mut self, cond: Cond, a: Term, b: Term) -> Term {
        if a == b || cond == Cond::TRUE {
            return a;
        }
        if cond == Cond::FALSE {
            return b;
        }
        let mut shared = Linear {
            constant: 0,
            parts: self.linear(a).parts.clone(),
        };
        let other = self.linear(b);
        shared
            .parts
            .retain(|part| other.parts.binary_search(part).is_ok());
        let shared = self.intern(shared);
        let (a, b) = (self.sub(a, shared), self.sub(b, shared));
        let mut summary = self.combine(self.range(a).hull(self.range(b)), &[a, b]);
        let test = self.cond_summary(cond);
        summary.deps |= test.deps;
        summary.depth = summary.depth.max(test.depth + 1);
        let kind = if cond.is_negated() {
            AtomKind::Ite(!cond, b, a)
        } else {
            AtomKind::Ite(cond, a, b)
        };
        let choice = self.make_atom(kind, summary);
        self.add(shared, choice)
    }
}
