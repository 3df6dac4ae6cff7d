//! A program's wgpu objects, with one pipeline for each set of run-time checks.

use crate::cache::{Cache, lock};
use crate::gpu::{Shared, count, scoped};
use crate::program::Program;
use crate::subgroup_size::{self, SizeSource};
use crate::{Error, Result, RunTimeChecks, empty, pool};
use std::borrow::Cow;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, OnceLock};
use wgsure_check::internal::{Binding, BindingSpace};
use wgsure_check::{Report, Verdict};

/// Which of wgpu's run-time checks a pipeline keeps, a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Switches(pub usize);

impl Switches {
    const COUNTS_LOOPS: usize = 1;
    const CLAMPS_INDICES: usize = 2;
    const GUARDS_DIVISIONS: usize = 4;
    const ZEROES_WORKGROUP_MEMORY: usize = 8;
    const ALL: usize = 15;
    pub const NONE: Self = Self(0);
    pub const EVERY: Self = Self(Self::ALL);

    /// These, and each check that the report holds no fact to make needless.
    pub fn and_needed_by(self, report: &Report) -> Self {
        let facts = report.facts;
        let needs = [
            (Self::ALL, report.verdict != Verdict::Proved),
            (Self::COUNTS_LOOPS, facts.max_loop_turns.is_none()),
            (Self::CLAMPS_INDICES, !facts.indices_in_range),
            (Self::GUARDS_DIVISIONS, !facts.divisions_safe),
            (
                Self::ZEROES_WORKGROUP_MEMORY,
                !facts.workgroup_memory_written,
            ),
        ];
        Self(
            needs
                .into_iter()
                .filter(|&(_, is_needed)| is_needed)
                .fold(self.0 & Self::ALL, |kept, (check, _)| kept | check),
        )
    }

    fn keeps(self, check: usize) -> bool {
        self.0 & check != 0
    }
}

impl From<RunTimeChecks> for Switches {
    fn from(wish: RunTimeChecks) -> Self {
        match wish {
            RunTimeChecks::Unproved => Self::NONE,
            RunTimeChecks::AllButLoopCounter => Self(Self::ALL - Self::COUNTS_LOOPS),
            RunTimeChecks::All => Self::EVERY,
        }
    }
}

pub struct Compiled {
    pub program: Program,
    pub label: String,
    pub groups: Vec<Group>,
    layout: wgpu::PipelineLayout,
    /// A failure is never kept, since memory that ran out may be there next time.
    pipelines: [OnceLock<wgpu::ComputePipeline>; 16],
    /// Those for launches with empty tensors, by the places of those among the bindings.
    pipelines_for_empty: Cache<(Switches, Vec<usize>), wgpu::ComputePipeline>,
    /// Held during a build, so that threads which need one pipeline do not each build it.
    building: Mutex<()>,
    /// The one subgroup size that the verdicts hold at, if they do not hold at all of the device's.
    checked_size: Option<u32>,
}

/// The layout of one bind group.
pub struct Group {
    pub layout: wgpu::BindGroupLayout,
    /// By rising number: the place of each among the program's bindings, and whether its offset is dynamic.
    pub members: Vec<(usize, bool)>,
}

impl Group {
    fn new(shared: &Shared, label: &str, bindings: &[Binding], group: u32) -> Self {
        let is_uniform = |binding: &Binding| binding.space == BindingSpace::Uniform;
        let most_dynamic = shared
            .limits
            .max_dynamic_uniform_buffers_per_pipeline_layout as usize;
        let are_dynamic = bindings
            .iter()
            .filter(|binding| is_uniform(binding))
            .count()
            <= most_dynamic;
        let is_member = |&at: &usize| {
            bindings[at].group == group && bindings[at].space != BindingSpace::Immediate
        };
        let members = (0..bindings.len())
            .filter(is_member)
            .map(|at| (at, are_dynamic && is_uniform(&bindings[at])));
        let mut members = Vec::from_iter(members);
        members.sort_by_key(|&(at, _)| bindings[at].binding);
        let entries = &Vec::from_iter(members.iter().map(|&(at, has_dynamic_offset)| {
            let ty = match bindings[at].space {
                BindingSpace::Uniform => wgpu::BufferBindingType::Uniform,
                space => wgpu::BufferBindingType::Storage {
                    read_only: space == BindingSpace::ReadOnly,
                },
            };
            let ty = wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset,
                min_binding_size: None,
            };
            wgpu::BindGroupLayoutEntry {
                binding: bindings[at].binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty,
                count: None,
            }
        }));
        let descriptor = wgpu::BindGroupLayoutDescriptor {
            label: Some(label),
            entries,
        };
        Self {
            layout: shared.device.create_bind_group_layout(&descriptor),
            members,
        }
    }
}

impl Compiled {
    pub fn new(shared: &Shared, label: &str, program: Program) -> Result<Self> {
        let (device, bindings) = (&shared.device, &program.bindings);
        if let Some(other) = bindings
            .iter()
            .find(|binding| binding.space == BindingSpace::Other)
        {
            return Err(Error::Unsupported(format!(
                "`{}` is not a buffer, and only buffers can be bound",
                other.name
            )));
        }
        if shared.profile.dry_run.is_none() && !shared.cooperative.supports(program.kernel.module())
        {
            return Err(Error::Unsupported(format!(
                "{label} uses cooperative matrices that this `Gpu` lacks; see `GpuOptions::cooperative_matrices`"
            )));
        }
        let groups = bindings
            .iter()
            .map(|binding| binding.group.saturating_add(1))
            .max()
            .unwrap_or(0);
        if groups > shared.limits.max_bind_groups {
            return Err(Error::Unsupported(format!(
                "{label} uses {groups} bind groups; this device has {}",
                shared.limits.max_bind_groups
            )));
        }
        let create = || {
            let groups =
                Vec::from_iter((0..groups).map(|group| Group::new(shared, label, bindings, group)));
            let bind_group_layouts =
                &Vec::from_iter(groups.iter().map(|group| Some(&group.layout)));
            let descriptor = wgpu::PipelineLayoutDescriptor {
                label: Some(label),
                bind_group_layouts,
                immediate_size: program.immediate_bytes(),
            };
            let layout = device.create_pipeline_layout(&descriptor);
            (groups, layout)
        };
        let (groups, layout) =
            scoped(device, create).map_err(|error| build_failure(label, &error))?;
        Ok(Self {
            program,
            label: label.into(),
            groups,
            layout,
            pipelines: Default::default(),
            pipelines_for_empty: Cache::new(16),
            building: Mutex::default(),
            checked_size: None,
        })
    }

    /// Has every launch checked at the subgroup size of the pipeline with all guards, where that can be known.
    pub fn learn_subgroup_size(&mut self, shared: &Shared) {
        if matches!(shared.profile.size_source, SizeSource::None)
            || !self.program.kernel.depends_on_subgroup_size()
        {
            return;
        }
        // A failure comes again at the dispatch, where the checker has the first word and can name its cause.
        let Ok(guarded) = self.built(shared, Switches::EVERY, &[]) else {
            return;
        };
        self.checked_size = subgroup_size::of(shared, &guarded, Switches::EVERY, &[]);
        if let Some(size) = self.checked_size {
            self.program.fix_subgroup_size(size);
        }
    }

    /// A pipeline with at least these guards. `empty` holds the places of the bindings whose tensors are empty.
    pub fn pipeline(
        &self,
        shared: &Shared,
        switches: Switches,
        empty: &[usize],
    ) -> Result<wgpu::ComputePipeline> {
        let Some(checked_size) = self.checked_size else {
            return self.built(shared, switches, empty);
        };
        for switches in [switches, Switches::EVERY] {
            let pipeline = self.built(shared, switches, empty)?;
            if subgroup_size::of(shared, &pipeline, switches, empty) == Some(checked_size) {
                return Ok(pipeline);
            }
        }
        Err(Error::Unsupported(format!(
            "{} was checked for subgroups of {checked_size}, but this device runs it at another size when a tensor \
             is empty; skip the launch, or bind a tensor with an element",
            self.label
        )))
    }

    fn built(
        &self,
        shared: &Shared,
        switches: Switches,
        empty: &[usize],
    ) -> Result<wgpu::ComputePipeline> {
        if !empty.is_empty() {
            let build = || self.build_or_reclaim(shared, switches, empty);
            return self
                .pipelines_for_empty
                .get_or_make(&(switches, empty.to_vec()), build);
        }
        let slot = &self.pipelines[switches.0];
        if let Some(pipeline) = slot.get() {
            return Ok(pipeline.clone());
        }
        let _building = lock(&self.building);
        let pipeline = match slot.get() {
            Some(pipeline) => pipeline.clone(),
            None => self.build_or_reclaim(shared, switches, empty)?,
        };
        Ok(slot.get_or_init(|| pipeline).clone())
    }

    fn build_or_reclaim(
        &self,
        shared: &Shared,
        switches: Switches,
        empty: &[usize],
    ) -> Result<wgpu::ComputePipeline> {
        let attempt = || {
            let take_one = |builds: u64| builds.checked_sub(1);
            let built = if shared
                .starved_pipelines
                .try_update(Ordering::Relaxed, Ordering::Relaxed, take_one)
                .is_ok()
            {
                Err(wgpu::Error::OutOfMemory {
                    source: "a test asked for it".into(),
                })
            } else {
                scoped(&shared.device, || self.build(shared, switches, empty))
            };
            built.map_err(|error| build_failure(&self.label, &error))
        };
        match attempt() {
            Err(Error::OutOfMemory { .. }) => {
                // wgpu may have given up the device, and then this says so.
                pool::reclaim(shared)?;
                attempt()
            }
            outcome => outcome,
        }
    }

    fn build(&self, shared: &Shared, switches: Switches, empty: &[usize]) -> wgpu::ComputePipeline {
        count(&shared.tally.pipelines);
        let (label, kernel) = (Some(self.label.as_str()), &self.program.kernel);
        let mut module = self.program.module();
        if !empty.is_empty() {
            let names: Vec<_> = empty
                .iter()
                .map(|&at| self.program.bindings[at].name.as_str())
                .collect();
            empty::zero_lengths(&mut module, &names);
        }
        let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
        let checks = wgpu::ShaderRuntimeChecks {
            bounds_checks: switches.keeps(Switches::CLAMPS_INDICES),
            force_loop_bounding: switches.keeps(Switches::COUNTS_LOOPS),
            int_div_checks: switches.keeps(Switches::GUARDS_DIVISIONS),
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: this is the module that the checker read, at most in the forms of `rewrite`, and
        // with the length of 0 that the checker was told for an empty tensor.
        // `Switches::and_needed_by` drops a check only for a launch that is proved not to need it, and
        // `dispatch` asks anew for every launch.
        #[allow(unsafe_code)]
        let module = unsafe {
            shared.device.create_shader_module_trusted(
                wgpu::ShaderModuleDescriptor { label, source },
                checks,
            )
        };
        shared
            .device
            .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&self.layout),
                module: &module,
                entry_point: Some(kernel.entry()),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: switches
                        .keeps(Switches::ZEROES_WORKGROUP_MEMORY),
                },
                cache: None,
            })
    }
}

fn build_failure(label: &str, error: &wgpu::Error) -> Error {
    match error {
        wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory { bytes: 0 },
        _ => Error::Unsupported(format!("this device cannot build {label}: {error}")),
    }
}
