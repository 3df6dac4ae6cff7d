//! Symbolic integers and conditions, shared by everything the prover does.
//!
//! A [`Term`] denotes a mathematical integer. It is a linear form over [`Atom`]s, which are the
//! variables and the operations that are not linear. Terms, atoms and conditions form a hash-consed
//! graph, and each node carries an interval and a set of dependencies.
//!
//! The terms are sound because nothing here approximates: each constructor returns a term equal to
//! the operation it names for every value of the variables. No simplification uses a path
//! condition, so each range holds on every path. What is not modelled is an [`AtomKind::Apply`] of
//! an uninterpreted function, whose arguments say all that it may depend on.
//!
//! Reading a node is charged to the budget, so every traversal pays for itself. Once the budget is
//! spent, the constructors give constants in place of new nodes. That ends any computation quickly
//! and without more memory, and its result must be thrown away.

mod bits;
mod cond;
mod deps;
mod eval;
#[cfg(test)]
pub mod formula;
mod functions;
mod linear;
mod preimage;
#[cfg(test)]
mod properties;
mod range;
#[cfg(test)]
pub mod strategies;
mod subst;
mod table;

pub use bits::BitOp;
pub use cond::{Cond, CondKind};
pub use deps::Deps;
pub use eval::Model;
pub use functions::{Axiom, entry_of};
pub use linear::{Linear, ceil_div, floor_div, gcd};
pub use preimage::Preimage;
pub use range::Range;
pub use subst::Subst;

use crate::budget::Budget;
use functions::KnownFunctions;
use rustc_hash::FxHashSet;
use std::rc::Rc;
use table::{Summary, Table};

/// The modulus of WGSL's integers.
pub const WORD: i128 = 1 << 32;

/// The work of reading a node.
const NODE_WORK: u64 = 22;
/// The work of reading each part of a node.
const PART_WORK: u64 = 10;

/// A handle to a linear form over atoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

/// A handle to an [`AtomKind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Atom(u32);

/// An uninterpreted function: all that is known is its range, and that the same arguments give the
/// same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Func(u32);

/// A variable, or an operation that a linear form cannot express.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AtomKind {
    /// An invocation id or a loop's iteration, told apart by a serial number.
    Var(u32),
    /// An uninterpreted function of these arguments.
    Apply(Func, Box<[Term]>),
    /// The quotient by a positive constant, rounded down.
    Div(Term, i128),
    /// The remainder of that division, which is never negative.
    Mod(Term, i128),
    Min(Term, Term),
    /// The first term if the condition holds, and otherwise the second.
    Ite(Cond, Term, Term),
    BitOp(BitOp, Term, Term),
}

/// The store of all the nodes of one proof attempt. A handle means nothing in another store.
pub struct Terms {
    terms: Table<Linear>,
    atoms: Table<AtomKind>,
    conds: Table<CondKind>,
    /// The range and the dependencies of each uninterpreted function.
    funcs: Vec<Summary>,
    known: KnownFunctions,
    deepest: u32,
    /// Whether the solver multiplies out products with a size, which is slow where it is needless.
    pub expands_products: bool,
    /// The number of questions that the solver has given up for want of work.
    pub abandoned_questions: u32,
    pub budget: Rc<Budget>,
}

impl Term {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);
}

impl Terms {
    pub fn new(budget: Rc<Budget>) -> Self {
        let mut terms = Self {
            terms: Table::new(),
            atoms: Table::new(),
            conds: Table::new(),
            funcs: Vec::new(),
            known: KnownFunctions::default(),
            deepest: 0,
            expands_products: false,
            abandoned_questions: 0,
            budget,
        };
        // These get the positions that `Term::ZERO`, `Term::ONE` and `Cond::TRUE` name.
        terms.constant(0);
        terms.constant(1);
        let truth = Summary::leaf(Range::BOOL, Deps::NONE);
        terms
            .conds
            .intern(CondKind::And(Box::new([])), truth, 0, |_| true);
        terms
    }

    /// Returns the length of the longest chain of nested nodes, which bounds the recursion of every
    /// traversal.
    pub fn deepest(&self) -> u32 {
        self.deepest
    }

    fn charge_node(&self, parts: usize) {
        self.budget.charge(NODE_WORK + PART_WORK * parts as u64);
    }

    pub fn linear(&self, term: Term) -> &Linear {
        let linear = self.terms.key(term.0);
        self.charge_node(linear.parts.len());
        linear
    }

    fn summary(&self, term: Term) -> Summary {
        self.terms.summary(term.0)
    }

    pub fn range(&self, term: Term) -> Range {
        self.summary(term).range
    }

    pub fn deps(&self, term: Term) -> Deps {
        self.summary(term).deps
    }

    pub fn depth(&self, term: Term) -> u32 {
        self.summary(term).depth
    }

    pub fn kind(&self, atom: Atom) -> &AtomKind {
        self.charge_node(2);
        self.atoms.key(atom.0)
    }

    pub fn atom_range(&self, atom: Atom) -> Range {
        self.atoms.summary(atom.0).range
    }

    pub fn atom_deps(&self, atom: Atom) -> Deps {
        self.atoms.summary(atom.0).deps
    }

    pub fn as_constant(&self, term: Term) -> Option<i128> {
        let linear = self.linear(term);
        linear.parts.is_empty().then_some(linear.constant)
    }

    /// Returns the atom, if the term is that atom and nothing more.
    pub fn as_atom(&self, term: Term) -> Option<Atom> {
        let linear = self.linear(term);
        match linear.parts[..] {
            [(atom, 1)] if linear.constant == 0 => Some(atom),
            _ => None,
        }
    }

    /// Makes a new variable. If `range` has only one member, the result is that constant.
    pub fn var(&mut self, range: Range, deps: Deps) -> Term {
        let serial = self.atoms.next_position();
        self.make_atom(AtomKind::Var(serial), Summary::leaf(range, deps))
    }

    /// Makes a new uninterpreted function with results in `range`, which depend on `deps` besides
    /// its arguments.
    pub fn func(&mut self, range: Range, deps: Deps) -> Func {
        if self.budget.hold(2 * size_of::<Summary>()) || self.funcs.is_empty() {
            self.funcs.push(Summary::leaf(range, deps));
        }
        Func(self.funcs.len() as u32 - 1)
    }

    pub fn apply(&mut self, func: Func, args: &[Term]) -> Term {
        if let Some(table) = self.table_of(func)
            && let Some(index) = self.as_constant(args[0])
        {
            return self.constant(entry_of(table, index));
        }
        let own = self.funcs[func.0 as usize];
        let mut summary = self.combine(own.range, args);
        summary.deps |= own.deps;
        self.make_atom(AtomKind::Apply(func, args.into()), summary)
    }

    pub fn of_atom(&mut self, atom: Atom) -> Term {
        self.intern(Linear::single(atom))
    }

    /// Returns the summary of an operation on `operands` whose result lies in `range`.
    fn combine(&self, range: Range, operands: &[Term]) -> Summary {
        self.charge_node(operands.len());
        let mut summary = Summary {
            range,
            deps: Deps::NONE,
            depth: 1,
        };
        for &operand in operands {
            summary.include_operand(self.summary(operand));
        }
        summary
    }

    /// Returns the atom as a term. An atom with only one possible value becomes that constant.
    fn make_atom(&mut self, kind: AtomKind, summary: Summary) -> Term {
        if summary.range.width() == 0 {
            return self.constant(summary.range.lo);
        }
        self.deepest = self.deepest.max(summary.depth);
        let heap_bytes = match &kind {
            AtomKind::Apply(_, args) => size_of_val(&args[..]),
            _ => 0,
        };
        let may_hold = |bytes| self.budget.hold(bytes);
        match self.atoms.intern(kind, summary, heap_bytes, may_hold) {
            Some(atom) => self.of_atom(Atom(atom)),
            None => self.constant(summary.range.lo),
        }
    }

    /// Calls `visit` once on each atom under `terms` and `conds`. The walk looks inside an atom
    /// only if `visit` returns true.
    pub fn walk(&self, terms: &[Term], conds: &[Cond], mut visit: impl FnMut(Atom) -> bool) {
        let mut terms = terms.to_vec();
        let mut conds = conds.to_vec();
        let mut seen_atoms = FxHashSet::default();
        let mut seen_conds = FxHashSet::default();
        while (!terms.is_empty() || !conds.is_empty()) && self.budget.spend(NODE_WORK) {
            if let Some(cond) = conds.pop()
                && seen_conds.insert(cond)
            {
                match self.cond_kind(cond) {
                    CondKind::AtMostZero(term) | CondKind::IsZero(term) => terms.push(*term),
                    CondKind::And(parts) => conds.extend_from_slice(parts),
                }
            }
            let Some(term) = terms.pop() else { continue };
            for &(atom, _) in &self.linear(term).parts {
                if !seen_atoms.insert(atom) || !visit(atom) {
                    continue;
                }
                match *self.kind(atom) {
                    AtomKind::Var(_) => {}
                    AtomKind::Apply(_, ref args) => terms.extend_from_slice(args),
                    AtomKind::Div(a, _) | AtomKind::Mod(a, _) => terms.push(a),
                    AtomKind::Min(a, b) | AtomKind::BitOp(_, a, b) => terms.extend([a, b]),
                    AtomKind::Ite(cond, a, b) => {
                        conds.push(cond);
                        terms.extend([a, b]);
                    }
                }
            }
        }
    }
}
