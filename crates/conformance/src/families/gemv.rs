//! A matrix times a vector.

use crate::bench::{Benchmark, Cost};
use crate::reference::{Expected, Sum};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size, Values};
use wgsure::Result;
use wgsure::internal::{AnyTensor, OldOutput};
use wgsure::linalg::{Gemv, GemvOp, gemv, gemv_into};
use wgsure_plan::{ElementType, TensorDesc};

const ALPHA: f32 = 2.0;
const BETA: f32 = -3.0;

pub fn family() -> Family {
    Family::new("gemv").op::<GemvOp>()
}

/// Describes a matrix whose rows start `stride` elements apart. As in BLAS, the last row needs no
/// padding.
pub fn strided([rows, columns]: [usize; 2], stride: usize) -> Input {
    let length = (rows * stride + columns).saturating_sub(stride);
    let view = TensorDesc::strided_matrix(ElementType::F32, [rows, columns], stride);
    Input::floats(&[length]).viewed_as(view.expect("a case's shapes are within the limit"))
}

pub fn case(matrix: Input, is_transposed: bool, beta: f32) -> Case {
    scaled_case(matrix, is_transposed, ALPHA, beta)
}

fn scaled_case(matrix: Input, is_transposed: bool, alpha: f32, beta: f32) -> Case {
    let shape = matrix.desc.shape();
    let terms = if is_transposed { shape[0] } else { shape[1] };
    let outputs = if is_transposed { shape[1] } else { shape[0] };
    let op = GemvOp {
        is_transposed,
        old_output: OldOutput::for_beta(beta),
    };
    let case = Case::new(op, [matrix, Input::floats(&[terms])])
        .scalar("alpha", alpha)
        .scalar("beta", beta)
        .giving(&[outputs]);
    if beta == 0.0 {
        case
    } else {
        case.old_output(Values::Floats)
    }
}

fn cases_with(is_transposed: bool) -> Vec<Case> {
    let plain = |matrix| case(matrix, is_transposed, 0.0);
    let adding = |matrix| case(matrix, is_transposed, BETA);
    let mut cases = vec![
        plain(strided([100_000, 40], 40)),
        adding(strided([1, 1], 1)),
        plain(strided([37, 30], 33)),
        adding(strided([1_001, 1_003], 1_003)),
        plain(strided([130, 4_100], 4_104)),
        adding(strided([3, 300_001], 300_001)),
        plain(strided([0, 5], 5)),
        adding(strided([5, 0], 2)),
        plain(Input::floats(if is_transposed {
            &[301, 37]
        } else {
            &[37, 301]
        }))
        .sized(Size::Small),
        adding(strided([100, 40], 44)).in_pieces_of(4_096),
        adding(strided([3, 2_501], 2_501)).in_pieces_of(4_096),
        adding(strided([2_100, 3], 3)).in_pieces_of(4_096),
    ];
    let layouts = [
        ([1, 1], 1),
        ([101, 40], 40),
        ([37, 30], 33),
        ([3, 4_100], 4_104),
        ([2, 9_001], 9_001),
    ];
    for ([rows, columns], stride) in layouts {
        cases.extend(Case::at_scales(|scale| {
            let matrix = strided([rows * scale, columns], stride);
            if rows * scale % 2 == 0 {
                plain(matrix)
            } else {
                adding(matrix)
            }
        }));
    }
    cases
}

fn benchmark(benchmark: Benchmark, is_transposed: bool) -> Case {
    const SIDE: usize = 16_384;
    let cost = Cost::of_sums(SIDE * SIDE + SIDE, SIDE, SIDE);
    scaled_case(Input::floats(&[SIDE, SIDE]), is_transposed, 1.0, 0.0)
        .benchmark(benchmark.cost(cost))
}

impl Conformance for GemvOp {
    const SUMS_EXACTLY: bool = true;

    fn cases() -> Vec<Case> {
        let mut cases = [cases_with(false), cases_with(true)].concat();
        cases.push(benchmark(
            Benchmark::new("gemv-n", "gemv, 16384 x 16384"),
            false,
        ));
        cases.push(benchmark(
            Benchmark::new("gemv-t", "gemv, 16384 x 16384, transposed"),
            true,
        ));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let [rows, stride] = draw.shape(draw.max_elements);
        let columns = if draw.flag() {
            stride
        } else {
            draw.size(stride).min(stride)
        };
        case(
            strided([rows, columns], stride),
            draw.flag(),
            draw.one_of(&[0.0, BETA]),
        )
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let matrix = operands.floats(0);
        let vector = operands.floats(1);
        let stride = operands.descs[0].strides()[0];
        let output_step = if self.is_transposed { 1 } else { stride };
        let term_step = if self.is_transposed { stride } else { 1 };
        let alpha = f64::from(operands.scalar("alpha"));
        let beta = f64::from(operands.scalar("beta"));
        move |index| {
            let mut sum = Sum::default();
            for (k, &x) in vector.iter().enumerate() {
                sum.add(
                    alpha * f64::from(matrix[index * output_step + k * term_step]) * f64::from(x),
                );
            }
            if let Some(y) = &operands.old_output {
                sum.add(beta * y.number(index));
            }
            sum.expected()
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let operands = call.operands;
        let matrix = call.input(0)?;
        let vector = call.input(1)?;
        let mut options = Gemv::new()
            .transpose(self.is_transposed)
            .alpha(operands.scalar("alpha"))
            .beta(operands.scalar("beta"));
        if matrix.shape().len() == 1 {
            options = options.strided(operands.shape(0), operands.descs[0].strides()[0]);
        }
        let Some(mut output) = call.old_output()? else {
            return Ok(vec![gemv(&matrix, &vector, &options)?.into()]);
        };
        gemv_into(&matrix, &vector, &options, &mut output)?;
        Ok(vec![output.into()])
    }
}
