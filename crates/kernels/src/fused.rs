//! A caller's elementwise chain as the last part of the epilogue of a product or a convolution.

use crate::reduce::{NO_CHAIN, OldOutput};
use crate::shaders::vector_file;
use crate::{Error, Expr, Float, Result, Tensor, gemm, on_f16};
use wgsure_plan::{
    Axis, Chain, ElementType, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc, Walk,
};
use wgsure_runtime::internal::{self as runtime, View, untyped, untyped_expr};

/// Its inputs are those of `op`, and then those of the chain, each with as many elements as the
/// output. It is never cut into pieces, and has no plan unless the kernels of `op` can take the
/// chain.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fused<O> {
    /// The operation whose results the chain is given.
    pub op: O,
    /// What becomes of each.
    pub chain: Chain,
    /// The number of the inputs that belong to `op`.
    pub own_inputs: usize,
}

impl<O: Op> Op for Fused<O> {
    type Params = O::Params;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        self.op.infer(&inputs[..self.own_inputs])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let (own, of_chain) = inputs.split_at(self.own_inputs);
        let axis_of = |dimension| Axis::whole("output").numbered(dimension);
        let mut split = Split::none(own, outputs);
        for (dimension, &size) in of_chain
            .iter()
            .take(1)
            .flat_map(TensorDesc::shape)
            .enumerate()
        {
            split = split.axis(axis_of(dimension), size);
        }
        let operands = of_chain
            .iter()
            .map(|input| Operand::in_place(input.clone(), axis_of));
        Ok(operands.fold(split, Split::input))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        params: &O::Params,
    ) -> Result<Plan> {
        let (own, of_chain) = inputs.split_at(self.own_inputs);
        let slots = Vec::from_iter((own.len()..inputs.len()).map(Slot::Input));
        let walk = match of_chain.first() {
            Some(input) => Walk::new(of_chain, [0, 0, input.shape().len()]),
            None => Walk::of_no_view(outputs[0].len()),
        };
        let mut plan = self
            .op
            .plan(own, outputs, device, params)?
            .taking_f16(&slots);
        for step in plan
            .steps
            .iter_mut()
            .filter(|step| step.binds(Slot::Output(0)))
        {
            let width = if step.chooses(vector_file(4)) { 4 } else { 1 };
            let can_fuse = step.chooses(NO_CHAIN)
                && step.buffer_count() + slots.len() <= device.max_storage_buffers
                && (width == 1 || walk.allows_vectors());
            if !can_fuse {
                return Err(Error::Unsupported(
                    "this kernel cannot take the chain".into(),
                ));
            }
            let chained = step.clone().choose_instead(NO_CHAIN, "reduce/chain.wgsl");
            *step = walk.attach(gemm::for_long_epilogue(chained), &self.chain, &slots, width);
        }
        Ok(plan)
    }
}

/// One call of a product or a convolution, on tensors of either type of float.
pub struct Call<'a, O> {
    pub op: O,
    pub inputs: Vec<View<'a>>,
    pub scalars: Scalars,
    pub old_output: OldOutput,
}

impl<O: Op> Call<'_, O> {
    /// Records it into `output`, and then `epilogue`: in the same kernel where that can take it,
    /// and else in a dispatch of its own. The epilogue's tensors are broadcast to `shape`, of which
    /// that of `output` is a reshape.
    pub fn record<T: Float>(
        self,
        epilogue: Option<&Expr>,
        shape: &[usize],
        output: &mut Tensor<T>,
    ) -> Result<()> {
        let Some(epilogue) = epilogue else {
            return self.record_plain(output);
        };
        let expr = untyped_expr(epilogue)?;
        let tensors = expr.inputs(shape)?;
        let fused = Call {
            op: Fused {
                op: self.op.clone(),
                chain: expr.chain().clone(),
                own_inputs: self.inputs.len(),
            },
            inputs: self
                .inputs
                .iter()
                .cloned()
                .chain(tensors.iter().map(View::in_place))
                .collect(),
            scalars: expr.scalars().and(&self.scalars),
            old_output: self.old_output,
        };
        match fused.record_plain(output) {
            Err(Error::TooLarge(_) | Error::Unsupported(_)) => {
                self.record_plain(output)?;
                apply(epilogue, shape, output)
            }
            outcome => outcome,
        }
    }

    fn record_plain<T: Float>(&self, output: &mut Tensor<T>) -> Result<()> {
        const WHAT: &str = "the output";
        let inputs = self.inputs.iter().cloned();
        if ElementType::of::<T>() == ElementType::F16 {
            let mut output = untyped(output).typed()?;
            return on_f16::execute_into(
                &self.op,
                inputs,
                &self.scalars,
                self.old_output,
                WHAT,
                &mut output,
            );
        }
        runtime::execute_into(&self.op, inputs, &self.scalars, WHAT, output)
    }
}

/// Replaces each of `results`, which are a reshape of `shape`, by what `epilogue` makes of it.
pub fn apply<T: Float>(epilogue: &Expr, shape: &[usize], results: &mut Tensor<T>) -> Result<()> {
    let values = untyped_expr(epilogue)?.applied_to(untyped(&results.reshape(shape)?))?;
    let finished = runtime::output::<T>(results.gpu(), shape)?;
    values.assign_to(untyped(&finished))?;
    results.assign(finished.reshape(results.shape())?)
}
