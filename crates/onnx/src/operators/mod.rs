//! ONNX's operators, each as a function that reads a node's attributes and returns its lowering.
//!
//! Attributes are read at load, and one that the function leaves unread is refused. The
//! lowering runs for each new set of shapes, and turns the node into primitives.

mod activations;
mod attention;
mod attributes;
mod call;
mod convolution;
mod einsum;
mod elementwise;
mod generators;
mod indexing;
mod losses;
mod norms;
mod padding;
mod pooling;
mod products;
mod recurrent;
mod reductions;
mod resize;
mod shapes;
mod slicing;
mod spectra;
mod table;
mod window;

pub use attributes::Attributes;
pub use call::Call;
pub use table::{BATCH_NORM_FOLDING, NON_ZERO_COUNT, OPERATORS, find};

use crate::Result;
use crate::ir::Term;
use smallvec::{SmallVec, smallvec};
use std::ops::RangeInclusive;

/// The newest version of ONNX's operators that is known here.
pub const NEWEST_OPSET: i64 = 27;

/// The outputs of a node, in order.
pub type Terms<'a> = SmallVec<[Term<'a>; 3]>;
pub type Lowering = Box<dyn for<'a> Fn(&Call<'a>) -> Result<Terms<'a>> + Send + Sync>;

/// One operator of ONNX.
pub struct Operator {
    /// Its `op_type`.
    pub name: &'static str,
    /// The oldest opset whose definition of it is implemented.
    pub since: i64,
    /// How many inputs it takes.
    pub inputs: RangeInclusive<usize>,
    /// What is refused of it, or differs, as the docs say it.
    pub note: &'static str,
    pub(crate) read: fn(&mut Attributes<'_>) -> Lowering,
}

/// Returns the lowering of an operator with several outputs.
fn several(
    lower: impl for<'a> Fn(&Call<'a>) -> Result<Terms<'a>> + Send + Sync + 'static,
) -> Lowering {
    Box::new(lower)
}

/// Returns the lowering of an operator with one output.
fn single(
    lower: impl for<'a> Fn(&Call<'a>) -> Result<Term<'a>> + Send + Sync + 'static,
) -> Lowering {
    several(move |call| Ok(smallvec![lower(call)?]))
}

/// Returns the lowering of an operator with one input and one output.
fn of_input(
    lower: impl for<'a> Fn(Term<'a>) -> Result<Term<'a>> + Send + Sync + 'static,
) -> Lowering {
    single(move |call| lower(call.input(0)?))
}

/// Does as [`of_input`] for an operator on floats. It is computed in f32, so that its constants are
/// not rounded to f16.
fn of_floats(
    lower: impl for<'a> Fn(Term<'a>) -> Result<Term<'a>> + Send + Sync + 'static,
) -> Lowering {
    of_input(move |input| input.through_f32(&lower))
}
