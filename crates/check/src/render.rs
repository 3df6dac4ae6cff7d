//! Reports as text, in the style of rustc.

use crate::report::Label;
use crate::source::Source;
use crate::{Facts, Finding, Invocation, Location, Report, Verdict};
use codespan_reporting::diagnostic::{self as codespan, Diagnostic, LabelStyle};
use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term::{self, Chars, Config};
use std::fmt;

/// The longest line of a shader whose source is shown. A minified one would fill the terminal.
const MAX_SHOWN_LINE: usize = 2_000;

/// What a launch without limits is judged by.
const COMMON_DEVICE: &str =
    "the device takes the most that common ones do, and no two bindings share a buffer";

/// Returns `heading`, then the source lines of `labels`, then `notes`.
pub fn diagnostic(source: &Source, heading: &str, labels: &[Label], notes: Vec<String>) -> String {
    let mut lines = source.files.iter().flat_map(|file| file.text.lines());
    let is_readable = lines.all(|line| line.len() <= MAX_SHOWN_LINE);
    if is_readable {
        return format!("{heading}\n{}", body(source, labels, notes));
    }
    let mut text = format!("{heading}\n");
    if let Some(primary) = labels.first() {
        let Location { file, line, column } = source.locate(primary.span);
        text += &format!("  --> {file}:{line}:{column}\n");
    }
    text + &body(source, &[], notes)
}

/// Returns what codespan writes below the heading of a diagnostic.
fn body(source: &Source, labels: &[Label], notes: Vec<String>) -> String {
    let mut files = SimpleFiles::new();
    for file in &source.files {
        files.add(file.name.as_str(), file.text.as_str());
    }
    let mut diagnostic = Diagnostic::error().with_notes(notes);
    for (at, label) in labels.iter().enumerate() {
        if !label.span.is_defined() {
            continue;
        }
        let style = if at == 0 {
            LabelStyle::Primary
        } else {
            LabelStyle::Secondary
        };
        let span = source.resolve(label.span);
        let shown = codespan::Label::new(style, span.file, span.range);
        diagnostic.labels.push(shown.with_message(&label.text));
    }
    let config = Config {
        chars: Chars::ascii(),
        ..Config::default()
    };
    let text = term::emit_into_string(&config, &files, &diagnostic).unwrap_or_default();
    // codespan has no "undecided", so its own heading is dropped.
    match text.split_once('\n') {
        Some((_heading, body)) => body.trim_end().into(),
        None => String::new(),
    }
}

impl Finding {
    /// Returns the lines that follow the source in its diagnostic.
    #[doc(hidden)]
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(witness) = &self.witness {
            if let Some(size) = witness.subgroup_size {
                notes.push(format!("note: with subgroups of {size}"));
            }
            if !witness.values.is_empty() {
                notes.push(format!("note: with {}", assignments(&witness.values)));
            }
        }
        if self.needs_data {
            notes.push("note: this depends on what the buffers hold".into());
        }
        if self.discarded {
            notes.push(
                "note: `select` discards the value whenever the index is out of range".into(),
            );
        }
        if let Some(help) = &self.help {
            notes.push(format!("help: {help}"));
        }
        notes
    }
}

fn finding_text(source: &Source, finding: &Finding) -> String {
    let heading = format!(
        "{}[{}]: {}",
        finding.severity, finding.kind, finding.message
    );
    diagnostic(source, &heading, &finding.labels, finding.notes())
}

/// Writes named values as `i = 2, j = 0`.
pub fn assignments(values: &[(String, i64)]) -> String {
    let mut texts = Vec::new();
    for (name, value) in values {
        texts.push(format!("{name} = {value}"));
    }
    texts.join(", ")
}

/// Writes an id as `(4,0,0)`.
fn id_text([x, y, z]: [u32; 3]) -> String {
    format!("({x},{y},{z})")
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let local = id_text(self.local);
        let workgroup = id_text(self.workgroup);
        let action = self.action;
        write!(f, "invocation {local} of workgroup {workgroup} {action}")?;
        if !self.counters.is_empty() {
            write!(f, ", at {}", assignments(&self.counters))?;
        }
        Ok(())
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut facts = Vec::new();
        if let Some(iterations) = self.max_loop_turns {
            facts.push(format!("loops end (at most {iterations} turns)"));
        }
        if self.indices_in_range {
            facts.push("indices are in range".into());
        }
        if self.divisions_safe {
            facts.push("divisions are safe".into());
        }
        if self.workgroup_memory_written {
            facts.push("workgroup memory is written before it is read".into());
        }
        if facts.is_empty() {
            return f.write_str("none");
        }
        f.write_str(&facts.join("; "))
    }
}

impl Report {
    /// Returns the words that follow "proved" if the proof is not complete.
    fn qualifications(&self) -> String {
        let mut words = String::new();
        if !self.not_checked.is_empty() {
            words += " in part";
        }
        let mut supports = Vec::new();
        if !self.assumptions.is_empty() {
            supports.push("assumptions");
        }
        if !self.preconditions.is_empty() {
            supports.push("preconditions");
        }
        if self.findings.iter().any(|finding| finding.allowed) {
            supports.push("allowances");
        }
        if !supports.is_empty() {
            words += &format!(" with {}", supports.join(" and "));
        }
        words
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for finding in &self.findings {
            writeln!(f, "{}\n", finding_text(&self.source, finding))?;
        }
        write!(f, "{}", self.verdict)?;
        if self.verdict == Verdict::Proved {
            write!(f, "{}", self.qualifications())?;
        }
        write!(f, ": {}", self.file)?;
        if !self.entry.is_empty() {
            write!(f, ", entry point `{}`", self.entry)?;
        }
        if self.facts != Facts::default() {
            write!(f, "\n  facts: {}", self.facts)?;
        }
        for assumption in &self.assumptions {
            write!(f, "\n  assumed: {assumption}")?;
        }
        for precondition in &self.preconditions {
            write!(f, "\n  required: {precondition}")?;
        }
        if self.not_checked.is_empty() {
            write!(f, "\n  not checked: nothing in the shader")?;
        }
        for item in &self.not_checked {
            write!(f, "\n  not checked: {item}")?;
        }
        if !self.names_a_device {
            write!(f, "\n  taken as given: {COMMON_DEVICE}")?;
        }
        Ok(())
    }
}
