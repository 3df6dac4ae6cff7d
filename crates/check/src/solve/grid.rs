//! Exhaustive enumeration: evaluates terms at every point of a small grid of variables, such as the
//! lanes of a workgroup.
//!
//! This is exact where the solver is slow, as on XOR swizzles and bit reversals. It is sound
//! because it never guesses: a term that the grid's variables do not settle has no values, and a
//! comparison of such a term is [`Truth::Maybe`], in Kleene's three-valued logic.

use crate::term::{Atom, AtomKind, Cond, CondKind, Range, Term, Terms, entry_of, gcd};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A three-valued truth. The conjunction of two is their minimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    No,
    Maybe,
    Yes,
}

impl Truth {
    fn negated(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Maybe => Self::Maybe,
            Self::Yes => Self::No,
        }
    }
}

/// A value at each point, or `None` for a term that the grid's variables do not settle.
pub type Values = Option<Rc<[i64]>>;

/// Evenly spaced values, among which are all that an atom can have.
#[derive(Clone, Copy)]
pub struct Axis {
    first: i128,
    step: i128,
    pub count: i128,
}

impl Axis {
    pub fn of(terms: &Terms, atom: Atom) -> Self {
        // A remainder keeps the factor that its modulus shares with each summand.
        if let AtomKind::Mod(dividend, modulus) = *terms.kind(atom) {
            let dividend = terms.linear(dividend);
            let step = gcd(dividend.stride(), modulus);
            return Self {
                first: dividend.constant.rem_euclid(step),
                step,
                count: modulus / step,
            };
        }
        let range = terms.atom_range(atom);
        Self {
            first: range.lo,
            step: 1,
            count: range.width() + 1,
        }
    }
}

/// Every combination of the values of some variables, with the nodes evaluated on it so far.
pub struct Grid<'a> {
    terms: &'a Terms,
    points: usize,
    atoms: FxHashMap<Atom, Values>,
    conds: FxHashMap<Cond, Rc<[Truth]>>,
    /// The memory that the grid has taken, some of which it may have given back.
    bytes: usize,
}

/// A grid that would take more than this settles nothing further.
const MAX_BYTES: usize = 256 << 20;
/// The work, at one point, of a summand or a comparison.
const LINEAR_WORK: u64 = 2;
/// The work, at one point, of a division or a bit operation.
const OPERATION_WORK: u64 = 8;
/// The work of allocating the values of one node.
const ALLOCATION_WORK: u64 = 100;

/// Products of two values within this range, and sums of those, fit 64 bits.
const SAFE: Range = Range::new(-(1 << 40), 1 << 40);

impl<'a> Grid<'a> {
    /// Returns the grid over the variables in `roots`, unless it has more than `max_points` or they
    /// apply an uninterpreted function.
    pub fn spanning(terms: &'a Terms, roots: &[Term], max_points: usize) -> Option<Self> {
        Self::spanning_with(terms, roots, max_points, |_| false)
    }

    /// Does what [`spanning`](Self::spanning) does, but takes each atom that `is_axis` for a
    /// variable. Every run then still lies at some point, but some points may have no run.
    pub fn spanning_with(
        terms: &'a Terms,
        roots: &[Term],
        max_points: usize,
        is_axis: impl Fn(Atom) -> bool,
    ) -> Option<Self> {
        let mut vars = Vec::new();
        let mut has_function = false;
        let mut atom_count = 0usize;
        terms.walk(roots, &[], |atom| {
            atom_count += 1;
            match terms.kind(atom) {
                AtomKind::Var(_) => vars.push(atom),
                _ if is_axis(atom) => {
                    vars.push(atom);
                    return false;
                }
                &AtomKind::Apply(func, _) => has_function |= terms.table_of(func).is_none(),
                _ => {}
            }
            !has_function
        });
        let value_count = |atom: Atom| usize::try_from(Axis::of(terms, atom).count).ok();
        let mut points = 1usize;
        for &atom in &vars {
            points = points.checked_mul(value_count(atom)?)?;
        }
        if has_function || points > max_points || atom_count * points * size_of::<i64>() > MAX_BYTES
        {
            return None;
        }
        let mut grid = Self {
            terms,
            points,
            atoms: FxHashMap::default(),
            conds: FxHashMap::default(),
            bytes: 0,
        };
        let mut run_length = 1;
        for atom in vars {
            grid.add_axis(atom, run_length)?;
            run_length *= value_count(atom)?;
        }
        Some(grid)
    }

    /// Makes a variable cycle through its axis, keeping each value for `run_length` points.
    fn add_axis(&mut self, var: Atom, run_length: usize) -> Option<()> {
        let Axis { first, step, count } = Axis::of(self.terms, var);
        self.pay::<i64>(LINEAR_WORK)?;
        let mut values: Rc<[i64]> = std::iter::repeat_n(0, self.points).collect();
        let all = Rc::make_mut(&mut values);
        let mut filled = 0;
        for (run, position) in all.chunks_mut(run_length).zip(0..count) {
            run.fill((first + position * step) as i64);
            filled += run.len();
        }
        // The values repeat from there on, and copying them is faster than filling short runs.
        while filled < all.len() {
            let length = filled.min(all.len() - filled);
            all.copy_within(..length, filled);
            filled += length;
        }
        self.atoms.insert(var, Some(values));
        Some(())
    }

    pub fn points(&self) -> usize {
        self.points
    }

    /// Pays for a `T` at each point, and for this much work on each. Returns `None` if that is too
    /// much.
    fn pay<T>(&mut self, work: u64) -> Option<()> {
        self.bytes += self.points * size_of::<T>();
        let work = ALLOCATION_WORK + self.points as u64 * (work + size_of::<T>() as u64 / 2);
        if self.bytes > MAX_BYTES || !self.terms.budget.spend(work) {
            return None;
        }
        Some(())
    }

    pub fn term(&mut self, term: Term) -> Values {
        let terms = self.terms;
        let linear = terms.linear(term);
        if !terms.range(term).within(SAFE) {
            return None;
        }
        if linear.constant == 0
            && let [(atom, 1)] = linear.parts[..]
        {
            return self.atom(atom);
        }
        self.pay::<i64>(LINEAR_WORK * linear.parts.len() as u64)?;
        // Wrapping is exact here, since the total is known to fit.
        let mut sums: Rc<[i64]> =
            std::iter::repeat_n(linear.constant as i64, self.points).collect();
        for &(atom, coefficient) in &linear.parts {
            let values = self.atom(atom)?;
            for (sum, value) in Rc::make_mut(&mut sums).iter_mut().zip(values.iter()) {
                *sum = sum.wrapping_add(value.wrapping_mul(coefficient as i64));
            }
        }
        Some(sums)
    }

    fn atom(&mut self, atom: Atom) -> Values {
        if let Some(known) = self.atoms.get(&atom) {
            return known.clone();
        }
        let values = self.compute(atom);
        self.atoms.insert(atom, values.clone());
        values
    }

    fn compute(&mut self, atom: Atom) -> Values {
        if !self.terms.atom_range(atom).within(SAFE) {
            return None;
        }
        if !matches!(
            self.terms.kind(atom),
            AtomKind::Var(_) | AtomKind::Apply(..)
        ) {
            self.pay::<i64>(OPERATION_WORK)?;
        }
        match *self.terms.kind(atom) {
            AtomKind::Apply(func, ref args) if let Some(table) = self.terms.table_of(func) => {
                self.pay::<i64>(OPERATION_WORK)?;
                self.map(args[0], |index| entry_of(table, index.into()) as i64)
            }
            AtomKind::Var(_) | AtomKind::Apply(..) => None,
            AtomKind::Div(a, divisor) => self.map(a, |a| a.div_euclid(divisor as i64)),
            AtomKind::Mod(a, divisor) => self.map(a, |a| a.rem_euclid(divisor as i64)),
            AtomKind::Min(a, b) => self.zip(a, b, i64::min),
            AtomKind::BitOp(op, a, b) => self.zip(a, b, |a, b| op.eval(a.into(), b.into()) as i64),
            AtomKind::Ite(cond, a, b) => {
                let truth = self.cond(cond)?;
                let a = self.term(a)?;
                let b = self.term(b)?;
                let pick = |at: usize| match truth[at] {
                    Truth::Yes => Some(a[at]),
                    Truth::No => Some(b[at]),
                    Truth::Maybe => None,
                };
                (0..self.points).map(pick).collect()
            }
        }
    }

    fn map(&mut self, term: Term, change: impl Fn(i64) -> i64) -> Values {
        let values = self.term(term)?;
        Some(values.iter().map(|&value| change(value)).collect())
    }

    fn zip(&mut self, a: Term, b: Term, combine: impl Fn(i64, i64) -> i64) -> Values {
        let a = self.term(a)?;
        let b = self.term(b)?;
        let pairs = a.iter().zip(b.iter());
        Some(pairs.map(|(&a, &b)| combine(a, b)).collect())
    }

    /// Returns the truth of `cond` at each point, or `None` if the grid or the budget is exhausted.
    pub fn cond(&mut self, cond: Cond) -> Option<Rc<[Truth]>> {
        if let Some(known) = self.conds.get(&cond) {
            return Some(known.clone());
        }
        self.pay::<Truth>(LINEAR_WORK)?;
        let terms = self.terms;
        let mut truth = match *terms.cond_kind(cond) {
            CondKind::AtMostZero(term) => self.test(term, |value| value <= 0),
            CondKind::IsZero(term) => self.test(term, |value| value == 0),
            CondKind::And(ref parts) => self.all(parts)?,
        };
        if cond.is_negated() {
            for at_point in &mut truth {
                *at_point = at_point.negated();
            }
        }
        let truth: Rc<[Truth]> = truth.into();
        self.conds.insert(cond, truth.clone());
        Some(truth)
    }

    fn all(&mut self, parts: &[Cond]) -> Option<Vec<Truth>> {
        let mut all = vec![Truth::Yes; self.points];
        for &part in parts {
            self.pay::<()>(LINEAR_WORK / 2)?;
            let truth = self.cond(part)?;
            for (so_far, &at_point) in all.iter_mut().zip(truth.iter()) {
                *so_far = at_point.min(*so_far);
            }
        }
        Some(all)
    }

    fn test(&mut self, term: Term, holds: impl Fn(i64) -> bool) -> Vec<Truth> {
        match self.term(term) {
            Some(values) => values
                .iter()
                .map(|&value| if holds(value) { Truth::Yes } else { Truth::No })
                .collect(),
            None => vec![Truth::Maybe; self.points],
        }
    }
}
