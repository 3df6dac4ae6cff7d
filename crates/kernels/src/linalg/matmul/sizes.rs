//! A matrix product as sizes and strides. Input 0 is the left operand, and input 1 the right one.

use crate::gemm::{Gemm, GemmStep, Right};
use crate::matrix_units::{Kind, Lines, RightOperand};
use crate::shaders::vector_width;
use wgsure_plan::{ElementType, Slot, Step, TrialData};

/// One operand, as lines of `k` values. A line is a row of the left operand or a column of the
/// right one.
#[derive(Clone, Copy, Debug)]
pub struct Factor {
    /// The number of its matrices, or `None` if it is one matrix that a whole batch shares.
    pub batch: Option<usize>,
    pub lines: usize,
    pub k: usize,
    /// Whether neighbours in memory are neighbours along K.
    pub is_along_k: bool,
}

impl Factor {
    /// Describes a packed operand of two or three dimensions.
    pub fn new(shape: &[usize], is_along_k: bool) -> Self {
        let [batch @ .., outer, inner] = shape else {
            unreachable!("a matrix has rows and columns");
        };
        Self {
            batch: batch.first().copied(),
            lines: if is_along_k { *outer } else { *inner },
            k: if is_along_k { *inner } else { *outer },
            is_along_k,
        }
    }

    fn len(&self) -> usize {
        self.batch.unwrap_or(1) * self.lines * self.k
    }

    fn matrix_stride(&self) -> usize {
        if self.batch.is_some() {
            self.lines * self.k
        } else {
            0
        }
    }

    fn line_stride(&self) -> usize {
        if self.is_along_k { self.k } else { 1 }
    }

    fn k_stride(&self) -> usize {
        if self.is_along_k { 1 } else { self.lines }
    }

    fn as_lines(&self, slot: Slot, element: ElementType) -> Lines {
        Lines {
            slot,
            element,
            matrices: self.batch.unwrap_or(1),
            matrix_lines: self.lines,
            k: self.k,
            is_along_k: self.is_along_k,
            kind: Kind::Matrices,
        }
    }

    fn index(&self, matrix: usize, line: usize, k: usize) -> usize {
        matrix * self.matrix_stride() + line * self.line_stride() + k * self.k_stride()
    }
}

/// A batch of products.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub left: Factor,
    pub right: Factor,
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub k: usize,
    /// Whether both operands hold the same values.
    pub is_gram: bool,
}

impl Sizes {
    pub fn new(left: Factor, right: Factor, is_gram: bool) -> Self {
        Self {
            left,
            right,
            matrices: left.batch.or(right.batch).unwrap_or(1),
            rows: left.lines,
            columns: right.lines,
            k: left.k,
            is_gram,
        }
    }

    pub fn outputs(&self) -> usize {
        self.matrices * self.rows * self.columns
    }

    pub fn gemm(&self, element: ElementType) -> Gemm {
        // Where the left operand lies across K, the kernel moves its rows in vectors too.
        let vector_width = if self.left.is_along_k {
            vector_width(&[self.columns])
        } else {
            vector_width(&[self.columns, self.rows])
        };
        Gemm {
            matrices: self.matrices,
            rows: self.rows,
            columns: self.columns,
            k: self.k,
            element,
            left: Slot::Input(0),
            left_step: self.left.matrix_stride(),
            is_left_along_k: self.left.is_along_k,
            right: if self.right.is_along_k {
                Right::AlongK
            } else {
                Right::AcrossK
            },
            vector_width,
            operand_floats: self.left.len() + self.right.len() + self.outputs(),
        }
    }

    /// Describes both operands for the matrix units.
    pub fn lines(&self, element: ElementType) -> [Lines; 2] {
        [
            self.left.as_lines(Slot::Input(0), element),
            self.right.as_lines(Slot::Input(1), element),
        ]
    }

    /// Returns the sum for the output at `index` in a trial of the autotuner, from the formula.
    pub fn trial_sum(&self, index: usize, data: &TrialData<'_>) -> f64 {
        let matrix = index / self.columns / self.rows;
        let row = index / self.columns % self.rows;
        let column = index % self.columns;
        let mut sum = 0.0;
        for k in 0..self.k {
            let left = data.input(self.left.index(matrix, row, k));
            let right = data.input(self.right.index(matrix, column, k));
            sum += left * right;
        }
        sum
    }
}

impl RightOperand for Sizes {
    fn attach_packed(&self, step: Step, _parts: usize) -> Step {
        step.choose("matrix_units/right_lines.wgsl")
            .size("right_step", self.right.matrix_stride() / self.k)
            .size("right_lines", self.right.len() / self.k)
    }

    fn attach(&self, gemm: GemmStep) -> Step {
        let loads_across_k = !self.right.is_along_k && self.columns.is_multiple_of(4);
        let as_vec4s = if gemm.is_right_in_runs || loads_across_k {
            Slot::Input(1)
        } else {
            Slot::Unused
        };
        gemm.step
            .choose("gemm/right_matrix.wgsl")
            .size("right_step", self.right.matrix_stride())
            .flag("RIGHT_ALONG_K", self.right.is_along_k)
            .flag("RIGHT_IN_RUNS", gemm.is_right_in_runs)
            .bind("right", Slot::Input(1))
            .bind("right_vec4s", as_vec4s)
    }
}
