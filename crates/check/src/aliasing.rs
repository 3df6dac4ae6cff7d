//! Finds calls in which two names reach one variable, and one of them writes it.
//!
//! WGSL forbids that, but naga accepts it. The result then depends on the back end: Metal passes a
//! pointer as a reference, while HLSL and GLSL copy the variable in and out. So no proof can hold
//! for all of them.

use crate::ir::{KernelIr, Root, root, statements};
use naga::{AddressSpace, Expression, Function, Handle, Statement};
use std::collections::BTreeSet;

/// What one function does to variables that outlive its call, with all that its callees do.
#[derive(Debug)]
pub struct Effects {
    /// The private globals that the function names.
    named: BTreeSet<Root>,
    /// The private globals and the pointer parameters that the function may store through.
    stored: BTreeSet<Root>,
}

impl Effects {
    /// Returns the effects of `function`. Those of all its callees must be in `ir` already.
    pub fn of(ir: &KernelIr, function: &Function) -> Self {
        let mut named = BTreeSet::new();
        for (_, expression) in function.expressions.iter() {
            if let Expression::GlobalVariable(global) = expression
                && ir.globals[global.index()].space == AddressSpace::Private
            {
                named.insert(Root::Global(global.index()));
            }
        }
        let mut callees = BTreeSet::new();
        for statement in statements(vec![&function.body]) {
            if let Statement::Call {
                function: callee, ..
            } = statement
                && callees.insert(callee)
            {
                named.extend(&ir.effects[callee.index()].named);
            }
        }
        let stored = BTreeSet::from_iter(ir.stored_roots(function, &[&function.body]));
        Self { named, stored }
    }

    /// Returns the private globals that the function may store to.
    pub fn stored_globals(&self) -> impl Iterator<Item = Root> {
        // Globals sort after the other roots.
        self.stored.range(Root::Global(0)..).copied()
    }
}

/// Returns whether `callee` reaches a variable under two names, and writes it under one, when
/// `caller` passes it `arguments`.
pub fn has_written_alias(
    ir: &KernelIr,
    caller: &Function,
    callee: Handle<Function>,
    arguments: &[Handle<Expression>],
) -> bool {
    let Effects { named, stored } = &ir.effects[callee.index()];
    let parameters = &ir.module.functions[callee].arguments;
    let mut passed = BTreeSet::new();
    let mut passed_and_written = BTreeSet::new();
    for (position, (parameter, &argument)) in parameters.iter().zip(arguments).enumerate() {
        let parameter_type = &ir.module.types[parameter.ty].inner;
        if parameter_type.pointer_space().is_none() {
            continue;
        }
        let Some(variable) = root(caller, argument) else {
            continue;
        };
        let is_global = matches!(variable, Root::Global(_));
        let is_written_here = stored.contains(&Root::Argument(position));
        let has_other_name = passed.contains(&variable) || (is_global && named.contains(&variable));
        let is_written_by_other_name =
            passed_and_written.contains(&variable) || (is_global && stored.contains(&variable));
        if (is_written_here && has_other_name) || is_written_by_other_name {
            return true;
        }
        passed.insert(variable);
        if is_written_here {
            passed_and_written.insert(variable);
        }
    }
    false
}
