//! The device, tensors and checked dispatch behind the `wgsure` crate. Depend on that crate:
//! nothing here is stable beyond what it re-exports.
//!
//! The crate is built in layers. Each has a struct of its own that holds the layer below, and
//! imports only from those before it in this list:
//!
//! 1. `device` opens adapters, catches wgpu's errors and waits.
//! 2. `launch` checks a launch and turns it into a dispatch command.
//! 3. `queue` gathers commands, submits them and confirms that they ran.
//! 4. `memory` holds the buffers of tensors and their deferred errors.
//! 5. `exec` runs the built-in operations, and `user` the caller's own WGSL.
//! 6. [`Gpu`] and [`Tensor`] are the public handles, and an [`Expr`] is arithmetic on tensors.

#[cfg(feature = "ndarray")]
mod arrays;
mod device;
mod exec;
mod execute;
mod expr;
mod gpu;
mod launch;
mod memory;
mod queue;
mod tensor;
#[cfg(test)]
mod tests;
mod user;

pub use device::{Backend, DeviceInfo, GpuOptions, devices};
pub use expr::{Expr, IntoExpr};
pub use gpu::Gpu;
pub use tensor::{Structs, Tensor};
pub use user::{Bindable, Call, Kernel, KernelOptions, Layout, RunTimeChecks, Texture};
pub use wgpu;
pub use wgsure_plan::{
    Axes, Element, Error, Float, Index, Integer, Keep, Number, Profile, Result, Slice, s,
};

/// What the kernels, the command, their tests and their benchmarks need beyond the public API.
pub mod internal {
    pub use crate::device::{block_on, map_in_parallel, map_in_pipeline, one_at_a_time};
    pub use crate::exec::{CompareOp, DispatchLog, View};
    pub use crate::execute::{execute, execute_all, execute_all_into, execute_into, is_prepared};
    pub use crate::expr::{AnyExpr, unrounded, untyped_expr};
    pub use crate::gpu::{Counters, Instruments, counters, device_limits, profile, require_same};
    pub use crate::gpu::{time_each_dispatch, with_instruments, with_profile};
    pub use crate::tensor::{AnyTensor, constant, desc, output, table, tensor_from_fn, untyped};

    pub use crate::user::Fields;

    #[cfg(feature = "fault-injection")]
    pub use crate::gpu::starve_pipelines;
}
