//! The sliced GEMM, `gemm/slices.wgsl`, for one that is too small to fill the device with tiles. It
//! splits K within each workgroup, and so needs no second dispatch.

use super::{Gemm, GemmParams, GemmStep, LeftShare, SHORTEST_SPLIT};
use crate::reduce::iterations::{most_trips, of_loop};
use crate::shaders;
use wgsure_plan::Profile;

/// The block of the result that one workgroup computes, and the slices of K that it sums side by
/// side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slices {
    /// The rows, in fours.
    row_vec4s: usize,
    /// The columns, in fours.
    column_vec4s: usize,
    /// The thread groups, each of which takes one slice.
    thread_groups: usize,
}

const WIDE: Slices = Slices {
    row_vec4s: 2,
    column_vec4s: 16,
    thread_groups: 8,
};
const MEDIUM: Slices = Slices {
    row_vec4s: 2,
    column_vec4s: 8,
    thread_groups: 16,
};
const NARROW: Slices = Slices {
    row_vec4s: 2,
    column_vec4s: 4,
    thread_groups: 32,
};
const FOUR_ROWS: Slices = Slices {
    row_vec4s: 1,
    column_vec4s: 4,
    thread_groups: 64,
};

/// Every layout that the rules and the autotuner choose from.
pub const SLICES: [Slices; 4] = [WIDE, MEDIUM, NARROW, FOUR_ROWS];

/// Up to this many multiply-adds for each core, a second dispatch would cost more than slices
/// waste.
const MAX_WORK_PER_CORE: usize = 180_000;

impl Slices {
    fn block(self) -> [usize; 2] {
        [4 * self.row_vec4s, 4 * self.column_vec4s]
    }
}

impl Gemm {
    pub(super) fn slice_candidates(&self, device: &Profile) -> Vec<GemmParams> {
        if self.multiply_adds() > 8 * MAX_WORK_PER_CORE * device.cores() {
            return Vec::new();
        }
        let candidate = |slices| GemmParams {
            slices: Some(slices),
            ..GemmParams::default()
        };
        SLICES.map(candidate).into()
    }

    /// Returns `None` if the tiled kernel should run.
    pub(super) fn choose_slices(&self, device: &Profile, params: &GemmParams) -> Option<Slices> {
        let is_small = self.multiply_adds() <= MAX_WORK_PER_CORE * device.cores();
        let slices = match params.slices {
            Some(slices) => slices,
            None if is_small && self.k >= SHORTEST_SPLIT && params.tile.is_none() => {
                self.widest_slices(device)
            }
            None => return None,
        };
        // A step along K reads a vec4, in a loop of up to four loads. Runs of four steps cost less
        // for each.
        let most_steps = most_trips(device, of_loop(1, of_loop(4, 0)));
        (self.k.div_ceil(slices.thread_groups) <= most_steps).then_some(slices)
    }

    /// Returns the widest layout that gives three fifths of the cores a workgroup.
    fn widest_slices(&self, device: &Profile) -> Slices {
        if self.rows <= 4 {
            return FOUR_ROWS;
        }
        for slices in [WIDE, MEDIUM] {
            let workgroups: usize = self.workgroups(slices.block(), 1).iter().product();
            if 5 * workgroups >= 3 * device.cores() {
                return slices;
            }
        }
        NARROW
    }

    pub(super) fn sliced(&self, slices: Slices) -> GemmStep {
        let loads_along_k = self.is_left_along_k && self.k.is_multiple_of(4);
        let step = shaders::step("gemm/slices.wgsl", self.grid(slices.block(), 1))
            .unrolled(4)
            .constant("LEFT_VEC4S", slices.row_vec4s)
            .constant("RIGHT_VEC4S", slices.column_vec4s)
            .constant("THREAD_GROUPS", slices.thread_groups)
            .constant("RUN_K", if loads_along_k { 4 } else { 1 });
        let share = LeftShare {
            workgroup_rows: 4 * slices.row_vec4s,
            splits: 1,
            split_k: self.k,
            loads_along_k,
        };
        self.attach_left(step, &share)
    }
}
