//! Reports as text, in the style of rustc.

use crate::source::Source;
use crate::{Facts, Finding, Invocation, Report};
use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term::{self, Chars, Config};
use naga::Span;
use std::fmt;

/// A minified shader would fill the terminal with one line.
const MAX_SHOWN_LINE: usize = 2_000;

fn snippet(
    source: &Source,
    heading: &str,
    labels: &[(Span, String)],
    notes: Vec<String>,
) -> String {
    let mut files = SimpleFiles::new();
    for (name, part) in &source.files {
        files.add(name.as_str(), &source.text[part.clone()]);
    }
    let readable = source.text.lines().all(|line| line.len() <= MAX_SHOWN_LINE);
    let label = |(at, (span, text)): (usize, &(Span, String))| {
        let (file, range) = source.resolve(*span);
        if at == 0 {
            Label::primary(file, range)
        } else {
            Label::secondary(file, range)
        }
        .with_message(text)
    };
    let shown = labels
        .iter()
        .enumerate()
        .filter(|(_, label)| readable && label.0.is_defined())
        .map(label);
    let diagnostic = Diagnostic::error()
        .with_labels(shown.collect())
        .with_notes(notes);
    let config = Config {
        chars: Chars::ascii(),
        ..Config::default()
    };
    let text = term::emit_into_string(&config, &files, &diagnostic).unwrap_or_default();
    // codespan has no "undecided", so its own first line is replaced.
    let body = text
        .split_once('\n')
        .map_or("", |(_, body)| body)
        .trim_end();
    let place = labels
        .first()
        .filter(|_| !readable)
        .map(|label| source.locate(label.0));
    let place = place
        .map(|at| format!("  --> {}:{}:{}\n", at.file, at.line, at.column))
        .unwrap_or_default();
    format!("{heading}\n{place}{body}")
}

pub fn plain_error(
    source: &Source,
    message: &str,
    labels: &[(Span, String)],
    notes: Vec<String>,
) -> String {
    snippet(
        source,
        &format!("{} is not valid WGSL: {message}", source.name()),
        labels,
        notes,
    )
}

fn finding(source: &Source, finding: &Finding) -> String {
    let mut notes = Vec::new();
    if let Some(witness) = &finding.witness {
        notes.extend(
            witness
                .subgroup_size
                .map(|size| format!("note: with subgroups of {size}")),
        );
        if !witness.values.is_empty() {
            notes.push(format!("note: with {}", assignments(&witness.values)));
        }
    }
    if finding.needs_data {
        notes.push("note: this depends on what the buffers hold".into());
    }
    notes.extend(finding.help.iter().map(|help| format!("help: {help}")));
    snippet(
        source,
        &format!(
            "{}[{}]: {}",
            finding.severity, finding.kind, finding.message
        ),
        &finding.labels,
        notes,
    )
}

pub fn assignments(values: &[(String, i64)]) -> String {
    values
        .iter()
        .map(|(name, value)| format!("{name} = {value}"))
        .collect::<Vec<_>>()
        .join(", ")
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([x, y, z], [i, j, k]) = (self.local, self.workgroup);
        write!(
            f,
            "invocation ({x},{y},{z}) of workgroup ({i},{j},{k}) {}",
            self.action
        )?;
        if self.counters.is_empty() {
            Ok(())
        } else {
            write!(f, ", at {}", assignments(&self.counters))
        }
    }
}

impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = [
            self.max_loop_turns
                .map(|iterations| format!("loops end (at most {iterations} turns)")),
            self.indices_in_range.then(|| "indices are in range".into()),
            self.divisions_safe.then(|| "divisions are safe".into()),
            self.workgroup_memory_written
                .then(|| "workgroup memory is written before it is read".into()),
        ];
        let facts: Vec<String> = facts.into_iter().flatten().collect();
        f.write_str(&if facts.is_empty() {
            "none".into()
        } else {
            facts.join("; ")
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for item in &self.findings {
            writeln!(f, "{}\n", finding(&self.source, item))?;
        }
        let entry = if self.entry.is_empty() {
            String::new()
        } else {
            format!(", entry point `{}`", self.entry)
        };
        write!(f, "{}: {}{entry}", self.verdict, self.file)?;
        if self.facts != Facts::default() {
            write!(f, "\n  facts: {}", self.facts)?;
        }
        for assumption in &self.assumptions {
            write!(f, "\n  assumed: {assumption}")?;
        }
        if self.not_checked.is_empty() {
            write!(f, "\n  not checked: nothing")?;
        }
        self.not_checked
            .iter()
            .try_for_each(|item| write!(f, "\n  not checked: {item}"))
    }
}
