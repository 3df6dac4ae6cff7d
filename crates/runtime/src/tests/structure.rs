//! The rules that keep the layers apart, checked on the text of the sources.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The modules of the crate, lowest first. A module may import only from the ranks before its own.
const RANKS: &[&[&str]] = &[
    &["device"],
    &["launch"],
    &["queue"],
    &["memory"],
    &["exec", "user"],
    &["gpu"],
    &["tensor"],
    &["expr"],
    &["arrays", "execute"],
];

/// The names at the root of the crate that every layer may import.
const COMMON_NAMES: &[&str] = &["Element", "Error", "Profile", "Result"];

/// The source folders in which nothing but the runtime's `device` may block or start a thread.
const NON_BLOCKING_FOLDERS: &[&str] = &["src", "../plan/src", "../kernels/src"];

/// A file of Rust, without its comments and its unit tests.
struct Source {
    /// The path within its source folder, with forward slashes.
    path: String,
    code: String,
}

impl Source {
    /// Returns the module at the root of the crate that the file belongs to.
    fn module(&self) -> &str {
        self.path.split(['/', '.']).next().unwrap()
    }

    /// Returns the first name of each path that starts with `prefix`, such as `crate::`.
    fn names_after(&self, prefix: &str) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for rest in self.code.split(prefix).skip(1) {
            match rest.strip_prefix('{') {
                Some(group) => names.extend(first_names_in_group(group)),
                None => _ = names.insert(first_name(rest)),
            }
        }
        names
    }
}

fn first_name(text: &str) -> String {
    let is_in_name = |letter: &char| letter.is_alphanumeric() || *letter == '_';
    text.trim_start().chars().take_while(is_in_name).collect()
}

/// Returns the first name of each path in a group of imports. `group` starts behind the opening
/// brace.
fn first_names_in_group(group: &str) -> Vec<String> {
    let mut names = vec![first_name(group)];
    let mut depth = 0;
    for (index, letter) in group.char_indices() {
        match letter {
            '{' => depth += 1,
            '}' if depth == 0 => break,
            '}' => depth -= 1,
            ',' if depth == 0 => names.push(first_name(&group[index + 1..])),
            _ => {}
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// Reads the library's sources in `folder`, which is relative to this crate's manifest.
fn sources(folder: &str) -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut sources = Vec::new();
    for file in rust_files(&root) {
        let text = fs::read_to_string(&file).unwrap();
        let lines: Vec<_> = text
            .lines()
            .take_while(|line| *line != "mod tests {")
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        let path = file.strip_prefix(&root).unwrap().to_string_lossy();
        sources.push(Source {
            path: path.replace('\\', "/"),
            code: lines.join("\n"),
        });
    }
    sources.retain(|source| source.module() != "tests");
    assert!(!sources.is_empty(), "{folder} has no sources");
    sources
}

fn rank(module: &str) -> Option<usize> {
    RANKS.iter().position(|modules| modules.contains(&module))
}

fn may_import(module: &str, name: &str) -> bool {
    if name == module || COMMON_NAMES.contains(&name) {
        return true;
    }
    if rank(module) > rank("gpu") && ["Gpu", "Tensor"].contains(&name) {
        return true;
    }
    let imported_rank = rank(name);
    imported_rank.is_some() && imported_rank < rank(module)
}

#[test]
fn a_layer_imports_only_from_the_layers_below_it() {
    for source in sources("src") {
        let module = source.module();
        if module == "lib" {
            continue;
        }
        let path = &source.path;
        assert!(rank(module).is_some(), "{path} has no place in `RANKS`");
        for name in source.names_after("crate::") {
            assert!(may_import(module, &name), "{path} imports `crate::{name}`");
        }
        // Each of these would reach the root of the crate unseen.
        let detour = if path.contains('/') && !path.ends_with("/mod.rs") {
            "super::super"
        } else {
            "super::"
        };
        assert!(!source.code.contains(detour), "{path} uses `{detour}`");
    }
}

#[test]
fn the_files_of_a_layer_form_no_cycle() {
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for source in sources("src") {
        let module = source.module();
        if rank(module).is_some() {
            let siblings = source.names_after("super::");
            let paths = siblings.iter().map(|name| format!("{module}/{name}.rs"));
            imports.insert(source.path.clone(), paths.collect());
        }
    }
    // A name that came through `mod.rs` would hide which file it is from.
    for (path, imported) in &imports {
        for file in imported {
            assert!(
                imports.contains_key(file),
                "{path} imports from {file}, which is no file"
            );
        }
    }
    // Files whose imports are all gone are taken away, until only those in or above a cycle are
    // left.
    loop {
        let left: BTreeSet<String> = imports.keys().cloned().collect();
        imports.retain(|_, imported| !imported.is_disjoint(&left));
        if imports.len() == left.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "there is a cycle among {imports:#?}");
}

#[test]
fn only_the_device_layer_blocks_or_starts_a_thread() {
    for &folder in NON_BLOCKING_FOLDERS {
        for source in sources(folder) {
            if folder == "src" && source.module() == "device" {
                continue;
            }
            for word in [
                "pollster",
                "std::thread",
                "thread::",
                ".poll(",
                "::poll(",
                "PollType",
            ] {
                assert!(
                    !source.code.contains(word),
                    "{folder}/{} uses `{word}`",
                    source.path
                );
            }
        }
    }
}

/// Only admission can build a `Dispatch`, since its fields are private. This shows that nothing
/// goes around that type, or around the marks.
#[test]
fn there_is_one_way_to_the_queue() {
    let sources = sources("src");
    let files_with = |text: &str| {
        let found = sources.iter().filter(|source| source.code.contains(text));
        found.map(|source| source.path.as_str()).collect::<Vec<_>>()
    };
    assert_eq!(
        files_with(".create_compute_pipeline("),
        ["launch/pipeline.rs"]
    );
    assert_eq!(files_with(".set_pipeline("), ["launch/admission.rs"]);
    assert_eq!(files_with(".dispatch_workgroups("), ["launch/admission.rs"]);
    assert_eq!(files_with(".submit(["), ["queue/submitter.rs"]);
}

#[test]
fn an_import_that_runs_the_wrong_way_is_seen() {
    let source = Source {
        path: "queue/batch.rs".into(),
        code:
            "use crate::{\n Error, device::{Device, lock}, memory::Memory,\n};\nlet _: crate::Gpu;"
                .into(),
    };
    let mut forbidden = source.names_after("crate::");
    forbidden.retain(|name| !may_import(source.module(), name));
    assert_eq!(Vec::from_iter(forbidden), ["Gpu", "memory"]);
}
