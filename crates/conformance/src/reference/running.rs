//! The sum, product or extreme of the values of a line so far.

use super::{Expected, Sum, applied};
use wgsure::internal::Combine;
use wgsure_plan::{ElementType, Function};

/// A line's values, combined one at a time.
#[derive(Clone, Copy)]
pub struct Running {
    combine: Combine,
    value_type: ElementType,
    /// A sum of floats may be taken in any order, so it has a bound of its own.
    sum: Sum,
    error_of_terms: f64,
    other: Option<Expected>,
}

impl Running {
    /// Starts with no values.
    pub fn new(combine: Combine, value_type: ElementType) -> Self {
        Self {
            combine,
            value_type,
            sum: Sum::default(),
            error_of_terms: 0.0,
            other: None,
        }
    }

    /// Takes the next value.
    pub fn add(&mut self, value: Expected) {
        let function = match self.combine {
            Combine::Sum if self.value_type == ElementType::F32 => {
                self.sum.add(value.value);
                self.error_of_terms += value.tolerance;
                return;
            }
            Combine::Sum => Function::Add,
            Combine::Product => Function::Multiply,
            Combine::Maximum => Function::Maximum,
            Combine::Minimum => Function::Minimum,
        };
        let combined = |so_far| applied(function, self.value_type, &[so_far, value]);
        self.other = Some(self.other.map_or(value, combined));
    }

    /// Returns the result so far.
    pub fn expected(&self) -> Expected {
        self.other
            .unwrap_or_else(|| self.sum.expected().widened(self.error_of_terms))
    }
}
