//! What all the launches on a device share.

use super::bind_groups::{BindGroups, Resource};
use crate::device::Device;
use std::sync::atomic::{AtomicU64, Ordering};
use wgsure_plan::admission::{CheckCounts, Guards};
use wgsure_plan::rewrite::FixedLength;

/// Gives a subgroup size from the guards and the fixed lengths of a pipeline.
#[cfg(test)]
type MadeUpSize = fn(Guards, &[FixedLength]) -> Option<u32>;

/// A device, the bind groups of its launches, and a count of the work that its caches missed.
pub struct Launcher {
    bind_groups: BindGroups,
    checks: CheckCounts,
    pipelines_built: AtomicU64,
    /// The number of builds that a test has asked to run out of memory.
    #[cfg(feature = "fault-injection")]
    starved_builds: AtomicU64,
    /// A test's replacement for wgpu's word on subgroup sizes.
    #[cfg(test)]
    pub made_up_subgroup_size: std::sync::OnceLock<MadeUpSize>,
    /// It comes last, so that no bind group outlives it.
    device: Device,
}

impl Launcher {
    pub fn new(device: Device) -> Self {
        Self {
            bind_groups: BindGroups::default(),
            checks: CheckCounts::default(),
            pipelines_built: AtomicU64::new(0),
            #[cfg(feature = "fault-injection")]
            starved_builds: AtomicU64::new(0),
            #[cfg(test)]
            made_up_subgroup_size: std::sync::OnceLock::new(),
            device,
        }
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub(super) fn bind_groups(&self) -> &BindGroups {
        &self.bind_groups
    }

    /// Drops the cached bind groups that would keep `buffer` alive.
    pub fn forget_buffer(&self, buffer: &wgpu::Buffer) {
        self.bind_groups.forget(
            |resource| matches!(resource, Resource::Buffer(range) if range.buffer == buffer),
        );
    }

    /// Drops the cached bind groups that would keep `texture` alive.
    pub fn forget_texture(&self, texture: &wgpu::Texture) {
        self.bind_groups.forget(
            |resource| matches!(resource, Resource::View(view) if view.texture() == texture),
        );
    }

    #[cfg(test)]
    pub fn cached_bind_groups(&self) -> usize {
        self.bind_groups.count()
    }

    /// Returns the number of launches that the checker was run on.
    pub fn checks(&self) -> u64 {
        self.checks.all.load(Ordering::Relaxed)
    }

    /// Returns the number of those that no general proof covered.
    pub fn checks_alone(&self) -> u64 {
        self.checks.alone.load(Ordering::Relaxed)
    }

    pub fn pipelines_built(&self) -> u64 {
        self.pipelines_built.load(Ordering::Relaxed)
    }

    pub fn reset_counters(&self) {
        self.checks.all.store(0, Ordering::Relaxed);
        self.checks.alone.store(0, Ordering::Relaxed);
        self.pipelines_built.store(0, Ordering::Relaxed);
    }

    pub(super) fn check_counter(&self) -> &CheckCounts {
        &self.checks
    }

    /// Runs `build`, which creates a pipeline, and returns the error that wgpu reports for it.
    pub(super) fn build_pipeline(
        &self,
        build: impl FnOnce() -> wgpu::ComputePipeline,
    ) -> Result<wgpu::ComputePipeline, wgpu::Error> {
        #[cfg(feature = "fault-injection")]
        self.fail_if_starved()?;
        self.pipelines_built.fetch_add(1, Ordering::Relaxed);
        self.device.catching_errors(build)
    }

    /// Returns whether wgpu tells the subgroup size of a pipeline on this device. If it does not, a
    /// proof must hold at every size that the device may choose.
    pub(super) fn tells_subgroup_sizes(&self) -> bool {
        #[cfg(test)]
        if self.made_up_subgroup_size.get().is_some() {
            return true;
        }
        let features = self.device.wgpu().features();
        features.contains(wgpu::Features::COMPUTE_PIPELINE_SUBGROUP_SIZE)
    }

    /// Returns the subgroup size of `pipeline`, which was built with these guards and fixed
    /// lengths.
    #[cfg_attr(not(test), expect(unused_variables))]
    pub(super) fn subgroup_size(
        &self,
        pipeline: &wgpu::ComputePipeline,
        guards: Guards,
        fixed_lengths: &[FixedLength],
    ) -> Option<u32> {
        #[cfg(test)]
        if let Some(size) = self.made_up_subgroup_size.get() {
            return size(guards, fixed_lengths);
        }
        pipeline.get_subgroup_size()
    }
}

#[cfg(feature = "fault-injection")]
impl Launcher {
    /// Makes the next `builds` attempts to build a pipeline run out of memory.
    pub fn starve_builds(&self, builds: u64) {
        self.starved_builds.store(builds, Ordering::Relaxed);
    }

    fn fail_if_starved(&self) -> Result<(), wgpu::Error> {
        let take_one = |builds: u64| builds.checked_sub(1);
        match self
            .starved_builds
            .try_update(Ordering::Relaxed, Ordering::Relaxed, take_one)
        {
            Ok(_) => Err(wgpu::Error::OutOfMemory {
                source: "a test asked for it".into(),
            }),
            Err(_) => Ok(()),
        }
    }
}
