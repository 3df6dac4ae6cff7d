//! The host time of a frame through `record`, beside the same frame in bare wgpu. That has its bind
//! groups made beforehand. It uploads a uniform for each dispatch, as ours is given one, or else one
//! for them all.

use crate::bare_pipeline;
use std::time::{Duration, Instant};
use wgsure::internal::counters;
use wgsure::wgpu::{self, BufferUsages};
use wgsure::{Gpu, Kernel, Result, Tensor};

const ROUNDS: u32 = 41;
/// A round has enough frames to include those that collect receipts.
const FRAMES: u32 = 64;
const LENGTH: u32 = 4_096;
const WORKGROUP_SIZE: u32 = 64;
/// The GPU finishes a frame within this, and the next submission tidies up after it.
const PAUSE: Duration = Duration::from_micros(400);
const STEP: &str = "
    struct Params { count: u32, frame: u32 }
    @group(0) @binding(0) var<uniform> params: Params;
    @group(0) @binding(1) var<storage> src: array<u32>;
    @group(0) @binding(2) var<storage, read_write> dst: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        if id.x < params.count { dst[id.x] = src[id.x] + params.frame; }
    }";

/// Two kernels take turns, and each reads what the other wrote.
#[derive(Clone, Copy)]
struct Frame {
    name: &'static str,
    dispatches: usize,
    has_own_buffers: bool,
    changes_count: bool,
}

const PLAIN: Frame = Frame {
    name: "1 dispatch",
    dispatches: 1,
    has_own_buffers: false,
    changes_count: false,
};
const FOUR: Frame = Frame {
    name: "4 dispatches",
    dispatches: 4,
    ..PLAIN
};
const ROWS: [Frame; 5] = [
    PLAIN,
    FOUR,
    Frame {
        name: "16 dispatches",
        dispatches: 16,
        ..PLAIN
    },
    Frame {
        name: "4, on the application's buffers",
        has_own_buffers: true,
        ..FOUR
    },
    Frame {
        name: "4, with a new count",
        changes_count: true,
        ..FOUR
    },
];

impl Frame {
    fn params(self, number: u32) -> [u32; 2] {
        [
            if self.changes_count {
                LENGTH - number
            } else {
                LENGTH
            },
            number,
        ]
    }
}

fn buffer(device: &wgpu::Device, words: u32) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 4 * u64::from(words),
        usage: BufferUsages::UNIFORM
            | BufferUsages::STORAGE
            | BufferUsages::COPY_SRC
            | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

struct Bare {
    uniforms: Vec<wgpu::Buffer>,
    data: [wgpu::Buffer; 2],
    steps: Vec<(wgpu::ComputePipeline, wgpu::BindGroup)>,
}

impl Bare {
    fn new(device: &wgpu::Device, frame: Frame, uniforms: usize) -> Self {
        let uniforms = Vec::from_iter((0..uniforms).map(|_| buffer(device, 2)));
        let data = [(); 2].map(|()| buffer(device, LENGTH));
        let pipelines = [(); 2].map(|()| bare_pipeline(device, STEP));
        let step = |number: usize| {
            let from = number % 2;
            let pipeline = pipelines[from].clone();
            let params = &uniforms[number % uniforms.len()];
            let buffers = (0..).zip([params, &data[from], &data[1 - from]]);
            let entries = buffers.map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: buffer.as_entire_binding(),
            });
            let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries: &Vec::from_iter(entries),
            });
            (pipeline, group)
        };
        let steps = (0..frame.dispatches).map(step).collect();
        Self {
            uniforms,
            data,
            steps,
        }
    }

    fn encode(
        &self,
        frame: Frame,
        number: u32,
        queue: &wgpu::Queue,
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let params = frame.params(number);
        for uniform in &self.uniforms {
            queue.write_buffer(uniform, 0, bytemuck::cast_slice(&params));
        }
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (pipeline, group) in &self.steps {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(params[0].div_ceil(WORKGROUP_SIZE), 1, 1);
        }
    }
}

struct Ours {
    kernels: [Kernel; 2],
    data: [Tensor<u32>; 2],
}

impl Ours {
    fn new(gpu: &Gpu, device: &wgpu::Device, frame: Frame) -> Result<Self> {
        let shape = [LENGTH as usize];
        let tensor = || {
            if frame.has_own_buffers {
                gpu.tensor_in(&buffer(device, LENGTH), 0, shape)
            } else {
                gpu.zeros(shape)
            }
        };
        Ok(Self {
            kernels: [gpu.kernel(STEP)?, gpu.kernel(STEP)?],
            data: [tensor()?, tensor()?],
        })
    }

    fn record(&mut self, frame: Frame, number: u32) -> Result<()> {
        let params = frame.params(number);
        let [mut src, mut dst] = self.data.each_mut();
        for kernel in self.kernels.iter().cycle().take(frame.dispatches) {
            let call = kernel
                .uniform("params", &params)
                .bind("src", &*src)
                .bind("dst", &mut *dst);
            call.dispatch_elements([params[0] as usize, 1, 1])?;
            std::mem::swap(&mut src, &mut dst);
        }
        Ok(())
    }
}

/// Returns the mean microseconds of the frames of one round, from a new encoder to its submission.
fn time_round(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    round: u32,
    mut encode: impl FnMut(u32, &mut wgpu::CommandEncoder),
) -> f64 {
    let mut total = Duration::ZERO;
    for number in round * FRAMES..(round + 1) * FRAMES {
        let start = Instant::now();
        let mut encoder = device.create_command_encoder(&Default::default());
        encode(number, &mut encoder);
        queue.submit([encoder.finish()]);
        let end = Instant::now();
        total += end - start;
        // A sleep would let the core slow down.
        while end.elapsed() < PAUSE {}
    }
    total.as_secs_f64() * 1e6 / f64::from(FRAMES)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub fn print_table(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<()> {
    let gpu = Gpu::from_device(device, queue)?;
    println!(
        "| Frame | Ours, µs | Bare, µs | Ours over it | With one uniform, µs | Ours over it |\n|---|--:|--:|--:|--:|--:|"
    );
    for frame in ROWS {
        let bare = [frame.dispatches, 1].map(|uniforms| Bare::new(device, frame, uniforms));
        let mut ours = Ours::new(&gpu, device, frame)?;
        gpu.finish()?;
        let before = counters(&gpu).submissions;
        let mut our_times = Vec::new();
        let mut bare_times = [Vec::new(), Vec::new()];
        for round in 0..ROUNDS {
            for (bare, times) in bare.iter().zip(&mut bare_times) {
                times.push(time_round(device, queue, round, |number, encoder| {
                    bare.encode(frame, number, queue, encoder)
                }));
            }
            our_times.push(time_round(device, queue, round, |number, encoder| {
                gpu.record(encoder, || ours.record(frame, number)).unwrap()
            }));
        }
        assert_eq!(counters(&gpu).submissions, before, "{} submits", frame.name);
        let expected = gpu
            .tensor_in::<u32>(&bare[0].data[1], 0, [LENGTH as usize])?
            .to_vec()?;
        assert!(
            expected[0] > 0 && ours.data[1].to_vec()? == expected,
            "{} is wrong",
            frame.name
        );
        let ours = median(our_times);
        let [each, one] = bare_times.map(median);
        println!(
            "| {} | {ours:.1} | {each:.1} | {:.2} | {one:.1} | {:.2} |",
            frame.name,
            ours / each,
            ours / one
        );
    }
    Ok(())
}
