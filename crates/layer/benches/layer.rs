//! What the layer costs and gains: `cargo bench -p wgsure-layer`

#[path = "../examples/particles/fountain.rs"]
mod fountain;

use fountain::Fountain;
use std::error::Error;
use std::time::{Duration, Instant};
use wgpu::BufferUsages;
use wgpu::util::DeviceExt;
use wgpu31 as wgpu;
use wgsure_layer::{Layer, OnFault, Options, Verdict};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const LOOPED_MATMUL: &str = include_str!("../../conformance/src/bench/looped_matmul.wgsl");
/// A workgroup of that kernel computes a square of this side.
const TILE_SIDE: u32 = 64;
const TIMED_FRAMES: u32 = 1_001;
const MANY_DISPATCHES: u32 = 101;
const LONG_RUN_FRAMES: u32 = 100_000;

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e6
}

fn wait(device: &wgpu::Device) -> Result<()> {
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(())
}

/// Prints the host time of the example's frame, and of each further dispatch in it.
fn print_host_times(instance: &wgpu::Instance) -> Result<()> {
    let layers = [Options::new(), Options::new().on_fault(OnFault::Refuse)].map(Layer::new);
    let fountains = [
        ("None", Fountain::new(instance)?),
        ("Logging", Fountain::new(&layers[0].wrap(instance.clone()))?),
        (
            "Refusing",
            Fountain::new(&layers[1].wrap(instance.clone()))?,
        ),
    ];
    let mut times = [(); 3].map(|()| [Vec::new(), Vec::new()]);
    for number in 0..TIMED_FRAMES {
        for ((_, fountain), times) in fountains.iter().zip(&mut times) {
            for (dispatches, times) in [1, MANY_DISPATCHES].into_iter().zip(times) {
                let start = Instant::now();
                fountain.frame(number, dispatches, false);
                times.push(start.elapsed());
                wait(&fountain.device)?;
            }
        }
    }
    println!("| Layer | A frame, µs | Each further dispatch, µs |\n|---|--:|--:|");
    for ((name, fountain), times) in fountains.iter().zip(times) {
        assert!(
            fountain.pixels()? == fountains[0].1.pixels()?,
            "{name} draws another picture"
        );
        let [one, many] = times.map(median);
        println!(
            "| {name} | {one:.1} | {:.2} |",
            (many - one) / f64::from(MANY_DISPATCHES - 1)
        );
    }
    Ok(())
}

/// Returns the process's resident memory, where the system tells it.
fn resident_kib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status
        .split_once("VmRSS:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

fn print_memory(instance: &wgpu::Instance) -> Result<()> {
    let layer = Layer::new(Options::new());
    let fountain = Fountain::new(&layer.wrap(instance.clone()))?;
    for number in 1..=LONG_RUN_FRAMES {
        fountain.frame(number, 1, false);
        if number % 4 == 0 {
            wait(&fountain.device)?;
        }
        if let (1_000 | 10_000 | LONG_RUN_FRAMES, Some(kib)) = (number, resident_kib()) {
            println!("after {number} frames: {kib} KiB resident");
        }
    }
    assert_eq!(layer.summary().verdict(), Some(Verdict::Proved));
    Ok(())
}

/// Returns the microseconds from submitting a product of this side to its end.
fn time_matmul(instance: &wgpu::Instance, side: u32) -> Result<f64> {
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: Some("looped_matmul.wgsl"),
        source: wgpu::ShaderSource::Wgsl(LOOPED_MATMUL.into()),
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let buffer = |contents: &[u8], usage| {
        device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    };
    // The sums of small whole numbers are exact.
    let values = Vec::from_iter((0..side * side).map(|_| f32::from(fastrand::i8(-3..=3))));
    let bytes = bytemuck::cast_slice(&values);
    let n = buffer(&side.to_le_bytes(), BufferUsages::UNIFORM);
    let [a, c] = [(); 2].map(|()| buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC));
    let entries = (0..)
        .zip([&n, &a, &a, &c])
        .map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &Vec::from_iter(entries),
    });

    let mut times = Vec::new();
    for _ in 0..21 {
        let start = Instant::now();
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(side / TILE_SIDE, side / TILE_SIDE, 1);
        drop(pass);
        queue.submit([encoder.finish()]);
        wait(&device)?;
        times.push(start.elapsed());
    }

    let copy = buffer(bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(&c, 0, &copy, 0, None);
    encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., |_| {});
    queue.submit([encoder.finish()]);
    wait(&device)?;
    require_square(
        &values,
        bytemuck::cast_slice(&copy.get_mapped_range(..)?),
        side as usize,
    );
    Ok(median(times))
}

fn require_square(matrix: &[f32], square: &[f32], side: usize) {
    for _ in 0..256 {
        let [row, column] = [(); 2].map(|()| fastrand::usize(..side));
        let expected: f32 = (0..side)
            .map(|k| matrix[row * side + k] * matrix[k * side + column])
            .sum();
        assert_eq!(
            square[row * side + column],
            expected,
            "at ({row}, {column})"
        );
    }
}

fn main() -> Result<()> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let info = pollster::block_on(instance.request_adapter(&Default::default()))?.get_info();
    println!("{}\n", info.name);
    print_host_times(&instance)?;
    print_memory(&instance)?;

    let side = if info.device_type == wgpu::DeviceType::Cpu {
        256
    } else {
        2_048
    };
    let plain = time_matmul(&instance, side)?;
    let layer = Layer::new(Options::new().speed_up(true));
    let sped_up = time_matmul(&layer.wrap(instance), side)?;
    println!(
        "looped matmul, {side}³: {plain:.0} µs, and {sped_up:.0} µs sped up, which is {:.1} times as fast",
        plain / sped_up
    );
    Ok(())
}
