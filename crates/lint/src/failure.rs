//! Why a file or an entry point could not be checked.

use wgsure_check::internal::File;
use wgsure_check::{Error, Location};

#[derive(Clone, Debug)]
pub struct Failure {
    /// The whole text for a terminal, with the place and any source lines.
    pub diagnostic: String,
    /// The reason alone, for a tool that shows the place itself.
    pub message: String,
    pub location: Location,
}

impl Failure {
    /// Returns the failure whose cause lies at a byte offset of `file`.
    pub fn at(file: &File, offset: usize, message: impl Into<String>) -> Self {
        Self::located(file.locate(offset), message.into())
    }

    pub fn located(location: Location, message: String) -> Self {
        let Location {
            file, line, column, ..
        } = &location;
        Self {
            diagnostic: format!("{file}:{line}:{column}: {message}"),
            message,
            location,
        }
    }

    /// Returns the failure of a whole file. The message must name it.
    pub fn of_file(name: &str, message: String) -> Self {
        let empty = File {
            name: name.into(),
            text: String::new(),
        };
        Self {
            diagnostic: message.clone(),
            message,
            location: empty.locate(0),
        }
    }

    /// Returns the failure for an error of the checker. It is at `fallback` unless it has a place.
    pub fn of_checker(error: Error, fallback: Location) -> Self {
        match error {
            Error::InvalidAt {
                diagnostic,
                message,
                location,
            } => Self {
                diagnostic,
                message,
                location,
            },
            other => Self::located(fallback, other.to_string()),
        }
    }
}
