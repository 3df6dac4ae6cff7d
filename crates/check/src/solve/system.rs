//! Solves linear constraints over bounded integers, in the manner of Pugh's Omega test.
//!
//! Bound propagation narrows the columns and the rows by each other. Equations are then split by
//! [`radix`] or removed by substitution, and what is left goes to Fourier-Motzkin elimination in
//! [`super::elimination`].
//!
//! Each step here keeps the integer solutions, up to a change of variables that is undone at the
//! end. So a system that is found to have no solution had none to begin with.

use super::row::{self, Part, Parts, Row};
use super::{Allowance, GaveUp, radix};
use crate::term::{Range, floor_div};

/// The passes of bound propagation between two eliminations. It converges slowly on cycles.
const PROPAGATION_ROUNDS: usize = 4;
/// The most rows that a system may have once propagation has run.
pub const MAX_ROWS: usize = 600;
/// The most rows before the first pass of propagation, which drops the many that say nothing.
pub const MAX_ASSERTED_ROWS: usize = 4_000;
/// The most eliminations and bisections that may nest.
const MAX_DEPTH: u32 = 400;

/// The work of one pass over a row.
pub const ROW_WORK: u64 = 60;
/// The work of one pass over each part of a row.
pub const PART_WORK: u64 = 30;
/// The work of trying one row as a digit bound of another.
const DIGIT_BOUND_WORK: u64 = 40;

/// A conjunction of rows over integer columns.
#[derive(Clone, Default)]
pub struct System {
    /// The range of each column.
    pub bounds: Vec<Range>,
    pub rows: Vec<Row>,
    /// The number of calls of [`System::solve`] that are under way.
    pub depth: u32,
}

/// The substitution `column = constant + parts`, where `parts` may use the column's new meaning.
struct Definition {
    column: usize,
    constant: i128,
    parts: Parts,
}

/// A value for each column, or `None` if there is no solution.
pub type Solution = Result<Option<Vec<i128>>, GaveUp>;

/// What a pass of bound propagation did.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Propagation {
    Unchanged,
    Narrowed,
    Contradiction,
}

impl System {
    /// Returns the work of one pass over the system, or of a copy.
    pub fn work(&self) -> u64 {
        let parts: usize = self.rows.iter().map(|row| row.parts.len()).sum();
        ROW_WORK * (1 + self.rows.len() as u64)
            + PART_WORK * parts as u64
            + 2 * self.bounds.len() as u64
    }

    /// Returns the work of looking among the rows for the digit bounds of each part of `row`.
    fn digit_bound_work(&self, row: &Row) -> u64 {
        DIGIT_BOUND_WORK * (self.rows.len() * row.parts.len()) as u64
    }

    /// Looks for a solution, with values as near to zero as come easily.
    pub fn solve(mut self, allowance: &Allowance) -> Solution {
        let mut definitions = Vec::new();
        if self.depth == 0 && !self.propagate_through_digit_bounds(allowance)? {
            return Ok(None);
        }
        self.depth += 1;
        loop {
            if self.rows.len() > MAX_ROWS || self.depth > MAX_DEPTH {
                return Err(GaveUp);
            }
            if !self.propagate(allowance)? {
                return Ok(None);
            }
            let Some(shortest) = self.shortest_equation() else {
                break;
            };
            let equation = &self.rows[shortest];
            allowance.spend(self.digit_bound_work(equation))?;
            if let Some(split) = radix::split(equation, &self.rows, &self.bounds)? {
                self.rows[shortest] = split.high;
                self.rows.push(split.low);
            } else {
                self.solve_equation(shortest, &mut definitions, allowance)?;
            }
        }
        let Some(mut values) = self.solve_inequalities(allowance)? else {
            return Ok(None);
        };
        for definition in definitions.iter().rev() {
            values[definition.column] =
                definition.constant + row::value(&definition.parts, &values);
        }
        Ok(Some(values))
    }

    fn shortest_equation(&self) -> Option<usize> {
        (0..self.rows.len())
            .filter(|&at| self.rows[at].is_equation())
            .min_by_key(|&at| self.rows[at].parts.len())
    }

    /// Narrows bounds by what each row says beyond its digit bounds. Returns false on a
    /// contradiction.
    fn propagate_through_digit_bounds(&mut self, allowance: &Allowance) -> Result<bool, GaveUp> {
        for _ in 0..PROPAGATION_ROUNDS {
            if !self.propagate(allowance)? {
                return Ok(false);
            }
            let before = self.bounds.clone();
            for row in self.rows.iter().filter(|row| row.parts.len() > 2) {
                allowance.spend(self.digit_bound_work(row) / 2)?;
                let Some(rest) = radix::beyond_digit_bounds(row, &self.rows, &self.bounds)? else {
                    continue;
                };
                let span = row::span(&rest.parts, &self.bounds)?;
                if span.lo > rest.hi || span.hi < rest.lo {
                    return Ok(false);
                }
                if let [only] = rest.parts[..] {
                    let bound = &mut self.bounds[only.column];
                    *bound = bound.intersection(rest.room(only.coefficient, Range::ZERO));
                    if bound.is_empty() {
                        return Ok(false);
                    }
                }
            }
            if self.bounds == before {
                break;
            }
        }
        Ok(true)
    }

    /// Narrows bounds and rows by each other, and drops rows that say nothing. Returns false on a
    /// contradiction.
    fn propagate(&mut self, allowance: &Allowance) -> Result<bool, GaveUp> {
        for round in 0..=PROPAGATION_ROUNDS {
            allowance.spend(self.work())?;
            self.normalise_rows()?;
            // The last round leaves the bounds alone, so that the rows end up normal for them.
            let narrows_bounds = round < PROPAGATION_ROUNDS;
            match self.propagate_once(narrows_bounds)? {
                Propagation::Unchanged => break,
                Propagation::Narrowed => {}
                Propagation::Contradiction => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Normalises each row, and merges the rows that bound the same sum.
    fn normalise_rows(&mut self) -> Result<(), GaveUp> {
        for row in &mut self.rows {
            row.normalise(&self.bounds)?;
        }
        self.rows.sort_unstable_by(|a, b| a.parts.cmp(&b.parts));
        self.rows.dedup_by(|row, kept| {
            let is_parallel = row.parts == kept.parts;
            if is_parallel {
                kept.narrow(row.range());
            }
            is_parallel
        });
        Ok(())
    }

    /// Makes one pass over the rows. The result says whether it narrowed a column.
    fn propagate_once(&mut self, narrows_bounds: bool) -> Result<Propagation, GaveUp> {
        let mut outcome = Propagation::Unchanged;
        let mut at = 0;
        while let Some(row) = self.rows.get_mut(at) {
            let span = row::span(&row.parts, &self.bounds)?;
            row.narrow(span);
            if row.range().is_empty() {
                return Ok(Propagation::Contradiction);
            }
            if row.range() == span {
                self.rows.swap_remove(at);
                continue;
            }
            at += 1;
            if narrows_bounds {
                match narrow_columns(row, span, &mut self.bounds) {
                    Propagation::Unchanged => {}
                    Propagation::Narrowed => outcome = Propagation::Narrowed,
                    Propagation::Contradiction => return Ok(Propagation::Contradiction),
                }
            }
        }
        Ok(outcome)
    }

    /// Removes one column by the equation at `at`.
    ///
    /// Until some coefficient is 1 or -1, the column with the smallest one is replaced by itself
    /// less multiples of the others. That leaves only the remainders of their coefficients, as in
    /// Euclid's algorithm, and maps the integer solutions one to one.
    fn solve_equation(
        &mut self,
        at: usize,
        definitions: &mut Vec<Definition>,
        allowance: &Allowance,
    ) -> Result<(), GaveUp> {
        loop {
            allowance.spend(self.work() / 4)?;
            let equation = &self.rows[at];
            let pivot = self.pivot(equation).ok_or(GaveUp)?;
            let old_bound = self.bounds[pivot.column];
            let mut definition = Definition {
                column: pivot.column,
                constant: 0,
                parts: negated_quotients(equation, pivot),
            };
            let is_solved = pivot.coefficient.abs() == 1;
            if is_solved {
                definition.constant = equation.lo * pivot.coefficient;
                self.bounds[pivot.column] = Range::ZERO;
            } else if definition.parts.is_empty() {
                return Err(GaveUp);
            } else {
                let shift = row::span(&definition.parts, &self.bounds)?;
                self.bounds[pivot.column] =
                    Range::new(old_bound.lo - shift.hi, old_bound.hi - shift.lo);
                row::add_scaled(&mut definition.parts, &[Part::new(pivot.column, 1)], 1)?;
            }
            // The column's old bounds live on as a row, which the substitution rewrites too.
            self.rows.push(Row::of_column(pivot.column, old_bound));
            self.substitute(&definition)?;
            definitions.push(definition);
            if is_solved {
                return Ok(());
            }
        }
    }

    /// Returns the part with the smallest coefficient and, among equals, the widest column.
    fn pivot(&self, equation: &Row) -> Option<Part> {
        let rank = |part: &Part| (part.coefficient.abs(), -self.bounds[part.column].width());
        equation.parts.iter().copied().min_by_key(rank)
    }

    fn substitute(&mut self, definition: &Definition) -> Result<(), GaveUp> {
        for row in &mut self.rows {
            let factor = row.coefficient(definition.column);
            if factor != 0 {
                row.parts.retain(|part| part.column != definition.column);
                row::add_scaled(&mut row.parts, &definition.parts, factor)?;
                row.shift(factor, definition.constant)?;
            }
        }
        Ok(())
    }
}

/// Narrows each column of `row` to the room that the other columns leave it. `span` is the range of
/// the row's sum within `bounds`.
fn narrow_columns(row: &Row, span: Range, bounds: &mut [Range]) -> Propagation {
    let mut outcome = Propagation::Unchanged;
    // A part that varies by no more than the slack can take all its values.
    let slack = (row.hi - span.lo).min(span.hi - row.lo);
    for part in &row.parts {
        let bound = &mut bounds[part.column];
        let own = bound.scaled(part.coefficient);
        if own.width() > slack {
            let others = Range::new(span.lo - own.lo, span.hi - own.hi);
            *bound = bound.intersection(row.room(part.coefficient, others));
            if bound.is_empty() {
                return Propagation::Contradiction;
            }
            outcome = Propagation::Narrowed;
        }
    }
    outcome
}

/// Returns the other parts of `equation`, divided by the pivot's coefficient, rounded down and
/// negated.
fn negated_quotients(equation: &Row, pivot: Part) -> Parts {
    let sign = pivot.coefficient.signum();
    let mut quotients = Parts::new();
    for part in &equation.parts {
        if part.column == pivot.column {
            continue;
        }
        let quotient = floor_div(part.coefficient * sign, pivot.coefficient.abs());
        if quotient != 0 {
            quotients.push(Part::new(part.column, -quotient));
        }
    }
    quotients
}
