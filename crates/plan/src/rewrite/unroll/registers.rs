//! Tells whether a loop's counter may index an array that lives in registers.

use super::walk::{NestedLoops, statements_within};
use naga::{AddressSpace, Expression, Function, Handle, Module, Statement};
use rustc_hash::FxHashSet;

/// Returns whether arithmetic on `*counter` indexes anything but shared memory, or is passed to a
/// function, which may do so.
pub fn may_be_indexed_by(
    module: &Module,
    function: &Function,
    counter: Handle<Expression>,
) -> bool {
    let derived = derived_values(function, counter);
    for (_, expression) in function.expressions.iter() {
        if let Expression::Access { base, index } = *expression
            && derived.contains(&index)
            && !is_shared(module, function, base)
        {
            return true;
        }
    }
    for statement in statements_within(&function.body, NestedLoops::Enter) {
        if let Statement::Call { arguments, .. } = statement
            && arguments.iter().any(|argument| derived.contains(argument))
        {
            return true;
        }
    }
    false
}

/// Returns the loads of `counter`, and all that binary operators make of them. One pass finds them,
/// since naga puts an expression after its operands.
fn derived_values(
    function: &Function,
    counter: Handle<Expression>,
) -> FxHashSet<Handle<Expression>> {
    let mut derived = FxHashSet::default();
    for (value, expression) in function.expressions.iter() {
        let is_derived = match *expression {
            Expression::Load { pointer } => pointer == counter,
            Expression::Binary { left, right, .. } => {
                derived.contains(&left) || derived.contains(&right)
            }
            _ => false,
        };
        if is_derived {
            derived.insert(value);
        }
    }
    derived
}

/// Returns whether `pointer` leads into a buffer or into workgroup memory.
fn is_shared(module: &Module, function: &Function, pointer: Handle<Expression>) -> bool {
    match function.expressions[pointer] {
        Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
            is_shared(module, function, base)
        }
        Expression::GlobalVariable(global) => {
            module.global_variables[global].space != AddressSpace::Private
        }
        _ => false,
    }
}
