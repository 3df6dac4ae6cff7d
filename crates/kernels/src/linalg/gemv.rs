//! A matrix times a vector. Input 0 is the matrix, and input 1 the vector.

use crate::epilogue::{ColumnSums, Epilogue, split_length};
use crate::shaders::{self, chunk_width, wgsl};
use crate::shape::{axes, require_shape};
use crate::{Error, Result, Tensor};
use wgsure_runtime::Profile;
use wgsure_runtime::internal::{element_count, output, profile};
use wgsure_runtime::plan::{Piece, Plan, Region, Slot, remembered, run_in_pieces};

/// The options of [`gemv`] and [`gemv_into`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Gemv {
    is_transposed: bool,
    epilogue: Epilogue,
    layout: Option<Layout>,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Layout {
    pub rows: usize,
    pub columns: usize,
    pub stride: usize,
}

impl Gemv {
    /// `y = A x`
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the transpose of the matrix. A column-major matrix is the transpose of a row-major one.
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
        self.epilogue.alpha = alpha;
        self
    }

    /// Adds this multiple of what `y` held. At 0, `y` is not read.
    #[must_use]
    pub fn beta(mut self, beta: f32) -> Self {
        self.epilogue.beta = beta;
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

    /// The matrix, and the lengths of `x` and `y`.
    fn layout_of(&self, a: &Tensor) -> Result<(Layout, [usize; 2])> {
        let dense = || {
            axes("the matrix", a, ["rows", "columns"]).map(|[rows, columns]| Layout {
                rows,
                columns,
                stride: columns,
            })
        };
        let layout @ Layout {
            rows,
            columns,
            stride,
        } = self.layout.map_or_else(dense, Ok)?;
        element_count(&[rows, stride.max(columns)])?;
        if stride < columns || rows > 0 && (rows - 1) * stride + columns > a.len() {
            let problem = format!("{rows} rows of {columns} with a leading dimension of {stride}");
            return Err(Error::Shape(format!(
                "{problem} overlap, or do not fit in a tensor of {} elements",
                a.len()
            )));
        }
        Ok((
            layout,
            if self.is_transposed {
                [rows, columns]
            } else {
                [columns, rows]
            },
        ))
    }
}

/// `alpha * A x`, or the same with the transpose of `A`.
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
    if options.epilogue.beta != 0.0 {
        return Err(Error::Argument(
            "beta scales what y held, so it needs `gemv_into`".into(),
        ));
    }
    let mut y = output(a.gpu(), &options.layout_of(a)?.1[1..])?;
    gemv_into(a, x, options, &mut y).map(|()| y)
}

/// `y = alpha * A x + beta * y`, or the same with the transpose of `A`.
pub fn gemv_into(a: &Tensor, x: &Tensor, options: &Gemv, y: &mut Tensor) -> Result<()> {
    let (layout, lengths) = options.layout_of(a)?;
    require_shape("x", x, &lengths[..1])?;
    require_shape("y", y, &lengths[1..])?;
    let (terms, outputs) = if options.is_transposed {
        (0, 1)
    } else {
        (1, 0)
    };
    run_in_pieces(
        (&*y).into(),
        [layout.rows, layout.columns],
        ([&[0, 1], &[terms]], &[outputs]),
        |block| {
            let [rows, columns] = block.clone();
            let part = Layout {
                rows: rows.len(),
                columns: columns.len(),
                ..layout
            };
            let first = rows.start * layout.stride + columns.start;
            let matrix = Region::from(a)
                .span(first..first + part.rows.saturating_sub(1) * part.stride + part.columns);
            let source = (
                part,
                options.is_transposed,
                options.epilogue.for_terms_from(block[terms].start),
            );
            let plan = remembered(a.gpu(), source, |(part, is_transposed, epilogue)| {
                Ok(plan(profile(a.gpu()), *part, *is_transposed, epilogue))
            })?;
            Ok(Piece(
                plan,
                [matrix, Region::from(x).span(block[terms].clone())],
                Region::from(&*y).span(block[outputs].clone()),
            ))
        },
    )
}

pub fn plan(profile: &Profile, layout: Layout, is_transposed: bool, epilogue: &Epilogue) -> Plan {
    if layout.rows == 0 || layout.columns == 0 {
        return epilogue.plan_empty(if is_transposed {
            layout.columns
        } else {
            layout.rows
        });
    }
    let width = chunk_width(&[layout.columns, layout.stride]);
    let in_chunks = Layout {
        columns: layout.columns / width,
        stride: layout.stride / width,
        ..layout
    };
    if is_transposed {
        down_columns(profile, in_chunks, width, epilogue)
    } else {
        along_rows(profile, in_chunks, width, epilogue)
    }
}

fn along_rows(
    profile: &Profile,
    Layout {
        rows,
        columns,
        stride,
    }: Layout,
    width: usize,
    epilogue: &Epilogue,
) -> Plan {
    const THREADS: usize = 256;
    let lanes = columns
        .div_ceil(4)
        .next_power_of_two()
        .min(profile.tuned("gemv.lanes", THREADS));
    let workgroups = rows.div_ceil(THREADS / lanes);
    let most = profile.repeats_within_turns(1).saturating_mul(lanes);
    let split_columns = split_length(
        columns,
        2 * profile.busy_workgroups() / workgroups,
        lanes,
        8 * lanes,
        most,
    );
    let splits = columns.div_ceil(split_columns);
    let uses_subgroups =
        profile.has_subgroups && lanes == THREADS && profile.tuned("gemv.subgroups", 1) == 1;
    epilogue.plan_with(splits, rows, |epilogue, output| {
        shaders::step(wgsl!("linalg/row_sums.wgsl"), [workgroups, splits, 1])
            .with(shaders::chunks(width))
            .with(if uses_subgroups {
                wgsl!("shared/sum_subgroup.wgsl")
            } else {
                wgsl!("shared/sum_core.wgsl")
            })
            .flag("ADDS_OUTPUT", epilogue.beta != 0.0)
            .size("rows", rows)
            .size("columns", columns)
            .size("stride", stride)
            .size("split_columns", split_columns)
            .size("lanes", lanes)
            .float("alpha", epilogue.alpha)
            .float("beta", epilogue.beta)
            .bind("matrix", Slot::Input(0))
            .bind("vector", Slot::Input(1))
            .bind("output", output)
    })
}

fn down_columns(
    profile: &Profile,
    Layout {
        rows,
        columns,
        stride,
    }: Layout,
    width: usize,
    epilogue: &Epilogue,
) -> Plan {
    // Large workgroups can keep the device busy on a wide matrix without a second pass.
    let is_wide = columns >= 1_024
        && rows >= 128
        && profile
            .limits
            .workgroup_invocations
            .min(profile.limits.workgroup_size[0])
            >= 1_024;
    let (threads, lanes, workgroups) = if is_wide {
        (1_024, 32, profile.busy_workgroups() / 4)
    } else {
        (256, 64, 2 * profile.busy_workgroups())
    };
    let (threads, lanes) = (
        profile.tuned("gemv.threads", threads),
        columns.min(profile.tuned("gemv.column_lanes", lanes)),
    );
    let (teams, wanted) = (
        threads / lanes,
        profile.tuned("gemv.workgroups", workgroups) / columns.div_ceil(lanes),
    );
    let splits = rows.div_ceil(split_length(
        rows,
        wanted,
        teams,
        8 * teams,
        profile.repeats_within_turns(2).saturating_mul(teams),
    ));
    let step = ColumnSums {
        rows,
        columns,
        stride,
        splits,
        threads,
        lanes,
        loads: profile.tuned("gemv.loads", 8),
    }
    .step(Slot::Input(0), Some(Slot::Input(1)), None);
    epilogue.plan(step, width, splits, columns * width)
}
