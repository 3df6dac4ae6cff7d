//! Tells whether a loop's counter may index an array that lives in registers.

use crate::rewrite::walk::{NestedLoops, statements_within};
use naga::{AddressSpace, Expression, Function, Handle, Module, Statement};
use rustc_hash::{FxHashMap, FxHashSet};

/// Returns whether arithmetic on `*counter` indexes anything but shared memory, here or in a
/// function that it is passed to.
pub fn may_be_indexed_by(
    module: &Module,
    function: &Function,
    counter: Handle<Expression>,
) -> bool {
    let load = Expression::Load { pointer: counter };
    indexes_registers(module, function, &load)
}

/// Returns whether arithmetic on the expressions that equal `source` makes such an index.
fn indexes_registers(module: &Module, function: &Function, source: &Expression) -> bool {
    let derived = derived_values(function, source);
    for (_, expression) in function.expressions.iter() {
        if let Expression::Access { base, index } = *expression
            && derived.contains(&index)
            && !is_shared(module, function, base)
        {
            return true;
        }
    }
    for statement in statements_within(&function.body, NestedLoops::Enter) {
        let Statement::Call {
            function: callee,
            arguments,
            ..
        } = statement
        else {
            continue;
        };
        for (position, argument) in (0..).zip(arguments) {
            let parameter = Expression::FunctionArgument(position);
            // WGSL has no recursion, so this ends.
            if derived.contains(argument)
                && indexes_registers(module, &module.functions[*callee], &parameter)
            {
                return true;
            }
        }
    }
    false
}

/// Returns the expressions that equal `source`, and all that binary operators and calls make of
/// them. One pass finds them, since naga puts an expression after its operands.
fn derived_values(function: &Function, source: &Expression) -> FxHashSet<Handle<Expression>> {
    let mut arguments_of = FxHashMap::default();
    for statement in statements_within(&function.body, NestedLoops::Enter) {
        if let Statement::Call {
            arguments,
            result: Some(result),
            ..
        } = statement
        {
            arguments_of.insert(*result, arguments);
        }
    }
    let mut derived = FxHashSet::default();
    for (value, expression) in function.expressions.iter() {
        let is_derived = match *expression {
            Expression::Binary { left, right, .. } => {
                derived.contains(&left) || derived.contains(&right)
            }
            Expression::CallResult(_) => arguments_of.get(&value).is_some_and(|arguments| {
                arguments.iter().any(|argument| derived.contains(argument))
            }),
            _ => expression == source,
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
