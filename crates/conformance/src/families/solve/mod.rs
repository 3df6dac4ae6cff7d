//! Linear systems: the operations that solve one on the device, and whole calls on either side.

mod balance;
mod errors;
mod factor;
mod hard_systems;
mod substitute;
mod wide_product;

use crate::reference::{Expected, Product, ROUNDOFF, dot_terms};
use crate::verify::{Attempt, Runner};
use crate::{Draw, Family, Numbers};
use anyhow::Result;
use wgsure::Tensor;
use wgsure::linalg::{self, BalanceOp, FactorOp, Gemv, SubstituteOp, WideProductOp};
use wgsure::random::randn;

/// The device pads a matrix to whole blocks of this side.
const BLOCK: usize = 64;
/// Each row of the factors has this many spare columns.
const SPARE_COLUMNS: usize = 32;
/// The device takes vectors in groups of this many.
const GROUP: usize = 4;

pub fn family() -> Family {
    Family::new("solve")
        .op::<BalanceOp>()
        .op::<FactorOp>()
        .op::<SubstituteOp>()
        .op::<WideProductOp>()
        .end_to_end(end_to_end)
        .end_to_end(hard_systems::end_to_end)
        .end_to_end(errors::end_to_end)
}

/// Draws a number of blocks whose factors fit in any device's binding.
fn draw_blocks(draw: &mut Draw) -> usize {
    draw.size(Draw::BINDING_FLOATS.isqrt() / BLOCK)
}

/// Draws a number of groups of vectors, up to what the host hands over at a time.
fn draw_groups(draw: &mut Draw, blocks: usize) -> usize {
    const MAX_SLAB_FLOATS: usize = 1 << 22;
    draw.size(MAX_SLAB_FLOATS / (GROUP * BLOCK * blocks))
}

fn end_to_end(runner: &mut Runner) {
    runner.case(
        "a regression of 100000 x 40, drawn and reduced on the GPU",
        regression,
    );
    for [unknowns, sides] in [[1, 1], [17, 3], [0, 2]] {
        runner.case((unknowns, sides), |attempt| {
            whole_systems(attempt, unknowns, sides)
        });
    }
}

fn regression(attempt: &mut Attempt) -> Result<()> {
    const ROWS: usize = 100_000;
    const COLUMNS: usize = 40;
    const TRUTH: f32 = 0.5;
    let x = randn(&attempt.gpu, [ROWS, COLUMNS], 1)?;
    let mut y = randn(&attempt.gpu, [ROWS], 2)?;
    let truth = attempt.gpu.tensor(&[TRUTH; COLUMNS], [COLUMNS])?;
    linalg::gemv_into(&x, &truth, &Gemv::new().beta(1.0), &mut y)?;
    let coefficients = linalg::solve(&linalg::matmul_tn(&x, &x)?, &linalg::matmul_tn(&x, &y)?)?;
    // The noise moves each coefficient by a standard error of 1 / sqrt(rows).
    let root_of_rows = (ROWS as f64).sqrt();
    attempt.compare(&coefficients, &[COLUMNS], |_| {
        Expected::within(TRUTH.into(), 5.0 / root_of_rows)
    })?;

    // At the true solution, no column correlates with the residual.
    let coefficients = coefficients.to_vec()?;
    let mut slopes = [0f64; COLUMNS];
    for (row, response) in x.to_vec()?.chunks(COLUMNS).zip(y.to_vec()?) {
        let residual = f64::from(response) - dot_terms(row, &coefficients).sum::<f64>();
        for (slope, &value) in slopes.iter_mut().zip(row) {
            *slope += f64::from(value) * residual / ROWS as f64;
        }
    }
    attempt.compare_values(&slopes, COLUMNS, |_| {
        Expected::within(0.0, 4.0 * root_of_rows * ROUNDOFF)
    })
}

/// Returns a product of whole numbers, which is exact.
fn multiply(product: Product, a: &[f32], b: &[f32]) -> Vec<f32> {
    let element = |index| product.terms(a, b, index).sum::<f64>() as f32;
    (0..product.outputs()).map(element).collect()
}

/// Solves a positive definite system and a general one. Whole numbers make the right-hand sides
/// exact.
fn whole_systems(attempt: &mut Attempt, unknowns: usize, sides: usize) -> Result<()> {
    let mut whole =
        |count| Vec::from_iter((0..count).map(|_| Numbers::Whole.draw(&mut attempt.rng)));
    let root = whole(unknowns * unknowns);
    let truth = whole(unknowns * sides);
    let mut definite = multiply(Product::tn(unknowns, unknowns, unknowns), &root, &root);
    for row in 0..unknowns {
        definite[row * unknowns + row] += 1.0;
    }
    let upside_down: Vec<f32> = definite
        .chunks(unknowns.max(1))
        .rev()
        .flatten()
        .copied()
        .collect();

    let mut compare = |matrix: &[f32], solve: fn(&Tensor, &Tensor) -> wgsure::Result<Tensor>| {
        let right_sides = multiply(Product::nn(unknowns, unknowns, sides), matrix, &truth);
        let a = attempt.gpu.tensor(matrix, [unknowns, unknowns])?;
        let b = attempt.gpu.tensor(&right_sides, [unknowns, sides])?;
        attempt.compare(&solve(&a, &b)?, &[unknowns, sides], |index| {
            Expected::within(truth[index].into(), 3.0 * ROUNDOFF)
        })
    };
    compare(&definite, linalg::solve_positive_definite)?;
    compare(&upside_down, linalg::solve)
}
