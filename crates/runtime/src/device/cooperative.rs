//! The cooperative matrices of a device. wgpu lets any shape through to the driver, and guards no
//! access to one.

use super::info::{Backend, DeviceInfo};
use wgpu::naga::{CooperativeRole, Module, Scalar};
use wgpu::{CooperativeMatrixProperties, CooperativeScalarType};
use wgsure_plan::admission::matrices_in;

/// The shapes of cooperative matrix that a device has and WGSL can express.
#[derive(Clone, Default)]
pub struct CooperativeMatrices {
    shapes: Vec<Shape>,
}

/// The shape of a multiply-add. WGSL has only square matrices of floats.
#[derive(Clone, Copy, PartialEq)]
struct Shape {
    side: u32,
    operand: Scalar,
    accumulator: Scalar,
}

impl Shape {
    fn of(properties: &CooperativeMatrixProperties) -> Option<Self> {
        let side = properties.m_size;
        if properties.n_size != side || properties.k_size != side {
            return None;
        }
        Some(Self {
            side,
            operand: float_scalar(properties.ab_type)?,
            accumulator: float_scalar(properties.cr_type)?,
        })
    }

    fn scalar_of(&self, role: CooperativeRole) -> Scalar {
        match role {
            CooperativeRole::A | CooperativeRole::B => self.operand,
            CooperativeRole::C => self.accumulator,
        }
    }
}

fn float_scalar(scalar: CooperativeScalarType) -> Option<Scalar> {
    match scalar {
        CooperativeScalarType::F16 => Some(Scalar::F16),
        CooperativeScalarType::F32 => Some(Scalar::F32),
        _ => None,
    }
}

impl From<&[CooperativeMatrixProperties]> for CooperativeMatrices {
    fn from(properties: &[CooperativeMatrixProperties]) -> Self {
        Self {
            shapes: properties.iter().filter_map(Shape::of).collect(),
        }
    }
}

impl CooperativeMatrices {
    /// Returns whether the device has every cooperative matrix that `module` uses.
    pub fn supports(&self, module: &Module) -> bool {
        matrices_in(module).into_iter().all(|matrix| {
            self.shapes.iter().any(|shape| {
                shape.side == matrix.side && shape.scalar_of(matrix.role) == matrix.scalar
            })
        })
    }

    /// Returns the side of the matrices that sum f16 products in f32, if the built-in GEMM can use
    /// them. That kernel counts on one subgroup size, and on Vulkan's way with a pointer to
    /// vectors.
    pub(super) fn side_for_gemm(&self, info: &DeviceInfo) -> Option<usize> {
        let suits_kernel = info.backend == Backend::Vulkan
            && info.subgroup_sizes.start() == info.subgroup_sizes.end()
            && info.features.contains(&"subgroups")
            && info.features.contains(&"f16");
        if !suits_kernel {
            return None;
        }
        for side in [16, 8] {
            let shape = Shape {
                side,
                operand: Scalar::F16,
                accumulator: Scalar::F32,
            };
            if self.shapes.contains(&shape) {
                return Some(side as usize);
            }
        }
        None
    }
}
