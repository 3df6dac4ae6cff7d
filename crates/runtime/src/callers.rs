//! The caller's own buffers. Several tensors may lie in one, and the caller may destroy it at any time.

use crate::cache::lock;
use crate::deferred::{self, DeferredError};
use crate::gpu::{Shared, scoped};
use crate::ledger::Ledger;
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, OnceLock};

/// An open error keeps a buffer alive that the caller may have dropped, so only this many wait for a read.
const MAX_OPEN_ERRORS: usize = 16;

#[derive(Default)]
pub struct CallerBuffers {
    registry: Mutex<Registry>,
    probe_layout: OnceLock<wgpu::BindGroupLayout>,
}

#[derive(Default)]
struct Registry {
    in_use: FxHashMap<wgpu::Buffer, InUse>,
    /// Those that hold no tensor now, but whose ledger a later tensor must find.
    vacant: FxHashMap<wgpu::Buffer, Arc<Ledger>>,
}

struct InUse {
    ledger: Arc<Ledger>,
    storages: usize,
}

impl CallerBuffers {
    /// The ledger for a new storage in `buffer`, which must call [`leave`](Self::leave) when it is dropped.
    pub fn enter(&self, buffer: &wgpu::Buffer) -> Arc<Ledger> {
        let Registry { in_use, vacant } = &mut *lock(&self.registry);
        let first_use = || InUse {
            ledger: vacant.remove(buffer).unwrap_or_default(),
            storages: 0,
        };
        let entry = in_use.entry(buffer.clone()).or_insert_with(first_use);
        entry.storages += 1;
        entry.ledger.clone()
    }

    pub fn leave(&self, buffer: &wgpu::Buffer) {
        let Registry { in_use, vacant } = &mut *lock(&self.registry);
        let Some(entry) = in_use.get_mut(buffer) else {
            return;
        };
        entry.storages -= 1;
        if entry.storages > 0 {
            return;
        }
        // We cannot see the caller refill the buffer, so an error that the caller knows of ends here.
        entry.ledger.forget_reported();
        if !entry.ledger.is_blank() {
            vacant.insert(buffer.clone(), entry.ledger.clone());
        }
        in_use.remove(buffer);
    }

    /// Lets go of the vacant buffers that have nothing left to tell.
    pub fn sweep(&self) {
        lock(&self.registry)
            .vacant
            .retain(|_, ledger| !ledger.is_blank());
    }

    pub fn settle_vacant_if_many(&self, shared: &Shared) {
        let open: Vec<_> = lock(&self.registry)
            .vacant
            .values()
            .flat_map(|ledger| ledger.open_errors())
            .collect();
        if open.len() > MAX_OPEN_ERRORS {
            deferred::settle_all(shared, &open);
            self.sweep();
        }
    }
}

/// A caller's buffer that recorded commands use.
pub struct Use {
    pub buffer: wgpu::Buffer,
    pub ledger: Arc<Ledger>,
    /// Whether the buffer was still good when the commands were submitted.
    pub outcome: Arc<DeferredError>,
}

/// wgpu tells that a buffer is destroyed only when it is used, and then rejects the whole submission.
/// A bind group is the cheapest use.
pub fn require_alive(shared: &Shared, buffer: &wgpu::Buffer) -> Result<()> {
    const WORD: u64 = 4;
    if buffer.size() < WORD {
        return Ok(());
    }
    let label = Some("wgsure probe");
    let create_layout = || {
        let ty = wgpu::BufferBindingType::Storage { read_only: true };
        let ty = wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let entry = wgpu::BindGroupLayoutEntry {
            binding: 0,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty,
            count: None,
        };
        shared
            .device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &[entry],
            })
    };
    let bind = || {
        let layout = shared.callers.probe_layout.get_or_init(create_layout);
        let word = wgpu::BufferBinding {
            buffer,
            offset: 0,
            size: wgpu::BufferSize::new(WORD),
        };
        let entry = wgpu::BindGroupEntry {
            binding: 0,
            resource: wgpu::BindingResource::Buffer(word),
        };
        _ = shared.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label,
            layout,
            entries: &[entry],
        });
    };
    scoped(&shared.device, bind).map_err(|error| match error {
        wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory { bytes: 0 },
        _ => Error::Argument(format!(
            "the buffer of a tensor is destroyed, or of another device; call `Gpu::flush` before you destroy a \
             buffer, and use its tensors no more: {error}"
        )),
    })
}

/// Whether the queue takes work on `buffer` now.
pub fn require_ready(shared: &Shared, buffer: &wgpu::Buffer) -> Result<()> {
    require_alive(shared, buffer)?;
    // wgpu validates an empty write, and queues nothing for it.
    scoped(&shared.device, || shared.queue.write_buffer(buffer, 0, &[])).map_err(|error| {
        Error::Argument(format!(
            "the buffer of a tensor is mapped; unmap it first: {error}"
        ))
    })
}
