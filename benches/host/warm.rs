//! The host time of a warm call, beside that of recording and submitting the same dispatch in bare
//! wgpu with its bind group made beforehand.

use crate::bare_pipeline;
use std::time::Instant;
use wgsure::check::Shader;
use wgsure::check::internal::BindingSpace;
use wgsure::conv::{Conv2d, conv2d_clip};
use wgsure::internal::{DispatchLog, Instruments, counters, with_instruments};
use wgsure::linalg::{Gemv, Matmul, gemv, matmul};
use wgsure::{Gpu, Result, Tensor, elementwise, wgpu};

const CALLS: u32 = 200;
const REPEATS: usize = 201;
const USERS_KERNEL: &str = "
    @group(0) @binding(0) var<uniform> factor: f32;
    @group(0) @binding(1) var<storage> input: array<f32>;
    @group(0) @binding(2) var<storage, read_write> output: array<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        output[id.x] = factor * input[id.x];
    }";

/// Returns the median microseconds of one call of a batch. The wait for the GPU does not count.
fn microseconds(device: &wgpu::Device, mut batch: impl FnMut()) -> f64 {
    let mut times = Vec::new();
    for _ in 0..REPEATS {
        let start = Instant::now();
        batch();
        times.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS));
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }
    times.sort_by(f64::total_cmp);
    times[REPEATS / 2]
}

/// Binds a buffer of zeros to each variable of `wgsl`. A kernel of ours then has nothing to do, and
/// the host does the same either way.
fn bind_zeros(
    device: &wgpu::Device,
    pipeline: &wgpu::ComputePipeline,
    wgsl: &str,
) -> wgpu::BindGroup {
    let kernel = Shader::parse("bare", wgsl)
        .unwrap()
        .kernel(None, &[])
        .unwrap();
    let bindings = kernel.bindings();
    let mut buffers = Vec::new();
    for binding in bindings.iter() {
        let usage = match binding.space {
            BindingSpace::Uniform => wgpu::BufferUsages::UNIFORM,
            _ => wgpu::BufferUsages::STORAGE,
        };
        buffers.push(device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 256,
            usage,
            mapped_at_creation: false,
        }));
    }
    let mut entries = Vec::new();
    for (binding, buffer) in bindings.iter().zip(&buffers) {
        entries.push(wgpu::BindGroupEntry {
            binding: binding.binding,
            resource: buffer.as_entire_binding(),
        });
    }
    device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &entries,
    })
}

fn bare_microseconds(device: &wgpu::Device, queue: &wgpu::Queue, wgsl: &str) -> f64 {
    let pipeline = bare_pipeline(device, wgsl);
    let group = bind_zeros(device, &pipeline, wgsl);
    microseconds(device, || {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for _ in 0..CALLS {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        }
        drop(pass);
        queue.submit([encoder.finish()]);
    })
}

/// A call that owns its operands. It has one dispatch, and gives 8 in every element.
type Call = Box<dyn FnMut() -> Result<Tensor>>;
type Prepare = fn(&Gpu) -> Result<Call>;

const OPERATIONS: [(&str, Prepare); 5] = [
    ("affine", affine_call),
    ("gemv", gemv_call),
    ("matmul", matmul_call),
    ("conv2d_clip", conv2d_call),
    ("a user's kernel", users_call),
];

fn twos(gpu: &Gpu, shape: &[usize]) -> Result<Tensor> {
    gpu.tensor(&vec![2.0; shape.iter().product()], shape)
}

fn affine_call(gpu: &Gpu) -> Result<Call> {
    let x = twos(gpu, &[64])?;
    Ok(Box::new(move || elementwise::affine(&x, [10.0, 2.0, 1.0])))
}

fn gemv_call(gpu: &Gpu) -> Result<Call> {
    let a = twos(gpu, &[4, 2])?;
    let x = twos(gpu, &[2])?;
    Ok(Box::new(move || gemv(&a, &x, &Gemv::new())))
}

fn matmul_call(gpu: &Gpu) -> Result<Call> {
    let a = twos(gpu, &[4, 2])?;
    let b = twos(gpu, &[2, 4])?;
    Ok(Box::new(move || matmul(&a, &b, &Matmul::new())))
}

fn conv2d_call(gpu: &Gpu) -> Result<Call> {
    let x = twos(gpu, &[1, 3, 3, 3])?;
    let weights = twos(gpu, &[8, 3, 2, 2])?;
    let bias = twos(gpu, &[8])?;
    Ok(Box::new(move || {
        conv2d_clip(&x, &weights, &Conv2d::new().bias(&bias).clip(0.0, 8.0))
    }))
}

fn users_call(gpu: &Gpu) -> Result<Call> {
    let kernel = gpu.kernel(USERS_KERNEL)?;
    let x = twos(gpu, &[64])?;
    let mut y = gpu.zeros::<f32>([64])?;
    Ok(Box::new(move || {
        kernel
            .uniform("factor", &4f32)
            .bind("input", &x)
            .bind("output", &mut y)
            .dispatch_workgroups([1; 3])?;
        y.reshape([64])
    }))
}

/// Returns the WGSL that a call runs. Only built-in shaders are logged.
fn wgsl_of(gpu: &Gpu, prepare: Prepare) -> Result<String> {
    let log = DispatchLog::default();
    let instruments = Instruments {
        poisons_outputs: false,
        dispatch_log: Some(log.clone()),
    };
    let mut call = prepare(&with_instruments(gpu, instruments, |_| {})?)?;
    call()?;
    let Some(variant) = log.lock().unwrap().pop() else {
        return Ok(USERS_KERNEL.into());
    };
    Ok(variant
        .sources()?
        .into_iter()
        .map(|source| source.text)
        .collect())
}

pub fn print_table(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<()> {
    let gpu = Gpu::from_device(device, queue)?;
    println!(
        "{}\n\n| Call | Ours, µs | Bare wgpu, µs | More by, µs |\n|---|--:|--:|--:|",
        gpu.info()
    );
    for (name, prepare) in OPERATIONS {
        let wgsl = wgsl_of(&gpu, prepare)?;
        let mut call = prepare(&gpu)?;
        assert!(
            call()?.to_vec()?.iter().all(|&value| value == 8.0),
            "{name} is wrong"
        );
        let allocations = counters(&gpu).allocations;
        let ours = microseconds(device, || {
            for _ in 0..CALLS {
                call().unwrap();
            }
            gpu.flush().unwrap();
        });
        assert_eq!(counters(&gpu).allocations, allocations, "{name} allocates");
        let bare = bare_microseconds(device, queue, &wgsl);
        println!("| {name} | {ours:.2} | {bare:.2} | {:.2} |", ours - bare);
    }
    Ok(())
}
