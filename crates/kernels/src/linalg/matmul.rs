//! A matrix times a matrix.

use super::gemv::{self, Gemv};
use super::sizes::Sizes;
use crate::epilogue::Epilogue;
use crate::shape::{axes, require_shape};
use crate::{Error, Result, Tensor, tune};
use std::ops::Range;
use wgsure_runtime::internal::{element_count, output};
use wgsure_runtime::plan::{Piece, Region, run_in_pieces};

/// The options of [`matmul`] and [`matmul_into`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Matmul<'a> {
    transposed: [bool; 2],
    epilogue: Epilogue,
    bias: Option<&'a Tensor>,
    splits_in_halves: bool,
}

impl<'a> Matmul<'a> {
    /// `C = A B`
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the transpose of `A`.
    #[must_use]
    pub fn transpose_a(mut self, is_transposed: bool) -> Self {
        self.transposed[0] = is_transposed;
        self
    }

    /// Takes the transpose of `B`.
    #[must_use]
    pub fn transpose_b(mut self, is_transposed: bool) -> Self {
        self.transposed[1] = is_transposed;
        self
    }

    /// Scales the product.
    #[must_use]
    pub fn alpha(mut self, alpha: f32) -> Self {
        self.epilogue.alpha = alpha;
        self
    }

    /// Adds this multiple of what `C` held. At 0, `C` is not read.
    #[must_use]
    pub fn beta(mut self, beta: f32) -> Self {
        self.epilogue.beta = beta;
        self
    }

    /// Adds one value for each column.
    #[must_use]
    pub fn bias(self, bias: &'a Tensor) -> Self {
        Self {
            bias: Some(bias),
            ..self
        }
    }

    /// Allows the device's matrix units, which need [`GpuOptions::cooperative_matrices`](crate::GpuOptions).
    /// Each value is split into two f16 that keep 23 of its 24 bits, and the error stays within twice that
    /// of the ordinary kernel.
    ///
    /// That kernel still runs a batch, a product that fills blocks of 128 badly, and each block of the result that
    /// has an infinity or a NaN, or a row of `A` or column of `B` whose values span more than 2^27.
    #[must_use]
    pub fn split_f16(self, is_allowed: bool) -> Self {
        Self {
            splits_in_halves: is_allowed,
            ..self
        }
    }

    pub(crate) fn sizes(&self, a: &[usize], b: &[usize]) -> Result<Sizes> {
        let operand = |shape: &[usize], is_transposed| {
            let (batch, rows, columns) = match *shape {
                [rows, columns] => (None, rows, columns),
                [batch, rows, columns] => (Some(batch), rows, columns),
                _ => {
                    return Err(Error::Shape(format!(
                        "a matrix must have the shape [rows, columns] or [batch, rows, columns], not {shape:?}"
                    )));
                }
            };
            Ok(if is_transposed {
                (batch, columns, rows)
            } else {
                (batch, rows, columns)
            })
        };
        let ((a_batch, rows, depth), (b_batch, b_rows, columns)) = (
            operand(a, self.transposed[0])?,
            operand(b, self.transposed[1])?,
        );
        if depth != b_rows || a_batch.zip(b_batch).is_some_and(|(a, b)| a != b) {
            let [of_a, of_b] = self.transposed.map(|is_transposed| {
                if is_transposed {
                    "the transpose of "
                } else {
                    ""
                }
            });
            return Err(Error::Shape(format!(
                "cannot multiply {of_a}{a:?} by {of_b}{b:?}: the inner sizes, and any batch sizes, must agree"
            )));
        }
        let is_batch = [a_batch.is_some(), b_batch.is_some()];
        let sizes = Sizes {
            batch: a_batch.or(b_batch),
            is_batch,
            transposed: self.transposed,
            rows,
            columns,
            depth,
            is_gram: false,
            splits_in_halves: self.splits_in_halves,
        };
        element_count(&sizes.output_shape()).map(|_| sizes)
    }
}

/// `alpha * A B + bias`. Either operand may be transposed, and either may be a batch of matrices.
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
    if options.epilogue.beta != 0.0 {
        return Err(Error::Argument(
            "beta scales what C held, so it needs `matmul_into`".into(),
        ));
    }
    let mut c = output(
        a.gpu(),
        &options.sizes(a.shape(), b.shape())?.output_shape(),
    )?;
    matmul_into(a, b, options, &mut c).map(|()| c)
}

/// `C = alpha * A B + beta * C + bias`
pub fn matmul_into(a: &Tensor, b: &Tensor, options: &Matmul<'_>, c: &mut Tensor) -> Result<()> {
    let sizes = Sizes {
        is_gram: std::ptr::eq(a, b),
        ..options.sizes(a.shape(), b.shape())?
    };
    require_shape("the output", c, &sizes.output_shape())?;
    options.bias.map_or(Ok(()), |bias| {
        require_shape("the bias", bias, &[sizes.columns])
    })?;
    run(
        [a, b],
        options.bias.map(|bias| (bias, 0)),
        c,
        &sizes,
        options.epilogue,
    )
}

/// The bias is a tensor, and where in it the values start.
fn run(
    operands @ [a, b]: [&Tensor; 2],
    bias: Option<(&Tensor, usize)>,
    c: &Tensor,
    sizes: &Sizes,
    epilogue: Epilogue,
) -> Result<()> {
    const BATCH: usize = 0;
    const ROWS: usize = 1;
    const DEPTH: usize = 2;
    const COLUMNS: usize = 3;
    let whole = [
        sizes.batch.unwrap_or(1),
        sizes.rows,
        sizes.depth,
        sizes.columns,
    ];
    let stored = |side: usize, [down, across]: [usize; 2]| {
        if sizes.transposed[side] {
            [BATCH, across, down]
        } else {
            [BATCH, down, across]
        }
    };
    let stored = [stored(0, [ROWS, DEPTH]), stored(1, [DEPTH, COLUMNS])];
    let [of_a, of_b] = [0, 1].map(|side| &stored[side][usize::from(!sizes.is_batch[side])..]);
    run_in_pieces(
        c.into(),
        whole,
        ([of_a, of_b, &[COLUMNS]], &[BATCH, ROWS, COLUMNS]),
        |block: [Range<usize>; 4]| {
            let ranges = |is_batch, [_, down, across]: [usize; 3]| {
                [
                    if is_batch { block[BATCH].clone() } else { 0..1 },
                    block[down].clone(),
                    block[across].clone(),
                ]
            };
            let [left, right] = [0, 1].map(|side| {
                let [_, down, across] = stored[side];
                Region::from(operands[side]).block(
                    [whole[down], whole[across]],
                    ranges(sizes.is_batch[side], stored[side]),
                )
            });
            let [batch, rows, depth, columns] = block.clone().map(|range| range.len());
            let piece = Sizes {
                batch: sizes.batch.map(|_| batch),
                rows,
                depth,
                columns,
                is_gram: sizes.is_gram && block[ROWS] == block[COLUMNS],
                ..*sizes
            };
            let biases = bias.map_or(Region::from(b).span(0..0), |(bias, first)| {
                Region::from(bias).span(first + block[COLUMNS].start..first + block[COLUMNS].end)
            });
            let epilogue = Epilogue {
                bias: bias.map(|_| piece.bias()),
                ..epilogue
            }
            .for_terms_from(block[DEPTH].start);
            let output = Region::from(c).block(
                [sizes.rows, sizes.columns],
                ranges(true, [BATCH, ROWS, COLUMNS]),
            );
            Ok(Piece(
                tune::plan(a.gpu(), piece, epilogue)?,
                [left, right, biases],
                output,
            ))
        },
    )
}

/// The transpose of `a` times `b`, which may be a vector: the two sides of the normal equations.
pub fn matmul_tn(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    if b.shape().len() == 1 {
        gemv::gemv(a, b, &Gemv::new().transpose(true))
    } else {
        matmul(a, b, &Matmul::new().transpose_a(true))
    }
}

/// A dense layer: `input` (`[rows, k]`) times the first `k` rows of `transform` (`[k + 1, outputs]`),
/// plus its last row as the bias.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let input = gpu.tensor(&[1.0, 2.0], [1, 2])?;
/// let transform = gpu.tensor(&[1.0, 0.0, 0.0, 3.0, 10.0, 20.0], [3, 2])?;
/// assert_eq!(wgsure::linalg::dense(&input, &transform)?.to_vec()?, [11.0, 26.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn dense(input: &Tensor, transform: &Tensor) -> Result<Tensor> {
    let ([_, depth], [_, outputs]) = (
        axes("the input", input, ["rows", "k"])?,
        axes("the transform", transform, ["k + 1", "outputs"])?,
    );
    require_shape(
        "the transform, with its bias row,",
        transform,
        &[depth + 1, outputs],
    )?;
    let sizes = Matmul::new().sizes(input.shape(), &[depth, outputs])?;
    let result = output(input.gpu(), &sizes.output_shape())?;
    run(
        [input, transform],
        Some((transform, depth * outputs)),
        &result,
        &sizes,
        Epilogue::default(),
    )
    .map(|()| result)
}
