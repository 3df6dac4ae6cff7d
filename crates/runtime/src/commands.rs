//! Commands, and how they go into an encoder.

use crate::dispatch::Checked;

pub enum Command {
    Dispatch(Box<Checked>),
    Clear(wgpu::Buffer),
    Copy { from: (wgpu::Buffer, u64), to: (wgpu::Buffer, u64), bytes: u64 },
}

#[derive(Default)]
pub struct Commands {
    pub list: Vec<Command>,
    /// What the uniform buffer must hold when they run.
    pub uniforms: Vec<u8>,
}

/// While timing: the start and end of each pass, and the shader of its first dispatch.
#[derive(Default)]
pub struct Timestamps {
    pub passes: Vec<(wgpu::QuerySet, String)>,
    /// Gives each dispatch a pass of its own.
    pub are_apart: bool,
}

impl Timestamps {
    fn of_next_pass(&mut self, device: &wgpu::Device, label: &str) -> wgpu::ComputePassTimestampWrites<'_> {
        let descriptor =
            wgpu::QuerySetDescriptor { label: Some("wgsure timing"), ty: wgpu::QueryType::Timestamp, count: 2 };
        wgpu::ComputePassTimestampWrites {
            query_set: &self.passes.push_mut((device.create_query_set(&descriptor), label.into())).0,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        }
    }
}

impl Commands {
    /// The offset in the uniform buffer at which `words` will be.
    pub fn add_uniform(&mut self, words: &[u32], alignment: usize) -> u64 {
        let offset = self.uniforms.len();
        self.uniforms.extend_from_slice(bytemuck::cast_slice(words));
        self.uniforms.resize(self.uniforms.len().next_multiple_of(alignment), 0);
        offset as u64
    }

    /// Dispatches that follow each other share a pass.
    pub fn encode(
        &self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        uniforms: &wgpu::Buffer,
        mut timestamps: Option<&mut Timestamps>,
    ) {
        let shares = !timestamps.as_ref().is_some_and(|stamps| stamps.are_apart);
        for run in self.list.chunk_by(|a, b| shares && matches!((a, b), (Command::Dispatch(_), Command::Dispatch(_)))) {
            match run {
                [Command::Clear(buffer)] => encoder.clear_buffer(buffer, 0, None),
                [Command::Copy { from, to, bytes }] => {
                    encoder.copy_buffer_to_buffer(&from.0, from.1, &to.0, to.1, *bytes)
                }
                dispatches => {
                    let label = if let Command::Dispatch(first) = &dispatches[0] { first.label() } else { "" };
                    let timestamp_writes = timestamps.as_mut().map(|stamps| stamps.of_next_pass(device, label));
                    let mut pass = encoder
                        .begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some("wgsure"), timestamp_writes });
                    for command in dispatches {
                        if let Command::Dispatch(checked) = command {
                            checked.encode(device, &mut pass, uniforms);
                        }
                    }
                }
            }
        }
    }
}
