//! The names in a whole shader, some of which one entry point may not use.

use naga::{AddressSpace, EntryPoint, Function, Module, ShaderStage};
use rustc_hash::FxHashSet;

/// What a finding calls an indexed value that has no name.
pub const TEMPORARY: &str = "a temporary";

#[derive(Debug)]
pub struct Names {
    /// The names of the global variables.
    pub globals: Vec<String>,
    /// The names of the textures among them.
    textures: Vec<String>,
    pub has_one_compute_entry: bool,
    /// The names of all that can be indexed: globals, constants, arguments, `var`s and `let`s.
    indexable: FxHashSet<String>,
}

impl Names {
    pub fn of(module: &Module) -> Self {
        let is_compute = |entry: &&EntryPoint| entry.stage == ShaderStage::Compute;
        let mut names = Self {
            globals: Vec::new(),
            textures: Vec::new(),
            has_one_compute_entry: module.entry_points.iter().filter(is_compute).count() == 1,
            indexable: FxHashSet::default(),
        };
        names.indexable.insert(TEMPORARY.into());
        for (_, global) in module.global_variables.iter() {
            names.globals.extend(global.name.clone());
            if global.space == AddressSpace::Handle {
                names.textures.extend(global.name.clone());
            }
            names.indexable.extend(global.name.clone());
        }
        for (_, constant) in module.constants.iter() {
            names.indexable.extend(constant.name.clone());
        }
        for (_, function) in module.functions.iter() {
            names.add_locals_of(function);
        }
        for entry in &module.entry_points {
            names.add_locals_of(&entry.function);
        }
        names
    }

    fn add_locals_of(&mut self, function: &Function) {
        for argument in &function.arguments {
            self.indexable.extend(argument.name.clone());
        }
        for (_, local) in function.local_variables.iter() {
            self.indexable.extend(local.name.clone());
        }
        let let_names = function.named_expressions.values();
        self.indexable.extend(let_names.cloned());
    }

    pub fn is_texture(&self, name: &str) -> bool {
        self.textures.iter().any(|texture| texture == name)
    }

    /// Returns whether a finding could name this variable.
    pub fn can_be_at_fault(&self, name: &str) -> bool {
        self.indexable.contains(name)
    }
}
