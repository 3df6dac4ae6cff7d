//! The pipelines of a program on a device: one for each set of run-time checks that a launch needs.

use super::layer::Launcher;
use super::layout::{Layout, build_failure};
use crate::device::{Device, lock};
use crate::{Error, Result};
use std::borrow::Cow;
use std::sync::{Mutex, OnceLock};
use wgsure_check::internal::BindingSpace;
use wgsure_plan::Cache;
use wgsure_plan::admission::Guards;
use wgsure_plan::admission::Program;
use wgsure_plan::rewrite::{FixedLength, fix_length, takes_any_length};

/// A program with its layout, and the pipelines that have been built from it.
pub struct PipelineSet {
    program: Program,
    label: String,
    layout: Layout,
    /// There is a slot for each value of [`Guards`]. A failure is never cached, since memory that
    /// ran out may be there next time.
    pipelines: [OnceLock<wgpu::ComputePipeline>; 16],
    pipelines_for_lengths: Cache<LengthsKey, wgpu::ComputePipeline>,
    /// It is held during a build, so that threads which need one pipeline do not each build it.
    building: Mutex<()>,
    /// The one subgroup size that the verdicts hold at, if they do not hold at all of the device's.
    checked_subgroup_size: Option<u32>,
    /// Whether it is built in, and cannot tell how long its bindings are.
    ignores_lengths: bool,
}

/// What selects the pipeline for a launch with tensors whose bindings are longer than they are.
#[derive(Clone, PartialEq, Eq, Hash)]
struct LengthsKey {
    guards: Guards,
    fixed_lengths: Vec<FixedLength>,
}

impl PipelineSet {
    /// Creates the layout. A pipeline is built when a launch first needs it.
    pub fn new(launcher: &Launcher, label: &str, program: Program) -> Result<Self> {
        let device = launcher.device();
        require_supported(device, label, &program)?;
        Ok(Self {
            layout: Layout::new(device, label, &program)?,
            ignores_lengths: program.policy.is_built_in
                && !takes_any_length(program.kernel.module()),
            program,
            label: label.into(),
            pipelines: Default::default(),
            pipelines_for_lengths: Cache::new(16),
            building: Mutex::default(),
            checked_subgroup_size: None,
        })
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    pub(super) fn ignores_lengths(&self) -> bool {
        self.ignores_lengths
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Has every launch checked at one subgroup size, where that size can be known. It must be
    /// called before the first launch, and changes nothing if it fails.
    ///
    /// wgpu gives sizes of 4 to 64 for every Mac, and few kernels are right at them all. Metal
    /// tells the real size once a pipeline is built, and may choose it anew for each. So the kernel
    /// is built with every guard, checked at that pipeline's size, and never run by a pipeline of
    /// another.
    pub fn learn_subgroup_size(&mut self, launcher: &Launcher) -> Result<()> {
        if !launcher.tells_subgroup_sizes() || !self.program.kernel.depends_on_subgroup_size() {
            return Ok(());
        }
        let guarded = self.get_or_build(launcher, Guards::all(), &[])?;
        self.checked_subgroup_size = launcher.subgroup_size(&guarded, Guards::all(), &[]);
        if let Some(size) = self.checked_subgroup_size {
            self.program.fix_subgroup_size(size);
        }
        Ok(())
    }

    /// Returns a pipeline with at least these guards, in which `arrayLength` gives the
    /// `fixed_lengths`.
    pub(crate) fn pipeline(
        &self,
        launcher: &Launcher,
        guards: Guards,
        fixed_lengths: &[FixedLength],
    ) -> Result<wgpu::ComputePipeline> {
        let Some(checked_size) = self.checked_subgroup_size else {
            return self.get_or_build(launcher, guards, fixed_lengths);
        };
        for guards in [guards, Guards::all()] {
            let pipeline = self.get_or_build(launcher, guards, fixed_lengths)?;
            if launcher.subgroup_size(&pipeline, guards, fixed_lengths) == Some(checked_size) {
                return Ok(pipeline);
            }
        }
        Err(Error::Unsupported(format!(
            "{} was checked for subgroups of {checked_size}, but this device runs it at another size when a tensor \
             is empty or an odd number of f16; skip the launch, or bind a longer tensor",
            self.label
        )))
    }

    fn get_or_build(
        &self,
        launcher: &Launcher,
        guards: Guards,
        fixed_lengths: &[FixedLength],
    ) -> Result<wgpu::ComputePipeline> {
        let build = || {
            launcher
                .build_pipeline(|| self.create_pipeline(launcher.device(), guards, fixed_lengths))
                .map_err(|error| build_failure(&self.label, &error))
        };
        if !fixed_lengths.is_empty() {
            let key = LengthsKey {
                guards,
                fixed_lengths: fixed_lengths.to_vec(),
            };
            return self.pipelines_for_lengths.get_or_make(&key, build);
        }
        let slot = &self.pipelines[usize::from(guards.bits())];
        if let Some(pipeline) = slot.get() {
            return Ok(pipeline.clone());
        }
        let _building = lock(&self.building);
        // Another thread may have built it while this one waited for the lock.
        if let Some(pipeline) = slot.get() {
            return Ok(pipeline.clone());
        }
        let pipeline = build()?;
        Ok(slot.get_or_init(|| pipeline).clone())
    }

    fn create_pipeline(
        &self,
        device: &Device,
        guards: Guards,
        fixed_lengths: &[FixedLength],
    ) -> wgpu::ComputePipeline {
        let module = self.create_shader_module(device, guards, fixed_lengths);
        let descriptor = wgpu::ComputePipelineDescriptor {
            label: Some(&self.label),
            layout: Some(&self.layout.pipeline),
            module: &module,
            entry_point: Some(self.program.kernel.entry()),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: guards.contains(Guards::WORKGROUP_MEMORY),
            },
            cache: device.pipeline_cache(),
        };
        device.wgpu().create_compute_pipeline(&descriptor)
    }

    fn create_shader_module(
        &self,
        device: &Device,
        guards: Guards,
        fixed_lengths: &[FixedLength],
    ) -> wgpu::ShaderModule {
        let mut module = self.program.module();
        for &FixedLength { binding, length } in fixed_lengths {
            fix_length(&mut module, &self.program.bindings[binding].name, length);
        }
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some(&self.label),
            source: wgpu::ShaderSource::Naga(Cow::Owned(module)),
        };
        let checks = wgpu::ShaderRuntimeChecks {
            bounds_checks: guards.contains(Guards::INDICES),
            force_loop_bounding: guards.contains(Guards::LOOPS),
            int_div_checks: guards.contains(Guards::DIVISIONS),
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: this is the module that the checker read, at most in the forms of `rewrite`, and
        // with the lengths that the checker was told for tensors whose bindings are longer.
        // `Program::guards` drops a guard only for a launch that is proved not to need it, and
        // admission asks anew for every launch.
        #[allow(unsafe_code)]
        unsafe {
            device
                .wgpu()
                .create_shader_module_trusted(descriptor, checks)
        }
    }
}

fn require_supported(device: &Device, label: &str, program: &Program) -> Result<()> {
    for binding in &program.bindings {
        if binding.space == BindingSpace::Other && binding.handle.is_none() {
            return Err(Error::Unsupported(format!(
                "`{}` is not a buffer, a texture or a sampler, and only those can be bound",
                binding.name
            )));
        }
    }
    if !device
        .cooperative_matrices()
        .supports(program.kernel.module())
    {
        return Err(Error::Unsupported(format!(
            "{label} uses cooperative matrices that this `Gpu` lacks; see `GpuOptions::cooperative_matrices`"
        )));
    }
    Ok(())
}
