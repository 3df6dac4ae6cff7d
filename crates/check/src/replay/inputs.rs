//! The values that a launch gives or leaves unset: uniforms, lengths, extents and workgroup counts.
//!
//! A failure that needs a value which the caller did not give is no fault of that launch. So every
//! read of an unset value goes through [`Machine::guess`], which either notes the guess or makes
//! the value unknown. A run with no guesses has failed whatever those values are.

use super::Machine;
use super::memory::Address;
use super::value::Concrete;
use crate::domain::Size;
use crate::texture::Extent;
use naga::Scalar;

/// The guess at the length of a runtime-sized array that nothing constrains.
const ANY_LENGTH: u32 = 1 << 24;
/// The same for an extent of a texture, and for its samples.
const ANY_EXTENT: u32 = 1 << 11;
const USUAL_SAMPLES: u32 = 4;
/// No diagnostic shows more guesses than this.
const MAX_GUESSES: usize = 8;

/// What a run does with a value that the launch leaves unset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unset {
    /// The run takes the witness's value, or else the simplest, and notes that it did.
    Guessed,
    /// The value is unknown, so whatever the run shows holds for all values.
    Unknown,
}

/// The value that a run took for an unset parameter.
pub struct Guess {
    parameter: Size,
    value: i64,
}

impl<'a> Machine<'a> {
    /// Returns `value` if this run guesses at unset parameters, and otherwise an unknown value.
    fn guess(&mut self, parameter: Size, value: Concrete<'a>) -> Concrete<'a> {
        if self.setup.unset == Unset::Unknown {
            return Concrete::Unknown;
        }
        let is_new = |guesses: &[Guess]| guesses.iter().all(|guess| guess.parameter != parameter);
        if self.guesses.len() < MAX_GUESSES && is_new(&self.guesses) {
            let shown = match value {
                Concrete::Float(float, _) => float as i64,
                _ => value.as_int().unwrap_or(0) as i64,
            };
            self.guesses.push(Guess {
                parameter,
                value: shown,
            });
        }
        value
    }

    /// Returns the scalar of a buffer that the launch or the witness gives, if either does.
    pub fn preset(&self, address: Address, scalar: Scalar) -> Option<Concrete<'a>> {
        let words = &self.setup.inputs.words;
        let mut bits = u64::from(
            self.setup
                .inputs
                .size(Size::Word(address.global, address.offset))?,
        );
        if scalar.width == 8
            && let Some(&high) = words.get(&(address.global, address.offset + 4))
        {
            bits |= u64::from(high) << 32;
        }
        Some(Concrete::from_bits(bits, scalar))
    }

    /// Returns a scalar of a uniform or an immediate.
    pub fn uniform(&mut self, address: Address, scalar: Scalar) -> Concrete<'a> {
        let value = self
            .preset(address, scalar)
            .unwrap_or_else(|| Concrete::from_bits(0, scalar));
        let given = &self.setup.given.words;
        if given.contains_key(&(address.global, address.offset)) {
            return value;
        }
        self.guess(Size::Word(address.global, address.offset), value)
    }

    /// Returns the length of a runtime-sized array, or an extent.
    pub fn size(&mut self, size: Size) -> Concrete<'a> {
        let default = match size {
            Size::Extent(_, Extent::Samples) => USUAL_SAMPLES,
            Size::Extent(_, extent) => ANY_EXTENT.min(extent.values().hi as u32),
            _ => ANY_LENGTH,
        };
        let value = Concrete::u32(self.setup.inputs.size(size).unwrap_or(default));
        if self.setup.given.size(size).is_some() {
            return value;
        }
        self.guess(size, value)
    }

    /// Returns a component of `num_workgroups`. It always covers the workgroup that is running.
    pub fn workgroup_count(&mut self, axis: usize) -> Concrete<'a> {
        let counts = self.setup.inputs.workgroups.unwrap_or([1; 3]);
        let fewest = self.workgroup_id()[axis].saturating_add(1);
        let count = Concrete::u32(counts[axis].max(fewest));
        if self.setup.given.workgroups.is_some() {
            return count;
        }
        self.guess(Size::Workgroups(axis), count)
    }

    /// Returns the name and the value of each guess so far.
    pub fn named_guesses(&self) -> Vec<(String, i64)> {
        self.guesses
            .iter()
            .map(|guess| (self.ir.name_of(guess.parameter), guess.value))
            .collect()
    }
}
