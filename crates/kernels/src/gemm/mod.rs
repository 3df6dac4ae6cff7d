//! Plans for the kernels in `shaders/gemm`, which matrix products and convolutions share. Each of
//! those supplies the file that reads the right operand and places the result.

mod blocks;
pub mod cost;
mod slices;
mod tile;
mod tiles;

pub use slices::{SLICES, Slices};
pub use tile::{TILES, Tile};
pub use tiles::Tiling;
pub use tiles::for_long_epilogue;

use crate::reduce::Epilogue;
use wgsure_plan::{ElementType, Grid, Plan, Profile, Slot, Step};

/// A batch of GEMMs, none of whose sizes is 0. The left operand is `rows` by `k`, and the right one
/// `k` by `columns`.
pub struct Gemm {
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub k: usize,
    /// The type in which the kernel sees the operands.
    pub element: ElementType,
    pub left: Slot,
    /// How far apart the left matrices are. It is 0 for one that the whole batch shares.
    pub left_step: usize,
    /// Whether neighbours in the left operand's memory are neighbours along K.
    pub is_left_along_k: bool,
    pub right: Right,
    /// The floats that the kernel moves at a time.
    pub vector_width: usize,
    /// The floats of the operands and the result. Partial sums take no more, unless the device
    /// forces it.
    pub operand_floats: usize,
}

/// How the right operand lies in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Right {
    /// Neighbours in memory are neighbours along K.
    AlongK,
    /// They are neighbouring columns.
    AcrossK,
    /// Each value is found on its own, as in the patches of a convolution. The steps are the usual
    /// distances in memory between neighbours along K, and between neighbouring columns.
    Gathered { k_step: usize, column_step: usize },
}

/// The tuning parameters of a GEMM. `None` leaves a choice to the cost model.
#[derive(Clone, Copy, Debug, Default)]
pub struct GemmParams {
    /// The tile of the tiled kernel.
    pub tile: Option<Tile>,
    /// The parts that K is split into. It counts only with a `tile`, and is 1 by default.
    pub splits: Option<usize>,
    /// Whether the tiled kernel's loops are unrolled before the driver sees them.
    pub is_unrolled: Option<bool>,
    /// The layout of the sliced kernel, which runs in place of the tiled one.
    pub slices: Option<Slices>,
    /// Whether the kernel with a block to an invocation runs in place of both.
    pub prefers_blocks: bool,
}

/// A step that still needs its right operand and its epilogue.
pub struct GemmStep {
    pub step: Step,
    /// The number of partial sums that it emits for each output.
    pub splits: usize,
    /// Whether it reads the right operand four steps of K at a time.
    pub is_right_in_runs: bool,
    /// Whether neighbouring invocations gather neighbours along K, and not neighbouring columns.
    pub gathers_along_k: bool,
}

#[derive(Clone, Copy)]
enum Kernel {
    Tiles(Tiling),
    Slices(Slices),
    Blocks,
}

/// How a kernel shares out the operands.
struct Share {
    workgroup_rows: usize,
    splits: usize,
    split_k: usize,
    /// Whether it reads four steps of K at a time, of an operand that allows it.
    takes_runs: bool,
}

impl Gemm {
    pub fn outputs(&self) -> usize {
        self.matrices * self.rows * self.columns
    }

    /// Returns the bytes of the operands and the result.
    pub fn bytes(&self) -> usize {
        self.operand_floats * self.element.bytes() as usize
    }

    /// Returns the workgroups along each axis, where each takes a block of this size.
    fn workgroups(&self, [rows, columns]: [usize; 2], splits: usize) -> [usize; 3] {
        [
            self.columns.div_ceil(columns),
            self.rows.div_ceil(rows),
            self.matrices * splits,
        ]
    }

    pub fn workgroup_count(&self, block: [usize; 2], splits: usize) -> usize {
        self.workgroups(block, splits).iter().product()
    }

    pub fn grid(&self, block: [usize; 2], splits: usize) -> Grid {
        Grid::Workgroups(self.workgroups(block, splits))
    }

    /// Lists the numbers of parts of K that give each core a few workgroups of one `block` each,
    /// as far as parts are `shortest` and the partial sums stay within the size of the operands.
    pub fn useful_splits(
        &self,
        device: &Profile,
        block: [usize; 2],
        shortest: usize,
    ) -> Vec<usize> {
        let most = (self.k / shortest).min(self.operand_floats / self.outputs());
        let unsplit = self.workgroup_count(block, 1);
        let filling = |per_core: usize| (per_core * device.cores() / unsplit).min(most).max(1);
        let mut splits = Vec::from([0, 1, 2, 4, 6].map(filling));
        splits.dedup();
        splits
    }

    /// Returns the steps of K that the kernels which stage nothing take at a time.
    fn direct_run(&self) -> usize {
        let is_along_k = self.is_left_along_k || self.right == Right::AlongK;
        if is_along_k && self.k.is_multiple_of(4) {
            4
        } else {
            1
        }
    }

    /// Lists every kernel that can run, with its estimated microseconds.
    fn kernels(&self, device: &Profile) -> Vec<(Kernel, f64)> {
        let mut kernels = Vec::new();
        for tiling in self.tilings(device) {
            kernels.push((Kernel::Tiles(tiling), self.tiled_cost(device, tiling)));
        }
        for slices in SLICES {
            if self.allows_slices(device, slices) {
                kernels.push((Kernel::Slices(slices), self.sliced_cost(device, slices)));
            }
        }
        if self.suits_blocks() && self.allows_blocks(device) {
            kernels.push((Kernel::Blocks, self.blocks_cost(device)));
        }
        kernels.sort_by(|(_, first), (_, second)| first.total_cmp(second));
        kernels
    }

    /// Estimates the microseconds of the kernel that [`plan`](Self::plan) chooses by itself.
    pub fn cost(&self, device: &Profile) -> f64 {
        self.kernels(device)[0].1
    }

    /// Lists the kernels that the cost model takes to be near the best.
    pub fn candidates(&self, device: &Profile) -> Vec<GemmParams> {
        const MOST_KERNELS: usize = 16;
        let default = GemmParams::default();
        let mut candidates = Vec::new();
        for (kernel, _) in self.kernels(device).into_iter().take(MOST_KERNELS) {
            match kernel {
                Kernel::Tiles(Tiling { tile, splits }) => {
                    candidates.extend([false, true].map(|is_unrolled| GemmParams {
                        tile: Some(tile),
                        splits: Some(splits),
                        is_unrolled: Some(is_unrolled),
                        ..default
                    }));
                }
                Kernel::Slices(slices) => candidates.push(GemmParams {
                    slices: Some(slices),
                    ..default
                }),
                Kernel::Blocks => candidates.push(GemmParams {
                    prefers_blocks: true,
                    ..default
                }),
            }
        }
        candidates
    }

    fn choose(&self, device: &Profile, params: &GemmParams) -> Kernel {
        if params.prefers_blocks && self.allows_blocks(device) {
            Kernel::Blocks
        } else if let Some(slices) = params.slices
            && self.allows_slices(device, slices)
        {
            Kernel::Slices(slices)
        } else if let Some(tile) = params.tile
            && tile.fits_memory(device)
        {
            let splits = params.splits.unwrap_or(1);
            Kernel::Tiles(Tiling { tile, splits })
        } else {
            self.kernels(device)[0].0
        }
    }

    /// `attach_right` chooses the file that reads the right operand, and gives it its arguments.
    pub fn plan(
        &self,
        device: &Profile,
        params: &GemmParams,
        epilogue: &Epilogue,
        attach_right: impl FnOnce(GemmStep) -> Step,
    ) -> Plan {
        let step = match self.choose(device, params) {
            Kernel::Tiles(tiling) => {
                let mut tiled = self.tiled(device, params, epilogue, tiling);
                tiled.step = tiled.step.choose("gemm/every_tile.wgsl");
                tiled
            }
            Kernel::Slices(slices) => self.sliced(slices),
            Kernel::Blocks => self.in_blocks(),
        };
        let splits = step.splits;
        epilogue.plan(
            attach_right(step),
            self.vector_width,
            splits,
            self.outputs(),
        )
    }

    /// Gives `step` all that `gemm/left_matrix.wgsl` needs.
    fn attach_left(&self, step: Step, share: &Share) -> GemmStep {
        let has_runs = share.takes_runs && self.k.is_multiple_of(4);
        let is_in_runs = has_runs && self.is_left_along_k;
        let loads_across_k = !self.is_left_along_k && self.vector_width == 4;
        let as_vec4s = if is_in_runs || loads_across_k {
            self.left
        } else {
            Slot::Unused
        };
        let step = step
            .alias("Operand", self.element, 1)
            .flag("LEFT_ALONG_K", self.is_left_along_k)
            .flag("LEFT_IN_RUNS", is_in_runs)
            .flag("WHOLE_ROWS", self.rows.is_multiple_of(share.workgroup_rows))
            .size("matrices", self.matrices)
            .size("gemm.rows", self.rows)
            .size("gemm.columns", self.columns)
            .size("gemm.k", self.k)
            .size("splits", share.splits)
            .size("split_k", share.split_k)
            .size("split_vectors", self.outputs() / self.vector_width)
            .size("left_step", self.left_step)
            .bind("left", self.left)
            .bind("left_vec4s", as_vec4s);
        GemmStep {
            step,
            splits: share.splits,
            is_right_in_runs: has_runs && self.right == Right::AlongK,
            gathers_along_k: false,
        }
    }
}
