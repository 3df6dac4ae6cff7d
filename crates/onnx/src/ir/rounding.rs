//! Computes on the host a float that follows from shapes alone and is about to be rounded.
//!
//! T5 and MPNet sort the distances between tokens into buckets, by truncating a quotient of two
//! logarithms that is often a whole number. The host rounds correctly, as the model's author's did.
//! A device that divides one unit in the last place too low would pick the wrong bucket.

use super::{Id, Op, Term};
use crate::Result;
use std::collections::BTreeMap;

/// These bound the host's work for one rounding.
const MAX_ELEMENTS: usize = 1 << 22;
const MAX_INSTRUCTIONS: usize = 64;

impl<'a> Term<'a> {
    /// Returns what `round` makes of this, computed on the host. There is no result if this depends
    /// on an input or a weight.
    pub(super) fn on_host_whatever_its_size(
        self,
        round: impl FnOnce(Self) -> Result<Self>,
    ) -> Result<Option<Self>> {
        let Some(mut terms) = self.with_its_sources() else {
            return Ok(None);
        };
        let usual_limit = self.builder.folding_limit.replace(MAX_ELEMENTS);
        let fold = || {
            for id in Vec::from_iter(terms.keys().copied()) {
                terms.insert(id, self.builder.term(id).made_again(&terms)?);
            }
            round(terms[&self.id])
        };
        let outcome = fold();
        self.builder.folding_limit.set(usual_limit);
        outcome.map(Some)
    }

    /// Returns this and all that it is made from, if the host can compute each of them.
    fn with_its_sources(self) -> Option<BTreeMap<Id, Self>> {
        let mut terms = BTreeMap::new();
        let mut waiting = vec![self];
        while let Some(term) = waiting.pop() {
            let op = term.op();
            let is_foldable =
                op.is_elementwise() || op.is_view() || matches!(op, Op::Constant(_) | Op::Iota);
            if !is_foldable || term.len() > MAX_ELEMENTS || terms.len() > MAX_INSTRUCTIONS {
                return None;
            }
            if terms.insert(term.id, term).is_none() {
                waiting.extend(
                    term.instruction
                        .operands
                        .iter()
                        .map(|&id| self.builder.term(id)),
                );
            }
        }
        Some(terms)
    }

    /// Makes the same term from the `known` forms of its operands, which folds it.
    fn made_again(self, known: &BTreeMap<Id, Self>) -> Result<Self> {
        let operand = |number: usize| known[&self.instruction.operands[number]];
        match *self.op() {
            Op::Iota => self.builder.iota(self.len()),
            Op::Unary(function) => operand(0).unary(function),
            Op::Binary(function) => operand(0).binary(function, operand(1)),
            Op::Select => operand(0).select(operand(1), operand(2)),
            Op::Cast => operand(0).cast(self.data_type()),
            Op::Reshape => operand(0).reshape(self.shape()),
            Op::Broadcast => operand(0).broadcast_to(self.shape()),
            Op::Permute(ref order) => operand(0).permute(order),
            Op::Slice { axis, run } => operand(0).slice(axis, run),
            _ => Ok(self),
        }
    }
}
