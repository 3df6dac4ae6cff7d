//! The values that a launch gives or leaves open: uniforms, lengths and workgroup counts.

use super::Machine;
use super::number::Concrete;
use naga::Scalar;

/// The length of a runtime-sized array that nothing constrains.
const ANY_LENGTH: u32 = 1 << 24;
/// No diagnostic shows more.
const MAX_GUESSES: usize = 8;

/// What a run does with a value that the launch leaves open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unset {
    /// It takes the witness's value, or else the simplest, and notes that it did.
    Guessed,
    /// The value is unknown, so whatever the run shows holds for all of them.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    Scalar { global: usize, offset: u64 },
    Length { global: usize },
    Workgroups { axis: usize },
}

impl<'a> Machine<'a> {
    /// `value`, if this run guesses at what the launch leaves open.
    fn guess(&mut self, parameter: Parameter, value: Concrete<'a>) -> Concrete<'a> {
        if self.setup.unset == Unset::Unknown {
            return Concrete::Unknown;
        }
        if self.guesses.len() < MAX_GUESSES
            && self.guesses.iter().all(|&(known, _)| known != parameter)
        {
            let shown = if let Concrete::Float(value, _) = value {
                value as i64
            } else {
                value.as_int().unwrap_or(0) as i64
            };
            self.guesses.push((parameter, shown));
        }
        value
    }

    /// What the launch or the witness says is in a buffer.
    pub(super) fn preset(
        &self,
        global: usize,
        offset: u64,
        scalar: Scalar,
    ) -> Option<Concrete<'a>> {
        let word = |at: u64| {
            self.setup
                .inputs
                .words
                .get(&(global, offset + at))
                .map(|&word| u64::from(word))
        };
        let high = if scalar.width == 8 {
            word(4).unwrap_or(0)
        } else {
            0
        };
        Some(Concrete::from_bits(word(0)? | high << 32, scalar))
    }

    /// A scalar of a uniform or an immediate.
    pub(super) fn uniform(&mut self, global: usize, offset: u64, scalar: Scalar) -> Concrete<'a> {
        let value = self
            .preset(global, offset, scalar)
            .unwrap_or_else(|| Concrete::from_bits(0, scalar));
        if self.setup.given.words.contains_key(&(global, offset)) {
            return value;
        }
        self.guess(Parameter::Scalar { global, offset }, value)
    }

    pub(super) fn runtime_length(&mut self, global: usize) -> Concrete<'a> {
        let length = Concrete::u32(self.setup.inputs.lengths[global].unwrap_or(ANY_LENGTH));
        if self.setup.given.lengths[global].is_some() {
            return length;
        }
        self.guess(Parameter::Length { global }, length)
    }

    pub(super) fn workgroup_count(&mut self, axis: usize) -> Concrete<'a> {
        let fewest = self.setup.schedule[self.group].group[axis].saturating_add(1);
        let count = Concrete::u32(
            self.setup
                .inputs
                .workgroups
                .map_or(1, |counts| counts[axis])
                .max(fewest),
        );
        if self.setup.given.workgroups.is_some() {
            return count;
        }
        self.guess(Parameter::Workgroups { axis }, count)
    }

    /// The guesses so far, by name.
    pub(super) fn named_guesses(&self) -> Vec<(String, i64)> {
        let globals = &self.ir.globals;
        let name = |parameter| match parameter {
            Parameter::Scalar { global, offset } => {
                format!(
                    "{}{}",
                    globals[global].name,
                    globals[global].ty.path_to_scalar(offset)
                )
            }
            Parameter::Length { global } => format!("the length of {}", globals[global].name),
            Parameter::Workgroups { axis } => format!("num_workgroups.{}", ["x", "y", "z"][axis]),
        };
        self.guesses
            .iter()
            .map(|&(parameter, value)| (name(parameter), value))
            .collect()
    }
}
