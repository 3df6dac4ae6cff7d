//! Reads what several rewrites look for in a function: nested statements, variables and constants.

use naga::{Expression, Function, Handle, Literal, LocalVariable, Module, Statement};

/// Whether a walk goes into the loops that it meets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NestedLoops {
    Enter,
    Skip,
}

/// Returns the statements of `block`, at any depth.
pub fn statements_within(block: &[Statement], loops: NestedLoops) -> Vec<&Statement> {
    let mut found = Vec::new();
    collect(block, loops, &mut found);
    found
}

fn collect<'a>(block: &'a [Statement], loops: NestedLoops, found: &mut Vec<&'a Statement>) {
    for statement in block {
        found.push(statement);
        match statement {
            Statement::Block(inner) => collect(inner, loops, found),
            Statement::If { accept, reject, .. } => {
                collect(accept, loops, found);
                collect(reject, loops, found);
            }
            Statement::Switch { cases, .. } => {
                for case in cases {
                    collect(&case.body, loops, found);
                }
            }
            Statement::Loop {
                body, continuing, ..
            } if loops == NestedLoops::Enter => {
                collect(body, loops, found);
                collect(continuing, loops, found);
            }
            _ => {}
        }
    }
}

/// Returns the variable that `pointer` points to, if it points to a whole one of the function.
pub fn local_variable(
    function: &Function,
    pointer: Handle<Expression>,
) -> Option<Handle<LocalVariable>> {
    match function.expressions[pointer] {
        Expression::LocalVariable(variable) => Some(variable),
        _ => None,
    }
}

/// Returns the number that `value` is, if it is a `u32` literal or constant.
pub fn constant(module: &Module, function: &Function, value: Handle<Expression>) -> Option<u32> {
    let expression = match &function.expressions[value] {
        Expression::Constant(constant) => {
            &module.global_expressions[module.constants[*constant].init]
        }
        other => other,
    };
    match *expression {
        Expression::Literal(Literal::U32(number)) => Some(number),
        _ => None,
    }
}
