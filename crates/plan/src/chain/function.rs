//! The functions of a chain, and the WGSL that stands for each.

use crate::ElementType::{self, F32, I32, U32};

/// A function of up to three values. Each does what the method of that name on an expression says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    FloorDivide,
    FloorRemainder,
    Negate,
    Abs,
    Sign,
    Minimum,
    Maximum,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Where,
    BitAnd,
    BitOr,
    BitXor,
    BitNot,
    ShiftLeft,
    ShiftRight,
    ToF32,
    ToF16,
    ToI32,
    ToU32,
    IsNan,
    IsFinite,
    Floor,
    Ceil,
    Round,
    Trunc,
    Sqrt,
    Rsqrt,
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Pow,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Tanh,
    Erf,
    Sigmoid,
    Softplus,
    Silu,
    Gelu,
    GeluTanh,
}

const ARITHMETIC: &str = "chain/arithmetic.wgsl";
const BASIC: &str = "chain/basic.wgsl";
const INTEGER: &str = "chain/integer.wgsl";
const EXPONENTIAL: &str = "chain/exponential.wgsl";
const TRIGONOMETRIC: &str = "chain/trigonometric.wgsl";
const ACTIVATIONS: &str = "chain/activations.wgsl";

/// How a function is written in WGSL.
pub(super) enum Spelling {
    /// It is an operator between two operands.
    Operator(&'static str),
    /// It is an operator that gives a `bool`, which becomes 0 or 1.
    Comparison(&'static str),
    /// It is one of WGSL's own functions or unary operators.
    BuiltIn(&'static str),
    /// It is a function in a file of the common library.
    Defined {
        name: &'static str,
        file: &'static str,
    },
    /// It is the second operand where the first is not 0, and else the third.
    Selection,
}

impl Function {
    /// Returns the type of the result, where the last operand has `operand_type`.
    pub fn result_type(self, operand_type: ElementType) -> ElementType {
        match self {
            Self::Equal | Self::NotEqual | Self::Less | Self::LessEqual => U32,
            Self::IsNan | Self::IsFinite | Self::ToU32 => U32,
            Self::ToI32 => I32,
            Self::ToF32 | Self::ToF16 => F32,
            _ => operand_type,
        }
    }

    pub(super) fn spelling(self, operand_type: ElementType) -> Spelling {
        use Spelling::{BuiltIn, Comparison, Operator, Selection};
        let defined = |file, name| Spelling::Defined { name, file };
        match (self, operand_type) {
            (Self::Add, F32) => defined(ARITHMETIC, "add_f32"),
            (Self::Subtract, F32) => defined(ARITHMETIC, "subtract_f32"),
            (Self::Multiply, F32) => defined(ARITHMETIC, "multiply_f32"),
            (Self::Add, _) => Operator("+"),
            (Self::Subtract, _) => Operator("-"),
            (Self::Multiply, _) => Operator("*"),
            (Self::Divide, F32) => defined(ARITHMETIC, "divide_f32"),
            (Self::Divide, I32) => defined(INTEGER, "divide_i32"),
            (Self::Remainder, I32) => defined(INTEGER, "remainder_i32"),
            (Self::FloorDivide, I32) => defined(INTEGER, "floor_divide_i32"),
            (Self::FloorRemainder, I32) => defined(INTEGER, "floor_remainder_i32"),
            (Self::Divide | Self::FloorDivide, _) => defined(INTEGER, "divide_u32"),
            (Self::Remainder | Self::FloorRemainder, _) => defined(INTEGER, "remainder_u32"),
            (Self::Negate, F32) => defined(BASIC, "negate_f32"),
            (Self::Negate, I32) => BuiltIn("-"),
            (Self::Negate, _) => defined(INTEGER, "negate_u32"),
            (Self::Abs, F32) => defined(BASIC, "abs_f32"),
            (Self::Abs, _) => BuiltIn("abs"),
            (Self::Sign, F32) => defined(BASIC, "sign_f32"),
            (Self::Sign, I32) => BuiltIn("sign"),
            (Self::Sign, _) => defined(INTEGER, "sign_u32"),
            (Self::Minimum, F32) => defined(BASIC, "minimum_f32"),
            (Self::Minimum, _) => BuiltIn("min"),
            (Self::Maximum, F32) => defined(BASIC, "maximum_f32"),
            (Self::Maximum, _) => BuiltIn("max"),
            (Self::Equal, F32) => defined(BASIC, "equal_f32"),
            (Self::Equal, _) => Comparison("=="),
            (Self::NotEqual, F32) => defined(BASIC, "not_equal_f32"),
            (Self::NotEqual, _) => Comparison("!="),
            (Self::Less, F32) => defined(BASIC, "less_f32"),
            (Self::Less, _) => Comparison("<"),
            (Self::LessEqual, F32) => defined(BASIC, "less_equal_f32"),
            (Self::LessEqual, _) => Comparison("<="),
            (Self::Where, _) => Selection,
            (Self::BitAnd, _) => Operator("&"),
            (Self::BitOr, _) => Operator("|"),
            (Self::BitXor, _) => Operator("^"),
            (Self::BitNot, _) => BuiltIn("~"),
            (Self::ShiftLeft, I32) => defined(INTEGER, "shift_left_i32"),
            (Self::ShiftLeft, _) => defined(INTEGER, "shift_left_u32"),
            (Self::ShiftRight, I32) => defined(INTEGER, "shift_right_i32"),
            (Self::ShiftRight, _) => defined(INTEGER, "shift_right_u32"),
            (Self::ToF32, _) => BuiltIn("f32"),
            (Self::ToF16, _) => defined(BASIC, "rounded_to_f16"),
            (Self::ToI32, F32) => defined(BASIC, "saturated_i32"),
            (Self::ToI32, _) => BuiltIn("bitcast<i32>"),
            (Self::ToU32, F32) => defined(BASIC, "saturated_u32"),
            (Self::ToU32, _) => BuiltIn("bitcast<u32>"),
            (Self::IsNan, _) => defined(BASIC, "is_nan_mask"),
            (Self::IsFinite, _) => defined(BASIC, "is_finite_mask"),
            (Self::Floor, _) => BuiltIn("floor"),
            (Self::Ceil, _) => BuiltIn("ceil"),
            (Self::Round, _) => BuiltIn("round"),
            (Self::Trunc, _) => BuiltIn("trunc"),
            (Self::Sqrt, _) => defined(BASIC, "sqrt_f32"),
            (Self::Rsqrt, _) => defined(BASIC, "rsqrt_f32"),
            (Self::Exp, _) => defined(EXPONENTIAL, "exp_f32"),
            (Self::Exp2, _) => defined(EXPONENTIAL, "exp2_f32"),
            (Self::Expm1, _) => defined(EXPONENTIAL, "expm1_f32"),
            (Self::Log, _) => defined(EXPONENTIAL, "log_f32"),
            (Self::Log2, _) => defined(EXPONENTIAL, "log2_f32"),
            (Self::Log10, _) => defined(EXPONENTIAL, "log10_f32"),
            (Self::Log1p, _) => defined(EXPONENTIAL, "log1p_f32"),
            (Self::Pow, _) => defined(EXPONENTIAL, "pow_f32"),
            (Self::Sin, _) => defined(TRIGONOMETRIC, "sin_f32"),
            (Self::Cos, _) => defined(TRIGONOMETRIC, "cos_f32"),
            (Self::Tan, _) => defined(TRIGONOMETRIC, "tan_f32"),
            (Self::Asin, _) => defined(TRIGONOMETRIC, "asin_f32"),
            (Self::Acos, _) => defined(TRIGONOMETRIC, "acos_f32"),
            (Self::Atan, _) => defined(TRIGONOMETRIC, "atan_f32"),
            (Self::Atan2, _) => defined(TRIGONOMETRIC, "atan2_f32"),
            (Self::Tanh, _) => defined(ACTIVATIONS, "tanh_f32"),
            (Self::Erf, _) => defined(ACTIVATIONS, "erf_f32"),
            (Self::Sigmoid, _) => defined(ACTIVATIONS, "sigmoid_f32"),
            (Self::Softplus, _) => defined(ACTIVATIONS, "softplus_f32"),
            (Self::Silu, _) => defined(ACTIVATIONS, "silu_f32"),
            (Self::Gelu, _) => defined(ACTIVATIONS, "gelu_f32"),
            (Self::GeluTanh, _) => defined(ACTIVATIONS, "gelu_tanh_f32"),
        }
    }
}
