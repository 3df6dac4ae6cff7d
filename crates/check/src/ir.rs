//! A module with one entry point, and the tables that both the prover and the interpreter read.

use crate::aliasing::Effects;
use crate::discards::Discards;
use crate::domain::Size;
use crate::names::TEMPORARY;
use crate::texture::Texture;
use crate::types::{COMPONENT_NAMES, Shape, Type};
use naga::proc::TypeResolution;
use naga::valid::{FunctionInfo, GlobalUse, ModuleInfo};
use naga::{
    AddressSpace, Barrier, Block, BuiltIn, Expression, Function, Handle, Module, Span, Statement,
    StorageAccess, TypeInner,
};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// naga's IR of one kernel, with what has been worked out about it.
#[derive(Debug)]
pub struct KernelIr {
    pub module: Module,
    /// The module's types, in naga's order.
    pub types: Vec<Arc<Type>>,
    /// The type of each expression of each function. The entry point comes last.
    expression_types: Vec<Vec<Arc<Type>>>,
    /// The values that only `select` uses, in the same order.
    discards: Vec<Discards>,
    /// The type of each of the module's constant expressions.
    pub constant_types: Vec<Arc<Type>>,
    /// The module's global variables, in naga's order.
    pub globals: Vec<Global>,
    pub has_loops: bool,
    pub has_barriers: bool,
    pub has_subgroup_barriers: bool,
    pub has_cooperative_matrices: bool,
    /// The effects of each function but the entry point.
    pub effects: Vec<Effects>,
}

/// A global variable, and how the entry point uses it.
#[derive(Debug)]
pub struct Global {
    pub name: String,
    pub space: AddressSpace,
    pub ty: Arc<Type>,
    /// The place of its declaration.
    pub span: Span,
    pub is_used: bool,
    pub is_written: bool,
    /// The textures that it is used to sample, or the samplers that it is sampled with.
    pub sampled_with: Vec<usize>,
}

impl Global {
    pub fn is_workgroup(&self) -> bool {
        self.space == AddressSpace::WorkGroup
    }

    pub fn is_storage(&self) -> bool {
        matches!(self.space, AddressSpace::Storage { .. })
    }

    /// Returns whether the variable is declared `read_write`, even if nothing writes it.
    pub fn is_read_write_storage(&self) -> bool {
        match self.space {
            AddressSpace::Storage { access } => access.contains(StorageAccess::STORE),
            _ => false,
        }
    }

    /// Returns whether other invocations may change the variable while the kernel runs.
    pub fn is_shared_and_mutable(&self) -> bool {
        self.is_workgroup() || (self.is_bound() && self.is_written)
    }

    /// Returns whether the variable is a storage buffer or a texture, which all workgroups share.
    pub fn is_bound(&self) -> bool {
        self.is_storage() || self.texture().is_some()
    }

    /// Returns the type of the texture, or of those in the binding array.
    pub fn texture(&self) -> Option<Texture> {
        self.ty.binding().texture()
    }

    /// Returns a name for the part at `path`, such as `pixels[3].x`, or `image(4,2)` for a texel.
    pub fn element_name(&self, path: &[u32]) -> String {
        if self.texture().is_some() {
            let is_array = matches!(self.ty.shape, Shape::Bindings { .. });
            let (binding, coordinates) = path.split_at(usize::from(is_array));
            let binding = String::from_iter(binding.iter().map(|binding| format!("[{binding}]")));
            let coordinates = Vec::from_iter(coordinates.iter().map(u32::to_string)).join(",");
            return format!("{}{binding}({coordinates})", self.name);
        }
        let mut ty: &Type = &self.ty;
        let mut offset = 0;
        for &index in path {
            let child = ty.child(index);
            ty = child.ty;
            offset += child.offset;
        }
        format!("{}{}", self.name, self.ty.path_to_scalar(offset))
    }

    /// Returns the kind of barrier that orders accesses to it.
    pub fn fence(&self) -> Fence {
        match self.space {
            AddressSpace::WorkGroup => Fence::Workgroup,
            AddressSpace::Handle => Fence::Texture,
            _ => Fence::Storage,
        }
    }
}

/// A kind of ordering that barriers give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fence {
    Workgroup,
    Storage,
    Texture,
    /// The ordering of workgroup memory within each subgroup.
    Subgroup,
}

impl Fence {
    /// The kinds, in the order of their numbers. Most kernels need only the first two.
    pub const ALL: [Self; 4] = [
        Self::Workgroup,
        Self::Storage,
        Self::Texture,
        Self::Subgroup,
    ];

    /// Returns whether `barrier` gives this ordering.
    pub fn is_part_of(self, barrier: Barrier) -> bool {
        barrier.intersects(match self {
            Self::Workgroup => Barrier::WORK_GROUP,
            Self::Storage => Barrier::STORAGE,
            Self::Texture => Barrier::TEXTURE,
            Self::Subgroup => Barrier::WORK_GROUP | Barrier::SUB_GROUP,
        })
    }
}

/// A function with the types of its expressions.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub function: &'a Function,
    pub types: &'a [Arc<Type>],
    pub discards: &'a Discards,
}

/// The variable that a pointer leads into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Local(usize),
    Argument(usize),
    Global(usize),
}

impl KernelIr {
    /// Builds the tables of a module with one entry point. Returns `None` if a type nests too
    /// deeply.
    pub fn new(module: Module, info: &ModuleInfo) -> Option<Self> {
        let mut types = Vec::new();
        for (_, ty) in module.types.iter() {
            types.push(Type::lower(&module, &types, &ty.inner)?);
        }
        let expression_types = expression_types(&module, info, &types)?;
        let mut constant_types = Vec::new();
        for (handle, _) in module.global_expressions.iter() {
            constant_types.push(resolve_type(&module, &types, &info[handle])?);
        }
        let is_cooperative = |ty: &Arc<Type>| matches!(ty.shape, Shape::Cooperative { .. });
        let functions = module.functions.iter().map(|(_, function)| function);
        let entry = &module.entry_points[0].function;
        let mut ir = Self {
            globals: globals(&module, info.get_entry_point(0), &types),
            has_loops: has_statement(&module, is_loop),
            has_barriers: has_statement(&module, is_barrier),
            has_subgroup_barriers: has_statement(&module, is_subgroup_barrier),
            discards: functions.chain([entry]).map(Discards::of).collect(),
            has_cooperative_matrices: expression_types.iter().flatten().any(is_cooperative),
            effects: Vec::new(),
            module,
            types,
            expression_types,
            constant_types,
        };
        // naga orders functions after their callees.
        for (_, function) in ir.module.functions.iter() {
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
            discards: &self.discards[self.module.functions.len()],
        }
    }

    pub fn body(&self, handle: Handle<Function>) -> Body<'_> {
        Body {
            function: &self.module.functions[handle],
            types: &self.expression_types[handle.index()],
            discards: &self.discards[handle.index()],
        }
    }

    /// Returns the number of invocations in one workgroup.
    pub fn lanes(&self) -> u64 {
        let [x, y, z] = self.entry().workgroup_size;
        let layer = u64::from(x) * u64::from(y);
        layer.saturating_mul(z.into())
    }

    /// Returns what a witness calls a size.
    pub fn name_of(&self, size: Size) -> String {
        match size {
            Size::Workgroups(axis) => format!("num_workgroups.{}", COMPONENT_NAMES[axis]),
            Size::Length(global) => format!("the length of {}", self.globals[global].name),
            Size::Word(global, offset) => {
                let variable = &self.globals[global];
                format!("{}{}", variable.name, variable.ty.path_to_scalar(offset))
            }
            Size::Extent(global, extent) => extent.name_in(&self.globals[global].name),
        }
    }

    /// Returns how many of [`Fence::ALL`] can matter to this kernel.
    pub fn fence_count(&self) -> usize {
        let is_written_texture = |global: &Global| global.is_written && global.texture().is_some();
        let last = if self.has_subgroup_barriers {
            Fence::Subgroup
        } else if self.globals.iter().any(is_written_texture) {
            Fence::Texture
        } else {
            Fence::Storage
        };
        last as usize + 1
    }

    /// Returns the built-in values that the entry point takes.
    pub fn built_ins(&self) -> Vec<BuiltIn> {
        let mut built_ins = Vec::new();
        for argument in &self.entry().function.arguments {
            built_ins.extend(built_in(&argument.binding));
            if let TypeInner::Struct { members, .. } = &self.module.types[argument.ty].inner {
                for member in members {
                    built_ins.extend(built_in(&member.binding));
                }
            }
        }
        built_ins
    }

    /// Returns the entry point's arguments, from a value for each built-in and a way to make a
    /// struct.
    pub fn entry_arguments<V>(
        &self,
        mut value_of: impl FnMut(Option<BuiltIn>) -> V,
        make_struct: impl Fn(Vec<V>) -> V,
    ) -> Vec<V> {
        let declared = &self.entry().function.arguments;
        let mut arguments = Vec::with_capacity(declared.len());
        for argument in declared {
            if let TypeInner::Struct { members, .. } = &self.module.types[argument.ty].inner {
                let built_ins = members.iter().map(|member| built_in(&member.binding));
                arguments.push(make_struct(built_ins.map(&mut value_of).collect()));
            } else {
                arguments.push(value_of(built_in(&argument.binding)));
            }
        }
        arguments
    }

    /// Returns, in order, every function or private variable that `blocks` or their callees may
    /// store to.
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
                    for &argument in arguments {
                        roots.extend(root(function, argument));
                    }
                    if callees.insert(callee) {
                        roots.extend(self.effects[callee.index()].stored_globals());
                    }
                }
                _ => {}
            }
        }
        roots.retain(|root| match *root {
            Root::Global(global) => self.globals[global].space == AddressSpace::Private,
            Root::Local(_) | Root::Argument(_) => true,
        });
        roots.sort_unstable();
        roots.dedup();
        roots
    }

    /// Returns a name for an indexed value that is not in memory.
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
            return name.as_deref().unwrap_or(TEMPORARY);
        }
    }
}

/// Returns the type of an expression, or `None` if it nests too deeply.
fn resolve_type(
    module: &Module,
    types: &[Arc<Type>],
    resolution: &TypeResolution,
) -> Option<Arc<Type>> {
    match resolution {
        TypeResolution::Handle(handle) => Some(types[handle.index()].clone()),
        TypeResolution::Value(inner) => Type::lower(module, types, inner),
    }
}

/// Returns the table [`KernelIr::expression_types`], or `None` if a type nests too deeply.
fn expression_types(
    module: &Module,
    info: &ModuleInfo,
    types: &[Arc<Type>],
) -> Option<Vec<Vec<Arc<Type>>>> {
    let types_in = |function: &Function, info: &FunctionInfo| -> Option<Vec<Arc<Type>>> {
        let expressions = function.expressions.iter();
        expressions
            .map(|(handle, _)| resolve_type(module, types, &info[handle].ty))
            .collect()
    };
    let mut table = Vec::new();
    for (handle, function) in module.functions.iter() {
        table.push(types_in(function, &info[handle])?);
    }
    let entry = &module.entry_points[0].function;
    table.push(types_in(entry, info.get_entry_point(0))?);
    Some(table)
}

fn globals(module: &Module, entry_info: &FunctionInfo, types: &[Arc<Type>]) -> Vec<Global> {
    let mut globals = Vec::new();
    for (handle, variable) in module.global_variables.iter() {
        let uses = entry_info[handle];
        let ty = &types[variable.ty.index()];
        // A texture counts as written if it can be, which is how WGSL's uniformity rules see it too.
        let is_writable_texture = ty.binding().texture().is_some_and(Texture::is_writable);
        globals.push(Global {
            name: variable.name.clone().unwrap_or_default(),
            space: variable.space,
            ty: ty.clone(),
            span: module.global_variables.get_span(handle),
            is_used: !uses.is_empty(),
            is_written: is_writable_texture
                || uses.intersects(GlobalUse::WRITE | GlobalUse::ATOMIC),
            sampled_with: Vec::new(),
        });
    }
    for pair in &entry_info.sampling_set {
        globals[pair.image.index()]
            .sampled_with
            .push(pair.sampler.index());
        globals[pair.sampler.index()]
            .sampled_with
            .push(pair.image.index());
    }
    globals
}

/// Returns whether the entry point, or a function that it calls, has a statement that passes
/// `test`.
fn has_statement(module: &Module, test: fn(&Statement) -> bool) -> bool {
    let mut bodies = vec![&module.entry_points[0].function.body];
    for (_, function) in module.functions.iter() {
        bodies.push(&function.body);
    }
    statements(bodies).any(test)
}

fn is_loop(statement: &Statement) -> bool {
    matches!(statement, Statement::Loop { .. })
}

fn is_barrier(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::ControlBarrier(_) | Statement::WorkGroupUniformLoad { .. }
    )
}

fn is_subgroup_barrier(statement: &Statement) -> bool {
    matches!(*statement, Statement::ControlBarrier(Barrier::SUB_GROUP))
}

/// Returns every statement of the blocks, and of the blocks within them, in no particular order.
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

fn built_in(binding: &Option<naga::Binding>) -> Option<BuiltIn> {
    match *binding {
        Some(naga::Binding::BuiltIn(built_in)) => Some(built_in),
        _ => None,
    }
}

/// Returns the variable or the parameter that `pointer` is a part of.
pub fn root(function: &Function, mut pointer: Handle<Expression>) -> Option<Root> {
    loop {
        match function.expressions[pointer] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                pointer = base;
            }
            Expression::LocalVariable(local) => return Some(Root::Local(local.index())),
            Expression::GlobalVariable(global) => return Some(Root::Global(global.index())),
            Expression::FunctionArgument(at) => return Some(Root::Argument(at as usize)),
            _ => return None,
        }
    }
}
