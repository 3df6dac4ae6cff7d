//! The autotuner gives right results, and its cache survives what happens to files.

use crate::{assert_error, gpu, whole};
use std::fs;
use std::path::{Path, PathBuf};
use wgsure::conv::{Conv2d, conv2d};
use wgsure::internal::{DispatchLog, Instruments, with_instruments, with_profile};
use wgsure::linalg::{Matmul, matmul_into};
use wgsure::{Error, Gpu, contrast};

/// Runs a depthwise layer, whose few candidates are quick to build.
fn layer(gpu: &Gpu, height: usize) -> Vec<f32> {
    let input = whole(gpu, &[2, 3, height, 9]);
    let weights = whole(gpu, &[3, 1, 2, 2]);
    let bias = whole(gpu, &[3]);
    let options = Conv2d::new().groups(3).bias(&bias).clip(-5.0, 5.0);
    let output = conv2d(&input, &weights, &options).unwrap();
    output.to_vec().unwrap()
}

fn gemm(gpu: &Gpu) -> Vec<f32> {
    let a = whole(gpu, &[300, 7]);
    let b = whole(gpu, &[300, 5]);
    let bias = whole(gpu, &[5]);
    let mut output = whole(gpu, &[7, 5]);
    let options = Matmul::new()
        .transpose_a(true)
        .alpha(2.0)
        .beta(3.0)
        .bias(&bias);
    matmul_into(&a, &b, &options, &mut output).unwrap();
    output.to_vec().unwrap()
}

fn window_average(gpu: &Gpu) -> Vec<f32> {
    let image = whole(gpu, &[9, 12]);
    let window = whole(gpu, &[1, 3]);
    let output = contrast::average(&image, &window).unwrap();
    output.to_vec().unwrap()
}

/// Returns the same device as a new process would have it, with the autotuner on.
fn autotuned(gpu: &Gpu, folder: &Path) -> Gpu {
    let fresh = with_profile(gpu, |_| {}).unwrap();
    fresh.autotune(folder).unwrap();
    fresh
}

fn only_file(folder: &Path) -> PathBuf {
    let entries = Vec::from_iter(folder.read_dir().unwrap());
    let [entry] = entries.try_into().unwrap();
    entry.unwrap().path()
}

/// Counts the trials that have been held. Each adds one line to the file.
fn trials(folder: &Path) -> usize {
    let bytes = fs::read(only_file(folder)).unwrap();
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}

#[test]
fn tuned_operations_give_the_same_results() {
    let gpu = gpu();
    let folder = tempfile::tempdir().unwrap();
    let tuned = autotuned(&gpu, folder.path());
    assert_eq!(gemm(&tuned), gemm(&gpu));
    assert_eq!(window_average(&tuned), window_average(&gpu));
    assert_eq!(layer(&tuned, 15), layer(&gpu, 15));
    assert_eq!(trials(folder.path()), 3);
}

/// Returns a file of choices cut short, with one bit changed, and replaced by noise.
fn damaged_copies(intact: &[u8]) -> [Vec<u8>; 3] {
    let truncated = intact[..intact.len() - 3].to_vec();
    let last_tab = intact.iter().rposition(|&byte| byte == b'\t').unwrap();
    let mut flipped = intact.to_vec();
    flipped[last_tab - 1] ^= 1;
    let mut rng = fastrand::Rng::with_seed(1);
    let noise = (0..999).map(|_| rng.u8(..)).collect();
    [truncated, flipped, noise]
}

#[test]
fn a_choice_is_kept_and_a_damaged_one_is_made_again() {
    let gpu = gpu();
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    let expected = layer(&gpu, 15);
    let trials_of_a_new_process = || {
        let tuned = autotuned(&gpu, folder);
        let before = trials(folder);
        assert_eq!(layer(&tuned, 15), expected);
        trials(folder) - before
    };
    assert_eq!(trials_of_a_new_process(), 1);
    assert_eq!(trials_of_a_new_process(), 0);

    let file = only_file(folder);
    let intact = fs::read(&file).unwrap();
    for damaged in damaged_copies(&intact) {
        fs::write(&file, damaged).unwrap();
        assert_eq!(trials_of_a_new_process(), 1);
        assert_eq!(trials_of_a_new_process(), 0);
    }
    let amid_rubbish = [&[0xff; 9], &intact[..], b"\n\t\t\n"].concat();
    fs::write(&file, amid_rubbish).unwrap();
    assert_eq!(trials_of_a_new_process(), 0);
}

#[test]
fn two_writers_lose_nothing() {
    let gpu = gpu();
    let folder = tempfile::tempdir().unwrap();
    let first = autotuned(&gpu, folder.path());
    let second = autotuned(&gpu, folder.path());
    std::thread::scope(|scope| {
        scope.spawn(|| [layer(&first, 4), layer(&first, 5)]);
        scope.spawn(|| [layer(&second, 6), layer(&second, 7)]);
    });
    let log = DispatchLog::default();
    let instruments = Instruments {
        poisons_outputs: false,
        dispatch_log: Some(log.clone()),
    };
    let reader = with_instruments(&gpu, instruments, |_| {}).unwrap();
    reader.autotune(folder.path()).unwrap();
    for height in 4..8 {
        assert_eq!(layer(&reader, height), layer(&gpu, height));
    }
    assert_eq!(trials(folder.path()), 4);
    assert_eq!(log.lock().unwrap().len(), 4);
}

#[test]
fn a_folder_that_cannot_be_used_is_an_error() {
    let gpu = gpu();
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_error!(
        gpu.autotune(file.path()),
        Error::Argument(_),
        "name another folder"
    );
    let folder = tempfile::tempdir().unwrap();
    assert_error!(
        autotuned(&gpu, folder.path()).autotune(folder.path()),
        Error::Argument(_),
        "only once"
    );
}
