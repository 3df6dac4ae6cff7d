//! A user's kernel is checked at the subgroup size of its pipeline, and never run at another.

use crate::gpu::with_profile;
use crate::user::judge_only;
use crate::{Error, Gpu, Kernel, Result};
use wgsure_check::Verdict;
use wgsure_plan::admission::Guards;
use wgsure_plan::rewrite::FixedLength;

/// The usual reduction, which has room for the sums of eight subgroups. It fits subgroups of 32 or
/// more.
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

/// The kernel on a device with a Mac's range of sizes. It never runs, since the real subgroups may
/// be smaller.
struct Mac {
    kernel: Kernel,
    gpu: Gpu,
}

impl Mac {
    /// Returns `None` if the real device has no subgroups, and so cannot build the kernel.
    fn new(subgroup_size: fn(Guards, &[FixedLength]) -> Option<u32>) -> Option<Self> {
        let gpu = with_profile(&Gpu::new().unwrap(), |profile| {
            profile.subgroup_sizes = 4..=64;
        });
        let gpu = gpu.unwrap();
        gpu.memory()
            .launcher()
            .made_up_subgroup_size
            .set(subgroup_size)
            .unwrap();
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
        let call = self.kernel.bind("input", &input).bind("total", &mut total);
        Ok(judge_only(&call, [1; 3])?.verdict)
    }

    fn pipeline(&self, guards: Guards, empty: &[usize]) -> Result<wgpu::ComputePipeline> {
        let fixed = |&binding| FixedLength { binding, length: 0 };
        let lengths = Vec::from_iter(empty.iter().map(fixed));
        self.kernel
            .program
            .pipelines
            .pipeline(self.gpu.memory().launcher(), guards, &lengths)
    }
}

#[test]
fn a_kernel_is_checked_at_the_size_of_its_pipeline() {
    let Some(unknown) = Mac::new(|_, _| None) else {
        return;
    };
    assert!(matches!(unknown.verdict(), Err(Error::Refused(_))));

    let narrow = Mac::new(|_, _| Some(16)).unwrap();
    assert!(matches!(narrow.verdict(), Err(Error::Refused(_))));

    let usual = Mac::new(|_, _| Some(32)).unwrap();
    assert_eq!(usual.verdict().unwrap(), Verdict::Proved);
    assert_ne!(
        usual.pipeline(Guards::empty(), &[]).unwrap(),
        usual.pipeline(Guards::all(), &[]).unwrap()
    );
}

#[test]
fn a_pipeline_of_another_size_is_never_used() {
    let only_guarded =
        |guards, _: &[FixedLength]| Some(if guards == Guards::all() { 32 } else { 16 });
    let Some(mac) = Mac::new(only_guarded) else {
        return;
    };
    for empty in [&[][..], &[0]] {
        assert_eq!(
            mac.pipeline(Guards::empty(), empty).unwrap(),
            mac.pipeline(Guards::all(), empty).unwrap()
        );
    }

    let mac = Mac::new(|_, empty| Some(if empty.is_empty() { 32 } else { 16 })).unwrap();
    let error = mac.pipeline(Guards::empty(), &[0]).unwrap_err();
    assert!(
        matches!(&error, Error::Unsupported(message) if message.contains("subgroups of 32")),
        "{error}"
    );
}
