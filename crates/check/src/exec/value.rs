//! Symbolic values of WGSL's types.

use super::memory::Pointer;
use super::{Executor, Unknown};
use crate::term::{Cond, Deps, Func, Range, Subst, Term, Terms};
use crate::types::{Type, word_sign};
use naga::ScalarKind;
use smallvec::SmallVec;
use std::rc::Rc;

/// Longer chains of unmodelled operations are cut, and keep only which ids they depend on.
const MAX_OPAQUE_DEPTH: u32 = 48;
/// The work of copying one part of a composite. It bounds the memory that composites take, too.
const PART_WORK: u64 = 100;

#[derive(Clone)]
pub enum Symbolic<'a> {
    /// A 32-bit word, signed or not, that is congruent to the term modulo 2^32. Wrapping is put off
    /// until a comparison, division or index needs it.
    Int(Term, bool),
    Bool(Cond),
    /// Floats, wide integers and large composites. Equal terms stand for equal values.
    Opaque(Term),
    /// A composite whose type is `tracked`.
    List(Rc<[Symbolic<'a>]>),
    Pointer(Rc<Pointer<'a>>),
}

/// Names an unknown function. Two uses of one name must be the same function of their arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// One evaluation of one expression: compilers may round two copies of it differently.
    Once(u32),
    Literal(u8, u64),
    Zero(*const Type),
    Compose(*const Type),
    Splat(u8),
    Element,
    Memory {
        global: usize,
        version: u32,
        ty: *const Type,
    },
    Parameter(Unknown),
}

pub type Tokens = SmallVec<[Term; 8]>;

impl<'a> Symbolic<'a> {
    pub fn list(parts: Vec<Self>) -> Self {
        Self::List(parts.into())
    }

    pub fn leaves(&self, into: &mut Vec<Self>) {
        match self {
            Self::List(parts) => parts.iter().for_each(|part| part.leaves(into)),
            leaf => into.push(leaf.clone()),
        }
    }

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

    /// Terms that settle the value.
    pub fn tokens(&self, terms: &mut Terms, into: &mut Tokens) {
        match *self {
            Self::Int(term, signed) => into.push(terms.wrap(term, signed)),
            Self::Bool(cond) => into.push(terms.indicator(cond)),
            Self::Opaque(term) => into.push(term),
            Self::List(ref parts) => parts.iter().for_each(|part| part.tokens(terms, into)),
            Self::Pointer(_) => {}
        }
    }

    /// The token of a scalar or an opaque value.
    pub fn token(&self, terms: &mut Terms) -> Term {
        let mut tokens = Tokens::new();
        self.tokens(terms, &mut tokens);
        tokens[0]
    }

    /// A leaf of the same type whose token is `term`.
    pub fn with_token(&self, terms: &mut Terms, term: Term) -> Self {
        match *self {
            Self::Int(_, signed) => Self::Int(term, signed),
            Self::Bool(_) => Self::Bool(terms.le(Term::ONE, term)),
            _ => Self::Opaque(term),
        }
    }

    /// The tokens that a leaf of this type can have.
    pub fn token_range(&self) -> Range {
        match *self {
            Self::Int(_, signed) => Range::of_word(signed),
            Self::Bool(_) => Range::BOOL,
            _ => Range::U32,
        }
    }

    /// One component of a vector; a scalar stands for itself in each.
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

    /// A value of type `ty` whose leaves are placeholders of the right sort.
    fn blank(ty: &Type) -> Self {
        match ty.scalar() {
            _ if !ty.tracked => Self::Opaque(Term::ZERO),
            Some(scalar) if scalar.kind == ScalarKind::Bool => Self::Bool(Cond::FALSE),
            Some(scalar) => Self::Int(Term::ZERO, word_sign(scalar) == Some(true)),
            None => Self::List(ty.children().map(|(child, _)| Self::blank(child)).collect()),
        }
    }
}

impl<'a> Executor<'a> {
    pub(super) fn function(
        &mut self,
        origin: Origin,
        leaf: usize,
        range: Range,
        deps: Deps,
    ) -> Func {
        match origin {
            Origin::Once(_) => self.terms.func(range, deps),
            _ => *self
                .functions
                .entry((origin, leaf, range))
                .or_insert_with(|| self.terms.func(range, deps)),
        }
    }

    pub(super) fn zero(&mut self, ty: &Type) -> Symbolic<'a> {
        match ty.scalar() {
            _ if !ty.tracked => self.derive(ty, Origin::Zero(ty), &[], Deps::NONE),
            Some(_) => {
                self.terms.budget.charge(PART_WORK);
                Symbolic::blank(ty)
            }
            None => Symbolic::List(ty.children().map(|(child, _)| self.zero(child)).collect()),
        }
    }

    /// A value of type `ty` that is an unknown function of `args`.
    pub(super) fn derive(
        &mut self,
        ty: &Type,
        origin: Origin,
        args: &[Term],
        deps: Deps,
    ) -> Symbolic<'a> {
        self.derive_like(&Symbolic::blank(ty), origin, args, deps)
    }

    pub(super) fn derive_like(
        &mut self,
        model: &Symbolic<'a>,
        origin: Origin,
        args: &[Term],
        deps: Deps,
    ) -> Symbolic<'a> {
        let mut number = 0;
        model.map_leaves(&mut |leaf| {
            number += 1;
            let func = self.function(origin, number, leaf.token_range(), deps);
            let token = self.terms.apply(func, args);
            leaf.with_token(self.terms, token)
        })
    }

    /// The result of an operation that is not modelled.
    pub(super) fn unmodelled(
        &mut self,
        ty: &Type,
        origin: Option<Origin>,
        operands: &[Symbolic<'a>],
    ) -> Symbolic<'a> {
        let mut args = Tokens::new();
        operands
            .iter()
            .for_each(|operand| operand.tokens(self.terms, &mut args));
        self.terms.budget.charge(PART_WORK / 4 * args.len() as u64);
        if args
            .iter()
            .any(|&arg| self.terms.depth(arg) > MAX_OPAQUE_DEPTH)
        {
            let deps = args
                .iter()
                .fold(Deps::NONE, |deps, &arg| deps | self.terms.deps(arg));
            return self.arbitrary(ty, deps);
        }
        let origin = origin.unwrap_or_else(|| Origin::Once(self.next_serial()));
        self.derive(ty, origin, &args, Deps::NONE)
    }

    /// Any value of type `ty`, which differs from iteration to iteration and between the ids in `deps`.
    pub(super) fn arbitrary(&mut self, ty: &Type, deps: Deps) -> Symbolic<'a> {
        self.arbitrary_like(&Symbolic::blank(ty), deps)
    }

    /// Any value of type `ty`, in place of one that the kernel computes from others.
    pub(super) fn havoc(&mut self, ty: &Type) -> Symbolic<'a> {
        self.trace.forgets_operands = true;
        self.arbitrary(ty, Deps::IDS | Deps::DATA)
    }

    pub(super) fn arbitrary_like(&mut self, model: &Symbolic<'a>, deps: Deps) -> Symbolic<'a> {
        let (origin, args) = (Origin::Once(self.next_serial()), self.instance(deps));
        self.derive_like(
            model,
            origin,
            &args,
            deps.without(Deps::IDS | Deps::ITERATIONS),
        )
    }

    /// Any number in `range`, as [`Executor::arbitrary`].
    pub(super) fn arbitrary_in(&mut self, range: Range, deps: Deps) -> Term {
        let func = self
            .terms
            .func(range, deps.without(Deps::IDS | Deps::ITERATIONS));
        let args = self.instance(deps);
        self.terms.apply(func, &args)
    }

    /// The ids in `deps`, and the iteration of each loop that is under way.
    pub(super) fn instance(&self, deps: Deps) -> Tokens {
        let ids = (0..Deps::ID_COUNT)
            .filter(|&axis| deps.meets(Deps::id(axis)))
            .map(|axis| self.trace.ids.axes[axis]);
        ids.chain(self.iterations.iter().copied()).collect()
    }

    pub(super) fn select(
        &mut self,
        cond: Cond,
        a: &Symbolic<'a>,
        b: &Symbolic<'a>,
    ) -> Symbolic<'a> {
        match (a, b) {
            (&Symbolic::Int(x, _), &Symbolic::Int(y, _))
            | (&Symbolic::Opaque(x), &Symbolic::Opaque(y))
                if x == y =>
            {
                a.clone()
            }
            (&Symbolic::Int(x, signed), &Symbolic::Int(y, _)) => {
                // Unwrapped arms are congruent too, but would pile up from one choice to the next.
                let [x, y] = [x, y].map(|arm| {
                    if self.terms.range(arm).width() > 1 << 36 {
                        self.terms.wrap(arm, signed)
                    } else {
                        arm
                    }
                });
                Symbolic::Int(self.terms.ite(cond, x, y), signed)
            }
            (&Symbolic::Bool(x), &Symbolic::Bool(y)) => {
                Symbolic::Bool(self.terms.choose(cond, x, y))
            }
            (&Symbolic::Opaque(x), &Symbolic::Opaque(y))
                if self.terms.depth(x).max(self.terms.depth(y)) > MAX_OPAQUE_DEPTH =>
            {
                self.arbitrary_like(
                    a,
                    self.terms.deps(x) | self.terms.deps(y) | self.terms.cond_deps(cond),
                )
            }
            (&Symbolic::Opaque(x), &Symbolic::Opaque(y)) => {
                Symbolic::Opaque(self.terms.ite(cond, x, y))
            }
            (Symbolic::List(x), Symbolic::List(y)) if Rc::ptr_eq(x, y) => a.clone(),
            (Symbolic::List(x), Symbolic::List(y)) => {
                self.terms.budget.charge(PART_WORK * x.len() as u64);
                Symbolic::List(
                    x.iter()
                        .zip(y.iter())
                        .map(|(x, y)| self.select(cond, x, y))
                        .collect(),
                )
            }
            _ => unreachable!("values of one type have one shape"),
        }
    }

    /// The part of `whole` at `index`, which is taken to be in range.
    pub(super) fn element(&mut self, whole: &Symbolic<'a>, index: Term, ty: &Type) -> Symbolic<'a> {
        let Symbolic::List(parts) = whole else {
            return self.unmodelled(
                ty,
                Some(Origin::Element),
                &[whole.clone(), Symbolic::Opaque(index)],
            );
        };
        let range = self.terms.range(index);
        let last = parts.len() as i128 - 1;
        let (lo, hi) = (range.lo.clamp(0, last), range.hi.clamp(0, last));
        (lo..hi)
            .rev()
            .fold(parts[hi as usize].clone(), |later, at| {
                let bound = self.terms.constant(at);
                let here = self.terms.le(index, bound);
                self.select(here, &parts[at as usize], &later)
            })
    }

    /// `whole` with `new` stored at `path`.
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
            return self.unmodelled(&crate::types::OPAQUE, None, &operands);
        };
        self.terms.budget.charge(PART_WORK * parts.len() as u64);
        let update = |(at, old): (usize, &Symbolic<'a>)| {
            let at = self.terms.constant(at as i128);
            match self.terms.eq(index, at) {
                Cond::FALSE => old.clone(),
                here => {
                    let updated = self.with_element(old, rest, new);
                    self.select(here, &updated, old)
                }
            }
        };
        Symbolic::List(parts.iter().enumerate().map(update).collect())
    }
}
