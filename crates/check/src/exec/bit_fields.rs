//! `extractBits` and `insertBits`, written exactly in shifts and remainders. Every back end cuts a
//! field down to the word as WGSL says, since naga writes that out.

use super::Executor;
use crate::term::{BitOp, Term};

/// The bits from `offset` to `offset + count`, which lie within a word.
#[derive(Clone, Copy)]
pub struct BitField {
    offset: Term,
    count: Term,
    /// The count before it was cut down to the end of the word. It is at most 32.
    asked_count: Term,
}

impl Executor<'_> {
    pub(super) fn bit_field(&mut self, offset: Term, count: Term) -> BitField {
        let width = self.terms.constant(u32::BITS.into());
        let offset = self.terms.min(offset, width);
        let room = self.terms.sub(width, offset);
        BitField {
            offset,
            count: self.terms.min(count, room),
            asked_count: self.terms.min(count, width),
        }
    }

    /// Returns the lowest `count` bits of `word`, which must be unsigned.
    fn low_bits(&mut self, word: Term, count: Term) -> Term {
        if let Some(count) = self.terms.as_constant(count) {
            return self.terms.rem(word, 1 << count);
        }
        let width = self.terms.constant(u32::BITS.into());
        let is_whole_word = self.terms.le(width, count);
        let power = self.terms.op(BitOp::Shl, Term::ONE, count);
        let bits = self.terms.op(BitOp::Rem, word, power);
        self.terms.ite(is_whole_word, word, bits)
    }

    /// Returns the bits of a field as an unsigned number.
    pub(super) fn extract_bits(&mut self, word: Term, field: BitField) -> Term {
        let word = self.terms.wrap(word, false);
        let shifted = self.terms.op(BitOp::Shr, word, field.offset);
        // The shift has brought in zeros, so the count need not be cut down, and may stay a constant.
        let bits = self.low_bits(shifted, field.asked_count);
        let width = self.terms.constant(u32::BITS.into());
        let is_past_word = self.terms.le(width, field.offset);
        self.terms.ite(is_past_word, Term::ZERO, bits)
    }

    /// Returns the bits of a field as a signed number, if their count is a constant.
    pub(super) fn extract_signed_bits(&mut self, word: Term, field: BitField) -> Option<Term> {
        let count = self.terms.as_constant(field.count)?;
        let bits = self.extract_bits(word, field);
        let half = (1 << count) / 2;
        let raised = self.terms.offset(bits, half);
        let wrapped = self.terms.rem(raised, 1 << count);
        Some(self.terms.offset(wrapped, -half))
    }

    /// Returns a term that is congruent to `word` with `new` in the field.
    pub(super) fn insert_bits(&mut self, word: Term, new: Term, field: BitField) -> Term {
        let old = self.extract_bits(word, field);
        let new = self.terms.wrap(new, false);
        let new = self.low_bits(new, field.count);
        let old = self.terms.op(BitOp::Shl, old, field.offset);
        let new = self.terms.op(BitOp::Shl, new, field.offset);
        let cleared = self.terms.sub(word, old);
        self.terms.add(cleared, new)
    }
}
