//! Local contrast: each pixel against the weighted average of its neighbours.

mod average;
mod by_fft;
mod map_ops;
mod normalise;

pub use average::{average, average_into};
pub use by_fft::average_by_fft;
pub use normalise::{Window, divide_by_deviation, subtract_mean};
#[doc(hidden)]
pub use {
    average::{AverageOp, AverageParams},
    map_ops::{MapMeanOp, NormaliseOp},
};
