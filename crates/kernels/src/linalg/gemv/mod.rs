//! A matrix times a vector.

pub(super) mod kernels;

pub use kernels::{GemvParams, Layout};

use crate::reduce::{Epilogue, OldOutput, element_on};
use crate::{Element, Error, Result, Tensor, f16, on_f16};
use wgsure_plan::ElementType::F32;
use wgsure_plan::{
    Axis, Block, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc, typed,
};
use wgsure_runtime::internal::{View, desc, execute, execute_into};

const OUTPUTS: Axis = Axis::parallel("outputs");
const TERMS: Axis = Axis::reduced("terms");

/// The options of [`gemv`] and [`gemv_into`].
#[derive(Clone, Copy, Debug)]
pub struct Gemv {
    is_transposed: bool,
    alpha: f32,
    beta: f32,
    layout: Option<Layout>,
}

impl Default for Gemv {
    fn default() -> Self {
        Self {
            is_transposed: false,
            alpha: 1.0,
            beta: 0.0,
            layout: None,
        }
    }
}

impl Gemv {
    /// Starts with `y = A x`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the transpose of the matrix. A column-major matrix is the transpose of a row-major
    /// one.
    #[must_use]
    pub fn transpose(self, is_transposed: bool) -> Self {
        Self {
            is_transposed,
            ..self
        }
    }

    /// Scales the product.
    #[must_use]
    pub fn alpha(mut self, alpha: f32) -> Self {
        self.alpha = alpha;
        self
    }

    /// Adds this multiple of what `y` held. At 0, `y` is not read.
    #[must_use]
    pub fn beta(mut self, beta: f32) -> Self {
        self.beta = beta;
        self
    }

    /// Ignores the tensor's shape, and reads a `[rows, columns]` matrix whose rows start
    /// `leading_dimension` elements apart.
    #[must_use]
    pub fn strided(self, [rows, columns]: [usize; 2], leading_dimension: usize) -> Self {
        Self {
            layout: Some(Layout {
                rows,
                columns,
                stride: leading_dimension,
            }),
            ..self
        }
    }

    fn op(&self) -> GemvOp {
        GemvOp {
            is_transposed: self.is_transposed,
            old_output: OldOutput::for_beta(self.beta),
        }
    }

    fn matrix<'a, T: Element>(&self, a: &'a Tensor<T>) -> Result<View<'a>> {
        let Some(Layout {
            rows,
            columns,
            stride,
        }) = self.layout
        else {
            return Ok(a.into());
        };
        let matrix = TensorDesc::strided_matrix(desc(a).element(), [rows, columns], stride)?;
        let is_too_long = rows > 0 && (rows - 1) * stride + columns > a.len();
        if stride < columns || is_too_long {
            return Err(Error::Shape(format!(
                "{rows} rows of {columns} with a leading dimension of {stride} overlap, or do not fit \
                 in a tensor of {} elements",
                a.len()
            )));
        }
        if !a.is_contiguous() {
            return Err(Error::Argument("a leading dimension counts in a contiguous tensor; give this view's `contiguous()`, or slice it instead".into()));
        }
        View::of_part(a, matrix.with_offset(desc(a).offset()))
    }

    /// Fails if it needs an old output. `remedy` is the function that takes one.
    fn require_no_beta(&self, remedy: &str) -> Result<()> {
        if self.beta == 0.0 {
            return Ok(());
        }
        Err(Error::Argument(format!(
            "beta scales what y held, so it needs `{remedy}`"
        )))
    }

    fn scalars(&self) -> Scalars {
        Scalars::new()
            .float("alpha", self.alpha)
            .float("beta", self.beta)
    }
}

/// Returns `alpha * A x`, or the same with the transpose of `A`.
///
/// ```
/// use wgsure::linalg::{Gemv, gemv};
///
/// let gpu = wgsure::Gpu::new()?;
/// let a = gpu.tensor(&[1.0, 2.0, 3.0, 4.0], [2, 2])?;
/// let x = gpu.tensor(&[1.0, 10.0], [2])?;
/// assert_eq!(gemv(&a, &x, &Gemv::new())?.to_vec()?, [21.0, 43.0]);
/// assert_eq!(gemv(&a, &x, &Gemv::new().transpose(true).alpha(2.0))?.to_vec()?, [62.0, 84.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn gemv(a: &Tensor, x: &Tensor, options: &Gemv) -> Result<Tensor> {
    options.require_no_beta("gemv_into")?;
    execute(
        a.gpu(),
        &options.op(),
        [options.matrix(a)?, x.into()],
        &options.scalars(),
    )
}

/// Computes `y = alpha * A x + beta * y`, or the same with the transpose of `A`.
pub fn gemv_into(a: &Tensor, x: &Tensor, options: &Gemv, y: &mut Tensor) -> Result<()> {
    execute_into(
        &options.op(),
        [options.matrix(a)?, x.into()],
        &options.scalars(),
        "y",
        y,
    )
}

/// Does [`gemv`] on f16. Each result is computed in f32, and rounded once to the nearest f16.
pub fn gemv_f16(a: &Tensor<f16>, x: &Tensor<f16>, options: &Gemv) -> Result<Tensor<f16>> {
    options.require_no_beta("gemv_f16_into")?;
    let inputs = [options.matrix(a)?, x.into()];
    on_f16::execute(a.gpu(), &options.op(), inputs, &options.scalars())
}

/// Does [`gemv_into`] on f16, and rounds as [`gemv_f16`] does.
pub fn gemv_f16_into(
    a: &Tensor<f16>,
    x: &Tensor<f16>,
    options: &Gemv,
    y: &mut Tensor<f16>,
) -> Result<()> {
    let op = options.op();
    let inputs = [options.matrix(a)?, x.into()];
    on_f16::execute_into(&op, inputs, &options.scalars(), op.old_output, "y", y)
}

/// Its inputs are `A`, whose rows may have gaps between them, and `x`. Its scalars are `alpha` and
/// `beta`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct GemvOp {
    /// Whether the product is with the transpose of `A`.
    pub is_transposed: bool,
    /// What becomes of the values that the output held before.
    pub old_output: OldOutput,
}

impl Op for GemvOp {
    type Params = GemvParams;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [matrix, x] = typed(inputs, [F32, F32])?;
        let [rows, columns] = matrix.sizes("the matrix", ["rows", "columns"])?;
        let terms = if self.is_transposed { rows } else { columns };
        let outputs = if self.is_transposed { columns } else { rows };
        x.require_shape("x", &[terms])?;
        Ok(vec![TensorDesc::dense(F32, &[outputs])?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        // The kernels follow the stride between rows, but need the elements of a row side by side.
        let matrix = inputs[0].clone();
        let matrix = if matrix.strides()[1] == 1 {
            Operand::strided(matrix)
        } else {
            Operand::packed(matrix)
        };
        let matrix = if self.is_transposed {
            matrix.along(0, TERMS).along(1, OUTPUTS)
        } else {
            matrix.along(0, OUTPUTS).along(1, TERMS)
        };
        Ok(Split::new()
            .axis(OUTPUTS, outputs[0].len())
            .axis(TERMS, inputs[1].len())
            .input(matrix)
            .input(Operand::packed(inputs[1].clone()).along(0, TERMS))
            .output(Operand::packed(outputs[0].clone()).along(0, OUTPUTS)))
    }

    fn for_block(&self, _: &[TensorDesc], block: &Block) -> Self {
        let mut piece = *self;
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
        params: &GemvParams,
    ) -> Result<Plan> {
        let epilogue = Epilogue {
            has_alpha: true,
            old_output: self.old_output,
            ..Epilogue::default()
        };
        let epilogue = epilogue.on(device, inputs, &outputs[0]);
        if inputs[1].is_empty() {
            return Ok(epilogue.plan_no_terms(outputs[0].len()));
        }
        let product = kernels::Product {
            matrix: Slot::Input(0),
            vector: Slot::Input(1),
            element: element_on(device, &inputs[0]),
            layout: Layout::of(&inputs[0]),
            is_transposed: self.is_transposed,
        };
        Ok(kernels::plan(device, params, product, &epilogue))
    }
}
