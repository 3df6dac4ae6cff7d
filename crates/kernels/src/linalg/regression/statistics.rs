//! The statistics of a fitted model. One that the data leave undefined is `None`, and never NaN.

use super::LinearModel;
use super::distributions::{f_tail, t_bound, t_tails};
use super::stream::Summary;
use crate::linalg::lstsq::{Fit, Solved};

/// A fitted [`LinearModel`]. With weights, every sum of squares is weighted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Regression {
    /// The coefficient of each term, with its standard error.
    pub fit: Fit,
    /// The number of rows with a weight above 0.
    pub rows: usize,
    /// Whether a term is constant: the intercept, or a predictor with one value in every row. If
    /// none is, R² and F measure the response from 0, and not from its mean.
    pub has_constant: bool,
    /// The number of terms, without the constant one.
    pub model_degrees_of_freedom: usize,
    /// The number of rows, less the number of terms.
    pub residual_degrees_of_freedom: usize,
    /// The estimated deviation of a row of weight 1, or `None` with no residual degree of freedom.
    pub residual_standard_deviation: Option<f64>,
    /// The share of the response's sum of squares that the model explains, or `None` if that sum
    /// is 0.
    pub r_squared: Option<f64>,
    /// R² adjusted for the number of terms. It is also `None` with no residual degree of freedom.
    pub adjusted_r_squared: Option<f64>,
    /// The test of whether all coefficients but the constant term's are 0. It is `None` if there
    /// are no others, or if the fit is exact and so has no noise to test against.
    pub f_test: Option<FTest>,
    /// For each term, the test of whether its coefficient is 0. It is `None` if the fit is exact.
    pub t_tests: Option<Vec<TTest>>,
    /// The level of the confidence intervals.
    pub confidence_level: f64,
    /// The lower and upper bounds of each coefficient, or `None` with no residual degree of
    /// freedom.
    pub confidence_intervals: Option<Vec<[f64; 2]>>,
}

/// The F test of a whole model, whose degrees of freedom are the model's and the residual's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FTest {
    /// The explained sum of squares over the residual one, each per degree of freedom.
    pub statistic: f64,
    /// The chance of a larger statistic if the predictors have no effect.
    pub p_value: f64,
}

/// The two-sided t test of one coefficient.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TTest {
    /// The coefficient over its standard error.
    pub statistic: f64,
    /// The chance of a statistic further from 0 if the term has no effect.
    pub p_value: f64,
}

impl Regression {
    pub(super) fn of(model: &LinearModel, solved: &Solved, summary: &Summary) -> Self {
        let constant = summary.variation.constant();
        let has_constant = constant.is_some();
        let model_freedom = model.terms() - usize::from(has_constant);
        let residual_freedom = summary.rows - model.terms();
        let fit = solved.fit(residual_freedom);

        // Neither sum is found as a difference, so R² keeps its digits near 0 and F near 1.
        let explained = solved.explained_squares(constant.map(|constant| constant.column));
        let unexplained = solved.solution.residual_norm.powi(2);
        let total = explained + unexplained;
        // Of a constant response the sums hold only rounding errors, whose ratio means nothing.
        let is_flat = has_constant && !summary.variation.response_varies();
        let has_total = total > 0.0 && !is_flat;
        let has_freedom = residual_freedom > 0;
        let has_noise = has_total && has_freedom && !solved.solution.is_exact;

        let variance = unexplained / residual_freedom as f64;
        let total_variance = total / (model_freedom + residual_freedom) as f64;
        let f_test = (has_noise && model_freedom > 0).then(|| {
            let statistic = explained / model_freedom as f64 / variance;
            FTest {
                statistic,
                p_value: f_tail(statistic, model_freedom, residual_freedom),
            }
        });
        let deviation = fit.residual_norm / (residual_freedom as f64).sqrt();
        Self {
            rows: summary.rows,
            has_constant,
            model_degrees_of_freedom: model_freedom,
            residual_degrees_of_freedom: residual_freedom,
            residual_standard_deviation: has_freedom.then_some(deviation),
            r_squared: has_total.then_some(explained / total),
            adjusted_r_squared: (has_total && has_freedom)
                .then_some(1.0 - variance / total_variance),
            f_test,
            t_tests: has_noise.then(|| t_tests(&fit, residual_freedom)).flatten(),
            confidence_level: model.confidence_level,
            confidence_intervals: intervals(&fit, model.confidence_level, residual_freedom),
            fit,
        }
    }
}

fn t_tests(fit: &Fit, degrees_of_freedom: usize) -> Option<Vec<TTest>> {
    let mut tests = Vec::new();
    for (coefficient, error) in fit.coefficients.iter().zip(fit.standard_errors.as_ref()?) {
        let statistic = coefficient / error;
        // At the ends of f64's range, an error can underflow to 0.
        if !statistic.is_finite() {
            return None;
        }
        tests.push(TTest {
            statistic,
            p_value: t_tails(statistic, degrees_of_freedom),
        });
    }
    Some(tests)
}

fn intervals(fit: &Fit, level: f64, degrees_of_freedom: usize) -> Option<Vec<[f64; 2]>> {
    let errors = fit.standard_errors.as_ref()?;
    let bound = t_bound(level, degrees_of_freedom);
    let interval = |(value, error): (&f64, &f64)| [value - bound * error, value + bound * error];
    Some(fit.coefficients.iter().zip(errors).map(interval).collect())
}
