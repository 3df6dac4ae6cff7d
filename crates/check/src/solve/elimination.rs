//! Solves inequalities by Fourier-Motzkin elimination with rounding, and by branch and bound.
//!
//! One column is eliminated by combining each of its upper limits with each of its lower ones. The
//! result, the *real shadow*, follows from the system: if it has no solution, nor has the system.
//! With unit coefficients the converse holds too. Without them the shadow may have solutions that
//! leave the column no integer value, and then the system is cut in two halves that cover it.

use super::row::{self, Part, Parts, Row};
use super::system::{MAX_ROWS, PART_WORK, ROW_WORK, Solution, System};
use super::{Allowance, GaveUp};
use crate::term::Range;

/// The lower end of a row that has none. It is below any sum that [`row::span`] accepts.
const UNBOUNDED_BELOW: i128 = -(1 << 126);

/// The constraint `parts <= hi`.
struct Limit {
    parts: Parts,
    hi: i128,
}

/// The limits on one side of a column.
#[derive(Clone, Copy, Default)]
struct Side {
    count: usize,
    largest_coefficient: i128,
}

/// The limits on both sides of a column.
#[derive(Clone, Copy, Default)]
struct Sides {
    below: Side,
    above: Side,
}

/// The cost of eliminating a column. Its fields are compared in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    /// The largest coefficient on the side where that is smaller. At 1, elimination is exact.
    inexactness: i128,
    new_rows: usize,
    largest_coefficient: i128,
}

impl Sides {
    fn cost(self) -> Cost {
        let below = self.below.largest_coefficient;
        let above = self.above.largest_coefficient;
        Cost {
            inexactness: below.min(above).max(1),
            new_rows: self.below.count * self.above.count,
            largest_coefficient: below.max(above),
        }
    }
}

impl System {
    /// Looks for a solution of a system that has no equation.
    pub fn solve_inequalities(self, allowance: &Allowance) -> Solution {
        let simplest: Vec<i128> = self
            .bounds
            .iter()
            .map(|bound| bound.nearest_zero())
            .collect();
        let is_met = |row: &Row| (row.lo..=row.hi).contains(&row::value(&row.parts, &simplest));
        if self.rows.iter().all(is_met) {
            return Ok(Some(simplest));
        }

        allowance.spend(self.work())?;
        let limits = self.limits()?;
        let column = self.cheapest_column(&limits);
        let shadow = self.shadow(column, limits, allowance)?;
        let Some(mut values) = shadow.solve(allowance)? else {
            return Ok(None);
        };

        // With the column at zero, the value of a row is that of its other parts.
        values[column] = 0;
        let mut room = self.bounds[column];
        for row in self.rows_with(column) {
            let others = row::value(&row.parts, &values);
            let left = row.room(row.coefficient(column), Range::new(others, others));
            room = room.intersection(left);
        }
        if room.is_empty() {
            return self.bisect(column, allowance);
        }
        values[column] = room.nearest_zero();
        Ok(Some(values))
    }

    fn rows_with(&self, column: usize) -> impl Iterator<Item = &Row> {
        self.rows
            .iter()
            .filter(move |row| row.coefficient(column) != 0)
    }

    /// Returns each side of a row that the columns' bounds do not already imply.
    fn limits(&self) -> Result<Vec<Limit>, GaveUp> {
        let mut limits = Vec::new();
        for row in &self.rows {
            let span = row::span(&row.parts, &self.bounds)?;
            if row.hi < span.hi {
                limits.push(Limit {
                    parts: row.parts.clone(),
                    hi: row.hi,
                });
            }
            if row.lo > span.lo {
                let negated = |part: &Part| Part::new(part.column, -part.coefficient);
                limits.push(Limit {
                    parts: row.parts.iter().map(negated).collect(),
                    hi: -row.lo,
                });
            }
        }
        Ok(limits)
    }

    /// Prefers a column whose elimination is exact, then one that makes few new rows.
    fn cheapest_column(&self, limits: &[Limit]) -> usize {
        let mut columns = vec![Sides::default(); self.bounds.len()];
        for part in limits.iter().flat_map(|limit| &limit.parts) {
            let sides = &mut columns[part.column];
            let side = if part.coefficient > 0 {
                &mut sides.above
            } else {
                &mut sides.below
            };
            side.count += 1;
            side.largest_coefficient = side.largest_coefficient.max(part.coefficient.abs());
        }
        (0..columns.len())
            .filter(|&column| columns[column].below.count + columns[column].above.count > 0)
            .min_by_key(|&column| columns[column].cost())
            .unwrap_or(0)
    }

    /// Returns what the other columns must satisfy for `column` to have a real value.
    fn shadow(
        &self,
        column: usize,
        mut limits: Vec<Limit>,
        allowance: &Allowance,
    ) -> Result<Self, GaveUp> {
        let mut rows: Vec<Row> = self
            .rows
            .iter()
            .filter(|row| row.coefficient(column) == 0)
            .cloned()
            .collect();
        let own = self.bounds[column];
        limits.push(Limit {
            parts: smallvec::smallvec![Part::new(column, 1)],
            hi: own.hi,
        });
        limits.push(Limit {
            parts: smallvec::smallvec![Part::new(column, -1)],
            hi: -own.lo,
        });
        for above in &limits {
            let above_factor = row::coefficient(&above.parts, column);
            if above_factor <= 0 {
                continue;
            }
            allowance.spend(PART_WORK * limits.len() as u64 / 4)?;
            for below in &limits {
                let below_factor = -row::coefficient(&below.parts, column);
                if below_factor <= 0 {
                    continue;
                }
                if rows.len() > MAX_ROWS {
                    return Err(GaveUp);
                }
                let part_count = above.parts.len() + below.parts.len();
                allowance.spend(ROW_WORK + PART_WORK * part_count as u64)?;
                // Each limit is scaled by the other's factor, so that the column cancels.
                let mut row = weighted_sum(above, below_factor, below, above_factor)?;
                row.normalise(&self.bounds)?;
                rows.push(row);
            }
        }
        Ok(Self {
            bounds: self.bounds.clone(),
            rows,
            depth: self.depth,
        })
    }

    /// Halves the narrowest row or column among those that involve `column`, and solves each half.
    fn bisect(self, column: usize, allowance: &Allowance) -> Solution {
        let columns = self
            .rows_with(column)
            .flat_map(|row| &row.parts)
            .map(|part| Row::of_column(part.column, self.bounds[part.column]));
        let candidates = self.rows_with(column).cloned().chain(columns);
        let narrowest = candidates
            .filter(|row| row.lo < row.hi)
            .min_by_key(|row| row.range().width())
            .ok_or(GaveUp)?;
        let middle = narrowest.lo + narrowest.range().width() / 2;
        let lower = Range::new(narrowest.lo, middle);
        let upper = Range::new(middle + 1, narrowest.hi);
        for range in [lower, upper] {
            let mut row = narrowest.clone();
            row.narrow(range);
            let mut half = self.clone();
            half.rows.push(row);
            if let Some(values) = half.solve(allowance)? {
                return Ok(Some(values));
            }
        }
        Ok(None)
    }
}

/// Returns the row `first * first_weight + second * second_weight`, for positive weights.
fn weighted_sum(
    first: &Limit,
    first_weight: i128,
    second: &Limit,
    second_weight: i128,
) -> Result<Row, GaveUp> {
    let mut parts = Parts::new();
    row::add_scaled(&mut parts, &first.parts, first_weight)?;
    row::add_scaled(&mut parts, &second.parts, second_weight)?;
    let second_hi = row::mul_add(second.hi, second_weight, 0)?;
    Ok(Row {
        parts,
        lo: UNBOUNDED_BELOW,
        hi: row::mul_add(first.hi, first_weight, second_hi)?,
    })
}
