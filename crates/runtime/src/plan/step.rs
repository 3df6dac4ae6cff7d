//! One kernel of a plan, with its arguments by name.

use super::variant::{Constant, File, Variant};
use crate::arguments::{Arguments, Bound, Words};
use crate::program::Program;
use crate::{Error, Profile, Result};
use wgsure_check::internal::{Binding, BindingSpace};

/// A buffer of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// One of the caller's inputs.
    Input(usize),
    /// The result.
    Output,
    /// Memory that lives for the plan alone.
    Scratch(usize),
    /// An `atomic<u32>` in which a kernel keeps the least position of a bad element.
    Status,
    /// For a read-only binding that this launch never reads.
    Unused,
}

/// A variant, its arguments and its grid of workgroups.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The shader.
    pub variant: Variant,
    workgroups: [usize; 3],
    pub(super) buffers: Vec<(&'static str, Slot)>,
    /// Each uniform field's name and value, and whether the checker is told it.
    fields: Vec<(&'static str, u64, bool)>,
}

impl Step {
    /// Runs the entry point in `file`. A grid past the device's limit is cut into several
    /// dispatches, each of which finds its first workgroup in the uniform `origin`.
    pub fn new(file: File, workgroups: [usize; 3]) -> Self {
        // Room for the largest, since a step is built for every call.
        let variant = Variant {
            files: Vec::with_capacity(10),
            constants: Vec::with_capacity(24),
            unrolled_turns: 0,
            kept_checks: 0,
        };
        Self {
            variant,
            workgroups,
            buffers: Vec::with_capacity(12),
            fields: Vec::with_capacity(30),
        }
        .with(file)
    }

    /// Joins another file to the shader.
    #[must_use]
    pub fn with(mut self, file: File) -> Self {
        self.variant.files.push(file);
        self
    }

    /// Unrolls each `for` loop over constants that has up to `turns`, whatever the driver would do.
    #[must_use]
    pub fn unrolled(mut self, turns: usize) -> Self {
        self.variant.unrolled_turns = turns as u32;
        self
    }

    /// Declares a `u32` constant.
    #[must_use]
    pub fn constant(mut self, name: &'static str, value: usize) -> Self {
        self.variant.constants.push((name, Constant::Size(value)));
        self
    }

    /// Declares a `bool` constant.
    #[must_use]
    pub fn flag(mut self, name: &'static str, value: bool) -> Self {
        self.variant.constants.push((name, Constant::Flag(value)));
        self
    }

    /// Binds a storage variable.
    #[must_use]
    pub fn bind(mut self, variable: &'static str, slot: Slot) -> Self {
        self.buffers.push((variable, slot));
        self
    }

    /// Sets a `u32` field of a uniform, which the proof may rest on.
    #[must_use]
    pub fn size(mut self, field: &'static str, value: usize) -> Self {
        self.fields.push((field, value as u64, true));
        self
    }

    /// Sets a `u32` field that the checker is not told, so that a new value needs no new proof.
    #[must_use]
    pub fn word(mut self, field: &'static str, value: u32) -> Self {
        self.fields.push((field, value.into(), false));
        self
    }

    /// Sets an `f32` field.
    #[must_use]
    pub fn float(self, field: &'static str, value: f32) -> Self {
        self.word(field, value.to_bits())
    }

    pub(super) fn wiring(&self, program: &Program, profile: &Profile) -> Result<Wiring> {
        let missing = |name: &str| {
            Error::Binding(format!(
                "the plan for {} leaves out `{name}`; please report this",
                self.variant.path()
            ))
        };
        let argument = |binding: &Binding| {
            if binding.space != BindingSpace::Uniform {
                let slot = self
                    .buffers
                    .iter()
                    .find(|(name, _)| *name == binding.name)
                    .ok_or_else(|| missing(&binding.name))?
                    .1;
                return Ok(Bound::Buffer(slot));
            }
            if binding.name == "origin" {
                return Ok(Bound::Values {
                    words: Words::new(),
                    withheld: 0,
                });
            }
            let (mut words, mut withheld) =
                (Words::from_elem(0, binding.fixed_bytes as usize / 4), 0);
            for (index, field) in binding.fields.iter().enumerate() {
                let wanted = field.path.strip_prefix('.').unwrap_or(&field.path);
                let &(_, value, is_told) = self
                    .fields
                    .iter()
                    .find(|(name, ..)| *name == wanted)
                    .ok_or_else(|| missing(wanted))?;
                words[field.word] = value.try_into().map_err(|_| {
                    Error::TooLarge(format!(
                        "`{wanted}` is {value}, past the limit of {}",
                        u32::MAX
                    ))
                })?;
                withheld |= u64::from(!is_told) << index;
            }
            Ok(Bound::Values { words, withheld })
        };
        // A fixed limit gives every device the same cuts.
        let most = [profile.limits.workgroups.min(65_535); 3];
        Ok(Wiring {
            bound: program
                .bindings
                .iter()
                .map(argument)
                .collect::<Result<_>>()?,
            binds_output: self.buffers.iter().any(|&(_, slot)| slot == Slot::Output),
            dispatches: cut_grid([0; 3], self.workgroups.map(|count| count as u32), most).collect(),
        })
    }
}

/// A step with its names looked up.
pub(super) struct Wiring {
    /// For each binding. Only that of `origin` has no words.
    bound: Vec<Bound<Slot>>,
    pub binds_output: bool,
    /// The origin and the size of each.
    pub dispatches: Vec<([u32; 3], [u32; 3])>,
}

impl Wiring {
    pub fn arguments<B>(
        &self,
        program: &Program,
        origin: [u32; 3],
        buffer: impl Fn(Slot, &Binding) -> B,
    ) -> Arguments<B> {
        let mut arguments = Arguments::with_capacity(self.bound.len());
        arguments.extend(
            self.bound
                .iter()
                .zip(&program.bindings)
                .map(|(bound, binding)| match *bound {
                    Bound::Buffer(slot) => Bound::Buffer(buffer(slot, binding)),
                    Bound::Values {
                        ref words,
                        withheld,
                    } => Bound::Values {
                        words: Words::from_slice(if words.is_empty() { &origin } else { words }),
                        withheld,
                    },
                }),
        );
        arguments
    }
}

/// The origin and the size of each part of a grid, none larger than `most`.
pub(super) fn cut_grid(
    origin: [u32; 3],
    counts: [u32; 3],
    most: [u32; 3],
) -> impl Iterator<Item = ([u32; 3], [u32; 3])> {
    let cut = move |axis: usize| {
        (0..counts[axis])
            .step_by(most[axis] as usize)
            .map(move |start| (origin[axis] + start, most[axis].min(counts[axis] - start)))
    };
    cut(2).flat_map(move |z| {
        cut(1).flat_map(move |y| cut(0).map(move |x| ([x.0, y.0, z.0], [x.1, y.1, z.1])))
    })
}
