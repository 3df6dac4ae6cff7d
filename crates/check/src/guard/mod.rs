//! Keeps a hostile or huge shader from taking the caller down.

mod front_end;
mod sizes;

use crate::source::blank_comments;

pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// naga limits brackets, but recurses once for each link of an operator or `else if` chain.
const MAX_CHAIN: usize = 1_000;
const MAX_FUNCTIONS_BY_GLOBALS: usize = 4_000_000;
/// Only reserved: pages are committed as they are touched.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work` on a stack that the limits on nesting cannot exhaust. `None` if it panicked.
pub fn isolated<T: Send>(work: impl Fn() -> T + Sync) -> Option<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .name("wgsure-check".into())
            .stack_size(STACK_BYTES);
        match thread.spawn_scoped(scope, &work) {
            Ok(thread) => thread.join().ok(),
            // Some targets have no threads.
            Err(_) => Some(work()),
        }
    })
}

/// A limit that a shader passes, and the offset at which it does.
pub struct Excess {
    pub at: usize,
    pub limit: String,
}

/// The work of parsing `text`, unless it passes a limit of size or nesting.
pub fn parsing_work(text: &str) -> Result<u64, Excess> {
    if text.len() > MAX_SOURCE_BYTES {
        let limit = format!(
            "the shader has {} bytes; the limit is {MAX_SOURCE_BYTES}",
            text.len()
        );
        return Err(Excess { at: 0, limit });
    }
    let code = blank_comments(text);
    match long_chain(&code) {
        Some((at, limit)) => Err(Excess { at, limit }),
        None => front_end::work(&code),
    }
}

/// Which limit a parsed module passes. naga's validator keeps a flag for each function and each global.
pub fn excess_in(module: &naga::Module) -> Option<String> {
    let functions = module.functions.len() + module.entry_points.len();
    let globals = module.global_variables.len();
    (functions * globals > MAX_FUNCTIONS_BY_GLOBALS).then(|| {
        format!("the shader's {functions} functions times its {globals} globals are past {MAX_FUNCTIONS_BY_GLOBALS}")
    })
}

/// The work of taking one entry point out of a module, which copies the whole, and of reporting on it.
pub fn specialising_work(module: &naga::Module, text: &str) -> u64 {
    let entries = module.entry_points.iter().map(|entry| &entry.function);
    let functions = module
        .functions
        .iter()
        .map(|(_, function)| function)
        .chain(entries);
    let expressions: usize = functions
        .map(|function| 20 + function.expressions.len())
        .sum();
    (300_000 + 20 * text.len() + 200 * (expressions + module.global_expressions.len())) as u64
}

fn long_chain(code: &str) -> Option<(usize, String)> {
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
            b')' | b']' => {
                chain = brackets
                    .pop()
                    .map_or(chain, |(_, longest)| longest.max(chain))
            }
            b',' => {
                let Some((outside, longest)) = brackets.last_mut() else {
                    chain = 0;
                    continue;
                };
                *longest = chain.max(*longest);
                chain = *outside;
            }
            b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'.' | b'!'
            | b'~' => chain += 1,
            b'e' => {
                let after_else = code[at..].strip_prefix("else");
                else_ifs +=
                    usize::from(after_else.is_some_and(|rest| rest.trim_start().starts_with("if")));
            }
            _ => {}
        }
        if chain > MAX_CHAIN {
            return Some((
                at,
                format!("an expression chains more than {MAX_CHAIN} operators"),
            ));
        }
        if else_ifs > MAX_CHAIN {
            return Some((
                at,
                format!("the shader has more than {MAX_CHAIN} `else if` branches"),
            ));
        }
    }
    None
}
