//! A matrix product as sizes, and which kernel runs it. Input 0 is the left operand, input 1 the right
//! one, and input 2 the bias.

use super::gemv::{self, Layout};
use super::{halves, thin};
use crate::epilogue::{Bias, Epilogue};
use crate::product::Product;
use crate::shaders::{chunk_width, wgsl};
use crate::tune::{Tunable, grid};
use wgsure_runtime::Profile;
use wgsure_runtime::internal::Tuning;
use wgsure_runtime::plan::{Plan, Slot, Step};

/// A valid product. Pairs are `[left, right]`.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Sizes {
    /// `None` if neither operand is a batch.
    pub batch: Option<usize>,
    pub is_batch: [bool; 2],
    pub transposed: [bool; 2],
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    /// Whether both operands are the same memory.
    pub is_gram: bool,
    /// Whether the caller allows matrix units.
    pub splits_in_halves: bool,
}

impl Sizes {
    pub fn output_shape(&self) -> Vec<usize> {
        self.batch
            .into_iter()
            .chain([self.rows, self.columns])
            .collect()
    }

    pub fn matrices(&self) -> usize {
        self.batch.unwrap_or(1)
    }

    pub fn bias(&self) -> Bias {
        Bias {
            slot: Slot::Input(2),
            run: 1,
            count: self.columns,
        }
    }

    /// For each operand, how far apart in memory are its matrices, its rows or columns of the result,
    /// and its steps of depth.
    pub fn strides(&self) -> [[usize; 3]; 2] {
        [
            (0, self.rows, !self.transposed[0]),
            (1, self.columns, self.transposed[1]),
        ]
        .map(|(side, lines, along_depth)| {
            let matrix = usize::from(self.is_batch[side]) * lines * self.depth;
            if along_depth {
                [matrix, self.depth, 1]
            } else {
                [matrix, 1, lines]
            }
        })
    }

    pub fn product(&self) -> Product {
        Product {
            matrices: self.matrices(),
            rows: self.rows,
            columns: self.columns,
            depth: self.depth,
            left: Slot::Input(0),
            left_step: self.strides()[0][0],
            left_along_depth: !self.transposed[0],
            floats: self.lengths().iter().sum(),
            width: chunk_width(&[self.columns, if self.transposed[0] { self.rows } else { 0 }]),
        }
    }

    pub fn with_right(&self, step: Step) -> Step {
        step.with(wgsl!("product/right_matrix.wgsl"))
            .size("right_step", self.strides()[1][0])
            .flag("RIGHT_ALONG_DEPTH", self.transposed[1])
            .bind("right", Slot::Input(1))
            .bind(
                "right_chunks",
                if self.transposed[1] {
                    Slot::Unused
                } else {
                    Slot::Input(1)
                },
            )
    }
}

impl Tunable for Sizes {
    fn lengths(&self) -> [usize; 3] {
        let matrices = self
            .is_batch
            .map(|is_batch| if is_batch { self.matrices() } else { 1 });
        let Self {
            rows,
            columns,
            depth,
            ..
        } = *self;
        [
            matrices[0] * rows * depth,
            matrices[1] * columns * depth,
            self.matrices() * rows * columns,
        ]
    }

    fn terms(&self, at: usize) -> impl Iterator<Item = [usize; 2]> {
        let (matrix, lines) = (
            at / self.columns / self.rows,
            [at / self.columns % self.rows, at % self.columns],
        );
        let strides = self.strides();
        let index = move |side: usize, k| {
            matrix * strides[side][0] + lines[side] * strides[side][1] + k * strides[side][2]
        };
        (0..self.depth).map(move |k| [index(0, k), index(1, k)])
    }

    fn candidates(&self, profile: &Profile) -> Vec<Tuning> {
        let thin = grid(&[(
            "thin.splits",
            &[1, 2, 4, 8].map(|each| each * profile.cores()),
        )]);
        [
            self.product().candidates(profile),
            thin,
            halves::candidates(),
        ]
        .concat()
    }

    fn plan(&self, profile: &Profile, epilogue: &Epilogue) -> Plan {
        let Self {
            rows,
            columns,
            depth,
            transposed,
            ..
        } = *self;
        if self.lengths()[2] == 0 || depth == 0 {
            epilogue.plan_empty(self.lengths()[2])
        } else if self.matrices() == 1 && columns == 1 && epilogue.bias.is_none() {
            let [rows, columns] = if transposed[0] {
                [depth, rows]
            } else {
                [rows, depth]
            };
            gemv::plan(
                profile,
                Layout {
                    rows,
                    columns,
                    stride: columns,
                },
                transposed[0],
                epilogue,
            )
        } else if thin::suits(self) {
            thin::plan(profile, self, epilogue, false)
        } else {
            halves::plan(profile, self, epilogue).unwrap_or_else(|| {
                self.product()
                    .plan(profile, epilogue, |step| self.with_right(step))
            })
        }
    }
}
