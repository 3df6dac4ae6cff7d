//! The cases of one kernel on one device.

use super::report::Miss;
use crate::reference::{Expected, RmsError};
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};
use wgsure::internal::{DeviceClass, Instruments, Variant, counters, with_instruments};
use wgsure::{Element, Gpu, Tensor};

pub struct Trial {
    gpu: Gpu,
    trail: Arc<Mutex<Vec<Variant>>>,
    pub cases: usize,
    pub variants: HashSet<Variant>,
    /// The greatest error, as a share of its tolerance.
    pub worst: f64,
    /// The same for the RMS error of a result's sums.
    pub worst_rms: f64,
    pub misses: Vec<Miss>,
}

/// One case in progress.
pub struct Case {
    pub gpu: Gpu,
    pub rng: fastrand::Rng,
    /// Small whole numbers sum exactly in any order, so that one wrong term shows however long the sum.
    is_whole: bool,
    worst: f64,
    worst_rms: f64,
}

impl Trial {
    /// With a `class`, even a software device gets such a GPU's tiles and unrolled loops. It keeps its limits.
    pub fn new(gpu: &Gpu, class: Option<DeviceClass>) -> Result<Self> {
        let trail = Arc::<Mutex<_>>::default();
        let instruments = Instruments {
            poisons_outputs: true,
            dispatch_log: Some(trail.clone()),
        };
        let gpu = with_instruments(gpu, instruments, |profile| {
            if let Some(class) = class {
                profile.imitate(class);
            }
        })?;
        Ok(Self {
            gpu,
            trail,
            cases: 0,
            variants: HashSet::new(),
            worst: 0.0,
            worst_rms: 0.0,
            misses: Vec::new(),
        })
    }

    pub fn launches(&self) -> u64 {
        counters(&self.gpu).checks
    }

    /// Whether any case ran the file at this path under `shaders/`.
    pub fn ran(&self, shader: &str) -> bool {
        let path = format!("shaders/{shader}");
        self.variants
            .iter()
            .any(|variant| variant.sources().iter().any(|(name, _)| *name == path))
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
        let mut case = Case {
            gpu: self.gpu.clone(),
            rng: fastrand::Rng::with_seed(self.cases as u64),
            is_whole,
            worst: 0.0,
            worst_rms: 0.0,
        };
        let outcome = run(&mut case);
        self.worst = self.worst.max(case.worst);
        self.worst_rms = self.worst_rms.max(case.worst_rms);
        let mut variants = self
            .trail
            .lock()
            .map(|mut trail| std::mem::take(&mut *trail))
            .unwrap_or_default();
        variants.dedup();
        if let Err(error) = outcome {
            let variants = variants.iter().take(8).map(Variant::to_string).collect();
            self.misses.push(Miss {
                case: format!("{what:?}"),
                variants,
                message: format!("{error:#}"),
            });
        }
        self.variants.extend(variants);
    }
}

impl Case {
    pub fn values(&mut self, count: usize) -> Vec<f32> {
        (0..count)
            .map(|_| {
                if self.is_whole {
                    f32::from(self.rng.i8(-3..=3))
                } else {
                    2.0 * self.rng.f32() - 1.0
                }
            })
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
        ensure!(
            actual.shape() == shape,
            "the shape is {:?}, not {shape:?}",
            actual.shape()
        );
        self.compare_values(&actual.to_vec()?, actual.len(), expected)
    }

    pub fn compare_values<T: Copy + Into<f64>>(
        &mut self,
        actual: &[T],
        count: usize,
        expected: impl Fn(usize) -> Expected,
    ) -> Result<()> {
        ensure!(
            actual.len() == count,
            "there are {} values, not {count}",
            actual.len()
        );
        let mut rms = RmsError::default();
        for (at, &actual) in actual.iter().enumerate() {
            let actual = actual.into();
            let expected = expected(at);
            rms.add(expected, actual);
            self.worst = self.worst.max(expected.share(actual));
            ensure!(
                expected.share(actual) <= 1.0,
                "element {at} is {actual:e}, not {:e} ± {:.1e}",
                expected.value,
                expected.tolerance
            );
        }
        self.worst_rms = self.worst_rms.max(rms.share());
        ensure!(
            rms.share() <= 1.0,
            "the RMS error is {:.2} times its bound for sums in f32",
            rms.share()
        );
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
        let mut trial = Trial::new(&Gpu::new().unwrap(), None).unwrap();
        trial.case("wrong", |case| {
            let result = wgsure::elementwise::affine(&case.gpu.zeros([4])?, [1.0; 3])?;
            case.compare(&result, &[4], |at| Expected::exactly(at as u32))
        });
        trial.case("unwritten", |case| {
            case.compare(
                &wgsure::internal::output::<f32>(&case.gpu, &[4])?,
                &[4],
                |_| Expected::exactly(0),
            )
        });
        assert!(trial.misses[0].variants[0].starts_with("shaders/elementwise/affine.wgsl"));
        assert!(trial.misses[0].message.contains("element 1 is 0"));
        assert!(trial.misses[1].message.contains("element 0 is NaN"));
    }

    #[test]
    fn long_sums_of_inputs_rounded_to_f16_are_a_miss() {
        const TERMS: usize = 100_000;
        let mut trial = Trial::new(&Gpu::new().unwrap(), None).unwrap();
        for kept_bits in [!0, !0x1fff] {
            trial.case(kept_bits, |case| {
                let matrix = case.values(8 * TERMS);
                let (x, vector) = case.tensor(&[TERMS])?;
                let rounded = Vec::from_iter(
                    matrix
                        .iter()
                        .map(|value| f32::from_bits(value.to_bits() & kept_bits)),
                );
                let sums = wgsure::linalg::gemv(
                    &case.gpu.tensor(&rounded, [8, TERMS])?,
                    &vector,
                    &Default::default(),
                )?;
                case.compare(&sums, &[8], |row| {
                    Expected::sum(crate::reference::products(
                        &matrix[row * TERMS..],
                        1,
                        &x,
                        1,
                        TERMS,
                    ))
                })
            });
        }
        assert!(
            trial.worst < 1.0 && trial.misses.len() == 1 && trial.misses[0].message.contains("RMS"),
            "{:?}",
            trial.misses
        );
    }
}
