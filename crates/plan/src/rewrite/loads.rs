//! FXC reads a float vector or matrix at a variable index by a dot product with a unit vector. An infinity or a
//! NaN in any other component then makes the result NaN.
//!
//! Each such read becomes one branch for each index. naga lets an expression use only earlier ones, so the new
//! value cannot simply take the old one's place. The old one becomes the result of a call instead, to a function
//! that returns its argument.

use super::editor::{Editor, Value, replace_statements};
use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{
    AddressSpace, Block, Expression, Function, FunctionArgument, FunctionResult, Handle, Module,
    Range, Scalar, Span, Statement, Type, TypeInner,
};
use rustc_hash::FxHashMap;

/// One read, as the way to its value from a whole vector or matrix.
struct Read {
    whole: Value,
    is_through_pointer: bool,
    steps: Vec<Step>,
    result: TypeInner,
}

#[derive(Clone, Copy)]
enum Step {
    Constant(u32),
    Variable { index: Value, count: u32 },
}

/// Rewrites each such read.
pub fn keep_components_apart(module: &mut Module) {
    let entry_points = module.entry_points.iter().map(|entry| &entry.function);
    let functions = module
        .functions
        .iter()
        .map(|(_, function)| function)
        .chain(entry_points);
    let reads = Vec::from_iter(functions.map(|function| reads_of(module, function)));
    let mut types = Vec::new();
    for read in reads.iter().flat_map(FxHashMap::values) {
        types.push(module.types.insert(
            Type {
                name: None,
                inner: read.result.clone(),
            },
            Span::UNDEFINED,
        ));
    }
    types.sort();
    types.dedup();
    if types.is_empty() {
        return;
    }

    let identities = prepend_identities(module, &types);
    replace_statements(module, |editor, block, statement, span| {
        let Statement::Emit(range) = statement else {
            return block.push(statement, span);
        };
        // The identities come first, and evaluate nothing.
        let reads = &reads[editor.place - identities.len()];
        for value in range {
            let Some(read) = reads.get(&value) else {
                block.push(Statement::Emit(Range::new_from_bounds(value, value)), span);
                continue;
            };
            let ty = editor.types.insert(
                Type {
                    name: None,
                    inner: read.result.clone(),
                },
                Span::UNDEFINED,
            );
            let chosen = editor.new_variable(ty, AddressSpace::Function);
            choose(editor, block, read, read.whole, &read.steps, chosen);
            let arguments = vec![editor.emit(block, Expression::Load { pointer: chosen })];
            let function = identities[&ty];
            editor.function.expressions[value] = Expression::CallResult(function);
            block.push(
                Statement::Call {
                    function,
                    arguments,
                    result: Some(value),
                },
                span,
            );
        }
    });
}

fn reads_of(module: &Module, function: &Function) -> FxHashMap<Value, Read> {
    let expressions = &function.expressions;
    let context =
        ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    let mut typifier = Typifier::new();
    let mut reads = FxHashMap::default();
    for (value, expression) in expressions.iter() {
        typifier
            .grow(value, expressions, &context)
            .expect("the module is valid");
        let result = typifier.get(value, &module.types);
        let (mut whole, is_through_pointer) = match *expression {
            Expression::Load { pointer } => (pointer, true),
            Expression::Access { .. } if result.pointer_space().is_none() => (value, false),
            _ => continue,
        };
        let mut steps = Vec::new();
        while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } = expressions[whole]
            && let Some(count) = float_components(module, typifier.get(base, &module.types))
            // An earlier step on a value is a read of its own.
            && (is_through_pointer || steps.is_empty())
        {
            match expressions[whole] {
                Expression::Access { index, .. } => {
                    steps.insert(0, Step::Variable { index, count })
                }
                Expression::AccessIndex { index, .. } => steps.insert(0, Step::Constant(index)),
                _ => {}
            }
            whole = base;
        }
        if steps
            .iter()
            .any(|step| matches!(step, Step::Variable { .. }))
        {
            reads.insert(
                value,
                Read {
                    whole,
                    is_through_pointer,
                    steps,
                    result: result.clone(),
                },
            );
        }
    }
    reads
}

/// The components of a float vector or the columns of a matrix, or those of the one that a pointer leads to.
fn float_components(module: &Module, ty: &TypeInner) -> Option<u32> {
    match *ty {
        // HLSL addresses a storage buffer by bytes.
        _ if matches!(ty.pointer_space(), Some(AddressSpace::Storage { .. })) => None,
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

/// Appends statements to `block` that store what lies at the end of `steps` from `base` in the variable `chosen`.
fn choose(
    editor: &mut Editor,
    block: &mut Block,
    read: &Read,
    base: Value,
    steps: &[Step],
    chosen: Value,
) {
    let Some((&step, rest)) = steps.split_first() else {
        let value = if read.is_through_pointer {
            editor.emit(block, Expression::Load { pointer: base })
        } else {
            base
        };
        return block.push(
            Statement::Store {
                pointer: chosen,
                value,
            },
            Span::UNDEFINED,
        );
    };
    let follow = |editor: &mut Editor, block: &mut Block, index: u32| {
        let part = editor.emit(block, Expression::AccessIndex { base, index });
        choose(editor, block, read, part, rest, chosen);
    };
    match step {
        Step::Constant(index) => follow(editor, block, index),
        Step::Variable { index, count } => editor.branch_on(block, index, count, follow),
    }
}

/// Adds a function that returns its argument for each of `types`. A function must come before its callers.
fn prepend_identities(
    module: &mut Module,
    types: &[Handle<Type>],
) -> FxHashMap<Handle<Type>, Handle<Function>> {
    let mut others = std::mem::take(&mut module.functions);
    let mut identities = FxHashMap::default();
    for &ty in types {
        let mut identity = Function {
            name: Some("identity".into()),
            arguments: vec![FunctionArgument {
                name: None,
                ty,
                binding: None,
            }],
            result: Some(FunctionResult { ty, binding: None }),
            ..Function::default()
        };
        let argument = identity
            .expressions
            .append(Expression::FunctionArgument(0), Span::UNDEFINED);
        identity.body.push(
            Statement::Return {
                value: Some(argument),
            },
            Span::UNDEFINED,
        );
        identities.insert(ty, module.functions.append(identity, Span::UNDEFINED));
    }
    let moved = Vec::from_iter(
        others
            .drain()
            .map(|(_, function, span)| module.functions.append(function, span)),
    );
    replace_statements(module, |editor, block, mut statement, span| {
        if let Statement::Call {
            function, result, ..
        } = &mut statement
        {
            *function = moved[function.index()];
            if let Some(result) = *result {
                editor.function.expressions[result] = Expression::CallResult(*function);
            }
        }
        block.push(statement, span);
    });
    identities
}
