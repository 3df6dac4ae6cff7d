//! Loops over vectors on the host, in forms that the compiler turns into SIMD.

/// A reduction keeps this many results side by side, since each step waits for the one before it.
const LANES: usize = 4;

/// Tells whether `values` hold no NaN and no infinity.
pub fn are_all_finite(values: &[f32]) -> bool {
    values
        .iter()
        .fold(true, |all, value| all & value.is_finite())
}

/// Subtracts `factor` times `source` from `target`.
#[inline]
pub fn subtract_multiple(target: &mut [f64], factor: f64, source: &[f64]) {
    for (entry, value) in target.iter_mut().zip(source) {
        *entry -= factor * value;
    }
}

/// Returns the dot product of two vectors of one length.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let (a_chunks, a_rest) = a.as_chunks::<LANES>();
    let (b_chunks, b_rest) = b.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
    rest.chain(sums).sum()
}

pub fn one_norm(vector: &[f64]) -> f64 {
    reduce_magnitudes(vector, |sum, magnitude| sum + magnitude)
}

/// Returns the greatest magnitude among the entries that are not NaN.
pub fn infinity_norm(vector: &[f64]) -> f64 {
    reduce_magnitudes(vector, larger)
}

/// Returns `value` if it is greater than `top`, and else `top`. This is one instruction, which
/// `f64::max` is not.
#[inline]
pub fn larger(top: f64, value: f64) -> f64 {
    if value > top { value } else { top }
}

/// Returns the greatest of `values`, which are not negative. A NaN counts as infinite.
pub fn greatest(values: impl IntoIterator<Item = f64>) -> f64 {
    let numbers = values.into_iter().map(|value| value.min(f64::INFINITY));
    numbers.fold(0.0, f64::max)
}

#[inline]
fn reduce_magnitudes(vector: &[f64], combine: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, rest) = vector.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for chunk in chunks {
        lanes = std::array::from_fn(|lane| combine(lanes[lane], chunk[lane].abs()));
    }
    let whole = lanes.into_iter().fold(0.0, &combine);
    rest.iter().map(|value| value.abs()).fold(whole, combine)
}
