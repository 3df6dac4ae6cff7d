//! The caller's own WGSL, bound by name.

mod argument;
mod call;
mod gate;
mod kernel;
mod layout;
mod options;
mod program;
mod tensors;
mod texture;
mod uniform;

pub use argument::{Bindable, Given, Sealed, TensorArgument};
pub use call::Call;
#[cfg(test)]
pub use call::judge_only;
pub use kernel::Kernel;
pub use layout::{Fields, HostType, Layout};
pub use options::{KernelOptions, RunTimeChecks};
pub use texture::Texture;
