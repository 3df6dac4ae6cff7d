//! The points of a spectrum in rising order, and the way back to the caller's.

use crate::{Error, Result};
use std::borrow::Cow;

pub struct SortedPoints<'a> {
    pub values: Cow<'a, [f64]>,
    /// The caller's index of each point, unless they came in order.
    origins: Option<Vec<usize>>,
}

impl<'a> SortedPoints<'a> {
    pub fn new(points: &'a [f64]) -> Result<Self> {
        // A NaN is in no order, so sorted points are finite if their ends are.
        let mut ends = points.first().into_iter().chain(points.last());
        if points.is_sorted() && ends.all(|end| end.is_finite()) {
            return Ok(Self {
                values: points.into(),
                origins: None,
            });
        }
        if let Some(at) = points.iter().position(|point| !point.is_finite()) {
            return Err(Error::Argument(format!(
                "point {at} of the grid is {}",
                points[at]
            )));
        }
        let mut origins = Vec::from_iter(0..points.len());
        origins.sort_by(|&i, &j| points[i].total_cmp(&points[j]));
        Ok(Self {
            values: origins.iter().map(|&at| points[at]).collect(),
            origins: Some(origins),
        })
    }

    pub fn into_owned(self) -> SortedPoints<'static> {
        SortedPoints {
            values: self.values.into_owned().into(),
            origins: self.origins,
        }
    }

    /// Puts a value for each sorted point in the order in which the caller gave the points.
    pub fn in_given_order(&self, sorted_values: Vec<f64>) -> Vec<f64> {
        let Some(origins) = &self.origins else {
            return sorted_values;
        };
        let mut values = vec![0.0; origins.len()];
        for (&at, value) in origins.iter().zip(sorted_values) {
            values[at] = value;
        }
        values
    }
}
