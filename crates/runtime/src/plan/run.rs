//! From a plan to dispatches, cut to fit the device's bindings and its watchdog.

use super::step::{Wiring, cut_grid};
use super::{Plan, Region, Slot, Step};
use crate::cache::lock;
use crate::dispatch::{admit, least_bytes};
use crate::doubt::Doubt;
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
    let (gpu, mut is_first) = (&output.storage.gpu, true);
    let limit = gpu.shared.profile.max_binding_bytes;
    let mut pending: SmallVec<[_; 1]> = smallvec::smallvec![sizes.map(|size| 0..size)];
    while let Some(block) = pending.pop() {
        let Piece(plan, inputs, part) = piece(block.clone())?;
        require_apart(&inputs, output)?;
        let mut operands = inputs.iter().map(Region::bytes).zip(input_axes).chain([(plan.written(part), output_axes)]);
        if let Some((bytes, axes)) = operands.find(|&(bytes, _)| bytes > limit) {
            let axis = *axes.iter().find(|&&axis| block[axis].len() > 1).ok_or_else(|| too_large(gpu, bytes))?;
            // A round cut keeps the second half aligned.
            let half = block[axis].len() / 2;
            let (middle, mut first, mut second) =
                (block[axis].start + if half > 64 { half.next_multiple_of(64) } else { half }, block.clone(), block);
            (first[axis].end, second[axis].start) = (middle, middle);
            pending.extend([second, first]);
            continue;
        }
        plan.record(gpu, &inputs, part, std::mem::take(&mut is_first).then_some(output.bytes()))?;
    }
    Ok(())
}

fn require_apart(inputs: &[Region<'_>], output: Region<'_>) -> Result<()> {
    inputs.iter().try_for_each(|input| require_same(&output.storage.gpu, &input.storage.gpu))?;
    // A later step might write what an earlier one reads, which no single launch would show.
    if inputs.iter().any(|input| input.overlaps(&output)) {
        return Err(Error::Argument("the output is a view of an input; give it memory of its own".into()));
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
    pub fn run<const INPUTS: usize>(&self, inputs: [Region<'_>; INPUTS], output: Region<'_>) -> Result<()> {
        require_apart(&inputs, output)?;
        let (gpu, most) = (&output.storage.gpu, inputs.iter().map(Region::bytes).fold(self.written(output), u64::max));
        if most > gpu.shared.profile.max_binding_bytes {
            return Err(too_large(gpu, most));
        }
        self.record(gpu, &inputs, output, Some(output.bytes()))
    }

    /// The size of the largest buffer that the steps write.
    fn written(&self, output: Region<'_>) -> u64 {
        self.scratch_bytes.iter().fold(output.bytes(), |most, &bytes| most.max(bytes))
    }

    /// The first piece of an operation knows how many bytes all of them write.
    fn record(&self, gpu: &Gpu, inputs: &[Region<'_>], output: Region<'_>, all_written: Option<u64>) -> Result<()> {
        let mut staged_inputs = SmallVec::<[_; 4]>::new();
        for &input in inputs {
            staged_inputs.push(Staged::new(input, true, input.storage.shares_buffer(output.storage))?);
        }
        let staged_output = Staged::new(output, self.reads_output, false)?;
        let scratch =
            self.scratch_bytes.iter().map(|&bytes| Storage::stale(gpu, bytes)).collect::<Result<SmallVec<[_; 3]>>>()?;
        let status = self.problem.map(|_| Storage::holding(gpu, &u32::MAX.to_le_bytes())).transpose()?;
        // Any buffer of ours will do for a binding that is never read: each has 256 bytes or more.
        let unwritten = &inputs[..self.second_output.unwrap_or(inputs.len())];
        let spare = unwritten.iter().map(|input| input.storage).find(|storage| !storage.is_callers());
        let extra = if spare.is_none() { Some(Storage::stale(gpu, 0)?) } else { None };
        let filler = spare.or(extra.as_deref()).unwrap_or(output.storage);
        let region = |slot, binding: &Binding| {
            let region = match slot {
                Slot::Input(at) => staged_inputs.get(at).map(Staged::bound),
                Slot::Output => Some(staged_output.bound()),
                Slot::Scratch(at) => Some(Region::leading(&scratch[at], scratch[at].bytes, 4)),
                Slot::Status => status.as_deref().map(|status| Region::leading(status, 4, 4)),
                Slot::Unused => None,
            };
            region
                .filter(|region| region.bytes() > 0)
                .unwrap_or_else(|| Region::leading(filler, least_bytes(binding), 4))
        };
        if let Some(trail) = &gpu.shared.profile.trail {
            lock(trail).extend(self.steps.iter().map(|step| step.variant.clone()));
        }
        let prepared = self.prepared.0.get_or_init(|| self.steps.iter().map(|step| step.prepare(gpu)).collect());
        prepared.as_ref().map_err(Error::clone)?.iter().try_for_each(|step| step.record(gpu, region))?;
        staged_output.write_back()?;

        all_written.filter(|_| !self.reads_output).inspect(|&bytes| output.storage.note_overwritten(bytes));
        inputs.iter().for_each(|input| output.storage.doubts.inherit(&input.storage.doubts));
        self.second_output.inspect(|&at| inputs[at].storage.doubts.inherit(&output.storage.doubts));
        if let Some((status, (problem, first_position))) = status.zip(self.problem) {
            output.storage.doubts.add(Arc::new(Doubt { status, first_position, problem, outcome: Default::default() }));
        }
        Ok(())
    }
}

/// The steps as they were set up for the device that the plan first ran on. It may run on no other.
#[derive(Default)]
pub(super) struct Prepared(OnceLock<Result<Vec<PreparedStep>>>);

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
        let compile = || Compiled::new(shared, self.variant.path(), self.variant.program(profile)?).map(Arc::new);
        let compiled = shared.variants.get_or_make(&self.variant, compile)?;
        self.wiring(&compiled.program, profile).map(|wiring| PreparedStep(compiled, wiring))
    }
}

impl PreparedStep {
    fn record<'a>(&self, gpu: &Gpu, region: impl Fn(Slot, &Binding) -> Region<'a> + Copy) -> Result<()> {
        let (Self(compiled, wiring), profile) = (self, &gpu.shared.profile);
        for &(origin, workgroups) in &wiring.dispatches {
            let arguments = wiring.arguments(&compiled.program, origin, region);
            let whole = admit(gpu, compiled, workgroups, &arguments)?;
            let mut parts = u32::try_from(whole.work().div_ceil(profile.max_work)).unwrap_or(u32::MAX);
            if parts <= 1 {
                whole.record()?;
                continue;
            }
            let mut most = workgroups;
            for count in most.iter_mut().rev() {
                (*count, parts) = ((*count / parts).max(1), parts.div_ceil(*count));
            }
            for (origin, workgroups) in cut_grid(origin, workgroups, most) {
                admit(gpu, compiled, workgroups, &wiring.arguments(&compiled.program, origin, region))?.record()?;
            }
        }
        Ok(())
    }
}
