//! The public tensor: an allocation with a shape and an element type.

use crate::device::block_on;
use crate::exec::View;
use crate::gpu::Gpu;
use crate::memory::{Allocation, Memory, Region, TableKey};
use crate::queue::Contents;
use crate::user::{Bindable, Given, HostType, Sealed, TensorArgument};
use crate::{Element, Error, Result};
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use wgsure_plan::{ElementType, TensorDesc, WORD_BYTES};

/// An array on the GPU. Its elements are read and written in row-major order.
///
/// [`slice`](Self::slice), [`permute`](Self::permute), [`broadcast_to`](Self::broadcast_to) and
/// the like give views, which cost nothing and share its memory: a write through one shows in all.
/// Arithmetic on tensors gives an [`Expr`](crate::Expr).
pub struct Tensor<T = f32> {
    pub(super) untyped: AnyTensor,
    element: PhantomData<T>,
}

/// A tensor whose element type is known only at run time. A clone is a view of the same memory.
#[derive(Clone)]
pub struct AnyTensor {
    allocation: Arc<Allocation<Owner>>,
    pub(super) desc: TensorDesc,
    pub(super) layout: Layout,
}

/// How the elements of a tensor lie in its allocation. Every call asks, so it is worked out once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// They are in row-major order, from its start.
    Dense,
    /// They are in row-major order, from a later word.
    Shifted,
    /// They lie in any other way.
    Scattered,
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
    let key = TableKey {
        kind: "static",
        parameters: vec![values.as_ptr().addr(), values.len()],
    };
    kept_table(gpu, &key, &[values.len()], || values.into())
}

/// Returns a table of 32-bit values that follows from `kind` and `parameters`. It stays on the
/// device, so `make` seldom runs twice. It must not be written.
pub fn table<T: Element>(
    gpu: &Gpu,
    kind: &'static str,
    parameters: &[usize],
    shape: &[usize],
    make: impl FnOnce() -> Vec<T>,
) -> Result<Tensor<T>> {
    let key = TableKey {
        kind,
        parameters: parameters.into(),
    };
    if dense::<T>(shape)?.packed_bytes() > gpu.memory().device().profile().max_binding_bytes {
        return gpu.tensor(&make(), shape);
    }
    kept_table(gpu, &key, shape, || bytemuck::cast_vec(make()).into())
}

fn kept_table<T: Element>(
    gpu: &Gpu,
    key: &TableKey,
    shape: &[usize],
    make: impl FnOnce() -> Cow<'static, [u32]>,
) -> Result<Tensor<T>> {
    let desc = dense::<T>(shape)?;
    let allocation = Allocation::of_table(Owner::new(gpu), key, desc.packed_bytes(), make)?;
    Ok(Tensor::new(allocation, desc))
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
    pub fn uninitialized(gpu: &Gpu, desc: TensorDesc) -> Result<Self> {
        let allocation = Arc::new(Allocation::uninitialized(
            Owner::new(gpu),
            desc.packed_bytes(),
        )?);
        gpu.memory().note_new_output(allocation.region());
        Ok(Self {
            allocation,
            desc,
            layout: Layout::Dense,
        })
    }

    /// Returns the view `desc` of its memory, which must follow from its own description.
    #[must_use]
    pub fn viewed(&self, desc: TensorDesc) -> Self {
        // The offset of an empty view may lie past the end of its memory.
        let desc = if desc.is_empty() { desc.packed() } else { desc };
        let starts_at_word =
            (desc.offset() as u64 * desc.element().bytes()).is_multiple_of(WORD_BYTES);
        let (desc, layout) = match desc.offset() {
            _ if !(desc.is_contiguous() && starts_at_word) => (desc, Layout::Scattered),
            0 => (desc.packed(), Layout::Dense),
            offset => (desc.packed().with_offset(offset), Layout::Shifted),
        };
        Self {
            allocation: self.allocation.clone(),
            desc,
            layout,
        }
    }

    /// Returns the device that holds it.
    pub fn gpu(&self) -> &Gpu {
        &self.allocation.owner().gpu
    }

    pub(crate) fn is_dense(&self) -> bool {
        self.layout == Layout::Dense
    }

    pub(crate) fn write_count(&self) -> u64 {
        self.allocation.write_count()
    }

    /// Tells whether the two are the same view of the same memory.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation) && self.desc == other.desc
    }

    /// Tells whether the two may have elements in common.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.region().overlaps(&other.region())
    }

    #[inline]
    fn region(&self) -> Region<'_> {
        if self.is_dense() {
            return self.allocation.prefix(self.desc.packed_bytes());
        }
        self.allocation.region().with_span_of(&self.desc)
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
        Self {
            untyped: AnyTensor {
                allocation: Arc::new(allocation),
                desc,
                layout: Layout::Dense,
            },
            element: PhantomData,
        }
    }

    pub(super) fn viewed(&self, desc: TensorDesc) -> Self {
        Self {
            untyped: self.untyped.viewed(desc),
            element: PhantomData,
        }
    }

    /// Returns the device that holds it.
    pub fn gpu(&self) -> &Gpu {
        self.untyped.gpu()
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

    /// Replaces the contents. Work recorded earlier still sees the old ones.
    ///
    /// For an odd number of `f16` that share their memory with another view or lie in your own
    /// buffer, this waits for that work, since half of the last word must be kept.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        desc(self).require_len(values.len())?;
        if !self.untyped.is_dense() {
            let uploaded = self.gpu().tensor(values, self.shape())?;
            return self.untyped.copy_from(&uploaded.untyped);
        }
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
        let copy;
        let dense = if self.untyped.is_dense() {
            &self.untyped
        } else {
            copy = AnyTensor::copy_of(self.gpu(), self.into())?;
            &copy
        };
        dense.allocation.read(dense.desc.packed_bytes()).await
    }

    /// Does what [`to_vec`](Self::to_vec) does, for a tensor of one element.
    pub fn to_scalar(&self) -> Result<T> {
        desc(self).require_len(1)?;
        Ok(self.to_vec()?[0])
    }

    /// Returns where it lies in a `wgpu::Buffer`, and submits the work on it so far. You can draw from
    /// the buffer as vertices, indices or indirect arguments, bind it, and copy it. Do not destroy it.
    ///
    /// This does not wait, so it reports no deferred error. The buffer stays yours after the tensor is
    /// dropped, and no other tensor reuses it.
    pub fn buffer(&self) -> Result<wgpu::BufferSlice<'_>> {
        if self.untyped.layout == Layout::Scattered {
            let problem = "a view with gaps or in another order is no slice of a buffer; take its \
                           `contiguous()` first";
            return Err(Error::Argument(problem.into()));
        }
        let region = self.untyped.region();
        let range = self.untyped.allocation.expose(region)?;
        Ok(range.buffer.slice(range.offset..range.offset + range.bytes))
    }

    pub(super) fn argument(&self, is_mutable: bool, structs: Option<HostType>) -> Given<'_> {
        Given::Tensor(TensorArgument {
            region: self.untyped.region(),
            scalar: ElementType::of::<T>().scalar(),
            is_mutable,
            is_scattered: self.untyped.layout == Layout::Scattered,
            structs,
        })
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
        let mut view = Self::new(tensor.allocation.owner(), tensor.region(), &tensor.desc);
        view.is_scattered = tensor.layout == Layout::Scattered;
        view
    }
}

impl<'a, T> From<&'a Tensor<T>> for View<'a> {
    fn from(tensor: &'a Tensor<T>) -> Self {
        Self::from(&tensor.untyped)
    }
}

impl<'a, T: Element> Bindable<'a> for &'a Tensor<T> {}

impl<'a, T: Element> Sealed<'a> for &'a Tensor<T> {
    fn into_argument(self) -> Given<'a> {
        self.argument(false, None)
    }
}

impl<'a, T: Element> Bindable<'a> for &'a mut Tensor<T> {}

impl<'a, T: Element> Sealed<'a> for &'a mut Tensor<T> {
    fn into_argument(self) -> Given<'a> {
        self.argument(true, None)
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
