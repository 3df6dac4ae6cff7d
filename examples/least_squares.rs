//! A regression of 100,000 rows by 40 columns, drawn and reduced on the GPU. Only the 40 x 40
//! system comes back to the host. At this size the GPU pays off only if the data is there already.

use wgsure::linalg::{Gemv, gemv_into, matmul_tn, solve};
use wgsure::random::randn;

const ROWS: usize = 100_000;
const COLUMNS: usize = 40;
const DESIGN_SEED: u64 = 1;
const NOISE_SEED: u64 = 2;

fn main() -> wgsure::Result<()> {
    let gpu = wgsure::Gpu::new()?;
    let x = randn(&gpu, [ROWS, COLUMNS], DESIGN_SEED)?;
    let truth = gpu.tensor(&[0.5; COLUMNS], [COLUMNS])?;
    // `y` starts as noise, and becomes `x * truth + noise`.
    let mut y = randn(&gpu, [ROWS], NOISE_SEED)?;
    gemv_into(&x, &truth, &Gemv::new().beta(1.0), &mut y)?;

    let coefficients = solve(&matmul_tn(&x, &x)?, &matmul_tn(&x, &y)?)?.to_vec()?;
    println!("All {COLUMNS} coefficients should be near 0.5: {coefficients:.3?}");
    Ok(())
}
