//! Pointers as access paths, and the obligation that each index is in range.
//!
//! A WGSL pointer always leads into one known variable, so a variable and a list of symbolic
//! indices describe it exactly, and no alias analysis is needed. Forming a pointer touches nothing.
//! Its indices become obligations wherever it is used, under the path condition that holds there.

use super::trace::Index;
use super::uninterpreted::Origin;
use super::value::Symbolic;
use super::{Executor, Frame, State, Unknown};
use crate::domain::Size;
use crate::term::{Cond, Deps, Term, Terms};
use crate::types::{OPAQUE, Shape, Type};
use naga::{AddressSpace, Expression, Handle, Span, TypeInner};
use smallvec::SmallVec;
use std::rc::Rc;

#[derive(Clone)]
pub struct Pointer<'a> {
    pub root: Target,
    /// The name of the variable.
    pub name: &'a str,
    /// The type that it points to.
    pub ty: &'a Type,
    pub steps: SmallVec<[PathStep<'a>; 3]>,
    /// The distance in bytes from the start of the variable. It is kept only for a global.
    pub offset: Term,
}

/// The variable that a pointer leads into.
#[derive(Clone, Copy)]
pub enum Target {
    /// A local or private variable, by its position in [`State::slots`].
    Slot(usize),
    /// A global that other invocations can see.
    Global(usize),
}

/// One index or member number of a path.
#[derive(Clone, Copy)]
pub struct PathStep<'a> {
    pub index: Term,
    /// The type that is indexed.
    pub whole: &'a Type,
    span: Span,
}

impl<'a> Pointer<'a> {
    /// Returns the type of the composite whose part it points to.
    pub fn container(&self) -> Option<&'a Type> {
        self.steps.last().map(|step| step.whole)
    }

    /// Returns a pointer that is `further` elements on in the same array, whose stride is `bytes`.
    pub fn advanced(&self, terms: &mut Terms, further: Term, bytes: i128) -> Self {
        let mut pointer = self.clone();
        pointer.offset = terms.add_scaled(self.offset, further, bytes);
        if let Some(step) = pointer.steps.last_mut() {
            step.index = terms.add(step.index, further);
        }
        pointer
    }
}

impl<'a> Symbolic<'a> {
    /// Returns a pointer to the whole of a variable.
    pub(super) fn pointer_to(root: Target, name: &'a str, ty: &'a Type) -> Self {
        Self::Pointer(Rc::new(Pointer {
            root,
            name,
            ty,
            steps: SmallVec::new(),
            offset: Term::ZERO,
        }))
    }

    pub(super) fn as_pointer(&self) -> &Pointer<'a> {
        match self {
            Self::Pointer(pointer) => pointer,
            _ => unreachable!("naga has validated that this is a pointer"),
        }
    }
}

impl<'a> Executor<'a> {
    /// Returns what the name of a global stands for: a pointer, or else a texture or a sampler.
    pub(super) fn global_pointer(&mut self, index: usize) -> Symbolic<'a> {
        let global = &self.ir.globals[index];
        if let Some(&slot) = self.private_slots.get(&index) {
            return Symbolic::pointer_to(Target::Slot(slot), &global.name, &global.ty);
        }
        if global.space == AddressSpace::Handle {
            let origin = Origin::Parameter(Unknown::Word(index));
            return self.uninterpreted(&global.ty, origin, &[], Deps::PARAM);
        }
        Symbolic::pointer_to(Target::Global(index), &global.name, &global.ty)
    }

    /// Indexes a pointer, which is checked when it is used, or a value, which is checked at once.
    /// `ty` is the type of the result.
    pub(super) fn access(
        &mut self,
        frame: &mut Frame<'a>,
        base: Handle<Expression>,
        index: Term,
        ty: &Type,
        span: Span,
        state: &State,
    ) -> Symbolic<'a> {
        let whole = self.value(frame, base);
        if let Symbolic::Pointer(pointer) = &whole {
            let part = self.index_pointer(frame, base, pointer, index, span);
            return Symbolic::Pointer(Rc::new(part));
        }

        let step = PathStep {
            index,
            whole: &frame.body.types[base.index()],
            span,
        };
        // Of all that can be indexed, only an array of textures or samplers is of no known shape.
        if matches!(step.whole.shape, Shape::Other) {
            self.not_covered(span, "an array of bindings");
        }
        let name = self.ir.value_name(frame.body.function, base);
        let in_range = self.require_in_range(step, None, name, state);
        if in_range != Cond::TRUE && (self.strategy.is_havocked)(name) {
            return self.havoc(ty);
        }
        self.element(&whole, index, ty)
    }

    /// Returns a pointer to the part at `index` of what `whole`, the value of `base`, points to.
    fn index_pointer(
        &mut self,
        frame: &Frame<'a>,
        base: Handle<Expression>,
        whole: &Pointer<'a>,
        index: Term,
        span: Span,
    ) -> Pointer<'a> {
        let mut part = whole.clone();
        part.steps.push(PathStep {
            index,
            whole: whole.ty,
            span,
        });
        match &whole.ty.shape {
            Shape::Sequence {
                element, stride, ..
            } => {
                part.ty = element;
                if let Target::Global(_) = whole.root {
                    part.offset = self.terms.add_scaled(whole.offset, index, (*stride).into());
                }
            }
            Shape::Struct(members) => {
                // The number of a member is always a constant.
                let member = &members[self.terms.range(index).lo as usize];
                part.ty = &member.ty;
                part.offset = self.terms.offset(whole.offset, member.offset.into());
            }
            _ => {
                self.not_covered(span, "an array of bindings");
                part.ty = self.binding_type(frame, base);
            }
        }
        part
    }

    /// Returns the type of one binding of the binding array that `array` names.
    fn binding_type(&self, frame: &Frame<'a>, array: Handle<Expression>) -> &'a Type {
        let module = &self.ir.module;
        if let Expression::GlobalVariable(global) = frame.body.function.expressions[array]
            && let TypeInner::BindingArray { base, .. } =
                module.types[module.global_variables[global].ty].inner
        {
            return &self.ir.types[base.index()];
        }
        &OPAQUE
    }

    fn runtime_length(&mut self, global: usize) -> Term {
        match self.inputs.lengths[global] {
            Some(length) => self.given(Size::Length(global), length),
            None => self.parameter(Unknown::Length(global)),
        }
    }

    pub(super) fn array_length(&mut self, pointer: &Symbolic<'a>) -> Symbolic<'a> {
        let Target::Global(global) = pointer.as_pointer().root else {
            unreachable!("only storage is runtime-sized")
        };
        Symbolic::unsigned(self.runtime_length(global))
    }

    /// Returns the condition that one index is in range, and records it as an obligation.
    fn require_in_range(
        &mut self,
        step: PathStep,
        global: Option<usize>,
        variable: &'a str,
        state: &State,
    ) -> Cond {
        let Shape::Sequence { length: fixed, .. } = step.whole.shape else {
            return Cond::TRUE;
        };
        let length = match (fixed, global) {
            (None, Some(global)) => self.runtime_length(global),
            _ => self.terms.constant(fixed.unwrap_or(0).into()),
        };
        let in_range = self.terms.below(step.index, length);
        if in_range != Cond::TRUE && self.may_record::<Index>(variable.len()) {
            self.trace.indices.push(Index {
                context: self.context(state),
                in_range,
                span: step.span,
                variable: variable.into(),
                runtime_sized: fixed.is_none(),
            });
        }
        in_range
    }

    /// Returns the condition that every index of a pointer is in range, and records each as an
    /// obligation.
    pub(super) fn require_path_in_range(&mut self, pointer: &Pointer<'a>, state: &State) -> Cond {
        let global = match pointer.root {
            Target::Global(global) => Some(global),
            Target::Slot(_) => None,
        };
        let mut all_in_range = Cond::TRUE;
        for &step in &pointer.steps {
            let in_range = self.require_in_range(step, global, pointer.name, state);
            all_in_range = self.terms.and(all_in_range, in_range);
        }
        all_in_range
    }
}
