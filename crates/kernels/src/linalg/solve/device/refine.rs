//! Iterative refinement. The host holds each solution and its residual in f64. The device solves
//! for a correction in f32, and multiplies that by the matrix to twice the precision, which the
//! host then takes from the residual.

use super::GROUP;
use super::factorised::Factorised;
use super::wide_product::PARTS;
use crate::Result;
use crate::linalg::solve::parallel::Threads;
use crate::linalg::solve::scales::{ceiling_log2, power_of_two};
use crate::linalg::solve::vectors::{greatest, infinity_norm, one_norm};

/// The backward error at which a solution is taken. It is about that of elimination in f64, and
/// even at the greatest condition number it leaves the solution right to 28 bits.
const TOLERANCE: f64 = 4.0 * f64::EPSILON;
/// On average, a pass must shrink the backward error to this share.
const SLOWEST_RATE: f64 = 2.0 / 3.0;
/// The largest entry of a residual is scaled to two to this power. That leaves f32 room for the
/// correction above, and for much smaller entries below.
const RESIDUAL_EXPONENT: i32 = 64;

/// One right-hand side of the balanced system, on the way to its solution.
pub struct Side {
    solution: Vec<f64>,
    residual: Vec<f64>,
    /// The exponent of the factor with which the residual last went to the device.
    exponent: i32,
}

impl Side {
    /// Starts from a solution of zero. `fill` writes the right-hand side over zeros.
    pub fn new(unknowns: usize, fill: impl FnOnce(&mut [f64])) -> Self {
        let mut residual = vec![0.0; unknowns];
        fill(&mut residual);
        Self {
            solution: vec![0.0; unknowns],
            residual,
            exponent: 0,
        }
    }

    pub fn solution(&self) -> &[f64] {
        &self.solution
    }

    /// Writes the scaled residual to a lane of `group`, with its rows in `order`.
    fn send(&mut self, order: &[usize], lane: usize, group: &mut [[f32; GROUP]]) {
        /// A residual below two to this power is nothing beside any f32, however it is scaled.
        const LEAST_EXPONENT: i32 = -900;
        let largest = infinity_norm(&self.residual);
        self.exponent = RESIDUAL_EXPONENT - ceiling_log2(largest.max(power_of_two(LEAST_EXPONENT)));
        let scale = power_of_two(self.exponent);
        for (entries, &row) in group.iter_mut().zip(order) {
            entries[lane] = self.residual.get(row).map_or(0.0, |value| value * scale) as f32;
        }
    }

    /// Takes in a lane of a group's corrections and their products.
    fn receive(&mut self, lane: usize, group: &[[[f32; GROUP]; PARTS]]) {
        let scale = power_of_two(-self.exponent);
        let entries = self.solution.iter_mut().zip(&mut self.residual);
        for ((solution, residual), parts) in entries.zip(group) {
            let [high, low, correction] = parts.map(|part| f64::from(part[lane]) * scale);
            *solution += correction;
            *residual = *residual - high - low;
        }
    }

    /// Returns by what share of its norm the matrix must change for the solution to be exact.
    fn backward_error(&self, matrix_norm: f64) -> f64 {
        let residual_norm = one_norm(&self.residual);
        let solution_norm = one_norm(&self.solution);
        if !solution_norm.is_finite() {
            f64::INFINITY
        } else if residual_norm == 0.0 {
            0.0
        } else {
            residual_norm / (matrix_norm * solution_norm)
        }
    }
}

/// Refines the sides of one system, a slab at a time.
pub struct Refinement<'a> {
    system: &'a Factorised,
    /// The residuals on their way to the device. A short slab fills it up with what was there, so
    /// that all slabs share their proofs.
    groups: Vec<[f32; GROUP]>,
    /// A part of a solution may be far smaller than the rest, and converge more slowly, which no
    /// norm shows. So each side gets as many passes as the columns of the inverse needed.
    least_passes: usize,
}

impl<'a> Refinement<'a> {
    pub fn new(system: &'a Factorised, slab_groups: usize) -> Self {
        Self {
            system,
            groups: vec![[0.0; GROUP]; slab_groups * system.factors.size()],
            least_passes: 0,
        }
    }

    /// Returns whether all of `slab` have converged.
    pub async fn converge(&mut self, slab: &mut [Side]) -> Result<bool> {
        let mut passes = 1;
        let mut error = self.correct(slab).await?;
        let mut allowed = 2.0 * error.min(1.0);
        while error > TOLERANCE || passes < self.least_passes {
            if error > allowed.max(TOLERANCE) {
                return Ok(false);
            }
            error = self.correct(slab).await?;
            allowed *= SLOWEST_RATE;
            passes += 1;
        }
        self.least_passes = passes;
        Ok(true)
    }

    /// Makes one pass, and returns the greatest backward error.
    async fn correct(&mut self, slab: &mut [Side]) -> Result<f64> {
        let system = self.system;
        let size = system.factors.size();
        let threads = Threads::All.for_work(4 * size * slab.len());
        let groups = slab.chunks_mut(GROUP).zip(self.groups.chunks_mut(size));
        threads.map(groups, |(sides, group)| {
            for (lane, side) in sides.iter_mut().enumerate() {
                side.send(&system.order, lane, group);
            }
        });
        let corrections = system.factors.substitute(&self.groups, false)?;
        let products = system
            .factors
            .multiply(&corrections)?
            .to_vec_async()
            .await?;
        let (products, _) = products.as_chunks().0.as_chunks();
        let errors = threads.map(slab.iter_mut().enumerate(), |(number, side)| {
            side.receive(number % GROUP, &products[number / GROUP * size..]);
            side.backward_error(system.norm)
        });
        Ok(greatest(errors))
    }
}
