//! The steps from rows to a solution, which `lstsq` and `LinearModel` share.

use super::Fit;
use super::block::Source;
use super::centring::Centring;
use super::data::Data;
use super::factors::{Conditioning, Factors};
use super::refine::{Problem, Solution};
use super::spread::blame_shared_outlier;
use crate::linalg::double_double::DoubleDouble;
use crate::{Error, Gpu, Result};

/// A solution, with the factors that its statistics need. All is in the units of `scales`.
pub struct Solved {
    scales: Vec<f64>,
    factors: Factors,
    conditioning: Conditioning,
    pub solution: Solution,
    is_centred: bool,
}

/// Fits the response of `source` to its predictors, of which there are `columns`.
pub async fn solve(gpu: &Gpu, source: &impl Source, columns: usize) -> Result<Solved> {
    let data = Data::survey(source, columns, None)?;
    let gram = data.gram(gpu).await?;
    let mut refusal = match factorise(&gram) {
        Ok((factors, conditioning)) => return Solved::of(&data, factors, conditioning),
        Err(error) => error,
    };

    if let Some(centring) = Centring::of(&data, &gram)? {
        let centred = Data::survey(source, columns, Some(&centring.centres))?;
        let scales = &centred.scales;
        match factorise(&centred.gram(gpu).await?) {
            Ok((factors, conditioning)) => {
                if !centring.leaves_only_noise(scales, &conditioning.sensitivities) {
                    let mut solved = Solved::of(&centred, factors, conditioning)?;
                    centring.restore_constant(
                        scales,
                        &solved.factors,
                        &mut solved.solution.coefficients,
                        &mut solved.conditioning.sensitivities,
                    );
                    return Ok(solved);
                }
            }
            Err(centred_refusal) => refusal = more_telling(refusal, centred_refusal),
        }
    }
    Err(blame_shared_outlier(&data)?.unwrap_or(refusal))
}

fn factorise(gram: &[Vec<DoubleDouble>]) -> Result<(Factors, Conditioning)> {
    let factors = Factors::of(gram)?;
    let conditioning = factors.conditioning()?;
    Ok((factors, conditioning))
}

/// Chooses between the refusals of the given columns and of the centred ones. The first names the
/// constant where that is part of the cause, but may have stopped at a mere offset.
fn more_telling(given: Error, centred: Error) -> Error {
    let last_collinear = |error: &Error| match error {
        Error::Collinear { columns, .. } => columns.last().copied(),
        _ => None,
    };
    if last_collinear(&centred) > last_collinear(&given) {
        centred
    } else {
        given
    }
}

impl Solved {
    fn of(data: &Data<impl Source>, factors: Factors, conditioning: Conditioning) -> Result<Self> {
        let problem = Problem {
            data,
            factors: &factors,
            sensitivities: &conditioning.sensitivities,
        };
        Ok(Self {
            solution: problem.solve()?,
            scales: data.scales.clone(),
            factors,
            conditioning,
            is_centred: data.is_centred(),
        })
    }

    /// Returns the fit in the units of the data.
    pub fn fit(&self, degrees_of_freedom: usize) -> Fit {
        let residual_norm = self.solution.residual_norm;
        let mut standard_errors = None;
        if degrees_of_freedom > 0 {
            let deviation = residual_norm / (degrees_of_freedom as f64).sqrt();
            let sensitivities = self.conditioning.sensitivities.iter();
            let errors = sensitivities.map(|sensitivity| sensitivity * deviation);
            standard_errors = Some(self.in_units_of_data(errors));
        }
        let coefficients = self.solution.coefficients.iter();
        Fit {
            coefficients: self.in_units_of_data(coefficients.map(|value| value.rounded())),
            standard_errors,
            residual_norm: residual_norm / self.response_scale(),
            condition_number: self.conditioning.condition_number,
            is_centred: self.is_centred,
        }
    }

    /// Returns the sum of squares of the model's values: about their mean if the column `constant`
    /// is given, and otherwise about 0.
    pub fn explained_squares(&self, constant: Option<usize>) -> f64 {
        self.factors
            .squares_of_combination(&self.solution.coefficients, constant)
    }

    fn response_scale(&self) -> f64 {
        self.scales[self.scales.len() - 1]
    }

    /// Undoes the scales for coefficients, or for their errors.
    fn in_units_of_data(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let pairs = values.zip(&self.scales);
        pairs
            .map(|(value, scale)| value * (scale / self.response_scale()))
            .collect()
    }
}
