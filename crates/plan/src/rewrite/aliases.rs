//! naga writes HLSL functions for the zero of a type and for an array's constructor, and names them
//! after the type's form. An alias is a type of its own with the same form, so `vec4u()` beside
//! `Alias()` would define one function twice, which both compilers refuse.

use super::editor::all_functions_mut;
use naga::{Arena, Expression, Module, Type, TypeInner, UniqueArena};

/// Gives all zeros and constructors of one form the same type.
pub fn merge(module: &mut Module) {
    merge_within(&module.types, &mut module.global_expressions);
    for function in all_functions_mut(&mut module.functions, &mut module.entry_points) {
        merge_within(&module.types, &mut function.expressions);
    }
}

fn merge_within(types: &UniqueArena<Type>, expressions: &mut Arena<Expression>) {
    for (_, expression) in expressions.iter_mut() {
        let (Expression::ZeroValue(ty) | Expression::Compose { ty, .. }) = expression else {
            continue;
        };
        let form = &types[*ty].inner;
        // Two structs differ even if their members do not, and each has a name of its own.
        if !matches!(form, TypeInner::Struct { .. })
            && let Some((first, _)) = types.iter().find(|(_, other)| other.inner == *form)
        {
            *ty = first;
        }
    }
}
