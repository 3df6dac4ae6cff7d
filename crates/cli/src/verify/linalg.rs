//! Products, systems and regressions.

use super::trial::Trial;
use crate::reference::{Expected, ROUNDOFF, matmul_terms, products};
use anyhow::ensure;
use wgsure::linalg::{self, Gemv, Matmul};
use wgsure::random::randn;

const ALPHA: f32 = 2.0;
const BETA: f32 = -3.0;

pub fn gemv(trial: &mut Trial) {
    let layouts = [
        (100_000usize, 40, 40),
        (1, 1, 1),
        (37, 30, 33),
        (1_001, 1_003, 1_003),
        (130, 4_100, 4_104),
        (3, 300_001, 300_001),
        (0, 5, 5),
        (5, 0, 2),
    ];
    for (number, (rows, columns, stride)) in layouts.into_iter().enumerate() {
        for is_transposed in [false, true] {
            trial.sum_case((rows, columns, stride, is_transposed), |case| {
                // As in BLAS, the last row needs no padding.
                let (a, matrix) =
                    case.tensor(&[(rows * stride + columns).saturating_sub(stride)])?;
                let ([terms, outputs], [step, next]) = if is_transposed {
                    ([rows, columns], [stride, 1])
                } else {
                    ([columns, rows], [1, stride])
                };
                let ((x, vector), (y, mut output)) =
                    (case.tensor(&[terms])?, case.tensor(&[outputs])?);
                let beta = if number % 2 == 0 { 0.0 } else { BETA };
                let options = Gemv::new()
                    .strided([rows, columns], stride)
                    .transpose(is_transposed)
                    .alpha(ALPHA)
                    .beta(beta);
                if beta == 0.0 {
                    output = linalg::gemv(&matrix, &vector, &options)?;
                } else {
                    linalg::gemv_into(&matrix, &vector, &options, &mut output)?;
                }
                case.compare(&output, &[outputs], |at| {
                    let terms = products(&a[(at * next).min(a.len())..], step, &x, 1, terms)
                        .map(|term| f64::from(ALPHA) * term);
                    Expected::sum(terms.chain([f64::from(beta) * f64::from(y[at])]))
                })
            });
        }
    }
}

pub fn matmul(trial: &mut Trial) {
    let (nn, tn, nt, tt) = ([false, false], [true, false], [false, true], [true, true]);
    // The matrices of each operand (0 for one that is no batch), then rows, depth and columns.
    let cases = [
        ([0, 0], [7, 20_001, 13], tn),
        ([0, 0], [64, 999, 60], tn),
        ([0, 0], [1, 5_000, 3], tn),
        ([0, 0], [1_536, 20, 1_408], nn),
        ([0, 0], [1_536, 32, 1_408], tn),
        ([0, 0], [260, 37, 132], tn),
        ([0, 0], [400, 1_024, 100], nt),
        ([0, 0], [67, 130, 131], nt),
        ([3, 3], [33, 9, 65], tt),
        ([2, 0], [64, 16, 128], nt),
        ([0, 4], [5, 3, 7], nn),
        ([0, 0], [9, 20_000, 70], nn),
        ([0, 0], [1, 1, 1], nn),
        ([0, 0], [1, 2, 4], nn),
        ([0, 0], [50, 33, 1], tt),
        ([0, 0], [4, 0, 5], nn),
        ([0, 0], [0, 3, 5], tn),
    ];
    for (number, (batches, sizes @ [rows, depth, columns], transposed)) in
        cases.into_iter().enumerate()
    {
        trial.sum_case((batches, sizes, transposed), |case| {
            let shape =
                |batch: usize, [rows, columns]: [usize; 2], is_transposed| {
                    Vec::from_iter((batch > 0).then_some(batch).into_iter().chain(
                        if is_transposed {
                            [columns, rows]
                        } else {
                            [rows, columns]
                        },
                    ))
                };
            let (a, left) = case.tensor(&shape(batches[0], [rows, depth], transposed[0]))?;
            let (b, right) = case.tensor(&shape(batches[1], [depth, columns], transposed[1]))?;
            let output_shape = shape(batches[0].max(batches[1]), [rows, columns], false);
            let ((c, mut output), (offsets, bias)) =
                (case.tensor(&output_shape)?, case.tensor(&[columns])?);
            let (options, adds) = (
                Matmul::new()
                    .transpose_a(transposed[0])
                    .transpose_b(transposed[1])
                    .alpha(ALPHA),
                number % 2 == 0,
            );
            if adds {
                linalg::matmul_into(&left, &right, &options.beta(BETA).bias(&bias), &mut output)?;
            } else {
                output = linalg::matmul(&left, &right, &options)?;
            }
            case.compare(&output, &output_shape, |at| {
                let [of_a, of_b] = batches.map(|batch| at / (rows * columns) * batch.min(1));
                let terms = matmul_terms(
                    &a[of_a * rows * depth..],
                    &b[of_b * depth * columns..],
                    sizes,
                    transposed,
                    at % (rows * columns),
                );
                let extras = [
                    f64::from(BETA) * f64::from(c[at]),
                    offsets[at % columns].into(),
                ]
                .into_iter()
                .filter(|_| adds);
                Expected::sum(terms.map(|term| f64::from(ALPHA) * term).chain(extras))
            })
        });
    }
    for sizes @ [rows, depth, outputs] in [[700, 32, 256], [3, 5, 7], [2, 0, 4]] {
        trial.sum_case(("dense", sizes), |case| {
            let ((x, input), (w, transform)) = (
                case.tensor(&[rows, depth])?,
                case.tensor(&[depth + 1, outputs])?,
            );
            let expected = |at| {
                Expected::sum(
                    matmul_terms(&x, &w, sizes, nn, at)
                        .chain([w[depth * outputs + at % outputs].into()]),
                )
            };
            case.compare(
                &linalg::dense(&input, &transform)?,
                &[rows, outputs],
                expected,
            )
        });
    }
}

pub fn normal_equations(trial: &mut Trial) {
    for (rows, columns) in [
        (100_000, 40),
        (700, 3),
        (1_001, 29),
        (300, 64),
        (260, 65),
        (5, 2),
        (0, 2),
    ] {
        trial.sum_case((rows, columns), |case| {
            let ((x, matrix), (y, vector)) =
                (case.tensor(&[rows, columns])?, case.tensor(&[rows])?);
            // Transposed, so that the reference runs along memory.
            let xt: Vec<f32> = (0..x.len())
                .map(|at| x[at % rows * columns + at / rows])
                .collect();
            let times = |other, width, at| {
                Expected::sum(matmul_terms(
                    &xt,
                    other,
                    [columns, rows, width],
                    [false, true],
                    at,
                ))
            };
            let gram = Vec::from_iter((0..columns * columns).map(|at| times(&xt, columns, at)));
            let (xtx, xty) = linalg::normal_equations(&matrix, &vector)?;
            case.compare(&xtx, &[columns, columns], |at| gram[at])?;
            case.compare(&xty, &[columns], |at| times(&y, 1, at))?;
            case.compare(
                &linalg::matmul_tn(&matrix, &matrix)?,
                &[columns, columns],
                |at| gram[at],
            )
        });
    }
}

pub fn solve(trial: &mut Trial) {
    trial.case(
        "a regression of 100000 x 40, drawn and reduced on the GPU",
        |case| {
            let (rows, columns) = (100_000, 40);
            let (x, mut y) = (
                randn(&case.gpu, [rows, columns], 1)?,
                randn(&case.gpu, [rows], 2)?,
            );
            linalg::gemv_into(
                &x,
                &case.gpu.tensor(&vec![0.5; columns], [columns])?,
                &Gemv::new().beta(1.0),
                &mut y,
            )?;
            let coefficients =
                linalg::solve(&linalg::matmul_tn(&x, &x)?, &linalg::matmul_tn(&x, &y)?)?;
            // The noise moves each coefficient by a standard error of 1 / sqrt(rows).
            case.compare(&coefficients, &[columns], |_| {
                Expected::within(0.5, 5.0 / (rows as f64).sqrt())
            })?;
            let (x, y, coefficients) = (x.to_vec()?, y.to_vec()?, coefficients.to_vec()?);
            // At the true solution, no column correlates with the residual.
            let residuals: Vec<f64> = (0..rows)
                .map(|row| {
                    f64::from(y[row])
                        - products(&x[row * columns..], 1, &coefficients, 1, columns).sum::<f64>()
                })
                .collect();
            let slopes: Vec<f64> = (0..columns)
                .map(|column| {
                    (0..rows)
                        .map(|row| f64::from(x[row * columns + column]) * residuals[row])
                        .sum::<f64>()
                        / rows as f64
                })
                .collect();
            case.compare_values(&slopes, columns, |_| {
                Expected::within(0.0, 4.0 * (rows as f64).sqrt() * ROUNDOFF)
            })
        },
    );
    for (n, sides) in [(1, 1), (17, 3), (0, 2)] {
        trial.case((n, sides), |case| {
            // Whole numbers make the right-hand sides exact.
            let mut whole =
                |count| Vec::from_iter((0..count).map(|_| f32::from(case.rng.i8(-3..=3))));
            let (root, x) = (whole(n * n), whole(n * sides));
            let square =
                |at| matmul_terms(&root, &root, [n; 3], [true, false], at).sum::<f64>() as f32;
            let definite: Vec<f32> = (0..n * n)
                .map(|at| square(at) + f32::from(at % (n + 1) == 0))
                .collect();
            let general: Vec<f32> = definite.chunks(n.max(1)).rev().flatten().copied().collect();
            for (a, method) in [
                (definite, linalg::solve_positive_definite as fn(&_, &_) -> _),
                (general, linalg::solve),
            ] {
                let b: Vec<f32> = (0..n * sides)
                    .map(|at| {
                        matmul_terms(&a, &x, [n, n, sides], [false; 2], at).sum::<f64>() as f32
                    })
                    .collect();
                let solution = method(
                    &case.gpu.tensor(&a, [n, n])?,
                    &case.gpu.tensor(&b, [n, sides])?,
                )?;
                case.compare(&solution, &[n, sides], |at| {
                    Expected::within(x[at].into(), 3.0 * ROUNDOFF)
                })?;
            }
            Ok(())
        });
    }
}

pub fn lstsq(trial: &mut Trial) {
    for (rows, columns) in [(2, 1), (38, 7), (40_002, 9), (1_200_000, 3)] {
        trial.case((rows, columns), |case| {
            // Each row comes twice, with opposite errors, so that the exact answer is known. Columns
            // share their leading 20 bits, which makes the condition number about 1e7.
            let truth: Vec<f64> = (0..columns).map(|_| f64::from(case.rng.i8(1..9))).collect();
            let (mut x, mut y, mut squares) = (Vec::new(), Vec::new(), 0.0);
            for _ in 0..rows / 2 {
                let (shared, error) = (
                    case.rng.i64(-(1 << 45)..1 << 45),
                    f64::from(case.rng.i32(1..1 << 30)),
                );
                let row: Vec<f64> = (0..columns)
                    .map(|_| (shared + case.rng.i64(..) % (1 << 25)) as f64)
                    .collect();
                let fitted: f64 = row
                    .iter()
                    .zip(&truth)
                    .map(|(value, weight)| value * weight)
                    .sum();
                x.extend(row.iter().chain(&row));
                y.extend([fitted + error, fitted - error]);
                squares += 2.0 * error * error;
            }
            let fit = linalg::lstsq(&case.gpu, &x, [rows, columns], &y)?;
            ensure!(
                columns == 1 || fit.condition_number > 1e6,
                "the condition number is {}",
                fit.condition_number
            );
            case.compare_values(&[fit.residual_norm], 1, |_| {
                Expected::within(squares.sqrt(), 1e-12 * squares.sqrt())
            })?;
            case.compare_values(&fit.coefficients, columns, |at| {
                Expected::within(truth[at], 1e-12)
            })
        });
    }
}
