//! Gathers the rows that a caller pushes into the blocks that the solver reads.

use super::LinearModel;
use crate::linalg::lstsq::{Block, Source, Variation, require_enough_rows, rows_per_run};
use crate::{Error, Result};
use std::cell::{Cell, RefCell};
use std::fmt;

/// A block has this many of the runs that threads take, which comes to 8 MiB. With whole runs, a
/// stream gives the same bits as a slice.
const RUNS_PER_BLOCK: usize = 8;

/// The caller's function that pushes every row.
pub type Read<'a> = dyn FnMut(&mut RowSink) -> Result<()> + 'a;

/// What the statistics need to know of the rows.
pub struct Summary {
    /// The number of rows with a weight above 0.
    pub rows: usize,
    pub variation: Variation,
}

/// What a pass has seen. Each must see the same.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Tally {
    rows: usize,
    rows_with_weight: usize,
    checksum: u64,
}

pub struct Stream<'a, 'r> {
    model: LinearModel,
    read: RefCell<&'a mut Read<'r>>,
    first_tally: Cell<Option<Tally>>,
    variation: RefCell<Variation>,
}

impl<'a, 'r> Stream<'a, 'r> {
    pub fn new(model: LinearModel, read: &'a mut Read<'r>) -> Self {
        Self {
            model,
            read: RefCell::new(read),
            first_tally: Cell::new(None),
            variation: RefCell::default(),
        }
    }

    /// Returns what the first pass found.
    pub fn into_summary(self) -> Summary {
        Summary {
            rows: self.first_tally.get().unwrap_or_default().rows_with_weight,
            variation: self.variation.into_inner(),
        }
    }
}

impl Source for Stream<'_, '_> {
    fn pass(&self, visit: &mut dyn FnMut(&Block) -> Result<()>) -> Result<()> {
        let first_tally = self.first_tally.get();
        let mut observe_and_visit = |block: &Block| {
            if first_tally.is_none() {
                self.variation.borrow_mut().add(block);
            }
            visit(block)
        };
        let mut sink = RowSink::new(self.model, &mut observe_and_visit);
        self.read.borrow_mut()(&mut sink)?;
        sink.hand_over()?;

        let tally = sink.tally;
        match first_tally {
            None => {
                self.first_tally.set(Some(tally));
                require_enough_rows(tally.rows_with_weight, self.model.terms())
            }
            Some(first) if first == tally => Ok(()),
            Some(first) => Err(Error::Argument(format!(
                "the {} rows of a later pass differ from the {} of the first; \
                 push the same rows each time",
                tally.rows, first.rows
            ))),
        }
    }
}

/// Takes the rows of one pass of [`LinearModel::fit_stream`].
pub struct RowSink<'a> {
    model: LinearModel,
    visit: &'a mut dyn FnMut(&Block) -> Result<()>,
    block_rows: usize,
    /// The terms of the rows that wait for their block to fill, in row-major order.
    x: Vec<f64>,
    y: Vec<f64>,
    root_weights: Vec<f64>,
    tally: Tally,
    /// The error with which a block was lost. It ends the pass even if the caller ignores it.
    failure: Option<Error>,
}

impl<'a> RowSink<'a> {
    fn new(model: LinearModel, visit: &'a mut dyn FnMut(&Block) -> Result<()>) -> Self {
        Self {
            model,
            visit,
            block_rows: RUNS_PER_BLOCK * rows_per_run(model.terms()),
            x: Vec::new(),
            y: Vec::new(),
            root_weights: Vec::new(),
            tally: Tally::default(),
            failure: None,
        }
    }

    /// Adds a row of weight 1. A value that is not finite is an error.
    pub fn push(&mut self, predictors: &[f64], response: f64) -> Result<()> {
        self.push_weighted(predictors, response, 1.0)
    }

    /// Adds a row whose squared residual is multiplied by `weight`, which is in proportion to the
    /// reciprocal of its variance. As in R, a row of weight 0 adds no degree of freedom.
    pub fn push_weighted(&mut self, predictors: &[f64], response: f64, weight: f64) -> Result<()> {
        self.validate(predictors, response, weight)?;
        if self.model.has_intercept {
            self.x.push(1.0);
        }
        self.x.extend_from_slice(predictors);
        self.y.push(response);
        self.root_weights.push(weight.sqrt());

        self.tally.rows += 1;
        self.tally.rows_with_weight += usize::from(weight > 0.0);
        for value in predictors.iter().chain([&response, &weight]) {
            self.tally.checksum = mix(self.tally.checksum, value.to_bits());
        }
        if self.y.len() == self.block_rows {
            self.hand_over()?;
        }
        Ok(())
    }

    fn validate(&self, predictors: &[f64], response: f64, weight: f64) -> Result<()> {
        let row = self.tally.rows;
        if predictors.len() != self.model.predictors {
            return Err(Error::Shape(format!(
                "row {row} has {} predictors, and the model {}",
                predictors.len(),
                self.model.predictors
            )));
        }
        let advice = "drop the row, or fill in a number";
        let problem = if let Some(at) = predictors.iter().position(|value| !value.is_finite()) {
            format!("predictor {at} is {}; {advice}", predictors[at])
        } else if !response.is_finite() {
            format!("y is {response}; {advice}")
        } else if !(weight.is_finite() && weight >= 0.0) {
            format!("the weights is {weight}; a weight must be finite, and 0 or more")
        } else {
            return Ok(());
        };
        Err(Error::Argument(format!("row {row} of {problem}")))
    }

    /// Shows the waiting rows to the solver, and forgets them.
    fn hand_over(&mut self) -> Result<()> {
        if self.failure.is_none() && !self.y.is_empty() {
            let is_weighted = self.root_weights.iter().any(|&root| root != 1.0);
            let block = Block {
                first_row: self.tally.rows - self.y.len(),
                columns: self.model.terms(),
                x: &self.x,
                y: &self.y,
                root_weights: is_weighted.then_some(&self.root_weights),
                centres: None,
            };
            self.failure = (self.visit)(&block).err();
        }
        self.x.clear();
        self.y.clear();
        self.root_weights.clear();
        self.failure.clone().map_or(Ok(()), Err)
    }
}

impl fmt::Debug for RowSink<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("RowSink");
        fields
            .field("rows", &self.tally.rows)
            .finish_non_exhaustive()
    }
}

/// Adds a word to a checksum. Each step can be undone, so a change to one word always shows.
fn mix(checksum: u64, word: u64) -> u64 {
    const ODD_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
    (checksum ^ word).wrapping_mul(ODD_FACTOR).rotate_left(29)
}
