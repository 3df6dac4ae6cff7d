//! Products, convolutions and poolings of f16. Each is held to the bound of the same operation on
//! f32, plus one rounding.

use super::matmul::Gemm;
use super::pool::{self, Reduction};
use super::{conv2d, gemv};
use crate::reference::{Expected, Layer, Product, SPECIAL_VALUES};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::Result;
use wgsure::conv::{Conv2d, Conv2dOp, conv2d_f16};
use wgsure::internal::{AnyTensor, OnF16};
use wgsure::linalg::{self, Gemv, GemvOp, Matmul, MatmulOp};
use wgsure::pool::{Pool2d, PoolOp, average_pool2d_f16, max_pool2d_f16};
use wgsure_plan::ElementType::F32;

/// A random call fits in one piece. One whose pieces would cut a word or a sum runs as conversions
/// around the operation on f32, whose own random calls are proved.
const MAX_RANDOM_ELEMENTS: usize = 1 << 20;

pub fn family() -> Family {
    Family::new("f16")
        .op::<OnF16<MatmulOp>>()
        .op::<OnF16<GemvOp>>()
        .op::<OnF16<Conv2dOp>>()
        .op::<OnF16<PoolOp>>()
}

/// An operation that has a public function for f16.
pub trait TakesF16: Conformance {
    /// Lists cases on f32, which are run on f16.
    fn cases_for_f16() -> Vec<Case>;

    /// Calls that function.
    fn call_on_f16(&self, call: &Call<'_>) -> Result<AnyTensor>;
}

impl<O: TakesF16> Conformance for OnF16<O> {
    const SUMS_EXACTLY: bool = O::SUMS_EXACTLY;

    fn cases() -> Vec<Case> {
        O::cases_for_f16()
            .into_iter()
            .map(Case::on_f16::<O>)
            .collect()
    }

    fn random_case(draw: &mut Draw) -> Case {
        O::random_case(&mut Draw::new(draw.rng.u64(..), MAX_RANDOM_ELEMENTS)).on_f16::<O>()
    }

    fn reference(&self, operands: &Operands, output: usize) -> impl Fn(usize) -> Expected {
        let mut widened = operands.clone();
        widened.inputs = (widened.inputs.into_iter())
            .map(|input| input.converted(F32))
            .collect();
        move |index| self.op.reference(&widened, output)(index).rounded_to_f16()
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        Ok(vec![self.op.call_on_f16(call)?])
    }
}

/// Returns the sum of each row of three `terms`, as a product with a column of ones.
fn sums_of(terms: &[[f32; 3]]) -> Case {
    let mut case = Gemm::new(Product::nn(terms.len(), 3, 1)).case();
    case.inputs = vec![
        Input::exactly(&[terms.len(), 3], terms.as_flattened()),
        Input::exactly(&[3, 1], &[1f32; 3]),
    ];
    case
}

impl TakesF16 for MatmulOp {
    fn cases_for_f16() -> Vec<Case> {
        let adding = |product| Gemm::new(product).alpha(2.0).beta(-3.0).bias();
        let mut cases = vec![
            sums_of(&[
                // Sums in f16 would lose these terms, and overflow.
                [2_048.0, 1.0, 1.0],
                [65_504.0, 65_504.0, -65_504.0],
                // Ties go to the even neighbour, and the last of them to infinity.
                [2_048.0, 1.0, 0.0],
                [2_048.0, 1.0, 2.0],
                [65_504.0, 15.0, 0.0],
                [-65_504.0, -15.0, -1.0],
                [f32::INFINITY, -65_504.0, 1.0],
                [f32::INFINITY, f32::NEG_INFINITY, 1.0],
                [1.0, f32::NAN, 1.0],
                // These are subnormal in f16.
                [6e-8, 6e-8, 3e-5],
            ]),
            adding(Product::nt(37, 301, 71)).case().sized(Size::Small),
            adding(Product::nt(200, 12, 16)).case().in_pieces_of(4_096),
        ];
        let verified = [
            Gemm::new(Product::nn(256, 160, 256)),
            adding(Product::nt(260, 136, 384)),
            adding(Product::tn(67, 131, 33)),
            adding(Product::tt(33, 9, 65)).batch_a(3).batch_b(3),
            Gemm::new(Product::nt(8, 1_024, 300)),
            Gemm::new(Product::nn(9, 20_000, 7)),
            Gemm::gram([3_001, 13]),
            adding(Product::nn(1, 1, 1)),
            adding(Product::nn(3, 0, 5)),
            adding(Product::tn(0, 3, 5)),
        ];
        cases.extend(verified.map(Gemm::case));
        cases.extend(Case::at_scales(|scale| {
            adding(Product::nn(5 * scale, 9, 7)).case()
        }));
        cases.extend(Case::at_scales(|scale| {
            adding(Product::nt(50 * scale, 56, 48)).case()
        }));
        cases
    }

    fn call_on_f16(&self, call: &Call<'_>) -> Result<AnyTensor> {
        let a = call.input(0)?;
        let second = call.input(1)?;
        let b = if self.is_gram { &a } else { &second };
        let bias = call.optional_input(2)?;
        let mut options = Matmul::new()
            .transpose_a(self.transpose_a)
            .transpose_b(self.transpose_b)
            .alpha(call.operands.scalar("alpha"))
            .beta(call.operands.scalar("beta"));
        if let Some(bias) = &bias {
            options = options.bias_f16(bias);
        }
        let Some(mut output) = call.old_output()? else {
            return Ok(linalg::matmul_f16(&a, b, &options)?.into());
        };
        linalg::matmul_f16_into(&a, b, &options, &mut output)?;
        Ok(output.into())
    }
}

impl TakesF16 for GemvOp {
    fn cases_for_f16() -> Vec<Case> {
        let mut cases = Vec::new();
        for is_transposed in [false, true] {
            let case =
                |shape, stride, beta| gemv::case(gemv::strided(shape, stride), is_transposed, beta);
            cases.extend([
                case([10_000, 40], 40, 0.0),
                case([37, 31], 33, -3.0),
                case([130, 1_024], 1_032, -3.0),
                case([3, 30_001], 30_001, 0.0),
                case([5, 0], 2, -3.0),
                case([37, 301], 301, 0.0).sized(Size::Small),
            ]);
        }
        cases
    }

    fn call_on_f16(&self, call: &Call<'_>) -> Result<AnyTensor> {
        let operands = call.operands;
        let matrix = call.input(0)?;
        let vector = call.input(1)?;
        let options = Gemv::new()
            .transpose(self.is_transposed)
            .alpha(operands.scalar("alpha"))
            .beta(operands.scalar("beta"))
            .strided(operands.shape(0), operands.descs[0].strides()[0]);
        let Some(mut output) = call.old_output()? else {
            return Ok(linalg::gemv_f16(&matrix, &vector, &options)?.into());
        };
        linalg::gemv_f16_into(&matrix, &vector, &options, &mut output)?;
        Ok(output.into())
    }
}

impl TakesF16 for Conv2dOp {
    fn cases_for_f16() -> Vec<Case> {
        let fused = |layer| conv2d::case(layer, conv2d::ALL_EXTRAS);
        let plain = |layer| conv2d::case(layer, conv2d::NO_EXTRAS);
        vec![
            fused(Layer::plain([3, 5, 7, 9], [11, 5, 1, 1])),
            plain(Layer::plain([2, 64, 16, 16], [64, 64, 1, 1])),
            fused(Layer::same([2, 17, 14, 15], [17, 1, 3, 3])),
            plain(Layer::same([2, 32, 20, 24], [64, 32, 3, 3])),
            fused(Layer::same([1, 3, 45, 37], [33, 3, 7, 7]).stride([2, 2])),
            plain(Layer::same([2, 12, 10, 11], [6, 4, 2, 4]).dilation([2, 1])),
            fused(Layer::plain([1, 0, 3, 3], [3, 0, 1, 1])),
            fused(Layer::same([2, 3, 7, 5], [9, 3, 3, 3])).sized(Size::Small),
            fused(Layer::same([2, 3, 41, 12], [9, 3, 3, 3])).in_pieces_of(4_096),
        ]
    }

    fn call_on_f16(&self, call: &Call<'_>) -> Result<AnyTensor> {
        let bias = call.optional_input(2)?.filter(|_| self.has_bias);
        let residual = call.optional_input(2 + usize::from(self.has_bias))?;
        let mut options = Conv2d::new()
            .stride(self.sliding.stride)
            .padding(self.sliding.padding)
            .dilation(self.sliding.dilation)
            .groups(self.groups)
            .clip(call.operands.scalar("low"), call.operands.scalar("high"));
        if let Some(bias) = &bias {
            options = options.bias_f16(bias);
        }
        if let Some(residual) = &residual {
            options = options.residual_f16(residual);
        }
        Ok(conv2d_f16(&call.input(0)?, &call.input(1)?, &options)?.into())
    }
}

impl TakesF16 for PoolOp {
    fn cases_for_f16() -> Vec<Case> {
        let halving = |input| pool::windows(input, [3, 3]).stride([2, 2]).padding([1, 1]);
        let widest = pool::windows([64, 96, 64, 60], [5, 5])
            .stride([1, 4])
            .padding([4, 4]);
        let mut cases = vec![
            pool::maxima_of_pairs(&SPECIAL_VALUES),
            pool::halved_by_maxima(&SPECIAL_VALUES),
            pool::halved_by_maxima(&[f32::NEG_INFINITY; 8]),
            // This has the longest code.
            pool::case(Reduction::Mean, widest).sized(Size::PlanOnly),
        ];
        for reduction in [Reduction::Max, Reduction::Mean] {
            let case = |layer| pool::case(reduction, layer);
            cases.extend([
                case(halving([2, 5, 57, 56])),
                case(halving([1, 3, 13, 13])),
                case(pool::windows([3, 41, 7, 7], [7, 7])),
                case(halving([2, 2, 71, 32])).in_pieces_of(4_096),
            ]);
            cases.extend(Case::at_scales(|scale| case(halving([scale, 2, 5, 8]))));
        }
        cases
    }

    fn call_on_f16(&self, call: &Call<'_>) -> Result<AnyTensor> {
        let windows = Pool2d::new(self.window)
            .stride(self.sliding.stride)
            .padding(self.sliding.padding);
        let pool = if self.is_max {
            max_pool2d_f16
        } else {
            average_pool2d_f16
        };
        Ok(pool(&call.input(0)?, &windows)?.into())
    }
}
