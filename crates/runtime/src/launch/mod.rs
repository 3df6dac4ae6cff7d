//! The trusted core: from a checked launch to a dispatch command.
//!
//! The queue runs no shader except through a [`Dispatch`], and only [`admit`] leads to one. It asks
//! the checker about the launch, picks a pipeline that lacks only the guards that were proved
//! needless, and binds the very buffers and values that were checked.

mod admission;
mod bind_groups;
mod handles;
mod layer;
mod layout;
mod pipeline;
mod uniforms;

pub use admission::{Admitted, BoundBuffer, Dispatch, admit, admit_with};
pub use handles::{BoundHandle, Object, binding_type};
pub use layer::Launcher;
pub use pipeline::PipelineSet;
pub use uniforms::UniformBuffers;
