//! The device, tensors and checked dispatch behind the `wgsure` crate. Depend on that crate:
//! nothing here is stable beyond what it re-exports.
//!
//! The crate is built in layers. Each has a struct of its own that holds the layer below, and imports
//! only from those before it in this list:
//!
//! 1. `device` opens adapters, catches wgpu's errors and waits.
//! 2. `launch` checks a launch and turns it into a dispatch command.
//! 3. `queue` gathers commands, submits them and confirms that they ran.
//! 4. `memory` holds the buffers of tensors and their deferred errors.
//! 5. `plan` runs the built-in operations, and `user` the caller's own WGSL.
//! 6. [`Gpu`] and [`Tensor`] are the public handles.

mod arguments;
#[cfg(feature = "ndarray")]
mod arrays;
mod cache;
mod class;
mod device;
mod element;
mod empty;
mod error;
#[cfg(feature = "fault-injection")]
mod fault_injection;
mod gpu;
mod launch;
mod matrices;
mod memory;
pub mod plan;
mod profile;
mod program;
mod queue;
mod rewrite;
mod switches;
mod tensor;
#[cfg(test)]
mod tests;
mod tuner;
mod unguarded;
mod user;

pub use device::{Backend, DeviceInfo, GpuOptions, devices};
pub use element::Element;
pub use error::{Error, Result};
pub use gpu::Gpu;
pub use profile::Profile;
pub use tensor::Tensor;
pub use user::{Bindable, Call, Kernel, KernelOptions, RunTimeChecks};
pub use wgpu;

/// What the kernels, the command, their tests and their benchmarks need beyond the public API.
pub mod internal {
    pub use crate::class::DeviceClass;
    pub use crate::device::{block_on, map_in_parallel, one_at_a_time};
    pub use crate::gpu::{Counters, Instruments, counters, device_limits, profile, require_same};
    pub use crate::gpu::{time_each_dispatch, with_instruments, with_profile};
    pub use crate::plan::DispatchLog;
    pub use crate::rewrite::{Dialect, rewritten};
    pub use crate::tensor::{constant, element_count, output};
    pub use crate::tuner::{Tuner, Tuning, tuner, tuning_name};

    #[cfg(feature = "fault-injection")]
    pub use crate::{
        fault_injection::*,
        queue::{Kill, Victim},
        user::judge_only,
    };
}
