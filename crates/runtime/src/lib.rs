//! The device, tensors and checked dispatch behind the `wgsure` crate. Depend on that crate:
//! nothing here is stable beyond what it re-exports.

mod adapter;
#[cfg(feature = "ndarray")]
mod arrays;
mod batch;
mod bind_groups;
mod cache;
mod callers;
mod class;
mod commands;
mod cooperative;
mod deferred;
mod dispatch;
mod effect;
mod element;
mod empty;
mod error;
mod gpu;
mod interop;
mod ledger;
mod lifecycle;
mod loan;
mod marks;
mod pipeline;
pub mod plan;
mod pool;
mod profile;
mod program;
mod quota;
mod read;
mod receipt;
mod recording;
mod region;
mod rewrite;
mod storage;
mod subgroup_size;
mod tensor;
mod timing;
mod tuner;
mod unguarded;
mod user;
mod waiter;
mod watchdog;
mod witness;

pub use adapter::{Backend, DeviceInfo, GpuOptions, devices};
pub use element::Element;
pub use error::{Error, Result};
pub use gpu::Gpu;
pub use profile::Profile;
pub use tensor::Tensor;
pub use user::{Bindable, Call, Kernel, KernelOptions, RunTimeChecks};
pub use wgpu;

/// For the kernels, their tests and their benchmarks.
pub mod internal {
    pub use crate::class::DeviceClass;
    pub use crate::gpu::{Counters, counters, device_limits, profile, require_same, with_profile};
    pub use crate::gpu::{
        as_if_on_metal, as_if_on_opengl, as_if_with_cooperative_matrices, starve_pipelines,
    };
    pub use crate::lifecycle::one_at_a_time;
    pub use crate::rewrite::{Dialect, rewritten};
    pub use crate::tensor::{constant, element_count, output};
    pub use crate::timing::time_each_dispatch;
    pub use crate::tuner::{Tuner, Tuning, tuner, tuning_name};
    pub use crate::user::judge_only;
    pub use crate::watchdog::{Kill, Victim, kill_work};
}
