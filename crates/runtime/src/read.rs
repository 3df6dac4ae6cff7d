//! From the GPU back to the host.

use crate::Result;
use crate::batch::{MAX_PROOF_BYTES, Submitted};
use crate::cache::lock;
use crate::commands::{self, Run, Stretch};
use crate::gpu::{Shared, create_buffer};
use crate::marks::{Proof, lost_work};
use crate::storage::Storage;
use bytemuck::Pod;
use futures_channel::oneshot;

/// Larger tensors come back in parts, so that no second copy of the whole is needed.
const MAX_STAGING_BYTES: u64 = 64 << 20;
/// To make a buffer takes longer than to copy this much through it.
const MAX_KEPT_BYTES: u64 = 8 << 20;

/// The first `bytes` of `storage`, or the first deferred error of theirs that fails.
pub async fn download<T: Pod>(storage: &Storage, bytes: u64) -> Result<Vec<T>> {
    let shared = &storage.gpu.shared;
    if storage.is_lent() {
        storage.gpu.finish_async().await?;
    }
    shared.health()?;
    storage.require_returned()?;
    storage.require_ready()?;
    let Some(ledger) = storage.ledger_if_any() else {
        return contents(storage, bytes).await;
    };
    let range = storage.leading(bytes);
    let mut errors = Vec::new();
    ledger.collect(&range, &mut errors);
    // The download goes first, since its submission settles the errors of the open batch.
    let values = contents(storage, bytes).await?;
    match ledger.report(shared, &range, &errors).await {
        Some(error) => Err(error),
        None => Ok(values),
    }
}

pub async fn first_word(shared: &Shared, buffer: &wgpu::Buffer) -> Result<u32> {
    let mut words = Vec::new();
    fetch(
        shared,
        vec![Stretch {
            buffer: buffer.clone(),
            offset: 0,
            bytes: 4,
        }],
        &mut words,
    )
    .await?;
    Ok(words[0])
}

async fn contents<T: Pod>(storage: &Storage, bytes: u64) -> Result<Vec<T>> {
    let shared = &storage.gpu.shared;
    let mut values = Vec::new();
    values
        .try_reserve_exact(bytes as usize / size_of::<T>())
        .map_err(|_| crate::Error::OutOfMemory { bytes })?;
    for start in (0..bytes).step_by(MAX_STAGING_BYTES as usize) {
        let part = start..bytes.min(start + MAX_STAGING_BYTES);
        let sources = storage
            .stretches(part)
            .map(|(buffer, offset, bytes)| Stretch {
                buffer: buffer.clone(),
                offset,
                bytes,
            });
        fetch(shared, sources.collect(), &mut values).await?;
    }
    Ok(values)
}

/// Submits the open batch, and appends what `sources` then hold to `values`. It fails the device unless all work
/// so far has run.
pub async fn fetch<T: Pod>(
    shared: &Shared,
    sources: Vec<Stretch>,
    values: &mut Vec<T>,
) -> Result<()> {
    shared.health()?;
    let bytes: u64 = sources.iter().map(|source| source.bytes).sum();
    let kept = lock(&shared.staging).take_if(|kept| kept.size() >= bytes + MAX_PROOF_BYTES);
    let staging = kept.map_or_else(|| create_staging(&shared.device, bytes), Ok)?;
    let (sender, mapped) = oneshot::channel();
    let download = Download {
        sources,
        staging: staging.clone(),
        on_mapped: Some(sender),
    };
    let Submitted { index, proof } = lock(&shared.batch).submit_with(shared, Some(download))?;
    shared.waiter.until_done(index).await?;
    // Another thread's poll may be the one that runs the callback.
    mapped
        .await
        .map_err(|_| shared.fail("a download was dropped"))?
        .map_err(|error| shared.fail(error))?;
    shared.sequencer.look_for_lost_work();
    shared.health()?;
    unload(shared, &staging, bytes, &proof, values)?;
    if bytes <= MAX_KEPT_BYTES {
        *lock(&shared.staging) = Some(staging);
    }
    Ok(())
}

/// A buffer for a download of `bytes`.
pub fn create_staging(device: &wgpu::Device, bytes: u64) -> Result<wgpu::Buffer> {
    let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
    create_buffer(device, "wgsure download", bytes + MAX_PROOF_BYTES, usage)
}

/// The end of a submission that brings data back.
pub struct Download {
    pub sources: Vec<Stretch>,
    pub staging: wgpu::Buffer,
    pub on_mapped: Option<oneshot::Sender<Result<(), wgpu::BufferAsyncError>>>,
}

impl Download {
    /// `marks` are copied last, so that they also show that the copies of the data ran.
    pub fn append_to(
        self,
        runs: &mut Vec<Run>,
        marks: Vec<Stretch>,
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let Self {
            sources,
            staging,
            on_mapped,
        } = self;
        let data_bytes = commands::append_gather(runs, sources, &staging, 0);
        let bytes = commands::append_gather(runs, marks, &staging, data_bytes);
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, ..bytes, move |result| {
            if let Some(sender) = on_mapped {
                _ = sender.send(result);
            }
        });
    }
}

/// Appends the first `bytes` of a mapped buffer to `values` if the marks behind them meet `proof`, and unmaps it.
pub fn unload<T: Pod>(
    shared: &Shared,
    staging: &wgpu::Buffer,
    bytes: u64,
    proof: &Proof,
    values: &mut Vec<T>,
) -> Result<()> {
    let view = staging
        .get_mapped_range(..bytes + proof.bytes())
        .map_err(|error| shared.fail(error))?;
    let (data, marks) = view.split_at(bytes as usize);
    if !proof.is_met_by(marks) {
        return Err(shared.waiter.failure.get_or_init(lost_work).clone());
    }
    // wgpu aligns a mapping for any element.
    values.extend_from_slice(bytemuck::cast_slice(data));
    drop(view);
    staging.unmap();
    Ok(())
}
