//! Elements picked by their indices.

use crate::{Element, Result, Tensor, shaders};
use wgsure_plan::{
    Axis, Block, ElementType, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc,
    typed,
};
use wgsure_runtime::internal::execute;

const INDICES: Axis = Axis::parallel("indices");
/// A piece moves those of the values that it holds, and leaves the other outputs as they are.
const VALUES: Axis = Axis::reduced("values");

/// Returns the elements of `values`, viewed as one row, at `indices`, bit for bit and in the shape
/// of `indices`.
///
/// An index out of range is an [`Error::Element`](crate::Error::Element) when the result, or
/// anything computed from it, is read.
///
/// ```
/// use wgsure::elementwise::take;
///
/// let gpu = wgsure::Gpu::new()?;
/// let values = gpu.tensor(&[0.1f64, 0.2, 0.3], [3])?;
/// assert_eq!(take(&values, &gpu.tensor(&[2, 0], [2])?)?.to_vec()?, [0.3, 0.1]);
///
/// let error = take(&values, &gpu.tensor(&[2, 3], [2])?)?.to_vec().unwrap_err();
/// assert!(matches!(error, wgsure::Error::Element { position: 1, .. }));
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn take<T: Element>(values: &Tensor<T>, indices: &Tensor<u32>) -> Result<Tensor<T>> {
    let inputs = [values.into(), indices.into()];
    execute(values.gpu(), &TakeOp::default(), inputs, &Scalars::new())
}

/// Another name for [`take`].
pub fn gather<T: Element>(values: &Tensor<T>, indices: &Tensor<u32>) -> Result<Tensor<T>> {
    take(values, indices)
}

/// Its inputs are the values, of any type, and the indices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TakeOp {
    /// The number of values before those that a piece holds.
    values_before: usize,
    /// The number of values after them.
    values_after: usize,
}

impl Op for TakeOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let element = inputs.first().map_or(ElementType::F32, TensorDesc::element);
        let [_, indices] = typed(inputs, [element, ElementType::U32])?;
        Ok(vec![TensorDesc::dense(element, indices.shape())?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Ok(Split::new()
            .axis(VALUES, inputs[0].len())
            .axis(INDICES, inputs[1].len())
            .input(Operand::packed(inputs[0].flattened()?).along(0, VALUES))
            .input(Operand::packed(inputs[1].flattened()?).along(0, INDICES))
            .output(Operand::packed(outputs[0].flattened()?).along(0, INDICES)))
    }

    fn for_block(&self, inputs: &[TensorDesc], block: &Block) -> Self {
        let held = block.range(VALUES);
        Self {
            values_before: held.start,
            values_after: inputs[0].len() - held.end,
        }
    }

    fn plan(&self, inputs: &[TensorDesc], _: &[TensorDesc], _: &Profile, _: &()) -> Result<Plan> {
        let values = &inputs[0];
        let indices = &inputs[1];
        let step = if values.element() == ElementType::F16 {
            let words = indices.len().div_ceil(2);
            shaders::step("elementwise/take_f16.wgsl", Grid::line_of(words))
        } else {
            shaders::step("elementwise/take.wgsl", Grid::line_of(indices.len()))
                .constant("WORDS", values.element().bytes() as usize / 4)
        };
        let step = step
            .size(
                "value_count",
                self.values_before + values.len() + self.values_after,
            )
            .word("first_value", self.values_before as u32)
            .size("window", values.len())
            .size("index_count", indices.len())
            .bind("values", Slot::Input(0))
            .bind("indices", Slot::Input(1))
            .bind("output", Slot::Output(0))
            .bind("first_failure", Slot::Status);
        Ok(Plan::from(step).reporting("an index of `gather` is out of range"))
    }
}
