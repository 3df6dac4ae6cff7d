//! Runs that seek no particular fault, and log what happens.
//!
//! The soundness tests compare such a log with the prover's report. The runtime asks only whether
//! a loop is too long. A log holds what was seen in one execution: an entry shows that something
//! can happen, and the lack of one proves nothing.

use super::device::scramble;
use super::{Device, Ending, Fill, Machine, ScheduledGroup, Setup, Unset};
use crate::budget::{Budget, CHECK_WORK};
use crate::formula::Spread;
use crate::inputs::Inputs;
use crate::ir::KernelIr;
use crate::term::Range;
use crate::{Kind, Launch};

/// These steps are enough for one invocation to pass any driver's limit on loops.
const ITERATION_COUNT_STEPS: u64 = 20_000_000;

/// Of a launch with more invocations than this, only the first and the last workgroups are run.
const MAX_INVOCATIONS: u64 = 2_048;
/// The launches that are drawn in search of one that meets the preconditions.
const SAMPLE_TRIES: u64 = 64;

/// What happened when the workgroups ran.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Simulation {
    /// Each kind of fault that was seen, with the name of its variable.
    pub faults: Vec<(Kind, String)>,
    /// The first few hundred indices that were out of range.
    pub stray_indices: Vec<i64>,
    pub ending: Ending,
    /// Whether no workgroup was left out.
    pub is_whole: bool,
    /// The most loop iterations that one invocation took. It is `u64::MAX` if one was seen to loop
    /// for ever.
    pub max_loop_turns: u64,
    /// Whether an integer division had a zero divisor or a negative operand.
    pub needed_division_guard: bool,
    /// Whether workgroup memory was read before it was written.
    pub read_unwritten_memory: bool,
}

/// Runs a launch for up to `steps`, on buffers whose contents `seed` picks.
pub fn simulate(
    ir: &KernelIr,
    launch: &Launch,
    inputs: &Inputs,
    device: Device,
    seed: u64,
    steps: u64,
) -> Simulation {
    let counts = inputs.workgroups.unwrap_or([1; 3]);
    let [columns, rows, layers] = counts.map(u64::from);
    let count = (columns * rows).saturating_mul(layers);
    let head_end = count.min(MAX_INVOCATIONS.div_ceil(2 * ir.lanes()));
    let tail_start = head_end.max(count - head_end);
    let numbers = (0..head_end).chain(tail_start..count);
    let schedule = numbers
        .map(|number| ScheduledGroup::numbered(number, counts))
        .collect();
    let setup = Setup {
        given: inputs,
        inputs,
        unset: Unset::Guessed,
        schedule,
        fill: Fill::seeded(seed),
        device,
        passes_divergent_barriers: launch.allows(Kind::DivergentBarrier, None),
        steps,
    };
    let mut machine = Machine::new(ir, &setup, &|_| false);
    machine.run();
    machine.log.is_whole = head_end == tail_start;
    for &global in &inputs.writes_all {
        if machine.log.is_whole
            && machine.has_finished()
            && machine.first_unwritten(global).is_some()
        {
            let name = ir.globals[global].name.clone();
            machine.log.faults.push((Kind::UnwrittenOutput, name));
        }
    }
    machine.log
}

/// Returns one launch from the ranges of `inputs`, with contents that meet the preconditions. The
/// seed picks among those.
pub fn sample_launch(inputs: Inputs, seed: u64) -> Option<Inputs> {
    let budget = Budget::new(CHECK_WORK);
    (0..SAMPLE_TRIES).find_map(|attempt| {
        let seed = scramble(seed * SAMPLE_TRIES + attempt + 1) >> 8;
        let mut single = inputs.clone();
        if let Some(ranges) = inputs.ranges() {
            let at_random = |at: usize, range: Range| {
                range.lo + i128::from(scramble(seed + at as u64) >> 8) % (range.width() + 1)
            };
            single = inputs.at(&ranges.point(at_random)?);
        }
        single.meeting_preconditions(Spread::ALL[seed as usize % Spread::ALL.len()], &budget)
    })
}

/// Returns whether the first invocation is seen to take more than `limit` iterations. Buffers and
/// unset values are unknown in this run, so a yes holds for all of them.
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
    let mut machine = Machine::new(ir, &setup, &|_| false);
    machine.max_iterations = limit;
    machine.run();
    machine.log.max_loop_turns > limit
}
