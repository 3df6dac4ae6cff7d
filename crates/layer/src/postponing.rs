//! Keeps the application's code from running while the layer holds a lock. wgpu runs callbacks within
//! `Queue::submit`, and a callback or a logger may submit too, or wait for a thread that does.

use std::cell::RefCell;
use std::sync::Mutex;
use wgsure_plan::lock;

type Work = Box<dyn FnOnce()>;

thread_local! {
    /// It is `Some` while this thread is within [`locked`].
    static POSTPONED: RefCell<Option<Vec<Work>>> = const { RefCell::new(None) };
}

/// Runs `work` with `mutex` locked, and then all that it has postponed.
pub fn locked<T, R>(mutex: &Mutex<T>, work: impl FnOnce(&mut T) -> R) -> R {
    /// It ends the postponing even if the work panics.
    struct Scope;
    impl Drop for Scope {
        fn drop(&mut self) {
            POSTPONED.take();
        }
    }
    POSTPONED.set(Some(Vec::new()));
    let scope = Scope;
    let value = work(&mut lock(mutex));
    let postponed = POSTPONED.take();
    drop(scope);
    for work in postponed.into_iter().flatten() {
        work();
    }
    value
}

/// Runs `work` as soon as this thread holds no lock of the layer's.
pub fn when_unlocked(work: impl FnOnce() + 'static) {
    // A device may be dropped while its thread's locals are.
    let is_locked = POSTPONED.try_with(|list| list.borrow().is_some());
    if is_locked == Ok(true) {
        POSTPONED.with_borrow_mut(|list| list.get_or_insert_default().push(Box::new(work)));
    } else {
        work();
    }
}

/// Logs `message`. If the application has no logger, an error or a summary goes to standard error,
/// since a layer that says nothing would look like one that found nothing.
pub fn tell(level: log::Level, message: String) {
    when_unlocked(move || {
        if log::max_level() != log::LevelFilter::Off {
            log::log!(target: "wgsure_layer", level, "{message}");
        } else if level != log::Level::Warn {
            eprintln!("wgsure: {message}");
        }
    });
}
