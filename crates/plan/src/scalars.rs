//! The numbers that are bound when an operation runs.

use smallvec::SmallVec;

/// Named 32-bit values of one call, such as `alpha` or a seed. Neither a plan nor a proof depends
/// on them, so a new value costs nothing. [`Step::scalar`](crate::Step::scalar) puts one in a
/// uniform.
#[derive(Clone, Debug, Default)]
pub struct Scalars {
    values: SmallVec<[NamedBits; 4]>,
}

#[derive(Clone, Copy, Debug)]
struct NamedBits {
    name: &'static str,
    bits: u32,
}

impl Scalars {
    /// Starts an empty set.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a `u32`.
    #[must_use]
    #[inline]
    pub fn word(mut self, name: &'static str, bits: u32) -> Self {
        debug_assert!(self.bits(name).is_none(), "`{name}` is given twice");
        self.values.push(NamedBits { name, bits });
        self
    }

    /// Adds an `f32`.
    #[must_use]
    #[inline]
    pub fn float(self, name: &'static str, value: f32) -> Self {
        self.word(name, value.to_bits())
    }

    /// Adds the values of `other`.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.values.extend_from_slice(&other.values);
        self
    }

    /// Returns the bits of the value of this name.
    #[inline]
    pub fn bits(&self, name: &str) -> Option<u32> {
        // Every call looks its scalars up, and for names this short a loop beats a call of
        // `memcmp`.
        let has_name = |value: &&NamedBits| value.name.bytes().eq(name.bytes());
        let value = self.values.iter().find(has_name)?;
        Some(value.bits)
    }
}
