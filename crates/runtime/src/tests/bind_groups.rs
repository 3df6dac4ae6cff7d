//! The cache of bind groups.

use super::support::{Doubler, gpu};

#[test]
fn a_full_cache_evicts_one_group_at_a_time() {
    let gpu = gpu();
    let doubler = Doubler::new(&gpu);
    let launcher = gpu.memory().launcher();
    // Each tensor has a buffer of its own, and so needs a group of its own.
    let mut tensors = Vec::new();
    let mut cached = 0;
    for _ in 0..1_500 {
        let mut tensor = gpu.tensor(&[1.0f32], [1]).unwrap();
        doubler.double(&mut tensor).unwrap();
        tensors.push(tensor);
        assert!(launcher.cached_bind_groups() >= cached);
        cached = launcher.cached_bind_groups();
    }
    assert_eq!(cached, 1_024);

    // A group is found again, or made again if it was evicted.
    for index in [0, 700, 1_499] {
        doubler.double(&mut tensors[index]).unwrap();
        assert_eq!(tensors[index].to_vec().unwrap(), [4.0]);
    }
}

#[test]
fn a_group_is_reused_until_its_buffer_is_freed() {
    let gpu = gpu();
    let launcher = gpu.memory().launcher();
    let mut tensor = gpu.tensor(&[1.0f32], [1]).unwrap();
    Doubler::new(&gpu)
        .double_repeatedly(&mut tensor, 3)
        .unwrap();
    assert_eq!(launcher.cached_bind_groups(), 1);
    drop(tensor);
    assert_eq!(launcher.cached_bind_groups(), 1);
    gpu.memory().free_idle_buffers();
    assert_eq!(launcher.cached_bind_groups(), 0);
}

#[test]
fn a_built_in_kernel_keeps_its_group_while_its_tensors_keep_their_buffers() {
    let gpu = gpu();
    let launcher = gpu.memory().launcher();
    let source = gpu.tensor(&[1.0f32; 64], [64]).unwrap();
    let target = gpu.tensor(&[0.0f32; 64], [64]).unwrap();
    let negate = |len: usize| {
        let negated = -source.first_rows(len).unwrap();
        target.first_rows(len).unwrap().assign(negated).unwrap();
    };
    negate(8);
    let cached = launcher.cached_bind_groups();
    for len in [12, 16, 40] {
        negate(len);
    }
    assert_eq!(launcher.cached_bind_groups(), cached);
    assert_eq!(target.to_vec().unwrap()[39..41], [-1.0, 0.0]);
}
