//! Plays the events of a submission in the order in which the GPU will, and checks each dispatch
//! against what its buffers hold by then.

use super::binding::BindGroup;
use super::compute::{Command, RealPass};
use super::encoder::{Event, Finished, HeldPass};
use super::pipeline::ComputePipeline;
use super::{Wrapped, wgpu};
use crate::OnFault;
use crate::bound::Bound;
use crate::pipeline::Pipeline;
use crate::watcher::Watcher;
use smallvec::SmallVec;
use std::sync::atomic::Ordering;
use wgsure_check::Verdict;
use wgsure_check::internal::BindingSpace;
use wgsure_plan::WORD_BYTES;

/// wgpu rejects a pass that goes past either of these, on any device.
const MAX_GROUPS: usize = 32;
const MAX_IMMEDIATE_WORDS: usize = 1 << 10;

pub struct Submission<'a> {
    device: &'a wgpu::Device,
    watcher: &'a Watcher,
    /// The real command buffers so far.
    pub buffers: SmallVec<[wgpu::CommandBuffer; 2]>,
    played: SmallVec<[Vec<Event>; 2]>,
    /// The diagnostic of the first fault, if that is to be a panic.
    pub panic: Option<String>,
}

/// What a compute pass has set so far.
#[derive(Default)]
struct PassState<'a> {
    pipeline: Option<&'a ComputePipeline>,
    groups: SmallVec<[Option<&'a BindGroup>; 4]>,
    bound: Bound<'a>,
}

impl<'a> Submission<'a> {
    pub fn new(device: &'a wgpu::Device, watcher: &'a Watcher) -> Self {
        Self {
            device,
            watcher,
            buffers: SmallVec::new(),
            played: SmallVec::new(),
            panic: None,
        }
    }

    pub fn play(&mut self, Finished { real, mut events }: Finished) {
        for event in &mut events {
            match event {
                Event::Copy { source, target } => {
                    target.contents.copy(
                        target.bytes.clone(),
                        &source.contents,
                        source.bytes.start,
                    );
                }
                Event::Clear(span) => span.contents.clear(span.bytes.clone()),
                Event::Write(span) => span.forget(),
                Event::WriteThrough(group) => group.forget_writable(),
                Event::ComputePass { commands, held } => match held.take() {
                    Some(held) => self.play_held_pass(commands, *held),
                    None => self.play_pass(commands, None),
                },
            }
        }
        self.buffers.push(real);
        self.played.push(events);
    }

    /// Forgets what its copies and clears were taken to write, since they will not run.
    pub fn undo(&self) {
        for event in self.played.iter().flatten() {
            if let Event::Copy { target: span, .. } | Event::Clear(span) = event {
                span.forget();
            }
        }
    }

    fn play_held_pass(&mut self, commands: &[Command], mut held: HeldPass) {
        let mut pass = held.options.begin(&mut held.encoder);
        self.play_pass(commands, Some(&mut pass));
        drop(pass);
        for _ in 0..held.open_groups {
            held.encoder.pop_debug_group();
        }
        self.buffers.push(held.encoder.finish());
    }

    /// If there is a `real` pass, this also encodes the commands that are to run.
    fn play_pass(&mut self, commands: &[Command], mut real: Option<&mut RealPass>) {
        let mut state = PassState::default();
        for command in commands {
            let counts = match command {
                &Command::Dispatch(counts) => Some(counts),
                Command::DispatchIndirect { buffer, offset } => {
                    let words = buffer.wrapper().contents.words();
                    let [x, y, z] =
                        [0, 1, 2].map(|axis| words.at(offset.saturating_add(axis * WORD_BYTES)));
                    x.zip(y).zip(z).map(|((x, y), z)| [x, y, z])
                }
                _ => {
                    state.set(command);
                    if let Some(real) = &mut real {
                        command.encode(real);
                    }
                    continue;
                }
            };
            self.dispatch(command, counts, &state, real.as_deref_mut());
        }
    }

    fn dispatch(
        &mut self,
        command: &Command,
        counts: Option<[u32; 3]>,
        state: &PassState,
        real: Option<&mut RealPass>,
    ) {
        let Watcher { options, news, .. } = self.watcher;
        let watched = state.pipeline.map(|pipeline| &pipeline.watched);
        let report = watched.and_then(|watched| watched.judge(&state.bound, counts, options, news));
        if let Some((watched, report)) = watched.zip(report.as_ref())
            && report.verdict == Verdict::Fault
        {
            match options.on_fault {
                OnFault::Log => {}
                OnFault::Refuse => {
                    watched.refused.fetch_add(1, Ordering::Relaxed);
                    return;
                }
                OnFault::Panic => _ = self.panic.get_or_insert_with(|| watched.message(report)),
            }
        }
        let Some(real) = real else {
            return;
        };
        let may_speed_up = options.speeds_up
            && report.is_some_and(|report| Pipeline::needs_no_loop_counter(&report));
        if !may_speed_up
            || state
                .dispatch_without_loop_counter(command, self.device, real)
                .is_none()
        {
            command.encode(real);
        }
    }
}

impl<'a> PassState<'a> {
    fn set(&mut self, command: &'a Command) {
        match command {
            Command::SetPipeline(pipeline) => {
                let pipeline = pipeline.wrapper();
                before_31! {
                    // wgpu 30 clears the immediates when the layout changes.
                    let keeps_layout = self.pipeline.is_some_and(|last| {
                        last.real == pipeline.real
                            || last.layout.is_some() && last.layout == pipeline.layout
                    });
                    if !keeps_layout {
                        self.bound.immediates.clear();
                    }
                }
                self.pipeline = Some(pipeline);
            }
            &Command::SetGroup {
                index,
                ref group,
                ref offsets,
            } if (index as usize) < MAX_GROUPS => {
                let index = index as usize;
                let count = self.groups.len().max(index + 1);
                self.groups.resize(count, None);
                self.bound.groups.resize(count, None);
                self.groups[index] = group.as_ref().map(Wrapped::wrapper);
                self.bound.groups[index] =
                    self.groups[index].map(|group| (&*group.contents, &offsets[..]));
            }
            Command::SetImmediates { offset, data } => {
                let first = *offset as usize / WORD_BYTES as usize;
                let immediates = &mut self.bound.immediates;
                for (index, &word) in (first..MAX_IMMEDIATE_WORDS).zip(data.as_chunks().0) {
                    immediates.resize(immediates.len().max(index + 1), None);
                    immediates[index] = Some(u32::from_le_bytes(word));
                }
            }
            _ => {}
        }
    }

    /// Encodes a dispatch on the faster pipeline, and then puts back what the application had set.
    /// Returns `None`, and encodes nothing, if there is no such pipeline.
    fn dispatch_without_loop_counter(
        &self,
        command: &Command,
        device: &wgpu::Device,
        pass: &mut RealPass,
    ) -> Option<()> {
        let pipeline = self.pipeline?;
        let faster = pipeline.without_loop_counter(device)?;
        let program = pipeline.watched.program()?;
        // Each pipeline has a layout of its own if wgpu derives them, and so needs its own groups.
        let mut own_groups = SmallVec::<[_; 4]>::new();
        let mut twins = SmallVec::<[_; 4]>::new();
        let mut immediate_words = 0;
        if pipeline.layout.is_none() {
            let in_groups = program
                .bindings
                .iter()
                .filter(|binding| binding.space != BindingSpace::Immediate);
            for index in 0..in_groups
                .map(|binding| binding.group + 1)
                .max()
                .unwrap_or(0)
            {
                let group = (*self.groups.get(index as usize)?)?;
                own_groups.push(&group.real);
                twins.push(group.twin(device, faster, index)?);
            }
            immediate_words = program.immediate_bytes() as usize / WORD_BYTES as usize;
        }
        let bind =
            |pass: &mut RealPass, pipeline: &wgpu::ComputePipeline, groups: &[&wgpu::BindGroup]| {
                pass.set_pipeline(pipeline);
                for (index, &group) in (0..).zip(groups) {
                    pass.set_bind_group(index, group, &[]);
                }
                for (index, word) in (0..).zip(self.bound.immediates.iter().take(immediate_words)) {
                    if let Some(word) = word {
                        pass.set_immediates(index * WORD_BYTES as u32, &word.to_le_bytes());
                    }
                }
            };
        bind(pass, faster, &twins);
        command.encode(pass);
        bind(pass, &pipeline.real, &own_groups);
        pipeline.watched.sped_up.fetch_add(1, Ordering::Relaxed);
        Some(())
    }
}
