//! The names in a whole shader, some of which one entry point may not use.

use rustc_hash::FxHashSet;

/// What a finding calls an indexed value that has no name.
pub const TEMPORARY: &str = "a temporary";

#[derive(Debug)]
pub struct Names {
    pub globals: Vec<String>,
    /// Those of everything that can be indexed: globals, constants, arguments, `var`s and `let`s.
    indexable: FxHashSet<String>,
}

impl Names {
    pub fn of(module: &naga::Module) -> Self {
        let globals = Vec::from_iter(
            module
                .global_variables
                .iter()
                .filter_map(|(_, global)| global.name.clone()),
        );
        let mut indexable = FxHashSet::from_iter(globals.iter().cloned());
        indexable.insert(TEMPORARY.into());
        indexable.extend(
            module
                .constants
                .iter()
                .filter_map(|(_, constant)| constant.name.clone()),
        );
        let entries = module.entry_points.iter().map(|entry| &entry.function);
        for function in module
            .functions
            .iter()
            .map(|(_, function)| function)
            .chain(entries)
        {
            indexable.extend(
                function
                    .arguments
                    .iter()
                    .filter_map(|argument| argument.name.clone()),
            );
            indexable.extend(
                function
                    .local_variables
                    .iter()
                    .filter_map(|(_, local)| local.name.clone()),
            );
            indexable.extend(function.named_expressions.values().cloned());
        }
        Self { globals, indexable }
    }

    /// Whether a finding could name this variable.
    pub fn can_be_at_fault(&self, name: &str) -> bool {
        self.indexable.contains(name)
    }
}
