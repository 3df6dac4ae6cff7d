//! Plans for `shared/tile_product.wgsl`, which matrix products and convolutions share.

use crate::epilogue::{Epilogue, split_length};
use crate::shaders::{self, OUTER, wgsl};
use wgsure_runtime::Profile;
use wgsure_runtime::plan::{Plan, Step};

/// A batch of products, none of whose sizes is 0.
pub struct Product {
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub left_along_depth: bool,
    pub right_along_depth: bool,
    /// The chunk width.
    pub width: usize,
}

/// Along the rows and the columns: the invocations, and the quads of each.
#[derive(Clone, Copy)]
struct Tile {
    lanes: [usize; 2],
    quads: [usize; 2],
}

/// Largest first, each with its speed at full size relative to the first.
const TILES: [(Tile, f64); 4] = [
    (Tile { lanes: [16, 16], quads: [2, 2] }, 1.0),
    (Tile { lanes: [8, 16], quads: [2, 2] }, 0.95),
    (Tile { lanes: [8, 16], quads: [1, 2] }, 0.7),
    (Tile { lanes: [16, 16], quads: [1, 1] }, 0.6),
];

impl Tile {
    fn size(self) -> [usize; 2] {
        [0, 1].map(|axis| 4 * self.lanes[axis] * self.quads[axis])
    }

    fn depth(self, profile: &Profile) -> usize {
        // Every invocation loads at least one quad of each operand.
        let least = (self.lanes[1] / self.quads[0]).max(self.lanes[0] / self.quads[1]);
        profile.tuned("tile.depth", 8).max(least)
    }

    fn sides(self, profile: &Profile) -> usize {
        let bytes = 4 * self.depth(profile) * (self.size().iter().sum::<usize>() + 8);
        profile.tuned("tile.sides", 2).min(profile.limits.workgroup_bytes as usize / bytes)
    }
}

impl Product {
    fn grid(&self, tile: Tile) -> [usize; 2] {
        let [rows, columns] = tile.size();
        [self.columns.div_ceil(columns), self.rows.div_ceil(rows)]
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

    /// `operands` joins the file that loads and stores, with its arguments.
    pub fn plan(&self, profile: &Profile, epilogue: &Epilogue, operands: impl FnOnce(Step) -> Step) -> Plan {
        let tile = self.best_tile(profile);
        let ([across, down], depth) = (self.grid(tile), tile.depth(profile));
        let length = self.matrices * self.rows * self.columns;
        let tile_turns = depth * (2 + tile.quads[0] * (2 + tile.quads[1])) + 96;
        let most = (profile.repeats_within_turns(tile_turns) - 1).saturating_mul(depth);
        let wanted = profile.busy_workgroups / 2 / (across * down * self.matrices);
        let split_depth = split_length(self.depth, profile.tuned("tile.splits", wanted), depth, 128, most);
        let splits = self.depth.div_ceil(split_depth);
        let step = shaders::step(wgsl!("shared/tile_product.wgsl"), [across, down, self.matrices * splits])
            .with(OUTER)
            .constant("ROW_LANES", tile.lanes[0])
            .constant("COLUMN_LANES", tile.lanes[1])
            .constant("ROW_QUADS", tile.quads[0])
            .constant("COLUMN_QUADS", tile.quads[1])
            .constant("DEPTH", depth)
            .constant("SIDES", tile.sides(profile))
            .flag("LEFT_ALONG_DEPTH", self.left_along_depth)
            .flag("RIGHT_ALONG_DEPTH", self.right_along_depth)
            .size("rows", self.rows)
            .size("columns", self.columns)
            .size("depth", self.depth)
            .size("splits", splits)
            .size("split_depth", split_depth)
            .size("split_chunks", length / self.width);
        epilogue.plan(operands(step), self.width, splits, length)
    }
}
