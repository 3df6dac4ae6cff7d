//! The host time of a warm call, beside that of recording and submitting the same dispatch in bare wgpu
//! with its bind group made beforehand.

use std::time::Instant;
use wgsure::check::internal::BindingSpace;
use wgsure::conv::{Conv2d, conv2d_clip};
use wgsure::internal::{DispatchLog, Instruments, counters, with_instruments};
use wgsure::linalg::{Gemv, Matmul, gemv, matmul};
use wgsure::{Gpu, Result, elementwise, wgpu};

const CALLS: u32 = 200;
const REPEATS: usize = 201;
const DOUBLE: &str = "
    @group(0) @binding(0) var<uniform> factor: f32;
    @group(0) @binding(1) var<storage> input: array<f32>;
    @group(0) @binding(2) var<storage, read_write> output: array<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        output[id.x] = factor * input[id.x];
    }";

/// The median microseconds of one call of a batch. The wait for the GPU does not count.
fn microseconds(device: &wgpu::Device, mut batch: impl FnMut()) -> f64 {
    let mut timed = |_| {
        let start = Instant::now();
        batch();
        let time = start.elapsed();
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        time.as_secs_f64() * 1e6 / f64::from(CALLS)
    };
    let mut times = Vec::from_iter((0..REPEATS).map(&mut timed));
    times.sort_by(f64::total_cmp);
    times[REPEATS / 2]
}

/// Every buffer holds zeros, so a kernel of ours has nothing to do; the host does the same either way.
fn bare(device: &wgpu::Device, queue: &wgpu::Queue, wgsl: &str) -> f64 {
    let source = wgpu::ShaderSource::Wgsl(wgsl.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source,
        }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let bindings = wgsure::check::Shader::parse("bare", wgsl)
        .unwrap()
        .kernel(None, &[])
        .unwrap()
        .bindings();
    let buffers = Vec::from_iter(bindings.iter().map(|binding| {
        let is_uniform = binding.space == BindingSpace::Uniform;
        let usage = if is_uniform {
            wgpu::BufferUsages::UNIFORM
        } else {
            wgpu::BufferUsages::STORAGE
        };
        device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 256,
            usage,
            mapped_at_creation: false,
        })
    }));
    let entries = bindings.iter().zip(&buffers);
    let entries = entries.map(|(at, buffer)| wgpu::BindGroupEntry {
        binding: at.binding,
        resource: buffer.as_entire_binding(),
    });
    let (layout, entries) = (&pipeline.get_bind_group_layout(0), &Vec::from_iter(entries));
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries,
    });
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

/// Sets up the operands, and gives the call.
type Operation = fn(&Gpu) -> Result<Box<dyn FnMut() -> Result<wgsure::Tensor>>>;

/// Each gives 8 for inputs of all 2, and has one dispatch.
const OPERATIONS: [(&str, Operation); 5] = [
    ("affine", |gpu| {
        let x = gpu.tensor(&[2.0; 64], [64])?;
        Ok(Box::new(move || elementwise::affine(&x, [10.0, 2.0, 1.0])))
    }),
    ("gemv", |gpu| {
        let (a, x) = (gpu.tensor(&[2.0; 8], [4, 2])?, gpu.tensor(&[2.0; 2], [2])?);
        Ok(Box::new(move || gemv(&a, &x, &Gemv::new())))
    }),
    ("matmul", |gpu| {
        let (a, b) = (
            gpu.tensor(&[2.0; 8], [4, 2])?,
            gpu.tensor(&[2.0; 8], [2, 4])?,
        );
        Ok(Box::new(move || matmul(&a, &b, &Matmul::new())))
    }),
    ("conv2d_clip", |gpu| {
        let (x, weights) = (
            gpu.tensor(&[2.0; 27], [1, 3, 3, 3])?,
            gpu.tensor(&[2.0; 96], [8, 3, 2, 2])?,
        );
        let bias = gpu.tensor(&[2.0; 8], [8])?;
        Ok(Box::new(move || {
            conv2d_clip(&x, &weights, &Conv2d::new().bias(&bias).clip(0.0, 8.0))
        }))
    }),
    ("a user's kernel", |gpu| {
        let (kernel, x, mut y) = (
            gpu.kernel(DOUBLE)?,
            gpu.tensor(&[2f32; 64], [64])?,
            gpu.zeros::<f32>([64])?,
        );
        Ok(Box::new(move || {
            kernel
                .uniform("factor", &4f32)
                .bind("input", &x)
                .bind("output", &mut y)
                .dispatch_workgroups([1; 3])?;
            y.reshape([64])
        }))
    }),
];

fn main() -> Result<()> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter =
        pollster::block_on(instance.request_adapter(&Default::default())).expect("an adapter");
    let descriptor = wgpu::DeviceDescriptor {
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) =
        pollster::block_on(adapter.request_device(&descriptor)).expect("a device");
    let gpu = Gpu::from_device(&device, &queue)?;
    let log = DispatchLog::default();
    let instruments = Instruments {
        poisons_outputs: false,
        dispatch_log: Some(log.clone()),
    };
    let traced = with_instruments(&gpu, instruments, |_| {})?;
    println!(
        "{}\n\n| Call | Ours, µs | Bare wgpu, µs | More by, µs |\n|---|--:|--:|--:|",
        gpu.info()
    );
    for (name, operation) in OPERATIONS {
        operation(&traced)?()?;
        let sources = log.lock().unwrap().pop().map(|variant| variant.sources());
        let wgsl = sources.map_or(DOUBLE.into(), |sources| {
            String::from_iter(sources.into_iter().map(|(_, text)| text))
        });

        let mut call = operation(&gpu)?;
        assert!(
            call()?.to_vec()?.iter().all(|&value| value == 8.0),
            "{name} is wrong"
        );
        let allocations = counters(&gpu).allocations;
        let ours = microseconds(&device, || {
            (0..CALLS).for_each(|_| drop(call().unwrap()));
            gpu.flush().unwrap();
        });
        assert_eq!(counters(&gpu).allocations, allocations, "{name} allocates");
        let bare = bare(&device, &queue, &wgsl);
        println!("| {name} | {ours:.2} | {bare:.2} | {:.2} |", ours - bare);
    }
    Ok(())
}
