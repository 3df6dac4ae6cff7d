//! FXC reads a float vector or matrix at a variable index by a dot product with a unit vector. An
//! infinity or a NaN in any other component then makes the result NaN.
//!
//! Each such read becomes one branch for each index. naga lets an expression use only earlier ones,
//! so the new value cannot simply take the old one's place. The old one becomes the result of a
//! call instead, to a function that returns its argument.

use super::editor::{
    Editor, all_functions, emit_statement, replace_statements, store, unnamed_type,
};
use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{
    AddressSpace, Block, Expression, Function, FunctionArgument, FunctionResult, Handle, Module,
    Scalar, Span, Statement, Type, TypeInner,
};
use rustc_hash::FxHashMap;

/// One read at a variable index, as the way to its value from a whole vector or matrix.
struct Read {
    whole: Handle<Expression>,
    is_through_pointer: bool,
    /// The subscripts from the outermost in: of a matrix, first the column and then the row.
    subscripts: Vec<Subscript>,
    result: TypeInner,
}

#[derive(Clone, Copy)]
enum Subscript {
    Constant(u32),
    /// A variable index into `count` components or columns.
    Variable {
        index: Handle<Expression>,
        count: u32,
    },
}

/// The reads of one function, each under the expression that is its value.
type Reads = FxHashMap<Handle<Expression>, Read>;

/// Rewrites each such read.
pub fn keep_components_apart(module: &mut Module) {
    let reads_by_function: Vec<Reads> = all_functions(module)
        .map(|function| reads_of(module, function))
        .collect();
    let types = result_types(module, &reads_by_function);
    if types.is_empty() {
        return;
    }
    let identities = prepend_identities(module, &types);
    replace_statements(module, |editor, block, statement, span| {
        let Statement::Emit(range) = statement else {
            block.push(statement, span);
            return;
        };
        // The identities come first, and evaluate nothing.
        let reads = &reads_by_function[editor.function_index - identities.len()];
        for value in range {
            let Some(read) = reads.get(&value) else {
                block.push(emit_statement(value), span);
                continue;
            };
            let ty = unnamed_type(editor.types, read.result.clone());
            let chosen = read_by_branches(editor, block, read, ty);
            let function = identities[&ty];
            editor.function.expressions[value] = Expression::CallResult(function);
            let call = Statement::Call {
                function,
                arguments: vec![chosen],
                result: Some(value),
            };
            block.push(call, span);
        }
    });
}

/// Returns each type that a read gives, once.
fn result_types(module: &mut Module, reads_by_function: &[Reads]) -> Vec<Handle<Type>> {
    let mut types = Vec::new();
    for reads in reads_by_function {
        for read in reads.values() {
            types.push(unnamed_type(&mut module.types, read.result.clone()));
        }
    }
    types.sort();
    types.dedup();
    types
}

fn reads_of(module: &Module, function: &Function) -> Reads {
    let context =
        ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    let mut typifier = Typifier::new();
    let mut reads = Reads::default();
    for (value, _) in function.expressions.iter() {
        typifier
            .grow(value, &function.expressions, &context)
            .expect("the module is valid");
        if let Some(read) = as_read(module, function, &typifier, value) {
            reads.insert(value, read);
        }
    }
    reads
}

/// Returns the read that `value` is, if it reads a float vector or matrix at a variable index.
fn as_read(
    module: &Module,
    function: &Function,
    typifier: &Typifier,
    value: Handle<Expression>,
) -> Option<Read> {
    let expressions = &function.expressions;
    let result = typifier.get(value, &module.types);
    let mut whole = match expressions[value] {
        Expression::Load { pointer } => pointer,
        Expression::Access { .. } if result.pointer_space().is_none() => value,
        _ => return None,
    };
    let is_through_pointer = whole != value;

    let mut subscripts = Vec::new();
    let mut has_variable_index = false;
    while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
        expressions[whole]
    {
        let Some(count) = float_components(module, typifier.get(base, &module.types)) else {
            break;
        };
        if let Expression::Access { index, .. } = expressions[whole] {
            subscripts.insert(0, Subscript::Variable { index, count });
            has_variable_index = true;
        } else if let Expression::AccessIndex { index, .. } = expressions[whole] {
            subscripts.insert(0, Subscript::Constant(index));
        }
        whole = base;
        // An earlier subscript on a value is a read of its own.
        if !is_through_pointer {
            break;
        }
    }
    if !has_variable_index {
        return None;
    }
    Some(Read {
        whole,
        is_through_pointer,
        subscripts,
        result: result.clone(),
    })
}

/// Counts the components of a float vector or the columns of a matrix, which may lie behind a
/// pointer.
fn float_components(module: &Module, ty: &TypeInner) -> Option<u32> {
    // HLSL addresses a storage buffer by bytes.
    if let Some(AddressSpace::Storage { .. }) = ty.pointer_space() {
        return None;
    }
    match *ty {
        TypeInner::Pointer { base, .. } => float_components(module, &module.types[base].inner),
        TypeInner::ValuePointer {
            size: Some(size),
            scalar: Scalar::F32,
            ..
        }
        | TypeInner::Vector {
            size,
            scalar: Scalar::F32,
        }
        | TypeInner::Matrix {
            columns: size,
            scalar: Scalar::F32,
            ..
        } => Some(size as u32),
        _ => None,
    }
}

/// Appends the branches that do `read` to `block`, and returns the value that they find.
fn read_by_branches(
    editor: &mut Editor,
    block: &mut Block,
    read: &Read,
    ty: Handle<Type>,
) -> Handle<Expression> {
    let chosen = editor.new_variable(ty, AddressSpace::Function);
    choose(editor, block, read, read.whole, &read.subscripts, chosen);
    editor.load(block, chosen)
}

/// Appends statements to `block` that apply `subscripts` to `base`, and store the value in the
/// variable `chosen`.
fn choose(
    editor: &mut Editor,
    block: &mut Block,
    read: &Read,
    base: Handle<Expression>,
    subscripts: &[Subscript],
    chosen: Handle<Expression>,
) {
    let Some((&subscript, rest)) = subscripts.split_first() else {
        let value = if read.is_through_pointer {
            editor.load(block, base)
        } else {
            base
        };
        store(block, chosen, value);
        return;
    };
    let choose_within = |editor: &mut Editor, block: &mut Block, index: u32| {
        let part = editor.emit(block, Expression::AccessIndex { base, index });
        choose(editor, block, read, part, rest, chosen);
    };
    match subscript {
        Subscript::Constant(index) => choose_within(editor, block, index),
        Subscript::Variable { index, count } => {
            editor.branch_on(block, index, count, choose_within)
        }
    }
}

/// Adds an identity function for each of `types`. They go first, since a function must come before
/// its callers.
fn prepend_identities(
    module: &mut Module,
    types: &[Handle<Type>],
) -> FxHashMap<Handle<Type>, Handle<Function>> {
    let mut others = std::mem::take(&mut module.functions);
    let mut identities = FxHashMap::default();
    for &ty in types {
        identities.insert(ty, module.functions.append(identity(ty), Span::UNDEFINED));
    }
    let mut new_handles = Vec::new();
    for (_, function, span) in others.drain() {
        new_handles.push(module.functions.append(function, span));
    }
    redirect_calls(module, &new_handles);
    identities
}

/// Returns a function that returns its argument.
fn identity(ty: Handle<Type>) -> Function {
    let mut function = Function {
        name: Some("identity".into()),
        arguments: vec![FunctionArgument {
            name: None,
            ty,
            binding: None,
        }],
        result: Some(FunctionResult { ty, binding: None }),
        ..Function::default()
    };
    let argument = Expression::FunctionArgument(0);
    let value = Some(function.expressions.append(argument, Span::UNDEFINED));
    function
        .body
        .push(Statement::Return { value }, Span::UNDEFINED);
    function
}

/// Points each call at its callee's new handle, which `new_handles` holds at the index of the old
/// one.
fn redirect_calls(module: &mut Module, new_handles: &[Handle<Function>]) {
    replace_statements(module, |editor, block, mut statement, span| {
        if let Statement::Call {
            function, result, ..
        } = &mut statement
        {
            *function = new_handles[function.index()];
            if let Some(result) = *result {
                editor.function.expressions[result] = Expression::CallResult(*function);
            }
        }
        block.push(statement, span);
    });
}
