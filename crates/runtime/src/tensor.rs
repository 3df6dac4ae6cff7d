//! The public tensor: an allocation with a shape and an element type.

use crate::device::block_on;
use crate::exec::View;
use crate::gpu::Gpu;
use crate::memory::{Allocation, Memory, Region};
use crate::queue::Contents;
use crate::user::{Bindable, Sealed, TensorArgument};
use crate::{Element, Error, Result};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use wgsure_plan::{ElementType, TensorDesc};

/// A row-major array on the GPU.
///
/// [`reshape`](Self::reshape) and [`first_rows`](Self::first_rows) give views, which share its
/// memory: a write through one shows in all.
pub struct Tensor<T = f32> {
    untyped: AnyTensor,
    element: PhantomData<T>,
}

/// A tensor whose element type is known only at run time. A clone is a view of the same memory.
#[derive(Clone)]
pub struct AnyTensor {
    allocation: Arc<Allocation<Owner>>,
    /// It is dense.
    desc: TensorDesc,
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

fn dense<T: Element>(shape: &[usize]) -> Result<TensorDesc> {
    TensorDesc::dense(ElementType::of::<T>(), shape)
}

/// Returns the element type and the layout of `tensor`.
pub fn desc<T>(tensor: &Tensor<T>) -> &TensorDesc {
    &tensor.untyped.desc
}

/// Returns `tensor` without its static element type.
pub fn untyped<T>(tensor: &Tensor<T>) -> &AnyTensor {
    &tensor.untyped
}

/// Returns a tensor for work that writes all of it.
pub fn output<T: Element>(gpu: &Gpu, shape: &[usize]) -> Result<Tensor<T>> {
    AnyTensor::uninitialized(gpu, dense::<T>(shape)?)?.into_typed()
}

/// Returns `values` on the device. They are uploaded once, and must not be written.
pub fn constant(gpu: &Gpu, values: &'static [u32]) -> Result<Tensor<u32>> {
    let allocation = Allocation::of_table(Owner::new(gpu), values)?;
    Ok(Tensor::new(allocation, dense::<u32>(&[values.len()])?))
}

/// Uploads values that are computed on the way, on several threads and with no copy of the whole.
/// `fill(first, values)` gives the values from the row-major position `first` on. It must not use
/// `gpu`.
pub fn tensor_from_fn<T: Element>(
    gpu: &Gpu,
    shape: &[usize],
    fill: impl Fn(usize, &mut [T]) + Sync,
) -> Result<Tensor<T>> {
    let desc = dense::<T>(shape)?;
    let contents = Contents::Computed {
        fill: &|offset, bytes| fill(offset / size_of::<T>(), bytemuck::cast_slice_mut(bytes)),
        offset: 0,
        bytes: desc.len() * size_of::<T>(),
    };
    Ok(Tensor::new(
        Allocation::filled(Owner::new(gpu), contents)?,
        desc,
    ))
}

impl Gpu {
    /// Uploads `values`, in row-major order.
    pub fn tensor<T: Element>(
        &self,
        values: &[T],
        shape: impl AsRef<[usize]>,
    ) -> Result<Tensor<T>> {
        let desc = dense::<T>(shape.as_ref())?;
        desc.require_len(values.len())?;
        let allocation = Allocation::holding(Owner::new(self), bytemuck::cast_slice(values))?;
        Ok(Tensor::new(allocation, desc))
    }

    /// Returns a tensor of zeros.
    pub fn zeros<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<Tensor<T>> {
        let desc = dense::<T>(shape.as_ref())?;
        let allocation = Allocation::zeroed(Owner::new(self), desc.packed_bytes())?;
        Ok(Tensor::new(allocation, desc))
    }

    /// Returns a tensor that lies in your own buffer, from `offset` bytes on. Any operation can
    /// read or write it.
    ///
    /// The buffer needs the usages `STORAGE`, `COPY_SRC` and `COPY_DST`, and the offset is a
    /// multiple of 4. At a multiple of 256, and with the output in another buffer than the inputs,
    /// nothing is copied. Call [`flush`](Self::flush) before you submit work of your own on the
    /// buffer, or destroy it.
    ///
    /// Tensors that share bytes also share their errors, and wait for the same encoders.
    pub fn tensor_in<T: Element>(
        &self,
        buffer: &wgpu::Buffer,
        offset: u64,
        shape: impl AsRef<[usize]>,
    ) -> Result<Tensor<T>> {
        let desc = dense::<T>(shape.as_ref())?;
        let allocation =
            Allocation::external(Owner::new(self), buffer, offset, desc.packed_bytes())?;
        Ok(Tensor::new(allocation, desc))
    }
}

impl AnyTensor {
    /// Allocates the dense tensor `desc`, for work that writes all of it.
    #[inline]
    pub(crate) fn uninitialized(gpu: &Gpu, desc: TensorDesc) -> Result<Self> {
        let allocation = Arc::new(Allocation::uninitialized(
            Owner::new(gpu),
            desc.packed_bytes(),
        )?);
        gpu.memory().note_new_output(allocation.region());
        Ok(Self { allocation, desc })
    }

    #[inline]
    fn region(&self) -> Region<'_> {
        self.allocation.prefix(self.desc.packed_bytes())
    }

    /// Returns the element type and the shape.
    pub fn desc(&self) -> &TensorDesc {
        &self.desc
    }

    /// Returns a view of it as a tensor of `T`, which must be its element type.
    pub fn typed<T: Element>(&self) -> Result<Tensor<T>> {
        self.clone().into_typed()
    }

    #[inline]
    pub(crate) fn into_typed<T: Element>(self) -> Result<Tensor<T>> {
        let wanted = ElementType::of::<T>();
        if self.desc.element() != wanted {
            return Err(Error::Argument(format!(
                "{:?} is no tensor of {wanted}",
                self.desc
            )));
        }
        Ok(Tensor {
            untyped: self,
            element: PhantomData,
        })
    }
}

impl<T: Element> Tensor<T> {
    fn new(allocation: Allocation<Owner>, desc: TensorDesc) -> Self {
        Self::sharing(Arc::new(allocation), desc)
    }

    fn sharing(allocation: Arc<Allocation<Owner>>, desc: TensorDesc) -> Self {
        Self {
            untyped: AnyTensor { allocation, desc },
            element: PhantomData,
        }
    }

    /// Returns the device that holds it.
    pub fn gpu(&self) -> &Gpu {
        &self.untyped.allocation.owner().gpu
    }

    /// Returns the size along each axis.
    pub fn shape(&self) -> &[usize] {
        desc(self).shape()
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        desc(self).len()
    }

    /// Returns whether it has no elements.
    pub fn is_empty(&self) -> bool {
        desc(self).is_empty()
    }

    /// Returns a view of the same elements in another shape.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let reshaped = desc(self).reshaped(shape.as_ref())?;
        Ok(Self::sharing(self.untyped.allocation.clone(), reshaped))
    }

    /// Returns a view of the first `rows` along the first axis.
    pub fn first_rows(&self, rows: usize) -> Result<Self> {
        if self.shape().first().is_none_or(|&all_rows| all_rows < rows) {
            return Err(Error::Shape(format!(
                "a tensor of shape {:?} does not have {rows} rows",
                self.shape()
            )));
        }
        let first_rows = desc(self).narrowed(0, 0..rows);
        Ok(Self::sharing(self.untyped.allocation.clone(), first_rows))
    }

    /// Replaces the contents. Work recorded earlier still sees the old ones.
    ///
    /// For an odd number of `f16` that share their memory with another view or lie in your own
    /// buffer, this waits for that work, since half of the last word must be kept.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        desc(self).require_len(values.len())?;
        let allocation = &self.untyped.allocation;
        // The bytes after it matter only if another view, or the application, can see them.
        if Arc::strong_count(allocation) > 1 || allocation.region().is_external() {
            allocation.write_exactly(bytemuck::cast_slice(values))
        } else {
            allocation.write(bytemuck::cast_slice(values))
        }
    }

    /// Waits for the work that it depends on, and downloads it.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        block_on(self.to_vec_async())
    }

    /// Does what [`to_vec`](Self::to_vec) does, as a future.
    pub async fn to_vec_async(&self) -> Result<Vec<T>> {
        self.untyped
            .allocation
            .read(desc(self).packed_bytes())
            .await
    }
}

impl<T> From<Tensor<T>> for AnyTensor {
    fn from(tensor: Tensor<T>) -> Self {
        tensor.untyped
    }
}

impl<'a> From<&'a AnyTensor> for View<'a> {
    #[inline]
    fn from(tensor: &'a AnyTensor) -> Self {
        Self::dense(tensor.allocation.owner(), tensor.region(), &tensor.desc)
    }
}

impl<'a, T> From<&'a Tensor<T>> for View<'a> {
    fn from(tensor: &'a Tensor<T>) -> Self {
        Self::from(&tensor.untyped)
    }
}

impl<'a, T: Element> Bindable<'a> for &'a Tensor<T> {}

impl<'a, T: Element> Sealed<'a> for &'a Tensor<T> {
    fn into_argument(self) -> TensorArgument<'a> {
        TensorArgument {
            region: self.untyped.region(),
            scalar: ElementType::of::<T>().scalar(),
            is_mutable: false,
        }
    }
}

impl<'a, T: Element> Bindable<'a> for &'a mut Tensor<T> {}

impl<'a, T: Element> Sealed<'a> for &'a mut Tensor<T> {
    fn into_argument(self) -> TensorArgument<'a> {
        TensorArgument {
            region: self.untyped.region(),
            scalar: ElementType::of::<T>().scalar(),
            is_mutable: true,
        }
    }
}

impl fmt::Debug for AnyTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor<{}>{:?}", self.desc.element(), self.desc.shape())
    }
}

impl<T> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.untyped.fmt(f)
    }
}
