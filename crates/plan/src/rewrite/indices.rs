//! Unrolling leaves a loop's counter as a variable, so the indices in its copies still look
//! variable. For FXC each would become a branch for every component, and its time grows faster than
//! the count of branches. This pass finds the indices that are constant, and writes them so.

use super::editor::{all_functions, all_functions_mut};
use super::walk::{NestedLoops, constant, local_variable, statements_within};
use naga::front::Typifier;
use naga::proc::{IndexableLength, ResolveContext};
use naga::{BinaryOperator, Block, Expression, Function, Handle, LocalVariable, Module, Statement};
use rustc_hash::FxHashMap;
use std::slice;

/// The `u32` variables whose values are known at one place in a function.
type Variables = FxHashMap<Handle<LocalVariable>, u32>;

/// Replaces each index that has one value only, if that value is in range.
pub fn make_constant(module: &mut Module) {
    let replacements: Vec<_> = all_functions(module)
        .map(|function| constant_accesses(module, function))
        .collect();
    let functions = all_functions_mut(&mut module.functions, &mut module.entry_points);
    for (function, accesses) in functions.zip(replacements) {
        for (handle, access) in accesses {
            function.expressions[handle] = access;
        }
    }
}

/// Returns the expressions to replace, each with what takes its place.
fn constant_accesses(
    module: &Module,
    function: &Function,
) -> Vec<(Handle<Expression>, Expression)> {
    let values = Values::of(module, function);
    let context =
        ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    let mut typifier = Typifier::new();
    let mut accesses = Vec::new();
    for (handle, expression) in function.expressions.iter() {
        let Expression::Access { base, index } = *expression else {
            continue;
        };
        let Some(index) = values.get(index) else {
            continue;
        };
        typifier
            .grow(base, &function.expressions, &context)
            .expect("the module is valid");
        let length = typifier.get(base, &module.types).indexable_length(module);
        // naga refuses a constant index out of range, even under a condition that never holds.
        if matches!(length, Ok(IndexableLength::Known(length)) if index < length) {
            accesses.push((handle, Expression::AccessIndex { base, index }));
        }
    }
    accesses
}

/// The expressions of one function that give the same `u32` whenever they are evaluated.
struct Values<'a> {
    module: &'a Module,
    function: &'a Function,
    known: FxHashMap<Handle<Expression>, u32>,
}

impl<'a> Values<'a> {
    fn of(module: &'a Module, function: &'a Function) -> Self {
        let mut values = Self {
            module,
            function,
            known: FxHashMap::default(),
        };
        let mut variables = Variables::default();
        for (handle, variable) in function.local_variables.iter() {
            if let Some(initial) = variable.init.and_then(|init| values.get(init)) {
                variables.insert(handle, initial);
            }
        }
        values.follow(&function.body, &mut variables);
        values
    }

    fn get(&self, value: Handle<Expression>) -> Option<u32> {
        let found = self.known.get(&value).copied();
        found.or_else(|| constant(self.module, self.function, value))
    }

    /// Notes the values in `block`, and leaves in `variables` what is known after it.
    fn follow(&mut self, block: &Block, variables: &mut Variables) {
        for statement in block {
            match statement {
                Statement::Emit(range) => {
                    for value in range.clone() {
                        if let Some(number) = self.evaluate(value, variables) {
                            self.known.insert(value, number);
                        }
                    }
                }
                Statement::Block(inner) => self.follow(inner, variables),
                Statement::If { accept, reject, .. } => {
                    self.follow(accept, &mut variables.clone());
                    self.follow(reject, &mut variables.clone());
                    self.forget_written(statement, variables);
                }
                Statement::Loop { body, .. } => {
                    // An earlier iteration may have done any of the writes.
                    self.forget_written(statement, variables);
                    self.follow(body, &mut variables.clone());
                }
                Statement::Store { pointer, value } => {
                    self.forget_written(statement, variables);
                    if let Some(variable) = local_variable(self.function, *pointer)
                        && let Some(number) = self.get(*value)
                    {
                        variables.insert(variable, number);
                    }
                }
                _ => self.forget_written(statement, variables),
            }
        }
    }

    /// Removes each variable that `statement` stores to or passes to a function, at any depth.
    fn forget_written(&self, statement: &Statement, variables: &mut Variables) {
        for inner in statements_within(slice::from_ref(statement), NestedLoops::Enter) {
            let pointers = match inner {
                Statement::Store { pointer, .. } => slice::from_ref(pointer),
                Statement::Call { arguments, .. } => arguments,
                _ => continue,
            };
            for &pointer in pointers {
                if let Some(variable) = local_variable(self.function, pointer) {
                    variables.remove(&variable);
                }
            }
        }
    }

    fn evaluate(&self, value: Handle<Expression>, variables: &Variables) -> Option<u32> {
        match self.function.expressions[value] {
            Expression::Load { pointer } => {
                let variable = local_variable(self.function, pointer)?;
                variables.get(&variable).copied()
            }
            Expression::Binary { op, left, right } => {
                let left = self.get(left)?;
                let right = self.get(right)?;
                match op {
                    BinaryOperator::Add => left.checked_add(right),
                    BinaryOperator::Subtract => left.checked_sub(right),
                    BinaryOperator::Multiply => left.checked_mul(right),
                    BinaryOperator::Divide => left.checked_div(right),
                    BinaryOperator::Modulo => left.checked_rem(right),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use naga::valid::{Capabilities, ValidationFlags, Validator};

    /// Returns the constant that indexes the last `v[..]` of `code`, or `None` if it is variable.
    fn last_index(code: &str) -> Option<u32> {
        let source = format!(
            "fn bump(i: ptr<function, u32>) {{ *i += 1u; }}
             @compute @workgroup_size(1)
             fn main(@builtin(local_invocation_index) lane: u32) {{
                 var v: vec4f; var i = 1u; {code}
             }}"
        );
        let mut module = naga::front::wgsl::parse_str(&source).unwrap();
        make_constant(&mut module);
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::empty());
        validator.validate(&module).unwrap();
        let mut last = None;
        for (_, expression) in module.entry_points[0].function.expressions.iter() {
            match *expression {
                Expression::AccessIndex { index, .. } => last = Some(Some(index)),
                Expression::Access { .. } => last = Some(None),
                _ => {}
            }
        }
        last.expect("the code has an index")
    }

    #[test]
    fn an_index_with_one_value_becomes_that_value() {
        assert_eq!(last_index("v[i] = 1.0;"), Some(1));
        assert_eq!(
            last_index("i++; { i += 4u; } v[(3u * i - 4u) / 2u % 4u] = 1.0;"),
            Some(3)
        );
        assert_eq!(last_index("let old = i; i = lane; v[old] = 1.0;"), Some(1));
        assert_eq!(
            last_index("if lane > 0u { i = 2u; } else { v[i] = 1.0; }"),
            Some(1)
        );
        assert_eq!(
            last_index("while v.x < 1.0 { i = 2u; v[i] = 1.0; i++; }"),
            Some(2)
        );
    }

    #[test]
    fn any_other_index_stays() {
        for code in [
            "i = lane; v[i] = 1.0;",
            "bump(&i); v[i] = 1.0;",
            "let alias_of_i = &i; *alias_of_i = lane; v[i] = 1.0;",
            "if lane > 0u { i = 2u; } v[i] = 1.0;",
            "switch lane { case 0u { i = 2u; } default {} } v[i] = 1.0;",
            "while v.x < 1.0 { v[i] = 1.0; i = 2u; }",
            "loop { if lane > 0u { break; } i = 2u; } v[i] = 1.0;",
            "loop { if lane > 0u { continue; } i = 2u; continuing { v[i] = 1.0; break if true; } }",
            "i = 4u; if i < 4u { v[i] = 1.0; }",
        ] {
            assert_eq!(last_index(code), None, "{code}");
        }
    }
}
