//! The Collatz operations. Input 0 of each is [`TABLES`].

use super::tables::{JUMP_BITS, TABLES, TAILS};
use crate::{Result, shaders};
use wgsure_plan::ElementType::{U32, U64};
use wgsure_plan::{
    Axis, Block, Grid, Op, Operand, Plan, Profile, Slot, Split, Step, TensorDesc, typed,
};

const THREADS: usize = 256;
const MAX_JUMPS: usize = 1_024;
/// This many 32-bit words hold the trajectory of every start that is known.
const MAX_LIMBS: usize = 5;
const PROBLEM: &str = "a Collatz start is 0, or its trajectory is too high or too long to follow";

const STARTS: Axis = Axis::parallel("starts");

/// The tuning parameters. `None` leaves a choice to the rules.
#[derive(Clone, Copy, Debug, Default)]
pub struct CollatzParams {
    /// The 32-bit words of a number. With too few, a trajectory that outgrows them is an error.
    pub limbs: Option<usize>,
    /// The starts that one invocation takes.
    pub starts_per_invocation: Option<usize>,
}

/// Where the starts come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Starts {
    /// They are input 1.
    List,
    /// They are consecutive.
    Range {
        /// The first start.
        first: u64,
        /// The number of starts.
        count: usize,
    },
}

/// One launch of a kernel that follows trajectories.
struct Trajectories {
    /// The first of the starts, if they are consecutive.
    first: Option<u64>,
    count: usize,
    limbs: usize,
    starts_per_invocation: usize,
}

impl Trajectories {
    fn new(device: &Profile, params: &CollatzParams, first: Option<u64>, count: usize) -> Self {
        // A trajectory peaks near the square of its start, at most.
        let enough_limbs = match first.map(|first| first.saturating_add(count as u64)) {
            Some(end) if end <= 1 << 32 => 2,
            Some(end) if end <= 1 << 44 => 3,
            _ => MAX_LIMBS,
        };
        let limbs = params.limbs.unwrap_or(enough_limbs);
        let fills_device_many_times = count >= 128 * THREADS * device.busy_workgroups();
        let for_speed = if fills_device_many_times { 16 } else { 2 };
        let most_starts = device.max_repeats(MAX_JUMPS * (2 * limbs + 3));
        Self {
            first,
            count,
            limbs,
            starts_per_invocation: params
                .starts_per_invocation
                .unwrap_or(for_speed)
                .min(most_starts),
        }
    }

    fn step(&self, path: &'static str, device: &Profile) -> Step {
        let first = self.first.unwrap_or(0);
        let multiplication = if device.has_int64 {
            "collatz/wide_native.wgsl"
        } else {
            "collatz/wide_core.wgsl"
        };
        shaders::step(
            path,
            Grid::line_of(self.count.div_ceil(self.starts_per_invocation)),
        )
        .choose(multiplication)
        .constant("THREADS", THREADS)
        .constant("LIMBS", self.limbs)
        .constant("JUMP_BITS", JUMP_BITS as usize)
        .constant("MAX_JUMPS", MAX_JUMPS)
        .constant("TAILS", TAILS)
        .constant("STARTS", self.starts_per_invocation)
        .word("first_low", first as u32)
        .word("first_high", (first >> 32) as u32)
        .size("count", self.count)
        .bind("tables", Slot::Input(0))
        .bind("first_failure", Slot::Status)
    }
}

fn require_tables(tables: &TensorDesc) -> Result<()> {
    tables.require_shape("the tables", &[TABLES.len()])
}

/// The steps from each start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StepsOp {
    /// Where the starts come from.
    pub starts: Starts,
}

impl Op for StepsOp {
    type Params = CollatzParams;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let counts = match self.starts {
            Starts::List => {
                let [_, list] = typed(inputs, [U32, U64])?;
                TensorDesc::dense(U32, list.shape())?
            }
            Starts::Range { count, .. } => {
                typed(inputs, [U32])?;
                TensorDesc::dense(U32, &[count])?
            }
        };
        require_tables(&inputs[0])?;
        Ok(vec![counts])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let mut split = Split::new()
            .axis(STARTS, outputs[0].len())
            .input(Operand::packed(inputs[0].clone()));
        if self.starts == Starts::List {
            split = split.input(Operand::packed(inputs[1].flattened()?).along(0, STARTS));
        }
        Ok(split.output(Operand::packed(outputs[0].flattened()?).along(0, STARTS)))
    }

    fn for_block(&self, _: &[TensorDesc], block: &Block) -> Self {
        let Starts::Range { first, .. } = self.starts else {
            return *self;
        };
        let part = block.range(STARTS);
        let starts = Starts::Range {
            first: first + part.start as u64,
            count: part.len(),
        };
        Self { starts }
    }

    fn plan(
        &self,
        _: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        params: &CollatzParams,
    ) -> Result<Plan> {
        let first = match self.starts {
            Starts::List => None,
            Starts::Range { first, .. } => Some(first),
        };
        let is_list = first.is_none();
        let step = Trajectories::new(device, params, first, outputs[0].len())
            .step("collatz/count.wgsl", device)
            .flag("IS_LIST", is_list)
            .bind(
                "starts",
                if is_list {
                    Slot::Input(1)
                } else {
                    Slot::Unused
                },
            )
            .bind("counts", Slot::Output(0));
        Ok(Plan::from(step).reporting(PROBLEM))
    }
}

/// For each part of a range: the total of its steps, and `steps << 16 | !offset & 0xffff` for the
/// first of its longest trajectories.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SurveyOp {
    /// The first start.
    pub first: u64,
    /// The number of starts.
    pub count: usize,
    /// This is an attribute and no parameter, since the shape of the output follows from it.
    starts_per_invocation: usize,
}

impl SurveyOp {
    /// Surveys `count` starts from `first` on, in parts that suit `device`.
    pub fn new(device: &Profile, first: u64, count: usize) -> Self {
        let params = device.pinned.get().copied().unwrap_or_default();
        let launch = Trajectories::new(device, &params, Some(first), count);
        Self {
            first,
            count,
            starts_per_invocation: launch.starts_per_invocation,
        }
    }

    /// Returns the starts of one part, which is one workgroup's.
    pub fn part_length(&self) -> usize {
        THREADS * self.starts_per_invocation
    }
}

impl Op for SurveyOp {
    type Params = CollatzParams;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [tables] = typed(inputs, [U32])?;
        require_tables(tables)?;
        Ok(vec![TensorDesc::dense(
            U32,
            &[self.count.div_ceil(self.part_length()), 2],
        )?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        // The caller keeps each slab small, to report progress.
        Ok(Split::none(inputs, outputs))
    }

    fn plan(
        &self,
        _: &[TensorDesc],
        _: &[TensorDesc],
        device: &Profile,
        params: &CollatzParams,
    ) -> Result<Plan> {
        let launch = Trajectories {
            starts_per_invocation: self.starts_per_invocation,
            ..Trajectories::new(device, params, Some(self.first), self.count)
        };
        let step = launch
            .step("collatz/survey.wgsl", device)
            .bind("parts", Slot::Output(0));
        Ok(Plan::from(step).reporting(PROBLEM))
    }
}
