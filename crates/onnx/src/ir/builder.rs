//! The list of instructions that is being made, and the handle to one of them.

use super::{Id, Instruction, Op};
use crate::Result;
use crate::data::{Constant, DataType, MAX_HOST_ELEMENTS, Numbers, Shape, shape};
use crate::error::ensure;
use elsa::FrozenVec;
use std::cell::Cell;
use std::sync::Arc;

/// A recurrent layer is unrolled, so a program can be far longer than its model.
const MAX_INSTRUCTIONS: usize = 1 << 20;
/// All that the host computes stays until the program is made.
const MAX_FOLDED_ELEMENTS: usize = 1 << 28;
/// The size of the least `i32`, which bounds every integer on the device.
pub(super) const DEVICE_MAGNITUDE: f64 = -(i32::MIN as f64);

pub struct Builder {
    instructions: FrozenVec<Box<Instruction>>,
    /// The position of the node that is being lowered.
    pub node: Cell<usize>,
    /// The host computes no tensor of more elements than this.
    pub(super) folding_limit: Cell<usize>,
    /// The elements of all that it has computed.
    folded_elements: Cell<usize>,
}

/// The result of an instruction. Its methods add the instructions that use it.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub builder: &'a Builder,
    pub id: Id,
    pub instruction: &'a Instruction,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            instructions: FrozenVec::new(),
            node: Cell::new(0),
            folding_limit: Cell::new(MAX_HOST_ELEMENTS),
            folded_elements: Cell::new(0),
        }
    }
}

impl Builder {
    pub fn term(&self, id: Id) -> Term<'_> {
        Term {
            builder: self,
            id,
            instruction: &self.instructions[id],
        }
    }

    pub fn finish(self) -> Vec<Instruction> {
        let boxes = self.instructions.into_vec();
        boxes.into_iter().map(|boxed| *boxed).collect()
    }

    /// Adds an instruction whose integers may be any that the device holds.
    pub fn push(
        &self,
        op: Op,
        operands: &[Term<'_>],
        data_type: DataType,
        shape: &[usize],
    ) -> Result<Term<'_>> {
        let magnitude = if data_type == DataType::Bool {
            1.0
        } else {
            DEVICE_MAGNITUDE
        };
        self.push_bounded(op, operands, data_type, shape, magnitude)
    }

    pub(super) fn push_bounded(
        &self,
        op: Op,
        operands: &[Term<'_>],
        data_type: DataType,
        shape: &[usize],
        magnitude: f64,
    ) -> Result<Term<'_>> {
        if shape::checked_len(shape)? == 0 && !matches!(op, Op::Constant(_)) {
            let nothing = if data_type.is_float() {
                Numbers::Floats(Vec::new())
            } else {
                Numbers::Integers(Vec::new())
            };
            return self.numbers(data_type, shape, nothing);
        }
        let id = self.instructions.len();
        ensure!(
            id < MAX_INSTRUCTIONS,
            TooLarge,
            "for these shapes the model is past the limit of {MAX_INSTRUCTIONS} primitive operations"
        );
        self.instructions.push(Box::new(Instruction {
            op,
            operands: operands.iter().map(|operand| operand.id).collect(),
            data_type,
            shape: Shape::from_slice(shape),
            magnitude: magnitude.min(DEVICE_MAGNITUDE),
            node: self.node.get(),
        }));
        Ok(self.term(id))
    }

    pub fn constant(&self, constant: &Arc<Constant>) -> Result<Term<'_>> {
        let magnitude = match &constant.numbers {
            Numbers::Integers(values) => values.iter().map(|value| value.unsigned_abs()).max(),
            Numbers::Floats(_) => None,
        };
        let op = Op::Constant(constant.clone());
        self.push_bounded(
            op,
            &[],
            constant.data_type,
            &constant.shape,
            magnitude.unwrap_or(0) as f64,
        )
    }

    pub fn numbers(
        &self,
        data_type: DataType,
        shape: &[usize],
        numbers: Numbers,
    ) -> Result<Term<'_>> {
        self.folded_elements
            .update(|count| count + shape.iter().product::<usize>());
        ensure!(
            self.folded_elements.get() <= MAX_FOLDED_ELEMENTS,
            TooLarge,
            "for these shapes the model is past the limit of {MAX_FOLDED_ELEMENTS} numbers that the host computes"
        );
        self.constant(&Arc::new(Constant::new(data_type, shape, numbers)))
    }

    /// Returns a row of `int64`.
    pub fn integers(&self, values: Vec<i64>) -> Result<Term<'_>> {
        self.numbers(DataType::I64, &[values.len()], Numbers::Integers(values))
    }

    /// Returns a row of `float32`.
    pub fn floats(&self, values: Vec<f32>) -> Result<Term<'_>> {
        self.numbers(DataType::F32, &[values.len()], Numbers::Floats(values))
    }

    pub fn scalar(&self, data_type: DataType, value: f64) -> Result<Term<'_>> {
        let numbers = if data_type.is_float() {
            Numbers::Floats(vec![value as f32])
        } else {
            Numbers::Integers(vec![value as i64])
        };
        self.numbers(data_type, &[], numbers)
    }

    /// Returns the `int64` from 0 to before `count`.
    pub fn iota(&self, count: usize) -> Result<Term<'_>> {
        if count <= self.folding_limit.get() {
            return self.integers(Vec::from_iter(0..count as i64));
        }
        self.push_bounded(Op::Iota, &[], DataType::I64, &[count], count as f64)
    }
}

impl<'a> Term<'a> {
    pub fn op(self) -> &'a Op {
        &self.instruction.op
    }

    pub fn data_type(self) -> DataType {
        self.instruction.data_type
    }

    pub fn shape(self) -> &'a [usize] {
        &self.instruction.shape
    }

    pub fn rank(self) -> usize {
        self.shape().len()
    }

    pub fn len(self) -> usize {
        self.instruction.len()
    }

    /// Returns the number of an axis that may count from the end.
    pub fn axis(self, axis: i64) -> Result<usize> {
        shape::axis(axis, self.rank())
    }

    /// Returns its sizes, of which it must have as many as there are `names`.
    pub fn sizes<const N: usize>(self, names: [&str; N]) -> Result<[usize; N]> {
        ensure!(
            self.rank() == N,
            Invalid,
            "it needs a tensor of shape [{}], not {:?}",
            names.join(", "),
            self.shape()
        );
        Ok(std::array::from_fn(|axis| self.shape()[axis]))
    }

    pub fn require_float(self) -> Result<Self> {
        ensure!(
            self.data_type().is_float(),
            Invalid,
            "it needs floats, not {}",
            self.data_type()
        );
        Ok(self)
    }

    pub fn require_integer(self) -> Result<Self> {
        ensure!(
            self.data_type().is_integer(),
            Invalid,
            "it needs integers, not {}",
            self.data_type()
        );
        Ok(self)
    }

    pub fn require_type(self, data_type: DataType) -> Result<Self> {
        ensure!(
            self.data_type() == data_type,
            Invalid,
            "an operand is of {}, where {data_type} is needed",
            self.data_type()
        );
        Ok(self)
    }

    pub fn require_shape(self, what: &str, shape: &[usize]) -> Result<Self> {
        ensure!(
            self.shape() == shape,
            Invalid,
            "{what} must have the shape {shape:?}, not {:?}",
            self.shape()
        );
        Ok(self)
    }

    /// Returns a scalar of its type.
    pub fn scalar(self, value: f64) -> Result<Self> {
        self.builder.scalar(self.data_type(), value)
    }

    pub(super) fn operand(self, number: usize) -> Self {
        self.builder.term(self.instruction.operands[number])
    }

    pub(super) fn magnitude(self) -> f64 {
        self.instruction.magnitude
    }

    /// Returns its elements, if the host has them and may compute a result of `shape` from them.
    pub(super) fn foldable(self, shape: &[usize]) -> Option<&'a Numbers> {
        let constant = self.instruction.constant()?;
        let len = shape::checked_len(shape).ok()?;
        (len.max(self.len()) <= self.builder.folding_limit.get()).then_some(&constant.numbers)
    }

    /// Adds an instruction whose elements are some of those of this one, its first operand.
    pub(super) fn moved(self, op: Op, operands: &[Self], shape: &[usize]) -> Result<Self> {
        self.builder
            .push_bounded(op, operands, self.data_type(), shape, self.magnitude())
    }
}
