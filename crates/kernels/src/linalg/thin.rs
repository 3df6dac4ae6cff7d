//! The transpose of a tall, thin matrix times another, and the normal equations.

use super::Matmul;
use super::matmul::matmul_tn;
use super::sizes::Sizes;
use crate::epilogue::{ColumnSums, Epilogue, split_length};
use crate::shaders::{self, OUTER, chunk_width, wgsl};
use crate::shape::{axes, require_shape};
use crate::{Result, Tensor};
use wgsure_runtime::Profile;
use wgsure_runtime::internal::{output, profile};
use wgsure_runtime::plan::{Piece, Plan, Region, Slot, Step, remembered, run_in_pieces};

const THREADS: usize = 256;
const STAGE_QUADS: usize = 4 * THREADS;

/// `XᵀX` and `Xᵀy`. With up to 64 columns, one pass over `x` gives both.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[1.0, 0.0, 1.0, 1.0, 1.0, 2.0], [3, 2])?;
/// let (xtx, xty) = wgsure::linalg::normal_equations(&x, &gpu.tensor(&[1.0, 3.0, 5.0], [3])?)?;
/// assert_eq!((xtx.to_vec()?, xty.to_vec()?), (vec![3.0, 3.0, 3.0, 5.0], vec![9.0, 13.0]));
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn normal_equations(x: &Tensor, y: &Tensor) -> Result<(Tensor, Tensor)> {
    let [rows, columns] = axes("x", x, ["rows", "columns"])?;
    require_shape("y", y, &[rows])?;
    let sizes = Sizes {
        is_gram: true,
        ..Matmul::new()
            .transpose_a(true)
            .sizes(x.shape(), x.shape())?
    };
    if !suits(&sizes) {
        return Ok((matmul_tn(x, x)?, matmul_tn(x, y)?));
    }
    let (xtx, xty) = (
        output(x.gpu(), &[columns, columns])?,
        output(x.gpu(), &[columns])?,
    );
    run_in_pieces(
        (&xtx).into(),
        [rows],
        ([&[0], &[0], &[]], &[0]),
        |[part]| {
            let source = (
                Sizes {
                    depth: part.len(),
                    ..sizes
                },
                part.start,
            );
            let plan = remembered(x.gpu(), source, |(sizes, first_row)| {
                Ok(plan(
                    profile(x.gpu()),
                    sizes,
                    &Epilogue::default().for_terms_from(*first_row),
                    true,
                ))
            })?;
            let of_x = Region::from(x).span(part.start * columns..part.end * columns);
            Ok(Piece(
                plan,
                [of_x, Region::from(y).span(part), (&xty).into()],
                (&xtx).into(),
            ))
        },
    )?;
    Ok((xtx, xty))
}

pub fn suits(sizes: &Sizes) -> bool {
    let is_thin = [sizes.rows, sizes.columns]
        .iter()
        .all(|side| (1..=64).contains(side));
    sizes.matrices() == 1 && sizes.transposed == [true, false] && is_thin && sizes.depth >= 256
}

/// With a vector, which is input 1, the product is a Gram matrix, and input 2 gets the vector's.
pub fn plan(profile: &Profile, sizes: &Sizes, epilogue: &Epilogue, has_vector: bool) -> Plan {
    let [left, right] = [sizes.rows, sizes.columns].map(|columns| columns.div_ceil(8));
    let (team, row_quads) = if sizes.is_gram {
        (left * (left + 1) / 2, 2 * left)
    } else {
        (left * right, 2 * (left + right))
    };
    let (teams, vectors) = (THREADS / team, usize::from(has_vector));
    // An invocation loads one value of the vector at most.
    let stage_rows =
        (STAGE_QUADS / (row_quads + vectors)).min(if has_vector { THREADS } else { usize::MAX });
    let turns = (stage_rows / teams).min(profile.tuned("thin.turns", 16));
    let most = (profile.repeats_within_turns(7 * turns + 40) - 1).saturating_mul(teams * turns);
    let wanted = profile.tuned("thin.splits", profile.cores());
    let split_rows = split_length(sizes.depth, wanted, teams * turns, 128, most);
    let (splits, sums) = (sizes.depth.div_ceil(split_rows), 16 * team * (4 + vectors));
    let with_blocks = |step: Step| {
        step.with(wgsl!("linalg/thin_blocks.wgsl"))
            .constant("LEFT_OCTETS", left)
            .constant("RIGHT_OCTETS", right)
            .flag("IS_GRAM", sizes.is_gram)
            .flag("HAS_VECTOR", has_vector)
            .size("left_columns", sizes.rows)
            .size("right_columns", sizes.columns)
    };

    let mut plan = Plan::default();
    (plan.reads_output, plan.second_output) = (epilogue.beta != 0.0, has_vector.then_some(2));
    let partial_sums = plan.scratch(splits * sums);
    let vector_output = if has_vector {
        Slot::Input(2)
    } else {
        plan.scratch(1)
    };
    let products = shaders::step(wgsl!("linalg/tall_thin.wgsl"), [splits, 1, 1])
        .with(OUTER)
        .with(shaders::chunks(chunk_width(&[sizes.rows, sizes.columns])))
        .unrolled(16)
        .constant("TURNS", turns)
        .size("rows", sizes.depth)
        .size("split_rows", split_rows)
        .bind("left", Slot::Input(0))
        .bind("right", Slot::Input(usize::from(!has_vector)))
        .bind(
            "vector",
            if has_vector {
                Slot::Input(1)
            } else {
                Slot::Unused
            },
        )
        .bind("partial_sums", partial_sums);
    let totals = ColumnSums::of_splits(splits, sums)
        .step_with(wgsl!("linalg/thin_places.wgsl"), partial_sums, None, None)
        .bind("vector_output", vector_output);
    plan.steps = vec![
        with_blocks(products),
        epilogue.attach(with_blocks(totals), 1, Slot::Output),
    ];
    plan
}
