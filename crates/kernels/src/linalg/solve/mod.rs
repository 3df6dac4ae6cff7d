//! Square linear systems.
//!
//! A large system is factorised on the device in f32, and its solution is refined to the accuracy
//! of f64. The host solves the small ones in f64, and any that the device could not settle. So it
//! is the host that says what is wrong with a bad system.

mod condition;
mod device;
mod host;
mod parallel;
mod scales;
mod systems;
mod vectors;

pub use device::{BalanceOp, FactorOp, SubstituteOp, WideProductOp};

use crate::{Result, Tensor};
use systems::Systems;
use wgsure_plan::{DeviceClass, Profile};
use wgsure_runtime::internal::{block_on, profile};

/// The balanced entries are 1 at most, and a GEMM on the GPU may round its two triangles this far
/// apart.
const MAX_ASYMMETRY: f64 = 1e-4;

/// Solves `A X = B` for a square `A` of up to 16,384 unknowns, with one right-hand side (`[n]`) or
/// several (`[n, sides]`). A batch of matrices is `[batch, n, n]`, with `[batch, n]` or
/// `[batch, n, sides]`.
///
/// It waits for both, and gives what a solver in f64 would, rounded to f32. A matrix that is
/// singular, or too nearly so for its f32 entries to tell, is
/// [`Error::Singular`](crate::Error::Singular). In a batch, the error names the first bad system.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let a = gpu.tensor(&[0.0, 2.0, 4.0, 0.0], [2, 2])?;
/// let b = gpu.tensor(&[6.0, 4.0], [2])?;
/// assert_eq!(wgsure::linalg::solve(&a, &b)?.to_vec()?, [1.0, 3.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn solve(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    block_on(solve_async(a, b))
}

/// Does [`solve`] as a future.
pub async fn solve_async(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    Ok(solve_by(a, b, Method::Lu, Route::Faster).await?.solution)
}

/// Does [`solve`] for a symmetric positive-definite `A`, by Cholesky's method. Any other `A` is an
/// error.
pub fn solve_positive_definite(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    block_on(solve_positive_definite_async(a, b))
}

/// Does [`solve_positive_definite`] as a future.
pub async fn solve_positive_definite_async(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let solved = solve_by(a, b, Method::Cholesky, Route::Faster).await?;
    Ok(solved.solution)
}

/// A way to factorise a matrix as `L U`, where `L` has ones on its diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// Gaussian elimination, with rows exchanged for pivots.
    Lu,
    /// Cholesky's method without square roots: `U` is `Lᵀ` times the pivots. It reads the lower
    /// triangle.
    Cholesky,
}

/// Where systems are tried first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Wherever they should be solved sooner.
    Faster,
    /// On the device, even if they are small.
    Device,
    /// On the host, even if they are large.
    Host,
}

/// A solution, and where it was found.
#[derive(Debug)]
pub struct Solved {
    /// It has the shape of the right-hand sides.
    pub solution: Tensor,
    /// How many of the systems the device settled.
    pub on_device: usize,
}

/// Does what both solvers share.
pub async fn solve_by(a: &Tensor, b: &Tensor, method: Method, route: Route) -> Result<Solved> {
    let systems = Systems::new(a, b)?;
    let a = &a.contiguous()?;
    let gpu = a.gpu();
    let sides = b.to_vec_async().await?;
    let mut solution = vec![0.0; sides.len()];
    let tries_device = match route {
        Route::Faster => is_device_faster(&systems, profile(gpu)),
        Route::Device => true,
        Route::Host => false,
    };
    let mut on_device = 0;
    if tries_device && !a.is_empty() && device::has_room(profile(gpu), systems.unknowns) {
        device::prepare(gpu, systems.view_of_matrix(a, 0)?, method)?;
        let mut matrices = None;
        for number in 0..systems.count {
            let sides = &sides[systems.sides_of(number)];
            let solution = &mut solution[systems.sides_of(number)];
            let matrix = systems.view_of_matrix(a, number)?;
            let outcome = device::solve(gpu, matrix, sides, method, solution).await;
            if outcome.map_err(|error| systems.naming(number, error))? {
                on_device += 1;
                continue;
            }
            let matrices = match &matrices {
                Some(matrices) => matrices,
                None => matrices.insert(a.to_vec_async().await?),
            };
            host::solve_one(&systems, number, matrices, sides, method, solution)?;
        }
    } else {
        let matrices = a.to_vec_async().await?;
        host::solve_all(&systems, &matrices, &sides, method, &mut solution)?;
    }
    Ok(Solved {
        solution: gpu.tensor(&solution, b.shape())?,
        on_device,
    })
}

/// Tells whether a warm call should be faster on `device` than on the host. The sizes are where the
/// two meet on an H100 beside 16 cores.
fn is_device_faster(systems: &Systems, device: &Profile) -> bool {
    // The host spreads a batch over its cores, and each side costs the device several transfers.
    let least_unknowns = if systems.sides > systems.unknowns / 4 {
        2_048
    } else if systems.count > 2 {
        768
    } else {
        384
    };
    device.class != DeviceClass::SOFTWARE && systems.unknowns >= least_unknowns
}
