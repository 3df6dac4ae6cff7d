//! The caller's own WGSL, bound by name.

mod bindable;
mod options;
mod uniform;

pub use bindable::Bindable;
pub use options::{KernelOptions, RunTimeChecks};

use crate::dispatch::{Arguments, admit, launch_key};
use crate::effect::{self, Write};
use crate::pipeline::Compiled;
use crate::program::Program;
use crate::region::{Region, Staged};
use crate::unguarded::Unguarded;
use crate::{Backend, Error, Gpu, Result};
use bindable::{Given, fit};
use smallvec::SmallVec;
use std::fmt;
use std::sync::Arc;
use uniform::Uniform;
use wgsure_check::internal::{Binding, BindingSpace};
use wgsure_check::{Report, Shader};

/// A compute entry point of your own. Keep it: it holds its pipelines and its verdicts.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) compiled: Arc<Compiled>,
    /// It comes last, so that no pipeline outlives the `Gpu`, which closes the device.
    gpu: Gpu,
}

impl Gpu {
    /// Reads WGSL with one compute entry point.
    pub fn kernel(&self, wgsl: &str) -> Result<Kernel> {
        self.kernel_with(wgsl, &KernelOptions::new())
    }

    /// Reads WGSL as `options` say.
    pub fn kernel_with(&self, wgsl: &str, options: &KernelOptions) -> Result<Kernel> {
        let name = options.name.as_deref().unwrap_or("kernel.wgsl");
        let overrides: Vec<_> = options
            .overrides
            .iter()
            .map(|(name, value)| (name.as_str(), *value))
            .collect();
        let kernel = Shader::parse(name, wgsl)?.kernel(options.entry.as_deref(), &overrides)?;
        let mut policy = options.policy.clone();
        if self.shared.info.backend == Backend::Gl {
            policy.unguarded = Some(Unguarded::OpenGl);
        }
        let program = Program::new(kernel, policy, &self.shared.profile);
        let mut compiled = Compiled::new(&self.shared, name, program)?;
        compiled.learn_subgroup_size(&self.shared);
        Ok(Kernel {
            gpu: self.clone(),
            compiled: Arc::new(compiled),
        })
    }
}

impl Kernel {
    /// Starts a call with nothing bound.
    pub fn call(&self) -> Call<'_> {
        Call {
            kernel: self,
            given: Vec::with_capacity(self.compiled.program.bindings.len()),
        }
    }

    /// Starts a call with [`Call::bind`].
    pub fn bind<'a>(&'a self, variable: &'a str, tensor: impl Bindable<'a>) -> Call<'a> {
        self.call().bind(variable, tensor)
    }

    /// Starts a call with [`Call::uniform`].
    pub fn uniform<'a>(&'a self, variable: &'a str, value: &impl bytemuck::NoUninit) -> Call<'a> {
        self.call().uniform(variable, value)
    }

    /// The workgroup size, with overrides applied.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.compiled.program.kernel.workgroup_size()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Kernel({}, {})",
            self.compiled.label,
            self.compiled.program.kernel.entry()
        )
    }
}

/// A [`Kernel`] and what is bound to it so far.
#[must_use = "nothing runs until `dispatch_workgroups`"]
pub struct Call<'a> {
    kernel: &'a Kernel,
    given: Vec<(&'a str, Given<'a>)>,
}

impl<'a> Call<'a> {
    /// Binds a tensor to a storage or uniform variable. The checker knows its length, not its contents.
    pub fn bind(mut self, variable: &'a str, tensor: impl Bindable<'a>) -> Self {
        self.given.push((variable, tensor.given()));
        self
    }

    /// Gives a uniform or an immediate its value, in WGSL's layout. The checker knows its 32-bit
    /// integers, so a new one is a new check.
    ///
    /// The value must reach the variable's last field. A number, or an array of numbers, must also have the
    /// variable's types: write `2.0f32` for an `f32`, since `2.0` is an `f64`.
    pub fn uniform(mut self, variable: &'a str, value: &impl bytemuck::NoUninit) -> Self {
        self.given
            .push((variable, Given::Value(Uniform::new(value))));
        self
    }

    /// Checks the launch and records it. The report may hold warnings, or be undecided; a fault is
    /// [`Error::Refused`].
    ///
    /// With no workgroups, nothing runs. An empty tensor is an array of length 0.
    pub fn dispatch_workgroups(self, workgroups: [u32; 3]) -> Result<Arc<Report>> {
        let (Kernel { gpu, compiled }, arguments) = (self.kernel, self.arguments()?);
        let bindings = compiled.program.bindings.iter().zip(&arguments);
        let regions =
            bindings.filter_map(|(binding, argument)| Some((binding, *argument.buffer()?)));
        regions
            .clone()
            .try_for_each(|(_, region)| crate::gpu::require_same(gpu, &region.storage.gpu))?;
        let must_move = |binding: &Binding, region: &Region<'_>| {
            let is_written_beside = |(other, theirs): (&Binding, Region<'_>)| {
                other.space == BindingSpace::ReadWrite
                    && region.storage.shares_buffer(theirs.storage)
                    && theirs.bytes() > 0
                    && !region.overlaps(&theirs)
            };
            region.storage.callers_buffer().is_some()
                && (binding.space == BindingSpace::Uniform
                    || regions.clone().any(is_written_beside))
        };
        // The tensors themselves are judged first, since their copies would hide an overlap.
        let admitted = admit(&gpu.shared, compiled, workgroups, &arguments)?;
        let outputs = regions
            .clone()
            .filter(|(binding, _)| binding.is_written)
            .map(|(_, region)| region);
        let has_only_empty_outputs = outputs.clone().map(|region| region.bytes()).max() == Some(0);
        if workgroups.contains(&0) || has_only_empty_outputs {
            return Ok(admitted.into_report());
        }
        let staged = regions
            .clone()
            .map(|(binding, region)| Staged::new(region, true, must_move(binding, &region)))
            .collect::<Result<SmallVec<[_; 8]>>>()?;
        let report = if staged.iter().any(Staged::is_copy) {
            let mut copies = staged.iter().map(Staged::bound);
            let moved: Arguments<_> = arguments
                .iter()
                .map(|argument| {
                    argument.with_buffer(|| copies.next().expect("one for each buffer"))
                })
                .collect();
            admit(&gpu.shared, compiled, workgroups, &moved)?.record()?
        } else {
            admitted.record()?
        };
        for target in outputs.clone() {
            Write {
                target,
                overwrites: false,
                raised: None,
            }
            .note(regions.clone().map(|(_, source)| source));
        }
        for ((binding, _), staged) in regions.clone().zip(&staged) {
            if binding.is_written
                && let Err(error) = staged.write_back()
            {
                outputs.for_each(|output| effect::note_half_written(output, &error));
                return Err(error);
            }
        }
        Ok(report)
    }

    fn arguments(&self) -> Result<Arguments<Region<'a>>> {
        let Kernel { gpu, compiled } = self.kernel;
        let program = &compiled.program;
        for (at, (name, _)) in self.given.iter().enumerate() {
            if !program.kernel.declares(name) {
                let names: Vec<_> = program
                    .bindings
                    .iter()
                    .map(|binding| binding.name.as_str())
                    .collect();
                return Err(Error::Binding(format!(
                    "{} has no variable `{name}`; it takes: {}",
                    compiled.label,
                    names.join(", ")
                )));
            }
            if self.given[..at].iter().any(|(other, _)| other == name) {
                return Err(Error::Binding(format!("`{name}` is bound twice")));
            }
        }
        let argument = |binding: &Binding| {
            let given = self
                .given
                .iter()
                .find(|(name, _)| *name == binding.name)
                .map(|(_, given)| given);
            fit(binding, given, gpu)
                .map_err(|problem| Error::Binding(format!("`{}` {problem}", binding.name)))
        };
        program.bindings.iter().map(argument).collect()
    }
}

/// What a dispatch does to get its verdict, without the dispatch.
pub fn judge_only(call: &Call<'_>, workgroups: [u32; 3]) -> Result<Arc<Report>> {
    let Kernel { gpu, compiled } = call.kernel;
    compiled.program.admit(
        &launch_key(&compiled.program, workgroups, &call.arguments()?)?,
        &gpu.shared.tally.checks,
    )
}
