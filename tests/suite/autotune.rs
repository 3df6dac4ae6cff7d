//! The autotuner gives right results, and its cache survives what happens to files.

use crate::{assert_error, gpu, whole};
use std::path::{Path, PathBuf};
use wgsure::conv::{Conv2d, conv2d_clip};
use wgsure::internal::{DispatchLog, Instruments, with_instruments, with_profile};
use wgsure::linalg::{Matmul, matmul_into};
use wgsure::{Error, Gpu, contrast};

/// A depthwise layer, whose few candidates are quick to build.
fn layer(gpu: &Gpu, height: usize) -> Vec<f32> {
    let (input, weights, bias) = (
        whole(gpu, &[2, 3, height, 9]),
        whole(gpu, &[3, 1, 2, 2]),
        whole(gpu, &[3]),
    );
    conv2d_clip(
        &input,
        &weights,
        &Conv2d::new().groups(3).bias(&bias).clip(-5.0, 5.0),
    )
    .unwrap()
    .to_vec()
    .unwrap()
}

fn tuning(gpu: &Gpu, folder: &Path) -> Gpu {
    let tuning = with_profile(gpu, |_| {}).unwrap();
    tuning.autotune(folder).unwrap();
    tuning
}

fn only_file(folder: &Path) -> PathBuf {
    let [file] = Vec::from_iter(folder.read_dir().unwrap())
        .try_into()
        .unwrap();
    file.unwrap().path()
}

/// Each trial adds one.
fn lines(folder: &Path) -> usize {
    std::fs::read(only_file(folder))
        .unwrap()
        .iter()
        .filter(|&&byte| byte == b'\n')
        .count()
}

#[test]
fn tuned_operations_give_the_same_results() {
    let (gpu, folder) = (gpu(), tempfile::tempdir().unwrap());
    let results = |gpu: &Gpu| {
        let (bias, mut product) = (whole(gpu, &[5]), whole(gpu, &[7, 5]));
        let options = Matmul::new()
            .transpose_a(true)
            .alpha(2.0)
            .beta(3.0)
            .bias(&bias);
        matmul_into(
            &whole(gpu, &[300, 7]),
            &whole(gpu, &[300, 5]),
            &options,
            &mut product,
        )
        .unwrap();
        let average = contrast::average(&whole(gpu, &[9, 12]), &whole(gpu, &[1, 3])).unwrap();
        [
            layer(gpu, 15),
            product.to_vec().unwrap(),
            average.to_vec().unwrap(),
        ]
    };
    assert_eq!(results(&tuning(&gpu, folder.path())), results(&gpu));
    assert_eq!(lines(folder.path()), 3);
}

#[test]
fn a_choice_is_kept_and_a_damaged_one_is_made_again() {
    let (gpu, folder) = (gpu(), tempfile::tempdir().unwrap());
    let (expected, folder) = (layer(&gpu, 15), folder.path());
    let trials_of_a_new_process = || {
        let (gpu, before) = (tuning(&gpu, folder), lines(folder));
        assert_eq!(layer(&gpu, 15), expected);
        lines(folder) - before
    };
    assert_eq!(
        [trials_of_a_new_process(), trials_of_a_new_process()],
        [1, 0]
    );

    let (file, mut rng) = (only_file(folder), fastrand::Rng::with_seed(1));
    let sound = std::fs::read(&file).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.iter().rposition(|&byte| byte == b'\t').unwrap() - 1] ^= 1;
    for damaged in [
        sound[..sound.len() - 3].to_vec(),
        flipped,
        (0..999).map(|_| rng.u8(..)).collect(),
    ] {
        std::fs::write(&file, damaged).unwrap();
        assert_eq!(
            [trials_of_a_new_process(), trials_of_a_new_process()],
            [1, 0]
        );
    }
    std::fs::write(&file, [&[0xff; 9], &sound[..], b"\n\t\t\n"].concat()).unwrap();
    assert_eq!(trials_of_a_new_process(), 0);
}

#[test]
fn two_writers_lose_nothing() {
    let (gpu, folder) = (gpu(), tempfile::tempdir().unwrap());
    let writers = [(); 2].map(|()| tuning(&gpu, folder.path()));
    std::thread::scope(|scope| {
        for (writer, heights) in writers.iter().zip([[4, 5], [6, 7]]) {
            scope.spawn(move || heights.map(|height| layer(writer, height)));
        }
    });
    let log = DispatchLog::default();
    let instruments = Instruments {
        poisons_outputs: false,
        dispatch_log: Some(log.clone()),
    };
    let reader = with_instruments(&gpu, instruments, |_| {}).unwrap();
    reader.autotune(folder.path()).unwrap();
    (4..8).for_each(|height| assert_eq!(layer(&reader, height), layer(&gpu, height)));
    assert_eq!((lines(folder.path()), log.lock().unwrap().len()), (4, 4));
}

#[test]
fn a_folder_that_cannot_be_used_is_an_error() {
    let (gpu, file) = (gpu(), tempfile::NamedTempFile::new().unwrap());
    assert_error!(
        gpu.autotune(file.path()),
        Error::Argument(_),
        "name another folder"
    );
    let folder = tempfile::tempdir().unwrap();
    assert_error!(
        tuning(&gpu, folder.path()).autotune(folder.path()),
        Error::Argument(_),
        "only once"
    );
}
