//! One kernel of a plan, with its arguments by name.

use crate::{Constant, ElementType, Grid, Library, Slot, Variant};
use std::borrow::Cow;

/// A shader, its arguments and its grid.
///
/// Names are looked up when the step is [wired](crate::Wiring). A name that the shader lacks, one
/// that is given twice and one that is left out are all errors. A field of a uniform is named by
/// itself, or as `variable.field` where two uniforms have a field of that name.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The shader.
    pub variant: Variant,
    pub(crate) grid: Grid,
    pub(crate) buffers: Vec<Named<Slot>>,
    pub(crate) fields: Vec<Named<FieldSource>>,
}

/// A name in a shader. Only generated code has names that are not known at compile time.
type Name = Cow<'static, str>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Named<T> {
    pub name: Name,
    pub value: T,
}

/// Where a field of a uniform gets its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FieldSource {
    /// The plan gives it, and the checker is told.
    Size(usize),
    /// The plan gives these bits, and the checker is not told.
    Bits(u32),
    /// The call gives it, and the checker is not told.
    Scalar,
}

impl Step {
    /// Runs the entry point in the file at `path` of `library`. A grid past the device's limit is
    /// cut into several dispatches, so the shader must add the uniform `origin` to its workgroup
    /// id.
    pub fn new(library: Library, path: &'static str, grid: Grid) -> Self {
        Self {
            variant: Variant::new(library, path),
            grid,
            buffers: Vec::new(),
            fields: Vec::new(),
        }
    }

    /// Picks the file at `path` wherever an import offers it among others.
    #[must_use]
    pub fn choose(mut self, path: &'static str) -> Self {
        self.variant.choices.push(path);
        self
    }

    /// Tells whether it [chooses](Self::choose) the file at `path`.
    pub fn chooses(&self, path: &str) -> bool {
        self.variant.choices.contains(&path)
    }

    /// Picks the file at `new` in place of the one at `old`.
    #[must_use]
    pub fn choose_instead(mut self, old: &str, new: &'static str) -> Self {
        self.variant.choices.retain(|&choice| choice != old);
        self.choose(new)
    }

    /// Tells whether it binds `slot`.
    pub fn binds(&self, slot: Slot) -> bool {
        self.buffers.iter().any(|buffer| buffer.value == slot)
    }

    /// Returns the number of its storage buffers.
    pub fn buffer_count(&self) -> usize {
        self.buffers.len()
    }

    /// Unrolls each `for` loop over constants that has up to `trips` iterations, whatever the
    /// driver would do.
    #[must_use]
    pub fn unrolled(mut self, trips: usize) -> Self {
        self.variant.unrolled_trips = trips as u32;
        self
    }

    /// Sets a `u32` constant. Each value builds a pipeline of its own.
    #[must_use]
    pub fn constant(mut self, name: &'static str, value: usize) -> Self {
        let value = Constant::Size(value);
        self.variant.constants.push(Named {
            name: name.into(),
            value,
        });
        self
    }

    /// Sets a `bool` constant.
    #[must_use]
    pub fn flag(mut self, name: &'static str, value: bool) -> Self {
        let value = Constant::Flag(value);
        self.variant.constants.push(Named {
            name: name.into(),
            value,
        });
        self
    }

    /// Sets a constant that is a type: `element` itself if `width` is 1, and else a vector of it.
    #[must_use]
    pub fn alias(mut self, name: &'static str, element: ElementType, width: usize) -> Self {
        let value = Constant::Type { element, width };
        self.variant.constants.push(Named {
            name: name.into(),
            value,
        });
        self
    }

    /// Binds a storage variable.
    #[must_use]
    pub fn bind(mut self, name: impl Into<Name>, slot: Slot) -> Self {
        self.buffers.push(Named {
            name: name.into(),
            value: slot,
        });
        self
    }

    /// Sets a `u32` field of a uniform, which the proof may rest on.
    #[must_use]
    pub fn size(self, name: impl Into<Name>, value: usize) -> Self {
        self.field(name, FieldSource::Size(value))
    }

    /// Sets a `u32` field that the checker is not told, so that a new value needs no new proof.
    #[must_use]
    pub fn word(self, name: &'static str, value: u32) -> Self {
        self.field(name, FieldSource::Bits(value))
    }

    /// Sets an `f32` field to a value that is the same in every call.
    #[must_use]
    pub fn float(self, name: &'static str, value: f32) -> Self {
        self.word(name, value.to_bits())
    }

    /// Fills a field from the call's [`Scalars`](crate::Scalars), which must have one of this name.
    #[must_use]
    pub fn scalar(self, name: impl Into<Name>) -> Self {
        self.field(name, FieldSource::Scalar)
    }

    fn field(mut self, name: impl Into<Name>, value: FieldSource) -> Self {
        self.fields.push(Named {
            name: name.into(),
            value,
        });
        self
    }
}
