//! Takes the means out of the predictors, where they alone make a fit ill-conditioned.
//!
//! Timestamps are nearly a multiple of a constant column. The model has such a column to absorb any
//! offset, so centring changes only that column's coefficient, which is restored afterwards.

use super::block::Source;
use super::data::Data;
use super::factors::{COLLINEAR, Factors};
use super::variation::{Constant, Variation};
use crate::Result;
use crate::linalg::double_double::DoubleDouble;

/// Every whole number below this is an f64, so none was rounded when it was read.
const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

pub struct Centring {
    constant: Constant,
    /// The weighted mean of each predictor. It is 0 for the constant and the response.
    pub centres: Vec<f64>,
    /// For each predictor, the distance from the span of the others that its rounding could make.
    noise: Vec<f64>,
}

impl Centring {
    /// Returns `None` if no predictor is constant. `gram` is that of the uncentred `data`.
    pub fn of(data: &Data<impl Source>, gram: &[Vec<DoubleDouble>]) -> Result<Option<Self>> {
        let mut variation = Variation::default();
        let mut is_exact = vec![true; data.columns];
        data.pass(|block| {
            variation.add(block);
            for row in (0..block.rows()).filter(|&row| block.counts(row)) {
                for (is_exact, value) in is_exact.iter_mut().zip(block.predictors(row)) {
                    *is_exact &= value.abs() < EXACT_INTEGERS && value.fract() == 0.0;
                }
            }
            Ok(())
        })?;
        let Some(constant) = variation.constant() else {
            return Ok(None);
        };

        let product = |i: usize, j: usize| gram[i.min(j)][i.abs_diff(j)];
        let scaled_constant = constant.value * data.scales[constant.column];
        let mut centres = vec![0.0; data.columns + 1];
        let mut noise = vec![0.0; data.columns];
        for column in (0..data.columns).filter(|&column| column != constant.column) {
            let scale = data.scales[column];
            let slope = product(constant.column, column) / gram[constant.column][0];
            centres[column] = slope.rounded() * scaled_constant / scale;
            if !is_exact[column] {
                noise[column] = COLLINEAR * gram[column][0].rounded().sqrt() / scale;
            }
        }
        Ok(Some(Self {
            constant,
            centres,
            noise,
        }))
    }

    /// Returns whether centring has left nothing of a column but its rounding. That is so of one
    /// time in both seconds and milliseconds, which are collinear.
    pub fn leaves_only_noise(&self, scales: &[f64], sensitivities: &[f64]) -> bool {
        // A sensitivity is the reciprocal of a column's distance from the span of the others.
        let is_noise = |j: usize| self.noise[j] * scales[j] * sensitivities[j] >= 1.0;
        (0..self.noise.len()).any(is_noise)
    }

    /// Gives the constant the coefficient and the sensitivity that it has among uncentred columns.
    /// All are in the units of `scales`, and `factors` are those of the centred columns.
    pub fn restore_constant(
        &self,
        scales: &[f64],
        factors: &Factors,
        coefficients: &mut [DoubleDouble],
        sensitivities: &mut [f64],
    ) {
        let Constant { column, value } = self.constant;
        let scaled_constant = DoubleDouble::from(value * scales[column]);
        // That coefficient is the centred model's value where every other predictor is 0.
        let mut origin = Vec::new();
        for (centre, scale) in self.centres.iter().zip(scales).take(coefficients.len()) {
            origin.push(DoubleDouble::from(-centre * scale) / scaled_constant);
        }
        origin[column] = 1.0.into();
        coefficients[column] = DoubleDouble::dot(&origin, coefficients);
        let variance = DoubleDouble::dot(&origin, &factors.solve(&origin));
        sensitivities[column] = variance.rounded().sqrt();
    }
}
