//! How much memory the pool of buffers holds.

use super::support::gpu;
use crate::internal::counters;

#[test]
fn a_tensor_that_grows_leaves_few_buffers_behind() {
    const STEP: usize = 16;
    const STEPS: usize = 1_024;
    let gpu = gpu();
    for step in 1..=STEPS {
        gpu.zeros::<f32>([step * STEP]).unwrap();
        gpu.flush().unwrap();
    }
    // A buffer of each size on the way would make twelve times the last.
    let last_bytes = (4 * STEP * STEPS) as u64;
    let held_bytes = counters(&gpu).most_held_bytes;
    assert!(held_bytes <= 3 * last_bytes, "{held_bytes}");
}

#[test]
fn a_rehearsal_reuses_the_memory_of_the_results_that_it_drops() {
    const LEN: usize = 1 << 16;
    let gpu = gpu();
    let start = gpu.zeros::<f32>([LEN]).unwrap();
    let steps = || (0..20).try_fold(start.view(), |values, _| (values + 1.0).eval());
    gpu.prepare(steps).unwrap();
    assert_eq!(steps().unwrap().to_vec().unwrap(), vec![20.0; LEN]);
    let held_bytes = counters(&gpu).most_held_bytes;
    assert!(held_bytes < 4 * 4 * LEN as u64, "{held_bytes}");
}
