//! What is refused at load, and how.

use crate::writer::{BOOL, FLOAT, Writer};
use crate::{GPU, failure, first_output, value};
use rten_onnx::onnx::DataType;
use wgsure_onnx::{ErrorKind, Model};

fn of_nodes(text: &str) -> Writer {
    Writer::new()
        .input("x", FLOAT)
        .nodes(text)
        .output("y", FLOAT)
        .clone()
}

#[test]
fn the_operators_are_listed_in_the_order_that_their_search_needs() {
    assert!(
        wgsure_onnx::internal::OPERATORS.is_sorted_by(|first, second| first.name < second.name)
    );
}

#[test]
fn all_that_is_not_supported_is_named_at_once() {
    let mut writer = of_nodes(
        "a = Det x
         b = Det a
         c = Resize b _ x mode=area
         d = Relu c slope=2
         e = Cast d to=11
         f = Foreign e
         y = If x",
    );
    writer.branches(
        of_nodes("y = Unique f").input("z", DataType::STRING),
        &of_nodes("y = Relu f"),
    );
    writer.graph.node[5].domain = Some("com.example".into());
    writer.weight("w", DataType::UINT8, &[1], vec![0]);
    let error = failure(writer.load(&GPU), ErrorKind::Unsupported, &[]);
    let expected = [
        r#"Cast with the type double, in the node "e""#,
        r#"Relu with the attribute "slope", in the node "d""#,
        r#"Resize with mode = "area", in the node "c""#,
        r#"the operator Det, in the node "a" and 1 more"#,
        r#"the operator Unique, in the node "y""#,
        r#"the operator com.example.Foreign, in the node "f""#,
        r#"the type string, in the input "z""#,
        r#"the type uint8, in the weight "w""#,
    ];
    assert_eq!(error.unsupported(), expected);
    assert!(error.to_string().ends_with(&expected.join("\n  ")));
}

#[test]
fn an_old_opset_is_taken_where_the_operator_has_not_changed() {
    let mut writer = of_nodes("y = Add x x");
    writer.opset = 7;
    assert_eq!(
        first_output::<f32>(&writer.load(&GPU).unwrap(), &[value(&[2.0f32], &[1])]).unwrap(),
        [4.0]
    );
    writer.opset = 6;
    failure(
        writer.load(&GPU),
        ErrorKind::Unsupported,
        &["Add before opset 7"],
    );
    writer.opset = 28;
    failure(
        writer.load(&GPU),
        ErrorKind::Unsupported,
        &["opset 28", "27"],
    );
}

#[test]
fn a_file_that_is_cut_anywhere_is_damaged() {
    let bytes = of_nodes("y = Add x w")
        .floats("w", &[3], &[1.0, 2.0, 3.0])
        .bytes();
    for length in 0..bytes.len() {
        failure(
            Model::from_bytes(&GPU, &bytes[..length]),
            ErrorKind::Damaged,
            &[],
        );
    }
}

#[test]
fn other_files_are_told_from_models() {
    let pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n";
    failure(
        Model::from_bytes(&GPU, pointer),
        ErrorKind::Damaged,
        &["Git LFS"],
    );
    // The graph's field says that it has 2⁶³ bytes.
    let huge = [
        0x3a, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01,
    ];
    failure(
        Model::from_bytes(&GPU, &huge),
        ErrorKind::Damaged,
        &["runs past"],
    );
    let folder = tempfile::tempdir().unwrap();
    failure(
        Model::open(&GPU, folder.path()),
        ErrorKind::Io,
        &["no regular file"],
    );
    failure(
        Model::open(&GPU, folder.path().join("absent.onnx")),
        ErrorKind::Io,
        &["absent.onnx"],
    );
}

#[test]
fn a_cycle_is_named_by_one_of_its_own_nodes() {
    let writer = of_nodes("y = Relu b\n a = Add x b\n b = Relu a");
    let error = failure(writer.load(&GPU), ErrorKind::Invalid, &["cycle"]);
    assert_eq!(error.node(), Some("b"));
}

#[test]
fn nodes_may_come_in_any_order() {
    let model = of_nodes("y = Neg b\n b = Add a x\n a = Relu x")
        .load(&GPU)
        .unwrap();
    assert_eq!(
        first_output::<f32>(&model, &[value(&[-1.0f32, 2.0], &[2])]).unwrap(),
        [1.0, -4.0]
    );
}

#[test]
fn a_broken_graph_names_its_node() {
    for (text, words) in [
        ("y = Add x absent", r#"gives the value "absent""#),
        ("y = Relu x\n y = Neg x", "defined twice"),
        ("y = Add x", "cannot take 1 inputs"),
        ("y = Concat x x", "axis: it is missing"),
        ("y = Softmax x axis=last", "must be an integer"),
        ("y = MaxPool x kernel_shape=-1,", "cannot be -1"),
    ] {
        let error = failure(of_nodes(text).load(&GPU), ErrorKind::Invalid, &[words]);
        assert_eq!(error.node(), Some("y"));
    }
}

#[test]
fn a_tensor_must_have_the_bytes_of_its_shape() {
    for byte_count in [0, 23, 28] {
        let mut writer = of_nodes("y = Add x w");
        writer.weight("w", FLOAT, &[2, 3], vec![0; byte_count]);
        let error = failure(
            writer.load(&GPU),
            ErrorKind::Damaged,
            &[r#"the weight "w""#, "24 bytes"],
        );
        assert_eq!(error.node(), Some("y"));
    }
    let mut writer = of_nodes("y = Add x w");
    writer.weight("w", FLOAT, &[1 << 20, 1 << 20], Vec::new());
    failure(writer.load(&GPU), ErrorKind::TooLarge, &["limit"]);
}

#[test]
fn branches_nest_only_to_a_limit() {
    let nested = |depth: usize| {
        let mut inner = Writer::new()
            .nodes("y0 = Neg x")
            .output("y0", FLOAT)
            .clone();
        for level in 1..=depth {
            let name = format!("y{level}");
            let other = Writer::new().output("x", FLOAT).clone();
            inner = Writer::new()
                .nodes(&format!("{name} = If flag"))
                .branches(&inner, &other)
                .output(&name, FLOAT)
                .clone();
        }
        inner.input("x", FLOAT).input("flag", BOOL).load(&GPU)
    };
    let inputs = [value(&[3.0f32], &[]), value(&[true], &[])];
    assert_eq!(
        first_output::<f32>(&nested(16).unwrap(), &inputs).unwrap(),
        [-3.0]
    );
    failure(nested(30), ErrorKind::TooLarge, &["nested"]);
}
