//! How large a shader's constants and structs are when written out, judged from its words alone.
//!
//! Thirty declarations that each hold the one before twice come to a billion scalars.

use rustc_hash::{FxHashMap, FxHashSet};

/// The text that defines each name of the module.
type Definitions<'a> = FxHashMap<&'a str, &'a str>;

pub struct Sizes<'a> {
    /// A bound on the scalars of each constant.
    pub constants: FxHashMap<&'a str, u64>,
    /// The most members that a struct has, with those of the structs within it.
    pub largest_struct: u64,
}

/// Names and numbers. Outside ASCII, whatever is not blank to WGSL is taken for part of a name.
pub fn words(code: &str) -> impl Iterator<Item = &str> {
    let is_blank = |c: char| {
        matches!(
            c,
            '\u{85}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}'
        )
    };
    let parts_words =
        move |c: char| is_blank(c) || c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_';
    code.split(parts_words).filter(|word| !word.is_empty())
}

impl<'a> Sizes<'a> {
    /// `code` has no comments.
    pub fn of(code: &'a str) -> Self {
        let mut module_constants = Definitions::default();
        let mut local_constants = Vec::new();
        let mut types = Definitions::default();
        let mut depth = 0usize;
        let mut pieces = code.split_inclusive([';', '{', '}']).peekable();
        while let Some(piece) = pieces.next() {
            let mut words = words(piece);
            let value = piece.split_once('=').map_or("", |(_, value)| value);
            match (words.next(), words.next()) {
                (Some("const"), Some(name)) if depth > 0 => local_constants.push((name, value)),
                (Some("const"), Some(name)) => drop(module_constants.insert(name, value)),
                (Some("alias"), Some(name)) => drop(types.insert(name, value)),
                (Some("struct"), Some(name)) => {
                    drop(types.insert(name, pieces.peek().unwrap_or(&"")))
                }
                _ => {}
            }
            depth = (depth + usize::from(piece.ends_with('{')))
                .saturating_sub(usize::from(piece.ends_with('}')));
        }

        // Only a constructor makes a value that is larger than the largest in it.
        let constructs =
            |value: &str| words(value).any(|word| word == "array" || types.contains_key(word));
        let mut constants = written_out(&module_constants, constructs);
        // A function's constant comes after those in it, and may shadow one of them.
        for (name, value) in local_constants {
            let size = size_of(value, constructs(value), &constants);
            let known = constants.entry(name).or_default();
            *known = size.max(*known);
        }
        Self {
            constants,
            largest_struct: written_out(&types, |_| true)
                .into_values()
                .max()
                .unwrap_or(0),
        }
    }
}

/// The sum of the parts of a composite, and else the largest of them.
fn size_of(text: &str, is_composite: bool, sizes: &FxHashMap<&str, u64>) -> u64 {
    let parts = words(text).filter_map(|word| sizes.get(word).copied());
    if is_composite {
        parts.fold(1 + text.matches(',').count() as u64, u64::saturating_add)
    } else {
        parts.max().unwrap_or(1)
    }
}

fn written_out<'a>(
    definitions: &Definitions<'a>,
    is_composite: impl Fn(&str) -> bool,
) -> FxHashMap<&'a str, u64> {
    // A name may be declared after its use, so each is sized once those in it have been. The stack is explicit
    // because their chain may be as long as the file.
    let mut sizes = FxHashMap::default();
    let mut entered = FxHashSet::default();
    let mut pending = Vec::from_iter(definitions.keys().copied());
    while let Some(&name) = pending.last() {
        let text = definitions[name];
        if entered.insert(name) {
            pending.extend(
                words(text)
                    .filter(|word| definitions.contains_key(word) && !entered.contains(word)),
            );
            continue;
        }
        pending.pop();
        if !sizes.contains_key(name) {
            sizes.insert(name, size_of(text, is_composite(text), &sizes));
        }
    }
    sizes
}
