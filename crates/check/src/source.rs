//! WGSL files joined into one text, with a way back from an offset to a file and line.

use crate::Location;
use naga::Span;
use std::ops::Range;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of a shader. Every span is an offset into it.
#[derive(Debug)]
pub struct Source {
    pub text: String,
    /// The files, in order. There is at least one.
    pub files: Vec<File>,
}

#[derive(Debug)]
pub struct File {
    pub name: String,
    /// The file's part of [`Source::text`].
    pub range: Range<usize>,
}

/// A span within one file.
pub struct FileSpan {
    /// The file's place in [`Source::files`].
    pub file: usize,
    /// The bytes, counted from the start of that file.
    pub range: Range<usize>,
}

impl Source {
    /// Joins `(name, text)` files in order.
    pub fn join(files: &[(&str, &str)]) -> Self {
        let mut source = Self {
            text: String::new(),
            files: Vec::new(),
        };
        for (name, text) in files {
            source.append(name, text);
        }
        if files.is_empty() {
            source.append("", "");
        }
        source
    }

    fn append(&mut self, name: &str, text: &str) {
        let start = self.text.len();
        self.text.push_str(text.trim_start_matches(BYTE_ORDER_MARK));
        self.files.push(File {
            name: name.into(),
            range: start..self.text.len(),
        });
        self.text.push('\n');
    }

    /// Returns the name of the last file, which by convention holds the entry points.
    pub fn name(&self) -> &str {
        &self.files[self.files.len() - 1].name
    }

    pub fn text_of(&self, file: &File) -> &str {
        &self.text[file.range.clone()]
    }

    /// Returns the text at `span`, or `None` if the span is not defined.
    pub fn text_at(&self, span: Span) -> Option<&str> {
        self.text.get(span.to_range()?)
    }

    /// Returns the part of `span` that lies in the file that it starts in.
    pub fn resolve(&self, span: Span) -> FileSpan {
        let range = span.to_range().unwrap_or(0..0);
        let starts_before = |file: &File| file.range.start <= range.start;
        let file = self.files.iter().rposition(starts_before).unwrap_or(0);
        let whole = &self.files[file].range;
        let in_file = |offset: usize| offset.min(whole.end) - whole.start;
        FileSpan {
            file,
            range: in_file(range.start)..in_file(range.end),
        }
    }

    /// Returns the file, line and column at which `span` starts.
    pub fn locate(&self, span: Span) -> Location {
        let span = self.resolve(span);
        let file = &self.files[span.file];
        let before = self.text_of(file).get(..span.range.start).unwrap_or("");
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        Location {
            file: file.name.clone(),
            line: before.matches('\n').count() as u32 + 1,
            column: before[line_start..].chars().count() as u32 + 1,
        }
    }

    /// Returns the span of the name in `fn name`, since naga keeps no span for an entry point.
    pub fn function_span(&self, name: &str) -> Span {
        let code = blank_comments(&self.text);
        let is_declaration = |&start: &usize| {
            let before = code[..start].trim_end();
            let after = code[start + name.len()..].trim_start();
            before.ends_with("fn") && after.starts_with('(')
        };
        let mut occurrences = code.match_indices(name).map(|(start, _)| start);
        let start = occurrences.find(is_declaration).unwrap_or(0);
        Span::from(start..start + name.len())
    }

    /// Returns the text for naga, which has subgroups always on and rejects `enable subgroups;`.
    /// Every offset stays where it was.
    pub fn for_naga(&self) -> String {
        let mut text = self.text.clone();
        let mut start = 0;
        for statement in blank_comments(&self.text).split_inclusive(';') {
            let end = start + statement.len();
            if let Some(mut replacement) = without_subgroups(statement) {
                replacement.push_str(&" ".repeat(statement.len() - replacement.len()));
                text.replace_range(start..end, &replacement);
            }
            start = end;
        }
        text
    }
}

/// If `statement` is an `enable` directive that names `subgroups`, returns the directive without
/// that name. The result is never longer.
fn without_subgroups(statement: &str) -> Option<String> {
    let list = statement.trim_start().strip_prefix("enable")?;
    let list = list.strip_suffix(';')?;
    let mut names: Vec<&str> = list.split(',').map(str::trim).collect();
    if !list.starts_with(char::is_whitespace) || !names.contains(&"subgroups") {
        return None;
    }
    names.retain(|&name| name != "subgroups" && !name.is_empty());
    if names.is_empty() {
        return Some(String::new());
    }
    Some(format!("enable {};", names.join(",")))
}

/// Returns `text` with each byte of each comment turned into a space.
pub fn blank_comments(text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    let mut rest = text;
    // WGSL's block comments nest.
    let mut depth = 0usize;
    while let Some(next) = rest.chars().next() {
        let blanked_bytes = if rest.starts_with("/*") {
            depth += 1;
            "/*".len()
        } else if depth > 0 && rest.starts_with("*/") {
            depth -= 1;
            "*/".len()
        } else if depth > 0 {
            next.len_utf8()
        } else if rest.starts_with("//") {
            rest.find(is_line_break).unwrap_or(rest.len())
        } else {
            code.push(next);
            rest = &rest[next.len_utf8()..];
            continue;
        };
        code.extend(std::iter::repeat_n(' ', blanked_bytes));
        rest = &rest[blanked_bytes..];
    }
    code
}

/// Returns whether WGSL ends a line at this character.
fn is_line_break(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}
