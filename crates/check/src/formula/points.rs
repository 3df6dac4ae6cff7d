//! Single launches within the ranges of a launch.

use super::{Formulas, Operand, Variable};
use crate::term::Range;

/// Every combination of the ends of this many ranges is tried.
const MAX_CORNER_AXES: usize = 8;

/// A value for each of [`Formulas::variables`].
pub type Point = Vec<i128>;

impl Formulas {
    /// Returns the variables that are ranges. The others follow from them.
    pub fn free_variables(&self) -> impl Iterator<Item = (usize, &Variable)> {
        let variables = self.variables.iter().enumerate();
        variables.filter(|(_, variable)| variable.amount.high.is_some())
    }

    /// Returns the point at which each range has the value that `choose` picks, or the nearest
    /// within it. `choose` gets the variable's position and its range there. There is no such point
    /// if a range is empty, or a size gets a value that it cannot have.
    pub fn point(&self, choose: impl FnMut(usize, Range) -> i128) -> Option<Point> {
        let point = self.evaluate(choose)?;
        self.misfit(&point).is_none().then_some(point)
    }

    fn evaluate(&self, mut choose: impl FnMut(usize, Range) -> i128) -> Option<Point> {
        let mut point = Point::new();
        for (at, variable) in self.variables.iter().enumerate() {
            let value_of = |operand| match operand {
                Operand::Variable(earlier) => point[earlier],
                _ => unreachable!("a size is defined by other sizes alone"),
            };
            let mut value = variable.amount.low.evaluate(&value_of)?;
            if let Some(high) = &variable.amount.high {
                let range = Range::new(value, high.evaluate(&value_of)?);
                if range.is_empty() {
                    return None;
                }
                value = choose(at, range).clamp(range.lo, range.hi);
            }
            point.push(value);
        }
        Some(point)
    }

    /// Returns the position of a variable whose value at `point` its target cannot have.
    fn misfit(&self, point: &[i128]) -> Option<usize> {
        let mut pairs = self.variables.iter().zip(point);
        pairs.position(|(variable, &value)| !Range::new(value, value).within(variable.valid))
    }

    /// Returns the points at which each range is at one of its ends, the greatest first.
    pub fn corners(&self) -> Vec<Point> {
        let axes = self.free_variables().count().min(MAX_CORNER_AXES);
        let corner = |low_ends: u32| {
            let mut axis = 0;
            self.evaluate(|_, range| {
                let is_low = low_ends >> (axis % MAX_CORNER_AXES) & 1 == 1;
                axis += 1;
                if is_low { range.lo } else { range.hi }
            })
        };
        (0..1 << axes).filter_map(corner).collect()
    }

    /// Fails if a size is invalid at a corner, as the length `n - 1` is where `n` is zero.
    pub(super) fn validate(&self) -> Result<(), String> {
        let corners = self.corners();
        if corners.is_empty() {
            return Err("the ranges hold no launch at their ends; check their order".into());
        }
        for corner in &corners {
            if let Some(at) = self.misfit(corner) {
                let Variable { name, valid, .. } = &self.variables[at];
                let values = crate::render::assignments(&self.named(corner));
                return Err(format!(
                    "`{name}` is {} when {values}, but must be from {} to {}; narrow the ranges",
                    corner[at], valid.lo, valid.hi
                ));
            }
        }
        Ok(())
    }

    /// Returns every point, unless the ranges span more than `limit`.
    pub fn every_point(&self, limit: i128) -> Option<Vec<Point>> {
        let mut count: i128 = 1;
        for (_, variable) in self.free_variables() {
            count *= variable.range.width() + 1;
            if count > limit {
                return None;
            }
        }
        let numbered = |mut number: i128| {
            self.point(|at, _| {
                let range = self.variables[at].range;
                let value = range.lo + number % (range.width() + 1);
                number /= range.width() + 1;
                value
            })
        };
        let mut points = Vec::from_iter((0..count).filter_map(numbered));
        // A range whose ends vary gives some points twice.
        points.sort_unstable();
        points.dedup();
        Some(points)
    }

    /// Returns the name and the value of each range at `point`.
    pub fn named(&self, point: &[i128]) -> Vec<(String, i64)> {
        let variables = self.free_variables();
        let named = variables.map(|(at, variable)| (variable.name.clone(), point[at] as i64));
        named.collect()
    }
}
