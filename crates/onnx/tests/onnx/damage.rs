//! Seeded damage to models gives a result or an error, and never a panic or a hang.
//!
//! `WGSURE_ONNX_SEEDS` multiplies the number of cases.

use crate::writer::{BOOL, FLOAT, INT64, Writer};
use crate::{GPU, quarters, random_graphs, value};
use fastrand::Rng;
use wgsure::Gpu;
use wgsure_onnx::internal::OPERATORS;
use wgsure_onnx::{DataType, ErrorKind, Model, Result, Value};

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("WGSURE_ONNX_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

/// Counts how far the cases came, so that a test shows that it reaches past the first checks.
#[derive(Debug, Default)]
struct Reach {
    refused: usize,
    failed_to_compile: usize,
    compiled: usize,
}

impl Reach {
    /// Loads a model and compiles it for `inputs`. It builds no pipeline, which would take far longer.
    fn try_model(&mut self, gpu: &Gpu, bytes: &[u8], inputs: &[Value]) {
        let note = |outcome: Result<()>| {
            outcome.map_err(|error| assert_ne!(error.kind(), ErrorKind::Device, "{error}"))
        };
        let mut is_loaded = false;
        let outcome = Model::from_bytes(gpu, bytes).and_then(|model| {
            is_loaded = true;
            wgsure_onnx::internal::compile(&model, inputs)
        });
        match note(outcome) {
            Ok(()) => self.compiled += 1,
            Err(()) if is_loaded => self.failed_to_compile += 1,
            Err(()) => self.refused += 1,
        }
    }

    #[track_caller]
    fn assert_broad(&self) {
        assert!(
            self.refused.min(self.failed_to_compile).min(self.compiled) >= 50,
            "{self:?}"
        );
    }
}

#[test]
fn changed_bytes_never_panic() {
    let mut reach = Reach::default();
    let input = [value(
        &quarters(0, &random_graphs::SHAPE),
        &random_graphs::SHAPE,
    )];
    for seed in seeds(10_000) {
        let mut random = Rng::with_seed(seed);
        let mut bytes = random_graphs::graph(seed % 50).input("v0", FLOAT).bytes();
        for _ in 0..random.usize(1..=2) {
            let at = random.usize(..bytes.len());
            match random.u8(..8) {
                0 => drop(bytes.remove(at)),
                1 => bytes.insert(at, random.u8(..)),
                2 => bytes[at] = random.u8(..),
                _ => bytes[at] ^= 1 << random.u8(..8),
            }
        }
        reach.try_model(&GPU, &bytes, &input);
    }
    reach.assert_broad();
}

const INTEGER_ATTRIBUTES: &str = "axis group blocksize k size num_groups batch_dims keepdims transB ceil_mode \
    count_include_pad q_num_heads kv_num_heads num_heads rotary_embedding_dim is_causal interleaved layout \
    time_axis batch_axis start end allowzero exclusive reverse ignore_index antialias fmod p to";
const LIST_ATTRIBUTES: &str =
    "axes perm pads strides dilations kernel_shape output_padding output_shape split starts ends";
const TEXT_ATTRIBUTES: &str = "mode=linear mode=cubic mode=reflect mode=wrap auto_pad=SAME_LOWER direction=bidirectional \
    reduction=add equation=ab,bc equation=...aa->a equation=a...,...b->b coordinate_transformation_mode=tf_crop_and_resize \
    keep_aspect_ratio_policy=not_larger epsilon=-1.0";

fn integer(random: &mut Rng) -> i64 {
    match random.u8(..12) {
        0 => random
            .choice([
                i64::MAX,
                i64::MIN,
                i32::MAX.into(),
                i32::MIN.into(),
                1 << 32,
                65_536,
            ])
            .unwrap(),
        1 | 2 => random.i64(-4..=0),
        _ => random.i64(1..=3),
    }
}

fn attribute(random: &mut Rng, rank: usize) -> String {
    let pick = |random: &mut Rng, names: &'static str| {
        random
            .choice(Vec::from_iter(names.split_whitespace()))
            .unwrap()
    };
    match random.u8(..5) {
        0 => pick(random, TEXT_ATTRIBUTES).into(),
        1 | 2 => format!("{}={}", pick(random, INTEGER_ATTRIBUTES), integer(random)),
        _ => {
            let spatial = rank.saturating_sub(2);
            let count = random
                .choice([1, rank, spatial, spatial, 2 * spatial])
                .unwrap();
            let list =
                String::from_iter((0..count.max(1)).map(|_| format!("{},", integer(random))));
            format!("{}={list}", pick(random, LIST_ATTRIBUTES))
        }
    }
}

/// Returns one node of any operator, on operands of odd types and shapes, with its inputs.
fn odd_node(random: &mut Rng) -> (Writer, Vec<Value>) {
    let operator = random.choice(OPERATORS).unwrap();
    let mut writer = Writer::new();
    writer.opset = random.choice([operator.since, 27]).unwrap();
    let rank = random.usize(..=5);
    let size = random.usize(1..=3);
    let mut text = format!("y = {}", operator.name);
    let mut inputs = Vec::new();
    for number in 0..random.usize(*operator.inputs.start()..=(*operator.inputs.end()).min(8)) {
        let name = format!("x{number}");
        let own_rank = random.choice([rank, rank, rank, 0, 1]).unwrap();
        let shape = Vec::from_iter((0..own_rank).map(|_| {
            if random.u8(..8) == 0 {
                random.usize(..=4)
            } else {
                size
            }
        }));
        let len = shape.iter().product();
        let count = random.choice([1, rank, 2 * rank]).unwrap();
        match random.u8(..if number == 0 { 7 } else { 14 }) {
            0..=4 => inputs.push(value(&vec![1.0f32; len], &shape)),
            5 => inputs.push(value(&vec![1i64; len], &shape)),
            6 => inputs.push(value(&vec![true; len], &shape)),
            7 => {
                text += " _";
                continue;
            }
            8 => drop(writer.floats(
                &name,
                &[count],
                &Vec::from_iter((0..count).map(|_| integer(random) as f32 / 2.0)),
            )),
            _ => drop(writer.integers(&name, &Vec::from_iter((0..count).map(|_| integer(random))))),
        }
        if let Some(input) = inputs.get(writer.graph.input.len()) {
            let data_type = match input.data_type() {
                DataType::F32 => FLOAT,
                DataType::I64 => INT64,
                _ => BOOL,
            };
            writer.input(&name, data_type);
        }
        text += &format!(" {name}");
    }
    writer.output("y", FLOAT);
    // Most attributes belong to other operators, so those that this one refuses are left out.
    for _ in 0..random.usize(..40) {
        let longer = format!("{text} {}", attribute(random, rank));
        let outcome = writer.clone().nodes(&longer).load(&GPU);
        if !outcome.is_err_and(|error| error.kind() == ErrorKind::Unsupported) {
            text = longer;
        }
    }
    (writer.nodes(&text).clone(), inputs)
}

#[test]
fn odd_operands_and_attributes_never_panic() {
    let mut reach = Reach::default();
    for seed in seeds(10_000) {
        let (writer, inputs) = odd_node(&mut Rng::with_seed(seed));
        reach.try_model(&GPU, &writer.bytes(), &inputs);
    }
    reach.assert_broad();
}
