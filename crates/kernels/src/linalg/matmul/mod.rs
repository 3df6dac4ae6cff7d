//! A matrix times a matrix.

mod batches;
mod op;
pub(super) mod sizes;
pub(super) mod thin;

pub use op::{MatmulOp, MatmulParams};
pub use thin::ThinParams;

use super::gemv::{Gemv, gemv};
use crate::reduce::OldOutput;
use crate::{Element, Error, Expr, Precision, Result, Tensor, f16, on_f16};
use wgsure_plan::Scalars;
use wgsure_runtime::internal::{AnyTensor, View, desc, execute, execute_into, untyped};

/// The options of [`matmul`] and [`matmul_into`].
#[derive(Clone, Copy, Debug)]
pub struct Matmul<'a> {
    transpose_a: bool,
    transpose_b: bool,
    alpha: f32,
    beta: f32,
    bias: Option<&'a AnyTensor>,
    epilogue: Option<&'a Expr>,
    precision: Precision,
}

impl Default for Matmul<'_> {
    fn default() -> Self {
        Self {
            transpose_a: false,
            transpose_b: false,
            alpha: 1.0,
            beta: 0.0,
            bias: None,
            epilogue: None,
            precision: Precision::Exact,
        }
    }
}

impl<'a> Matmul<'a> {
    /// Starts with `C = A B`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the transpose of `A`.
    #[must_use]
    pub fn transpose_a(mut self, is_transposed: bool) -> Self {
        self.transpose_a = is_transposed;
        self
    }

    /// Takes the transpose of `B`.
    #[must_use]
    pub fn transpose_b(mut self, is_transposed: bool) -> Self {
        self.transpose_b = is_transposed;
        self
    }

    /// Scales the product.
    #[must_use]
    pub fn alpha(mut self, alpha: f32) -> Self {
        self.alpha = alpha;
        self
    }

    /// Adds this multiple of what `C` held. At 0, `C` is not read.
    #[must_use]
    pub fn beta(mut self, beta: f32) -> Self {
        self.beta = beta;
        self
    }

    /// Adds one value for each column.
    #[must_use]
    pub fn bias(self, bias: &'a Tensor) -> Self {
        Self {
            bias: Some(untyped(bias)),
            ..self
        }
    }

    /// Does as [`bias`](Self::bias) for [`matmul_f16`], which takes a bias of either type.
    #[must_use]
    pub fn bias_f16(self, bias: &'a Tensor<f16>) -> Self {
        Self {
            bias: Some(untyped(bias)),
            ..self
        }
    }

    /// Ends with `epilogue`, in which [`Expr::output`] stands for `alpha * A B + beta * C + bias`.
    /// Its tensors are broadcast to the shape of the result. With at most one of them it runs
    /// within the product's own kernel.
    ///
    /// ```
    /// use wgsure::Expr;
    /// use wgsure::linalg::{Matmul, matmul};
    ///
    /// let gpu = wgsure::Gpu::new()?;
    /// let a = gpu.tensor(&[1.0, -2.0, 3.0, 4.0], [2, 2])?;
    /// let epilogue = Expr::output().relu() + &a;
    /// assert_eq!(matmul(&a, &a, &Matmul::new().epilogue(&epilogue))?.to_vec()?, [1.0, -2.0, 18.0, 14.0]);
    /// # Ok::<(), wgsure::Error>(())
    /// ```
    #[must_use]
    pub fn epilogue(self, epilogue: &'a Expr) -> Self {
        Self {
            epilogue: Some(epilogue),
            ..self
        }
    }

    /// Sets the arithmetic that a product of f32 may use. It has no effect on one of f16.
    #[must_use]
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Sets the [`precision`](Self::precision) to [`Precision::SplitF16`], or else to
    /// [`Precision::Exact`].
    #[must_use]
    pub fn split_f16(self, is_allowed: bool) -> Self {
        self.precision(if is_allowed {
            Precision::SplitF16
        } else {
            Precision::Exact
        })
    }

    /// Tells whether the call is a [`MatmulOp`] as it stands.
    fn is_plain<T: Element>(&self, a: &Tensor<T>, b: &Tensor<T>) -> bool {
        let batches_agree = match (a.shape(), b.shape()) {
            ([left, _, _], [right, _, _]) => left == right,
            ([_, _] | [_, _, _], [_, _] | [_, _, _]) => true,
            _ => false,
        };
        batches_agree && self.epilogue.is_none() && a.is_contiguous() && b.is_contiguous()
    }

    fn op<T>(&self, a: &Tensor<T>, b: &Tensor<T>) -> MatmulOp {
        MatmulOp {
            transpose_a: self.transpose_a,
            transpose_b: self.transpose_b,
            is_gram: std::ptr::eq(a, b),
            precision: self.precision,
            old_output: OldOutput::for_beta(self.beta),
        }
    }

    fn inputs<T>(
        &self,
        a: &'a Tensor<T>,
        b: &'a Tensor<T>,
    ) -> impl Iterator<Item = View<'a>> + Clone {
        [Some(untyped(a)), Some(untyped(b)), self.bias]
            .into_iter()
            .flatten()
            .map(View::from)
    }

    /// Fails if it needs an old output. `remedy` is the function that takes one.
    fn require_no_beta(&self, remedy: &str) -> Result<()> {
        if self.beta == 0.0 {
            return Ok(());
        }
        Err(Error::Argument(format!(
            "beta scales what C held, so it needs `{remedy}`"
        )))
    }

    fn scalars(&self) -> Scalars {
        Scalars::new()
            .float("alpha", self.alpha)
            .float("beta", self.beta)
    }
}

/// Returns `alpha * A B + bias`. Either operand may be transposed.
///
/// Shapes follow NumPy's `matmul`: axes before the last two are a batch and broadcast, and a vector
/// is a row on the left or a column on the right.
///
/// ```
/// use wgsure::linalg::{Matmul, matmul};
///
/// let gpu = wgsure::Gpu::new()?;
/// let a = gpu.tensor(&[1.0, 2.0, 3.0, 4.0], [2, 2])?;
/// assert_eq!(matmul(&a, &a, &Matmul::new())?.to_vec()?, [7.0, 10.0, 15.0, 22.0]);
/// assert_eq!(matmul(&a, &a, &Matmul::new().transpose_b(true))?.to_vec()?, [5.0, 11.0, 11.0, 25.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn matmul(a: &Tensor, b: &Tensor, options: &Matmul<'_>) -> Result<Tensor> {
    options.require_no_beta("matmul_into")?;
    if !options.is_plain(a, b) {
        return batches::product(a, b, options);
    }
    execute(
        a.gpu(),
        &options.op(a, b),
        options.inputs(a, b),
        &options.scalars(),
    )
}

/// Computes `C = alpha * A B + beta * C + bias`.
pub fn matmul_into(a: &Tensor, b: &Tensor, options: &Matmul<'_>, c: &mut Tensor) -> Result<()> {
    if !options.is_plain(a, b) {
        return batches::product_into(a, b, options, c);
    }
    execute_into(
        &options.op(a, b),
        options.inputs(a, b),
        &options.scalars(),
        "the output",
        c,
    )
}

/// Does [`matmul`] on f16. Each result is computed in f32, and rounded once to the nearest f16.
///
/// ```
/// use wgsure::f16;
/// use wgsure::linalg::{Matmul, matmul_f16};
///
/// let gpu = wgsure::Gpu::new()?;
/// let a = gpu.tensor(&[2048.0, 1.0, 1.0].map(f16::from_f32), [1, 3])?;
/// let ones = gpu.tensor(&[f16::ONE; 3], [3, 1])?;
/// assert_eq!(matmul_f16(&a, &ones, &Matmul::new())?.to_vec()?, [f16::from_f32(2050.0)]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn matmul_f16(a: &Tensor<f16>, b: &Tensor<f16>, options: &Matmul<'_>) -> Result<Tensor<f16>> {
    options.require_no_beta("matmul_f16_into")?;
    if !options.is_plain(a, b) {
        return batches::product(a, b, options);
    }
    on_f16::execute(
        a.gpu(),
        &options.op(a, b),
        options.inputs(a, b),
        &options.scalars(),
    )
}

/// Does [`matmul_into`] on f16, and rounds as [`matmul_f16`] does.
pub fn matmul_f16_into(
    a: &Tensor<f16>,
    b: &Tensor<f16>,
    options: &Matmul<'_>,
    c: &mut Tensor<f16>,
) -> Result<()> {
    if !options.is_plain(a, b) {
        return batches::product_into(a, b, options, c);
    }
    let op = options.op(a, b);
    on_f16::execute_into(
        &op,
        options.inputs(a, b),
        &options.scalars(),
        op.old_output,
        "the output",
        c,
    )
}

/// Returns the transpose of `a` times `b`, which may be a vector: the two sides of the normal
/// equations.
pub fn matmul_tn(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    if b.shape().len() == 1 {
        gemv(a, b, &Gemv::new().transpose(true))
    } else {
        matmul(a, b, &Matmul::new().transpose_a(true))
    }
}

/// Computes a dense layer: `input` (`[rows, k]`) times the first `k` rows of `transform`
/// (`[k + 1, outputs]`), plus its last row as the bias.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let input = gpu.tensor(&[1.0, 2.0], [1, 2])?;
/// let transform = gpu.tensor(&[1.0, 0.0, 0.0, 3.0, 10.0, 20.0], [3, 2])?;
/// assert_eq!(wgsure::linalg::dense(&input, &transform)?.to_vec()?, [11.0, 26.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn dense(input: &Tensor, transform: &Tensor) -> Result<Tensor> {
    let [_, k] = desc(input).sizes("the input", ["rows", "k"])?;
    let transform = &transform.contiguous()?;
    let whole = desc(transform);
    let [_, outputs] = whole.sizes("the transform", ["k + 1", "outputs"])?;
    whole.require_shape("the transform, with its bias row,", &[k + 1, outputs])?;
    let weights = View::of_part(transform, whole.narrowed(0, 0..k))?;
    let bias = View::of_part(transform, whole.narrowed(0, k..k + 1).flattened()?)?;
    let inputs = [input.into(), weights, bias];
    execute(
        input.gpu(),
        &MatmulOp::default(),
        inputs,
        &Matmul::new().scalars(),
    )
}
