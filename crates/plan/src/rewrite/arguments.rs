//! naga's SPIR-V writer panics at a call that passes a pointer to part of a variable, such as
//! `f(&list[i])`.
//!
//! The part is passed in a copy and stored back, which is what HLSL does with every pointer. The
//! callee could tell only through a second name for the variable, and the checker proves no call
//! that has one.

use super::editor::{Editor, replace_statements, store};
use naga::{Block, Expression, Handle, Module, Statement, Type, TypeInner};

/// Leaves only pointers to whole variables among the arguments of calls.
pub fn pass_whole_variables(module: &mut Module) {
    let mut parameter_types = Vec::new();
    for (_, callee) in module.functions.iter() {
        let types = callee.arguments.iter().map(|parameter| parameter.ty);
        parameter_types.push(Vec::from_iter(types));
    }
    replace_statements(module, |editor, block, mut statement, span| {
        let mut after_call = Block::new();
        if let Statement::Call {
            function,
            arguments,
            ..
        } = &mut statement
        {
            for (argument, &ty) in arguments.iter_mut().zip(&parameter_types[function.index()]) {
                *argument = whole_argument(editor, *argument, ty, block, &mut after_call);
            }
        }
        block.push(statement, span);
        block.extend_block(after_call);
    });
}

/// Returns what to pass for `argument`. If that is a copy, `before_call` fills it and `after_call`
/// stores it back.
fn whole_argument(
    editor: &mut Editor,
    argument: Handle<Expression>,
    ty: Handle<Type>,
    before_call: &mut Block,
    after_call: &mut Block,
) -> Handle<Expression> {
    let TypeInner::Pointer { base, space } = editor.types[ty].inner else {
        return argument;
    };
    let is_part = matches!(
        editor.function.expressions[argument],
        Expression::Access { .. } | Expression::AccessIndex { .. }
    );
    if !is_part {
        return argument;
    }
    let copy = editor.copy_of(before_call, argument, base, space);
    let changed = editor.load(after_call, copy);
    store(after_call, argument, changed);
    copy
}
