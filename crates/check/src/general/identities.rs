//! Other ways to write a sum, in which interval arithmetic loses less.
//!
//! # Soundness
//!
//! Each is an identity, so a bound on it is a bound on the sum.

use super::bounds::{Bounds, SUM_WORK};
use super::interval::Operation;
use super::tape::Slot;
use crate::term::{Atom, AtomKind, BitOp, Cond, Linear, Term};

impl Bounds<'_> {
    /// Bounds `form` plainly, and in each other way that up to `rewrites` steps give. It uses the
    /// guards from `first_guard` on, so that it tries each set of them once.
    pub(super) fn best_sum(
        &mut self,
        form: &Linear,
        known: Cond,
        first_guard: usize,
        rewrites: u32,
    ) -> Slot {
        let mut best = self.sum(form, known);
        if rewrites == 0 || !self.terms.budget.spend(SUM_WORK) {
            return best;
        }
        let mut others = Vec::new();
        for (at, guard) in self.guards(known).iter().enumerate().skip(first_guard) {
            let quotients = self.quotients_of(guard, form);
            for guard in quotients.iter().chain([guard]) {
                if let Some((factor, rest)) = guard.taken_from(form) {
                    let rest = self.best_sum(&rest, known, at + 1, rewrites - 1);
                    others.push(
                        self.tape
                            .apply(Operation::AddScaled(factor), rest, guard.values),
                    );
                }
            }
        }
        others.extend(self.by_choice(form, known, rewrites - 1));
        others.extend(self.by_common_factor(form, known, rewrites - 1));
        for other in others {
            best = self.tape.apply(Operation::Intersection, best, other);
        }
        best
    }

    /// Moves the rest of `form` into both sides of a minimum or a choice that it cancels against,
    /// as in `min(start + 64, n) - start`.
    fn by_choice(&mut self, form: &Linear, known: Cond, rewrites: u32) -> Option<Slot> {
        for &(atom, coefficient) in &form.parts {
            let kind = self.terms.kind(atom).clone();
            let (AtomKind::Min(a, b) | AtomKind::Ite(_, a, b)) = kind else {
                continue;
            };
            let mut rest = form.clone();
            rest.parts.retain(|part| part.0 != atom);
            if !self.may_cancel(&rest, a) && !self.may_cancel(&rest, b) {
                continue;
            }
            let mut sides = [rest.clone(), rest];
            sides[0].add_scaled(self.terms.linear(a), coefficient);
            sides[1].add_scaled(self.terms.linear(b), coefficient);
            if let AtomKind::Ite(cond, ..) = kind {
                let bound = |this: &mut Self, side: usize, known| {
                    this.best_sum(&sides[side], known, 0, rewrites)
                };
                return Some(self.either(cond, known, bound));
            }
            // A negative multiple of a minimum is a maximum, which is a minimum of the negations.
            let sign = coefficient.signum();
            let [a, b] = sides.map(|side| {
                let values = self.best_sum(&side, known, 0, rewrites);
                self.scaled(values, sign)
            });
            let least = self.tape.apply(Operation::Min, a, b);
            return Some(self.scaled(least, sign));
        }
        None
    }

    pub(super) fn may_cancel(&self, form: &Linear, other: Term) -> bool {
        let weight = |atom| self.as_product(atom).map(|(_, weight)| weight);
        let is_like = |first: Atom, second: Atom| {
            !self.terms.atom_deps(first).is_fixed()
                && (first == second || weight(first).is_some() && weight(first) == weight(second))
        };
        let mut others = self.terms.linear(other).parts.iter();
        others.any(|second| form.parts.iter().any(|first| is_like(first.0, second.0)))
    }

    /// Returns the two factors of a product of a varying term and one that the launch fixes.
    pub(super) fn as_product(&self, atom: Atom) -> Option<(Term, Term)> {
        let AtomKind::BitOp(BitOp::Mul, a, b) = *self.terms.kind(atom) else {
            return None;
        };
        match [a, b].map(|factor| self.terms.deps(factor).is_fixed()) {
            [false, true] => Some((a, b)),
            [true, false] => Some((b, a)),
            _ => None,
        }
    }

    /// Gathers the products in `form` that share a fixed factor, as in `(z + 1) * n - z * n`.
    fn by_common_factor(&mut self, form: &Linear, known: Cond, rewrites: u32) -> Option<Slot> {
        let product = |&(atom, _): &(Atom, i128)| self.as_product(atom);
        let weights = Vec::from_iter(form.parts.iter().filter_map(product).map(|(_, w)| w));
        let is_shared = |&weight: &Term| weights.iter().filter(|&&w| w == weight).count() > 1;
        let weight = weights.iter().copied().find(is_shared)?;
        let mut factor = Linear::default();
        let mut rest = form.clone();
        rest.parts
            .retain(|&mut (atom, coefficient)| match self.as_product(atom) {
                Some((varying, other_weight)) if other_weight == weight => {
                    factor.add_scaled(self.terms.linear(varying), coefficient);
                    false
                }
                _ => true,
            });
        let factor = self.best_sum(&factor, known, 0, rewrites);
        let weight = self.term(weight, Cond::TRUE);
        let product = self.tape.apply(Operation::Bits(BitOp::Mul), factor, weight);
        let rest = self.best_sum(&rest, known, 0, rewrites);
        Some(self.tape.apply(Operation::AddScaled(1), rest, product))
    }
}
