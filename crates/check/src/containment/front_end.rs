//! Estimates the work of naga's front end, which cannot be stopped once it has started.
//!
//! Most of that work grows with the text. But naga goes over a function's expressions again for
//! each new one, copies a whole constant array wherever it folds an expression that holds one, and
//! walks a struct's members at each load.

use super::Excess;
use super::sizes::{Sizes, depth_after, pieces, words};
use rustc_hash::FxHashSet;

/// A shader at this limit is still answered within seconds, with the least work that a proof gets.
const MAX_WORK: u64 = 1_600_000_000;
/// The work for one word or operator.
const TOKEN_WORK: u64 = 1_500;
/// The work for one element of a constant that is copied.
const COPY_WORK: u64 = 1_200;
/// For each token of a function, naga passes this many of its expressions in a unit of work.
const EXPRESSIONS_A_UNIT: u64 = 2;
/// The work for each member of the largest struct, for each token.
const MEMBER_WORK: u64 = 2;

const OPERATORS: &[u8] = b"+-*/%&|^<>=!~";

/// The size of one function or struct, or of all that lies outside those.
#[derive(Default)]
struct Scope {
    tokens: u64,
    copied_elements: u64,
}

impl Scope {
    /// Counts a piece of text. `mentioned` holds the composite constants that were named before.
    fn count<'a>(&mut self, piece: &'a str, sizes: &Sizes, mentioned: &mut FxHashSet<&'a str>) {
        let operators = piece.bytes().filter(|byte| OPERATORS.contains(byte));
        self.tokens += operators.count() as u64;
        for word in words(piece) {
            self.tokens += 1;
            if let Some(&size) = sizes.constants.get(word)
                && size > 1
            {
                // One mention of a constant is its declaration, which copies nothing.
                let is_first_mention = mentioned.insert(word);
                if !is_first_mention {
                    self.copied_elements = self.copied_elements.saturating_add(size);
                }
            }
        }
    }

    fn work(&self, largest_struct: u64) -> u64 {
        let rescan_work = self.tokens.saturating_add(self.copied_elements) / EXPRESSIONS_A_UNIT;
        let for_each_token = TOKEN_WORK
            .saturating_add(rescan_work)
            .saturating_add(largest_struct.saturating_mul(MEMBER_WORK));
        self.tokens
            .saturating_mul(for_each_token)
            .saturating_add(self.copied_elements.saturating_mul(COPY_WORK))
    }
}

/// Returns the work of parsing `code`, unless it is too much. `code` has no comments.
pub fn work(code: &str) -> Result<u64, Excess> {
    let sizes = Sizes::of(code);
    let mut module = Scope::default();
    let mut block = Scope::default();
    let mut closed_blocks_work = 0u64;
    let mut mentioned = FxHashSet::default();
    let mut depth = 0;
    let mut offset = 0;
    let mut total = 0;
    for piece in pieces(code) {
        // A function's heading counts with its body.
        if depth == 0 && !piece.ends_with('{') {
            module.count(piece, &sizes, &mut mentioned);
        } else {
            block.count(piece, &sizes, &mut mentioned);
        }
        let block_work = block.work(sizes.largest_struct);
        total = closed_blocks_work
            .saturating_add(module.work(sizes.largest_struct))
            .saturating_add(block_work);
        if total > MAX_WORK {
            let leading_blanks = piece.len() - piece.trim_start().len();
            let limit = "the shader's functions, constant arrays or nested structs are too large \
                         to be read in time";
            return Err(Excess {
                at: offset + leading_blanks,
                limit: limit.into(),
            });
        }
        offset += piece.len();
        depth = depth_after(piece, depth);
        if depth == 0 {
            closed_blocks_work += block_work;
            block = Scope::default();
        }
    }
    Ok(total)
}
