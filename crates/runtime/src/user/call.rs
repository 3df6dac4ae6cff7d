//! One call of a kernel of the caller's: what is bound to it, and its way to the queue.

use super::argument::{Bindable, Given, fit, fit_handle};
use super::gate::Gate;
use super::layout::{HostType, Layout};
use super::program::UserProgram;
use super::tensors::BoundTensors;
use super::uniform::Uniform;
use crate::launch::{Admitted, BoundHandle, PipelineSet, admit_with};
use crate::memory::{Region, Staged};
use crate::{Error, Result};
use smallvec::SmallVec;
use std::sync::Arc;
use wgsure_check::Report;
use wgsure_check::internal::BindingSpace;
use wgsure_plan::admission::{Arguments, Bound, Counts};

/// A launch past the device's limit on workgroups may be cut into this many dispatches.
const MAX_DISPATCHES: u64 = 1 << 17;

/// A [`Kernel`](crate::Kernel) and what is bound to it so far.
#[must_use = "nothing runs until it is dispatched"]
pub struct Call<'a> {
    program: &'a UserProgram,
    given: Vec<NamedArgument<'a>>,
}

struct NamedArgument<'a> {
    variable: &'a str,
    given: Given<'a>,
}

/// What is bound, in the order of the program's bindings.
#[derive(Default)]
struct Fitted<'a> {
    arguments: Arguments<Region<'a>>,
    handles: Vec<BoundHandle<'a>>,
}

/// The workgroups of a call.
#[derive(Clone, Copy)]
struct Grid<'a> {
    counts: Counts,
    /// The tensor that an indirect dispatch takes its counts from.
    source: Option<Region<'a>>,
}

impl<'a> Call<'a> {
    pub(super) fn new(program: &'a UserProgram) -> Self {
        Self {
            program,
            given: Vec::with_capacity(program.pipelines.program().bindings.len()),
        }
    }

    /// Binds a [`Tensor`](crate::Tensor) or [`Structs`](crate::Structs) to a storage or uniform
    /// variable, a [`Texture`](crate::Texture) to a texture, or a `wgpu::Sampler` to a sampler. The
    /// checker knows its size, not its contents.
    pub fn bind(self, variable: &'a str, tensor: impl Bindable<'a>) -> Self {
        self.give(variable, tensor.into_argument())
    }

    /// Gives a uniform or an immediate its value, in WGSL's layout. The checker knows those of its
    /// 32-bit integers that an index, a bound or a barrier depends on.
    ///
    /// The value must reach the variable's last field. A number, or an array of numbers, must also
    /// have the variable's types: write `2.0f32` for an `f32`, since `2.0` is an `f64`. A struct is
    /// taken as bytes, so prefer [`uniform_struct`](Self::uniform_struct) for one.
    pub fn uniform(self, variable: &'a str, value: &impl bytemuck::NoUninit) -> Self {
        self.give(variable, Given::Value(Uniform::new(value), None))
    }

    /// Does what [`uniform`](Self::uniform) does, and compares the name, the type and the offset of
    /// each field with the shader's.
    pub fn uniform_struct<T: Layout + bytemuck::NoUninit>(
        self,
        variable: &'a str,
        value: &T,
    ) -> Self {
        self.give(
            variable,
            Given::Value(Uniform::new(value), Some(HostType::of::<T>())),
        )
    }

    fn give(mut self, variable: &'a str, given: Given<'a>) -> Self {
        self.given.push(NamedArgument { variable, given });
        self
    }

    /// Checks the launch and records it. The report may hold warnings, or be undecided; a fault is
    /// [`Error::Refused`].
    ///
    /// With no workgroups, nothing runs. An empty tensor is an array of length 0.
    pub fn dispatch_workgroups(self, workgroups: [u32; 3]) -> Result<Arc<Report>> {
        let grid = Grid {
            counts: Counts::Exactly(workgroups),
            source: None,
        };
        self.dispatch(&self.program.pipelines, grid)
    }

    /// Dispatches enough workgroups to have an invocation for each element, along each axis. The
    /// kernel must pass over the surplus invocations of the last ones.
    ///
    /// There may be more workgroups than the device takes at once. They then run in several
    /// dispatches, and the kernel sees the ids and the counts of the whole.
    pub fn dispatch_elements(self, elements: [usize; 3]) -> Result<Arc<Report>> {
        let size = self.program.pipelines.program().kernel.workgroup_size();
        let limit = self.program.memory.device().profile().limits.workgroups;
        let mut workgroups = [0; 3];
        let mut dispatches = 1;
        for axis in 0..3 {
            let count = elements[axis].div_ceil(size[axis] as usize) as u64;
            workgroups[axis] = count as u32;
            dispatches = count.div_ceil(limit.into()).saturating_mul(dispatches);
            if count.saturating_mul(size[axis].into()) > u32::MAX.into()
                || dispatches > MAX_DISPATCHES
            {
                return Err(Error::TooLarge(format!(
                    "{elements:?} elements are past the 2^32 ids of an axis, or need over \
                     {MAX_DISPATCHES} dispatches; let each invocation loop over several"
                )));
            }
        }
        let grid = Grid {
            counts: Counts::Exactly(workgroups),
            source: None,
        };
        if workgroups.iter().all(|&count| count <= limit) {
            return self.dispatch(&self.program.pipelines, grid);
        }
        self.dispatch(self.program.cut_pipelines()?, grid)
    }

    /// Dispatches as many workgroups as `counts` holds when the kernel is reached. That is a tensor
    /// of one to three `u32`, and a count that it lacks is 1.
    ///
    /// The launch is checked for all counts up to `most`. If one is greater, the kernel does not run,
    /// and reading its outputs gives an [`Error::Element`] whose position is that axis.
    pub fn dispatch_indirect(
        self,
        counts: impl Bindable<'a>,
        most: [u32; 3],
    ) -> Result<Arc<Report>> {
        let source = counts.into_argument().into_counts()?;
        self.program.memory.require_ours(source)?;
        let grid = Grid {
            counts: Counts::UpTo(most),
            source: Some(source),
        };
        self.dispatch(&self.program.pipelines, grid)
    }

    fn dispatch(&self, pipelines: &Arc<PipelineSet>, grid: Grid<'_>) -> Result<Arc<Report>> {
        let memory = &self.program.memory;
        let mut fitted = Fitted::default();
        self.fit_all(&mut fitted)?;
        let Fitted { arguments, handles } = &fitted;
        let tensors = BoundTensors {
            bindings: &pipelines.program().bindings,
            arguments,
        };
        for tensor in tensors.iter() {
            memory.require_ours(tensor.region)?;
        }
        // The tensors themselves are judged first, since their copies would hide an overlap.
        let launch = admit_with(
            memory.launcher(),
            pipelines,
            grid.counts,
            arguments,
            handles,
        )?;
        if !launch.has_workgroups() || handles.is_empty() && tensors.has_only_empty_outputs() {
            return Ok(launch.into_report());
        }
        let staged = tensors.stage(memory)?;
        let gate = if staged.iter().any(Staged::is_copy) {
            let mut regions = staged.iter().map(Staged::bound);
            let mut copies = Vec::new();
            for argument in arguments {
                copies
                    .push(argument.with_buffer(|| regions.next().expect("each tensor is staged")));
            }
            let on_copies =
                admit_with(memory.launcher(), pipelines, grid.counts, &copies, handles)?;
            self.record(pipelines, &on_copies, grid)?
        } else {
            self.record(pipelines, &launch, grid)?
        };
        tensors.note_writes(memory, gate.as_ref().map(Gate::region));
        tensors.write_back(memory, &staged)?;
        if !handles.is_empty() && !memory.queue().is_recording() {
            self.submit_for_textures()?;
        }
        if let Some(gate) = gate
            && tensors.outputs().next().is_none()
        {
            gate.report_at_once()?;
        }
        Ok(launch.into_report())
    }

    /// Records the dispatches of `launch`, and returns the gate that they pass if they need one.
    fn record(
        &self,
        pipelines: &PipelineSet,
        launch: &Admitted<'_, Region<'_>>,
        grid: Grid<'_>,
    ) -> Result<Option<Gate<'a>>> {
        let memory = &self.program.memory;
        let mut gate = None;
        if grid.source.is_some() || self.program.verifies_preconditions() {
            gate = Some(Gate::new(self.program, launch)?);
        }
        let mut parts = SmallVec::from_buf([launch.whole_grid()]);
        if pipelines.program().is_cut() {
            let limit = memory.device().profile().limits.workgroups;
            parts = launch.whole_grid().cut_to([limit; 3]).into();
        }
        for part in parts {
            if let Some(gate) = &gate {
                gate.set(part.workgroups, grid.source)?;
            }
            memory.dispatch_part(launch, part, gate.as_ref().map(Gate::region))?;
        }
        Ok(gate)
    }

    /// The application reaches its textures only through work of its own, which must not overtake
    /// ours. It may also destroy them, which only a new bind group would show.
    fn submit_for_textures(&self) -> Result<()> {
        for named in &self.given {
            if let Given::Texture(argument) = &named.given {
                argument.texture.forget_bind_groups();
            }
        }
        self.program.memory.queue().batch().flush()
    }

    fn fit_all(&self, fitted: &mut Fitted<'a>) -> Result<()> {
        let outcome = self.fit_each(fitted);
        // If each variable has been found and nothing else is given, then every name is right.
        if outcome.is_err() || self.given.len() != fitted.arguments.len() {
            self.require_known_names()?;
        }
        outcome
    }

    fn fit_each(&self, fitted: &mut Fitted<'a>) -> Result<()> {
        let bindings = &self.program.pipelines.program().bindings;
        for (index, binding) in bindings.iter().enumerate() {
            let named = self
                .given
                .iter()
                .find(|named| named.variable == binding.name);
            let given = named.map(|named| &named.given);
            let misfit = |problem| Error::Binding(format!("`{}` {problem}", binding.name));
            if binding.space == BindingSpace::Other {
                let object = fit_handle(binding, given).map_err(misfit)?;
                fitted.handles.push(BoundHandle { index, object });
                fitted.arguments.push(Bound::Handle);
            } else {
                fitted
                    .arguments
                    .push(fit(self.program, index, given).map_err(misfit)?);
            }
        }
        self.require_textures_apart(&fitted.handles)
    }

    /// wgpu lets a dispatch bind a part of a texture as storage only if it binds it in no other way.
    fn require_textures_apart(&self, handles: &[BoundHandle<'_>]) -> Result<()> {
        let bindings = &self.program.pipelines.program().bindings;
        let texture_at = |handle: &BoundHandle<'_>| {
            let binding = &bindings[handle.index];
            self.given.iter().find_map(|named| match &named.given {
                Given::Texture(argument) if named.variable == binding.name => {
                    Some((binding, argument.texture))
                }
                _ => None,
            })
        };
        for (at, (binding, texture)) in handles.iter().filter_map(texture_at).enumerate() {
            for (other_binding, other) in handles.iter().filter_map(texture_at).take(at) {
                if texture.conflicts(binding, other, other_binding) {
                    return Err(Error::Binding(format!(
                        "`{}` and `{}` share a part of a texture, and one of them is a storage \
                         texture; bind another texture, level or layer",
                        other_binding.name, binding.name
                    )));
                }
            }
        }
        Ok(())
    }

    /// Returns an error if a name is not a variable of the shader, or is given twice.
    fn require_known_names(&self) -> Result<()> {
        let pipelines = &self.program.pipelines;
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

/// Returns the verdict that a dispatch would get, without the dispatch.
#[cfg(test)]
pub fn judge_only(call: &Call<'_>, workgroups: [u32; 3]) -> Result<Arc<Report>> {
    let UserProgram {
        pipelines, memory, ..
    } = call.program;
    let mut fitted = Fitted::default();
    call.fit_all(&mut fitted)?;
    let counts = Counts::Exactly(workgroups);
    let launch = admit_with(
        memory.launcher(),
        pipelines,
        counts,
        &fitted.arguments,
        &fitted.handles,
    )?;
    Ok(launch.into_report())
}
