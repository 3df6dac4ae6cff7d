//! Symbolic evaluation of naga's expressions.
//!
//! An expression is evaluated where naga emits it, and its value is kept in the frame. The result
//! is exact where its type and its operation are modelled. Otherwise it is an uninterpreted
//! function of the operands, or arbitrary data, and either covers whatever the device computes.

use super::memory::LoadKind;
use super::pointer::Target;
use super::uninterpreted::{LiteralType, Origin};
use super::value::Symbolic;
use super::{AccessKind, Executor, Frame, State};
use crate::term::{Cond, Deps, Range, Term};
use crate::texel::TexelCode;
use crate::types::{Type, word_sign};
use naga::{Expression, Handle, Literal, RelationalFunction};
use smallvec::SmallVec;

impl<'a> Executor<'a> {
    /// Returns the value of an expression of the module's constant arena.
    pub(super) fn constant(&mut self, handle: Handle<Expression>) -> Symbolic<'a> {
        if let Some(known) = &self.constants[handle.index()] {
            return known.clone();
        }
        let expression = &self.ir.module.global_expressions[handle];
        let ty = &self.ir.constant_types[handle.index()];
        let value = self
            .construct(expression, ty, &mut Self::constant)
            .expect("naga has evaluated constants");
        self.constants[handle.index()] = Some(value.clone());
        value
    }

    /// Returns the value of an expression that has been emitted, or that needs no emitting.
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
                let slot = Target::Slot(frame.local_slot(local.index()));
                Symbolic::pointer_to(slot, name, &self.ir.types[variable.ty.index()])
            }
            // Literals are never emitted, and a local's initialiser is read before it is.
            _ => self.evaluate(frame, handle, &State::start(0)),
        };
        frame.values[handle.index()] = Some(value.clone());
        value
    }

    /// Evaluates an expression afresh, in `state`.
    pub(super) fn evaluate(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
        state: &State<'a>,
    ) -> Symbolic<'a> {
        let expression = &frame.body.function.expressions[handle];
        let ty = &frame.body.types[handle.index()];
        let constructed = self.construct(expression, ty, &mut |this, part| this.value(frame, part));
        let value = constructed.unwrap_or_else(|| self.compute(frame, handle, state));
        if self.strategy.follows_values {
            return self.follow_floats(frame, handle, value);
        }
        value
    }

    /// Evaluates the kinds of expression that constants are made of, and returns `None` for any
    /// other. `part` gives the value of an operand.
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
                self.compose(ty, parts)
            }
            _ => return None,
        })
    }

    fn compose(&mut self, ty: &Type, parts: Vec<Symbolic<'a>>) -> Symbolic<'a> {
        if !ty.tracked {
            let whole = self.unmodelled(ty, Some(Origin::Compose(ty)), &parts);
            self.note_table(ty, &whole, &parts);
            return whole;
        }
        let whole = Symbolic::list(parts);
        if !ty.is_vector() {
            return whole;
        }
        // A vector may be made of shorter vectors.
        let mut components = Vec::new();
        whole.leaves(&mut components);
        Symbolic::list(components)
    }

    fn literal(&mut self, literal: Literal, ty: &Type) -> Symbolic<'a> {
        let origin = match literal {
            Literal::U32(value) => return Symbolic::unsigned(self.terms.constant(value.into())),
            Literal::I32(value) => return Symbolic::signed(self.terms.constant(value.into())),
            Literal::Bool(value) => return Symbolic::Bool(Cond::from_bool(value)),
            Literal::F16(value) => Origin::Literal(LiteralType::F16, value.to_bits().into()),
            Literal::F32(value) => Origin::Literal(LiteralType::F32, value.to_bits().into()),
            Literal::F64(value) | Literal::AbstractFloat(value) => {
                Origin::Literal(LiteralType::F64, value.to_bits())
            }
            Literal::U16(value) => Origin::Literal(LiteralType::U16, value.into()),
            Literal::I16(value) => Origin::Literal(LiteralType::I16, value as u64),
            Literal::U64(value) => Origin::Literal(LiteralType::U64, value),
            Literal::I64(value) | Literal::AbstractInt(value) => {
                Origin::Literal(LiteralType::I64, value as u64)
            }
        };
        self.uninterpreted(ty, origin, &[], Deps::NONE)
    }

    /// Evaluates the kinds of expression that [`Executor::construct`] does not.
    fn compute(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
        state: &State<'a>,
    ) -> Symbolic<'a> {
        let body = frame.body;
        let ty = &*body.types[handle.index()];
        let span = body.function.expressions.get_span(handle);
        match body.function.expressions[handle] {
            Expression::Access { base, index } => {
                let index = self.value(frame, index);
                let index = self.index_term(&index);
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
                Symbolic::List(parts) => {
                    let chosen = pattern[..size as usize].iter();
                    Symbolic::List(chosen.map(|&at| parts[at as usize].clone()).collect())
                }
                vector => self.unmodelled(ty, None, &[vector]),
            },
            Expression::Load { pointer } => {
                let pointer = self.value(frame, pointer);
                self.load(pointer.as_pointer(), LoadKind::Plain, span, state)
            }
            Expression::ArrayLength(pointer) => {
                let pointer = self.value(frame, pointer);
                self.array_length(pointer.as_pointer(), state)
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
                let condition = self.value(frame, condition);
                let accept = self.value(frame, accept);
                let reject = self.value(frame, reject);
                if let Symbolic::Bool(cond) = condition {
                    return self.select(cond, &accept, &reject);
                }
                self.componentwise(ty, &[condition, accept, reject], |this, scalars| {
                    Some(this.select(scalars[0].as_cond(), scalars[1], scalars[2]))
                })
            }
            Expression::Relational { fun, argument } => {
                let operand = self.value(frame, argument);
                self.relational(fun, operand, ty)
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
                let component = ty.child(0).ty;
                let sign = component.scalar().and_then(word_sign);
                self.componentwise(ty, &operands, |this, scalars| {
                    Some(this.convert(scalars[0], sign))
                })
            }
            Expression::ImageQuery { image, query } => {
                self.query_texture(frame, image, query, span, state)
            }
            Expression::ImageSample { image, sampler, .. } => {
                self.sample_texture(frame, [image, sampler], ty, state)
            }
            ref load @ Expression::ImageLoad { .. } => {
                self.load_texel(frame, TexelCode::of_load(load, span), ty, state)
            }
            Expression::CooperativeLoad { data, .. } => {
                self.move_matrix(frame, data, ty, AccessKind::Read, span, state);
                self.arbitrary_data(ty)
            }
            Expression::CooperativeMultiplyAdd { .. } => {
                self.require_subgroup_uniformity(Vec::new(), Cond::TRUE, span, state);
                self.arbitrary_data(ty)
            }
            Expression::RayQueryGetIntersection { .. }
            | Expression::RayQueryVertexPositions { .. } => {
                self.not_covered(span, "ray tracing");
                self.havoc(ty)
            }
            _ => {
                self.not_covered(span, "this expression");
                self.arbitrary_data(ty)
            }
        }
    }

    /// Returns the value of an index. One of another width than 32 bits is arbitrary.
    pub(super) fn index_term(&mut self, index: &Symbolic<'a>) -> Term {
        if let Symbolic::Int(term, signed) = *index {
            return self.terms.wrap(term, signed);
        }
        self.trace.forgets_operands = true;
        self.arbitrary_in(Range::I32, Deps::IDS | Deps::DATA)
    }

    fn relational(
        &mut self,
        fun: RelationalFunction,
        operand: Symbolic<'a>,
        ty: &Type,
    ) -> Symbolic<'a> {
        let is_any = match fun {
            RelationalFunction::All => false,
            RelationalFunction::Any => true,
            _ => return self.unmodelled(ty, None, &[operand]),
        };
        // By De Morgan's law, `any` is `all` with its operands and its result negated.
        let mut parts = Vec::new();
        operand.leaves(&mut parts);
        let conds: Vec<_> = parts
            .iter()
            .map(|part| part.as_cond().negated_if(is_any))
            .collect();
        Symbolic::Bool(self.terms.all(&conds).negated_if(is_any))
    }

    /// Converts a word or a boolean to a word of this signedness or, for `None`, to a boolean.
    fn convert(&mut self, scalar: &Symbolic<'a>, sign: Option<bool>) -> Symbolic<'a> {
        match (scalar, sign) {
            (&Symbolic::Int(term, _), Some(signed)) => Symbolic::Int(term, signed),
            (&Symbolic::Bool(cond), Some(signed)) => {
                Symbolic::Int(self.terms.indicator(cond), signed)
            }
            _ => {
                let token = scalar.token(self.terms);
                Symbolic::Bool(!self.terms.eq(token, Term::ZERO))
            }
        }
    }

    /// Applies `scalar` to each component. Where it gives `None`, or an operand is opaque, the
    /// result is an uninterpreted function of the operands.
    pub(super) fn componentwise(
        &mut self,
        ty: &Type,
        operands: &[Symbolic<'a>],
        mut scalar: impl FnMut(&mut Self, &[&Symbolic<'a>]) -> Option<Symbolic<'a>>,
    ) -> Symbolic<'a> {
        let is_opaque = |operand: &Symbolic| matches!(operand, Symbolic::Opaque(_));
        if !ty.tracked || operands.iter().any(is_opaque) {
            return self.unmodelled(ty, None, operands);
        }
        let mut component = |at: usize| {
            let scalars: SmallVec<[_; 4]> = operands
                .iter()
                .map(|operand| operand.component(at))
                .collect();
            scalar(self, &scalars)
        };
        let result = if ty.is_vector() {
            let components: Option<_> = (0..ty.scalars as usize).map(component).collect();
            components.map(Symbolic::List)
        } else {
            component(0)
        };
        result.unwrap_or_else(|| self.unmodelled(ty, None, operands))
    }
}
