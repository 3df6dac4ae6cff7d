//! A matrix times a matrix, and the dense layer that is made of one.

use crate::bench::{Benchmark, Cost, Stopwatch};
use crate::reference::{Expected, Product, Sum};
use crate::verify::Runner;
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size, Values};
use wgsure::internal::{AnyTensor, OldOutput};
use wgsure::linalg::{Matmul, MatmulOp, dense, matmul, matmul_into};
use wgsure::{Precision, Result};

pub fn family() -> Family {
    Family::new("matmul")
        .op::<MatmulOp>()
        .random(random_dense)
        .usual(usual_case)
        .end_to_end(dense_cases)
        .row(
            Benchmark::new("dense", "dense with bias, 917504 x 256 by 256 x 256"),
            time_dense,
        )
}

/// A call of `matmul`, from which a case is made.
#[derive(Clone, Copy)]
pub struct Gemm {
    pub product: Product,
    /// The matrices of the left operand, if it is a batch.
    pub batch_a: Option<usize>,
    /// The matrices of the right operand, if it is a batch.
    pub batch_b: Option<usize>,
    pub alpha: f32,
    pub beta: f32,
    pub has_bias: bool,
    /// Whether both operands are one tensor.
    pub is_gram: bool,
    pub precision: Precision,
}

impl Gemm {
    pub fn new(product: Product) -> Self {
        Self {
            product,
            batch_a: None,
            batch_b: None,
            alpha: 1.0,
            beta: 0.0,
            has_bias: false,
            is_gram: false,
            precision: Precision::Exact,
        }
    }

    /// Returns `XᵀX` for an `X` of this shape.
    pub fn gram([rows, columns]: [usize; 2]) -> Self {
        Self {
            is_gram: true,
            ..Self::new(Product::tn(columns, rows, columns))
        }
    }

    pub fn batch_a(mut self, matrices: usize) -> Self {
        self.batch_a = Some(matrices);
        self
    }

    pub fn batch_b(mut self, matrices: usize) -> Self {
        self.batch_b = Some(matrices);
        self
    }

    pub fn alpha(self, alpha: f32) -> Self {
        Self { alpha, ..self }
    }

    pub fn beta(self, beta: f32) -> Self {
        Self { beta, ..self }
    }

    pub fn bias(mut self) -> Self {
        self.has_bias = true;
        self
    }

    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Draws which operands are transposed, and what is added to the product.
    pub fn with_random_options(mut self, draw: &mut Draw) -> Self {
        self.product.transpose_a = draw.flag();
        self.product.transpose_b = draw.flag();
        self.has_bias = draw.flag();
        self.beta(draw.one_of(&[0.0, 1.0]))
    }

    pub fn case(self) -> Case {
        let Self {
            product,
            is_gram,
            precision,
            ..
        } = self;
        let op = MatmulOp {
            transpose_a: product.transpose_a,
            transpose_b: product.transpose_b,
            is_gram,
            precision,
            old_output: OldOutput::for_beta(self.beta),
        };
        let a = Input::floats(&batched(self.batch_a, product.a_shape()));
        let b = Input::floats(&batched(self.batch_b, product.b_shape()));
        let mut inputs = if is_gram {
            vec![a.without_special_values(), b.same_as(0)]
        } else {
            vec![a, b]
        };
        if self.has_bias {
            inputs.push(Input::floats(&[product.columns]));
        }
        let output = batched(
            self.batch_a.or(self.batch_b),
            [product.rows, product.columns],
        );
        let case = Case::new(op, inputs)
            .scalar("alpha", self.alpha)
            .scalar("beta", self.beta)
            .giving(&output);
        if self.beta == 0.0 {
            case
        } else {
            case.old_output(Values::Floats)
        }
    }

    /// Returns a case that `wgsure bench` times.
    pub fn benchmark(self, benchmark: Benchmark) -> Case {
        let Product {
            rows, k, columns, ..
        } = self.product;
        let cost = Cost::of_sums(rows * k + k * columns, rows * columns, k);
        self.case().benchmark(benchmark.cost(cost))
    }
}

fn batched(batch: Option<usize>, [rows, columns]: [usize; 2]) -> Vec<usize> {
    match batch {
        Some(matrices) => vec![matrices, rows, columns],
        None => vec![rows, columns],
    }
}

/// Returns the matrix of this number in an input, or the one matrix that the whole batch shares.
fn matrix_of(operands: &Operands, input: usize, number: usize) -> &[f32] {
    match *operands.descs[input].shape() {
        [_, rows, columns] => &operands.floats(input)[number * rows * columns..],
        _ => operands.floats(input),
    }
}

impl Conformance for MatmulOp {
    const SUMS_EXACTLY: bool = true;

    fn cases() -> Vec<Case> {
        [verified(), scaled(), small(), only_planned()].concat()
    }

    fn random_case(draw: &mut Draw) -> Case {
        let mut gemm = random_sizes(draw).with_random_options(draw);
        match draw.rng.u8(..4) {
            0 => gemm.batch_a = None,
            1 => gemm.batch_b = None,
            _ => {}
        }
        gemm.case()
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let last_two = |input: usize| {
            *operands.descs[input]
                .shape()
                .last_chunk::<2>()
                .expect("an input is a matrix")
        };
        let a_shape = last_two(0);
        let b_shape = last_two(1);
        let product = Product {
            rows: if self.transpose_a {
                a_shape[1]
            } else {
                a_shape[0]
            },
            k: if self.transpose_a {
                a_shape[0]
            } else {
                a_shape[1]
            },
            columns: if self.transpose_b {
                b_shape[0]
            } else {
                b_shape[1]
            },
            transpose_a: self.transpose_a,
            transpose_b: self.transpose_b,
        };
        let alpha = f64::from(operands.scalar("alpha"));
        let beta = f64::from(operands.scalar("beta"));
        move |index| {
            let a = matrix_of(operands, 0, index / product.outputs());
            let b = matrix_of(operands, 1, index / product.outputs());
            let terms = product.terms(a, b, index % product.outputs());
            let mut sum = Sum::of(terms.map(|term| alpha * term));
            if let Some(c) = &operands.old_output {
                sum.add(beta * c.number(index));
            }
            if let Some(bias) = operands.inputs.get(2) {
                sum.add(bias.number(index % product.columns));
            }
            sum.expected_in(self.precision)
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let a = call.input(0)?;
        let second = call.input(1)?;
        let b = if self.is_gram { &a } else { &second };
        let bias = call.optional_input(2)?;
        let mut options = Matmul::new()
            .transpose_a(self.transpose_a)
            .transpose_b(self.transpose_b)
            .precision(self.precision)
            .alpha(call.operands.scalar("alpha"))
            .beta(call.operands.scalar("beta"));
        if let Some(bias) = &bias {
            options = options.bias(bias);
        }
        let Some(mut output) = call.old_output()? else {
            return Ok(vec![matmul(&a, b, &options)?.into()]);
        };
        matmul_into(&a, b, &options, &mut output)?;
        Ok(vec![output.into()])
    }
}

fn verified() -> Vec<Case> {
    let plain = |product| Gemm::new(product).alpha(2.0);
    let adding = |product| plain(product).beta(-3.0).bias();
    let gemms = [
        adding(Product::tn(7, 20_001, 13)),
        plain(Product::tn(64, 999, 60)),
        adding(Product::tn(1, 5_000, 3)),
        plain(Product::nn(1_536, 20, 1_408)),
        adding(Product::tn(1_536, 32, 1_408)),
        plain(Product::tn(260, 37, 132)),
        adding(Product::nt(400, 1_024, 100)),
        plain(Product::nt(67, 130, 131)),
        adding(Product::tt(33, 9, 65)).batch_a(3).batch_b(3),
        plain(Product::nt(64, 16, 128)).batch_a(2),
        adding(Product::nn(5, 3, 7)).batch_b(4),
        plain(Product::nn(9, 20_000, 70)),
        adding(Product::nn(1, 1, 1)),
        plain(Product::nn(1, 2, 4)),
        adding(Product::tt(50, 33, 1)),
        adding(Product::nt(1, 772, 301)),
        adding(Product::nn(1, 3_001, 260)),
        adding(Product::nt(8, 1_028, 2_100)),
        adding(Product::nn(4, 4, 4)).batch_a(9_000).batch_b(9_000),
        plain(Product::nt(7, 12, 5)).batch_a(3_000).batch_b(3_000),
        adding(Product::tn(3, 3, 3)).batch_b(9_000),
        adding(Product::nn(20_000, 32, 8)),
        plain(Product::nn(4, 0, 5)),
        adding(Product::tn(0, 3, 5)),
    ];
    gemms.map(Gemm::case).into()
}

fn scaled() -> Vec<Case> {
    let gemms: [fn(usize) -> Gemm; 9] = [
        |scale| Gemm::gram([300 * scale, 40]).beta(2.0),
        |scale| Gemm::new(Product::tn(7, 500 * scale, 13)).bias(),
        |scale| Gemm::new(Product::tn(64, 260 * scale, 8)).beta(1.0),
        |scale| {
            Gemm::new(Product::nn(128 * scale, 20, 128))
                .bias()
                .beta(2.0)
        },
        |scale| Gemm::new(Product::tn(67 * scale, 33, 131)),
        |scale| {
            Gemm::new(Product::nt(9, 17, 12))
                .batch_a(2 * scale)
                .bias()
                .beta(1.0)
        },
        |scale| {
            Gemm::new(Product::tt(20, 5, 6))
                .batch_a(scale)
                .batch_b(scale)
                .beta(2.0)
        },
        |scale| Gemm::new(Product::nn(5, 400 * scale, 68)).bias(),
        |scale| Gemm::new(Product::nn(3, 4, 5)).batch_a(700 * scale),
    ];
    let mut cases = Vec::new();
    for gemm in gemms {
        cases.extend(Case::at_scales(|scale| gemm(scale).case()));
    }
    cases
}

fn small() -> Vec<Case> {
    let mut cases = Vec::new();
    // K is odd, so that each kernel has loads past its end that a NaN could come through.
    for product in [
        Product::nn(37, 301, 70),
        Product::nn(150, 301, 140),
        Product::tn(13, 301, 5),
    ] {
        cases.push(Gemm::new(product).case().sized(Size::Small));
    }
    let adding = |product| Gemm::new(product).beta(2.0).bias();
    for gemm in [
        adding(Product::nn(70, 45, 50)),
        adding(Product::tt(70, 45, 50)),
        adding(Product::nt(20, 12, 16)).batch_a(7).batch_b(7),
        adding(Product::nn(3, 2, 1_100)).batch_b(5),
        adding(Product::tn(5, 900, 6)),
        Gemm::gram([700, 8]),
        Gemm::gram([20, 60]),
    ] {
        cases.push(gemm.case().in_pieces_of(4_096));
    }
    cases
}

fn only_planned() -> Vec<Case> {
    let row = |product, benchmark| Gemm::new(product).benchmark(benchmark);
    let mut cases = vec![
        row(
            Product::nn(4_096, 4_096, 4_096),
            Benchmark::new("matmul-nn", "matmul 4096³"),
        ),
        row(
            Product::tn(4_096, 4_096, 4_096),
            Benchmark::new("matmul-tn", "matmul 4096³, AᵀB"),
        ),
        row(
            Product::nt(4_096, 4_096, 4_096),
            Benchmark::new("matmul-nt", "matmul 4096³, ABᵀ"),
        ),
        row(
            Product::nn(1_000, 1_000, 1_000),
            Benchmark::new("matmul-1000", "matmul 1000³").small(),
        ),
        row(
            Product::nn(4_097, 4_097, 4_097),
            Benchmark::new("matmul-4097", "matmul 4097³"),
        ),
    ];
    cases.extend(Case::tuned(|scale| {
        Gemm::new(Product::nt(33 * scale, 301, 67)).case()
    }));
    // These give the tall, thin kernel its longest code.
    for [rows, columns] in [[1, 1], [63, 1], [63, 63]] {
        cases.push(
            Gemm::new(Product::tn(rows, 100_000, columns))
                .case()
                .sized(Size::PlanOnly),
        );
    }
    cases
}

/// Draws a product in which both operands are batches, unless there is one matrix.
fn random_sizes(draw: &mut Draw) -> Gemm {
    loop {
        let [rows, k, columns] = draw.sizes(Draw::MAX_WORK);
        let matrices = draw.step(Draw::MAX_WORK / (rows * k * columns));
        let largest = (rows * k).max(k * columns).max(rows * columns);
        if matrices * largest > draw.max_elements {
            continue;
        }
        let gemm = Gemm::new(Product::nn(
            draw.or_empty(rows),
            draw.or_empty(k),
            draw.or_empty(columns),
        ));
        return match draw.or_empty(matrices) {
            1 => gemm,
            matrices => gemm.batch_a(matrices).batch_b(matrices),
        };
    }
}

fn random_dense(draw: &mut Draw) -> Case {
    Gemm::new(random_sizes(draw).product).bias().case()
}

fn usual_case(draw: &mut Draw) -> Case {
    let rows = draw.usual_size(3_000);
    let k = draw.usual_size(3_000);
    let is_thin = draw.flag();
    let side = rows % 64 + 1;
    let product = if is_thin {
        Product::nn(side, 40 * k, side)
    } else {
        Product::nn(rows, k, draw.usual_size(3_000))
    };
    let mut gemm = Gemm::new(product).with_random_options(draw);
    gemm.precision = draw.one_of(&[Precision::Exact, Precision::SplitF16, Precision::Reduced]);
    gemm.is_gram = is_thin && draw.flag();
    if draw.flag() {
        gemm = gemm.batch_a(2);
    }
    gemm.case()
}

/// The last row of `transform` is the bias.
fn dense_reference(product: Product, input: &[f32], transform: &[f32], index: usize) -> Expected {
    let mut sum = Sum::of(product.terms(input, transform, index));
    sum.add(transform[product.k * product.columns + index % product.columns].into());
    sum.expected()
}

fn dense_cases(runner: &mut Runner) {
    for product in [
        Product::nn(700, 32, 256),
        Product::nn(3, 5, 7),
        Product::nn(2, 0, 4),
    ] {
        runner.sum_case(("dense", product), |attempt| {
            let input = attempt.floats(&product.a_shape())?;
            let transform = attempt.floats(&[product.k + 1, product.columns])?;
            let output = dense(&input.tensor, &transform.tensor)?;
            attempt.compare(&output, &[product.rows, product.columns], |index| {
                dense_reference(product, &input.values, &transform.values, index)
            })
        });
    }
}

fn time_dense(watch: &mut Stopwatch) -> anyhow::Result<f64> {
    let product = Product::nn(917_504, 256, 256);
    let input = watch.floats(&product.a_shape())?;
    let transform = watch.floats(&[product.k + 1, product.columns])?;
    let input_floats = input.values.len() + transform.values.len();
    watch.cost = Some(Cost::of_sums(input_floats, product.outputs(), product.k));
    let timed = watch.time(|| dense(&input.tensor, &transform.tensor))?;
    watch.check(&timed.result.to_vec()?, |index| {
        dense_reference(product, &input.values, &transform.values, index)
    })?;
    Ok(timed.microseconds)
}
