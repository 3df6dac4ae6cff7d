//! Plans of every kernel at many shapes, for the checker to prove with no GPU.

mod longest;
mod products;

pub use longest::longest_samples;
pub use products::{random_samples, tuning_samples};

use crate::collatz::{self, Job};
use crate::contrast::normalise::{self, Stage};
use crate::conv::{self, Conv2d};
use crate::epilogue::Epilogue;
use crate::linalg::gemv::{self, Layout};
use crate::linalg::sizes::Sizes;
use crate::linalg::{Matmul, gram, thin};
use crate::pool::{self, Pool2d};
use crate::random::{self, Distribution};
use crate::spectrum::sum::{self, Kind};
use crate::tune::{self, Tunable};
use crate::{Result, contrast, elementwise};
use wgsure_runtime::Profile;
use wgsure_runtime::plan::{Plan, Rehearsal};

/// A plan with the lengths of its buffers, in 32-bit words.
pub struct Sample {
    /// The operation.
    pub family: &'static str,
    /// Its sizes, in words.
    pub shape: String,
    plan: Plan,
    inputs: Vec<usize>,
    output: usize,
}

impl Sample {
    /// The bytes of its scratch memory, and those of its inputs and output.
    pub fn memory(&self) -> [u64; 2] {
        [
            self.plan.scratch_bytes(),
            4 * (self.inputs.iter().sum::<usize>() + self.output) as u64,
        ]
    }

    /// Its dispatches.
    pub fn rehearse(&self, profile: &Profile) -> Result<Vec<Rehearsal>> {
        let inputs: Vec<u64> = self.inputs.iter().map(|&words| 4 * words as u64).collect();
        self.plan.rehearse(profile, &inputs, 4 * self.output as u64)
    }
}

struct Sweep<'a> {
    profile: &'a Profile,
    /// Multiplies one size of each sample.
    scale: usize,
    samples: Vec<Sample>,
}

/// At a `scale` of 1 the samples are small enough to interpret; up to 1,000 they fit in any device's buffers.
pub fn samples(profile: &Profile, scale: usize) -> Result<Vec<Sample>> {
    let mut sweep = Sweep {
        profile,
        scale,
        samples: Vec::new(),
    };
    sweep.conv2d()?;
    sweep.gemv();
    sweep.matmul()?;
    sweep.contrast()?;
    sweep.collatz();
    sweep.line_sum();
    sweep.windows()?;
    sweep.elementwise();
    Ok(sweep.samples)
}

fn product(shape: &[usize]) -> usize {
    shape.iter().product()
}

impl Sweep<'_> {
    fn add(
        &mut self,
        family: &'static str,
        shape: String,
        plan: Plan,
        inputs: &[usize],
        output: usize,
    ) {
        self.samples.push(Sample {
            family,
            shape,
            plan,
            inputs: inputs.into(),
            output,
        });
    }

    fn conv2d(&mut self) -> Result<()> {
        let plain = Conv2d::new();
        let cases = [
            ([8, 32, 32], [24, 8, 1, 1], plain),
            ([3, 35, 35], [53, 3, 1, 1], plain),
            ([5, 7, 7], [9, 5, 1, 1], plain),
            ([6, 14, 14], [6, 1, 3, 3], plain.groups(6).padding([1, 1])),
            (
                [3, 19, 10],
                [6, 1, 5, 3],
                plain
                    .groups(3)
                    .stride([2, 3])
                    .dilation([2, 1])
                    .padding([3, 0]),
            ),
            ([8, 8, 8], [64, 8, 3, 3], plain.padding([1, 1])),
            ([17, 3, 8], [250, 17, 3, 3], plain.padding([1, 1])),
            (
                [3, 15, 13],
                [130, 3, 7, 7],
                plain.stride([2, 2]).padding([3, 3]),
            ),
            (
                [40, 7, 7],
                [18, 20, 3, 2],
                plain.groups(2).dilation([1, 2]).padding([1, 1]),
            ),
            ([300, 1, 1], [10, 300, 1, 1], plain),
            ([70, 6, 5], [3, 70, 3, 3], plain.padding([2, 0])),
            ([0, 4, 4], [3, 0, 1, 1], plain),
        ];
        for (at, ([channels, height, width], weights, options)) in cases.into_iter().enumerate() {
            let input = [self.scale, channels, height, width];
            let geometry = options.geometry(input, weights)?;
            let plan = conv::plan::conv2d(
                self.profile,
                &geometry,
                &conv::epilogue(&geometry, true, at % 2 == 1, Some((0.0, 6.0))),
            );
            let inputs = [
                product(&input),
                product(&weights),
                weights[0],
                geometry.outputs(),
            ];
            self.add(
                "conv2d_clip",
                format!("{input:?} * {weights:?}"),
                plan,
                &inputs,
                geometry.outputs(),
            );
        }
        Ok(())
    }

    fn gemv(&mut self) {
        for (rows, columns, stride) in [
            (1, 1, 1),
            (101, 40, 40),
            (37, 30, 33),
            (3, 4100, 4104),
            (2, 9001, 9001),
        ] {
            for is_transposed in [false, true] {
                let rows = rows * self.scale;
                let epilogue = Epilogue {
                    beta: (rows % 2) as f32,
                    ..Epilogue::default()
                };
                let plan = gemv::plan(
                    self.profile,
                    Layout {
                        rows,
                        columns,
                        stride,
                    },
                    is_transposed,
                    &epilogue,
                );
                let [x, y] = if is_transposed {
                    [rows, columns]
                } else {
                    [columns, rows]
                };
                self.add(
                    "gemv",
                    format!("{rows} x {columns}, transposed: {is_transposed}"),
                    plan,
                    &[(rows - 1) * stride + columns, x],
                    y,
                );
            }
        }
    }

    fn matmul(&mut self) -> Result<()> {
        let (scale, tn) = (self.scale, Matmul::new().transpose_a(true));
        let cases: [(&[usize], &[usize], _); 10] = [
            (
                &[250 * scale, 136],
                &[136, 128],
                Matmul::new().split_f16(true),
            ),
            (
                &[129, 128],
                &[253 * scale, 129],
                tn.transpose_b(true).split_f16(true),
            ),
            (&[300 * scale, 40], &[300 * scale, 40], tn),
            (&[500 * scale, 7], &[500 * scale, 13], tn),
            (&[260 * scale, 64], &[260 * scale, 8], tn),
            (&[128 * scale, 20], &[20, 128], Matmul::new()),
            (&[33, 67 * scale], &[33, 131], tn),
            (
                &[2 * scale, 9, 17],
                &[12, 17],
                Matmul::new().transpose_b(true),
            ),
            (&[scale, 5, 20], &[scale, 6, 5], tn.transpose_b(true)),
            (&[5, 400 * scale], &[400 * scale, 68], Matmul::new()),
        ];
        for (at, (a, b, options)) in cases.into_iter().enumerate() {
            let sizes = Sizes {
                is_gram: a == b,
                ..options.sizes(a, b)?
            };
            let bias = (at % 2 == 1).then(|| sizes.bias());
            let plan = sizes.plan(
                self.profile,
                &Epilogue {
                    bias,
                    beta: (at % 3) as f32,
                    ..Epilogue::default()
                },
            );
            self.add(
                "matmul",
                format!("{a:?} by {b:?}"),
                plan,
                &[product(a), product(b), sizes.columns],
                product(&sizes.output_shape()),
            );
        }
        for shape @ [rows, columns] in [[300 * scale, 40], [257 * scale, 13], [256 * scale, 2]] {
            let sizes = Sizes {
                is_gram: true,
                ..tn.sizes(&shape, &shape)?
            };
            let plan = thin::plan(
                self.profile,
                &sizes,
                &Epilogue::default().for_terms_from(rows % 2),
                true,
            );
            self.add(
                "normal_equations",
                format!("{shape:?}"),
                plan,
                &[rows * columns, rows, columns],
                columns * columns,
            );
        }
        for (rows, columns) in [(3 * scale, 2), (300 * scale, 11)] {
            let (plan, splits) = gram::plan(self.profile, rows, columns);
            self.add(
                "lstsq",
                format!("{rows} x {columns}"),
                plan,
                &[2 * rows * columns],
                splits * columns * columns * gram::PAIR_WORDS,
            );
        }
        Ok(())
    }

    fn contrast(&mut self) -> Result<()> {
        for ([height, width], window) in [
            ([40, 96], [13, 13]),
            ([5, 101], [3, 1]),
            ([17, 9], [21, 33]),
            ([6, 7], [5, 41]),
        ] {
            let shape = [self.scale, height, width];
            let plan = contrast::geometry(shape, window)?
                .map(|geometry| contrast::plan(self.profile, &geometry))
                .unwrap_or_default();
            self.add(
                "contrast",
                format!("{shape:?} under {window:?}"),
                plan,
                &[product(&shape), product(&window)],
                product(&shape),
            );
        }
        Ok(())
    }

    fn windows(&mut self) -> Result<()> {
        let input @ [images, maps, height, width] = [self.scale, 3, 9, 12];
        let (length, pixels) = (product(&input), height * width);
        let geometry = Conv2d::new().geometry(input, [4, maps, 5, 3])?;
        self.add(
            "conv2d_connected",
            format!("{input:?}"),
            conv::connected::plan(self.profile, &geometry, 100),
            &[length, 100, 4, 4 * maps],
            geometry.outputs(),
        );
        self.add(
            "convolve_u32",
            format!("{} x 9", 20 * images),
            conv::integer::plan(self.profile, [20 * images, 9], [3, 2]),
            &[(20 * images + 2) * 10, 6],
            180 * images,
        );
        for (windows, is_max) in [
            (Pool2d::new([3, 3]).stride([2, 2]).padding([1, 1]), true),
            (Pool2d::new([height, width]), false),
        ] {
            self.pool(input, windows, is_max)?;
        }
        for floor in [None, Some(1.0)] {
            for (stage, output) in [
                (Stage::AcrossMaps, images * pixels),
                (Stage::Normalise, length),
            ] {
                let plan = normalise::plan(self.profile, stage, [images, maps, pixels], floor);
                self.add(
                    "normalise",
                    format!("{input:?}"),
                    plan,
                    &[length, images * pixels, pixels],
                    output,
                );
            }
        }
        Ok(())
    }

    fn pool(&mut self, input: [usize; 4], windows: Pool2d, is_max: bool) -> Result<()> {
        let geometry = windows.geometry(input)?;
        let plan = pool::plan(self.profile, &geometry, is_max);
        self.add(
            "pool",
            format!("{input:?}, {windows:?}"),
            plan,
            &[product(&input)],
            geometry.outputs(),
        );
        Ok(())
    }

    fn elementwise(&mut self) {
        for (length, words) in [(301 * self.scale, 1), (2_048 * self.scale, 2)] {
            self.add(
                "autotune",
                length.to_string(),
                tune::comparison(length),
                &[length],
                length,
            );
            self.add(
                "affine",
                length.to_string(),
                elementwise::affine_plan(length, [1.0; 3]),
                &[length],
                length,
            );
            self.add(
                "gather",
                length.to_string(),
                elementwise::gather_plan(99, 11..88, length, words),
                &[77 * words, length],
                length * words,
            );
        }
        for distribution in [
            Distribution::Bits,
            Distribution::Uniform,
            Distribution::Normal,
        ] {
            let count = 1_027 * self.scale;
            self.add(
                "random",
                format!("{count}, {distribution:?}"),
                random::plan(0, count, 1, distribution),
                &[],
                count,
            );
        }
    }

    fn collatz(&mut self) {
        for (job, first) in [
            (Job::List, 0),
            (Job::Range, 1),
            (Job::Range, 1 << 40),
            (Job::Survey, 1),
            (Job::Survey, 1 << 60),
        ] {
            let count = 1_500 * self.scale;
            let (plan, part) = collatz::plan(self.profile, job, first, count);
            let output = if job == Job::Survey {
                2 * count.div_ceil(part)
            } else {
                count
            };
            self.add(
                "collatz",
                format!("{job:?} of {count} from {first}"),
                plan,
                &[collatz::TABLES.len(), 2 * count],
                output,
            );
        }
    }

    fn line_sum(&mut self) {
        for (each, is_voigt, has_wing, blocks) in [
            (16, false, false, 2),
            (1, false, true, 3),
            (8, false, false, 1),
            (4, true, true, 1),
            (1, true, false, 2),
        ] {
            let kind = Kind {
                points: each,
                is_voigt,
                has_wing,
                shares_division: !has_wing,
            };
            let (points, lines) = (131 * self.scale, blocks * sum::BLOCK);
            let plan = sum::plan(self.profile, kind, points, lines);
            self.add(
                "line_sum",
                format!("{lines} lines at {points} points, {kind:?}"),
                plan,
                &[2 * points, 4 * lines, 3 * lines],
                points,
            );
        }
    }
}
