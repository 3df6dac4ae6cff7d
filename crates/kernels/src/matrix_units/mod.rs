//! Plans for a GEMM on matrix units, which matrix products and convolutions share.
//!
//! Each operand is scaled and packed as f16, `matrix_units/multiply.wgsl` multiplies them, and the
//! tiled kernel computes those blocks of the result whose values f16 cannot hold. Operands that are
//! f16 already need no scale and no second kernel.

mod layout;
mod packing;

pub use layout::{LAYOUTS, Layout};
pub use packing::{Kind, Lines};

use crate::Precision;
use crate::gemm::cost::{self, CORE_RATE, Work};
use crate::gemm::{Gemm, GemmParams, GemmStep, TILES, Tiling};
use crate::reduce::{Epilogue, SplitBounds};
use crate::shaders;
use layout::Workgroup;
use packing::Packed;
use wgsure_plan::ElementType::{F16, U32};
use wgsure_plan::{Plan, Profile, Slot, Step};

/// In shorter sums, what the split loses would outweigh the rounding of the additions.
const LEAST_SPLIT_K: usize = 128;
/// A matrix unit rounds towards zero, so the error of its sums grows with their length.
const LONGEST_TRUNCATED_K: usize = 16_384;
/// A part of K that is shorter than this does not pay for its partial sum.
const SHORTEST_SPLIT: usize = 128;

/// What the matrix units multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The values themselves.
    F16,
    /// One f16 for each value, once it is scaled.
    Scaled,
    /// Two of them.
    Split,
}

impl Form {
    fn parts(self) -> usize {
        if self == Self::Split { 2 } else { 1 }
    }
}

/// The tuning parameters of a GEMM on matrix units.
#[derive(Clone, Copy, Debug, Default)]
pub struct MatrixUnitParams {
    /// Whether they run wherever they may, or never. `None` leaves that to the cost model.
    pub are_used: Option<bool>,
    /// The layout, which counts only if it suits the device and the precision.
    pub layout: Option<Layout>,
    /// The parts that K is split into.
    pub splits: Option<usize>,
}

impl MatrixUnitParams {
    /// These keep a GEMM off the matrix units.
    pub const UNUSED: Self = Self {
        are_used: Some(false),
        layout: None,
        splits: None,
    };
}

/// The right operand of a GEMM, as each of the two kernels reads it.
pub trait RightOperand {
    /// Chooses the file that reads it for `matrix_units/multiply.wgsl`, where a value is this many
    /// f16, and gives that its sizes.
    fn attach_packed(&self, step: Step, parts: usize) -> Step;
    /// Does the same for a kernel of `gemm/`.
    fn attach(&self, step: GemmStep) -> Step;
}

/// A GEMM that may run on matrix units.
pub struct PackedGemm {
    /// The same GEMM in f32.
    gemm: Gemm,
    left: Lines,
    right: Lines,
    form: Form,
}

/// One way to run it.
#[derive(Clone, Copy)]
struct Launch {
    workgroup: Workgroup,
    /// The pieces of each part of K but the last, and the number of those parts.
    split_pieces: usize,
    splits: usize,
    /// How the tiled kernel takes the blocks that are left, if any can be.
    fallback: Option<Tiling>,
}

impl PackedGemm {
    /// Returns `None` if `precision` or `device` rules the matrix units out.
    pub fn new(
        device: &Profile,
        precision: Precision,
        gemm: Gemm,
        [left, right]: [Lines; 2],
    ) -> Option<Self> {
        let form = match precision {
            _ if device.cooperative_side.is_none() || !device.has_f16 => return None,
            _ if left.element == F16 && right.element == F16 => Form::F16,
            Precision::Reduced => Form::Scaled,
            Precision::SplitF16 if gemm.k >= LEAST_SPLIT_K => Form::Split,
            Precision::SplitF16 | Precision::Exact => return None,
        };
        Some(Self {
            gemm,
            left,
            right,
            form,
        })
    }

    /// Returns the pieces of a packed line of the left operand, and of a patch of the right one.
    fn pieces(&self) -> usize {
        self.left.joined_lines() * self.left.octets() * self.form.parts()
    }

    fn is_packed(&self) -> bool {
        !(self.form == Form::F16 && self.left.is_row_major() && self.right.is_row_major())
    }

    /// Returns `None` if the kernels cannot split K alike, or would take too much scratch memory.
    fn launch(&self, device: &Profile, workgroup: Workgroup, splits: usize) -> Option<Launch> {
        let longest = match self.form {
            Form::Split => usize::MAX,
            Form::F16 | Form::Scaled => LONGEST_TRUNCATED_K / 8,
        };
        let bounds = SplitBounds {
            wanted_parts: splits,
            unit: workgroup.stage_pieces(),
            shortest: 1,
            longest: longest.min(workgroup.most_pieces(device)),
        };
        let split_pieces = bounds.part_length(self.pieces());
        let splits = self.pieces().div_ceil(split_pieces);
        let fallback = match self.form {
            Form::F16 => None,
            Form::Scaled | Form::Split => Some(self.fallback(device, workgroup, splits)?),
        };
        let mut scratch = 4 * (splits - 1).min(1) * splits * self.gemm.outputs();
        if self.is_packed() {
            scratch += self.left.packed_bytes(self.form) + self.right.packed_bytes(self.form);
        }
        // The rest of twice the operands is left for the scales.
        (4 * scratch <= 7 * self.gemm.bytes()).then_some(Launch {
            workgroup,
            split_pieces,
            splits,
            fallback,
        })
    }

    /// Finds a tiling in as many parts, whose tile lies within a block.
    fn fallback(&self, device: &Profile, workgroup: Workgroup, splits: usize) -> Option<Tiling> {
        let block = workgroup.block();
        // Half a block spreads a single bad line over more cores. But where there are many blocks,
        // it costs more to start twice the workgroups, nearly all of which return at once.
        let blocks = self.gemm.workgroup_count([block; 2], splits);
        let most_rows = if blocks > device.busy_workgroups() {
            block
        } else {
            block / 2
        };
        let mut tilings = TILES.into_iter().map(|tile| Tiling { tile, splits });
        tilings.find(|&tiling| {
            let [rows, columns] = tiling.tile.block();
            tiling.tile.fits(device)
                && rows <= most_rows
                && columns <= block
                && self.gemm.splits_of(device, tiling) == splits
        })
    }

    fn cost(&self, device: &Profile, launch: Launch) -> f64 {
        /// The stores take as long as this many steps of K, and longer one float at a time.
        const K_FOR_STORES: usize = 160;
        const K_FOR_SCALAR_STORES: usize = 260;
        const WAIT_FOR_STAGE: f64 = 0.35;
        let workgroup = launch.workgroup;
        let [rows, columns] = workgroup.tile();
        let stores = match self.gemm.vector_width {
            4 => K_FOR_STORES,
            _ => K_FOR_SCALAR_STORES,
        };
        let k = (8 * launch.split_pieces + stores) / self.form.parts();
        let stages = launch.split_pieces / workgroup.stage_pieces();
        let work = Work {
            workgroups: self.gemm.workgroup_count([rows, columns], launch.splits),
            threads: workgroup.threads(),
            sums: workgroup.sums_per_invocation(),
            workgroup_bytes: workgroup.memory_bytes(),
            busy: (rows * columns * k) as f64 / (workgroup.speed() * CORE_RATE),
            waiting: WAIT_FOR_STAGE * (stages + 1) as f64,
            bytes: self.gemm.bytes(),
        };
        let mut cost = work.cost(device);
        cost += cost::of_splitting(device, launch.splits, self.gemm.outputs());
        if self.is_packed() {
            cost += self.left.cost(device, self.form) + self.right.cost(device, self.form);
        }
        if launch.fallback.is_some() {
            cost += cost::DISPATCH;
        }
        cost
    }

    /// Lists the launches that `params` allow, from the cheapest on, with their microseconds.
    fn launches(&self, device: &Profile, params: &MatrixUnitParams) -> Vec<(Launch, f64)> {
        let mut workgroups = Workgroup::all(device, self.form, self.gemm.vector_width);
        if let Some(&wanted) = (workgroups.iter()).find(|known| Some(known.layout) == params.layout)
        {
            workgroups = vec![wanted];
        }
        let mut launches = Vec::new();
        for workgroup in workgroups {
            let all_splits = match params.splits {
                Some(splits) => vec![splits],
                None => (self.gemm).useful_splits(device, workgroup.tile(), SHORTEST_SPLIT),
            };
            for splits in all_splits {
                if let Some(launch) = self.launch(device, workgroup, splits) {
                    launches.push((launch, self.cost(device, launch)));
                }
            }
        }
        launches.sort_by(|(_, first), (_, second)| first.total_cmp(second));
        launches
    }

    /// Lists the launches that the cost model takes to be near the best.
    pub fn candidates(&self, device: &Profile) -> Vec<MatrixUnitParams> {
        const MOST_LAUNCHES: usize = 6;
        let launches = self.launches(device, &MatrixUnitParams::default());
        let params = |(launch, _): (Launch, f64)| MatrixUnitParams {
            are_used: Some(true),
            layout: Some(launch.workgroup.layout),
            splits: Some(launch.splits),
        };
        launches
            .into_iter()
            .take(MOST_LAUNCHES)
            .map(params)
            .collect()
    }

    /// Returns `None` unless the matrix units would beat a kernel of `rival_cost` microseconds.
    pub fn plan(
        &self,
        device: &Profile,
        params: &MatrixUnitParams,
        rival_cost: f64,
        epilogue: &Epilogue,
        right_operand: &impl RightOperand,
    ) -> Option<Plan> {
        const LEAST_PREFERRED: usize = 48;
        let &(launch, cost) = self.launches(device, params).first()?;
        let least_size = self.gemm.rows.min(self.gemm.columns).min(self.gemm.k);
        let is_preferred = device.prefers_matrix_units && least_size >= LEAST_PREFERRED;
        if !params.are_used.unwrap_or(is_preferred || cost < rival_cost) {
            return None;
        }

        let mut plan = epilogue.new_plan();
        if self.form == Form::F16 {
            plan = plan.taking_f16(&[self.left.slot, self.right.slot]);
        }
        let [left, right] =
            [self.left, self.right].map(|lines| self.prepare(&mut plan, device, lines));
        let multiply = self
            .multiplying_step(launch)
            .bind("left_pieces", left.pieces)
            .bind("right_pieces", right.pieces);
        let multiply = right_operand.attach_packed(multiply, self.form.parts());
        let mut steps = Vec::new();
        if let Some(tiling) = launch.fallback {
            let block = launch.workgroup.block();
            let block_fits = plan.scratch(U32, self.gemm.workgroup_count([block; 2], 1));
            let scaled = multiply
                .choose("matrix_units/scaled.wgsl")
                .bind("left_extremes", left.extremes)
                .bind("right_extremes", right.extremes);
            let tiled = (self.gemm).tiled(device, &GemmParams::default(), epilogue, tiling);
            let tiled = (right_operand.attach(tiled)).choose("matrix_units/fitting_blocks.wgsl");
            for step in [scaled, tiled] {
                steps.push(step.constant("BLOCK", block).bind("block_fits", block_fits));
            }
        } else {
            steps.push(multiply.choose("matrix_units/unscaled.wgsl"));
        }
        let width = self.gemm.vector_width;
        epilogue.append(&mut plan, steps, width, launch.splits, self.gemm.outputs());
        Some(plan)
    }

    fn prepare(&self, plan: &mut Plan, device: &Profile, lines: Lines) -> Packed {
        if self.is_packed() {
            return lines.pack(plan, device, self.form);
        }
        Packed {
            pieces: lines.slot,
            extremes: Slot::Unused,
        }
    }

    /// Starts the step, with the sizes of `matrix_units/left_lines.wgsl`.
    fn multiplying_step(&self, launch: Launch) -> Step {
        let gemm = &self.gemm;
        let workgroup = launch.workgroup;
        let grid = gemm.grid(workgroup.tile(), launch.splits);
        workgroup
            .attach(shaders::step("matrix_units/multiply.wgsl", grid))
            .unrolled(16)
            .constant("PARTS", self.form.parts())
            .flag("IS_PACKED", self.is_packed())
            .flag(
                "WHOLE_K",
                self.pieces().is_multiple_of(workgroup.stage_pieces()),
            )
            .size("matrices", gemm.matrices)
            .size("rows", gemm.rows)
            .size("columns", gemm.columns)
            .size("pieces", self.pieces())
            .size("split_pieces", launch.split_pieces)
            .size("splits", launch.splits)
            .size("split_vectors", gemm.outputs() / gemm.vector_width)
            .size("left_step", gemm.left_step / gemm.k)
            .size("left_lines", self.left.packed_count())
    }
}
