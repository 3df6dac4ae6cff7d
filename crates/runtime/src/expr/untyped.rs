//! An expression whose element type is known only at run time: a chain, with the tensors and the
//! scalars that it reads.

use crate::exec::View;
use crate::gpu::Gpu;
use crate::tensor::AnyTensor;
use crate::{Error, Result};
use std::sync::atomic::{AtomicU64, Ordering};
use wgsure_plan::{
    Chain, ElementType, Function, MapOp, Node, Scalars, TensorDesc, broadcast_shapes,
};

/// A chain with its operands. It always fits one dispatch.
#[derive(Clone, Debug, Default)]
pub struct AnyExpr {
    chain: Chain,
    inputs: Vec<Input>,
    scalars: Vec<Scalar>,
    shape: Vec<usize>,
}

#[derive(Clone, Debug)]
struct Input {
    tensor: AnyTensor,
    /// The writes that its memory had seen when the expression took it.
    write_count: u64,
}

/// Scalars are told apart by where they entered an expression and never by their values, so that
/// a new value gives the same chain.
#[derive(Clone, Copy, Debug)]
struct Scalar {
    id: u64,
    bits: u32,
}

/// Returns the position of `item` in `list`, to which it is added unless it is there.
fn position_in<T: Clone>(list: &mut Vec<T>, item: &T, is_same: impl Fn(&T) -> bool) -> usize {
    list.iter().position(is_same).unwrap_or_else(|| {
        list.push(item.clone());
        list.len() - 1
    })
}

impl AnyExpr {
    /// Returns the expression that reads `tensor`.
    pub fn of_tensor(tensor: &AnyTensor) -> Self {
        Self {
            chain: Chain::of_input(tensor.desc().element()),
            inputs: vec![Input {
                tensor: tensor.clone(),
                write_count: tensor.write_count(),
            }],
            scalars: Vec::new(),
            shape: tensor.desc().shape().into(),
        }
    }

    pub(super) fn of_scalar(bits: u32, value_type: ElementType) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let mut expr = Self::default();
        expr.chain.add(Node::Scalar(0), value_type);
        expr.scalars.push(Scalar { id, bits });
        expr
    }

    /// Returns the value that a kernel hands to the chain.
    pub(super) fn of_given(value_type: ElementType) -> Self {
        let mut expr = Self::default();
        expr.chain.add(Node::Given, value_type);
        expr
    }

    /// Returns `function` of `operands`. If that is more than one dispatch can take, the longest
    /// operands are evaluated first.
    pub fn apply(function: Function, mut operands: Vec<Self>) -> Result<Self> {
        loop {
            let applied = Self::joined(function, &operands)?;
            if applied.fits_one_dispatch() {
                return Ok(applied);
            }
            let can_shrink = |operand: &&mut Self| {
                !operand.chain.is_copy()
                    && !operand.chain.uses_given()
                    && !operand.inputs.is_empty()
            };
            let candidates = operands.iter_mut().filter(can_shrink);
            let Some(longest) = candidates.max_by_key(|operand| operand.chain.nodes().len()) else {
                return Err(Error::TooLarge(format!(
                    "an epilogue has at most {} tensors, {} scalars and {} steps; do the rest afterwards",
                    Chain::MAX_INPUTS,
                    Chain::MAX_SCALARS,
                    Chain::MAX_NODES
                )));
            };
            *longest = Self::of_tensor(&longest.evaluate(longest.chain.result_type())?);
        }
    }

    fn joined(function: Function, operands: &[Self]) -> Result<Self> {
        let mut joined = Self::default();
        let mut results = Vec::new();
        for operand in operands {
            joined.shape = broadcast_shapes(&joined.shape, &operand.shape)?;
            let inputs = Vec::from_iter(operand.inputs.iter().map(|input| {
                position_in(&mut joined.inputs, input, |known| {
                    known.tensor.is_same_as(&input.tensor) && known.write_count == input.write_count
                })
            }));
            let scalars = Vec::from_iter(operand.scalars.iter().map(|scalar| {
                position_in(&mut joined.scalars, scalar, |known| known.id == scalar.id)
            }));
            results.push(joined.chain.append(&operand.chain, &inputs, &scalars));
        }
        joined.chain.apply(function, &results);
        Ok(joined)
    }

    fn fits_one_dispatch(&self) -> bool {
        self.inputs.len() <= Chain::MAX_INPUTS
            && self.scalars.len() <= Chain::MAX_SCALARS
            && self.chain.nodes().len() <= Chain::MAX_NODES
    }

    /// Returns the arithmetic.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// Returns the shape that its tensors broadcast to.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Returns the scalars of a call that runs it.
    pub fn scalars(&self) -> Scalars {
        Chain::scalars(self.scalars.iter().map(|scalar| scalar.bits))
    }

    /// Returns the device of its tensors. It fails unless the expression has a value by itself.
    pub fn gpu(&self) -> Result<&Gpu> {
        self.require_no_placeholder()?;
        match self.inputs.first() {
            Some(input) => Ok(input.tensor.gpu()),
            None => Err(Error::Argument(
                "an expression of scalars alone has no device; use a tensor in it, or `Gpu::full`"
                    .into(),
            )),
        }
    }

    fn require_no_placeholder(&self) -> Result<()> {
        if !self.chain.uses_given() {
            return Ok(());
        }
        Err(Error::Argument(
            "`Expr::output()` has a value only in the epilogue of a matmul or a convolution".into(),
        ))
    }

    /// Returns its tensors, each broadcast to `shape`. It fails if one no longer holds what it held
    /// when the expression took it.
    pub fn inputs(&self, shape: &[usize]) -> Result<Vec<AnyTensor>> {
        let mut tensors = Vec::new();
        for Input {
            tensor,
            write_count,
        } in &self.inputs
        {
            if tensor.write_count() != *write_count {
                return Err(Error::Argument(format!(
                    "the memory of a {tensor:?} was written after an expression took it; call `eval` \
                     before the write, or build the expression after it"
                )));
            }
            tensors.push(tensor.viewed(tensor.desc().broadcast_to(shape)?));
        }
        Ok(tensors)
    }

    /// Returns the same arithmetic with `tensor` in place of the value that a kernel would hand it.
    pub fn applied_to(&self, tensor: &AnyTensor) -> Result<Self> {
        let mut values: Vec<Self> = Vec::new();
        for (node, value_type) in self.chain.nodes() {
            let mut value = Self::default();
            match node {
                Node::Given => value = Self::of_tensor(tensor),
                &Node::Input(number) => {
                    value = Self::of_tensor(&self.inputs[number].tensor);
                    value.inputs[0].write_count = self.inputs[number].write_count;
                }
                &Node::Scalar(number) => {
                    value.chain.add(Node::Scalar(0), *value_type);
                    value.scalars.push(self.scalars[number]);
                }
                Node::Apply(function, operands) => {
                    let operands = operands.iter().map(|&operand| values[operand].clone());
                    value = Self::apply(*function, operands.collect())?;
                }
            }
            values.push(value);
        }
        Ok(values.swap_remove(values.len() - 1))
    }

    /// Returns its values in a new tensor of `element`.
    pub fn evaluate(&self, element: ElementType) -> Result<AnyTensor> {
        let output =
            AnyTensor::uninitialized(self.gpu()?, TensorDesc::dense(element, &self.shape)?)?;
        self.record_into(&output)?;
        Ok(output)
    }

    /// Writes its values, broadcast, to `target`.
    pub fn assign_to(&self, target: &AnyTensor) -> Result<()> {
        self.require_no_placeholder()?;
        target.require_writable()?;
        // As in NumPy, the value may have more axes than the target, if their sizes are 1.
        let mut shape = vec![1; self.shape.len().saturating_sub(target.desc().shape().len())];
        shape.extend(target.desc().shape());
        let target = &target.viewed(target.desc().reshaped(&shape)?);
        // This names the shape of the whole expression, where the shapes do not fit.
        TensorDesc::dense(target.desc().element(), &self.shape)?.broadcast_to(&shape)?;
        if self
            .inputs
            .iter()
            .any(|input| input.tensor.overlaps(target))
        {
            return target.copy_from(&self.evaluate(target.desc().element())?);
        }
        self.record_into(target)
    }

    /// Records the one dispatch. `target` must overlap no input.
    pub(super) fn record_into(&self, target: &AnyTensor) -> Result<()> {
        let inputs = self.inputs(target.desc().shape())?;
        let views = Vec::from_iter(inputs.iter().map(View::from));
        let op = MapOp::new(self.chain.clone(), target.desc().clone());
        target.write_with(&op, &views, &self.scalars())
    }
}
