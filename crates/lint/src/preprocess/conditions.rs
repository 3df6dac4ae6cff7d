//! Applies WESL's `@if`, `@elif` and `@else`.
//!
//! The `wesl` crate has these too, but its release for our Rust lacks conditional blocks, which
//! Bevy uses throughout. Whatever is left out is overwritten with spaces, so every offset stays.

use super::macros::Macros;
use super::predicate;
use super::tokens::Tokens;
use std::collections::HashMap;
use std::ops::Range;

/// The keywords of the statements and declarations that end with a block.
const WITH_BLOCK: [&str; 10] = [
    "fn",
    "struct",
    "if",
    "for",
    "while",
    "loop",
    "switch",
    "continuing",
    "case",
    "default",
];
/// The deepest that brackets may nest in a file with conditions. It bounds the work of finding ends.
const MAX_NESTING: usize = 256;

/// A byte offset, and what is wrong there.
type Problem = (usize, String);

/// The attributes of one declaration, statement, member or parameter.
struct Attributes {
    /// The position of the first token after them.
    end: usize,
    /// The tokens of the one that is a condition.
    condition: Option<Range<usize>>,
}

pub fn apply(text: &mut String, macros: &Macros) -> Result<(), Problem> {
    let tokens = Tokens::new(text);
    let mut left_out = Vec::new();
    // For each bracket that is open, whether commas part the things in it.
    let mut is_list = Vec::new();
    // For the token after each conditional thing, whether any of its chain so far was kept.
    let mut chains = HashMap::new();
    let mut at = 0;
    while at < tokens.len() {
        if tokens.text(at) != "@" {
            match tokens.text(at) {
                "(" | "[" => is_list.push(true),
                "{" => is_list.push(tokens.before(at.saturating_sub(1)) == "struct"),
                ")" | "]" | "}" => _ = is_list.pop(),
                _ => {}
            }
            at += 1;
            continue;
        }
        let Attributes {
            end: body,
            condition,
        } = attributes(&tokens, at);
        let Some(condition) = condition else {
            at = body;
            continue;
        };
        if is_list.len() > MAX_NESTING {
            return Err((
                tokens.start(at),
                format!("brackets nest more than {MAX_NESTING} deep"),
            ));
        }
        let end = if is_list.last() == Some(&true) {
            end_of_list_item(&tokens, body)
        } else {
            end_of_statement(&tokens, body)
        };
        let earlier = was_chain_taken(&tokens, &condition, chains.get(&at).copied())?;
        let is_kept = !earlier && is_true(text, &tokens, &condition, macros)?;
        chains.insert(end, earlier || is_kept);
        if !is_kept {
            left_out.push(at..end);
            at = end;
            continue;
        }
        left_out.push(condition);
        // A conditional block opens no scope.
        if tokens.text(body) == "{" {
            left_out.extend([body..body + 1, end - 1..end]);
        }
        at = body;
    }
    for stretch in left_out {
        let bytes = tokens.span(stretch);
        text.replace_range(bytes.clone(), &" ".repeat(bytes.len()));
    }
    Ok(())
}

fn attributes(tokens: &Tokens, mut at: usize) -> Attributes {
    let mut condition = None;
    while tokens.text(at) == "@" {
        let start = at;
        let name = tokens.text(at + 1);
        at += 2;
        if tokens.text(at) == "(" && name != "else" {
            at = tokens.after(at);
        }
        if matches!(name, "if" | "elif" | "else") && condition.is_none() {
            condition = Some(start..at);
        }
    }
    Attributes { end: at, condition }
}

/// Returns whether something earlier in the chain of this condition was kept. `before` says that of
/// the thing just before it, if that had a condition.
fn was_chain_taken(
    tokens: &Tokens,
    condition: &Range<usize>,
    before: Option<bool>,
) -> Result<bool, Problem> {
    match tokens.text(condition.start + 1) {
        "if" => Ok(false),
        name => before.ok_or_else(|| {
            (
                tokens.start(condition.start),
                format!("this `@{name}` follows no `@if`"),
            )
        }),
    }
}

fn is_true(
    text: &str,
    tokens: &Tokens,
    condition: &Range<usize>,
    macros: &Macros,
) -> Result<bool, Problem> {
    let name = condition.start + 1;
    if tokens.text(name) == "else" {
        return Ok(true);
    }
    let expression = &text[tokens.range(name).end..tokens.span(condition.clone()).end];
    predicate::holds(expression, macros).map_err(|problem| (tokens.start(condition.start), problem))
}

/// Returns the position after a member or a parameter, and after its comma if it has one.
fn end_of_list_item(tokens: &Tokens, mut at: usize) -> usize {
    // A comma between angle brackets belongs to a type.
    let mut templates = 0;
    loop {
        at = tokens.find(at, &[",", "<", ">"]);
        match tokens.text(at) {
            "<" => templates += 1,
            ">" => templates -= 1,
            "," if templates > 0 => {}
            "," => return at + 1,
            _ => return at,
        }
        at += 1;
    }
}

/// Returns the position after a statement, a declaration or a block.
fn end_of_statement(tokens: &Tokens, at: usize) -> usize {
    let keyword = tokens.text(at);
    if keyword != "{" && !WITH_BLOCK.contains(&keyword) {
        let last = tokens.find(at, &[";"]);
        return last + usize::from(tokens.text(last) == ";");
    }
    let mut end = tokens.after(tokens.find(at, &["{"]));
    while keyword == "if" && tokens.text(end) == "else" {
        end = tokens.after(tokens.find(end, &["{"]));
    }
    end + usize::from(keyword == "struct" && tokens.text(end) == ";")
}
