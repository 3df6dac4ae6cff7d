//! The list of operators. `Constant` and `If` are no part of it, since the loader takes them apart.

use super::elementwise::{binary, mirrored, unary};
use super::recurrent::Cell;
use super::reductions::{arg, cumulative, plain};
use super::{Attributes, Lowering, Operator};
use super::{
    activations, attention, convolution, einsum, elementwise, generators, indexing, losses, norms,
    padding, pooling, products, recurrent, reductions, resize, shapes, slicing, spectra,
};
use crate::ir::{Binary, Reduction, Unary};
use std::ops::RangeInclusive;

const MANY: usize = usize::MAX;

const fn operator(
    name: &'static str,
    since: i64,
    inputs: RangeInclusive<usize>,
    read: fn(&mut Attributes<'_>) -> Lowering,
) -> Operator {
    Operator {
        name,
        since,
        inputs,
        note: "",
        read,
    }
}

impl Operator {
    const fn noting(self, note: &'static str) -> Self {
        Self { note, ..self }
    }
}

/// Returns the operator of ONNX's own domain that has this name.
pub fn find(name: &str) -> Option<&'static Operator> {
    let position = OPERATORS.binary_search_by_key(&name, |operator| operator.name);
    Some(&OPERATORS[position.ok()?])
}

/// The loader adds nodes of this operator, and no file can name it.
pub static BATCH_NORM_FOLDING: Operator =
    operator("BatchNormalization", 1, 5..=6, norms::folded_batch);
/// So it is with this one.
pub static NON_ZERO_COUNT: Operator = operator("NonZero", 1, 1..=1, indexing::count_non_zero);

/// Every operator, in the order of their names' bytes.
#[rustfmt::skip]
pub static OPERATORS: &[Operator] = &[
    operator("Abs", 6, 1..=1, |_| unary(Unary::Abs)),
    operator("Acos", 7, 1..=1, |_| unary(Unary::Acos)),
    operator("Acosh", 9, 1..=1, elementwise::acosh),
    operator("Add", 7, 2..=2, |_| binary(Binary::Add)),
    operator("And", 7, 2..=2, |_| binary(Binary::BitAnd)),
    operator("ArgMax", 1, 1..=1, |node| arg(node, Reduction::ArgMax)),
    operator("ArgMin", 1, 1..=1, |node| arg(node, Reduction::ArgMin)),
    operator("Asin", 7, 1..=1, |_| unary(Unary::Asin)),
    operator("Asinh", 9, 1..=1, elementwise::asinh),
    operator("Atan", 7, 1..=1, |_| unary(Unary::Atan)),
    operator("Atanh", 9, 1..=1, elementwise::atanh),
    operator("Attention", 23, 3..=7, attention::attention),
    operator("AveragePool", 1, 1..=1, pooling::average_pool),
    operator("BatchNormalization", 7, 5..=5, norms::batch).noting("For inference only"),
    operator("BitwiseAnd", 18, 2..=2, |_| binary(Binary::BitAnd)),
    operator("BitwiseNot", 18, 1..=1, |_| unary(Unary::BitNot)),
    operator("BitwiseOr", 18, 2..=2, |_| binary(Binary::BitOr)),
    operator("BitwiseXor", 18, 2..=2, |_| binary(Binary::BitXor)),
    operator("Cast", 6, 1..=1, elementwise::cast),
    operator("CastLike", 15, 2..=2, elementwise::cast_like),
    operator("Ceil", 6, 1..=1, |_| unary(Unary::Ceil)),
    operator("Celu", 12, 1..=1, activations::celu),
    operator("CenterCropPad", 18, 2..=2, padding::center_crop_pad),
    operator("Clip", 6, 1..=3, elementwise::clip),
    operator("Compress", 9, 2..=2, indexing::compress).noting("Waits for the count"),
    operator("Concat", 4, 1..=MANY, shapes::concat),
    operator("ConstantOfShape", 9, 1..=1, generators::constant_of_shape),
    operator("Conv", 1, 2..=3, convolution::conv),
    operator("ConvTranspose", 1, 2..=3, convolution::conv_transpose),
    operator("Cos", 7, 1..=1, |_| unary(Unary::Cos)),
    operator("Cosh", 9, 1..=1, elementwise::cosh),
    operator("CumProd", 26, 2..=2, |node| cumulative(node, Reduction::Product)),
    operator("CumSum", 11, 2..=2, |node| cumulative(node, Reduction::Sum)),
    operator("DepthToSpace", 1, 1..=1, shapes::depth_to_space),
    operator("Div", 7, 2..=2, |_| binary(Binary::Divide)),
    operator("Dropout", 7, 1..=3, elementwise::dropout).noting("For inference only"),
    operator("Einsum", 12, 1..=MANY, einsum::einsum),
    operator("Elu", 6, 1..=1, activations::elu),
    operator("Equal", 7, 2..=2, |_| binary(Binary::Equal)),
    operator("Erf", 9, 1..=1, |_| unary(Unary::Erf)),
    operator("Exp", 6, 1..=1, |_| unary(Unary::Exp)),
    operator("Expand", 8, 2..=2, shapes::expand),
    operator("EyeLike", 9, 1..=1, generators::eye_like),
    operator("Flatten", 1, 1..=1, shapes::flatten),
    operator("Floor", 6, 1..=1, |_| unary(Unary::Floor)),
    operator("GRU", 7, 3..=6, |node| recurrent::layer(node, Cell::Gru))
        .noting("The default activations, and no `clip`"),
    operator("Gather", 1, 2..=2, indexing::gather),
    operator("GatherElements", 11, 2..=2, indexing::gather_elements),
    operator("GatherND", 11, 2..=2, indexing::gather_nd),
    operator("Gelu", 20, 1..=1, activations::gelu),
    operator("Gemm", 7, 2..=3, products::gemm),
    operator("GlobalAveragePool", 1, 1..=1, |_| pooling::global(Reduction::Mean)),
    operator("GlobalLpPool", 2, 1..=1, pooling::global_lp_pool),
    operator("GlobalMaxPool", 1, 1..=1, |_| pooling::global(Reduction::Max)),
    operator("Greater", 7, 2..=2, |_| mirrored(Binary::Less)),
    operator("GreaterOrEqual", 12, 2..=2, |_| mirrored(Binary::LessEqual)),
    operator("GroupNormalization", 18, 3..=3, norms::group),
    operator("HardSigmoid", 6, 1..=1, activations::hard_sigmoid),
    operator("HardSwish", 14, 1..=1, activations::hard_swish),
    operator("Hardmax", 1, 1..=1, reductions::hardmax),
    operator("Identity", 1, 1..=1, shapes::identity),
    operator("InstanceNormalization", 6, 3..=3, norms::instance),
    operator("IsInf", 10, 1..=1, elementwise::is_inf),
    operator("IsNaN", 9, 1..=1, |_| unary(Unary::IsNan)),
    operator("LRN", 1, 1..=1, norms::local_response),
    operator("LSTM", 7, 3..=8, |node| recurrent::layer(node, Cell::Lstm))
        .noting("The default activations, and no `clip` or `input_forget`"),
    operator("LayerNormalization", 17, 2..=3, norms::layer),
    operator("LeakyRelu", 6, 1..=1, activations::leaky_relu),
    operator("Less", 7, 2..=2, |_| binary(Binary::Less)),
    operator("LessOrEqual", 12, 2..=2, |_| binary(Binary::LessEqual)),
    operator("Log", 6, 1..=1, |_| unary(Unary::Log)),
    operator("LogSoftmax", 1, 1..=1, reductions::log_softmax),
    operator("LpNormalization", 1, 1..=1, norms::lp),
    operator("LpPool", 2, 1..=1, pooling::lp_pool),
    operator("MatMul", 1, 2..=2, products::matmul),
    operator("Max", 6, 1..=MANY, |_| binary(Binary::Maximum)),
    operator("MaxPool", 1, 1..=1, pooling::max_pool).noting("No output of indices"),
    operator("Mean", 6, 1..=MANY, elementwise::mean),
    operator("MeanVarianceNormalization", 9, 1..=1, norms::mean_variance),
    operator("Min", 6, 1..=MANY, |_| binary(Binary::Minimum)),
    operator("Mish", 18, 1..=1, activations::mish),
    operator("Mod", 10, 2..=2, elementwise::modulo)
        .noting("Exact for floats while the quotient is below 2²¹"),
    operator("Mul", 7, 2..=2, |_| binary(Binary::Multiply)),
    operator("Neg", 6, 1..=1, |_| unary(Unary::Negate)),
    operator("NegativeLogLikelihoodLoss", 12, 2..=3, losses::negative_log_likelihood),
    operator("NonZero", 9, 1..=1, indexing::non_zero).noting("Waits for the count"),
    operator("Not", 1, 1..=1, elementwise::not),
    operator("OneHot", 9, 3..=3, generators::one_hot),
    operator("Or", 7, 2..=2, |_| binary(Binary::BitOr)),
    operator("PRelu", 7, 2..=2, activations::prelu),
    operator("Pad", 2, 1..=4, padding::pad),
    operator("Pow", 7, 2..=2, elementwise::pow),
    operator("RMSNormalization", 23, 2..=2, norms::rms),
    operator("RNN", 7, 3..=6, |node| recurrent::layer(node, Cell::Plain))
        .noting("`Tanh` or `Relu`, and no `clip`"),
    operator("Range", 11, 3..=3, generators::range),
    operator("Reciprocal", 6, 1..=1, elementwise::reciprocal),
    operator("ReduceL1", 1, 1..=2, reductions::l1),
    operator("ReduceL2", 1, 1..=2, reductions::l2),
    operator("ReduceLogSum", 1, 1..=2, reductions::log_sum),
    operator("ReduceLogSumExp", 1, 1..=2, reductions::log_sum_exp),
    operator("ReduceMax", 1, 1..=2, |node| plain(node, Reduction::Max)),
    operator("ReduceMean", 1, 1..=2, |node| plain(node, Reduction::Mean)),
    operator("ReduceMin", 1, 1..=2, |node| plain(node, Reduction::Min)),
    operator("ReduceProd", 1, 1..=2, |node| plain(node, Reduction::Product)),
    operator("ReduceSum", 1, 1..=2, |node| plain(node, Reduction::Sum)),
    operator("ReduceSumSquare", 1, 1..=2, reductions::sum_square),
    operator("Relu", 6, 1..=1, activations::relu),
    operator("Reshape", 5, 2..=2, shapes::reshape),
    operator("Resize", 11, 1..=4, resize::resize).noting("No `tf_half_pixel_for_nn`"),
    operator("ReverseSequence", 10, 2..=2, indexing::reverse_sequence),
    operator("RotaryEmbedding", 23, 3..=4, attention::rotary_embedding),
    operator("Round", 11, 1..=1, |_| unary(Unary::Round)),
    operator("STFT", 17, 2..=4, spectra::stft).noting("Frames of up to 4,096"),
    operator("Scatter", 9, 3..=3, indexing::scatter_elements),
    operator("ScatterElements", 11, 3..=3, indexing::scatter_elements)
        .noting("The reduction is `none` or `add`"),
    operator("ScatterND", 11, 3..=3, indexing::scatter_nd)
        .noting("The reduction is `none` or `add`"),
    operator("Selu", 6, 1..=1, activations::selu),
    operator("Shape", 1, 1..=1, shapes::shape),
    operator("Shrink", 9, 1..=1, activations::shrink).noting("Floats only"),
    operator("Sigmoid", 6, 1..=1, |_| unary(Unary::Sigmoid)),
    operator("Sign", 9, 1..=1, |_| unary(Unary::Sign)),
    operator("Sin", 7, 1..=1, |_| unary(Unary::Sin)),
    operator("Sinh", 9, 1..=1, elementwise::sinh),
    operator("Size", 1, 1..=1, shapes::size),
    operator("Slice", 1, 1..=5, slicing::slice),
    operator("Softmax", 1, 1..=1, reductions::softmax),
    operator("SoftmaxCrossEntropyLoss", 12, 2..=3, losses::softmax_cross_entropy),
    operator("Softplus", 1, 1..=1, |_| unary(Unary::Softplus)),
    operator("Softsign", 1, 1..=1, activations::softsign),
    operator("SpaceToDepth", 1, 1..=1, shapes::space_to_depth),
    operator("Split", 2, 1..=2, slicing::split),
    operator("Sqrt", 6, 1..=1, |_| unary(Unary::Sqrt)),
    operator("Squeeze", 1, 1..=2, shapes::squeeze),
    operator("Sub", 7, 2..=2, |_| binary(Binary::Subtract)),
    operator("Sum", 6, 1..=MANY, |_| binary(Binary::Add)),
    operator("Swish", 24, 1..=1, activations::swish),
    operator("Tan", 7, 1..=1, |_| unary(Unary::Tan)),
    operator("Tanh", 6, 1..=1, |_| unary(Unary::Tanh)),
    operator("ThresholdedRelu", 10, 1..=1, activations::thresholded_relu),
    operator("Tile", 6, 2..=2, shapes::tile),
    operator("TopK", 1, 1..=2, reductions::top_k),
    operator("Transpose", 1, 1..=1, shapes::transpose),
    operator("Trilu", 14, 1..=2, generators::trilu),
    operator("Unsqueeze", 1, 1..=2, shapes::unsqueeze),
    operator("Upsample", 7, 1..=2, resize::resize),
    operator("Where", 9, 3..=3, elementwise::select),
    operator("Xor", 7, 2..=2, |_| binary(Binary::BitXor)),
];
