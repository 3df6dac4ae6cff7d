//! The lowest layer: adapters, an open device, its errors, and waiting for it.
//!
//! No other part of the library waits for the GPU, blocks on a future or starts a thread by itself,
//! so a port to a browser has only this folder to change.

mod adapter;
mod buffer_range;
mod cache_file;
mod cooperative;
mod errors;
mod info;
mod layer;
mod lifecycle;
mod pipeline_cache;
mod probe;
mod profile;
mod threads;
mod waiter;

pub use adapter::{GpuOptions, devices};
pub use buffer_range::BufferRange;
pub use errors::Failure;
pub use info::{Backend, DeviceInfo};
pub use layer::{Description, Device};
pub use lifecycle::one_at_a_time;
pub use threads::{ThreadId, block_on, current_thread};
pub use threads::{for_each_in_parallel, map_in_parallel, map_in_pipeline};
pub use wgsure_plan::lock;
