//! The bounded map behind every cache of wgsure.

use quick_cache::unsync;
use quick_cache::{UnitWeighter, unsync::DefaultLifecycle};
use rustc_hash::FxBuildHasher;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use quick_cache::Equivalent;

/// Locks `mutex`. No invariant of wgsure spans a call that can panic, so a poisoned lock is still
/// good.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A map that threads share, and that drops what is least in use once it is full.
///
/// It is `quick_cache`'s single-threaded cache behind a lock, since its concurrent one sets up
/// shards for every core, and each shader has a cache of its own.
pub struct Cache<K, V> {
    entries: Mutex<unsync::Cache<K, V, UnitWeighter, FxBuildHasher>>,
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    /// Makes an empty cache for up to `capacity` entries.
    pub fn new(capacity: usize) -> Self {
        let entries = unsync::Cache::with(
            capacity as u64,
            UnitWeighter,
            FxBuildHasher,
            DefaultLifecycle::default(),
        );
        Self {
            entries: Mutex::new(entries),
        }
    }

    /// Drops every entry.
    pub fn clear(&self) {
        lock(&self.entries).clear();
    }

    /// Returns the value of `key`, which may be a borrowed form of the cache's keys.
    pub fn get(&self, key: &(impl Hash + Equivalent<K>)) -> Option<V> {
        lock(&self.entries).get(key).cloned()
    }

    /// Adds an entry.
    pub fn insert(&self, key: K, value: V) {
        lock(&self.entries).insert(key, value);
    }

    /// Returns the value of `key`, which `make` gives if the cache lacks it. An error is not kept.
    /// `make` runs without the lock, so two threads may both make one value.
    pub fn get_or_make<E>(&self, key: &K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E>
    where
        K: Clone,
    {
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let value = make()?;
        self.insert(key.clone(), value.clone());
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_bounded_and_keeps_what_is_in_use() {
        let cache = Cache::new(16);
        cache.insert(0, 7);
        for key in 1..1_000 {
            cache.insert(key, key);
            assert_eq!(cache.get(&key), Some(key));
            assert_eq!(cache.get(&0), Some(7));
        }
        assert!((0..1_000).filter_map(|key| cache.get(&key)).count() <= 16);
    }
}
