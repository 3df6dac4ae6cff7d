//! The launch of `reduce/column_sums.wgsl`, which sums down the columns of a matrix.

use super::Bias;
use crate::shaders;
use wgsure_plan::{ElementType, Grid, Slot, Step};

/// The sizes and the layout of one launch.
pub struct ColumnSums {
    pub matrix: Slot,
    /// The weight of each row, or `None` for a plain sum.
    pub weights: Option<Slot>,
    /// The type of the matrix and of the weights.
    pub element: ElementType,
    /// The floats of a vector.
    pub width: usize,
    pub rows: usize,
    /// The columns, counted in vectors.
    pub columns: usize,
    /// The distance between rows, counted in vectors.
    pub stride: usize,
    /// The number of partial sums of each column.
    pub splits: usize,
    pub threads: usize,
    /// The columns that one workgroup takes.
    pub lanes: usize,
    /// The rows that an invocation has in flight.
    pub loads: usize,
}

impl ColumnSums {
    /// Totals `splits` sets of `length` partial sums, which lie one after another.
    pub fn of_partial_sums(partial_sums: Slot, splits: usize, length: usize, width: usize) -> Self {
        const THREADS: usize = 256;
        let thread_groups = (splits / 8).next_power_of_two().min(32);
        Self {
            matrix: partial_sums,
            weights: None,
            element: ElementType::F32,
            width,
            rows: splits,
            columns: length / width,
            stride: length / width,
            splits: 1,
            threads: THREADS,
            lanes: THREADS / thread_groups,
            loads: if splits > 4 { 8 } else { 4 },
        }
    }

    /// Returns the step that stores the sums in order. It still needs an epilogue with this `bias`.
    pub fn step(&self, bias: Option<Bias>) -> Step {
        self.step_placed_by("reduce/columns_in_order.wgsl", bias)
    }

    /// Returns the step in which the file `placement` says where each sum goes.
    pub fn step_placed_by(&self, placement: &'static str, bias: Option<Bias>) -> Step {
        let grid = Grid::Workgroups([self.columns.div_ceil(self.lanes), self.splits, 1]);
        let [bias_run, biases] = match bias {
            None => [1, 1],
            Some(Bias { run: 1, count, .. }) => [1, count / self.width],
            Some(Bias { run, count, .. }) => [run / self.width, count],
        };
        shaders::step("reduce/column_sums.wgsl", grid)
            .choose(placement)
            .alias("Terms", self.element, self.width)
            .alias("Weight", self.element, 1)
            .flag("IS_WEIGHTED", self.weights.is_some())
            .constant("THREADS", self.threads)
            .constant("LOADS", self.loads)
            .size("rows", self.rows)
            .size("columns", self.columns)
            .size("stride", self.stride)
            .size("splits", self.splits)
            .size("lanes", self.lanes)
            .size("bias_run", bias_run)
            .size("biases", biases)
            .bind("matrix", self.matrix)
            .bind("weights", self.weights.unwrap_or(Slot::Unused))
    }
}
