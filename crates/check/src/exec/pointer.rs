//! Pointers as access paths, and the obligation that each index is in range.
//!
//! A WGSL pointer always leads into one known variable, so a variable and a list of symbolic
//! indices describe it exactly, and no alias analysis is needed. Forming a pointer touches nothing.
//! Its indices become obligations wherever it is used, under the path condition that holds there.

use super::trace::Index;

use super::value::Symbolic;
use super::{Executor, Frame, State};
use crate::domain::Size;
use crate::term::{Cond, Deps, Range, Term, Terms};
use crate::texture::Extent;
use crate::types::{BINDING_STRIDE, Shape, Type};
use naga::{Expression, Handle, Span};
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

    pub fn indices(&self) -> Vec<Term> {
        self.steps.iter().map(|step| step.index).collect()
    }

    /// Returns the index of the binding that it leads into, if the variable is a binding array.
    fn binding(&self) -> Option<Term> {
        let first = self.steps.first()?;
        matches!(first.whole.shape, Shape::Bindings { .. }).then_some(first.index)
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
    /// Returns a pointer to a global. It stands for a texture or a sampler too.
    pub(super) fn global_pointer(&mut self, index: usize) -> Symbolic<'a> {
        let global = &self.ir.globals[index];
        if let Some(&slot) = self.private_slots.get(&index) {
            return Symbolic::pointer_to(Target::Slot(slot), &global.name, &global.ty);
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
            let part = self.index_pointer(pointer, index, span);
            return Symbolic::Pointer(Rc::new(part));
        }

        let step = PathStep {
            index,
            whole: &frame.body.types[base.index()],
            span,
        };

        let name = self.ir.value_name(frame.body.function, base);
        let in_range = self.require_in_range(step, None, name, state);
        if in_range != Cond::TRUE && (self.strategy.is_havocked)(name) {
            return self.havoc(ty);
        }
        self.element(&whole, index, ty)
    }

    /// Returns a pointer to the part at `index` of what `whole` points to.
    fn index_pointer(&mut self, whole: &Pointer<'a>, index: Term, span: Span) -> Pointer<'a> {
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
            Shape::Bindings { element, .. } => {
                part.ty = element;
                part.offset = self.terms.scale(index, BINDING_STRIDE.into());
            }
            _ => unreachable!("naga has validated that this can be indexed"),
        }
        part
    }

    pub(super) fn array_length(&mut self, pointer: &Pointer<'a>, state: &State) -> Symbolic<'a> {
        let Target::Global(global) = pointer.root else {
            unreachable!("only storage is runtime-sized")
        };
        let in_range = self.require_path_in_range(pointer, state);
        if in_range != Cond::TRUE && (self.strategy.is_havocked)(pointer.name) {
            return Symbolic::unsigned(self.arbitrary_in(Range::U32, Deps::IDS | Deps::DATA));
        }
        Symbolic::unsigned(self.open_length(pointer.ty, global, pointer.binding()))
    }

    /// Returns the length of an array or a binding array whose type gives none.
    fn open_length(&mut self, array: &Type, global: usize, binding: Option<Term>) -> Term {
        match array.shape {
            Shape::Bindings { .. } => self.size_of(Size::Extent(global, Extent::Bindings), None),
            _ => self.size_of(Size::Length(global), binding),
        }
    }

    /// Returns the condition that one index is in range, and records it as an obligation.
    fn require_in_range(
        &mut self,
        step: PathStep,
        pointer: Option<&Pointer>,
        variable: &'a str,
        state: &State,
    ) -> Cond {
        let (Shape::Sequence { length: fixed, .. } | Shape::Bindings { length: fixed, .. }) =
            step.whole.shape
        else {
            return Cond::TRUE;
        };
        let length = match (fixed, pointer) {
            (None, Some(pointer)) if let Target::Global(global) = pointer.root => {
                self.open_length(step.whole, global, pointer.binding())
            }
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
                is_selected: false,
            });
        }
        in_range
    }

    /// Returns the condition that every index of a pointer is in range, and records each as an
    /// obligation.
    pub(super) fn require_path_in_range(&mut self, pointer: &Pointer<'a>, state: &State) -> Cond {
        let mut all_in_range = Cond::TRUE;
        for &step in &pointer.steps {
            let in_range = self.require_in_range(step, Some(pointer), pointer.name, state);
            all_in_range = self.terms.and(all_in_range, in_range);
        }
        all_in_range
    }
}
