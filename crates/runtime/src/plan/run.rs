//! From a plan to dispatches, cut to fit the device's bindings and its watchdog.

use super::step::{Wiring, cut_grid};
use super::{Plan, Region, Slot, Step};
use crate::arguments::least_bytes;
use crate::cache::lock;
use crate::gpu::{profile, require_same};
use crate::launch::{PipelineSet, admit};
use crate::memory::{self, Allocation, DeferredError, ElementCheck, Memory, Staged, Write};
use crate::{Error, Gpu, Result};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use wgsure_check::internal::Binding;

/// The plan for a block of an operation, with its part of each input, and of the output.
pub struct Piece<'a, const INPUTS: usize>(pub Arc<Plan>, pub [Region<'a>; INPUTS], pub Region<'a>);

/// Runs an operation whose work is a box of `sizes`, and which writes all of `output`. While an operand
/// of a block is too large for one binding, the block is halved along the first of that operand's axes
/// that can be. Blocks run in rising order.
pub fn run_in_pieces<'a, const N: usize, const INPUTS: usize>(
    output: Region<'a>,
    sizes: [usize; N],
    (input_axes, output_axes): ([&[usize]; INPUTS], &[usize]),
    piece: impl Fn([Range<usize>; N]) -> Result<Piece<'a, INPUTS>>,
) -> Result<()> {
    let mut destination = Destination::new(output);
    let outcome = record_pieces(&mut destination, sizes, (input_axes, output_axes), piece);
    destination.finish(outcome)
}

/// The whole output of an operation, and how far the operation has come.
struct Destination<'a> {
    whole: Region<'a>,
    is_first_piece: bool,
    /// Whether a recorded command may have changed it.
    is_touched: bool,
}

impl<'a> Destination<'a> {
    fn new(whole: Region<'a>) -> Self {
        Self {
            whole,
            is_first_piece: true,
            is_touched: false,
        }
    }

    /// An operation that fails midway leaves neither the old contents nor the new.
    fn finish(self, outcome: Result<()>) -> Result<()> {
        if let Err(error) = &outcome
            && self.is_touched
        {
            self.whole
                .gpu
                .memory()
                .note_half_written(self.whole.memory, error);
        }
        outcome
    }
}

fn record_pieces<'a, const N: usize, const INPUTS: usize>(
    destination: &mut Destination<'a>,
    sizes: [usize; N],
    (input_axes, output_axes): ([&[usize]; INPUTS], &[usize]),
    piece: impl Fn([Range<usize>; N]) -> Result<Piece<'a, INPUTS>>,
) -> Result<()> {
    let output = destination.whole;
    let gpu = output.gpu;
    let limit = profile(gpu).max_binding_bytes;
    let mut pending: SmallVec<[_; 1]> = smallvec::smallvec![sizes.map(|size| 0..size)];
    while let Some(block) = pending.pop() {
        let Piece(plan, inputs, part) = piece(block.clone())?;
        require_usable(&inputs, output)?;
        let mut operands = inputs
            .iter()
            .map(Region::bytes)
            .zip(input_axes)
            .chain([(plan.written(part), output_axes)]);
        if let Some((bytes, axes)) = operands.find(|&(bytes, _)| bytes > limit) {
            let axis = *axes
                .iter()
                .find(|&&axis| block[axis].len() > 1)
                .ok_or_else(|| too_large(gpu, bytes))?;
            // A round cut keeps the second half aligned.
            let half = block[axis].len() / 2;
            let (middle, mut first, mut second) = (
                block[axis].start
                    + if half > 64 {
                        half.next_multiple_of(64)
                    } else {
                        half
                    },
                block.clone(),
                block,
            );
            (first[axis].end, second[axis].start) = (middle, middle);
            pending.extend([second, first]);
            continue;
        }
        plan.record(gpu, &inputs, part, destination)?;
    }
    Ok(())
}

fn require_usable(inputs: &[Region<'_>], output: Region<'_>) -> Result<()> {
    inputs
        .iter()
        .try_for_each(|input| require_same(output.gpu, input.gpu))?;
    // A later step might write what an earlier one reads, which no single launch would show.
    if inputs
        .iter()
        .any(|input| input.memory.overlaps(&output.memory))
    {
        return Err(Error::Argument(
            "the output is a view of an input; give it memory of its own".into(),
        ));
    }
    // Found by a later command, a tensor that is lent would leave the output half written.
    if !output.gpu.memory().queue().is_recording() {
        inputs
            .iter()
            .chain([&output])
            .try_for_each(|region| output.gpu.memory().wait_for_loans(region.memory))?;
    }
    Ok(())
}

fn too_large(gpu: &Gpu, bytes: u64) -> Error {
    let limit = profile(gpu).max_binding_bytes;
    Error::TooLarge(format!(
        "{bytes} bytes that this operation cannot cut up are past this device's limit of {limit} for one binding"
    ))
}

impl Plan {
    /// Records the steps as one piece. They must write all of `output`.
    pub fn run<const INPUTS: usize>(
        &self,
        inputs: [Region<'_>; INPUTS],
        output: Region<'_>,
    ) -> Result<()> {
        require_usable(&inputs, output)?;
        let (gpu, most) = (
            output.gpu,
            inputs
                .iter()
                .map(Region::bytes)
                .fold(self.written(output), u64::max),
        );
        if most > profile(gpu).max_binding_bytes {
            return Err(too_large(gpu, most));
        }
        let mut destination = Destination::new(output);
        let outcome = self.record(gpu, &inputs, output, &mut destination);
        destination.finish(outcome)
    }

    /// The size of the largest buffer that the steps write.
    fn written(&self, output: Region<'_>) -> u64 {
        self.scratch_bytes
            .iter()
            .fold(output.bytes(), |most, &bytes| most.max(bytes))
    }

    /// Records one piece, whose `output` is a part of `destination`.
    fn record(
        &self,
        gpu: &Gpu,
        inputs: &[Region<'_>],
        output: Region<'_>,
        destination: &mut Destination<'_>,
    ) -> Result<()> {
        let memory: &Memory = gpu.memory();
        let mut staged_inputs = SmallVec::<[_; 4]>::new();
        for input in inputs {
            staged_inputs.push(if input.memory.shares_buffer(&output.memory) {
                Staged::copied(memory, input.memory)?
            } else {
                Staged::for_reading(memory, input.memory)?
            });
        }
        let staged_output = if self.reads_output {
            Staged::for_reading(memory, output.memory)?
        } else {
            Staged::for_overwriting(memory, output.memory)?
        };
        let mut scratch = SmallVec::<[_; 3]>::new();
        for &bytes in &self.scratch_bytes {
            scratch.push(Allocation::uninitialized(memory, bytes)?);
        }
        let status = self
            .problem
            .map(|_| Allocation::holding(memory, &u32::MAX.to_le_bytes()))
            .transpose()?;
        // Any buffer of ours will do for a binding that is never read: each has 256 bytes or more.
        let unwritten = &inputs[..self.second_output.unwrap_or(inputs.len())];
        let extra;
        let dummy = match unwritten.iter().find(|input| input.memory.is_pooled()) {
            Some(input) => input.memory,
            None => {
                extra = Allocation::uninitialized(memory, 0)?;
                extra.region()
            }
        };
        let region = |slot, binding: &Binding| {
            let region = match slot {
                Slot::Input(at) => staged_inputs.get(at).map(Staged::bound),
                Slot::Output => Some(staged_output.bound()),
                Slot::Scratch(at) => Some(scratch[at].region()),
                Slot::Status => status.as_ref().map(Allocation::region),
                Slot::Unused => None,
            };
            region
                .filter(|region| region.bytes() > 0)
                .unwrap_or_else(|| dummy.storage_prefix(least_bytes(binding)))
        };
        if let Some(log) = &gpu.executor().dispatch_log {
            lock(log).extend(self.steps.iter().map(|step| step.variant.clone()));
        }
        for step in self.prepared(gpu)? {
            step.record(gpu, region, &mut destination.is_touched)?;
        }
        staged_output.write_back()?;

        let mut raised = None;
        if let Some(status) = status
            && let Some((problem, first_position)) = self.problem
        {
            let status = status.into_status_word();
            raised = Some(DeferredError::of_elements(ElementCheck {
                status,
                first_position,
                problem,
            }));
        }
        let overwrites = std::mem::take(&mut destination.is_first_piece) && !self.reads_output;
        let target = destination.whole.memory;
        let write = Write {
            target,
            overwrites,
            raised,
        };
        memory.note_write(write, inputs.iter().map(|input| input.memory));
        if let Some(at) = self.second_output {
            let write = Write {
                target: inputs[at].memory,
                overwrites: false,
                raised: None,
            };
            memory.note_write(write, [target]);
        }
        Ok(())
    }

    /// A failure is not kept, since memory that ran out may be there next time.
    fn prepared(&self, gpu: &Gpu) -> Result<&[PreparedStep]> {
        if let Some(steps) = self.prepared.0.get() {
            return Ok(steps);
        }
        let steps = self
            .steps
            .iter()
            .map(|step| step.prepare(gpu))
            .collect::<Result<_>>()?;
        Ok(self.prepared.0.get_or_init(|| steps))
    }
}

/// The steps as they were set up for the device that the plan first ran on. It may run on no other.
#[derive(Default)]
pub(super) struct Prepared(OnceLock<Vec<PreparedStep>>);

/// It follows from the steps, so it tells no two plans apart.
impl PartialEq for Prepared {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

struct PreparedStep(Arc<PipelineSet>, Wiring);

impl Step {
    fn prepare(&self, gpu: &Gpu) -> Result<PreparedStep> {
        let profile = profile(gpu);
        let compile = || {
            PipelineSet::new(
                gpu.memory().launcher(),
                self.variant.path(),
                self.variant.program(profile)?,
            )
            .map(Arc::new)
        };
        let compiled = gpu
            .executor()
            .variants
            .get_or_make(&self.variant, compile)?;
        self.wiring(compiled.program(), profile)
            .map(|wiring| PreparedStep(compiled, wiring))
    }
}

impl PreparedStep {
    /// Sets `is_touched` once a dispatch that binds the output is recorded.
    fn record<'a>(
        &self,
        gpu: &Gpu,
        region: impl Fn(Slot, &Binding) -> memory::Region<'a> + Copy,
        is_touched: &mut bool,
    ) -> Result<()> {
        let (Self(compiled, wiring), profile) = (self, profile(gpu));
        let memory = gpu.memory();
        for &(origin, workgroups) in &wiring.dispatches {
            let arguments = wiring.arguments(compiled.program(), origin, region);
            let whole = admit(memory.launcher(), compiled, workgroups, &arguments)?;
            let mut parts =
                u32::try_from(whole.work().div_ceil(profile.max_work)).unwrap_or(u32::MAX);
            if parts <= 1 {
                memory.dispatch(whole)?;
                *is_touched |= wiring.binds_output;
                continue;
            }
            let mut most = workgroups;
            for count in most.iter_mut().rev() {
                (*count, parts) = ((*count / parts).max(1), parts.div_ceil(*count));
            }
            for (origin, workgroups) in cut_grid(origin, workgroups, most) {
                memory.dispatch(admit(
                    memory.launcher(),
                    compiled,
                    workgroups,
                    &wiring.arguments(compiled.program(), origin, region),
                )?)?;
                *is_touched |= wiring.binds_output;
            }
        }
        Ok(())
    }
}
