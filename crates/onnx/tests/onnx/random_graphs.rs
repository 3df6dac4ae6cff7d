//! Seeded graphs give one result however they are compiled: fused, with every value stored, and
//! with their input a constant, which the host folds where it can.

use crate::writer::{FLOAT, Writer};
use crate::{GPU, assert_close, first_output, quarters, value};
use fastrand::Rng;

const GRAPHS: u64 = 16;
const NODES: usize = 10;
/// Its last two axes have one size, so that every node can keep the shape.
pub const SHAPE: [usize; 3] = [2, 4, 4];

/// Each takes two earlier values `$A` and `$B` to `$Y`. `$T` is a value of its own.
const STEPS: [&str; 16] = [
    "$Y = Add $A $B",
    "$Y = Sub $A $B",
    "$Y = Max $A $B",
    "$Y = Mul $A row",
    "$Y = Add column $A",
    "$Y = Add $A row",
    "$Y = Relu $A",
    "$Y = Clip $A low high",
    "$Y = Tanh $A",
    "$Y = MatMul $A matrix",
    "$Y = Conv $A filters pads=1,1",
    "$Y = Transpose $A perm=0,2,1",
    "$T = Less $A $B\n $Y = Where $T $A high",
    "$T = ReduceMean $A last\n $Y = Sub $B $T",
    "$T = Concat $A $B axis=1\n $Y = Gather $T picks axis=1",
    "$Y = Slice $A last beyond last last",
];

/// Returns a graph from `v0`, which it leaves undefined, to its output.
pub fn graph(seed: u64) -> Writer {
    let mut random = Rng::with_seed(seed);
    let mut writer = Writer::new();
    for (name, shape) in [
        ("row", &[4][..]),
        ("column", &[4, 1]),
        ("matrix", &[4, 4]),
        ("filters", &[4, 4, 3]),
    ] {
        writer.floats(name, shape, &quarters(random.u64(..), shape));
    }
    writer
        .floats("low", &[], &[-0.5])
        .floats("high", &[], &[1.5]);
    writer
        .integers("last", &[-1])
        .integers("beyond", &[i64::MIN])
        .integers("picks", &[7, 0, -3, 2]);
    for node in 1..=NODES {
        let mut text = random
            .choice(STEPS)
            .unwrap()
            .replace("$A", &format!("v{}", node - 1));
        text = text.replace("$B", &format!("v{}", random.usize(..node)));
        text = text.replace("$T", &format!("t{node}"));
        writer.nodes(&text.replace("$Y", &format!("v{node}")));
    }
    writer.output(&format!("v{NODES}"), FLOAT).clone()
}

#[test]
fn fusion_and_folding_change_no_result() {
    for seed in 0..GRAPHS {
        let input = quarters(seed, &SHAPE);
        let run = |writer: &Writer| {
            first_output::<f32>(&writer.load(&GPU).unwrap(), &[value(&input, &SHAPE)]).unwrap()
        };
        let mut stored = graph(seed);
        for node in 1..NODES {
            stored.output(&format!("v{node}"), FLOAT);
        }
        let expected = run(stored.input("v0", FLOAT));
        assert_close(&run(graph(seed).input("v0", FLOAT)), &expected);
        assert_close(&run(graph(seed).floats("v0", &SHAPE, &input)), &expected);
    }
}
