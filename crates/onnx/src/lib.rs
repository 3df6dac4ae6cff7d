//! Runs ONNX models on any GPU that wgpu reaches, with every dispatch proved safe.
//!
//! ```no_run
//! use wgsure_onnx::{Model, Value};
//!
//! let gpu = wgsure::Gpu::new()?;
//! let model = Model::open(&gpu, "resnet18.onnx")?;
//! let images = Value::new(&gpu, &vec![0.5f32; 3 * 224 * 224], [1, 3, 224, 224])?;
//! let outputs = model.run([("images", &images)])?;
//! let logits: Vec<f32> = outputs.get("logits")?.to_vec()?;
//! # Ok::<(), wgsure_onnx::Error>(())
//! ```
//!
//! A model that needs an operator, an attribute or a type that is not implemented is refused when
//! it is loaded, with all of them named. Nothing falls back to the CPU: the host computes only with
//! shapes and small constants. `docs/onnx.md` has the operators and the limits.

mod compile;
mod data;
mod error;
mod execute;
mod graph;
mod ir;
mod load;
mod model;
mod operators;
mod outputs;
mod programs;
mod signature;
mod value;

pub use data::{DataType, Element, Stored};
pub use error::{Error, ErrorKind, Result};
pub use model::{Model, Options};
pub use outputs::Outputs;
pub use signature::{Dimension, ValueInfo};
pub use value::Value;
pub use wgsure;

/// For wgsure's own tests and benchmarks. Nothing here is stable.
#[doc(hidden)]
pub mod internal {
    pub use crate::operators::{OPERATORS, Operator};

    /// Compiles `model` for `inputs`, which are in its order, as far as its first pause. It runs nothing.
    pub fn compile(model: &crate::Model, inputs: &[crate::Value]) -> crate::Result<()> {
        model.compile(inputs)
    }

    /// Returns the value that a tensor of a file holds.
    pub fn value_of(
        gpu: &wgsure::Gpu,
        tensor: &rten_onnx::onnx::TensorProto,
    ) -> crate::Result<crate::Value> {
        crate::load::value_of(gpu, tensor, &Default::default())
    }
}
