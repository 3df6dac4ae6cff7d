//! The GEMM with one block of 4x4 to an invocation, `gemm/blocks.wgsl`, for batches of matrices that
//! are far smaller than a tile.

use super::cost::{CORE_RATE, Work};
use super::{Gemm, GemmStep, Share};
use crate::reduce::iterations::{most_trips, of_loop};
use crate::shaders;
use wgsure_plan::{Grid, Profile};

const THREADS: usize = 128;

impl Gemm {
    fn block_count(&self) -> usize {
        self.workgroup_count([4, 4], 1)
    }

    /// The blocks share no loads, so the matrices must be small or the sums short.
    pub(super) fn suits_blocks(&self) -> bool {
        self.rows.max(self.columns) <= 32 || self.k <= 8
    }

    pub(super) fn allows_blocks(&self, device: &Profile) -> bool {
        self.k / self.direct_run() <= most_trips(device, of_loop(4, 0))
    }

    pub(super) fn blocks_cost(&self, device: &Profile) -> f64 {
        const SPEED: f64 = 0.6;
        const WAIT_FOR_RUN: f64 = 0.59;
        let work = Work {
            workgroups: self.block_count().div_ceil(THREADS),
            threads: THREADS,
            sums: 16,
            workgroup_bytes: 0,
            busy: (16 * THREADS * self.k) as f64 / (SPEED * CORE_RATE),
            waiting: WAIT_FOR_RUN * (self.k.div_ceil(4) + 1) as f64,
            bytes: self.bytes(),
        };
        work.cost(device)
    }

    pub(super) fn in_blocks(&self) -> GemmStep {
        let step = shaders::step("gemm/blocks.wgsl", Grid::line_of(self.block_count()))
            .unrolled(4)
            .constant("THREADS", THREADS)
            .size("count", self.block_count())
            .size("down", self.rows.div_ceil(4))
            .size("across", self.columns.div_ceil(4));
        let share = Share {
            workgroup_rows: 4,
            splits: 1,
            split_k: self.k,
            takes_runs: true,
        };
        self.attach_left(step, &share)
    }
}
