//! What the checker costs a dispatch: `cargo xtask cargo bench --bench checker`

use std::hint::black_box;
use std::time::Instant;
use wgsure::Result;
use wgsure_conformance::bench::LOOPED_MATMUL;
use wgsure_conformance::{Size, families};
use wgsure_plan::{DryDispatch, Profile};

const REPEATS: usize = 5;

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn worst(times: &[f64]) -> f64 {
    times.iter().copied().fold(0.0, f64::max)
}

/// Returns the median seconds of one call, over runs of `calls` each.
fn seconds(calls: u32, mut call: impl FnMut()) -> f64 {
    let mut times = Vec::new();
    for _ in 0..REPEATS {
        let start = Instant::now();
        for _ in 0..calls {
            call();
        }
        times.push(start.elapsed().as_secs_f64() / f64::from(calls));
    }
    median(times)
}

/// Returns the dispatches of every case of `size`, on every class of device.
fn dispatches(size: Size) -> Result<Vec<DryDispatch>> {
    let mut dispatches = Vec::new();
    for case in families().into_iter().flat_map(|family| family.cases) {
        if case.size != size {
            continue;
        }
        for (_, device) in Profile::classes() {
            dispatches.extend(case.schedule(&device)?.dry_run(&device, &case.scalars)?);
        }
    }
    Ok(dispatches)
}

fn print_row(label: &str, size: Size) -> Result<()> {
    let mut first = Vec::new();
    let mut repeated = Vec::new();
    for dispatch in dispatches(size)? {
        let launch = dispatch.launch();
        first.push(seconds(1, || {
            let report = dispatch.kernel().check(&launch);
            assert!(report.is_ok_and(|report| report.findings.is_empty()));
        }));
        dispatch.admit()?;
        repeated.push(seconds(1_000, || {
            assert!(black_box(dispatch.admit()).is_ok())
        }));
    }
    println!(
        "| {label} | {} | {:.2} ms | {:.1} ms | {:.2} µs |",
        first.len(),
        1e3 * median(first.clone()),
        1e3 * worst(&first),
        1e6 * worst(&repeated)
    );
    Ok(())
}

fn seconds_of_users_launch() -> Result<f64> {
    let gpu = wgsure::Gpu::new()?;
    let kernel = gpu.kernel(LOOPED_MATMUL)?;
    let a = gpu.zeros::<f32>([64, 64])?;
    let mut c = gpu.zeros::<f32>([64, 64])?;
    Ok(seconds(100_000, || {
        let call = kernel
            .uniform("n", &64u32)
            .bind("a", &a)
            .bind("b", &a)
            .bind("c", &mut c);
        // With no workgroups, a launch gets its verdict and nothing is recorded.
        assert!(call.dispatch_workgroups([0, 1, 1]).is_ok());
    }))
}

fn main() -> Result<()> {
    println!(
        "| Problem size | Launches | First check, median | First check, worst | Repeated launch, worst |"
    );
    println!("|---|--:|--:|--:|--:|");
    print_row("1x", Size::Tiny)?;
    print_row("1000x", Size::Large)?;
    println!(
        "\nA repeated launch of a user's kernel, from binding four names to the verdict: {:.2} µs",
        1e6 * seconds_of_users_launch()?
    );
    Ok(())
}
