//! naga's HLSL writer fills in the subgroup built-ins only if one of them is a parameter of the
//! entry point itself. Where all of them are members of a struct, it writes HLSL that DXC refuses.

use super::editor::emit_statement;
use naga::{
    Arena, Binding, BuiltIn, Expression, Function, FunctionArgument, Handle, Module, Span,
    Statement, StructMember, Type, TypeInner, UniqueArena,
};

/// Gives each such entry point one parameter for each member. Its old body becomes a function that
/// it calls.
pub fn pass_directly(module: &mut Module) {
    for entry in &mut module.entry_points {
        let parameters = &entry.function.arguments;
        let mut types = parameters
            .iter()
            .map(|parameter| &module.types[parameter.ty]);
        if types.any(holds_subgroup_built_in) {
            move_body_to_callee(&mut entry.function, &mut module.functions, &module.types);
        }
    }
}

fn holds_subgroup_built_in(ty: &Type) -> bool {
    match &ty.inner {
        TypeInner::Struct { members, .. } => members.iter().any(is_subgroup_built_in),
        _ => false,
    }
}

fn is_subgroup_built_in(member: &StructMember) -> bool {
    let Some(Binding::BuiltIn(built_in)) = member.binding else {
        return false;
    };
    matches!(
        built_in,
        BuiltIn::SubgroupSize
            | BuiltIn::SubgroupInvocationId
            | BuiltIn::NumSubgroups
            | BuiltIn::SubgroupId
    )
}

/// Moves the body of `entry` into `functions`. What is left takes no struct, and only calls that
/// body.
fn move_body_to_callee(
    entry: &mut Function,
    functions: &mut Arena<Function>,
    types: &UniqueArena<Type>,
) {
    let mut callee = std::mem::take(entry);
    entry.name = callee.name.take();
    let mut arguments = Vec::new();
    for parameter in &mut callee.arguments {
        arguments.push(receive(entry, parameter, types));
        parameter.binding = None;
    }
    let call = Statement::Call {
        function: functions.append(callee, Span::UNDEFINED),
        arguments,
        result: None,
    };
    entry.body.push(call, Span::UNDEFINED);
}

/// Adds the parameters that make up `parameter` to `entry`, and returns its value there.
fn receive(
    entry: &mut Function,
    parameter: &FunctionArgument,
    types: &UniqueArena<Type>,
) -> Handle<Expression> {
    let TypeInner::Struct { members, .. } = &types[parameter.ty].inner else {
        let argument = Expression::FunctionArgument(entry.arguments.len() as u32);
        entry.arguments.push(parameter.clone());
        return entry.expressions.append(argument, Span::UNDEFINED);
    };
    let mut components = Vec::new();
    for member in members {
        let part = FunctionArgument {
            name: member.name.clone(),
            ty: member.ty,
            binding: member.binding.clone(),
        };
        components.push(receive(entry, &part, types));
    }
    let composed = Expression::Compose {
        ty: parameter.ty,
        components,
    };
    let value = entry.expressions.append(composed, Span::UNDEFINED);
    entry.body.push(emit_statement(value), Span::UNDEFINED);
    value
}
