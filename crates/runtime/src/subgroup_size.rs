//! The subgroup size of one pipeline.
//!
//! wgpu gives sizes of 4 to 64 for every Mac, and few kernels are right at them all. Metal tells the real size once
//! a pipeline is built, and may choose it anew for each. So a user's kernel is built with every guard, checked at
//! that pipeline's size, and never run by a pipeline of another.

use crate::gpu::Shared;
use crate::pipeline::Switches;

/// How the sizes of a device's pipelines are known.
#[derive(Clone, Copy, Debug)]
pub enum SizeSource {
    /// They are not, so a proof must hold at every size that the device may choose.
    None,
    /// wgpu tells them.
    Device,
    /// A test makes them up, from the guards and from whether a tensor is empty.
    #[cfg(test)]
    Test(fn(Switches, bool) -> u32),
}

impl SizeSource {
    pub fn of(device: &wgpu::Device) -> Self {
        let is_told = device
            .features()
            .contains(wgpu::Features::COMPUTE_PIPELINE_SUBGROUP_SIZE);
        if is_told { Self::Device } else { Self::None }
    }
}

/// The size of `pipeline`, which was built with these guards and for these empty tensors.
#[cfg_attr(not(test), expect(unused_variables))]
pub fn of(
    shared: &Shared,
    pipeline: &wgpu::ComputePipeline,
    switches: Switches,
    empty: &[usize],
) -> Option<u32> {
    match shared.profile.size_source {
        SizeSource::None => None,
        SizeSource::Device => pipeline.get_subgroup_size(),
        #[cfg(test)]
        SizeSource::Test(size) => Some(size(switches, !empty.is_empty())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::with_profile;
    use crate::user::judge_only;
    use crate::{Error, Gpu, Kernel, Result};
    use wgsure_check::Verdict;

    /// The usual reduction, which has room for the sums of eight subgroups. It fits subgroups of 32 or more.
    const REDUCTION: &str = "
        @group(0) @binding(0) var<storage> input: array<f32>;
        @group(0) @binding(1) var<storage, read_write> total: array<f32>;
        var<workgroup> sums: array<f32, 8>;
        @compute @workgroup_size(256)
        fn main(
            @builtin(local_invocation_index) index: u32,
            @builtin(subgroup_id) subgroup: u32,
            @builtin(subgroup_invocation_id) lane: u32,
            @builtin(num_subgroups) subgroups: u32,
        ) {
            var value = 0.0;
            if index < arrayLength(&input) { value = input[index]; }
            let sum = subgroupAdd(value);
            if lane == 0u { sums[subgroup] = sum; }
            workgroupBarrier();
            if index == 0u {
                var all = 0.0;
                for (var at = 0u; at < subgroups; at++) { all += sums[at]; }
                total[0] = all;
            }
        }";

    /// The kernel on a device with a Mac's range of sizes. It never runs, since the real subgroups may be smaller.
    struct Mac {
        kernel: Kernel,
        gpu: Gpu,
    }

    impl Mac {
        /// `None` if the real device has no subgroups, and so cannot build the kernel.
        fn new(size_source: SizeSource) -> Option<Self> {
            let gpu = with_profile(&Gpu::new().unwrap(), |profile| {
                profile.subgroup_sizes = 4..=64;
                profile.size_source = size_source;
            });
            let gpu = gpu.unwrap();
            if !gpu.info().features.contains(&"subgroups") {
                eprintln!("skipped: this device has no subgroups");
                return None;
            }
            Some(Self {
                kernel: gpu.kernel(REDUCTION).unwrap(),
                gpu,
            })
        }

        fn verdict(&self) -> Result<Verdict> {
            let input = self.gpu.zeros::<f32>([256])?;
            let mut total = self.gpu.zeros::<f32>([1])?;
            Ok(judge_only(
                &self.kernel.bind("input", &input).bind("total", &mut total),
                [1; 3],
            )?
            .verdict)
        }

        fn pipeline(&self, switches: Switches, empty: &[usize]) -> Result<wgpu::ComputePipeline> {
            self.kernel
                .compiled
                .pipeline(&self.gpu.shared, switches, empty)
        }
    }

    #[test]
    fn a_kernel_is_checked_at_the_size_of_its_pipeline() {
        let Some(unknown) = Mac::new(SizeSource::None) else {
            return;
        };
        assert!(matches!(unknown.verdict(), Err(Error::Refused(_))));

        let narrow = Mac::new(SizeSource::Test(|_, _| 16)).unwrap();
        assert!(matches!(narrow.verdict(), Err(Error::Refused(_))));

        let usual = Mac::new(SizeSource::Test(|_, _| 32)).unwrap();
        assert_eq!(usual.verdict().unwrap(), Verdict::Proved);
        assert_ne!(
            usual.pipeline(Switches::NONE, &[]).unwrap(),
            usual.pipeline(Switches::EVERY, &[]).unwrap()
        );
    }

    #[test]
    fn a_pipeline_of_another_size_is_never_used() {
        let only_guarded = |switches, _| if switches == Switches::EVERY { 32 } else { 16 };
        let Some(mac) = Mac::new(SizeSource::Test(only_guarded)) else {
            return;
        };
        for empty in [&[][..], &[0]] {
            assert_eq!(
                mac.pipeline(Switches::NONE, empty).unwrap(),
                mac.pipeline(Switches::EVERY, empty).unwrap()
            );
        }

        let mac = Mac::new(SizeSource::Test(
            |_, has_empty| if has_empty { 16 } else { 32 },
        ))
        .unwrap();
        let error = mac.pipeline(Switches::NONE, &[0]).unwrap_err();
        assert!(
            matches!(&error, Error::Unsupported(message) if message.contains("subgroups of 32")),
            "{error}"
        );
    }
}
