//! Proves, compares and times the candidates for one piece of work. The data are small whole numbers,
//! whose sums are exact in any order, so a result is right only if it is equal.

use super::{Tunable, plan_with};
use crate::epilogue::Epilogue;
use crate::shaders::{self, wgsl};
use crate::{Error, Gpu, Result, Tensor};
use std::time::{Duration, Instant};
use wgsure_runtime::internal::{Tuning, output, tuning_name};
use wgsure_runtime::plan::{Plan, Region, Slot};

const REFERENCE_SAMPLES: usize = 64;
/// What the output holds before a candidate runs, as `tune/compare.wgsl` leaves it.
const SPOILT: f32 = 0.5;
/// An idle GPU lowers its clock, and takes a while to raise it.
const WARM_UP: Duration = Duration::from_millis(200);
const ROUNDS: usize = 3;
/// A smaller gain over the default is taken for noise.
const LEAST_GAIN: f64 = 1.02;

struct Trial {
    /// Each input is the start of these.
    values: Vec<f32>,
    inputs: [Tensor; 4],
    result: Tensor,
}

fn scrambled(at: usize) -> usize {
    let mixed = (at as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as usize
}

/// Compares the output with input 0.
pub fn comparison(length: usize) -> Plan {
    let step = shaders::step(wgsl!("tune/compare.wgsl"), [length.div_ceil(256), 1, 1])
        .size("length", length)
        .bind("trusted", Slot::Input(0))
        .bind("result", Slot::Output)
        .bind("first_failure", Slot::Status);
    Plan::from(step).reporting("the result differs from the default kernel's", 0)
}

impl Trial {
    fn new(gpu: &Gpu, [left, right, outputs]: [usize; 3], epilogue: &Epilogue) -> Result<Self> {
        let lengths = [
            left,
            right,
            epilogue.bias.map_or(0, |bias| bias.count),
            epilogue.residual.map_or(0, |_| outputs),
        ];
        let count = lengths.into_iter().fold(0, usize::max);
        let values = Vec::from_iter((0..count).map(|at| [-2.0, -1.0, 1.0, 2.0][scrambled(at) % 4]));
        let all = gpu.tensor(&values, [count])?;
        let [left, right, bias, residual] = lengths.map(|length| all.first_rows(length));
        let result = gpu.tensor(&vec![SPOILT; outputs], [outputs])?;
        Ok(Self {
            values,
            inputs: [left?, right?, bias?, residual?],
            result,
        })
    }

    fn run(&self, plan: &Plan, output: &Tensor) -> Result<()> {
        plan.run(self.inputs.each_ref().map(Region::from), output.into())
    }

    /// The result of `plan`, once some of it has been found equal to the formula's.
    fn trusted(&self, work: &impl Tunable, epilogue: &Epilogue, plan: &Plan) -> Result<Tensor> {
        let (gpu, value) = (self.result.gpu(), |at: usize| f64::from(self.values[at]));
        let (outputs, trusted) = (
            self.result.len(),
            gpu.tensor(&self.result.to_vec()?, self.result.shape())?,
        );
        self.run(plan, &trusted)?;
        let actual = trusted.to_vec()?;
        for at in (0..REFERENCE_SAMPLES)
            .map(|sample| scrambled(sample) % outputs)
            .chain([outputs - 1])
        {
            let expected = work
                .terms(at)
                .map(|[a, b]| value(a) * value(b))
                .sum::<f64>()
                + f64::from(epilogue.beta * SPOILT)
                + epilogue
                    .bias
                    .map_or(0.0, |bias| value(at / bias.run % bias.count))
                + epilogue.residual.map_or(0.0, |_| value(at));
            if actual[at] != expected as f32 {
                return Err(Error::Device(format!(
                    "it gives {} for element {at} of {work:?}, not {expected}; run `wgsure verify`",
                    actual[at]
                )));
            }
        }
        Ok(trusted)
    }

    fn compare(&self, plan: &Plan, trusted: &Tensor) -> Result<()> {
        self.run(plan, &self.result)?;
        comparison(trusted.len()).run([trusted.into()], (&self.result).into())?;
        // The comparison's error covers the whole result, and surfaces when any element of it is read.
        self.result.first_rows(1)?.to_vec().map(drop)
    }

    /// The GPU time of one run, as the mean of `runs`.
    fn seconds(&self, plan: &Plan, runs: u32) -> Result<f64> {
        let ((), time) = self
            .result
            .gpu()
            .time(|| (0..runs).try_for_each(|_| self.run(plan, &self.result)))?;
        Ok(time.as_secs_f64() / f64::from(runs))
    }
}

/// The first candidate is the default.
pub fn fastest(
    gpu: &Gpu,
    work: &impl Tunable,
    epilogue: &Epilogue,
    candidates: &[Tuning],
) -> Result<Tuning> {
    let mut entrants: Vec<(&Tuning, Plan, f64)> = Vec::new();
    for tuning in candidates {
        let plan = plan_with(gpu, work, epilogue, tuning);
        if entrants.iter().all(|(_, other, _)| *other != plan) {
            entrants.push((tuning, plan, f64::INFINITY));
        }
    }
    if entrants.len() == 1 {
        return Ok(Tuning::new());
    }
    let trial = Trial::new(gpu, work.lengths(), epilogue)?;
    // Proofs and pipelines take most of the time, and are cached. An error comes again in the comparison.
    let (spare, cores) = (
        output(gpu, trial.result.shape())?,
        std::thread::available_parallelism(),
    );
    std::thread::scope(|scope| {
        for share in entrants.chunks(entrants.len().div_ceil(cores.map_or(1, usize::from))) {
            let prepare = || {
                share
                    .iter()
                    .for_each(|(_, plan, _)| _ = trial.run(plan, &spare))
            };
            _ = std::thread::Builder::new().spawn_scoped(scope, prepare);
        }
    });
    let trusted = trial.trusted(work, epilogue, &entrants[0].1)?;
    entrants.retain(|(tuning, plan, _)| {
        let outcome = trial.compare(plan, &trusted);
        match &outcome {
            Err(error @ Error::Element { .. }) => {
                log::warn!("{work:?}: {} is wrong: {error}", tuning_name(tuning))
            }
            Err(error) => log::debug!("{work:?}: {} is left out: {error}", tuning_name(tuning)),
            Ok(()) => {}
        }
        outcome.is_ok()
    });
    let Some((_, default, _)) = entrants.first().filter(|(tuning, ..)| tuning.is_empty()) else {
        return Err(Error::Device(format!(
            "two runs of {work:?} disagree; run `wgsure verify`"
        )));
    };

    let (start, mut runs) = (Instant::now(), 1);
    while start.elapsed() < WARM_UP && !gpu.info().is_software {
        runs = (1e-3 / trial.seconds(default, runs)?).clamp(1.0, 50.0) as u32;
    }
    for _ in 0..ROUNDS {
        for (_, plan, least) in &mut entrants {
            *least = least.min(trial.seconds(plan, runs)?);
        }
    }
    for (tuning, _, seconds) in &entrants {
        log::info!(
            "{work:?}: {:.1} µs with {}",
            seconds * 1e6,
            tuning_name(tuning)
        );
    }
    entrants[0].2 /= LEAST_GAIN;
    Ok(entrants
        .iter()
        .min_by(|a, b| a.2.total_cmp(&b.2))
        .map_or(Tuning::new(), |&(tuning, ..)| tuning.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::Matmul;
    use crate::linalg::sizes::Sizes;
    use wgsure_runtime::Profile;

    /// Its candidates are quicker than the default, by leaving work out or by being refused.
    #[derive(Debug, Hash)]
    struct Cheat(Sizes);

    impl Tunable for Cheat {
        fn lengths(&self) -> [usize; 3] {
            self.0.lengths()
        }

        fn terms(&self, at: usize) -> impl Iterator<Item = [usize; 2]> {
            self.0.terms(at)
        }

        fn candidates(&self, _: &Profile) -> Vec<Tuning> {
            [
                vec![Tuning::new()],
                super::super::grid(&[("rows", &[1, 2_000, 2_002])]),
            ]
            .concat()
        }

        fn plan(&self, profile: &Profile, epilogue: &Epilogue) -> Plan {
            let rows = profile.tuned("rows", self.0.rows);
            let mut plan = Sizes { rows, ..self.0 }.plan(profile, epilogue);
            if rows == self.0.rows {
                plan.steps = [&plan.steps[..]; 20].concat();
            }
            plan
        }
    }

    #[test]
    fn a_candidate_that_is_wrong_or_faulty_never_wins() {
        let (gpu, work) = (
            Gpu::new().unwrap(),
            Cheat(Matmul::new().sizes(&[2_001, 64], &[64, 1]).unwrap()),
        );
        let candidates = work.candidates(&Profile::core());
        assert_eq!(
            fastest(&gpu, &work, &Epilogue::default(), &candidates).unwrap(),
            []
        );
        let error = fastest(
            &gpu,
            &work,
            &Epilogue::default(),
            &[vec![("rows", 1)], Tuning::new()],
        )
        .unwrap_err();
        assert!(error.to_string().contains("run `wgsure verify`"), "{error}");
    }
}
