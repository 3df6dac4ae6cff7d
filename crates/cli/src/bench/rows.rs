//! The work that is timed. `benches/peers.py` does the same under the same ids.

use super::filler::MULTIPLY_ADDS;
use super::stopwatch::Stopwatch;
use crate::network::Network;
use crate::reference::{self, Conv, DIVISION, Expected, coordinates, matmul_terms};
use anyhow::{Result, ensure};
use wgsure::internal::profile;
use wgsure::linalg::{self, Gemv, Matmul};
use wgsure::spectrum::{Line, line_sum};
use wgsure::{Gpu, KernelOptions, RunTimeChecks, collatz, contrast, conv, elementwise};

#[derive(Clone, Copy)]
pub struct Row {
    pub id: &'static str,
    pub work: &'static str,
    pub time: fn(&mut Stopwatch) -> Result<f64>,
    pub is_small: bool,
}

const fn row(id: &'static str, work: &'static str, time: fn(&mut Stopwatch) -> Result<f64>) -> Row {
    Row {
        id,
        work,
        time,
        is_small: false,
    }
}

const fn small(
    id: &'static str,
    work: &'static str,
    time: fn(&mut Stopwatch) -> Result<f64>,
) -> Row {
    Row {
        is_small: true,
        ..row(id, work, time)
    }
}

pub const ALL: [Row; 29] = [
    row("limit-copy", "the device's limit: a copy of 1 GiB", copy),
    row(
        "limit-fp32",
        "the device's limit: multiply-adds",
        multiply_adds,
    ),
    small(
        "conv-pointwise-1",
        "conv2d_clip 1x1, 24 to 144 at 56x56, batch 1",
        |watch| conv2d(watch, [1, 24], [144, 24, 1, 1]),
    ),
    row(
        "conv-pointwise-64",
        "conv2d_clip 1x1, 24 to 144 at 56x56, batch 64",
        |watch| conv2d(watch, [64, 24], [144, 24, 1, 1]),
    ),
    row(
        "conv-depthwise-64",
        "conv2d_clip 3x3 depthwise, 144 at 56x56, batch 64",
        |watch| conv2d(watch, [64, 144], [144, 1, 3, 3]),
    ),
    row(
        "conv-3x3-64",
        "conv2d_clip 3x3, 64 to 64 at 56x56, batch 64",
        |watch| conv2d(watch, [64, 64], [64, 64, 3, 3]),
    ),
    small("mobilenet-1", "MobileNetV2, batch 1", |watch| {
        network(watch, Network::seeded_mobilenet_v2, 1)
    }),
    row("mobilenet-64", "MobileNetV2, batch 64", |watch| {
        network(watch, Network::seeded_mobilenet_v2, 64)
    }),
    small("resnet-1", "ResNet-18, batch 1", |watch| {
        network(watch, Network::seeded_resnet18, 1)
    }),
    row("resnet-64", "ResNet-18, batch 64", |watch| {
        network(watch, Network::seeded_resnet18, 64)
    }),
    row("gemv-n", "gemv, 16384 x 16384", |watch| gemv(watch, false)),
    row("gemv-t", "gemv, 16384 x 16384, transposed", |watch| {
        gemv(watch, true)
    }),
    small("normal-100k", "XᵀX and Xᵀy, 100000 x 40", |watch| {
        normal_equations(watch, 100_000)
    }),
    row("normal-10m", "XᵀX and Xᵀy, 10M x 40", |watch| {
        normal_equations(watch, 10_000_000)
    }),
    row("matmul-nn", "matmul 4096³", |watch| {
        matmul(watch, 4_096, [false, false])
    }),
    row("matmul-tn", "matmul 4096³, AᵀB", |watch| {
        matmul(watch, 4_096, [true, false])
    }),
    row("matmul-nt", "matmul 4096³, ABᵀ", |watch| {
        matmul(watch, 4_096, [false, true])
    }),
    row("matmul-split", "matmul 4096³ on matrix units", split_matmul),
    small("matmul-1000", "matmul 1000³", |watch| {
        matmul(watch, 1_000, [false, false])
    }),
    row("matmul-4097", "matmul 4097³", |watch| {
        matmul(watch, 4_097, [false, false])
    }),
    row("dense", "dense with bias, 917504 x 256 by 256 x 256", dense),
    row(
        "contrast",
        "local-contrast average 13x13, 4096 x 96x96",
        average,
    ),
    small(
        "lorentz-small",
        "Lorentz sum, 14479 lines x 1901 points",
        |watch| lorentz(watch, 14_479, 1_901),
    ),
    row(
        "lorentz-large",
        "Lorentz sum, 100k lines x 1M points",
        |watch| lorentz(watch, 100_000, 1_000_000),
    ),
    small("collatz-2m", "Collatz counts, 2M starts", collatz_counts),
    row(
        "collatz-1e9",
        "Collatz longest and total, 1e9 starts",
        collatz_survey,
    ),
    row("affine", "affine map, 1 GiB", affine),
    row("gather", "gather at random, 1 GiB", gather),
    row("own-kernel", "a user's looped matmul, 2048³", own_kernel),
];

fn copy(watch: &mut Stopwatch) -> Result<f64> {
    const COPY: &str = "
        @group(0) @binding(0) var<storage> source: array<vec4f>;
        @group(0) @binding(1) var<storage, read_write> copy: array<vec4f>;
        @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
            copy[id.y * 65536u + id.x] = source[id.y * 65536u + id.x];
        }";
    let length = (1 << 28).min(watch.gpu.info().max_binding_bytes as usize / 4) >> 18 << 18;
    let ((values, source), mut copy) =
        (watch.tensor(&[length])?, watch.gpu.zeros::<f32>([length])?);
    let (kernel, workgroups) = (watch.gpu.kernel(COPY)?, [256, length as u32 >> 18, 1]);
    watch.cost = Some([0, 8 * length]);
    let (time, ()) = watch.time(|| {
        kernel
            .bind("source", &source)
            .bind("copy", &mut copy)
            .dispatch_workgroups(workgroups)
            .map(drop)
    })?;
    watch
        .check(&copy.to_vec()?, |at| Expected::exactly(values[at]))
        .map(|()| time)
}

fn multiply_adds(watch: &mut Stopwatch) -> Result<f64> {
    const INVOCATIONS: usize = 1 << 20;
    let (kernel, (values, mut on_gpu)) = (
        watch.gpu.kernel(MULTIPLY_ADDS)?,
        watch.tensor(&[4 * INVOCATIONS])?,
    );
    watch.cost = Some([2 * INVOCATIONS * 256 * 16 * 16, 0]);
    let workgroups = [INVOCATIONS as u32 / 256, 1, 1];
    let (time, ()) = watch.time(|| {
        kernel
            .bind("values", &mut on_gpu)
            .dispatch_workgroups(workgroups)
            .map(drop)
    })?;
    // Each call may round a value a little further off.
    watch
        .check(&on_gpu.to_vec()?, |at| {
            Expected::within(values[at].into(), 1e-3)
        })
        .map(|()| time)
}

/// The cost of a sum of `terms` products for each of `outputs`, from `inputs` floats.
fn sums(inputs: usize, outputs: usize, terms: usize) -> Option<[usize; 2]> {
    Some([2 * outputs * terms, 4 * (inputs + outputs)])
}

fn network(
    watch: &mut Stopwatch,
    build: fn(&Gpu) -> wgsure::Result<Network>,
    images: usize,
) -> Result<f64> {
    const SIDE: usize = 224;
    let (network, (pixels, input)) = (build(&watch.gpu)?, watch.tensor(&[images, 3, SIDE, SIDE])?);
    watch.cost = Some([2 * images * network.multiply_adds(SIDE), 4 * pixels.len()]);
    let (time, logits) = watch.time(|| network.logits(input.reshape(input.shape())?))?;
    let expected = network.logits_on_host(&pixels[(images - 1) * 3 * SIDE * SIDE..], SIDE)?;
    let tolerance = 1e-5
        * expected
            .iter()
            .fold(0.0, |most, logit| logit.abs().max(most));
    let of_last_image = &logits.to_vec()?[(images - 1) * expected.len()..];
    watch
        .check(of_last_image, |at| {
            Expected::within(expected[at], tolerance)
        })
        .map(|()| time)
}

fn conv2d(
    watch: &mut Stopwatch,
    [images, channels]: [usize; 2],
    weights: [usize; 4],
) -> Result<f64> {
    let layer = Conv::same([images, channels, 56, 56], weights);
    let ((x, input), (w, weights), (b, bias)) = (
        watch.tensor(&layer.input)?,
        watch.tensor(&weights)?,
        watch.tensor(&weights[..1])?,
    );
    watch.cost = sums(
        x.len() + w.len(),
        layer.output().iter().product(),
        w.len() / b.len(),
    );
    let expected = |at| {
        Expected::sum(
            layer
                .terms(&x, &w, at)
                .chain([b[coordinates(at, layer.output())[1]].into()]),
        )
        .clipped([0.0, 6.0])
    };
    watch.time_and_check(
        || {
            conv::conv2d_clip(
                &input,
                &weights,
                &layer.options().bias(&bias).clip(0.0, 6.0),
            )
        },
        expected,
    )
}

fn gemv(watch: &mut Stopwatch, is_transposed: bool) -> Result<f64> {
    const N: usize = 16_384;
    let ((a, matrix), (x, vector)) = (watch.tensor(&[N, N])?, watch.tensor(&[N])?);
    watch.cost = sums(a.len() + N, N, N);
    let expected = |at| Expected::sum(matmul_terms(&a, &x, [N, N, 1], [is_transposed, false], at));
    watch.time_and_check(
        || linalg::gemv(&matrix, &vector, &Gemv::new().transpose(is_transposed)),
        expected,
    )
}

fn normal_equations(watch: &mut Stopwatch, rows: usize) -> Result<f64> {
    let ((x, matrix), (y, vector)) = (watch.tensor(&[rows, 40])?, watch.tensor(&[rows])?);
    watch.cost = sums(x.len() + rows, 40 * 41 / 2 + 40, rows);
    let (time, (xtx, xty)) = watch.time(|| linalg::normal_equations(&matrix, &vector))?;
    watch.check(&xtx.to_vec()?, |at| {
        Expected::sum(matmul_terms(&x, &x, [40, rows, 40], [true, false], at))
    })?;
    watch
        .check(&xty.to_vec()?, |at| {
            Expected::sum(matmul_terms(&x, &y, [40, rows, 1], [true, false], at))
        })
        .map(|()| time)
}

fn split_matmul(watch: &mut Stopwatch) -> Result<f64> {
    if profile(&watch.gpu).cooperative_side.is_none() {
        return Err(wgsure::Error::Unsupported(
            "this device has no matrix units that wgsure can use".into(),
        )
        .into());
    }
    product(watch, 4_096, [false; 2], Matmul::new().split_f16(true))
}

fn matmul(watch: &mut Stopwatch, n: usize, transposed: [bool; 2]) -> Result<f64> {
    product(watch, n, transposed, Matmul::new())
}

fn product(watch: &mut Stopwatch, n: usize, transposed: [bool; 2], options: Matmul) -> Result<f64> {
    watch.cost = sums(2 * n * n, n * n, n);
    let ((a, left), (b, right)) = (watch.tensor(&[n, n])?, watch.tensor(&[n, n])?);
    let options = options
        .transpose_a(transposed[0])
        .transpose_b(transposed[1]);
    watch.time_and_check(
        || linalg::matmul(&left, &right, &options),
        |at| Expected::sum(matmul_terms(&a, &b, [n; 3], transposed, at)),
    )
}

fn dense(watch: &mut Stopwatch) -> Result<f64> {
    let sizes @ [rows, depth, outputs] = [917_504, 256, 256];
    let ((x, input), (w, transform)) = (
        watch.tensor(&[rows, depth])?,
        watch.tensor(&[depth + 1, outputs])?,
    );
    watch.cost = sums(x.len() + w.len(), rows * outputs, depth);
    let expected = |at| {
        Expected::sum(
            matmul_terms(&x, &w, sizes, [false; 2], at)
                .chain([w[depth * outputs + at % outputs].into()]),
        )
    };
    watch.time_and_check(|| linalg::dense(&input, &transform), expected)
}

fn average(watch: &mut Stopwatch) -> Result<f64> {
    let layer = Conv::same([4_096, 1, 96, 96], [1, 1, 13, 13]);
    let ((x, images), (w, window)) = (watch.tensor(&layer.input)?, watch.tensor(&[13, 13])?);
    watch.cost = sums(x.len(), x.len(), w.len());
    watch.time_and_check(
        || contrast::average(&images, &window),
        |at| Expected::sum(layer.terms(&x, &w, at)),
    )
}

fn lorentz(watch: &mut Stopwatch, lines: usize, points: usize) -> Result<f64> {
    let mut uniform = |low: f64, high: f64| low + (high - low) * watch.rng.f64();
    let drawn: Vec<_> = (0..lines)
        .map(|_| {
            (
                uniform(100.0, 2_000.0),
                uniform(0.005, 0.1),
                10f64.powf(uniform(-27.0, -18.0)),
            )
        })
        .collect();
    let lines: Vec<Line> = drawn
        .iter()
        .map(|&(centre, width, strength)| Line::lorentz(centre, width, strength))
        .collect();
    let points: Vec<f64> = (0..points)
        .map(|at| 100.0 + 1_900.0 * at as f64 / (points - 1) as f64)
        .collect();
    // A term of the formula is a difference, a multiply-add, a division and a sum.
    watch.cost = Some([5 * lines.len() * points.len(), 0]);
    let gpu = watch.gpu.clone();
    let (time, sums) = watch.time(|| line_sum(&gpu, &lines, &points))?;
    let exact = |at: usize| {
        drawn
            .iter()
            .map(|&(centre, width, strength)| {
                strength * reference::lorentz(points[at] - centre, width)
            })
            .sum()
    };
    watch
        .check(&sums, |at| Expected::within(exact(at), 1e-5 * exact(at)))
        .map(|()| time)
}

fn collatz_counts(watch: &mut Stopwatch) -> Result<f64> {
    let gpu = watch.gpu.clone();
    watch.time_and_check(
        || collatz::steps_in(&gpu, 1..=2_000_000),
        |at| Expected::exactly(reference::collatz_steps(at as u64 + 1)),
    )
}

fn collatz_survey(watch: &mut Stopwatch) -> Result<f64> {
    let gpu = watch.gpu.clone();
    let (time, survey) = watch.time(|| collatz::survey(&gpu, 1..=1_000_000_000))?;
    ensure!(
        (
            survey.longest_start,
            survey.longest_steps,
            survey.total_steps
        ) == (670_617_279, 986, 203_234_783_374),
        "{survey:?} is not the known record"
    );
    Ok(time)
}

fn affine(watch: &mut Stopwatch) -> Result<f64> {
    let (y, input) = watch.tensor(&[1 << 28])?;
    watch.cost = sums(y.len(), y.len(), 1);
    watch.time_and_check(
        || elementwise::affine(&input, [0.5, 3.0, 0.25]),
        |at| Expected::within(0.25 - f64::from(y[at]) / 3.0, DIVISION),
    )
}

fn gather(watch: &mut Stopwatch) -> Result<f64> {
    let (values, on_gpu) = watch.tensor(&[1 << 28])?;
    let indices: Vec<u32> = (0..values.len()).map(|_| watch.rng.u32(..) >> 4).collect();
    watch.cost = sums(2 * values.len(), values.len(), 0);
    let positions = watch.gpu.tensor(&indices, [indices.len()])?;
    watch.time_and_check(
        || elementwise::gather(&on_gpu, &positions),
        |at| Expected::exactly(values[indices[at] as usize]),
    )
}

fn own_kernel(watch: &mut Stopwatch) -> Result<f64> {
    const N: usize = 2_048;
    let ((a, left), (b, right)) = (watch.tensor(&[N, N])?, watch.tensor(&[N, N])?);
    watch.cost = sums(2 * N * N, N * N, N);
    let mut time_with = |checks| {
        let kernel = watch.gpu.kernel_with(
            include_str!("looped_matmul.wgsl"),
            &KernelOptions::new().run_time_checks(checks),
        )?;
        let mut output = watch.gpu.zeros::<f32>([N, N])?;
        let workgroups = [N as u32 / 64, N as u32 / 64, 1];
        let (time, _) = watch.time(|| {
            kernel
                .uniform("n", &(N as u32))
                .bind("a", &left)
                .bind("b", &right)
                .bind("c", &mut output)
                .dispatch_workgroups(workgroups)
                .map(drop)
        })?;
        watch
            .check(&output.to_vec()?, |at| {
                Expected::sum(matmul_terms(&a, &b, [N; 3], [false; 2], at))
            })
            .map(|()| time)
    };
    let (ours, checked) = (
        time_with(RunTimeChecks::default())?,
        time_with(RunTimeChecks::All)?,
    );
    watch.peers.insert("wgpu's default checks", checked);
    Ok(ours)
}
