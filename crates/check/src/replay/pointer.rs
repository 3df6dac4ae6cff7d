//! Pointers and indexing, which is where an index is found to be out of range.
//!
//! Such a fault is real because the index is a known integer and the length is the type's or the
//! launch's. An unknown length is taken for the greatest there is. A pointer only remembers a bad
//! index: the fault is the load, store or atomic that goes through it.

use super::statement::Frame;
use super::value::Concrete;
use super::{Machine, ObservedFault, RunResult, Stop};
use crate::Kind;
use crate::domain::Size;
use crate::texture::Extent;
use crate::types::{Shape, Type};
use naga::{Expression, Handle, Span};
use smallvec::SmallVec;
use std::rc::Rc;

/// The variable that a pointer leads into.
#[derive(Clone, Copy)]
pub enum Base {
    /// A local or private variable, by its index in the lane's slots.
    Slot(usize),
    /// A global that invocations share, by its index in the module.
    Global(usize),
}

/// An index that is out of range.
#[derive(Clone, Copy)]
pub struct BadIndex {
    pub index: i64,
    /// The length that the index misses.
    pub length: u32,
    /// What the index is called, if it is one of a texture.
    pub axis: Option<&'static str>,
    /// The expression that indexes.
    span: Span,
}

impl BadIndex {
    /// Returns `None` if the index is in range.
    pub fn check(index: i64, length: u32, span: Span) -> Option<Self> {
        let is_in_range = (0..i64::from(length)).contains(&index);
        (!is_in_range).then_some(Self {
            index,
            length,
            axis: None,
            span,
        })
    }
}

/// The composite that a pointer's last index went into.
#[derive(Clone, Copy)]
pub struct Container<'a> {
    pub ty: &'a Type,
    /// The expression that indexed it.
    pub span: Span,
}

/// What a pointer points to.
#[derive(Clone)]
pub struct Place<'a> {
    pub base: Base,
    /// The name of the variable.
    pub name: &'a str,
    pub ty: &'a Type,
    /// The indices that lead here from the variable. A bad index is replaced with zero.
    pub path: SmallVec<[u32; 4]>,
    /// The byte offset in the variable.
    pub offset: u64,
    /// The byte offset of the vector, if this is one of its components.
    pub vector_offset: Option<u64>,
    /// The first index on the way here that was out of range.
    pub bad_index: Option<BadIndex>,
    pub container: Option<Container<'a>>,
}

impl<'a> Concrete<'a> {
    /// Returns a pointer to a whole variable.
    pub fn pointer_to(base: Base, name: &'a str, ty: &'a Type) -> Self {
        Self::Pointer(Rc::new(Place {
            base,
            name,
            ty,
            path: SmallVec::new(),
            offset: 0,
            vector_offset: None,
            bad_index: None,
            container: None,
        }))
    }

    /// Returns what this points to. It stops the run if this is not a known pointer.
    pub(super) fn place(&self) -> RunResult<&Place<'a>> {
        match self {
            Self::Pointer(place) => Ok(place),
            _ => Err(Stop::UNKNOWN),
        }
    }
}

impl Place<'_> {
    /// Returns the shared global that this is part of, if it is part of one.
    pub fn global(&self) -> Option<usize> {
        match self.base {
            Base::Global(global) => Some(global),
            Base::Slot(_) => None,
        }
    }
}

impl<'a> Machine<'a> {
    /// Returns a pointer to a global. It stands for a texture or a sampler too.
    pub fn global_pointer(&self, index: usize) -> Concrete<'a> {
        let global = &self.ir.globals[index];
        let base = match self.private_slots.get(&index) {
            Some(&slot) => Base::Slot(slot),

            None => Base::Global(index),
        };
        Concrete::pointer_to(base, &global.name, &global.ty)
    }

    /// Returns the number that an index into `ty` must be below. A runtime-sized array takes its
    /// length from `global`.
    pub fn length(&mut self, ty: &Type, global: Option<usize>) -> RunResult<u32> {
        match ty.shape {
            Shape::Sequence {
                length: Some(length),
                ..
            }
            | Shape::Bindings {
                length: Some(length),
                ..
            } => Ok(length),
            Shape::Sequence { length: None, .. } | Shape::Bindings { length: None, .. } => {
                let length = self.open_length(ty, global.ok_or(Stop::UNKNOWN)?);
                Ok(length.as_int().map_or(u32::MAX, |length| length as u32))
            }
            Shape::Struct(ref members) => Ok(members.len() as u32),
            _ => Err(Stop::UNKNOWN),
        }
    }

    fn open_length(&mut self, array: &Type, global: usize) -> Concrete<'a> {
        match array.shape {
            Shape::Bindings { .. } => self.size(Size::Extent(global, Extent::Bindings)),
            _ => self.size(Size::Length(global)),
        }
    }

    /// Evaluates `arrayLength`.
    pub fn array_length(&mut self, pointer: &Concrete<'a>, lane: usize) -> RunResult<Concrete<'a>> {
        let place = pointer.place()?;
        if let Some(bad_index) = place.bad_index {
            self.observe_bad_index(place.name, bad_index, lane, "reads")?;
        }
        Ok(self.open_length(place.ty, place.global().ok_or(Stop::UNKNOWN)?))
    }

    /// Evaluates `base[index]`, where `base` is a pointer or a composite value.
    pub fn access(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        base: Handle<Expression>,
        index: i64,
        span: Span,
    ) -> RunResult<Concrete<'a>> {
        let whole = self.value(frame, lane, base)?;
        if let Concrete::Pointer(place) = &whole {
            return self.index_pointer(place, index, span);
        }
        let length = self.length(&frame.body.types[base.index()], None)?;
        if let Some(bad_index) = BadIndex::check(index, length, span) {
            let name = self.ir.value_name(frame.body.function, base);
            self.observe_bad_index(name, bad_index, lane, "reads")?;
            // WGSL lets such a read give any element.
            return Ok(whole.part(0).clone());
        }
        Ok(whole.part(index as usize).clone())
    }

    fn index_pointer(
        &mut self,
        whole: &Place<'a>,
        index: i64,
        span: Span,
    ) -> RunResult<Concrete<'a>> {
        let length = self.length(whole.ty, whole.global())?;
        let bad_index = BadIndex::check(index, length, span);
        let index = if bad_index.is_some() { 0 } else { index as u32 };
        let child = whole.ty.child(index);
        let mut part = Place {
            ty: child.ty,
            offset: whole.offset + child.offset,
            vector_offset: whole.ty.is_vector().then_some(whole.offset),
            bad_index: whole.bad_index.or(bad_index),
            container: Some(Container { ty: whole.ty, span }),
            ..whole.clone()
        };
        part.path.push(index);
        Ok(Concrete::Pointer(Rc::new(part)))
    }

    pub fn observe_bad_index(
        &mut self,
        variable: &str,
        bad_index: BadIndex,
        lane: usize,
        action: &'static str,
    ) -> RunResult {
        let invocation = self.invocation(lane, bad_index.span, action);
        let mut fault = ObservedFault::new(Kind::OutOfBounds, variable, vec![invocation]);
        fault.bad_index = Some(bad_index);
        self.observe(fault)
    }
}
