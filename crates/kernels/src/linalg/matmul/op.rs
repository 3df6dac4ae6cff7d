//! The matrix product as an operation, and which kernel runs it.

use super::sizes::{Factor, Sizes};
use super::{ThinParams, thin};
use crate::gemm::GemmParams;
use crate::linalg::gemv::{GemvParams, Layout, kernels as gemv};
use crate::matrix_units::{MatrixUnitParams, PackedGemm, RightOperand};
use crate::reduce::{Bias, Epilogue, OldOutput, element_on};
use crate::{Error, Precision, Result};
use wgsure_plan::ElementType::{F16, F32};
use wgsure_plan::{
    Axis, Block, Op, Operand, Plan, Profile, Slot, Split, TensorDesc, Trial, require_types,
};

const BATCH: Axis = Axis::parallel("batch");
const ROWS: Axis = Axis::parallel("rows");
const COLUMNS: Axis = Axis::parallel("columns");
const K: Axis = Axis::reduced("k");

/// Its inputs are `A`, `B` and, if there is a third, the bias. Its scalars are `alpha` and `beta`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MatmulOp {
    /// Whether the product is with the transpose of `A`.
    pub transpose_a: bool,
    /// Whether it is with the transpose of `B`.
    pub transpose_b: bool,
    /// Whether `A` and `B` hold the same values, so that half of `AᵀA` follows from the other half.
    pub is_gram: bool,
    /// The arithmetic that the caller allows.
    pub precision: Precision,
    /// What becomes of the values that the output held before.
    pub old_output: OldOutput,
}

/// The tuning parameters of each kernel that may run a matrix product.
#[derive(Clone, Copy, Debug, Default)]
pub struct MatmulParams {
    /// The parameters of the kernels of `gemm/`.
    pub gemm: GemmParams,
    /// The parameters for a result of one row or column.
    pub gemv: GemvParams,
    /// The parameters of the tall, thin product.
    pub thin: ThinParams,
    /// The parameters of the product on matrix units.
    pub matrix_units: MatrixUnitParams,
}

impl MatmulOp {
    /// Reads the sizes from operands that `infer` has accepted.
    fn sizes(&self, inputs: &[TensorDesc]) -> Sizes {
        let left = Factor::new(inputs[0].shape(), !self.transpose_a);
        let right = Factor::new(inputs[1].shape(), self.transpose_b);
        Sizes::new(left, right, self.is_gram)
    }

    fn epilogue(&self, inputs: &[TensorDesc]) -> Epilogue {
        let mut epilogue = Epilogue {
            has_alpha: true,
            old_output: self.old_output,
            ..Epilogue::default()
        };
        if let Some(bias) = inputs.get(2)
            && self.old_output != OldOutput::PartialSum
        {
            epilogue.bias = Some(Bias {
                slot: Slot::Input(2),
                run: 1,
                count: bias.len(),
            });
        }
        epilogue
    }

    /// Returns the same work as a matrix times a vector, if the result is one row or one column.
    fn as_gemv(&self, inputs: &[TensorDesc], device: &Profile) -> Option<gemv::Product> {
        let sizes = self.sizes(inputs);
        // A column has one bias for all its outputs, and those kernels take one for each.
        let is_column = sizes.columns == 1 && inputs.len() == 2;
        if sizes.matrices > 1 || !(is_column || sizes.rows == 1) {
            return None;
        }
        let matrix = if is_column { 0 } else { 1 };
        Some(gemv::Product {
            matrix: Slot::Input(matrix),
            vector: Slot::Input(1 - matrix),
            element: element_on(device, &inputs[0]),
            layout: Layout::of(&inputs[matrix]),
            is_transposed: if is_column {
                self.transpose_a
            } else {
                !self.transpose_b
            },
        })
    }

    fn packed_gemm(&self, inputs: &[TensorDesc], device: &Profile) -> Option<PackedGemm> {
        let sizes = self.sizes(inputs);
        let element = element_on(device, &inputs[0]);
        PackedGemm::new(
            device,
            self.precision,
            sizes.gemm(element),
            sizes.lines(element),
        )
    }

    fn mismatch(&self, inputs: &[TensorDesc]) -> Error {
        let describe = |operand: &TensorDesc, is_transposed| {
            let prefix = if is_transposed {
                "the transpose of "
            } else {
                ""
            };
            format!("{prefix}{:?}", operand.shape())
        };
        Error::Shape(format!(
            "cannot multiply {} by {}: the inner sizes, and any batch sizes, must agree",
            describe(&inputs[0], self.transpose_a),
            describe(&inputs[1], self.transpose_b)
        ))
    }
}

/// Returns how a matrix, or a batch of them, shrinks. Its rows follow `down` and its columns
/// `across`.
fn matrix_operand(matrix: &TensorDesc, down: Axis, across: Axis) -> Operand {
    let operand = Operand::packed(matrix.clone());
    if matrix.shape().len() == 3 {
        operand.along(0, BATCH).along(1, down).along(2, across)
    } else {
        operand.along(0, down).along(1, across)
    }
}

impl Op for MatmulOp {
    type Params = MatmulParams;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        require_types(inputs, &vec![F32; inputs.len().clamp(2, 3)])?;
        for matrix in &inputs[..2] {
            if !matches!(matrix.shape().len(), 2 | 3) {
                return Err(Error::Shape(format!(
                    "a matrix must have the shape [rows, columns] or [batch, rows, columns], not {:?}",
                    matrix.shape()
                )));
            }
        }
        let sizes = self.sizes(inputs);
        let Sizes { left, right, .. } = sizes;
        let batches_differ =
            left.batch.is_some() && right.batch.is_some() && left.batch != right.batch;
        if left.k != right.k || batches_differ {
            return Err(self.mismatch(inputs));
        }
        let output = match left.batch.or(right.batch) {
            Some(batch) => TensorDesc::dense(F32, &[batch, sizes.rows, sizes.columns])?,
            None => TensorDesc::dense(F32, &[sizes.rows, sizes.columns])?,
        };
        if let Some(bias) = inputs.get(2) {
            bias.require_shape("the bias", &[sizes.columns])?;
        }
        Ok(vec![output])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let sizes = self.sizes(inputs);
        let a = if self.transpose_a {
            matrix_operand(&inputs[0], K, ROWS)
        } else {
            matrix_operand(&inputs[0], ROWS, K)
        };
        let b = if self.transpose_b {
            matrix_operand(&inputs[1], COLUMNS, K)
        } else {
            matrix_operand(&inputs[1], K, COLUMNS)
        };
        let mut split = Split::new()
            .axis(BATCH, sizes.matrices)
            .axis(ROWS, sizes.rows)
            .axis(K, sizes.k)
            .axis(COLUMNS, sizes.columns)
            .input(a)
            .input(b);
        if let Some(bias) = inputs.get(2) {
            split = split.input(Operand::packed(bias.clone()).along(0, COLUMNS));
        }
        Ok(split.output(matrix_operand(&outputs[0], ROWS, COLUMNS)))
    }

    fn for_block(&self, _: &[TensorDesc], block: &Block) -> Self {
        let mut piece = *self;
        piece.is_gram &= block.range(ROWS) == block.range(COLUMNS);
        if block.resumes() {
            piece.old_output = OldOutput::PartialSum;
        }
        piece
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        params: &MatmulParams,
    ) -> Result<Plan> {
        let sizes = self.sizes(inputs);
        let epilogue = self.epilogue(inputs).on(device, inputs, &outputs[0]);
        if sizes.k == 0 {
            return Ok(epilogue.plan_no_terms(sizes.outputs()));
        }
        if let Some(product) = self.as_gemv(inputs, device) {
            return Ok(gemv::plan(device, &params.gemv, product, &epilogue));
        }
        let gemm = sizes.gemm(element_on(device, &inputs[0]));
        // The thin kernel reads only f32, and to convert its operands would take longer than it does.
        if thin::suits(&sizes) && gemm.element == F32 {
            let operands = thin::Operands::TwoMatrices;
            return Ok(thin::plan(
                device,
                &params.thin,
                &sizes,
                &epilogue,
                operands,
            ));
        }
        if let Some(packed) = self.packed_gemm(inputs, device)
            && let Some(plan) = packed.plan(
                device,
                &params.matrix_units,
                gemm.cost(device),
                &epilogue,
                &sizes,
            )
        {
            return Ok(plan);
        }
        let plan = gemm.plan(device, &params.gemm, &epilogue, |step| sizes.attach(step));
        Ok(match gemm.element {
            F16 => plan.taking_f16(&[Slot::Input(0), Slot::Input(1)]),
            _ => plan,
        })
    }

    fn candidates(
        &self,
        inputs: &[TensorDesc],
        _: &[TensorDesc],
        device: &Profile,
    ) -> Vec<MatmulParams> {
        let sizes = self.sizes(inputs);
        let mut candidates = Vec::new();
        if sizes.k == 0 {
            return candidates;
        }
        let default = MatmulParams::default();
        for gemm in sizes.gemm(F32).candidates(device) {
            candidates.push(MatmulParams {
                gemm,
                matrix_units: MatrixUnitParams::UNUSED,
                ..default
            });
        }
        for thin in thin::candidates(device) {
            candidates.push(MatmulParams { thin, ..default });
        }
        if let Some(packed) = self.packed_gemm(inputs, device) {
            for matrix_units in packed.candidates(device) {
                candidates.push(MatmulParams {
                    matrix_units,
                    ..default
                });
            }
        }
        candidates
    }

    fn trial(&self, inputs: &[TensorDesc], _: &[TensorDesc]) -> Option<Trial> {
        let sizes = self.sizes(inputs);
        self.epilogue(inputs)
            .trial(sizes.k, move |index, data| sizes.trial_sum(index, data))
    }
}
