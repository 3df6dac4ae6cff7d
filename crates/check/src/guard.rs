//! Keeps a hostile or huge shader from taking the caller down.

use crate::source::blank_comments;

pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// naga limits brackets, but recurses once for each link of an operator or `else if` chain.
const MAX_CHAIN: usize = 1_000;
/// Only reserved: pages are committed as they are touched.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on a stack that the limits on nesting cannot exhaust. `None` if it panicked.
pub fn isolated<T: Send>(work: impl Fn() -> T + Sync) -> Option<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("wgsure-check".into()).stack_size(STACK_BYTES);
        match thread.spawn_scoped(scope, &work) {
            Ok(thread) => thread.join().ok(),
            // Some targets have no threads.
            Err(_) => Some(work()),
        }
    })
}

/// The offset at which `text` passes a limit of size or nesting, and which limit.
pub fn excess(text: &str) -> Option<(usize, String)> {
    if text.len() > MAX_SOURCE_BYTES {
        return Some((0, format!("the shader has {} bytes; the limit is {MAX_SOURCE_BYTES}", text.len())));
    }
    let code = blank_comments(text);
    // For each open bracket: the chain's length outside it, and the longest seen inside it.
    let mut brackets: Vec<(usize, usize)> = Vec::new();
    let (mut chain, mut else_ifs) = (0, 0);
    for (at, byte) in code.bytes().enumerate() {
        match byte {
            b';' | b'{' | b'}' => chain = 0,
            b'(' | b'[' => {
                chain += 1;
                brackets.push((chain, chain));
            }
            b')' | b']' => chain = brackets.pop().map_or(chain, |(_, longest)| longest.max(chain)),
            b',' => {
                let Some((outside, longest)) = brackets.last_mut() else {
                    chain = 0;
                    continue;
                };
                *longest = chain.max(*longest);
                chain = *outside;
            }
            b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'.' | b'!' | b'~' => chain += 1,
            b'e' => {
                let after_else = code[at..].strip_prefix("else");
                else_ifs += usize::from(after_else.is_some_and(|rest| rest.trim_start().starts_with("if")));
            }
            _ => {}
        }
        if chain > MAX_CHAIN {
            return Some((at, format!("an expression chains more than {MAX_CHAIN} operators")));
        }
        if else_ifs > MAX_CHAIN {
            return Some((at, format!("the shader has more than {MAX_CHAIN} `else if` branches")));
        }
    }
    None
}
