//! Concrete evaluation of naga's expressions, for one lane.

use super::number::Concrete;
use super::statement::Frame;
use super::{Machine, RunResult, Stop, math};
use crate::types::Type;
use naga::{BinaryOperator, Expression, Handle, MathFunction, RelationalFunction};

type Evaluate<'m, 'a> =
    &'m mut dyn FnMut(&mut Machine<'a>, Handle<Expression>) -> RunResult<Concrete<'a>>;

impl<'a> Machine<'a> {
    pub(super) fn zero(&mut self, ty: &Type) -> RunResult<Concrete<'a>> {
        self.make_value(ty.scalars)?;
        self.spend(ty.scalars * u64::from(ty.depth) / 2)?;
        fn build<'a>(ty: &Type) -> Concrete<'a> {
            match ty.scalar() {
                Some(scalar) => Concrete::from_bits(0, scalar),
                None if ty.scalars == 0 => Concrete::Unknown,
                None => Concrete::list(ty.children().map(|(child, _)| build(child)).collect()),
            }
        }
        Ok(build(ty))
    }

    pub(super) fn constant(&mut self, handle: Handle<Expression>) -> RunResult<Concrete<'a>> {
        if let Some(known) = &self.constants[handle.index()] {
            return Ok(known.clone());
        }
        let (expression, ty) = (
            &self.ir.module.global_expressions[handle],
            &self.ir.constant_types[handle.index()],
        );
        let value = self.pure(expression, ty, &mut Self::constant)?;
        self.constants[handle.index()] = Some(value.clone());
        Ok(value)
    }

    /// The value of an expression that has been emitted, or that needs no emitting.
    pub(super) fn value(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        handle: Handle<Expression>,
    ) -> RunResult<Concrete<'a>> {
        if let Some(known) = &frame.values[lane][handle.index()] {
            return Ok(known.clone());
        }
        let value = self.evaluate(frame, lane, handle)?;
        frame.values[lane][handle.index()] = Some(value.clone());
        Ok(value)
    }

    pub(super) fn evaluate(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        handle: Handle<Expression>,
    ) -> RunResult<Concrete<'a>> {
        let (function, types) = (frame.body.function, frame.body.types);
        let span = function.expressions.get_span(handle);
        match function.expressions[handle] {
            Expression::FunctionArgument(at) => Ok(frame.arguments[lane][at as usize].clone()),
            Expression::GlobalVariable(global) => Ok(self.global_pointer(global.index())),
            Expression::LocalVariable(local) => {
                let variable = &function.local_variables[local];
                let name = variable.name.as_deref().unwrap_or_default();
                Ok(Self::slot_pointer(
                    frame.first_slot + local.index(),
                    name,
                    &self.ir.types[variable.ty.index()],
                ))
            }
            Expression::Access { base, index } => {
                let index = self
                    .value(frame, lane, index)?
                    .as_int()
                    .ok_or(Stop::UNKNOWN)?;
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
                self.array_length(&pointer)
            }
            Expression::Binary { op, left, right } => {
                let (a, b) = (
                    self.value(frame, lane, left)?,
                    self.value(frame, lane, right)?,
                );
                if matches!(op, BinaryOperator::Divide | BinaryOperator::Modulo) {
                    let below = |value: &Concrete, least| {
                        value
                            .parts()
                            .iter()
                            .any(|part| part.as_int().is_some_and(|part| part < least))
                    };
                    self.log.needed_division_guard |= below(&a, 0) || below(&b, 1);
                }
                let shapes = [left, right].map(|operand| &types[operand.index()]);
                let is_product = op == BinaryOperator::Multiply
                    && shapes.iter().all(|ty| ty.scalar().is_none())
                    && !shapes.iter().all(|ty| ty.is_vector());
                Ok(if is_product {
                    self.spend(4 * shapes[0].scalars.max(shapes[1].scalars))?;
                    math::matrix_product(&a, &b, shapes.map(|ty| !ty.is_vector()))
                } else if self.setup.device.has_native_arithmetic {
                    math::native_binary(op, &a, &b)
                } else {
                    a.binary(op, &b)
                })
            }
            Expression::Compose { ref components, .. } if types[handle.index()].is_vector() => {
                let mut scalars = Vec::new();
                for &component in components {
                    let value = self.value(frame, lane, component)?;
                    scalars.extend(
                        (0..types[component.index()].scalars as usize)
                            .map(|at| value.parts().get(at).cloned().unwrap_or_default()),
                    );
                }
                Ok(Concrete::list(scalars))
            }
            ref other => self.pure(other, &types[handle.index()], &mut |machine, operand| {
                machine.value(frame, lane, operand)
            }),
        }
    }

    /// The expressions that need nothing but their operands.
    fn pure(
        &mut self,
        expression: &Expression,
        ty: &Type,
        operand: Evaluate<'_, 'a>,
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
                self.make_value(components.len() as u64)?;
                let parts = components
                    .iter()
                    .map(|&component| operand(self, component))
                    .collect::<RunResult<Vec<_>>>()?;
                Concrete::list(if ty.is_vector() {
                    parts.iter().flat_map(Concrete::parts).cloned().collect()
                } else {
                    parts
                })
            }
            Expression::Swizzle {
                size,
                vector,
                pattern,
            } => {
                let vector = operand(self, vector)?;
                Concrete::list(
                    pattern[..size as usize]
                        .iter()
                        .map(|&at| vector.parts().get(at as usize).cloned().unwrap_or_default())
                        .collect(),
                )
            }
            Expression::Unary { op, expr } => operand(self, expr)?.unary(op),
            Expression::Select {
                condition,
                accept,
                reject,
            } => Concrete::zip(
                &[
                    &operand(self, condition)?,
                    &operand(self, accept)?,
                    &operand(self, reject)?,
                ],
                &mut |scalars| match *scalars[0] {
                    Concrete::Bool(chosen) => scalars[if chosen { 1 } else { 2 }].clone(),
                    _ => Concrete::Unknown,
                },
            ),
            Expression::Relational {
                fun: fun @ (RelationalFunction::All | RelationalFunction::Any),
                argument,
            } => {
                let op = if fun == RelationalFunction::All {
                    BinaryOperator::And
                } else {
                    BinaryOperator::InclusiveOr
                };
                operand(self, argument)?
                    .parts()
                    .iter()
                    .cloned()
                    .reduce(|a, b| a.binary(op, &b))
                    .unwrap_or_default()
            }
            Expression::Math {
                fun,
                arg,
                arg1,
                arg2,
                arg3,
            } => {
                let args = [Some(arg), arg1, arg2, arg3]
                    .into_iter()
                    .flatten()
                    .map(|arg| operand(self, arg))
                    .collect::<RunResult<Vec<_>>>()?;
                let args = Vec::from_iter(&args);
                self.spend(4)?;
                if fun == MathFunction::Clamp && self.setup.device.has_native_arithmetic {
                    math::native_clamp(&args)
                } else {
                    math::call(fun, &args)
                }
            }
            Expression::As { expr, target } => operand(self, expr)?.convert(target),
            Expression::Bitcast { expr, .. } => {
                operand(self, expr)?.bitcast(ty.child(0).0.scalar().ok_or(Stop::UNKNOWN)?)
            }
            _ => Concrete::Unknown,
        })
    }
}
