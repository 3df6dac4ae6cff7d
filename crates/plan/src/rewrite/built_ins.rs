//! naga's HLSL writer fills in the subgroup built-ins only if one of them is a parameter of the entry point
//! itself. Where all of them are members of a struct, it writes HLSL that DXC refuses.

use naga::{
    Binding, BuiltIn, Expression, Function, FunctionArgument, Handle, Module, Range, Span,
    Statement, Type, TypeInner, UniqueArena,
};

/// Gives each such entry point one parameter for each member. Its old body becomes a function that it calls.
pub fn pass_directly(module: &mut Module) {
    for entry in &mut module.entry_points {
        if !entry
            .function
            .arguments
            .iter()
            .any(|argument| holds_subgroup_built_in(&module.types[argument.ty]))
        {
            continue;
        }
        let mut body = std::mem::take(&mut entry.function);
        entry.function.name = body.name.take();
        let mut arguments = Vec::new();
        for argument in &mut body.arguments {
            arguments.push(receive(&mut entry.function, argument, &module.types));
            argument.binding = None;
        }
        let function = module.functions.append(body, Span::UNDEFINED);
        entry.function.body.push(
            Statement::Call {
                function,
                arguments,
                result: None,
            },
            Span::UNDEFINED,
        );
    }
}

fn holds_subgroup_built_in(ty: &Type) -> bool {
    let TypeInner::Struct { members, .. } = &ty.inner else {
        return false;
    };
    members.iter().any(|member| {
        matches!(
            member.binding,
            Some(Binding::BuiltIn(
                BuiltIn::SubgroupSize
                    | BuiltIn::SubgroupInvocationId
                    | BuiltIn::NumSubgroups
                    | BuiltIn::SubgroupId
            ))
        )
    })
}

/// Adds the parameters that make up `argument` to `entry`, and gives its value there.
fn receive(
    entry: &mut Function,
    argument: &FunctionArgument,
    types: &UniqueArena<Type>,
) -> Handle<Expression> {
    let TypeInner::Struct { members, .. } = &types[argument.ty].inner else {
        let place = entry.arguments.len() as u32;
        entry.arguments.push(argument.clone());
        return entry
            .expressions
            .append(Expression::FunctionArgument(place), Span::UNDEFINED);
    };
    let mut components = Vec::new();
    for member in members {
        let parameter = FunctionArgument {
            name: member.name.clone(),
            ty: member.ty,
            binding: member.binding.clone(),
        };
        components.push(receive(entry, &parameter, types));
    }
    let value = entry.expressions.append(
        Expression::Compose {
            ty: argument.ty,
            components,
        },
        Span::UNDEFINED,
    );
    entry.body.push(
        Statement::Emit(Range::new_from_bounds(value, value)),
        Span::UNDEFINED,
    );
    value
}
