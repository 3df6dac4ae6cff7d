//! `XᵀX` and `Xᵀy`.

use super::matmul::Gemm;
use crate::bench::{Benchmark, Cost};
use crate::reference::{Expected, Product};
use crate::verify::{Attempt, Runner};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::Result;
use wgsure::internal::AnyTensor;
use wgsure::linalg::{NormalEquationsOp, matmul_tn, normal_equations};

/// With more columns, the public function takes two products in place of one pass.
const MAX_COLUMNS: usize = 64;

pub fn family() -> Family {
    Family::new("normal_equations")
        .op::<NormalEquationsOp>()
        .random(random_gram)
        .random(random_tall_product)
        .end_to_end(end_to_end)
}

fn case([rows, columns]: [usize; 2]) -> Case {
    let inputs = [Input::floats(&[rows, columns]), Input::floats(&[rows])];
    Case::new(NormalEquationsOp::default(), inputs)
        .giving(&[columns, columns])
        .giving(&[columns])
}

fn benchmark(benchmark: Benchmark, rows: usize) -> Case {
    const COLUMNS: usize = 40;
    let distinct_outputs = COLUMNS * (COLUMNS + 1) / 2 + COLUMNS;
    let cost = Cost::of_sums(rows * COLUMNS + rows, distinct_outputs, rows);
    case([rows, COLUMNS]).benchmark(benchmark.cost(cost))
}

impl Conformance for NormalEquationsOp {
    const SUMS_EXACTLY: bool = true;

    fn cases() -> Vec<Case> {
        let mut cases = vec![
            case([1_001, 29]),
            case([301, 13]).sized(Size::Small),
            case([1_500, 3]).in_pieces_of(4_096),
            case([1_500, 12]).in_pieces_of(4_096),
            benchmark(
                Benchmark::new("normal-100k", "XᵀX and Xᵀy, 100000 x 40").small(),
                100_000,
            ),
            benchmark(
                Benchmark::new("normal-10m", "XᵀX and Xᵀy, 10M x 40"),
                10_000_000,
            ),
        ];
        cases.extend(Case::at_scales(|scale| case([300 * scale, 40])));
        cases.extend(Case::at_scales(|scale| case([256 * scale, 2])));
        // The second piece adds to the sums of the first.
        cases.extend(Case::at_scales(|scale| {
            case([257 * scale, 13]).in_pieces_of(10_240 * scale as u64)
        }));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let columns = draw.size(MAX_COLUMNS);
        case([draw.size(draw.max_elements / columns), columns])
    }

    fn reference(&self, operands: &Operands, output: usize) -> impl Fn(usize) -> Expected {
        let [rows, columns] = operands.shape(0);
        let x = operands.floats(0);
        // The first output is `Xᵀ` times the first input, and the second is `Xᵀ` times the second.
        let right = operands.floats(output);
        let product = Product::tn(columns, rows, if output == 0 { columns } else { 1 });
        move |index| Expected::sum(product.terms(x, right, index))
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let (xtx, xty) = normal_equations(&call.input(0)?, &call.input(1)?)?;
        Ok(vec![xtx.into(), xty.into()])
    }
}

fn random_regression(draw: &mut Draw) -> [usize; 2] {
    let most_columns = draw.one_of(&[MAX_COLUMNS, 1_000]);
    let columns = draw.size(most_columns);
    let [rows] = draw.shape(draw.max_elements / columns);
    [rows, columns]
}

fn random_gram(draw: &mut Draw) -> Case {
    Gemm::gram(random_regression(draw)).case()
}

fn random_tall_product(draw: &mut Draw) -> Case {
    let [rows, columns] = random_regression(draw);
    Gemm::new(Product::tn(columns, rows, draw.size(columns))).case()
}

/// These lie on both sides of the choice between one pass and two products.
fn end_to_end(runner: &mut Runner) {
    for shape in [
        [100_000, 40],
        [700, 3],
        [1_001, 29],
        [300, 64],
        [260, 65],
        [5, 2],
        [0, 2],
    ] {
        runner.sum_case(shape, |attempt| compare(attempt, shape));
    }
}

fn compare(attempt: &mut Attempt, [rows, columns]: [usize; 2]) -> anyhow::Result<()> {
    let x = attempt.floats(&[rows, columns])?;
    let y = attempt.floats(&[rows])?;
    // With `X` transposed, the reference runs along memory.
    let xt = Vec::from_iter(
        (0..rows * columns).map(|index| x.values[index % rows * columns + index / rows]),
    );
    let square = Product::nt(columns, rows, columns);
    let gram = Vec::from_iter(
        (0..square.outputs()).map(|index| Expected::sum(square.terms(&xt, &xt, index))),
    );

    let (xtx, xty) = normal_equations(&x.tensor, &y.tensor)?;
    attempt.compare(&xtx, &[columns, columns], |index| gram[index])?;
    attempt.compare(&xty, &[columns], |index| {
        Expected::sum(Product::nt(columns, rows, 1).terms(&xt, &y.values, index))
    })?;
    attempt.compare(
        &matmul_tn(&x.tensor, &x.tensor)?,
        &[columns, columns],
        |index| gram[index],
    )
}
