//! The operation that carries out the tasks of a sum. Its tables are random here, so the lines are
//! not smooth on their boxes, and the reference interpolates as well.

use super::LORENTZ_ERROR;
use super::words::{exponent_of, extended, float, position, scaled_as};
use crate::reference::{Expected, VOIGT_ERROR, lorentz, voigt};
use crate::{Case, Conformance, Draw, Input, Operands};
use std::f64::consts::{FRAC_1_SQRT_2, PI};
use wgsure::spectrum::LineSumOp;

/// The lines of a block, and the places at which a task samples them.
const BLOCK: usize = 16;
const SAMPLES: usize = 16;
/// The points of the smallest boxes.
const LEAF: usize = 64;

#[derive(Clone, Copy)]
struct Sizes {
    points: usize,
    blocks: usize,
    tasks: usize,
    bundles: usize,
}

fn leaves(points: usize) -> usize {
    points.div_ceil(LEAF).next_power_of_two()
}

/// Returns `count` runs of up to `longest` of some `rows`.
fn runs(count: usize, rows: usize, longest: usize) -> Input {
    let longest = longest.min(rows);
    Input::made(&[count, 2], move |index, rng| match index % 2 {
        0 => rng.usize(..=rows - longest) as u32,
        _ => rng.usize(..=longest) as u32,
    })
}

/// Returns a case whose points lie four quanta apart, and whose lines are 16 to 80 quanta wide. No
/// f32 can hold their heights.
fn case(is_voigt: bool, sizes: Sizes) -> Case {
    let Sizes {
        points,
        blocks,
        tasks,
        bundles,
    } = sizes;
    let end = points as u32;
    let positions = Input::made(&[points, 2], |index, rng| match index % 2 {
        0 => 4 * (index / 2) as u32,
        _ => (rng.f32() - 0.5).to_bits(),
    });
    let lines = Input::made(&[blocks * BLOCK, 8], move |index, rng| match index % 8 {
        0 => rng.u32(..4 * end),
        1 => (rng.f32() - 0.5).to_bits(),
        2 => (16.0 + 64.0 * rng.f32()).recip().to_bits(),
        3 => (0.5 + 2.0 * rng.f32()).to_bits(),
        4 => (1.0 + rng.f32()).to_bits(),
        5 => rng.i32(-322..-318) as u32,
        6 => rng.u32(..=end / 4),
        _ => rng.u32(end / 2..=end),
    });
    let task_blocks = blocks.min(3);
    let task_table = Input::made(&[tasks, 4], move |index, rng| match index % 4 {
        0 => rng.u32(..end),
        1 if rng.bool() => 0,
        1 => rng.u32(1..=end),
        2 => rng.usize(..=blocks - task_blocks) as u32,
        _ => rng.usize(1..=task_blocks) as u32,
    });
    let slots = 2 * leaves(points) + points.div_ceil(SAMPLES);
    let inputs = [
        positions,
        lines,
        task_table,
        runs(bundles, tasks, 9),
        runs(slots, bundles, 5),
    ];
    Case::new(LineSumOp { is_voigt }, inputs).giving(&[points, 2])
}

/// The operands, as the reference reads them.
struct Tables<'a> {
    is_voigt: bool,
    points: Vec<f64>,
    lines: &'a [[u32; 8]],
}

impl Tables<'_> {
    fn place(&self, point: usize) -> f64 {
        self.points[point.min(self.points.len() - 1)]
    }

    fn sample(&self, task: [u32; 4], sample: usize) -> f64 {
        let [first_point, box_points, first_block, blocks] = task.map(|word| word as usize);
        let mut point = first_point;
        let mut place = self.place(point);
        if box_points == 0 {
            point = (point + sample).min(self.points.len() - 1);
            place = self.place(point);
        } else {
            place += node(sample) * (self.place(point + box_points - 1) - place);
        }
        let mut sum = 0.0;
        for line in &self.lines[first_block * BLOCK..][..blocks * BLOCK] {
            let [
                whole,
                fraction,
                inverse_width,
                damping,
                mantissa,
                exponent,
                first,
                end,
            ] = *line;
            if !(first..end).contains(&(point as u32)) {
                continue;
            }
            // The kernel's shapes are `1 / (1 + x²)` and the Voigt function, whose areas are π and
            // √π.
            let x = (place - position(whole, fraction)) * float(inverse_width);
            let shape = if self.is_voigt {
                PI.sqrt() * voigt(x, float(damping), FRAC_1_SQRT_2)
            } else {
                PI * lorentz(x, 1.0)
            };
            sum += extended(mantissa, exponent) * shape;
        }
        sum
    }
}

/// Returns where a node of a box lies, as a share of its width.
fn node(number: usize) -> f64 {
    (1.0 - (PI * number as f64 / (SAMPLES - 1) as f64).cos()) / 2.0
}

/// Returns Lagrange's polynomial for a node, at this share of the box.
fn lagrange(number: usize, share: f64) -> f64 {
    let others = (0..SAMPLES).filter(|&other| other != number);
    others
        .map(|other| (share - node(other)) / (node(number) - node(other)))
        .product()
}

fn add_runs(rows: &[[f64; SAMPLES]], runs: &[[u32; 2]]) -> Vec<[f64; SAMPLES]> {
    let total = |&[first, count]: &[u32; 2]| {
        let run = &rows[first as usize..][..count as usize];
        std::array::from_fn(|sample| run.iter().map(|row| row[sample]).sum())
    };
    runs.iter().map(total).collect()
}

impl Conformance for LineSumOp {
    /// A run takes two words, and its sums take 32.
    const SCRATCH_FACTOR: u64 = 16;

    fn cases() -> Vec<Case> {
        let mut cases = Vec::new();
        for is_voigt in [false, true] {
            cases.push(case(
                is_voigt,
                Sizes {
                    points: 700,
                    blocks: 9,
                    tasks: 37,
                    bundles: 20,
                },
            ));
            cases.extend(Case::at_scales(|scale| {
                case(
                    is_voigt,
                    Sizes {
                        points: 70 * scale,
                        blocks: scale,
                        tasks: 5 * scale,
                        bundles: 3 * scale,
                    },
                )
            }));
        }
        cases
    }

    /// The host cuts the work, so that a launch has at most 2^21 points, and 2^20 lines and tasks.
    fn random_case(draw: &mut Draw) -> Case {
        let sizes = Sizes {
            points: draw.size(1 << 21),
            blocks: draw.size((1 << 20) / BLOCK),
            tasks: draw.size(1 << 20),
            bundles: draw.size(1 << 20),
        };
        case(draw.flag(), sizes)
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let words = |input: usize| operands.inputs[input].values::<u32>();
        let points = words(0).as_chunks().0.iter();
        let tables = Tables {
            is_voigt: self.is_voigt,
            points: points
                .map(|&[whole, fraction]| position(whole, fraction))
                .collect(),
            lines: words(1).as_chunks().0,
        };
        let tasks = words(2).as_chunks().0.iter();
        let sums = Vec::from_iter(
            tasks.map(|&task| std::array::from_fn(|sample| tables.sample(task, sample))),
        );
        let totals = add_runs(
            &add_runs(&sums, words(3).as_chunks().0),
            words(4).as_chunks().0,
        );
        let error = if self.is_voigt {
            VOIGT_ERROR
        } else {
            LORENTZ_ERROR
        };
        move |index| {
            let point = index / 2;
            let leaves = leaves(tables.points.len());
            let mut sum = totals[2 * leaves + point / SAMPLES][point % SAMPLES];
            let mut size = sum;
            for level in 0..=leaves.ilog2() {
                let length = LEAF << level;
                let first = tables.place(point / length * length);
                let last = tables.place(point / length * length + length - 1);
                let share = if last > first {
                    (tables.place(point) - first) / (last - first)
                } else {
                    0.0
                };
                let nodes = &totals[(leaves >> level) + point / length];
                let terms = nodes
                    .iter()
                    .enumerate()
                    .map(|(node, value)| value * lagrange(node, share));
                sum += terms.sum::<f64>().max(0.0);
                size += nodes.iter().copied().fold(0.0, f64::max);
            }
            if index % 2 == 1 {
                return Expected::exactly(exponent_of(sum));
            }
            Expected::within(scaled_as(sum, sum), error * scaled_as(size, sum))
        }
    }
}
