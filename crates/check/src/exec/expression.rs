//! Symbolic evaluation of naga's expressions.

use super::value::{Origin, Symbolic};
use super::{AccessKind, Executor, Frame, State};
use crate::term::{Cond, Deps, Range, Term};
use crate::types::{Type, word_sign};
use naga::{Expression, Handle, Literal, RelationalFunction};

impl<'a> Executor<'a> {
    /// The value of an expression of the module's constant arena.
    pub(super) fn constant(&mut self, handle: Handle<Expression>) -> Symbolic<'a> {
        if let Some(known) = &self.constants[handle.index()] {
            return known.clone();
        }
        let (expression, ty) = (
            &self.ir.module.global_expressions[handle],
            &self.ir.constant_types[handle.index()],
        );
        let value = self
            .construct(expression, ty, &mut Self::constant)
            .expect("naga has evaluated constants");
        self.constants[handle.index()] = Some(value.clone());
        value
    }

    /// The value of an expression that has been emitted, or that needs no emitting.
    pub(super) fn value(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
    ) -> Symbolic<'a> {
        if let Some(known) = &frame.values[handle.index()] {
            return known.clone();
        }
        let function = frame.body.function;
        let value = match function.expressions[handle] {
            Expression::FunctionArgument(at) => frame.arguments[at as usize].clone(),
            Expression::GlobalVariable(global) => self.global_pointer(global.index()),
            Expression::LocalVariable(local) => {
                let variable = &function.local_variables[local];
                let name = variable.name.as_deref().unwrap_or_default();
                Self::slot_pointer(
                    frame.result_slot + 1 + local.index(),
                    name,
                    &self.ir.types[variable.ty.index()],
                )
            }
            // Literals are never emitted, and a local's initialiser is read before it is.
            _ => {
                let start = State {
                    guard: Cond::TRUE,
                    facts: Cond::TRUE,
                    slots: Vec::new(),
                    interval: super::BarrierInterval::start(),
                };
                self.evaluate(frame, handle, &start)
            }
        };
        frame.values[handle.index()] = Some(value.clone());
        value
    }

    pub(super) fn evaluate(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
        state: &State<'a>,
    ) -> Symbolic<'a> {
        let (expression, ty) = (
            &frame.body.function.expressions[handle],
            &frame.body.types[handle.index()],
        );
        let constructed = self.construct(expression, ty, &mut |this, part| this.value(frame, part));
        constructed.unwrap_or_else(|| self.compute(frame, handle, state))
    }

    /// The expressions that constants are made of.
    fn construct(
        &mut self,
        expression: &Expression,
        ty: &'a Type,
        part: &mut dyn FnMut(&mut Self, Handle<Expression>) -> Symbolic<'a>,
    ) -> Option<Symbolic<'a>> {
        Some(match *expression {
            Expression::Literal(literal) => self.literal(literal, ty),
            Expression::Constant(constant) => {
                self.constant(self.ir.module.constants[constant].init)
            }
            Expression::ZeroValue(_) => self.zero(ty),
            Expression::Splat { size, value } => match part(self, value) {
                scalar if ty.tracked => Symbolic::list(vec![scalar; size as usize]),
                scalar => self.unmodelled(ty, Some(Origin::Splat(size as u8)), &[scalar]),
            },
            Expression::Compose { ref components, .. } => {
                let parts: Vec<_> = components
                    .iter()
                    .map(|&component| part(self, component))
                    .collect();
                if !ty.tracked {
                    return Some(self.unmodelled(ty, Some(Origin::Compose(ty)), &parts));
                }
                let whole = Symbolic::list(parts);
                if !ty.is_vector() {
                    return Some(whole);
                }
                let mut components = Vec::new();
                whole.leaves(&mut components);
                Symbolic::list(components)
            }
            _ => return None,
        })
    }

    fn literal(&mut self, literal: Literal, ty: &Type) -> Symbolic<'a> {
        let (sort, bits) = match literal {
            Literal::U32(value) => return Symbolic::Int(self.terms.constant(value.into()), false),
            Literal::I32(value) => return Symbolic::Int(self.terms.constant(value.into()), true),
            Literal::Bool(value) => return Symbolic::Bool(Cond::from_bool(value)),
            Literal::F16(value) => (0, value.to_bits().into()),
            Literal::F32(value) => (1, value.to_bits().into()),
            Literal::F64(value) | Literal::AbstractFloat(value) => (2, value.to_bits()),
            Literal::U16(value) => (3, value.into()),
            Literal::I16(value) => (4, value as u64),
            Literal::U64(value) => (5, value),
            Literal::I64(value) | Literal::AbstractInt(value) => (6, value as u64),
        };
        self.derive(ty, Origin::Literal(sort, bits), &[], Deps::NONE)
    }

    fn compute(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
        state: &State<'a>,
    ) -> Symbolic<'a> {
        let body = frame.body;
        let (ty, span) = (
            &*body.types[handle.index()],
            body.function.expressions.get_span(handle),
        );
        match body.function.expressions[handle] {
            Expression::Access { base, index } => {
                let index = match self.value(frame, index) {
                    Symbolic::Int(index, signed) => self.terms.wrap(index, signed),
                    _ => {
                        self.trace.forgets_operands = true;
                        self.arbitrary_in(Range::I32, Deps::IDS | Deps::DATA)
                    }
                };
                self.access(frame, base, index, ty, span, state)
            }
            Expression::AccessIndex { base, index } => {
                let index = self.terms.constant(index.into());
                self.access(frame, base, index, ty, span, state)
            }
            Expression::Swizzle {
                size,
                vector,
                pattern,
            } => match self.value(frame, vector) {
                Symbolic::List(parts) => Symbolic::List(
                    pattern[..size as usize]
                        .iter()
                        .map(|&at| parts[at as usize].clone())
                        .collect(),
                ),
                vector => self.unmodelled(ty, None, &[vector]),
            },
            Expression::Load { pointer } => {
                let pointer = self.value(frame, pointer);
                self.load(&pointer, span, state, false)
            }
            Expression::ArrayLength(pointer) => {
                let pointer = self.value(frame, pointer);
                self.array_length(&pointer)
            }
            Expression::Unary { op, expr } => {
                let operands = [self.value(frame, expr)];
                self.componentwise(ty, &operands, |this, scalars| this.unary(op, scalars[0]))
            }
            Expression::Binary { op, left, right } => {
                let operands = [self.value(frame, left), self.value(frame, right)];
                self.note_division(op, &operands, ty, state);
                self.componentwise(ty, &operands, |this, scalars| {
                    this.binary(op, scalars[0], scalars[1])
                })
            }
            Expression::Select {
                condition,
                accept,
                reject,
            } => {
                match [
                    self.value(frame, condition),
                    self.value(frame, accept),
                    self.value(frame, reject),
                ] {
                    [Symbolic::Bool(cond), accept, reject] => self.select(cond, &accept, &reject),
                    operands => self.componentwise(ty, &operands, |this, scalars| {
                        Some(this.select(scalars[0].as_cond(), scalars[1], scalars[2]))
                    }),
                }
            }
            Expression::Relational {
                fun: fun @ (RelationalFunction::All | RelationalFunction::Any),
                argument,
            } => {
                let mut parts = Vec::new();
                self.value(frame, argument).leaves(&mut parts);
                let is_any = fun == RelationalFunction::Any;
                let conds: Vec<_> = parts
                    .iter()
                    .map(|part| part.as_cond().negated_if(is_any))
                    .collect();
                Symbolic::Bool(self.terms.all(&conds).negated_if(is_any))
            }
            Expression::Math {
                fun,
                arg,
                arg1,
                arg2,
                arg3,
            } => {
                let operands: Vec<_> = [Some(arg), arg1, arg2, arg3]
                    .into_iter()
                    .flatten()
                    .map(|arg| self.value(frame, arg))
                    .collect();
                self.math(fun, &operands, ty, state)
            }
            Expression::As { expr, .. } | Expression::Bitcast { expr, .. } => {
                let operands = [self.value(frame, expr)];
                let target = ty.child(0).0.scalar();
                self.componentwise(ty, &operands, |this, scalars| {
                    match (scalars[0], target.and_then(word_sign)) {
                        (&Symbolic::Int(term, _), Some(signed)) => {
                            Some(Symbolic::Int(term, signed))
                        }
                        (&Symbolic::Bool(cond), Some(signed)) => {
                            Some(Symbolic::Int(this.terms.indicator(cond), signed))
                        }
                        (scalar, _) => {
                            let token = scalar.token(this.terms);
                            Some(Symbolic::Bool(!this.terms.eq(token, Term::ZERO)))
                        }
                    }
                })
            }
            Expression::Relational { argument, .. } => {
                let operand = self.value(frame, argument);
                self.unmodelled(ty, None, &[operand])
            }
            Expression::ImageQuery {
                image,
                query: naga::ImageQuery::Size { level: None },
            } => match self.value(frame, image) {
                Symbolic::Opaque(image) => self.derive(ty, Origin::Element, &[image], Deps::NONE),
                _ => self.arbitrary(ty, Deps::IDS | Deps::PARAM),
            },
            Expression::ImageSample { .. } | Expression::ImageQuery { .. } => {
                self.arbitrary(ty, Deps::IDS | Deps::DATA)
            }
            Expression::CooperativeLoad { data, .. } => {
                self.move_matrix(frame, data, ty, AccessKind::Read, span, state);
                self.arbitrary(ty, Deps::IDS | Deps::DATA)
            }
            Expression::CooperativeMultiplyAdd { .. } => {
                self.agree(Vec::new(), Cond::TRUE, span, state);
                self.arbitrary(ty, Deps::IDS | Deps::DATA)
            }
            ref other => {
                let what = if matches!(other, Expression::ImageLoad { .. }) {
                    "reading a texture by coordinates"
                } else {
                    "this expression"
                };
                self.not_covered(span, what);
                self.arbitrary(ty, Deps::IDS | Deps::DATA)
            }
        }
    }

    /// Applies `scalar` to each component. Where it gives `None`, or an operand is opaque, the
    /// result is an unknown function of the operands.
    pub(super) fn componentwise(
        &mut self,
        ty: &Type,
        operands: &[Symbolic<'a>],
        mut scalar: impl FnMut(&mut Self, &[&Symbolic<'a>]) -> Option<Symbolic<'a>>,
    ) -> Symbolic<'a> {
        let is_modelled = ty.tracked
            && !operands
                .iter()
                .any(|operand| matches!(operand, Symbolic::Opaque(_)));
        let mut component = |at: usize| {
            let scalars: smallvec::SmallVec<[_; 4]> = operands
                .iter()
                .map(|operand| operand.component(at))
                .collect();
            scalar(self, &scalars)
        };
        let result = match ty.is_vector() {
            _ if !is_modelled => None,
            true => (0..ty.scalars as usize)
                .map(component)
                .collect::<Option<_>>()
                .map(Symbolic::List),
            false => component(0),
        };
        result.unwrap_or_else(|| self.unmodelled(ty, None, operands))
    }
}
