//! The one error type of the library. It lives in the lowest crate that returns it.

use std::sync::Arc;
use wgsure_check::Report;

/// The result of a wgsure call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call gave no result. Each message names the cause and, where there is one, the fix.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no adapter, or none that was asked for.
    #[error("{0}")]
    NoAdapter(String),
    /// The device was lost, or the driver refused something valid. Make a new `Gpu`.
    #[error("the device failed: {0}")]
    Device(String),
    /// The device has no room for a buffer, a pipeline or a bind group.
    #[error("the device has no room for {}; drop other tensors, or work in smaller batches", wanted_room(*.bytes))]
    #[non_exhaustive]
    OutOfMemory {
        /// The size that was asked for, or 0 if that was no buffer.
        bytes: u64,
    },
    /// Something is past a limit of the device or of wgsure.
    #[error("{0}")]
    TooLarge(String),
    /// The device lacks a feature that the call needs.
    #[error("{0}")]
    Unsupported(String),
    /// The shapes of the arguments do not fit each other.
    #[error("{0}")]
    Shape(String),
    /// An argument has a value that the call cannot take.
    #[error("{0}")]
    Argument(String),
    /// Tensors of two `Gpu`s met in one call.
    #[error(
        "the tensors of one call belong to different devices; copy one over with `to_vec` and `Gpu::tensor`"
    )]
    MixedDevices,
    /// The WGSL does not parse, or has no such entry point or override.
    #[error("{0}")]
    Shader(String),
    /// What is bound to a kernel does not fit its variables.
    #[error("{0}")]
    Binding(String),
    /// The checker refused the dispatch, and nothing ran.
    #[error("{0}")]
    Refused(Arc<Report>),
    /// A kernel met an element that it cannot take. This is reported when a result that depends on
    /// it is read.
    #[error("{problem}, at position {position}")]
    #[non_exhaustive]
    Element {
        /// The first such element, counted from 0.
        position: usize,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// A system of equations has no solution that its precision can support.
    #[error("{0}")]
    Singular(String),
    /// Columns of a regression are linearly dependent.
    #[error("columns {columns:?} are collinear; drop one of them")]
    #[non_exhaustive]
    Collinear {
        /// The columns, counted from 0.
        columns: Vec<usize>,
    },
    /// A value of a regression is so large that the other rows are lost to rounding, as a fill
    /// value may be.
    #[error(
        "row {row} holds {value:e}, beside which the other rows are lost to rounding; drop the row"
    )]
    #[non_exhaustive]
    Outlier {
        /// The row, counted from 0.
        row: usize,
        /// The column, counted from 0, or `None` for the response.
        column: Option<usize>,
        /// What the row holds there.
        value: f64,
    },
    /// A record of a text file is damaged.
    #[error("line {line}: {problem}")]
    #[non_exhaustive]
    Record {
        /// The line, counted from 1.
        line: usize,
        /// Which field is wrong, and how.
        problem: String,
    },
}

fn wanted_room(bytes: u64) -> String {
    if bytes == 0 {
        "a pipeline or its bindings".into()
    } else {
        format!("{bytes} more bytes")
    }
}

/// The variants with fields are `non_exhaustive`, so the other crates of wgsure build them through
/// these.
#[doc(hidden)]
impl Error {
    pub fn out_of_memory(bytes: u64) -> Self {
        Self::OutOfMemory { bytes }
    }

    pub fn element(position: usize, problem: &'static str) -> Self {
        Self::Element { position, problem }
    }

    pub fn collinear(columns: Vec<usize>) -> Self {
        Self::Collinear { columns }
    }

    pub fn outlier(row: usize, column: Option<usize>, value: f64) -> Self {
        Self::Outlier { row, column, value }
    }

    pub fn record(line: usize, problem: String) -> Self {
        Self::Record { line, problem }
    }
}

impl From<wgsure_check::Error> for Error {
    fn from(error: wgsure_check::Error) -> Self {
        match error {
            wgsure_check::Error::Judged(report) => Self::Refused(report.into()),
            other => Self::Shader(other.to_string()),
        }
    }
}
