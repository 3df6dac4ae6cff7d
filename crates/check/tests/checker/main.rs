//! The checker's integration tests. They are one binary, and need neither wgpu nor a device.

mod cases;
mod cooperative;
mod holes;
mod language;
mod limits;
mod soundness;
