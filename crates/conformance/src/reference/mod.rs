//! The parts that references share. They work one output at a time, from the formula, in f64 or
//! exact integers. Nothing here shares code with the kernels.

mod chain;
mod expected;
mod line_shapes;
mod philox;
mod product;
mod running;
mod softmax;
mod window;

pub use chain::{ChainValues, applied};
pub use expected::{DIVISION, Expected, ROUNDOFF, RmsError, Sum};
pub use line_shapes::{VOIGT_ERROR, VOIGT_FLOOR, gaussian, lorentz, voigt};
pub use philox::philox;
pub use product::{Product, dot_terms};
pub use running::Running;
pub use softmax::SoftmaxLine;
pub use window::{Layer, Tap};

/// Returns the coordinates of the element at `index` of a row-major array.
pub fn coordinates<const N: usize>(mut index: usize, shape: [usize; N]) -> [usize; N] {
    let mut coordinates = [0; N];
    for axis in (0..N).rev() {
        coordinates[axis] = index % shape[axis];
        index /= shape[axis];
    }
    coordinates
}

/// What a compiler with fast math may lose, among ordinary values. The last two are a NaN of each
/// sign.
pub const SPECIAL_VALUES: [f32; 8] = [
    -2.0,
    -3.0,
    f32::NEG_INFINITY,
    -1.0,
    f32::INFINITY,
    3.0,
    f32::NAN,
    -f32::NAN,
];
