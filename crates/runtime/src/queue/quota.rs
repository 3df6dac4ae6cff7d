//! Metal has only so many query sets and command buffers. wgpu answers one too many by giving up
//! the device, so they are counted here, for the whole process. Half of each kind is left to the
//! application and to the open batches.

use super::segments::Segment;
use crate::device::{Backend, Device};
use crate::{Error, Result};
use std::sync::atomic::{AtomicUsize, Ordering};

const METAL_QUERY_SETS: usize = 32;
const METAL_COMMAND_BUFFERS: usize = 4_096;

static QUERY_SETS: Quota = Quota::new(METAL_QUERY_SETS / 2);
/// wgpu makes all the command buffers of an encoder at once, when the encoder is finished.
static COMMAND_BUFFERS: Quota = Quota::new(METAL_COMMAND_BUFFERS / 2);

struct Quota {
    limit: usize,
    taken: AtomicUsize,
}

impl Quota {
    const fn new(limit: usize) -> Self {
        Self {
            limit,
            taken: AtomicUsize::new(0),
        }
    }

    fn take(&'static self, device: &Device, wanted: usize) -> Option<Share> {
        let is_counted = device.info().backend == Backend::Metal;
        let count = if is_counted { wanted } else { 0 };
        let add_within_limit =
            |taken: usize| (taken + count <= self.limit).then_some(taken + count);
        self.taken
            .try_update(Ordering::Relaxed, Ordering::Relaxed, add_within_limit)
            .ok()?;
        Some(Share { quota: self, count })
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

pub fn take_query_set(device: &Device) -> Result<Share> {
    QUERY_SETS.take(device, 1).ok_or_else(|| {
        Error::TooLarge(format!(
            "Metal has few query sets, and {} devices are being timed already; time fewer at once",
            QUERY_SETS.limit
        ))
    })
}

/// Takes the command buffers that `segments` become in an application's encoder. No lock may be
/// held, since this may wait.
pub fn take_command_buffers(device: &Device, segments: &[Segment]) -> Result<Share> {
    // wgpu puts one more before each pass, and one before the encoder, for their barriers. Another
    // may collect receipts.
    let passes = segments.iter().filter(|segment| segment.is_pass).count();
    let wanted = segments.len() + passes + 2;
    if let Some(share) = COMMAND_BUFFERS.take(device, wanted) {
        return Ok(share);
    }
    // Encoders that have been submitted give theirs back when they are done.
    device.wait_until_idle()?;
    COMMAND_BUFFERS.take(device, wanted).ok_or_else(|| {
        Error::TooLarge(format!(
            "this recording needs {wanted} of Metal's command buffers, and all that are not yet submitted may have {}; \
             record less at a time, and submit each encoder before you record more",
            COMMAND_BUFFERS.limit
        ))
    })
}
