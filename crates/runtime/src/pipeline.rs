//! A program's wgpu objects, with one pipeline for each set of run-time checks.

use crate::gpu::{Shared, count, scoped};
use crate::program::Program;
use crate::{Error, Result, RunTimeChecks};
use std::borrow::Cow;
use std::sync::OnceLock;
use wgsure_check::internal::{Binding, BindingSpace};
use wgsure_check::{Report, Verdict};

/// Which of wgpu's run-time checks a pipeline keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switches {
    counts_loops: bool,
    clamps_indices: bool,
    guards_divisions: bool,
    zeroes_workgroup_memory: bool,
}

impl Switches {
    /// A check goes only if the report holds the fact that makes it needless.
    pub fn allowed(report: &Report, wish: RunTimeChecks) -> Self {
        let facts = report.facts;
        let keeps_all = wish == RunTimeChecks::All || report.verdict != Verdict::Proved;
        let keeps_most = keeps_all || wish == RunTimeChecks::AllButLoopCounter;
        Self {
            counts_loops: keeps_all || facts.max_loop_turns.is_none(),
            clamps_indices: keeps_most || !facts.indices_in_range,
            guards_divisions: keeps_most || !facts.divisions_safe,
            zeroes_workgroup_memory: keeps_most || !facts.workgroup_memory_written,
        }
    }

    fn index(self) -> usize {
        let bits = [self.counts_loops, self.clamps_indices, self.guards_divisions, self.zeroes_workgroup_memory];
        bits.into_iter().fold(0, |index, bit| 2 * index + usize::from(bit))
    }
}

pub struct Compiled {
    pub program: Program,
    pub label: String,
    pub groups: Vec<Group>,
    layout: wgpu::PipelineLayout,
    pipelines: [OnceLock<Result<wgpu::ComputePipeline>>; 16],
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
        let most_dynamic = shared.limits.max_dynamic_uniform_buffers_per_pipeline_layout as usize;
        let are_dynamic = bindings.iter().filter(|binding| is_uniform(binding)).count() <= most_dynamic;
        let is_member = |&at: &usize| bindings[at].group == group && bindings[at].space != BindingSpace::Immediate;
        let members = (0..bindings.len()).filter(is_member).map(|at| (at, are_dynamic && is_uniform(&bindings[at])));
        let mut members = Vec::from_iter(members);
        members.sort_by_key(|&(at, _)| bindings[at].binding);
        let entries = &Vec::from_iter(members.iter().map(|&(at, has_dynamic_offset)| {
            let ty = match bindings[at].space {
                BindingSpace::Uniform => wgpu::BufferBindingType::Uniform,
                space => wgpu::BufferBindingType::Storage { read_only: space == BindingSpace::ReadOnly },
            };
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None };
            wgpu::BindGroupLayoutEntry {
                binding: bindings[at].binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty,
                count: None,
            }
        }));
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: Some(label), entries };
        Self { layout: shared.device.create_bind_group_layout(&descriptor), members }
    }
}

impl Compiled {
    pub fn new(shared: &Shared, label: &str, program: Program) -> Result<Self> {
        let (device, bindings) = (&shared.device, &program.bindings);
        if let Some(other) = bindings.iter().find(|binding| binding.space == BindingSpace::Other) {
            return Err(Error::Unsupported(format!("`{}` is not a buffer, and only buffers can be bound", other.name)));
        }
        if !shared.cooperative.supports(program.kernel.module()) {
            return Err(Error::Unsupported(format!(
                "{label} uses cooperative matrices that this `Gpu` lacks; see `GpuOptions::cooperative_matrices`"
            )));
        }
        let groups = bindings.iter().map(|binding| binding.group.saturating_add(1)).max().unwrap_or(0);
        if groups > shared.limits.max_bind_groups {
            return Err(Error::Unsupported(format!(
                "{label} uses {groups} bind groups; this device has {}",
                shared.limits.max_bind_groups
            )));
        }
        let create = || {
            let groups = Vec::from_iter((0..groups).map(|group| Group::new(shared, label, bindings, group)));
            let bind_group_layouts = &Vec::from_iter(groups.iter().map(|group| Some(&group.layout)));
            let descriptor = wgpu::PipelineLayoutDescriptor {
                label: Some(label),
                bind_group_layouts,
                immediate_size: program.immediate_bytes(),
            };
            let layout = device.create_pipeline_layout(&descriptor);
            (groups, layout)
        };
        let (groups, layout) = scoped(device, create).map_err(|error| unsupported(label, &error))?;
        Ok(Self { program, label: label.into(), groups, layout, pipelines: Default::default() })
    }

    pub fn pipeline(&self, shared: &Shared, switches: Switches) -> Result<wgpu::ComputePipeline> {
        let build = || {
            scoped(&shared.device, || self.build(shared, switches)).map_err(|error| unsupported(&self.label, &error))
        };
        self.pipelines[switches.index()].get_or_init(build).clone()
    }

    fn build(&self, shared: &Shared, switches: Switches) -> wgpu::ComputePipeline {
        count(&shared.tally.pipelines);
        let (label, kernel) = (Some(self.label.as_str()), &self.program.kernel);
        let source = wgpu::ShaderSource::Naga(Cow::Owned(self.program.module()));
        let checks = wgpu::ShaderRuntimeChecks {
            bounds_checks: switches.clamps_indices,
            force_loop_bounding: switches.counts_loops,
            int_div_checks: switches.guards_divisions,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: this is the module that the checker read, at most with counted loops written out.
        // `Switches::allowed` drops a check only for a launch that is proved not to need it, and
        // `dispatch` asks anew for every launch.
        #[allow(unsafe_code)]
        let module = unsafe {
            shared.device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label, source }, checks)
        };
        shared.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&self.layout),
            module: &module,
            entry_point: Some(kernel.entry()),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: switches.zeroes_workgroup_memory,
            },
            cache: None,
        })
    }
}

fn unsupported(label: &str, error: &wgpu::Error) -> Error {
    Error::Unsupported(format!("this device cannot build {label}: {error}"))
}
