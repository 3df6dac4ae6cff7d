//! Holds every file under `shaders/` to its `@import`, `@constant` and `@needs` lines, so that they
//! tell a reader where each name comes from. The linker cannot do that: it joins whole files, and a
//! name then resolves whichever file brought it in.

mod names;

use naga::keywords::wgsl::{BUILTIN_IDENTIFIERS, RESERVED};
use names::Names;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use wgsure_plan::Declarations;

/// The text of each file, by its path under `shaders/`.
type Texts = BTreeMap<String, String>;

/// Generated code imports the files in this folder.
const CHAIN_FOLDER: &str = "chain/";

struct File<'a> {
    declarations: Declarations<'a>,
    names: Names,
}

impl File<'_> {
    /// Tells whether it defines `name` or has the plan set it.
    fn provides(&self, name: &str) -> bool {
        let mut constants = self.declarations.constants.iter();
        self.names.defined.contains(name)
            || self.declarations.generated.contains(&name)
            || constants.any(|&(constant, _)| constant == name)
    }

    fn imports(&self, path: &str) -> bool {
        let mut imports = self.declarations.imports.iter();
        imports.any(|offered| offered.contains(&path))
    }

    /// Lists the names that it uses, and neither provides nor expects of its importer.
    fn foreign_names(&self) -> Vec<&str> {
        let used = self.names.used.iter().map(String::as_str);
        used.filter(|name| !self.provides(name) && !self.declarations.needs.contains(name))
            .collect()
    }
}

struct Folder<'a> {
    files: BTreeMap<&'a str, File<'a>>,
}

impl<'a> Folder<'a> {
    fn new(texts: &'a Texts) -> Self {
        let mut files = BTreeMap::new();
        for (path, text) in texts {
            let declarations =
                Declarations::parse(text).unwrap_or_else(|problem| panic!("{path}, {problem}"));
            let names = Names::of(text);
            files.insert(
                path.as_str(),
                File {
                    declarations,
                    names,
                },
            );
        }
        Self { files }
    }

    fn problems(&self) -> Vec<String> {
        // The other checks follow the imports, so those must exist.
        let missing_files = self.missing_files();
        if !missing_files.is_empty() {
            return missing_files;
        }
        let mut problems = Vec::new();
        for (path, file) in &self.files {
            let mut own_problems = self.omissions(file);
            own_problems.extend(self.surpluses(path, file));
            if file.names.has_entry_point {
                own_problems.extend(self.unmet_needs(path));
            } else if !path.starts_with(CHAIN_FOLDER)
                && !self.files.values().any(|other| other.imports(path))
            {
                own_problems.push("has no entry point, and no file imports it".into());
            }
            problems.extend(
                own_problems
                    .iter()
                    .map(|problem| format!("{path} {problem}")),
            );
        }
        problems
    }

    fn missing_files(&self) -> Vec<String> {
        let mut problems = Vec::new();
        for (path, file) in &self.files {
            for import in file.declarations.imports.iter().flatten() {
                if !self.files.contains_key(import) {
                    problems.push(format!("{path} imports {import}, which does not exist"));
                }
            }
        }
        problems
    }

    /// Tells whether an import provides `name`, whichever of its alternatives the plan chooses.
    fn import_provides(&self, offered: &[&str], name: &str) -> bool {
        offered.iter().all(|&path| self.files[path].provides(name))
    }

    fn omissions(&self, file: &File<'_>) -> Vec<String> {
        let mut problems = Vec::new();
        for name in file.foreign_names() {
            let mut imports = file.declarations.imports.iter();
            if imports.any(|offered| self.import_provides(offered, name)) {
                continue;
            }
            let is_ours = self.files.values().any(|other| other.provides(name));
            if is_ours || !is_part_of_wgsl(name) {
                problems.push(format!(
                    "uses `{name}`, but neither declares nor imports it"
                ));
            }
        }
        problems
    }

    fn surpluses(&self, path: &str, file: &File<'_>) -> Vec<String> {
        let mut problems = Vec::new();
        let foreign_names = file.foreign_names();
        for offered in &file.declarations.imports {
            if !foreign_names
                .iter()
                .any(|name| self.import_provides(offered, name))
            {
                problems.push(format!("uses nothing from {}", offered.join(" | ")));
            }
        }
        for &(name, _) in &file.declarations.constants {
            // A file may declare a constant once for all the files that import it.
            let takes_it =
                |other: &File<'_>| other.imports(path) && other.foreign_names().contains(&name);
            if !file.names.used.contains(name) && !self.files.values().any(takes_it) {
                problems.push(format!("declares the constant `{name}` in vain"));
            }
        }
        for &name in &file.declarations.needs {
            if !file.names.used.contains(name) || file.provides(name) {
                problems.push(format!("declares the need `{name}` in vain"));
            }
        }
        problems
    }

    fn unmet_needs(&self, entry: &'a str) -> BTreeSet<String> {
        let mut problems = BTreeSet::new();
        for shader in self.shaders_with(BTreeSet::from([entry])) {
            for path in &shader {
                for name in &self.files[path].declarations.needs {
                    if !shader.iter().any(|other| self.files[other].provides(name)) {
                        problems.insert(format!("lacks `{name}`, which {path} needs"));
                    }
                }
            }
        }
        problems
    }

    /// Lists the sets of files that the imports of `linked` lead to, under every choice.
    fn shaders_with(&self, linked: BTreeSet<&'a str>) -> Vec<BTreeSet<&'a str>> {
        let mut imports = linked
            .iter()
            .flat_map(|path| &self.files[path].declarations.imports);
        let open_import = imports.find(|offered| !offered.iter().any(|path| linked.contains(path)));
        let Some(offered) = open_import else {
            return vec![linked];
        };
        let mut shaders = Vec::new();
        for path in offered {
            let mut with_choice = linked.clone();
            with_choice.insert(path);
            shaders.extend(self.shaders_with(with_choice));
        }
        shaders
    }
}

/// Tells whether `word` is a keyword or a predeclared name.
fn is_part_of_wgsl(word: &str) -> bool {
    const COOPERATIVE_MATRIX_ROLES: &[&str] = &["A", "B", "C"];
    let lists = [RESERVED, BUILTIN_IDENTIFIERS, COOPERATIVE_MATRIX_ROLES];
    if lists.iter().any(|list| list.contains(&word)) {
        return true;
    }
    // naga's lists leave out aliases such as `vec4f`, and some extensions. A call of one of those
    // may be wrong, but not for want of a definition.
    match naga::front::wgsl::parse_str(&format!("fn probe() {{ _ = {word}(); }}")) {
        Ok(_) => true,
        Err(error) => !error.message().contains("no definition in scope"),
    }
}

fn read_texts() -> Texts {
    let mut texts = Texts::new();
    for root in ["shaders", "crates/plan/shaders"] {
        read_texts_under(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join(root),
            &mut texts,
        );
    }
    texts
}

fn read_texts_under(root: &Path, texts: &mut Texts) {
    let mut folders = vec![root.to_path_buf()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                folders.push(path);
            } else if path
                .extension()
                .is_some_and(|extension| extension == "wgsl")
            {
                let within_root = path.strip_prefix(root).unwrap().to_str().unwrap();
                texts.insert(
                    within_root.replace('\\', "/"),
                    fs::read_to_string(&path).unwrap(),
                );
            }
        }
    }
}

/// Asserts that `expected` is among the problems once `old` has become `new` in the file at `path`.
#[track_caller]
fn assert_found(path: &str, old: &str, new: &str, expected: &str) {
    let mut texts = read_texts();
    assert!(texts[path].contains(old), "{path} has no `{old}`");
    texts.insert(path.into(), texts[path].replacen(old, new, 1));
    let problems = Folder::new(&texts).problems();
    assert!(
        problems.iter().any(|problem| problem.contains(expected)),
        "{problems:#?}"
    );
}

#[test]
fn every_shader_file_keeps_to_its_declarations() {
    let problems = Folder::new(&read_texts()).problems();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

/// No case links every function of a chain with every kernel that may have one in its epilogue.
#[test]
fn no_name_of_a_chain_is_taken_by_a_shader_that_may_hold_one() {
    let texts = read_texts();
    let folder = Folder::new(&texts);
    let linked_with = |paths| BTreeSet::from_iter(folder.shaders_with(paths).into_iter().flatten());
    let of_chains = linked_with(
        folder
            .files
            .keys()
            .copied()
            .filter(|path| path.starts_with(CHAIN_FOLDER))
            .collect(),
    );
    let mut compared = 0;
    for (&entry, _) in folder
        .files
        .iter()
        .filter(|(_, file)| file.names.has_entry_point)
    {
        for shader in folder.shaders_with(BTreeSet::from([entry])) {
            if shader
                .iter()
                .all(|path| folder.files[path].declarations.generated.is_empty())
            {
                continue;
            }
            for path in shader.difference(&of_chains) {
                let mut names = of_chains
                    .iter()
                    .flat_map(|of_chain| &folder.files[of_chain].names.defined);
                let clash = names.find(|name| folder.files[path].provides(name));
                assert_eq!(clash, None, "in {path}");
                compared += 1;
            }
        }
    }
    assert!(compared > 100);
}

#[test]
fn an_omitted_declaration_is_found() {
    // The file would still be linked, through another import.
    assert_found(
        "gemm/tiles.wgsl",
        "@import shared/vector1",
        "",
        "uses `VECTOR_WIDTH`",
    );
    // No other file has this constant, so only naga can tell it from a name of WGSL's.
    assert_found(
        "elementwise/take.wgsl",
        "@constant WORDS",
        "",
        "uses `WORDS`",
    );
    assert_found(
        "gemm/left_matrix.wgsl",
        "@needs RIGHT_VEC4S",
        "",
        "uses `RIGHT_VEC4S`",
    );
}

#[test]
fn a_name_that_one_alternative_lacks_is_found() {
    let expected = "sample_lines.wgsl uses `profile`";
    assert_found("spectrum/voigt.wgsl", "fn profile", "fn renamed", expected);
}

#[test]
fn a_surplus_declaration_is_found() {
    let plant = |declaration: &str, expected: &str| {
        let planted = format!("// {declaration}\n// @import");
        assert_found("elementwise/take.wgsl", "// @import", &planted, expected);
    };
    plant(
        "@import window/geometry.wgsl",
        "uses nothing from window/geometry.wgsl",
    );
    plant("@constant SPARE: u32.", "the constant `SPARE` in vain");
    plant("@needs spare", "the need `spare` in vain");
    plant(
        "@import shared/absent.wgsl",
        "shared/absent.wgsl, which does not exist",
    );
}

#[test]
fn a_file_that_nothing_reaches_is_found() {
    assert_found(
        "elementwise/take.wgsl",
        "@compute",
        "",
        "take.wgsl has no entry point",
    );
}

#[test]
fn an_unmet_need_is_found() {
    let expected = "slices.wgsl lacks `RIGHT_VEC4S`, which gemm/left_matrix.wgsl needs";
    assert_found("gemm/slices.wgsl", "@constant RIGHT_VEC4S", "", expected);
}
