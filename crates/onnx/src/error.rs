//! The one error type of the crate.

use std::fmt;

/// The result of loading or running a model.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model did not load or run. Its message names the cause and, where there is one, the node.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    node: Option<NodeName>,
    unsupported: Vec<String>,
    library_error: Option<wgsure::Error>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file cannot be read.
    Io,
    /// The bytes are no whole ONNX model, or a tensor's bytes do not match its shape.
    Damaged,
    /// The model breaks a rule of ONNX, by itself or for these shapes of its inputs.
    Invalid,
    /// The model needs operators, attributes or types that are not implemented.
    Unsupported,
    /// Something is past a documented limit.
    TooLarge,
    /// An input is missing, unknown, or of the wrong type or shape.
    Input,
    /// An index lies outside its axis.
    Index,
    /// An `i64` does not fit the 32 bits in which the device computes.
    IntegerRange,
    /// The device failed, or has no room. [`Error::library_error`] tells which.
    Device,
}

/// What a message calls a node.
#[derive(Clone, Debug)]
pub struct NodeName {
    pub operator: String,
    /// Its own name, or that of its first output if it has none.
    pub name: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            node: None,
            unsupported: Vec::new(),
            library_error: None,
        }))
    }

    pub(crate) fn of_unsupported(features: Vec<String>) -> Self {
        let message = format!(
            "the model needs what is not supported:\n  {}",
            features.join("\n  ")
        );
        let mut error = Self::new(ErrorKind::Unsupported, message);
        error.0.unsupported = features;
        error
    }

    /// Names the node at fault, unless one is named already.
    pub(crate) fn at(mut self, node: &NodeName) -> Self {
        self.0.node.get_or_insert_with(|| node.clone());
        self
    }

    /// Starts the message with what it is about.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// Returns its kind.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Returns the name of the node at fault, or of its first output if it has no name.
    pub fn node(&self) -> Option<&str> {
        self.0.node.as_ref().map(|node| node.name.as_str())
    }

    /// Returns a line for each operator, attribute and type for which a model was refused at load.
    pub fn unsupported(&self) -> &[String] {
        &self.0.unsupported
    }

    /// Returns the error of the `wgsure` call that failed, if one did.
    pub fn library_error(&self) -> Option<&wgsure::Error> {
        self.0.library_error.as_ref()
    }
}

impl From<wgsure::Error> for Error {
    fn from(cause: wgsure::Error) -> Self {
        let kind = match cause {
            wgsure::Error::Shape(_) | wgsure::Error::Argument(_) => ErrorKind::Invalid,
            wgsure::Error::TooLarge(_) => ErrorKind::TooLarge,
            wgsure::Error::Unsupported(_) => ErrorKind::Unsupported,
            wgsure::Error::MixedDevices => ErrorKind::Input,
            wgsure::Error::Element { .. } => ErrorKind::Index,
            _ => ErrorKind::Device,
        };
        let mut error = Self::new(kind, cause.to_string());
        error.0.library_error = Some(cause);
        error
    }
}

impl fmt::Display for NodeName {
    /// Both parts come from a file, so control characters in them are escaped.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} node {:?}", self.operator.escape_debug(), self.name)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(node) = &self.0.node {
            write!(f, "{node}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// Makes an error of a kind, with a formatted message.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)*))
    };
}

/// Returns an error of a kind unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($kind, $($message)*));
        }
    };
}

pub(crate) use {ensure, error};
