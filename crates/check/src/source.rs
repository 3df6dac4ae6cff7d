//! The one text that naga parses, with a way back from an offset to the author's file and line.

use crate::Location;
use naga::Span;
use std::ops::Range;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of a shader, and the files that it was made from. Every span is an offset into it.
#[derive(Debug)]
pub struct Source {
    pub text: String,
    /// There is at least one.
    pub files: Vec<File>,
    /// The place among them of the file that holds the entry points.
    pub main_file: usize,
    /// Where each stretch of `text` comes from, in order. Each lasts until the next starts.
    pub origins: Vec<Origin>,
    /// Whether an invalid shader gives [`Error::InvalidAt`](crate::Error::InvalidAt).
    pub locates_errors: bool,
}

/// A file as its author wrote it.
#[derive(Clone, Debug)]
pub struct File {
    /// What diagnostics call it.
    pub name: String,
    /// Its contents, without a byte-order mark.
    pub text: String,
}

/// The place in a file that a stretch of the checked text was copied from, or stands for.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The offset at which the stretch starts.
    pub start: usize,
    /// The stretch is a copy of this place if their lengths are equal.
    pub place: FileSpan,
}

/// A span within one file.
#[derive(Clone, Debug)]
pub struct FileSpan {
    /// The position of the file among those that the text was made from.
    pub file: usize,
    /// The bytes, counted from the start of that file.
    pub range: Range<usize>,
}

impl File {
    /// Returns the line and the column of a byte offset.
    pub fn locate(&self, offset: usize) -> Location {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        Location {
            file: self.name.clone(),
            line: before.matches('\n').count() as u32 + 1,
            column: before[line_start..].chars().count() as u32 + 1,
        }
    }
}

impl Origin {
    /// Returns the place that `span` comes from, as far as it lies in the file that it starts in.
    /// `origins` must not be empty.
    pub fn resolve(origins: &[Self], span: Range<usize>) -> FileSpan {
        let origin_of = |offset: usize| {
            let after = origins.partition_point(|origin| origin.start <= offset);
            after.saturating_sub(1)
        };
        let first = &origins[origin_of(span.start)];
        let start = first.offset_in_file(span.start);
        let last_at = origin_of(span.end.saturating_sub(1).max(span.start));
        let last = &origins[last_at];
        // What stands for a name may be shorter than the name.
        let ends_with_last = origins
            .get(last_at + 1)
            .is_some_and(|next| next.start == span.end);
        let mut end = last.offset_in_file(span.end);
        if ends_with_last && !span.is_empty() {
            end = last.place.range.end;
        }
        if last.place.file != first.place.file || end < start {
            end = first.place.range.end;
        }
        FileSpan {
            file: first.place.file,
            range: start..end,
        }
    }

    fn offset_in_file(&self, offset: usize) -> usize {
        let range = &self.place.range;
        range
            .end
            .min(range.start + offset.saturating_sub(self.start))
    }
}

impl Source {
    /// Joins `(name, text)` files in order. By convention, the last holds the entry points.
    pub fn join(files: &[(&str, &str)]) -> Self {
        let mut source = Self {
            text: String::new(),
            files: Vec::new(),
            main_file: files.len().saturating_sub(1),
            origins: Vec::new(),
            locates_errors: false,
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
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        self.origins.push(Origin {
            start: self.text.len(),
            place: FileSpan {
                file: self.files.len(),
                range: 0..text.len(),
            },
        });
        self.files.push(File {
            name: name.into(),
            text: text.into(),
        });
        self.text.push_str(text);
        self.text.push('\n');
    }

    /// Returns the name of the file that holds the entry points.
    pub fn name(&self) -> &str {
        &self.files[self.main_file].name
    }

    /// Returns the text at `span`, or `None` if the span is not defined.
    pub fn text_at(&self, span: Span) -> Option<&str> {
        self.text.get(span.to_range()?)
    }

    /// Returns the place that `span` comes from.
    pub fn resolve(&self, span: Span) -> FileSpan {
        let FileSpan { file, range } =
            Origin::resolve(&self.origins, span.to_range().unwrap_or(0..0));
        let text = &self.files[file].text;
        FileSpan {
            file,
            range: text.floor_char_boundary(range.start)..text.floor_char_boundary(range.end),
        }
    }

    /// Returns the file, line and column at which `span` starts.
    pub fn locate(&self, span: Span) -> Location {
        let span = self.resolve(span);
        self.files[span.file].locate(span.range.start)
    }

    /// Returns the file, line and column that follow `span`.
    pub fn locate_end(&self, span: Span) -> Location {
        let span = self.resolve(span);
        self.files[span.file].locate(span.range.end)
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
