//! Symbolic values of WGSL's types.
//!
//! 32-bit integers and booleans are modelled exactly, since indices and conditions are made of
//! them. Anything else is opaque: all that is known is when two values are equal, which is enough
//! to show that a branch is uniform or that two stores write the same.
//!
//! A value is a tree whose *leaves* are the values that are not lists. The *token* of a leaf is one
//! term that settles it, so that a leaf of any type can be an argument of a function.

use super::pointer::Pointer;
use crate::term::{Cond, Range, Subst, Term, Terms};
use crate::types::{Type, word_sign};
use naga::ScalarKind;
use smallvec::SmallVec;
use std::rc::Rc;

/// The work of copying one part of a composite. It bounds the memory that composites take, too.
pub const PART_WORK: u64 = 100;

#[derive(Clone)]
pub enum Symbolic<'a> {
    /// A 32-bit word that is congruent to the term modulo 2^32, and whether it is signed. Wrapping
    /// is put off until a comparison, division or index needs it.
    Int(Term, bool),
    Bool(Cond),
    /// A float, an integer of another width, or a large composite. Equal terms stand for equal
    /// values.
    Opaque(Term),
    /// A composite whose type is `tracked`.
    List(Rc<[Symbolic<'a>]>),
    Pointer(Rc<Pointer<'a>>),
}

pub type Tokens = SmallVec<[Term; 8]>;

impl<'a> Symbolic<'a> {
    pub fn unsigned(term: Term) -> Self {
        Self::Int(term, false)
    }

    pub fn signed(term: Term) -> Self {
        Self::Int(term, true)
    }

    pub fn list(parts: Vec<Self>) -> Self {
        Self::List(parts.into())
    }

    /// Adds the value's leaves to `into`, in order.
    pub fn leaves(&self, into: &mut Vec<Self>) {
        match self {
            Self::List(parts) => {
                for part in parts.iter() {
                    part.leaves(into);
                }
            }
            leaf => into.push(leaf.clone()),
        }
    }

    /// Returns a value of the same shape, with `change` applied to each leaf in order.
    pub fn map_leaves(&self, change: &mut impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::List(parts) => {
                Self::List(parts.iter().map(|part| part.map_leaves(change)).collect())
            }
            leaf => change(leaf),
        }
    }

    pub fn substituted(&self, terms: &mut Terms, subst: &mut Subst) -> Self {
        self.map_leaves(&mut |leaf| match *leaf {
            Self::Int(term, signed) => {
                let term = subst.term(terms, term);
                Self::Int(terms.reduce(term), signed)
            }
            Self::Bool(cond) => Self::Bool(subst.cond(terms, cond)),
            Self::Opaque(term) => Self::Opaque(subst.term(terms, term)),
            _ => leaf.clone(),
        })
    }

    /// Adds the token of each leaf to `into`. Together they settle the value.
    pub fn tokens(&self, terms: &mut Terms, into: &mut Tokens) {
        match *self {
            Self::Int(term, signed) => into.push(terms.wrap(term, signed)),
            Self::Bool(cond) => into.push(terms.indicator(cond)),
            Self::Opaque(term) => into.push(term),
            Self::List(ref parts) => {
                for part in parts.iter() {
                    part.tokens(terms, into);
                }
            }
            Self::Pointer(_) => {}
        }
    }

    /// Returns the token of a scalar or an opaque value.
    pub fn token(&self, terms: &mut Terms) -> Term {
        let mut tokens = Tokens::new();
        self.tokens(terms, &mut tokens);
        tokens[0]
    }

    /// Returns the token of a leaf, but with an integer left unwrapped.
    pub fn unwrapped_token(&self, terms: &mut Terms) -> Term {
        match *self {
            Self::Int(term, _) => term,
            _ => self.token(terms),
        }
    }

    /// Returns the token of a leaf of the same type whose unwrapped token is `term`.
    pub fn wrapped_token(&self, terms: &mut Terms, term: Term) -> Term {
        self.with_token(terms, term).token(terms)
    }

    /// Returns a leaf of the same type whose token is `term`.
    pub fn with_token(&self, terms: &mut Terms, term: Term) -> Self {
        match *self {
            Self::Int(_, signed) => Self::Int(term, signed),
            Self::Bool(_) => Self::Bool(terms.le(Term::ONE, term)),
            _ => Self::Opaque(term),
        }
    }

    /// Returns the range of the tokens that a leaf of this type can have.
    pub fn token_range(&self) -> Range {
        match *self {
            Self::Int(_, signed) => Range::of_word(signed),
            Self::Bool(_) => Range::BOOL,
            _ => Range::U32,
        }
    }

    /// Returns one component of a vector. A scalar stands for itself in each.
    pub fn component(&self, at: usize) -> &Self {
        match self {
            Self::List(parts) => &parts[at],
            scalar => scalar,
        }
    }

    pub fn as_cond(&self) -> Cond {
        match *self {
            Self::Bool(cond) => cond,
            _ => unreachable!("naga has validated that this is a bool"),
        }
    }

    /// Returns a value of type `ty` whose leaves are of the right sort, and hold zero or false.
    pub fn blank(ty: &Type) -> Self {
        if !ty.tracked {
            return Self::Opaque(Term::ZERO);
        }
        match ty.scalar() {
            Some(scalar) if scalar.kind == ScalarKind::Bool => Self::Bool(Cond::FALSE),
            Some(scalar) => Self::Int(Term::ZERO, word_sign(scalar) == Some(true)),
            None => Self::List(ty.children().map(|child| Self::blank(child.ty)).collect()),
        }
    }
}
