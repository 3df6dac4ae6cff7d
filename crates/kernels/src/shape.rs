//! Shape errors, in the same words everywhere.

use crate::{Element, Error, Result, Tensor};

/// The sizes of a tensor that must have these axes.
pub fn axes<T: Element, const N: usize>(
    what: &str,
    tensor: &Tensor<T>,
    names: [&str; N],
) -> Result<[usize; N]> {
    let shape = tensor.shape();
    shape.try_into().map_err(|_| {
        Error::Shape(format!(
            "{what} must have the shape [{}], not {shape:?}",
            names.join(", ")
        ))
    })
}

pub fn require_shape<T: Element>(what: &str, tensor: &Tensor<T>, shape: &[usize]) -> Result<()> {
    if tensor.shape() == shape {
        Ok(())
    } else {
        Err(Error::Shape(format!(
            "{what} must have the shape {shape:?}, not {:?}",
            tensor.shape()
        )))
    }
}
