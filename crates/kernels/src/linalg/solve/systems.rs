//! The shapes of one call: a system, or a batch of them.

use crate::{Error, Result, Tensor};
use std::ops::Range;
use wgsure_runtime::internal::{View, desc, require_same};

const MAX_UNKNOWNS: usize = 16_384;

/// The sizes of the systems of one call.
pub struct Systems {
    pub count: usize,
    pub unknowns: usize,
    /// The number of right-hand sides of each.
    pub sides: usize,
    is_batch: bool,
}

impl Systems {
    /// Checks that `a` and `b` make systems that can be solved here.
    pub fn new(a: &Tensor, b: &Tensor) -> Result<Self> {
        let is_batch = a.shape().len() > 2;
        let mut shape = Vec::new();
        let unknowns = if is_batch {
            let [count, unknowns, _] = desc(a).sizes("the matrices", ["batch", "n", "n"])?;
            desc(a).require_shape("the matrices", &[count, unknowns, unknowns])?;
            shape.push(count);
            unknowns
        } else {
            let [unknowns, _] = desc(a).sizes("the matrix", ["n", "n"])?;
            desc(a).require_shape("the matrix", &[unknowns, unknowns])?;
            unknowns
        };
        let count = shape.first().copied().unwrap_or(1);
        shape.push(unknowns);
        let sides = b.shape().get(shape.len()).copied();
        shape.extend(sides);
        desc(b).require_shape("the right-hand side", &shape)?;
        require_same(a.gpu(), b.gpu())?;
        if unknowns > MAX_UNKNOWNS {
            return Err(Error::TooLarge(format!(
                "{unknowns} unknowns are past the limit of {MAX_UNKNOWNS}"
            )));
        }
        Ok(Self {
            count,
            unknowns,
            sides: sides.unwrap_or(1),
            is_batch,
        })
    }

    /// Returns where the matrix of the system of this number lies among all of them.
    pub fn matrix_of(&self, number: usize) -> Range<usize> {
        let length = self.unknowns * self.unknowns;
        number * length..(number + 1) * length
    }

    /// Returns where the right-hand sides, or the solution, of the system of this number lie.
    pub fn sides_of(&self, number: usize) -> Range<usize> {
        let length = self.unknowns * self.sides;
        number * length..(number + 1) * length
    }

    /// Returns the matrix of the system of this number, as `[n, n]`.
    pub fn view_of_matrix<'a>(&self, a: &'a Tensor, number: usize) -> Result<View<'a>> {
        let rows = desc(a).reshaped(&[self.count * self.unknowns, self.unknowns])?;
        let own_rows = number * self.unknowns..(number + 1) * self.unknowns;
        View::of_part(a, rows.narrowed(0, own_rows))
    }

    /// Adds to an error about a system of a batch which one it is.
    pub fn naming(&self, number: usize, mut error: Error) -> Error {
        if let Error::Argument(message) | Error::Singular(message) | Error::TooLarge(message) =
            &mut error
            && self.is_batch
        {
            *message = format!("system {number} of the batch: {message}");
        }
        error
    }
}
