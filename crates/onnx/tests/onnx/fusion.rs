//! What exporters write as many nodes runs as few dispatches, and gives the formula's result.

use crate::writer::{BOOL, FLOAT, Writer};
use crate::{GPU, assert_close, first_output, quarters};
use wgsure::internal::{DispatchLog, Instruments, with_instruments};
use wgsure_onnx::Value;

struct Run {
    output: Vec<f32>,
    /// The shader of each dispatch, without its ending.
    shaders: Vec<String>,
}

/// Runs a model whose output is `y`. Its inputs are floats, or booleans where it says so.
fn run(writer: &mut Writer, inputs: &[(&[f32], &[usize])]) -> Run {
    let log = DispatchLog::default();
    let instruments = Instruments {
        poisons_outputs: true,
        dispatch_log: Some(log.clone()),
    };
    let gpu = with_instruments(&GPU, instruments, |_| {}).unwrap();
    let model = writer.output("y", FLOAT).load(&gpu).unwrap();
    let mut values = Vec::new();
    for (declared, &(elements, shape)) in model.inputs().iter().zip(inputs) {
        let flags = Vec::from_iter(elements.iter().map(|&element| element != 0.0));
        let is_mask = declared.data_type == wgsure_onnx::DataType::Bool;
        values.push(
            if is_mask {
                Value::new(&gpu, &flags, shape)
            } else {
                Value::new(&gpu, elements, shape)
            }
            .unwrap(),
        );
    }
    first_output::<f32>(&model, &values).unwrap();
    log.lock().unwrap().clear();
    let output = first_output(&model, &values).unwrap();
    let shaders = log
        .lock()
        .unwrap()
        .iter()
        .map(|variant| variant.path().replace(".wgsl", ""))
        .collect();
    Run { output, shaders }
}

#[test]
fn a_convolution_takes_its_batch_norm_its_residual_and_its_clip() {
    let mut writer = Writer::new();
    writer
        .input("x", FLOAT)
        .floats("w", &[2, 2, 1, 1], &[1.0, 2.0, -1.0, 0.5])
        .floats("b", &[2], &[1.0, 0.0]);
    writer
        .floats("scale", &[2], &[2.0, 3.0])
        .floats("shift", &[2], &[0.5, -1.0])
        .floats("mean", &[2], &[1.0, 2.0]);
    writer
        .floats("variance", &[2], &[3.0, 8.0])
        .floats("high", &[], &[6.0]);
    writer.nodes(
        "maps = Conv x w b
         normalised = BatchNormalization maps scale shift mean variance epsilon=1.0
         sum = Add x normalised
         active = Relu sum
         y = Clip active _ high",
    );
    let Run { output, shaders } = run(&mut writer, &[(&[1.0, -4.0, 3.0, 1.0], &[1, 2, 1, 2])]);
    assert_close(&output, &[6.0, 0.0, 0.5, 2.5]);
    assert_eq!(shaders.len(), 1, "{shaders:?}");
}

#[test]
fn a_product_takes_its_bias_a_gelu_and_a_residual_through_a_reshape() {
    let x = quarters(1, &[2, 3, 4]);
    let weights = quarters(2, &[4, 4]);
    let bias = quarters(3, &[4]);
    let mut writer = Writer::new();
    writer
        .input("x", FLOAT)
        .floats("w", &[4, 4], &weights)
        .floats("b", &[4], &bias)
        .integers("rows", &[-1, 4]);
    writer
        .floats("root", &[], &[std::f32::consts::SQRT_2])
        .floats("one", &[], &[1.0])
        .floats("half", &[], &[0.5]);
    writer.nodes(
        "shape = Shape x
         flat = Reshape x rows
         product = Gemm flat w b transB=1
         h = Reshape product shape
         scaled = Div h root
         error = Erf scaled
         shifted = Add error one
         gated = Mul h shifted
         gelu = Mul gated half
         y = Add gelu x",
    );
    let expected = Vec::from_iter((0..x.len()).map(|at| {
        let terms = x[at / 4 * 4..].iter().zip(&weights[at % 4 * 4..][..4]);
        let h = terms.map(|(a, b)| a * b).sum::<f32>() + bias[at % 4];
        0.5 * h * (1.0 + libm::erff(h / std::f32::consts::SQRT_2)) + x[at]
    }));
    let Run { output, shaders } = run(&mut writer, &[(&x, &[2, 3, 4])]);
    assert_close(&output, &expected);
    assert_eq!(shaders.len(), 1, "{shaders:?}");
}

#[test]
fn a_value_with_another_user_is_not_changed_by_fusion() {
    let mut writer = Writer::new();
    writer.input("x", FLOAT).floats("w", &[1, 1, 1], &[2.0]);
    writer.nodes("maps = Conv x w\n active = Relu maps\n y = Concat maps active axis=2");
    assert_close(
        &run(&mut writer, &[(&[-1.0, 3.0], &[1, 1, 2])]).output,
        &[-2.0, 6.0, 0.0, 6.0],
    );
}

#[test]
fn norms_are_recognised_where_they_are_written_out() {
    let layer = "mean = ReduceMean x last
        values = Sub x mean";
    for (start, is_centred) in [(layer, true), ("values = Identity x", false)] {
        for division in [
            "unit = Div values root",
            "inverse = Reciprocal root\n unit = Mul values inverse",
        ] {
            let mut writer = Writer::new();
            writer
                .input("x", FLOAT)
                .integers("last", &[-1])
                .floats("two", &[], &[2.0])
                .floats("epsilon", &[], &[0.25]);
            writer
                .floats("w", &[3], &[1.0, 2.0, 3.0])
                .floats("b", &[3], &[0.0, 1.0, 2.0])
                .nodes(start);
            writer.nodes("squares = Pow values two\n power = ReduceMean squares last\n sum = Add power epsilon\n root = Sqrt sum");
            writer
                .nodes(division)
                .nodes("scaled = Mul w unit\n y = Add scaled b");
            let x = [1.0, 2.0, 6.0, 0.0, -1.0, 4.0];
            let mut expected = Vec::new();
            for row in x.chunks(3) {
                let mean = if is_centred {
                    row.iter().sum::<f32>() / 3.0
                } else {
                    0.0
                };
                let root = (row.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / 3.0
                    + 0.25)
                    .sqrt();
                expected.extend((0..3u8).map(|at| {
                    (row[usize::from(at)] - mean) / root * f32::from(at + 1) + f32::from(at)
                }));
            }
            let Run { output, shaders } = run(&mut writer, &[(&x, &[2, 3])]);
            assert_close(&output, &expected);
            assert_eq!(shaders, ["shaders/norm/rows"]);
        }
    }
}

/// Returns `softmax(q kᵀ / 2) v` for one head of width 4, where `fill` replaces a hidden score.
fn attention_by_formula([q, k, v]: [&[f32]; 3], is_seen: &[f32], fill: f32) -> Vec<f32> {
    let mut output = Vec::new();
    for (query, seen) in q.chunks(4).zip(is_seen.chunks(k.len() / 4)) {
        let score = |(key, &seen): (&[f32], &f32)| {
            if seen == 0.0 {
                fill
            } else {
                query.iter().zip(key).map(|(a, b)| a * b / 2.0).sum()
            }
        };
        let scores = Vec::from_iter(k.chunks(4).zip(seen).map(score));
        let greatest = scores.iter().copied().fold(f32::MIN, f32::max);
        let weights = Vec::from_iter(scores.iter().map(|score| (score - greatest).exp()));
        let total: f32 = weights.iter().sum();
        output.extend((0..4).map(|at| {
            weights
                .iter()
                .zip(v.chunks(4))
                .map(|(weight, row)| weight / total * row[at])
                .sum::<f32>()
        }));
    }
    output
}

#[test]
fn attention_is_recognised_only_where_its_kernel_gives_the_same() {
    // The second query sees no key, and so weighs all alike.
    let is_seen = [1.0, 0.0, 1.0, 0.0, 0.0, 0.0];
    let [q, k, v] = [(1, 2), (2, 3), (3, 3)].map(|(seed, rows)| quarters(seed, &[rows, 4]));
    for (fill, is_recognised) in [(f32::MIN, true), (-1.0, false)] {
        let mut writer = Writer::new();
        writer
            .input("q", FLOAT)
            .input("k", FLOAT)
            .input("v", FLOAT)
            .input("is_seen", BOOL);
        writer
            .floats("two", &[], &[2.0])
            .floats("fill", &[], &[fill])
            .nodes(
                "keys = Transpose k perm=0,2,1
             product = MatMul q keys
             scores = Div product two
             masked = Where is_seen scores fill
             weights = Softmax masked
             y = MatMul weights v",
            );
        let Run { output, shaders } = run(
            &mut writer,
            &[
                (&q, &[1, 2, 4]),
                (&k, &[1, 3, 4]),
                (&v, &[1, 3, 4]),
                (&is_seen, &[2, 3]),
            ],
        );
        assert_close(&output, &attention_by_formula([&q, &k, &v], &is_seen, fill));
        assert_eq!(
            shaders[1..] == ["shaders/attention/attention"],
            is_recognised,
            "{shaders:?}"
        );
    }
}

#[test]
fn arithmetic_on_shapes_and_weights_costs_no_dispatch() {
    let mut writer = Writer::new();
    writer
        .input("x", FLOAT)
        .floats("w", &[10_000], &[3.0; 10_000])
        .integers("first", &[0])
        .integers("rest", &[-1]);
    writer.nodes(
        "squares = Mul w w
         shape = Shape x
         batch = Gather shape first
         flat_shape = Concat batch rest axis=0
         flat = Reshape x flat_shape
         y = Add flat squares",
    );
    let Run { output, shaders } = run(&mut writer, &[(&[1.0; 10_000], &[1, 200, 50])]);
    assert_eq!(output, [10.0; 10_000]);
    assert_eq!(shaders.len(), 1, "{shaders:?}");
}

#[test]
fn repeated_nodes_and_constants_are_computed_once() {
    let mut writer = Writer::new();
    writer
        .input("x", FLOAT)
        .floats("two", &[], &[2.0])
        .floats("again", &[], &[2.0])
        .floats("three", &[], &[3.0]);
    writer.nodes("a = Mul x two\n b = Mul x again\n c = Mul x three\n y = Concat a b c axis=0");
    let Run { output, shaders } = run(&mut writer, &[(&[1.0], &[1])]);
    assert_eq!(output, [2.0, 2.0, 3.0]);
    // Two are products, and three copy the parts.
    assert_eq!(shaders.len(), 5, "{shaders:?}");
}
