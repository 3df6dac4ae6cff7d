//! A reduction as an operation, and how an expression is brought to it.

use crate::Result;
use crate::lines::{Combine, Lines, Operands, split_of_views};
use std::ops::Range;
use wgsure_plan::{Axis, Chain, Op, Operand, Plan, Profile, Slot, Split, TensorDesc};
use wgsure_runtime::internal::{AnyExpr, AnyTensor};

/// Its inputs are those of the chain, which have one shape and are not empty. Its output has that
/// shape without the reduced axes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ReduceOp {
    /// The values that are combined.
    pub chain: Chain,
    /// How they are combined.
    pub combine: Combine,
    /// The axes that are reduced.
    pub axes: Range<usize>,
}

impl ReduceOp {
    fn kept_axes(&self, rank: usize) -> impl Iterator<Item = usize> {
        (0..self.axes.start).chain(self.axes.end..rank)
    }

    fn axis(&self, dimension: usize) -> Axis {
        let axis = if self.axes.contains(&dimension) {
            Axis::whole("reduced")
        } else {
            Axis::parallel("kept")
        };
        axis.numbered(dimension)
    }
}

impl Op for ReduceOp {
    type Params = ();
    const TAKES_VIEWS: bool = true;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let shape = inputs[0].shape();
        let kept = Vec::from_iter(self.kept_axes(shape.len()).map(|axis| shape[axis]));
        Ok(vec![TensorDesc::dense(self.chain.result_type(), &kept)?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let shape = inputs[0].shape();
        let split = split_of_views(inputs, |dimension| self.axis(dimension));
        let mut output = Operand::packed(outputs[0].clone());
        for (dimension, kept) in self.kept_axes(shape.len()).enumerate() {
            output = output.along(dimension, self.axis(kept));
        }
        Ok(split.output(output))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        _: &[TensorDesc],
        device: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let lines = Lines::of_inputs(device, inputs, self.axes.clone(), &self.chain, self.combine);
        let mut plan = Plan::new();
        lines.reduce(&mut plan, device, Slot::Output(0));
        Ok(plan)
    }
}

/// Reduces `operands`, which are not empty, along `axes`. The result has the other axes, in order.
pub fn reduce(operands: &Operands, axes: &[usize], combine: Combine) -> Result<AnyTensor> {
    // The reduced axes are brought together, in the order of the largest tensor's memory. They go
    // before a kept axis along which that tensor has its neighbours, so that invocations read
    // those.
    let largest = operands
        .descs()
        .max_by_key(|desc| desc.span())
        .expect("there is a tensor");
    let mut order = Vec::from_iter((0..largest.shape().len()).filter(|axis| !axes.contains(axis)));
    let fastest = largest.dimensions_by_stride().pop();
    let mut first = order
        .iter()
        .position(|&axis| Some(axis) == fastest)
        .unwrap_or(order.len());
    let lies_within_lines = |kept: usize| {
        axes.iter()
            .all(|&axis| largest.strides()[axis] > largest.strides()[kept])
    };
    while (1..order.len()).contains(&first) && lies_within_lines(order[first - 1]) {
        first -= 1;
    }
    let mut reduced = axes.to_vec();
    reduced.sort_by_key(|&axis| std::cmp::Reverse(largest.strides()[axis]));
    order.splice(first..first, reduced);
    let op = ReduceOp {
        chain: operands.chain.clone(),
        combine,
        axes: first..first + axes.len(),
    };
    in_bindings(&op, &operands.viewed(|desc| desc.permuted(&order)))
}

/// Runs `op`, on halves of the lines if they are too long for a binding.
fn in_bindings(op: &ReduceOp, operands: &Operands) -> Result<AnyTensor> {
    let Some(view) = operands
        .descs()
        .find(|view| operands.needs_cut(view, op.axes.clone()))
    else {
        return operands.execute(op);
    };
    let extent = |&axis: &usize| (view.shape()[axis] - 1) * view.strides()[axis];
    let axis = op
        .axes
        .clone()
        .max_by_key(extent)
        .expect("a line that needs a cut has an axis");
    let size = view.shape()[axis];
    let mut halves = Vec::new();
    for range in [0..size / 2, size / 2..size] {
        halves.push(AnyExpr::of_tensor(&in_bindings(
            op,
            &operands.narrowed(axis, range),
        )?));
    }
    AnyExpr::apply(op.combine.function(), halves)?.evaluate(op.chain.result_type())
}
