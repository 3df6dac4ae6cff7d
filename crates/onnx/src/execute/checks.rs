//! Explains an error that only the data showed.
//!
//! The library reports a bad index when a result that depends on it is read, and knows no node. So
//! a run keeps the indices of each lookup, and after such an error they are searched on the host.

use crate::data::{DeviceTensor, shape};
use crate::error::{NodeName, error};
use crate::ir::Purpose;
use crate::{Error, ErrorKind};
use std::sync::Arc;

/// One lookup whose indices the host has not seen.
#[derive(Clone)]
pub struct Check {
    pub node: NodeName,
    pub indices: DeviceTensor,
    /// The size of the axis that they index.
    pub size: usize,
    pub purpose: Purpose,
}

/// The lookups of one run, in order.
#[derive(Clone, Default)]
pub struct Checks(Option<Arc<Vec<Check>>>);

impl Check {
    fn failure(&self) -> Option<Error> {
        let indices = self.indices.typed::<i32>().ok()?.to_vec().ok()?;
        let outside = indices
            .into_iter()
            .find_map(|index| shape::position(index.into(), self.size).err())?;
        let error = match self.purpose {
            Purpose::Lookup => outside,
            Purpose::RangeCheck => error!(
                IntegerRange,
                "an int64 result does not fit the 32 bits in which the device computes"
            ),
        };
        Some(error.at(&self.node))
    }
}

impl Checks {
    pub(super) fn extend(&mut self, checks: Vec<Check>) {
        if !checks.is_empty() {
            Arc::make_mut(self.0.get_or_insert_default()).extend(checks);
        }
    }

    /// Returns the error of the first check that failed, if `error` may be due to one.
    pub fn explain(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::Index {
            return error;
        }
        let mut checks = self.0.iter().flat_map(|checks| checks.iter());
        checks.find_map(Check::failure).unwrap_or_else(|| {
            error.about("in an earlier run, or in the making of an input or a constant")
        })
    }
}
