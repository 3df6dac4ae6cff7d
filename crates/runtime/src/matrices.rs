use wgpu::naga::front::Typifier;
use wgpu::naga::proc::ResolveContext;
use wgpu::naga::{CooperativeRole, Expression, Module, Scalar, TypeInner};

/// The role, the side and the element of each of a module's cooperative matrix types.
pub fn matrices_in(module: &Module) -> Vec<(CooperativeRole, u32, Scalar)> {
    let describe = |ty: &TypeInner| match *ty {
        TypeInner::CooperativeMatrix {
            role, rows, scalar, ..
        } => Some((role, rows as u32, scalar)),
        _ => None,
    };
    let mut matrices: Vec<_> = module
        .types
        .iter()
        .filter_map(|(_, ty)| describe(&ty.inner))
        .collect();
    // A matrix that is loaded, and never held in a variable, need not be among the module's types.
    let entry_points = module.entry_points.iter().map(|entry| &entry.function);
    for function in module
        .functions
        .iter()
        .map(|(_, function)| function)
        .chain(entry_points)
    {
        let context =
            ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
        let mut typifier = Typifier::new();
        for (handle, expression) in function.expressions.iter() {
            if matches!(expression, Expression::CooperativeLoad { .. }) {
                typifier
                    .grow(handle, &function.expressions, &context)
                    .expect("the module has been validated");
                matrices.extend(describe(typifier.get(handle, &module.types)));
            }
        }
    }
    matrices
}
