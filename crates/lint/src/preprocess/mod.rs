//! Makes one WGSL text of a file as its author wrote it, and of all that it imports.
//!
//! | Module | Job |
//! |---|---|
//! | [`directives`], [`macros`] | `#ifdef`, `#define`, `#include` and `#import`, as naga_oil, vello and llama.cpp write them |
//! | [`conditions`], [`predicate`] | WESL's `@if`, and the expressions that it and `#if` test |
//! | [`packages`] | Finds the file of a module |
//! | [`module`], [`link`], [`naming`] | Hand the imports to the `wesl` crate, and name what it has linked |
//! | [`mapped`], [`tokens`] | Text that knows where it came from, and its words |
//!
//! Each step copies the author's own text and notes where each stretch came from, so a diagnostic
//! has the author's file, line and column.

mod conditions;
mod directives;
mod link;
mod macros;
mod mapped;
mod module;
mod naming;
mod packages;
mod predicate;
pub mod tokens;

pub use packages::Library;

use crate::failure::Failure;
use crate::flags::Flags;
use crate::inputs::{Reader, identity};
use macros::Macros;
use mapped::Mapped;
use std::path::{Path, PathBuf};
use tokens::Tokens;
use wgsure_check::internal::{File, Origin};

/// Only so much stack is reserved. The `wesl` crate recurses as expressions and declarations nest.
const STACK_BYTES: usize = 256 << 20;

/// What the checker is given.
pub struct Output {
    pub text: String,
    /// The file that was preprocessed comes first.
    pub files: Vec<File>,
    pub origins: Vec<Origin>,
}

/// The state of one file's preprocessing.
struct Preprocessor<'a> {
    reader: &'a mut Reader,
    library: &'a mut Library,
    /// The folders that `-I` names.
    folders: &'a [PathBuf],
    files: Vec<File>,
    /// The path of each of `files`.
    paths: Vec<PathBuf>,
    /// The bytes that have been read or produced, which are limited.
    work: usize,
}

/// Returns whether a file may get an entry point from another.
pub fn includes_text(text: &str) -> bool {
    text.contains("#include")
}

/// Preprocesses `file`, which was read from `path`.
pub fn run(
    path: &Path,
    file: &File,
    flags: &Flags,
    reader: &mut Reader,
    library: &mut Library,
) -> Result<Output, Failure> {
    let mut preprocessor = Preprocessor {
        reader,
        library,
        folders: &flags.folders,
        files: vec![file.clone()],
        paths: vec![path.into()],
        work: 0,
    };
    let mut macros = Macros::new(&flags.defines);
    let linked = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let work = thread.spawn_scoped(scope, || {
            let root = preprocessor.translate(0, &mut macros)?;
            preprocessor.link(root, &macros)
        });
        let gave_up = || {
            Err(Failure::at(
                file,
                0,
                "the preprocessor failed; please report this shader",
            ))
        };
        work.ok()
            .and_then(|work| work.join().ok())
            .unwrap_or_else(gave_up)
    })?;
    Ok(Output {
        text: linked.text,
        files: preprocessor.files,
        origins: linked.origins,
    })
}

/// Gives the address space that older releases of wgpu call `push_constant` the name that naga
/// knows now. Spaces pad the new name, so every offset stays.
fn rename_push_constants(text: &mut String) {
    const OLD_NAME: &str = "push_constant";
    let tokens = Tokens::new(if text.contains(OLD_NAME) { text } else { "" });
    for at in 0..tokens.len() {
        if [at, at + 1, at + 2].map(|at| tokens.text(at)) == ["var", "<", OLD_NAME] {
            let padded = format!("{:1$}", "immediate", OLD_NAME.len());
            text.replace_range(tokens.range(at + 2), &padded);
        }
    }
}

impl Preprocessor<'_> {
    /// Returns one file with its directives and its conditions applied.
    fn translate(&mut self, file: usize, macros: &mut Macros) -> Result<Mapped, Failure> {
        let mut text = self.apply_directives(file, macros)?;
        conditions::apply(&mut text.text, macros)
            .map_err(|(offset, message)| self.failure_in(&text, offset, message))?;
        rename_push_constants(&mut text.text);
        Ok(text)
    }

    /// Returns the number of the file at `path`, and reads it if it is new.
    fn open(&mut self, path: &Path) -> Result<usize, String> {
        let wanted = identity(path);
        if let Some(known) = self
            .paths
            .iter()
            .position(|known| identity(known) == wanted)
        {
            return Ok(known);
        }
        self.files.push(
            self.reader
                .read(path)
                .map_err(|error| format!("{error:#}"))?,
        );
        self.paths.push(path.into());
        Ok(self.files.len() - 1)
    }

    /// Returns the failure whose cause is at `offset` of `text`.
    fn failure_in(&self, text: &Mapped, offset: usize, message: impl Into<String>) -> Failure {
        let place = text.place_of(offset..offset);
        Failure::at(&self.files[place.file], place.range.start, message)
    }
}
