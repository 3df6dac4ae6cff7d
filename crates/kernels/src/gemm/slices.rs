//! The sliced GEMM, `gemm/slices.wgsl`, for one that is too small to fill the device with tiles. It
//! splits K within each workgroup, and so needs no second dispatch.

use super::cost::{CORE_RATE, Work};
use super::{Gemm, GemmStep, Right, Share};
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

/// Every layout that the cost model and the autotuner choose from.
pub const SLICES: [Slices; 4] = [WIDE, MEDIUM, NARROW, FOUR_ROWS];

impl Slices {
    fn block(self) -> [usize; 2] {
        [4 * self.row_vec4s, 4 * self.column_vec4s]
    }
}

impl Gemm {
    pub(super) fn allows_slices(&self, device: &Profile, slices: Slices) -> bool {
        let iterations = self.k.div_ceil(slices.thread_groups * self.direct_run());
        iterations <= most_trips(device, of_loop(4, 0))
    }

    pub(super) fn sliced_cost(&self, device: &Profile, slices: Slices) -> f64 {
        /// What a load takes, in multiply-adds, and how much more if neighbours are not side by side.
        const LOAD: f64 = 13.0;
        const SCATTERED: f64 = 2.37;
        const EXCHANGE: f64 = 0.45;
        const WAIT_FOR_RUN: f64 = 0.29;
        let [rows, columns] = slices.block();
        let is_scattered = self.right != Right::AcrossK || self.vector_width == 1;
        let load = if is_scattered { LOAD * SCATTERED } else { LOAD };
        let for_each_k = (rows * columns) as f64 + load * (rows + columns) as f64;
        let work = Work {
            workgroups: self.workgroup_count(slices.block(), 1),
            threads: slices.row_vec4s * slices.column_vec4s * slices.thread_groups,
            sums: 16,
            workgroup_bytes: 0,
            busy: self.k as f64 * for_each_k / CORE_RATE + EXCHANGE,
            waiting: WAIT_FOR_RUN * (self.k.div_ceil(4 * slices.thread_groups) + 1) as f64,
            bytes: self.bytes(),
        };
        work.cost(device)
    }

    pub(super) fn sliced(&self, slices: Slices) -> GemmStep {
        let step = shaders::step("gemm/slices.wgsl", self.grid(slices.block(), 1))
            .unrolled(4)
            .constant("LEFT_VEC4S", slices.row_vec4s)
            .constant("RIGHT_VEC4S", slices.column_vec4s)
            .constant("THREAD_GROUPS", slices.thread_groups);
        let share = Share {
            workgroup_rows: 4 * slices.row_vec4s,
            splits: 1,
            split_k: self.k,
            takes_runs: true,
        };
        self.attach_left(step, &share)
    }
}
