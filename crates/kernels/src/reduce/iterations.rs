//! Keeps an invocation's loops within the limit of a driver that silently ends them.
//!
//! A launch is held to the checker's bound on its iterations, so plans must count as the checker
//! does.

use std::ops::Range;
use wgsure_plan::{Profile, Step};

/// Returns the iterations of a loop of `trips` whose body holds loops of `inner` iterations. The
/// test that ends the loop counts as one more trip, body and all.
pub const fn of_loop(trips: usize, inner: usize) -> usize {
    (trips + 1) * (inner + 1)
}

/// Returns the most trips that the device allows an outermost loop whose body holds loops of
/// `inner` iterations.
pub fn most_trips(device: &Profile, inner: usize) -> usize {
    (device.max_repeats(inner + 1) - 1).max(1)
}

/// The terms of a reduction that one dispatch takes. Each pass but the first resumes from the
/// output.
pub struct Pass {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub is_first: bool,
    pub is_last: bool,
}

/// Cuts a loop over `rows`, around one over `columns`, into passes that keep the terms in order. A
/// term holds loops of `inner` iterations. There is one pass unless the device limits loops.
pub fn passes(device: &Profile, [rows, columns]: [usize; 2], inner: usize) -> Vec<Pass> {
    // The loop over rows counts twice, even if it has one trip.
    let pass_columns = columns.min(most_trips(device, 2 * inner + 1)).max(1);
    let pass_rows = if pass_columns < columns {
        1
    } else {
        most_trips(device, of_loop(columns, inner))
    };
    let mut passes = Vec::new();
    for first_row in (0..rows.max(1)).step_by(pass_rows) {
        let end_row = first_row.saturating_add(pass_rows).min(rows);
        for first_column in (0..columns.max(1)).step_by(pass_columns) {
            let end_column = (first_column + pass_columns).min(columns);
            passes.push(Pass {
                rows: first_row..end_row,
                columns: first_column..end_column,
                is_first: passes.is_empty(),
                is_last: end_row == rows && end_column == columns,
            });
        }
    }
    passes
}

impl Pass {
    /// Gives `step` the bounds of its two loops.
    pub fn attach(&self, step: Step) -> Step {
        step.size("first_row", self.rows.start)
            .size("end_row", self.rows.end)
            .size("first_column", self.columns.start)
            .size("end_column", self.columns.end)
    }
}
