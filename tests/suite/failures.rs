//! A device that fails gives errors, never zeros.

use crate::{application, assert_error};
use wgsure::elementwise::affine;
use wgsure::internal::starve_pipelines;
use wgsure::{Error, Gpu};

#[test]
fn a_lost_device_fails_every_later_read() {
    let (device, queue) = application();
    let gpu = Gpu::from_device(&device, &queue).unwrap();
    let input = gpu.tensor(&[1.0f32; 4], [4]).unwrap();
    let recorded = affine(&input, [0.0, 1.0, 0.0]).unwrap();
    device.destroy();
    assert_error!(recorded.to_vec(), Error::Device(_), "the device failed");
    assert_error!(input.to_vec(), Error::Device(_), "the device failed");
    assert_error!(
        affine(&input, [1.0; 3]),
        Error::Device(_),
        "the device failed"
    );
    assert_error!(
        wgsure::collatz::survey(&gpu, 1..=9),
        Error::Device(_),
        "the device failed"
    );
    assert_error!(gpu.finish(), Error::Device(_), "the device failed");
}

#[test]
fn a_pipeline_that_ran_out_of_memory_is_built_next_time() {
    let gpu = crate::gpu();
    let text = "
        @group(0) @binding(0) var<storage, read_write> x: f32;
        @compute @workgroup_size(1) fn main() { x += 1.0; }";
    let kernel = gpu.kernel(text).unwrap();
    let mut value = gpu.tensor(&[1.0f32], [1]).unwrap();
    // The second attempt comes after the idle buffers are given up.
    starve_pipelines(&gpu, 4);
    assert_error!(
        kernel.bind("x", &mut value).dispatch_workgroups([1; 3]),
        Error::OutOfMemory { .. },
        "a pipeline"
    );
    assert_error!(
        affine(&value, [0.0, 1.0, 0.0]),
        Error::OutOfMemory { .. },
        "no room for a pipeline"
    );
    starve_pipelines(&gpu, 1);
    kernel
        .bind("x", &mut value)
        .dispatch_workgroups([1; 3])
        .unwrap();
    assert_eq!(
        affine(&value, [0.0, 1.0, 0.0]).unwrap().to_vec().unwrap(),
        [-2.0]
    );
}

/// A software device takes its memory from the system, so the test limits itself in a process of
/// its own.
#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_is_an_error_and_the_device_goes_on() {
    const IS_LIMITED: &str = "WGSURE_TEST_IS_LIMITED";
    let gpu = crate::gpu();
    if gpu.info().is_software && std::env::var_os(IS_LIMITED).is_none() {
        let mut limited = std::process::Command::new("sh");
        limited
            .args([
                "-c",
                "ulimit -v 8000000 && exec \"$0\" running_out_of_memory",
            ])
            .arg(std::env::current_exe().unwrap());
        let output = limited.env(IS_LIMITED, "1").output().unwrap();
        return assert!(
            String::from_utf8_lossy(&output.stdout).contains("1 passed"),
            "{output:?}"
        );
    }
    let kept = affine(&gpu.tensor(&[2.0f32], [1]).unwrap(), [0.0, 1.0, 0.0]).unwrap();
    // The tensors are never written, so a software device touches none of their memory.
    let hoard: wgsure::Result<Vec<_>> = (0..10_000)
        .map(|_| wgsure::internal::output::<f32>(&gpu, &[1 << 28]))
        .collect();
    assert_error!(hoard, Error::OutOfMemory { .. }, "no room");
    assert_eq!(
        affine(&kept, [0.0, 1.0, 0.0]).unwrap().to_vec().unwrap(),
        [2.0]
    );
}
