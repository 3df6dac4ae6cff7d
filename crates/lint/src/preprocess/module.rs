//! Brings one module into the form that the `wesl` crate is given.
//!
//! Imports are moved to the top, and `enable` lines are set aside. Every path is made to start at
//! one root, under which each package is a folder. The crate would otherwise take a package that two
//! others import for two packages, and link each of its declarations twice.

use super::mapped::Mapped;
use super::packages::Packages;
use super::tokens::{Tokens, is_word};
use std::collections::HashSet;
use std::ops::Range;

const DIRECTIVES: [&str; 3] = ["enable", "requires", "diagnostic"];
/// The words before a declaration that say who may import or replace it. They change no behaviour.
const MODIFIERS: [&str; 3] = ["public", "private", "virtual"];
/// The most tokens between two separators, and the deepest brackets, which bound the crate's recursion.
const MAX_RUN: usize = 8_000;
const MAX_NESTING: usize = 256;

pub struct Module {
    pub text: Mapped,
    pub directives: Vec<Mapped>,
}

/// The tokens of the statements at the top level of a module that are no declarations.
#[derive(Default)]
pub struct Outline {
    pub imports: Vec<Range<usize>>,
    directives: Vec<Range<usize>>,
    modifiers: Vec<Range<usize>>,
}

impl Outline {
    pub fn of(tokens: &Tokens) -> Self {
        let mut outline = Self::default();
        let mut at = 0;
        while at < tokens.len() {
            let token = tokens.text(at);
            let starts_statement = matches!(tokens.before(at), "" | ";" | "}");
            let is_published =
                token == "@" && tokens.text(at + 1) == "publish" || token == "public";
            let keyword = at
                + if token == "@" {
                    2
                } else {
                    usize::from(is_published)
                };
            let mut end = tokens.after(at);
            if starts_statement
                && tokens.text(keyword) == "import"
                && (is_published || keyword == at)
            {
                end = (tokens.find(at, &[";"]) + 1).min(tokens.len());
                outline.imports.push(at..end);
            } else if starts_statement && DIRECTIVES.contains(&token) {
                end = (tokens.find(at, &[";"]) + 1).min(tokens.len());
                outline.directives.push(at..end);
            } else if MODIFIERS.contains(&token)
                && tokens.before(at) != "<"
                && is_word(tokens.text(at + 1))
            {
                outline.modifiers.push(at..end);
            }
            at = end;
        }
        outline
    }
}

/// Returns the offset at which a module nests too deeply for the `wesl` crate, if it does.
pub fn too_deep_at(tokens: &Tokens) -> Option<usize> {
    let mut depth = 0usize;
    let mut run = 0;
    let at = (0..tokens.len()).find(|&at| {
        match tokens.text(at) {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            ";" | "," => run = 0,
            _ => run += 1,
        }
        depth > MAX_NESTING || run > MAX_RUN
    });
    Some(tokens.start(at?))
}

impl Module {
    /// Rewrites a module of `package`, whose directives and conditions have been applied.
    pub fn new(source: &Mapped, package: &str, packages: &Packages) -> Self {
        let tokens = Tokens::new(&source.text);
        let outline = Outline::of(&tokens);
        let mut imported = HashSet::new();
        for at in outline.imports.iter().cloned().flatten() {
            if is_word(tokens.text(at)) && matches!(tokens.text(at + 1), "," | "}" | ";") {
                imported.insert(tokens.text(at));
            }
        }
        let mut writer = Writer {
            source,
            tokens: &tokens,
            package,
            packages,
            text: Mapped::new(source.origins[0].place.file),
        };
        for import in &outline.imports {
            writer.write_import(import.clone());
        }

        let mut skipped = [
            &outline.imports[..],
            &outline.directives,
            &outline.modifiers,
        ]
        .concat();
        skipped.sort_by_key(|stretch| stretch.start);
        let mut start = 0;
        for stretch in skipped
            .into_iter()
            .chain(std::iter::once(tokens.len()..tokens.len()))
        {
            writer.write_code(start..stretch.start, &imported);
            start = stretch.end;
        }
        let copy_of = |directive: &Range<usize>| {
            let mut text = Mapped::new(source.origins[0].place.file);
            text.copy(source, tokens.span(directive.clone()));
            text
        };
        Self {
            text: writer.text,
            directives: outline.directives.iter().map(copy_of).collect(),
        }
    }
}

struct Writer<'a> {
    source: &'a Mapped,
    tokens: &'a Tokens,
    package: &'a str,
    packages: &'a Packages,
    text: Mapped,
}

impl Writer<'_> {
    /// Writes an import. One that lists several paths at its top becomes one for each.
    fn write_import(&mut self, statement: Range<usize>) {
        let tokens = self.tokens;
        let mut start = statement
            .clone()
            .find(|&at| tokens.text(at) == "import")
            .map_or(statement.end, |at| at + 1);
        let keywords = if start > statement.start + 1 {
            "@publish import "
        } else {
            "import "
        };
        start += usize::from(tokens.text(start) == "{");
        while start < statement.end && !matches!(tokens.text(start), "}" | ";") {
            let end = tokens
                .find(start, &[",", ";"])
                .clamp(start + 1, statement.end);
            self.text.push(
                keywords,
                self.source.place_of(tokens.range(statement.start)),
            );
            self.write_path_start(start);
            self.text.copy(
                self.source,
                tokens.range(start).end..tokens.span(start..end).end,
            );
            self.text.push_glue(";\n");
            start = end + usize::from(tokens.text(end) == ",");
        }
    }

    /// Writes declarations. A path that starts with an imported name stays as it is.
    fn write_code(&mut self, code: Range<usize>, imported: &HashSet<&str>) {
        if code.is_empty() {
            return;
        }
        let tokens = self.tokens;
        let bytes = tokens.span(code.clone());
        let mut copied = bytes.start;
        for at in code {
            let starts_path = tokens.text(at + 1) == "::" && tokens.before(at) != "::";
            if starts_path && !imported.contains(tokens.text(at)) {
                self.text.copy(self.source, copied..tokens.start(at));
                self.write_path_start(at);
                copied = tokens.range(at).end;
            }
        }
        self.text.copy(self.source, copied..bytes.end);
        self.text.push_glue("\n");
    }

    /// Writes the first part of a path, as it is reached from the common root.
    fn write_path_start(&mut self, at: usize) {
        let own = &self.packages.own_name;
        let start = match self.tokens.text(at) {
            "super" => "super".into(),
            "package" => format!("package::{}", self.package),
            name if self.packages.is_own_module(name) => format!("package::{own}::{name}"),
            name => format!("package::{name}"),
        };
        self.text
            .push(&start, self.source.place_of(self.tokens.range(at)));
    }
}
