//! Arrays of structs on the GPU, for kernels of the caller's.

use super::handle::Tensor;
use crate::gpu::Gpu;
use crate::user::{Bindable, Given, HostType, Layout, Sealed};
use crate::{Error, Result};
use bytemuck::Pod;
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

/// An array of structs on the GPU. When it is bound to a kernel, its fields and its stride are compared
/// with the shader's.
pub struct Structs<T> {
    words: Tensor<u32>,
    element: PhantomData<T>,
}

/// Returns the shape of the words of `len` structs.
fn shape_of<T>(len: usize) -> Result<[usize; 2]> {
    let size = size_of::<T>();
    if size == 0 || !size.is_multiple_of(size_of::<u32>()) {
        return Err(Error::Argument(format!(
            "`{}` has {size} bytes, which are no whole words; pad it to a multiple of 4",
            std::any::type_name::<T>()
        )));
    }
    Ok([len, size / size_of::<u32>()])
}

/// Returns the words of `values`. They are copied if a struct of f16 is aligned to less.
fn words_of<T: Pod>(values: &[T]) -> Cow<'_, [u32]> {
    match bytemuck::try_cast_slice(values) {
        Ok(words) => words.into(),
        Err(_) => bytemuck::pod_collect_to_vec(values).into(),
    }
}

impl Gpu {
    /// Uploads an array of structs.
    pub fn structs<T: Layout + Pod>(&self, values: &[T]) -> Result<Structs<T>> {
        let shape = shape_of::<T>(values.len())?;
        Ok(Structs::new(self.tensor(&words_of(values), shape)?))
    }

    /// Returns `len` structs that lie in your own buffer, by the rules of [`tensor_in`](Self::tensor_in).
    pub fn structs_in<T: Layout + Pod>(
        &self,
        buffer: &wgpu::Buffer,
        offset: u64,
        len: usize,
    ) -> Result<Structs<T>> {
        Ok(Structs::new(self.tensor_in(
            buffer,
            offset,
            shape_of::<T>(len)?,
        )?))
    }
}

impl<T: Layout + Pod> Structs<T> {
    fn new(words: Tensor<u32>) -> Self {
        Self {
            words,
            element: PhantomData,
        }
    }

    /// Returns the number of structs.
    pub fn len(&self) -> usize {
        self.words.shape()[0]
    }

    /// Returns whether there are none.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// Returns the same memory as a tensor, with a row of words for each struct.
    pub fn words(&self) -> &Tensor<u32> {
        &self.words
    }

    /// Does what [`Tensor::write`] does.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        if values.len() != self.len() {
            return Err(Error::Shape(format!(
                "{self:?} cannot take {} structs",
                values.len()
            )));
        }
        self.words.write(&words_of(values))
    }

    /// Does what [`Tensor::to_vec`] does.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        Ok(bytemuck::pod_collect_to_vec(&self.words.to_vec()?))
    }

    fn argument(&self, is_mutable: bool) -> Given<'_> {
        self.words.argument(is_mutable, Some(HostType::of::<T>()))
    }
}

impl<'a, T: Layout + Pod> Bindable<'a> for &'a Structs<T> {}

impl<'a, T: Layout + Pod> Sealed<'a> for &'a Structs<T> {
    fn into_argument(self) -> Given<'a> {
        self.argument(false)
    }
}

impl<'a, T: Layout + Pod> Bindable<'a> for &'a mut Structs<T> {}

impl<'a, T: Layout + Pod> Sealed<'a> for &'a mut Structs<T> {
    fn into_argument(self) -> Given<'a> {
        self.argument(true)
    }
}

impl<T> fmt::Debug for Structs<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Structs<{}>[{}]",
            std::any::type_name::<T>(),
            self.words.shape()[0]
        )
    }
}
