//! The state of a run: how it starts each workgroup, and how it counts its steps and memory.
//!
//! Running one workgroup to its end before the next starts is an execution that WGSL permits,
//! since it promises no progress between workgroups. Each starts with zeroed workgroup memory.

use super::control::ActiveLoop;
use super::device::SubgroupPosition;
use super::inputs::Guess;
use super::memory::Address;
use super::shadow::{BarrierIntervals, Shadow};
use super::value::Concrete;
use super::{Ending, ObservedFault, RunResult, Setup, Simulation, Stop};
use crate::Kind;
use crate::budget::STAGE_BYTES;
use crate::ir::KernelIr;
use naga::{AddressSpace, BuiltIn, Span};
use rustc_hash::{FxHashMap, FxHashSet};

/// A value of up to this many scalars is paid for with the frame that holds it.
const SMALL_VALUE_SCALARS: u64 = 16;
/// The memory of one scalar, with its share of the lists around it.
const SCALAR_BYTES: u64 = 64;

pub(super) struct Machine<'a> {
    pub ir: &'a KernelIr,
    pub setup: &'a Setup<'a>,

    /// The run stops at the first fault that this accepts, and keeps it in `found`.
    pub wanted: &'a dyn Fn(&ObservedFault) -> bool,
    pub found: Option<ObservedFault>,
    /// The run stops at the access with this serial number, and keeps the loop counters of its
    /// lane in `watched_counters`.
    pub watched_access: Option<u64>,
    pub watched_counters: Vec<(String, i64)>,
    /// The run stops once a lane has taken more loop iterations than this.
    pub max_iterations: u64,

    pub log: Simulation,
    /// The entries of `log.faults`, as a set.
    pub logged_faults: FxHashSet<(Kind, String)>,
    pub guesses: Vec<Guess>,
    pub steps: u64,
    pub bytes_held: u64,
    /// The number of accesses to shared, mutable memory so far. It numbers them.
    pub accesses: u64,
    /// The number of events so far through which one lane could learn of another: such accesses,
    /// barriers and subgroup operations.
    pub interactions: u64,

    /// The scalars of workgroup memory and of storage that the run has written.
    pub memory: FxHashMap<Address, Concrete<'a>>,
    pub shadow: Shadow<'a>,
    /// The values of the module's global expressions, as far as they have been needed.
    pub constants: Vec<Option<Concrete<'a>>>,
    /// The slot of each private global.
    pub private_slots: FxHashMap<usize, usize>,
    /// Where each lane is in the subgroups.
    pub positions: Vec<SubgroupPosition>,

    /// The index in the schedule of the workgroup that is running.
    pub group: usize,
    /// The lanes of that workgroup that the schedule runs.
    pub running: Vec<usize>,
    pub lanes: Vec<Lane<'a>>,
    pub intervals: BarrierIntervals,
    /// The loops that are under way, outermost first.
    pub loops: Vec<ActiveLoop<'a>>,
}

/// The state of one invocation.
#[derive(Clone, Default)]
pub(super) struct Lane<'a> {
    /// The invocation's variables: the private globals, then the locals of each active call.
    pub slots: Vec<Concrete<'a>>,
    /// The iterations that it has taken, over all loops.
    pub iterations: u64,
    /// The loop that it will never leave.
    pub endless_loop: Option<Span>,
    /// The subgroup barriers that it has passed.
    pub subgroup_barriers: u32,
}

impl<'a> Machine<'a> {
    pub fn new(
        ir: &'a KernelIr,
        setup: &'a Setup<'a>,
        wanted: &'a dyn Fn(&ObservedFault) -> bool,
    ) -> Self {
        Self {
            ir,
            setup,
            wanted,
            found: None,
            watched_access: None,
            watched_counters: Vec::new(),
            max_iterations: u64::MAX,
            log: Simulation::default(),
            logged_faults: FxHashSet::default(),
            guesses: Vec::new(),
            // Setting up is work too.
            steps: ir.lanes() + ir.module.global_expressions.len() as u64 / 4,
            bytes_held: 0,
            accesses: 0,
            interactions: 0,
            memory: FxHashMap::default(),
            shadow: Shadow::default(),
            constants: vec![None; ir.module.global_expressions.len()],
            private_slots: FxHashMap::default(),
            positions: setup.device.positions(ir.lanes() as u32),
            group: 0,
            running: Vec::new(),
            lanes: Vec::new(),
            intervals: BarrierIntervals::default(),
            loops: Vec::new(),
        }
    }

    /// Runs the schedule, and notes in the log how the run ended.
    pub fn run(&mut self) {
        for group in 0..self.setup.schedule.len() {
            if let Err(Stop(ending)) = self.run_workgroup(group) {
                self.log.ending = ending;
                return;
            }
        }
    }

    /// Returns whether every lane of the schedule has run to its end.
    pub fn has_finished(&self) -> bool {
        self.log.ending == Ending::Finished && self.log.max_loop_turns != u64::MAX
    }

    fn run_workgroup(&mut self, group: usize) -> RunResult {
        let ir = self.ir;
        self.group = group;
        self.intervals = BarrierIntervals::default();
        self.clear_workgroup_memory()?;
        let privates = self.initial_privates()?;

        self.lanes = vec![Lane::default(); ir.lanes() as usize];
        let mut active = Vec::from_iter(0..self.lanes.len());
        if let Some(chosen) = &self.setup.schedule[group].lanes {
            active.retain(|&lane| chosen.contains(&(lane as u32)));
        }
        let mut arguments = Vec::new();
        for &lane in &active {
            self.spend(privates.len() as u64)?;
            self.lanes[lane].slots = privates.clone();
            let built_in_value = |built_in| self.built_in(built_in, lane as u32);
            arguments.push(ir.entry_arguments(built_in_value, Concrete::list));
        }
        self.running = active.clone();
        self.call(ir.entry_body(), arguments, &active)?;
        Ok(())
    }

    fn clear_workgroup_memory(&mut self) -> RunResult {
        let globals = &self.ir.globals;
        self.spend(globals.len() as u64)?;
        if globals.iter().any(|global| global.is_workgroup()) {
            let is_kept = |address: &Address| !globals[address.global].is_workgroup();
            self.memory.retain(|address, _| is_kept(address));
            self.shadow.retain(is_kept);
        }
        Ok(())
    }

    /// Gives each private global a slot, and returns the initial values of those slots.
    fn initial_privates(&mut self) -> RunResult<Vec<Concrete<'a>>> {
        let ir = self.ir;
        let mut privates = Vec::new();
        for (handle, variable) in ir.module.global_variables.iter() {
            if variable.space != AddressSpace::Private {
                continue;
            }
            self.private_slots.insert(handle.index(), privates.len());
            privates.push(match variable.init {
                Some(init) => self.constant(init)?,
                None => self.zero(&ir.globals[handle.index()].ty)?,
            });
        }
        Ok(privates)
    }

    /// Returns the `workgroup_id` of the workgroup that is running.
    pub fn workgroup_id(&self) -> [u32; 3] {
        self.setup.schedule[self.group].group
    }

    /// Returns whether the schedule leaves out lanes of the workgroup that is running.
    pub fn is_partial(&self) -> bool {
        self.setup.schedule[self.group].lanes.is_some()
    }

    fn built_in(&mut self, built_in: Option<BuiltIn>, lane: u32) -> Concrete<'a> {
        let Some(built_in) = built_in else {
            return Concrete::Unknown;
        };
        let size = self.ir.entry().workgroup_size;
        let group = self.workgroup_id();
        let position = self.positions[lane as usize];
        let local = [
            lane % size[0],
            lane / size[0] % size[1],
            lane / (size[0] * size[1]),
        ];
        let vector = |components: [u32; 3]| Concrete::list(components.map(Concrete::u32).into());
        match built_in {
            BuiltIn::LocalInvocationId => vector(local),
            BuiltIn::WorkGroupId => vector(group),
            BuiltIn::GlobalInvocationId => vector(std::array::from_fn(|axis| {
                let first = group[axis].wrapping_mul(size[axis]);
                first.wrapping_add(local[axis])
            })),
            BuiltIn::WorkGroupSize => vector(size),
            BuiltIn::NumWorkGroups => {
                Concrete::list((0..3).map(|axis| self.workgroup_count(axis)).collect())
            }
            BuiltIn::LocalInvocationIndex => Concrete::u32(lane),
            BuiltIn::SubgroupSize => Concrete::u32(self.setup.device.subgroup_size),
            BuiltIn::SubgroupId => Concrete::u32(position.subgroup),
            BuiltIn::SubgroupInvocationId => Concrete::u32(position.id),
            BuiltIn::NumSubgroups => {
                self.steps += self.positions.len() as u64 / 64;
                let subgroups = self.positions.iter().map(|position| position.subgroup);
                Concrete::u32(subgroups.max().unwrap_or(0) + 1)
            }
            _ => Concrete::Unknown,
        }
    }

    /// Asks for steps, before they are taken. Refused steps are not counted past the limit.
    pub fn spend(&mut self, steps: u64) -> RunResult {
        let total = self.steps.saturating_add(steps);
        self.steps = total.min(self.setup.steps).max(self.steps);
        if total > self.setup.steps {
            return Err(Stop::OUT_OF_STEPS);
        }
        Ok(())
    }

    /// Asks for memory, before it is taken.
    pub fn hold(&mut self, bytes: u64) -> RunResult {
        self.bytes_held = self.bytes_held.saturating_add(bytes);
        if self.bytes_held > STAGE_BYTES {
            return Err(Stop::OUT_OF_STEPS);
        }
        Ok(())
    }

    /// Pays for building or copying a value of this many scalars.
    pub fn pay_for_value(&mut self, scalars: u64) -> RunResult {
        if scalars > SMALL_VALUE_SCALARS {
            self.hold(scalars.saturating_mul(SCALAR_BYTES))?;
        }
        self.spend(scalars)
    }
}
