//! The one way to the queue: check, then record.

use crate::cache::lock;
use crate::pipeline::{Compiled, Switches};
use crate::program::{LaunchKey, Program, Value};
use crate::storage::Region;
use crate::{Error, Gpu, Result};
use smallvec::SmallVec;
use std::num::NonZeroU64;
use std::sync::Arc;
use wgpu::naga::ScalarKind;
use wgsure_check::Report;
use wgsure_check::internal::BindingSpace;

pub type Words = SmallVec<[u32; 16]>;

/// What is bound to one variable. `B` is a buffer, or a stand-in where there is no GPU.
pub enum Bound<B> {
    Buffer(B),
    /// Uploaded with the dispatch. The checker is told the integers, except for the fields whose
    /// bit is set in `withheld`.
    Values {
        words: Words,
        withheld: u64,
    },
}

pub type Arguments<B> = SmallVec<[Bound<B>; 10]>;

/// What the checker needs to know of a buffer.
pub trait Extent {
    fn bytes(&self) -> u64;
    fn overlaps(&self, other: &Self) -> bool;
}

impl Extent for Region<'_> {
    fn bytes(&self) -> u64 {
        self.bytes
    }

    fn overlaps(&self, other: &Self) -> bool {
        std::ptr::eq(self.storage, other.storage)
    }
}

/// `arguments` are in the order of the program's bindings.
pub fn launch_key<B: Extent>(program: &Program, workgroups: [u32; 3], arguments: &[Bound<B>]) -> Result<LaunchKey> {
    let mut key = LaunchKey { workgroups, ..LaunchKey::default() };
    for (at, (binding, argument)) in program.bindings.iter().zip(arguments).enumerate() {
        match argument {
            Bound::Buffer(buffer) => {
                let (fixed, stride) = (u64::from(binding.fixed_bytes), binding.stride.map(u64::from));
                let (name, bytes, least) = (&binding.name, buffer.bytes(), fixed + stride.unwrap_or(0));
                if bytes < least {
                    return Err(Error::Binding(format!(
                        "`{name}` needs at least {least} bytes, but its tensor has {bytes}"
                    )));
                }
                let first = arguments[..at]
                    .iter()
                    .position(|other| matches!(other, Bound::Buffer(other) if other.overlaps(buffer)));
                key.buffers
                    .push((stride.map_or(0, |stride| (bytes - fixed) / stride) as u32, first.unwrap_or(at) as u32));
            }
            Bound::Values { words, withheld } => {
                key.buffers.push((0, at as u32));
                for (index, field) in binding.fields.iter().enumerate() {
                    // Floats stay unknown, so that a new `alpha` is not a new proof.
                    if field.scalar.kind != ScalarKind::Float && (index >= 64 || withheld >> index & 1 == 0) {
                        key.values.push(Value { binding: at as u16, field: index as u16, bits: words[field.word] });
                    }
                }
            }
        }
    }
    Ok(key)
}

/// A dispatch that the checker has admitted. Only [`dispatch`] makes one.
pub struct Checked {
    compiled: Arc<Compiled>,
    pipeline: wgpu::ComputePipeline,
    /// For each binding but an immediate: its buffer, offset and size.
    buffers: SmallVec<[Option<(wgpu::Buffer, u64, u64)>; 10]>,
    immediates: Words,
    workgroups: [u32; 3],
}

pub fn dispatch(
    gpu: &Gpu,
    compiled: &Arc<Compiled>,
    workgroups: [u32; 3],
    arguments: &[Bound<Region<'_>>],
) -> Result<Arc<Report>> {
    let (shared, program) = (&*gpu.shared, &compiled.program);
    let mut uniform_bytes = 0;
    for argument in arguments {
        match argument {
            Bound::Buffer(region) => crate::gpu::require_same(gpu, &region.storage.gpu)?,
            Bound::Values { words, .. } => {
                uniform_bytes += 4 * words.len() + shared.limits.min_uniform_buffer_offset_alignment as usize
            }
        }
    }
    let report = program.admit(&launch_key(program, workgroups, arguments)?, &shared.tally.checks)?;
    if workgroups.contains(&0) {
        return Ok(report);
    }
    let pipeline = compiled.pipeline(shared, Switches::allowed(&report, program.policy.checks))?;
    let mut checked = Checked {
        compiled: compiled.clone(),
        pipeline,
        buffers: SmallVec::new(),
        immediates: Words::new(),
        workgroups,
    };

    let mut batch = lock(&shared.batch);
    batch.make_room(shared, uniform_bytes)?;
    for (binding, argument) in program.bindings.iter().zip(arguments) {
        checked.buffers.push(match argument {
            Bound::Buffer(Region { storage, bytes }) => {
                storage.mark_used(batch.id);
                let bytes =
                    if binding.stride.is_some() { *bytes } else { u64::from(binding.fixed_bytes).next_multiple_of(4) };
                Some((storage.buffer.clone(), 0, bytes))
            }
            Bound::Values { words, .. } if binding.space == BindingSpace::Immediate => {
                checked.immediates = words.clone();
                None
            }
            Bound::Values { words, .. } => {
                Some((shared.uniforms.clone(), batch.add_uniform(shared, words), 4 * words.len() as u64))
            }
        });
    }
    batch.dispatch(checked);
    Ok(report)
}

impl Checked {
    pub fn encode(&self, device: &wgpu::Device, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        for (group, layout) in (0..).zip(&self.compiled.group_layouts) {
            let members =
                self.compiled.program.bindings.iter().zip(&self.buffers).filter(|(binding, _)| binding.group == group);
            let entries = members.filter_map(|(binding, buffer)| {
                let (buffer, offset, size) = buffer.as_ref()?;
                let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                    buffer,
                    offset: *offset,
                    size: NonZeroU64::new(*size),
                });
                Some(wgpu::BindGroupEntry { binding: binding.binding, resource })
            });
            let entries = &entries.collect::<SmallVec<[_; 10]>>();
            pass.set_bind_group(
                group,
                &device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: Some(&self.compiled.label),
                    layout,
                    entries,
                }),
                &[],
            );
        }
        if !self.immediates.is_empty() {
            pass.set_immediates(0, bytemuck::cast_slice(&self.immediates));
        }
        let [x, y, z] = self.workgroups;
        pass.dispatch_workgroups(x, y, z);
    }
}
