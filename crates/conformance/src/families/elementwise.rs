//! Chains of elementwise functions, and plain copies, between views.

use crate::bench::{Benchmark, Cost};
use crate::reference::{ChainValues, Expected};
use crate::{Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::s;
use wgsure_plan::ElementType::{self, F16, F32, I32, U32};
use wgsure_plan::{Chain, Function, MapOp, Node, TensorDesc};

pub fn family() -> Family {
    Family::new("elementwise").op::<MapOp>()
}

fn case(chain: Chain, element: ElementType, inputs: Vec<Input>) -> Case {
    let output = inputs[0].desc.packed().with_element(element);
    Case::new(MapOp::new(chain, output), inputs)
}

fn copy(input: Input) -> Case {
    Case::new(MapOp::copy(input.desc.packed()), [input])
}

fn transposed(input: Input) -> Input {
    input.through(|matrix| Ok(matrix.permuted(&[1, 0])))
}

/// Returns the chain that applies each of `functions` to the result so far.
fn in_turn(element: ElementType, functions: &[Function]) -> Chain {
    let mut chain = Chain::of_input(element);
    for (so_far, &function) in functions.iter().enumerate() {
        chain.apply(function, &[so_far]);
    }
    chain
}

/// Returns `(a * b + 1).gelu() * 0.5 - a`.
fn five_steps(element: ElementType, a: Input, b: Input) -> Case {
    let mut chain = Chain::of_input(F32);
    let mut value = 0;
    for (function, operand) in [
        (Function::Multiply, Some(Node::Input(1))),
        (Function::Add, Some(Node::Scalar(0))),
        (Function::Gelu, None),
        (Function::Multiply, Some(Node::Scalar(1))),
        (Function::Subtract, Some(Node::Input(0))),
    ] {
        let mut operands = vec![value];
        operands.extend(operand.map(|node| chain.add(node, F32)));
        value = chain.apply(function, &operands);
    }
    case(chain, element, vec![a, b])
        .scalar(Chain::scalar_name(0), 1.0)
        .scalar(Chain::scalar_name(1), 0.5)
}

fn with_row(element: ElementType, rows: usize, columns: usize) -> Case {
    let row = Input::numbers(element, &[columns]).through(|row| row.broadcast_to(&[rows, columns]));
    five_steps(element, Input::numbers(element, &[rows, columns]), row)
}

fn positions(count: usize) -> Case {
    let mut chain = Chain::default();
    chain.add(Node::Given, U32);
    let output = TensorDesc::dense(U32, &[count]).expect("the count is within the limit");
    Case::new(MapOp::new(chain, output), [])
}

fn quotients(count: usize) -> Case {
    let mut chain = Chain::of_input(I32);
    let divisors = chain.add(Node::Input(1), I32);
    chain.apply(Function::FloorDivide, &[0, divisors]);
    case(chain, I32, vec![Input::numbers(I32, &[count]); 2])
}

fn benchmarks() -> [Case; 2] {
    const GIB: usize = 1 << 28;
    const MATRIX: [usize; 2] = [16_384, 4_096];
    let floats = MATRIX[0] * MATRIX[1];
    let chain = Benchmark::new("chain", "a chain of five steps on two tensors of 1 GiB");
    let transpose = Benchmark::new("transpose", "transpose, 16384 x 4096");
    [
        five_steps(F32, Input::floats(&[GIB]), Input::floats(&[GIB]))
            .benchmark(chain.cost(Cost::of_sums(2 * GIB, GIB, 1))),
        copy(transposed(Input::floats(&MATRIX)))
            .benchmark(transpose.cost(Cost::of_sums(floats, floats, 0))),
    ]
}

impl Conformance for MapOp {
    fn cases() -> Vec<Case> {
        let any_bits = |shape: &[usize]| Input::made(shape, |_, rng| f64::from_bits(rng.u64(..)));
        let sliced = |input: Input| input.through(|whole| whole.sliced(&s![1..;2, 3..-2;-1]));
        let circular = in_turn(F32, &[Function::Sin, Function::Abs]);
        let mut cases = vec![
            with_row(F32, 0, 4),
            with_row(F32, 1_031, 257),
            with_row(F16, 33, 257),
            copy(transposed(Input::floats(&[1_031, 257]))),
            copy(transposed(Input::numbers(F16, &[33, 257]))),
            copy(sliced(any_bits(&[40, 50]))),
            copy(sliced(Input::numbers(F16, &[40, 53]))),
            positions(100_001),
            positions(3_000).in_pieces_of(4_096),
            with_row(F16, 70, 61).in_pieces_of(4_096),
            copy(transposed(Input::floats(&[70, 61]))).in_pieces_of(4_096),
            copy(sliced(any_bits(&[70, 61]))).in_pieces_of(4_096),
            with_row(F16, 3, 8).sized(Size::Tiny),
            with_row(F16, 3, 7).sized(Size::Tiny),
            quotients(9).sized(Size::Tiny),
            case(circular, F32, vec![Input::floats(&[9])]).sized(Size::Tiny),
            copy(transposed(Input::floats(&[9, 35]))).sized(Size::Tiny),
        ];
        cases.extend(Case::at_scales(|scale| with_row(F32, 3 * scale, 68)));
        cases.extend(benchmarks());
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let shape = draw.any_rank(draw.max_elements / 4);
        let (chain, inputs) = draw.chain(&shape);
        let output = draw.view(inputs[0].desc.element(), &shape).desc;
        let output = if output.overlaps_itself() {
            output.packed()
        } else {
            output
        };
        Case::new(MapOp::new(chain, output), inputs)
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        move |index| {
            let values = ChainValues {
                chain: &self.chain,
                operands,
                first_input: 0,
            };
            if self.chain.is_copy() {
                return Expected::copy_of(&operands.inputs[0], operands.place(0, index));
            }
            let expected = values.at(index, Expected::exactly(index as u32));
            if self.output.element() == F16 {
                expected.rounded_to_f16()
            } else {
                expected
            }
        }
    }
}
