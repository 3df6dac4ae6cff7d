//! From a plan to dispatches, cut to fit the device's bindings and its watchdog.

use super::step::{Wiring, cut_grid};
use super::{Plan, Region, Slot, Step};
use crate::cache::lock;
use crate::deferred::{DeferredError, ElementCheck};
use crate::dispatch::{admit, least_bytes};
use crate::effect::{self, Write};
use crate::gpu::require_same;
use crate::pipeline::Compiled;
use crate::region::Staged;
use crate::storage::Storage;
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
            effect::note_half_written(self.whole, error);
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
    let gpu = &output.storage.gpu;
    let limit = gpu.shared.profile.max_binding_bytes;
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
        .try_for_each(|input| require_same(&output.storage.gpu, &input.storage.gpu))?;
    // A later step might write what an earlier one reads, which no single launch would show.
    if inputs.iter().any(|input| input.overlaps(&output)) {
        return Err(Error::Argument(
            "the output is a view of an input; give it memory of its own".into(),
        ));
    }
    // Found by a later command, a tensor that is lent would leave the output half written.
    if !output.storage.gpu.is_recording() {
        inputs
            .iter()
            .chain([&output])
            .try_for_each(|region| region.storage.take_back())?;
    }
    Ok(())
}

fn too_large(gpu: &Gpu, bytes: u64) -> Error {
    let limit = gpu.shared.profile.max_binding_bytes;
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
            &output.storage.gpu,
            inputs
                .iter()
                .map(Region::bytes)
                .fold(self.written(output), u64::max),
        );
        if most > gpu.shared.profile.max_binding_bytes {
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
        let mut staged_inputs = SmallVec::<[_; 4]>::new();
        for &input in inputs {
            staged_inputs.push(Staged::new(
                input,
                true,
                input.storage.shares_buffer(output.storage),
            )?);
        }
        let staged_output = Staged::new(output, self.reads_output, false)?;
        let scratch = self
            .scratch_bytes
            .iter()
            .map(|&bytes| Storage::stale(gpu, bytes))
            .collect::<Result<SmallVec<[_; 3]>>>()?;
        let status = self
            .problem
            .map(|_| Storage::holding(gpu, &u32::MAX.to_le_bytes()))
            .transpose()?;
        // Any buffer of ours will do for a binding that is never read: each has 256 bytes or more.
        let unwritten = &inputs[..self.second_output.unwrap_or(inputs.len())];
        let spare = unwritten
            .iter()
            .map(|input| input.storage)
            .find(|storage| storage.is_pooled());
        let extra = if spare.is_none() {
            Some(Storage::stale(gpu, 0)?)
        } else {
            None
        };
        let filler = spare.or(extra.as_deref()).unwrap_or(output.storage);
        let region = |slot, binding: &Binding| {
            let region = match slot {
                Slot::Input(at) => staged_inputs.get(at).map(Staged::bound),
                Slot::Output => Some(staged_output.bound()),
                Slot::Scratch(at) => Some(Region::leading(&scratch[at], scratch[at].bytes, 4)),
                Slot::Status => status
                    .as_deref()
                    .map(|status| Region::leading(status, 4, 4)),
                Slot::Unused => None,
            };
            region
                .filter(|region| region.bytes() > 0)
                .unwrap_or_else(|| Region::leading(filler, least_bytes(binding), 4))
        };
        if let Some(trail) = &gpu.shared.profile.trail {
            lock(trail).extend(self.steps.iter().map(|step| step.variant.clone()));
        }
        for step in self.prepared(gpu)? {
            step.record(gpu, region, &mut destination.is_touched)?;
        }
        staged_output.write_back()?;

        let mut raised = None;
        if let Some(status) = status.and_then(Arc::into_inner)
            && let Some((problem, first_position)) = self.problem
        {
            let status = status.into_status();
            raised = Some(DeferredError::of_elements(ElementCheck {
                status,
                first_position,
                problem,
            }));
        }
        let overwrites = std::mem::take(&mut destination.is_first_piece) && !self.reads_output;
        Write {
            target: destination.whole,
            overwrites,
            raised,
        }
        .note(inputs.iter().copied());
        if let Some(at) = self.second_output {
            Write {
                target: inputs[at],
                overwrites: false,
                raised: None,
            }
            .note([destination.whole]);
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

struct PreparedStep(Arc<Compiled>, Wiring);

impl Step {
    fn prepare(&self, gpu: &Gpu) -> Result<PreparedStep> {
        let (shared, profile) = (&gpu.shared, &gpu.shared.profile);
        let compile = || {
            Compiled::new(shared, self.variant.path(), self.variant.program(profile)?).map(Arc::new)
        };
        let compiled = shared.variants.get_or_make(&self.variant, compile)?;
        self.wiring(&compiled.program, profile)
            .map(|wiring| PreparedStep(compiled, wiring))
    }
}

impl PreparedStep {
    /// Sets `is_touched` once a dispatch that binds the output is recorded.
    fn record<'a>(
        &self,
        gpu: &Gpu,
        region: impl Fn(Slot, &Binding) -> Region<'a> + Copy,
        is_touched: &mut bool,
    ) -> Result<()> {
        let (Self(compiled, wiring), profile) = (self, &gpu.shared.profile);
        for &(origin, workgroups) in &wiring.dispatches {
            let arguments = wiring.arguments(&compiled.program, origin, region);
            let whole = admit(&gpu.shared, compiled, workgroups, &arguments)?;
            let mut parts =
                u32::try_from(whole.work().div_ceil(profile.max_work)).unwrap_or(u32::MAX);
            if parts <= 1 {
                whole.record()?;
                *is_touched |= wiring.binds_output;
                continue;
            }
            let mut most = workgroups;
            for count in most.iter_mut().rev() {
                (*count, parts) = ((*count / parts).max(1), parts.div_ceil(*count));
            }
            for (origin, workgroups) in cut_grid(origin, workgroups, most) {
                admit(
                    &gpu.shared,
                    compiled,
                    workgroups,
                    &wiring.arguments(&compiled.program, origin, region),
                )?
                .record()?;
                *is_touched |= wiring.binds_output;
            }
        }
        Ok(())
    }
}
