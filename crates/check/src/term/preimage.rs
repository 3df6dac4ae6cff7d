//! Guesses which invocation computes a given index: it solves `index = target` for the ids and the
//! iterations, by reading the index as a number in a mixed radix.
//!
//! The result is only a guess. Whoever uses it must test it, by substituting it into the index.

use super::{Atom, AtomKind, BitOp, Deps, Subst, Term, Terms};
use rustc_hash::FxHashMap;

/// The most equations that one guess may work through.
const MAX_EQUATIONS: usize = 64;

/// The summand `weight * value` of an index. The weight has no unknown in it.
struct Digit {
    value: Term,
    weight: Term,
}

/// The state of one guess.
pub struct Preimage<'a> {
    /// The dependencies of the variables that are sought.
    unknown: Deps,
    /// Returns whether a digit is always at its least, so that it takes no share of the target.
    is_idle: &'a dyn Fn(&mut Terms, Term) -> bool,
    values: FxHashMap<Atom, Term>,
    /// The terms that are still to be solved, each with what has been found of its value.
    equations: Vec<(Term, Term)>,
}

impl<'a> Preimage<'a> {
    pub fn new(unknown: Deps, is_idle: &'a dyn Fn(&mut Terms, Term) -> bool) -> Self {
        Self {
            unknown,
            is_idle,
            values: FxHashMap::default(),
            equations: Vec::new(),
        }
    }

    /// Returns the value that has been guessed for `variable`, if there is one.
    pub fn value_of(&self, terms: &Terms, variable: Term) -> Option<Term> {
        self.values.get(&terms.as_atom(variable)?).copied()
    }

    /// Guesses values for those variables of `index` that have none yet.
    pub fn solve(&mut self, terms: &mut Terms, index: Term, target: Term) {
        self.equations = vec![(index, target)];
        for _ in 0..MAX_EQUATIONS {
            // A quotient and a remainder each add to their dividend, so the outermost goes first.
            let depth = |&at: &usize| terms.depth(self.equations[at].0);
            let Some(at) = (0..self.equations.len()).max_by_key(depth) else {
                return;
            };
            let (sum, target) = self.equations.swap_remove(at);
            self.solve_sum(terms, sum, target);
        }
    }

    fn solve_sum(&mut self, terms: &mut Terms, sum: Term, target: Term) {
        let linear = terms.linear(sum).clone();
        let mut rest = terms.offset(target, -linear.constant);
        let mut digits = Vec::new();
        for (atom, coefficient) in linear.parts {
            let part = terms.of_atom(atom);
            if !self.is_open(terms, part) {
                let mut known = Subst::of_atoms(terms, self.values.clone());
                let part = known.term(terms, part);
                rest = terms.add_scaled(rest, part, -coefficient);
                continue;
            }
            let digit = self.digit(terms, atom, coefficient);
            // Each digit is counted from its least value.
            let least = terms.range(digit.value).lo;
            rest = terms.add_scaled(rest, digit.weight, -least);
            digits.push(digit);
        }
        digits.sort_by_key(|digit| -terms.range(digit.weight).hi);
        for Digit { value, weight } in digits {
            let least = terms.range(value).lo;
            let mut count = Term::ZERO;
            if !(self.is_idle)(terms, value) {
                (count, rest) = quotient_and_remainder(terms, rest, weight);
            }
            let found = terms.offset(count, least);
            self.assign(terms, value, found);
        }
    }

    /// Returns whether `term` has a variable that is sought and has no value yet.
    fn is_open(&self, terms: &Terms, term: Term) -> bool {
        let mut is_open = false;
        terms.walk(&[term], &[], |atom| {
            let is_sought = terms.atom_deps(atom).meets(self.unknown);
            let is_variable = matches!(terms.kind(atom), AtomKind::Var(_));
            is_open |= is_sought && is_variable && !self.values.contains_key(&atom);
            is_sought
        });
        is_open
    }

    /// Writes `coefficient * atom` with a weight that is positive.
    fn digit(&self, terms: &mut Terms, atom: Atom, coefficient: i128) -> Digit {
        let mut value = terms.of_atom(atom);
        let mut factor = Term::ONE;
        if let AtomKind::BitOp(BitOp::Mul, a, b) = *terms.kind(atom) {
            if !terms.deps(a).meets(self.unknown) {
                (factor, value) = (a, b);
            } else if !terms.deps(b).meets(self.unknown) {
                (factor, value) = (b, a);
            }
        }
        Digit {
            value: terms.scale(value, coefficient.signum()),
            weight: terms.scale(factor, coefficient.abs()),
        }
    }

    /// Notes that `digit` must be `found`.
    fn assign(&mut self, terms: &mut Terms, digit: Term, found: Term) {
        let linear = terms.linear(digit);
        let (0, &[(atom, sign @ (1 | -1))]) = (linear.constant, &linear.parts[..]) else {
            return self.add_to(terms, digit, found);
        };
        let found = terms.scale(found, sign);
        match terms.kind(atom).clone() {
            AtomKind::Var(_) => _ = self.values.entry(atom).or_insert(found),
            AtomKind::Div(dividend, divisor) => {
                let share = terms.scale(found, divisor);
                self.add_to(terms, dividend, share);
            }
            AtomKind::BitOp(BitOp::Div, dividend, divisor) => {
                let divisor = terms.wrap(divisor, false);
                let found = terms.wrap(found, false);
                let share = terms.op(BitOp::Mul, found, divisor);
                self.add_to(terms, dividend, share);
            }
            AtomKind::Mod(dividend, _) | AtomKind::BitOp(BitOp::Rem, dividend, _) => {
                self.add_to(terms, dividend, found);
            }
            AtomKind::Min(a, b) => {
                let open = if self.is_open(terms, a) { a } else { b };
                self.add_to(terms, open, found);
            }
            AtomKind::BitOp(BitOp::Mul, ..) if self.digit(terms, atom, 1).weight != Term::ONE => {
                let product = terms.of_atom(atom);
                self.add_to(terms, product, found);
            }
            _ => {}
        }
    }

    /// Adds `share` to what has been found of the value of `sum`.
    fn add_to(&mut self, terms: &mut Terms, sum: Term, share: Term) {
        match self.equations.iter_mut().find(|(known, _)| *known == sum) {
            Some((_, target)) => *target = terms.add(*target, share),
            None => self.equations.push((sum, share)),
        }
    }
}

fn quotient_and_remainder(terms: &mut Terms, dividend: Term, divisor: Term) -> (Term, Term) {
    match terms.as_constant(divisor) {
        Some(divisor) if divisor > 0 => {
            (terms.div(dividend, divisor), terms.rem(dividend, divisor))
        }
        _ => (
            terms.op(BitOp::Div, dividend, divisor),
            terms.op(BitOp::Rem, dividend, divisor),
        ),
    }
}
