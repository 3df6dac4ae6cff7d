//! The 2-norm of a triangular matrix, by the Lanczos method.
//!
//! A condition number needs only the two extreme singular values. They take some dozens of products
//! with a vector, where all of them would take longer than the rest of a fit.

/// The estimate is looked at after each run of this many steps. It only rises.
const STEPS_PER_LOOK: usize = 8;
/// It has converged when a run raises it by less than this share.
const TOLERANCE: f64 = 1e-13;

/// The tridiagonal matrix that stands for `MᵀM` in the space that the steps have reached.
#[derive(Default)]
struct Tridiagonal {
    diagonal: Vec<f64>,
    /// The element to the left of each on the diagonal. The first is 0.
    couplings: Vec<f64>,
}

/// Returns the largest singular value of the upper triangular matrix `M`, whose `rows` each start
/// at the diagonal. It is infinite if the products overflow.
pub fn two_norm(rows: &[Vec<f64>]) -> f64 {
    let size = rows.len();
    // Any start will do that is not orthogonal to the answer, as a regular pattern might be.
    let mut vector = Vec::from_iter((1..=size).map(|index| ((index * index) as f64).sin()));
    normalise(&mut vector);
    let mut previous = vec![0.0; size];
    let mut coupling = 0.0;
    let mut projected = Tridiagonal::default();
    let mut estimate = 0.0;
    // Without rounding, `size` steps would be the most that it takes.
    for step in 1..=4 * size {
        let mut next = gram_times(rows, &vector);
        let diagonal = dot(&next, &vector);
        add_scaled(&mut next, -diagonal, &vector);
        add_scaled(&mut next, -coupling, &previous);
        projected.diagonal.push(diagonal);
        projected.couplings.push(coupling);
        coupling = normalise(&mut next);
        if !coupling.is_finite() {
            return f64::INFINITY;
        }
        if coupling <= f64::EPSILON * diagonal {
            break;
        }
        if step % STEPS_PER_LOOK == 0 {
            let earlier = std::mem::replace(&mut estimate, projected.largest_eigenvalue());
            if estimate - earlier <= TOLERANCE * estimate {
                break;
            }
        }
        previous = std::mem::replace(&mut vector, next);
    }
    projected.largest_eigenvalue().sqrt()
}

impl Tridiagonal {
    /// Finds it by bisection, between the largest element and three times that.
    fn largest_eigenvalue(&self) -> f64 {
        let elements = self.diagonal.iter().chain(&self.couplings);
        let mut low = elements.copied().fold(0.0, f64::max);
        let mut high = 3.0 * low;
        for _ in 0..=f64::MANTISSA_DIGITS {
            let middle = low.midpoint(high);
            if self.eigenvalues_are_below(middle) {
                high = middle;
            } else {
                low = middle;
            }
        }
        low
    }

    /// They are if `bound` less the matrix is positive definite, which its pivots show.
    fn eigenvalues_are_below(&self, bound: f64) -> bool {
        let mut pivot = 1.0;
        let mut elements = self.diagonal.iter().zip(&self.couplings);
        elements.all(|(diagonal, coupling)| {
            pivot = bound - diagonal - coupling * (coupling / pivot);
            pivot > 0.0
        })
    }
}

/// Returns `MᵀM vector`.
fn gram_times(rows: &[Vec<f64>], vector: &[f64]) -> Vec<f64> {
    let mut product = vec![0.0; vector.len()];
    for (start, row) in rows.iter().enumerate() {
        add_scaled(&mut product[start..], dot(row, &vector[start..]), row);
    }
    product
}

/// Scales `vector` to a length of 1, and returns the length that it had.
fn normalise(vector: &mut [f64]) -> f64 {
    let length = dot(vector, vector).sqrt();
    for value in vector {
        *value /= length;
    }
    length
}

fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    for (sum, value) in target.iter_mut().zip(source) {
        *sum += factor * value;
    }
}

/// It keeps several sums, so that no addition waits for the last one.
fn dot(left: &[f64], right: &[f64]) -> f64 {
    const LANES: usize = 8;
    let (left_runs, left_rest) = left.as_chunks::<LANES>();
    let (right_runs, right_rest) = right.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (left, right) in left_runs.iter().zip(right_runs) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(a, b)| a * b);
    sums.into_iter().chain(rest).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use approx::assert_relative_eq;
    use std::f64::consts::PI;

    /// Returns the matrix with `element(row, distance from the diagonal)`.
    fn triangle(size: usize, element: impl Fn(usize, usize) -> f64) -> Vec<Vec<f64>> {
        let row = |row| Vec::from_iter((0..size - row).map(|distance| element(row, distance)));
        (0..size).map(row).collect()
    }

    #[test]
    fn known_norms_are_found_whether_they_stand_apart_or_in_a_cluster() {
        for size in [1, 2, 3, 17, 300] {
            let angle = PI / (2 * size + 1) as f64;
            let ones = triangle(size, |_, _| 1.0);
            let norm = 0.5 / (angle / 2.0).sin();
            assert_relative_eq!(two_norm(&ones), norm, max_relative = 1e-11);

            let differences = triangle(size, |_, distance| [1.0, -1.0, 0.0][distance.min(2)]);
            let norm = 2.0 * angle.cos();
            assert_relative_eq!(two_norm(&differences), norm, max_relative = 1e-11);

            let identity = triangle(size, |_, distance| f64::from(distance == 0));
            assert_relative_eq!(two_norm(&identity), 1.0, max_relative = 1e-14);
        }
    }

    #[test]
    fn an_overflow_is_infinite() {
        for value in [1e200, f64::INFINITY, f64::NAN] {
            assert_eq!(two_norm(&triangle(3, |_, _| value)), f64::INFINITY);
        }
    }
}
