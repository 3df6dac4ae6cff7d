//! Plans for the kernels in `shaders/product`, which matrix products and convolutions share.

use crate::epilogue::{Epilogue, split_length};
use crate::shaders::{self, OUTER, wgsl};
use crate::tune::grid;
use wgsure_runtime::Profile;
use wgsure_runtime::internal::Tuning;
use wgsure_runtime::plan::{Plan, Slot, Step};

/// A batch of products, none of whose sizes is 0.
pub struct Product {
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub left: Slot,
    /// How far apart the left matrices are: 0 for one that all share.
    pub left_step: usize,
    pub left_along_depth: bool,
    /// The chunk width.
    pub width: usize,
}

/// Along the rows and the columns: the invocations, and the quads of each.
#[derive(Clone, Copy)]
pub struct Tile {
    lanes: [usize; 2],
    quads: [usize; 2],
}

/// Each with its speed at full size relative to the first.
pub const TILES: [(Tile, f64); 9] = [
    (Tile { lanes: [16, 16], quads: [2, 2] }, 1.0),
    (Tile { lanes: [8, 16], quads: [2, 2] }, 0.95),
    (Tile { lanes: [8, 16], quads: [1, 2] }, 0.7),
    (Tile { lanes: [8, 16], quads: [1, 1] }, 0.6),
    (Tile { lanes: [8, 16], quads: [4, 2] }, 0.1),
    (Tile { lanes: [8, 16], quads: [2, 1] }, 0.1),
    (Tile { lanes: [4, 32], quads: [2, 2] }, 0.1),
    (Tile { lanes: [8, 32], quads: [2, 2] }, 0.1),
    (Tile { lanes: [4, 32], quads: [4, 2] }, 0.1),
];

/// The quads along the rows and the columns of a team, and the teams of a workgroup.
const SLICES: [[usize; 3]; 4] = [[1, 4, 64], [2, 4, 32], [2, 8, 16], [2, 16, 8]];

impl Tile {
    fn size(self) -> [usize; 2] {
        [0, 1].map(|axis| 4 * self.lanes[axis] * self.quads[axis])
    }

    fn sides(self, profile: &Profile, depth: usize) -> usize {
        let bytes = 4 * depth * (self.size().iter().sum::<usize>() + 8);
        profile.tuned("tile.sides", 2).min(profile.limits.workgroup_bytes as usize / bytes).max(1)
    }

    /// The most depth that one invocation may cover.
    pub fn reach(self, profile: &Profile) -> usize {
        let depth = profile.tuned("tile.depth", 8);
        let turns = depth * (2 + self.quads[0] * (2 + self.quads[1])) + 96;
        (profile.repeats_within_turns(turns) - 1).saturating_mul(depth)
    }
}

impl Product {
    fn grid(&self, tile: Tile) -> [usize; 2] {
        let [rows, columns] = tile.size();
        [self.columns.div_ceil(columns), self.rows.div_ceil(rows)]
    }

    pub fn candidates(&self) -> Vec<Tuning> {
        let (tiles, work) = (Vec::from_iter(0..TILES.len()), self.matrices * self.rows * self.columns);
        let (tiles, splits): (&[usize], &[usize]) = match work {
            ..60_000 => (&[3, 5], &[1, 4, 8, 16, 32]),
            60_000..600_000 => (&[1, 2, 3, 5], &[1, 2, 4, 8]),
            600_000..8_000_000 if self.depth > 500 => (&tiles, &[1, 2, 3, 4, 5]),
            _ => (&tiles, &[1]),
        };
        let mut all = grid(&[("tile", tiles), ("tile.unrolled", &[0, 16]), ("tile.splits", splits)]);
        all.extend(grid(&[
            ("tile", &[3, 5]),
            ("tile.depth", &[16]),
            ("tile.unrolled", &[0, 16]),
            ("tile.splits", splits),
        ]));
        if work < 600_000 {
            all.extend(grid(&[("slices", &Vec::from_iter(0..SLICES.len()))]));
        }
        all
    }

    /// The tile that wastes least on padding and on idle parts of the device.
    fn best_tile(&self, profile: &Profile) -> Tile {
        let cost = |&(tile, speed): &(Tile, f64)| {
            let workgroups = self.grid(tile).iter().product::<usize>() * self.matrices;
            let most_splits = (self.depth / 128).max(1);
            let idleness = (profile.busy_workgroups as f64 / 4.0 / (workgroups * most_splits) as f64).max(1.0);
            (workgroups * tile.size().iter().product::<usize>()) as f64 * idleness / speed
        };
        let best = TILES.iter().min_by(|a, b| cost(a).total_cmp(&cost(b)));
        TILES.get(profile.tuned("tile", usize::MAX)).or(best).unwrap_or(&TILES[0]).0
    }

    /// `right` joins the file that reads the right operand and stores the result, with its arguments.
    pub fn plan(&self, profile: &Profile, epilogue: &Epilogue, right: impl FnOnce(Step) -> Step) -> Plan {
        let length = self.matrices * self.rows * self.columns;
        if let Some(&slices) = SLICES.get(profile.tuned("slices", usize::MAX)) {
            return epilogue.plan(right(self.sliced(slices)), self.width, 1, length);
        }
        let tile = self.best_tile(profile);
        let wanted = profile.busy_workgroups / 2 / (self.grid(tile).iter().product::<usize>() * self.matrices);
        let (step, splits) = self.tiled(profile, tile, profile.tuned("tile.splits", wanted));
        epilogue.plan(right(step.with(wgsl!("product/every_tile.wgsl"))), self.width, splits, length)
    }

    /// The step, and how many partial sums it emits.
    pub fn tiled(&self, profile: &Profile, tile: Tile, wanted_splits: usize) -> (Step, usize) {
        let ([across, down], depth) = (self.grid(tile), profile.tuned("tile.depth", 8));
        let split_depth = split_length(self.depth, wanted_splits, depth, 64, tile.reach(profile));
        let splits = self.depth.div_ceil(split_depth);
        let step = shaders::step(wgsl!("product/tiles.wgsl"), [across, down, self.matrices * splits])
            .constant("ROW_LANES", tile.lanes[0])
            .constant("COLUMN_LANES", tile.lanes[1])
            .constant("ROW_QUADS", tile.quads[0])
            .constant("COLUMN_QUADS", tile.quads[1])
            .constant("DEPTH", depth)
            .unrolled(profile.tuned("tile.unrolled", 16))
            .flag("WHOLE_DEPTH", self.depth.is_multiple_of(depth))
            .constant("SIDES", tile.sides(profile, depth));
        (self.with_left(step, tile.size()[0], [splits, split_depth], false), splits)
    }

    fn sliced(&self, [left, right, teams]: [usize; 3]) -> Step {
        let has_runs = self.left_along_depth && self.depth.is_multiple_of(4);
        let workgroups = [self.columns.div_ceil(4 * right), self.rows.div_ceil(4 * left), self.matrices];
        let step = shaders::step(wgsl!("product/slices.wgsl"), workgroups)
            .constant("LEFT_QUADS", left)
            .constant("RIGHT_QUADS", right)
            .constant("TEAMS", teams)
            .constant("RUN", if has_runs { 4 } else { 1 })
            .unrolled(4);
        self.with_left(step, 4 * left, [1, self.depth], has_runs)
    }

    /// A workgroup takes `rows`.
    fn with_left(&self, step: Step, rows: usize, [splits, split_depth]: [usize; 2], has_runs: bool) -> Step {
        let is_in_quads = has_runs || !self.left_along_depth && self.width == 4;
        step.with(wgsl!("product/left_matrix.wgsl"))
            .with(OUTER)
            .flag("LEFT_ALONG_DEPTH", self.left_along_depth)
            .flag("WHOLE_ROWS", self.rows.is_multiple_of(rows))
            .size("rows", self.rows)
            .size("columns", self.columns)
            .size("depth", self.depth)
            .size("splits", splits)
            .size("split_depth", split_depth)
            .size("split_chunks", self.matrices * self.rows * self.columns / self.width)
            .size("left_step", self.left_step)
            .bind("left", self.left)
            .bind("left_quads", if is_in_quads { self.left } else { Slot::Unused })
    }
}
