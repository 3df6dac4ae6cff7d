//! An expression as the operands of a reduction or a scan.

use crate::{Element, Expr, Gpu, Result, Tensor};
use std::ops::Range;
use wgsure_plan::{Chain, ElementType, Op, Scalars, TensorDesc};
use wgsure_runtime::internal::{
    AnyExpr, AnyTensor, View, execute_all, profile, untyped, untyped_expr,
};

/// A chain with its scalars, and its tensors broadcast to one shape.
#[derive(Clone)]
pub struct Operands {
    pub chain: Chain,
    tensors: Vec<AnyTensor>,
    scalars: Scalars,
}

impl Operands {
    /// Takes the operands of `expr`. It is evaluated first if it has more than `most_tensors`.
    pub fn new<T>(expr: &Expr<T>, most_tensors: usize) -> Result<Self> {
        let expr = untyped_expr(expr)?;
        expr.gpu()?;
        let mut operands = Self::of(expr)?;
        if operands.tensors.len() > most_tensors {
            operands = Self::of(&AnyExpr::of_tensor(
                &expr.evaluate(expr.chain().result_type())?,
            ))?;
        }
        Ok(operands)
    }

    fn of(expr: &AnyExpr) -> Result<Self> {
        Ok(Self {
            chain: expr.chain().clone(),
            tensors: expr.inputs(expr.shape())?,
            scalars: expr.scalars(),
        })
    }

    pub fn gpu(&self) -> &Gpu {
        self.tensors[0].gpu()
    }

    pub fn shape(&self) -> &[usize] {
        self.tensors[0].desc().shape()
    }

    pub fn descs(&self) -> impl Iterator<Item = &TensorDesc> {
        self.tensors.iter().map(AnyTensor::desc)
    }

    /// Returns the operands with each tensor seen through `view`.
    pub fn viewed(&self, view: impl Fn(&TensorDesc) -> TensorDesc) -> Self {
        let tensors = self
            .tensors
            .iter()
            .map(|tensor| tensor.viewed(view(tensor.desc())));
        Self {
            tensors: tensors.collect(),
            ..self.clone()
        }
    }

    pub fn narrowed(&self, axis: usize, range: Range<usize>) -> Self {
        self.viewed(|desc| desc.narrowed(axis, range.clone()))
    }

    /// Tells whether a line along `axes` of `view` is too long to leave it to an operation's
    /// pieces, which never cut a line.
    pub fn needs_cut(&self, view: &TensorDesc, axes: Range<usize>) -> bool {
        /// A binding may start up to this many elements before its view.
        const LEAD: usize = 128;
        let most = profile(self.gpu()).max_binding_bytes as usize / size_of::<u32>();
        let line_span: usize = axes
            .map(|axis| (view.shape()[axis] - 1) * view.strides()[axis])
            .sum();
        view.span() + LEAD > most && line_span > most / 2
    }

    /// Records `op` on the operands, and returns its output.
    pub fn execute(&self, op: &impl Op) -> Result<AnyTensor> {
        let inputs = self.tensors.iter().map(View::from);
        Ok(execute_all(self.gpu(), op, inputs, &self.scalars)?.remove(0))
    }
}

/// Returns `tensor`, or a copy in `f32` if it holds `f16`.
pub fn widened<T: Element>(tensor: &Tensor<T>) -> Result<AnyTensor> {
    if ElementType::of::<T>() == ElementType::F16 {
        return AnyExpr::of_tensor(untyped(tensor)).evaluate(ElementType::F32);
    }
    Ok(untyped(tensor).clone())
}

/// Returns a result that was computed in 32 bits as a tensor of `T`.
pub fn finished<T: Element>(result: &AnyTensor) -> Result<Tensor<T>> {
    if result.desc().element() == ElementType::of::<T>() {
        return result.typed();
    }
    AnyExpr::of_tensor(result)
        .evaluate(ElementType::of::<T>())?
        .typed()
}
