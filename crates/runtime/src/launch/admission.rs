//! The one way to a dispatch command: [`admit`] checks a launch, [`Admitted::compile`] picks its
//! pipeline, and [`CompiledLaunch::bind`] binds what was checked.
//!
//! The three types have private fields, and each is made from the one before it alone.

use super::bind_groups::{Contents, Entry, Resource};
use super::handles::{BoundHandle, Object};
use super::layer::Launcher;
use super::layout::GroupLayout;
use super::pipeline::PipelineSet;
use super::uniforms::{UniformAppender, UniformBuffers};
use crate::device::BufferRange;
use crate::{Error, Result};
use smallvec::SmallVec;
use std::sync::Arc;
use wgsure_check::Report;
use wgsure_plan::admission::{Bound, Counts, Extent, LaunchKey, array_length, least_bytes};
use wgsure_plan::rewrite::{FixedLength, grid_words, takes_length};
use wgsure_plan::{GridPart, WORD_BYTES};

/// Memory that can be the argument of a launch.
pub trait BoundBuffer: Extent {
    /// Returns where its bytes lie, if they are consecutive in one buffer.
    fn range(&self) -> Option<BufferRange<&wgpu::Buffer>>;

    /// Tells whether that buffer is one of the pool's, and so is no larger than a binding.
    fn is_pooled(&self) -> bool;
}

/// A launch that the checker has admitted.
pub struct Admitted<'a, B> {
    launcher: &'a Launcher,
    pipelines: &'a Arc<PipelineSet>,
    counts: Counts,
    arguments: &'a [Bound<B>],
    handles: &'a [BoundHandle<'a>],
    report: Arc<Report>,
}

/// Checks a launch, or finds its verdict in the cache. `arguments` are in the order of the
/// program's bindings.
pub fn admit<'a, B: Extent>(
    launcher: &'a Launcher,
    pipelines: &'a Arc<PipelineSet>,
    workgroups: [u32; 3],
    arguments: &'a [Bound<B>],
) -> Result<Admitted<'a, B>> {
    admit_with(
        launcher,
        pipelines,
        Counts::Exactly(workgroups),
        arguments,
        &[],
    )
}

/// Does what [`admit`] does for any launch. There is a handle for each [`Bound::Handle`].
pub fn admit_with<'a, B: Extent>(
    launcher: &'a Launcher,
    pipelines: &'a Arc<PipelineSet>,
    counts: Counts,
    arguments: &'a [Bound<B>],
    handles: &'a [BoundHandle<'a>],
) -> Result<Admitted<'a, B>> {
    let mut key = LaunchKey::new(counts);
    fill_key(&mut key, pipelines, arguments, handles)?;
    let report = pipelines.program().admit(&key, launcher.check_counter())?;
    Ok(Admitted {
        launcher,
        pipelines,
        counts,
        arguments,
        handles,
        report,
    })
}

/// A key is large, so it is filled where it lies.
fn fill_key<B: Extent>(
    key: &mut LaunchKey,
    pipelines: &PipelineSet,
    arguments: &[Bound<B>],
    handles: &[BoundHandle<'_>],
) -> Result<()> {
    key.add_arguments(pipelines.program(), arguments)?;
    for handle in handles {
        if let Object::Texture { size, .. } = handle.object {
            key.add_texture(handle.index, size);
        }
    }
    Ok(())
}

impl<'a, B: Extent> Admitted<'a, B> {
    pub fn arguments(&self) -> &'a [Bound<B>] {
        self.arguments
    }

    /// Returns what was checked.
    pub fn key(&self) -> Result<LaunchKey> {
        let mut key = LaunchKey::new(self.counts);
        fill_key(&mut key, self.pipelines, self.arguments, self.handles)?;
        Ok(key)
    }

    pub fn has_workgroups(&self) -> bool {
        !self.counts.most().contains(&0)
    }

    /// Returns all its workgroups, or the most that it may have.
    pub fn whole_grid(&self) -> GridPart {
        GridPart {
            origin: [0; 3],
            workgroups: self.counts.most(),
        }
    }

    pub fn into_report(self) -> Arc<Report> {
        self.report
    }

    /// Returns a bound on the loop iterations of all the invocations of `part`, or a guess where the
    /// loops may not end.
    pub fn work(&self, part: GridPart) -> u64 {
        self.pipelines.program().work(part.workgroups, &self.report)
    }

    /// Returns the most that its values take among the uniforms, with their padding.
    pub fn uniform_bytes(&self) -> usize {
        let alignment = self
            .launcher
            .device()
            .limits()
            .min_uniform_buffer_offset_alignment;
        let mut bytes = 0;
        for argument in self.arguments {
            if let Bound::Values { words, .. } = argument {
                bytes += size_of_val(words.as_slice()) + alignment as usize;
            }
        }
        let program = self.pipelines.program();
        for grid in &program.bindings[self.arguments.len()..] {
            bytes += grid.fixed_bytes as usize + alignment as usize;
        }
        bytes
    }

    /// Finds or builds the pipeline with the guards that this launch needs.
    pub fn compile(&self) -> Result<CompiledLaunch<'_, B>> {
        let program = self.pipelines.program();
        let mut empty_bindings = Vec::new();
        let mut fixed_lengths = Vec::new();
        for (binding, argument) in self.arguments.iter().enumerate() {
            let Some(bytes) = argument.buffer().map(B::bytes) else {
                continue;
            };
            let variable = &program.bindings[binding];
            if bytes == 0 {
                empty_bindings.push(binding);
                fixed_lengths.push(FixedLength { binding, length: 0 });
            } else if !bytes.is_multiple_of(WORD_BYTES)
                && takes_length(program.kernel.module(), &variable.name)
            {
                let length = array_length(variable, bytes)?;
                fixed_lengths.push(FixedLength { binding, length });
            }
        }
        let guards = program.guards(&self.report);
        let pipeline = self
            .pipelines
            .pipeline(self.launcher, guards, &fixed_lengths)?;
        Ok(CompiledLaunch {
            launch: self,
            pipeline,
            empty_bindings,
        })
    }
}

/// An admitted launch with its pipeline.
pub struct CompiledLaunch<'a, B> {
    launch: &'a Admitted<'a, B>,
    pipeline: wgpu::ComputePipeline,
    /// The indices of the arguments that are empty tensors.
    empty_bindings: Vec<usize>,
}

impl<B: BoundBuffer> CompiledLaunch<'_, B> {
    /// Returns the size of the placeholder that each empty tensor needs. wgpu binds nothing smaller
    /// than one element, and a proved launch never touches that element.
    pub fn placeholder_sizes(&self) -> impl Iterator<Item = u64> {
        let bindings = &self.launch.pipelines.program().bindings;
        self.empty_bindings
            .iter()
            .map(|&index| least_bytes(&bindings[index]))
    }

    /// Makes the command that dispatches `part`, which is the whole grid unless the program is cut.
    /// Its values join `uniforms`, which must have room for them. There is a placeholder for each of
    /// [`placeholder_sizes`](Self::placeholder_sizes).
    ///
    /// With a `gate`, the counts come from that buffer. It must hold none above those of `part`.
    pub fn bind(
        self,
        part: GridPart,
        gate: Option<&wgpu::Buffer>,
        placeholders: &[B],
        uniforms: &mut UniformBuffers,
    ) -> Result<Dispatch> {
        let Admitted {
            launcher,
            pipelines,
            ..
        } = *self.launch;
        debug_assert!(pipelines.program().is_cut() || part == self.launch.whole_grid());
        let device = launcher.device();
        let label = pipelines.label();
        let mut appender = uniforms.appender();
        let mut groups = SmallVec::new();
        for layout in &pipelines.layout().groups {
            let mut contents = Contents {
                layout: &layout.wgpu,
                entries: SmallVec::new(),
            };
            let dynamic_offsets =
                self.add_entries(layout, part, placeholders, &mut appender, &mut contents)?;
            let group = launcher
                .bind_groups()
                .get_or_create(&contents, device, label);
            // The failure of the device explains more than an error that follows from it.
            device.require_healthy()?;
            groups.push(BoundGroup {
                group: group?,
                dynamic_offsets,
            });
        }
        Ok(Dispatch {
            pipelines: pipelines.clone(),
            immediates: self.immediates(),
            workgroups: part.workgroups,
            gate: gate.cloned(),
            pipeline: self.pipeline,
            groups,
        })
    }

    /// Fills `contents` with the members of a group, and returns their dynamic offsets.
    fn add_entries<'c, 'u: 'c>(
        &'c self,
        layout: &GroupLayout,
        part: GridPart,
        placeholders: &'c [B],
        uniforms: &mut UniformAppender<'u>,
        contents: &mut Contents<'c>,
    ) -> Result<DynamicOffsets> {
        let program = self.launch.pipelines.program();
        let mut dynamic_offsets = DynamicOffsets::new();
        for member in &layout.members {
            let binding = program.bindings[member.index].binding;
            let mut range = match self.launch.arguments.get(member.index) {
                Some(Bound::Buffer(buffer)) => {
                    self.bound_range(member.index, buffer, placeholders)?
                }
                Some(Bound::Values { words, .. }) => uniforms.append(bytemuck::cast_slice(words)),
                Some(Bound::Handle) => {
                    let mut handles = self.launch.handles.iter();
                    let handle = handles.find(|handle| handle.index == member.index);
                    let resource = handle.expect("each has been given").object.resource();
                    contents.entries.push(Entry { binding, resource });
                    continue;
                }
                // The last binding of a program that is cut takes no argument.
                None => {
                    let workgroup_size = program.kernel.workgroup_size();
                    let words = grid_words(part.origin, workgroup_size, self.launch.counts.most());
                    uniforms.append(bytemuck::cast_slice(&words))
                }
            };
            if member.has_dynamic_offset {
                dynamic_offsets.push(range.offset as u32);
                range.offset = 0;
            }
            contents.entries.push(Entry {
                binding,
                resource: Resource::Buffer(range),
            });
        }
        Ok(dynamic_offsets)
    }

    /// Returns the bytes that are bound for `argument`, which has this index among the arguments.
    fn bound_range<'c>(
        &self,
        index: usize,
        argument: &'c B,
        placeholders: &'c [B],
    ) -> Result<BufferRange<&'c wgpu::Buffer>> {
        let binding = &self.launch.pipelines.program().bindings[index];
        let buffer = match self.empty_bindings.iter().position(|&empty| empty == index) {
            Some(position) => &placeholders[position],
            None => argument,
        };
        let Some(mut range) = buffer.range() else {
            return Err(Error::Binding(format!(
                "`{}` was not staged; please report this",
                binding.name
            )));
        };
        let Admitted {
            pipelines, report, ..
        } = self.launch;
        if binding.stride.is_none() {
            range.bytes = binding.fixed_bytes.into();
        } else if pipelines.ignores_lengths() && report.facts.indices_in_range && buffer.is_pooled()
        {
            // No access reaches past the length that was checked, so a longer binding changes
            // nothing. Tensors of many sizes that share a buffer in turn then share a bind group too.
            range.bytes = range.buffer.size() - range.offset;
        }
        range.bytes = range.bytes.next_multiple_of(WORD_BYTES);
        Ok(range)
    }

    fn immediates(&self) -> Vec<u32> {
        if let Some(index) = self.launch.pipelines.layout().immediate_index
            && let Bound::Values { words, .. } = &self.launch.arguments[index]
        {
            return words.to_vec();
        }
        Vec::new()
    }
}

type DynamicOffsets = SmallVec<[u32; 6]>;

struct BoundGroup {
    group: wgpu::BindGroup,
    dynamic_offsets: DynamicOffsets,
}

/// An admitted launch that is ready for a compute pass.
pub struct Dispatch {
    pipelines: Arc<PipelineSet>,
    pipeline: wgpu::ComputePipeline,
    groups: SmallVec<[BoundGroup; 1]>,
    immediates: Vec<u32>,
    workgroups: [u32; 3],
    /// The buffer whose counts take the place of `workgroups`.
    gate: Option<wgpu::Buffer>,
}

impl Dispatch {
    /// Returns the name of its shader.
    pub fn label(&self) -> &str {
        self.pipelines.label()
    }

    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        for (index, bound) in (0..).zip(&self.groups) {
            pass.set_bind_group(index, &bound.group, &bound.dynamic_offsets);
        }
        if !self.immediates.is_empty() {
            pass.set_immediates(0, bytemuck::cast_slice(&self.immediates));
        }
        let [x, y, z] = self.workgroups;
        match &self.gate {
            Some(gate) => pass.dispatch_workgroups_indirect(gate, 0),
            None => pass.dispatch_workgroups(x, y, z),
        }
    }
}
