//! Symbolic integers and conditions, shared by everything the prover does.
//!
//! A [`Term`] is a linear form over [`Atom`]s, and denotes a mathematical integer. Nothing here
//! approximates: each constructor returns a term equal to the operation it names for every value
//! of the variables, and each range holds on every path. What is not modelled is an
//! [`AtomKind::Apply`] of an unknown function, whose arguments say all that it may depend on.
//!
//! Reading a node is charged to the budget, so every traversal pays for itself. Once the budget is spent,
//! the constructors give constants in place of new nodes. That ends any computation quickly and without
//! more memory, and its result must be thrown away.

mod bits;
mod cond;
mod deps;
mod eval;
#[cfg(test)]
pub mod formula;
mod linear;
#[cfg(test)]
mod properties;
#[cfg(test)]
pub mod strategies;
mod subst;

pub use bits::BitOp;
pub use cond::{Cond, CondKind};
pub use deps::Deps;
pub use eval::Model;
pub use linear::{Linear, ceil_div, floor_div, gcd};
pub use subst::Subst;

use crate::budget::Budget;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::rc::Rc;

/// The modulus of WGSL's integers.
pub const WORD: i128 = 1 << 32;

/// The work of reading a node, and of each of its parts.
const NODE_WORK: u64 = 22;
const PART_WORK: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Atom(u32);

/// An unknown function: the same arguments give the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Func(u32);

/// Inclusive bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub lo: i128,
    pub hi: i128,
}

impl Range {
    pub const BOOL: Self = Self::new(0, 1);
    pub const U32: Self = Self::new(0, WORD - 1);
    pub const I32: Self = Self::new(-WORD / 2, WORD / 2 - 1);

    pub const fn new(lo: i128, hi: i128) -> Self {
        Self { lo, hi }
    }

    pub const fn of_word(signed: bool) -> Self {
        if signed { Self::I32 } else { Self::U32 }
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    pub fn within(self, outer: Self) -> bool {
        outer.lo <= self.lo && self.hi <= outer.hi
    }

    pub fn width(self) -> i128 {
        self.hi - self.lo
    }

    pub fn scaled(self, factor: i128) -> Self {
        let (a, b) = (self.lo * factor, self.hi * factor);
        Self::new(a.min(b), a.max(b))
    }

    /// The member that makes the simplest witness.
    pub fn nearest_zero(self) -> i128 {
        0.clamp(self.lo, self.hi)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AtomKind {
    /// An invocation id or a loop's iteration, told apart by a serial number.
    Var(u32),
    Apply(Func, Box<[Term]>),
    /// Rounded down; the divisor is positive.
    Div(Term, i128),
    Mod(Term, i128),
    Min(Term, Term),
    Ite(Cond, Term, Term),
    BitOp(BitOp, Term, Term),
}

/// What is known of a node without solving anything.
#[derive(Clone, Copy)]
struct Summary {
    range: Range,
    deps: Deps,
    depth: u32,
}

/// Hash-consed nodes: equal handles are equal values.
struct Table<K> {
    nodes: Vec<(K, Summary)>,
    index: FxHashMap<K, u32>,
}

impl<K: Clone + Eq + Hash> Table<K> {
    fn new() -> Self {
        Self {
            nodes: Vec::with_capacity(256),
            index: FxHashMap::with_capacity_and_hasher(256, Default::default()),
        }
    }

    /// `None` if the node is new and `may_hold` refuses its size. `heap_bytes` is what the key points to.
    fn intern(
        &mut self,
        key: K,
        summary: Summary,
        heap_bytes: usize,
        may_hold: impl FnOnce(usize) -> bool,
    ) -> Option<u32> {
        match self.index.entry(key) {
            Entry::Occupied(known) => Some(*known.get()),
            Entry::Vacant(place) => {
                // The key is kept twice, in containers that grow by doubling.
                may_hold(2 * (2 * size_of::<K>() + size_of::<Summary>()) + 3 * heap_bytes)
                    .then_some(())?;
                self.nodes.push((place.key().clone(), summary));
                Some(*place.insert(self.nodes.len() as u32 - 1))
            }
        }
    }
}

pub struct Terms {
    terms: Table<Linear>,
    atoms: Table<AtomKind>,
    conds: Table<CondKind>,
    funcs: Vec<Summary>,
    deepest: u32,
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
            deepest: 0,
            budget,
        };
        terms.constant(0);
        terms.constant(1);
        let truth = Summary {
            range: Range::BOOL,
            deps: Deps::NONE,
            depth: 0,
        };
        terms
            .conds
            .intern(CondKind::And(Box::new([])), truth, 0, |_| true);
        terms
    }

    /// The longest chain of nested nodes, which bounds the recursion of every traversal.
    pub fn deepest(&self) -> u32 {
        self.deepest
    }

    fn charge_node(&self, parts: usize) {
        self.budget.charge(NODE_WORK + PART_WORK * parts as u64);
    }

    pub fn linear(&self, term: Term) -> &Linear {
        let linear = &self.terms.nodes[term.0 as usize].0;
        self.charge_node(linear.parts.len());
        linear
    }

    fn summary(&self, term: Term) -> Summary {
        self.terms.nodes[term.0 as usize].1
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
        &self.atoms.nodes[atom.0 as usize].0
    }

    pub fn atom_range(&self, atom: Atom) -> Range {
        self.atoms.nodes[atom.0 as usize].1.range
    }

    pub fn atom_deps(&self, atom: Atom) -> Deps {
        self.atoms.nodes[atom.0 as usize].1.deps
    }

    pub fn as_constant(&self, term: Term) -> Option<i128> {
        let linear = self.linear(term);
        linear.parts.is_empty().then_some(linear.constant)
    }

    pub fn as_atom(&self, term: Term) -> Option<Atom> {
        let linear = self.linear(term);
        match linear.parts[..] {
            [(atom, 1)] if linear.constant == 0 => Some(atom),
            _ => None,
        }
    }

    pub fn var(&mut self, range: Range, deps: Deps) -> Term {
        let serial = self.atoms.nodes.len() as u32;
        self.make_atom(
            AtomKind::Var(serial),
            Summary {
                range,
                deps,
                depth: 0,
            },
        )
    }

    /// A new unknown function with results in `range`, which depend on `deps` besides its arguments.
    pub fn func(&mut self, range: Range, deps: Deps) -> Func {
        if self.budget.hold(2 * size_of::<Summary>()) || self.funcs.is_empty() {
            self.funcs.push(Summary {
                range,
                deps,
                depth: 0,
            });
        }
        Func(self.funcs.len() as u32 - 1)
    }

    pub fn apply(&mut self, func: Func, args: &[Term]) -> Term {
        let own = self.funcs[func.0 as usize];
        let mut summary = self.combine(own.range, args);
        summary.deps |= own.deps;
        self.make_atom(AtomKind::Apply(func, args.into()), summary)
    }

    pub fn of_atom(&mut self, atom: Atom) -> Term {
        self.intern(Linear::single(atom))
    }

    fn combine(&self, range: Range, operands: &[Term]) -> Summary {
        self.charge_node(operands.len());
        let mut summary = Summary {
            range,
            deps: Deps::NONE,
            depth: 1,
        };
        for &operand in operands {
            let operand = self.summary(operand);
            summary.deps |= operand.deps;
            summary.depth = summary.depth.max(operand.depth + 1);
        }
        summary
    }

    fn make_atom(&mut self, kind: AtomKind, summary: Summary) -> Term {
        if summary.range.width() == 0 {
            return self.constant(summary.range.lo);
        }
        self.deepest = self.deepest.max(summary.depth);
        let heap_bytes = if let AtomKind::Apply(_, args) = &kind {
            size_of_val(&args[..])
        } else {
            0
        };
        match self
            .atoms
            .intern(kind, summary, heap_bytes, |bytes| self.budget.hold(bytes))
        {
            Some(atom) => self.of_atom(Atom(atom)),
            None => self.constant(summary.range.lo),
        }
    }

    /// Calls `visit` once on each atom under `terms` and `conds`. It returns whether to look inside.
    pub fn walk(&self, terms: &[Term], conds: &[Cond], mut visit: impl FnMut(Atom) -> bool) {
        let (mut terms, mut conds) = (terms.to_vec(), conds.to_vec());
        let mut seen_atoms = rustc_hash::FxHashSet::default();
        let mut seen_conds = rustc_hash::FxHashSet::default();
        while (!terms.is_empty() || !conds.is_empty()) && self.budget.spend(NODE_WORK) {
            if let Some(cond) = conds.pop().filter(|&cond| seen_conds.insert(cond)) {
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
