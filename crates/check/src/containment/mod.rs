//! Keeps a hostile or huge shader from taking the caller down.
//!
//! naga can be neither interrupted nor given a budget. So a shader's text is measured before naga
//! sees it, and is refused if it would take too much time, memory or stack. A refusal makes the
//! verdict "undecided", so no proof rests on these estimates.

mod chains;
mod front_end;
mod sizes;

use crate::source::blank_comments;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// naga's validator keeps a flag for each pair of a function and a global.
const MAX_FUNCTIONS_BY_GLOBALS: usize = 4_000_000;
/// This much stack is only reserved. Its pages are committed as they are touched.
const STACK_BYTES: usize = 256 << 20;
/// The solver may take this much of a caller's stack.
const BORROWED_STACK_BYTES: usize = 128 << 10;

/// The work of specialising an entry point of an empty module.
const ENTRY_POINT_WORK: usize = 300_000;
/// The further work for each byte of the text, and for each expression of the module.
const BYTE_WORK: usize = 20;
const EXPRESSION_WORK: usize = 200;
/// Copying a function costs as much as this many expressions, beside its own.
const FUNCTION_EXPRESSIONS: usize = 20;

/// Runs `work` on a stack that the limits on nesting cannot exhaust. Returns `None` if it panicked.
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stack {
    Own,
    /// It is the caller's, from this address on.
    Borrowed(usize),
    Spent,
}

thread_local! {
    static STACK: Cell<Stack> = const { Cell::new(Stack::Own) };
}

fn stack_address() -> usize {
    let local = 0u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

/// Does what [`isolated`] does, but starts a thread only if the solver goes deep. That takes longer
/// than a small check. All else recurses as the shader nests, so this is for modest shaders.
pub fn on_this_stack<T: Send>(work: &(dyn Fn() -> T + Sync)) -> Option<T> {
    STACK.set(Stack::Borrowed(stack_address()));
    let outcome = catch_unwind(AssertUnwindSafe(work));
    if STACK.replace(Stack::Own) == Stack::Spent {
        return isolated(work);
    }
    outcome.ok()
}

/// A choice between [`isolated`] and [`on_this_stack`].
#[derive(Clone, Copy)]
pub enum Container {
    Isolated,
    ThisStack,
}

impl Container {
    pub fn run<T: Send>(self, work: &(dyn Fn() -> T + Sync)) -> Option<T> {
        match self {
            Self::Isolated => isolated(work),
            Self::ThisStack => on_this_stack(work),
        }
    }
}

/// Returns whether the work must stop recursing. Its result is then thrown away, and it is redone.
pub fn is_stack_spent() -> bool {
    if let Stack::Borrowed(start) = STACK.get()
        && start.abs_diff(stack_address()) > BORROWED_STACK_BYTES
    {
        STACK.set(Stack::Spent);
    }
    STACK.get() == Stack::Spent
}

/// A limit that a shader exceeds.
pub struct Excess {
    /// The byte offset at which the shader exceeds the limit.
    pub at: usize,
    /// The message, which names the limit.
    pub limit: String,
}

/// Estimates the work of parsing `text`, unless it exceeds a limit of size or nesting.
pub fn parsing_work(text: &str) -> Result<u64, Excess> {
    if text.len() > MAX_SOURCE_BYTES {
        let limit = format!(
            "the shader has {} bytes; the limit is {MAX_SOURCE_BYTES}",
            text.len()
        );
        return Err(Excess { at: 0, limit });
    }
    let code = blank_comments(text);
    chains::check(&code)?;
    front_end::work(&code)
}

/// Returns a message if a parsed module is too large to validate.
pub fn excess_in(module: &naga::Module) -> Option<String> {
    let functions = module.functions.len() + module.entry_points.len();
    let globals = module.global_variables.len();
    if functions * globals <= MAX_FUNCTIONS_BY_GLOBALS {
        return None;
    }
    Some(format!(
        "the shader's {functions} functions times its {globals} globals are past \
         {MAX_FUNCTIONS_BY_GLOBALS}"
    ))
}

/// Estimates the work of taking one entry point out of a module, which copies the whole module,
/// and of reporting on it.
pub fn specialising_work(module: &naga::Module, text: &str) -> u64 {
    let mut expressions = module.global_expressions.len();
    for (_, function) in module.functions.iter() {
        expressions += FUNCTION_EXPRESSIONS + function.expressions.len();
    }
    for entry in &module.entry_points {
        expressions += FUNCTION_EXPRESSIONS + entry.function.expressions.len();
    }
    (ENTRY_POINT_WORK + BYTE_WORK * text.len() + EXPRESSION_WORK * expressions) as u64
}
