//! Both sides of the normal equations in one pass.

use super::matmul::sizes::{Factor, Sizes};
use super::matmul::thin::{self, LEAST_ROWS, MAX_COLUMNS, ThinParams};
use super::matmul_tn;
use crate::reduce::{Epilogue, OldOutput};
use crate::{Error, Result, Tensor};
use wgsure_plan::ElementType::F32;
use wgsure_plan::{Axis, Block, Op, Operand, Plan, Profile, Scalars, Split, TensorDesc, typed};
use wgsure_runtime::internal::{desc, execute_all};

const ROWS: Axis = Axis::reduced("rows");

/// Returns `XᵀX` and `Xᵀy`. With up to 64 columns, one pass over `x` gives both.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[1.0, 0.0, 1.0, 1.0, 1.0, 2.0], [3, 2])?;
/// let (xtx, xty) = wgsure::linalg::normal_equations(&x, &gpu.tensor(&[1.0, 3.0, 5.0], [3])?)?;
/// assert_eq!((xtx.to_vec()?, xty.to_vec()?), (vec![3.0, 3.0, 3.0, 5.0], vec![9.0, 13.0]));
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn normal_equations(x: &Tensor, y: &Tensor) -> Result<(Tensor, Tensor)> {
    let [rows, columns] = regression_sizes(desc(x), desc(y))?;
    if rows < LEAST_ROWS || columns > MAX_COLUMNS {
        return Ok((matmul_tn(x, x)?, matmul_tn(x, y)?));
    }
    let outputs = execute_all(
        x.gpu(),
        &NormalEquationsOp::default(),
        [x.into(), y.into()],
        &Scalars::new(),
    )?;
    Ok((outputs[0].typed()?, outputs[1].typed()?))
}

fn regression_sizes(x: &TensorDesc, y: &TensorDesc) -> Result<[usize; 2]> {
    let [rows, columns] = x.sizes("x", ["rows", "columns"])?;
    y.require_shape("y", &[rows])?;
    Ok([rows, columns])
}

/// Its inputs are `X` and `y`, and its outputs are `XᵀX` and `Xᵀy`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NormalEquationsOp {
    /// Whether a piece adds to the sums of the rows before it.
    resumes: bool,
}

impl Op for NormalEquationsOp {
    type Params = ThinParams;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [x, y] = typed(inputs, [F32, F32])?;
        let [rows, columns] = regression_sizes(x, y)?;
        if rows == 0 || columns > MAX_COLUMNS {
            return Err(Error::Shape(format!(
                "one pass takes at least a row and at most {MAX_COLUMNS} columns, not {:?}",
                x.shape()
            )));
        }
        Ok(vec![
            TensorDesc::dense(F32, &[columns, columns])?,
            TensorDesc::dense(F32, &[columns])?,
        ])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Ok(Split::new()
            .axis(ROWS, inputs[1].len())
            .input(Operand::packed(inputs[0].clone()).along(0, ROWS))
            .input(Operand::packed(inputs[1].clone()).along(0, ROWS))
            .output(Operand::packed(outputs[0].clone()))
            .output(Operand::packed(outputs[1].clone())))
    }

    fn for_block(&self, _: &[TensorDesc], block: &Block) -> Self {
        let resumes = block.resumes();
        Self { resumes }
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        _: &[TensorDesc],
        device: &Profile,
        params: &ThinParams,
    ) -> Result<Plan> {
        let x = Factor::new(inputs[0].shape(), false);
        let sizes = Sizes::new(x, x, true);
        let mut epilogue = Epilogue::default();
        if self.resumes {
            epilogue.old_output = OldOutput::PartialSum;
        }
        Ok(thin::plan(
            device,
            params,
            &sizes,
            &epilogue,
            thin::Operands::MatrixAndVector,
        ))
    }
}
