//! Hash consing: each distinct node is stored once, and is named by its position.
//!
//! Two handles are therefore equal exactly when their nodes are built alike. Equal handles mean
//! equal values, but different handles say nothing.

use super::{Deps, Range};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

const INITIAL_CAPACITY: usize = 256;

/// What is known of a node without solving anything.
#[derive(Clone, Copy)]
pub struct Summary {
    pub range: Range,
    pub deps: Deps,
    /// The length of the longest chain of nodes nested under it.
    pub depth: u32,
}

impl Summary {
    /// Returns the summary of a node that has no operands.
    pub fn leaf(range: Range, deps: Deps) -> Self {
        Self {
            range,
            deps,
            depth: 0,
        }
    }

    /// Accounts for the dependencies and the depth of one more operand.
    pub fn include_operand(&mut self, operand: Self) {
        self.deps |= operand.deps;
        self.depth = self.depth.max(operand.depth + 1);
    }
}

struct Node<K> {
    key: K,
    summary: Summary,
}

/// The nodes of one sort: terms, atoms or conditions.
pub struct Table<K> {
    nodes: Vec<Node<K>>,
    positions: FxHashMap<K, u32>,
}

impl<K: Clone + Eq + Hash> Table<K> {
    pub fn new() -> Self {
        Self {
            nodes: Vec::with_capacity(INITIAL_CAPACITY),
            positions: FxHashMap::with_capacity_and_hasher(INITIAL_CAPACITY, Default::default()),
        }
    }

    /// Returns the position that the next new node will get.
    pub fn next_position(&self) -> u32 {
        self.nodes.len() as u32
    }

    pub fn key(&self, position: u32) -> &K {
        &self.nodes[position as usize].key
    }

    pub fn summary(&self, position: u32) -> Summary {
        self.nodes[position as usize].summary
    }

    /// Returns the position of `key`, or `None` if it is new and `may_hold` refuses its size.
    /// `heap_bytes` is the size of what the key points to.
    pub fn intern(
        &mut self,
        key: K,
        summary: Summary,
        heap_bytes: usize,
        may_hold: impl FnOnce(usize) -> bool,
    ) -> Option<u32> {
        let position = self.next_position();
        match self.positions.entry(key) {
            Entry::Occupied(known) => Some(*known.get()),
            Entry::Vacant(place) => {
                // The key is kept twice, in containers that grow by doubling.
                let bytes = 2 * (2 * size_of::<K>() + size_of::<Summary>()) + 3 * heap_bytes;
                if !may_hold(bytes) {
                    return None;
                }
                let key = place.key().clone();
                self.nodes.push(Node { key, summary });
                place.insert(position);
                Some(position)
            }
        }
    }
}
