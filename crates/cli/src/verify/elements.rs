//! Kernels that take each element alone.

use super::trial::{Trial, require_failure_at};
use crate::reference::{DIVISION, Expected, ROUNDOFF, collatz_steps, philox};
use anyhow::ensure;
use std::f64::consts::PI;
use wgsure::{collatz, elementwise, random};

pub fn collatz(trial: &mut Trial) {
    // Around each change in the number of limbs, and around the starts that peak highest below them.
    let around = |start: u64| start - 1_500..=start + 1_500;
    let highest = [1_410_123_943, 8_528_817_511, 9_016_346_070_511].map(around);
    for range in [
        1..=1,
        1..=300_000,
        around(1 << 32),
        around(1 << 44),
        u64::MAX - 2_000..=u64::MAX,
    ]
    .into_iter()
    .chain(highest)
    {
        trial.case(&range, |case| {
            let expected: Vec<u32> = range.clone().map(collatz_steps).collect();
            case.compare(
                &collatz::steps_in(&case.gpu, range.clone())?,
                &[expected.len()],
                |at| Expected::exactly(expected[at]),
            )?;
            let survey = collatz::survey(&case.gpu, range.clone())?;
            let most = expected.iter().copied().max().unwrap_or_default();
            let first =
                range.start() + expected.iter().take_while(|&&steps| steps < most).count() as u64;
            let total: u128 = expected.iter().copied().map(u128::from).sum();
            ensure!(
                (
                    survey.longest_start,
                    survey.longest_steps,
                    survey.total_steps
                ) == (first, most, total),
                "{survey:?} is not {first}, {most}, {total}"
            );
            Ok(())
        });
    }
    for count in [0, 1, 5_003] {
        trial.case(("a list", count), |case| {
            let starts: Vec<u64> = (0..count)
                .map(|_| (case.rng.u64(..) >> case.rng.u32(..64)).max(1))
                .collect();
            case.compare(
                &collatz::steps(&case.gpu.tensor(&starts, [count])?)?,
                &[count],
                |at| Expected::exactly(collatz_steps(starts[at])),
            )
        });
    }
    trial.case("a start of 0", |case| {
        require_failure_at(
            collatz::steps(&case.gpu.tensor(&[5, 6, 0, 0], [4])?)?.to_vec(),
            2,
        )
    });
}

pub fn affine(trial: &mut Trial) {
    // The last needs more workgroups than one dispatch has.
    for length in [0, 1, 4_096, 65_536 * 256 + 3] {
        trial.case(length, |case| {
            let ((y, input), parameters) = (case.tensor(&[length])?, [0.7, -0.3, 1.1]);
            let [p0, p1, p2] = parameters.map(f64::from);
            case.compare(&elementwise::affine(&input, parameters)?, &[length], |at| {
                let quotient = f64::from(y[at]) / p1;
                Expected::within(
                    p0 - quotient - p2,
                    DIVISION * quotient.abs() + 2.0 * ROUNDOFF * (p0 + quotient.abs() + p2),
                )
            })
        });
    }
}

pub fn gather(trial: &mut Trial) {
    for (values, count) in [(1, 1), (0, 0), (1_000, 300_007)] {
        trial.case((values, count), |case| {
            let indices: Vec<u32> = (0..count).map(|_| case.rng.u32(..values as u32)).collect();
            // Random bits include NaNs with payloads, and subnormal numbers.
            let wide: Vec<f64> = (0..values)
                .map(|_| f64::from_bits(case.rng.u64(..)))
                .collect();
            let narrow: Vec<f32> = (0..values)
                .map(|_| f32::from_bits(case.rng.u32(..)))
                .collect();
            let on_gpu = case.gpu.tensor(&indices, [count])?;
            let wide_result =
                elementwise::gather(&case.gpu.tensor(&wide, [values])?, &on_gpu)?.to_vec()?;
            let narrow_result =
                elementwise::gather(&case.gpu.tensor(&narrow, [values])?, &on_gpu)?.to_vec()?;
            let expected = indices
                .iter()
                .map(|&at| (wide[at as usize].to_bits(), narrow[at as usize].to_bits()));
            ensure!(
                wide_result
                    .iter()
                    .zip(&narrow_result)
                    .map(|(wide, narrow)| (wide.to_bits(), narrow.to_bits()))
                    .eq(expected),
                "a value changed"
            );
            Ok(())
        });
    }
    trial.case("an index out of range", |case| {
        let gathered = elementwise::gather(
            &case.gpu.zeros::<f32>([3])?,
            &case.gpu.tensor(&[2, 3, u32::MAX], [3])?,
        )?;
        require_failure_at(elementwise::affine(&gathered, [1.0; 3])?.to_vec(), 1)
    });
}

pub fn random(trial: &mut Trial) {
    for (count, seed) in [(0, 1), (1, 0), (200_003, 0x0123_4567_89ab_cdef)] {
        trial.case((count, seed), |case| {
            let word = |at| philox(seed, at);
            case.compare(&random::bits(&case.gpu, [count], seed)?, &[count], |at| {
                Expected::exactly(word(at))
            })?;
            case.compare(
                &random::uniform(&case.gpu, [count], seed)?,
                &[count],
                |at| Expected::exactly(f64::from(word(at) >> 8) * ROUNDOFF),
            )?;
            case.compare(&random::randn(&case.gpu, [count], seed)?, &[count], |at| {
                let square = -2.0 * ((f64::from(word(at & !1)) + 1.0) / 2f64.powi(32)).ln();
                let (sine, cosine) =
                    (f64::from(word(at | 1) as i32) * PI / 2f64.powi(31)).sin_cos();
                // WGSL bounds the error of a sine at 2^-11, and of a logarithm near 1 at 2^-21.
                let tolerance = square.sqrt() * 2f64.powi(-11) + (square + 2f64.powi(-19)).sqrt()
                    - (square - 2f64.powi(-19)).max(0.0).sqrt();
                Expected::within(
                    square.sqrt() * if at % 2 == 0 { cosine } else { sine },
                    tolerance,
                )
            })
        });
    }
}
