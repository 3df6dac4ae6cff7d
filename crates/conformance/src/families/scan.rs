//! Running sums, products and extremes along one axis.

use crate::bench::{Benchmark, Cost};
use crate::reference::{ChainValues, Expected, Running};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size};
use std::cell::RefCell;
use wgsure::internal::{AnyTensor, Combine};
use wgsure::scan::{ScanOp, cumsum};
use wgsure::{Result, s};
use wgsure_plan::Chain;
use wgsure_plan::ElementType::{F32, I32, U32};

pub fn family() -> Family {
    const LONG: usize = 1 << 26;
    let row = Benchmark::new("cumsum", "cumulative sum of 2^26").cost(Cost::of_sums(LONG, LONG, 0));
    Family::new("scan")
        .op::<ScanOp>()
        .row(row, |watch| watch.time_case(&sums(&[LONG], 0)))
}

fn case(combine: Combine, input: Input, axis: usize) -> Case {
    let chain = Chain::of_input(input.desc.element());
    Case::new(
        ScanOp {
            chain,
            combine,
            axis,
        },
        [input],
    )
}

fn sums(shape: &[usize], axis: usize) -> Case {
    case(Combine::Sum, Input::floats(shape), axis)
}

/// How far the reference has come along one line.
#[derive(Clone)]
struct Progress {
    taken: usize,
    total: Running,
}

impl Conformance for ScanOp {
    const SUMS_EXACTLY: bool = true;

    fn cases() -> Vec<Case> {
        let reversed =
            Input::numbers(U32, &[9, 5_000]).through(|whole| whole.sliced(&s![1..;3, ..;-1]));
        let mut cases = vec![
            sums(&[3, 0], 1),
            sums(&[4, 1], 1),
            sums(&[1_000_001], 0),
            sums(&[2, 70_000], 1),
            sums(&[4_101], 0).sized(Size::Tiny),
            // The first tile's total looks like a missing one, so the second run takes the others.
            case(
                Combine::Sum,
                Input::made(&[70_000], |index, _| u32::from(index == 5) * 0xffa5_c3e1),
                0,
            ),
            sums(&[3, 1_000, 70], 1),
            case(Combine::Sum, reversed, 1),
            case(
                Combine::Product,
                Input::made(&[5_000], |_, rng| rng.u32(..) | 1),
                0,
            ),
            case(Combine::Maximum, Input::numbers(I32, &[1_000, 7]), 0),
            case(Combine::Minimum, Input::floats(&[3, 50]), 1).sized(Size::Small),
            sums(&[70, 61], 1).in_pieces_of(4_096),
        ];
        cases.extend(Case::at_scales(|scale| sums(&[3, 100 * scale], 1)));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        // Longer lines are cut before they reach the operation.
        let shape = draw.any_rank(Draw::BINDING_FLOATS / 4);
        let (chain, inputs) = draw.chain(&shape);
        let axis = draw.rng.usize(..shape.len());
        Case::new(
            ScanOp {
                chain,
                combine: Combine::Sum,
                axis,
            },
            inputs,
        )
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let shape = operands.descs[0].shape();
        let length = shape[self.axis];
        let inner: usize = shape[self.axis + 1..].iter().product();

        let start = Progress {
            taken: 0,
            total: Running::new(self.combine, self.chain.result_type()),
        };
        let lines = RefCell::new(vec![start.clone(); operands.descs[0].len() / length.max(1)]);
        move |index| {
            let values = ChainValues {
                chain: &self.chain,
                operands,
                first_input: 0,
            };
            let outer = index / inner / length;
            let along = index / inner % length;
            let progress = &mut lines.borrow_mut()[outer * inner + index % inner];
            if progress.taken > along + 1 {
                *progress = start.clone();
            }
            for next in progress.taken..=along {
                progress
                    .total
                    .add(values.at(index - (along - next) * inner, Expected::exactly(0)));
            }
            progress.taken = along + 1;
            progress.total.expected()
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        if self.combine != Combine::Sum || call.operands.descs[0].element() != F32 {
            return call.execute(self);
        }
        Ok(vec![cumsum(call.view::<f32>(0)?, self.axis)?.into()])
    }
}
