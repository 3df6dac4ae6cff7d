//! The dispatches of a schedule, as the checker would be asked about them, with no GPU.

use crate::admission::{
    Arguments, CheckCounts, Counts, Extent, LaunchKey, Program, launch_key, least_bytes,
};
use crate::{Piece, Profile, Result, Scalars, Schedule, Slot, Variant, Wiring};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wgsure_check::internal::Binding;
use wgsure_check::{Launch, Report};

/// One dispatch of a dry run.
pub struct DryDispatch {
    /// The shader.
    pub variant: Variant,
    /// The position of its piece in the schedule.
    pub piece: usize,
    /// The number of each output that it may write, with the name of its binding.
    pub outputs: Vec<(usize, String)>,
    /// The id of its first workgroup among those of its step.
    pub origin: [u32; 3],
    /// The workgroups of all the dispatches of its step.
    pub whole_grid: [u32; 3],
    program: Arc<Program>,
    key: LaunchKey,
}

impl Schedule {
    /// Lists the dispatches on `device`, which the schedule must have been made for. A dispatch
    /// that would outlast a watchdog is listed whole, as the runtime checks it before it cuts it.
    pub fn dry_run(&self, device: &Profile, scalars: &Scalars) -> Result<Vec<DryDispatch>> {
        let mut programs = FxHashMap::default();
        let mut dispatches = Vec::new();
        for (number, piece) in self.pieces.iter().enumerate() {
            for step in &piece.plan.steps {
                let variant = &step.variant;
                if !programs.contains_key(variant) {
                    programs.insert(variant, Arc::new(variant.program(device)?));
                }
                let program = &programs[variant];
                let wiring = Wiring::new(step, program, device)?;
                let whole_grid = [0, 1, 2].map(|axis| {
                    let ends = wiring
                        .parts
                        .iter()
                        .map(|part| part.origin[axis] + part.workgroups[axis]);
                    ends.max().unwrap_or(0)
                });
                for part in &wiring.parts {
                    let buffer = |slot, binding: &Binding| Placeholder::new(piece, slot, binding);
                    let mut arguments = Arguments::new();
                    wiring.fill_arguments(
                        &mut arguments,
                        program,
                        part.origin,
                        Some(scalars),
                        buffer,
                    )?;
                    dispatches.push(DryDispatch {
                        variant: variant.clone(),
                        piece: number,
                        outputs: wiring.written_outputs(program),
                        origin: part.origin,
                        whole_grid,
                        program: program.clone(),
                        key: launch_key(program, Counts::Exactly(part.workgroups), &arguments)?,
                    });
                }
            }
        }
        Ok(dispatches)
    }
}

impl Piece {
    /// Returns arguments that have the key of a dispatch of this piece, and no memory. `wiring` is
    /// that of one of its steps.
    pub fn placeholders(
        &self,
        wiring: &Wiring,
        program: &Program,
        origin: [u32; 3],
    ) -> Result<Arguments<impl Extent + use<>>> {
        let buffer = |slot, binding: &Binding| Placeholder::new(self, slot, binding);
        let mut arguments = Arguments::new();

        wiring.fill_arguments(&mut arguments, program, origin, None, buffer)?;
        Ok(arguments)
    }
}

impl DryDispatch {
    /// Returns what the checker is told.
    pub fn launch(&self) -> Launch {
        self.program.launch(&self.key)
    }

    /// Returns what the checker checks.
    pub fn kernel(&self) -> &wgsure_check::Kernel {
        &self.program.kernel
    }

    /// Returns what would be compiled.
    pub fn module(&self) -> naga::Module {
        self.program.module()
    }

    /// Returns the verdict as a dispatch would get it: from the cache after the first time.
    pub fn admit(&self) -> Result<Arc<Report>> {
        self.program.admit(&self.key, &CheckCounts::default())
    }
}

/// A buffer that has a size and no memory.
struct Placeholder {
    slot: Slot,
    bytes: u64,
}

impl Placeholder {
    fn new(piece: &Piece, slot: Slot, binding: &Binding) -> Self {
        let bytes = match slot {
            Slot::Input(number) => piece.inputs[number].bytes(),
            Slot::Output(number) => piece.outputs[number].bytes(),
            Slot::Scratch(number) => piece.plan.scratch_sizes()[number],
            Slot::Status => size_of::<u32>() as u64,
            Slot::Unused => 0,
        };
        if bytes > 0 {
            return Self { slot, bytes };
        }
        // In place of an empty buffer, the runtime binds one element of the first input.
        Self {
            slot: Slot::Input(0),
            bytes: least_bytes(binding),
        }
    }
}

impl Extent for Placeholder {
    fn bytes(&self) -> u64 {
        self.bytes
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.slot == other.slot
    }
}
