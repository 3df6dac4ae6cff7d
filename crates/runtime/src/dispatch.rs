//! The one way to the queue: check, then record.

use crate::bind_groups::{Contents, Window};
use crate::cache::lock;
use crate::commands::{Command, Commands, append_uniform};
use crate::gpu::Shared;
use crate::pipeline::Compiled;
use crate::program::{LaunchKey, Program, Value};
use crate::region::Region;
use crate::storage::Storage;
use crate::{Error, Result};
use smallvec::SmallVec;
use std::sync::Arc;
use wgpu::naga::ScalarKind;
use wgsure_check::Report;
use wgsure_check::internal::{Binding, BindingSpace};

pub type Words = SmallVec<[u32; 14]>;

/// What is bound to one variable. `B` is a buffer, or a stand-in where there is no GPU.
#[derive(Clone)]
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
        if let Self::Buffer(buffer) = self {
            Some(buffer)
        } else {
            None
        }
    }

    /// The same, with another buffer if it has one.
    pub fn with_buffer<C>(&self, buffer: impl FnOnce() -> C) -> Bound<C> {
        match self {
            Self::Buffer(_) => Bound::Buffer(buffer()),
            Self::Values { words, withheld } => Bound::Values {
                words: words.clone(),
                withheld: *withheld,
            },
        }
    }
}

pub type Arguments<B> = Vec<Bound<B>>;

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

/// What a bind group needs to know of a buffer.
pub trait Placed: Extent {
    /// The buffer and the offset, if a binding can take it as it lies.
    fn place(&self) -> Option<(&wgpu::Buffer, u64)>;
}

impl Placed for Region<'_> {
    fn place(&self) -> Option<(&wgpu::Buffer, u64)> {
        self.window()
    }
}

/// One element, since wgpu binds nothing smaller.
pub fn least_bytes(binding: &Binding) -> u64 {
    u64::from(binding.fixed_bytes) + u64::from(binding.stride.unwrap_or(0))
}

/// `arguments` are in the order of the program's bindings.
pub fn launch_key<B: Extent>(
    program: &Program,
    workgroups: [u32; 3],
    arguments: &[Bound<B>],
) -> Result<LaunchKey> {
    let mut key = LaunchKey {
        workgroups,
        buffers: Vec::with_capacity(arguments.len()),
        values: Vec::with_capacity(32),
    };
    for (at, (binding, argument)) in program.bindings.iter().zip(arguments).enumerate() {
        match argument {
            Bound::Buffer(buffer) => {
                let (fixed, stride) = (
                    u64::from(binding.fixed_bytes),
                    binding.stride.map(u64::from),
                );
                let (name, bytes, least) = (&binding.name, buffer.bytes(), least_bytes(binding));
                // An empty tensor is an array of length 0, and fits anything if no workgroup runs.
                if bytes == 0 && (fixed == 0 || workgroups.contains(&0)) {
                    key.buffers.push((0, at as u32));
                    continue;
                }
                if bytes < least {
                    return Err(Error::Binding(format!(
                        "`{name}` needs at least {least} bytes, but its tensor has {bytes}"
                    )));
                }
                let is_shared = |other: &B| other.bytes() > 0 && other.overlaps(buffer);
                let first = arguments[..at]
                    .iter()
                    .position(|other| other.buffer().is_some_and(is_shared));
                key.buffers.push((
                    stride.map_or(0, |stride| (bytes - fixed) / stride) as u32,
                    first.unwrap_or(at) as u32,
                ));
            }
            Bound::Values { words, withheld } => {
                let words = &words[..];
                key.buffers.push((0, at as u32));
                for (index, field) in binding.fields.iter().enumerate() {
                    // Floats stay unknown, so that a new `alpha` is not a new proof.
                    if field.scalar.kind != ScalarKind::Float
                        && (index >= 64 || withheld >> index & 1 == 0)
                    {
                        key.values.push(Value::new(at, index, words[field.word]));
                    }
                }
            }
        }
    }
    Ok(key)
}

/// A launch that the checker has admitted. Only [`admit`] makes one.
pub struct Admitted<'a, B> {
    shared: &'a Shared,
    compiled: &'a Arc<Compiled>,
    workgroups: [u32; 3],
    arguments: &'a [Bound<B>],
    report: Arc<Report>,
}

pub fn admit<'a, B: Extent>(
    shared: &'a Shared,
    compiled: &'a Arc<Compiled>,
    workgroups: [u32; 3],
    arguments: &'a [Bound<B>],
) -> Result<Admitted<'a, B>> {
    let report = compiled.program.admit(
        &launch_key(&compiled.program, workgroups, arguments)?,
        &shared.tally.checks,
    )?;
    Ok(Admitted {
        shared,
        compiled,
        workgroups,
        arguments,
        report,
    })
}

impl<B: Placed> Admitted<'_, B> {
    /// A bound on the loop turns of all its invocations, or a guess where the loops may not end.
    pub fn work(&self) -> u64 {
        const WITHOUT_LOOPS: u64 = 16;
        let turns = self
            .report
            .facts
            .max_loop_turns
            .unwrap_or(1 << 16)
            .saturating_add(WITHOUT_LOOPS);
        self.workgroups
            .into_iter()
            .chain(self.compiled.program.kernel.workgroup_size())
            .map(u64::from)
            .fold(turns, u64::saturating_mul)
    }

    pub fn into_report(self) -> Arc<Report> {
        self.report
    }

    /// `empty` holds the places of the empty tensors among the arguments.
    pub fn pipeline(&self, empty: &[usize]) -> Result<wgpu::ComputePipeline> {
        let switches = self
            .compiled
            .program
            .policy
            .kept_checks
            .and_needed_by(&self.report);
        self.compiled.pipeline(self.shared, switches, empty)
    }

    /// For a launch on no tensor, which the caller puts among `commands` itself.
    pub fn bind_for(&self, commands: &mut Commands) -> Result<Checked> {
        commands.make_room_for(&self.shared.device, self.uniform_bytes())?;
        self.bind(self.pipeline(&[])?, self.arguments, commands)
    }

    fn uniform_alignment(&self) -> usize {
        self.shared.limits.min_uniform_buffer_offset_alignment as usize
    }

    /// The most that its values take, with their padding.
    fn uniform_bytes(&self) -> usize {
        let bytes = |argument: &Bound<B>| match argument {
            Bound::Values { words, .. } => 4 * words.len() + self.uniform_alignment(),
            Bound::Buffer(_) => 0,
        };
        self.arguments.iter().map(bytes).sum()
    }

    /// Its values join the uniforms of `commands`, which must have room for them.
    fn bind(
        &self,
        pipeline: wgpu::ComputePipeline,
        arguments: &[Bound<impl Placed>],
        commands: &mut Commands,
    ) -> Result<Checked> {
        let &Self {
            shared,
            compiled,
            workgroups,
            ..
        } = self;
        let mut checked = Checked {
            compiled: compiled.clone(),
            pipeline,
            groups: SmallVec::new(),
            immediates: Vec::new(),
            workgroups,
            callers: Vec::new(),
        };
        // The uniforms of a recording have a buffer of their own, which no later group shares.
        let is_kept = !commands.is_for_callers_encoder;
        let (uniforms, values) = commands.open_uniforms();
        for group in &compiled.groups {
            let mut contents = Contents {
                layout: &group.layout,
                entries: SmallVec::new(),
            };
            let mut dynamic_offsets = SmallVec::new();
            for &(at, is_dynamic) in &group.members {
                let binding = &compiled.program.bindings[at];
                let (buffer, mut offset, bytes) = match &arguments[at] {
                    Bound::Buffer(buffer) => window(binding, buffer)?,
                    Bound::Values { words, .. } => {
                        let offset = append_uniform(
                            values,
                            bytemuck::cast_slice(words),
                            self.uniform_alignment(),
                        );
                        (uniforms, offset, 4 * words.len() as u64)
                    }
                };
                if is_dynamic {
                    dynamic_offsets.push(std::mem::take(&mut offset) as u32);
                }
                contents.entries.push((
                    buffer,
                    Window {
                        binding: binding.binding,
                        offset,
                        bytes,
                    },
                ));
            }
            let group = match is_kept {
                true => {
                    shared
                        .bind_groups
                        .get_or_create(&contents, &shared.device, &compiled.label)
                }
                false => contents.create(&shared.device, &compiled.label),
            };
            checked
                .groups
                .push((shared.health().and(group)?, dynamic_offsets));
        }
        for (binding, argument) in compiled.program.bindings.iter().zip(arguments) {
            if let (BindingSpace::Immediate, Bound::Values { words, .. }) =
                (binding.space, argument)
            {
                checked.immediates = words.to_vec();
            }
        }
        Ok(checked)
    }
}

impl Admitted<'_, Region<'_>> {
    /// Every region must have a window, or be empty.
    pub fn record(self) -> Result<Arc<Report>> {
        if self.workgroups.contains(&0) {
            return Ok(self.report);
        }
        if let Some(reports) = &self.shared.profile.dry_run {
            lock(reports).push(self.report.clone());
            return Ok(self.report);
        }
        let is_empty = |&at: &usize| {
            self.arguments[at]
                .buffer()
                .is_some_and(|region| region.bytes() == 0)
        };
        let empty: Vec<usize> = (0..self.arguments.len()).filter(is_empty).collect();
        if empty.is_empty() {
            self.record_with(self.arguments, &empty)?;
        } else {
            self.record_with_placeholders(&empty)?;
        }
        Ok(self.report)
    }

    /// wgpu binds nothing smaller than one element. A proved launch never touches that element.
    fn record_with_placeholders(&self, empty: &[usize]) -> Result<()> {
        let mut placeholders = Vec::new();
        for &at in empty {
            let gpu = &self.arguments[at]
                .buffer()
                .expect("only a tensor is empty")
                .storage
                .gpu;
            placeholders.push(Storage::zeroed(
                gpu,
                least_bytes(&self.compiled.program.bindings[at]),
            )?);
        }
        let mut arguments = self.arguments.to_vec();
        for (&at, placeholder) in empty.iter().zip(&placeholders) {
            arguments[at] = Bound::Buffer(Region::leading(placeholder, placeholder.bytes, 4));
        }
        self.record_with(&arguments, empty)
    }

    /// `empty` holds the places of the placeholders among `arguments`.
    fn record_with(&self, arguments: &[Bound<Region<'_>>], empty: &[usize]) -> Result<()> {
        let pipeline = self.pipeline(empty)?;
        let storages = arguments
            .iter()
            .filter_map(Bound::buffer)
            .map(|region| region.storage);
        let callers = storages
            .clone()
            .filter_map(Storage::callers_buffer)
            .cloned()
            .collect();

        let mut batch = lock(&self.shared.batch);
        let commands = batch.room_for(self.shared, storages, self.uniform_bytes(), self.work())?;
        let checked = Checked {
            callers,
            ..self.bind(pipeline, arguments, commands)?
        };
        commands.list.push(Command::Dispatch(checked));
        Ok(())
    }
}

/// The buffer, the offset and the size.
fn window<'a>(binding: &Binding, bound: &'a impl Placed) -> Result<(&'a wgpu::Buffer, u64, u64)> {
    let unstaged = || {
        Error::Binding(format!(
            "`{}` was not staged; please report this",
            binding.name
        ))
    };
    let (buffer, offset) = bound.place().ok_or_else(unstaged)?;
    let fixed = u64::from(binding.fixed_bytes).next_multiple_of(4);
    Ok((
        buffer,
        offset,
        if binding.stride.is_some() {
            bound.bytes()
        } else {
            fixed
        },
    ))
}

/// An admitted launch, ready for a pass.
pub struct Checked {
    compiled: Arc<Compiled>,
    pipeline: wgpu::ComputePipeline,
    /// Each with its dynamic offsets.
    groups: SmallVec<[(wgpu::BindGroup, SmallVec<[u32; 6]>); 1]>,
    immediates: Vec<u32>,
    workgroups: [u32; 3],
    /// The caller's buffers among those that it binds.
    callers: Vec<wgpu::Buffer>,
}

impl Checked {
    pub fn uses_callers(&self, buffer: &wgpu::Buffer) -> bool {
        self.callers.contains(buffer)
    }

    pub fn label(&self) -> &str {
        &self.compiled.label
    }

    pub fn encode(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        (0..)
            .zip(&self.groups)
            .for_each(|(index, (group, offsets))| pass.set_bind_group(index, group, offsets));
        if !self.immediates.is_empty() {
            pass.set_immediates(0, bytemuck::cast_slice(&self.immediates));
        }
        let [x, y, z] = self.workgroups;
        pass.dispatch_workgroups(x, y, z);
    }
}
