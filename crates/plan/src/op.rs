//! An operation as a value.

use crate::{
    Block, ElementType, Error, Params, Plan, Profile, Result, Split, TensorDesc, Trial, Tuning,
};
use std::fmt::Debug;
use std::hash::Hash;

/// The attributes of an operation, and what follows from them.
///
/// Two calls with equal attributes and equal inputs share their plans and proofs. So a value that
/// changes from call to call, such as a factor or a seed, is no attribute: it travels in
/// [`Scalars`](crate::Scalars). Every method is a pure function.
///
/// Only [`infer`](Self::infer) meets bad input. The other methods are called with inputs that it
/// has accepted, and never if every output is empty.
pub trait Op: Clone + Eq + Hash + Debug + Send + Sync + 'static {
    /// The tuning parameters. Their default leaves every choice to the plan's own rules.
    type Params: Params;

    /// Whether it takes inputs with any strides. Otherwise the runtime first copies each view whose
    /// elements are not in row-major order.
    const TAKES_VIEWS: bool = false;

    /// Validates the inputs, and describes the outputs. They are dense, unless the operation writes
    /// into a view.
    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>>;

    /// Names the axes of the work, and says which part of each operand a block of it touches.
    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split>;

    /// Returns the attributes of the piece that does `block`, if they differ from the whole's.
    /// `inputs` are the whole's.
    #[must_use]
    fn for_block(&self, _inputs: &[TensorDesc], _block: &Block) -> Self {
        self.clone()
    }

    /// Chooses the kernels for one piece, and sizes their launches. The operands are that piece's
    /// parts of the views that [`split`](Self::split) gave, as their bindings see them.
    ///
    /// The steps must write every element of every output.
    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        params: &Self::Params,
    ) -> Result<Plan>;

    /// Lists the parameters, besides the default, that are worth trying for one piece. One that
    /// does not suit the shape may give the default's plan.
    fn candidates(
        &self,
        _inputs: &[TensorDesc],
        _outputs: &[TensorDesc],
        _device: &Profile,
    ) -> Vec<Self::Params> {
        Vec::new()
    }

    /// Says how the autotuner can tell that a candidate is right. With `None` it tries none.
    fn trial(&self, _inputs: &[TensorDesc], _outputs: &[TensorDesc]) -> Option<Trial> {
        None
    }
}

/// One piece of an operation, with its operands as their bindings see them. It is all that a plan
/// depends on, besides the device and the tuning.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Task<O> {
    /// The attributes of the piece.
    pub op: O,
    /// The piece's part of each input.
    pub inputs: Vec<TensorDesc>,
    /// The piece's part of each output.
    pub outputs: Vec<TensorDesc>,
}

impl<O: Op> Task<O> {
    /// Plans the piece with `tuning`.
    pub fn plan(&self, device: &Profile, tuning: &Tuning<O::Params>) -> Result<Plan> {
        let mut plan = self
            .op
            .plan(&self.inputs, &self.outputs, device, &tuning.params)?;
        for step in &mut plan.steps {
            step.variant.kept_guards = tuning.kept_guards;
        }
        Ok(plan)
    }
}

/// Fails unless there is one operand of each of `types`, in that order.
pub fn require_types(operands: &[TensorDesc], types: &[ElementType]) -> Result<()> {
    if operands
        .iter()
        .map(TensorDesc::element)
        .eq(types.iter().copied())
    {
        return Ok(());
    }
    let names: Vec<String> = types.iter().map(ElementType::to_string).collect();
    Err(Error::Argument(format!(
        "the operation takes tensors of [{}], not {operands:?}",
        names.join(", ")
    )))
}

/// Returns the operands as an array, or fails as [`require_types`] does.
pub fn typed<const N: usize>(
    operands: &[TensorDesc],
    types: [ElementType; N],
) -> Result<&[TensorDesc; N]> {
    require_types(operands, &types)?;
    Ok(operands
        .try_into()
        .expect("there is one operand for each type"))
}
