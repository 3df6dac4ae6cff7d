//! The cooperative matrices of a device. wgpu lets any shape through to the driver, and guards no
//! access to one.

use crate::{Backend, DeviceInfo};
use wgpu::naga::front::Typifier;
use wgpu::naga::proc::ResolveContext;
use wgpu::naga::{CooperativeRole, Expression, Module, Scalar, TypeInner};
use wgpu::{CooperativeMatrixProperties, CooperativeScalarType};

#[derive(Clone, Default)]
pub struct Cooperative(pub Vec<CooperativeMatrixProperties>);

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

impl Cooperative {
    /// WGSL has only square ones.
    fn shapes(&self) -> impl Iterator<Item = (u32, [Scalar; 2])> {
        let float = |ty| match ty {
            CooperativeScalarType::F16 => Some(Scalar::F16),
            CooperativeScalarType::F32 => Some(Scalar::F32),
            _ => None,
        };
        let squares = self
            .0
            .iter()
            .filter(|shape| shape.m_size == shape.n_size && shape.n_size == shape.k_size);
        squares.filter_map(move |shape| {
            Some((shape.m_size, [float(shape.ab_type)?, float(shape.cr_type)?]))
        })
    }

    pub fn supports(&self, module: &Module) -> bool {
        matrices_in(module).into_iter().all(|(role, side, scalar)| {
            self.shapes().any(|shape| {
                (shape.0, shape.1[usize::from(role == CooperativeRole::C)]) == (side, scalar)
            })
        })
    }

    /// The side of those that sum f16 products in f32. Our kernel counts on one subgroup size, and on
    /// Vulkan's way with a pointer to vectors.
    pub fn side_for_halves(&self, info: &DeviceInfo) -> Option<usize> {
        let suits = info.backend == Backend::Vulkan
            && info.subgroup_sizes.start() == info.subgroup_sizes.end()
            && ["subgroups", "f16"]
                .iter()
                .all(|feature| info.features.contains(feature));
        let has = |&side: &usize| {
            self.shapes()
                .any(|shape| shape == (side as u32, [Scalar::F16, Scalar::F32]))
        };
        [16, 8].into_iter().find(has).filter(|_| suits)
    }
}
