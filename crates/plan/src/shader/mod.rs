//! Built-in shaders: WGSL files that declare what they need, and how they are linked into a module.

mod declarations;
mod link;
#[cfg(test)]
mod tests;
mod variant;

pub use declarations::{ConstantType, Declarations};
pub use link::Source;
pub use variant::{Constant, Library, Variant};
