//! Choices between values, and the parts of vectors, arrays and structs.
//!
//! A small composite is replaced by its scalars. Reading it at a symbolic index is a chain of
//! choices, and writing it makes every part a choice between the new value and the old. Both are
//! exact for an index that is in range. A large composite is opaque, and its parts are
//! uninterpreted functions of it, unless it is a table of constants.

use super::Executor;
use super::uninterpreted::{MAX_OPAQUE_DEPTH, Origin};
use super::value::{PART_WORK, Symbolic, Tokens};
use crate::term::{Cond, Deps, Term};
use crate::types::{OPAQUE, Shape, Type};
use std::rc::Rc;

/// An arm of a choice is wrapped to a word if its range is wider than this.
const MAX_UNWRAPPED_WIDTH: i128 = 1 << 36;

impl<'a> Executor<'a> {
    /// Returns the zero value of `ty`.
    pub(super) fn zero(&mut self, ty: &Type) -> Symbolic<'a> {
        if !ty.tracked {
            return self.uninterpreted(ty, Origin::Zero(ty), &[], Deps::NONE);
        }
        if ty.scalar().is_some() {
            self.terms.budget.charge(PART_WORK);
            return Symbolic::blank(ty);
        }
        Symbolic::List(ty.children().map(|child| self.zero(child.ty)).collect())
    }

    /// Returns `if cond { a } else { b }`, for two values of one type.
    pub(super) fn select(
        &mut self,
        cond: Cond,
        a: &Symbolic<'a>,
        b: &Symbolic<'a>,
    ) -> Symbolic<'a> {
        match (a, b) {
            (&Symbolic::Int(first, signed), &Symbolic::Int(second, _)) => {
                if first == second {
                    return a.clone();
                }
                let first = self.wrap_if_wide(first, signed);
                let second = self.wrap_if_wide(second, signed);
                Symbolic::Int(self.terms.ite(cond, first, second), signed)
            }
            (&Symbolic::Bool(first), &Symbolic::Bool(second)) => {
                Symbolic::Bool(self.terms.choose(cond, first, second))
            }
            (&Symbolic::Opaque(first), &Symbolic::Opaque(second)) => {
                if first == second {
                    return a.clone();
                }
                if self.terms.depth(first).max(self.terms.depth(second)) > MAX_OPAQUE_DEPTH {
                    let arms = self.terms.deps(first) | self.terms.deps(second);
                    return self.arbitrary_like(a, arms | self.terms.cond_deps(cond));
                }
                Symbolic::Opaque(self.terms.ite(cond, first, second))
            }
            (Symbolic::List(first), Symbolic::List(second)) => {
                if Rc::ptr_eq(first, second) {
                    return a.clone();
                }
                self.terms.budget.charge(PART_WORK * first.len() as u64);
                let pairs = first.iter().zip(second.iter());
                Symbolic::List(pairs.map(|(a, b)| self.select(cond, a, b)).collect())
            }
            _ => unreachable!("values of one type have one shape"),
        }
    }

    /// Wraps an arm of a choice if its range is wide. An unwrapped arm is congruent too, but its
    /// range would grow from one choice to the next.
    fn wrap_if_wide(&mut self, arm: Term, signed: bool) -> Term {
        if self.terms.range(arm).width() > MAX_UNWRAPPED_WIDTH {
            self.terms.wrap(arm, signed)
        } else {
            arm
        }
    }

    /// Returns the part of `whole` at `index`, which is taken to be in range. `ty` is its type.
    pub(super) fn element(&mut self, whole: &Symbolic<'a>, index: Term, ty: &Type) -> Symbolic<'a> {
        let Symbolic::List(parts) = whole else {
            return self.opaque_element(whole, index, ty);
        };
        let range = self.terms.range(index);
        let last = parts.len() as i128 - 1;
        let lowest = range.lo.clamp(0, last);
        let highest = range.hi.clamp(0, last);
        let mut chosen = parts[highest as usize].clone();
        for at in (lowest..highest).rev() {
            let bound = self.terms.constant(at);
            let is_here_or_before = self.terms.le(index, bound);
            chosen = self.select(is_here_or_before, &parts[at as usize], &chosen);
        }
        chosen
    }

    fn opaque_element(&mut self, whole: &Symbolic<'a>, index: Term, ty: &Type) -> Symbolic<'a> {
        let token = whole.token(self.terms);
        if let Some((first, tables)) = self.tables.get(&token) {
            let mut tables = tables.iter();
            return first.map_leaves(&mut |leaf| {
                let table = *tables.next().expect("each leaf has a table");
                let entry = self.terms.apply(table, &[index]);
                leaf.with_token(self.terms, entry)
            });
        }
        let operands = [whole.clone(), Symbolic::Opaque(index)];
        let part = self.unmodelled(ty, Some(Origin::Element), &operands);
        self.note_float_component(token, index, &part);
        part
    }

    /// Makes tables of `whole`, an opaque value of type `ty`, if it is an array whose `elements` are
    /// all made of constant integers.
    pub(super) fn note_table(
        &mut self,
        ty: &Type,
        whole: &Symbolic<'a>,
        elements: &[Symbolic<'a>],
    ) -> Option<()> {
        let token = whole.token(self.terms);
        let is_array = matches!(&ty.shape, Shape::Sequence { element, .. } if element.tracked);
        if !is_array || self.tables.contains_key(&token) {
            return None;
        }
        let mut columns = vec![Vec::new(); ty.child(0).ty.parts as usize];
        for element in elements {
            let mut tokens = Tokens::new();
            element.tokens(self.terms, &mut tokens);
            for (column, token) in columns.iter_mut().zip(tokens) {
                column.push(self.terms.as_constant(token)?);
            }
        }
        let tables = columns
            .into_iter()
            .map(|entries| self.terms.table(entries))
            .collect();
        self.tables.insert(token, (elements[0].clone(), tables));
        Some(())
    }

    /// Returns `whole` with `new` stored at `path`.
    pub(super) fn with_element(
        &mut self,
        whole: &Symbolic<'a>,
        path: &[Term],
        new: &Symbolic<'a>,
    ) -> Symbolic<'a> {
        let Some((&index, rest)) = path.split_first() else {
            return new.clone();
        };
        let Symbolic::List(parts) = whole else {
            let mut operands = vec![whole.clone(), new.clone()];
            operands.extend(path.iter().map(|&index| Symbolic::Opaque(index)));
            return self.unmodelled(&OPAQUE, None, &operands);
        };
        self.terms.budget.charge(PART_WORK * parts.len() as u64);
        let updated_parts = parts.iter().enumerate().map(|(at, old)| {
            let at = self.terms.constant(at as i128);
            let is_here = self.terms.eq(index, at);
            if is_here == Cond::FALSE {
                return old.clone();
            }
            let updated = self.with_element(old, rest, new);
            self.select(is_here, &updated, old)
        });
        Symbolic::List(updated_parts.collect())
    }
}
