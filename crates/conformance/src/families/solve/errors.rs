//! A bad system gets the same error, whether the host or the device is tried first.

use super::hard_systems::Kind;
use crate::verify::{Attempt, Runner};
use anyhow::{Result, bail, ensure};
use wgsure::internal::block_on;
use wgsure::linalg::{Method, Route, solve_by};

const UNKNOWNS: usize = 100;

/// What is wrong with a system.
#[derive(Clone, Copy, Debug)]
enum Flaw {
    /// Two rows are equal. So are their sides, so that there are solutions.
    RepeatedRow,
    ZeroColumn,
    /// Its smallest singular value is below the others by this factor.
    IllConditioned(f64),
    NanInMatrix,
    InfiniteSide,
    Asymmetric,
    Indefinite,
    HugeSolution,
}

pub fn end_to_end(runner: &mut Runner) {
    use Method::{Cholesky, Lu};
    let cases = [
        (Flaw::RepeatedRow, Lu, "the matrix is singular"),
        (Flaw::ZeroColumn, Lu, "the matrix is singular"),
        (Flaw::IllConditioned(2e6), Lu, "(condition number"),
        (Flaw::IllConditioned(1e9), Lu, "(condition number"),
        (Flaw::NanInMatrix, Lu, "NaN in row 70"),
        (Flaw::NanInMatrix, Cholesky, "NaN in row 70"),
        (Flaw::InfiniteSide, Lu, "inf in row 9"),
        (Flaw::Asymmetric, Cholesky, "not symmetric"),
        (Flaw::Indefinite, Cholesky, "not positive definite"),
        (Flaw::HugeSolution, Lu, "too large for f32"),
    ];
    for (flaw, method, words) in cases {
        runner.case((flaw, method), |attempt| {
            require_error(attempt, flaw, method, words)
        });
    }
}

/// Solves a batch whose second system has `flaw`.
fn require_error(attempt: &mut Attempt, flaw: Flaw, method: Method, words: &str) -> Result<()> {
    let good = Kind::Definite(10.0).matrix(UNKNOWNS, &mut attempt.rng);
    let mut bad = good.clone();
    let mut sides = vec![1.0; 2 * UNKNOWNS];
    let at = |row: usize, column: usize| row * UNKNOWNS + column;
    match flaw {
        Flaw::RepeatedRow => bad.copy_within(at(3, 0)..at(4, 0), at(80, 0)),
        Flaw::ZeroColumn => (0..UNKNOWNS).for_each(|row| bad[at(row, 40)] = 0.0),
        Flaw::IllConditioned(factor) => {
            bad = Kind::NearlySingular(factor).matrix(UNKNOWNS, &mut attempt.rng);
        }
        Flaw::NanInMatrix => bad[at(70, 90)] = f32::NAN,
        Flaw::InfiniteSide => sides[UNKNOWNS + 9] = f32::INFINITY,
        Flaw::Asymmetric => bad[at(5, 77)] += 0.1,
        Flaw::Indefinite => bad[at(66, 66)] *= -1.0,
        Flaw::HugeSolution => {
            bad.iter_mut().for_each(|entry| *entry *= 1e-30);
            sides[UNKNOWNS] = 1e30;
        }
    }
    let a = attempt
        .gpu
        .tensor(&[good, bad].concat(), [2, UNKNOWNS, UNKNOWNS])?;
    let b = attempt.gpu.tensor(&sides, [2, UNKNOWNS])?;
    let message_by = |route| match block_on(solve_by(&a, &b, method, route)) {
        Ok(_) => bail!("there is no error by way of {route:?}"),
        Err(error) => Ok(error.to_string()),
    };
    let message = message_by(Route::Host)?;
    let is_apt = message.starts_with("system 1 of the batch: ") && message.contains(words);
    ensure!(is_apt, "the error is: {message}");
    let other = message_by(Route::Device)?;
    ensure!(other == message, "the errors differ: {message}; {other}");
    Ok(())
}
