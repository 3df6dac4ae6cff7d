//! Writes linked declarations in their authors' own text, with the names that the linker resolved.
//!
//! The `wesl` crate prints a declaration with the same words in the same order, but with each path
//! replaced by one mangled name. So setting the two side by side shows what each of the author's
//! names refers to. A declaration keeps its author's name wherever that captures nothing, so that
//! launches and findings can use it. Otherwise its module's name comes before it.

use super::mapped::Mapped;
use super::tokens::{Tokens, is_number, is_word};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub struct Declaration<'a> {
    /// The text of its module, and its bytes in that.
    pub source: &'a Mapped,
    pub range: Range<usize>,
    /// The declaration as the linker prints it.
    pub printed: String,
    pub mangled: String,
    /// The name that its author gave it, and the last part of its module's.
    pub name: &'a str,
    pub module: &'a str,
}

/// A name, a whole path or a number.
struct Word {
    text: String,
    range: Range<usize>,
    /// Whether it names a member or an attribute, which no declaration can capture.
    is_member: bool,
    /// Whether it is called or takes a template, as what WGSL predeclares mostly does.
    is_applied: bool,
}

/// A declaration's text, and for each of its words the linker's.
struct Aligned {
    text: Mapped,
    words: Vec<(Word, String)>,
}

fn words_of(text: &str) -> Vec<Word> {
    let tokens = Tokens::new(text);
    let mut words = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        let start = at;
        while tokens.text(at + 1) == "::" {
            at += 2;
        }
        at += 1;
        let token = tokens.text(start);
        // The linker prints `default` as `case default`.
        if is_word(token) && token != "case" || is_number(token) {
            let range = tokens.span(start..at);
            words.push(Word {
                text: text[range.clone()].into(),
                range,
                is_member: matches!(tokens.before(start), "." | "@"),
                is_applied: matches!(tokens.text(at), "(" | "<"),
            });
        }
    }
    words
}

impl Aligned {
    fn new(declaration: &Declaration, mangled: &HashMap<&str, usize>) -> Self {
        let mut text = Mapped::new(0);
        text.copy(declaration.source, declaration.range.clone());
        let mut own = words_of(&text.text);
        let printed = words_of(&declaration.printed);
        let is_alike = |(own, printed): (&Word, &Word)| {
            own.text == printed.text
                || mangled.contains_key(printed.text.as_str()) && is_word(&own.text)
                || is_number(&own.text) && is_number(&printed.text)
        };
        if own.len() != printed.len() || !own.iter().zip(&printed).all(is_alike) {
            // Then the linker's text must do, and all that is known is the declaration's place.
            let start = declaration.range.start;
            text = Mapped::new(0);
            text.push(
                &declaration.printed,
                declaration.source.place_of(start..start),
            );
            own = words_of(&declaration.printed);
        }
        let words = own
            .into_iter()
            .zip(printed.into_iter().map(|word| word.text))
            .collect();
        Self { text, words }
    }
}

/// Returns the positions of the declarations whose own names would capture another use, or be
/// captured by a local name.
fn clashing(
    declarations: &[Declaration],
    aligned: &[Aligned],
    mangled: &HashMap<&str, usize>,
) -> HashSet<usize> {
    let mut clashing = HashSet::new();
    let mut predeclared = HashSet::new();
    for one in aligned {
        let is_other = |(word, linked): &&(Word, String)| {
            !word.is_member && !mangled.contains_key(linked.as_str())
        };
        let others = Vec::from_iter(one.words.iter().filter(is_other).map(|(word, _)| word));
        predeclared.extend(
            others
                .iter()
                .filter(|word| word.is_applied)
                .map(|word| word.text.as_str()),
        );
        let other_names: HashSet<&str> = others.iter().map(|word| word.text.as_str()).collect();
        for (word, linked) in &one.words {
            if let Some(&at) = mangled.get(linked.as_str())
                && word.text != declarations[at].name
                && other_names.contains(declarations[at].name)
            {
                clashing.insert(at);
            }
        }
    }
    // The shader's own declarations come first, and so have first claim to a name.
    let mut taken = HashSet::new();
    for (at, declaration) in declarations.iter().enumerate() {
        if clashing.contains(&at)
            || predeclared.contains(declaration.name)
            || !taken.insert(declaration.name)
        {
            clashing.insert(at);
        }
    }
    clashing
}

/// Appends the declarations to `output`.
pub fn write(declarations: &[Declaration], output: &mut Mapped) {
    let positions = declarations.iter().enumerate();
    let mangled =
        HashMap::from_iter(positions.map(|(at, declaration)| (declaration.mangled.as_str(), at)));
    let aligned = Vec::from_iter(
        declarations
            .iter()
            .map(|declaration| Aligned::new(declaration, &mangled)),
    );
    let clashing = clashing(declarations, &aligned, &mangled);

    let all_words = aligned.iter().flat_map(|one| &one.words);
    let mut taken: HashSet<String> = all_words.map(|(word, _)| word.text.clone()).collect();
    let mut names = Vec::new();
    for (at, Declaration { name, module, .. }) in declarations.iter().enumerate() {
        let mut name = name.to_string();
        if clashing.contains(&at) {
            let module = module.replace(|next: char| !next.is_alphanumeric(), "_");
            name = format!(
                "{}_{name}",
                module.trim_start_matches(|first: char| !first.is_alphabetic())
            );
            while !taken.insert(name.clone()) {
                name.push('_');
            }
        }
        names.push(name);
    }

    for Aligned { text, words } in &aligned {
        let mut copied = 0;
        for (word, linked) in words {
            if let Some(&at) = mangled.get(linked.as_str())
                && names[at] != word.text
            {
                output.copy(text, copied..word.range.start);
                output.push(&names[at], text.place_of(word.range.clone()));
                copied = word.range.end;
            }
        }
        output.copy(text, copied..text.text.len());
        output.push_glue("\n");
    }
}
