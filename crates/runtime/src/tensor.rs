//! The public tensor: an allocation with a shape and an element type.

use crate::device::block_on;
use crate::gpu::Gpu;
use crate::memory::{Allocation, Memory, Region};
use crate::user::{Bindable, Sealed, TensorArgument};
use crate::{Element, Error, Result};
use smallvec::SmallVec;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

/// A row-major array on the GPU.
///
/// [`reshape`](Self::reshape) and [`first_rows`](Self::first_rows) give views, which share its memory:
/// a write through one shows in all.
pub struct Tensor<T = f32> {
    allocation: Arc<Allocation<Owner>>,
    shape: SmallVec<[usize; 4]>,
    element: PhantomData<T>,
}

/// The `Gpu` of a tensor, as the handle through which its allocation reaches the memory layer.
struct Owner {
    gpu: Gpu,
}

impl Owner {
    fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone() }
    }
}

impl Deref for Owner {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        self.gpu.memory()
    }
}

/// Returns the number of elements of `shape`. The other sizes of an empty shape are held to the same
/// limit, so that any product of sizes fits in a u32.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    let mut product_of_nonzero_sizes: u64 = 1;
    for &size in shape {
        product_of_nonzero_sizes = product_of_nonzero_sizes.saturating_mul(size.max(1) as u64);
    }
    if product_of_nonzero_sizes > u32::MAX.into() {
        return Err(Error::TooLarge(format!(
            "the shape {shape:?} is past the limit of {} elements",
            u32::MAX
        )));
    }
    Ok(shape.iter().product())
}

fn byte_count<T>(shape: &[usize]) -> Result<u64> {
    Ok(element_count(shape)? as u64 * size_of::<T>() as u64)
}

fn require_length(length: usize, shape: &[usize]) -> Result<()> {
    let count = element_count(shape)?;
    if length == count {
        Ok(())
    } else {
        Err(Error::Shape(format!(
            "the shape {shape:?} has {count} elements, not {length}"
        )))
    }
}

/// Returns a tensor for a plan that writes all of it.
pub fn output<T: Element>(gpu: &Gpu, shape: &[usize]) -> Result<Tensor<T>> {
    let allocation = Allocation::uninitialized(Owner::new(gpu), byte_count::<T>(shape)?)?;
    let tensor = Tensor::new(allocation, shape);
    gpu.memory().note_new_output(tensor.region());
    Ok(tensor)
}

/// Returns `values` on the device. They are uploaded once, and must not be written.
pub fn constant(gpu: &Gpu, values: &'static [u32]) -> Result<Tensor<u32>> {
    let allocation = Allocation::of_table(Owner::new(gpu), values)?;
    Ok(Tensor::new(allocation, &[values.len()]))
}

impl Gpu {
    /// Uploads `values`, in row-major order.
    pub fn tensor<T: Element>(
        &self,
        values: &[T],
        shape: impl AsRef<[usize]>,
    ) -> Result<Tensor<T>> {
        require_length(values.len(), shape.as_ref())?;
        let allocation = Allocation::holding(Owner::new(self), bytemuck::cast_slice(values))?;
        Ok(Tensor::new(allocation, shape.as_ref()))
    }

    /// Returns a tensor of zeros.
    pub fn zeros<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<Tensor<T>> {
        let bytes = byte_count::<T>(shape.as_ref())?;
        let allocation = Allocation::zeroed(Owner::new(self), bytes)?;
        Ok(Tensor::new(allocation, shape.as_ref()))
    }

    /// Returns a tensor that lies in your own buffer, from `offset` bytes on. Any operation can read or write it.
    ///
    /// The buffer needs the usages `STORAGE`, `COPY_SRC` and `COPY_DST`, and the offset is a multiple
    /// of 4. At a multiple of 256, and with the output in another buffer than the inputs, nothing is copied.
    /// Call [`flush`](Self::flush) before you submit work of your own on the buffer, or destroy it.
    ///
    /// Tensors that share bytes also share their errors, and wait for the same encoders.
    pub fn tensor_in<T: Element>(
        &self,
        buffer: &wgpu::Buffer,
        offset: u64,
        shape: impl AsRef<[usize]>,
    ) -> Result<Tensor<T>> {
        let bytes = byte_count::<T>(shape.as_ref())?;
        let allocation = Allocation::external(Owner::new(self), buffer, offset, bytes)?;
        Ok(Tensor::new(allocation, shape.as_ref()))
    }
}

impl<T: Element> Tensor<T> {
    fn new(allocation: Allocation<Owner>, shape: &[usize]) -> Self {
        Self {
            allocation: Arc::new(allocation),
            shape: shape.into(),
            element: PhantomData,
        }
    }

    fn view(&self, shape: &[usize]) -> Self {
        Self {
            allocation: self.allocation.clone(),
            shape: shape.into(),
            element: PhantomData,
        }
    }

    pub(crate) fn region(&self) -> Region<'_> {
        let bytes = self.len() as u64 * size_of::<T>() as u64;
        self.allocation.prefix(bytes, size_of::<T>())
    }

    /// Returns the device that holds it.
    pub fn gpu(&self) -> &Gpu {
        &self.allocation.owner().gpu
    }

    /// Returns the size along each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Returns whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns a view of the same elements in another shape.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        require_length(self.len(), shape.as_ref())?;
        Ok(self.view(shape.as_ref()))
    }

    /// Returns a view of the first `rows` along the first axis.
    pub fn first_rows(&self, rows: usize) -> Result<Self> {
        if self.shape.first().is_none_or(|&all_rows| all_rows < rows) {
            return Err(Error::Shape(format!(
                "a tensor of shape {:?} does not have {rows} rows",
                self.shape
            )));
        }
        let mut view = self.view(&self.shape);
        view.shape[0] = rows;
        Ok(view)
    }

    /// Replaces the contents. Work recorded earlier still sees the old ones.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        require_length(values.len(), &self.shape)?;
        self.allocation.write(bytemuck::cast_slice(values))
    }

    /// Waits for the work that it depends on, and downloads it.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        block_on(self.to_vec_async())
    }

    /// [`to_vec`](Self::to_vec) as a future.
    pub async fn to_vec_async(&self) -> Result<Vec<T>> {
        self.allocation.read(byte_count::<T>(&self.shape)?).await
    }
}

impl<'a, T: Element> Bindable<'a> for &'a Tensor<T> {}

impl<'a, T: Element> Sealed<'a> for &'a Tensor<T> {
    fn into_argument(self) -> TensorArgument<'a> {
        TensorArgument {
            region: self.region(),
            scalar: T::SCALAR,
            is_mutable: false,
        }
    }
}

impl<'a, T: Element> Bindable<'a> for &'a mut Tensor<T> {}

impl<'a, T: Element> Sealed<'a> for &'a mut Tensor<T> {
    fn into_argument(self) -> TensorArgument<'a> {
        TensorArgument {
            region: self.region(),
            scalar: T::SCALAR,
            is_mutable: true,
        }
    }
}

impl<T> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor<{}>{:?}", std::any::type_name::<T>(), self.shape)
    }
}
