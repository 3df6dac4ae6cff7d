//! A plain concrete interpreter of naga IR with shadow memory.
//!
//! It confirms witnesses, and is the oracle of the soundness tests, so it shares no arithmetic with
//! the prover. A workgroup runs in lockstep, statement by statement; races are found by barrier
//! counts, so that order hides none. What it cannot compute is [`Val::Unknown`], and it stops
//! rather than branch or index on that.

mod control;
mod device;
mod expression;
mod inputs;
mod math;
mod memory;
mod number;
mod shadow;
mod simulation;
mod statement;
mod subgroup;

pub use control::OTHER_POINTER;
pub use device::{Device, SubgroupLayout};
pub use inputs::Unset;
pub use memory::Fill;
pub use simulation::{Simulation, exceeds_iterations, simulate};

use crate::Kind;
use crate::budget::STAGE_BYTES;
use crate::inputs::Inputs;
use crate::ir::{KernelIr, Root};
use device::Seat;
use inputs::Parameter;
use naga::{AddressSpace, BuiltIn, Span};
use number::Concrete;
use rustc_hash::{FxHashMap, FxHashSet};

const MAX_STRAY_INDICES: usize = 256;

/// A workgroup to run.
#[derive(Clone)]
pub struct ScheduledGroup {
    pub group: [u32; 3],
    /// Runs only these. What the others might have written is then unknown.
    pub lanes: Option<Vec<u32>>,
}

pub struct Setup<'a> {
    /// The launch as it was given.
    pub given: &'a Inputs,
    /// The same, with the values of a witness.
    pub inputs: &'a Inputs,
    pub unset: Unset,
    pub schedule: Vec<ScheduledGroup>,
    pub fill: Fill,
    pub device: Device,
    pub passes_divergent_barriers: bool,
    pub steps: u64,
}

/// A fault that happened.
pub struct ObservedFault {
    pub kind: Kind,
    pub variable: String,
    pub invocations: Vec<ObservedInvocation>,
    /// The index and the length.
    pub bad_index: Option<(i64, u32)>,
    pub element: Option<String>,
    /// Values that the launch leaves open, which the run had read by then.
    pub guesses: Vec<(String, i64)>,
    /// The serial number of the earlier access of a race.
    earlier: Option<u64>,
}

pub struct ObservedInvocation {
    pub group: [u32; 3],
    pub lane: u32,
    pub span: Span,
    pub action: &'static str,
    pub counters: Vec<(String, i64)>,
}

/// How a run ended.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// Every lane returned, or was seen to loop for ever.
    #[default]
    Finished,
    /// At the fault that was sought, or at a divergent barrier.
    Fault,
    /// It ran out of steps or of memory.
    OutOfSteps,
    /// At a branch or an index that depends on an unknown value.
    Unknown,
}

pub struct Replay {
    pub observed: Option<ObservedFault>,
    pub ending: Ending,
    pub steps: u64,
}

/// Ends a run early.
struct Stop(Ending);

impl Stop {
    const UNKNOWN: Self = Self(Ending::Unknown);
}

type RunResult<T = ()> = Result<T, Stop>;

struct Machine<'a> {
    ir: &'a KernelIr,
    setup: &'a Setup<'a>,
    /// Stops at the first observed fault that this accepts.
    wanted: &'a dyn Fn(&ObservedFault) -> bool,
    found: Option<ObservedFault>,
    /// The access whose loop counters are wanted, and those once it has happened.
    watched: Option<(u64, Vec<(String, i64)>)>,
    log: Simulation,
    steps: u64,
    max_iterations: u64,
    bytes_held: u64,
    accesses: u64,
    /// Counts all that lets one lane hear from another.
    interactions: u64,
    guesses: Vec<(Parameter, i64)>,
    faults: FxHashSet<(Kind, String)>,
    seats: Vec<Seat>,
    memory: FxHashMap<(usize, u64), Concrete<'a>>,
    shadow: shadow::Shadow<'a>,
    constants: Vec<Option<Concrete<'a>>>,
    private_slots: FxHashMap<usize, usize>,
    /// The workgroup that is running: its place in the schedule, and the lanes of it that run.
    group: usize,
    running: Vec<usize>,
    lanes: Vec<Lane<'a>>,
    /// Barriers passed, for workgroup memory and for storage.
    epochs: [u32; 2],
    loops: Vec<ActiveLoop<'a>>,
}

#[derive(Clone, Default)]
struct Lane<'a> {
    /// Private globals, then the locals of each active call.
    slots: Vec<Concrete<'a>>,
    iterations: u64,
    /// The loop that it will never leave.
    endless_loop: Option<Span>,
}

struct ActiveLoop<'a> {
    function: &'a naga::Function,
    continuing: &'a naga::Block,
    first_slot: usize,
    iteration: u64,
}

/// Runs until the first fault that `wanted` accepts.
pub fn look_for(ir: &KernelIr, setup: &Setup, wanted: &dyn Fn(&ObservedFault) -> bool) -> Replay {
    let mut machine = Machine::new(ir, setup, wanted);
    machine.run();
    let mut replay = Replay {
        observed: machine.found.take(),
        ending: machine.log.ending,
        steps: machine.steps,
    };
    drop(machine);
    // Keeping loop counters with every access would be slow, so those of the earlier one take a second run.
    if let Some(ObservedFault {
        earlier: Some(serial),
        invocations,
        ..
    }) = &mut replay.observed
    {
        let mut again = Machine {
            watched: Some((*serial, Vec::new())),
            ..Machine::new(ir, setup, wanted)
        };
        again.run();
        replay.steps += again.steps;
        invocations[1].counters = again
            .watched
            .map(|(_, counters)| counters)
            .unwrap_or_default();
    }
    replay
}

impl<'a> Machine<'a> {
    fn new(
        ir: &'a KernelIr,
        setup: &'a Setup<'a>,
        wanted: &'a dyn Fn(&ObservedFault) -> bool,
    ) -> Self {
        Self {
            ir,
            setup,
            wanted,
            found: None,
            watched: None,
            log: Simulation::default(),
            // Setting up is work too.
            steps: ir.lanes() + ir.module.global_expressions.len() as u64 / 4,
            max_iterations: u64::MAX,
            bytes_held: 0,
            accesses: 0,
            interactions: 0,
            guesses: Vec::new(),
            faults: FxHashSet::default(),
            seats: setup.device.seats(ir.lanes() as u32),
            memory: FxHashMap::default(),
            shadow: shadow::Shadow::default(),
            constants: vec![None; ir.module.global_expressions.len()],
            private_slots: FxHashMap::default(),
            group: 0,
            running: Vec::new(),
            lanes: Vec::new(),
            epochs: [0; 2],
            loops: Vec::new(),
        }
    }

    fn run(&mut self) {
        if let Err(Stop(ending)) =
            (0..self.setup.schedule.len()).try_for_each(|group| self.run_workgroup(group))
        {
            self.log.ending = ending;
        }
    }

    fn run_workgroup(&mut self, group: usize) -> RunResult {
        let ir = self.ir;
        let globals = &ir.globals;
        self.group = group;
        self.epochs = [0; 2];
        self.spend(globals.len() as u64)?;
        if globals.iter().any(|global| global.is_workgroup()) {
            self.memory
                .retain(|&(global, _), _| !globals[global].is_workgroup());
            self.shadow.forget(|global| globals[global].is_workgroup());
        }
        let mut privates = Vec::new();
        for (handle, variable) in ir
            .module
            .global_variables
            .iter()
            .filter(|(_, variable)| variable.space == AddressSpace::Private)
        {
            self.private_slots.insert(handle.index(), privates.len());
            privates.push(match variable.init {
                Some(init) => self.constant(init)?,
                None => self.zero(&globals[handle.index()].ty)?,
            });
        }
        self.lanes = vec![Lane::default(); ir.lanes() as usize];
        let chosen = self.setup.schedule[group].lanes.as_ref();
        let active: Vec<usize> = (0..self.lanes.len())
            .filter(|&lane| chosen.is_none_or(|chosen| chosen.contains(&(lane as u32))))
            .collect();
        let mut arguments = Vec::new();
        for &lane in &active {
            self.spend(privates.len() as u64)?;
            self.lanes[lane].slots = privates.clone();
            arguments.push(ir.entry_arguments(
                |built_in| self.built_in(built_in, lane as u32),
                Concrete::list,
            ));
        }
        self.running = active.clone();
        self.call(ir.entry_body(), arguments, &active).map(drop)
    }

    fn is_partial(&self) -> bool {
        self.setup.schedule[self.group].lanes.is_some()
    }

    fn built_in(&mut self, built_in: Option<BuiltIn>, lane: u32) -> Concrete<'a> {
        let size = self.ir.entry().workgroup_size;
        let group = self.setup.schedule[self.group].group;
        let seat = self.seats[lane as usize];
        let local = [
            lane % size[0],
            lane / size[0] % size[1],
            lane / (size[0] * size[1]),
        ];
        let vector = |component: &dyn Fn(usize) -> u32| {
            Concrete::list((0..3).map(|axis| Concrete::u32(component(axis))).collect())
        };
        match built_in {
            Some(BuiltIn::LocalInvocationId) => vector(&|axis| local[axis]),
            Some(BuiltIn::WorkGroupId) => vector(&|axis| group[axis]),
            Some(BuiltIn::GlobalInvocationId) => vector(&|axis| {
                group[axis]
                    .wrapping_mul(size[axis])
                    .wrapping_add(local[axis])
            }),
            Some(BuiltIn::WorkGroupSize) => vector(&|axis| size[axis]),
            Some(BuiltIn::NumWorkGroups) => {
                Concrete::list((0..3).map(|axis| self.workgroup_count(axis)).collect())
            }
            Some(BuiltIn::LocalInvocationIndex) => Concrete::u32(lane),
            Some(BuiltIn::SubgroupSize) => Concrete::u32(self.setup.device.subgroup_size),
            Some(BuiltIn::SubgroupId) => Concrete::u32(seat.subgroup),
            Some(BuiltIn::SubgroupInvocationId) => Concrete::u32(seat.id),
            Some(BuiltIn::NumSubgroups) => {
                self.steps += self.seats.len() as u64 / 64;
                Concrete::u32(
                    self.seats
                        .iter()
                        .map(|seat| seat.subgroup + 1)
                        .max()
                        .unwrap_or(1),
                )
            }
            _ => Concrete::Unknown,
        }
    }

    /// Steps that are refused are not taken, so they are not counted past the limit.
    fn spend(&mut self, steps: u64) -> RunResult {
        let total = self.steps.saturating_add(steps);
        self.steps = total.min(self.setup.steps).max(self.steps);
        if total > self.setup.steps {
            Err(Stop(Ending::OutOfSteps))
        } else {
            Ok(())
        }
    }

    /// Asks for memory, before it is taken.
    fn hold(&mut self, bytes: u64) -> RunResult {
        self.bytes_held = self.bytes_held.saturating_add(bytes);
        if self.bytes_held > STAGE_BYTES {
            Err(Stop(Ending::OutOfSteps))
        } else {
            Ok(())
        }
    }

    /// Pays for building or copying a value of this many scalars.
    fn make_value(&mut self, scalars: u64) -> RunResult {
        // Small values are paid for with the frame that holds them.
        const SMALL: u64 = 16;
        // A scalar, and its share of the lists around it.
        const SCALAR_BYTES: u64 = 64;
        if scalars > SMALL {
            self.hold(scalars.saturating_mul(SCALAR_BYTES))?;
        }
        self.spend(scalars)
    }

    fn invocation(&self, lane: usize, span: Span, action: &'static str) -> ObservedInvocation {
        ObservedInvocation {
            group: self.setup.schedule[self.group].group,
            lane: lane as u32,
            span,
            action,
            counters: Vec::new(),
        }
    }

    /// For each loop under way, the integers that its `continuing` block steps, or else its iteration.
    fn counters(&self, lane: usize) -> Vec<(String, i64)> {
        let mut counters = Vec::new();
        for active in &self.loops {
            let before = counters.len();
            let stepped = self.ir.stored_roots(active.function, &[active.continuing]);
            for (local, variable) in active
                .function
                .local_variables
                .iter()
                .filter(|(local, _)| stepped.binary_search(&Root::Local(local.index())).is_ok())
            {
                if let (Some(name), Some(&Concrete::Int(value, _))) = (
                    &variable.name,
                    self.lanes[lane]
                        .slots
                        .get(active.first_slot + local.index()),
                ) {
                    counters.push((name.clone(), value));
                }
            }
            if counters.len() == before {
                counters.push(("turn".into(), active.iteration as i64));
            }
        }
        counters
    }

    fn observe(&mut self, mut observed: ObservedFault) -> RunResult {
        if (self.wanted)(&observed) {
            observed.invocations[0].counters = self.counters(observed.invocations[0].lane as usize);
            observed.guesses = self.named_guesses();
            self.found = Some(observed);
            return Err(Stop(Ending::Fault));
        }
        if self.log.stray_indices.len() < MAX_STRAY_INDICES {
            self.log
                .stray_indices
                .extend(observed.bad_index.map(|(index, _)| index));
        }
        let steps = 16 + observed.variable.len() as u64 / 8;
        let fault = (observed.kind, observed.variable);
        if !self.faults.contains(&fault) {
            self.log.faults.push(fault.clone());
            self.faults.insert(fault);
        }
        self.spend(steps)
    }
}

impl ObservedFault {
    fn new(kind: Kind, variable: &str, invocations: Vec<ObservedInvocation>) -> Self {
        Self {
            kind,
            variable: variable.into(),
            invocations,
            bad_index: None,
            element: None,
            guesses: Vec::new(),
            earlier: None,
        }
    }
}
