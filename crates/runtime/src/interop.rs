//! Inside a wgpu application: its buffers, and its encoders.

use crate::batch::Loan;
use crate::cache::lock;
use crate::commands::Commands;
use crate::gpu::scoped;
use crate::storage::Storage;
use crate::tensor::byte_count;
use crate::{Element, Error, Gpu, Result, Tensor};
use wgpu::BufferUsages;

impl Gpu {
    /// A tensor that lies in your own buffer, from `offset` bytes on. Any operation can read or write it.
    ///
    /// The buffer needs the usages `STORAGE`, `COPY_SRC` and `COPY_DST`, and the offset is a multiple
    /// of 4. At a multiple of 256, and with the output in another buffer than the inputs, nothing is copied.
    /// Call [`flush`](Self::flush) before you submit work of your own on the buffer.
    pub fn tensor_in<T: Element>(
        &self,
        buffer: &wgpu::Buffer,
        offset: u64,
        shape: impl AsRef<[usize]>,
    ) -> Result<Tensor<T>> {
        let (bytes, device) = (byte_count::<T>(shape.as_ref())?, &self.shared.device);
        if !buffer.usage().contains(BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST) {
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
        // Found later, a buffer of another device would cost the whole batch.
        let probe = || {
            let mut encoder =
                device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("wgsure probe") });
            encoder.clear_buffer(buffer, 0, Some(0));
            encoder.finish()
        };
        scoped(device, probe)
            .map_err(|error| Error::Argument(format!("the buffer is destroyed, or of another device: {error}")))?;
        Ok(Tensor::new(Storage::in_callers(self, buffer, offset, bytes), shape.as_ref()))
    }

    /// Records the operations that `work` calls on this thread into your encoder, in place of submitting
    /// them. They pass the checker as ever. If `work` fails, the encoder is left as it was.
    ///
    /// Until you submit the encoder, the tensors that it uses can only go into further recordings; to read
    /// or write one, or to use it in other work, is an error.
    pub fn record<T>(&self, encoder: &mut wgpu::CommandEncoder, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (shared, loan) = (&self.shared, Loan::default());
        {
            let mut batch = lock(&shared.batch);
            if batch.recording_of_this_thread().is_some() {
                return Err(Error::Argument(
                    "this thread is already recording; record into one encoder at a time".into(),
                ));
            }
            batch.recordings.push((std::thread::current().id(), loan.clone(), Commands::new(&shared.device, true)?));
        }
        let recording = Recording { gpu: self, loan: Some(loan.clone()) };
        let value = work()?;
        let Some(commands) = recording.stop() else { return Ok(value) };
        lock(&shared.batch).prepare(shared, &commands)?;
        scoped(&shared.device, || commands.encode(&shared.device, encoder, None))
            .map_err(|error| shared.fail(error))?;
        encoder.on_submitted_work_done(move || loan.end());
        Ok(value)
    }
}

/// Ends the recording however `work` ends.
struct Recording<'a> {
    gpu: &'a Gpu,
    /// Ended with it, unless its commands are kept.
    loan: Option<Loan>,
}

impl Recording<'_> {
    fn stop(mut self) -> Option<Commands> {
        self.loan = None;
        self.take()
    }

    fn take(&self) -> Option<Commands> {
        let mut batch = lock(&self.gpu.shared.batch);
        batch.recording_of_this_thread().map(|at| batch.recordings.swap_remove(at).2)
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        if let Some(loan) = &self.loan {
            self.take();
            loan.end();
        }
    }
}
