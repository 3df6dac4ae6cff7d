use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// No invariant here spans a call that can panic, so a poisoned lock is still good.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A map that keeps what was used lately, and at most `2 * generation` entries.
pub struct Cache<K, V> {
    generation: usize,
    /// The entries used in this generation, and those of the one before.
    maps: Mutex<(FxHashMap<K, V>, FxHashMap<K, V>)>,
}

impl<K: Clone + Eq + Hash, V: Clone> Cache<K, V> {
    pub fn new(generation: usize) -> Self {
        Self {
            generation,
            maps: Mutex::default(),
        }
    }

    pub fn clear(&self) {
        *lock(&self.maps) = Default::default();
    }

    /// `make` runs without the lock, so two threads may both make one value.
    pub fn get_or_make<E>(&self, key: &K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        let old = {
            let mut maps = lock(&self.maps);
            if let Some(value) = maps.0.get(key) {
                return Ok(value.clone());
            }
            maps.1.remove(key)
        };
        let value = old.map_or_else(make, Ok)?;
        let mut maps = lock(&self.maps);
        if maps.0.len() >= self.generation {
            maps.1 = std::mem::take(&mut maps.0);
        }
        maps.0.insert(key.clone(), value.clone());
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_bounded_and_keeps_what_is_in_use() {
        let cache = Cache::new(8);
        assert_eq!(cache.get_or_make(&0, || Ok::<_, ()>(7)), Ok(7));
        for key in 1..1_000 {
            cache.get_or_make(&key, || Ok::<_, ()>(key)).unwrap();
            assert_eq!(cache.get_or_make(&0, || Err(())), Ok(7));
            let maps = lock(&cache.maps);
            assert!(maps.0.len() + maps.1.len() <= 16);
        }
        assert_eq!(cache.get_or_make(&1, || Err(())), Err(()));
    }
}
