//! Decides whether conditions can hold together.
//!
//! The linear part goes to [`system`]. Disjunctions, products, bit operations and the rule that a
//! function has one result are left out at first; one is split into cases only when the solution
//! found breaks it. Leaving a constraint out can only add solutions, and the cases of each split
//! cover everything, so [`Answer::Never`] is sound.

pub mod grid;
#[cfg(test)]
mod properties;
mod radix;
mod row;
mod system;

use crate::budget::Budget;
use crate::term::{Atom, AtomKind, Cond, CondKind, Model, Range, Term, Terms, floor_div};
use row::Row;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use system::System;

/// The most that one question takes of the budget. It bounds the question's memory too, since every row
/// that is copied is paid for.
const QUESTION_WORK: u64 = 150_000_000;
/// The work of copying a case and testing a solution against it, for each atom or deferred condition.
const CASE_WORK: u64 = 40;
/// Values tried for a wide operand of a non-linear operation before giving up on it.
const WIDE_OPERAND_TRIES: u32 = 6;
const MAX_SPLIT_DEPTH: u32 = 2_100;

pub enum Answer {
    Never,
    Possible(Model),
    Unknown,
}

/// The work ran out, or a number outgrew its bits.
struct GaveUp;

/// The part of a budget that one question may take.
struct Allowance {
    budget: Rc<Budget>,
    /// The question ends when the budget has only this much left.
    floor: u64,
}

impl Allowance {
    fn spend(&self, work: u64) -> Result<(), GaveUp> {
        let is_affordable =
            self.budget.left() > self.floor && self.budget.spend(work.min(QUESTION_WORK));
        if is_affordable && work < QUESTION_WORK {
            Ok(())
        } else {
            Err(GaveUp)
        }
    }
}

/// Whether all of `goal` can hold where `facts` do. Facts are drawn in only when they matter.
pub fn ask(terms: &mut Terms, goal: &[Cond], facts: Cond) -> Answer {
    if goal.contains(&Cond::FALSE) {
        return Answer::Never;
    }
    let allowance = Allowance {
        budget: terms.budget.clone(),
        floor: terms.budget.left().saturating_sub(QUESTION_WORK),
    };
    let mut case = Case::default();
    for &cond in goal {
        case.assert(terms, cond);
    }
    case.deferred.extend(terms.conjuncts(facts));
    let answer = case.search(terms, &allowance, 0);
    if terms.budget.is_spent() {
        Answer::Unknown
    } else {
        answer
    }
}

pub fn never(terms: &mut Terms, goal: &[Cond], facts: Cond) -> bool {
    matches!(ask(terms, goal, facts), Answer::Never)
}

/// One branch of the search.
#[derive(Clone, Default)]
struct Case {
    atoms: Vec<Atom>,
    columns: FxHashMap<Atom, usize>,
    system: System,
    /// Conditions that hold in this case but are not in the system yet.
    deferred: Vec<Cond>,
    wide_tries: u32,
}

impl Case {
    fn assert(&mut self, terms: &mut Terms, cond: Cond) {
        // `search` gives up on such a case.
        if terms.budget.is_spent() || self.system.rows.len() > system::MAX_ASSERTED_ROWS {
            return;
        }
        let cond = unwrapped(terms, cond).unwrap_or(cond);
        match (terms.cond_kind(cond).clone(), cond.is_negated()) {
            (CondKind::And(parts), false) => {
                parts.iter().for_each(|&part| self.assert(terms, part))
            }
            (CondKind::AtMostZero(term), false) => self.bound(terms, term, None, Some(0)),
            (CondKind::AtMostZero(term), true) => self.bound(terms, term, Some(1), None),
            (CondKind::IsZero(term), false) => self.bound(terms, term, Some(0), Some(0)),
            (CondKind::And(_) | CondKind::IsZero(_), true) => self.deferred.push(cond),
        }
    }

    fn bound(&mut self, terms: &mut Terms, term: Term, lo: Option<i128>, hi: Option<i128>) {
        let (linear, range) = (terms.linear(term).clone(), terms.range(term));
        let parts = linear
            .parts
            .iter()
            .map(|&(atom, factor)| (self.column(terms, atom), factor))
            .collect();
        let (lo, hi) = (lo.unwrap_or(range.lo), hi.unwrap_or(range.hi));
        self.system
            .rows
            .push(Row::new(parts, lo - linear.constant, hi - linear.constant));
    }

    fn column(&mut self, terms: &mut Terms, atom: Atom) -> usize {
        if let Some(&column) = self.columns.get(&atom) {
            return column;
        }
        let column = self.atoms.len();
        self.atoms.push(atom);
        self.columns.insert(atom, column);
        self.system.bounds.push(terms.atom_range(atom));
        if !matches!(terms.kind(atom), AtomKind::Var(_) | AtomKind::Apply(..))
            && column < system::MAX_ASSERTED_ROWS
        {
            self.define(terms, atom);
        }
        column
    }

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
                let below = [terms.le(value, a), terms.le(value, b)];
                let strictly = [terms.lt(value, a), terms.lt(value, b)];
                below.into_iter().for_each(|cond| self.assert(terms, cond));
                self.deferred.push(!terms.all(&strictly));
            }
            AtomKind::Ite(cond, a, b) => {
                let (is_a, is_b) = (terms.eq(value, a), terms.eq(value, b));
                let (first, second) = (terms.and(cond, is_a), terms.and(!cond, is_b));
                self.deferred.push(terms.or(first, second));
            }
            AtomKind::BitOp(op, a, b) => self.deferred.push(terms.lemma(op, value, a, b)),
        }
    }

    fn search(mut self, terms: &mut Terms, allowance: &Allowance, depth: u32) -> Answer {
        let size = (8 + self.deferred.len() + self.atoms.len()) as u64;
        // A case that was cut short must not be taken to have a solution.
        let is_whole = self.system.rows.len().max(self.atoms.len()) < system::MAX_ASSERTED_ROWS;
        if depth > MAX_SPLIT_DEPTH
            || !is_whole
            || allowance
                .spend(CASE_WORK * size + self.system.work())
                .is_err()
        {
            return Answer::Unknown;
        }
        let values = match self.system.clone().solve(allowance) {
            Ok(Some(values)) => values,
            Ok(None) => return Answer::Never,
            // Each case may be easy to refute where a solution is hard to find. The goal's come first.
            Err(GaveUp) if depth == 0 && !self.deferred.is_empty() => {
                let alternatives = self.take_deferred(terms, 0);
                return self.search_each(alternatives, terms, allowance, depth);
            }
            Err(GaveUp) => return Answer::Unknown,
        };
        let mut model = Model::new(self.atoms.iter().copied().zip(values));
        let split = self
            .split_deferred(terms, &mut model)
            .or_else(|| self.split_operation(terms, &mut model))
            .or_else(|| split_function(terms, &mut model));
        let Some(alternatives) = split else {
            return Answer::Possible(model);
        };
        if self.wide_tries > WIDE_OPERAND_TRIES {
            return Answer::Unknown;
        }
        self.search_each(alternatives, terms, allowance, depth)
    }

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

    /// The cases of a deferred condition that `model` breaks; one with a single case comes first.
    fn split_deferred(&mut self, terms: &mut Terms, model: &mut Model) -> Option<Vec<Cond>> {
        let splits = |cond: Cond| {
            cond.is_negated() && !matches!(terms.cond_kind(cond), CondKind::AtMostZero(_))
        };
        let broken = (0..self.deferred.len()).filter(|&at| !model.holds(terms, self.deferred[at]));
        let at = broken.min_by_key(|&at| splits(self.deferred[at]))?;
        Some(self.take_deferred(terms, at))
    }

    /// Gives its cases.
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

    /// Fixes one operand of a broken non-linear operation, which makes it linear.
    fn split_operation(&mut self, terms: &mut Terms, model: &mut Model) -> Option<Vec<Cond>> {
        const WIDE: Range = Range::new(0, 2048);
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
            self.wide_tries += u32::from(terms.range(operand).width() > WIDE.width());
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

/// Says `x mod 2^32 <= limit` of `x` itself, if only one stretch of its range can meet that. It is how
/// unsigned code tests both ends at once, and a factor of 2^32 would make every elimination inexact.
fn unwrapped(terms: &mut Terms, cond: Cond) -> Option<Cond> {
    const WORD: i128 = 1 << 32;
    let &CondKind::AtMostZero(term) = terms.cond_kind(cond) else {
        return None;
    };
    let (&[(atom, 1)], limit) = (&terms.linear(term).parts[..], -terms.linear(term).constant)
    else {
        return None;
    };
    let &AtomKind::Mod(x, WORD) = terms.kind(atom) else {
        return None;
    };
    let range = terms.range(x);
    let start = floor_div(range.hi, WORD) * WORD;
    if !(0..WORD).contains(&limit) || start - WORD + limit >= range.lo {
        return None;
    }
    let (offset, length) = (terms.offset(x, -start), terms.constant(limit + 1));
    Some(terms.below(offset, length).negated_if(cond.is_negated()))
}

/// Finds a function with two results for the same arguments: either the results or the arguments
/// must change.
fn split_function(terms: &mut Terms, model: &mut Model) -> Option<Vec<Cond>> {
    let mut seen = FxHashMap::default();
    for atom in model.atoms() {
        let AtomKind::Apply(func, args) = terms.kind(atom).clone() else {
            continue;
        };
        let point: Vec<i128> = args.iter().map(|&arg| model.term(terms, arg)).collect();
        let (earlier, earlier_args) = seen
            .entry((func, point))
            .or_insert((atom, args.clone()))
            .clone();
        if model.atom(terms, earlier) != model.atom(terms, atom) {
            let (first, second) = (terms.of_atom(earlier), terms.of_atom(atom));
            return Some(vec![
                terms.eq(first, second),
                !terms.all_equal(&args, &earlier_args),
            ]);
        }
    }
    None
}
