//! What reductions, scans, norms and sorts share: lines of a tensor `[outer, length, inner]`, each
//! taken by several lanes of a workgroup.

mod operands;
mod steps;

pub use operands::{Operands, finished, widened};
pub use steps::Lines;

use wgsure_plan::{Axis, ElementType, Function, Operand, Split, Step, TensorDesc};

/// The invocations of a workgroup.
pub const THREADS: usize = 256;

/// An associative operation. The numbers are those of `lines/combine.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combine {
    /// It adds.
    Sum = 0,
    /// It multiplies.
    Product = 1,
    /// It keeps the greater, or a NaN.
    Maximum = 2,
    /// It keeps the lesser, or a NaN.
    Minimum = 3,
}

impl Combine {
    /// Returns the bits of the value that changes no other.
    fn identity(self, value_type: ElementType) -> u32 {
        use ElementType::{F32, I32};
        match (self, value_type) {
            (Self::Sum, _) => 0,
            (Self::Product, F32) => 1f32.to_bits(),
            (Self::Product, _) => 1,
            (Self::Maximum, F32) => f32::NEG_INFINITY.to_bits(),
            (Self::Maximum, I32) => i32::MIN as u32,
            (Self::Maximum, _) => u32::MIN,
            (Self::Minimum, F32) => f32::INFINITY.to_bits(),
            (Self::Minimum, I32) => i32::MAX as u32,
            (Self::Minimum, _) => u32::MAX,
        }
    }

    /// Returns the same operation as a function of a chain.
    pub(crate) fn function(self) -> Function {
        match self {
            Self::Sum => Function::Add,
            Self::Product => Function::Multiply,
            Self::Maximum => Function::Maximum,
            Self::Minimum => Function::Minimum,
        }
    }
}

/// Gives `step` what `lines/keys.wgsl` needs for values of `value_type`.
pub fn with_keys(step: Step, value_type: ElementType) -> Step {
    step.flag("IS_FLOAT", value_type == ElementType::F32)
        .flag("IS_SIGNED", value_type == ElementType::I32)
}

/// Gives `step` what `lines/lanes.wgsl` needs.
pub fn with_lanes(step: Step, value_type: ElementType, lanes: usize, are_adjacent: bool) -> Step {
    with_keys(step, value_type)
        .constant("THREADS", THREADS)
        .constant("LANES", lanes)
        .flag("LANES_ARE_ADJACENT", are_adjacent)
}

/// Returns `shape` as `[outer, length, inner]`, where the length is that of `axis`.
pub fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [
        shape[..axis].iter().product(),
        shape[axis],
        shape[axis + 1..].iter().product(),
    ]
}

/// Starts the split of an operation on `views` of one shape, with an axis for each dimension.
pub fn split_of_views(views: &[TensorDesc], axis_of: impl Fn(usize) -> Axis) -> Split {
    let mut split = Split::new();
    for (dimension, &size) in views[0].shape().iter().enumerate() {
        split = split.axis(axis_of(dimension), size);
    }
    for view in views {
        split = split.input(Operand::in_place(view.clone(), &axis_of));
    }
    split
}
