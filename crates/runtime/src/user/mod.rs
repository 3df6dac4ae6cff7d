//! The caller's own WGSL, bound by name.

mod argument;
mod kernel;
mod options;
mod uniform;

pub use argument::{Bindable, Sealed, TensorArgument};
#[cfg(test)]
pub use kernel::judge_only;
pub use kernel::{Call, Kernel};
pub use options::{KernelOptions, RunTimeChecks};
