//! The forwarding, compiled for wgpu 31.

use naga31 as naga;
use wgpu31 as wgpu;

/// Keeps what is written for wgpu 31 and later.
macro_rules! since_31 {
    ($($item:tt)*) => { $($item)* };
}

/// Keeps what is written for wgpu 30.
macro_rules! before_31 {
    ($($item:tt)*) => {};
}

#[path = "forward/mod.rs"]
#[allow(clippy::duplicate_mod)]
mod forward;
