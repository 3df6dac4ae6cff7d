//! A concrete interpreter of naga IR, with shadow memory that detects races.
//!
//! It replays the prover's candidate counterexamples, and only what it observes becomes a fault.
//! It is also the oracle of the soundness tests, so it shares no arithmetic with the prover.
//!
//! A run stands for one execution that WGSL permits. Workgroups run one after another. Within one,
//! the invocations run in lockstep, statement by statement; the code calls them *lanes*, and
//! numbers them by `local_invocation_index`.
//!
//! A fault that a run observes is real for three reasons.
//!
//! - Every value is either the one that WGSL defines for this execution, or is *unknown*
//!   ([`value`]). A run stops rather than branch or index on an unknown value.
//! - A race is found by comparing barrier intervals, never the order in which accesses ran
//!   ([`shadow`]). So lockstep neither makes a race nor hides one.
//! - A run notes each value that it had to guess because the launch left it unset ([`inputs`]), so
//!   that the caller can tell a fault from a failure that needs such a value.
//!
//! A run's work is counted in *steps*, of which the caller grants a number.

mod control;
mod cooperative;
mod device;
mod expression;
mod fault;
mod fill;
mod inputs;
mod machine;
mod math;
mod memory;
mod operators;
mod pointer;
mod shadow;
mod simulation;
mod statement;
mod subgroup;
mod texture;
mod value;

pub use control::OTHER_POINTER;
pub use device::{Device, SubgroupLayout};
pub use fault::{ObservedFault, ObservedInvocation};
pub use fill::Fill;
pub use inputs::Unset;
pub use pointer::BadIndex;
pub use simulation::{Simulation, exceeds_iterations, sample_launch, simulate};

use crate::inputs::Inputs;
use crate::ir::KernelIr;
use machine::Machine;

/// A workgroup to run.
#[derive(Clone)]
pub struct ScheduledGroup {
    /// The `workgroup_id`.
    pub group: [u32; 3],
    /// The only lanes to run, if not all. What the others might have written is then unknown.
    pub lanes: Option<Vec<u32>>,
}

impl ScheduledGroup {
    /// Returns the whole workgroup that has this number in a launch of `counts`.
    pub fn numbered(number: u64, counts: [u32; 3]) -> Self {
        let [columns, rows, _] = counts.map(u64::from);
        let id = [
            number % columns,
            number / columns % rows,
            number / (columns * rows),
        ];
        Self {
            group: id.map(|component| component as u32),
            lanes: None,
        }
    }
}

/// Everything that decides a run, apart from the kernel.
pub struct Setup<'a> {
    /// The launch as it was given.
    pub given: &'a Inputs,
    /// The given launch, with the values of a witness added.
    pub inputs: &'a Inputs,
    pub unset: Unset,
    /// The workgroups to run, in order.
    pub schedule: Vec<ScheduledGroup>,
    pub fill: Fill,
    pub device: Device,
    /// Whether the run goes on after a divergent barrier.
    pub passes_divergent_barriers: bool,
    /// The most steps that the run may take.
    pub steps: u64,
}

/// How a run ended.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// Every lane returned, or was seen to loop for ever.
    #[default]
    Finished,
    /// The run stopped at the fault that was sought, or at a divergent barrier.
    Fault,
    /// The run used up its steps or its memory.
    OutOfSteps,
    /// The run stopped at a branch or an index that depends on an unknown value.
    Unknown,
}

/// The result of a search for a fault.
pub struct Replay {
    pub observed: Option<ObservedFault>,
    pub ending: Ending,
    /// The steps that the search took.
    pub steps: u64,
}

/// The error that ends a run early.
struct Stop(Ending);

impl Stop {
    const FAULT: Self = Self(Ending::Fault);
    const OUT_OF_STEPS: Self = Self(Ending::OutOfSteps);
    const UNKNOWN: Self = Self(Ending::Unknown);
}

type RunResult<T = ()> = Result<T, Stop>;

/// Runs until the first fault that `wanted` accepts.
pub fn look_for(ir: &KernelIr, setup: &Setup, wanted: &dyn Fn(&ObservedFault) -> bool) -> Replay {
    let mut machine = Machine::new(ir, setup, wanted);
    machine.run();
    let mut replay = Replay {
        observed: machine.found.take(),
        ending: machine.log.ending,
        steps: machine.steps,
    };
    // The budget allows for the memory of one run at a time.
    drop(machine);

    // Keeping loop counters with every access would be slow, so those of the earlier access of a
    // race come from a second run, which stops there.
    if let Some(race) = &mut replay.observed
        && race.earlier_access.is_some()
    {
        let mut second = Machine::new(ir, setup, wanted);
        second.watched_access = race.earlier_access;
        second.run();
        replay.steps += second.steps;
        race.invocations[1].counters = second.watched_counters;
    }
    replay
}

/// What a whole launch has left of an output.
pub struct Leftover {
    /// Whether every invocation ran to its end. Otherwise `element` means nothing.
    pub is_finished: bool,
    /// The first element that was not written.
    pub element: Option<String>,
    pub steps: u64,
}

/// Runs the schedule, which must hold every workgroup, and looks at what it has written of `global`.
pub fn look_for_unwritten(ir: &KernelIr, setup: &Setup, global: usize) -> Leftover {
    let mut machine = Machine::new(ir, setup, &|_| false);
    machine.run();
    let is_finished = machine.has_finished() && setup.inputs.cells_of(ir, global).is_some();
    Leftover {
        is_finished,
        element: is_finished
            .then(|| machine.first_unwritten(global))
            .flatten(),
        steps: machine.steps,
    }
}
