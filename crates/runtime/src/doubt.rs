//! Errors that only the GPU can find. They follow the data, and surface when it is read.

use crate::cache::lock;
use crate::storage::Storage;
use crate::{Error, Result, read};
use std::sync::{Arc, Mutex, OnceLock};

/// With more unread doubts than this, a tensor's are settled at once, so that they cannot pile up.
const MAX_DOUBTS: usize = 256;

/// A kernel may have met a bad element.
pub struct Doubt {
    /// Holds the first bad position, counted from `first_position`, or `u32::MAX`.
    pub status: Arc<Storage>,
    pub first_position: usize,
    pub problem: &'static str,
    pub outcome: OnceLock<Result<()>>,
}

impl Doubt {
    async fn settle(&self) -> Result<()> {
        if let Some(outcome) = self.outcome.get() {
            return outcome.clone();
        }
        let outcome = match read::download::<u32>(&self.status, 4).await?[0] {
            u32::MAX => Ok(()),
            position => {
                Err(Error::Element { position: self.first_position + position as usize, problem: self.problem })
            }
        };
        self.outcome.get_or_init(|| outcome).clone()
    }
}

/// Those of the kernels that a tensor's contents came from, oldest first.
#[derive(Default)]
pub struct Doubts(Mutex<Vec<Arc<Doubt>>>);

impl Doubts {
    pub fn clear(&self) {
        lock(&self.0).clear();
    }

    pub fn inherit(&self, source: &Self) {
        let inherited = lock(&source.0).clone();
        inherited.into_iter().for_each(|doubt| self.add(doubt));
    }

    pub fn add(&self, doubt: Arc<Doubt>) {
        let mut doubts = lock(&self.0);
        if !matches!(doubt.outcome.get(), Some(Ok(()))) && !doubts.iter().any(|held| Arc::ptr_eq(held, &doubt)) {
            doubts.push(doubt);
        }
        if doubts.len() > MAX_DOUBTS {
            // One failure is all that a read reports. What waits on a caller's encoder cannot be settled yet.
            let mut has_failed = false;
            doubts.retain(|doubt| {
                let is_open = !has_failed && (doubt.status.is_lent() || pollster::block_on(doubt.settle()).is_err());
                has_failed |= matches!(doubt.outcome.get(), Some(Err(_)));
                is_open
            });
        }
    }

    pub async fn settle(&self) -> Result<()> {
        let doubts = lock(&self.0).clone();
        for doubt in doubts {
            doubt.settle().await?;
        }
        Ok(())
    }
}
