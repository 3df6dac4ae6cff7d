//! A product on matrix units. One step splits each f32 into two f16, a second multiplies those, and
//! the ordinary kernel takes the blocks whose values do not fit. `split_f16/lines.wgsl` has the
//! layout.

use super::MatmulParams;
use super::sizes::Sizes;
use crate::gemm::USUAL_TILE;
use crate::reduce::Epilogue;
use crate::shaders;
use wgsure_plan::{ElementType, Grid, Plan, Profile, Slot, Step};

/// The lines that share one flag for whether their values fit.
const BAND: usize = 8;
/// The side of the blocks of the result that go to one kernel or the other.
const BLOCK: usize = 128;
/// In shorter sums, what the split loses would outweigh the rounding of the additions.
const LEAST_K: usize = 128;

/// How a workgroup shares out its block of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    row_subgroups: usize,
    column_subgroups: usize,
    /// The cooperative matrices of one subgroup along the rows.
    row_matrices: usize,
    /// The cooperative matrices of one subgroup along the columns.
    column_matrices: usize,
}

/// The layouts, from the most wanted to the smallest.
pub const SPLIT_F16_LAYOUTS: [Layout; 3] = [
    Layout {
        row_subgroups: 4,
        column_subgroups: 2,
        row_matrices: 2,
        column_matrices: 4,
    },
    Layout {
        row_subgroups: 2,
        column_subgroups: 4,
        row_matrices: 4,
        column_matrices: 2,
    },
    Layout {
        row_subgroups: 2,
        column_subgroups: 2,
        row_matrices: 2,
        column_matrices: 2,
    },
];

/// The tuning parameters of the product on matrix units.
#[derive(Clone, Copy, Debug)]
pub struct SplitF16Params {
    /// The layout to try first. The ones after it in the list serve a device that it does not fit.
    pub layout: Layout,
    /// The cooperative matrices along K that one stage holds.
    pub stage_steps: usize,
    /// The most stages in workgroup memory. Two of them save a barrier.
    pub stages: usize,
}

impl Default for SplitF16Params {
    fn default() -> Self {
        Self {
            layout: SPLIT_F16_LAYOUTS[0],
            stage_steps: 2,
            stages: 2,
        }
    }
}

pub fn candidates() -> Vec<SplitF16Params> {
    let mut candidates = Vec::new();
    for layout in SPLIT_F16_LAYOUTS {
        for stage_steps in [1, 2] {
            for stages in [1, 2] {
                candidates.push(SplitF16Params {
                    layout,
                    stage_steps,
                    stages,
                });
            }
        }
    }
    candidates
}

/// A layout on one device.
struct Workgroup {
    layout: Layout,
    /// The side of the device's cooperative matrices.
    side: usize,
    subgroup_size: usize,
    stage_steps: usize,
    stages: usize,
}

impl Workgroup {
    /// Returns the first layout that fits the device, if it has matrix units.
    fn choose(device: &Profile, params: &SplitF16Params) -> Option<Self> {
        let side = device.cooperative_side?;
        for layout in SPLIT_F16_LAYOUTS
            .into_iter()
            .skip_while(|&layout| layout != params.layout)
        {
            let mut workgroup = Self {
                layout,
                side,
                subgroup_size: *device.subgroup_sizes.start() as usize,
                stage_steps: params.stage_steps,
                stages: params.stages,
            };
            workgroup.stages = params.stages.min(workgroup.stages_that_fit(device));
            let invocations = workgroup.subgroups() * workgroup.subgroup_size;
            if workgroup.stages > 0 && invocations <= device.limits.workgroup_invocations as usize {
                return Some(workgroup);
            }
        }
        None
    }

    fn subgroups(&self) -> usize {
        self.layout.row_subgroups * self.layout.column_subgroups
    }

    fn rows(&self) -> usize {
        self.side * self.layout.row_subgroups * self.layout.row_matrices
    }

    fn columns(&self) -> usize {
        self.side * self.layout.column_subgroups * self.layout.column_matrices
    }

    fn stages_that_fit(&self, device: &Profile) -> usize {
        // Each line of a stage has 16 spare bytes, and each subgroup has room for one finished
        // matrix.
        let line_bytes = 4 * self.side * self.stage_steps + 16;
        let finished_bytes = 4 * self.side * self.side * self.subgroups();
        let room = (device.limits.workgroup_bytes as usize).saturating_sub(finished_bytes);
        room / ((self.rows() + self.columns()) * line_bytes)
    }

    fn step(&self, sizes: &Sizes) -> Step {
        let grid = Grid::Workgroups([
            sizes.columns.div_ceil(self.columns()),
            sizes.rows.div_ceil(self.rows()),
            1,
        ]);
        let matrices = if self.side == 16 {
            "split_f16/cooperative16.wgsl"
        } else {
            "split_f16/cooperative8.wgsl"
        };
        shaders::step("split_f16/multiply.wgsl", grid)
            .choose(matrices)
            .unrolled(16)
            .constant("SUBGROUP_SIZE", self.subgroup_size)
            .constant("ROW_SUBGROUPS", self.layout.row_subgroups)
            .constant("COLUMN_SUBGROUPS", self.layout.column_subgroups)
            .constant("ROW_MATRICES", self.layout.row_matrices)
            .constant("COLUMN_MATRICES", self.layout.column_matrices)
            .constant("STAGE_STEPS", self.stage_steps)
            .constant("STAGES", self.stages)
    }
}

/// The split operands in scratch memory. A line is a row of the left one or a column of the right
/// one.
struct Lines<'a> {
    sizes: &'a Sizes,
    side: usize,
    /// The first line of the right operand.
    right_start: usize,
    count: usize,
    /// The cooperative matrices along K.
    steps: usize,
}

impl<'a> Lines<'a> {
    fn new(sizes: &'a Sizes, workgroup: &Workgroup) -> Self {
        let right_start = sizes.rows.next_multiple_of(BLOCK);
        Self {
            sizes,
            side: workgroup.side,
            right_start,
            count: right_start + sizes.columns.next_multiple_of(BLOCK),
            steps: sizes
                .k
                .div_ceil(workgroup.side)
                .next_multiple_of(workgroup.stage_steps),
        }
    }

    /// Returns the number of values, with the padding.
    fn values(&self) -> usize {
        self.count * self.steps * self.side
    }

    fn bands(&self) -> usize {
        self.count / BAND
    }

    /// Gives `step` all that `split_f16/lines.wgsl` needs.
    fn attach(&self, step: Step) -> Step {
        step.constant("SIDE", self.side)
            .constant("BAND", BAND)
            .size("lines.rows", self.sizes.rows)
            .size("lines.columns", self.sizes.columns)
            .size("lines.k", self.sizes.k)
            .size("right_start", self.right_start)
            .size("count", self.count)
            .size("steps", self.steps)
    }

    fn splitting_step(&self) -> Step {
        let Sizes { left, right, .. } = self.sizes;
        let step = shaders::step(
            "split_f16/split.wgsl",
            Grid::Workgroups([self.bands(), 1, 1]),
        )
        .size("left_line", left.line_stride())
        .size("left_k", left.k_stride())
        .size("right_line", right.line_stride())
        .size("right_k", right.k_stride())
        .bind("left", Slot::Input(0))
        .bind("right", Slot::Input(1));
        self.attach(step)
    }
}

/// Returns `None` unless the device has matrix units, and the shape fills them.
pub fn plan(
    device: &Profile,
    params: &MatmulParams,
    sizes: &Sizes,
    epilogue: &Epilogue,
) -> Option<Plan> {
    const ITERATIONS_PER_STEP: usize = 256;
    let fills_blocks = sizes.matrices == 1 && sizes.rows.min(sizes.columns) >= BLOCK;
    if !fills_blocks || sizes.k < LEAST_K || sizes.k > USUAL_TILE.longest_k(device) {
        return None;
    }
    let workgroup = Workgroup::choose(device, &params.split_f16)?;
    let lines = Lines::new(sizes, &workgroup);
    let gemm = sizes.gemm();
    let scratch_words = lines.values() + lines.count + lines.bands();
    if lines.steps > device.max_repeats(ITERATIONS_PER_STEP) || scratch_words > gemm.operand_floats
    {
        return None;
    }

    let mut plan = Plan::new();
    plan.reads_outputs = epilogue.reads_output();
    let f16_pairs = plan.scratch(ElementType::U32, lines.values());
    let exponents = plan.scratch(ElementType::I32, lines.count);
    let band_fits = plan.scratch(ElementType::U32, lines.bands());
    let bind_split_values = |step: Step| {
        step.bind("f16_pairs", f16_pairs)
            .bind("exponents", exponents)
    };
    let share_blocks = |step: Step| {
        let step = lines
            .attach(step)
            .constant("BLOCK", BLOCK)
            .bind("band_fits", band_fits);
        epilogue.attach(step, gemm.vector_width, Slot::Output(0))
    };
    let ordinary = gemm
        .tiled(device, &params.gemm, epilogue, USUAL_TILE.unsplit())
        .step;
    plan.steps = vec![
        bind_split_values(lines.splitting_step()).bind("band_fits", band_fits),
        share_blocks(bind_split_values(workgroup.step(sizes))),
        share_blocks(
            sizes
                .attach_right(ordinary)
                .choose("split_f16/fitting_blocks.wgsl"),
        ),
    ];
    Some(plan)
}
