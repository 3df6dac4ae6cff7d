//! Splits text into words, numbers and punctuation. This is all that the preprocessor knows of
//! WGSL's syntax, so it passes on whatever naga may accept.

use std::ops::Range;
use wgsure_check::internal::blank_comments;

/// The punctuation of two characters that the preprocessor tells apart from its halves.
const PAIRS: [&str; 7] = ["::", "&&", "||", "==", "!=", "<=", "->"];

pub struct Tokens {
    /// The text with its comments blanked.
    code: String,
    ranges: Vec<Range<usize>>,
}

pub fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| is_in_word(first) && !first.is_ascii_digit())
}

pub fn is_number(token: &str) -> bool {
    token
        .trim_start_matches('.')
        .starts_with(|first: char| first.is_ascii_digit())
}

/// Returns the length of the number with which `text` starts, such as `1.5e-3f`.
fn number_length(text: &str) -> usize {
    let is_hex = text.starts_with("0x") || text.starts_with("0X");
    let exponents = if is_hex { ['p', 'P'] } else { ['e', 'E'] };
    let mut previous = ' ';
    let end = text.find(|next: char| {
        let is_sign = matches!(next, '+' | '-') && exponents.contains(&previous);
        previous = next;
        !is_in_word(next) && next != '.' && !is_sign
    });
    end.unwrap_or(text.len())
}

impl Tokens {
    pub fn new(text: &str) -> Self {
        let code = blank_comments(text);
        let mut ranges = Vec::new();
        let mut rest = code.trim_start();
        while let Some(first) = rest.chars().next() {
            let starts_with_fraction =
                first == '.' && rest[1..].starts_with(|next: char| next.is_ascii_digit());
            let length = if first.is_ascii_digit() || starts_with_fraction {
                number_length(rest)
            } else if is_in_word(first) {
                rest.find(|next| !is_in_word(next)).unwrap_or(rest.len())
            } else if PAIRS.iter().any(|pair| rest.starts_with(pair)) {
                2
            } else {
                first.len_utf8()
            };
            let start = code.len() - rest.len();
            ranges.push(start..start + length);
            rest = rest[length..].trim_start();
        }
        Self { code, ranges }
    }

    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    /// Returns a token. Past the last one, it is empty.
    pub fn text(&self, at: usize) -> &str {
        &self.code[self.range(at)]
    }

    pub fn range(&self, at: usize) -> Range<usize> {
        let end = self.code.len();
        self.ranges.get(at).cloned().unwrap_or(end..end)
    }

    pub fn start(&self, at: usize) -> usize {
        self.range(at).start
    }

    /// Returns the token before the one at `at`, which is empty if there is none.
    pub fn before(&self, at: usize) -> &str {
        at.checked_sub(1).map_or("", |before| self.text(before))
    }

    /// Returns the bytes that some tokens cover. There must be at least one.
    pub fn span(&self, tokens: Range<usize>) -> Range<usize> {
        self.start(tokens.start)..self.range(tokens.end - 1).end
    }

    /// Returns the position after the token at `at`, or after its closing bracket if it opens one.
    pub fn after(&self, at: usize) -> usize {
        let mut depth = 0usize;
        for next in at..self.len() {
            match self.text(next) {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 {
                return next + 1;
            }
        }
        self.len()
    }

    /// Returns the position of the first of `wanted` from `at` on, outside any brackets that open
    /// there. It stops at a bracket that closes an earlier one, and at the end.
    pub fn find(&self, mut at: usize, wanted: &[&str]) -> usize {
        while at < self.len()
            && !wanted.contains(&self.text(at))
            && !matches!(self.text(at), ")" | "]" | "}")
        {
            at = self.after(at);
        }
        at
    }
}
