//! naga's SPIR-V writer panics at a call that passes a pointer to part of a variable, such as `f(&list[i])`.
//!
//! The part is passed in a copy and stored back, which is what HLSL does with every pointer. The callee could
//! tell only through a second name for the variable, and the checker proves no call that has one.

use super::editor::replace_statements;
use naga::{Block, Expression, Module, Span, Statement, TypeInner};

/// Leaves only pointers to whole variables among the arguments of calls.
pub fn pass_whole_variables(module: &mut Module) {
    let parameter_types =
        Vec::from_iter(module.functions.iter().map(|(_, callee)| {
            Vec::from_iter(callee.arguments.iter().map(|argument| argument.ty))
        }));
    replace_statements(module, |editor, block, mut statement, span| {
        let mut afterwards = Block::new();
        if let Statement::Call {
            function,
            arguments,
            ..
        } = &mut statement
        {
            for (argument, &ty) in arguments.iter_mut().zip(&parameter_types[function.index()]) {
                let part = *argument;
                if let TypeInner::Pointer { base, space } = editor.types[ty].inner
                    && let Expression::Access { .. } | Expression::AccessIndex { .. } =
                        editor.function.expressions[part]
                {
                    *argument = editor.copy_of(block, part, base, space);
                    let value =
                        editor.emit(&mut afterwards, Expression::Load { pointer: *argument });
                    afterwards.push(
                        Statement::Store {
                            pointer: part,
                            value,
                        },
                        Span::UNDEFINED,
                    );
                }
            }
        }
        block.push(statement, span);
        block.extend_block(afterwards);
    });
}
