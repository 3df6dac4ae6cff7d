//! Rewrites a sum as another that is congruent to it modulo 2^32, and that guards can bound.
//!
//! In `(plane * height + y) * width + down * width`, `y` may be negative and wrap, and only
//! `y + down` has a guard. That sum appears once the wraps are gone and the products are gathered.
//!
//! # Soundness
//!
//! Sums and products respect congruence, so a wrap within them can be left out. Gathering products
//! by a common factor changes no value.

use super::bounds::Bounds;
use crate::term::{AtomKind, BitOp, Linear, Range, Term, WORD};
use std::collections::BTreeMap;

/// Factors up to this size give a product that fits 128 bits with room to spare.
const MAX_FACTOR: i128 = 1 << 56;

impl Bounds<'_> {
    /// Returns a term that is congruent to `term`, with no wrap in its sums and products.
    pub(super) fn unwrapped(&mut self, term: Term) -> Term {
        let mut rest = Linear::default();
        let mut by_weight = BTreeMap::new();
        self.gather(term, 1, &mut rest, &mut by_weight);
        for (weight, factor) in by_weight {
            let factor = self.terms.intern(factor);
            let factor = self.unwrapped(factor);
            let Some(product) = self.product(factor, weight) else {
                return term;
            };
            rest.add_scaled(self.terms.linear(product), 1);
        }
        self.terms.intern(rest)
    }

    /// Returns the product over the integers, unless its range might outgrow 128 bits.
    pub(super) fn product(&mut self, a: Term, b: Term) -> Option<Term> {
        let small = Range::new(-MAX_FACTOR, MAX_FACTOR);
        let fits = self.terms.range(a).within(small) && self.terms.range(b).within(small);
        fits.then(|| self.terms.op(BitOp::Mul, a, b))
    }

    /// Adds `term * scale` to `rest`, but for its products, whose factors join `by_weight`.
    fn gather(
        &self,
        term: Term,
        scale: i128,
        rest: &mut Linear,
        by_weight: &mut BTreeMap<Term, Linear>,
    ) {
        let mut scaled = Linear::default();
        scaled.add_scaled(self.terms.linear(term), scale);
        scaled.parts.retain(|&mut (atom, coefficient)| {
            if let Some((factor, weight)) = self.as_product(atom) {
                let gathered = by_weight.entry(weight).or_default();
                gathered.add_scaled(self.terms.linear(factor), coefficient);
            } else if let AtomKind::Mod(inner, WORD) = *self.terms.kind(atom)
                && !self.terms.atom_deps(atom).is_fixed()
            {
                self.gather(inner, coefficient, rest, by_weight);
            } else {
                return true;
            }
            false
        });
        rest.add_scaled(&scaled, 1);
    }
}
