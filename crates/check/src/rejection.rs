//! Turns what stops a shader before any launch is checked into an [`Error`].

use crate::report::Label;
use crate::source::Source;
use crate::{Error, Finding, Kind, Report, Severity, render};
use naga::front::wgsl::ParseError;
use naga::valid::ValidationError;
use naga::{Span, WithSpan};
use std::sync::Arc;

/// The entry point's name in a report that was made before one was chosen.
pub const NO_ENTRY: &str = "";

/// The phrases with which naga rejects a constant index. Its parser gives reasons only as text.
const INDEX_REASONS: [&str; 3] = [
    "is out of bounds for expression",
    "Accessing index",
    "via a negative index",
];

/// naga's reason for rejecting a shader.
pub struct Rejection {
    pub message: String,
    /// The places concerned, the primary one first.
    pub labels: Vec<Label>,
    pub notes: Vec<String>,
}

impl Rejection {
    pub fn by_parser(error: &ParseError) -> Self {
        let labels = error.labels().map(|(span, text)| Label::new(span, text));
        Self {
            message: error.message().into(),
            labels: labels.collect(),
            notes: error.notes().map(String::from).collect(),
        }
    }

    pub fn by_validator(error: &WithSpan<ValidationError>) -> Self {
        let inner: &dyn std::error::Error = error.as_inner();
        let causes = std::iter::successors(inner.source(), |cause| cause.source());
        let mut labels = Vec::new();
        for (span, text) in error.spans() {
            labels.push(Label::new(*span, text));
        }
        // naga lists the outermost span first.
        labels.reverse();
        Self {
            message: inner.to_string(),
            labels,
            notes: causes.map(ToString::to_string).collect(),
        }
    }

    /// Returns the error to give. naga finds some constant indices out of range itself, and that is
    /// a fault, not a syntax error.
    pub fn into_error(self, source: &Arc<Source>, entry: &str) -> Error {
        if self.is_about_an_index() {
            return judged(source, entry, self.bad_index(source));
        }
        let heading = format!("{} is not valid WGSL: {}", source.name(), self.message);
        let diagnostic = render::diagnostic(source, &heading, &self.labels, self.notes.clone());
        if !source.locates_errors {
            return Error::Invalid(diagnostic);
        }
        let primary = self.labels.first();
        Error::InvalidAt {
            diagnostic,
            message: [vec![self.message], self.notes].concat().join("; "),
            location: source.locate(primary.map_or(Span::UNDEFINED, |label| label.span)),
        }
    }

    fn is_about_an_index(&self) -> bool {
        let names_one = |text: &String| INDEX_REASONS.iter().any(|reason| text.contains(reason));
        names_one(&self.message)
            || self.notes.iter().any(names_one)
            || self.labels.iter().any(|label| names_one(&label.text))
    }

    fn bad_index(&self, source: &Source) -> Finding {
        let primary = self.labels.first();
        let span = primary.map_or(Span::UNDEFINED, |label| label.span);
        let code = source.text_at(span);
        let message = match code {
            Some(code) => format!("the constant index in `{code}` is out of range"),
            None => format!("a constant index is out of range: {}", self.message),
        };
        Finding {
            variable: code.and_then(first_word).map(String::from),
            ..Finding::new(source, Kind::OutOfBounds, Severity::Error, span, message)
        }
    }
}

fn first_word(code: &str) -> Option<&str> {
    let is_separator = |character: char| !character.is_alphanumeric() && character != '_';
    code.split(is_separator).find(|word| !word.is_empty())
}

/// Returns the error for a verdict that needed no launch.
pub fn judged(source: &Arc<Source>, entry: &str, finding: Finding) -> Error {
    Error::Judged(Box::new(Report::stopped(source, entry, finding)))
}

/// Returns the error for a shader that is past a limit of the checker.
pub fn past_limit(source: &Arc<Source>, entry: &str, span: Span, message: String) -> Error {
    let finding = Finding::new(source, Kind::Limit, Severity::Undecided, span, message);
    judged(source, entry, finding)
}

pub fn naga_panicked(source: &Source) -> Error {
    let file = source.name();
    Error::Invalid(format!(
        "naga panicked on {file}; please report this shader"
    ))
}
