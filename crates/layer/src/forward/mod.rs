//! A back end of wgpu's that hands every call on to the real objects, and notes on the way what a
//! dispatch will see. It is compiled once for each version of wgpu.
//!
//! Each object is a wrapper whose field `real` holds the real one. Calls that can change a buffer
//! become the events of an [`encoder`], and [`submission`] plays those in the order of the queue. A
//! dispatch is checked there, since only then is it known what its uniforms hold.

// The interfaces have unsafe methods, each of which passes its caller's promise on.
#![allow(unsafe_code)]

#[macro_use]
mod macros;

mod binding;
mod buffer;
mod bundle;
mod compute;
mod device;
mod encoder;
mod errors;
mod instance;
mod pipeline;
mod queue;
mod ray_tracing;
mod render;
mod submission;
mod surface;
mod texture;

use super::{naga, wgpu};

/// A handle of the application's, behind which lies a real object.
trait Real {
    type Object;

    fn real(&self) -> &Self::Object;
}

/// A handle that wgpu gives to a back end, behind which lies a wrapper.
trait Wrapped {
    type Wrapper;

    fn wrapper(&self) -> &Self::Wrapper;
}
