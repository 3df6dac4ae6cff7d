//! What a built-in operation will run, as plain data. A plan depends on shapes and a [`Profile`]
//! alone, so it can be checked with no GPU.

mod step;
mod variant;

pub use crate::storage::Region;
pub use step::{Slot, Step};
pub use variant::{File, Variant};

use crate::cache::lock;
use crate::dispatch::{Extent, dispatch, launch_key};
use crate::pipeline::Compiled;
use crate::program::{LaunchKey, Program};
use crate::storage::{Doubt, Storage};
use crate::{Element, Profile, Result, Tensor};
use smallvec::SmallVec;
use std::sync::Arc;
use wgsure_check::internal::Binding;
use wgsure_check::{Launch, Report};

/// Steps in order, and the memory that they need.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Run one after another.
    pub steps: Vec<Step>,
    /// Whether the steps use what the output held before.
    pub reads_output: bool,
    problem: Option<&'static str>,
    scratch_bytes: SmallVec<[u64; 2]>,
}

impl From<Step> for Plan {
    fn from(step: Step) -> Self {
        Self { steps: vec![step], ..Self::default() }
    }
}

/// One element, since wgpu binds nothing smaller.
fn least_bytes(binding: &Binding) -> u64 {
    (binding.fixed_bytes + binding.stride.unwrap_or(0)).into()
}

impl Plan {
    /// Says what it means if a step reports a position in [`Slot::Status`].
    #[must_use]
    pub fn reporting(self, problem: &'static str) -> Self {
        Self { problem: Some(problem), ..self }
    }

    /// Reserves scratch memory of `words` 32-bit words.
    pub fn scratch(&mut self, words: usize) -> Slot {
        self.scratch_bytes.push(4 * words as u64);
        Slot::Scratch(self.scratch_bytes.len() - 1)
    }

    /// Records the steps. They must write all of `output`.
    pub fn run<T: Element>(&self, inputs: &[Region<'_>], output: &mut Tensor<T>) -> Result<()> {
        let (gpu, output) = (output.gpu(), Region::from(&*output));
        let shared = &gpu.shared;
        inputs.iter().try_for_each(|input| crate::gpu::require_same(gpu, &input.storage.gpu))?;
        // A later step might write what an earlier one reads, which no single launch would show.
        if inputs.iter().any(|input| input.overlaps(&output)) {
            return Err(crate::Error::Argument("the output is a view of an input; give it memory of its own".into()));
        }
        let scratch =
            self.scratch_bytes.iter().map(|&bytes| Storage::stale(gpu, bytes)).collect::<Result<SmallVec<[_; 2]>>>()?;
        let status = self.problem.map(|_| Storage::holding(gpu, &u32::MAX.to_le_bytes())).transpose()?;
        // Any input will do for a binding that is never read: every buffer has 256 bytes or more.
        let spare = if inputs.is_empty() { Some(Storage::stale(gpu, 0)?) } else { None };
        let filler = spare.as_deref().unwrap_or_else(|| inputs[0].storage);
        let region = |slot, binding: &Binding| {
            let region = match slot {
                Slot::Input(at) => inputs.get(at).copied(),
                Slot::Output => Some(output),
                Slot::Scratch(at) => Some(Region { storage: &scratch[at], bytes: scratch[at].bytes }),
                Slot::Status => status.as_deref().map(|storage| Region { storage, bytes: 4 }),
                Slot::Unused => None,
            };
            region.filter(|region| region.bytes > 0).unwrap_or(Region { storage: filler, bytes: least_bytes(binding) })
        };
        for step in &self.steps {
            if let Some(trail) = &shared.profile.trail {
                lock(trail).push(step.variant.clone());
            }
            let compile =
                || Compiled::new(shared, step.variant.path(), step.variant.program(&shared.profile)?).map(Arc::new);
            let compiled = shared.variants.get_or_make(&step.variant, compile)?;
            for (origin, workgroups) in step.dispatches(shared.profile.limits.workgroups) {
                dispatch(gpu, &compiled, workgroups, &step.arguments(&compiled.program, origin, region)?)?;
            }
        }

        if !self.reads_output {
            output.storage.forget_doubts_if_covered(output.bytes);
        }
        inputs.iter().for_each(|input| output.storage.inherit_doubts(input.storage));
        if let Some((status, problem)) = status.zip(self.problem) {
            output.storage.add_doubt(Arc::new(Doubt { status, problem, outcome: Default::default() }));
        }
        Ok(())
    }

    /// Every dispatch that [`run`](Self::run) would make on such a device, with buffers of these sizes.
    pub fn rehearse(&self, profile: &Profile, input_bytes: &[u64], output_bytes: u64) -> Result<Vec<Rehearsal>> {
        let stand_in = |slot, binding: &Binding| {
            let bytes = match slot {
                Slot::Input(at) => input_bytes.get(at).copied().unwrap_or(0),
                Slot::Output => output_bytes,
                Slot::Scratch(at) => self.scratch_bytes[at],
                Slot::Status | Slot::Unused => 0,
            };
            StandIn(slot, if bytes > 0 { bytes } else { least_bytes(binding) })
        };
        let mut rehearsals = Vec::new();
        for step in &self.steps {
            let program = Arc::new(step.variant.program(profile)?);
            for (origin, workgroups) in step.dispatches(profile.limits.workgroups) {
                let key = launch_key(&program, workgroups, &step.arguments(&program, origin, stand_in)?)?;
                rehearsals.push(Rehearsal { variant: step.variant.clone(), program: program.clone(), key });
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

    /// The verdict, as a dispatch would get it: from the cache after the first time.
    pub fn admit(&self) -> Result<Arc<Report>> {
        self.program.admit(&self.key, &Default::default())
    }
}
