//! An `int64` is right, or an error. It never wraps.

use crate::writer::{FLOAT, INT32, INT64, Writer};
use crate::{GPU, failure, first_output, value};
use wgsure_onnx::{ErrorKind, Result, Value};

const MAX: i64 = i32::MAX as i64;
const MIN: i64 = i32::MIN as i64;

/// Runs `node`, with an identity after it, on the rows `a` and `b`.
fn computed(node: &str, a: &[i64], b: &[i64]) -> Result<Vec<i64>> {
    let mut writer = Writer::new();
    writer
        .input("a", INT64)
        .input("b", INT64)
        .integers("zero", &[0]);
    writer
        .nodes(&format!("result = {node}\n y = Identity result"))
        .output("y", INT64);
    first_output(
        &writer.load(&GPU)?,
        &[value(a, &[a.len()]), value(b, &[b.len()])],
    )
}

#[test]
fn results_up_to_the_devices_limits_are_exact() {
    assert_eq!(
        computed("Add a b", &[MAX - 1, MIN, MAX], &[1, 0, MIN]).unwrap(),
        [MAX, MIN, -1]
    );
    assert_eq!(
        computed("Mul a b", &[46_341, -65_536], &[46_340, 32_768]).unwrap(),
        [2_147_441_940, MIN]
    );
    assert_eq!(
        computed("Pow a b", &[3, -2, -1, 7], &[19, 31, 1_001, 0]).unwrap(),
        [1_162_261_467, MIN, -1, 1]
    );
    assert_eq!(
        computed("ReduceSum a", &[MAX, MAX, -MAX], &[]).unwrap(),
        [MAX]
    );
    assert_eq!(computed("Div a b", &[-7, 7], &[2, 0]).unwrap(), [-3, 0]);
}

#[test]
fn a_result_past_them_is_an_error_of_its_node() {
    let cases: [(&str, &[i64], &[i64]); 13] = [
        ("Add a b", &[0, MAX], &[1]),
        ("Sub a b", &[MIN], &[1]),
        ("Mul a b", &[65_536], &[65_536]),
        ("Div a b", &[MIN], &[-1]),
        ("Neg a", &[MIN], &[]),
        ("Abs a", &[MIN], &[]),
        ("Pow a b", &[2], &[31]),
        ("Pow a b", &[2], &[64]),
        ("ReduceSum a", &[MAX, 1], &[]),
        ("ReduceProd a", &[65_536, 65_536], &[]),
        ("CumSum a zero", &[MAX, 1, -1], &[]),
        ("MatMul a b", &[MAX, 1], &[1, 1]),
        ("ScatterElements a zero b reduction=add", &[MAX], &[1]),
    ];
    for (node, a, b) in cases {
        let error = failure(computed(node, a, b), ErrorKind::IntegerRange, &["32 bits"]);
        assert_eq!(error.node(), Some("result"), "{node}");
    }
}

#[test]
fn an_operand_past_them_is_an_error_too() {
    failure(
        computed("Max a b", &[MAX + 1], &[0]),
        ErrorKind::IntegerRange,
        &["2147483648", "Max node"],
    );
    failure(
        Value::new(&GPU, &[1i64 << 40; 10_000], [10_000]),
        ErrorKind::IntegerRange,
        &["1099511627776"],
    );
    let mut writer = Writer::new();
    writer
        .input("x", FLOAT)
        .nodes("y = Cast x to=7")
        .output("y", INT64);
    let model = writer.load(&GPU).unwrap();
    failure(
        first_output::<i64>(&model, &[value(&[3e9f32], &[1])]),
        ErrorKind::IntegerRange,
        &["Cast node"],
    );
    assert_eq!(
        first_output::<i64>(&model, &[value(&[-2.5, f32::NEG_INFINITY], &[2])]).unwrap(),
        [-2, 0]
    );
}

#[test]
fn the_host_computes_shapes_in_64_bits() {
    let mut writer = Writer::new();
    writer
        .input("x", FLOAT)
        .input("end", INT64)
        .integers("start", &[1])
        .integers("large", &[1 << 40]);
    writer.nodes("shape = Shape x\n scaled = Mul shape large\n part = Slice x start end");
    let model = writer
        .output("scaled", INT64)
        .output("part", FLOAT)
        .load(&GPU)
        .unwrap();
    let outputs = model
        .run([
            ("x", &value(&[1.0f32, 2.0, 3.0], &[3])),
            ("end", &value(&[i64::MAX], &[1])),
        ])
        .unwrap();
    assert_eq!(outputs.values()[0].to_vec::<i64>().unwrap(), [3 << 40]);
    assert_eq!(outputs.values()[1].to_vec::<f32>().unwrap(), [2.0, 3.0]);
}

#[test]
fn an_int32_wraps_as_it_does_in_onnx_runtime() {
    let mut writer = Writer::new();
    let model = writer
        .input("x", INT32)
        .nodes("y = Add x x")
        .output("y", INT32)
        .load(&GPU)
        .unwrap();
    assert_eq!(
        first_output::<i32>(&model, &[value(&[i32::MAX], &[1])]).unwrap(),
        [-2]
    );
}

#[test]
fn buckets_of_distances_are_exact_at_any_length_and_may_discard_an_infinity() {
    // T5's bucket for a distance d of 8 or more is 8 + floor(8 log(d / 8) / log 16).
    let mut writer = Writer::new();
    writer
        .input("x", FLOAT)
        .integers("zero", &[0])
        .integers("one", &[1])
        .integers("eight", &[8]);
    writer
        .floats("exact", &[], &[8.0])
        .floats("span", &[], &[16f32.ln()])
        .nodes(
            "length = Shape x
         distance = Range zero length one
         wide = Cast distance to=1
         ratio = Div wide exact
         logarithm = Log ratio
         share = Div logarithm span
         scaled = Mul share exact
         steps = Cast scaled to=7
         far = Add steps eight
         is_near = Less distance eight
         y = Where is_near distance far",
        );
    let model = writer.output("y", INT64).load(&GPU).unwrap();
    for length in [100, 20_000] {
        let buckets =
            first_output::<i64>(&model, &[value(&vec![0.0f32; length], &[length])]).unwrap();
        assert_eq!(
            [0, 7, 8, 15, 16, 31, 32, 64].map(|distance| buckets[distance]),
            [0, 7, 8, 9, 10, 11, 12, 14]
        );
    }
}
