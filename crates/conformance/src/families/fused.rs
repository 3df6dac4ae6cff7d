//! A chain as the epilogue of a matrix product or a convolution.

use crate::reference::{ChainValues, Expected};
use crate::{Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::Precision;
use wgsure::conv::Conv2dOp;
use wgsure::internal::{Clip, Fused, Sliding};
use wgsure::linalg::MatmulOp;
use wgsure_plan::ElementType::F32;
use wgsure_plan::{Chain, Function, Node};

pub fn family() -> Family {
    Family::new("epilogue")
        .op::<Fused<MatmulOp>>()
        .op::<Fused<Conv2dOp>>()
}

/// Returns the operation that gives `tanh(result) + addend`, where the addend is its last input.
fn fused<O>(op: O, own_inputs: usize) -> Fused<O> {
    let mut chain = Chain::default();
    let result = chain.add(Node::Given, F32);
    let activation = chain.apply(Function::Tanh, &[result]);
    let addend = chain.add(Node::Input(0), F32);
    chain.apply(Function::Add, &[activation, addend]);
    Fused {
        op,
        chain,
        own_inputs,
    }
}

fn product([rows, k, columns]: [usize; 3], precision: Precision) -> Case {
    let by_row = Input::floats(&[rows, 1]).through(|column| column.broadcast_to(&[rows, columns]));
    let inputs = [
        Input::floats(&[rows, k]),
        Input::floats(&[k, columns]),
        Input::floats(&[columns]),
        by_row,
    ];
    let op = MatmulOp {
        precision,
        ..MatmulOp::default()
    };
    Case::new(fused(op, 3), inputs)
        .scalar("alpha", 0.25)
        .scalar("beta", 0.0)
}

fn convolution(channels: usize, side: usize, kernel: usize, groups: usize) -> Case {
    let op = Conv2dOp {
        sliding: Sliding {
            padding: [kernel / 2; 2],
            ..Sliding::default()
        },
        groups,
        precision: Precision::Exact,
        uses_winograd: false,
        has_bias: false,
        has_residual: false,
        clip: Clip::default(),
    };
    let images = Input::floats(&[2, channels, side, side]);
    let weights = Input::floats(&[channels, channels / groups, kernel, kernel]);
    let inputs = [images.clone(), weights.without_special_values(), images];
    Case::new(fused(op, 2), inputs)
        .scalar("low", f32::NEG_INFINITY)
        .scalar("high", f32::INFINITY)
}

fn reference<O: Conformance>(fused: &Fused<O>, operands: &Operands) -> impl Fn(usize) -> Expected {
    let mut own = operands.clone();
    own.inputs.truncate(fused.own_inputs);
    own.descs.truncate(fused.own_inputs);
    let count = operands.descs[fused.own_inputs].len();
    let results = Vec::from_iter((0..count).map(fused.op.reference(&own, 0)));

    move |index| {
        let values = ChainValues {
            chain: &fused.chain,
            operands,
            first_input: fused.own_inputs,
        };
        values.at(index, results[index])
    }
}

impl Conformance for Fused<MatmulOp> {
    fn cases() -> Vec<Case> {
        vec![
            product([5, 9, 8], Precision::Exact).sized(Size::Tiny),
            product([130, 70, 132], Precision::Exact),
            product([1, 300, 77], Precision::Exact),
            product([9, 5_000, 12], Precision::Exact),
            product([130, 256, 132], Precision::SplitF16),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        let [rows, k, columns] = draw.sizes(1 << 22);
        product([rows + 1, k, columns.next_multiple_of(4)], Precision::Exact)
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        reference(self, operands)
    }
}

impl Conformance for Fused<Conv2dOp> {
    fn cases() -> Vec<Case> {
        vec![
            convolution(24, 12, 3, 1),
            convolution(8, 9, 3, 8),
            convolution(16, 8, 1, 1),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        let channels = draw.size(64);
        convolution(
            channels,
            draw.size(64),
            draw.one_of(&[1, 3]),
            draw.one_of(&[1, channels]),
        )
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        reference(self, operands)
    }
}
