//! Estimates how large a shader's constants and structs are when written out, from its words alone.
//!
//! Thirty declarations that each hold the one before twice come to a billion scalars.

use rustc_hash::{FxHashMap, FxHashSet};

/// The characters outside ASCII that WGSL takes for blanks.
const WIDE_BLANKS: [char; 5] = ['\u{85}', '\u{200e}', '\u{200f}', '\u{2028}', '\u{2029}'];

/// The text that defines each name.
type Definitions<'a> = FxHashMap<&'a str, &'a str>;
/// The size of what each name stands for.
type SizeTable<'a> = FxHashMap<&'a str, u64>;

pub struct Sizes<'a> {
    /// A bound on the scalars of each constant.
    pub constants: SizeTable<'a>,
    /// The most members that a struct has, with those of the structs within it.
    pub largest_struct: u64,
}

/// Splits code after each semicolon and each brace.
pub fn pieces(code: &str) -> impl Iterator<Item = &str> {
    code.split_inclusive([';', '{', '}'])
}

/// Returns the number of braces that are open after one of the [`pieces`].
pub fn depth_after(piece: &str, depth: usize) -> usize {
    if piece.ends_with('{') {
        depth + 1
    } else if piece.ends_with('}') {
        depth.saturating_sub(1)
    } else {
        depth
    }
}

/// Returns the names and numbers of `code`. Outside ASCII, whatever is not blank to WGSL is taken
/// for part of a name.
pub fn words(code: &str) -> impl Iterator<Item = &str> {
    let separates_words = |character: char| {
        if character.is_ascii() {
            !character.is_ascii_alphanumeric() && character != '_'
        } else {
            WIDE_BLANKS.contains(&character)
        }
    };
    code.split(separates_words).filter(|word| !word.is_empty())
}

/// A constant that is declared in a function.
struct LocalConstant<'a> {
    name: &'a str,
    value: &'a str,
}

/// The declarations of a shader that can make a value large.
#[derive(Default)]
struct Declarations<'a> {
    module_constants: Definitions<'a>,
    /// These are in the order of the text.
    local_constants: Vec<LocalConstant<'a>>,
    /// The structs and the aliases.
    types: Definitions<'a>,
}

impl<'a> Declarations<'a> {
    fn of(code: &'a str) -> Self {
        let mut found = Self::default();
        let mut depth = 0;
        let mut pieces = pieces(code).peekable();
        while let Some(piece) = pieces.next() {
            let mut words = words(piece);
            let (_, value) = piece.split_once('=').unwrap_or_default();
            match (words.next(), words.next()) {
                (Some("const"), Some(name)) if depth > 0 => {
                    found.local_constants.push(LocalConstant { name, value });
                }
                (Some("const"), Some(name)) => {
                    found.module_constants.insert(name, value);
                }
                (Some("alias"), Some(name)) => {
                    found.types.insert(name, value);
                }
                (Some("struct"), Some(name)) => {
                    let members = pieces.peek().copied().unwrap_or_default();
                    found.types.insert(name, members);
                }
                _ => {}
            }
            depth = depth_after(piece, depth);
        }
        found
    }

    /// Returns whether `value` may call a constructor. Only a constructor makes a value that is
    /// larger than its largest operand.
    fn constructs(&self, value: &str) -> bool {
        words(value).any(|word| word == "array" || self.types.contains_key(word))
    }
}

impl<'a> Sizes<'a> {
    /// Measures `code`, which has no comments.
    pub fn of(code: &'a str) -> Self {
        let declarations = Declarations::of(code);
        let constructs = |value: &str| declarations.constructs(value);
        let mut constants = expanded_sizes(&declarations.module_constants, constructs);
        // A function's constant comes after those that it uses, and may shadow one of them.
        for &LocalConstant { name, value } in &declarations.local_constants {
            let size = expanded_size(value, constructs(value), &constants);
            let known = constants.entry(name).or_default();
            *known = size.max(*known);
        }
        let type_sizes = expanded_sizes(&declarations.types, |_| true);
        Self {
            constants,
            largest_struct: type_sizes.into_values().max().unwrap_or(0),
        }
    }
}

/// Returns the sum of the parts of a composite, and the largest part of anything else.
fn expanded_size(text: &str, is_composite: bool, sizes: &SizeTable) -> u64 {
    let named_parts = words(text).filter_map(|word| sizes.get(word).copied());
    if is_composite {
        let listed_parts = 1 + text.matches(',').count() as u64;
        named_parts.fold(listed_parts, u64::saturating_add)
    } else {
        named_parts.max().unwrap_or(1)
    }
}

/// Sizes every definition. A name may be declared after its use, so this is a depth-first search
/// that sizes each name after those in its definition. The stack is explicit, because a chain of
/// names may be as long as the file.
fn expanded_sizes<'a>(
    definitions: &Definitions<'a>,
    is_composite: impl Fn(&str) -> bool,
) -> SizeTable<'a> {
    let mut sizes = SizeTable::default();
    let mut entered = FxHashSet::default();
    let mut stack = Vec::from_iter(definitions.keys().copied());
    while let Some(&name) = stack.last() {
        let text = definitions[name];
        if entered.insert(name) {
            let is_pending =
                |word: &&str| definitions.contains_key(word) && !entered.contains(word);
            stack.extend(words(text).filter(is_pending));
            continue;
        }
        stack.pop();
        if !sizes.contains_key(name) {
            sizes.insert(name, expanded_size(text, is_composite(text), &sizes));
        }
    }
    sizes
}
