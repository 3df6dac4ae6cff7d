//! Follows the `f32` values that no device can round, such as a resolution that the launch gives,
//! or `f32(id.x) + 0.5`.
//!
//! Such a value is a whole number of units, and the unit is a power of two. It stays opaque in the
//! state. A table beside the state says what its token stands for, and is consulted where a float
//! is compared or becomes an integer.
//!
//! # Soundness
//!
//! WGSL's sums and products are correctly rounded, so they are exact wherever the result is an
//! `f32`. A compiler may regroup or fuse them, so each value carries a bound on every partial result
//! in any grouping, and is followed only while that bound fits 24 bits. Division is never followed,
//! since it may be off by more than two units in the last place.

use super::value::Symbolic;
use super::{Executor, Frame};
use crate::term::{BitOp, Range, Term};
use crate::types::{Type, word_sign};
use naga::{BinaryOperator as Binary, Expression, Handle, Literal, MathFunction as Math, Scalar};
use smallvec::{SmallVec, smallvec};

/// An `f32` holds every whole number up to this magnitude.
const MAX_EXACT: i128 = 1 << f32::MANTISSA_DIGITS;
/// The smallest unit is 2 to the minus this, which is far from where devices flush to zero.
const MAX_SHIFT: u32 = 40;

/// The float `units / 2^shift`.
#[derive(Clone, Copy)]
pub struct Fixed {
    units: Term,
    shift: u32,
    /// A bound, in units, on every partial result.
    bound: i128,
}

/// What is known of each component of a scalar or a vector.
pub type Floats = SmallVec<[Option<Fixed>; 4]>;

fn is_f32(ty: &Type) -> bool {
    (ty.is_vector() || ty.scalar().is_some()) && ty.child(0).ty.scalar() == Some(Scalar::F32)
}

/// Returns one component. A scalar stands for itself in each.
fn component(floats: &Floats, at: usize) -> Option<Fixed> {
    floats[at.min(floats.len() - 1)]
}

impl<'a> Executor<'a> {
    /// Notes what is exact of `value`, which is that of `handle`. Returns `value`, or a better one
    /// if it comes from exact floats.
    pub(super) fn follow_floats(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
        value: Symbolic<'a>,
    ) -> Symbolic<'a> {
        let ty = &frame.body.types[handle.index()];
        if is_f32(ty) {
            if let Some(floats) = self.float_result(frame, handle) {
                self.note_floats(&value, floats);
            }
            return value;
        }
        if !ty.tracked {
            return value;
        }
        let mut at = 0;
        value.map_leaves(&mut |leaf| {
            at += 1;
            self.exact_component(frame, handle, at - 1)
                .unwrap_or_else(|| leaf.clone())
        })
    }

    fn note_floats(&mut self, value: &Symbolic, floats: Floats) {
        if let &Symbolic::Opaque(token) = value
            && floats.iter().any(Option::is_some)
            && self.terms.budget.hold(2 * size_of::<Floats>())
        {
            self.floats.insert(token, floats);
        }
    }

    /// Notes the floats that the launch gives, of a `value` of type `ty` that lies at `offset`.
    pub(super) fn note_given_floats(
        &mut self,
        global: usize,
        ty: &Type,
        offset: Term,
        value: &Symbolic,
    ) {
        if is_f32(ty)
            && let Some(offset) = self.terms.as_constant(offset)
        {
            let components = (0..ty.scalars).map(|at| {
                let offset = u64::try_from(offset).ok()? + at * u64::from(Scalar::F32.width);
                let bits = *self.inputs.words.get(&(global, offset))?;
                self.fixed_constant(f32::from_bits(bits))
            });
            let floats = components.collect();
            self.note_floats(value, floats);
        }
    }

    /// Notes that `part` is a component of the vector whose token is `whole`.
    pub(super) fn note_float_component(&mut self, whole: Term, index: Term, part: &Symbolic) {
        if let Some(floats) = self.floats.get(&whole)
            && let Some(at) = self.terms.as_constant(index)
            && let Some(&fixed) = floats.get(at as usize)
        {
            self.note_floats(part, smallvec![fixed]);
        }
    }

    fn fixed_constant(&mut self, value: f32) -> Option<Fixed> {
        let scaled = |shift| f64::from(value) * f64::from(shift).exp2();
        let shift = (0..=MAX_SHIFT).find(|&shift| scaled(shift).fract() == 0.0)?;
        let units = scaled(shift) as i128;
        (value.abs() <= u32::MAX as f32).then(|| Fixed {
            units: self.terms.constant(units),
            shift,
            bound: units.abs(),
        })
    }

    fn floats_of(&mut self, frame: &mut Frame<'a>, handle: Handle<Expression>) -> Option<Floats> {
        let ty = &frame.body.types[handle.index()];
        let (true, Symbolic::Opaque(token)) = (is_f32(ty), self.value(frame, handle)) else {
            return None;
        };
        let unknown = || smallvec![None; ty.scalars as usize];
        Some(self.floats.get(&token).cloned().unwrap_or_else(unknown))
    }

    /// Returns what is exact of an expression of the module's constants.
    fn constant_floats(&mut self, handle: Handle<Expression>) -> Option<Floats> {
        let expression = &self.ir.module.global_expressions[handle];
        let ty = &self.ir.constant_types[handle.index()];
        self.constructed_floats(expression, ty, &mut Self::constant_floats)
    }

    fn constructed_floats(
        &mut self,
        expression: &Expression,
        ty: &Type,
        part: &mut dyn FnMut(&mut Self, Handle<Expression>) -> Option<Floats>,
    ) -> Option<Floats> {
        let count = ty.scalars as usize;
        match *expression {
            Expression::Literal(Literal::F32(value)) => Some(smallvec![self.fixed_constant(value)]),
            Expression::ZeroValue(_) => Some(smallvec![self.fixed_constant(0.0); count]),
            Expression::Constant(constant) => {
                self.constant_floats(self.ir.module.constants[constant].init)
            }
            Expression::Splat { value, .. } => Some(smallvec![part(self, value)?[0]; count]),
            Expression::Compose { ref components, .. } => {
                let mut floats = Floats::new();
                for &component in components {
                    floats.extend(part(self, component)?);
                }
                Some(floats)
            }
            _ => None,
        }
    }

    /// Returns what is exact of an expression whose type is `f32` or a vector of it.
    fn float_result(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
    ) -> Option<Floats> {
        let ty = &frame.body.types[handle.index()];
        let components = 0..ty.scalars as usize;
        match frame.body.function.expressions[handle] {
            Expression::Swizzle {
                vector, pattern, ..
            } => {
                let floats = self.floats_of(frame, vector)?;
                Some(components.map(|at| floats[pattern[at] as usize]).collect())
            }
            Expression::As { expr, .. } => {
                let operand = self.value(frame, expr);
                Some(
                    components
                        .map(|at| self.fixed_of_integer(operand.component(at)))
                        .collect(),
                )
            }
            Expression::Binary { op, left, right } => {
                let left = self.floats_of(frame, left)?;
                let right = self.floats_of(frame, right)?;
                let result =
                    |at| self.fixed_binary(op, component(&left, at)?, component(&right, at)?);
                Some(components.map(result).collect())
            }
            Expression::Math {
                fun,
                arg,
                arg1,
                arg2,
                ..
            } => {
                let mut operands = Vec::new();
                for operand in [Some(arg), arg1, arg2].into_iter().flatten() {
                    operands.push(self.floats_of(frame, operand)?);
                }
                let result = |at| {
                    let scalars: Option<Vec<_>> = operands
                        .iter()
                        .map(|floats| component(floats, at))
                        .collect();
                    self.fixed_math(fun, &scalars?)
                };
                Some(components.map(result).collect())
            }
            ref other => {
                self.constructed_floats(other, ty, &mut |this, part| this.floats_of(frame, part))
            }
        }
    }

    fn fixed_of_integer(&mut self, integer: &Symbolic) -> Option<Fixed> {
        let &Symbolic::Int(term, signed) = integer else {
            return None;
        };
        let units = self.terms.wrap(term, signed);
        let Range { lo, hi } = self.terms.range(units);
        let bound = hi.max(-lo);
        (bound <= MAX_EXACT).then_some(Fixed {
            units,
            shift: 0,
            bound,
        })
    }

    /// Returns both values in the smaller of their units.
    fn aligned(&mut self, a: Fixed, b: Fixed) -> [Fixed; 2] {
        let shift = a.shift.max(b.shift);
        [a, b].map(|fixed| {
            let factor = 1 << (shift - fixed.shift);
            Fixed {
                units: self.terms.scale(fixed.units, factor),
                shift,
                bound: fixed.bound * factor,
            }
        })
    }

    fn fixed_binary(&mut self, op: Binary, a: Fixed, b: Fixed) -> Option<Fixed> {
        let result = match op {
            Binary::Add | Binary::Subtract => {
                let [a, b] = self.aligned(a, b);
                let sign = if op == Binary::Add { 1 } else { -1 };
                Fixed {
                    units: self.terms.add_scaled(a.units, b.units, sign),
                    shift: a.shift,
                    bound: a.bound + b.bound,
                }
            }
            Binary::Multiply if a.bound.max(b.bound) <= MAX_EXACT => Fixed {
                units: self.terms.op(BitOp::Mul, a.units, b.units),
                shift: a.shift + b.shift,
                bound: a.bound.max(1) * b.bound.max(1),
            },
            _ => return None,
        };
        (result.bound <= MAX_EXACT && result.shift <= MAX_SHIFT).then_some(result)
    }

    fn fixed_math(&mut self, fun: Math, operands: &[Fixed]) -> Option<Fixed> {
        match (fun, operands) {
            (Math::Floor | Math::Ceil, &[value]) => {
                let unit = 1 << value.shift;
                let raised = if fun == Math::Ceil { unit - 1 } else { 0 };
                let units = self.terms.offset(value.units, raised);
                Some(Fixed {
                    units: self.terms.div(units, unit),
                    shift: 0,
                    bound: value.bound / unit + 1,
                })
            }
            (Math::Abs, &[value]) => Some(Fixed {
                units: self.magnitude(value.units),
                ..value
            }),
            (Math::Min | Math::Max, &[a, b]) => {
                let [a, b] = self.aligned(a, b);
                let units = match fun {
                    Math::Min => self.terms.min(a.units, b.units),
                    _ => self.terms.max(a.units, b.units),
                };
                let bound = a.bound.max(b.bound);
                Some(Fixed { units, bound, ..a })
            }
            (Math::Clamp, &[value, low, high]) => {
                // Back ends differ where the bounds cross.
                let [low, high] = self.aligned(low, high);
                (self.terms.range(low.units).hi <= self.terms.range(high.units).lo).then_some(())?;
                let raised = self.fixed_math(Math::Max, &[value, low])?;
                self.fixed_math(Math::Min, &[raised, high])
            }
            _ => None,
        }
    }

    /// Returns one component of a conversion or a comparison, if its floats are exact.
    fn exact_component(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
        at: usize,
    ) -> Option<Symbolic<'a>> {
        match frame.body.function.expressions[handle] {
            Expression::As { expr, target } => {
                let fixed = component(&self.floats_of(frame, expr)?, at)?;
                self.truncated(fixed, word_sign(target)?)
            }
            Expression::Binary { op, left, right } => {
                let left = component(&self.floats_of(frame, left)?, at)?;
                let right = component(&self.floats_of(frame, right)?, at)?;
                let [left, right] = self.aligned(left, right);
                self.compare_numbers(op, left.units, right.units)
                    .map(Symbolic::Bool)
            }
            _ => None,
        }
    }

    /// Converts to an integer, unless the result may lie outside its type.
    fn truncated(&mut self, value: Fixed, signed: bool) -> Option<Symbolic<'a>> {
        let is_negative = self.terms.lt(value.units, Term::ZERO);
        let magnitude = self.magnitude(value.units);
        let whole = self.terms.div(magnitude, 1 << value.shift);
        let result = self.subtract_from_if(is_negative, 0, whole);
        let fits = self.terms.range(result).within(Range::of_word(signed));
        fits.then_some(Symbolic::Int(result, signed))
    }
}
