//! Bind groups and their layouts.

use super::buffer::Buffer;
use super::errors::catching;
use super::texture::TextureView;
use super::{Real, wgpu};
use crate::bound::{Entry, Group, Span};
use std::sync::{Arc, OnceLock};
use wgpu::custom::*;
use wgpu::{
    BindGroupLayoutEntry, BindingResource, BindingType, BufferBinding, BufferBindingType,
    BufferUsages,
};

/// The entries of a layout. There are none if wgpu derived it from a shader, and then it has no
/// dynamic offsets.
type Entries = Option<Arc<[BindGroupLayoutEntry]>>;

pub struct BindGroupLayout {
    real: wgpu::BindGroupLayout,
    entries: Entries,
}

wraps!(BindGroupLayout: wgpu::BindGroupLayout, DispatchBindGroupLayout);

impl BindGroupLayoutInterface for BindGroupLayout {}

impl BindGroupLayout {
    pub fn create(
        device: &wgpu::Device,
        descriptor: &wgpu::BindGroupLayoutDescriptor<'_>,
    ) -> DispatchBindGroupLayout {
        DispatchBindGroupLayout::custom(Self {
            real: device.create_bind_group_layout(descriptor),
            entries: Some(descriptor.entries.into()),
        })
    }

    fn entries_of(layout: &wgpu::BindGroupLayout) -> Entries {
        layout.as_custom::<Self>()?.entries.clone()
    }
}

pub struct PipelineLayout {
    real: wgpu::PipelineLayout,
    groups: StatedGroups,
}

wraps!(PipelineLayout: wgpu::PipelineLayout, DispatchPipelineLayout);

impl PipelineLayoutInterface for PipelineLayout {}

impl PipelineLayout {
    pub fn create(
        device: &wgpu::Device,
        descriptor: &wgpu::PipelineLayoutDescriptor<'_>,
    ) -> DispatchPipelineLayout {
        let groups = descriptor.bind_group_layouts.iter();
        let real_groups = Vec::from_iter(groups.clone().map(|layout| layout.map(Real::real)));
        DispatchPipelineLayout::custom(Self {
            real: device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &real_groups,
                ..*descriptor
            }),
            groups: StatedGroups(
                groups
                    .map(|layout| layout.and_then(BindGroupLayout::entries_of))
                    .collect(),
            ),
        })
    }
}

/// The layouts that a pipeline was given for its groups, which it may be asked for again.
#[derive(Clone, Default)]
pub struct StatedGroups(Vec<Entries>);

impl StatedGroups {
    pub fn of(layout: Option<&wgpu::PipelineLayout>) -> Self {
        let wrapper = layout.and_then(|layout| layout.as_custom::<PipelineLayout>());
        wrapper
            .map(|wrapper| wrapper.groups.clone())
            .unwrap_or_default()
    }

    /// Wraps the layout that the real pipeline has returned for this index.
    pub fn wrap(&self, index: u32, real: wgpu::BindGroupLayout) -> DispatchBindGroupLayout {
        let entries = self.0.get(index as usize).cloned().flatten();
        DispatchBindGroupLayout::custom(BindGroupLayout { real, entries })
    }
}

pub struct BindGroup {
    pub real: wgpu::BindGroup,
    pub contents: Arc<Group>,
    /// A layout that wgpu derived suits only its own pipeline. So a faster pipeline needs a twin of
    /// the group, which is made from these. They are kept only where that may happen.
    resources: Option<Vec<(u32, Resource)>>,
    twin: OnceLock<Option<wgpu::BindGroup>>,
}

wraps!(BindGroup: wgpu::BindGroup, DispatchBindGroup);

impl BindGroupInterface for BindGroup {}

/// The real objects of one entry.
enum Resource {
    Buffer(wgpu::Buffer, u64, Option<wgpu::BufferSize>),
    View(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

impl Resource {
    fn of(resource: &BindingResource<'_>) -> Option<Self> {
        Some(match resource {
            BindingResource::Buffer(bound) => {
                Self::Buffer(bound.buffer.real().clone(), bound.offset, bound.size)
            }
            BindingResource::TextureView(view) => Self::View(view.real().clone()),
            BindingResource::Sampler(sampler) => Self::Sampler(sampler.real().clone()),
            _ => return None,
        })
    }

    fn borrowed(&self) -> BindingResource<'_> {
        match *self {
            Self::Buffer(ref buffer, offset, size) => BindingResource::Buffer(BufferBinding {
                buffer,
                offset,
                size,
            }),
            Self::View(ref view) => BindingResource::TextureView(view),
            Self::Sampler(ref sampler) => BindingResource::Sampler(sampler),
        }
    }
}

/// The real objects of an entry that is an array, which a descriptor can only borrow.
#[derive(Default)]
struct RealArrays<'a> {
    buffers: Vec<BufferBinding<'a>>,
    samplers: Vec<&'a wgpu::Sampler>,
    views: Vec<&'a wgpu::TextureView>,
    structures: Vec<&'a wgpu::Tlas>,
}

fn real_binding<'a>(bound: &BufferBinding<'a>) -> BufferBinding<'a> {
    BufferBinding {
        buffer: bound.buffer.real(),
        ..*bound
    }
}

fn real_resource<'a: 'b, 'b>(
    resource: &BindingResource<'a>,
    arrays: &'b mut RealArrays<'a>,
) -> BindingResource<'b> {
    use BindingResource::*;
    match *resource {
        Buffer(ref bound) => Buffer(real_binding(bound)),
        Sampler(sampler) => Sampler(sampler.real()),
        TextureView(view) => TextureView(view.real()),
        AccelerationStructure(structure) => AccelerationStructure(structure.real()),
        ExternalTexture(texture) => ExternalTexture(texture.real()),
        BufferArray(all) => {
            arrays.buffers.extend(all.iter().map(real_binding));
            BufferArray(&arrays.buffers)
        }
        SamplerArray(all) => {
            arrays
                .samplers
                .extend(all.iter().map(|&sampler| sampler.real()));
            SamplerArray(&arrays.samplers)
        }
        TextureViewArray(all) => {
            arrays.views.extend(all.iter().map(|&view| view.real()));
            TextureViewArray(&arrays.views)
        }
        AccelerationStructureArray(all) => {
            arrays
                .structures
                .extend(all.iter().map(|&structure| structure.real()));
            AccelerationStructureArray(&arrays.structures)
        }
        ref other => other.clone(),
    }
}

impl BindGroup {
    pub fn create(
        device: &wgpu::Device,
        descriptor: &wgpu::BindGroupDescriptor<'_>,
        may_need_twin: bool,
    ) -> DispatchBindGroup {
        let mut arrays = Vec::from_iter(descriptor.entries.iter().map(|_| RealArrays::default()));
        let mut entries = Vec::new();
        for (entry, arrays) in descriptor.entries.iter().zip(&mut arrays) {
            entries.push(wgpu::BindGroupEntry {
                binding: entry.binding,
                resource: real_resource(&entry.resource, arrays),
            });
        }
        let stated = BindGroupLayout::entries_of(descriptor.layout);
        let mut resources = None;
        if may_need_twin && stated.is_none() {
            let entries = descriptor.entries.iter();
            resources = entries
                .map(|entry| Some((entry.binding, Resource::of(&entry.resource)?)))
                .collect();
        }
        DispatchBindGroup::custom(Self {
            real: device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: descriptor.label,
                layout: descriptor.layout.real(),
                entries: &entries,
            }),
            contents: Arc::new(contents_of(
                descriptor.entries,
                stated.as_deref().unwrap_or_default(),
            )),
            resources,
            twin: OnceLock::new(),
        })
    }

    /// Returns the same group for the derived layout of `pipeline` at `index`, if it can be made.
    pub fn twin(
        &self,
        device: &wgpu::Device,
        pipeline: &wgpu::ComputePipeline,
        index: u32,
    ) -> Option<&wgpu::BindGroup> {
        let create =
            || {
                let entries = self.resources.as_ref()?.iter().map(|(binding, resource)| {
                    wgpu::BindGroupEntry {
                        binding: *binding,
                        resource: resource.borrowed(),
                    }
                });
                let (twin, error) = catching(device, || {
                    device.create_bind_group(&wgpu::BindGroupDescriptor {
                        label: None,
                        layout: &pipeline.get_bind_group_layout(index),
                        entries: &Vec::from_iter(entries),
                    })
                });
                error.is_none().then_some(twin)
            };
        self.twin.get_or_init(create).as_ref()
    }
}

fn is_dynamic(entry: &BindGroupLayoutEntry) -> bool {
    matches!(
        entry.ty,
        BindingType::Buffer {
            has_dynamic_offset: true,
            ..
        }
    )
}

fn contents_of(entries: &[wgpu::BindGroupEntry<'_>], layout: &[BindGroupLayoutEntry]) -> Group {
    let dynamic_entries = || layout.iter().filter(|stated| is_dynamic(stated));
    let mut group = Group {
        dynamic_offsets: dynamic_entries().count(),
        ..Group::default()
    };
    for entry in entries {
        let stated = layout.iter().find(|stated| stated.binding == entry.binding);
        match &entry.resource {
            BindingResource::Buffer(bound) => {
                // wgpu takes dynamic offsets in the order of their binding numbers.
                let earlier = dynamic_entries().filter(|other| other.binding < entry.binding);
                let dynamic = stated.is_some_and(is_dynamic).then(|| earlier.count());
                let span = span_of(bound);
                group
                    .entries
                    .push((entry.binding, Entry::Buffer { span, dynamic }));
                group.writable.extend(writable_span(bound, stated));
            }
            BindingResource::BufferArray(all) => {
                group
                    .writable
                    .extend(all.iter().filter_map(|bound| writable_span(bound, stated)));
            }
            BindingResource::TextureView(view) => {
                let part = view
                    .as_custom::<TextureView>()
                    .and_then(|view| view.part.clone());
                group
                    .entries
                    .extend(part.map(|part| (entry.binding, Entry::Texture(part))));
            }
            _ => {}
        }
    }
    group
}

fn span_of(bound: &BufferBinding<'_>) -> Span {
    Span::new(
        &Buffer::contents_of(bound.buffer),
        bound.offset,
        bound.size.map(u64::from),
    )
}

/// Returns what a shader could write through a binding. With no `stated` entry, any storage may be.
fn writable_span(bound: &BufferBinding<'_>, stated: Option<&BindGroupLayoutEntry>) -> Option<Span> {
    const WRITABLE: BufferBindingType = BufferBindingType::Storage { read_only: false };
    let is_writable = match stated {
        Some(stated) => matches!(stated.ty, BindingType::Buffer { ty: WRITABLE, .. }),
        None => bound.buffer.usage().contains(BufferUsages::STORAGE),
    };
    let size = bound
        .size
        .filter(|_| stated.is_some_and(|stated| !is_dynamic(stated)));
    is_writable.then(|| span_of(&BufferBinding { size, ..*bound }))
}
