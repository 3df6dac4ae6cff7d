//! How far a caller lets a product or a convolution depart from f32 arithmetic.

/// The arithmetic that a matrix product or a convolution of f32 may use. Its operands and its
/// result are f32 in every mode.
///
/// A mode allows the device's matrix units, which need
/// [`GpuOptions::cooperative_matrices`](crate::GpuOptions::cooperative_matrices). The exact kernels
/// still run where there are none, and where they are the faster.
///
/// Matrix units multiply f16, so each row of `A`, column of `B`, filter and image is first scaled
/// by a power of two. If one holds an infinity or a NaN, if its values span more than 2^27, or if
/// its greatest lies outside 2^-49 to 2^78, the part of the result around it is computed exactly.
///
/// ```
/// use wgsure::linalg::{Matmul, matmul};
/// use wgsure::{Gpu, GpuOptions, Precision};
///
/// let gpu = Gpu::with_options(&GpuOptions::new().cooperative_matrices(true))?;
/// let a = gpu.tensor(&[1.0, 2.0, 3.0, 4.0], [2, 2])?;
/// let square = matmul(&a, &a, &Matmul::new().precision(Precision::Reduced))?;
/// assert_eq!(square.to_vec()?, [7.0, 10.0, 15.0, 22.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// Every product and every sum is in f32.
    #[default]
    Exact,
    /// The accuracy of f32, on matrix units. Each value is split into two f16 that keep 23 of its
    /// 24 bits, and the error stays within twice that of a plain sum in f32.
    SplitF16,
    /// The accuracy of TF32, on matrix units. Each value is rounded to 11 bits, and sums are in f32.
    Reduced,
}
