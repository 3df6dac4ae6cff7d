//! The search over cases, which refines the linear system by counterexamples.
//!
//! A case starts with only the linear part of its conditions. If that has a solution, the solution
//! is tested against what was left out, and the first thing that it breaks is split into
//! alternatives that cover it. A solution that breaks nothing satisfies the whole question.

use super::products::{self, Products};
use super::row::{Part, Row};
use super::system::{MAX_ASSERTED_ROWS, System};
use super::{Allowance, Answer, GaveUp, functions};
use crate::term::{Atom, AtomKind, Cond, CondKind, Model, Term, Terms, WORD, floor_div};
use rustc_hash::FxHashMap;

/// The work of copying a case and testing a solution on it, for each atom or deferred condition.
const CASE_WORK: u64 = 40;
/// An operand whose range is wider than this has too many values to try one by one.
const MAX_NARROW_WIDTH: i128 = 2048;
/// The values that are tried for wide operands of non-linear operations before giving up.
const WIDE_OPERAND_TRIES: u32 = 6;
const MAX_SPLIT_DEPTH: u32 = 2_100;

/// One branch of the search.
#[derive(Clone, Default)]
pub struct Case {
    /// The atom of each column of the system.
    atoms: Vec<Atom>,
    columns: FxHashMap<Atom, usize>,
    system: System,
    /// The conditions that hold in this case but are not in the system yet.
    deferred: Vec<Cond>,
    /// The number of splits on a wide operand that led to this case.
    wide_tries: u32,
    products: Products,
}

impl Case {
    /// Adds conditions that are looked at only if a solution breaks them.
    pub fn defer(&mut self, conds: &[Cond]) {
        self.deferred.extend_from_slice(conds);
    }

    /// Adds `cond` to the system as far as it is linear, and defers the rest.
    pub fn assert(&mut self, terms: &mut Terms, cond: Cond) {
        // Nothing is lost by stopping here, because the search gives up on such a case.
        if terms.budget.is_spent() || self.system.rows.len() > MAX_ASSERTED_ROWS {
            return;
        }
        let cond = unwrapped(terms, cond).unwrap_or(cond);
        match (terms.cond_kind(cond).clone(), cond.is_negated()) {
            (CondKind::And(parts), false) => {
                for part in parts {
                    self.assert(terms, part);
                }
            }
            (CondKind::AtMostZero(term), false) => self.bound(terms, term, None, Some(0)),
            (CondKind::AtMostZero(term), true) => self.bound(terms, term, Some(1), None),
            (CondKind::IsZero(term), false) => self.bound(terms, term, Some(0), Some(0)),
            (CondKind::And(_) | CondKind::IsZero(_), true) => self.deferred.push(cond),
        }
    }

    /// Adds the row `lo <= term <= hi`. An end that is not given is that of the term's range.
    fn bound(&mut self, terms: &mut Terms, term: Term, lo: Option<i128>, hi: Option<i128>) {
        if terms.expands_products {
            self.products.note(terms, term);
        }
        let linear = terms.linear(term).clone();
        let range = terms.range(term);
        let parts = linear
            .parts
            .iter()
            .map(|&(atom, coefficient)| Part::new(self.column(terms, atom), coefficient))
            .collect();
        let lo = lo.unwrap_or(range.lo) - linear.constant;
        let hi = hi.unwrap_or(range.hi) - linear.constant;
        self.system.rows.push(Row::new(parts, lo, hi));
    }

    /// Returns the column of `atom`. A new column brings the atom's definition with it.
    fn column(&mut self, terms: &mut Terms, atom: Atom) -> usize {
        if let Some(&column) = self.columns.get(&atom) {
            return column;
        }
        let column = self.atoms.len();
        self.atoms.push(atom);
        self.columns.insert(atom, column);
        self.system.bounds.push(terms.atom_range(atom));
        if !matches!(terms.kind(atom), AtomKind::Var(_) | AtomKind::Apply(..))
            && column < MAX_ASSERTED_ROWS
        {
            self.define(terms, atom);
        }
        column
    }

    /// Adds the constraints that tie an atom to its operands.
    fn define(&mut self, terms: &mut Terms, atom: Atom) {
        let value = terms.of_atom(atom);
        match *terms.kind(atom) {
            AtomKind::Var(_) | AtomKind::Apply(..) => {}
            AtomKind::Div(a, divisor) => {
                let remainder = terms.add_scaled(a, value, -divisor);
                self.bound(terms, remainder, Some(0), Some(divisor - 1));
            }
            AtomKind::Mod(a, divisor) => {
                let quotient = terms.div(a, divisor);
                let remainder = terms.add_scaled(a, quotient, -divisor);
                let gap = terms.sub(remainder, value);
                self.bound(terms, gap, Some(0), Some(0));
            }
            AtomKind::Min(a, b) => {
                let at_most_each = [terms.le(value, a), terms.le(value, b)];
                let below_each = [terms.lt(value, a), terms.lt(value, b)];
                for cond in at_most_each {
                    self.assert(terms, cond);
                }
                self.deferred.push(!terms.all(&below_each));
            }
            AtomKind::Ite(cond, a, b) => {
                let is_a = terms.eq(value, a);
                let is_b = terms.eq(value, b);
                let takes_a = terms.and(cond, is_a);
                let takes_b = terms.and(!cond, is_b);
                self.deferred.push(terms.or(takes_a, takes_b));
            }
            AtomKind::BitOp(op, a, b) => self.deferred.push(terms.lemma(op, value, a, b)),
        }
    }

    /// Decides this case, which lies `depth` splits below the question.
    pub fn search(mut self, terms: &mut Terms, allowance: &Allowance, depth: u32) -> Answer {
        let size = (8 + self.deferred.len() + self.atoms.len()) as u64;
        // A case that was cut short must not be taken to have a solution.
        let is_whole = self.system.rows.len().max(self.atoms.len()) < MAX_ASSERTED_ROWS;
        if depth > MAX_SPLIT_DEPTH || !is_whole {
            return Answer::Unknown;
        }
        if allowance
            .spend(CASE_WORK * size + self.system.work())
            .is_err()
        {
            return Answer::Unknown;
        }
        let values = match self.system.clone().solve(allowance) {
            Ok(Some(values)) => values,
            Ok(None) => return Answer::Never,
            // Each case may be easy to refute where a solution is hard to find. The first deferred
            // condition is the goal's, if the goal has any.
            Err(GaveUp) if depth == 0 && !self.deferred.is_empty() => {
                let alternatives = self.take_deferred(terms, 0);
                return self.search_each(alternatives, terms, allowance, depth);
            }
            Err(GaveUp) => return Answer::Unknown,
        };
        let mut model = Model::new(self.atoms.iter().copied().zip(values));
        let split = self
            .split_deferred(terms, &mut model)
            .or_else(|| self.split_product(terms, &mut model))
            .or_else(|| self.split_operation(terms, &mut model))
            .or_else(|| functions::split(terms, &mut model));
        let Some(alternatives) = split else {
            return Answer::Possible(model);
        };
        if self.wide_tries > WIDE_OPERAND_TRIES {
            return Answer::Unknown;
        }
        self.search_each(alternatives, terms, allowance, depth)
    }

    /// Decides this case by deciding it under each of `alternatives`, which must cover it.
    fn search_each(
        self,
        alternatives: Vec<Cond>,
        terms: &mut Terms,
        allowance: &Allowance,
        depth: u32,
    ) -> Answer {
        let mut answer = Answer::Never;
        for alternative in alternatives.into_iter().filter(|&cond| cond != Cond::FALSE) {
            if allowance.spend(0).is_err() {
                return Answer::Unknown;
            }
            let mut case = self.clone();
            case.assert(terms, alternative);
            match case.search(terms, allowance, depth + 1) {
                Answer::Never => {}
                Answer::Unknown => answer = Answer::Unknown,
                found => return found,
            }
        }
        answer
    }

    /// Returns the cases of a deferred condition that `model` breaks. A condition with a single
    /// case is preferred.
    fn split_deferred(&mut self, terms: &mut Terms, model: &mut Model) -> Option<Vec<Cond>> {
        let has_several_cases = |cond: Cond| {
            cond.is_negated() && !matches!(terms.cond_kind(cond), CondKind::AtMostZero(_))
        };
        let broken = (0..self.deferred.len()).filter(|&at| !model.holds(terms, self.deferred[at]));
        let at = broken.min_by_key(|&at| has_several_cases(self.deferred[at]))?;
        Some(self.take_deferred(terms, at))
    }

    /// Removes the deferred condition at `at`, and returns its cases.
    fn take_deferred(&mut self, terms: &mut Terms, at: usize) -> Vec<Cond> {
        let cond = self.deferred.remove(at);
        match (terms.cond_kind(cond).clone(), cond.is_negated()) {
            (CondKind::And(parts), true) => parts.iter().map(|&part| !part).collect(),
            (CondKind::IsZero(term), true) => {
                vec![terms.lt(term, Term::ZERO), terms.lt(Term::ZERO, term)]
            }
            _ => vec![cond],
        }
    }

    fn split_product(&mut self, terms: &mut Terms, model: &mut Model) -> Option<Vec<Cond>> {
        if !terms.expands_products {
            return None;
        }
        if let Some(cases) = self.products.split(terms, &self.atoms, model) {
            return Some(cases);
        }
        let cases = products::split_factor(terms, &self.atoms, model)?;
        self.wide_tries += 1;
        Some(cases)
    }

    /// Finds a non-linear operation that `model` breaks, and returns three cases: one operand has
    /// the model's value, which makes the operation linear, or it is lower, or it is higher.
    fn split_operation(&mut self, terms: &mut Terms, model: &mut Model) -> Option<Vec<Cond>> {
        for &atom in &self.atoms {
            let AtomKind::BitOp(op, a, b) = *terms.kind(atom) else {
                continue;
            };
            if op.eval(model.term(terms, a), model.term(terms, b)) == model.atom(terms, atom) {
                continue;
            }
            let fix_first =
                op.is_unary() || op.commutes() && terms.range(a).width() < terms.range(b).width();
            let operand = if fix_first { a } else { b };
            if terms.range(operand).width() > MAX_NARROW_WIDTH {
                self.wide_tries += 1;
            }
            let value = terms.constant(model.term(terms, operand));
            let linear = if fix_first {
                terms.op(op, value, b)
            } else {
                terms.op(op, a, value)
            };
            let result = terms.of_atom(atom);
            let fixed = [terms.eq(operand, value), terms.eq(result, linear)];
            return Some(vec![
                terms.all(&fixed),
                terms.lt(operand, value),
                terms.lt(value, operand),
            ]);
        }
        None
    }
}

/// Rewrites `x mod 2^32 <= limit` as a condition on `x` itself, if only one stretch of its range
/// can meet that. This is how unsigned code tests both ends at once, and a factor of 2^32 would
/// make every elimination inexact.
fn unwrapped(terms: &mut Terms, cond: Cond) -> Option<Cond> {
    let &CondKind::AtMostZero(term) = terms.cond_kind(cond) else {
        return None;
    };
    let limit = -terms.linear(term).constant;
    let [(atom, 1)] = terms.linear(term).parts[..] else {
        return None;
    };
    let &AtomKind::Mod(x, WORD) = terms.kind(atom) else {
        return None;
    };
    let range = terms.range(x);
    // The last stretch starts at `start`. The one before it must end below the range.
    let start = floor_div(range.hi, WORD) * WORD;
    if !(0..WORD).contains(&limit) || start - WORD + limit >= range.lo {
        return None;
    }
    let offset = terms.offset(x, -start);
    let length = terms.constant(limit + 1);
    Some(terms.below(offset, length).negated_if(cond.is_negated()))
}
