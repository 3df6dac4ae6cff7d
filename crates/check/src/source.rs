//! WGSL files joined into one text, with a way back from an offset to a file and line.

use crate::Location;
use naga::Span;
use std::ops::Range;

#[derive(Debug)]
pub struct Source {
    pub text: String,
    /// Each file's name and its part of `text`.
    pub files: Vec<(String, Range<usize>)>,
}

impl Source {
    pub fn join(files: &[(&str, &str)]) -> Self {
        let mut source = Self {
            text: String::new(),
            files: Vec::new(),
        };
        for (name, text) in if files.is_empty() { &[("", "")] } else { files } {
            let start = source.text.len();
            source.text.push_str(text.trim_start_matches('\u{feff}'));
            source
                .files
                .push((name.to_string(), start..source.text.len()));
            source.text.push('\n');
        }
        source
    }

    /// The last file, which by convention holds the entry points.
    pub fn name(&self) -> &str {
        &self.files[self.files.len() - 1].0
    }

    /// The file that `span` starts in, and the span within that file.
    pub fn resolve(&self, span: Span) -> (usize, Range<usize>) {
        let range = span.to_range().unwrap_or(0..0);
        let file = self
            .files
            .iter()
            .rposition(|(_, part)| part.start <= range.start)
            .unwrap_or(0);
        let part = &self.files[file].1;
        (
            file,
            range.start.min(part.end) - part.start..range.end.min(part.end) - part.start,
        )
    }

    pub fn locate(&self, span: Span) -> Location {
        let (file, range) = self.resolve(span);
        let (name, part) = &self.files[file];
        let before = self.text[part.clone()]
            .get(..range.start)
            .unwrap_or_default();
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        Location {
            file: name.clone(),
            line: before.matches('\n').count() as u32 + 1,
            column: before[line_start..].chars().count() as u32 + 1,
        }
    }

    /// The name in `fn name`, since naga keeps no span for an entry point.
    pub fn function_span(&self, name: &str) -> Span {
        let code = blank_comments(&self.text);
        let declares = |&(at, _): &(usize, &str)| {
            code[..at].trim_end().ends_with("fn")
                && code[at + name.len()..].trim_start().starts_with('(')
        };
        let at = code
            .match_indices(name)
            .find(declares)
            .map_or(0, |(at, _)| at);
        Span::from(at..at + name.len())
    }

    /// The text for naga, which has subgroups always on and rejects `enable subgroups;`.
    /// Every offset stays where it was.
    pub fn for_naga(&self) -> String {
        let mut text = self.text.clone();
        let mut start = 0;
        for directive in blank_comments(&self.text).split_inclusive(';') {
            let list = directive
                .trim_start()
                .strip_prefix("enable")
                .filter(|rest| rest.starts_with(char::is_whitespace));
            let names: Vec<_> = list
                .into_iter()
                .flat_map(|list| list.trim_end_matches(';').split(','))
                .map(str::trim)
                .collect();
            if names.contains(&"subgroups") && directive.ends_with(';') {
                let others: Vec<_> = names
                    .into_iter()
                    .filter(|&name| name != "subgroups" && !name.is_empty())
                    .collect();
                let kept = if others.is_empty() {
                    String::new()
                } else {
                    format!("enable {};", others.join(","))
                };
                let padded = kept.clone() + &" ".repeat(directive.len() - kept.len());
                text.replace_range(start..start + directive.len(), &padded);
            }
            start += directive.len();
        }
        text
    }
}

/// `text` with each byte of each comment turned into a space.
pub fn blank_comments(text: &str) -> String {
    let is_line_break = |c: char| matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut code = String::with_capacity(text.len());
    let (mut rest, mut depth) = (text, 0usize);
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        if rest.starts_with("/*") {
            (depth, length) = (depth + 1, 2);
        } else if depth > 0 && rest.starts_with("*/") {
            (depth, length) = (depth - 1, 2);
        } else if depth == 0 && rest.starts_with("//") {
            length = rest.find(is_line_break).unwrap_or(rest.len());
        } else if depth == 0 {
            code.push(next);
            rest = &rest[length..];
            continue;
        }
        code.extend(std::iter::repeat_n(' ', length));
        rest = &rest[length..];
    }
    code
}
