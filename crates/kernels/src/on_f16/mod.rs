//! How an operation that is written for f32 runs on tensors of f16.
//!
//! [`OnF16`] wraps the operation. Its plan is made for the f16 operands as they are, so it can
//! choose a kernel that reads or writes some of them itself, and say so with
//! [`Plan::taking_f16`](wgsure_plan::Plan::taking_f16). Every other f16 operand passes through f32
//! scratch memory. So a plan that never looks at an element type is right too.

mod convert;
mod op;
mod run;

pub use convert::{ConvertOp, to_f16, to_f32};
pub use op::OnF16;
pub use run::{execute, execute_into};
