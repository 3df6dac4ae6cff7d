//! The transpose of a tall, thin matrix times another: `linalg/tall_thin.wgsl`, and then the
//! totals.

use super::sizes::Sizes;
use crate::reduce::{ColumnSums, Epilogue, SplitBounds};
use crate::shaders::{self, vector_file, vector_width};
use wgsure_plan::{ElementType, Grid, Plan, Profile, Slot, Step};

const THREADS: usize = 256;
/// The workgroup memory that holds rows on their way to registers.
const STAGE_VEC4S: usize = 4 * THREADS;
/// With more columns, the result would not fit in the registers of one workgroup.
pub const MAX_COLUMNS: usize = 64;
/// With fewer rows, the tiled kernel is as fast.
pub const LEAST_ROWS: usize = 256;

/// The tuning parameters of the tall, thin product. `None` leaves a choice to the rules.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThinParams {
    /// The parts that the rows are split into.
    pub splits: Option<usize>,
    /// The most rows that a thread group takes from one stage.
    pub stage_iterations: Option<usize>,
}

/// What the inputs and outputs of the plan are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operands {
    /// The inputs are the two matrices, and the output is their product.
    TwoMatrices,
    /// The inputs are `X` and a vector `y`, and the outputs are `XᵀX` and `Xᵀy`.
    MatrixAndVector,
}

pub fn suits(sizes: &Sizes) -> bool {
    let lies_across_k = !sizes.left.is_along_k && !sizes.right.is_along_k;
    let is_thin = sizes.rows <= MAX_COLUMNS && sizes.columns <= MAX_COLUMNS;
    sizes.matrices == 1 && lies_across_k && is_thin && sizes.k >= LEAST_ROWS
}

pub fn candidates(device: &Profile) -> [ThinParams; 4] {
    [1, 2, 4, 8].map(|splits_per_core| ThinParams {
        splits: Some(splits_per_core * device.cores()),
        ..ThinParams::default()
    })
}

/// How a thread group holds the result, as in `linalg/thin_blocks.wgsl`. Each member has 8 by 8
/// sums.
struct Blocks<'a> {
    sizes: &'a Sizes,
    has_vector: bool,
    /// The columns of the left operand, in eights.
    left_octets: usize,
    /// The columns of the right operand, in eights.
    right_octets: usize,
}

impl Blocks<'_> {
    /// Returns the invocations of a thread group. A Gram matrix needs only one triangle.
    fn members(&self) -> usize {
        if self.sizes.is_gram {
            self.left_octets * (self.left_octets + 1) / 2
        } else {
            self.left_octets * self.right_octets
        }
    }

    /// Returns the partial sums that one workgroup emits.
    fn sums(&self) -> usize {
        let blocks_per_member = 4 + usize::from(self.has_vector);
        16 * blocks_per_member * self.members()
    }

    /// Returns how many rows fit in a stage.
    fn stage_rows(&self) -> usize {
        let staged_octets = if self.sizes.is_gram {
            self.left_octets
        } else {
            self.left_octets + self.right_octets
        };
        if self.has_vector {
            // An invocation loads one value of the vector at most.
            (STAGE_VEC4S / (2 * staged_octets + 1)).min(THREADS)
        } else {
            STAGE_VEC4S / (2 * staged_octets)
        }
    }

    fn attach(&self, step: Step) -> Step {
        step.constant("LEFT_OCTETS", self.left_octets)
            .constant("RIGHT_OCTETS", self.right_octets)
            .flag("IS_GRAM", self.sizes.is_gram)
            .flag("HAS_VECTOR", self.has_vector)
            .size("left_columns", self.sizes.rows)
            .size("right_columns", self.sizes.columns)
    }
}

pub fn plan(
    device: &Profile,
    params: &ThinParams,
    sizes: &Sizes,
    epilogue: &Epilogue,
    operands: Operands,
) -> Plan {
    let has_vector = operands == Operands::MatrixAndVector;
    let blocks = Blocks {
        sizes,
        has_vector,
        left_octets: sizes.rows.div_ceil(8),
        right_octets: sizes.columns.div_ceil(8),
    };
    let thread_groups = THREADS / blocks.members();
    let stage_iterations =
        (blocks.stage_rows() / thread_groups).min(params.stage_iterations.unwrap_or(16));
    let stage_rows = thread_groups * stage_iterations;
    let most_stages = device.max_repeats(7 * stage_iterations + 40) - 1;
    let bounds = SplitBounds {
        wanted_parts: params.splits.unwrap_or(device.cores()),
        unit: stage_rows,
        shortest: 128,
        longest: most_stages.saturating_mul(stage_rows),
    };
    let split_rows = bounds.part_length(sizes.k);
    let splits = sizes.k.div_ceil(split_rows);

    let mut plan = epilogue.new_plan();
    let partial_sums = plan.scratch(ElementType::F32, splits * blocks.sums());
    let products = shaders::step("linalg/tall_thin.wgsl", Grid::Workgroups([splits, 1, 1]))
        .choose(vector_file(vector_width(&[sizes.rows, sizes.columns])))
        .unrolled(16)
        .constant("THREADS", THREADS)
        .constant("STAGE_ITERATIONS", stage_iterations)
        .size("rows", sizes.k)
        .size("split_rows", split_rows)
        .bind("left", Slot::Input(0))
        .bind(
            "right",
            if has_vector {
                Slot::Input(0)
            } else {
                Slot::Input(1)
            },
        )
        .bind(
            "vector",
            if has_vector {
                Slot::Input(1)
            } else {
                Slot::Unused
            },
        )
        .bind("partial_sums", partial_sums);
    plan.steps.push(blocks.attach(products));

    // A writable variable needs a buffer of its own, even if nothing is stored in it.
    let vector_output = if has_vector {
        Slot::Output(1)
    } else {
        plan.scratch(ElementType::F32, 1)
    };
    let totals = ColumnSums::of_partial_sums(partial_sums, splits, blocks.sums(), 1)
        .step_placed_by("linalg/thin_places.wgsl", None)
        .bind("vector_output", vector_output);
    plan.steps
        .push(epilogue.attach(blocks.attach(totals), 1, Slot::Output(0)));
    plan
}
