//! Solves linear constraints over bounded integers.
//!
//! Equations are removed by substitution, and inequalities by Fourier-Motzkin elimination with
//! rounding. Each step keeps the integer solutions or, for an elimination without unit
//! coefficients, adds some; a solution that does not lift back then leads to a case split.

use super::row::{self, Parts, Row};
use super::{Allowance, GaveUp, radix};
use crate::term::{Range, floor_div};

/// Passes of bound propagation between two eliminations. It converges slowly on cycles.
const PROPAGATION_ROUNDS: usize = 4;
const MAX_ROWS: usize = 600;
/// Before the first pass, which drops the many rows that say nothing.
pub const MAX_ASSERTED_ROWS: usize = 4_000;
const MAX_DEPTH: u32 = 400;

/// The work of one pass over a row, and over each of its parts.
const ROW_WORK: u64 = 60;
const PART_WORK: u64 = 30;
/// The work of trying one row as a guard of another.
const GUARD_WORK: u64 = 40;

#[derive(Clone, Default)]
pub struct System {
    pub bounds: Vec<Range>,
    pub rows: Vec<Row>,
    depth: u32,
}

/// `column = constant + parts`, where `parts` may use the column's new meaning.
struct Definition {
    column: usize,
    constant: i128,
    parts: Parts,
}

type Solution = Result<Option<Vec<i128>>, GaveUp>;

impl System {
    /// The work of one pass over it, or of a copy.
    pub fn work(&self) -> u64 {
        let parts: usize = self.rows.iter().map(|row| row.parts.len()).sum();
        ROW_WORK * (1 + self.rows.len() as u64)
            + PART_WORK * parts as u64
            + 2 * self.bounds.len() as u64
    }

    /// A value for each column, as near zero as comes easily; `None` if there is no solution.
    pub fn solve(mut self, allowance: &Allowance) -> Solution {
        let mut definitions = Vec::new();
        if self.depth == 0 && !self.tighten_by_guards(allowance)? {
            return Ok(None);
        }
        self.depth += 1;
        loop {
            if self.rows.len() > MAX_ROWS || self.depth > MAX_DEPTH {
                return Err(GaveUp);
            }
            if !self.tighten(allowance)? {
                return Ok(None);
            }
            let equations = (0..self.rows.len()).filter(|&at| self.rows[at].lo == self.rows[at].hi);
            let Some(shortest) = equations.min_by_key(|&at| self.rows[at].parts.len()) else {
                break;
            };
            allowance.spend(self.guard_work(&self.rows[shortest]))?;
            if let Some([high, low]) = radix::split(&self.rows[shortest], &self.rows, &self.bounds)?
            {
                self.rows[shortest] = high;
                self.rows.push(low);
            } else {
                self.solve_equation(shortest, &mut definitions, allowance)?;
            }
        }
        let Some(mut values) = self.solve_inequalities(allowance)? else {
            return Ok(None);
        };
        for Definition {
            column,
            constant,
            parts,
        } in definitions.into_iter().rev()
        {
            values[column] = constant + row::value(&parts, &values);
        }
        Ok(Some(values))
    }

    /// The work of looking among the rows for the guards of each part of `row`.
    fn guard_work(&self, row: &Row) -> u64 {
        GUARD_WORK * (self.rows.len() * row.parts.len()) as u64
    }

    /// Narrows bounds by what each row says beyond its guards. False on a clash.
    fn tighten_by_guards(&mut self, allowance: &Allowance) -> Result<bool, GaveUp> {
        for _ in 0..PROPAGATION_ROUNDS {
            if !self.tighten(allowance)? {
                return Ok(false);
            }
            let before = self.bounds.clone();
            for row in self.rows.iter().filter(|row| row.parts.len() > 2) {
                allowance.spend(self.guard_work(row) / 2)?;
                let Some(rest) = radix::beyond_guards(row, &self.rows, &self.bounds)? else {
                    continue;
                };
                let span = row::span(&rest.parts, &self.bounds)?;
                if span.lo > rest.hi || span.hi < rest.lo {
                    return Ok(false);
                }
                if let [(column, coefficient)] = rest.parts[..] {
                    let (room, bound) = (
                        rest.room(coefficient, Range::new(0, 0)),
                        &mut self.bounds[column],
                    );
                    *bound = Range::new(bound.lo.max(room.lo), bound.hi.min(room.hi));
                    if bound.lo > bound.hi {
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

    /// Narrows bounds and rows by each other, and drops rows that say nothing. False on a clash.
    fn tighten(&mut self, allowance: &Allowance) -> Result<bool, GaveUp> {
        for round in 0.. {
            allowance.spend(self.work())?;
            for row in &mut self.rows {
                row.normalise(&self.bounds)?;
            }
            self.rows.sort_unstable_by(|a, b| a.parts.cmp(&b.parts));
            self.rows.dedup_by(|row, kept| {
                let parallel = row.parts == kept.parts;
                if parallel {
                    (kept.lo, kept.hi) = (kept.lo.max(row.lo), kept.hi.min(row.hi));
                }
                parallel
            });
            let mut changed = false;
            let mut at = 0;
            while let Some(row) = self.rows.get_mut(at) {
                let span = row::span(&row.parts, &self.bounds)?;
                (row.lo, row.hi) = (row.lo.max(span.lo), row.hi.min(span.hi));
                if row.lo > row.hi {
                    return Ok(false);
                }
                if row.range() == span {
                    self.rows.swap_remove(at);
                    continue;
                }
                at += 1;
                if round == PROPAGATION_ROUNDS {
                    continue;
                }
                let slack = (row.hi - span.lo).min(span.hi - row.lo);
                for &(column, coefficient) in &row.parts {
                    let bound = &mut self.bounds[column];
                    let own = bound.scaled(coefficient);
                    if own.width() > slack {
                        let room =
                            row.room(coefficient, Range::new(span.lo - own.lo, span.hi - own.hi));
                        *bound = Range::new(bound.lo.max(room.lo), bound.hi.min(room.hi));
                        if bound.lo > bound.hi {
                            return Ok(false);
                        }
                        changed = true;
                    }
                }
            }
            if !changed {
                break;
            }
        }
        Ok(true)
    }

    /// Removes one column by the equation at `at`, first making a coefficient 1 as Euclid would.
    fn solve_equation(
        &mut self,
        at: usize,
        definitions: &mut Vec<Definition>,
        allowance: &Allowance,
    ) -> Result<(), GaveUp> {
        loop {
            allowance.spend(self.work() / 4)?;
            let equation = &self.rows[at];
            let pivot = equation
                .parts
                .iter()
                .min_by_key(|part| (part.1.abs(), -self.bounds[part.0].width()));
            let &(column, coefficient) = pivot.ok_or(GaveUp)?;
            let (sign, old) = (coefficient.signum(), self.bounds[column]);
            let others = equation.parts.iter().filter(|part| part.0 != column);
            let quotients = others
                .map(|&(other, factor)| (other, -floor_div(factor * sign, coefficient.abs())));
            let mut parts: Parts = quotients.filter(|part| part.1 != 0).collect();
            let solved = coefficient.abs() == 1;
            let constant = if solved { equation.lo * sign } else { 0 };
            if solved {
                self.bounds[column] = Range::new(0, 0);
            } else if parts.is_empty() {
                return Err(GaveUp);
            } else {
                let shift = row::span(&parts, &self.bounds)?;
                self.bounds[column] = Range::new(old.lo - shift.hi, old.hi - shift.lo);
                row::add_scaled(&mut parts, &[(column, 1)], 1)?;
            }
            self.rows
                .push(Row::new(smallvec::smallvec![(column, 1)], old.lo, old.hi));
            for row in &mut self.rows {
                let factor = row.coefficient(column);
                if factor != 0 {
                    row.parts.retain(|part| part.0 != column);
                    row::add_scaled(&mut row.parts, &parts, factor)?;
                    row.shift(factor, constant)?;
                }
            }
            definitions.push(Definition {
                column,
                constant,
                parts,
            });
            if solved {
                return Ok(());
            }
        }
    }

    fn solve_inequalities(self, allowance: &Allowance) -> Solution {
        let simplest: Vec<i128> = self
            .bounds
            .iter()
            .map(|bound| bound.nearest_zero())
            .collect();
        if self
            .rows
            .iter()
            .all(|row| (row.lo..=row.hi).contains(&row::value(&row.parts, &simplest)))
        {
            return Ok(Some(simplest));
        }
        allowance.spend(self.work())?;
        let limits = self.upper_limits()?;
        let column = self.cheapest_column(&limits);
        let Some(mut values) = self.shadow(column, limits, allowance)?.solve(allowance)? else {
            return Ok(None);
        };
        values[column] = 0;
        let mut room = self.bounds[column];
        for row in self.rows.iter().filter(|row| row.coefficient(column) != 0) {
            let others = row::value(&row.parts, &values);
            let left = row.room(row.coefficient(column), Range::new(others, others));
            room = Range::new(room.lo.max(left.lo), room.hi.min(left.hi));
        }
        if room.lo > room.hi {
            return self.bisect(column, allowance);
        }
        values[column] = room.nearest_zero();
        Ok(Some(values))
    }

    /// Each side of a row that the bounds do not already imply, as `parts <= limit`.
    fn upper_limits(&self) -> Result<Vec<(Parts, i128)>, GaveUp> {
        let mut limits = Vec::new();
        for row in &self.rows {
            let span = row::span(&row.parts, &self.bounds)?;
            if row.hi < span.hi {
                limits.push((row.parts.clone(), row.hi));
            }
            if row.lo > span.lo {
                limits.push((
                    row.parts
                        .iter()
                        .map(|&(column, factor)| (column, -factor))
                        .collect(),
                    -row.lo,
                ));
            }
        }
        Ok(limits)
    }

    /// Prefers a column whose elimination is exact, then one that makes few new rows.
    fn cheapest_column(&self, limits: &[(Parts, i128)]) -> usize {
        // For each column and side: how many limits, and the largest coefficient.
        let mut sides = vec![[(0usize, 0i128); 2]; self.bounds.len()];
        for &(column, coefficient) in limits.iter().flat_map(|limit| &limit.0) {
            let side = &mut sides[column][usize::from(coefficient > 0)];
            *side = (side.0 + 1, side.1.max(coefficient.abs()));
        }
        let used = sides
            .iter()
            .enumerate()
            .filter(|(_, [below, above])| below.0 + above.0 > 0);
        let cost = |[below, above]: &[(usize, i128); 2]| {
            (
                below.1.min(above.1).max(1),
                below.0 * above.0,
                below.1.max(above.1),
            )
        };
        used.min_by_key(|(_, sides)| cost(sides))
            .map_or(0, |(column, _)| column)
    }

    /// What the other columns must satisfy for `column` to have a real value.
    fn shadow(
        &self,
        column: usize,
        mut limits: Vec<(Parts, i128)>,
        allowance: &Allowance,
    ) -> Result<Self, GaveUp> {
        let mut rows: Vec<Row> = self
            .rows
            .iter()
            .filter(|row| row.coefficient(column) == 0)
            .cloned()
            .collect();
        let own = self.bounds[column];
        limits.push((smallvec::smallvec![(column, 1)], own.hi));
        limits.push((smallvec::smallvec![(column, -1)], -own.lo));
        let on_side = |sign: i128| {
            limits.iter().filter_map(move |(parts, limit)| {
                let coefficient = parts.iter().find(|part| part.0 == column)?.1 * sign;
                (coefficient > 0).then_some((parts, *limit, coefficient))
            })
        };
        for (above, above_limit, above_factor) in on_side(1) {
            allowance.spend(PART_WORK * limits.len() as u64 / 4)?;
            for (below, below_limit, below_factor) in on_side(-1) {
                if rows.len() > MAX_ROWS {
                    return Err(GaveUp);
                }
                allowance.spend(ROW_WORK + PART_WORK * (above.len() + below.len()) as u64)?;
                let mut parts = Parts::new();
                row::add_scaled(&mut parts, above, below_factor)?;
                row::add_scaled(&mut parts, below, above_factor)?;
                let hi = row::mul_add(
                    above_limit,
                    below_factor,
                    row::mul_add(below_limit, above_factor, 0)?,
                )?;
                let mut row = Row {
                    parts,
                    lo: -(1 << 126),
                    hi,
                };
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

    /// Halves the narrowest row or column among those that involve `column`.
    fn bisect(self, column: usize, allowance: &Allowance) -> Solution {
        let involved = || self.rows.iter().filter(|row| row.coefficient(column) != 0);
        let columns = involved().flat_map(|row| &row.parts).map(|&(column, _)| {
            let Range { lo, hi } = self.bounds[column];
            Row::new(smallvec::smallvec![(column, 1)], lo, hi)
        });
        let candidates = involved()
            .cloned()
            .chain(columns)
            .filter(|row| row.lo < row.hi);
        let narrowest = candidates
            .min_by_key(|row| row.range().width())
            .ok_or(GaveUp)?;
        let middle = narrowest.lo + narrowest.range().width() / 2;
        for (lo, hi) in [(narrowest.lo, middle), (middle + 1, narrowest.hi)] {
            let mut half = self.clone();
            half.rows.push(Row {
                lo,
                hi,
                ..narrowest.clone()
            });
            if let Some(values) = half.solve(allowance)? {
                return Ok(Some(values));
            }
        }
        Ok(None)
    }
}
