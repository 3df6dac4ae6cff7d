//! Evaluates naga's expressions, for one lane.
//!
//! An expression is evaluated where naga emits it, so a load sees memory as it is at that
//! statement. An expression that is not modelled, such as a cooperative matrix, is unknown, and so
//! cannot lead to a fault.

use super::pointer::Base;
use super::statement::Frame;
use super::value::Concrete;
use super::{Machine, RunResult, Stop, math};
use crate::texel::TexelCode;
use crate::types::Type;
use naga::{BinaryOperator, Expression, Handle, MathFunction, RelationalFunction};
use smallvec::SmallVec;

/// The steps that a built-in function takes, and a matrix product for each scalar of its larger
/// operand.
const MATH_STEPS: u64 = 4;

/// A function that gives the value of an operand, from a frame or from the module's constants.
type Operands<'f, 'a> =
    &'f mut dyn FnMut(&mut Machine<'a>, Handle<Expression>) -> RunResult<Concrete<'a>>;

impl<'a> Machine<'a> {
    /// Returns the zero value of a type, and pays for it.
    pub fn zero(&mut self, ty: &Type) -> RunResult<Concrete<'a>> {
        self.pay_for_value(ty.scalars)?;
        self.spend(ty.scalars * u64::from(ty.depth) / 2)?;
        Ok(Concrete::zero(ty))
    }

    /// Returns the value of one of the module's global expressions.
    pub fn constant(&mut self, handle: Handle<Expression>) -> RunResult<Concrete<'a>> {
        if let Some(known) = &self.constants[handle.index()] {
            return Ok(known.clone());
        }
        let expression = &self.ir.module.global_expressions[handle];
        let ty = &self.ir.constant_types[handle.index()];
        let value = self.evaluate_pure(expression, ty, &mut Self::constant)?;
        self.constants[handle.index()] = Some(value.clone());
        Ok(value)
    }

    /// Returns the value of an expression that has been emitted, or that needs no emitting.
    pub fn value(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        handle: Handle<Expression>,
    ) -> RunResult<Concrete<'a>> {
        if let Some(known) = &frame.values[lane][handle.index()] {
            return Ok(known.clone());
        }
        let value = self.evaluate(frame, lane, handle)?;
        frame.set(lane, handle, value.clone());
        Ok(value)
    }

    /// Returns the value of an integer expression. It stops the run if that is unknown.
    pub fn known_integer(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        handle: Handle<Expression>,
    ) -> RunResult<i128> {
        let value = self.value(frame, lane, handle)?;
        value.as_int().ok_or(Stop::UNKNOWN)
    }

    /// Evaluates an expression afresh, from the values of its operands.
    pub fn evaluate(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        handle: Handle<Expression>,
    ) -> RunResult<Concrete<'a>> {
        let function = frame.body.function;
        let ty = &frame.body.types[handle.index()];
        let span = function.expressions.get_span(handle);
        match function.expressions[handle] {
            Expression::FunctionArgument(index) => {
                Ok(frame.arguments[lane][index as usize].clone())
            }
            Expression::GlobalVariable(global) => Ok(self.global_pointer(global.index())),
            Expression::LocalVariable(local) => {
                let variable = &function.local_variables[local];
                let slot = Base::Slot(frame.first_slot + local.index());
                let name = variable.name.as_deref().unwrap_or_default();
                let ty = &self.ir.types[variable.ty.index()];
                Ok(Concrete::pointer_to(slot, name, ty))
            }
            Expression::Access { base, index } => {
                let index = self.known_integer(frame, lane, index)?;
                self.access(frame, lane, base, index as i64, span)
            }
            Expression::AccessIndex { base, index } => {
                self.access(frame, lane, base, index.into(), span)
            }
            Expression::Load { pointer } => {
                let pointer = self.value(frame, lane, pointer)?;
                self.load(&pointer, lane, span)
            }
            Expression::CooperativeLoad { data, .. } => {
                for element in self.share_of_matrix(frame, lane, data, handle)? {
                    self.load(&element, lane, span)?;
                }
                Ok(Concrete::Unknown)
            }
            Expression::ArrayLength(pointer) => {
                let pointer = self.value(frame, lane, pointer)?;
                self.array_length(&pointer, lane)
            }
            ref load @ Expression::ImageLoad { .. } => {
                self.load_texel(frame, lane, TexelCode::of_load(load, span), ty)
            }
            Expression::ImageQuery { image, query } => {
                self.query_texture(frame, lane, image, query, span)
            }
            Expression::ImageSample {
                image,
                sampler,
                gather,
                depth_ref,
                ..
            } => {
                let is_plain = gather.is_none() && depth_ref.is_none();
                self.sample_texture(frame, lane, [image, sampler], is_plain, ty)
            }
            // The scene is empty, so no ray hits anything.
            Expression::RayQueryGetIntersection { .. } => self.zero(ty),
            Expression::Binary { op, left, right } => self.binary(frame, lane, op, left, right),
            Expression::Compose { ref components, .. } if ty.is_vector() => {
                self.compose_vector(frame, lane, components)
            }
            ref other => self.evaluate_pure(other, ty, &mut |machine, operand| {
                machine.value(frame, lane, operand)
            }),
        }
    }

    fn binary(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        op: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> RunResult<Concrete<'a>> {
        let a = self.value(frame, lane, left)?;
        let b = self.value(frame, lane, right)?;
        if matches!(op, BinaryOperator::Divide | BinaryOperator::Modulo) {
            self.log.needed_division_guard |= has_integer_below(&a, 0) || has_integer_below(&b, 1);
        }

        let a_type = &frame.body.types[left.index()];
        let b_type = &frame.body.types[right.index()];
        let is_matrix_product = op == BinaryOperator::Multiply
            && a_type.scalar().is_none()
            && b_type.scalar().is_none()
            && !(a_type.is_vector() && b_type.is_vector());
        if is_matrix_product {
            self.spend(MATH_STEPS * a_type.scalars.max(b_type.scalars))?;
            return Ok(if a_type.is_vector() {
                math::vector_times_matrix(&a, &b)
            } else if b_type.is_vector() {
                math::matrix_times_vector(&a, &b)
            } else {
                math::matrix_times_matrix(&a, &b)
            });
        }
        if self.setup.device.has_native_arithmetic {
            return Ok(math::native_binary(op, &a, &b));
        }
        Ok(a.binary(op, &b))
    }

    /// Joins scalars and shorter vectors. It goes by their types, so that an unknown vector
    /// becomes the right number of unknown components.
    fn compose_vector(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        components: &[Handle<Expression>],
    ) -> RunResult<Concrete<'a>> {
        let mut scalars = Vec::new();
        for &component in components {
            let value = self.value(frame, lane, component)?;
            for index in 0..frame.body.types[component.index()].scalars {
                scalars.push(value.part(index as usize).clone());
            }
        }
        Ok(Concrete::list(scalars))
    }

    /// Evaluates an expression of type `ty` that needs nothing but its operands.
    fn evaluate_pure(
        &mut self,
        expression: &Expression,
        ty: &Type,
        operand: Operands<'_, 'a>,
    ) -> RunResult<Concrete<'a>> {
        Ok(match *expression {
            Expression::Literal(literal) => Concrete::literal(literal),
            Expression::Constant(constant) => {
                self.constant(self.ir.module.constants[constant].init)?
            }
            Expression::ZeroValue(_) => self.zero(ty)?,
            Expression::Splat { size, value } => {
                Concrete::list(vec![operand(self, value)?; size as usize])
            }
            Expression::Compose { ref components, .. } => {
                self.pay_for_value(components.len() as u64)?;
                let mut parts = Vec::with_capacity(components.len());
                for &component in components {
                    parts.push(operand(self, component)?);
                }
                if ty.is_vector() {
                    parts = parts.iter().flat_map(Concrete::parts).cloned().collect();
                }
                Concrete::list(parts)
            }
            Expression::Swizzle {
                size,
                vector,
                pattern,
            } => {
                let vector = operand(self, vector)?;
                let components = pattern[..size as usize]
                    .iter()
                    .map(|&component| vector.part(component as usize).clone());
                Concrete::list(components.collect())
            }
            Expression::Unary { op, expr } => operand(self, expr)?.unary(op),
            Expression::Select {
                condition,
                accept,
                reject,
            } => {
                let condition = operand(self, condition)?;
                let accept = operand(self, accept)?;
                let reject = operand(self, reject)?;
                condition.select(&accept, &reject)
            }
            Expression::Relational {
                fun: RelationalFunction::All,
                argument,
            } => operand(self, argument)?.reduce(BinaryOperator::And),
            Expression::Relational {
                fun: RelationalFunction::Any,
                argument,
            } => operand(self, argument)?.reduce(BinaryOperator::InclusiveOr),
            Expression::Math {
                fun,
                arg,
                arg1,
                arg2,
                arg3,
            } => {
                let mut arguments = SmallVec::<[Concrete; 4]>::new();
                for argument in [Some(arg), arg1, arg2, arg3].into_iter().flatten() {
                    arguments.push(operand(self, argument)?);
                }
                self.call_built_in(fun, &arguments)?
            }
            Expression::As { expr, target } => operand(self, expr)?.convert(target),
            Expression::Bitcast { expr, .. } => {
                let value = operand(self, expr)?;
                let component = ty.child(0).ty;
                value.bitcast(component.scalar().ok_or(Stop::UNKNOWN)?)
            }
            _ => Concrete::Unknown,
        })
    }

    fn call_built_in(
        &mut self,
        function: MathFunction,
        arguments: &[Concrete<'a>],
    ) -> RunResult<Concrete<'a>> {
        self.spend(MATH_STEPS)?;
        if self.setup.device.has_native_arithmetic
            && function == MathFunction::Clamp
            && let [value, low, high] = arguments
        {
            return Ok(math::native_clamp(value, low, high));
        }
        Ok(math::call(function, &Vec::from_iter(arguments)))
    }
}

/// Returns whether a scalar, or any component of a vector, is a known integer below `least`.
fn has_integer_below(value: &Concrete, least: i128) -> bool {
    let mut integers = value.parts().iter().filter_map(Concrete::as_int);
    integers.any(|integer| integer < least)
}
