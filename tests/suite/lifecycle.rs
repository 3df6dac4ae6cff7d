//! Devices open and close one at a time.

use crate::frames::Application;
use crate::gpu;

use std::sync::{Arc, mpsc};
use std::time::Duration;
use wgsure::internal::one_at_a_time;
use wgsure::{Gpu, Kernel, Tensor};

const DOUBLE: &str = "
    @group(0) @binding(0) var<storage, read_write> x: f32;
    @compute @workgroup_size(1) fn main() { x *= 2.0; }";

/// Asserts that `work` ends only once the lock is free. `while_locked` runs just before that.
fn assert_waits_for_the_lock<T: Send>(
    work: impl FnOnce() -> T + Send,
    while_locked: impl FnOnce(),
) {
    let (done, is_done) = mpsc::channel();
    std::thread::scope(|scope| {
        one_at_a_time(|| {
            scope.spawn(move || done.send(work()).is_ok());
            assert!(is_done.recv_timeout(Duration::from_millis(300)).is_err());
            while_locked();
        });
    });
    is_done.try_recv().unwrap();
}

#[test]
fn opening_and_listing_wait_for_the_lock() {
    drop(gpu());
    assert_waits_for_the_lock(gpu, || {});
    assert_waits_for_the_lock(wgsure::devices, || {});
}

/// Something that keeps a device open.
#[derive(Clone, Copy, Debug)]
enum Holder {
    Gpu,
    Kernel,
    Tensor,
}

fn keep_only(holder: Holder, gpu: Gpu, kernel: Kernel, tensor: Tensor) -> Box<dyn Send> {
    match holder {
        Holder::Gpu => Box::new(gpu),
        Holder::Kernel => Box::new(kernel),
        Holder::Tensor => Box::new(tensor),
    }
}

#[test]
fn a_device_closes_under_the_lock_whatever_is_dropped_last() {
    for last in [Holder::Gpu, Holder::Kernel, Holder::Tensor] {
        let Application { device, queue, gpu } = Application::new();
        // wgpu drops the handler with the device.
        let token = Arc::new(());
        let is_open = {
            let token = Arc::downgrade(&token);
            move || token.strong_count() > 0
        };
        device.on_uncaptured_error(Arc::new(move |error| panic!("{error} {token:?}")));
        let kernel = gpu.kernel(DOUBLE).unwrap();
        let mut tensor = gpu.tensor(&[1.0f32], [1]).unwrap();
        kernel
            .bind("x", &mut tensor)
            .dispatch_workgroups([1; 3])
            .unwrap();
        assert_eq!(tensor.to_vec().unwrap(), [2.0]);
        drop((device, queue));

        // Everything but the last holder is dropped here.
        let holder = keep_only(last, gpu, kernel, tensor);
        assert_waits_for_the_lock(move || drop(holder), || assert!(is_open()));
        assert!(!is_open(), "{last:?}");
    }
}

#[test]
fn a_thread_that_holds_the_lock_can_close_a_device() {
    let gpu = gpu();
    gpu.finish().unwrap();
    one_at_a_time(|| drop(gpu));
}
