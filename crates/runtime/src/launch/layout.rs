//! The bind group layouts and the pipeline layout of a program.

use super::handles::binding_type;
use crate::device::Device;
use crate::{Error, Result};
use wgsure_check::internal::{Binding, BindingSpace};
use wgsure_plan::admission::Program;

pub struct Layout {
    pub groups: Vec<GroupLayout>,
    pub pipeline: wgpu::PipelineLayout,
    /// The index of the immediate among the program's bindings, if it has one.
    pub immediate_index: Option<usize>,
}

pub struct GroupLayout {
    pub wgpu: wgpu::BindGroupLayout,
    /// They are sorted by binding number, which is the order in which wgpu takes dynamic offsets.
    pub members: Vec<Member>,
}

/// A variable in a bind group.
pub struct Member {
    /// Its index among the program's bindings.
    pub index: usize,
    pub has_dynamic_offset: bool,
}

impl Layout {
    pub fn new(device: &Device, label: &str, program: &Program) -> Result<Self> {
        let bindings = &program.bindings;
        let group_count = bindings
            .iter()
            .map(|binding| binding.group.saturating_add(1))
            .max()
            .unwrap_or(0);
        let max_groups = device.limits().max_bind_groups;
        if group_count > max_groups {
            return Err(Error::Unsupported(format!(
                "{label} uses {group_count} bind groups; this device has {max_groups}"
            )));
        }
        let create = || {
            let groups: Vec<_> = (0..group_count)
                .map(|group| GroupLayout::new(device, label, bindings, group))
                .collect();
            let group_layouts: Vec<_> = groups.iter().map(|group| Some(&group.wgpu)).collect();
            let descriptor = wgpu::PipelineLayoutDescriptor {
                label: Some(label),
                bind_group_layouts: &group_layouts,
                immediate_size: program.immediate_bytes(),
            };
            let pipeline = device.wgpu().create_pipeline_layout(&descriptor);
            let immediate_index = bindings
                .iter()
                .position(|binding| binding.space == BindingSpace::Immediate);
            Self {
                groups,
                pipeline,
                immediate_index,
            }
        };
        device
            .catching_errors(create)
            .map_err(|error| build_failure(label, &error))
    }
}

impl GroupLayout {
    fn new(device: &Device, label: &str, bindings: &[Binding], group: u32) -> Self {
        let is_uniform = |binding: &Binding| binding.space == BindingSpace::Uniform;
        let uniform_count = bindings
            .iter()
            .filter(|binding| is_uniform(binding))
            .count();
        let max_dynamic = device
            .limits()
            .max_dynamic_uniform_buffers_per_pipeline_layout;
        let are_uniforms_dynamic = uniform_count <= max_dynamic as usize;

        let mut members = Vec::new();
        for (index, binding) in bindings.iter().enumerate() {
            if binding.group == group && binding.space != BindingSpace::Immediate {
                members.push(Member {
                    index,
                    has_dynamic_offset: are_uniforms_dynamic && is_uniform(binding),
                });
            }
        }
        members.sort_by_key(|member| bindings[member.index].binding);

        let entries: Vec<_> = members
            .iter()
            .map(|member| layout_entry(&bindings[member.index], member.has_dynamic_offset))
            .collect();
        let descriptor = wgpu::BindGroupLayoutDescriptor {
            label: Some(label),
            entries: &entries,
        };
        Self {
            wgpu: device.wgpu().create_bind_group_layout(&descriptor),
            members,
        }
    }
}

fn layout_entry(binding: &Binding, has_dynamic_offset: bool) -> wgpu::BindGroupLayoutEntry {
    let buffer = |ty| wgpu::BindingType::Buffer {
        ty,
        has_dynamic_offset,
        min_binding_size: None,
    };
    let ty = match (binding.handle, binding.space) {
        (Some(handle), _) => binding_type(handle),
        (None, BindingSpace::Uniform) => buffer(wgpu::BufferBindingType::Uniform),
        (None, space) => buffer(wgpu::BufferBindingType::Storage {
            read_only: space == BindingSpace::ReadOnly,
        }),
    };
    wgpu::BindGroupLayoutEntry {
        binding: binding.binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty,
        count: None,
    }
}

/// Returns the error for a layout or a pipeline that wgpu did not create.
pub fn build_failure(label: &str, error: &wgpu::Error) -> Error {
    match error {
        wgpu::Error::OutOfMemory { .. } => Error::out_of_memory(0),
        _ => Error::Unsupported(format!("this device cannot build {label}: {error}")),
    }
}
