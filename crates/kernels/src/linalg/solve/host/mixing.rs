//! A random orthogonal matrix `Q`, as a butterfly of plane rotations.
//!
//! Partial pivoting lets entries grow only where a matrix has a very particular structure. `A Q`
//! has none, and is as well conditioned as `A`. If `A Q y = b`, then `x` is `Q y`.

use crate::linalg::solve::condition::scattered;

/// The product of rotations, in their order from left to right.
pub struct Mixing {
    size: usize,
    rotations: Vec<Rotation>,
}

/// A rotation in the plane of two axes, of which `first` is the lower.
struct Rotation {
    first: usize,
    second: usize,
    sine: f64,
    cosine: f64,
}

impl Rotation {
    fn turn(&self, direction: f64, first: &mut f64, second: &mut f64) {
        let sine = direction * self.sine;
        let turned = self.cosine * *first + sine * *second;
        *second = self.cosine * *second - sine * *first;
        *first = turned;
    }

    fn turn_vector(&self, direction: f64, vector: &mut [f64]) {
        let (low, high) = vector.split_at_mut(self.second);
        self.turn(direction, &mut low[self.first], &mut high[0]);
    }
}

impl Mixing {
    /// Returns the same matrix for the same size.
    pub fn new(size: usize) -> Self {
        let mut rotations = Vec::new();
        // Unless the size is a power of two, the way back is needed for each axis to reach all.
        let levels = 0..size.next_power_of_two().ilog2();
        for level in levels.clone().chain(levels.rev()) {
            for first in 0..size {
                let second = first ^ (1 << level);
                if first < second && second < size {
                    let angle = std::f64::consts::PI * scattered(rotations.len());
                    rotations.push(Rotation {
                        first,
                        second,
                        sine: angle.sin(),
                        cosine: angle.cos(),
                    });
                }
            }
        }
        Self { size, rotations }
    }

    /// Replaces the column-major `matrix` by `matrix Q`.
    pub fn mix_columns(&self, matrix: &mut [f64]) {
        for rotation in &self.rotations {
            let (low, high) = matrix.split_at_mut(rotation.second * self.size);
            let first = &mut low[rotation.first * self.size..][..self.size];
            for (first, second) in first.iter_mut().zip(high) {
                rotation.turn(1.0, first, second);
            }
        }
    }

    /// Replaces `vector` by `Q vector`.
    pub fn apply(&self, vector: &mut [f64]) {
        for rotation in self.rotations.iter().rev() {
            rotation.turn_vector(-1.0, vector);
        }
    }

    /// Replaces `vector` by `Qᵀ vector`.
    pub fn apply_transposed(&self, vector: &mut [f64]) {
        for rotation in &self.rotations {
            rotation.turn_vector(1.0, vector);
        }
    }
}
