//! The product on matrix units: right to the same tolerance as the ordinary one, and at most twice as far off.

use super::trial::{Case, Trial};
use crate::reference::{Expected, matmul_terms};
use anyhow::{Result, ensure};
use wgsure::linalg::{Matmul, matmul, matmul_into};

/// Changes a value, given its operand, its row or column of the result, its depth and a random number.
type Spread = fn(f32, usize, usize, usize, u32) -> f32;

const SPREADS: [(&str, Spread); 7] = [
    ("all of one size", |value, _, _, _, _| value),
    ("all positive", |value, _, _, _, _| value.abs()),
    ("lines from 2^-50 to 2^50", |value, _, line, _, _| {
        value * power(line * 37 % 101, 50)
    }),
    ("each value from 2^-13 to 2^13", |value, _, _, _, random| {
        (1.0 + value / 3.0) * power(random as usize % 26, 13)
    }),
    ("large values meet small ones", |value, side, _, k, _| {
        (1.0 + value / 3.0) * power([k % 26, 25 - k % 26][side], 13)
    }),
    ("each value from 2^-40 to 2^40", |value, side, _, k, _| {
        value * power([k % 81, 80 - k % 81][side], 40)
    }),
    (
        "one line too wide for halves",
        |value, side, line, k, _| match (side, line, k) {
            (0, 3, 0) => 1e20,
            (1, _, 0) => 0.0,
            _ => value,
        },
    ),
];

fn power(exponent: usize, less: i32) -> f32 {
    2f32.powi(exponent as i32 - less)
}

fn compare_errors(
    case: &mut Case,
    sizes @ [rows, depth, columns]: [usize; 3],
    spread: Spread,
) -> Result<()> {
    // Both operands lie along the depth.
    let [a, b] = [(0, rows), (1, columns)].map(|(side, lines)| {
        let values = case.values(lines * depth).into_iter().enumerate();
        Vec::from_iter(
            values.map(|(at, value)| spread(value, side, at / depth, at % depth, case.rng.u32(..))),
        )
    });
    let (left, right) = (
        case.gpu.tensor(&a, [rows, depth])?,
        case.gpu.tensor(&b, [columns, depth])?,
    );
    let expected = Vec::from_iter(
        (0..rows * columns).map(|at| Expected::sum(matmul_terms(&a, &b, sizes, [false, true], at))),
    );
    let actual = matmul(
        &left,
        &right,
        &Matmul::new().transpose_b(true).split_f16(true),
    )?
    .to_vec()?;
    case.compare_values(&actual, rows * columns, |at| expected[at])?;

    // What a plain SGEMM gives: one chain of fused multiply-adds.
    let chain = |at| {
        matmul_terms(&a, &b, sizes, [false, true], at)
            .fold(0f32, |sum, term| (f64::from(sum) + term) as f32)
    };
    let error = |value: &dyn Fn(usize) -> f32| {
        (0..rows * columns)
            .map(|at| expected[at].share(value(at).into()).powi(2))
            .sum::<f64>()
            .sqrt()
    };
    let ratio = error(&|at| actual[at]) / error(&chain);
    log::info!("{sizes:?}: {ratio:.2} times the error of SGEMM");
    ensure!(ratio <= 2.0, "the error is {ratio:.2} times that of SGEMM");
    Ok(())
}

pub fn split_f16(trial: &mut Trial) {
    for (name, spread) in SPREADS {
        for sizes in [[200, 128, 132], [128, 1_001, 250]] {
            trial.case((name, sizes), |case| compare_errors(case, sizes, spread));
        }
    }
    for (sizes @ [rows, depth, columns], is_transposed) in
        [([260, 150, 384], false), ([251, 130, 249], true)]
    {
        trial.sum_case((sizes, is_transposed), |case| {
            let (a, left) = case.tensor(&if is_transposed {
                [depth, rows]
            } else {
                [rows, depth]
            })?;
            let ((b, right), (offsets, bias)) =
                (case.tensor(&[depth, columns])?, case.tensor(&[columns])?);
            let (c, mut output) = case.tensor(&[rows, columns])?;
            let options = Matmul::new()
                .transpose_a(is_transposed)
                .alpha(2.0)
                .beta(-1.0)
                .bias(&bias)
                .split_f16(true);
            matmul_into(&left, &right, &options, &mut output)?;
            case.compare(&output, &[rows, columns], |at| {
                let terms =
                    matmul_terms(&a, &b, sizes, [is_transposed, false], at).map(|term| 2.0 * term);
                Expected::sum(terms.chain([-c[at], offsets[at % columns]].map(f64::from)))
            })
        });
    }
}
