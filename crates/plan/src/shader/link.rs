//! Links a variant: it follows the imports from the entry file, and writes a header of constants.
//!
//! Files are joined whole, so a diagnostic names the true file and line. WGSL does not mind the
//! order of declarations, so files may import each other.

use super::{ConstantType, Declarations, Library, Variant};
use crate::admission::{Policy, Program};
use crate::{Error, Profile, Result};
use std::collections::BTreeSet;
use wgsure_check::Shader;

/// What diagnostics call the generated header.
const HEADER_NAME: &str = "constants";
/// What they call the WGSL of a chain.
const GENERATED_NAME: &str = "chain";

/// One part of a linked shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// What diagnostics call it.
    pub name: String,
    /// Its WGSL.
    pub text: String,
}

struct LinkedFile<'a> {
    path: &'a str,
    /// What diagnostics call it.
    name: String,
    text: &'a str,
    declarations: Declarations<'a>,
}

impl Variant {
    /// Returns the header and then the files, with the entry point's last.
    pub fn sources(&self) -> Result<Vec<Source>> {
        let files = self.files()?;
        self.require_each_choice_once(&files)?;
        self.require_declared_constants(&files)?;

        // WGSL wants its directives before all else, so they move to the header. An empty line
        // stays in the place of each, which keeps the line numbers.
        let mut directives = BTreeSet::new();
        if (self.constants.iter()).any(|constant| constant.value.needs_f16()) {
            directives.insert("enable f16;");
        }
        let mut sources = Vec::new();
        for file in files.iter().rev() {
            let mut text = String::new();
            for line in file.text.lines() {
                if line.starts_with("enable ") {
                    directives.insert(line);
                } else {
                    text.push_str(line);
                }
                text.push('\n');
            }
            let name = file.name.clone();
            sources.push(Source { name, text });
        }
        sources.insert(0, self.header(&directives));
        Ok(sources)
    }

    /// Parses and validates the linked shader, for launches on `device`.
    pub fn program(&self, device: &Profile) -> Result<Program> {
        let sources = self.sources()?;
        let mut files = Vec::new();
        for source in &sources {
            files.push((source.name.as_str(), source.text.as_str()));
        }
        let kernel = Shader::from_files(&files)?.kernel(None, &[])?;
        let policy = Policy {
            is_strict: true,
            is_built_in: true,
            kept_guards: self.kept_guards,
            unrolled_trips: if device.unrolls {
                self.unrolled_trips
            } else {
                0
            },
            ..Policy::default()
        };
        Ok(Program::new(kernel, policy, device))
    }

    fn header(&self, directives: &BTreeSet<&str>) -> Source {
        let mut text = String::new();
        for directive in directives {
            text += &format!("{directive}\n");
        }
        for constant in &self.constants {
            let keyword = match constant.value.constant_type() {
                ConstantType::Type => "alias",
                ConstantType::Size | ConstantType::Flag => "const",
            };
            text += &format!("{keyword} {} = {};\n", constant.name, constant.value);
        }
        let name = HEADER_NAME.into();
        Source { name, text }
    }

    /// Returns the entry file, and then every file that its imports lead to.
    fn files(&self) -> Result<Vec<LinkedFile<'_>>> {
        let mut files: Vec<LinkedFile<'_>> = Vec::new();
        let mut pending = Vec::from_iter(self.generated.is_some().then_some(GENERATED_NAME));
        pending.push(self.entry);
        while let Some(path) = pending.pop() {
            if files.iter().any(|file| file.path == path) {
                continue;
            }
            let (name, text) = self.read(path)?;
            let declarations = Declarations::parse(text)
                .map_err(|problem| self.error(&format!("{path}, {problem}")))?;
            for offered in &declarations.imports {
                pending.push(self.chosen_among(offered)?);
            }
            files.push(LinkedFile {
                path,
                name,
                text,
                declarations,
            });
        }
        Ok(files)
    }

    /// Returns what diagnostics call the file at `path`, and its text.
    fn read(&self, path: &str) -> Result<(String, &str)> {
        if let (GENERATED_NAME, Some(text)) = (path, &self.generated) {
            return Ok((path.into(), text));
        }
        for library in [self.library, Library::COMMON] {
            if let Some(text) = (library.read)(path) {
                return Ok((format!("{}/{path}", library.folder), text));
            }
        }
        Err(self.error(&format!("there is no file {path}")))
    }

    fn chosen_among<'a>(&self, offered: &[&'a str]) -> Result<&'a str> {
        let mut chosen = offered.to_vec();
        if offered.len() > 1 {
            chosen.retain(|path| self.choices.contains(path));
        }
        match chosen[..] {
            [path] => Ok(path),
            _ => Err(self.error(&format!(
                "the plan must choose one of {}",
                offered.join(", ")
            ))),
        }
    }

    fn require_each_choice_once(&self, files: &[LinkedFile<'_>]) -> Result<()> {
        let imports = || files.iter().flat_map(|file| &file.declarations.imports);
        for (index, choice) in self.choices.iter().enumerate() {
            if self.choices[..index].contains(choice) {
                return Err(self.error(&format!("the plan chooses {choice} twice")));
            }
            if !imports().any(|offered| offered.len() > 1 && offered.contains(choice)) {
                return Err(self.error(&format!("no import offers the choice {choice}")));
            }
        }
        Ok(())
    }

    /// Fails unless the plan sets each declared constant once, with its type, and no other.
    fn require_declared_constants(&self, files: &[LinkedFile<'_>]) -> Result<()> {
        let declared = || files.iter().flat_map(|file| &file.declarations.constants);
        for constant in &self.constants {
            if declared().all(|&(name, _)| name != constant.name) {
                return Err(self.error(&format!(
                    "no file declares the constant `{}`",
                    constant.name
                )));
            }
        }
        for &(name, declared_type) in declared() {
            let given = self
                .constants
                .iter()
                .filter(|constant| constant.name == name);
            let types: Vec<ConstantType> = given
                .map(|constant| constant.value.constant_type())
                .collect();
            let problem = match types[..] {
                [given_type] if given_type == declared_type => continue,
                [] => "leaves out",
                [_] => "gives the wrong type to",
                _ => "repeats",
            };
            return Err(self.error(&format!("the plan {problem} the constant `{name}`")));
        }
        Ok(())
    }

    fn error(&self, problem: &str) -> Error {
        Error::Shader(format!(
            "cannot link {}: {problem}; please report this",
            self.path()
        ))
    }
}
