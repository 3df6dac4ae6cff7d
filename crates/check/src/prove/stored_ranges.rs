//! Finds what workgroup memory can hold when the kernel copies words within it, as a sort of indices
//! does. One run cannot, since it takes each load for any word.
//!
//! The method is abstract interpretation: the kernel is run on ranges that start as zero alone, and
//! grow by what it stores, until they hold all of that.
//!
//! # Soundness
//!
//! Workgroup memory starts as zero. If every load lies in the ranges, so does every store. So by
//! induction on the accesses of a run, memory never holds anything else.

use crate::Kernel;
use crate::budget::{Budget, Share};
use crate::exec::{self, StoredRanges, Strategy};
use crate::inputs::Inputs;
use crate::term::Terms;
use std::rc::Rc;

/// A range that still grows after this many runs is given its `known` bound.
const GROWING_RUNS: usize = 2;
const MAX_RUNS: usize = 5;

/// Returns ranges that are no wider than `known`, which must hold already.
pub fn tighten(
    kernel: &Kernel,
    inputs: &Inputs,
    strategy: Strategy,
    known: &StoredRanges,
    budget: &Budget,
) -> Option<StoredRanges> {
    let mut assumed = StoredRanges::default();
    for run in 0..MAX_RUNS {
        let share = Rc::new(budget.share(Share::Half));
        let strategy = Strategy {
            stored: Some(&assumed),
            ..strategy
        };
        let trace = exec::run(&kernel.ir, inputs, strategy, &mut Terms::new(share.clone()));
        budget.settle(&share);

        let mut has_grown = false;
        for (key, stored) in trace.ok()?.stored {
            // A store that the first run found dead is dead.
            let Some(&bound) = known.get(&key) else {
                continue;
            };
            let stored = stored.intersection(bound);
            let old = assumed.get(&key).copied();
            if stored.is_empty() || old.is_some_and(|old| stored.within(old)) {
                continue;
            }
            let grown = old.map_or(stored, |old| old.hull(stored));
            assumed.insert(key, if run < GROWING_RUNS { grown } else { bound });
            has_grown = true;
        }
        if !has_grown {
            return Some(assumed);
        }
    }
    None
}
