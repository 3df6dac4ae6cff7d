//! Counts of values.

use super::scatter_add;
use crate::lines::{THREADS, widened, with_keys};
use crate::{Error, Number, Result, Tensor, shaders};
use std::ops::RangeInclusive;
use wgsure_plan::ElementType::{I32, U32};
use wgsure_plan::{
    Axis, Block, ElementType, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc,
};
use wgsure_runtime::internal::{AnyTensor, execute};

const VALUES: Axis = Axis::reduced("values");
const MAX_BINS: usize = 1 << 24;
/// The values of one invocation, which are enough to pay for clearing and adding up local counts.
const ITEMS: usize = 64;
const LOCAL_BINS: usize = 2_048;

/// Counts all of `values` in `bins` equal bins that cover `range`. As in NumPy, a bin holds its
/// lower edge, and the last its upper one too. Values outside the range, and NaNs, count nowhere.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[0.0f32, 0.2, 0.5, 1.0, 7.0], [5])?;
/// assert_eq!(wgsure::array::histogram(&x, 2, 0.0..=1.0)?.to_vec()?, [2, 2]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn histogram<T: Number>(
    values: &Tensor<T>,
    bins: usize,
    range: RangeInclusive<T>,
) -> Result<Tensor<u32>> {
    let low: f64 = (*range.start()).into();
    let high: f64 = (*range.end()).into();
    if !(1..=MAX_BINS).contains(&bins) || !(high - low).is_finite() || low > high {
        return Err(Error::Argument(format!(
            "a histogram needs 1 to {MAX_BINS} bins over a finite, rising range, not {bins} from {low} to {high}"
        )));
    }
    // NumPy widens a range of one value in the same way.
    let margin = if low == high { 0.5 } else { 0.0 };
    let gpu = values.gpu();
    let edges = (0..bins)
        .map(|bin| low - margin + (high - low + 2.0 * margin) * bin as f64 / bins as f64)
        .chain([high]);
    let shape = [bins + 1];
    let edges: AnyTensor = match ElementType::of::<T>() {
        I32 => gpu
            .tensor(&Vec::from_iter(edges.map(|edge| edge.ceil() as i32)), shape)?
            .into(),
        U32 => gpu
            .tensor(&Vec::from_iter(edges.map(|edge| edge.ceil() as u32)), shape)?
            .into(),
        _ => gpu
            .tensor(&Vec::from_iter(edges.map(|edge| edge as f32)), shape)?
            .into(),
    };
    let values = widened(values)?;
    execute(
        gpu,
        &HistogramOp::default(),
        [(&values).into(), (&edges).into()],
        &Scalars::new(),
    )
}

/// Counts how often each index from 0 to `length - 1` occurs among all of `indices`.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let labels = gpu.tensor(&[2u32, 0, 2], [3])?;
/// assert_eq!(wgsure::array::bincount(&labels, 4)?.to_vec()?, [1, 0, 2, 0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn bincount(indices: &Tensor<u32>, length: usize) -> Result<Tensor<u32>> {
    let gpu = indices.gpu();
    scatter_add(
        &gpu.zeros([length])?,
        &indices.flatten()?,
        &gpu.full(1, [])?,
        0,
    )
}

/// Its inputs are the values and the rising edges of the bins, which have one type of four bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HistogramOp {
    /// Whether an earlier piece has counted some of the values.
    resumes: bool,
}

impl Op for HistogramOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        Ok(vec![TensorDesc::dense(U32, &[inputs[1].len() - 1])?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Ok(Split::new()
            .axis(VALUES, inputs[0].len())
            .input(Operand::packed(inputs[0].flattened()?).along(0, VALUES))
            .input(Operand::packed(inputs[1].clone()))
            .output(Operand::packed(outputs[0].clone())))
    }

    fn for_block(&self, _: &[TensorDesc], block: &Block) -> Self {
        Self {
            resumes: block.resumes(),
        }
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        _: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let count = inputs[0].len();
        let bins = outputs[0].len();
        let mut plan = Plan::new();
        if !self.resumes {
            plan.steps.push(shaders::clear(Slot::Output(0), bins));
        }
        let grid = Grid::Workgroups([count.div_ceil(THREADS * ITEMS), 1, 1]);
        let step = with_keys(
            shaders::step("array/histogram.wgsl", grid),
            inputs[0].element(),
        )
        .constant("THREADS", THREADS)
        .constant("ITEMS", ITEMS)
        .constant("LOCAL_BINS", LOCAL_BINS)
        .size("count", count)
        .size("bins", bins)
        .size("span", bins.next_power_of_two())
        .bind("values", Slot::Input(0))
        .bind("edges", Slot::Input(1))
        .bind("counts", Slot::Output(0));
        plan.steps.push(step);
        Ok(plan)
    }
}
