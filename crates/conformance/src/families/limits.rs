//! The two benchmark rows that measure the device's own limits, which other rows are compared with.

use crate::Family;
use crate::bench::{
    Benchmark, COPY_LIMIT, Cost, FP32_LIMIT, MULTIPLY_ADDS, Stopwatch, elements_at,
};
use crate::reference::Expected;
use anyhow::{Result, ensure};
use wgsure::random::uniform;

const THREADS: u32 = 256;

pub fn family() -> Family {
    Family::new("limits")
        .unlisted()
        .row(
            Benchmark::new(COPY_LIMIT, "the device's limit: a copy of 1 GiB"),
            time_copy,
        )
        .row(
            Benchmark::new(FP32_LIMIT, "the device's limit: multiply-adds"),
            time_multiply_adds,
        )
}

fn time_copy(watch: &mut Stopwatch) -> Result<f64> {
    const COPY: &str = "
        @group(0) @binding(0) var<storage> source: array<vec4f>;
        @group(0) @binding(1) var<storage, read_write> copy: array<vec4f>;
        @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
            copy[id.y * 65536u + id.x] = source[id.y * 65536u + id.x];
        }";
    const ROW_VEC4S: u32 = 65_536;
    const ROW_FLOATS: usize = 4 * ROW_VEC4S as usize;
    let most_floats = (1 << 28).min(watch.gpu.info().max_binding_bytes as usize / 4);
    let rows = most_floats / ROW_FLOATS;
    let length = rows * ROW_FLOATS;
    let source = uniform(&watch.gpu, [length], 1)?;
    let mut copy = watch.gpu.zeros::<f32>([length])?;
    let kernel = watch.gpu.kernel(COPY)?;
    watch.cost = Some(Cost {
        operations: 0,
        bytes: 8 * length,
    });
    let timed = watch.time(|| {
        let call = kernel.bind("source", &source).bind("copy", &mut copy);
        call.dispatch_workgroups([ROW_VEC4S / THREADS, rows as u32, 1])
            .map(drop)
    })?;
    let indices = watch.sample(length);
    ensure!(
        elements_at(&copy, &indices)? == elements_at(&source, &indices)?,
        "the copy differs from its source"
    );
    Ok(timed.microseconds)
}

fn time_multiply_adds(watch: &mut Stopwatch) -> Result<f64> {
    const INVOCATIONS: usize = 1 << 20;
    const MULTIPLY_ADDS_PER_INVOCATION: usize = 256 * 16 * 16;
    let kernel = watch.gpu.kernel(MULTIPLY_ADDS)?;
    let mut floats = watch.floats(&[4 * INVOCATIONS])?;
    watch.cost = Some(Cost {
        operations: 2 * INVOCATIONS * MULTIPLY_ADDS_PER_INVOCATION,
        bytes: 0,
    });
    let timed = watch.time(|| {
        let call = kernel.bind("values", &mut floats.tensor);
        call.dispatch_workgroups([INVOCATIONS as u32 / THREADS, 1, 1])
            .map(drop)
    })?;
    // Each call may round a value a little further off.
    watch.check_tensor(&floats.tensor, |index| {
        Expected::within(floats.values[index].into(), 1e-3)
    })?;
    Ok(timed.microseconds)
}
