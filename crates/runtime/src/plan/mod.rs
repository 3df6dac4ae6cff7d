//! What a built-in operation will run, as plain data. A plan depends on shapes and a [`Profile`]
//! alone, so it can be checked with no GPU.

mod executor;
mod memo;
mod region;
mod run;
mod step;
mod variant;

pub use executor::DispatchLog;
pub(crate) use executor::Executor;
pub use memo::remembered;
pub use region::Region;
pub use run::{Piece, run_in_pieces};
pub use step::{Slot, Step};
pub use variant::{File, Variant};

use crate::arguments::{Extent, launch_key, least_bytes};
use crate::program::{LaunchKey, Program};
use crate::{Profile, Result};
use run::Prepared;
use smallvec::SmallVec;
use std::sync::Arc;
use wgsure_check::internal::Binding;
use wgsure_check::{Launch, Report};

/// Steps in order, and the memory that they need.
#[derive(Default, PartialEq)]
pub struct Plan {
    /// Run one after another.
    pub steps: Vec<Step>,
    /// Whether the steps use what the output held before.
    pub reads_output: bool,
    /// An input that the steps write: a new tensor, small enough to be bound where it lies.
    pub second_output: Option<usize>,
    problem: Option<(&'static str, usize)>,
    scratch_bytes: SmallVec<[u64; 3]>,
    prepared: Prepared,
}

impl From<Step> for Plan {
    fn from(step: Step) -> Self {
        Self {
            steps: vec![step],
            ..Self::default()
        }
    }
}

impl Plan {
    /// Says what it means if a step reports a position in [`Slot::Status`], and where positions count from.
    #[must_use]
    pub fn reporting(self, problem: &'static str, first_position: usize) -> Self {
        Self {
            problem: Some((problem, first_position)),
            ..self
        }
    }

    /// Keeps wgpu's checks even where they are needless, since fewer is not always faster: the sum of 1 for
    /// the loop counter, 2 for indices, 4 for divisions and 8 for zeroing workgroup memory.
    #[must_use]
    pub fn keeping_checks(mut self, checks: usize) -> Self {
        self.steps
            .iter_mut()
            .for_each(|step| step.variant.kept_checks = checks);
        self
    }

    /// Reserves scratch memory of `words` 32-bit words.
    pub fn scratch(&mut self, words: usize) -> Slot {
        self.scratch_bytes.push(4 * words as u64);
        Slot::Scratch(self.scratch_bytes.len() - 1)
    }

    /// All that it has reserved.
    pub fn scratch_bytes(&self) -> u64 {
        self.scratch_bytes.iter().sum()
    }

    /// Every dispatch of the plan on such a device, with buffers of these sizes, before long ones are cut.
    pub fn rehearse(
        &self,
        profile: &Profile,
        input_bytes: &[u64],
        output_bytes: u64,
    ) -> Result<Vec<Rehearsal>> {
        let stand_in = |slot, binding: &Binding| {
            let bytes = match slot {
                Slot::Input(at) => input_bytes.get(at).copied().unwrap_or(0),
                Slot::Output => output_bytes,
                Slot::Scratch(at) => self.scratch_bytes[at],
                Slot::Status | Slot::Unused => 0,
            };
            StandIn(
                slot,
                if bytes > 0 {
                    bytes
                } else {
                    least_bytes(binding)
                },
            )
        };
        let mut rehearsals = Vec::new();
        for step in &self.steps {
            let program = Arc::new(step.variant.program(profile)?);
            let wiring = step.wiring(&program, profile)?;
            for &(origin, workgroups) in &wiring.dispatches {
                let key = launch_key(
                    &program,
                    workgroups,
                    &wiring.arguments(&program, origin, stand_in),
                )?;
                rehearsals.push(Rehearsal {
                    variant: step.variant.clone(),
                    program: program.clone(),
                    key,
                });
            }
        }
        Ok(rehearsals)
    }
}

struct StandIn(Slot, u64);

impl Extent for StandIn {
    fn bytes(&self) -> u64 {
        self.1
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// One dispatch of a plan, with no GPU.
pub struct Rehearsal {
    /// Its shader.
    pub variant: Variant,
    program: Arc<Program>,
    key: LaunchKey,
}

impl Rehearsal {
    /// What the checker is told.
    pub fn launch(&self) -> Launch {
        self.program.launch(&self.key)
    }

    /// What it checks.
    pub fn kernel(&self) -> &wgsure_check::Kernel {
        &self.program.kernel
    }

    /// What is compiled.
    pub fn module(&self) -> wgpu::naga::Module {
        self.program.module()
    }

    /// The verdict, as a dispatch would get it: from the cache after the first time.
    pub fn admit(&self) -> Result<Arc<Report>> {
        self.program.admit(&self.key, &Default::default())
    }
}
