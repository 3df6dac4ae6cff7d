//! Runs cases on one device, and keeps what they show.

use super::Miss;
use crate::reference::{Expected, RmsError};
use crate::{Array, Case, Numbers, Operands};
use anyhow::{Result, bail, ensure};
use std::collections::HashSet;
use std::fmt::Debug;
use wgsure::internal::{DispatchLog, Instruments, counters, profile, with_instruments};
use wgsure::{Element, Error, Gpu, Tensor};
use wgsure_plan::{DeviceClass, Variant, lock};

/// A miss names at most this many of the shaders that its case ran.
const NAMED_VARIANTS: usize = 8;

/// The greatest errors so far, each as a share of its bound.
#[derive(Clone, Copy, Debug, Default)]
pub struct Errors {
    /// The greatest error of one element.
    pub worst: f64,
    /// The greatest RMS error of the sums of one result.
    pub worst_rms: f64,
}

impl Errors {
    /// Fails unless every element of `actual` is within its tolerance, and their RMS error within
    /// its bound.
    pub fn compare(&mut self, actual: &Array, expected: impl Fn(usize) -> Expected) -> Result<()> {
        let mut rms = RmsError::default();
        for index in 0..actual.len() {
            let expected = expected(index);
            let share = expected.share_of_element(actual, index);
            let number = actual.number(index);
            rms.add(expected, number);
            self.worst = self.worst.max(share);
            ensure!(
                share <= 1.0,
                "element {index} is {number:e}, not {:e} ± {:.1e}",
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

    /// Compares what `case` gave for `operands` with its reference.
    pub fn compare_outputs(
        &mut self,
        case: &Case,
        operands: &Operands,
        outputs: &[Array],
    ) -> Result<()> {
        let descs = case.outputs()?;
        ensure!(
            outputs.len() == descs.len(),
            "there are {} outputs, not {}",
            outputs.len(),
            descs.len()
        );
        for (number, (output, desc)) in outputs.iter().zip(&descs).enumerate() {
            require_shape(output.shape(), desc.shape())?;
            if let Some(shape) = case.output_shape(number) {
                require_shape(output.shape(), shape)?;
            }
            self.compare(output, case.reference(operands, number))?;
        }
        Ok(())
    }
}

fn require_shape(actual: &[usize], expected: &[usize]) -> Result<()> {
    ensure!(
        actual == expected,
        "the shape is {actual:?}, not {expected:?}"
    );
    Ok(())
}

/// The cases of one family on one device. Outputs start as NaN, so an element that nothing wrote is
/// a miss.
pub struct Runner {
    gpu: Gpu,
    dispatch_log: DispatchLog,
    /// The number of cases that have run.
    pub cases: usize,
    /// The shaders that have run.
    pub variants: HashSet<Variant>,
    /// The greatest errors of all the cases.
    pub errors: Errors,
    /// The cases that failed.
    pub misses: Vec<Miss>,
}

impl Runner {
    /// With a `class`, even a software device gets such a GPU's tiles and unrolled loops. It keeps
    /// its limits.
    pub fn new(gpu: &Gpu, class: Option<DeviceClass>) -> Result<Self> {
        let dispatch_log = DispatchLog::default();
        let instruments = Instruments {
            poisons_outputs: true,
            dispatch_log: Some(dispatch_log.clone()),
        };
        let gpu = with_instruments(gpu, instruments, |profile| {
            profile.prefers_matrix_units = true;
            if let Some(class) = class {
                profile.imitate(class);
            }
        })?;
        Ok(Self {
            gpu,
            dispatch_log,
            cases: 0,
            variants: HashSet::new(),
            errors: Errors::default(),
            misses: Vec::new(),
        })
    }

    /// Returns the number of launches that have been proved.
    pub fn launches(&self) -> u64 {
        counters(&self.gpu).checks
    }

    /// Compares a case of an operation with its reference.
    pub fn op_case(&mut self, case: &Case) {
        let case = case.on_device(profile(&self.gpu));
        for &numbers in case.numbers() {
            self.attempt(&case, numbers, &|attempt| attempt.compare_case(&case));
        }
    }

    /// Runs an end-to-end case on fractions. A report calls it `label`.
    pub fn case(&mut self, label: impl Debug, run: impl Fn(&mut Attempt) -> Result<()>) {
        self.attempt(&label, Numbers::Fractions, &run);
    }

    /// Runs an end-to-end case on whole numbers, and then on fractions.
    pub fn sum_case(&mut self, label: impl Debug, run: impl Fn(&mut Attempt) -> Result<()>) {
        self.attempt(&label, Numbers::Whole, &run);
        self.attempt(&label, Numbers::Fractions, &run);
    }

    fn attempt(
        &mut self,
        label: &dyn Debug,
        numbers: Numbers,
        run: &dyn Fn(&mut Attempt) -> Result<()>,
    ) {
        self.cases += 1;
        let mut attempt = Attempt {
            gpu: self.gpu.clone(),
            rng: fastrand::Rng::with_seed(self.cases as u64),
            numbers,
            errors: self.errors,
        };
        let outcome = run(&mut attempt);
        self.errors = attempt.errors;
        let mut variants = std::mem::take(&mut *lock(&self.dispatch_log));
        variants.dedup();
        if let Err(error) = outcome {
            self.misses.push(Miss {
                case: format!("{label:?}"),
                variants: variants
                    .iter()
                    .take(NAMED_VARIANTS)
                    .map(Variant::to_string)
                    .collect(),
                message: format!("{error:#}"),
            });
        }
        self.variants.extend(variants);
    }
}

/// Random floats, on the host and on a device.
pub struct Floats {
    /// The values on the host.
    pub values: Vec<f32>,
    /// The same values on the device.
    pub tensor: Tensor,
}

/// One run of a case.
pub struct Attempt {
    /// The device.
    pub gpu: Gpu,
    /// A generator with a seed of the run's own.
    pub rng: fastrand::Rng,
    numbers: Numbers,
    errors: Errors,
}

impl Attempt {
    /// Draws `count` floats.
    pub fn values(&mut self, count: usize) -> Vec<f32> {
        (0..count)
            .map(|_| self.numbers.draw(&mut self.rng))
            .collect()
    }

    /// Draws a tensor of floats.
    pub fn floats(&mut self, shape: &[usize]) -> Result<Floats> {
        let values = self.values(shape.iter().product());
        let tensor = self.gpu.tensor(&values, shape)?;
        Ok(Floats { values, tensor })
    }

    /// Fails unless `actual` has `shape` and the expected elements.
    pub fn compare(
        &mut self,
        actual: &Tensor,
        shape: &[usize],
        expected: impl Fn(usize) -> Expected,
    ) -> Result<()> {
        require_shape(actual.shape(), shape)?;
        self.compare_values(&actual.to_vec()?, actual.len(), expected)
    }

    /// Fails unless `actual` holds `count` values, which are the expected ones.
    pub fn compare_values<T: Element>(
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
        self.errors
            .compare(&Array::from_fn(&[count], |index| actual[index]), expected)
    }

    fn compare_case(&mut self, case: &Case) -> Result<()> {
        let operands = case.operands(self.numbers, &mut self.rng)?;
        let outputs = case.run(&self.gpu, &operands);
        match case.bad_position {
            Some(position) => require_failure_at(outputs, position),
            None => self.errors.compare_outputs(case, &operands, &outputs?),
        }
    }
}

/// Fails unless `outcome` is an error about the element at `position`.
pub(crate) fn require_failure_at<T>(outcome: wgsure::Result<T>, position: usize) -> Result<()> {
    match outcome.err() {
        Some(Error::Element {
            position: found, ..
        }) if found == position => Ok(()),
        other => bail!("position {position} was not reported: {other:?}"),
    }
}
