//! Operations on each element alone.

mod affine;
mod take;

pub use crate::on_f16::{to_f16, to_f32};
pub use affine::affine;
pub use take::{gather, take};
#[doc(hidden)]
pub use {affine::AffineOp, take::TakeOp};
