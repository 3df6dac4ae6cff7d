//! The library's integration tests: one binary, so that wgpu is linked once.

mod bad_input;
mod case;
mod checker_cases;
mod checker_language;
mod checker_limits;
mod hitran;
mod own_kernels;
mod plans;
mod runtime;
mod soundness;

/// A device of its own for each test, so that their counters and failures stay apart.
fn gpu() -> wgsure::Gpu {
    wgsure::Gpu::new()
        .unwrap_or_else(|error| panic!("{error}\n`cargo xtask verify` runs the tests on a software adapter"))
}

/// That `outcome` is an error of this variant, whose message holds `words`.
macro_rules! assert_error {
    ($outcome:expr, $variant:pat, $words:expr) => {{
        let error = $outcome.map(drop).expect_err("this should have been an error");
        assert!(
            matches!(error, $variant) && error.to_string().contains($words),
            "expected `{}`, but got {error:?}",
            $words
        );
    }};
}
use assert_error;
