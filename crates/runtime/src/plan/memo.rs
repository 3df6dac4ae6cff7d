//! Plans are kept by what they were made from, so that a warm call builds none.

use super::Plan;
use crate::{Gpu, Result};
use std::any::TypeId;
use std::hash::{Hash, Hasher};
use std::panic::Location;
use std::sync::Arc;

/// All that a value feeds to a hasher, which tells it from every other of its type.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PlanKey(TypeId, Vec<u64>);

impl Hasher for PlanKey {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        self.1
            .extend(words.iter().map(|&word| u64::from_ne_bytes(word)));
        self.1.extend(rest.iter().map(|&byte| u64::from(byte)));
    }

    #[inline]
    fn write_u32(&mut self, value: u32) {
        self.1.push(value.into());
    }

    #[inline]
    fn write_usize(&mut self, value: usize) {
        self.1.push(value as u64);
    }

    fn finish(&self) -> u64 {
        unreachable!("a key is compared whole")
    }
}

/// The plan that `make` gives for `source`, which must be all that it depends on besides the device.
#[track_caller]
pub fn remembered<S: Hash + 'static>(
    gpu: &Gpu,
    source: S,
    make: impl FnOnce(&S) -> Result<Plan>,
) -> Result<Arc<Plan>> {
    let mut key = PlanKey(TypeId::of::<S>(), Vec::with_capacity(40));
    // Two operations may have sources of one type.
    (std::ptr::from_ref(Location::caller()), &source).hash(&mut key);
    gpu.executor()
        .plans
        .get_or_make(&key, || make(&source).map(Arc::new))
}
