//! Operations that join, pad, pick, place and count the elements of tensors.
//!
//! Indices are `u32`, or `i32` where -1 is the last. One that is out of range is an
//! [`Error::Element`](crate::Error::Element) with its position among the indices, when the result
//! or anything computed from it is read.

mod compact;
mod histogram;
mod indices;
mod join;
mod scatter;
mod side_by_side;
mod take;

pub use compact::{compact, extract, flatnonzero};
pub use histogram::{bincount, histogram};
pub use join::{concat, pad, stack};
pub use scatter::{scatter, scatter_add};
pub use take::{take, take_along_axis};
#[doc(hidden)]
pub use {
    histogram::HistogramOp, indices::CheckIndicesOp, scatter::ScatterOp,
    side_by_side::SideBySideOp, take::TakeAlongOp,
};
