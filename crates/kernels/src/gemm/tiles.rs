//! The tiled GEMM, `gemm/tiles.wgsl`: what a tiling costs, and how it is launched.

use super::cost::{self, CORE_RATE, Work};
use super::{Gemm, GemmParams, GemmStep, Right, Share, TILES, Tile};
use crate::reduce::{Epilogue, SplitBounds};
use crate::shaders;
use wgsure_plan::{ElementType, Profile, Step};

/// A part of K that is shorter than this does not pay for its partial sum.
const SHORTEST_SPLIT: usize = 64;
/// In a shorter stage, loads along K are faster one float at a time. NVIDIA's compiler also unrolls
/// its loops to better code than ours.
const LONG_STAGE: usize = 16;

const SHADER: &str = "gemm/tiles.wgsl";
/// No constant loop of that shader has more iterations.
const MOST_TRIPS: usize = 16;

/// Returns `step` as it should be once a chain has lengthened its epilogue. NVIDIA's compiler would
/// leave the loops around that, and so keep all the sums of a tile in memory.
pub fn for_long_epilogue(step: Step) -> Step {
    if step.variant.path().ends_with(SHADER) {
        step.unrolled(MOST_TRIPS)
    } else {
        step
    }
}

/// A tile, and the number of parts that K should be split into.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub tile: Tile,
    pub splits: usize,
}

impl Gemm {
    pub(super) fn tilings(&self, device: &Profile) -> Vec<Tiling> {
        let mut tilings = Vec::new();
        for tile in TILES.into_iter().filter(|tile| tile.fits(device)) {
            for splits in self.useful_splits(device, tile.block(), SHORTEST_SPLIT) {
                tilings.push(Tiling { tile, splits });
            }
        }
        tilings
    }

    /// Returns the length of each part of K but the last.
    fn split_k(&self, device: &Profile, Tiling { tile, splits }: Tiling) -> usize {
        let bounds = SplitBounds {
            wanted_parts: splits,
            unit: tile.k,
            shortest: SHORTEST_SPLIT,
            longest: tile.longest_k(device),
        };
        bounds.part_length(self.k)
    }

    /// Returns the number of parts that `tiling` comes to.
    pub fn splits_of(&self, device: &Profile, tiling: Tiling) -> usize {
        self.k.div_ceil(self.split_k(device, tiling))
    }

    /// Tells whether the invocations of `tile` should gather the right operand along K. Each then
    /// works out one tap for all its loads, but holds a place for each.
    fn gathers_along_k(&self, tile: Tile) -> bool {
        let Right::Gathered {
            k_step,
            column_step,
        } = self.right
        else {
            return false;
        };
        let has_few_places = tile.k < LONG_STAGE && tile.loads(tile.columns) <= 2;
        column_step / 4 >= k_step || k_step == 1 && has_few_places
    }

    /// Returns the multiply-adds that a core could do in the time of one tile over `split_k`.
    fn multiply_adds(&self, tile: Tile, split_k: usize) -> f64 {
        /// The stores take as long as this many steps of K, and longer one float at a time.
        const K_FOR_STORES: f64 = 24.5;
        const K_FOR_SCALAR_STORES: f64 = 47.0;
        /// Thread groups add up their sums in this many more.
        const K_FOR_EXCHANGE: f64 = 6.0;
        /// What a gathered value takes, in multiply-adds.
        const GATHER: f64 = 13.4;
        const GATHER_ALONG_K: f64 = 10.0;
        /// With the largest tiles, a core has too few workgroups to hide stores and gathers.
        const EXPOSED: f64 = 1.45;
        let exposure = match tile.sums_per_invocation() {
            ..=64 => 1.0,
            _ => EXPOSED,
        };
        let stores = match self.vector_width {
            4 => K_FOR_STORES,
            _ => K_FOR_SCALAR_STORES,
        };
        let exchange = match tile.thread_groups {
            1 => 0.0,
            _ => K_FOR_EXCHANGE,
        };
        let gather = match self.right {
            Right::AlongK | Right::AcrossK => 0.0,
            Right::Gathered { .. } if self.gathers_along_k(tile) => GATHER_ALONG_K,
            Right::Gathered { .. } => GATHER,
        };
        let speed = f64::from(tile.speed_percent) / 100.0;
        let steps = split_k as f64 + exposure * stores + exchange;
        let summing = (tile.rows * tile.columns) as f64 * steps / speed;
        summing + exposure * gather * (tile.columns * split_k) as f64
    }

    /// Returns how long a workgroup waits for the loads of one stage.
    fn wait_for_stage(&self, tile: Tile) -> f64 {
        const USUAL: f64 = 0.4;
        /// It is less for a small tile whose operands are both read in runs.
        const IN_RUNS: f64 = 0.33;
        let are_along_k = self.is_left_along_k && self.right == Right::AlongK;
        if tile.thread_groups > 1 && are_along_k && self.k.is_multiple_of(4) {
            IN_RUNS
        } else {
            USUAL
        }
    }

    pub(super) fn tiled_cost(&self, device: &Profile, tiling: Tiling) -> f64 {
        let tile = tiling.tile;
        let split_k = self.split_k(device, tiling);
        let splits = self.k.div_ceil(split_k);
        let work = Work {
            workgroups: self.workgroup_count(tile.block(), splits),
            threads: tile.threads(),
            sums: tile.sums_per_invocation(),
            workgroup_bytes: tile.stages(device) * tile.stage_bytes(),
            busy: self.multiply_adds(tile, split_k) / CORE_RATE,
            waiting: self.wait_for_stage(tile) * (split_k / tile.k + 1) as f64,
            bytes: self.bytes(),
        };
        work.cost(device) + cost::of_splitting(device, splits, self.outputs())
    }

    /// Returns the tiled kernel's step. The caller chooses which of the tiles it takes.
    pub fn tiled(
        &self,
        device: &Profile,
        params: &GemmParams,
        epilogue: &Epilogue,
        tiling: Tiling,
    ) -> GemmStep {
        let tile = tiling.tile;
        let split_k = self.split_k(device, tiling);
        let splits = self.k.div_ceil(split_k);
        let has_long_stage = tile.k >= LONG_STAGE;
        // NVIDIA's own unrolling gives up on a long epilogue.
        let has_long_epilogue = splits == 1 && epilogue.is_long(self.vector_width);
        let is_unrolled = (params.is_unrolled).unwrap_or(has_long_stage || has_long_epilogue);
        let step = shaders::step(SHADER, self.grid(tile.block(), splits))
            .unrolled(if is_unrolled { MOST_TRIPS } else { 0 })
            .constant("ROW_LANES", tile.rows / tile.lane_rows)
            .constant("COLUMN_LANES", tile.columns / tile.lane_columns)
            .constant("ROW_VEC4S", tile.lane_rows / 4)
            .constant("COLUMN_VEC4S", tile.lane_columns / 4)
            .constant("THREAD_GROUPS", tile.thread_groups)
            .constant("TILE_K", tile.k)
            .constant("STAGES", tile.stages(device))
            .flag("WHOLE_K", self.k.is_multiple_of(tile.k))
            .flag("EVEN_SPLITS", splits == 1 || self.k.is_multiple_of(split_k));
        let share = Share {
            workgroup_rows: tile.rows,
            splits,
            split_k,
            takes_runs: has_long_stage || tile.rows <= 32 || self.element == ElementType::F16,
        };
        GemmStep {
            gathers_along_k: self.gathers_along_k(tile),
            ..self.attach_left(step, &share)
        }
    }
}
