//! Your own WGSL, checked before it runs: a launch that is refused, and what a proof does for
//! speed.

use wgsure::{Error, KernelOptions, RunTimeChecks};

/// Each invocation evaluates a polynomial of 16 terms at four points, in plain loops.
const WGSL: &str = "
@group(0) @binding(0) var<storage> coefficients: array<f32, 16>;
@group(0) @binding(1) var<storage> points: array<f32>;
@group(0) @binding(2) var<storage, read_write> values: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var sums: array<f32, 4>;
    for (var term = 0u; term < 16u; term++) {
        for (var i = 0u; i < 4u; i++) {
            sums[i] = sums[i] * points[4u * id.x + i] + coefficients[term];
        }
    }
    for (var i = 0u; i < 4u; i++) {
        values[4u * id.x + i] = sums[i];
    }
}";

const POINTS: usize = 1 << 22;
const POINTS_PER_WORKGROUP: usize = 4 * 256;
/// The value at 2 of the polynomial whose 16 coefficients are all 1.
const EXPECTED: f32 = 65_535.0;

fn main() -> wgsure::Result<()> {
    let gpu = wgsure::Gpu::new()?;
    let coefficients = gpu.tensor(&[1.0f32; 16], [16])?;
    let points = gpu.tensor(&vec![2.0f32; POINTS], [POINTS])?;
    let mut values = gpu.zeros::<f32>([POINTS])?;
    let workgroups = (POINTS / POINTS_PER_WORKGROUP) as u32;

    for checks in [RunTimeChecks::All, RunTimeChecks::default()] {
        let options = KernelOptions::new()
            .name("polynomial.wgsl")
            .run_time_checks(checks);
        let kernel = gpu.kernel_with(WGSL, &options)?;
        let mut run = |workgroups| {
            kernel
                .bind("coefficients", &coefficients)
                .bind("points", &points)
                .bind("values", &mut values)
                .dispatch_workgroups([workgroups, 1, 1])
        };
        if checks == RunTimeChecks::All {
            match run(workgroups + 1) {
                Err(Error::Refused(report)) => {
                    println!("One workgroup too many is refused:\n\n{report}\n")
                }
                other => panic!("the launch should have been refused: {other:?}"),
            }
        }
        // The first run builds the pipeline.
        run(workgroups)?;
        let (_, time) = gpu.time(|| run(workgroups))?;
        assert!(values.to_vec()?.iter().all(|&value| value == EXPECTED));
        println!("{checks:?}: {time:.1?} on {}", gpu.info().name);
    }
    Ok(())
}
