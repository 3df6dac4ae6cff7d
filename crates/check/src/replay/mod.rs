//! A plain concrete interpreter of naga IR with shadow memory.
//!
//! It confirms witnesses, and is the oracle of the soundness tests, so it shares no arithmetic with
//! the prover. A workgroup runs in lockstep, statement by statement; races are found by barrier
//! counts, so that order hides none. What it cannot compute is [`Val::Unknown`], and it stops
//! rather than branch or index on that.

mod expression;
mod math;
mod memory;
mod number;
mod shadow;
mod statement;
mod subgroup;

pub use memory::Fill;

use crate::Kind;
use crate::inputs::Inputs;
use crate::program::{Program, Root};
use naga::{AddressSpace, BuiltIn, Span};
use number::Val;
use rustc_hash::FxHashMap;

const TURN_COUNT_STEPS: u64 = 50_000_000;

/// A workgroup to run.
#[derive(Clone)]
pub struct Cast {
    pub group: [u32; 3],
    /// Runs only these. What the others might have written is then unknown.
    pub lanes: Option<Vec<u32>>,
}

pub struct Setup<'a> {
    pub inputs: &'a Inputs,
    pub cast: Vec<Cast>,
    pub fill: Fill,
    pub subgroup_size: u32,
    pub steps: u64,
}

/// A fault that happened.
pub struct Sighting {
    pub kind: Kind,
    pub variable: String,
    pub actors: Vec<Actor>,
    /// The index and the length.
    pub bad_index: Option<(i64, u32)>,
    pub element: Option<String>,
    /// The serial number of the earlier access of a race.
    earlier: Option<u64>,
}

pub struct Actor {
    pub group: [u32; 3],
    pub lane: u32,
    pub span: Span,
    pub action: &'static str,
    pub counters: Vec<(String, i64)>,
}

/// What happened when every workgroup ran.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Simulation {
    /// Each kind of fault, and its variable.
    pub faults: Vec<(Kind, String)>,
    /// Whether every workgroup ran to its end.
    pub finished: bool,
    pub max_loop_turns: u64,
    pub needed_division_guard: bool,
    pub read_unwritten_memory: bool,
}

/// Why a run ended early.
struct Stop;

type Step<T = ()> = Result<T, Stop>;

struct Machine<'a> {
    program: &'a Program,
    setup: &'a Setup<'a>,
    /// Stops at the first sighting that this accepts.
    wanted: &'a dyn Fn(&Sighting) -> bool,
    found: Option<Sighting>,
    /// The access whose loop counters are wanted, and those once it has happened.
    watched: Option<(u64, Vec<(String, i64)>)>,
    log: Simulation,
    steps: u64,
    max_turns: u64,
    accesses: u64,
    memory: FxHashMap<(usize, u64), Val<'a>>,
    shadow: shadow::Shadow<'a>,
    constants: Vec<Option<Val<'a>>>,
    private_slots: FxHashMap<usize, usize>,
    /// The workgroup that is running: its place in the cast, and how many lanes of it run.
    group: usize,
    running: usize,
    lanes: Vec<Lane<'a>>,
    /// Barriers passed, for workgroup memory and for storage.
    epochs: [u32; 2],
    loops: Vec<ActiveLoop<'a>>,
}

#[derive(Clone, Default)]
struct Lane<'a> {
    /// Private globals, then the locals of each active call.
    slots: Vec<Val<'a>>,
    turns: u64,
}

struct ActiveLoop<'a> {
    function: &'a naga::Function,
    continuing: &'a naga::Block,
    first_slot: usize,
    turn: u64,
}

/// The first fault that `wanted` accepts, and how many steps the search took.
pub fn look_for(program: &Program, setup: &Setup, wanted: &dyn Fn(&Sighting) -> bool) -> (Option<Sighting>, u64) {
    let mut machine = Machine::new(program, setup, wanted);
    machine.run();
    let mut found = machine.found.take();
    // Keeping loop counters with every access would be slow, so those of the earlier one take a second run.
    if let Some(Sighting { earlier: Some(serial), actors, .. }) = &mut found {
        let mut again = Machine { watched: Some((*serial, Vec::new())), ..Machine::new(program, setup, wanted) };
        again.run();
        actors[1].counters = again.watched.map(|(_, counters)| counters).unwrap_or_default();
    }
    (found, machine.steps)
}

pub fn simulate(program: &Program, inputs: &Inputs, subgroup_size: u32, seed: u64, steps: u64) -> Simulation {
    let [x, y, z] = inputs.workgroups.unwrap_or([1; 3]);
    let groups = (0..z).flat_map(|k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])));
    let cast = groups.map(|group| Cast { group, lanes: None }).collect();
    let setup = Setup { inputs, cast, fill: Fill::seeded(seed), subgroup_size, steps };
    let mut machine = Machine::new(program, &setup, &|_| false);
    machine.run();
    machine.log
}

pub fn exceeds_turns(program: &Program, inputs: &Inputs, subgroup_size: u32, limit: u64) -> bool {
    let cast = vec![Cast { group: [0; 3], lanes: Some(vec![0]) }];
    let setup = Setup { inputs, cast, fill: Fill::Unknown, subgroup_size, steps: TURN_COUNT_STEPS };
    let mut machine = Machine { max_turns: limit, ..Machine::new(program, &setup, &|_| false) };
    machine.run();
    machine.log.max_loop_turns > limit
}

impl<'a> Machine<'a> {
    fn new(program: &'a Program, setup: &'a Setup<'a>, wanted: &'a dyn Fn(&Sighting) -> bool) -> Self {
        Self {
            program,
            setup,
            wanted,
            found: None,
            watched: None,
            log: Simulation::default(),
            steps: 0,
            max_turns: u64::MAX,
            accesses: 0,
            memory: FxHashMap::default(),
            shadow: shadow::Shadow::default(),
            constants: vec![None; program.module.global_expressions.len()],
            private_slots: FxHashMap::default(),
            group: 0,
            running: 0,
            lanes: Vec::new(),
            epochs: [0; 2],
            loops: Vec::new(),
        }
    }

    fn run(&mut self) {
        self.log.finished = (0..self.setup.cast.len()).try_for_each(|group| self.run_workgroup(group)).is_ok();
    }

    fn run_workgroup(&mut self, group: usize) -> Step {
        let (program, globals) = (self.program, &self.program.globals);
        (self.group, self.epochs) = (group, [0; 2]);
        if globals.iter().any(|global| global.is_workgroup()) {
            self.memory.retain(|&(global, _), _| !globals[global].is_workgroup());
            self.shadow.forget(|global| globals[global].is_workgroup());
        }
        let mut first = Lane::default();
        for (handle, variable) in
            program.module.global_variables.iter().filter(|(_, variable)| variable.space == AddressSpace::Private)
        {
            self.private_slots.insert(handle.index(), first.slots.len());
            first.slots.push(match variable.init {
                Some(init) => self.constant(init)?,
                None => self.zero(&globals[handle.index()].ty)?,
            });
        }
        self.lanes = vec![first; program.lanes() as usize];
        let chosen = self.setup.cast[group].lanes.as_ref();
        let active: Vec<usize> =
            (0..self.lanes.len()).filter(|&lane| chosen.is_none_or(|chosen| chosen.contains(&(lane as u32)))).collect();
        self.running = active.len();
        let arguments = active
            .iter()
            .map(|&lane| program.entry_arguments(|built_in| self.built_in(built_in, lane as u32), Val::list))
            .collect();
        self.call(program.entry_body(), arguments, &active).map(drop)
    }

    fn is_partial(&self) -> bool {
        self.setup.cast[self.group].lanes.is_some()
    }

    fn built_in(&self, built_in: Option<BuiltIn>, lane: u32) -> Val<'a> {
        let (size, group, subgroup) =
            (self.program.entry().workgroup_size, self.setup.cast[self.group].group, self.setup.subgroup_size);
        let local = [lane % size[0], lane / size[0] % size[1], lane / (size[0] * size[1])];
        let vector =
            |component: &dyn Fn(usize) -> u32| Val::list((0..3).map(|axis| Val::u32(component(axis))).collect());
        let counts = self.setup.inputs.workgroups.unwrap_or([1; 3]);
        match built_in {
            Some(BuiltIn::LocalInvocationId) => vector(&|axis| local[axis]),
            Some(BuiltIn::WorkGroupId) => vector(&|axis| group[axis]),
            Some(BuiltIn::GlobalInvocationId) => {
                vector(&|axis| group[axis].wrapping_mul(size[axis]).wrapping_add(local[axis]))
            }
            Some(BuiltIn::WorkGroupSize) => vector(&|axis| size[axis]),
            Some(BuiltIn::NumWorkGroups) => vector(&|axis| counts[axis].max(group[axis].saturating_add(1))),
            Some(BuiltIn::LocalInvocationIndex) => Val::u32(lane),
            Some(BuiltIn::SubgroupSize) => Val::u32(subgroup),
            Some(BuiltIn::SubgroupId) => Val::u32(lane / subgroup),
            Some(BuiltIn::SubgroupInvocationId) => Val::u32(lane % subgroup),
            Some(BuiltIn::NumSubgroups) => Val::u32((self.lanes.len() as u32).div_ceil(subgroup)),
            _ => Val::Unknown,
        }
    }

    fn spend(&mut self, steps: u64) -> Step {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > self.setup.steps { Err(Stop) } else { Ok(()) }
    }

    fn actor(&self, lane: usize, span: Span, action: &'static str) -> Actor {
        Actor { group: self.setup.cast[self.group].group, lane: lane as u32, span, action, counters: Vec::new() }
    }

    /// For each loop under way, the integers that its `continuing` block steps, or else its turn.
    fn counters(&self, lane: usize) -> Vec<(String, i64)> {
        let mut counters = Vec::new();
        for active in &self.loops {
            let before = counters.len();
            let stepped = self.program.stored_roots(active.function, &[active.continuing]);
            for (local, variable) in active
                .function
                .local_variables
                .iter()
                .filter(|(local, _)| stepped.contains(&Root::Local(local.index())))
            {
                if let (Some(name), Some(&Val::Int(value, _))) =
                    (&variable.name, self.lanes[lane].slots.get(active.first_slot + local.index()))
                {
                    counters.push((name.clone(), value));
                }
            }
            if counters.len() == before {
                counters.push(("turn".into(), active.turn as i64));
            }
        }
        counters
    }

    fn sight(&mut self, mut sighting: Sighting) -> Step {
        if (self.wanted)(&sighting) {
            sighting.actors[0].counters = self.counters(sighting.actors[0].lane as usize);
            self.found = Some(sighting);
            return Err(Stop);
        }
        let fault = (sighting.kind, sighting.variable);
        if !self.log.faults.contains(&fault) {
            self.log.faults.push(fault);
        }
        self.spend(4)
    }
}

impl Sighting {
    fn new(kind: Kind, variable: &str, actors: Vec<Actor>) -> Self {
        Self { kind, variable: variable.into(), actors, bad_index: None, element: None, earlier: None }
    }
}
