//! Functions of which more is known than their range: constant tables, and buffers of which the
//! caller has promised something. Each has one argument, the index.
//!
//! The solver draws on this knowledge only when a solution breaks it.

use super::{Cond, Deps, Func, Range, Subst, Term, Terms};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A condition that holds for every value of its variables.
#[derive(Clone)]
pub struct Axiom {
    /// One or two variables, each of which stands for an index of the function.
    pub indices: Vec<Term>,
    pub holds: Cond,
}

#[derive(Default)]
pub struct KnownFunctions {
    tables: FxHashMap<Func, Rc<[i128]>>,
    axioms: FxHashMap<Func, Vec<Axiom>>,
}

impl Axiom {
    /// Returns what it says of these indices.
    pub fn at(&self, terms: &mut Terms, indices: &[Term]) -> Cond {
        let pairs = self.indices.iter().copied().zip(indices.iter().copied());
        Subst::new(terms, pairs).cond(terms, self.holds)
    }
}

/// Returns the entry of a table at `index`. An index that is out of range gives the nearest.
pub fn entry_of(table: &[i128], index: i128) -> i128 {
    table[index.clamp(0, table.len() as i128 - 1) as usize]
}

impl Terms {
    /// Makes the function that looks up `entries`, of which there must be at least one.
    pub fn table(&mut self, entries: Vec<i128>) -> Func {
        let as_range = |&entry: &i128| Range::new(entry, entry);
        let range = entries.iter().map(as_range).reduce(Range::hull);
        let func = self.func(range.expect("a table has entries"), Deps::NONE);
        if self.budget.hold(size_of_val(&entries[..])) {
            self.known.tables.insert(func, entries.into());
        }
        func
    }

    /// Returns the entries of `func`, if it is a table.
    pub fn table_of(&self, func: Func) -> Option<&[i128]> {
        self.known.tables.get(&func).map(|entries| &entries[..])
    }

    pub fn add_axiom(&mut self, func: Func, axiom: Axiom) {
        self.known.axioms.entry(func).or_default().push(axiom);
    }

    pub fn axioms_of(&self, func: Func) -> &[Axiom] {
        self.known.axioms.get(&func).map_or(&[], Vec::as_slice)
    }

    /// Returns whether there is any table or axiom.
    pub fn has_known_functions(&self) -> bool {
        !self.known.tables.is_empty() || !self.known.axioms.is_empty()
    }
}
