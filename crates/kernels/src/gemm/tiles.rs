//! The tiled GEMM, `gemm/tiles.wgsl`: its tiles, and the cost model that picks one.

use super::{Gemm, GemmParams, GemmStep, LeftShare, SHORTEST_SPLIT};
use crate::reduce::{Epilogue, SplitBounds};
use crate::shaders;
use wgsure_plan::Profile;
use wgsure_plan::rewrite::Dialect;

/// The block of the result that one workgroup computes, and how its invocations share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// The invocations along the rows.
    row_lanes: usize,
    /// The invocations along the columns.
    column_lanes: usize,
    /// The rows of one invocation, in fours.
    row_vec4s: usize,
    /// The columns of one invocation, in fours.
    column_vec4s: usize,
    /// The part of K that workgroup memory holds at a time.
    k: usize,
    /// Its speed on an H100 that it fills, in percent of the usual tile's.
    speed_percent: u32,
}

/// The tile that suits most large GEMMs.
pub const USUAL_TILE: Tile = Tile {
    row_lanes: 8,
    column_lanes: 16,
    row_vec4s: 2,
    column_vec4s: 2,
    k: 8,
    speed_percent: 100,
};

/// Every tile that the cost model and the autotuner choose from.
pub const TILES: [Tile; 9] = [
    USUAL_TILE,
    Tile {
        row_vec4s: 4,
        speed_percent: 107,
        ..USUAL_TILE
    },
    Tile {
        column_vec4s: 1,
        speed_percent: 89,
        ..USUAL_TILE
    },
    Tile {
        column_vec4s: 1,
        k: 16,
        speed_percent: 82,
        ..USUAL_TILE
    },
    Tile {
        row_vec4s: 1,
        speed_percent: 76,
        ..USUAL_TILE
    },
    Tile {
        row_vec4s: 1,
        column_vec4s: 1,
        speed_percent: 65,
        ..USUAL_TILE
    },
    Tile {
        row_vec4s: 1,
        column_vec4s: 1,
        k: 16,
        speed_percent: 69,
        ..USUAL_TILE
    },
    Tile {
        row_lanes: 16,
        speed_percent: 95,
        ..USUAL_TILE
    },
    Tile {
        row_lanes: 4,
        column_lanes: 32,
        row_vec4s: 4,
        speed_percent: 103,
        ..USUAL_TILE
    },
];

/// The numbers of parts that K may be split into.
const SPLITS: [usize; 11] = [1, 2, 3, 4, 5, 8, 16, 32, 64, 128, 256];

/// A tile, and the number of parts that K should be split into.
#[derive(Clone, Copy)]
pub struct Tiling {
    tile: Tile,
    splits: usize,
}

impl Tile {
    fn rows(self) -> usize {
        4 * self.row_lanes * self.row_vec4s
    }

    fn columns(self) -> usize {
        4 * self.column_lanes * self.column_vec4s
    }

    fn block(self) -> [usize; 2] {
        [self.rows(), self.columns()]
    }

    fn sums_per_invocation(self) -> usize {
        16 * self.row_vec4s * self.column_vec4s
    }

    /// FXC takes about five seconds over a tile that is larger than the usual one.
    fn compiles_in_time(self, device: &Profile) -> bool {
        device.dialect != Dialect::Fxc
            || self.sums_per_invocation() <= USUAL_TILE.sums_per_invocation()
    }

    /// Tells whether it compiles in time, and its sums stay in registers.
    fn fits(self, device: &Profile) -> bool {
        self.compiles_in_time(device) && self.sums_per_invocation() <= device.max_sums()
    }

    /// Returns the longest K that one invocation may cover within the driver's limit on loops.
    pub(crate) fn longest_k(self, device: &Profile) -> usize {
        const LOAD_AND_STORE_ITERATIONS: usize = 96;
        let for_each_k = 2 + self.row_vec4s * (2 + self.column_vec4s);
        let for_each_stage = self.k * for_each_k + LOAD_AND_STORE_ITERATIONS;
        (device.max_repeats(for_each_stage) - 1).saturating_mul(self.k)
    }

    /// Returns the tiling that takes all of K in one part.
    pub(crate) fn unsplit(self) -> Tiling {
        Tiling {
            tile: self,
            splits: 1,
        }
    }
}

impl Gemm {
    /// Lists the numbers of splits that neither overfill the device nor take too much memory.
    fn useful_splits(&self, device: &Profile) -> Vec<usize> {
        const OUTPUTS_PER_WORKGROUP: usize = 1 << 14;
        let to_fill_device = device.busy_workgroups() * OUTPUTS_PER_WORKGROUP / self.outputs();
        let within_memory = self.operand_floats / self.outputs();
        let most = (self.k / SHORTEST_SPLIT)
            .min(within_memory)
            .min(to_fill_device)
            .max(1);
        SPLITS
            .into_iter()
            .filter(|&splits| splits <= most)
            .collect()
    }

    pub(super) fn tile_candidates(&self, device: &Profile) -> Vec<GemmParams> {
        let mut candidates = Vec::new();
        for tile in TILES
            .into_iter()
            .filter(|tile| tile.compiles_in_time(device))
        {
            for splits in self.useful_splits(device) {
                for is_unrolled in [false, true] {
                    candidates.push(GemmParams {
                        tile: Some(tile),
                        splits: Some(splits),
                        is_unrolled: Some(is_unrolled),
                        slices: None,
                    });
                }
            }
        }
        candidates
    }

    /// Estimates the time of the busiest core, in multiply-adds. The constants are fitted to the
    /// layers of ResNet and MobileNetV2 on an H100.
    fn cost(&self, device: &Profile, Tiling { tile, splits }: Tiling) -> f64 {
        const K_FOR_STORES: usize = 6;
        const WAIT_IN_WORKGROUPS: f64 = 0.55;
        const SECOND_DISPATCH: f64 = 730_000.0;
        const EACH_PARTIAL_SUM: f64 = 45.0;
        let workgroups: usize = self.workgroups(tile.block(), splits).iter().product();
        let waves = workgroups.div_ceil(device.cores());
        let k = self.k.div_ceil(splits).next_multiple_of(tile.k) + K_FOR_STORES;
        let speed = f64::from(tile.speed_percent) / 100.0;
        let each_workgroup = (tile.rows() * tile.columns() * k) as f64 / speed;
        let first_dispatch = each_workgroup * (waves as f64 + WAIT_IN_WORKGROUPS);
        if splits == 1 {
            return first_dispatch;
        }
        let partial_sums = (splits * self.outputs()) as f64;
        first_dispatch + (SECOND_DISPATCH + EACH_PARTIAL_SUM * partial_sums / device.cores() as f64)
    }

    pub(super) fn choose_tiling(
        &self,
        device: &Profile,
        params: &GemmParams,
        epilogue: &Epilogue,
    ) -> Tiling {
        if let Some(tile) = params.tile {
            let splits = params.splits.unwrap_or(1);
            return Tiling { tile, splits };
        }
        let mut best = USUAL_TILE.unsplit();
        let mut least_cost = f64::INFINITY;
        for splits in self.useful_splits(device) {
            // The tallest tiles pay only where loads are wide and the epilogue is short.
            let is_lean =
                self.vector_width == 4 && (splits > 1 || !epilogue.is_long(self.vector_width));
            for tile in TILES {
                let tiling = Tiling { tile, splits };
                let cost = self.cost(device, tiling);
                if tile.fits(device) && (tile.row_vec4s < 4 || is_lean) && cost < least_cost {
                    best = tiling;
                    least_cost = cost;
                }
            }
        }
        best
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
        let bounds = SplitBounds {
            wanted_parts: tiling.splits,
            unit: tile.k,
            shortest: SHORTEST_SPLIT,
            longest: tile.longest_k(device),
        };
        let split_k = bounds.part_length(self.k);
        let splits = self.k.div_ceil(split_k);
        // Each operand has a spare vec4 in every line of its stage.
        let stage_bytes = 4 * tile.k * (tile.rows() + tile.columns() + 8);
        let stages = (device.limits.workgroup_bytes as usize / stage_bytes).clamp(1, 2);
        // NVIDIA's own unrolling gives code that is a few percent faster, but it gives up on a long
        // epilogue.
        let has_long_epilogue = splits == 1 && epilogue.is_long(self.vector_width);
        let is_unrolled = params.is_unrolled.unwrap_or(has_long_epilogue);
        let step = shaders::step("gemm/tiles.wgsl", self.grid(tile.block(), splits))
            .unrolled(if is_unrolled { tile.k } else { 0 })
            .constant("ROW_LANES", tile.row_lanes)
            .constant("COLUMN_LANES", tile.column_lanes)
            .constant("ROW_VEC4S", tile.row_vec4s)
            .constant("COLUMN_VEC4S", tile.column_vec4s)
            .constant("TILE_K", tile.k)
            .constant("STAGES", stages)
            .flag("WHOLE_K", self.k.is_multiple_of(tile.k))
            .flag("EVEN_SPLITS", splits == 1 || self.k.is_multiple_of(split_k));
        let share = LeftShare {
            workgroup_rows: tile.rows(),
            splits,
            split_k,
            loads_along_k: false,
        };
        self.attach_left(step, &share)
    }
}
