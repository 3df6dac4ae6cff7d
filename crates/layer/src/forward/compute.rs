//! Compute passes, as lists of commands.

use super::encoder::{Event, Recording};
use super::{Real, wgpu};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex};
use wgpu::custom::*;
use wgsure_plan::lock;

pub type RealPass = wgpu::ComputePass<'static>;

pub enum Command {
    SetPipeline(DispatchComputePipeline),
    SetGroup {
        index: u32,
        group: Option<DispatchBindGroup>,
        offsets: SmallVec<[u32; 4]>,
    },
    SetImmediates {
        offset: u32,
        data: SmallVec<[u8; 32]>,
    },
    Dispatch([u32; 3]),
    DispatchIndirect {
        buffer: DispatchBuffer,
        offset: u64,
    },
    /// No verdict depends on it.
    Other(Box<dyn Fn(&mut RealPass) + Send + Sync>),
}

impl Command {
    pub fn encode(&self, pass: &mut RealPass) {
        match self {
            Self::SetPipeline(pipeline) => pass.set_pipeline(pipeline.real()),
            Self::SetGroup {
                index,
                group,
                offsets,
            } => pass.set_bind_group(*index, group.as_ref().map(Real::real), offsets),
            Self::SetImmediates { offset, data } => pass.set_immediates(*offset, data),
            &Self::Dispatch([x, y, z]) => pass.dispatch_workgroups(x, y, z),
            Self::DispatchIndirect { buffer, offset } => {
                pass.dispatch_workgroups_indirect(buffer.real(), *offset)
            }
            Self::Other(encode) => encode(pass),
        }
    }
}

/// The descriptor of a pass, with its real query set.
#[derive(Default)]
pub struct PassOptions {
    label: Option<String>,
    queries: Option<wgpu::QuerySet>,
    first_query: Option<u32>,
    last_query: Option<u32>,
}

impl PassOptions {
    pub fn of(descriptor: &wgpu::ComputePassDescriptor<'_>) -> Self {
        let writes = descriptor.timestamp_writes.as_ref();
        Self {
            label: descriptor.label.map(String::from),
            queries: writes.map(|writes| writes.query_set.real().clone()),
            first_query: writes.and_then(|writes| writes.beginning_of_pass_write_index),
            last_query: writes.and_then(|writes| writes.end_of_pass_write_index),
        }
    }

    pub fn begin(&self, encoder: &mut wgpu::CommandEncoder) -> RealPass {
        let descriptor = wgpu::ComputePassDescriptor {
            label: self.label.as_deref(),
            timestamp_writes: self.queries.as_ref().map(|query_set| {
                wgpu::ComputePassTimestampWrites {
                    query_set,
                    beginning_of_pass_write_index: self.first_query,
                    end_of_pass_write_index: self.last_query,
                }
            }),
        };
        encoder.begin_compute_pass(&descriptor).forget_lifetime()
    }
}

pub struct ComputePass {
    /// It has none while it is being dropped.
    real: Option<RealPass>,
    recording: Arc<Mutex<Recording>>,
    commands: Vec<Command>,
    /// It has these if it is held until it is submitted.
    held: Option<PassOptions>,
}

debug_as_real!(ComputePass);

impl ComputePass {
    pub fn wrap(
        real: RealPass,
        recording: Arc<Mutex<Recording>>,
        held: Option<PassOptions>,
    ) -> DispatchComputePass {
        DispatchComputePass::custom(Self {
            real: Some(real),
            recording,
            commands: Vec::new(),
            held,
        })
    }

    fn add(&mut self, command: Command) {
        if let (Some(real), None) = (&mut self.real, &self.held) {
            command.encode(real);
        }
        self.commands.push(command);
    }

    fn add_other(&mut self, encode: impl Fn(&mut RealPass) + Send + Sync + 'static) {
        self.add(Command::Other(Box::new(encode)));
    }
}

impl Drop for ComputePass {
    fn drop(&mut self) {
        self.real = None;
        let mut recording = lock(&self.recording);
        let held = self.held.take().and_then(|options| recording.hold(options));
        let commands = std::mem::take(&mut self.commands);
        recording.events.push(Event::ComputePass { commands, held });
    }
}

impl ComputePassInterface for ComputePass {
    fn set_pipeline(&mut self, pipeline: &DispatchComputePipeline) {
        self.add(Command::SetPipeline(pipeline.clone()));
    }

    fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
        self.add(Command::SetGroup {
            index,
            group: group.cloned(),
            offsets: SmallVec::from_slice(offsets),
        });
    }

    fn set_immediates(&mut self, offset: u32, data: &[u8]) {
        let data = SmallVec::from_slice(data);
        self.add(Command::SetImmediates { offset, data });
    }

    fn dispatch_workgroups(&mut self, x: u32, y: u32, z: u32) {
        self.add(Command::Dispatch([x, y, z]));
    }

    fn dispatch_workgroups_indirect(&mut self, buffer: &DispatchBuffer, offset: u64) {
        let buffer = buffer.clone();
        self.add(Command::DispatchIndirect { buffer, offset });
    }

    fn insert_debug_marker(&mut self, label: &str) {
        let label = label.to_owned();
        self.add_other(move |pass| pass.insert_debug_marker(&label));
    }

    fn push_debug_group(&mut self, label: &str) {
        let label = label.to_owned();
        self.add_other(move |pass| pass.push_debug_group(&label));
    }

    fn pop_debug_group(&mut self) {
        self.add_other(|pass| pass.pop_debug_group());
    }

    fn write_timestamp(&mut self, queries: &DispatchQuerySet, index: u32) {
        let queries = queries.real().clone();
        self.add_other(move |pass| pass.write_timestamp(&queries, index));
    }

    fn begin_pipeline_statistics_query(&mut self, queries: &DispatchQuerySet, index: u32) {
        let queries = queries.real().clone();
        self.add_other(move |pass| pass.begin_pipeline_statistics_query(&queries, index));
    }

    fn end_pipeline_statistics_query(&mut self) {
        self.add_other(|pass| pass.end_pipeline_statistics_query());
    }

    fn transition_resources<'a>(
        &mut self,
        buffers: &mut dyn Iterator<Item = wgpu::BufferTransition<&'a DispatchBuffer>>,
        views: &mut dyn Iterator<Item = wgpu::TextureTransition<&'a DispatchTextureView>>,
    ) {
        let buffers =
            Vec::from_iter(buffers.map(|change| (change.buffer.real().clone(), change.state)));
        let views = Vec::from_iter(
            views.map(|change| (change.texture.real().clone(), change.selector, change.state)),
        );
        self.add_other(move |pass| {
            let buffers = buffers
                .iter()
                .map(|&(ref buffer, state)| wgpu::BufferTransition { buffer, state });
            let views = views
                .iter()
                .map(|(texture, selector, state)| wgpu::TextureTransition {
                    texture,
                    selector: selector.clone(),
                    state: *state,
                });
            pass.transition_resources(buffers, views);
        });
    }
}
