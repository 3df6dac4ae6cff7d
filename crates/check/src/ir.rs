//! A module with one entry point, and the tables that both the prover and the interpreter read.

use crate::aliasing::Effects;
use crate::types::{Shape, Type};
use naga::valid::{FunctionInfo, GlobalUse, ModuleInfo};
use naga::{AddressSpace, Block, Expression, Function, Handle, Module, Statement};
use rustc_hash::FxHashSet;
use std::sync::Arc;

#[derive(Debug)]
pub struct KernelIr {
    pub module: Module,
    pub types: Vec<Arc<Type>>,
    /// The type of each expression of each function; the entry point's come last.
    expression_types: Vec<Vec<Arc<Type>>>,
    pub constant_types: Vec<Arc<Type>>,
    pub globals: Vec<Global>,
    pub has_loops: bool,
    pub has_barriers: bool,
    pub has_cooperative_matrices: bool,
    /// One for each function but the entry point.
    pub effects: Vec<Effects>,
}

#[derive(Debug)]
pub struct Global {
    pub name: String,
    pub space: AddressSpace,
    pub ty: Arc<Type>,
    pub is_used: bool,
    pub is_written: bool,
}

impl Global {
    pub fn is_workgroup(&self) -> bool {
        self.space == AddressSpace::WorkGroup
    }

    pub fn is_storage(&self) -> bool {
        matches!(self.space, AddressSpace::Storage { .. })
    }

    /// Whether other invocations may change it while the kernel runs.
    pub fn is_shared_and_mutable(&self) -> bool {
        self.is_workgroup() || self.is_storage() && self.is_written
    }
}

/// A function with the types of its expressions.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub function: &'a Function,
    pub types: &'a [Arc<Type>],
}

/// The variable that a pointer leads into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Local(usize),
    Argument(usize),
    Global(usize),
}

impl KernelIr {
    /// `None` if a type nests too deeply.
    pub fn new(module: Module, info: &ModuleInfo) -> Option<Self> {
        let mut types = Vec::new();
        for (_, ty) in module.types.iter() {
            types.push(Type::lower(&module, &types, &ty.inner)?);
        }
        let resolve = |resolution: &naga::proc::TypeResolution| match resolution {
            naga::proc::TypeResolution::Handle(handle) => Some(types[handle.index()].clone()),
            naga::proc::TypeResolution::Value(inner) => Type::lower(&module, &types, inner),
        };
        let entry_info = info.get_entry_point(0);
        let functions = module
            .functions
            .iter()
            .map(|(handle, function)| (function, &info[handle]));
        let functions: Vec<(&Function, &FunctionInfo)> = functions
            .chain([(&module.entry_points[0].function, entry_info)])
            .collect();
        let expression_types = functions
            .iter()
            .map(|(function, info)| {
                function
                    .expressions
                    .iter()
                    .map(|(handle, _)| resolve(&info[handle].ty))
                    .collect()
            })
            .collect::<Option<_>>()?;
        let constant_types = module
            .global_expressions
            .iter()
            .map(|(handle, _)| resolve(&info[handle]))
            .collect::<Option<_>>()?;
        let globals = module
            .global_variables
            .iter()
            .map(|(handle, variable)| Global {
                name: variable.name.clone().unwrap_or_default(),
                space: variable.space,
                ty: types[variable.ty.index()].clone(),
                is_used: !entry_info[handle].is_empty(),
                is_written: entry_info[handle].intersects(GlobalUse::WRITE | GlobalUse::ATOMIC),
            });
        let globals = globals.collect();
        let mut ir = Self {
            module,
            types,
            expression_types,
            constant_types,
            globals,
            has_loops: false,
            has_barriers: false,
            has_cooperative_matrices: false,
            effects: Vec::new(),
        };
        ir.has_loops = ir.has_statement(|statement| matches!(statement, Statement::Loop { .. }));
        ir.has_barriers = ir.has_statement(|statement| {
            matches!(
                statement,
                Statement::ControlBarrier(_) | Statement::WorkGroupUniformLoad { .. }
            )
        });
        ir.has_cooperative_matrices = ir
            .expression_types
            .iter()
            .flatten()
            .any(|ty| matches!(ty.shape, Shape::Cooperative { .. }));
        // naga orders functions after their callees.
        for index in 0..ir.module.functions.len() {
            let (_, function) = ir.module.functions.iter().nth(index)?;
            let effects = Effects::of(&ir, function);
            ir.effects.push(effects);
        }
        Some(ir)
    }

    pub fn entry(&self) -> &naga::EntryPoint {
        &self.module.entry_points[0]
    }

    pub fn entry_body(&self) -> Body<'_> {
        Body {
            function: &self.entry().function,
            types: &self.expression_types[self.module.functions.len()],
        }
    }

    pub fn body(&self, handle: Handle<Function>) -> Body<'_> {
        Body {
            function: &self.module.functions[handle],
            types: &self.expression_types[handle.index()],
        }
    }

    /// The invocations of one workgroup.
    pub fn lanes(&self) -> u64 {
        self.entry()
            .workgroup_size
            .iter()
            .fold(1u64, |lanes, &size| lanes.saturating_mul(size.into()))
    }

    /// Whether the entry point, or a function that it calls, has a statement that passes `test`.
    fn has_statement(&self, test: impl Fn(&Statement) -> bool) -> bool {
        let functions = self.module.functions.iter().map(|(_, function)| function);
        let bodies = functions
            .chain([&self.entry().function])
            .map(|function| &function.body);
        statements(bodies.collect()).any(test)
    }

    /// The built-in values that the entry point takes.
    pub fn built_ins(&self) -> Vec<naga::BuiltIn> {
        let mut bindings = Vec::new();
        for argument in &self.entry().function.arguments {
            bindings.push(&argument.binding);
            if let naga::TypeInner::Struct { members, .. } = &self.module.types[argument.ty].inner {
                bindings.extend(members.iter().map(|member| &member.binding));
            }
        }
        bindings.into_iter().filter_map(built_in).collect()
    }

    /// The entry point's arguments, from a value for each built-in and a way to make a struct.
    pub fn entry_arguments<V>(
        &self,
        mut value: impl FnMut(Option<naga::BuiltIn>) -> V,
        compose: impl Fn(Vec<V>) -> V,
    ) -> Vec<V> {
        let argument =
            |argument: &naga::FunctionArgument| match &self.module.types[argument.ty].inner {
                naga::TypeInner::Struct { members, .. } => compose(
                    members
                        .iter()
                        .map(|member| value(built_in(&member.binding)))
                        .collect(),
                ),
                _ => value(built_in(&argument.binding)),
            };
        self.entry()
            .function
            .arguments
            .iter()
            .map(argument)
            .collect()
    }

    /// Every function or private variable that `blocks` may store to, callees included.
    pub fn stored_roots(&self, function: &Function, blocks: &[&Block]) -> Vec<Root> {
        let mut roots = Vec::new();
        let mut callees = FxHashSet::default();
        for statement in statements(blocks.to_vec()) {
            match statement {
                Statement::Store { pointer, .. } => roots.extend(root(function, *pointer)),
                Statement::Call {
                    function: callee,
                    arguments,
                    ..
                } => {
                    roots.extend(
                        arguments
                            .iter()
                            .filter_map(|&argument| root(function, argument)),
                    );
                    if callees.insert(callee) {
                        roots.extend(self.effects[callee.index()].stored_globals());
                    }
                }
                _ => {}
            }
        }
        roots.retain(
            |root| !matches!(*root, Root::Global(global) if self.globals[global].space != AddressSpace::Private),
        );
        roots.sort_unstable();
        roots.dedup();
        roots
    }

    /// A name for an indexed value that is not in memory.
    pub fn value_name<'a>(
        &'a self,
        function: &'a Function,
        mut value: Handle<Expression>,
    ) -> &'a str {
        loop {
            if let Some(name) = function.named_expressions.get(&value) {
                return name;
            }
            let name = match function.expressions[value] {
                Expression::Access { base, .. }
                | Expression::AccessIndex { base, .. }
                | Expression::Load { pointer: base } => {
                    value = base;
                    continue;
                }
                Expression::Constant(constant) => &self.module.constants[constant].name,
                Expression::LocalVariable(local) => &function.local_variables[local].name,
                Expression::GlobalVariable(global) => &self.module.global_variables[global].name,
                Expression::FunctionArgument(at) => &function.arguments[at as usize].name,
                _ => &None,
            };
            return name.as_deref().unwrap_or(crate::names::TEMPORARY);
        }
    }
}

/// Every statement of the blocks, and of the blocks within them, in no particular order.
pub fn statements(mut blocks: Vec<&Block>) -> impl Iterator<Item = &Statement> {
    let mut current = [].iter();
    std::iter::from_fn(move || {
        let statement = loop {
            match current.next() {
                Some(statement) => break statement,
                None => current = blocks.pop()?.iter(),
            }
        };
        match statement {
            Statement::Block(inner) => blocks.push(inner),
            Statement::If { accept, reject, .. } => blocks.extend([accept, reject]),
            Statement::Loop {
                body, continuing, ..
            } => blocks.extend([body, continuing]),
            Statement::Switch { cases, .. } => blocks.extend(cases.iter().map(|case| &case.body)),
            _ => {}
        }
        Some(statement)
    })
}

fn built_in(binding: &Option<naga::Binding>) -> Option<naga::BuiltIn> {
    match *binding {
        Some(naga::Binding::BuiltIn(built_in)) => Some(built_in),
        _ => None,
    }
}

/// The variable or the parameter that `pointer` is a part of.
pub fn root(function: &Function, mut pointer: Handle<Expression>) -> Option<Root> {
    loop {
        match function.expressions[pointer] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                pointer = base
            }
            Expression::LocalVariable(local) => return Some(Root::Local(local.index())),
            Expression::GlobalVariable(global) => return Some(Root::Global(global.index())),
            Expression::FunctionArgument(at) => return Some(Root::Argument(at as usize)),
            _ => return None,
        }
    }
}
