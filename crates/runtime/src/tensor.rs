use crate::region::Region;
use crate::storage::Storage;
use crate::{Element, Error, Gpu, Result, effect, pool, read};
use smallvec::SmallVec;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// A row-major array on the GPU.
///
/// [`reshape`](Self::reshape) and [`first_rows`](Self::first_rows) give views, which share its memory:
/// a write through one shows in all.
pub struct Tensor<T = f32> {
    storage: Arc<Storage>,
    shape: SmallVec<[usize; 4]>,
    element: PhantomData<T>,
}

/// The number of elements of `shape`. The other sizes of an empty shape are held to the same limit,
/// so that any product of sizes fits in a u32.
pub fn element_count(shape: &[usize]) -> Result<usize> {
    let extent = shape.iter().try_fold(1u32, |product, &size| {
        product.checked_mul(u32::try_from(size.max(1)).ok()?)
    });
    extent.map(|_| shape.iter().product()).ok_or_else(|| {
        Error::TooLarge(format!(
            "the shape {shape:?} is past the limit of {} elements",
            u32::MAX
        ))
    })
}

pub(crate) fn byte_count<T>(shape: &[usize]) -> Result<u64> {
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

/// A tensor for a plan that writes all of it.
pub fn output<T: Element>(gpu: &Gpu, shape: &[usize]) -> Result<Tensor<T>> {
    let tensor = Tensor::new(Storage::stale(gpu, byte_count::<T>(shape)?)?, shape);
    if gpu.is_recording() {
        effect::note_unwritten((&tensor).into());
    }
    Ok(tensor)
}

/// `values` on the device. They are uploaded once, and must not be written.
pub fn constant(gpu: &Gpu, values: &'static [u32]) -> Result<Tensor<u32>> {
    let (shared, bytes) = (&gpu.shared, size_of_val(values) as u64);
    // The buffer alone is kept, since a tensor would keep its `Gpu` alive.
    let wrapped = |buffer: &wgpu::Buffer| Storage::of_table(gpu, buffer, bytes);
    let buffer = shared
        .constants
        .get_or_make(&(values.as_ptr().addr(), bytes), || {
            let (buffer, _) = pool::acquire(shared, bytes, 0)?;
            wrapped(&buffer)
                .write(bytemuck::cast_slice(values))
                .map(|()| buffer)
        })?;
    Ok(Tensor::new(wrapped(&buffer), &[values.len()]))
}

impl Gpu {
    /// Uploads `values`, in row-major order.
    pub fn tensor<T: Element>(
        &self,
        values: &[T],
        shape: impl AsRef<[usize]>,
    ) -> Result<Tensor<T>> {
        require_length(values.len(), shape.as_ref())?;
        Ok(Tensor::new(
            Storage::holding(self, bytemuck::cast_slice(values))?,
            shape.as_ref(),
        ))
    }

    /// A tensor of zeros.
    pub fn zeros<T: Element>(&self, shape: impl AsRef<[usize]>) -> Result<Tensor<T>> {
        Ok(Tensor::new(
            Storage::zeroed(self, byte_count::<T>(shape.as_ref())?)?,
            shape.as_ref(),
        ))
    }
}

impl<T: Element> Tensor<T> {
    pub(crate) fn new(storage: Arc<Storage>, shape: &[usize]) -> Self {
        Self {
            storage,
            shape: shape.into(),
            element: PhantomData,
        }
    }

    /// The device that holds it.
    pub fn gpu(&self) -> &Gpu {
        &self.storage.gpu
    }

    /// The size along each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A view of the same elements in another shape.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        require_length(self.len(), shape.as_ref())?;
        Ok(Self::new(self.storage.clone(), shape.as_ref()))
    }

    /// A view of the first `rows` along the first axis.
    pub fn first_rows(&self, rows: usize) -> Result<Self> {
        let mut view = Self::new(self.storage.clone(), &self.shape);
        let first = view.shape.first_mut().filter(|first| rows <= **first);
        *first.ok_or_else(|| {
            Error::Shape(format!(
                "a tensor of shape {:?} does not have {rows} rows",
                self.shape
            ))
        })? = rows;
        Ok(view)
    }

    /// Replaces the contents. Work recorded earlier still sees the old ones.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        require_length(values.len(), &self.shape)?;
        self.storage.write(bytemuck::cast_slice(values))
    }

    /// Waits for the work that it depends on, and downloads it.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        pollster::block_on(self.to_vec_async())
    }

    /// [`to_vec`](Self::to_vec) as a future.
    pub async fn to_vec_async(&self) -> Result<Vec<T>> {
        read::download(&self.storage, byte_count::<T>(&self.shape)?).await
    }
}

impl<'a, T: Element> From<&'a Tensor<T>> for Region<'a> {
    fn from(tensor: &'a Tensor<T>) -> Self {
        Self::leading(
            &tensor.storage,
            tensor.len() as u64 * size_of::<T>() as u64,
            size_of::<T>(),
        )
    }
}

impl<T> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor<{}>{:?}", std::any::type_name::<T>(), self.shape)
    }
}
