//! What the library needs of threads: blocking on a future, and parallel work on the host.

use std::cell::Cell;
use std::num::NonZero;
use std::pin::pin;
use std::sync::{LazyLock, Mutex, OnceLock};
use std::task::{Context, Poll, Waker};
use std::thread;
use wgsure_plan::lock;

pub use std::thread::ThreadId;

/// It is asked for once, since Linux answers by reading files.
static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

thread_local! {
    static IS_BLOCKED: Cell<bool> = const { Cell::new(false) };
}

/// Blocks this thread until `future` is ready.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_BLOCKED.set(self.0);
        }
    }
    let _restore = Restore(IS_BLOCKED.replace(true));
    // Most futures of a native device are ready at once, which saves making a waker.
    let mut future = pin!(future);
    match future
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()))
    {
        Poll::Ready(value) => value,
        Poll::Pending => pollster::block_on(future),
    }
}

/// Returns whether this thread is within [`block_on`], and so has nothing else to do.
pub(super) fn is_blocked() -> bool {
    IS_BLOCKED.get()
}

pub fn current_thread() -> ThreadId {
    thread::current().id()
}

/// Applies `work` to each item, on up to one thread for each core. Items are begun in order.
///
/// The calling thread works too, so all items are done even if no other thread can be started.
pub fn for_each_in_parallel<T>(
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    if items.len() <= 1 {
        return items.for_each(work);
    }
    let threads = CORES.min(items.len());
    let items = Mutex::new(items);
    let next_item = || lock(&items).next();
    let work_until_done = || {
        while let Some(item) = next_item() {
            work(item);
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // To start a thread takes long enough for the others to finish short work.
            if lock(&items).len() > 1 {
                _ = thread::Builder::new().spawn_scoped(scope, work_until_done);
            }
        }
        work_until_done();
    });
}

/// Does what `for_each_in_parallel` does, and returns the results in order.
pub fn map_in_parallel<T: Sync, R: Send + Sync>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    map_in_pipeline(items, |item, _| work(item))
}

/// Does what [`map_in_parallel`] does, for work that needs the results of the items before its own.
pub fn map_in_pipeline<T: Sync, R: Send + Sync>(
    items: &[T],
    work: impl Fn(&T, Earlier<'_, R>) -> R + Sync,
) -> Vec<R> {
    /// It fills the slot of work that has panicked, so that no thread waits for ever.
    struct Abandon<'a, R>(&'a Slot<R>);
    impl<R> Drop for Abandon<'_, R> {
        fn drop(&mut self) {
            _ = self.0.set(None);
        }
    }
    let slots: Vec<Slot<R>> = items.iter().map(|_| OnceLock::new()).collect();
    for_each_in_parallel(items.iter().enumerate(), |(index, item)| {
        let _abandon = Abandon(&slots[index]);
        let earlier = Earlier(slots[..index].iter());
        _ = slots[index].set(Some(work(item, earlier)));
    });
    let results = slots.into_iter().map(|slot| slot.into_inner().flatten());
    results
        .map(|result| result.expect("every item was taken by some thread"))
        .collect()
}

type Slot<R> = OnceLock<Option<R>>;

/// The results of the earlier items, in order. It waits for each, and cannot wait for ever, since
/// all those items have been begun.
pub struct Earlier<'a, R>(std::slice::Iter<'a, Slot<R>>);

impl<'a, R> Iterator for Earlier<'a, R> {
    type Item = &'a R;

    fn next(&mut self) -> Option<&'a R> {
        let result = self.0.next()?.wait().as_ref();
        Some(result.expect("the work on an earlier item has not panicked"))
    }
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

    #[test]
    fn work_in_a_pipeline_sees_every_earlier_result() {
        let powers = map_in_pipeline(&[1u64; 60], |one, earlier| one + earlier.sum::<u64>());
        assert_eq!(powers, Vec::from_iter((0..60).map(|power| 1u64 << power)));
    }

    #[test]
    #[should_panic]
    fn a_panic_in_a_pipeline_leaves_no_thread_waiting() {
        map_in_pipeline(&[1, 0, 1, 1], |&divisor, earlier| earlier.count() / divisor);
    }
}
