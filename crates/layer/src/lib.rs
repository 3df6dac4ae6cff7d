//! Checks every compute dispatch of a wgpu application, with its real shader, overrides, bindings,
//! sizes and uniforms. Wrap the instance once, and the rest of the code stays as it is:
//!
//! ```
//! # use wgpu31 as wgpu;
//! let instance = wgsure_layer::wrap(wgpu::Instance::default());
//! ```
//!
//! A fault is logged once, with the line and the invocation that fails. A [`Layer`] can also refuse
//! it or panic, list each pipeline's verdict, save the launches for `wgsure check`, and make proved
//! pipelines faster.
//!
//! The layer is for wgpu 31. The feature `wgpu30` adds wgpu 30.

// With no version of wgpu, nothing calls the parts that they share.
#![cfg_attr(
    not(any(feature = "wgpu30", feature = "wgpu31")),
    allow(dead_code, unused_imports)
)]

mod bound;
mod contents;
mod options;
mod pipeline;
mod postponing;
mod ration;
mod summary;
mod watcher;
#[cfg(feature = "wgpu30")]
mod wgpu_30;
#[cfg(feature = "wgpu31")]
mod wgpu_31;

pub use options::{OnFault, Options};
pub use summary::{PipelineSummary, Summary};
pub use wgsure_check::{Report, Verdict};

use std::path::Path;
use std::sync::Arc;
use watcher::Watcher;

/// Wraps a `wgpu::Instance`, or a `(wgpu::Device, wgpu::Queue)`, in a layer with the
/// [options of the environment](Options::from_env).
pub fn wrap<T: Wrap>(unwrapped: T) -> T {
    Layer::new(Options::from_env()).wrap(unwrapped)
}

/// A `wgpu::Instance`, or a `(wgpu::Device, wgpu::Queue)`.
pub trait Wrap: sealed::Sealed {}

impl<T: sealed::Sealed> Wrap for T {}

mod sealed {
    pub trait Sealed {
        fn wrapped(self, layer: &super::Layer) -> Self;
    }
}

/// What has been seen on the devices that it wraps. Clones are handles to the same one.
#[derive(Clone)]
pub struct Layer {
    watcher: Arc<Watcher>,
}

impl Layer {
    /// Returns a layer that has wrapped nothing yet.
    pub fn new(options: Options) -> Self {
        Self {
            watcher: Arc::new(Watcher::new(options)),
        }
    }

    /// Returns an instance whose devices are checked, or a checked device and its queue.
    ///
    /// Wrap a device before you create anything on it or give it an error handler, and keep no
    /// unwrapped clone. One that draws to a surface must come from a wrapped instance.
    pub fn wrap<T: Wrap>(&self, unwrapped: T) -> T {
        if self.watcher.options.is_off {
            return unwrapped;
        }
        unwrapped.wrapped(self)
    }

    /// Returns the verdict of each compute pipeline that has been submitted so far.
    pub fn summary(&self) -> Summary {
        self.watcher.summary()
    }

    /// Writes the launches so far to a JSON file, which `wgsure check FILE` replays with no GPU. The
    /// file is replaced whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> std::io::Result<()> {
        self.watcher.save(path.as_ref())
    }
}

impl std::fmt::Debug for Layer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Layer").field(&self.watcher.options).finish()
    }
}
