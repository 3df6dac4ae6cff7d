//! The few primitives to which every operator is lowered.
//!
//! An [`Instruction`] has one result, whose type and shape are known. Operators make instructions
//! through the methods of [`Term`], which check their operands, compute on the host what is small
//! and known, and recognise the norms and attention. So later passes may assume that:
//!
//! - operands come before their users, and have the types and shapes that the primitive needs;
//! - each shape is within the limits of `data::shape`, and only a constant is empty;
//! - an `int64` whose true value might not fit in 32 bits is followed by a check.

mod arithmetic;
mod builder;
mod functions;
mod host;
mod indexing;
mod kernels;
mod patterns;
mod reductions;
mod rounding;
mod views;

pub use builder::{Builder, Term};
pub use functions::{Binary, Unary};

use crate::data::{Constant, DataType, DeviceTensor, Shape};
use smallvec::SmallVec;
use std::sync::Arc;
use wgsure::resize::Interpolation;
use wgsure::sort::Order;

/// The position of an instruction.
pub type Id = usize;

#[derive(Debug)]
pub struct Instruction {
    pub op: Op,
    pub operands: SmallVec<[Id; 4]>,
    pub data_type: DataType,
    pub shape: Shape,
    /// No element of an integer is greater than this in size.
    pub magnitude: f64,
    /// The position of the node that it was made for.
    pub node: usize,
}

#[derive(Clone, Debug)]
pub enum Op {
    /// The value of this number, among those that the program is given.
    Input(usize),
    Constant(Arc<Constant>),
    /// A constant that only the device has.
    Weight(DeviceTensor),
    /// The integers from 0 on.
    Iota,

    Unary(Unary),
    Binary(Binary),
    /// Its operands are the condition, and the values for true and for false.
    Select,
    Cast,

    Reshape,
    Broadcast,
    Permute(Shape),
    Slice {
        axis: usize,
        run: Run,
    },

    Concat {
        axis: usize,
    },
    /// Its first operand lies at these indices along each axis, and its second everywhere else.
    Place(Vec<Run>),
    Take {
        axis: usize,
        purpose: Purpose,
    },
    TakeAlong {
        axis: usize,
    },
    /// Its operands are a base, indices along its first axis, and a slice for each.
    Scatter {
        adds: bool,
    },
    /// The positions at which a row of booleans is true.
    Positions,

    /// Its axes stay, with a size of 1.
    Reduce {
        reduction: Reduction,
        axes: Shape,
    },
    /// The reduction is a sum or a product.
    Scan {
        reduction: Reduction,
        axis: usize,
    },
    /// The indices of the first elements in this order.
    Top {
        axis: usize,
        order: Order,
    },

    Softmax {
        axis: usize,
        is_logarithm: bool,
    },
    Norm(Norm),
    /// Its operands are queries, keys, values and perhaps a mask.
    Attention {
        scale: f32,
    },
    /// Its operands are the two factors and perhaps a bias. If the right one is a single matrix, the
    /// result may have any shape that keeps its rows whole.
    Matmul,
    Conv(Box<Conv>),
    /// Its operands are the input, the weights and perhaps a bias, all with two spatial axes.
    ConvTranspose(Box<ConvTranspose>),
    Pool {
        windows: wgsure::pool::Pool2d,
        is_max: bool,
    },
    /// It resamples this many last axes.
    Resize {
        interpolation: Interpolation,
        axis_count: usize,
    },
}

/// The indices `first + i * step`, for each `i` below `count`.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub first: usize,
    pub count: usize,
    pub step: isize,
}

/// What it means that an index of a [`Op::Take`] is out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Lookup,
    /// The index is a flag, which is 1 if an `int64` did not fit the device's integers.
    RangeCheck,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    Mean,
    ArgMin,
    ArgMax,
}

/// A norm along the last axis. Its operands are the input, and then the weight and the bias that it has.
#[derive(Clone, Copy, Debug)]
pub struct Norm {
    /// Whether the mean is subtracted, as in a layer norm and not in an RMS norm.
    pub is_centred: bool,
    pub epsilon: f32,
    pub has_weight: bool,
    pub has_bias: bool,
}

/// A convolution along one or two axes; a single one counts as the second. Its operands are the
/// input and the weights, and then the bias and the residual that it has.
#[derive(Clone, Debug)]
pub struct Conv {
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// The zeros before and after each axis.
    pub padding: [[usize; 2]; 2],
    pub groups: usize,
    pub has_bias: bool,
    pub has_residual: bool,
    pub low: f32,
    pub high: f32,
}

#[derive(Clone, Debug)]
pub struct ConvTranspose {
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    pub padding: [usize; 2],
    pub output_padding: [usize; 2],
    pub groups: usize,
}

impl Op {
    /// Tells whether it can be a step of a chain.
    pub fn is_elementwise(&self) -> bool {
        matches!(
            self,
            Self::Unary(_) | Self::Binary(_) | Self::Select | Self::Cast
        )
    }

    /// Tells whether its kernel can apply a chain to what it computes.
    pub fn takes_epilogue(&self) -> bool {
        matches!(self, Self::Matmul | Self::Conv(_))
    }

    /// Tells whether its result may share the memory of its operand.
    pub fn is_view(&self) -> bool {
        matches!(
            self,
            Self::Reshape | Self::Broadcast | Self::Permute(_) | Self::Slice { .. }
        )
    }

    /// Tells whether its result is there before the program runs.
    pub fn is_given(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Constant(_) | Self::Weight(_))
    }
}

impl Instruction {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn constant(&self) -> Option<&Arc<Constant>> {
        match &self.op {
            Op::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// Tells whether it is one known element, which a chain takes as a number and not as a tensor.
    pub fn is_known_scalar(&self) -> bool {
        self.constant().is_some() && self.len() == 1
    }

    /// Returns its element, if it is one known float.
    pub fn as_float(&self) -> Option<f32> {
        self.constant()?.as_float()
    }

    /// Tells whether it holds one value for each index along `axis` of `shape`, if it is broadcast
    /// to that shape.
    pub fn is_vector_along(&self, axis: usize, shape: &[usize]) -> bool {
        let own_axis = (self.shape.len() + axis).checked_sub(shape.len());
        self.shape.len() <= shape.len()
            && self.len() == shape[axis]
            && own_axis.is_some_and(|own_axis| self.shape[own_axis] == shape[axis])
    }
}
