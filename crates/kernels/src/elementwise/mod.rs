//! Operations on each element alone.

mod affine;
mod take;

pub use affine::affine;
pub use take::{gather, take};
#[doc(hidden)]
pub use {affine::AffineOp, take::TakeOp};
