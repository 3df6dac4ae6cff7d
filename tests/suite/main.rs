//! The library's integration tests: one binary, so that wgpu is linked once.

mod case;
mod checker_cases;
mod plans;
mod soundness;
