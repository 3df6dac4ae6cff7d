//! What one run gives.

use crate::error::error;
use crate::{Result, Value, ValueInfo};
use std::fmt;
use std::sync::Arc;

/// The outputs of one run, in the model's order.
#[derive(Clone)]
pub struct Outputs {
    declared: Arc<[ValueInfo]>,
    values: Vec<Value>,
}

impl Outputs {
    pub(crate) fn new(declared: Arc<[ValueInfo]>, values: Vec<Value>) -> Self {
        Self { declared, values }
    }

    /// Returns the output of this name.
    pub fn get(&self, name: &str) -> Result<&Value> {
        let found = self.iter().find(|&(own_name, _)| own_name == name);
        found.map(|(_, value)| value).ok_or_else(|| {
            let names = Vec::from_iter(self.iter().map(|(name, _)| name));
            error!(
                Input,
                "the model has no output {name:?}; its outputs are {names:?}"
            )
        })
    }

    /// Returns them all. A model has at least one.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Returns each with its name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.declared
            .iter()
            .map(|output| output.name.as_str())
            .zip(&self.values)
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
