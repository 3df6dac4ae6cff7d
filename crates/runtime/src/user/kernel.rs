//! A kernel of the caller's, and a call of it.

use super::argument::{Bindable, Given, fit};
use super::options::KernelOptions;
use super::uniform::Uniform;
use crate::device::Backend;
use crate::launch::{Admitted, PipelineSet, admit};
use crate::memory::{Memory, Region, Staged, Write};
use crate::{Error, Result};
use smallvec::SmallVec;
use std::fmt;
use std::sync::Arc;
use wgsure_check::internal::{Binding, BindingSpace};
use wgsure_check::{Report, Shader};
use wgsure_plan::admission::Bound;
use wgsure_plan::admission::Program;
use wgsure_plan::admission::Unguarded;

/// A compute entry point of your own. Keep it: it holds its pipelines and its verdicts.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) pipelines: Arc<PipelineSet>,
    /// It comes last, so that no pipeline outlives the device.
    memory: Arc<Memory>,
}

impl Kernel {
    pub(crate) fn new(memory: &Arc<Memory>, wgsl: &str, options: &KernelOptions) -> Result<Self> {
        let name = options.name.as_deref().unwrap_or("kernel.wgsl");
        let overrides: Vec<_> = options
            .overrides
            .iter()
            .map(|(name, value)| (name.as_str(), *value))
            .collect();
        let kernel = Shader::parse(name, wgsl)?.kernel(options.entry.as_deref(), &overrides)?;
        let mut policy = options.policy.clone();
        if memory.device().info().backend == Backend::Gl {
            policy.unguarded = Some(Unguarded::OpenGl);
        }
        let program = Program::new(kernel, policy, memory.device().profile());
        let mut pipelines = PipelineSet::new(memory.launcher(), name, program)?;
        // A failure comes again at the dispatch, where the checker has the first word and can name
        // its cause.
        _ = memory.retrying_after_reclaim(|| pipelines.learn_subgroup_size(memory.launcher()));
        Ok(Self {
            pipelines: Arc::new(pipelines),
            memory: memory.clone(),
        })
    }

    /// Starts a call with nothing bound.
    pub fn call(&self) -> Call<'_> {
        Call {
            kernel: self,
            given: Vec::with_capacity(self.pipelines.program().bindings.len()),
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

    /// Returns the workgroup size, with overrides applied.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.pipelines.program().kernel.workgroup_size()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Kernel({}, {})",
            self.pipelines.label(),
            self.pipelines.program().kernel.entry()
        )
    }
}

/// A [`Kernel`] and what is bound to it so far.
#[must_use = "nothing runs until `dispatch_workgroups`"]
pub struct Call<'a> {
    kernel: &'a Kernel,
    given: Vec<NamedArgument<'a>>,
}

struct NamedArgument<'a> {
    variable: &'a str,
    given: Given<'a>,
}

impl<'a> Call<'a> {
    /// Binds a tensor to a storage or uniform variable. The checker knows its length, not its
    /// contents.
    pub fn bind(mut self, variable: &'a str, tensor: impl Bindable<'a>) -> Self {
        let given = Given::Tensor(tensor.into_argument());
        self.given.push(NamedArgument { variable, given });
        self
    }

    /// Gives a uniform or an immediate its value, in WGSL's layout. The checker knows its 32-bit
    /// integers, so a new one is a new check.
    ///
    /// The value must reach the variable's last field. A number, or an array of numbers, must also
    /// have the variable's types: write `2.0f32` for an `f32`, since `2.0` is an `f64`.
    pub fn uniform(mut self, variable: &'a str, value: &impl bytemuck::NoUninit) -> Self {
        let given = Given::Value(Uniform::new(value));
        self.given.push(NamedArgument { variable, given });
        self
    }

    /// Checks the launch and records it. The report may hold warnings, or be undecided; a fault is
    /// [`Error::Refused`].
    ///
    /// With no workgroups, nothing runs. An empty tensor is an array of length 0.
    pub fn dispatch_workgroups(self, workgroups: [u32; 3]) -> Result<Arc<Report>> {
        let Kernel { pipelines, memory } = self.kernel;
        let arguments = self.arguments()?;
        let tensors = BoundTensors {
            bindings: &pipelines.program().bindings,
            arguments: &arguments,
        };
        for tensor in tensors.iter() {
            memory.require_ours(tensor.region)?;
        }
        // The tensors themselves are judged first, since their copies would hide an overlap.
        let launch = admit(memory.launcher(), pipelines, workgroups, &arguments)?;
        if !launch.has_workgroups() || tensors.has_only_empty_outputs() {
            return Ok(launch.into_report());
        }
        let staged = tensors.stage(memory)?;
        let report = self.dispatch_staged(launch, workgroups, &staged)?;
        tensors.note_writes(memory);
        tensors.write_back(memory, &staged)?;
        Ok(report)
    }

    /// Records `launch`. If any of its tensors is staged in a copy, the launch on the copies is
    /// checked and recorded in its place.
    fn dispatch_staged(
        &self,
        launch: Admitted<'_, Region<'_>>,
        workgroups: [u32; 3],
        staged: &[Staged<'_>],
    ) -> Result<Arc<Report>> {
        let Kernel { pipelines, memory } = self.kernel;
        if !staged.iter().any(Staged::is_copy) {
            return memory.dispatch(launch);
        }
        let mut regions = staged.iter().map(Staged::bound);
        let mut arguments = Vec::new();
        for argument in launch.arguments() {
            arguments.push(argument.with_buffer(|| regions.next().expect("each tensor is staged")));
        }
        memory.dispatch(admit(memory.launcher(), pipelines, workgroups, &arguments)?)
    }

    /// Returns what is bound, in the order of the program's bindings.
    fn arguments(&self) -> Result<Vec<Bound<Region<'a>>>> {
        self.require_known_names()?;
        let Kernel { pipelines, memory } = self.kernel;
        let bindings = &pipelines.program().bindings;
        let mut arguments = Vec::with_capacity(bindings.len());
        for binding in bindings {
            let named = self
                .given
                .iter()
                .find(|named| named.variable == binding.name);
            match fit(binding, named.map(|named| &named.given), memory.device()) {
                Ok(argument) => arguments.push(argument),
                Err(problem) => {
                    return Err(Error::Binding(format!("`{}` {problem}", binding.name)));
                }
            }
        }
        Ok(arguments)
    }

    /// Returns an error if a name is not a variable of the shader, or is given twice.
    fn require_known_names(&self) -> Result<()> {
        let pipelines = &self.kernel.pipelines;
        let program = pipelines.program();
        for (index, &NamedArgument { variable, .. }) in self.given.iter().enumerate() {
            if !program.kernel.declares(variable) {
                let names: Vec<_> = program
                    .bindings
                    .iter()
                    .map(|binding| binding.name.as_str())
                    .collect();
                return Err(Error::Binding(format!(
                    "{} has no variable `{variable}`; it takes: {}",
                    pipelines.label(),
                    names.join(", ")
                )));
            }
            if self.given[..index]
                .iter()
                .any(|earlier| earlier.variable == variable)
            {
                return Err(Error::Binding(format!("`{variable}` is bound twice")));
            }
        }
        Ok(())
    }
}

/// The tensors among the arguments of a call.
#[derive(Clone, Copy)]
struct BoundTensors<'a> {
    bindings: &'a [Binding],
    arguments: &'a Vec<Bound<Region<'a>>>,
}

#[derive(Clone, Copy)]
struct BoundTensor<'a> {
    binding: &'a Binding,
    region: Region<'a>,
}

impl<'a> BoundTensors<'a> {
    fn iter(self) -> impl Iterator<Item = BoundTensor<'a>> {
        let pairs = self.bindings.iter().zip(self.arguments);
        pairs.filter_map(|(binding, argument)| {
            let region = *argument.buffer()?;
            Some(BoundTensor { binding, region })
        })
    }

    fn outputs(self) -> impl Iterator<Item = Region<'a>> {
        self.iter()
            .filter(|tensor| tensor.binding.is_written)
            .map(|tensor| tensor.region)
    }

    fn has_only_empty_outputs(self) -> bool {
        self.outputs().map(|region| region.bytes()).max() == Some(0)
    }

    fn stage(self, memory: &'a Memory) -> Result<SmallVec<[Staged<'a>; 8]>> {
        let mut staged = SmallVec::new();
        for tensor in self.iter() {
            staged.push(if self.needs_copy(tensor) {
                Staged::copied(memory, tensor.region)?
            } else {
                Staged::for_reading(memory, tensor.region)?
            });
        }
        Ok(staged)
    }

    /// Returns whether wgpu would refuse `tensor` where it lies. An application's buffer may lack
    /// the usage of a uniform, and another binding may write other bytes of any buffer.
    fn needs_copy(self, tensor: BoundTensor<'a>) -> bool {
        let writes_beside_it = |other: BoundTensor<'a>| {
            other.binding.space == BindingSpace::ReadWrite
                && other.region.shares_buffer(&tensor.region)
                && other.region.bytes() > 0
                && !other.region.overlaps(&tensor.region)
        };
        let may_lack_usage =
            tensor.region.is_external() && tensor.binding.space == BindingSpace::Uniform;
        may_lack_usage || self.iter().any(writes_beside_it)
    }

    /// Lets each output inherit the deferred errors of every tensor, its own included.
    fn note_writes(self, memory: &Memory) {
        for target in self.outputs() {
            let write = Write {
                target,
                overwrites: false,
                raised: None,
            };
            memory.note_write(write, self.iter().map(|tensor| tensor.region));
        }
    }

    fn write_back(self, memory: &Memory, staged: &[Staged<'_>]) -> Result<()> {
        for (tensor, staged) in self.iter().zip(staged) {
            if tensor.binding.is_written
                && let Err(error) = staged.write_back()
            {
                for output in self.outputs() {
                    memory.note_half_written(output, &error);
                }
                return Err(error);
            }
        }
        Ok(())
    }
}

/// Returns the verdict that a dispatch would get, without the dispatch.
#[cfg(test)]
pub fn judge_only(call: &Call<'_>, workgroups: [u32; 3]) -> Result<Arc<Report>> {
    let Kernel { pipelines, memory } = call.kernel;
    let arguments = call.arguments()?;
    Ok(admit(memory.launcher(), pipelines, workgroups, &arguments)?.into_report())
}
