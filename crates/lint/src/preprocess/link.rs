//! Links a shader with the modules that it imports, through the `wesl` crate.
//!
//! The crate decides which declarations are used and what each name refers to. Its own output would
//! have lost the lines, so [`super::naming`] writes the linked text from the authors'.

use super::Preprocessor;
use super::macros::Macros;
use super::mapped::Mapped;
use super::module::{Module, Outline, too_deep_at};
use super::naming::{self, Declaration};
use super::packages::Packages;
use super::tokens::{Tokens, is_word};
use crate::failure::Failure;
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use wesl::syntax::{Attribute, GlobalDeclaration, PathOrigin, TranslationUnit};
use wesl::{CompileOptions, Diagnostic, ImportError, Mangler, ModulePath, ResolveError, Resolver};

/// The package whose items are the values that the host gives, which here are those of `-D`.
const CONSTANTS: &str = "constants";

struct Linker<'a, 'p> {
    preprocessor: RefCell<&'a mut Preprocessor<'p>>,
    packages: Packages,
    macros: &'a Macros,
    /// The modules that have been read, in order. The shader's own is the first.
    modules: RefCell<Vec<(ModulePath, Module)>>,
    /// What went wrong with a module, which the crate's own errors cannot carry.
    failure: RefCell<Option<Failure>>,
    /// For each name that has been mangled, the position of its module, and the author's name.
    names: RefCell<HashMap<String, (usize, String)>>,
}

impl Preprocessor<'_> {
    /// Returns `root` with all that it imports. One that imports nothing stays as it is.
    pub(super) fn link(&mut self, root: Mapped, macros: &Macros) -> Result<Mapped, Failure> {
        let tokens = Tokens::new(&root.text);
        let separators = Vec::from_iter((0..tokens.len()).filter(|&at| tokens.text(at) == "::"));
        if separators.is_empty() && Outline::of(&tokens).imports.is_empty() {
            return Ok(root);
        }
        let own_modules = separators
            .iter()
            .filter(|&&at| tokens.before(at) == "package" && tokens.text(at + 2) == "::");
        let own_modules = Vec::from_iter(own_modules.map(|&at| tokens.text(at + 1)));
        let supers_from = |&at: &usize| {
            (at..)
                .step_by(2)
                .take_while(|&at| tokens.before(at) == "super")
                .count()
        };
        let supers = separators.iter().map(supers_from).max().unwrap_or(0);
        let packages = Packages::around(&self.paths[0], &own_modules, supers, self.folders);

        let components = [std::slice::from_ref(&packages.own_name), &packages.own_path].concat();
        let root_path = ModulePath::new(PathOrigin::Absolute, components);
        let linker = Linker {
            preprocessor: RefCell::new(self),
            packages,
            macros,
            modules: RefCell::default(),
            failure: RefCell::default(),
            names: RefCell::default(),
        };
        linker.add(&root_path, &root)?;
        linker.run(&root_path)
    }
}

impl Linker<'_, '_> {
    fn run(&self, root_path: &ModulePath) -> Result<Mapped, Failure> {
        let root = self
            .resolve_module(root_path)
            .map_err(|error| self.failure_of(error.into()))?;
        let options = CompileOptions {
            condcomp: false,
            validate: false,
            mangle_root: true,
            keep: Some(
                root.global_declarations
                    .iter()
                    .filter_map(|declaration| name_if_kept(declaration))
                    .collect(),
            ),
            ..CompileOptions::default()
        };
        let linked = wesl::compile(root_path, self, self, &options)
            .map_err(|error| self.failure_of(error))?;
        Ok(self.write(&linked.syntax))
    }

    fn write(&self, linked: &TranslationUnit) -> Mapped {
        let modules = self.modules.borrow();
        let names = self.names.borrow();
        let mut text = Mapped::new(0);
        let mut seen = Vec::new();
        for directive in modules.iter().flat_map(|(_, module)| &module.directives) {
            if !seen.contains(&&directive.text) {
                seen.push(&directive.text);
                text.copy(directive, 0..directive.text.len());
                text.push_glue("\n");
            }
        }
        // A `const_assert` has no name, and no say in what a kernel does.
        let declarations = linked.global_declarations.iter().filter_map(|declaration| {
            let mangled = name_of(declaration)?;
            let (module, name) = names.get(&mangled)?;
            let (path, source) = &modules[*module];
            Some(Declaration {
                source: &source.text,
                range: declaration.span().range(),
                printed: declaration.to_string(),
                mangled,
                name,
                module: path.last().unwrap_or_default(),
            })
        });
        naming::write(&Vec::from_iter(declarations), &mut text);
        text
    }

    fn add(&self, path: &ModulePath, text: &Mapped) -> Result<(), Failure> {
        if let Some(offset) = too_deep_at(&Tokens::new(&text.text)) {
            let message = "this expression is too long or nests too deeply to be linked; split it";
            return Err(self.preprocessor.borrow().failure_in(text, offset, message));
        }
        let module = Module::new(text, path.first().unwrap_or_default(), &self.packages);
        self.modules.borrow_mut().push((path.clone(), module));
        Ok(())
    }

    /// Reads a module, and returns whether it exists.
    fn load(&self, path: &ModulePath) -> Result<bool, Failure> {
        let mut preprocessor = self.preprocessor.borrow_mut();
        let text = match self
            .packages
            .file_of(&path.components, preprocessor.library)
        {
            Some(file) => {
                let opened = preprocessor.open(&file);
                let file = opened
                    .map_err(|problem| Failure::of_file(&file.display().to_string(), problem))?;
                preprocessor.translate(file, &mut self.macros.clone())?
            }
            None if path.components == [CONSTANTS] => self.constants(),
            None => return Ok(false),
        };
        drop(preprocessor);
        self.add(path, &text).map(|()| true)
    }

    fn constants(&self) -> Mapped {
        let mut text = Mapped::new(0);
        for (name, value) in &self.macros.values {
            let value = if value.is_empty() { "true" } else { value };
            if is_word(name) && value.parse::<wesl::syntax::Expression>().is_ok() {
                text.push_glue(&format!("const {name} = {value};\n"));
            }
        }
        text
    }

    /// Returns the failure for an error of the crate's, at the best place that is known.
    fn failure_of(&self, error: wesl::Error) -> Failure {
        if let Some(failure) = self.failure.take() {
            return failure;
        }
        let diagnostic = Diagnostic::from(error);
        let spelled = |path: &ModulePath| {
            let full = path.components.join("::");
            full.strip_prefix(&format!("{}::", self.packages.own_name))
                .map_or(full.clone(), |own| format!("package::{own}"))
        };
        let (word, message) = match &*diagnostic.error {
            wesl::Error::ResolveError(ResolveError::ModuleNotFound(path, _)) => (
                path.last().unwrap_or_default(),
                format!(
                    "cannot find the module `{}`; name the folder of its package with -I",
                    spelled(path)
                ),
            ),
            wesl::Error::ImportError(ImportError::MissingDecl(path, name))
                if path.components == [CONSTANTS] =>
            {
                (
                    name.as_str(),
                    format!(
                        "the constant `{name}` has no value; give it one, as with `-D {name}=1`"
                    ),
                )
            }
            wesl::Error::ImportError(ImportError::MissingDecl(path, name)) => (
                name.as_str(),
                format!(
                    "the module `{}` has no `{name}`; if a condition leaves it out, turn that on with -D",
                    spelled(path)
                ),
            ),
            wesl::Error::ParseError(error) => {
                ("", format!("this is not valid WESL: {}", error.error))
            }
            other => ("", other.to_string()),
        };

        let modules = self.modules.borrow();
        let is_blamed = |(path, _): &&(ModulePath, Module)| {
            Some(path) == diagnostic.detail.module_path.as_ref()
        };
        let blamed = modules.iter().find(is_blamed).unwrap_or(&modules[0]);
        let mention = |(_, module): &(ModulePath, Module)| {
            let tokens = Tokens::new(&module.text.text);
            (0..tokens.len())
                .find(|&at| tokens.text(at) == word)
                .map(|at| tokens.start(at))
        };
        let mut suspects = std::iter::once(blamed).chain(modules.iter());
        let mentioned = suspects.find_map(|suspect| Some((suspect, mention(suspect)?)));
        let ((_, module), offset) =
            mentioned.unwrap_or((blamed, diagnostic.detail.span.map_or(0, |span| span.start)));
        self.preprocessor
            .borrow()
            .failure_in(&module.text, offset, message)
    }
}

fn name_of(declaration: &GlobalDeclaration) -> Option<String> {
    let ident = match declaration {
        GlobalDeclaration::Declaration(variable) => &variable.ident,
        GlobalDeclaration::TypeAlias(alias) => &alias.ident,
        GlobalDeclaration::Struct(structure) => &structure.ident,
        GlobalDeclaration::Function(function) => &function.ident,
        GlobalDeclaration::Void | GlobalDeclaration::ConstAssert(_) => return None,
    };
    Some(ident.to_string())
}

/// Returns the name of a compute entry point, or of a variable or an override, which a launch may
/// name even if nothing uses it.
fn name_if_kept(declaration: &GlobalDeclaration) -> Option<String> {
    let is_kept = match declaration {
        GlobalDeclaration::Function(function) => function
            .attributes
            .iter()
            .any(|attribute| **attribute == Attribute::Compute),
        GlobalDeclaration::Declaration(variable) => !variable.kind.is_const(),
        _ => false,
    };
    name_of(declaration).filter(|_| is_kept)
}

impl Resolver for Linker<'_, '_> {
    fn resolve_source<'a>(&'a self, path: &ModulePath) -> Result<Cow<'a, str>, ResolveError> {
        let text_of = || {
            let modules = self.modules.borrow();
            let (_, module) = modules.iter().find(|(known, _)| known == path)?;
            Some(module.text.text.clone())
        };
        if text_of().is_none() {
            *self.failure.borrow_mut() = self.load(path).err();
        }
        let missing = || ResolveError::ModuleNotFound(path.clone(), String::new());
        text_of().map(Cow::Owned).ok_or_else(missing)
    }
}

impl Mangler for Linker<'_, '_> {
    fn mangle(&self, path: &ModulePath, item: &str) -> String {
        let module = self
            .modules
            .borrow()
            .iter()
            .position(|(known, _)| known == path)
            .unwrap_or(0);
        let mangled = format!("wgsure_linked_{module}_{item}");
        self.names
            .borrow_mut()
            .insert(mangled.clone(), (module, item.into()));
        mangled
    }
}
