//! The buffers in which large results lie. They stay from run to run, and only grow.

use crate::Result;
use crate::compile::Slot;
use crate::data::{DataType, DeviceTensor, map_storage, shape};
use std::sync::{Mutex, PoisonError};
use wgsure::{Gpu, f16};

#[derive(Default)]
pub struct Slots {
    /// A run takes them all, so that one on another thread makes its own.
    buffers: Mutex<Vec<DeviceTensor>>,
}

fn len(buffer: &DeviceTensor) -> usize {
    buffer.shape()[0]
}

impl Slots {
    /// Calls `work` with a buffer for each of `wanted`, which are in order of size.
    pub fn lend<T>(
        &self,
        gpu: &Gpu,
        wanted: &[Slot],
        work: impl FnOnce(&[DeviceTensor]) -> Result<T>,
    ) -> Result<T> {
        let lock = || self.buffers.lock().unwrap_or_else(PoisonError::into_inner);
        let mut idle = std::mem::take(&mut *lock());
        let mut lent = Vec::with_capacity(wanted.len());
        for slot in wanted {
            // The largest buffer is taken even if it is too small, since a larger one replaces it.
            let suitable =
                (0..idle.len()).filter(|&number| idle[number].storage() == slot.data_type);
            let largest = suitable.min_by_key(|&number| std::cmp::Reverse(len(&idle[number])));
            let kept = largest.map(|number| idle.remove(number));
            lent.push(match kept {
                Some(buffer) if len(&buffer) >= slot.len => buffer,
                // A slot that has to grow, as one does with a sequence, is given room to grow more.
                Some(_) => allocate(
                    gpu,
                    slot.data_type,
                    (slot.len + slot.len / 8).min(shape::MAX_ELEMENTS),
                )?,
                None => allocate(gpu, slot.data_type, slot.len)?,
            });
        }
        let outcome = work(&lent);
        lent.append(&mut idle);
        *lock() = lent;
        outcome
    }
}

fn allocate(gpu: &Gpu, data_type: DataType, len: usize) -> Result<DeviceTensor> {
    Ok(match data_type {
        DataType::F16 => gpu.zeros::<f16>([len])?.into(),
        _ => gpu.zeros::<f32>([len])?.into(),
    })
}

/// Returns the tensor of `shape` that lies at the start of `buffer`.
pub fn start_of(buffer: &DeviceTensor, shape: &[usize]) -> Result<DeviceTensor> {
    Ok(map_storage!(buffer, |tensor| tensor
        .first_rows(shape.iter().product())?
        .reshape(shape)?))
}
