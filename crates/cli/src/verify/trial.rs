//! The cases of one kernel on one device.

use crate::reference::Expected;
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use wgsure::internal::{Variant, counters, with_profile};
use wgsure::{Element, Gpu, Tensor};

pub struct Trial {
    gpu: Gpu,
    trail: Arc<Mutex<Vec<Variant>>>,
    pub cases: usize,
    pub variants: HashSet<Variant>,
    /// The greatest error, as a share of its tolerance.
    pub worst: f64,
    pub misses: Vec<String>,
}

/// One case in progress.
pub struct Case {
    pub gpu: Gpu,
    pub rng: fastrand::Rng,
    /// Small whole numbers sum exactly in any order, so that one wrong term shows however long the sum.
    is_whole: bool,
    worst: f64,
}

impl Trial {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let trail = Arc::<Mutex<_>>::default();
        let gpu = with_profile(gpu, |profile| (profile.poisons_outputs, profile.trail) = (true, Some(trail.clone())))?;
        Ok(Self { gpu, trail, cases: 0, variants: HashSet::new(), worst: 0.0, misses: Vec::new() })
    }

    pub fn launches(&self) -> u64 {
        counters(&self.gpu).checks
    }

    pub fn case(&mut self, what: impl Debug, run: impl Fn(&mut Case) -> Result<()>) {
        self.attempt(&what, false, &run);
    }

    /// Runs on whole numbers, then on fractions.
    pub fn sum_case(&mut self, what: impl Debug, run: impl Fn(&mut Case) -> Result<()>) {
        self.attempt(&what, true, &run);
        self.attempt(&what, false, &run);
    }

    fn attempt(&mut self, what: &dyn Debug, is_whole: bool, run: &dyn Fn(&mut Case) -> Result<()>) {
        self.cases += 1;
        let mut case =
            Case { gpu: self.gpu.clone(), rng: fastrand::Rng::with_seed(self.cases as u64), is_whole, worst: 0.0 };
        let outcome = run(&mut case);
        self.worst = self.worst.max(case.worst);
        let mut variants = self.trail.lock().map(|mut trail| std::mem::take(&mut *trail)).unwrap_or_default();
        variants.dedup();
        if let Err(error) = outcome {
            let variants = String::from_iter(variants.iter().take(8).map(|variant| format!("\n  variant: {variant}")));
            self.misses.push(format!("  case: {what:?}{variants}\n  {error:#}"));
        }
        self.variants.extend(variants);
    }
}

impl Case {
    pub fn values(&mut self, count: usize) -> Vec<f32> {
        (0..count)
            .map(|_| if self.is_whole { f32::from(self.rng.i8(-3..=3)) } else { 2.0 * self.rng.f32() - 1.0 })
            .collect()
    }

    /// Random values, on the host and on the device.
    pub fn tensor(&mut self, shape: &[usize]) -> Result<(Vec<f32>, Tensor)> {
        let values = self.values(shape.iter().product());
        let tensor = self.gpu.tensor(&values, shape)?;
        Ok((values, tensor))
    }

    pub fn compare<T: Element + Into<f64>>(
        &mut self,
        actual: &Tensor<T>,
        shape: &[usize],
        expected: impl Fn(usize) -> Expected,
    ) -> Result<()> {
        ensure!(actual.shape() == shape, "the shape is {:?}, not {shape:?}", actual.shape());
        self.compare_values(&actual.to_vec()?, actual.len(), expected)
    }

    pub fn compare_values<T: Copy + Into<f64>>(
        &mut self,
        actual: &[T],
        count: usize,
        expected: impl Fn(usize) -> Expected,
    ) -> Result<()> {
        ensure!(actual.len() == count, "there are {} values, not {count}", actual.len());
        for (at, &actual) in actual.iter().enumerate() {
            let (actual, expected) = (actual.into(), expected(at));
            self.worst = self.worst.max(expected.share(actual));
            ensure!(
                expected.share(actual) <= 1.0,
                "element {at} is {actual:e}, not {:e} ± {:.1e}",
                expected.value,
                expected.tolerance
            );
        }
        Ok(())
    }
}

/// That `outcome` is an error about the element at `position`.
pub fn require_failure_at<T>(outcome: wgsure::Result<T>, position: usize) -> Result<()> {
    let error = outcome.err();
    ensure!(
        matches!(error, Some(wgsure::Error::Element { position: found, .. }) if found == position),
        "position {position} was not reported: {error:?}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_result_and_an_unwritten_one_are_misses() {
        let mut trial = Trial::new(&Gpu::new().unwrap()).unwrap();
        trial.case("wrong", |case| {
            let result = wgsure::elementwise::affine(&case.gpu.zeros([4])?, [1.0; 3])?;
            case.compare(&result, &[4], |at| Expected::exactly(at as u32))
        });
        trial.case("unwritten", |case| {
            case.compare(&wgsure::internal::output::<f32>(&case.gpu, &[4])?, &[4], |_| Expected::exactly(0))
        });
        assert!(
            trial.misses[0].contains("variant: shaders/elementwise/affine.wgsl")
                && trial.misses[0].contains("element 1 is 0")
        );
        assert!(trial.misses[1].contains("element 0 is NaN"));
    }
}
