//! Concrete pointers, and the memory behind them.

use super::device::scramble;
use super::number::Concrete;
use super::statement::Frame;
use super::{Ending, Machine, ObservedFault, RunResult, Stop};
use crate::Kind;
use crate::exec::AccessKind;
use crate::types::{Shape, Type};
use naga::{
    AddressSpace, AtomicFunction, BinaryOperator, Expression, Handle, MathFunction, Scalar,
    ScalarKind, Span,
};
use smallvec::SmallVec;
use std::rc::Rc;

/// What one scalar that has been written takes, in a table that grows by doubling.
const WRITTEN_BYTES: u64 = 128;

/// What storage holds where the launch and the witness do not say.
#[derive(Clone, Copy)]
pub enum Fill {
    /// Seeded, with integers below the second number.
    Random(u64, u64),
    Constant(u32),
    Ascending,
    Descending,
    Unknown,
}

impl Fill {
    pub const ALL: [Self; 7] = [
        Self::Random(1, 8),
        Self::Constant(0),
        Self::Descending,
        Self::Ascending,
        Self::Constant(1),
        Self::Random(2, 1 << 32),
        Self::Constant(u32::MAX),
    ];

    pub fn seeded(seed: u64) -> Self {
        match Self::ALL[seed as usize % Self::ALL.len()] {
            Self::Random(_, below) => Self::Random(seed, below),
            fixed => fixed,
        }
    }

    fn value<'a>(self, global: usize, offset: u64, scalar: Scalar) -> Concrete<'a> {
        let (whole, fraction) = match self {
            Self::Random(seed, below) => {
                let mixed = scramble(seed ^ (offset << 16) ^ (global as u64) << 56);
                (
                    (mixed >> 8) % below,
                    (mixed >> 40) as f64 / f64::from(1 << 23) - 1.0,
                )
            }
            Self::Constant(value) => (value.into(), f64::from(value as i32)),
            Self::Ascending => (offset / 4, offset as f64),
            Self::Descending => (4095 - offset / 4 % 4096, -(offset as f64)),
            Self::Unknown => return Concrete::Unknown,
        };
        if scalar.kind == ScalarKind::Float {
            Concrete::float(fraction, scalar.width)
        } else {
            Concrete::from_bits(whole, scalar)
        }
    }
}

#[derive(Clone)]
pub struct Place<'a> {
    global: Option<usize>,
    name: &'a str,
    ty: &'a Type,
    /// For a slot: its number, then the indices into it.
    path: SmallVec<[u32; 4]>,
    offset: u64,
    /// Where the vector starts, if this is one of its components.
    vector: Option<u64>,
    /// The first index that was out of range, the length, and where.
    stray: Option<(i64, u32, Span)>,
    /// The type that was indexed last, and where.
    container: Option<(&'a Type, Span)>,
}

impl<'a> Concrete<'a> {
    fn place(&self) -> RunResult<&Place<'a>> {
        if let Concrete::Pointer(place) = self {
            Ok(place)
        } else {
            Err(Stop::UNKNOWN)
        }
    }

    /// The byte offset that a pointer into a global leads to.
    pub(super) fn address(&self) -> RunResult<u64> {
        Ok(self.place()?.offset)
    }
}

impl<'a> Machine<'a> {
    pub(super) fn slot_pointer(slot: usize, name: &'a str, ty: &'a Type) -> Concrete<'a> {
        Concrete::Pointer(Rc::new(Place {
            global: None,
            name,
            ty,
            path: smallvec::smallvec![slot as u32],
            offset: 0,
            vector: None,
            stray: None,
            container: None,
        }))
    }

    pub(super) fn global_pointer(&self, index: usize) -> Concrete<'a> {
        let global = &self.ir.globals[index];
        match self.private_slots.get(&index) {
            Some(&slot) => Self::slot_pointer(slot, &global.name, &global.ty),
            None if global.space == AddressSpace::Handle => Concrete::Unknown,
            None => Concrete::Pointer(Rc::new(Place {
                global: Some(index),
                name: &global.name,
                ty: &global.ty,
                path: SmallVec::new(),
                offset: 0,
                vector: None,
                stray: None,
                container: None,
            })),
        }
    }

    /// What an index must be below. An unknown length may be any, so no index is shown to miss it.
    fn length(&mut self, ty: &Type, global: Option<usize>) -> RunResult<u32> {
        match ty.shape {
            Shape::Sequence {
                length: Some(length),
                ..
            } => Ok(length),
            Shape::Sequence { length: None, .. } => {
                let length = self.runtime_length(global.ok_or(Stop::UNKNOWN)?);
                Ok(length.as_int().map_or(u32::MAX, |length| length as u32))
            }
            Shape::Struct(ref members) => Ok(members.len() as u32),
            _ => Err(Stop::UNKNOWN),
        }
    }

    pub(super) fn array_length(&mut self, pointer: &Concrete<'a>) -> RunResult<Concrete<'a>> {
        Ok(self.runtime_length(pointer.place()?.global.ok_or(Stop::UNKNOWN)?))
    }

    pub(super) fn access(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        base: Handle<Expression>,
        index: i64,
        span: Span,
    ) -> RunResult<Concrete<'a>> {
        let whole = self.value(frame, lane, base)?;
        let (ty, global) = whole
            .place()
            .map_or((&*frame.body.types[base.index()], None), |place| {
                (place.ty, place.global)
            });
        let length = self.length(ty, global)?;
        let stray = (!(0..length.into()).contains(&index)).then_some((index, length, span));
        let at = if stray.is_some() { 0 } else { index as u32 };
        let Concrete::Pointer(place) = &whole else {
            if let Some(stray) = stray {
                self.sight_stray(
                    self.ir.value_name(frame.body.function, base),
                    stray,
                    lane,
                    "reads",
                )?;
            }
            return Ok(whole.parts().get(at as usize).cloned().unwrap_or_default());
        };
        let (child, start) = ty.child(at);
        let mut place = Place {
            ty: child,
            offset: place.offset + start,
            vector: ty.is_vector().then_some(place.offset),
            stray: place.stray.or(stray),
            container: Some((ty, span)),
            ..Place::clone(place)
        };
        place.path.push(at);
        Ok(Concrete::Pointer(Rc::new(place)))
    }

    /// A pointer to each element of the array that a cooperative matrix of type `ty` covers from `start`.
    pub(super) fn covered_by(
        &mut self,
        ty: &Type,
        start: &Concrete<'a>,
        stride: i64,
    ) -> RunResult<Vec<Concrete<'a>>> {
        let place = start.place()?;
        let ((array, span), &first) = (
            place.container.ok_or(Stop::UNKNOWN)?,
            place.path.last().ok_or(Stop::UNKNOWN)?,
        );
        let ([lines, line_length], length) = (
            ty.lines_in(array).ok_or(Stop::UNKNOWN)?,
            self.length(array, place.global)?,
        );
        self.spend(4 * u64::from(lines * line_length))?;
        let element = |further: i64| {
            let index = i64::from(first) + further;
            let stray = place
                .stray
                .or((!(0..length.into()).contains(&index)).then_some((index, length, span)));
            let offset = place
                .offset
                .wrapping_add_signed(further * place.ty.bytes() as i64);
            Concrete::Pointer(Rc::new(Place {
                offset,
                stray,
                ..place.clone()
            }))
        };
        let line = |line: u32| {
            (0..line_length).map(move |along| i64::from(line) * stride + i64::from(along))
        };
        place
            .global
            .map(|_| (0..lines).flat_map(line).map(element).collect())
            .ok_or(Stop::UNKNOWN)
    }

    fn sight_stray(
        &mut self,
        name: &str,
        (index, length, span): (i64, u32, Span),
        lane: usize,
        action: &'static str,
    ) -> RunResult {
        self.observe(ObservedFault {
            bad_index: Some((index, length)),
            ..ObservedFault::new(
                Kind::OutOfBounds,
                name,
                vec![self.invocation(lane, span, action)],
            )
        })
    }

    /// A read out of range gives zero, which WGSL allows.
    pub(super) fn load(
        &mut self,
        pointer: &Concrete<'a>,
        lane: usize,
        span: Span,
    ) -> RunResult<Concrete<'a>> {
        let place = pointer.place()?;
        if let Some(stray) = place.stray {
            self.sight_stray(place.name, stray, lane, "reads")?;
            return self.zero(place.ty);
        }
        let Some(global) = place.global else {
            let slot = &self.lanes[lane].slots[place.path[0] as usize];
            return Ok(place.path[1..]
                .iter()
                .fold(slot, |whole, &at| {
                    whole.parts().get(at as usize).unwrap_or(&Concrete::Unknown)
                })
                .clone());
        };
        let kind = if place.ty.is_atomic() {
            AccessKind::AtomicLoad
        } else {
            AccessKind::Read
        };
        self.track(place, global, kind, &Concrete::Unknown, lane, span)?;
        Ok(self.read(global, place.ty, place.offset))
    }

    /// A write out of range is dropped, which WGSL allows.
    pub(super) fn store(
        &mut self,
        pointer: &Concrete<'a>,
        value: Concrete<'a>,
        lane: usize,
        span: Span,
    ) -> RunResult {
        let place = pointer.place()?;
        if let Some(stray) = place.stray {
            return self.sight_stray(place.name, stray, lane, "writes");
        }
        let Some(global) = place.global else {
            // Values share their lists until one is changed.
            let mut part = &self.lanes[lane].slots[place.path[0] as usize];
            let mut is_shared = false;
            let mut copied = 0;
            for &at in &place.path[1..] {
                let Concrete::List(parts) = part else { break };
                is_shared |= Rc::strong_count(parts) > 1;
                copied += if is_shared { parts.len() as u64 } else { 0 };
                part = parts.get(at as usize).ok_or(Stop::UNKNOWN)?;
            }
            self.make_value(copied)?;
            let mut part = &mut self.lanes[lane].slots[place.path[0] as usize];
            for &at in &place.path[1..] {
                // Part of an unknown value leaves it unknown.
                let Concrete::List(parts) = part else {
                    return Ok(());
                };
                part = Rc::make_mut(parts)
                    .get_mut(at as usize)
                    .ok_or(Stop::UNKNOWN)?;
            }
            *part = value;
            return Ok(());
        };
        let kind = if place.ty.is_atomic() {
            AccessKind::AtomicStore
        } else {
            AccessKind::Write
        };
        self.track(place, global, kind, &value, lane, span)?;
        self.write(global, place.ty, place.offset, &value)
    }

    pub(super) fn atomic(
        &mut self,
        pointer: &Concrete<'a>,
        fun: AtomicFunction,
        operand: Concrete<'a>,
        expected: Option<Concrete<'a>>,
        lane: usize,
        span: Span,
    ) -> RunResult<Concrete<'a>> {
        let place = pointer.place()?;
        if let Some(stray) = place.stray {
            self.sight_stray(place.name, stray, lane, "updates")?;
            let zero = self.zero(place.ty)?;
            return Ok(if expected.is_some() {
                Concrete::list(vec![zero, Concrete::Bool(false)])
            } else {
                zero
            });
        }
        let global = place.global.ok_or(Stop::UNKNOWN)?;
        self.track(
            place,
            global,
            AccessKind::AtomicUpdate,
            &Concrete::Unknown,
            lane,
            span,
        )?;
        let old = self.read(global, place.ty, place.offset);
        let matched = expected.map(|expected| old.binary(BinaryOperator::Equal, &expected));
        let new = match fun {
            AtomicFunction::Add => old.binary(BinaryOperator::Add, &operand),
            AtomicFunction::Subtract => old.binary(BinaryOperator::Subtract, &operand),
            AtomicFunction::And => old.binary(BinaryOperator::And, &operand),
            AtomicFunction::InclusiveOr => old.binary(BinaryOperator::InclusiveOr, &operand),
            AtomicFunction::ExclusiveOr => old.binary(BinaryOperator::ExclusiveOr, &operand),
            AtomicFunction::Min => super::math::call(MathFunction::Min, &[&old, &operand]),
            AtomicFunction::Max => super::math::call(MathFunction::Max, &[&old, &operand]),
            AtomicFunction::Exchange { .. } => match matched {
                None | Some(Concrete::Bool(true)) => operand,
                Some(Concrete::Bool(false)) => old.clone(),
                _ => Concrete::Unknown,
            },
        };
        self.write(global, place.ty, place.offset, &new)?;
        Ok(match matched {
            Some(matched) => Concrete::list(vec![old, matched]),
            None => old,
        })
    }

    fn track(
        &mut self,
        place: &Place<'a>,
        global: usize,
        kind: AccessKind,
        value: &Concrete<'a>,
        lane: usize,
        span: Span,
    ) -> RunResult {
        self.make_value(place.ty.scalars)?;
        self.spend(place.ty.scalars * u64::from(place.ty.depth))?;
        if !self.ir.globals[global].is_shared_and_mutable() {
            return Ok(());
        }
        self.accesses += 1;
        self.interactions += 1;
        if self
            .watched
            .as_ref()
            .is_some_and(|(serial, _)| *serial == self.accesses)
        {
            self.watched = Some((self.accesses, self.counters(lane)));
            return Err(Stop(Ending::Fault));
        }
        let touch = super::shadow::Touch {
            global,
            kind,
            lane,
            span,
        };
        match place.vector {
            Some(start) => self.touch_cell(touch, start, place.offset, value),
            None => self.touch_cells(touch, place.ty, place.offset, value),
        }
    }

    fn read(&mut self, global: usize, ty: &Type, offset: u64) -> Concrete<'a> {
        let Some(scalar) = ty.scalar() else {
            return Concrete::list(
                ty.children()
                    .map(|(child, start)| self.read(global, child, offset + start))
                    .collect(),
            );
        };
        let variable = &self.ir.globals[global];
        if variable.is_shared_and_mutable() {
            if self.is_partial() {
                return Concrete::Unknown;
            }
            if let Some(written) = self.memory.get(&(global, offset)) {
                return written.clone();
            }
        }
        if variable.is_workgroup() {
            self.log.read_unwritten_memory = true;
            Concrete::from_bits(0, scalar)
        } else if variable.is_storage() {
            self.preset(global, offset, scalar)
                .unwrap_or_else(|| self.setup.fill.value(global, offset, scalar))
        } else {
            self.uniform(global, offset, scalar)
        }
    }

    fn write(&mut self, global: usize, ty: &Type, offset: u64, value: &Concrete<'a>) -> RunResult {
        if ty.scalar().is_some()
            && self
                .memory
                .insert((global, offset), value.clone())
                .is_none()
        {
            self.spend(2)?;
            self.hold(WRITTEN_BYTES)?;
        }
        for (at, (child, start)) in ty.children().enumerate() {
            self.write(
                global,
                child,
                offset + start,
                value.parts().get(at).unwrap_or(&Concrete::Unknown),
            )?;
        }
        Ok(())
    }
}
