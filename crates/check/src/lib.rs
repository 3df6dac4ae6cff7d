//! Proves that a WGSL compute shader, at a given launch, has no index out of range, no data race
//! and no divergent barrier; or names the line and the invocation that fails. It needs no GPU.
//!
//! ```
//! use wgsure_check::{Launch, Shader, Verdict};
//!
//! let shader = Shader::parse("double.wgsl", "
//!     @group(0) @binding(0) var<storage, read_write> values: array<f32>;
//!
//!     @compute @workgroup_size(64)
//!     fn main(@builtin(global_invocation_id) id: vec3<u32>) {
//!         values[id.x] *= 2.0;
//!     }
//! ")?;
//! let kernel = shader.kernel(None, &[])?;
//!
//! let fits = Launch::new().workgroups([2, 1, 1]).len("values", 128);
//! assert_eq!(kernel.check(&fits)?.verdict, Verdict::Proved);
//!
//! let report = kernel.check(&Launch::new().workgroups([2, 1, 1]).len("values", 100))?;
//! assert_eq!(report.verdict, Verdict::Fault);
//! assert!(report.to_string().contains("index 100 is out of range for `values`"));
//! # Ok::<(), wgsure_check::Error>(())
//! ```
#![forbid(unsafe_code)]

mod aliasing;
mod binding;
mod budget;
mod cells;
mod containment;
mod discards;
mod domain;
mod error;
mod exec;
mod formula;
mod general;
mod influence;
mod inputs;
mod ir;
mod kernel;
mod launch;
mod layout;
mod names;
mod observed;
mod operands;
mod prove;
mod rejection;
mod render;
mod replay;
mod report;
mod shader;
mod solve;
mod source;
mod term;
mod texel;
mod texture;
mod types;
mod uniformity;

pub use error::Error;
pub use kernel::Kernel;
pub use launch::{Launch, Limits};
pub use report::{Facts, Finding, Invocation, Kind, Location, Report, Severity, Verdict, Witness};
pub use shader::Shader;

/// The items that the other wgsure crates and their tests need. Nothing here is stable.
#[doc(hidden)]
pub mod internal {
    pub use crate::binding::{Binding, BindingSpace, Element, Elements, Field, Handle, Leaf};
    pub use crate::formula::{ContentsTest, Demand, MAX_TERMS, WordTerm};
    pub use crate::general::GeneralProofs;
    pub use crate::replay::{Device, Ending, Simulation, SubgroupLayout};
    pub use crate::report::Mark;
    pub use crate::source::{File, FileSpan, Origin, blank_comments};
}
