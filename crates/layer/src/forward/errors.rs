//! Error scopes and the error handler.
//!
//! A write or a submission that wgpu rejects changes no buffer, so the layer must see each error of
//! theirs. It catches them in a scope of its own, and then hands them on as wgpu would have.

use super::wgpu;
use crate::postponing::when_unlocked;
use std::cell::{Cell, RefCell};
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use wgpu::custom::PopErrorScopeFuture;
use wgpu::{Error, ErrorFilter, UncapturedErrorHandler};
use wgsure_plan::lock;

/// A scope of the application's.
struct Scope {
    /// The address of the [`Errors`] that it belongs to.
    owner: usize,
    index: u32,
    filter: ErrorFilter,
    real: wgpu::ErrorScopeGuard,
    /// The first error that the layer caught in its place.
    caught: Option<Error>,
}

thread_local! {
    /// wgpu's scopes belong to a thread too.
    static SCOPES: RefCell<Vec<Scope>> = const { RefCell::new(Vec::new()) };
    static NEXT_INDEX: Cell<u32> = const { Cell::new(0) };
}

/// The errors of one device.
#[derive(Default)]
pub struct Errors {
    handler: Mutex<Option<Arc<dyn UncapturedErrorHandler>>>,
}

/// Runs `work`, and returns the validation error that it causes.
pub fn catching<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> (T, Option<Error>) {
    let scope = device.push_error_scope(ErrorFilter::Validation);
    let value = work();
    // Outside a browser the future is ready at once.
    match pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(error) => (value, error),
        Poll::Pending => (value, None),
    }
}

impl Errors {
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub fn set_handler(&self, device: &wgpu::Device, handler: Arc<dyn UncapturedErrorHandler>) {
        *lock(&self.handler) = Some(handler.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            let handler = handler.clone();
            when_unlocked(move || handler(error));
        }));
    }

    pub fn push_scope(&self, device: &wgpu::Device, filter: ErrorFilter) -> u32 {
        let index = NEXT_INDEX.replace(NEXT_INDEX.get().wrapping_add(1));
        let scope = Scope {
            owner: self.address(),
            index,
            filter,
            real: device.push_error_scope(filter),
            caught: None,
        };
        SCOPES.with_borrow_mut(|scopes| scopes.push(scope));
        index
    }

    pub fn pop_scope(&self, index: u32) -> Pin<Box<dyn PopErrorScopeFuture>> {
        let scope = SCOPES.with_borrow_mut(|scopes| {
            let position = scopes.iter().rposition(|scope| scope.index == index);
            scopes.remove(position.expect("a scope is popped once, on the thread that pushed it"))
        });
        let real = scope.real.pop();
        let caught = scope.caught;
        Box::pin(async move { real.await.or(caught) })
    }

    /// Hands a validation error to the application. No lock may be held.
    pub fn raise(&self, error: Error) {
        let uncaught = SCOPES.with_borrow_mut(|scopes| {
            let takes_it = |scope: &&mut Scope| {
                scope.owner == self.address() && scope.filter == ErrorFilter::Validation
            };
            let Some(scope) = scopes.iter_mut().rev().find(takes_it) else {
                return Some(error);
            };
            scope.caught.get_or_insert(error);
            None
        });
        let handler = lock(&self.handler).clone();
        match (uncaught, handler) {
            (None, _) => {}
            (Some(error), Some(handler)) => handler(error),
            // This is what wgpu does with no handler.
            (Some(error), None) => panic!("wgpu error: {error}\n"),
        }
    }
}
