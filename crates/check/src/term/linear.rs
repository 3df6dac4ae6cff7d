//! Linear forms, and the operations that stay within linear integer (Presburger) arithmetic.
//!
//! These are sums, division and remainder by constants, minima and choices. Each is exact over the
//! mathematical integers, and its range follows from its operands' by interval arithmetic. WGSL's
//! wrapping is an explicit remainder, which [`Terms::wrap`] leaves out where a range rules it out.

use super::{Atom, AtomKind, Cond, Deps, Range, Summary, Term, Terms, WORD};
use smallvec::SmallVec;

/// The form `constant + sum(coefficient * atom)`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub constant: i128,
    /// Each atom with its coefficient, sorted by atom. No coefficient is zero.
    pub parts: SmallVec<[(Atom, i128); 3]>,
}

/// Returns `a * b + c`. Words and their products stay far below 128 bits. If that ever failed,
/// wrapping would be unsound, so this panics, and the check ends as "undecided".
fn mul_add(a: i128, b: i128, c: i128) -> i128 {
    a.checked_mul(b)
        .and_then(|product| product.checked_add(c))
        .expect("a term outgrew 128 bits")
}

pub fn gcd(a: i128, b: i128) -> i128 {
    let mut a = a.abs();
    let mut b = b.abs();
    while b > 1 {
        let remainder = a - floor_div(a, b) * b;
        a = b;
        b = remainder;
    }
    if b == 1 { 1 } else { a }
}

/// Divides by a positive number, and rounds down. The 64-bit paths are several times faster, and
/// most divisors are powers of two.
pub fn floor_div(a: i128, divisor: i128) -> i128 {
    match (i64::try_from(a), i64::try_from(divisor)) {
        (Ok(a), Ok(divisor)) if divisor.count_ones() == 1 && divisor > 0 => {
            (a >> divisor.trailing_zeros()).into()
        }
        (Ok(a), Ok(divisor)) => a.div_euclid(divisor).into(),
        _ => a.div_euclid(divisor),
    }
}

/// Divides by a positive number, and rounds up.
pub fn ceil_div(a: i128, divisor: i128) -> i128 {
    -floor_div(-a, divisor)
}

/// A linear form, written as `whole * divisor + rest`.
struct Multiples {
    whole: Linear,
    rest: Linear,
}

impl Linear {
    pub(super) fn single(atom: Atom) -> Self {
        Self {
            constant: 0,
            parts: smallvec::smallvec![(atom, 1)],
        }
    }

    /// Adds `other * factor` to this form.
    pub fn add_scaled(&mut self, other: &Self, factor: i128) {
        self.constant = mul_add(other.constant, factor, self.constant);
        for &(atom, coefficient) in &other.parts {
            match self.parts.binary_search_by_key(&atom, |&(known, _)| known) {
                Ok(at) => {
                    let (_, total) = &mut self.parts[at];
                    *total = mul_add(coefficient, factor, *total);
                }
                Err(at) => {
                    let scaled = mul_add(coefficient, factor, 0);
                    self.parts.insert(at, (atom, scaled));
                }
            }
        }
        self.parts.retain(|&mut (_, coefficient)| coefficient != 0);
    }

    /// Returns the greatest common divisor of the coefficients, or 0 for a constant.
    pub fn stride(&self) -> i128 {
        self.parts
            .iter()
            .fold(0, |so_far, &(_, coefficient)| gcd(so_far, coefficient))
    }

    /// Returns the coefficient of the first atom. The form must not be a constant.
    pub(super) fn leading_coefficient(&self) -> i128 {
        let (_, coefficient) = self.parts[0];
        coefficient
    }

    /// Divides each coefficient by `divisor`, which must divide them all. The constant stays.
    pub fn divide_coefficients(&mut self, divisor: i128) {
        for (_, coefficient) in &mut self.parts {
            *coefficient /= divisor;
        }
    }

    /// Sets apart the summands that are multiples of `divisor`.
    fn split_multiples(&self, divisor: i128) -> Multiples {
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
        Multiples { whole, rest }
    }
}

impl Terms {
    pub(super) fn summarise(&self, linear: &Linear) -> Summary {
        let mut range = Range::new(linear.constant, linear.constant);
        let mut deps = Deps::NONE;
        let mut depth = 0;
        self.charge_node(linear.parts.len());
        for &(atom, coefficient) in &linear.parts {
            let atom = self.atoms.summary(atom.0);
            let Range { lo, hi } = atom.range;
            let low = if coefficient > 0 { lo } else { hi };
            let high = if coefficient > 0 { hi } else { lo };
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
        // A constant is never refused, since constants stand in for the nodes that are.
        let may_hold = |bytes| self.budget.hold(bytes) || is_constant;
        match self.terms.intern(linear, summary, heap_bytes, may_hold) {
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

    /// Returns the form `a + b * factor`, without storing it.
    pub(super) fn sum(&self, a: Term, b: Term, factor: i128) -> Linear {
        let mut sum = self.linear(a).clone();
        sum.add_scaled(self.linear(b), factor);
        sum
    }

    /// Returns `a + b * factor`.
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

    /// Returns the range of `a / divisor`, rounded down.
    fn quotients(&self, a: Term, divisor: i128) -> Range {
        let Range { lo, hi } = self.range(a);
        Range::new(floor_div(lo, divisor), floor_div(hi, divisor))
    }

    /// Returns `a / divisor`, rounded down, for a positive divisor.
    pub fn div(&mut self, a: Term, divisor: i128) -> Term {
        let quotients = self.quotients(a, divisor);
        if quotients.width() == 0 {
            return self.constant(quotients.lo);
        }
        let multiples = self.linear(a).split_multiples(divisor);
        let whole = self.intern(multiples.whole);
        let rest = self.intern(multiples.rest);
        let summary = self.combine(self.quotients(rest, divisor), &[rest]);
        let quotient = self.make_atom(AtomKind::Div(rest, divisor), summary);
        self.add(whole, quotient)
    }

    /// Returns the remainder of [`Terms::div`], which lies in `0..divisor`.
    pub fn rem(&mut self, a: Term, divisor: i128) -> Term {
        let mut rest = a;
        if self.quotients(a, divisor).width() != 0 {
            rest = self.intern(self.linear(a).split_multiples(divisor).rest);
        }
        let quotients = self.quotients(rest, divisor);
        if quotients.width() == 0 {
            return self.offset(rest, -quotients.lo * divisor);
        }
        let summary = self.combine(Range::new(0, divisor - 1), &[rest]);
        self.make_atom(AtomKind::Mod(rest, divisor), summary)
    }

    /// Returns the value of the 32-bit word that is congruent to `a`.
    pub fn wrap(&mut self, a: Term, signed: bool) -> Term {
        let word = Range::of_word(signed);
        if self.range(a).within(word) {
            return a;
        }
        let shifted = self.offset(a, -word.lo);
        let wrapped = self.rem(shifted, WORD);
        self.offset(wrapped, word.lo)
    }

    /// Returns a term that is congruent to `a` modulo 2^32 and has small coefficients, so that
    /// repeated products cannot make them grow.
    pub fn reduce(&mut self, a: Term) -> Term {
        let small = |value: i128| i128::from(value as i32);
        let linear = self.linear(a);
        let is_small = |&(_, coefficient): &(Atom, i128)| small(coefficient) == coefficient;
        if linear.constant.abs() < WORD && linear.parts.iter().all(is_small) {
            return a;
        }
        let mut reduced = Linear {
            constant: small(linear.constant),
            ..Linear::default()
        };
        for &(atom, coefficient) in &linear.parts {
            if small(coefficient) != 0 {
                reduced.parts.push((atom, small(coefficient)));
            }
        }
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
        let first = self.range(a);
        let second = self.range(b);
        let range = Range::new(first.lo.min(second.lo), first.hi.min(second.hi));
        let summary = self.combine(range, &[a, b]);
        // The operands are put in the order of their handles, so that both orders give one node.
        self.make_atom(AtomKind::Min(a.min(b), a.max(b)), summary)
    }

    pub fn max(&mut self, a: Term, b: Term) -> Term {
        let minus_a = self.scale(a, -1);
        let minus_b = self.scale(b, -1);
        let least = self.min(minus_a, minus_b);
        self.scale(least, -1)
    }

    /// Returns `if cond { a } else { b }`. What the two share stays outside, where it is still
    /// linear.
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
        let a = self.sub(a, shared);
        let b = self.sub(b, shared);
        let mut summary = self.combine(self.range(a).hull(self.range(b)), &[a, b]);
        summary.include_operand(self.cond_summary(cond));
        let kind = if cond.is_negated() {
            AtomKind::Ite(!cond, b, a)
        } else {
            AtomKind::Ite(cond, a, b)
        };
        let choice = self.make_atom(kind, summary);
        self.add(shared, choice)
    }
}
