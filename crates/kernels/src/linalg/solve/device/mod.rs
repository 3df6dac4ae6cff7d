//! One linear system on the device: it is balanced and factorised there in f32, and the host steers
//! the refinement of its solution.
//!
//! Nothing rests on the quality of the factors. A solution is taken only once its residual, which
//! is computed from the matrix itself, is as small as that of a solver in f64.

mod balance;
mod factor;
mod factorised;
mod refine;
mod substitute;
mod wide_product;

pub use balance::BalanceOp;
pub use factor::FactorOp;
pub use substitute::SubstituteOp;
pub use wide_product::WideProductOp;

use super::Method;
use super::condition;
use super::parallel::Threads;
use super::vectors::are_all_finite;
use crate::{Error, Gpu, Result};
use factorised::{Factorised, Factors};
use refine::{Refinement, Side};
use wgsure_plan::{Profile, Step, TensorDesc};
use wgsure_runtime::internal::{View, is_prepared, profile};

/// The columns that one step of the factorisation eliminates.
const PANEL: usize = 32;
/// The unknowns that one step of a substitution finds. A matrix is padded to whole blocks.
const BLOCK: usize = 64;
/// The kernels take vectors in groups of this many, with their entries interleaved.
const GROUP: usize = 4;
/// The products of the sides that are refined together take at most this much.
const MAX_SLAB_BYTES: u64 = 32 << 20;

/// Returns the distance between the rows of the factors. One spare column follows the rows as they
/// are exchanged, and the others keep rows aligned.
const fn stride_of(size: usize) -> usize {
    size + PANEL
}

/// Returns the side of a matrix that must be square, and of whole blocks.
fn size_in_blocks(matrix: &TensorDesc, width: fn(usize) -> usize) -> Result<usize> {
    let [rows, _] = matrix.sizes("the matrix", ["rows", "columns"])?;
    let size = rows.next_multiple_of(BLOCK);
    matrix.require_shape("the matrix", &[size, width(size)])?;
    Ok(size)
}

/// Returns the number of groups in `vectors`, which must have `size` entries each.
fn count_groups(vectors: &TensorDesc, size: usize) -> Result<usize> {
    let [groups, ..] = vectors.sizes("the vectors", ["groups", "size", "4"])?;
    vectors.require_shape("the vectors", &[groups, size, GROUP])?;
    Ok(groups)
}

/// Unrolls the loops of `step` that have up to `trips` iterations, if `device` gains by it.
fn unrolled(step: Step, trips: usize, device: &Profile) -> Step {
    step.unrolled(if device.unrolls { trips } else { 0 })
}

/// Tells whether the factors of a system fit in one binding.
pub fn has_room(device: &Profile, unknowns: usize) -> bool {
    let size = unknowns.next_multiple_of(BLOCK);
    let floats = size * stride_of(size).max(2 * BLOCK);
    (floats * size_of::<f32>()) as u64 <= device.max_binding_bytes
}

/// Proves and builds all the kernels for `matrix` at once, unless an earlier call has.
pub fn prepare(gpu: &Gpu, matrix: View<'_>, method: Method) -> Result<()> {
    if is_prepared(gpu, &BalanceOp { method }, std::slice::from_ref(&matrix)) {
        return Ok(());
    }
    let outcome = gpu.prepare(|| {
        let (factors, _) = Factors::new(gpu, matrix, method)?;
        let group = vec![[0.0; GROUP]; factors.size()];
        factors.multiply(&factors.substitute(&group, false)?)
    });
    match outcome {
        // Each system meets this again, and goes to the host.
        Err(Error::OutOfMemory { .. }) => Ok(()),
        outcome => outcome,
    }
}

/// Writes the solution for the row-major `sides`. It returns false if the host must decide: the
/// system is bad, f32 factors are too rough for it, or the device is short of memory.
pub async fn solve(
    gpu: &Gpu,
    matrix: View<'_>,
    sides: &[f32],
    method: Method,
    solution: &mut [f32],
) -> Result<bool> {
    match try_to_solve(gpu, matrix, sides, method, solution).await {
        Err(Error::OutOfMemory { .. }) => Ok(false),
        outcome => outcome,
    }
}

async fn try_to_solve(
    gpu: &Gpu,
    matrix: View<'_>,
    sides: &[f32],
    method: Method,
    solution: &mut [f32],
) -> Result<bool> {
    if !are_all_finite(sides) {
        return Ok(false);
    }
    let Some(system) = Factorised::new(gpu, matrix, method).await? else {
        return Ok(false);
    };
    let unknowns = system.unknowns();

    // Columns of the inverse are refined like any side. They give the condition number, and they
    // converge only if the matrix is regular, whatever the caller's sides are.
    let mut all_sides = Vec::new();
    for column in system.heaviest_columns().await? {
        all_sides.push(Side::new(unknowns, |side| side[column] = 1.0));
    }
    let inverse_columns = all_sides.len();
    let threads = Threads::All.for_work(8 * sides.len());
    all_sides.extend(threads.map(0..sides.len() / unknowns, |number| {
        Side::new(unknowns, |side| {
            system.scales.scale_side(sides, number, side)
        })
    }));

    let slab_bytes = MAX_SLAB_BYTES.min(profile(gpu).max_binding_bytes) as usize;
    let most_groups =
        slab_bytes / (wide_product::PARTS * GROUP * system.factors.size() * size_of::<f32>());
    let groups = all_sides.len().div_ceil(GROUP);
    let slab_groups = groups.div_ceil(groups.div_ceil(most_groups));
    let mut refinement = Refinement::new(&system, slab_groups);
    for (number, slab) in all_sides.chunks_mut(GROUP * slab_groups).enumerate() {
        if !refinement.converge(slab).await? {
            return Ok(false);
        }
        if number == 0 {
            let inverse = slab[..inverse_columns].iter().map(Side::solution);
            condition::require_well_conditioned(system.norm, inverse)?;
        }
    }
    let solved = |side: usize| all_sides[inverse_columns + side].solution();
    system
        .scales
        .unscale_solution(solved, Threads::All, solution)?;
    Ok(true)
}
