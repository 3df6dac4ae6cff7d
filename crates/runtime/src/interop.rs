//! Tensors in the buffers of a wgpu application.

use crate::storage::Storage;
use crate::tensor::byte_count;
use crate::{Element, Error, Gpu, Result, Tensor, callers};
use wgpu::BufferUsages;

impl Gpu {
    /// A tensor that lies in your own buffer, from `offset` bytes on. Any operation can read or write it.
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
        if !buffer
            .usage()
            .contains(BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
        {
            return Err(Error::Argument(format!(
                "a buffer needs the usages STORAGE, COPY_SRC and COPY_DST, not {:?}",
                buffer.usage()
            )));
        }
        if !offset.is_multiple_of(4) || offset.saturating_add(bytes) > buffer.size() {
            return Err(Error::Argument(format!(
                "{bytes} bytes from offset {offset} are not whole words within a buffer of {}",
                buffer.size()
            )));
        }
        callers::require_alive(&self.shared, buffer)?;
        self.shared.callers.settle_vacant_if_many(&self.shared);
        Ok(Tensor::new(
            Storage::in_callers(self, buffer, offset, bytes),
            shape.as_ref(),
        ))
    }
}
