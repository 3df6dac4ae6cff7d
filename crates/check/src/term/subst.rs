//! Simultaneous substitution of terms for atoms.
//!
//! Every node above a replaced atom is built again by its constructor, and so is simplified again
//! and gets a range of its own. A replacement is never itself searched for atoms to replace.

use super::{Atom, AtomKind, Cond, CondKind, Deps, Linear, NODE_WORK, Term, Terms};
use rustc_hash::FxHashMap;

/// A substitution, with the results that it has computed so far.
pub struct Subst {
    /// The dependencies of the replaced atoms. Each has at least one, so a node with none of these
    /// is left alone.
    trigger: Deps,
    atoms: FxHashMap<Atom, Term>,
    conds: FxHashMap<Cond, Cond>,
}

impl Subst {
    /// Returns the substitution that replaces the first term of each pair, a variable, with the
    /// second. A variable with one possible value is a constant, and is passed over.
    pub fn new(terms: &Terms, pairs: impl IntoIterator<Item = (Term, Term)>) -> Self {
        let atoms = pairs.into_iter().filter_map(|(from, to)| {
            let atom = terms.as_atom(from)?;
            Some((atom, to))
        });
        Self::of_atoms(terms, atoms)
    }

    pub fn of_atoms(terms: &Terms, pairs: impl IntoIterator<Item = (Atom, Term)>) -> Self {
        let atoms: FxHashMap<_, _> = pairs.into_iter().collect();
        terms.budget.charge(2 * NODE_WORK * atoms.len() as u64);
        let mut trigger = Deps::NONE;
        for &atom in atoms.keys() {
            trigger |= terms.atom_deps(atom);
        }
        Self {
            trigger,
            atoms,
            conds: FxHashMap::default(),
        }
    }

    pub fn term(&mut self, terms: &mut Terms, term: Term) -> Term {
        if !terms.deps(term).meets(self.trigger) || terms.budget.is_spent() {
            return term;
        }
        let old = terms.linear(term).clone();
        let mut new = Linear {
            constant: old.constant,
            ..Linear::default()
        };
        for (atom, coefficient) in old.parts {
            let replacement = self.atom(terms, atom);
            terms.budget.charge(NODE_WORK + 2 * new.parts.len() as u64);
            new.add_scaled(terms.linear(replacement), coefficient);
        }
        terms.intern(new)
    }

    pub fn terms(&mut self, terms: &mut Terms, list: &[Term]) -> Vec<Term> {
        list.iter().map(|&term| self.term(terms, term)).collect()
    }

    fn atom(&mut self, terms: &mut Terms, atom: Atom) -> Term {
        if let Some(&known) = self.atoms.get(&atom) {
            return known;
        }
        let new = match terms.kind(atom).clone() {
            AtomKind::Var(_) => terms.of_atom(atom),
            AtomKind::Apply(func, args) => {
                let args = self.terms(terms, &args);
                terms.apply(func, &args)
            }
            AtomKind::Div(a, divisor) => {
                let a = self.term(terms, a);
                terms.div(a, divisor)
            }
            AtomKind::Mod(a, divisor) => {
                let a = self.term(terms, a);
                terms.rem(a, divisor)
            }
            AtomKind::Min(a, b) => {
                let a = self.term(terms, a);
                let b = self.term(terms, b);
                terms.min(a, b)
            }
            AtomKind::BitOp(op, a, b) => {
                let a = self.term(terms, a);
                let b = self.term(terms, b);
                terms.op(op, a, b)
            }
            AtomKind::Ite(cond, a, b) => {
                let cond = self.cond(terms, cond);
                let a = self.term(terms, a);
                let b = self.term(terms, b);
                terms.ite(cond, a, b)
            }
        };
        self.atoms.insert(atom, new);
        new
    }

    pub fn cond(&mut self, terms: &mut Terms, cond: Cond) -> Cond {
        if !terms.cond_deps(cond).meets(self.trigger) || terms.budget.is_spent() {
            return cond;
        }
        if let Some(&known) = self.conds.get(&cond) {
            return known;
        }
        let node = match terms.cond_kind(cond).clone() {
            CondKind::AtMostZero(term) => {
                let term = self.term(terms, term);
                terms.le(term, Term::ZERO)
            }
            CondKind::IsZero(term) => {
                let term = self.term(terms, term);
                terms.eq(term, Term::ZERO)
            }
            CondKind::And(parts) => {
                let parts: Vec<_> = parts.iter().map(|&part| self.cond(terms, part)).collect();
                terms.all(&parts)
            }
        };
        let new = node.negated_if(cond.is_negated());
        self.conds.insert(cond, new);
        new
    }
}
