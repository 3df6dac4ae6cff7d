//! Devices open and close one at a time.

use crate::frames::Application;
use crate::gpu;
use crate::lost_work::{double, doubler};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use wgsure::internal::one_at_a_time;

/// That `work` ends only once the lock is free. `while_locked` runs just before that.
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

#[test]
fn a_device_closes_under_the_lock_whatever_is_dropped_last() {
    for last in ["gpu", "kernel", "tensor"] {
        let Application { device, queue, gpu } = Application::new();
        // wgpu drops the handler with the device.
        let token = Arc::new(());
        let is_open = {
            let token = Arc::downgrade(&token);
            move || token.strong_count() > 0
        };
        device.on_uncaptured_error(Arc::new(move |error| panic!("{error} {token:?}")));
        let kernel = doubler(&gpu);
        let mut tensor = gpu.tensor(&[1.0f32], [1]).unwrap();
        double(&kernel, &mut tensor).unwrap();
        assert_eq!(tensor.to_vec().unwrap(), [2.0]);
        drop((device, queue));

        let mut holders: Vec<(&str, Box<dyn Send>)> = vec![
            ("gpu", Box::new(gpu)),
            ("kernel", Box::new(kernel)),
            ("tensor", Box::new(tensor)),
        ];
        holders.retain(|(name, _)| *name == last);
        assert_waits_for_the_lock(move || drop(holders), || assert!(is_open()));
        assert!(!is_open(), "{last}");
    }
}

#[test]
fn a_thread_that_holds_the_lock_can_close_a_device() {
    let gpu = gpu();
    gpu.finish().unwrap();
    one_at_a_time(|| drop(gpu));
}
