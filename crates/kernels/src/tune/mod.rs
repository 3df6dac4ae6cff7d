//! Plans for sums of products, by the defaults or by what the autotuner finds.

mod trial;

use crate::epilogue::Epilogue;
use crate::{Error, Gpu, Result};
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;
pub(crate) use trial::comparison;
use wgsure_runtime::Profile;
use wgsure_runtime::internal::{Tuning, profile, tuner};
use wgsure_runtime::plan::{Plan, remembered};

/// Work whose outputs are sums of products of inputs 0 and 1. Input 2 is a bias, and input 3 a residual.
/// Its `Debug` text is its key in the tuning cache.
pub trait Tunable: Debug + Hash + Sync + 'static {
    /// Of input 0, input 1 and the output.
    fn lengths(&self) -> [usize; 3];
    /// The two elements of each product that output `at` sums, from the formula.
    fn terms(&self, at: usize) -> impl Iterator<Item = [usize; 2]>;
    /// A parameter that does not suit the shape leaves the plan as it was.
    fn candidates(&self, profile: &Profile) -> Vec<Tuning>;
    fn plan(&self, profile: &Profile, epilogue: &Epilogue) -> Plan;
}

/// Every combination of these values.
pub fn grid(axes: &[(&'static str, &[usize])]) -> Vec<Tuning> {
    axes.iter()
        .fold(vec![Vec::new()], |tunings, &(name, values)| {
            let extended = |tuning: Tuning| {
                values
                    .iter()
                    .map(move |&value| [&tuning[..], &[(name, value)]].concat())
            };
            tunings.into_iter().flat_map(extended).collect()
        })
}

pub fn plan(gpu: &Gpu, work: impl Tunable, epilogue: Epilogue) -> Result<Arc<Plan>> {
    remembered(gpu, (work, epilogue), |(work, epilogue)| {
        Ok(plan_with(
            gpu,
            work,
            epilogue,
            &tuning(gpu, work, epilogue)?,
        ))
    })
}

fn plan_with(gpu: &Gpu, work: &impl Tunable, epilogue: &Epilogue, tuning: &Tuning) -> Plan {
    let profile = profile(gpu).with_tuning(tuning);
    work.plan(&profile, epilogue)
        .keeping_checks(profile.tuned("checks", 0))
}

fn tuning(gpu: &Gpu, work: &impl Tunable, epilogue: &Epilogue) -> Result<Tuning> {
    // Longer sums of the trial's whole numbers might not be exact in f32.
    const MAX_TERMS: usize = 1 << 22;
    let fits = |&length: &usize| length > 0 && 4 * length as u64 <= profile(gpu).max_binding_bytes;
    let Some(tuner) = tuner(gpu)
        .filter(|_| work.lengths().iter().all(fits) && work.terms(0).nth(MAX_TERMS).is_none())
    else {
        return Ok(Tuning::new());
    };
    let (epilogue, candidates) = (
        epilogue.with_plain_values(),
        [
            vec![Tuning::new()],
            grid(&[("checks", &[2, 4, 8])]),
            work.candidates(profile(gpu)),
        ]
        .concat(),
    );
    let trial = |gpu: &Gpu| trial::fastest(gpu, work, &epilogue, &candidates);
    match tuner.choose(format!("{work:?}, {epilogue:?}"), &candidates, trial) {
        // The trial needs a second set of operands, which the work itself does not.
        Err(Error::OutOfMemory { .. } | Error::TooLarge(_)) => Ok(Tuning::new()),
        outcome => outcome,
    }
}
