//! Terms with their products multiplied out.
//!
//! Every operation is exact over the integers, or gives `None` because the result is too large.

use crate::term::{Atom, AtomKind, BitOp, Linear, Term, Terms, gcd};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;

const MAX_MONOMIALS: usize = 48;
const MAX_DEGREE: usize = 5;
const MAX_COEFFICIENT: i128 = 1 << 48;
/// The greatest magnitude of a monomial. With a coefficient, it still fits 128 bits.
const MAX_MAGNITUDE: i128 = 1 << 66;
/// The work of adding one monomial to a polynomial.
const MONOMIAL_WORK: u64 = 60;

/// A product of atoms, none of which is itself a product, in order.
type Monomial = SmallVec<[Atom; 4]>;

/// A sum of monomials. No coefficient is zero.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Polynomial {
    coefficients: BTreeMap<Monomial, i128>,
}

impl Polynomial {
    pub fn of(terms: &Terms, term: Term) -> Option<Self> {
        Self::nested(terms, term, MAX_DEGREE)
    }

    /// Multiplies out products that nest up to `depth` deep.
    fn nested(terms: &Terms, term: Term, depth: usize) -> Option<Self> {
        let linear = terms.linear(term);
        let mut sum = Self::default();
        sum.add_monomial(terms, Monomial::new(), linear.constant)?;
        for &(atom, coefficient) in &linear.parts {
            if let AtomKind::BitOp(BitOp::Mul, a, b) = *terms.kind(atom) {
                let a = Self::nested(terms, a, depth.checked_sub(1)?)?;
                let b = Self::nested(terms, b, depth - 1)?;
                sum.add_scaled(terms, &a.times(terms, &b)?, coefficient)?;
            } else {
                sum.add_monomial(terms, smallvec![atom], coefficient)?;
            }
        }
        Some(sum)
    }

    fn add_monomial(&mut self, terms: &Terms, monomial: Monomial, coefficient: i128) -> Option<()> {
        terms.budget.spend(MONOMIAL_WORK).then_some(())?;
        let before = self.coefficients.remove(&monomial).unwrap_or(0);
        let total = before.checked_add(coefficient)?;
        let is_small = total.abs() <= MAX_COEFFICIENT && monomial.len() <= MAX_DEGREE;
        if total != 0 {
            self.coefficients.insert(monomial, total);
        }
        (is_small && self.coefficients.len() <= MAX_MONOMIALS).then_some(())
    }

    /// Adds `other * factor` to this polynomial.
    pub fn add_scaled(&mut self, terms: &Terms, other: &Self, factor: i128) -> Option<()> {
        for (monomial, coefficient) in &other.coefficients {
            self.add_monomial(terms, monomial.clone(), coefficient.checked_mul(factor)?)?;
        }
        Some(())
    }

    pub fn times(&self, terms: &Terms, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for (left, left_coefficient) in &self.coefficients {
            for (right, right_coefficient) in &other.coefficients {
                let mut monomial: Monomial = left.iter().chain(right).copied().collect();
                monomial.sort_unstable();
                product.add_monomial(terms, monomial, left_coefficient * right_coefficient)?;
            }
        }
        Some(product)
    }

    pub fn degree(&self) -> usize {
        self.coefficients
            .keys()
            .map(Monomial::len)
            .max()
            .unwrap_or(0)
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.coefficients.keys().flatten().copied()
    }

    /// Returns it without the common divisor of its coefficients, and with the last one positive.
    pub fn primitive(mut self) -> Self {
        let coefficients = self.coefficients.values();
        let common = coefficients.fold(0, |so_far, &coefficient| gcd(so_far, coefficient));
        let last = self.coefficients.values().next_back();
        let divisor = common * last.map_or(1, |last| last.signum());
        for coefficient in self.coefficients.values_mut() {
            *coefficient /= divisor;
        }
        self
    }

    /// Returns the quotient by `divisor`, which is linear. The remainder is dropped. It lacks one
    /// atom of the divisor, whose coefficient there must be 1 or -1.
    pub fn quotient(&self, terms: &Terms, divisor: &Self) -> Option<Self> {
        let mut parts = divisor.coefficients.iter();
        let (lead, &sign) =
            parts.find(|(monomial, coefficient)| monomial.len() == 1 && coefficient.abs() == 1)?;
        let mut quotient = Self::default();
        let mut rest = self.clone();
        // Each round takes one power of the leading atom out of the rest.
        for _ in 0..MAX_DEGREE {
            let mut step = Self::default();
            for (monomial, coefficient) in &rest.coefficients {
                if let Some(at) = monomial.iter().position(|atom| *atom == lead[0]) {
                    let mut others = monomial.clone();
                    others.remove(at);
                    step.add_monomial(terms, others, coefficient * sign)?;
                }
            }
            if step.coefficients.is_empty() {
                break;
            }
            quotient.add_scaled(terms, &step, 1)?;
            rest.add_scaled(terms, &step.times(terms, divisor)?, -1)?;
        }
        Some(quotient)
    }

    /// Returns the term in which each monomial is one atom, so that equal monomials are one column.
    pub fn term(&self, terms: &mut Terms) -> Option<Term> {
        let mut sum = Linear::default();
        for (monomial, &coefficient) in &self.coefficients {
            let mut product = Term::ONE;
            let mut magnitude: i128 = 1;
            for &atom in monomial {
                let range = terms.atom_range(atom);
                magnitude = magnitude.checked_mul(range.hi.max(-range.lo))?;
                (magnitude <= MAX_MAGNITUDE).then_some(())?;
                let factor = terms.of_atom(atom);
                product = terms.op(BitOp::Mul, product, factor);
            }
            sum.add_scaled(terms.linear(product), coefficient);
        }
        Some(terms.intern(sum))
    }
}
