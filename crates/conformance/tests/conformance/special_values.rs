//! The small cases match their references, every run gives the same bits, and a NaN or an infinity
//! reaches only the outputs that the reference says it does.

use crate::proofs::Failures;
use crate::{cases_of, gpu};
use anyhow::{Context, Result, ensure};
use wgsure::Gpu;
use wgsure::internal::{Instruments, profile, with_instruments};
use wgsure_conformance::verify::Errors;
use wgsure_conformance::{Array, Case, Numbers, Operands, Size};

/// A case, its ordinary operands, and what the device gave for them.
struct CleanRun<'a> {
    gpu: &'a Gpu,
    case: &'a Case,
    operands: Operands,
    outputs: Vec<Array>,
}

/// One element of an input.
#[derive(Clone, Copy, Debug)]
struct Spot {
    input: usize,
    index: usize,
}

impl<'a> CleanRun<'a> {
    fn new(gpu: &'a Gpu, case: &'a Case) -> Result<Self> {
        let operands = case.operands(Numbers::Fractions, &mut fastrand::Rng::with_seed(1))?;
        let outputs = case.run(gpu, &operands)?;
        Errors::default().compare_outputs(case, &operands, &outputs)?;
        for (first, second) in outputs.iter().zip(case.run(gpu, &operands)?) {
            let is_same = (0..first.len()).all(|index| first.bits(index) == second.bits(index));
            ensure!(is_same, "two runs differ");
        }
        Ok(Self {
            gpu,
            case,
            operands,
            outputs,
        })
    }

    fn operands_with(&self, spot: Spot, value: f32) -> Operands {
        let mut operands = self.operands.clone();
        operands.inputs[spot.input].set_float(spot.index, value);
        operands
    }

    /// Tells, for each element of each output, whether the reference lets a NaN at `spot` reach it.
    fn reach_of(&self, spot: Spot) -> Vec<Vec<bool>> {
        let operands = self.operands_with(spot, f32::NAN);
        let mut reach = Vec::new();
        for (number, output) in self.outputs.iter().enumerate() {
            let reference = self.case.reference(&operands, number);
            reach.push(Vec::from_iter(
                (0..output.len()).map(|index| reference(index).value.is_nan()),
            ));
        }
        reach
    }

    fn require_contained(&self, spot: Spot, special: f32, reach: &[Vec<bool>]) -> Result<()> {
        let operands = self.operands_with(spot, special);
        for (number, output) in self.case.run(self.gpu, &operands)?.iter().enumerate() {
            let reference = self.case.reference(&operands, number);
            for (index, &is_reached) in reach[number].iter().enumerate() {
                let actual = output.number(index);
                if !is_reached {
                    let is_unchanged = output.bits(index) == self.outputs[number].bits(index);
                    ensure!(
                        is_unchanged,
                        "it strays to element {index} of output {number}, which is {actual}"
                    );
                    continue;
                }
                // A clip or a division may turn an infinity into a number.
                let expected = reference(index);
                let is_right = if expected.value.is_finite() {
                    expected.share(actual) <= 1.0
                } else {
                    !actual.is_finite()
                };
                ensure!(
                    is_right,
                    "element {index} of output {number} is {actual}, not {}",
                    expected.value
                );
            }
        }
        Ok(())
    }
}

fn spots(case: &Case, operands: &Operands) -> Vec<Spot> {
    let mut spots = Vec::new();
    for (input, array) in operands.inputs.iter().enumerate() {
        if case.inputs[input].takes_special_values && !array.is_empty() {
            // The first and the last are what clamped loads fall back on.
            for index in [0, array.len() / 2, array.len() - 1] {
                spots.push(Spot { input, index });
            }
        }
    }
    spots
}

fn check(gpu: &Gpu, case: &Case) -> Result<()> {
    let clean = CleanRun::new(gpu, case)?;
    for spot in spots(case, &clean.operands) {
        let reach = clean.reach_of(spot);
        for special in [f32::NAN, f32::INFINITY] {
            clean
                .require_contained(spot, special, &reach)
                .with_context(|| format!("with {special} at {spot:?}"))?;
        }
    }
    Ok(())
}

#[test]
fn small_cases_match_their_references_and_contain_nans() {
    let poisoning = Instruments {
        poisons_outputs: true,
        dispatch_log: None,
    };
    let gpu = with_instruments(&gpu(), poisoning, |_| {}).unwrap();
    let mut failures = Failures::default();
    for case in cases_of(&[Size::Tiny, Size::Small]) {
        let case = case.on_device(profile(&gpu));
        failures.note(format_args!("{case:?}"), check(&gpu, &case));
    }
    failures.assert_none();
}
