//! What the checker costs a dispatch: `cargo xtask cargo bench --bench checker`

use std::hint::black_box;
use std::time::Instant;
use wgsure::internal::{Profile, judge_only, samples};

const REPEATS: usize = 5;

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn seconds(calls: u32, mut call: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        (0..calls).for_each(|_| call());
        start.elapsed().as_secs_f64() / f64::from(calls)
    };
    median((0..REPEATS).map(time).collect())
}

fn main() -> wgsure::Result<()> {
    println!(
        "| Problem size | Launches | First check, median | First check, worst | Repeated launch, worst |\n|---|--:|--:|--:|--:|"
    );
    for scale in [1, 1_000] {
        let (mut first, mut repeated) = (Vec::new(), Vec::new());
        for (_, profile) in Profile::classes() {
            for sample in samples(&profile, scale)? {
                for rehearsal in sample.rehearse(&profile)? {
                    let launch = rehearsal.launch();
                    first.push(seconds(1, || {
                        assert!(
                            rehearsal
                                .kernel()
                                .check(&launch)
                                .is_ok_and(|report| report.findings.is_empty())
                        )
                    }));
                    rehearsal.admit()?;
                    repeated.push(seconds(1_000, || {
                        assert!(black_box(rehearsal.admit()).is_ok())
                    }));
                }
            }
        }
        let worst = |times: &[f64]| times.iter().copied().fold(0.0, f64::max);
        println!(
            "| {scale}x | {} | {:.2} ms | {:.1} ms | {:.2} µs |",
            first.len(),
            1e3 * median(first.clone()),
            1e3 * worst(&first),
            1e6 * worst(&repeated)
        );
    }

    let gpu = wgsure::Gpu::new()?;
    let kernel = gpu.kernel(include_str!("../crates/cli/src/bench/looped_matmul.wgsl"))?;
    let (a, mut c) = (gpu.zeros::<f32>([64, 64])?, gpu.zeros::<f32>([64, 64])?);
    let time = seconds(100_000, || {
        assert!(
            judge_only(
                &kernel
                    .uniform("n", &64u32)
                    .bind("a", &a)
                    .bind("b", &a)
                    .bind("c", &mut c),
                [1, 1, 1]
            )
            .is_ok()
        )
    });
    println!(
        "\nA repeated launch of a user's kernel, from binding four names to the verdict: {:.2} µs",
        1e6 * time
    );
    Ok(())
}
