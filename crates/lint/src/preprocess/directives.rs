//! Applies the lines that start with `#`, and substitutes macros.
//!
//! Three families of preprocessor write such lines, and no file says which it is for:
//!
//! | Family | `#import` or `#include` | A macro's value |
//! |---|---|---|
//! | llama.cpp, as in C | Pastes the file in | Replaces its bare name |
//! | vello | Pastes `NAME.wgsl` in, once | It has none |
//! | naga_oil | Imports items of a module, so it becomes a WESL import | Replaces `#NAME` and `#{NAME}` |

use super::macros::Macros;
use super::mapped::Mapped;
use super::tokens::{Tokens, is_in_word, is_word};
use super::{Preprocessor, predicate};
use crate::failure::Failure;
use std::ops::Range;
use std::path::{Path, PathBuf};
use wgsure_check::internal::{FileSpan, blank_comments};

const MAX_INCLUDE_DEPTH: usize = 32;
/// The most bytes that may be read and produced for one shader, over all its files.
const MAX_WORK: usize = 96 << 20;
/// What including a file counts for beside its bytes.
const INCLUDE_WORK: usize = 16 << 10;

/// An `#if` whose `#endif` is still to come.
struct Conditional {
    offset: usize,
    /// Whether one of its branches has been taken, or none may be.
    is_settled: bool,
    is_active: bool,
    has_else: bool,
}

/// A line that starts with `#`.
struct Directive<'a> {
    name: &'a str,
    /// What follows the name, without comments.
    argument: &'a str,
    /// The bytes of the whole directive, and of the argument.
    range: Range<usize>,
    argument_range: Range<usize>,
}

/// One module, while its directives are applied.
struct Expansion<'a> {
    output: Mapped,
    macros: &'a mut Macros,
    /// Whether a macro replaces its bare name.
    replaces_names: bool,
    /// The files that are not to be pasted in again.
    pasted_once: Vec<usize>,
    depth: usize,
}

/// Returns the directive with which the line at `start` starts, if it does.
fn directive_at(code: &str, start: usize) -> Option<Directive<'_>> {
    let end_of_line = |from: usize| {
        code[from..]
            .find('\n')
            .map_or(code.len(), |length| from + length)
    };
    let mut end = end_of_line(start);
    let after_hash = code[start..end]
        .trim_start()
        .strip_prefix('#')?
        .trim_start();
    let name_length = after_hash.find(|next| !is_in_word(next));
    let name = &after_hash[..name_length.unwrap_or(after_hash.len())];
    let argument_start = end - after_hash.len() + name.len();
    let mut open_braces = 0;
    let mut line_start = start;
    loop {
        let line = &code[line_start..end];
        open_braces += line.matches('{').count() as isize - line.matches('}').count() as isize;
        let goes_on = line.trim_end().ends_with('\\') || name == "import" && open_braces > 0;
        if !goes_on || end == code.len() {
            break;
        }
        line_start = end + 1;
        end = end_of_line(line_start);
    }
    let argument = code[argument_start..end].trim();
    let argument_start = end - code[argument_start..end].trim_start().len();
    // naga_oil's `#NAME` and `#{NAME}` may start a line of code.
    name.starts_with(|first: char| first.is_lowercase())
        .then(|| Directive {
            name,
            argument,
            range: end - code[start..end].trim_start().len()..end,
            argument_range: argument_start..argument_start + argument.len(),
        })
}

/// Returns whether the condition of an `#if`, `#ifdef` or `#ifndef` holds.
fn holds(name: &str, argument: &str, macros: &Macros) -> Result<bool, String> {
    let argument = argument.replace('\\', " ");
    if name == "if" {
        return predicate::holds(&argument, macros);
    }
    match argument.split_whitespace().next() {
        Some(tested) if is_word(tested) => {
            Ok(macros.values.contains_key(tested) == (name == "ifdef"))
        }
        _ => Err(format!("`#{name}` needs a name")),
    }
}

/// Applies a directive to the open conditionals, and returns whether it is one of theirs.
fn follow_conditional(
    directive: &Directive,
    open: &mut Vec<Conditional>,
    macros: &Macros,
) -> Result<bool, String> {
    let mut name = directive.name;
    let mut argument = directive.argument;
    if matches!(name, "if" | "ifdef" | "ifndef") {
        open.push(Conditional {
            offset: directive.range.start,
            is_settled: open.last().is_some_and(|outer| !outer.is_active),
            is_active: false,
            has_else: false,
        });
    } else if !matches!(name, "else" | "elif" | "elifdef" | "elifndef" | "endif") {
        return Ok(false);
    }
    let Some(conditional) = open
        .last_mut()
        .filter(|conditional| !conditional.has_else || name == "endif")
    else {
        return Err(format!("this `#{name}` has no `#if` to belong to"));
    };
    if name == "endif" {
        open.pop();
        return Ok(true);
    }
    // naga_oil writes `#else ifdef` for `#elifdef`.
    if name == "else"
        && let Some(inner) = ["ifdef", "ifndef", "if"]
            .into_iter()
            .find(|inner| argument.starts_with(inner))
    {
        (name, argument) = (inner, &argument[inner.len()..]);
    }
    conditional.has_else = name == "else";
    conditional.is_active = !conditional.is_settled
        && (conditional.has_else || holds(name.trim_start_matches("el"), argument, macros)?);
    conditional.is_settled |= conditional.is_active;
    Ok(true)
}

impl Preprocessor<'_> {
    pub(super) fn apply_directives(
        &mut self,
        file: usize,
        macros: &mut Macros,
    ) -> Result<Mapped, Failure> {
        let code = blank_comments(&self.files[file].text);
        let has_modules = ["::", "#{", "#define_import_path"]
            .iter()
            .any(|sign| code.contains(sign));
        // A `-D` that is meant for other files must not break a plain one that declares that name.
        if !code.contains('#') && !has_modules {
            let tokens = Tokens::new(if macros.values.is_empty() { "" } else { &code });
            for at in
                (0..tokens.len()).filter(|&at| matches!(tokens.before(at), "const" | "override"))
            {
                macros
                    .values
                    .entry(tokens.text(at).into())
                    .and_modify(String::clear);
            }
        }
        let mut expansion = Expansion {
            output: Mapped::new(file),
            macros,
            replaces_names: !has_modules,
            pasted_once: vec![file],
            depth: 0,
        };
        self.expand_file(file, &mut expansion)?;
        Ok(expansion.output)
    }

    fn expand_file(&mut self, file: usize, expansion: &mut Expansion) -> Result<(), Failure> {
        let text = self.files[file].text.clone();
        let code = blank_comments(&text);
        let mut open: Vec<Conditional> = Vec::new();
        let mut start = 0;
        while start < code.len() {
            let is_active = open.last().is_none_or(|conditional| conditional.is_active);
            let directive = directive_at(&code, start);
            let from = directive
                .as_ref()
                .map_or(start, |directive| directive.range.end);
            let end = code[from..]
                .find('\n')
                .map_or(code.len(), |length| from + length + 1);
            if let Some(directive) = directive {
                let offset = directive.range.start;
                let is_conditional = follow_conditional(&directive, &mut open, expansion.macros);
                if !is_conditional
                    .map_err(|problem| Failure::at(&self.files[file], offset, problem))?
                    && is_active
                {
                    self.obey(file, &directive, expansion)?;
                }
            } else if is_active {
                self.substitute(file, &text, start..end, expansion)?;
            }
            start = end;
        }
        match open.pop() {
            Some(unclosed) => Err(Failure::at(
                &self.files[file],
                unclosed.offset,
                "this has no `#endif`",
            )),
            None => Ok(()),
        }
    }

    fn spend(&mut self, bytes: usize, file: usize, offset: usize) -> Result<(), Failure> {
        self.work += bytes;
        if self.work <= MAX_WORK {
            return Ok(());
        }
        let message = "the includes and macros grow too large; include each file once";
        Err(Failure::at(&self.files[file], offset, message))
    }

    /// Copies one line of code, with its macros replaced.
    fn substitute(
        &mut self,
        file: usize,
        text: &str,
        line: Range<usize>,
        expansion: &mut Expansion,
    ) -> Result<(), Failure> {
        let place = |range: Range<usize>| FileSpan {
            file,
            range: line.start + range.start..line.start + range.end,
        };
        let text = &text[line.clone()];
        let may_have_macros = !expansion.macros.values.is_empty() || text.contains('#');
        let tokens = Tokens::new(if may_have_macros { text } else { "" });
        let mut copied = 0;
        let mut at = 0;
        while at < tokens.len() {
            let fail = |files: &[_], problem: String| {
                Failure::at(&files[file], line.start + tokens.start(at), problem)
            };
            let (length, value) = replacement(&tokens, at, expansion)
                .map_err(|problem| fail(&self.files, problem))?;
            if let Some(value) = value {
                let replaced = tokens.span(at..at + length);
                self.spend(value.len(), file, line.start)?;
                expansion
                    .output
                    .push(&text[copied..replaced.start], place(copied..replaced.start));
                copied = replaced.end;
                expansion.output.push(&value, place(replaced));
            }
            at += length;
        }
        expansion
            .output
            .push(&text[copied..], place(copied..text.len()));
        Ok(())
    }

    /// Carries out a directive that is no part of a conditional.
    fn obey(
        &mut self,
        file: usize,
        directive: &Directive,
        expansion: &mut Expansion,
    ) -> Result<(), Failure> {
        let Directive { name, argument, .. } = *directive;
        let fail = |this: &Self, problem: String| {
            Failure::at(&this.files[file], directive.range.start, problem)
        };
        match name {
            "define" => {
                define(argument, expansion.macros).map_err(|problem| fail(self, problem))?
            }
            "undef" => _ = expansion.macros.values.remove(argument),
            "pragma" if argument == "once" => expansion.pasted_once.push(file),
            "pragma" | "define_import_path" => {}
            "error" => return Err(fail(self, format!("#error {argument}"))),
            "include" => {
                let name = argument.trim_matches(['"', '<', '>']);
                let missing = || {
                    fail(
                        self,
                        format!("cannot find `{name}`; name its folder with -I"),
                    )
                };
                let path = self
                    .find_included(file, Path::new(name))
                    .ok_or_else(missing)?;
                self.paste(&path, false, file, directive, expansion)?;
            }
            "import" => match self.find_pasted_import(file, argument) {
                Some(path) => self.paste(&path, true, file, directive, expansion)?,
                None => self.import_module(file, directive, expansion)?,
            },
            _ => {
                return Err(fail(
                    self,
                    format!("`#{name}` is no directive that wgsure knows"),
                ));
            }
        }
        Ok(())
    }

    /// Looks beside `file`, in the `-I` folders, and in the folder `shared` beside `file`.
    fn find_included(&self, file: usize, name: &Path) -> Option<PathBuf> {
        let own_folder = self.paths[file].parent().unwrap_or(Path::new(""));
        let mut folders = [
            &[own_folder.into()],
            self.folders,
            &[own_folder.join("shared")],
        ]
        .concat()
        .into_iter();
        folders.find_map(|folder: PathBuf| Some(folder.join(name)).filter(|path| path.is_file()))
    }

    /// Returns the file for an `#import NAME` of vello's, unless it is a module of naga_oil's.
    fn find_pasted_import(&mut self, file: usize, argument: &str) -> Option<PathBuf> {
        let name = argument.trim_end_matches(';');
        let path = self
            .find_included(file, Path::new(&format!("{name}.wgsl")))
            .filter(|_| !name.contains([':', '"', ' ']))?;
        let is_module = self
            .reader
            .read(&path)
            .is_ok_and(|found| found.text.contains("#define_import_path"));
        (!is_module).then_some(path)
    }

    fn paste(
        &mut self,
        path: &Path,
        is_once: bool,
        file: usize,
        directive: &Directive,
        expansion: &mut Expansion,
    ) -> Result<(), Failure> {
        let offset = directive.range.start;
        let pasted = self
            .open(path)
            .map_err(|problem| Failure::at(&self.files[file], offset, problem))?;
        self.spend(INCLUDE_WORK + self.files[pasted].text.len(), file, offset)?;
        if expansion.pasted_once[usize::from(!is_once)..].contains(&pasted) {
            return Ok(());
        }
        if expansion.depth == MAX_INCLUDE_DEPTH {
            let message = format!(
                "files include each other more than {MAX_INCLUDE_DEPTH} deep; look for a cycle"
            );
            return Err(Failure::at(&self.files[file], offset, message));
        }
        expansion.pasted_once.extend(is_once.then_some(pasted));
        expansion.depth += 1;
        self.expand_file(pasted, expansion)?;
        expansion.depth -= 1;
        expansion.output.push_glue("\n");
        Ok(())
    }

    /// Writes an `#import` of naga_oil's as an import of WESL's.
    fn import_module(
        &mut self,
        file: usize,
        directive: &Directive,
        expansion: &mut Expansion,
    ) -> Result<(), Failure> {
        let mut items = directive.argument.trim_end_matches(';').to_string();
        if let Some((name, rest)) = directive
            .argument
            .strip_prefix('"')
            .and_then(|quoted| quoted.split_once('"'))
        {
            let missing = || {
                Failure::at(
                    &self.files[file],
                    directive.range.start,
                    format!("cannot find `{name}`; name its folder with -I"),
                )
            };
            let path = self.find_asset(file, name).ok_or_else(missing)?;
            items = self.library.name_for(&path) + rest.trim_end_matches(';');
        }
        // An older form lists the items after the module, with no braces.
        if let Some((module, rest)) = items.split_once(char::is_whitespace)
            && !module.ends_with([':', '{', ','])
            && !module.contains('{')
            && is_word(rest.trim_start())
            && !rest.trim_start().starts_with("as ")
        {
            items = format!("{module}::{{{rest}}}");
        }
        let place = |range| FileSpan { file, range };
        expansion.output.push(
            "import {",
            place(directive.range.start..directive.argument_range.start),
        );
        expansion
            .output
            .push(&items, place(directive.argument_range.clone()));
        expansion.output.push_glue("};\n");
        Ok(())
    }

    /// Finds a file that naga_oil names by its path from a folder of assets, which holds `file` too.
    fn find_asset(&self, file: usize, name: &str) -> Option<PathBuf> {
        let own = std::path::absolute(&self.paths[file]).ok()?;
        let mut above = own
            .ancestors()
            .map(|folder| crate::inputs::shortened(&folder.join(name)));
        self.find_included(file, Path::new(name))
            .or_else(|| above.find(|path| path.is_file()))
    }
}

fn define(argument: &str, macros: &mut Macros) -> Result<(), String> {
    let tokens = Tokens::new(argument);
    let name = tokens.text(0);
    if !is_word(name) {
        return Err("`#define` needs a name".into());
    }
    let value = &argument[name.len()..];
    if value.starts_with('(') {
        return Err(format!(
            "the macro `{name}` has parameters, which wgsure does not expand; make it a function"
        ));
    }
    macros
        .values
        .insert(name.into(), value.replace('\\', " ").trim().into());
    Ok(())
}

/// Returns how many tokens from `at` on belong together, and the text to put for them, if any.
fn replacement(
    tokens: &Tokens,
    at: usize,
    expansion: &mut Expansion,
) -> Result<(usize, Option<String>), String> {
    let token = tokens.text(at);
    if token == "#" {
        let has_braces = tokens.text(at + 1) == "{";
        let name = tokens.text(at + 1 + usize::from(has_braces));
        let Some(value) = expansion.macros.values.get(name) else {
            return Err(format!(
                "`{name}` has no value; give it one, as with `-D {name}=1`"
            ));
        };
        let value = if value.is_empty() { "true" } else { value }.into();
        expansion.replaces_names = false;
        return Ok((if has_braces { 4 } else { 2 }, Some(value)));
    }
    if !expansion.replaces_names || !is_word(token) {
        return Ok((1, None));
    }

    Ok((1, expansion.macros.expansion(token)?))
}
