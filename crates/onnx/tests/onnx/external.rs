//! Weights in other files.

use crate::writer::{FLOAT, Writer};
use crate::{GPU, failure, first_output, value};
use rten_onnx::onnx::{DataLocation, StringStringEntryProto};
use std::fs;
use std::path::Path;
use wgsure_onnx::{ErrorKind, Model, Options, Result};

/// Returns a model that adds two floats from byte 4 of a file.
fn model_bytes(location: &str, length: &str) -> Vec<u8> {
    let mut writer = Writer::new();
    writer
        .input("x", FLOAT)
        .floats("w", &[2], &[])
        .nodes("y = Add x w")
        .output("y", FLOAT);
    let entry = |(key, value): (&str, &str)| StringStringEntryProto {
        key: Some(key.into()),
        value: Some(value.into()),
    };
    let tensor = &mut writer.graph.initializer[0];
    tensor.raw_data = None;
    tensor.data_location = Some(DataLocation::EXTERNAL);
    tensor.external_data = [("location", location), ("offset", "4"), ("length", length)]
        .map(entry)
        .into();
    writer.bytes()
}

fn write_weights(path: &Path) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, [9.0f32, 1.0, 2.0].map(f32::to_le_bytes).concat()).unwrap();
}

fn open(folder: &Path, location: &str, length: &str) -> Result<Model> {
    let path = folder.join("model.onnx");
    fs::write(&path, model_bytes(location, length)).unwrap();
    Model::open(&GPU, path)
}

#[track_caller]
fn assert_adds_the_weights(model: Result<Model>) {
    assert_eq!(
        first_output::<f32>(&model.unwrap(), &[value(&[10.0f32], &[])]).unwrap(),
        [11.0, 12.0]
    );
}

#[test]
fn weights_are_read_from_the_models_folder_or_a_given_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sub/weights");
    write_weights(&path);
    let model = open(folder.path(), "sub/weights", "8");
    assert!(
        model
            .as_ref()
            .unwrap()
            .weight_files()
            .eq([path.canonicalize().unwrap()])
    );
    assert_adds_the_weights(model);
    let bytes = model_bytes("weights", "8");
    failure(
        Model::from_bytes(&GPU, &bytes),
        ErrorKind::Io,
        &["weights_folder"],
    );
    assert_adds_the_weights(Model::from_bytes_with(
        &GPU,
        &bytes,
        &Options::new().weights_folder(folder.path().join("sub")),
    ));
}

#[test]
fn a_missing_or_short_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    failure(
        open(folder.path(), "weights", "8"),
        ErrorKind::Io,
        &["weights"],
    );
    fs::write(folder.path().join("weights"), [0; 11]).unwrap();
    failure(
        open(folder.path(), "weights", "8"),
        ErrorKind::Damaged,
        &["cut short"],
    );
    failure(
        open(folder.path(), "weights", "4"),
        ErrorKind::Damaged,
        &["need 8 bytes"],
    );
    failure(
        open(folder.path(), "weights", "-8"),
        ErrorKind::Damaged,
        &["no count"],
    );
}

#[test]
fn weights_cannot_lie_outside_the_folder() {
    let outer = tempfile::tempdir().unwrap();
    let outside = outer.path().join("weights");
    write_weights(&outside);
    let folder = outer.path().join("model");
    fs::create_dir(&folder).unwrap();
    let mut locations = vec![
        "../weights",
        "./../weights",
        "../absent",
        outside.to_str().unwrap(),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.join("link")).unwrap();
        std::os::unix::fs::symlink(outer.path(), folder.join("up")).unwrap();
    }
    if cfg!(unix) {
        locations.extend(["link", "up/weights"]);
    }
    for location in locations {
        failure(
            open(&folder, location, "8"),
            ErrorKind::Invalid,
            &["outside the model's folder"],
        );
    }
}

#[cfg(unix)]
#[test]
fn a_linked_model_may_have_linked_weights_as_in_the_hubs_cache() {
    let cache = tempfile::tempdir().unwrap();
    let blobs = cache.path().join("blobs");
    write_weights(&blobs.join("1"));
    fs::write(blobs.join("2"), model_bytes("model.onnx_data", "8")).unwrap();
    let snapshot = cache.path().join("snapshot");
    fs::create_dir(&snapshot).unwrap();
    std::os::unix::fs::symlink("../blobs/1", snapshot.join("model.onnx_data")).unwrap();
    std::os::unix::fs::symlink("../blobs/2", snapshot.join("model.onnx")).unwrap();
    assert_adds_the_weights(Model::open(&GPU, snapshot.join("model.onnx")));
}
