//! Inputs, outputs and shapes of runs.

use crate::writer::{BOOL, FLOAT, INT64, Writer};
use crate::{GPU, failure, first_output, quarters, value};
use wgsure::f16;
use wgsure::internal::{counters, with_profile};
use wgsure_onnx::{DataType, Dimension, ErrorKind, Model, Value};

/// Returns a model that sums each row of `x`, which has three columns.
fn row_sums(gpu: &wgsure::Gpu) -> Model {
    let mut writer = Writer::new();
    writer
        .shaped_input("x", FLOAT, "batch 3")
        .floats("ones", &[3], &[1.0; 3]);
    writer
        .nodes("y = MatMul x ones")
        .output("y", FLOAT)
        .load(gpu)
        .unwrap()
}

#[test]
fn a_symbolic_size_may_change_from_run_to_run() {
    let model = row_sums(&GPU);
    assert_eq!(
        model.inputs()[0].shape,
        Some(vec![
            Dimension::Symbolic("batch".into()),
            Dimension::Fixed(3)
        ])
    );
    for batch in [2, 0, 700, 2] {
        let x = quarters(1, &[batch, 3]);
        let expected = Vec::from_iter(x.chunks(3).map(|row| row.iter().sum::<f32>()));
        assert_eq!(
            first_output::<f32>(&model, &[value(&x, &[batch, 3])]).unwrap(),
            expected
        );
    }
}

#[test]
fn a_wrong_or_missing_input_says_what_the_model_takes() {
    let model = row_sums(&GPU);
    let takes = r#""x": float32[batch, 3]"#;
    let good = value(&[0.0f32; 3], &[1, 3]);
    for wrong in [
        value(&[0.0f32; 3], &[3]),
        value(&[0.0f32; 4], &[1, 4]),
        value(&[0i64; 3], &[1, 3]),
    ] {
        failure(
            model.run([("x", &wrong)]),
            ErrorKind::Input,
            &[takes, "was given"],
        );
    }
    failure(
        model.run::<&str>([]),
        ErrorKind::Input,
        &["no value", takes],
    );
    failure(
        model.run([("z", &good)]),
        ErrorKind::Input,
        &[r#"no input "z""#, takes],
    );
    failure(
        model.run([("x", &good), ("x", &good)]),
        ErrorKind::Input,
        &["twice"],
    );
    failure(
        Value::new(&GPU, &[0.0f32; 5], [2, 3]),
        ErrorKind::Input,
        &["needs 6 elements"],
    );
    let outputs = model.run([("x", &good)]).unwrap();
    failure(outputs.get("z"), ErrorKind::Input, &[r#"["y"]"#]);
    failure(
        outputs.get("y").unwrap().to_vec::<i32>(),
        ErrorKind::Input,
        &["float32", "int32"],
    );
    let other_gpu = with_profile(&GPU, |_| {}).unwrap();
    let foreign = Value::from(other_gpu.zeros::<f32>([1, 3]).unwrap());
    failure(
        model.run([("x", &foreign)]),
        ErrorKind::Input,
        &["different devices"],
    );
}

#[test]
fn shapes_that_do_not_fit_name_the_node() {
    let mut writer = Writer::new();
    writer
        .input("a", FLOAT)
        .input("b", FLOAT)
        .input("shape", INT64);
    let model = writer
        .nodes("sum = Add a b\n y = Expand sum shape")
        .output("y", FLOAT)
        .load(&GPU)
        .unwrap();
    let run = |b: &[f32], shape: &[i64]| {
        first_output::<f32>(
            &model,
            &[
                value(&[0.0f32; 2], &[2]),
                value(b, &[b.len()]),
                value(shape, &[shape.len()]),
            ],
        )
    };
    assert_eq!(
        failure(run(&[0.0; 3], &[]), ErrorKind::Invalid, &["[2] and [3]"]).node(),
        Some("sum")
    );
    assert_eq!(
        failure(
            run(&[0.0], &[1 << 20, 1 << 20, 1]),
            ErrorKind::TooLarge,
            &["limit"]
        )
        .node(),
        Some("y")
    );
    assert_eq!(run(&[1.0], &[2, 1]).unwrap(), [1.0; 4]);
}

#[test]
fn a_bad_index_names_its_node_and_spoils_no_later_run() {
    // The results are so large that they lie in slots, which the runs share.
    const WIDTH: usize = 1 << 14;
    let mut writer = Writer::new();
    writer
        .input("tokens", INT64)
        .floats("table", &[3, WIDTH], &[2.0; 3 * WIDTH])
        .floats("ones", &[WIDTH], &[1.0; WIDTH]);
    writer.nodes("rows = Gather table tokens\n squares = Mul rows rows\n y = MatMul squares ones");
    let model = writer.output("y", FLOAT).load(&GPU).unwrap();
    let run = |tokens: &[i64]| first_output::<f32>(&model, &[value(tokens, &[tokens.len()])]);
    let error = failure(run(&[0, 3]), ErrorKind::Index, &["the index 3", "size 3"]);
    assert_eq!(error.node(), Some("rows"));
    assert_eq!(run(&[-3]).unwrap(), [65_536.0]);
    assert_eq!(run(&[1, 2]).unwrap(), [65_536.0; 2]);
}

#[test]
fn values_stay_on_the_device_and_share_no_memory_with_the_model_or_an_input() {
    let gpu = with_profile(&GPU, |_| {}).unwrap();
    let mut writer = Writer::new();
    writer
        .input("x", FLOAT)
        .input("keep", BOOL)
        .floats("w", &[10_000], &[5.0; 10_000]);
    writer.nodes("y = Where keep x w\n same = Identity x");
    let model = writer
        .output("y", FLOAT)
        .output("same", FLOAT)
        .output("w", FLOAT)
        .load(&gpu)
        .unwrap();
    let mut x = gpu.full(1.0f32, [10_000]).unwrap();
    let keep = Value::from_mask(&gpu.arange(0u32, 10_000, 1).unwrap()).unwrap();
    let run = |x: &Value| model.run([("x", x), ("keep", &keep)]).unwrap();
    let submissions = counters(&gpu).submissions;
    let first = run(&x.view().into());
    x.assign(7.0).unwrap();
    first
        .get("w")
        .unwrap()
        .to_tensor::<f32>()
        .unwrap()
        .assign(0.0)
        .unwrap();
    let second = run(first.get("same").unwrap());
    assert_eq!(counters(&gpu).submissions, submissions);
    assert_eq!(
        second.get("y").unwrap().to_vec::<f32>().unwrap()[..2],
        [5.0, 1.0]
    );
}

#[test]
fn a_shape_may_depend_on_what_the_device_computes() {
    let mut writer = Writer::new();
    writer
        .input("x", FLOAT)
        .floats("zero", &[], &[0.0])
        .integers("start", &[0]);
    writer.nodes(
        "is_positive = Greater x zero
         places = NonZero is_positive
         counts = Cast is_positive to=7
         end = ReduceSum counts
         y = Slice x start end",
    );
    let model = writer
        .output("places", INT64)
        .output("y", FLOAT)
        .load(&GPU)
        .unwrap();
    for (x, places) in [
        ([1.0f32, -1.0, 2.0], vec![0, 2]),
        ([0.0, 1.0, 0.0], vec![1]),
        ([0.0, 3.0, 1.0], vec![1, 2]),
    ] {
        let outputs = model.run([("x", &value(&x, &[3]))]).unwrap();
        assert_eq!(outputs.values()[0].to_vec::<i64>().unwrap(), places);
        assert_eq!(
            outputs.values()[1].to_vec::<f32>().unwrap(),
            x[..places.len()]
        );
    }
}

#[test]
fn only_the_branch_that_is_taken_runs() {
    let mut on_true = Writer::new();
    on_true
        .floats("w", &[2], &[1.0, 2.0])
        .nodes("sum = Add negated w\n chosen = Identity sum")
        .output("chosen", FLOAT);
    let mut on_false = Writer::new();
    on_false.output("negated", FLOAT);
    let mut writer = Writer::new();
    writer.input("x", FLOAT).floats("zero", &[], &[0.0]);
    writer.nodes("negated = Neg x\n total = ReduceSum x\n is_positive = Greater total zero\n chosen = If is_positive");
    let model = writer
        .branches(&on_true, &on_false)
        .nodes("y = Mul chosen x")
        .output("y", FLOAT)
        .load(&GPU)
        .unwrap();
    let run = |x: &[f32]| first_output::<f32>(&model, &[value(x, &[x.len()])]);
    assert_eq!(run(&[3.0, 1.0]).unwrap(), [-6.0, 1.0]);
    assert_eq!(run(&[-3.0, 1.0]).unwrap(), [-9.0, -1.0]);
    assert_eq!(run(&[-1.0; 3]).unwrap(), [-1.0; 3]);
    assert_eq!(
        failure(run(&[1.0; 3]), ErrorKind::Invalid, &["broadcast"]).node(),
        Some("sum")
    );
}

#[test]
fn a_model_of_f16_sums_in_f32() {
    let half = rten_onnx::onnx::DataType::FLOAT16;
    let mut writer = Writer::new();
    writer
        .input("x", half)
        .weight("ones", half, &[3], f16::ONE.to_le_bytes().repeat(3));
    let model = writer
        .nodes("sum = MatMul x ones\n y = Neg sum")
        .output("y", half)
        .load(&GPU)
        .unwrap();
    assert_eq!(model.outputs()[0].data_type, DataType::F16);
    let x = value(&[2048.0, 1.0, 1.0].map(f16::from_f32), &[1, 3]);
    assert_eq!(
        first_output::<f16>(&model, &[x]).unwrap(),
        [f16::from_f32(-2050.0)]
    );
}

#[test]
fn threads_may_share_a_model() {
    const LEN: usize = 1 << 15;
    let mut writer = Writer::new();
    writer
        .input("x", FLOAT)
        .nodes("doubled = Add x x\n y = Concat doubled doubled axis=0");
    let model = writer.output("y", FLOAT).load(&GPU).unwrap();
    let work = |thread: u8| {
        for round in 0..10u8 {
            let number = f32::from(10 * thread + round);
            let y = first_output::<f32>(&model, &[value(&[number; LEN], &[LEN])]).unwrap();
            assert_eq!(y, [2.0 * number; 2 * LEN]);
        }
    };
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || work(thread));
        }
    });
}
