//! What the library needs of threads: blocking on a future, and parallel work on the host.

use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

pub use std::thread::ThreadId;

/// Blocks this thread until `future` is ready.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    pollster::block_on(future)
}

pub fn current_thread() -> ThreadId {
    thread::current().id()
}

/// Applies `work` to each item, on up to one thread for each core, and returns the results in
/// order.
///
/// The calling thread works too, so all items are done even if no other thread can be started.
pub fn map_in_parallel<T: Sync, R: Send + Sync>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let next_index = AtomicUsize::new(0);
    let work_until_done = || {
        loop {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else {
                return;
            };
            results[index].get_or_init(|| work(item));
        }
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        for _ in 1..cores.min(items.len()) {
            _ = thread::Builder::new().spawn_scoped(scope, work_until_done);
        }
        work_until_done();
    });
    results
        .into_iter()
        .map(|result| {
            result
                .into_inner()
                .expect("every item was taken by some thread")
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parallel_results_keep_the_order_of_their_items() {
        for count in [0, 1, 100] {
            let items: Vec<u32> = (0..count).collect();
            let squares: Vec<u32> = items.iter().map(|item| item * item).collect();
            assert_eq!(map_in_parallel(&items, |item| item * item), squares);
        }
    }
}
