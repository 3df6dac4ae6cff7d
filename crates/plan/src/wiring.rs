//! A step with its names looked up in the bindings that naga found in its shader.

use crate::admission::{Arguments, Bound, Program, Withheld, Words};
use crate::step::{FieldSource, Named};
use crate::{Error, GridPart, Profile, Result, Scalars, Slot, Step};
use naga::ScalarKind;
use wgsure_check::internal::{Binding, BindingSpace, Field};

/// The uniform in which every built-in shader finds the first workgroup of its dispatch.
const ORIGIN: &str = "origin";

/// WebGPU's default limit on the workgroups along an axis. Keeping to it gives all devices the same
/// cuts.
const MAX_WORKGROUPS: u32 = 65_535;

/// What each binding of a step gets, and the dispatches that cover its grid.
#[derive(Debug)]
pub struct Wiring {
    /// One for each of the program's bindings, in their order.
    sources: Vec<BindingSource>,
    /// The dispatches.
    pub parts: Vec<GridPart>,
    /// Whether the step binds an output.
    pub binds_output: bool,
}

#[derive(Debug)]
enum BindingSource {
    Buffer(Slot),
    Origin,
    Uniform(Uniform),
}

#[derive(Debug)]
struct Uniform {
    words: Words,
    withheld: Withheld,
    /// The words that each call fills in, by the names of their scalars.
    scalar_words: Vec<Named<usize>>,
}

impl Wiring {
    /// Wires `step` to `program`, which must be that of its variant.
    pub fn new(step: &Step, program: &Program, device: &Profile) -> Result<Self> {
        let mut unclaimed = Unclaimed {
            step,
            buffers: step.buffers.clone(),
            fields: step.fields.clone(),
        };
        let mut sources = Vec::new();
        for binding in &program.bindings {
            sources.push(unclaimed.source_of(binding)?);
        }
        unclaimed.require_none_left()?;

        let mut workgroups = [0; 3];
        let counts = step.grid.workgroups(program.kernel.workgroup_size());
        for (narrow, count) in workgroups.iter_mut().zip(counts) {
            *narrow = to_word("the number of workgroups", count)?;
        }
        let origin = [0; 3];
        let most = device.limits.workgroups.min(MAX_WORKGROUPS);
        let is_output = |buffer: &Named<Slot>| matches!(buffer.value, Slot::Output(_));
        Ok(Self {
            sources,
            parts: GridPart { origin, workgroups }.cut_to([most; 3]),
            binds_output: step.buffers.iter().any(is_output),
        })
    }

    /// Returns the number of each output that the step may write, with the name of its binding.
    pub(crate) fn written_outputs(&self, program: &Program) -> Vec<(usize, String)> {
        let mut outputs = Vec::new();
        for (source, binding) in self.sources.iter().zip(&program.bindings) {
            if let &BindingSource::Buffer(Slot::Output(number)) = source
                && binding.is_written
            {
                outputs.push((number, binding.name.clone()));
            }
        }
        outputs
    }

    /// Replaces `arguments` by those of the dispatch that starts at `origin`, in the order of the
    /// program's bindings. `buffer` gives the buffer for a slot. No key depends on the values of
    /// the scalars, so a launch that is only checked needs none.
    ///
    /// The caller owns the list, since to allocate or to move one would show in a warm call's time.
    pub fn fill_arguments<B>(
        &self,
        arguments: &mut Arguments<B>,
        program: &Program,
        origin: [u32; 3],
        scalars: Option<&Scalars>,
        buffer: impl Fn(Slot, &Binding) -> B,
    ) -> Result<()> {
        arguments.clear();
        for (source, binding) in self.sources.iter().zip(&program.bindings) {
            match source {
                BindingSource::Buffer(slot) => {
                    arguments.push(Bound::Buffer(buffer(*slot, binding)))
                }
                BindingSource::Origin => arguments.push(Bound::Values {
                    words: Words::from_slice(&origin),
                    withheld: Withheld::new(),
                }),
                BindingSource::Uniform(uniform) => arguments.push(uniform.with_scalars(scalars)?),
            }
        }
        Ok(())
    }
}

impl Uniform {
    #[inline]
    fn with_scalars<B>(&self, scalars: Option<&Scalars>) -> Result<Bound<B>> {
        let mut words = Words::from_slice(&self.words);
        if let Some(scalars) = scalars {
            for Named { name, value: word } in &self.scalar_words {
                words[*word] = scalars.bits(name).ok_or_else(|| missing_scalar(name))?;
            }
        }
        let mut withheld = Withheld::new();
        withheld.extend(self.withheld.iter().copied());
        Ok(Bound::Values { words, withheld })
    }
}

#[cold]
fn missing_scalar(name: &str) -> Error {
    Error::Binding(format!(
        "the call leaves out the scalar `{name}`; please report this"
    ))
}

/// The arguments of a step that no binding has taken yet. Each is taken at most once, so a name
/// that is unknown or repeated is left over, and one that two uniforms want is missing for the
/// second.
struct Unclaimed<'a> {
    step: &'a Step,
    buffers: Vec<Named<Slot>>,
    fields: Vec<Named<FieldSource>>,
}

fn take<T>(list: &mut Vec<Named<T>>, name: &str) -> Option<Named<T>> {
    let position = list.iter().position(|item| item.name == name)?;
    Some(list.remove(position))
}

impl Unclaimed<'_> {
    fn source_of(&mut self, binding: &Binding) -> Result<BindingSource> {
        if binding.space != BindingSpace::Uniform {
            return match take(&mut self.buffers, &binding.name) {
                Some(buffer) => Ok(BindingSource::Buffer(buffer.value)),
                None => Err(self.error(&format!("leaves out `{}`", binding.name))),
            };
        }
        if binding.name == ORIGIN {
            return Ok(BindingSource::Origin);
        }
        let mut uniform = Uniform {
            words: Words::from_elem(0, binding.fixed_bytes as usize / 4),
            withheld: Withheld::new(),
            scalar_words: Vec::new(),
        };
        for (index, field) in binding.fields.iter().enumerate() {
            let Named { name, value } = self.take_field(binding, field)?;
            match value {
                FieldSource::Size(size) => {
                    uniform.words[field.word] = to_word(&format!("`{name}`"), size)?;
                    continue;
                }
                FieldSource::Bits(bits) => uniform.words[field.word] = bits,
                FieldSource::Scalar => uniform.scalar_words.push(Named {
                    name,
                    value: field.word,
                }),
            }
            // The checker is never told a float, so only integers need listing.
            if field.scalar.kind != ScalarKind::Float {
                uniform.withheld.push(index as u16);
            }
        }
        Ok(BindingSource::Uniform(uniform))
    }

    fn take_field(&mut self, binding: &Binding, field: &Field) -> Result<Named<FieldSource>> {
        let short_name = field.path.trim_start_matches('.');
        let is_full_name = |name: &str| name.strip_prefix(&binding.name) == Some(&field.path);
        let by_full_name = self
            .fields
            .iter()
            .position(|given| is_full_name(&given.name));
        let by_short_name = || {
            self.fields
                .iter()
                .position(|given| given.name == short_name)
        };
        let Some(position) = by_full_name.or_else(by_short_name) else {
            return Err(self.error(&format!("leaves out `{}{}`", binding.name, field.path)));
        };
        let field = self.fields.remove(position);
        // Another uniform could take a second one, which would bind the two by their order.
        if self.fields.iter().any(|other| other.name == field.name) {
            return Err(self.error(&format!("gives `{}` twice", field.name)));
        }
        Ok(field)
    }

    fn require_none_left(&self) -> Result<()> {
        let buffers = self.buffers.iter().map(|buffer| &buffer.name);
        let fields = self.fields.iter().map(|field| &field.name);
        match buffers.chain(fields).next() {
            Some(name) => Err(self.error(&format!(
                "gives `{name}` twice, or to a shader that does not use it"
            ))),
            None => Ok(()),
        }
    }

    fn error(&self, problem: &str) -> Error {
        let path = self.step.variant.path();
        Error::Binding(format!("the plan for {path} {problem}; please report this"))
    }
}

fn to_word(what: &str, value: usize) -> Result<u32> {
    u32::try_from(value)
        .map_err(|_| Error::TooLarge(format!("{what} is {value}, past the limit of {}", u32::MAX)))
}

#[cfg(test)]
mod tests;
