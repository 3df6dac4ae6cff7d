//! The work that is timed. `benches/peers.py` does the same under the same ids.

use super::stopwatch::Stopwatch;
use crate::reference::{self, Conv, DIVISION, Expected, coordinates, matmul_terms};
use anyhow::{Result, ensure};
use wgsure::linalg::{self, Gemv, Matmul};
use wgsure::spectrum::{Line, line_sum};
use wgsure::{KernelOptions, RunTimeChecks, collatz, contrast, conv, elementwise};

#[derive(Clone, Copy)]
pub struct Row {
    pub id: &'static str,
    pub work: &'static str,
    pub time: fn(&mut Stopwatch) -> Result<f64>,
}

const fn row(id: &'static str, work: &'static str, time: fn(&mut Stopwatch) -> Result<f64>) -> Row {
    Row { id, work, time }
}

pub const ALL: [Row; 22] = [
    row("conv-pointwise-1", "conv2d_clip 1x1, 24 to 144 at 56x56, batch 1", |watch| {
        conv2d(watch, [1, 24], [144, 24, 1, 1])
    }),
    row("conv-pointwise-64", "conv2d_clip 1x1, 24 to 144 at 56x56, batch 64", |watch| {
        conv2d(watch, [64, 24], [144, 24, 1, 1])
    }),
    row("conv-depthwise-64", "conv2d_clip 3x3 depthwise, 144 at 56x56, batch 64", |watch| {
        conv2d(watch, [64, 144], [144, 1, 3, 3])
    }),
    row("conv-3x3-64", "conv2d_clip 3x3, 64 to 64 at 56x56, batch 64", |watch| conv2d(watch, [64, 64], [64, 64, 3, 3])),
    row("gemv-n", "gemv, 16384 x 16384", |watch| gemv(watch, false)),
    row("gemv-t", "gemv, 16384 x 16384, transposed", |watch| gemv(watch, true)),
    row("normal-100k", "XᵀX and Xᵀy, 100000 x 40", |watch| normal_equations(watch, 100_000)),
    row("normal-10m", "XᵀX and Xᵀy, 10M x 40", |watch| normal_equations(watch, 10_000_000)),
    row("matmul-nn", "matmul 4096³", |watch| matmul(watch, 4_096, [false, false])),
    row("matmul-tn", "matmul 4096³, AᵀB", |watch| matmul(watch, 4_096, [true, false])),
    row("matmul-nt", "matmul 4096³, ABᵀ", |watch| matmul(watch, 4_096, [false, true])),
    row("matmul-1000", "matmul 1000³", |watch| matmul(watch, 1_000, [false, false])),
    row("matmul-4097", "matmul 4097³", |watch| matmul(watch, 4_097, [false, false])),
    row("dense", "dense with bias, 917504 x 256 by 256 x 256", dense),
    row("contrast", "local-contrast average 13x13, 4096 x 96x96", average),
    row("lorentz-small", "Lorentz sum, 14479 lines x 1901 points", |watch| lorentz(watch, 14_479, 1_901)),
    row("lorentz-large", "Lorentz sum, 100k lines x 1M points", |watch| lorentz(watch, 100_000, 1_000_000)),
    row("collatz-2m", "Collatz counts, 2M starts", collatz_counts),
    row("collatz-1e9", "Collatz longest and total, 1e9 starts", collatz_survey),
    row("affine", "affine map, 1 GiB", affine),
    row("gather", "gather at random, 1 GiB", gather),
    row("own-kernel", "a user's looped matmul, 2048³", own_kernel),
];

fn conv2d(watch: &mut Stopwatch, [images, channels]: [usize; 2], weights: [usize; 4]) -> Result<f64> {
    let layer = Conv::same([images, channels, 56, 56], weights);
    let ((x, input), (w, weights), (b, bias)) =
        (watch.tensor(&layer.input)?, watch.tensor(&weights)?, watch.tensor(&weights[..1])?);
    let expected = |at| {
        Expected::sum(layer.terms(&x, &w, at).chain([b[coordinates(at, layer.output())[1]].into()])).clipped([0.0, 6.0])
    };
    watch.time_and_check(|| conv::conv2d_clip(&input, &weights, &layer.options().bias(&bias).clip(0.0, 6.0)), expected)
}

fn gemv(watch: &mut Stopwatch, is_transposed: bool) -> Result<f64> {
    const N: usize = 16_384;
    let ((a, matrix), (x, vector)) = (watch.tensor(&[N, N])?, watch.tensor(&[N])?);
    let expected = |at| Expected::sum(matmul_terms(&a, &x, [N, N, 1], [is_transposed, false], at));
    watch.time_and_check(|| linalg::gemv(&matrix, &vector, &Gemv::new().transpose(is_transposed)), expected)
}

fn normal_equations(watch: &mut Stopwatch, rows: usize) -> Result<f64> {
    let ((x, matrix), (y, vector)) = (watch.tensor(&[rows, 40])?, watch.tensor(&[rows])?);
    let (time, (xtx, xty)) =
        watch.time(|| Ok((linalg::matmul_tn(&matrix, &matrix)?, linalg::matmul_tn(&matrix, &vector)?)))?;
    watch.check(&xtx.to_vec()?, |at| Expected::sum(matmul_terms(&x, &x, [40, rows, 40], [true, false], at)))?;
    watch
        .check(&xty.to_vec()?, |at| Expected::sum(matmul_terms(&x, &y, [40, rows, 1], [true, false], at)))
        .map(|()| time)
}

fn matmul(watch: &mut Stopwatch, n: usize, transposed: [bool; 2]) -> Result<f64> {
    let ((a, left), (b, right)) = (watch.tensor(&[n, n])?, watch.tensor(&[n, n])?);
    let options = Matmul::new().transpose_a(transposed[0]).transpose_b(transposed[1]);
    watch.time_and_check(
        || linalg::matmul(&left, &right, &options),
        |at| Expected::sum(matmul_terms(&a, &b, [n; 3], transposed, at)),
    )
}

fn dense(watch: &mut Stopwatch) -> Result<f64> {
    let sizes @ [rows, depth, outputs] = [917_504, 256, 256];
    let ((x, input), (w, transform)) = (watch.tensor(&[rows, depth])?, watch.tensor(&[depth + 1, outputs])?);
    let expected = |at| {
        Expected::sum(matmul_terms(&x, &w, sizes, [false; 2], at).chain([w[depth * outputs + at % outputs].into()]))
    };
    watch.time_and_check(|| linalg::dense(&input, &transform), expected)
}

fn average(watch: &mut Stopwatch) -> Result<f64> {
    let layer = Conv::same([4_096, 1, 96, 96], [1, 1, 13, 13]);
    let ((x, images), (w, window)) = (watch.tensor(&layer.input)?, watch.tensor(&[13, 13])?);
    watch.time_and_check(|| contrast::average(&images, &window), |at| Expected::sum(layer.terms(&x, &w, at)))
}

fn lorentz(watch: &mut Stopwatch, lines: usize, points: usize) -> Result<f64> {
    let mut uniform = |low: f64, high: f64| low + (high - low) * watch.rng.f64();
    let drawn: Vec<_> =
        (0..lines).map(|_| (uniform(100.0, 2_000.0), uniform(0.005, 0.1), 10f64.powf(uniform(-27.0, -18.0)))).collect();
    let lines: Vec<Line> =
        drawn.iter().map(|&(centre, width, strength)| Line::lorentz(centre, width, strength)).collect();
    let points: Vec<f64> = (0..points).map(|at| 100.0 + 1_900.0 * at as f64 / (points - 1) as f64).collect();
    let (time, sums) = watch.time(|| line_sum(&watch.gpu, &lines, &points))?;
    let exact = |at: usize| {
        drawn.iter().map(|&(centre, width, strength)| strength * reference::lorentz(points[at] - centre, width)).sum()
    };
    watch.check(&sums, |at| Expected { value: exact(at), tolerance: 1e-5 * exact(at) }).map(|()| time)
}

fn collatz_counts(watch: &mut Stopwatch) -> Result<f64> {
    let gpu = watch.gpu.clone();
    watch.time_and_check(
        || collatz::steps_in(&gpu, 1..=2_000_000),
        |at| Expected::exactly(reference::collatz_steps(at as u64 + 1)),
    )
}

fn collatz_survey(watch: &mut Stopwatch) -> Result<f64> {
    let (time, survey) = watch.time(|| collatz::survey(&watch.gpu, 1..=1_000_000_000))?;
    ensure!(
        (survey.longest_start, survey.longest_steps, survey.total_steps) == (670_617_279, 986, 203_234_783_374),
        "{survey:?} is not the known record"
    );
    Ok(time)
}

fn affine(watch: &mut Stopwatch) -> Result<f64> {
    let (y, input) = watch.tensor(&[1 << 28])?;
    watch.time_and_check(
        || elementwise::affine(&input, [0.5, 3.0, 0.25]),
        |at| Expected { value: 0.25 - f64::from(y[at]) / 3.0, tolerance: DIVISION },
    )
}

fn gather(watch: &mut Stopwatch) -> Result<f64> {
    let (values, on_gpu) = watch.tensor(&[1 << 28])?;
    let indices: Vec<u32> = (0..values.len()).map(|_| watch.rng.u32(..) >> 4).collect();
    let positions = watch.gpu.tensor(&indices, [indices.len()])?;
    watch.time_and_check(
        || elementwise::gather(&on_gpu, &positions),
        |at| Expected::exactly(values[indices[at] as usize]),
    )
}

fn own_kernel(watch: &mut Stopwatch) -> Result<f64> {
    const N: usize = 2_048;
    let ((a, left), (b, right)) = (watch.tensor(&[N, N])?, watch.tensor(&[N, N])?);
    let mut time_with = |checks| {
        let kernel =
            watch.gpu.kernel_with(include_str!("looped_matmul.wgsl"), &KernelOptions::new().run_time_checks(checks))?;
        let mut output = watch.gpu.zeros::<f32>([N, N])?;
        let workgroups = [N as u32 / 64, N as u32 / 64, 1];
        let (time, _) = watch.time(|| {
            kernel
                .uniform("n", &(N as u32))
                .bind("a", &left)
                .bind("b", &right)
                .bind("c", &mut output)
                .dispatch_workgroups(workgroups)
        })?;
        watch.check(&output.to_vec()?, |at| Expected::sum(matmul_terms(&a, &b, [N; 3], [false; 2], at))).map(|()| time)
    };
    let (ours, checked) = (time_with(RunTimeChecks::default())?, time_with(RunTimeChecks::All)?);
    watch.peers.insert("wgpu's default checks", checked);
    Ok(ours)
}
