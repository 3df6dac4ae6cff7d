//! The errors of parsing a shader and of describing a launch.

use crate::{Location, Report};

/// Why a shader could not be checked as asked.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The shader does not parse or validate. This holds the diagnostic, with its source lines.
    #[error("{0}")]
    Invalid(String),
    /// The same as `Invalid`, for a shader that was preprocessed, with what an editor needs.
    #[doc(hidden)]
    #[error("{diagnostic}")]
    InvalidAt {
        diagnostic: String,
        /// The reason alone, without source lines.
        message: String,
        location: Location,
    },
    /// The verdict needed no launch: a constant index is out of range, the shader is past a limit
    /// of the checker, or an override has no value.
    #[error("{0}")]
    Judged(Box<Report>),
    /// The entry point was not found, or there are several and none was named.
    #[error("{0}")]
    EntryPoint(String),
    /// An override, length or value does not fit the shader.
    #[error("{0}")]
    Argument(String),
}
