//! Work on the host that changes its items, on several threads where that pays.

use std::sync::Mutex;
use wgsure_plan::lock;
use wgsure_runtime::internal::map_in_parallel;

/// Whether work may spread over the cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    One,
    All,
}

impl Threads {
    /// Returns the threads for work that takes one core about this many nanoseconds.
    pub fn for_work(self, nanoseconds: usize) -> Self {
        /// To start and to join the threads takes a good part of this.
        const LEAST_NANOSECONDS: usize = 1_000_000;
        if nanoseconds < LEAST_NANOSECONDS {
            Self::One
        } else {
            self
        }
    }

    /// Applies `work` to each item, and returns the results in order.
    pub fn map<T: Send, R: Send + Sync>(
        self,
        items: impl Iterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        if self == Self::One {
            return items.map(work).collect();
        }
        let items: Vec<_> = items.map(|item| Mutex::new(Some(item))).collect();
        map_in_parallel(&items, |item| {
            work(lock(item).take().expect("each item is taken once"))
        })
    }
}
