//! Runs of a launch, for the soundness tests and for the runtime.

use super::{Device, Ending, Fill, Machine, ScheduledGroup, Setup, Unset};
use crate::inputs::Inputs;
use crate::ir::KernelIr;
use crate::{Kind, Launch};

/// Enough for one invocation to pass any driver's limit on loops.
const ITERATION_COUNT_STEPS: u64 = 20_000_000;

/// Of a launch with more invocations than this, only the first and the last workgroups are run.
const MAX_INVOCATIONS: u64 = 2_048;

/// What happened when the workgroups ran.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Simulation {
    /// Each kind of fault, and its variable.
    pub faults: Vec<(Kind, String)>,
    /// The first few hundred indices that were out of range.
    pub stray_indices: Vec<i64>,
    pub ending: Ending,
    /// Whether no workgroup was left out.
    pub is_whole: bool,
    /// `u64::MAX` if an invocation was seen to loop for ever.
    pub max_loop_turns: u64,
    pub needed_division_guard: bool,
    pub read_unwritten_memory: bool,
}

pub fn simulate(
    ir: &KernelIr,
    launch: &Launch,
    inputs: &Inputs,
    device: Device,
    seed: u64,
    steps: u64,
) -> Simulation {
    let [x, y, z] = inputs.workgroups.unwrap_or([1; 3]).map(u64::from);
    let count = (x * y).saturating_mul(z);
    let first = count.min(MAX_INVOCATIONS.div_ceil(2 * ir.lanes()));
    let last = first.max(count - first);
    let groups = (0..first)
        .chain(last..count)
        .map(|at| [at % x, at / x % y, at / (x * y)].map(|id| id as u32));
    let setup = Setup {
        given: inputs,
        inputs,
        unset: Unset::Guessed,
        schedule: groups
            .map(|group| ScheduledGroup { group, lanes: None })
            .collect(),
        fill: Fill::seeded(seed),
        device,
        passes_divergent_barriers: launch.allows(Kind::DivergentBarrier, None),
        steps,
    };
    let mut machine = Machine::new(ir, &setup, &|_| false);
    machine.run();
    Simulation {
        is_whole: first == last,
        ..machine.log
    }
}

/// Whether the first invocation is seen to take more than `limit` iterations, whatever was not given.
pub fn exceeds_iterations(ir: &KernelIr, inputs: &Inputs, subgroup_size: u32, limit: u64) -> bool {
    let setup = Setup {
        given: inputs,
        inputs,
        unset: Unset::Unknown,
        schedule: vec![ScheduledGroup {
            group: [0; 3],
            lanes: Some(vec![0]),
        }],
        fill: Fill::Unknown,
        device: Device::plain(subgroup_size),
        passes_divergent_barriers: false,
        steps: ITERATION_COUNT_STEPS,
    };
    let mut machine = Machine {
        max_iterations: limit,
        ..Machine::new(ir, &setup, &|_| false)
    };
    machine.run();
    machine.log.max_loop_turns > limit
}
