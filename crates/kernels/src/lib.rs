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

pub mod array;
pub mod attention;
pub mod collatz;
pub mod contrast;
pub mod conv;
pub mod elementwise;
pub mod fft;
mod fused;
mod gemm;
pub mod linalg;
mod lines;
mod matrix_units;
pub mod norm;
mod on_f16;
pub mod pool;
mod precision;
pub mod random;
mod ranges;
mod reduce;
pub mod reduction;
pub mod resize;
pub mod scan;
mod shaders;
pub mod softmax;
pub mod sort;
pub mod spectrum;
mod window;

pub use precision::Precision;
pub use wgsure_check as check;
pub use wgsure_derive::Layout;
pub use wgsure_plan::half::{self, f16};
pub use wgsure_runtime::{
    Axes, Backend, Bindable, Call, DeviceInfo, Element, Error, Expr, Float, Gpu, GpuOptions, Index,
    Integer, IntoExpr, Keep, Kernel, KernelOptions, Layout, Number, Result, RunTimeChecks, Slice,
    Structs, Tensor, Texture, devices, s, wgpu,
};

/// For wgsure's own command, tests and benchmarks. Nothing here is stable.
#[doc(hidden)]
pub mod internal {
    pub use crate::fused::Fused;
    pub use crate::gemm::{GemmParams, SLICES, TILES};
    pub use crate::lines::Combine;
    pub use crate::matrix_units::{LAYOUTS, MatrixUnitParams};
    pub use crate::on_f16::{ConvertOp, OnF16};
    pub use crate::reduce::{Clip, OldOutput};
    pub use crate::shaders::LIBRARY;
    pub use crate::window::Sliding;
    pub use wgsure_plan::rewrite::{Dialect, rewritten};
    pub use wgsure_plan::{DeviceClass, Profile, Variant};
    pub use wgsure_runtime::internal::*;
}
