//! Linear regression as statisticians do it: least squares with an intercept, weights and tests,
//! on rows that need not fit in memory.

mod distributions;
mod statistics;
mod stream;
#[cfg(test)]
mod tests;

pub use statistics::{FTest, Regression, TTest};
pub use stream::RowSink;

use super::lstsq::{require_few_columns, solve};
use crate::{Error, Gpu, Result};
use stream::Stream;
use wgsure_runtime::internal::block_on;

/// A linear model, to be fitted as R's `lm` and statsmodels' `OLS` and `WLS` fit theirs.
///
/// Its *terms* are the intercept, if it has one, and then the predictors. Results are in that
/// order, and [`Error::Collinear`] and [`Error::Outlier`] count columns in it. The solver, its
/// accuracy and its limits are those of [`lstsq`](super::lstsq()).
///
/// ```
/// use wgsure::linalg::LinearModel;
///
/// let gpu = wgsure::Gpu::new()?;
/// let line = LinearModel::new(1).fit(&gpu, &[1.0, 2.0, 3.0, 4.0], &[1.0, 3.0, 2.0, 4.0])?;
/// assert!((line.fit.coefficients[1] - 0.8).abs() < 1e-12);
/// assert!((line.r_squared.unwrap() - 0.64).abs() < 1e-12);
/// assert!((line.t_tests.unwrap()[1].p_value - 0.2).abs() < 1e-12);
/// # Ok::<(), wgsure::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct LinearModel {
    predictors: usize,
    has_intercept: bool,
    confidence_level: f64,
}

impl LinearModel {
    /// Returns a model with an intercept and this many predictors.
    pub fn new(predictors: usize) -> Self {
        Self {
            predictors,
            has_intercept: true,
            confidence_level: 0.95,
        }
    }

    /// Sets whether the model has an intercept.
    #[must_use]
    pub fn intercept(mut self, has_intercept: bool) -> Self {
        self.has_intercept = has_intercept;
        self
    }

    /// Sets the level of the confidence intervals, which is 0.95 by default.
    #[must_use]
    pub fn confidence_level(mut self, level: f64) -> Self {
        self.confidence_level = level;
        self
    }

    /// Fits the model by ordinary least squares. `x` is row-major, with a row of the predictors for
    /// each element of `y`.
    pub fn fit(&self, gpu: &Gpu, x: &[f64], y: &[f64]) -> Result<Regression> {
        self.fit_slices(gpu, x, y, |_| 1.0)
    }

    /// Does as [`fit`](Self::fit), with a [weight](RowSink::push_weighted) for each row.
    pub fn fit_weighted(
        &self,
        gpu: &Gpu,
        x: &[f64],
        y: &[f64],
        weights: &[f64],
    ) -> Result<Regression> {
        if weights.len() != y.len() {
            return Err(Error::Shape(format!(
                "{} weights do not fit {} values of y; give one for each",
                weights.len(),
                y.len()
            )));
        }
        self.fit_slices(gpu, x, y, |row| weights[row])
    }

    /// Fits the model to rows that need not fit in memory, of which it holds a few megabytes.
    ///
    /// `read` pushes every row. It is called twice, and more often for a hard problem, and must
    /// push the same rows each time. An error that it returns ends the fit, and is the result.
    ///
    /// ```
    /// use wgsure::linalg::LinearModel;
    ///
    /// let gpu = wgsure::Gpu::new()?;
    /// let line = LinearModel::new(1).fit_stream(&gpu, |rows| {
    ///     for x in (0..1000).map(f64::from) {
    ///         rows.push(&[x], 1.0 + 2.0 * x)?;
    ///     }
    ///     Ok::<(), wgsure::Error>(())
    /// })?;
    /// assert_eq!(line.fit.coefficients, [1.0, 2.0]);
    /// # Ok::<(), wgsure::Error>(())
    /// ```
    pub fn fit_stream<E: From<Error>>(
        &self,
        gpu: &Gpu,
        mut read: impl FnMut(&mut RowSink) -> Result<(), E>,
    ) -> Result<Regression, E> {
        // The solver knows only the library's errors, so the caller's waits here.
        let mut callers_error = None;
        let outcome = self.fit_passes(gpu, &mut |sink| {
            read(sink).map_err(|error| {
                callers_error = Some(error);
                Error::Argument("the rows cannot be read".into())
            })
        });
        outcome.map_err(|error| callers_error.unwrap_or_else(|| error.into()))
    }

    fn terms(&self) -> usize {
        self.predictors.saturating_add(self.has_intercept.into())
    }

    fn fit_slices(
        &self,
        gpu: &Gpu,
        x: &[f64],
        y: &[f64],
        weight_of: impl Fn(usize) -> f64,
    ) -> Result<Regression> {
        let width = self.predictors;
        if y.len().checked_mul(width) != Some(x.len()) {
            return Err(Error::Shape(format!(
                "{} values of x are not {width} predictors for each of {} values of y",
                x.len(),
                y.len()
            )));
        }
        self.fit_passes(gpu, &mut |sink| {
            for (row, &response) in y.iter().enumerate() {
                sink.push_weighted(&x[row * width..][..width], response, weight_of(row))?;
            }
            Ok(())
        })
    }

    fn fit_passes(&self, gpu: &Gpu, read: &mut stream::Read) -> Result<Regression> {
        let level = self.confidence_level;
        if !(level > 0.0 && level < 1.0) {
            return Err(Error::Argument(format!(
                "a confidence level of {level} is not between 0 and 1; give one such as 0.95"
            )));
        }
        require_few_columns(self.terms())?;
        let stream = Stream::new(*self, read);
        let solved = block_on(solve(gpu, &stream, self.terms()))?;
        Ok(Regression::of(self, &solved, &stream.into_summary()))
    }
}
