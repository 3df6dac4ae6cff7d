//! Reasons about products with a size that varies, as in `row * width + column`. The method is
//! incremental linearisation.
//!
//! Products are multiplied out, so that `(y + 1) * w` and `w * y` share a column. A constraint is
//! then read as `quotient * factor + rest`, where the factor is the same for the whole launch. If a
//! solution gives that product a value which it cannot have, the search splits into these cases:
//!
//! | Case | What follows |
//! |---|---|
//! | `quotient <= -1` | `quotient * factor <= -factor` |
//! | `quotient == 0` | `quotient * factor == 0` |
//! | `quotient >= 1` | `quotient * factor >= factor` |
//!
//! For `y * w + x >= w * h`, the quotient is `y - h`. The first case contradicts `x < w`, and the
//! others `y < h`.
//!
//! # Soundness
//!
//! The three cases, with a fourth for a negative factor, cover all integers, whatever the quotient
//! and the factor are. So the choice of those affects only how much is decided.

use super::polynomial::Polynomial;
use crate::term::{Atom, AtomKind, BitOp, Cond, CondKind, Deps, Model, Term, Terms};

/// The most splits on a quotient along one branch of the search.
const MAX_SPLITS: u32 = 10;
const MAX_FACTORS: usize = 8;
const MAX_SUMS: usize = 64;
/// The most quotients by one factor that are combined in pairs.
const MAX_QUOTIENTS: usize = 10;

/// Where quotients come from, in the order in which they are tried.
#[derive(Clone, Copy)]
enum Tier {
    Single,
    Paired,
    Linear,
}

/// What one branch of the search has done about products.
#[derive(Clone, Default)]
pub struct Products {
    /// The constrained sums that have a product in them, and those that have none.
    sums: Vec<Term>,
    linear_sums: Vec<Term>,
    /// The sums that only state a case's consequence. To split on them would lead on for ever.
    consequences: Vec<Term>,
    /// The number of the case's atoms that have been multiplied out.
    expanded: usize,
    splits: u32,
}

/// Returns whether `term` is the same for every invocation and in every iteration.
fn is_shared(terms: &Terms, term: Term) -> bool {
    terms.deps(term).without(Deps::DATA).is_fixed()
}

/// Returns the operands of a product that are shared, or a shared divisor.
fn shared_operands(terms: &Terms, atom: Atom) -> Vec<Term> {
    let mut operands = match *terms.kind(atom) {
        AtomKind::BitOp(BitOp::Mul, a, b) => vec![a, b],
        AtomKind::BitOp(BitOp::Div | BitOp::Rem, _, divisor) => vec![divisor],
        _ => Vec::new(),
    };
    operands.retain(|&operand| is_shared(terms, operand));
    operands
}

impl Products {
    /// Notes that the case has a constraint on `sum`.
    pub fn note(&mut self, terms: &Terms, sum: Term) {
        let is_product =
            |&(atom, _): &(Atom, i128)| matches!(terms.kind(atom), AtomKind::BitOp(BitOp::Mul, ..));
        let has_product = terms.linear(sum).parts.iter().any(is_product);
        let sums = if has_product {
            &mut self.sums
        } else {
            &mut self.linear_sums
        };
        if sums.len() < MAX_SUMS && !sums.contains(&sum) && !self.consequences.contains(&sum) {
            sums.push(sum);
        }
    }

    /// Returns cases that `model` is in none of, if it finds any. `atoms` are those of the system.
    pub fn split(
        &mut self,
        terms: &mut Terms,
        atoms: &[Atom],
        model: &mut Model,
    ) -> Option<Vec<Cond>> {
        if self.splits == MAX_SPLITS || !atoms.iter().any(|&atom| is_broken(terms, model, atom)) {
            return None;
        }
        let new_atoms = &atoms[self.expanded..];
        self.expanded = atoms.len();
        let expansions = new_atoms.iter().filter_map(|&atom| expansion(terms, atom));
        let expansions = Vec::from_iter(expansions);
        let expansions = terms.all(&expansions);
        if expansions != Cond::TRUE {
            return Some(vec![expansions]);
        }

        let sums = Vec::from_iter(
            self.sums
                .iter()
                .filter_map(|&sum| Polynomial::of(terms, sum)),
        );
        let factors = factors(terms, atoms);
        let linear_sums = self.linear_sums.clone();
        for tier in [Tier::Single, Tier::Paired, Tier::Linear] {
            for factor in &factors {
                let singles = single_quotients(terms, &sums, factor);
                let quotients = match tier {
                    Tier::Single => singles,
                    Tier::Paired => paired_quotients(terms, singles),
                    Tier::Linear => related_sums(terms, &singles, &linear_sums),
                };
                for quotient in quotients {
                    if let Some(cases) = self.split_quotient(terms, &quotient, factor, model) {
                        self.splits += 1;
                        return Some(cases);
                    }
                }
            }
        }
        None
    }

    /// Returns the cases of one quotient, if `model` is in none of them.
    fn split_quotient(
        &mut self,
        terms: &mut Terms,
        quotient: &Polynomial,
        factor: &Polynomial,
        model: &mut Model,
    ) -> Option<Vec<Cond>> {
        let product = quotient.times(terms, factor)?.term(terms)?;
        let quotient = quotient.term(terms)?;
        let factor = factor.term(terms)?;
        let minus_factor = terms.scale(factor, -1);
        let mut cases = [
            (
                terms.lt(quotient, Term::ZERO),
                terms.le(product, minus_factor),
            ),
            (
                terms.eq(quotient, Term::ZERO),
                terms.eq(product, Term::ZERO),
            ),
            (terms.lt(Term::ZERO, quotient), terms.le(factor, product)),
        ];
        // The case that is nearest to the model goes first.
        cases.sort_by_key(|&(sign, _)| !model.holds(terms, sign));
        let is_negative = terms.lt(factor, Term::ZERO);
        if model.holds(terms, is_negative) || model.holds(terms, cases[0].1) {
            return None;
        }
        let mut alternatives = Vec::new();
        for (sign, consequence) in cases {
            if let CondKind::AtMostZero(sum) | CondKind::IsZero(sum) = *terms.cond_kind(consequence)
            {
                self.consequences.push(sum);
            }
            alternatives.push(terms.all(&[!is_negative, sign, consequence]));
        }
        alternatives.push(is_negative);
        Some(alternatives)
    }
}

/// Returns the condition that ties a product or a division to monomials.
fn expansion(terms: &mut Terms, atom: Atom) -> Option<Cond> {
    let result = terms.of_atom(atom);
    match *terms.kind(atom) {
        AtomKind::BitOp(BitOp::Mul, ..) => {
            let expanded = Polynomial::of(terms, result)?.term(terms)?;
            Some(terms.eq(result, expanded))
        }
        AtomKind::BitOp(BitOp::Div | BitOp::Rem, dividend, divisor)
            if is_shared(terms, divisor) =>
        {
            let quotient = terms.op(BitOp::Div, dividend, divisor);
            let remainder = terms.op(BitOp::Rem, dividend, divisor);
            let product =
                Polynomial::of(terms, quotient)?.times(terms, &Polynomial::of(terms, divisor)?)?;
            let product = product.term(terms)?;
            let rebuilt = terms.add(product, remainder);
            let is_exact = terms.eq(dividend, rebuilt);
            let is_by_zero = terms.le(divisor, Term::ZERO);
            Some(terms.or(is_by_zero, is_exact))
        }
        _ => None,
    }
}

/// Returns the shared factors of the products: each linear one whole, and then its atoms. Those
/// that are in the most products come first, since they are the lowest digits' radices.
fn factors(terms: &mut Terms, atoms: &[Atom]) -> Vec<Polynomial> {
    let mut counts: Vec<(Polynomial, usize)> = Vec::new();
    for &atom in atoms {
        for operand in shared_operands(terms, atom) {
            let Some(whole) = Polynomial::of(terms, operand) else {
                continue;
            };
            let mut found = Vec::new();
            for part in whole.atoms() {
                let part = terms.of_atom(part);
                found.extend(Polynomial::of(terms, part));
            }
            if whole.degree() == 1 && !found.contains(&whole) {
                found.insert(0, whole.primitive());
            }
            for factor in found {
                match counts.iter_mut().find(|(known, _)| *known == factor) {
                    Some((_, count)) => *count += 1,
                    None => counts.push((factor, 1)),
                }
            }
        }
    }
    let is_compound = |factor: &Polynomial| factor.atoms().count() > 1;
    counts.sort_by_key(|(factor, count)| std::cmp::Reverse((is_compound(factor), *count)));
    counts.truncate(MAX_FACTORS);
    counts.into_iter().map(|(factor, _)| factor).collect()
}

fn single_quotients(terms: &Terms, sums: &[Polynomial], factor: &Polynomial) -> Vec<Polynomial> {
    let mut quotients = Vec::new();
    for quotient in sums.iter().filter_map(|sum| sum.quotient(terms, factor)) {
        let quotient = quotient.primitive();
        if quotient.degree() > 0 && !quotients.contains(&quotient) {
            quotients.push(quotient);
        }
    }
    quotients
}

/// Returns the differences of two quotients, which compare the products of two constraints.
fn paired_quotients(terms: &Terms, mut singles: Vec<Polynomial>) -> Vec<Polynomial> {
    singles.truncate(MAX_QUOTIENTS);
    let mut differences = Vec::new();
    for (at, first) in singles.iter().enumerate() {
        for second in &singles[..at] {
            let mut difference = first.clone();
            if difference.add_scaled(terms, second, -1).is_some() && difference.degree() > 0 {
                differences.push(difference.primitive());
            }
        }
    }
    differences
}

/// Returns the linear constraints that compare a quotient with something else. Multiplied by the
/// factor, they lead from one radix to another, as from `y * (w / 2)` to `h * w`.
fn related_sums(terms: &Terms, quotients: &[Polynomial], linear_sums: &[Term]) -> Vec<Polynomial> {
    let has_all_of = |sum: &Polynomial, quotient: &Polynomial| {
        quotient
            .atoms()
            .all(|atom| sum.atoms().any(|own| own == atom))
    };
    let sums = linear_sums
        .iter()
        .filter_map(|&sum| Polynomial::of(terms, sum));
    let related = sums.filter(|sum| {
        sum.atoms().count() > 1 && quotients.iter().any(|quotient| has_all_of(sum, quotient))
    });
    related.take(MAX_QUOTIENTS).collect()
}

/// Returns the cases of a shared factor of a product that `model` breaks: it has the model's value,
/// which makes all its products linear at once, or it is lower, or it is higher.
pub fn split_factor(terms: &mut Terms, atoms: &[Atom], model: &mut Model) -> Option<Vec<Cond>> {
    let broken = atoms.iter().find(|&&atom| is_broken(terms, model, atom))?;
    let operands = shared_operands(terms, *broken);
    let is_variable = |&&operand: &&Term| terms.as_atom(operand).is_some();
    let factor = *operands.iter().find(is_variable).unwrap_or(&operands[0]);
    let value = terms.constant(model.term(terms, factor));
    let mut fixed = vec![terms.eq(factor, value)];
    for &atom in atoms {
        if let AtomKind::BitOp(op, a, b) = *terms.kind(atom)
            && (a == factor || b == factor)
        {
            let [a, b] = [a, b].map(|operand| if operand == factor { value } else { operand });
            let linear = terms.op(op, a, b);
            let result = terms.of_atom(atom);
            fixed.push(terms.eq(result, linear));
        }
    }
    Some(vec![
        terms.all(&fixed),
        terms.lt(factor, value),
        terms.lt(value, factor),
    ])
}

/// Returns whether `atom` is a product or a division by something shared, and `model` gets it wrong.
fn is_broken(terms: &Terms, model: &mut Model, atom: Atom) -> bool {
    let AtomKind::BitOp(op, a, b) = *terms.kind(atom) else {
        return false;
    };
    !shared_operands(terms, atom).is_empty()
        && op.eval(model.term(terms, a), model.term(terms, b)) != model.atom(terms, atom)
}
