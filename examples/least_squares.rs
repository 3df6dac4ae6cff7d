//! A regression of 100,000 rows by 40 columns, drawn and reduced on the GPU. Only the 40 x 40 system
//! comes back to the host. At this size the GPU pays off only if the data is there already.

use wgsure::linalg::{Gemv, gemv_into, matmul_tn, solve};
use wgsure::random::randn;

fn main() -> wgsure::Result<()> {
    let gpu = wgsure::Gpu::new()?;
    let x = randn(&gpu, [100_000, 40], 1)?;
    // y = X * 0.5 + noise
    let mut y = randn(&gpu, [100_000], 2)?;
    gemv_into(
        &x,
        &gpu.tensor(&[0.5; 40], [40])?,
        &Gemv::new().beta(1.0),
        &mut y,
    )?;

    let coefficients = solve(&matmul_tn(&x, &x)?, &matmul_tn(&x, &y)?)?.to_vec()?;
    println!("All 40 coefficients should be near 0.5: {coefficients:.3?}");
    Ok(())
}
