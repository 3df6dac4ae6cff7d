//! Sums, products and extremes over axes, and the statistics that are made of them.

use crate::bench::{Benchmark, Cost};
use crate::reference::{ChainValues, Expected, ROUNDOFF, Running};
use crate::verify::Runner;
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size};
use std::ops::Range;
use wgsure::internal::{AnyTensor, Combine};
use wgsure::reduction::{self, ReduceOp, argmax, argmin, dot, mean, norm, var};
use wgsure::{Result, s};
use wgsure_plan::Chain;
use wgsure_plan::ElementType::{F16, F32, I32, U32};

pub fn family() -> Family {
    const LONG: usize = 1 << 26;
    let row = Benchmark::new("sum", "sum of 2^26").cost(Cost::of_sums(LONG, 1, 0));
    Family::new("reduction")
        .op::<ReduceOp>()
        .end_to_end(statistics)
        .row(row, |watch| watch.time_case(&sum(&[LONG], 0..1)))
}

fn case(combine: Combine, input: Input, axes: Range<usize>) -> Case {
    let chain = Chain::of_input(input.desc.element());
    Case::new(
        ReduceOp {
            chain,
            combine,
            axes,
        },
        [input],
    )
}

fn sum(shape: &[usize], axes: Range<usize>) -> Case {
    case(Combine::Sum, Input::floats(shape), axes)
}

impl Conformance for ReduceOp {
    const SUMS_EXACTLY: bool = true;

    fn cases() -> Vec<Case> {
        let near_one = Input::made(&[3, 300], |_, rng| 0.9 + 0.2 * rng.f32());
        let sliced =
            Input::floats(&[40, 9, 50]).through(|whole| whole.sliced(&s![..;-2, 1.., 3..]));
        let mut cases = vec![
            sum(&[1], 0..1),
            sum(&[5, 3], 1..1),
            sum(&[3_000_001], 0..1),
            sum(&[70_001, 3], 0..1),
            sum(&[3, 1_000, 70], 1..2),
            case(Combine::Sum, sliced, 1..3),
            case(Combine::Sum, Input::numbers(F16, &[7, 1_000]), 1..2),
            case(Combine::Product, near_one, 1..2),
            case(
                Combine::Product,
                Input::made(&[5_000], |_, rng| rng.u32(..) | 1),
                0..1,
            ),
            case(Combine::Maximum, Input::numbers(I32, &[7, 1_000]), 1..2),
            case(Combine::Minimum, Input::numbers(U32, &[7, 1_000]), 0..1),
            case(Combine::Maximum, Input::floats(&[3, 50]), 1..2).sized(Size::Small),
            case(Combine::Minimum, Input::floats(&[3, 50]), 1..2).sized(Size::Small),
            sum(&[70, 61], 1..2).in_pieces_of(4_096),
        ];
        cases.extend(Case::at_scales(|scale| sum(&[3, 100 * scale], 1..2)));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        // Longer lines are cut before they reach the operation.
        let shape = draw.any_rank(Draw::BINDING_FLOATS / 4);
        let (chain, inputs) = draw.chain(&shape);
        let first = draw.rng.usize(..shape.len());
        let axes = first..draw.rng.usize(first..=shape.len());
        Case::new(
            ReduceOp {
                chain,
                combine: Combine::Sum,
                axes,
            },
            inputs,
        )
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let shape = operands.descs[0].shape();
        let length: usize = shape[self.axes.clone()].iter().product();
        let inner: usize = shape[self.axes.end..].iter().product();
        let values = ChainValues {
            chain: &self.chain,
            operands,
            first_input: 0,
        };
        let total_of = |line: usize| {
            let mut total = Running::new(self.combine, self.chain.result_type());
            for along in 0..length {
                let index = (line / inner * length + along) * inner + line % inner;
                total.add(values.at(index, Expected::exactly(0)));
            }
            total.expected()
        };
        let totals = Vec::from_iter((0..operands.descs[0].len() / length).map(total_of));
        move |line| totals[line]
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        if self.combine != Combine::Sum || call.operands.descs[0].element() != F32 {
            return call.execute(self);
        }
        Ok(vec![
            reduction::sum(call.view::<f32>(0)?, &Vec::from_iter(self.axes.clone()))?.into(),
        ])
    }
}

fn statistics(runner: &mut Runner) {
    const ROWS: usize = 5;
    const LENGTH: usize = 3_001;
    runner.case(
        "moments, norms and indices of rows with a large mean",
        |attempt| {
            let values = Vec::from_iter(
                attempt
                    .values(ROWS * LENGTH)
                    .into_iter()
                    .map(|value| value + 100.0),
            );
            let x = attempt.gpu.tensor(&values, [ROWS, LENGTH])?;
            let row = |number: usize| {
                values[number * LENGTH..][..LENGTH]
                    .iter()
                    .map(|&value| f64::from(value))
            };
            let squares = |number, centre: f64| {
                Expected::sum(row(number).map(|value| (value - centre).powi(2)))
            };
            let mean_of = |number| Expected::sum(row(number)).divided(LENGTH as f64);
            let first_at = |number, extreme: Option<f64>| {
                Expected::exactly(
                    row(number)
                        .position(|value| Some(value) == extreme)
                        .unwrap_or(0) as u32,
                )
            };
            attempt.compare(&mean(&x, 1)?, &[ROWS], mean_of)?;
            attempt.compare(&var(&x, 1, 1)?, &[ROWS], |number| {
                let mean = mean_of(number);
                squares(number, mean.value)
                    .divided(LENGTH as f64 - 1.0)
                    .widened(mean.tolerance.powi(2))
            })?;
            attempt.compare(&dot(&x, &x)?, &[ROWS], |number| squares(number, 0.0))?;
            attempt.compare(&norm(&x, 1, 2.0)?, &[ROWS], |number| {
                let square = squares(number, 0.0);
                Expected::relative(
                    square.value.sqrt(),
                    square.tolerance / square.value / 2.0 + 9.0 * ROUNDOFF,
                )
            })?;
            attempt.compare_values(&argmax(&x, 1)?.to_vec()?, ROWS, |number| {
                first_at(number, row(number).reduce(f64::max))
            })?;
            attempt.compare_values(&argmin(&x, 1)?.to_vec()?, ROWS, |number| {
                first_at(number, row(number).reduce(f64::min))
            })
        },
    );
}
