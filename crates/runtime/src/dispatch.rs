//! The one way to the queue: check, then record.

use crate::cache::lock;
use crate::commands::Command;
use crate::pipeline::{Compiled, Switches};
use crate::program::{LaunchKey, Program, Value};
use crate::region::Region;
use crate::{Error, Gpu, Result};
use smallvec::SmallVec;
use std::num::NonZeroU64;
use std::sync::Arc;
use wgpu::naga::ScalarKind;
use wgsure_check::Report;
use wgsure_check::internal::{Binding, BindingSpace};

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

impl<B> Bound<B> {
    pub fn buffer(&self) -> Option<&B> {
        if let Self::Buffer(buffer) = self { Some(buffer) } else { None }
    }

    /// The same, with another buffer if it has one.
    pub fn with_buffer<C>(&self, buffer: impl FnOnce() -> C) -> Bound<C> {
        match self {
            Self::Buffer(_) => Bound::Buffer(buffer()),
            Self::Values { words, withheld } => Bound::Values { words: words.clone(), withheld: *withheld },
        }
    }
}

pub type Arguments<B> = SmallVec<[Bound<B>; 10]>;

/// What the checker needs to know of a buffer.
pub trait Extent {
    fn bytes(&self) -> u64;
    fn overlaps(&self, other: &Self) -> bool;
}

impl Extent for Region<'_> {
    fn bytes(&self) -> u64 {
        Region::bytes(self)
    }

    fn overlaps(&self, other: &Self) -> bool {
        Region::overlaps(self, other)
    }
}

/// One element, since wgpu binds nothing smaller.
pub fn least_bytes(binding: &Binding) -> u64 {
    u64::from(binding.fixed_bytes) + u64::from(binding.stride.unwrap_or(0))
}

/// `arguments` are in the order of the program's bindings.
pub fn launch_key<B: Extent>(program: &Program, workgroups: [u32; 3], arguments: &[Bound<B>]) -> Result<LaunchKey> {
    let mut key = LaunchKey { workgroups, ..LaunchKey::default() };
    for (at, (binding, argument)) in program.bindings.iter().zip(arguments).enumerate() {
        match argument {
            Bound::Buffer(buffer) => {
                let (fixed, stride) = (u64::from(binding.fixed_bytes), binding.stride.map(u64::from));
                let (name, bytes, least) = (&binding.name, buffer.bytes(), least_bytes(binding));
                if bytes < least {
                    return Err(Error::Binding(format!(
                        "`{name}` needs at least {least} bytes, but its tensor has {bytes}"
                    )));
                }
                let first =
                    arguments[..at].iter().position(|other| other.buffer().is_some_and(|other| other.overlaps(buffer)));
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

/// A launch that the checker has admitted. Only [`admit`] makes one.
pub struct Admitted<'a> {
    gpu: &'a Gpu,
    compiled: &'a Arc<Compiled>,
    workgroups: [u32; 3],
    arguments: &'a [Bound<Region<'a>>],
    report: Arc<Report>,
}

pub fn admit<'a>(
    gpu: &'a Gpu,
    compiled: &'a Arc<Compiled>,
    workgroups: [u32; 3],
    arguments: &'a [Bound<Region<'a>>],
) -> Result<Admitted<'a>> {
    let report =
        compiled.program.admit(&launch_key(&compiled.program, workgroups, arguments)?, &gpu.shared.tally.checks)?;
    Ok(Admitted { gpu, compiled, workgroups, arguments, report })
}

impl Admitted<'_> {
    /// A bound on the loop turns of all its invocations, or a guess where the loops may not end.
    pub fn work(&self) -> u64 {
        const WITHOUT_LOOPS: u64 = 16;
        let turns = self.report.facts.max_loop_turns.unwrap_or(1 << 16).saturating_add(WITHOUT_LOOPS);
        self.workgroups
            .into_iter()
            .chain(self.compiled.program.kernel.workgroup_size())
            .map(u64::from)
            .fold(turns, u64::saturating_mul)
    }

    /// Every region must have a window.
    pub fn record(self) -> Result<Arc<Report>> {
        let (shared, &Self { compiled, workgroups, arguments, .. }) = (&*self.gpu.shared, &self);
        if workgroups.contains(&0) {
            return Ok(self.report);
        }
        let pipeline = compiled.pipeline(shared, Switches::allowed(&self.report, compiled.program.policy.checks))?;
        let mut checked = Checked { compiled: compiled.clone(), pipeline, sources: SmallVec::new(), workgroups };
        let alignment = shared.limits.min_uniform_buffer_offset_alignment as usize;
        let uniform_bytes = arguments
            .iter()
            .map(|argument| if let Bound::Values { words, .. } = argument { 4 * words.len() + alignment } else { 0 });
        let storages = arguments.iter().filter_map(Bound::buffer).map(|region| region.storage);

        let mut batch = lock(&shared.batch);
        let commands = batch.room_for(shared, storages, uniform_bytes.sum(), self.work())?;
        for (binding, argument) in compiled.program.bindings.iter().zip(arguments) {
            checked.sources.push(match argument {
                Bound::Buffer(region) => {
                    let (buffer, offset) = region.window().ok_or_else(|| {
                        Error::Binding(format!("`{}` was not staged; please report this", binding.name))
                    })?;
                    let bytes = if binding.stride.is_some() {
                        region.bytes()
                    } else {
                        u64::from(binding.fixed_bytes).next_multiple_of(4)
                    };
                    Source::Buffer(Some(buffer.clone()), offset, bytes)
                }
                Bound::Values { words, .. } if binding.space == BindingSpace::Immediate => {
                    Source::Immediate(words.to_vec())
                }
                Bound::Values { words, .. } => {
                    Source::Buffer(None, commands.add_uniform(words, alignment), 4 * words.len() as u64)
                }
            });
        }
        commands.list.push(Command::Dispatch(Box::new(checked)));
        Ok(self.report)
    }
}

enum Source {
    /// An offset and a size in this buffer, or in that of the uniforms.
    Buffer(Option<wgpu::Buffer>, u64, u64),
    Immediate(Vec<u32>),
}

/// An admitted launch, ready for a pass.
pub struct Checked {
    compiled: Arc<Compiled>,
    pipeline: wgpu::ComputePipeline,
    /// One for each binding.
    sources: SmallVec<[Source; 10]>,
    workgroups: [u32; 3],
}

impl Checked {
    pub fn label(&self) -> &str {
        &self.compiled.label
    }

    pub fn encode(&self, device: &wgpu::Device, pass: &mut wgpu::ComputePass<'_>, uniforms: &wgpu::Buffer) {
        pass.set_pipeline(&self.pipeline);
        for (group, layout) in (0..).zip(&self.compiled.group_layouts) {
            let mut entries = SmallVec::<[_; 10]>::new();
            for (binding, source) in
                self.compiled.program.bindings.iter().zip(&self.sources).filter(|(binding, _)| binding.group == group)
            {
                match *source {
                    Source::Buffer(ref buffer, offset, size) => {
                        let part = wgpu::BufferBinding {
                            buffer: buffer.as_ref().unwrap_or(uniforms),
                            offset,
                            size: NonZeroU64::new(size),
                        };
                        entries.push(wgpu::BindGroupEntry {
                            binding: binding.binding,
                            resource: wgpu::BindingResource::Buffer(part),
                        });
                    }
                    Source::Immediate(ref words) => pass.set_immediates(0, bytemuck::cast_slice(words)),
                }
            }
            pass.set_bind_group(
                group,
                &device.create_bind_group(&wgpu::BindGroupDescriptor {
                    label: Some(&self.compiled.label),
                    layout,
                    entries: &entries,
                }),
                &[],
            );
        }
        let [x, y, z] = self.workgroups;
        pass.dispatch_workgroups(x, y, z);
    }
}
