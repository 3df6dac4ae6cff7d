//! Devices, tensors and batches.

use crate::{assert_error, gpu};
use wgsure::elementwise::{affine, gather};
use wgsure::internal::counters;
use wgsure::linalg::{Gemv, gemv_into};
use wgsure::{Error, Gpu, GpuOptions, Tensor};

fn negated(tensor: &Tensor) -> Tensor {
    affine(tensor, [0.0, 1.0, 0.0]).unwrap()
}

#[test]
fn an_adapter_is_chosen_by_name_and_back_end() {
    let best = wgsure::devices().remove(0);
    assert_eq!(gpu().info().name, best.name);
    let chosen = Gpu::with_options(
        &GpuOptions::new()
            .name(&best.name.to_uppercase())
            .backend(best.backend)
            .core_only(true),
    )
    .unwrap();
    assert_eq!(chosen.info().name, best.name);
    assert!(!chosen.info().features.contains(&"int64"));
    assert!(chosen.info().limits.workgroup_bytes <= 16 << 10);
    assert_error!(
        Gpu::with_options(&GpuOptions::new().name("no such card")),
        Error::NoAdapter(_),
        &best.name
    );
}

#[test]
fn a_program_can_open_and_drop_many_devices() {
    for round in 0..50 {
        assert_eq!(
            gpu().tensor(&[round], [1]).unwrap().to_vec().unwrap(),
            [round]
        );
    }
}

#[test]
fn tensors_keep_their_values_and_views_share_them() {
    let gpu = gpu();
    let tensor = gpu.tensor(&[1u64 << 40, 2, 3, 4, 5, 6], [3, 2]).unwrap();
    tensor.first_rows(1).unwrap().write(&[7, 8]).unwrap();
    assert_eq!(
        tensor
            .reshape([2, 3])
            .unwrap()
            .first_rows(1)
            .unwrap()
            .to_vec()
            .unwrap(),
        [7, 8, 3]
    );
    assert_eq!(
        gpu.tensor::<f64>(&[], [4, 0]).unwrap().to_vec().unwrap(),
        []
    );
    assert_eq!(gpu.tensor(&[5], []).unwrap().to_vec().unwrap(), [5]);
    assert_error!(
        gpu.tensor(&[1.0f32; 5], [2, 3]),
        Error::Shape(_),
        "has 6 elements, not 5"
    );
    assert_error!(tensor.reshape([4]), Error::Shape(_), "not 6");
    assert_error!(tensor.first_rows(4), Error::Shape(_), "4 rows");
    assert_error!(
        gpu.zeros::<f32>([usize::MAX, 2, 0]),
        Error::TooLarge(_),
        "past the limit"
    );
}

#[test]
fn an_upload_never_overtakes_recorded_work() {
    let gpu = gpu();
    let mut source = gpu.tensor(&[1.0f32; 4], [4]).unwrap();
    let before = negated(&source);
    source.write(&[2.0; 4]).unwrap();
    let after = negated(&source);
    // Its buffer returns to the pool while the open batch still reads it.
    drop(source);
    let newcomer = gpu.tensor(&[3.0f32; 4], [4]).unwrap();
    drop(negated(&newcomer));
    let zeros = gpu.zeros::<f32>([4]).unwrap();
    assert_eq!(before.to_vec().unwrap(), [-1.0; 4]);
    assert_eq!(after.to_vec().unwrap(), [-2.0; 4]);
    assert_eq!(newcomer.to_vec().unwrap(), [3.0; 4]);
    assert_eq!(zeros.to_vec().unwrap(), [0.0; 4]);
}

#[test]
fn warm_calls_are_batched_and_make_nothing_new() {
    let gpu = gpu();
    let mut tensor = negated(&negated(&gpu.tensor(&[1.0f32; 1_000], [1_000]).unwrap()));
    let warm = counters(&gpu);
    for _ in 0..1_001 {
        tensor = negated(&tensor);
    }
    let now = counters(&gpu);
    assert_eq!(now.checks, warm.checks);
    assert_eq!(now.pipelines, warm.pipelines);
    assert_eq!(now.allocations, warm.allocations);
    assert_eq!(now.submissions - warm.submissions, 3);
    assert_eq!(tensor.to_vec().unwrap(), [-1.0; 1_000]);
}

#[test]
fn an_error_on_the_gpu_follows_the_data() {
    let gpu = gpu();
    let values = gpu.tensor(&[1.0f32, 2.0], [2]).unwrap();
    let matrix = gpu.tensor(&[1.0f32; 4], [2, 2]).unwrap();
    let mut spoiled = gather(&values, &gpu.tensor(&[0, 2], [2]).unwrap()).unwrap();
    let in_range = gpu.tensor(&[1, 0], [2]).unwrap();
    let mut later = negated(&spoiled);
    for _ in 0..300 {
        later = gather(&later, &in_range).unwrap();
    }
    assert_error!(
        later.to_vec(),
        Error::Element { position: 1, .. },
        "out of range, at position 1"
    );
    gemv_into(&matrix, &values, &Gemv::new().beta(1.0), &mut later).unwrap();
    assert_error!(later.to_vec(), Error::Element { .. }, "gather");
    // What is overwritten whole is good again.
    gemv_into(&matrix, &values, &Gemv::new(), &mut later).unwrap();
    spoiled.write(&[4.0, 5.0]).unwrap();
    assert_eq!(later.to_vec().unwrap(), [3.0, 3.0]);
    assert_eq!(spoiled.to_vec().unwrap(), [4.0, 5.0]);
    assert_eq!(values.to_vec().unwrap(), [1.0, 2.0]);
}

#[test]
fn timing_gives_the_result_and_survives_an_error() {
    let gpu = gpu();
    let tensor = gpu.tensor(&[1.0f32; 1 << 16], [1 << 16]).unwrap();
    if !gpu.info().features.contains(&"timestamps") {
        return assert_error!(
            gpu.time(|| Ok(())),
            Error::Unsupported(_),
            "no timestamp queries"
        );
    }
    assert_error!(
        gpu.time(|| gpu.time(|| Ok(()))),
        Error::Argument(_),
        "already being timed"
    );
    let (result, time) = gpu.time(|| Ok(negated(&tensor))).unwrap();
    assert!(!time.is_zero());
    assert!(result.to_vec().unwrap() == [-1.0; 1 << 16]);
    let ((), time_of_nothing) = gpu.time(|| Ok(())).unwrap();
    assert!(time_of_nothing.is_zero());
}
