//! wgpu's errors as values, and the failure that ends a device.

use super::threads::block_on;
use crate::{Error, Result};
use std::fmt;
use std::sync::{Arc, OnceLock};
use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};

/// The first failure of a device, if it has had one. Clones share it.
///
/// Once work may have been dropped, no result of the device can be trusted, so a failure is final.
#[derive(Clone, Default)]
pub struct Failure(Arc<OnceLock<Error>>);

impl Failure {
    /// Returns the failure as an error, if there is one.
    pub fn check(&self) -> Result<()> {
        match self.0.get() {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    /// Fails the device unless it has failed already, and returns its first failure.
    pub fn set(&self, cause: impl fmt::Display) -> Error {
        self.0
            .get_or_init(|| Error::Device(cause.to_string()))
            .clone()
    }
}

/// Runs `work`, and returns the error that wgpu would have sent to the device's handler.
pub(super) fn catching_errors<T>(
    device: &wgpu::Device,
    work: impl FnOnce() -> T,
) -> Result<T, wgpu::Error> {
    let scopes = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
    let value = work();
    // Every scope is popped, innermost first, even after one has given an error.
    let mut first_error = None;
    for scope in scopes.into_iter().rev() {
        first_error = first_error.or(block_on(scope.pop()));
    }
    match first_error {
        Some(error) => Err(error),
        None => Ok(value),
    }
}
