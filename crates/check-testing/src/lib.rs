//! What the tests of several crates need in order to test the checker. It builds no wgpu.
//!
//! [`case`], [`random`] and [`mutate`] supply kernels. [`oracle`] checks a kernel, runs it in the
//! concrete interpreter, and panics if a run contradicts the report.

pub mod case;
pub mod general;
pub mod mutate;
pub mod oracle;
pub mod random;
pub mod uniformity;

/// Returns how many random kernels a test draws. `cargo xtask soundness` raises it, through
/// `WGSURE_SOUNDNESS_KERNELS`.
pub fn kernel_count() -> u64 {
    match std::env::var("WGSURE_SOUNDNESS_KERNELS") {
        Ok(count) => count
            .parse()
            .expect("WGSURE_SOUNDNESS_KERNELS should be a number"),
        Err(_) => 1_000,
    }
}

/// Returns how many mutants of each file a test draws. They are few because a mutant is a real
/// kernel at a real size, and takes far longer than a random one.
pub fn mutants_of_each_file() -> u64 {
    (kernel_count() / 400).clamp(2, 40)
}
