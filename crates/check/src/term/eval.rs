//! Concrete evaluation of terms and conditions under a model.
//!
//! The solver uses it to test a solution against the constraints that it has left out, and the
//! prover to read a counterexample. It only ever suggests cases and witnesses, and proves nothing.

use super::{Atom, AtomKind, Cond, CondKind, Term, Terms, entry_of, floor_div};
use rustc_hash::FxHashMap;

/// An assignment of values to some atoms. Any other atom follows from its definition or, if it has
/// none, takes the value nearest to zero.
#[derive(Clone, Debug, Default)]
pub struct Model {
    values: FxHashMap<Atom, i128>,
    conds: FxHashMap<Cond, bool>,
}

impl Model {
    pub fn new(values: impl IntoIterator<Item = (Atom, i128)>) -> Self {
        Self {
            values: values.into_iter().collect(),
            conds: FxHashMap::default(),
        }
    }

    /// Returns each atom that has been given a value or evaluated, in a fixed order.
    pub fn atoms(&self) -> Vec<Atom> {
        let mut atoms: Vec<_> = self.values.keys().copied().collect();
        atoms.sort_unstable();
        atoms
    }

    pub fn term(&mut self, terms: &Terms, term: Term) -> i128 {
        if terms.budget.is_spent() {
            return terms.range(term).nearest_zero();
        }
        let linear = terms.linear(term);
        let mut sum = 0;
        for &(atom, coefficient) in &linear.parts {
            sum += coefficient * self.atom(terms, atom);
        }
        linear.constant + sum
    }

    pub fn atom(&mut self, terms: &Terms, atom: Atom) -> i128 {
        if let Some(&value) = self.values.get(&atom) {
            return value;
        }
        let value = match *terms.kind(atom) {
            AtomKind::Apply(func, ref args) if let Some(table) = terms.table_of(func) => {
                entry_of(table, self.term(terms, args[0]))
            }
            AtomKind::Var(_) | AtomKind::Apply(..) => terms.atom_range(atom).nearest_zero(),
            AtomKind::Div(a, divisor) => floor_div(self.term(terms, a), divisor),
            AtomKind::Mod(a, divisor) => self.term(terms, a).rem_euclid(divisor),
            AtomKind::Min(a, b) => self.term(terms, a).min(self.term(terms, b)),
            AtomKind::BitOp(op, a, b) => op.eval(self.term(terms, a), self.term(terms, b)),
            AtomKind::Ite(cond, a, b) => {
                let chosen = if self.holds(terms, cond) { a } else { b };
                self.term(terms, chosen)
            }
        };
        self.values.insert(atom, value);
        value
    }

    pub fn holds(&mut self, terms: &Terms, cond: Cond) -> bool {
        if let Some(&known) = self.conds.get(&cond) {
            return known;
        }
        let node_holds = match *terms.cond_kind(cond) {
            CondKind::AtMostZero(term) => self.term(terms, term) <= 0,
            CondKind::IsZero(term) => self.term(terms, term) == 0,
            CondKind::And(ref parts) => parts.iter().all(|&part| self.holds(terms, part)),
        };
        let holds = node_holds != cond.is_negated();
        self.conds.insert(cond, holds);
        holds
    }
}
