//! Estimates the work of naga's front end, which cannot be stopped once it has started.
//!
//! Most of it grows with the text. But naga goes over a function's expressions again for each new one, copies a
//! constant array whole wherever it folds an expression with one in it, and walks a struct's members at each load.

use super::Excess;
use super::sizes::{Sizes, words};
use rustc_hash::FxHashSet;

/// With the least that the proof gets, this is still answered within seconds.
const MAX_WORK: u64 = 1_600_000_000;
/// The work for one word or operator, and for one element of a constant that is copied.
const TOKEN_WORK: u64 = 1_500;
const COPY_WORK: u64 = 1_200;
/// For each token of a function, naga passes this many of its expressions in a unit of work.
const EXPRESSIONS_A_UNIT: u64 = 2;
/// The work for each member of the largest struct, for each token.
const MEMBER_WORK: u64 = 2;

/// A function, or all that lies outside the functions.
#[derive(Default)]
struct Scope {
    tokens: u64,
    copied_elements: u64,
}

impl Scope {
    fn work(&self, largest_struct: u64) -> u64 {
        let rescans = self.tokens.saturating_add(self.copied_elements) / EXPRESSIONS_A_UNIT;
        let for_each_token = TOKEN_WORK
            .saturating_add(rescans)
            .saturating_add(largest_struct.saturating_mul(MEMBER_WORK));
        self.tokens
            .saturating_mul(for_each_token)
            .saturating_add(self.copied_elements.saturating_mul(COPY_WORK))
    }
}

/// The work, unless it is too much. `code` has no comments.
pub fn work(code: &str) -> Result<u64, Excess> {
    let sizes = Sizes::of(code);
    let mut module = Scope::default();
    let mut block = Scope::default();
    let mut in_closed_blocks = 0u64;
    let mut depth = 0usize;
    let mut mentioned = FxHashSet::default();
    let mut total = 0;
    let mut at = 0;
    for piece in code.split_inclusive([';', '{', '}']) {
        // A function's heading counts with its body.
        let scope = if depth == 0 && !piece.ends_with('{') {
            &mut module
        } else {
            &mut block
        };
        scope.tokens += piece
            .bytes()
            .filter(|byte| b"+-*/%&|^<>=!~".contains(byte))
            .count() as u64;
        for word in words(piece) {
            scope.tokens += 1;
            // One mention of a constant is its declaration.
            if let Some(&size) = sizes
                .constants
                .get(word)
                .filter(|&&size| size > 1 && !mentioned.insert(word))
            {
                scope.copied_elements = scope.copied_elements.saturating_add(size);
            }
        }
        let [of_module, of_block] = [&module, &block].map(|scope| scope.work(sizes.largest_struct));
        total = in_closed_blocks
            .saturating_add(of_module)
            .saturating_add(of_block);
        if total > MAX_WORK {
            let limit = "the shader's functions, constant arrays or nested structs are too large to be read in time";
            return Err(Excess {
                at: at + piece.len() - piece.trim_start().len(),
                limit: limit.into(),
            });
        }
        at += piece.len();
        if piece.ends_with('{') {
            depth += 1;
        } else if piece.ends_with('}') {
            depth = depth.saturating_sub(1);
        }
        if depth == 0 {
            in_closed_blocks += of_block;
            block = Scope::default();
        }
    }
    Ok(total)
}
