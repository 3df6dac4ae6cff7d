//! Finds the file of a module such as `bevy_render::view`.
//!
//! In WESL, the first part names a package, and the rest is a path from the package's root. In
//! naga_oil, a file names itself with `#define_import_path`, wherever it lies.

use crate::inputs::{EXTENSIONS, identity, read_text, shaders_under, shortened};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// The folders of a crate that may be the root of its shaders.
const CRATE_ROOTS: [&str; 3] = ["src", "shaders", "assets/shaders"];
/// The names of the file that is a package's or a folder's own module.
const OWN_MODULES: [&str; 2] = ["package", "lib"];
/// The most shaders under one folder that are searched for the names that they give themselves.
const MAX_INDEXED: usize = 20_000;

/// What has been learned of the folders that imports lead to. All the files of a run share it.
#[derive(Default)]
pub struct Library {
    /// For each folder that has been searched, its files by the names that they give themselves.
    indices: HashMap<PathBuf, HashMap<String, PathBuf>>,
    /// The files that are imported by their paths. Each is a package of its own.
    by_path: Vec<PathBuf>,
}

/// A crate, by its manifest.
struct Crate {
    folder: PathBuf,
    name: String,
    version: Option<String>,
}

/// Where the modules of one shader are looked for.
pub struct Packages {
    /// The name of the shader's own package.
    pub own_name: String,
    own_root: PathBuf,
    own_crate: Option<Crate>,
    folders: Vec<PathBuf>,
    /// The shader's module, from the root of its package.
    pub own_path: Vec<String>,
}

fn manifest_in(folder: &Path, name: &str) -> Option<toml::Table> {
    read_text(&folder.join(name)).ok()?.parse().ok()
}

/// Returns the root that a `wesl.toml` in `folder` gives.
fn configured_root(folder: &Path) -> Option<PathBuf> {
    let manifest = manifest_in(folder, "wesl.toml")?;
    let settings = manifest
        .get("package")
        .and_then(toml::Value::as_table)
        .unwrap_or(&manifest);
    let root = settings.get("root").and_then(toml::Value::as_str);
    Some(identity(&folder.join(root.unwrap_or("shaders"))))
}

/// Returns the file of the module at `path` under `root`.
fn module_under(root: &Path, path: &[String]) -> Option<PathBuf> {
    let base = path
        .iter()
        .fold(root.to_path_buf(), |base, part| base.join(part));
    let stems = [
        base.clone(),
        base.join(OWN_MODULES[0]),
        base.join(OWN_MODULES[1]),
    ];
    let mut files = stems
        .iter()
        .flat_map(|stem| EXTENSIONS.map(|extension| stem.with_added_extension(extension)));
    files
        .find(|file| file.is_file())
        .map(|file| shortened(&file))
}

/// Returns whether `root` has a module or a folder of this name.
fn has_child(root: &Path, name: &str) -> bool {
    root.join(name).is_dir() || module_under(root, &[name.into()]).is_some()
}

impl Crate {
    fn in_folder(folder: &Path) -> Option<Self> {
        let manifest = manifest_in(folder, "Cargo.toml")?;
        let field = |key| Some(manifest.get("package")?.get(key)?.as_str()?.to_string());
        Some(Self {
            folder: folder.into(),
            name: field("name")?.replace('-', "_"),
            version: field("version"),
        })
    }

    fn roots(&self) -> Vec<PathBuf> {
        let usual = CRATE_ROOTS.iter().map(|root| self.folder.join(root));
        configured_root(&self.folder)
            .into_iter()
            .chain(usual)
            .collect()
    }
}

impl Packages {
    /// Finds the package of the shader at `path`. `own_modules` are the first parts of its `package::`
    /// paths, and `supers` is the most `super`s in one of its paths.
    pub fn around(path: &Path, own_modules: &[&str], supers: usize, folders: &[PathBuf]) -> Self {
        let path = std::path::absolute(identity(path)).unwrap_or_default();
        let folders = Vec::from_iter(folders.iter().map(|folder| identity(folder)));
        let above = Vec::from_iter(path.ancestors().skip(1));
        let own_crate = above.iter().find_map(|folder| Crate::in_folder(folder));

        // The root holds the shader, and the modules that the shader names.
        let mut roots = Vec::from_iter(above.iter().filter_map(|folder| configured_root(folder)));
        roots.extend(own_crate.iter().flat_map(Crate::roots));
        roots.extend(folders.iter().filter(|_| !own_modules.is_empty()).cloned());
        roots.extend(
            above
                .iter()
                .skip(supers.saturating_sub(1))
                .map(PathBuf::from),
        );
        roots.retain(|root| path.starts_with(root));
        let has_modules = |root: &&PathBuf| own_modules.iter().all(|name| has_child(root, name));
        let own_root = roots
            .iter()
            .find(has_modules)
            .or(roots.first())
            .cloned()
            .unwrap_or_default();

        let relative = path
            .strip_prefix(&own_root)
            .unwrap_or(&path)
            .with_extension("");
        Self {
            own_name: own_crate
                .as_ref()
                .map_or("package_of_its_own", |found| &found.name)
                .into(),
            own_path: relative
                .iter()
                .map(|part| part.to_string_lossy().into())
                .collect(),
            own_root,
            own_crate,
            folders,
        }
    }

    /// Returns the folders that may be the root of a package, the likeliest first.
    fn roots_of(&self, name: &str) -> Vec<PathBuf> {
        if name == self.own_name {
            return [std::slice::from_ref(&self.own_root), &self.folders[..]].concat();
        }
        let own_version = self
            .own_crate
            .as_ref()
            .and_then(|own| own.version.as_deref());
        let mut parents = self.folders.clone();
        parents.extend(
            self.own_crate
                .iter()
                .filter_map(|own| Some(own.folder.parent()?.into())),
        );
        let mut candidates = Vec::new();
        for folder in &self.folders {
            candidates.extend(folder.ancestors().take(2).map(PathBuf::from));
        }
        // A workspace keeps its crates side by side, and so does cargo's cache, with versions.
        for parent in &parents {
            let entries = parent.read_dir().into_iter().flatten().flatten();
            let is_named = |entry: &std::fs::DirEntry| {
                entry
                    .file_name()
                    .to_string_lossy()
                    .replace('-', "_")
                    .starts_with(name)
            };
            let mut named = Vec::from_iter(entries.filter(is_named).map(|entry| entry.path()));
            named.sort_by_key(|path| {
                std::cmp::Reverse((
                    own_version.is_some_and(|version| path.to_string_lossy().ends_with(version)),
                    path.clone(),
                ))
            });
            candidates.append(&mut named);
        }
        let found = candidates
            .iter()
            .filter_map(|folder| Crate::in_folder(folder))
            .find(|found| found.name == name);
        let mut roots = found.map_or(Vec::new(), |found| found.roots());
        for folder in &self.folders {
            roots.push(folder.join(name));
            roots.extend(folder.ends_with(name).then(|| folder.clone()));
        }
        roots
    }

    /// Returns whether `name` is no package, but a module at the root of the shader's own.
    pub fn is_own_module(&self, name: &str) -> bool {
        let is_package = |root: &PathBuf| {
            root.is_dir() && !root.starts_with(&self.own_root)
                || module_under(root, &[]).is_some_and(|_| !root.starts_with(&self.own_root))
        };
        name != self.own_name
            && has_child(&self.own_root, name)
            && !self.roots_of(name).iter().any(is_package)
    }

    /// Returns the file of a module, whose path starts with the name of its package.
    pub fn file_of(&self, module: &[String], library: &mut Library) -> Option<PathBuf> {
        let (package, path) = module.split_first()?;
        if let Some(file) = library.file_named(package) {
            return (path.len() == 1).then_some(file);
        }
        let roots = self.roots_of(package);
        if let Some(file) = roots.iter().find_map(|root| module_under(root, path)) {
            return Some(file);
        }
        let own_folder = self
            .own_crate
            .as_ref()
            .map_or(&self.own_root, |own| &own.folder);
        let mut searched = self.folders.iter().chain([own_folder]).chain(&roots);
        // A name that was taken for a module of the shader's own package may be one of naga_oil's.
        let names = [
            module.join("::"),
            if *package == self.own_name {
                path.join("::")
            } else {
                String::new()
            },
        ];
        searched.find_map(|folder| {
            let index = library.index_of(folder);
            names.iter().find_map(|name| index.get(name).cloned())
        })
    }
}

impl Library {
    /// Returns the name of the package that is just the file at `path`.
    pub fn name_for(&mut self, path: &Path) -> String {
        let known = self
            .by_path
            .iter()
            .position(|known| identity(known) == identity(path));
        let number = known.unwrap_or_else(|| {
            self.by_path.push(path.into());
            self.by_path.len() - 1
        });
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        // naga_oil lets the file's items be named by its stem, so that comes last.
        format!(
            "file_{number}::{}",
            stem.replace(|next: char| !next.is_alphanumeric(), "_")
        )
    }

    fn file_named(&self, package: &str) -> Option<PathBuf> {
        let number: usize = package.strip_prefix("file_")?.parse().ok()?;
        self.by_path.get(number).cloned()
    }

    fn index_of(&mut self, folder: &Path) -> &HashMap<String, PathBuf> {
        self.indices.entry(folder.into()).or_insert_with(|| {
            let files = shaders_under(folder).flatten().take(MAX_INDEXED);
            let named = files.filter_map(|file| {
                let text = read_text(&file).ok()?;
                let name = text
                    .lines()
                    .find_map(|line| line.trim().strip_prefix("#define_import_path"))?;
                Some((
                    name.split_whitespace().next()?.to_string(),
                    shortened(&file),
                ))
            });
            named.collect()
        })
    }
}
