//! Linear systems on the host, in f64. Matrices are column-major here.

mod factors;
mod mixing;
mod triangular;

use super::condition;
use super::parallel::Threads;
use super::scales::Scales;
use super::systems::Systems;
use super::vectors::{are_all_finite, greatest, one_norm};
use super::{MAX_ASYMMETRY, Method};
use crate::{Error, Result};
use factors::Factors;

/// Up to here, all the columns of the inverse cost no more than the search for the heaviest.
const MAX_UNKNOWNS_INVERTED: usize = 2 * condition::PROBES + condition::COLUMNS;

/// Solves every system. The operands hold all of them, row-major.
pub fn solve_all(
    systems: &Systems,
    matrices: &[f32],
    sides: &[f32],
    method: Method,
    solutions: &mut [f32],
) -> Result<()> {
    /// A thread takes about this many nanoseconds of work at a time.
    const SHARE: usize = 200_000;
    let unknowns = systems.unknowns;
    if matrices.is_empty() {
        return Ok(());
    }
    let nanoseconds = 500 + unknowns * unknowns * (10 + (unknowns + 3 * systems.sides) / 32);
    let systems_per_share = SHARE.div_ceil(nanoseconds);
    // The cores take either different systems, or parts of one.
    let [across, within] = if systems.count > 2 {
        let across = Threads::All.for_work(systems.count * nanoseconds);
        [across, Threads::One]
    } else {
        [Threads::One, Threads::All]
    };
    let mut shares = solutions.chunks_mut((systems_per_share * unknowns * systems.sides).max(1));
    let firsts = (0..systems.count).step_by(systems_per_share);
    // With no sides there is no solution to write, but each matrix is still judged.
    let shares = firsts.map(|first| (first, shares.next().unwrap_or_default()));
    let outcomes = across.map(shares, |(first, solutions)| {
        for number in first..systems.count.min(first + systems_per_share) {
            let system = System {
                unknowns,
                matrix: &matrices[systems.matrix_of(number)],
                sides: &sides[systems.sides_of(number)],
            };
            let solution = &mut solutions[systems.sides_of(number - first)];
            let outcome = system.solve(method, within, solution);
            outcome.map_err(|error| systems.naming(number, error))?;
        }
        Ok(())
    });
    outcomes.into_iter().collect()
}

/// Solves the system of this number among `matrices`. The other operands are its own.
pub fn solve_one(
    systems: &Systems,
    number: usize,
    matrices: &[f32],
    sides: &[f32],
    method: Method,
    solution: &mut [f32],
) -> Result<()> {
    let system = System {
        unknowns: systems.unknowns,
        matrix: &matrices[systems.matrix_of(number)],
        sides,
    };
    let outcome = system.solve(method, Threads::All, solution);
    outcome.map_err(|error| systems.naming(number, error))
}

/// One system with at least one unknown, as the caller gave it.
struct System<'a> {
    unknowns: usize,
    matrix: &'a [f32],
    sides: &'a [f32],
}

impl System<'_> {
    fn solve(&self, method: Method, threads: Threads, solution: &mut [f32]) -> Result<()> {
        let unknowns = self.unknowns;
        self.require_finite(self.matrix)?;
        self.require_finite(self.sides)?;
        let scales = Scales::balancing(self.matrix, unknowns);
        let mut balanced = self.balanced(&scales, threads);
        let norm = greatest(balanced.chunks_exact(unknowns).map(one_norm));
        let factors = match method {
            Method::Lu => {
                let again = || self.balanced(&scales, threads);
                Factors::lu(balanced, unknowns, threads, again)?
            }
            Method::Cholesky => {
                mirror_lower_triangle(&mut balanced, unknowns)?;
                Factors::cholesky(balanced, unknowns, threads)?
            }
        };
        let inverse = heaviest_of_inverse(&factors, unknowns);
        condition::require_well_conditioned(norm, inverse.chunks_exact(unknowns))?;

        let side_count = self.sides.len() / unknowns;
        let share = triangular::share_of_columns(side_count);
        let mut solved = vec![0.0; self.sides.len()];
        let shares = solved.chunks_mut(share * unknowns).enumerate();
        let nanoseconds = self.sides.len() * (4 + unknowns / 16);
        threads
            .for_work(nanoseconds)
            .map(shares, |(number, sides)| {
                for (side, column) in (number * share..).zip(sides.chunks_exact_mut(unknowns)) {
                    scales.scale_side(self.sides, side, column);
                }
                factors.solve(sides);
            });
        let column = |side: usize| &solved[side * unknowns..][..unknowns];
        scales.unscale_solution(column, threads, solution)
    }

    fn require_finite(&self, values: &[f32]) -> Result<()> {
        if !are_all_finite(values)
            && let Some(at) = values.iter().position(|value| !value.is_finite())
        {
            let value = values[at];
            let row = at / (values.len() / self.unknowns);
            return Err(Error::Argument(format!(
                "cannot solve a system with {value} in row {row}"
            )));
        }
        Ok(())
    }

    fn balanced(&self, scales: &Scales, threads: Threads) -> Vec<f64> {
        /// This many columns are written together, so that the reads use whole cache lines.
        const COLUMNS: usize = 8;
        let unknowns = self.unknowns;
        let mut balanced = vec![0.0; self.matrix.len()];
        let threads = threads.for_work(2 * balanced.len());
        let bands = balanced.chunks_mut(COLUMNS * unknowns);
        let bands = bands.zip(scales.columns.chunks(COLUMNS)).enumerate();
        threads.map(bands, |(band, (columns, column_scales))| {
            for (row, row_scale) in scales.rows.iter().enumerate() {
                let entries = &self.matrix[row * unknowns + band * COLUMNS..];
                for (column, (&entry, scale)) in entries.iter().zip(column_scales).enumerate() {
                    columns[column * unknowns + row] = f64::from(entry) * row_scale * scale;
                }
            }
        });
        balanced
    }
}

/// Copies the lower triangle over the upper one, from which it must hardly differ.
fn mirror_lower_triangle(matrix: &mut [f64], unknowns: usize) -> Result<()> {
    for column in 0..unknowns {
        for row in 0..column {
            let lower = matrix[row * unknowns + column];
            let upper = std::mem::replace(&mut matrix[column * unknowns + row], lower);
            if (upper - lower).abs() > MAX_ASYMMETRY {
                return Err(Error::Argument(
                    "the matrix is not symmetric; use `solve`".into(),
                ));
            }
        }
    }
    Ok(())
}

/// Returns columns of the inverse, among which the heaviest is likely to be.
fn heaviest_of_inverse(factors: &Factors, unknowns: usize) -> Vec<f64> {
    let columns = if unknowns <= MAX_UNKNOWNS_INVERTED {
        Vec::from_iter(0..unknowns)
    } else {
        let mut probes = condition::probes(unknowns);
        factors.solve(&mut probes);
        condition::take_signs(&mut probes);
        factors.solve_transposed(&mut probes);
        condition::heaviest_columns(&probes, unknowns)
    };
    let mut inverse = vec![0.0; columns.len() * unknowns];
    for (unit_vector, column) in inverse.chunks_exact_mut(unknowns).zip(columns) {
        unit_vector[column] = 1.0;
    }
    factors.solve(&mut inverse);
    inverse
}
