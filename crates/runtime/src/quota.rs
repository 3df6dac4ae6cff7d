//! What Metal has only so many of. wgpu answers one too many by giving up the device, so they are counted here,
//! for the whole process. Half of each is left to the application and to the open batches.

use crate::commands::Run;
use crate::gpu::Shared;
use crate::{Backend, Error, Result};
use std::sync::atomic::{AtomicUsize, Ordering};

static QUERY_SETS: Quota = Quota {
    most: 32 / 2,
    taken: AtomicUsize::new(0),
};
/// wgpu makes all those of an encoder at once, when the encoder is finished.
static COMMAND_BUFFERS: Quota = Quota {
    most: 4_096 / 2,
    taken: AtomicUsize::new(0),
};

struct Quota {
    most: usize,
    taken: AtomicUsize,
}

impl Quota {
    fn take(&'static self, shared: &Shared, wanted: usize) -> Option<Share> {
        let count = if shared.info.backend == Backend::Metal {
            wanted
        } else {
            0
        };
        let add = |taken: usize| Some(taken + count).filter(|&sum| sum <= self.most);
        self.taken
            .try_update(Ordering::Relaxed, Ordering::Relaxed, add)
            .ok()
            .map(|_| Share { quota: self, count })
    }
}

/// A part of a quota, which goes back when this is dropped.
pub struct Share {
    quota: &'static Quota,
    count: usize,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.quota.taken.fetch_sub(self.count, Ordering::Relaxed);
    }
}

pub fn query_set(shared: &Shared) -> Result<Share> {
    QUERY_SETS.take(shared, 1).ok_or_else(|| {
        Error::TooLarge(format!(
            "Metal has few query sets, and {} devices are being timed already; time fewer at once",
            QUERY_SETS.most
        ))
    })
}

/// The command buffers that `runs` become in a caller's encoder. No lock may be held, since this may wait.
pub fn command_buffers(shared: &Shared, runs: &[Run]) -> Result<Share> {
    // wgpu puts one more before each pass, and one before the encoder, for their barriers.
    let wanted = 1 + runs.len() + runs.iter().filter(|run| run.is_pass).count();
    if let Some(share) = COMMAND_BUFFERS.take(shared, wanted) {
        return Ok(share);
    }
    // Encoders that have been submitted give theirs back when they are done.
    shared.waiter.block(None)?;
    COMMAND_BUFFERS.take(shared, wanted).ok_or_else(|| {
        Error::TooLarge(format!(
            "this recording needs {wanted} of Metal's command buffers, and all that are not yet submitted may have {}; \
             record less at a time, and submit each encoder before you record more",
            COMMAND_BUFFERS.most
        ))
    })
}
