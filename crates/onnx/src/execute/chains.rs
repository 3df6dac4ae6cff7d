//! Elementwise instructions, as the library's expressions.

use super::{Register, Run};
use crate::Result;
use crate::data::{DataType, DeviceTensor};
use crate::ir::{Binary, Id, Instruction, Op, Reduction, Unary};
use wgsure::{Expr, IntoExpr, Keep, Number, Tensor, f16, reduction, scan};

/// Arithmetic that has not run yet. Values of f16 are computed in f32, and booleans as integers.
#[derive(Clone)]
pub enum Chain {
    Floats(Expr<f32>),
    Integers(Expr<i32>),
}

impl Chain {
    /// Returns what stands for the result of a product or a convolution in its epilogue.
    pub fn of_kernel() -> Self {
        Self::Floats(Expr::output())
    }

    fn of_tensor(tensor: &DeviceTensor) -> Self {
        match tensor {
            DeviceTensor::F32(tensor) => Self::Floats(tensor.as_ref().into_expr()),
            DeviceTensor::F16(tensor) => Self::Floats(tensor.cast()),
            DeviceTensor::I32(tensor) => Self::Integers(tensor.as_ref().into_expr()),
        }
    }

    fn of_mask(mask: Expr<u32>) -> Self {
        Self::Integers(mask.cast())
    }

    pub fn floats(self) -> Expr<f32> {
        match self {
            Self::Floats(floats) => floats,
            Self::Integers(integers) => integers.cast(),
        }
    }

    fn integers(self) -> Expr<i32> {
        match self {
            Self::Floats(floats) => floats.cast(),
            Self::Integers(integers) => integers,
        }
    }

    /// Runs it, into `slot` if there is one.
    pub fn store(self, data_type: DataType, slot: Option<DeviceTensor>) -> Result<DeviceTensor> {
        let Some(slot) = slot else {
            return Ok(match data_type {
                DataType::F32 => self.floats().eval()?.into(),
                DataType::F16 => self.floats().cast::<f16>().eval()?.into(),
                _ => self.integers().eval()?.into(),
            });
        };
        match &slot {
            DeviceTensor::F32(target) => target.view().assign(self.floats())?,
            DeviceTensor::F16(target) => target.view().assign(self.floats().cast::<f16>())?,
            DeviceTensor::I32(target) => target.view().assign(self.integers())?,
        }
        Ok(slot)
    }

    fn unary(self, function: Unary) -> Self {
        let x = match self {
            Self::Floats(x) => x,
            Self::Integers(x) => {
                return Self::Integers(match function {
                    Unary::Negate => -x,
                    Unary::Abs => x.abs(),
                    Unary::Sign => x.sign(),
                    Unary::BitNot => x.bitwise_not(),
                    _ => unreachable!("the builder refuses integers for it"),
                });
            }
        };
        Self::Floats(match function {
            Unary::BitNot => unreachable!("the builder refuses floats for it"),
            Unary::IsNan => return Self::of_mask(x.is_nan()),
            Unary::Negate => -x,
            Unary::Abs => x.abs(),
            Unary::Sign => x.sign(),
            Unary::Floor => x.floor(),
            Unary::Ceil => x.ceil(),
            Unary::Round => x.round(),
            Unary::Trunc => x.trunc(),
            Unary::Sqrt => x.sqrt(),
            Unary::Exp => x.exp(),
            Unary::Expm1 => x.expm1(),
            Unary::Log => x.log(),
            Unary::Log1p => x.log1p(),
            Unary::Sin => x.sin(),
            Unary::Cos => x.cos(),
            Unary::Tan => x.tan(),
            Unary::Asin => x.asin(),
            Unary::Acos => x.acos(),
            Unary::Atan => x.atan(),
            Unary::Tanh => x.tanh(),
            Unary::Erf => x.erf(),
            Unary::Sigmoid => x.sigmoid(),
            Unary::Softplus => x.softplus(),
            Unary::Gelu => x.gelu(),
            Unary::GeluTanh => x.gelu_tanh(),
        })
    }

    fn binary(self, function: Binary, other: Self) -> Self {
        match (self, function) {
            (Self::Floats(a), Binary::Pow) => Self::Floats(a.pow(other.floats())),
            (Self::Floats(a), _) => of_numbers(function, a, other.floats(), Self::Floats),
            (Self::Integers(a), Binary::Remainder) => Self::Integers(a % other.integers()),
            (Self::Integers(a), Binary::FloorRemainder) => {
                Self::Integers(a.remainder(other.integers()))
            }
            (Self::Integers(a), Binary::BitAnd) => Self::Integers(a & other.integers()),
            (Self::Integers(a), Binary::BitOr) => Self::Integers(a | other.integers()),
            (Self::Integers(a), Binary::BitXor) => Self::Integers(a ^ other.integers()),
            (Self::Integers(a), _) => of_numbers(function, a, other.integers(), Self::Integers),
        }
    }

    fn select(self, on_true: Self, on_false: Self) -> Self {
        let mask = self.integers().cast::<u32>();
        match on_true {
            Self::Floats(on_true) => Self::Floats(mask.where_cond(on_true, on_false.floats())),
            Self::Integers(on_true) => {
                Self::Integers(mask.where_cond(on_true, on_false.integers()))
            }
        }
    }

    fn cast(self, to: DataType) -> Self {
        match to {
            DataType::F32 => Self::Floats(self.floats()),
            DataType::F16 => Self::Floats(self.floats().cast::<f16>().cast()),
            _ => Self::Integers(self.integers()),
        }
    }
}

/// Applies a function that takes both floats and integers.
fn of_numbers<T: Number>(
    function: Binary,
    a: Expr<T>,
    b: Expr<T>,
    chain: fn(Expr<T>) -> Chain,
) -> Chain {
    match function {
        Binary::Add => chain(a + b),
        Binary::Subtract => chain(a - b),
        Binary::Multiply => chain(a * b),
        Binary::Divide => chain(a / b),
        Binary::Minimum => chain(a.minimum(b)),
        Binary::Maximum => chain(a.maximum(b)),
        Binary::Equal => Chain::of_mask(a.eq(b)),
        Binary::Less => Chain::of_mask(a.lt(b)),
        Binary::LessEqual => Chain::of_mask(a.le(b)),
        _ => unreachable!("the builder refuses this type for it"),
    }
}

impl Run<'_> {
    /// Returns the chain of an elementwise instruction.
    pub(super) fn chain(&self, id: Id) -> Result<Chain> {
        let instruction = self.instruction(id);
        let fusion = &self.program.fusion;
        let anchor = fusion.anchors[fusion.roots[id]].map(|anchor| self.instruction(anchor));
        let operand = |number: usize| self.in_chain(instruction.operands[number], anchor);
        Ok(match instruction.op {
            Op::Unary(function) => operand(0)?.unary(function),
            Op::Binary(function) => operand(0)?.binary(function, operand(1)?),
            Op::Select => operand(0)?.select(operand(1)?, operand(2)?),
            _ => operand(0)?.cast(instruction.data_type),
        })
    }

    /// Returns the result of `id` as an operand in a chain, which may be the epilogue of `anchor`.
    fn in_chain(&self, id: Id, anchor: Option<&Instruction>) -> Result<Chain> {
        if let Register::Chain(chain) = &self.registers[id] {
            return Ok(Chain::clone(chain));
        }
        if let Some(constant) = self.instruction(id).constant() {
            if let Some(scalar) = constant.as_float() {
                return Ok(Chain::Floats(IntoExpr::<f32>::into_expr(scalar)));
            }
            if let Some(scalar) = constant.as_device_integer() {
                return Ok(Chain::Integers(scalar?.into_expr()));
            }
        }
        let tensor = self.tensor(id)?;
        Ok(match anchor {
            Some(anchor) => Chain::of_tensor(&self.as_kernel_sees(tensor, anchor)?),
            None => Chain::of_tensor(tensor),
        })
    }

    pub(super) fn reduction(&self, instruction: &Instruction) -> Result<DeviceTensor> {
        let operand = instruction.operands[0];
        let chain = match &self.registers[operand] {
            Register::Chain(chain) => Chain::clone(chain),
            _ => Chain::of_tensor(self.tensor(operand)?),
        };
        match (chain, &instruction.op) {
            (
                Chain::Floats(values),
                Op::Reduce {
                    reduction: Reduction::Mean,
                    axes,
                },
            ) => Ok(reduction::mean(values, Keep(&axes[..]))?.into()),
            (Chain::Floats(values), op) => reduce(op, values),
            (Chain::Integers(values), op) => reduce(op, values),
        }
    }
}

fn reduce<T: crate::Stored>(op: &Op, values: Expr<T>) -> Result<DeviceTensor> {
    let (kind, axes) = match op {
        &Op::Scan {
            reduction: Reduction::Sum,
            axis,
        } => return Ok(scan::cumsum(values, axis)?.into()),
        &Op::Scan { axis, .. } => return Ok(scan::cumprod(values, axis)?.into()),
        Op::Reduce { reduction, axes } => (reduction, Keep(&axes[..])),
        _ => unreachable!("{op:?} is no reduction"),
    };
    match kind {
        Reduction::Sum => Ok(reduction::sum(values, axes)?.into()),
        Reduction::Product => Ok(reduction::prod(values, axes)?.into()),
        Reduction::Min => Ok(reduction::min(values, axes)?.into()),
        Reduction::Max => Ok(reduction::max(values, axes)?.into()),
        Reduction::ArgMin => signed(&reduction::argmin(values, axes)?),
        Reduction::ArgMax => signed(&reduction::argmax(values, axes)?),
        Reduction::Mean => unreachable!("the builder writes out a mean of integers"),
    }
}

/// Returns the library's indices as the integers of a model.
pub fn signed(indices: &Tensor<u32>) -> Result<DeviceTensor> {
    Ok(indices.cast::<i32>().eval()?.into())
}
