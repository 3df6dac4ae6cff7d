//! Empty tensors in a user's kernel. wgpu binds nothing smaller than one element, so a placeholder
//! is bound in place of one. The checker was told a length of 0, and the shader must see that
//! length too.

use naga::{
    Block, Expression, Function, GlobalVariable, Handle, Literal, Module, Range, Statement,
};

/// Replaces `arrayLength` of the variables that are named in `empty` by 0.
pub fn zero_lengths(module: &mut Module, empty: &[&str]) {
    let mut variables = Vec::new();
    for (handle, variable) in module.global_variables.iter() {
        if variable
            .name
            .as_deref()
            .is_some_and(|name| empty.contains(&name))
        {
            variables.push(handle);
        }
    }
    for (_, function) in module.functions.iter_mut() {
        zero_lengths_in(function, &variables);
    }
    for entry in &mut module.entry_points {
        zero_lengths_in(&mut entry.function, &variables);
    }
}

/// naga lets no function take a pointer to storage, and an empty tensor fits only a bare array, so
/// the operand of such an `arrayLength` is the variable itself, or the only member of a struct.
fn zero_lengths_in(function: &mut Function, variables: &[Handle<GlobalVariable>]) {
    let mut lengths = Vec::new();
    for (handle, expression) in function.expressions.iter() {
        if let Expression::ArrayLength(array) = *expression
            && function
                .originating_global(array)
                .is_some_and(|variable| variables.contains(&variable))
        {
            lengths.push(handle);
        }
    }
    for &length in &lengths {
        function.expressions[length] = Expression::Literal(Literal::U32(0));
    }
    stop_emitting(&mut function.body, &lengths);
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
