//! Commands on their way to the GPU: the open batch, recordings for an application's encoders, the
//! evidence that submitted work ran, downloads and timing.
//!
//! This layer knows buffers but no tensors. It tells the layer above what became of its commands
//! through [`BatchObserver`] and [`Effect`].

mod batch;
mod commands;
mod contents;
mod download;
mod frames;
mod layer;
mod loan;
mod marker;
mod marks;
mod quota;
mod receipts;
mod record;
mod recording;
mod segments;
mod submitter;
mod timestamps;
mod timing;
#[cfg(test)]
mod watchdog;

pub use batch::{Batch, BatchObserver, Cost, ProbedBuffer};
pub use commands::{Command, CommandList};
pub use contents::Contents;
pub use download::PIECE_BYTES;
pub use layer::Queue;
pub use loan::Loan;
pub use receipts::Effect;
pub use timestamps::PassGrouping;
#[cfg(test)]
pub use watchdog::{Kill, Victim};
