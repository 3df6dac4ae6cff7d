//! Plans for the kernels in `shaders/gemm`, which matrix products and convolutions share. Each of
//! those supplies the file that reads the right operand and places the result.

mod slices;
mod tiles;

pub use slices::{SLICES, Slices};
pub use tiles::{TILES, Tile, USUAL_TILE};

use crate::reduce::Epilogue;
use wgsure_plan::{Grid, Plan, Profile, Slot, Step};

/// A part of K that is shorter than this does not pay for its partial sum.
const SHORTEST_SPLIT: usize = 64;

/// A batch of GEMMs, none of whose sizes is 0. The left operand is `rows` by `k`, and the right one
/// `k` by `columns`.
pub struct Gemm {
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub k: usize,
    pub left: Slot,
    /// How far apart the left matrices are. It is 0 for one that the whole batch shares.
    pub left_step: usize,
    /// Whether neighbours in the left operand's memory are neighbours along K.
    pub is_left_along_k: bool,
    /// The floats that the kernel moves at a time.
    pub vector_width: usize,
    /// The floats of the operands and the result. Partial sums take no more, unless the device
    /// forces it.
    pub operand_floats: usize,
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
}

/// A step that still needs its right operand and its epilogue.
pub struct GemmStep {
    pub step: Step,
    /// The number of partial sums that it emits for each output.
    pub splits: usize,
}

/// How a kernel shares out the left operand.
struct LeftShare {
    workgroup_rows: usize,
    splits: usize,
    split_k: usize,
    /// Whether it loads four values along K at a time.
    loads_along_k: bool,
}

impl Gemm {
    fn outputs(&self) -> usize {
        self.matrices * self.rows * self.columns
    }

    fn multiply_adds(&self) -> usize {
        self.outputs().saturating_mul(self.k)
    }

    /// Returns the workgroups along each axis, where each takes a block of this size.
    fn workgroups(&self, [rows, columns]: [usize; 2], splits: usize) -> [usize; 3] {
        [
            self.columns.div_ceil(columns),
            self.rows.div_ceil(rows),
            self.matrices * splits,
        ]
    }

    fn grid(&self, block: [usize; 2], splits: usize) -> Grid {
        Grid::Workgroups(self.workgroups(block, splits))
    }

    pub fn candidates(&self, device: &Profile) -> Vec<GemmParams> {
        let mut candidates = self.tile_candidates(device);
        candidates.extend(self.slice_candidates(device));
        candidates
    }

    /// `attach_right` chooses the file that reads the right operand, and gives it its arguments.
    pub fn plan(
        &self,
        device: &Profile,
        params: &GemmParams,
        epilogue: &Epilogue,
        attach_right: impl FnOnce(Step) -> Step,
    ) -> Plan {
        let GemmStep { step, splits } = match self.choose_slices(device, params) {
            Some(slices) => self.sliced(slices),
            None => {
                let tiling = self.choose_tiling(device, params, epilogue);
                let mut tiled = self.tiled(device, params, epilogue, tiling);
                tiled.step = tiled.step.choose("gemm/every_tile.wgsl");
                tiled
            }
        };
        epilogue.plan(
            attach_right(step),
            self.vector_width,
            splits,
            self.outputs(),
        )
    }

    /// Gives `step` all that `gemm/left_matrix.wgsl` needs.
    fn attach_left(&self, step: Step, share: &LeftShare) -> GemmStep {
        let loads_across_k = !self.is_left_along_k && self.vector_width == 4;
        let as_vec4s = if share.loads_along_k || loads_across_k {
            self.left
        } else {
            Slot::Unused
        };
        let step = step
            .flag("LEFT_ALONG_K", self.is_left_along_k)
            .flag("WHOLE_ROWS", self.rows.is_multiple_of(share.workgroup_rows))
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
        }
    }
}
