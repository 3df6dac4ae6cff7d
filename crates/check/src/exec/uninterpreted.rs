//! Values that are not modelled, abstracted by uninterpreted functions.
//!
//! Such a value is a function of which only the range is known. This is sound as long as the
//! arguments settle the real value: the real operation is then one of the functions that the solver
//! considers. A float sum, say, is a function of its operands. A value with no known operands is a
//! function of the ids and the loop iterations, which name one evaluation of one expression.

use super::value::{PART_WORK, Symbolic, Tokens};
use super::{Executor, Unknown};
use crate::term::{Deps, Func, Range, Term};
use crate::types::Type;

/// Longer chains of unmodelled operations are cut, and keep only which ids they depend on.
pub const MAX_OPAQUE_DEPTH: u32 = 48;

/// The name of an uninterpreted function. Two uses of one name must be the same function of their
/// arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// One evaluation of one expression, with a serial number. It shares its function with no
    /// other, since compilers may round two copies of an expression differently.
    Once(u32),
    /// A literal of this type, with these bits.
    Literal(LiteralType, u64),
    /// The zero value of a type.
    Zero(*const Type),
    /// The constructor of a type.
    Compose(*const Type),
    /// The vector of this size whose components are all the argument.
    Splat(u8),
    /// A part of an opaque value.
    Element,
    /// A load from one version of a global.
    Memory {
        global: usize,
        version: u32,
        ty: *const Type,
    },
    /// A load from one version of a texture.
    Texel { global: usize, version: u32 },
    /// One of the two subgroup ids of another invocation, by its position among the ids.
    SubgroupPlace(usize),
    /// A value that the launch leaves open.
    Parameter(Unknown),
}

/// The type of a literal that is not modelled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LiteralType {
    F16,
    F32,
    F64,
    U16,
    I16,
    U64,
    I64,
}

/// The identity of the function that gives one leaf of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionKey {
    origin: Origin,
    /// The number of the leaf, from 1. A function that gives a bare term has 0.
    leaf: usize,
    range: Range,
}

impl<'a> Executor<'a> {
    fn function(&mut self, key: FunctionKey, deps: Deps) -> Func {
        if let Origin::Once(_) = key.origin {
            return self.terms.func(key.range, deps);
        }
        let known = self.functions.entry(key);
        *known.or_insert_with(|| self.terms.func(key.range, deps))
    }

    /// Returns the function of this name that gives one number in `range`.
    pub(super) fn scalar_function(&mut self, origin: Origin, range: Range, deps: Deps) -> Func {
        let leaf = 0;
        self.function(
            FunctionKey {
                origin,
                leaf,
                range,
            },
            deps,
        )
    }

    /// Returns a value of type `ty` that is an uninterpreted function of `args`.
    pub(super) fn uninterpreted(
        &mut self,
        ty: &Type,
        origin: Origin,
        args: &[Term],
        deps: Deps,
    ) -> Symbolic<'a> {
        self.uninterpreted_like(&Symbolic::blank(ty), origin, args, deps)
    }

    /// Does the same as [`Executor::uninterpreted`], for the type of `example`.
    fn uninterpreted_like(
        &mut self,
        example: &Symbolic<'a>,
        origin: Origin,
        args: &[Term],
        deps: Deps,
    ) -> Symbolic<'a> {
        let mut number = 0;
        example.map_leaves(&mut |leaf| {
            number += 1;
            let key = FunctionKey {
                origin,
                leaf: number,
                range: leaf.token_range(),
            };
            let func = self.function(key, deps);
            let token = self.terms.apply(func, args);
            leaf.with_token(self.terms, token)
        })
    }

    /// Returns the result of an operation that is not modelled. Without an `origin`, it is not
    /// known to equal any other result.
    pub(super) fn unmodelled(
        &mut self,
        ty: &Type,
        origin: Option<Origin>,
        operands: &[Symbolic<'a>],
    ) -> Symbolic<'a> {
        let mut args = Tokens::new();
        for operand in operands {
            operand.tokens(self.terms, &mut args);
        }
        self.terms.budget.charge(PART_WORK / 4 * args.len() as u64);
        let is_too_deep = |&arg: &Term| self.terms.depth(arg) > MAX_OPAQUE_DEPTH;
        if args.iter().any(is_too_deep) {
            let mut deps = Deps::NONE;
            for &arg in &args {
                deps |= self.terms.deps(arg);
            }
            return self.arbitrary(ty, deps);
        }
        let origin = origin.unwrap_or_else(|| Origin::Once(self.next_serial()));
        self.uninterpreted(ty, origin, &args, Deps::NONE)
    }

    /// Returns any value of type `ty`, which may differ from iteration to iteration and between the
    /// ids in `deps`.
    pub(super) fn arbitrary(&mut self, ty: &Type, deps: Deps) -> Symbolic<'a> {
        self.arbitrary_like(&Symbolic::blank(ty), deps)
    }

    /// Returns any value of type `ty`, which counts as data and may differ between invocations.
    pub(super) fn arbitrary_data(&mut self, ty: &Type) -> Symbolic<'a> {
        self.arbitrary(ty, Deps::IDS | Deps::DATA)
    }

    /// Returns arbitrary data in place of a value that the kernel computes from others.
    pub(super) fn havoc(&mut self, ty: &Type) -> Symbolic<'a> {
        self.trace.forgets_operands = true;
        self.arbitrary_data(ty)
    }

    /// Does the same as [`Executor::arbitrary`], for the type of `example`.
    pub(super) fn arbitrary_like(&mut self, example: &Symbolic<'a>, deps: Deps) -> Symbolic<'a> {
        let origin = Origin::Once(self.next_serial());
        let args = self.instance(deps);
        self.uninterpreted_like(example, origin, &args, beyond_instance(deps))
    }

    /// Does the same as [`Executor::arbitrary`], for a number in `range`.
    pub(super) fn arbitrary_in(&mut self, range: Range, deps: Deps) -> Term {
        let func = self.terms.func(range, beyond_instance(deps));
        let args = self.instance(deps);
        self.terms.apply(func, &args)
    }

    /// Returns the ids in `deps`, and the iteration of each loop that is under way. Together they
    /// tell one evaluation of an expression from another.
    pub(super) fn instance(&self, deps: Deps) -> Tokens {
        let ids = (0..Deps::ID_COUNT)
            .filter(|&axis| deps.meets(Deps::id(axis)))
            .map(|axis| self.trace.ids.axes[axis]);
        ids.chain(self.iterations.iter().copied()).collect()
    }
}

/// Returns the dependencies that the arguments from [`Executor::instance`] do not bring with them.
fn beyond_instance(deps: Deps) -> Deps {
    deps.without(Deps::IDS | Deps::ITERATIONS)
}
