//! The steps that find an operand's scales and lay it out for the matrix units.

use super::Form;
use crate::gemm::cost;
use crate::reduce::SplitBounds;
use crate::reduce::iterations::most_trips;
use crate::shaders;
use wgsure_plan::ElementType::{F32, U32};
use wgsure_plan::{ElementType, Grid, Plan, Profile, Slot, Step};

/// The invocations of a workgroup, as `matrix_units/lines.wgsl` has them.
const THREADS: usize = 256;
/// The microseconds of the shortest pass over an operand, which waits for a load and a store.
const PASS: f64 = 2.7;

/// A batch of matrices as lines of `k` values, in the terms of `matrix_units/lines.wgsl`.
#[derive(Clone, Copy)]
pub struct Lines {
    pub slot: Slot,
    pub element: ElementType,
    pub matrices: usize,
    /// The lines of one matrix.
    pub matrix_lines: usize,
    pub k: usize,
    pub is_along_k: bool,
    pub kind: Kind,
}

/// What the lines of an operand are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// They are rows or columns, each with a scale of its own.
    Matrices,
    /// They are pixels, and those of an image share a scale.
    Images,
    /// They are taps, and those of a filter share a scale and become one line.
    Filters,
}

/// An operand as `matrix_units/multiply.wgsl` reads it.
#[derive(Clone, Copy)]
pub struct Packed {
    pub pieces: Slot,
    pub extremes: Slot,
}

impl Lines {
    fn count(&self) -> usize {
        self.matrices * self.matrix_lines
    }

    pub fn octets(&self) -> usize {
        self.k.div_ceil(8)
    }

    /// Returns the neighbouring lines that become one.
    pub fn joined_lines(&self) -> usize {
        match self.kind {
            Kind::Filters => self.matrix_lines,
            Kind::Matrices | Kind::Images => 1,
        }
    }

    /// Returns the number of lines once they are packed.
    pub fn packed_count(&self) -> usize {
        self.count() / self.joined_lines()
    }

    pub fn packed_bytes(&self, form: Form) -> usize {
        16 * self.count() * self.octets() * form.parts()
    }

    /// Tells whether, as f16, it lies in whole pieces already.
    pub fn is_row_major(&self) -> bool {
        self.kind == Kind::Matrices && self.is_along_k && self.k.is_multiple_of(8)
    }

    /// Estimates the microseconds of [`pack`](Self::pack).
    pub fn cost(&self, device: &Profile, form: Form) -> f64 {
        let bytes = self.count() * self.k * self.element.bytes() as usize;
        let packing = PASS + cost::of_moving(device, bytes + self.packed_bytes(form));
        if form == Form::F16 {
            return packing;
        }
        let by_scale = self.by_scale();
        let is_split = by_scale.split_octets(device) < by_scale.octets();
        let passes = if is_split { 2.0 } else { 1.0 };
        packing + passes * PASS + cost::of_moving(device, bytes)
    }

    /// Adds the steps that pack it to `plan`.
    pub fn pack(&self, plan: &mut Plan, device: &Profile, form: Form) -> Packed {
        let by_scale = self.by_scale();
        let extremes = match form {
            Form::F16 => Slot::Unused,
            Form::Scaled | Form::Split => by_scale.find_extremes(plan, device),
        };
        let pieces = plan.scratch(U32, self.packed_bytes(form) / 4);
        // Along K, eight lines make each load and each store of a subgroup whole cache lines.
        let least_lanes = if self.is_along_k { 8 } else { 64 };
        let line_lanes = (THREADS / self.octets().next_power_of_two()).max(least_lanes);
        let octet_parts = self.octets().div_ceil(THREADS / line_lanes);
        let step = self
            .step("matrix_units/pack.wgsl", line_lanes, octet_parts)
            .constant("PARTS", form.parts())
            .flag("IS_SCALED", form != Form::F16)
            .size("scale_lines", self.count() / by_scale.count())
            .size("joined_lines", self.joined_lines())
            .bind("extremes", extremes)
            .bind("pieces", pieces);
        plan.steps.push(step);
        Packed { pieces, extremes }
    }

    /// Returns the same values with a line for each scale.
    fn by_scale(&self) -> Self {
        match self.kind {
            Kind::Matrices => *self,
            Kind::Images | Kind::Filters => {
                Self::rows(self.slot, self.matrices, self.matrix_lines * self.k)
            }
        }
    }

    fn rows(slot: Slot, count: usize, k: usize) -> Self {
        Self {
            slot,
            element: F32,
            matrices: 1,
            matrix_lines: count,
            k,
            is_along_k: true,
            kind: Kind::Matrices,
        }
    }

    /// Returns the lines that a workgroup of `matrix_units/extremes.wgsl` takes.
    fn searched_lines(&self) -> usize {
        const LINES_ACROSS_K: usize = 32;
        if self.is_along_k {
            (THREADS / self.octets().div_ceil(2).next_power_of_two()).max(1)
        } else {
            LINES_ACROSS_K
        }
    }

    /// Returns the octets that it takes of each.
    fn split_octets(&self, device: &Profile) -> usize {
        let line_lanes = self.searched_lines();
        let octet_lanes = THREADS / line_lanes;
        let bounds = SplitBounds {
            wanted_parts: 2 * device.busy_workgroups() / self.count().div_ceil(line_lanes),
            unit: octet_lanes,
            shortest: 8 * octet_lanes,
            longest: most_trips(device, 0).saturating_mul(octet_lanes),
        };
        bounds.part_length(self.octets())
    }

    /// Adds the steps that find each line's extremes, and returns where those are.
    fn find_extremes(&self, plan: &mut Plan, device: &Profile) -> Slot {
        let split_octets = self.split_octets(device);
        let splits = self.octets().div_ceil(split_octets);
        let extremes = plan.scratch(U32, 2 * splits * self.count());
        let step = self
            .step("matrix_units/extremes.wgsl", self.searched_lines(), splits)
            .size("splits.count", splits)
            .size("split_octets", split_octets)
            .bind("extremes", extremes);
        plan.steps.push(step);
        if splits == 1 {
            return extremes;
        }
        Self::rows(extremes, self.count(), 2 * splits).find_extremes(plan, device)
    }

    /// Starts a step that has all that `matrix_units/lines.wgsl` needs.
    fn step(&self, path: &'static str, line_lanes: usize, parts_of_k: usize) -> Step {
        let is_in_runs = self.is_along_k && self.k.is_multiple_of(4);
        let grid = Grid::Workgroups([self.count().div_ceil(line_lanes), parts_of_k, 1]);
        shaders::step(path, grid)
            .alias("Operand", self.element, 1)
            .flag("ALONG_K", self.is_along_k)
            .flag("IN_RUNS", is_in_runs)
            .constant("LINE_LANES", line_lanes)
            .size("lines.count", self.count())
            .size("matrix_lines", self.matrix_lines)
            .size("k", self.k)
            .bind("values", self.slot)
            .bind(
                "value_vec4s",
                if is_in_runs { self.slot } else { Slot::Unused },
            )
    }
}
