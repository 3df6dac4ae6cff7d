//! `wgsure run`.

use crate::wgsure;
use npyz::{AutoSerialize, Deserialize, NpyFile, Order, WriteOptions, WriterBuilder};
use rten_onnx::onnx::{
    DataLocation, DataType, GraphProto, ModelProto, NodeProto, OperatorSetIdProto,
    StringStringEntryProto, TensorProto, TypeProto, TypeProtoTensor, ValueInfoProto,
};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A folder with a model that gives `operator` of `x` and of the weights 10, 20 and 30, and the
/// shape of `x`. The weights lie in a file of their own.
struct Job {
    folder: TempDir,
    model: PathBuf,
}

fn declared(name: &str, data_type: DataType) -> ValueInfoProto {
    let tensor_type = Some(TypeProtoTensor {
        elem_type: Some(data_type),
        shape: None,
    });
    ValueInfoProto {
        name: Some(name.into()),
        r#type: Some(TypeProto {
            tensor_type,
            sequence: None,
        }),
    }
}

fn node(operator: &str, inputs: &[&str], output: &str) -> NodeProto {
    NodeProto {
        op_type: Some(operator.into()),
        input: inputs.iter().map(|&input| input.into()).collect(),
        output: vec![output.into()],
        ..NodeProto::default()
    }
}

impl Job {
    fn new(operator: &str, output: &str) -> Self {
        let weights = TensorProto {
            name: Some("w".into()),
            dims: vec![3],
            data_type: Some(DataType::FLOAT),
            data_location: Some(DataLocation::EXTERNAL),
            external_data: vec![StringStringEntryProto {
                key: Some("location".into()),
                value: Some("weights".into()),
            }],
            ..TensorProto::default()
        };
        let graph = GraphProto {
            node: vec![
                node(operator, &["x=0", "w"], output),
                node("Shape", &["x=0"], "shape"),
            ],
            initializer: vec![weights],
            input: vec![declared("x=0", DataType::FLOAT)],
            output: vec![
                declared(output, DataType::FLOAT),
                declared("shape", DataType::INT64),
            ],
            ..GraphProto::default()
        };
        let opset_import = vec![OperatorSetIdProto {
            domain: None,
            version: Some(17),
        }];
        let proto = ModelProto {
            graph: Some(graph),
            opset_import,
            ..ModelProto::default()
        };
        let folder = tempfile::tempdir().unwrap();
        let model = folder.path().join("model.onnx");
        fs::write(&model, proto.write_buf().unwrap()).unwrap();
        fs::write(
            folder.path().join("weights"),
            [10f32, 20.0, 30.0].map(f32::to_le_bytes).concat(),
        )
        .unwrap();
        Self { folder, model }
    }

    /// Saves an array, and returns the value of `--input` that gives it to the model.
    fn input<T: AutoSerialize>(&self, values: Vec<T>, shape: &[u64], order: Order) -> PathBuf {
        let path = self.folder.path().join("x.npy");
        let options = WriteOptions::<T>::new()
            .default_dtype()
            .shape(shape)
            .order(order);
        let mut writer = options
            .writer(File::create(&path).unwrap())
            .begin_nd()
            .unwrap();
        writer.extend(values).unwrap();
        writer.finish().unwrap();
        format!("x=0={}", path.display()).into()
    }

    fn usual_input(&self) -> PathBuf {
        self.input(vec![1f32, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3], Order::C)
    }
}

fn array<T: Deserialize>(archive: &Path, name: &str) -> (Vec<u64>, Vec<T>) {
    let mut zip = zip::ZipArchive::new(File::open(archive).unwrap()).unwrap();
    let file = NpyFile::new(zip.by_name(&format!("{name}.npy")).unwrap()).unwrap();
    (file.shape().into(), file.into_vec().unwrap())
}

#[test]
fn each_output_is_saved_under_its_name() {
    let job = Job::new("Add", "/head/Add_output_0");
    let archive = job.folder.path().join("out.npz");
    let by_columns = job.input(vec![1f32, 4.0, 2.0, 5.0, 3.0, 6.0], &[2, 3], Order::Fortran);
    let printed = wgsure(
        "run {} --input {} -o {} --precision split",
        &[&job.model, &by_columns, &archive],
    )
    .success();
    assert_eq!(printed, "");
    assert_eq!(
        array::<f32>(&archive, "/head/Add_output_0"),
        (vec![2, 3], vec![11.0, 22.0, 33.0, 14.0, 25.0, 36.0])
    );
    assert_eq!(array::<i64>(&archive, "shape"), (vec![2], vec![2, 3]));
}

#[test]
fn with_no_file_it_prints_shapes_and_first_values() {
    let job = Job::new("Mul", "y\u{1b}");
    let input = job.input(vec![1f32; 9], &[3, 3], Order::C);
    let expected = "y\\u{1b}: float32[3, 3] = [10.0, 20.0, 30.0, 10.0, 20.0, 30.0, 10.0, 20.0, ...]\nshape: int64[2] = [3, 3]\n";
    assert_eq!(
        wgsure("run {} --input {}", &[&job.model, &input]).success(),
        expected
    );
}

#[test]
fn a_wrong_model_or_input_is_refused_with_the_fix() {
    let job = Job::new("Unique", "y");
    wgsure("run {}", &[&job.model]).refuses_with("the operator Unique");
    let job = Job::new("Add", "y");
    let run = |input: &Path| wgsure("run {} --input {}", &[&job.model, input]);
    wgsure("run {}", &[&job.model]).refuses_with(r#"no value is given for "x=0": float32"#);
    run(Path::new("x.npy")).refuses_with("NAME=FILE.npy");
    run(&job.input(vec![1f64; 3], &[3], Order::C)).refuses_with("astype(numpy.float32)");
    run(&job.input(vec![1i32; 3], &[3], Order::C)).refuses_with("was given int32[3]");
    run(&job.input(vec![1f32; 2], &[2], Order::C))
        .refuses_with(r#"Add node "y": the shapes [2] and [3]"#);
    let input = job.usual_input();
    let path = job.folder.path().join("x.npy");
    let bytes = fs::read(&path).unwrap();
    fs::write(path, &bytes[..bytes.len() - 1]).unwrap();
    run(&input).refuses_with("cut short");
}

#[test]
fn no_name_leads_out_of_the_archive_and_no_input_is_overwritten() {
    let job = Job::new("Add", "../y");
    let archive = job.folder.path().join("out.npz");
    wgsure(
        "run {} --input {} -o {}",
        &[&job.model, &job.usual_input(), &archive],
    )
    .refuses_with(r#""../y""#);
    assert!(!archive.exists());
    let job = Job::new("Add", "y");
    for name in ["model.onnx", "weights", "x.npy"] {
        let output = job.folder.path().join(name);
        wgsure(
            "run {} --input {} -o {}",
            &[&job.model, &job.usual_input(), &output],
        )
        .refuses_with("would overwrite");
    }
}
