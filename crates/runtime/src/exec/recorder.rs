//! From the pieces of one call to dispatches, and to the deferred errors of its outputs.

use super::prepared::{PreparedPiece, PreparedStep};
use super::view::View;
use crate::launch::{BoundBuffer, admit};
use crate::memory::{Allocation, DeferredError, ElementCheck, Memory, Region, Staged, Write};
use crate::{Error, Result};
use smallvec::SmallVec;
use std::sync::Arc;
use wgsure_check::internal::Binding;
use wgsure_plan::admission::{Arguments, least_bytes};
use wgsure_plan::{GridPart, Piece, Scalars, Slot, WORD_BYTES};

/// One call, and how far it has come.
pub struct Recorder<'a> {
    memory: &'a Memory,
    inputs: &'a [View<'a>],
    outputs: &'a [View<'a>],
    scalars: &'a Scalars,
    is_first_piece: bool,
    /// Whether a recorded command may have changed an output.
    has_touched_outputs: bool,
}

impl<'a> Recorder<'a> {
    /// Fails, before anything is recorded, if the operands cannot be used together.
    pub fn new(
        memory: &'a Memory,
        inputs: &'a [View<'a>],
        outputs: &'a [View<'a>],
        scalars: &'a Scalars,
    ) -> Result<Self> {
        for (number, output) in outputs.iter().enumerate() {
            // A step may bind one output for reading and another for writing, which wgpu forbids
            // within one buffer.
            if outputs[..number]
                .iter()
                .any(|other| other.region.shares_buffer(&output.region))
            {
                return Err(Error::Argument(
                    "two outputs share a buffer; give each its own".into(),
                ));
            }
            // A later step might write what an earlier one reads, which no single launch would
            // show.
            if inputs
                .iter()
                .any(|input| input.region.overlaps(&output.region))
            {
                return Err(Error::Argument(
                    "the output is a view of an input; give it memory of its own".into(),
                ));
            }
        }
        // If a later command found that a tensor is lent, the outputs would be left half written.
        if !memory.queue().is_recording() {
            for view in inputs.iter().chain(outputs) {
                memory.wait_for_loans(view.region)?;
            }
        }
        Ok(Self {
            memory,
            inputs,
            outputs,
            scalars,
            is_first_piece: true,
            has_touched_outputs: false,
        })
    }

    /// Records the next piece. A call that fails midway leaves neither the old contents of its
    /// outputs nor the new, so it marks them.
    pub fn record(&mut self, piece: &'a PreparedPiece) -> Result<()> {
        let outcome = self.record_steps(piece);
        if let Err(error) = &outcome
            && self.has_touched_outputs
        {
            for output in self.outputs {
                self.memory.note_half_written(output.region, error);
            }
        }
        outcome
    }

    fn record_steps(&mut self, PreparedPiece { piece, steps }: &'a PreparedPiece) -> Result<()> {
        let mut buffers = Buffers::default();
        self.stage_operands(piece, &mut buffers)?;
        self.allocate_temporaries(piece, &mut buffers)?;
        let spare;
        let dummy = match self.unwritten_pooled_input() {
            Some(region) => region,
            None => {
                spare = Allocation::uninitialized(self.memory, 0)?;
                spare.region()
            }
        };
        for step in steps.iter() {
            for &part in &step.wiring.parts {
                self.dispatch(step, part, |slot, binding| {
                    buffers.region(slot, binding, dummy)
                })?;
            }
        }
        for output in &buffers.outputs {
            output.write_back()?;
        }
        let raised = element_check(piece, buffers.status.take());
        self.note_writes(piece, raised.as_ref());
        Ok(())
    }

    fn stage_operands(&self, piece: &'a Piece, buffers: &mut Buffers<'a>) -> Result<()> {
        for (input, runs) in self.inputs.iter().zip(&piece.inputs) {
            let region = input.region.with_runs(runs);
            buffers.inputs.push(if self.shares_output_buffer(input) {
                Staged::copied(self.memory, region)?
            } else {
                Staged::for_reading(self.memory, region)?
            });
        }
        for (output, runs) in self.outputs.iter().zip(&piece.outputs) {
            let region = output.region.with_runs(runs);
            let ends_within_word = !output.region.bytes().is_multiple_of(WORD_BYTES);
            buffers
                .outputs
                .push(if piece.reads_outputs || ends_within_word {
                    Staged::for_reading(self.memory, region)?
                } else {
                    Staged::for_overwriting(self.memory, region)?
                });
        }
        Ok(())
    }

    fn allocate_temporaries(&self, piece: &Piece, buffers: &mut Buffers<'a>) -> Result<()> {
        for &bytes in piece.plan.scratch_sizes() {
            buffers
                .scratch
                .push(Allocation::uninitialized(self.memory, bytes)?);
        }
        if piece.plan.problem().is_some() {
            let no_failure = u32::MAX.to_le_bytes();
            buffers.status = Some(Allocation::holding(self.memory, &no_failure)?);
        }
        Ok(())
    }

    fn shares_output_buffer(&self, input: &View<'_>) -> bool {
        self.outputs
            .iter()
            .any(|output| output.region.shares_buffer(&input.region))
    }

    /// Returns an input that can serve as a dummy binding. Each pooled buffer has 256 bytes or
    /// more.
    fn unwritten_pooled_input(&self) -> Option<Region<'a>> {
        let suits =
            |input: &&View<'a>| input.region.is_pooled() && !self.shares_output_buffer(input);
        self.inputs.iter().find(suits).map(|input| input.region)
    }

    /// Checks and records `part` of a step, in several dispatches if one might outlast a watchdog.
    fn dispatch<'r>(
        &mut self,
        step: &PreparedStep,
        part: GridPart,
        region: impl Fn(Slot, &Binding) -> Region<'r> + Copy,
    ) -> Result<()> {
        let PreparedStep { pipelines, wiring } = step;
        let launcher = self.memory.launcher();
        let program = pipelines.program();
        let mut arguments = Arguments::new();
        wiring.fill_arguments(
            &mut arguments,
            program,
            part.origin,
            Some(self.scalars),
            region,
        )?;
        let whole = admit(launcher, pipelines, part.workgroups, &arguments)?;
        let max_work = self.memory.device().profile().max_work;
        let work = whole.work(part);
        if work <= max_work {
            self.memory.dispatch(whole)?;
            self.has_touched_outputs |= wiring.binds_output;
            return Ok(());
        }
        let count = u32::try_from(work.div_ceil(max_work)).unwrap_or(u32::MAX);
        for part in part.cut_into(count) {
            wiring.fill_arguments(
                &mut arguments,
                program,
                part.origin,
                Some(self.scalars),
                region,
            )?;
            self.memory
                .dispatch(admit(launcher, pipelines, part.workgroups, &arguments)?)?;
            self.has_touched_outputs |= wiring.binds_output;
        }
        Ok(())
    }

    /// Passes the deferred errors of what `piece` read, and the one that it may raise, to every
    /// output.
    fn note_writes(&mut self, piece: &'a Piece, raised: Option<&Arc<DeferredError>>) {
        // The operation as a whole writes every element, so its first piece answers for all of
        // them.
        let overwrites = self.is_first_piece && !piece.reads_outputs;
        self.is_first_piece = false;
        for output in self.outputs {
            let write = Write {
                target: output.region,
                overwrites,
                raised: raised.cloned(),
            };
            let inputs = self.inputs.iter().zip(&piece.inputs);
            self.memory.note_write(
                write,
                inputs.map(|(input, runs)| input.region.with_runs(runs)),
            );
        }
    }
}

/// The buffers of one piece, by their slots.
#[derive(Default)]
struct Buffers<'a> {
    inputs: SmallVec<[Staged<'a>; 4]>,
    outputs: SmallVec<[Staged<'a>; 2]>,
    scratch: SmallVec<[Allocation<&'a Memory>; 3]>,
    status: Option<Allocation<&'a Memory>>,
}

impl Buffers<'_> {
    /// Returns what `binding` gets. One element of `dummy` stands for a slot that has no bytes.
    fn region<'r>(&'r self, slot: Slot, binding: &Binding, dummy: Region<'r>) -> Region<'r> {
        let region = match slot {
            Slot::Input(number) => Some(self.inputs[number].bound()),
            Slot::Output(number) => Some(self.outputs[number].bound()),
            Slot::Scratch(number) => Some(self.scratch[number].region()),
            Slot::Status => self.status.as_ref().map(Allocation::region),
            Slot::Unused => None,
        };
        match region {
            Some(region) if region.bytes() > 0 => region,
            _ => dummy.storage_prefix(least_bytes(binding)),
        }
    }
}

/// Returns the error that a read raises if a step of `piece` has reported a position in `status`.
fn element_check(piece: &Piece, status: Option<Allocation<&Memory>>) -> Option<Arc<DeferredError>> {
    Some(DeferredError::of_elements(ElementCheck {
        status: status?.into_status_word(),
        first_position: piece.first_position,
        problem: piece.plan.problem()?,
    }))
}
