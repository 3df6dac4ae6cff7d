//! Evaluates terms at every point of a small grid of variables, such as the lanes of a workgroup.
//! This is exact where the solver is slow: on XOR swizzles and bit reversals.

use crate::term::{Atom, AtomKind, Cond, CondKind, Range, Term, Terms};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Three-valued truth. `and` is the minimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    No,
    Maybe,
    Yes,
}

/// A value at each point; `None` for a term that the grid's variables do not settle.
pub type Values = Option<Rc<[i64]>>;

pub struct Grid<'a> {
    terms: &'a Terms,
    points: usize,
    atoms: FxHashMap<Atom, Values>,
    conds: FxHashMap<Cond, Rc<[Truth]>>,
    /// The memory that it has taken, some of which it may have given back.
    bytes: usize,
}

/// A grid that would take more than this settles nothing further.
const MAX_BYTES: usize = 256 << 20;
/// The work at one point: of a sum's term or a comparison, and of a division or a bit operation.
const LINEAR_WORK: u64 = 2;
const OPERATION_WORK: u64 = 8;

/// Products of two values within this range, and sums of those, fit 64 bits.
const SAFE: Range = Range::new(-(1 << 40), 1 << 40);

impl<'a> Grid<'a> {
    /// The grid over the variables in `roots`, unless it has more than `max_points`.
    pub fn spanning(terms: &'a Terms, roots: &[Term], max_points: usize) -> Option<Self> {
        let mut vars = Vec::new();
        let mut unknown = false;
        let mut atom_count = 0usize;
        terms.walk(roots, &[], |atom| {
            atom_count += 1;
            match terms.kind(atom) {
                AtomKind::Var(_) => vars.push(atom),
                AtomKind::Apply(..) => unknown = true,
                _ => {}
            }
            !unknown
        });
        let count = |&atom: &Atom| usize::try_from(terms.atom_range(atom).width() + 1).ok();
        let points = vars
            .iter()
            .try_fold(1usize, |points, atom| points.checked_mul(count(atom)?))?;
        if unknown || points > max_points || atom_count * points * size_of::<i64>() > MAX_BYTES {
            return None;
        }
        let mut grid = Self {
            terms,
            points,
            atoms: FxHashMap::default(),
            conds: FxHashMap::default(),
            bytes: 0,
        };
        let mut repeat = 1;
        for atom in vars {
            let Range { lo, hi } = terms.atom_range(atom);
            grid.take::<i64>(LINEAR_WORK)?;
            let mut values: Rc<[i64]> = std::iter::repeat_n(0, points).collect();
            for (run, value) in Rc::make_mut(&mut values)
                .chunks_mut(repeat)
                .zip((lo as i64..=hi as i64).cycle())
            {
                run.fill(value);
            }
            grid.atoms.insert(atom, Some(values));
            repeat *= count(&atom)?;
        }
        Some(grid)
    }

    pub fn points(&self) -> usize {
        self.points
    }

    /// Pays for a `T` at each point, and for this much work on each. `None` if that is too much.
    fn take<T>(&mut self, work: u64) -> Option<()> {
        const ALLOCATION_WORK: u64 = 100;
        self.bytes += self.points * size_of::<T>();
        let work = ALLOCATION_WORK + self.points as u64 * (work + size_of::<T>() as u64 / 2);
        (self.bytes <= MAX_BYTES && self.terms.budget.spend(work)).then_some(())
    }

    pub fn term(&mut self, term: Term) -> Values {
        let terms = self.terms;
        let linear = terms.linear(term);
        if !terms.range(term).within(SAFE) {
            return None;
        }
        if let (0, &[(atom, 1)]) = (linear.constant, &linear.parts[..]) {
            return self.atom(atom);
        }
        self.take::<i64>(LINEAR_WORK * linear.parts.len() as u64)?;
        // Wrapping is exact here, since the total is known to fit.
        let mut sums: Rc<[i64]> =
            std::iter::repeat_n(linear.constant as i64, self.points).collect();
        for &(atom, coefficient) in &linear.parts {
            for (sum, value) in Rc::make_mut(&mut sums)
                .iter_mut()
                .zip(self.atom(atom)?.iter())
            {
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
            self.take::<i64>(OPERATION_WORK)?;
        }
        match *self.terms.kind(atom) {
            AtomKind::Var(_) | AtomKind::Apply(..) => None,
            AtomKind::Div(a, divisor) => Some(
                self.term(a)?
                    .iter()
                    .map(|a| a.div_euclid(divisor as i64))
                    .collect(),
            ),
            AtomKind::Mod(a, divisor) => Some(
                self.term(a)?
                    .iter()
                    .map(|a| a.rem_euclid(divisor as i64))
                    .collect(),
            ),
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

    fn zip(&mut self, a: Term, b: Term, combine: impl Fn(i64, i64) -> i64) -> Values {
        let (a, b) = (self.term(a)?, self.term(b)?);
        Some(
            a.iter()
                .zip(b.iter())
                .map(|(&a, &b)| combine(a, b))
                .collect(),
        )
    }

    /// `None` if the grid or the budget is exhausted.
    pub fn cond(&mut self, cond: Cond) -> Option<Rc<[Truth]>> {
        if let Some(known) = self.conds.get(&cond) {
            return Some(known.clone());
        }
        self.take::<Truth>(LINEAR_WORK)?;
        let terms = self.terms;
        let mut truth = match *terms.cond_kind(cond) {
            CondKind::AtMostZero(term) => self.test(term, |value| value <= 0),
            CondKind::IsZero(term) => self.test(term, |value| value == 0),
            CondKind::And(ref parts) => {
                let mut all = vec![Truth::Yes; self.points];
                for &part in parts {
                    self.take::<()>(LINEAR_WORK / 2)?;
                    all.iter_mut()
                        .zip(self.cond(part)?.iter())
                        .for_each(|(all, &part)| *all = part.min(*all));
                }
                all
            }
        };
        if cond.is_negated() {
            truth
                .iter_mut()
                .for_each(|truth| *truth = [Truth::Yes, Truth::Maybe, Truth::No][*truth as usize]);
        }
        let truth: Rc<[Truth]> = truth.into();
        self.conds.insert(cond, truth.clone());
        Some(truth)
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
