//! Systems that are hard for f32, or for elimination. Each is solved on the host and on the device,
//! and must come out as from complete pivoting in f64.

use crate::reference::{Expected, ROUNDOFF, coordinates};
use crate::verify::{Attempt, Runner};
use anyhow::{Result, ensure};
use fastrand::Rng;
use wgsure::internal::{block_on, with_profile};
use wgsure::linalg::{Method, Route, solve_by};

/// A kind of matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Random,
    /// Its diagonal is zero, and so is nearly all the rest.
    NeedsPivots,
    /// One singular value is smaller than the others by this factor.
    NearlySingular(f64),
    /// It is symmetric, and its eigenvalues fall evenly, in their logarithms, by this factor.
    Definite(f64),
    /// It is a Gaussian kernel with a little added to its diagonal, so that even the first few rows
    /// are nearly dependent.
    Kernel,
    /// The units of its rows and its columns span 36 decades each.
    BadlyScaled,
    /// It is two systems side by side, and the harder has a solution 18 decades below the other's.
    Decoupled,
    /// Partial pivoting doubles its last column at every step.
    Wilkinson,
}

fn fraction(rng: &mut Rng) -> f64 {
    2.0 * rng.f64() - 1.0
}

/// Returns `P diag(value) Qᵀ`, row-major. Both are the basis of the discrete sine transform, in
/// which `Q` has the signs of its rows drawn unless the matrix is to be symmetric.
fn with_spectrum(size: usize, value: impl Fn(usize) -> f64, signs: Option<&mut Rng>) -> Vec<f64> {
    let angle = std::f64::consts::PI / (size + 1) as f64;
    let basis = Vec::from_iter(
        (0..size * size)
            .map(|index| (angle * ((index / size + 1) * (index % size + 1)) as f64).sin()),
    );
    let values = Vec::from_iter((0..size).map(|k| value(k * 7 % size)));
    let signs = match signs {
        Some(rng) => Vec::from_iter((0..size).map(|_| fraction(rng).signum())),
        None => vec![1.0; size],
    };
    let entry = |index| {
        let [row, column] = coordinates(index, [size, size]);
        let term = |k| basis[row * size + k] * basis[column * size + k] * values[k];
        signs[column] * (0..size).map(term).sum::<f64>()
    };
    (0..size * size).map(entry).collect()
}

impl Kind {
    /// Returns such a matrix, row-major and before any scaling.
    pub fn matrix(self, size: usize, rng: &mut Rng) -> Vec<f32> {
        let from_fn = |entry: &mut dyn FnMut(usize, usize) -> f64| {
            Vec::from_iter((0..size * size).map(|index| entry(index / size, index % size)))
        };
        let entries = match self {
            Self::Random | Self::BadlyScaled => from_fn(&mut |_, _| fraction(rng)),
            Self::NeedsPivots => from_fn(&mut |row, column| match (row + size - column) % size {
                1 => 0.3 * fraction(rng),
                distance => f64::from(distance == size - 2),
            }),
            Self::NearlySingular(factor) => {
                let value = |k| {
                    if k == 1 {
                        factor.recip()
                    } else {
                        1.0 + k as f64 / size as f64
                    }
                };
                with_spectrum(size, value, Some(rng))
            }
            Self::Definite(factor) => {
                with_spectrum(size, |k| factor.powf(-(k as f64) / size as f64), None)
            }
            Self::Kernel => from_fn(&mut |row, column| {
                let distance = row.abs_diff(column) as f64 / 8.0;
                (-distance * distance).exp() + 3e-5 * f64::from(row == column)
            }),
            Self::Decoupled => {
                let half = size / 2;
                let hard = Self::NearlySingular(1e5).matrix(size - half, rng);
                from_fn(&mut |row, column| match row.min(column) < half {
                    true => f64::from(row == column),
                    false => hard[(row - half) * (size - half) + column - half].into(),
                })
            }
            Self::Wilkinson => from_fn(&mut |row, column| {
                f64::from(row == column || column == size - 1) - f64::from(row > column)
            }),
        };
        entries.into_iter().map(|entry| entry as f32).collect()
    }

    /// Returns the powers of two by which a row and a column of this number are multiplied.
    fn units(self, line: usize, size: usize) -> [f32; 2] {
        let exponents = match self {
            Self::BadlyScaled => [37, 53].map(|step| (line * step % 121) as i32 - 60),
            Self::Decoupled if line >= size / 2 => [-60, 60],
            _ => [0, 0],
        };
        exponents.map(|exponent| 2f32.powi(exponent))
    }

    fn method(self) -> Method {
        match self {
            Self::Definite(_) | Self::Kernel => Method::Cholesky,
            _ => Method::Lu,
        }
    }
}

/// Solves for the row-major `sides` by Gauss and Jordan's elimination, with complete pivoting.
fn reference(matrix: &[f32], sides: &[f32], size: usize) -> Vec<f64> {
    let side_count = sides.len() / size;
    let mut open_rows = Vec::new();
    for (entries, sides) in matrix.chunks(size).zip(sides.chunks(side_count)) {
        open_rows.push(Vec::from_iter(
            entries.iter().chain(sides).map(|&value| f64::from(value)),
        ));
    }
    let mut finished_rows = vec![Vec::new(); size];
    while !open_rows.is_empty() {
        let mut best = [0, 0];
        let mut largest = 0.0;
        for (row, entries) in open_rows.iter().enumerate() {
            for (column, entry) in entries[..size].iter().enumerate() {
                if entry.abs() > largest {
                    largest = entry.abs();
                    best = [row, column];
                }
            }
        }
        let [row, column] = best;
        let entries = open_rows.swap_remove(row);
        let pivots = Vec::from_iter(entries.iter().map(|entry| entry / entries[column]));
        for other in open_rows.iter_mut().chain(&mut finished_rows) {
            let multiplier = other.get(column).copied().unwrap_or(0.0);
            for (entry, pivot) in other.iter_mut().zip(&pivots) {
                *entry -= multiplier * pivot;
            }
        }
        finished_rows[column] = pivots;
    }
    finished_rows
        .iter()
        .flat_map(|row| &row[size..])
        .copied()
        .collect()
}

pub fn end_to_end(runner: &mut Runner) {
    use Kind::*;
    let mut case = |kinds: &[Kind], unknowns: usize, sides: usize| {
        runner.case((kinds, unknowns, sides), |attempt| {
            let stable = kinds.iter().filter(|&&kind| kind != Wilkinson);
            compare_routes(attempt, kinds, [unknowns, sides], stable.count())
        });
    };
    case(&[Random], 1, 1);
    case(&[Random], 300, 1);
    case(&[Random], 70, 150);
    case(&[NeedsPivots], 290, 2);
    case(&[NearlySingular(2e5)], 128, 2);
    case(&[BadlyScaled], 100, 2);
    case(&[Decoupled], 120, 2);
    case(&[Definite(1e5)], 100, 9);
    case(&[Kernel], 120, 1);
    case(&[Wilkinson], 100, 2);
    case(&[Wilkinson], 200, 1);
    case(&[Random, Wilkinson, NeedsPivots], 67, 2);
    case(&[Definite(1e3); 5], 6, 1);

    // With bindings this small, the sides of the first go in two slabs, and the factors of the
    // second do not fit.
    for (unknowns, sides, on_device) in [(60, 100, 1), (120, 1, 0)] {
        runner.case(("in small bindings", unknowns, sides), |attempt| {
            attempt.gpu = with_profile(&attempt.gpu, |device| device.max_binding_bytes = 32 << 10)?;
            compare_routes(attempt, &[Random], [unknowns, sides], on_device)
        });
    }
}

/// Solves a system of each of `kinds`, as a batch if there are several. The device must settle at
/// least `on_device` of them, or the host would hide its faults.
fn compare_routes(
    attempt: &mut Attempt,
    kinds: &[Kind],
    [size, sides]: [usize; 2],
    on_device: usize,
) -> Result<()> {
    let mut matrices = Vec::new();
    let mut all_sides = Vec::new();
    let mut expected = Vec::new();
    for kind in kinds {
        let matrix = kind.matrix(size, &mut attempt.rng);
        let own_sides = attempt.values(size * sides);
        let solution = reference(&matrix, &own_sides, size);
        let largest = solution
            .iter()
            .fold(0f64, |top, value| top.max(value.abs()));
        for row in 0..size {
            let [row_unit, column_unit] = kind.units(row, size);
            let unit_of = |column| row_unit * kind.units(column, size)[1];
            matrices.extend((0..size).map(|column| matrix[row * size + column] * unit_of(column)));
            for index in row * sides..(row + 1) * sides {
                all_sides.push(own_sides[index] * row_unit);
                // Past the rounding to f32, this leaves a thousandth of one of the largest entry.
                let tolerance = ROUNDOFF * (solution[index].abs() + 1e-3 * largest);
                let unit = f64::from(column_unit);
                expected.push(Expected::within(solution[index] / unit, tolerance / unit));
            }
        }
    }
    let batch = Vec::from_iter((kinds.len() > 1).then_some(kinds.len()));
    let mut shape = [batch.as_slice(), &[size]].concat();
    let a = attempt
        .gpu
        .tensor(&matrices, [shape.as_slice(), &[size]].concat())?;
    shape.extend((sides > 1).then_some(sides));
    let b = attempt.gpu.tensor(&all_sides, &shape)?;

    for (route, on_device) in [(Route::Host, 0), (Route::Device, on_device)] {
        let solved = block_on(solve_by(&a, &b, kinds[0].method(), route))?;
        attempt.compare(&solved.solution, &shape, |index| expected[index])?;
        ensure!(
            solved.on_device >= on_device,
            "the device settled {} systems, not {on_device}",
            solved.on_device
        );
    }
    Ok(())
}
