//! What shortens a first call: `Gpu::prepare`, general proofs, and the pipelines on disk.

use crate::{assert_error, gpu, whole};
use std::fs;
use wgsure::conv::{Conv2d, conv2d};
use wgsure::elementwise::affine;
use wgsure::internal::{counters, starve_pipelines};
use wgsure::linalg::{Gemv, Matmul, gemv_into, matmul};
use wgsure::softmax::softmax;
use wgsure::{Error, Gpu, GpuOptions, Result, Tensor};

fn small_network(gpu: &Gpu) -> Result<Tensor> {
    let filters = whole(gpu, &[8, 3, 3, 3]);
    let maps = conv2d(&whole(gpu, &[2, 3, 9, 9]), &filters, &Conv2d::new())?;
    let features = affine(&maps, [1.0, 64.0, 0.0])?.reshape([2, 8 * 7 * 7])?;
    let logits = matmul(&features, &whole(gpu, &[8 * 7 * 7, 5]), &Matmul::new())?;
    softmax(&logits, 1)
}

#[test]
fn prepared_calls_prove_and_build_nothing_more() {
    let unprepared = gpu();
    let expected = small_network(&unprepared).unwrap().to_vec().unwrap();

    let gpu = gpu();
    gpu.prepare(|| small_network(&gpu)).unwrap();
    let prepared = counters(&gpu);
    assert_eq!(small_network(&gpu).unwrap().to_vec().unwrap(), expected);
    for counted in [prepared, counters(&gpu)] {
        assert_eq!(counted.pipelines, counters(&unprepared).pipelines);
        assert_eq!(counted.checks, counters(&unprepared).checks);
    }
}

#[test]
fn a_preparation_runs_nothing_whether_its_calls_are_new_or_warm() {
    let gpu = gpu();
    let matrix = gpu.tensor(&[2.0f32], [1, 1]).unwrap();
    let vector = gpu.tensor(&[3.0f32], [1]).unwrap();
    let mut output = gpu.tensor(&[7.0f32], [1]).unwrap();
    for _ in 0..2 {
        let mut escaped = None;
        let work = || {
            escaped = Some(affine(&vector, [0.0, 1.0, 0.0])?);
            gemv_into(&matrix, &vector, &Gemv::new(), &mut output)
        };
        gpu.prepare(work).unwrap();
        assert_eq!(output.to_vec().unwrap(), [7.0]);
        let escaped = escaped.unwrap();
        assert_error!(escaped.to_vec(), Error::Argument(_), "only prepared");
    }
}

#[test]
fn a_preparation_fails_as_its_calls_would_and_the_device_goes_on() {
    let gpu = gpu();
    let x = gpu.tensor(&[2.0f32, 3.0], [1, 2]).unwrap();
    let negate = || affine(&x, [0.0, 1.0, 0.0]);
    let misfit = gpu.prepare(|| matmul(&negate()?, &x, &Matmul::new()));
    assert_error!(misfit, Error::Shape(_), "");
    let nested = gpu.prepare(|| gpu.prepare(negate));
    assert_error!(nested, Error::Argument(_), "already recording");
    starve_pipelines(&gpu, 2);
    assert_error!(gpu.prepare(negate), Error::OutOfMemory { .. }, "a pipeline");
    assert_eq!(negate().unwrap().to_vec().unwrap(), [-2.0, -3.0]);
}

#[test]
fn a_growing_length_seldom_needs_a_new_proof() {
    let gpu = gpu();
    let filters = whole(&gpu, &[8, 3, 3, 3]);
    let weights = whole(&gpu, &[16, 24]);
    for length in 100..160 {
        let scores = matmul(&whole(&gpu, &[length, 16]), &weights, &Matmul::new()).unwrap();
        let chances = softmax(&affine(&scores, [0.0, 8.0, 0.0]).unwrap(), 0).unwrap();
        let mut sums = gpu.zeros([24]).unwrap();
        let ones = gpu.tensor(&vec![1.0; length], [length]).unwrap();
        gemv_into(&chances, &ones, &Gemv::new().transpose(true), &mut sums).unwrap();
        for sum in sums.to_vec().unwrap() {
            assert!((sum - 1.0).abs() < 1e-5, "{sum}");
        }
        conv2d(&whole(&gpu, &[1, 3, 5, length]), &filters, &Conv2d::new()).unwrap();
    }
    let counted = counters(&gpu);
    assert!(counted.checks_alone <= 3 * counted.pipelines, "{counted:?}");
}

/// A driver that caches nothing, as lavapipe does, writes no file. The runtime's own tests damage
/// one on any device.
#[test]
fn no_state_of_the_pipeline_cache_changes_a_result() {
    let folder = tempfile::tempdir().unwrap();
    let run = |cache: Option<&std::path::Path>| {
        let gpu = Gpu::with_options(&GpuOptions::new().pipeline_cache(cache)).unwrap();
        small_network(&gpu).unwrap().to_vec().unwrap()
    };
    let expected = run(None);
    for _ in 0..2 {
        assert_eq!(run(Some(folder.path())), expected);
    }
    for entry in fs::read_dir(folder.path()).unwrap() {
        let path = entry.unwrap().path();
        let bytes = fs::read(&path).unwrap();
        fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
        assert_eq!(run(Some(folder.path())), expected);
        assert!(fs::read(&path).unwrap().len() > bytes.len() / 2);
    }
    let not_a_folder = folder.path().join("file");
    fs::write(&not_a_folder, "kept").unwrap();
    assert_eq!(run(Some(&not_a_folder)), expected);
    assert_eq!(fs::read(&not_a_folder).unwrap(), b"kept");
}
