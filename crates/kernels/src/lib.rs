//! GPU compute kernels on wgpu that are proved safe before every dispatch.
//!
//! ```
//! use wgsure::linalg;
//!
//! let gpu = wgsure::Gpu::new()?;
//! let x = gpu.tensor(&[1.0, 0.0, 1.0, 1.0, 1.0, 2.0], [3, 2])?;
//! let y = gpu.tensor(&[1.0, 3.0, 5.0], [3])?;
//! let line = linalg::solve(&linalg::matmul_tn(&x, &x)?, &linalg::matmul_tn(&x, &y)?)?;
//! assert_eq!(line.to_vec()?, [1.0, 2.0]);
//! # Ok::<(), wgsure::Error>(())
//! ```
//!
//! Your own WGSL takes the same road: see [`Gpu::kernel`].

pub mod collatz;
pub mod contrast;
pub mod conv;
pub mod elementwise;
mod epilogue;
mod iterations;
pub mod linalg;
pub mod pool;
mod product;
pub mod random;
mod shaders;
mod shape;
pub mod spectrum;
mod sweep;
mod tune;

pub use wgsure_check as check;
pub use wgsure_runtime::{
    Backend, Bindable, Call, DeviceInfo, Element, Error, Gpu, GpuOptions, Kernel, KernelOptions,
    Result, RunTimeChecks, Tensor, devices, wgpu,
};

/// For wgsure's own command, tests and benchmarks. Nothing here is stable.
#[doc(hidden)]
pub mod internal {
    pub use crate::sweep::{Sample, longest_samples, random_samples, samples, tuning_samples};
    pub use crate::tune::grid;
    pub use wgsure_runtime::Profile;
    pub use wgsure_runtime::internal::*;
    pub use wgsure_runtime::plan::{Rehearsal, Variant};
}
