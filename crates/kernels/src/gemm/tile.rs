//! The tiles of `gemm/tiles.wgsl`, and what each needs of a device.

use crate::reduce::iterations::{most_trips, of_loop};
use wgsure_plan::Profile;
use wgsure_plan::rewrite::Dialect;

/// The block of the result that one workgroup computes, and how its invocations share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub(super) rows: usize,
    pub(super) columns: usize,
    /// The rows of one invocation.
    pub(super) lane_rows: usize,
    /// The columns of one invocation.
    pub(super) lane_columns: usize,
    /// The thread groups, each of which sums a part of K for the whole tile.
    pub(super) thread_groups: usize,
    /// The part of K that workgroup memory holds at a time.
    pub(super) k: usize,
    /// The share of a core's multiply-adds that it reaches, in percent.
    pub(super) speed_percent: u32,
}

impl Tile {
    const fn new([rows, columns, k]: [usize; 3]) -> Self {
        Self {
            rows,
            columns,
            lane_rows: 4,
            lane_columns: 4,
            thread_groups: 1,
            k,
            speed_percent: 100,
        }
    }

    const fn each(mut self, [rows, columns]: [usize; 2]) -> Self {
        self.lane_rows = rows;
        self.lane_columns = columns;
        self
    }

    const fn groups(mut self, thread_groups: usize) -> Self {
        self.thread_groups = thread_groups;
        self
    }

    const fn speed(mut self, percent: u32) -> Self {
        self.speed_percent = percent;
        self
    }
}

/// Every tile that the cost model and the autotuner choose from, by its rows, columns and K.
pub const TILES: [Tile; 18] = [
    Tile::new([128, 128, 8]).each([8, 16]).speed(90),
    Tile::new([64, 256, 8]).each([16, 8]).speed(77),
    Tile::new([64, 128, 8]).each([8, 8]).speed(89),
    Tile::new([64, 64, 8]).each([8, 4]).speed(88),
    Tile::new([64, 64, 16]).each([8, 4]).speed(68),
    Tile::new([128, 32, 8]).each([8, 4]).speed(78),
    Tile::new([32, 128, 8]).each([8, 8]).speed(67),
    Tile::new([32, 64, 16]).speed(59),
    Tile::new([32, 64, 32]).each([8, 4]).groups(4).speed(50),
    Tile::new([32, 32, 16]).each([8, 4]).groups(4).speed(71),
    Tile::new([32, 32, 64]).each([8, 4]).groups(8).speed(43),
    Tile::new([16, 32, 64]).groups(8).speed(31),
    Tile::new([16, 128, 16]).each([4, 8]).groups(2).speed(43),
    Tile::new([8, 32, 64]).groups(16).speed(29),
    Tile::new([128, 16, 16]).speed(44),
    Tile::new([64, 8, 32]).groups(8).speed(28),
    Tile::new([128, 64, 8]).each([8, 8]).speed(88),
    Tile::new([32, 32, 8]).each([8, 4]).speed(58),
];

impl Tile {
    pub(crate) fn block(self) -> [usize; 2] {
        [self.rows, self.columns]
    }

    pub(super) fn sums_per_invocation(self) -> usize {
        self.lane_rows * self.lane_columns
    }

    pub(super) fn threads(self) -> usize {
        self.rows * self.columns / self.sums_per_invocation() * self.thread_groups
    }

    /// Each line of a stage has a spare vec4.
    pub(super) fn stage_bytes(self) -> usize {
        4 * self.k * (self.rows + self.columns + 4)
    }

    /// Returns how many stages fit in workgroup memory, up to the two that are of use.
    pub(super) fn stages(self, device: &Profile) -> usize {
        // FXC's time grows with the stores to workgroup memory, and a second stage has its own.
        let most = if device.dialect == Dialect::Fxc { 1 } else { 2 };
        (device.limits.workgroup_bytes as usize / self.stage_bytes()).min(most)
    }

    pub(super) fn fits_memory(self, device: &Profile) -> bool {
        self.stages(device) > 0
    }

    /// Tells whether it also compiles in time, and keeps its sums in registers.
    pub(crate) fn fits(self, device: &Profile) -> bool {
        /// FXC takes up to twice as long over a tile with more.
        const MOST_SUMS_FOR_FXC: usize = 32;
        let most_sums = match device.dialect {
            Dialect::Fxc => device.max_sums().min(MOST_SUMS_FOR_FXC),
            _ => device.max_sums(),
        };
        self.fits_memory(device) && self.sums_per_invocation() <= most_sums
    }

    /// Returns the vec4s that an invocation loads for a stage of this many rows or columns.
    pub(super) fn loads(self, lines: usize) -> usize {
        (lines / 4 * self.k).div_ceil(self.threads())
    }

    /// Returns the longest K that one invocation may cover within the driver's limit on loops.
    pub(super) fn longest_k(self, device: &Profile) -> usize {
        let loads = |lines: usize| of_loop(self.loads(lines), 0);
        let along_columns = of_loop(self.lane_columns / 4, 0);
        let for_each_run = along_columns + of_loop(self.lane_rows / 4, along_columns);
        let runs = of_loop(self.k / 4 / self.thread_groups, for_each_run);
        let for_each_stage = 2 * (loads(self.rows) + loads(self.columns)) + runs;
        most_trips(device, for_each_stage).saturating_mul(self.k)
    }
}
