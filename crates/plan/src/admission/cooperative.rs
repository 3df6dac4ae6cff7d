//! The cooperative matrices that a module uses.

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{CooperativeRole, Expression, Function, Module, Scalar, TypeInner};

/// The type of a cooperative matrix. WGSL has only square ones.
#[derive(Clone, Copy, Debug)]
pub struct CooperativeMatrix {
    /// Which operand of a multiply-add it can be.
    pub role: CooperativeRole,
    /// The number of its rows, and of its columns.
    pub side: u32,
    /// The type of its elements.
    pub scalar: Scalar,
}

impl CooperativeMatrix {
    fn of(ty: &TypeInner) -> Option<Self> {
        let TypeInner::CooperativeMatrix {
            role, rows, scalar, ..
        } = *ty
        else {
            return None;
        };
        let side = rows as u32;
        Some(Self { role, side, scalar })
    }
}

/// Lists the types of the cooperative matrices in `module`, which must be valid.
pub fn matrices_in(module: &Module) -> Vec<CooperativeMatrix> {
    let mut matrices = Vec::new();
    for (_, ty) in module.types.iter() {
        matrices.extend(CooperativeMatrix::of(&ty.inner));
    }
    // A matrix that is loaded, and never held in a variable, need not be among the module's types.
    for (_, function) in module.functions.iter() {
        add_loaded(module, function, &mut matrices);
    }
    for entry in &module.entry_points {
        add_loaded(module, &entry.function, &mut matrices);
    }
    matrices
}

fn add_loaded(module: &Module, function: &Function, matrices: &mut Vec<CooperativeMatrix>) {
    let context =
        ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    let mut typifier = Typifier::new();
    for (handle, expression) in function.expressions.iter() {
        if matches!(expression, Expression::CooperativeLoad { .. }) {
            let outcome = typifier.grow(handle, &function.expressions, &context);
            outcome.expect("the module has been validated");
            matrices.extend(CooperativeMatrix::of(typifier.get(handle, &module.types)));
        }
    }
}
