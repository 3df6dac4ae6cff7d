//! The tensors of a user's kernel whose bindings are longer than they are. wgpu binds nothing
//! smaller than one element, so an empty tensor has a placeholder. It binds whole words, so an odd
//! number of `f16` has one more. The checker was told the tensor's length, and the shader must see
//! that too.

use super::editor::{all_functions, all_functions_mut};
use naga::{Block, Expression, Function, Handle, Literal, Module, Range, Statement};

/// The length that a shader must see for one of its arrays.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FixedLength {
    /// The index among the program's bindings.
    pub binding: usize,
    /// The number of elements of the tensor.
    pub length: u32,
}

/// Replaces `arrayLength` of the variable of this name by `length`.
pub fn fix_length(module: &mut Module, variable: &str, length: u32) {
    let found = Vec::from_iter(
        all_functions(module).map(|function| lengths_in(module, function, variable)),
    );
    let functions = all_functions_mut(&mut module.functions, &mut module.entry_points);
    for (function, lengths) in functions.zip(found) {
        for &handle in &lengths {
            function.expressions[handle] = Expression::Literal(Literal::U32(length));
        }
        stop_emitting(&mut function.body, &lengths);
    }
}

/// Tells whether `module` takes `arrayLength` of the variable of this name.
pub fn takes_length(module: &Module, variable: &str) -> bool {
    all_functions(module).any(|function| !lengths_in(module, function, variable).is_empty())
}

/// Tells whether `module` takes `arrayLength` of any variable.
pub fn takes_any_length(module: &Module) -> bool {
    let mut expressions = all_functions(module).flat_map(|function| function.expressions.iter());
    expressions.any(|(_, expression)| matches!(expression, Expression::ArrayLength(_)))
}

/// naga lets no function take a pointer to storage, so the operand of an `arrayLength` is a
/// variable or the last member of one.
fn lengths_in(module: &Module, function: &Function, variable: &str) -> Vec<Handle<Expression>> {
    let mut lengths = Vec::new();
    for (handle, expression) in function.expressions.iter() {
        if let Expression::ArrayLength(array) = *expression
            && let Some(global) = function.originating_global(array)
            && module.global_variables[global].name.as_deref() == Some(variable)
        {
            lengths.push(handle);
        }
    }
    lengths
}

/// naga forbids a literal in an `Emit` statement.
fn stop_emitting(block: &mut Block, literals: &[Handle<Expression>]) {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        match &mut statement {
            Statement::Emit(range) => {
                for value in range.clone().filter(|value| !literals.contains(value)) {
                    block.push(Statement::Emit(Range::new_from_bounds(value, value)), span);
                }
                continue;
            }
            Statement::Block(inner) => stop_emitting(inner, literals),
            Statement::If { accept, reject, .. } => {
                stop_emitting(accept, literals);
                stop_emitting(reject, literals);
            }
            Statement::Switch { cases, .. } => {
                for case in cases {
                    stop_emitting(&mut case.body, literals);
                }
            }
            Statement::Loop {
                body, continuing, ..
            } => {
                stop_emitting(body, literals);
                stop_emitting(continuing, literals);
            }
            _ => {}
        }
        block.push(statement, span);
    }
}
