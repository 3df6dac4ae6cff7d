//! Random formulas over small domains, for the property tests of the terms and the solver.
//!
//! A formula has two meanings. `evaluate` computes it with Rust's own integers, and shares no code
//! with the terms. `build` makes the term or the condition for it. The properties compare the two
//! at every point of the domain.

use super::{Atom, BitOp, Cond, Deps, Func, Model, Range, Term, Terms};
use crate::budget::Budget;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestCaseResult, TestRng, TestRunner};
use std::rc::Rc;

pub const VARIABLE_COUNT: usize = 3;
/// The results of the one uninterpreted function that formulas may call.
const FUNCTION_RANGE: Range = Range::new(0, 3);
/// The budget of one test case. It is small, so that a hard query ends soon.
const WORK: u64 = 20_000_000;

/// A value for each variable.
pub type Point = [i128; VARIABLE_COUNT];

/// An interpretation of the uninterpreted function.
pub type Function<'a> = &'a dyn Fn(i128) -> i128;

/// Tests a property on the same `cases` inputs in every run, and writes no regression file.
#[track_caller]
pub fn check_property<S: Strategy>(
    cases: u32,
    inputs: S,
    property: impl Fn(S::Value) -> TestCaseResult,
) {
    let config = ProptestConfig {
        cases,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    if let Err(failure) = TestRunner::new_with_rng(config, rng).run(&inputs, property) {
        panic!("{failure}");
    }
}

/// The few values at which one variable is enumerated.
#[derive(Clone, Copy, Debug)]
pub struct Domain {
    pub values: Range,
    /// The range that the terms are told of. It contains `values`.
    pub declared: Range,
}

pub type Domains = [Domain; VARIABLE_COUNT];

/// Returns every point of the domains.
pub fn points(domains: &Domains) -> Vec<Point> {
    let mut points = vec![[0; VARIABLE_COUNT]];
    for (variable, domain) in domains.iter().enumerate() {
        for mut point in std::mem::take(&mut points) {
            for value in domain.values.lo..=domain.values.hi {
                point[variable] = value;
                points.push(point);
            }
        }
    }
    points
}

/// The terms of one test case, with its variables and its function.
pub struct Builder {
    pub terms: Terms,
    pub variables: [Term; VARIABLE_COUNT],
    function: Func,
}

impl Builder {
    pub fn new(domains: &Domains) -> Self {
        let mut terms = Terms::new(Rc::new(Budget::new(WORK)));
        let variables = std::array::from_fn(|i| terms.var(domains[i].declared, Deps::id(i)));
        let function = terms.func(FUNCTION_RANGE, Deps::DATA);
        Self {
            terms,
            variables,
            function,
        }
    }

    /// Returns the model in which the variables are at `point` and the function is always zero.
    pub fn model_at(&self, point: Point) -> Model {
        let atom = |variable: Term| -> Atom { self.terms.as_atom(variable).unwrap() };
        Model::new(self.variables.into_iter().map(atom).zip(point))
    }
}

/// A formula whose value is a mathematical integer.
#[derive(Clone, Debug)]
pub enum Integer {
    Constant(i128),
    Variable(usize),
    /// The uninterpreted function, applied to a variable plus an offset.
    Call {
        variable: usize,
        offset: i128,
    },
    /// `a + b * factor`.
    AddScaled(Box<Self>, Box<Self>, i128),
    FloorDiv(Box<Self>, i128),
    Modulo(Box<Self>, i128),
    Min(Box<Self>, Box<Self>),
    Max(Box<Self>, Box<Self>),
    /// The operand as an `i32` if `signed`, and otherwise as a `u32`.
    Wrap {
        operand: Box<Self>,
        signed: bool,
    },
    /// The operand as a `u32`, built by way of [`Terms::reduce`].
    Reduce(Box<Self>),
    /// A product of two `i32`s, or another operation on `u32`s. The result is not wrapped.
    Operation(BitOp, Box<Self>, Box<Self>),
    Select(Box<Boolean>, Box<Self>, Box<Self>),
}

/// A formula that is true or false.
#[derive(Clone, Debug)]
pub enum Boolean {
    AtMost(Integer, Integer),
    Less(Integer, Integer),
    Equal(Integer, Integer),
    InBounds {
        index: Integer,
        length: Integer,
    },
    Not(Box<Self>),
    And(Box<Self>, Box<Self>),
    Or(Box<Self>, Box<Self>),
    Select(Box<Self>, Box<Self>, Box<Self>),
    /// `(shared && a) || (shared && b)`, which the terms factor and random choice seldom draws.
    Factored {
        shared: Box<Self>,
        a: Box<Self>,
        b: Box<Self>,
    },
}

impl Integer {
    pub fn evaluate(&self, point: Point, function: Function) -> i128 {
        let value = |formula: &Self| formula.evaluate(point, function);
        match self {
            Self::Constant(constant) => *constant,
            Self::Variable(variable) => point[*variable],
            Self::Call { variable, offset } => function(point[*variable] + offset),
            Self::AddScaled(a, b, factor) => value(a) + value(b) * factor,
            Self::FloorDiv(a, divisor) => value(a).div_euclid(*divisor),
            Self::Modulo(a, divisor) => value(a).rem_euclid(*divisor),
            Self::Min(a, b) => value(a).min(value(b)),
            Self::Max(a, b) => value(a).max(value(b)),
            Self::Wrap {
                operand,
                signed: true,
            } => i128::from(value(operand) as i32),
            Self::Wrap { operand, .. } | Self::Reduce(operand) => i128::from(value(operand) as u32),
            Self::Operation(op, a, b) => operate(*op, value(a) as u32, value(b) as u32),
            Self::Select(condition, a, _) if condition.evaluate(point, function) => value(a),
            Self::Select(_, _, b) => value(b),
        }
    }

    pub fn build(&self, builder: &mut Builder) -> Term {
        match self {
            Self::Constant(constant) => builder.terms.constant(*constant),
            Self::Variable(variable) => builder.variables[*variable],
            Self::Call { variable, offset } => {
                let argument = builder.terms.offset(builder.variables[*variable], *offset);
                builder.terms.apply(builder.function, &[argument])
            }
            Self::AddScaled(a, b, factor) => {
                a.build_with(b, builder, |terms, a, b| terms.add_scaled(a, b, *factor))
            }
            Self::FloorDiv(a, divisor) => {
                let a = a.build(builder);
                builder.terms.div(a, *divisor)
            }
            Self::Modulo(a, divisor) => {
                let a = a.build(builder);
                builder.terms.rem(a, *divisor)
            }
            Self::Min(a, b) => a.build_with(b, builder, Terms::min),
            Self::Max(a, b) => a.build_with(b, builder, Terms::max),
            Self::Wrap { operand, signed } => {
                let operand = operand.build(builder);
                builder.terms.wrap(operand, *signed)
            }
            Self::Reduce(operand) => {
                let operand = operand.build(builder);
                let reduced = builder.terms.reduce(operand);
                builder.terms.wrap(reduced, false)
            }
            Self::Operation(BitOp::Mul, a, b) => a.build_with(b, builder, |terms, a, b| {
                let a = terms.wrap(a, true);
                let b = terms.wrap(b, true);
                terms.op(BitOp::Mul, a, b)
            }),
            Self::Operation(op, a, _) if op.is_unary() => {
                let a = a.build(builder);
                builder.terms.op(*op, a, Term::ZERO)
            }
            Self::Operation(op, a, b) => {
                a.build_with(b, builder, |terms, a, b| terms.op(*op, a, b))
            }
            Self::Select(condition, a, b) => {
                let condition = condition.build(builder);
                a.build_with(b, builder, |terms, a, b| terms.ite(condition, a, b))
            }
        }
    }

    /// Builds this formula and another, and combines their terms.
    fn build_with<T>(
        &self,
        other: &Self,
        builder: &mut Builder,
        combine: impl FnOnce(&mut Terms, Term, Term) -> T,
    ) -> T {
        let a = self.build(builder);
        let b = other.build(builder);
        combine(&mut builder.terms, a, b)
    }
}

/// Computes an operation as WGSL defines it, but does not wrap a product or a left shift.
fn operate(op: BitOp, a: u32, b: u32) -> i128 {
    match op {
        BitOp::Mul => i128::from(a as i32) * i128::from(b as i32),
        BitOp::Div => a.checked_div(b).unwrap_or(a).into(),
        BitOp::Rem => a.checked_rem(b).unwrap_or(0).into(),
        BitOp::And => (a & b).into(),
        BitOp::Or => (a | b).into(),
        BitOp::Xor => (a ^ b).into(),
        BitOp::Shl => i128::from(a) << (b % 32),
        BitOp::Shr => a.wrapping_shr(b).into(),
        BitOp::ReverseBits => a.reverse_bits().into(),
        BitOp::CountOnes => a.count_ones().into(),
        BitOp::LeadingZeros => a.leading_zeros().into(),
        BitOp::TrailingZeros => a.trailing_zeros().into(),
    }
}

impl Boolean {
    pub fn evaluate(&self, point: Point, function: Function) -> bool {
        let value = |formula: &Integer| formula.evaluate(point, function);
        let holds = |formula: &Self| formula.evaluate(point, function);
        match self {
            Self::AtMost(a, b) => value(a) <= value(b),
            Self::Less(a, b) => value(a) < value(b),
            Self::Equal(a, b) => value(a) == value(b),
            Self::InBounds { index, length } => (0..value(length)).contains(&value(index)),
            Self::Not(a) => !holds(a),
            Self::And(a, b) => holds(a) && holds(b),
            Self::Or(a, b) => holds(a) || holds(b),
            Self::Select(condition, a, _) if holds(condition) => holds(a),
            Self::Select(_, _, b) => holds(b),
            Self::Factored { shared, a, b } => holds(shared) && (holds(a) || holds(b)),
        }
    }

    pub fn build(&self, builder: &mut Builder) -> Cond {
        match self {
            Self::AtMost(a, b) => a.build_with(b, builder, Terms::le),
            Self::Less(a, b) => a.build_with(b, builder, Terms::lt),
            Self::Equal(a, b) => a.build_with(b, builder, Terms::eq),
            Self::InBounds { index, length } => index.build_with(length, builder, Terms::below),
            Self::Not(a) => !a.build(builder),
            Self::And(a, b) => a.build_with(b, builder, Terms::and),
            Self::Or(a, b) => a.build_with(b, builder, Terms::or),
            Self::Select(condition, a, b) => {
                let condition = condition.build(builder);
                a.build_with(b, builder, |terms, a, b| terms.choose(condition, a, b))
            }
            Self::Factored { shared, a, b } => {
                let left = shared.build_with(a, builder, Terms::and);
                let right = shared.build_with(b, builder, Terms::and);
                builder.terms.or(left, right)
            }
        }
    }

    /// Builds this formula and another, and combines their conditions.
    fn build_with(
        &self,
        other: &Self,
        builder: &mut Builder,
        combine: impl FnOnce(&mut Terms, Cond, Cond) -> Cond,
    ) -> Cond {
        let a = self.build(builder);
        let b = other.build(builder);
        combine(&mut builder.terms, a, b)
    }
}
