//! The forwarding, compiled for wgpu 30.

use naga30 as naga;
use wgpu30 as wgpu;

/// Keeps what is written for wgpu 31 and later.
macro_rules! since_31 {
    ($($item:tt)*) => {};
}

/// Keeps what is written for wgpu 30.
macro_rules! before_31 {
    ($($item:tt)*) => { $($item)* };
}

#[path = "forward/mod.rs"]
#[allow(clippy::duplicate_mod)]
mod forward;
