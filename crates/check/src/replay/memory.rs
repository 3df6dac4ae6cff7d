//! Loads, stores and atomics.
//!
//! Memory is sequentially consistent: a load gives the last value that the run stored, which WGSL
//! permits. If the schedule leaves out lanes, they might have written anything, so a load from
//! shared, mutable memory is unknown. An access that is out of range is observed, and then does
//! one of the things that WGSL allows, so the rest of the run is still a real execution.

use super::pointer::{Base, Place};
use super::shadow::Access;
use super::texture::coordinates_at;
use super::value::Concrete;
use super::{Machine, RunResult, Stop, math};
use crate::cells::CELL_BYTES;
use crate::exec::AccessKind;
use crate::types::Type;
use naga::{AtomicFunction, BinaryOperator, MathFunction, Scalar, Span};
use std::rc::Rc;

/// The memory of one scalar that has been written, in a table that grows by doubling.
const WRITTEN_BYTES: u64 = 128;

/// A byte of a global that invocations share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub global: usize,
    pub offset: u64,
}

impl Address {
    pub fn plus(self, bytes: u64) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }
}

/// An atomic read-modify-write, with its operands.
pub struct AtomicUpdate<'a> {
    pub function: AtomicFunction,
    pub operand: Concrete<'a>,
    /// The value that a compare-exchange expects to find.
    pub expected: Option<Concrete<'a>>,
}

impl<'a> Machine<'a> {
    /// Loads through a pointer. A load that is out of range gives zero.
    pub fn load(
        &mut self,
        pointer: &Concrete<'a>,
        lane: usize,
        span: Span,
    ) -> RunResult<Concrete<'a>> {
        let place = pointer.place()?;
        if let Some(bad_index) = place.bad_index {
            self.observe_bad_index(place.name, bad_index, lane, "reads")?;
            return self.zero(place.ty);
        }
        match place.base {
            Base::Slot(slot) => {
                let mut part = &self.lanes[lane].slots[slot];
                for &index in &place.path {
                    part = part.part(index as usize);
                }
                Ok(part.clone())
            }
            Base::Global(global) => {
                let kind = if place.ty.is_atomic() {
                    AccessKind::AtomicLoad
                } else {
                    AccessKind::Read
                };
                let access = Access { kind, lane, span };
                let address = Address {
                    global,
                    offset: place.offset,
                };
                self.track(access, address, place, &Concrete::Unknown)?;
                Ok(self.read(address, place.ty))
            }
        }
    }

    /// Stores through a pointer. A store that is out of range is dropped.
    pub fn store(
        &mut self,
        pointer: &Concrete<'a>,
        value: Concrete<'a>,
        lane: usize,
        span: Span,
    ) -> RunResult {
        let place = pointer.place()?;
        if let Some(bad_index) = place.bad_index {
            return self.observe_bad_index(place.name, bad_index, lane, "writes");
        }
        match place.base {
            Base::Slot(slot) => {
                let copied = parts_to_copy(&self.lanes[lane].slots[slot], &place.path)?;
                self.pay_for_value(copied)?;
                replace_part(&mut self.lanes[lane].slots[slot], &place.path, value)
            }
            Base::Global(global) => {
                let kind = if place.ty.is_atomic() {
                    AccessKind::AtomicStore
                } else {
                    AccessKind::Write
                };
                let access = Access { kind, lane, span };
                let address = Address {
                    global,
                    offset: place.offset,
                };
                self.track(access, address, place, &value)?;
                self.write(address, place.ty, &value)
            }
        }
    }

    /// Updates an atomic and returns its old value. A compare-exchange also returns whether it
    /// exchanged. An update that is out of range finds zero, and changes nothing.
    pub fn atomic(
        &mut self,
        pointer: &Concrete<'a>,
        update: AtomicUpdate<'a>,
        lane: usize,
        span: Span,
    ) -> RunResult<Concrete<'a>> {
        let place = pointer.place()?;
        if let Some(bad_index) = place.bad_index {
            self.observe_bad_index(place.name, bad_index, lane, "updates")?;
            let zero = self.zero(place.ty)?;
            return Ok(match update.expected {
                Some(_) => Concrete::list(vec![zero, Concrete::Bool(false)]),
                None => zero,
            });
        }
        let kind = AccessKind::of_update(update.function);
        let address = Address {
            global: place.global().ok_or(Stop::UNKNOWN)?,
            offset: place.offset,
        };
        self.track(
            Access { kind, lane, span },
            address,
            place,
            &Concrete::Unknown,
        )?;

        let old = self.read(address, place.ty);
        let Some(expected) = update.expected else {
            let new = updated(update.function, &old, update.operand);
            self.write(address, place.ty, &new)?;
            return Ok(old);
        };
        let exchanged = old.binary(BinaryOperator::Equal, &expected);
        let new = match exchanged {
            Concrete::Bool(true) => &update.operand,
            Concrete::Bool(false) => &old,
            _ => &Concrete::Unknown,
        };
        self.write(address, place.ty, new)?;
        Ok(Concrete::list(vec![old, exchanged]))
    }

    /// Pays for an access to a global, and checks it for races. `written` is the value of a store,
    /// and is unknown for any other access.
    fn track(
        &mut self,
        access: Access,
        address: Address,
        place: &Place<'a>,
        written: &Concrete<'a>,
    ) -> RunResult {
        self.pay_for_value(place.ty.scalars)?;
        self.spend(place.ty.scalars * u64::from(place.ty.depth))?;
        if !self.count_access(access, address)? {
            return Ok(());
        }
        match place.vector_offset {
            // WGSL lets an access to one component touch the whole vector.
            Some(offset) => {
                let vector = Address { offset, ..address };
                self.access_location(access, vector, address.offset, written)
            }
            None => self.access_locations(access, address, place.ty, written),
        }
    }

    /// Numbers an access, and returns true, if another invocation could race with it.
    pub fn count_access(&mut self, access: Access, address: Address) -> RunResult<bool> {
        if !self.ir.globals[address.global].is_shared_and_mutable() {
            return Ok(false);
        }
        self.accesses += 1;
        self.interactions += 1;
        if self.watched_access == Some(self.accesses) {
            self.watched_counters = self.counters(access.lane);
            return Err(Stop::FAULT);
        }
        Ok(true)
    }

    /// Returns the name of the first element of an output that the run has not written.
    pub fn first_unwritten(&mut self, global: usize) -> Option<String> {
        let variable = &self.ir.globals[global];
        let mut cells = self.setup.inputs.cells_of(self.ir, global)?;
        self.steps += (cells.count() / 8 + self.memory.len()) as u64;
        for address in self
            .memory
            .keys()
            .filter(|address| address.global == global)
        {
            match variable.texture() {
                Some(texture) => {
                    cells.mark(coordinates_at(texture, address.offset).map(u64::from), 0)
                }
                // A scalar counts as written if its first cell is.
                None => cells.mark(std::iter::once(address.offset), CELL_BYTES),
            }
        }
        Some(variable.element_name(&cells.first_unmarked()?))
    }

    /// Writes one scalar or texel.
    pub fn write_location(&mut self, address: Address, value: Concrete<'a>) -> RunResult {
        if self.memory.insert(address, value).is_none() {
            self.spend(2)?;
            self.hold(WRITTEN_BYTES)?;
        }
        Ok(())
    }

    fn read(&mut self, address: Address, ty: &Type) -> Concrete<'a> {
        if let Some(scalar) = ty.scalar() {
            return self.read_scalar(address, scalar);
        }
        let parts = ty
            .children()
            .map(|child| self.read(address.plus(child.offset), child.ty));
        Concrete::list(parts.collect())
    }

    fn read_scalar(&mut self, address: Address, scalar: Scalar) -> Concrete<'a> {
        let variable = &self.ir.globals[address.global];
        if variable.is_shared_and_mutable() {
            if self.is_partial() {
                return Concrete::Unknown;
            }
            if let Some(written) = self.memory.get(&address) {
                return written.clone();
            }
        }
        if variable.is_workgroup() {
            self.log.read_unwritten_memory = true;
            Concrete::from_bits(0, scalar)
        } else if variable.is_storage() {
            self.preset(address, scalar)
                .unwrap_or_else(|| self.setup.fill.value(address, scalar))
        } else {
            self.uniform(address, scalar)
        }
    }

    fn write(&mut self, address: Address, ty: &Type, value: &Concrete<'a>) -> RunResult {
        if ty.scalar().is_some() {
            self.write_location(address, value.clone())?;
        }
        for (index, child) in ty.children().enumerate() {
            self.write(address.plus(child.offset), child.ty, value.part(index))?;
        }
        Ok(())
    }
}

/// Returns the value that an atomic has after an update other than a compare-exchange.
pub fn updated<'a>(
    function: AtomicFunction,
    old: &Concrete<'a>,
    operand: Concrete<'a>,
) -> Concrete<'a> {
    match function {
        AtomicFunction::Add => old.binary(BinaryOperator::Add, &operand),
        AtomicFunction::Subtract => old.binary(BinaryOperator::Subtract, &operand),
        AtomicFunction::And => old.binary(BinaryOperator::And, &operand),
        AtomicFunction::InclusiveOr => old.binary(BinaryOperator::InclusiveOr, &operand),
        AtomicFunction::ExclusiveOr => old.binary(BinaryOperator::ExclusiveOr, &operand),
        AtomicFunction::Min => math::call(MathFunction::Min, &[old, &operand]),
        AtomicFunction::Max => math::call(MathFunction::Max, &[old, &operand]),
        AtomicFunction::Exchange { .. } => operand,
    }
}

/// Returns how many parts [`replace_part`] will copy. Values share their lists until one is
/// changed, so it copies every list on the path from the first that is shared.
fn parts_to_copy(whole: &Concrete, path: &[u32]) -> RunResult<u64> {
    let mut part = whole;
    let mut is_shared = false;
    let mut copied = 0;
    for &index in path {
        let Concrete::List(parts) = part else { break };
        is_shared |= Rc::strong_count(parts) > 1;
        if is_shared {
            copied += parts.len() as u64;
        }
        part = parts.get(index as usize).ok_or(Stop::UNKNOWN)?;
    }
    Ok(copied)
}

fn replace_part<'a>(whole: &mut Concrete<'a>, path: &[u32], value: Concrete<'a>) -> RunResult {
    let mut part = whole;
    for &index in path {
        // A store to part of an unknown value leaves it unknown.
        let Concrete::List(parts) = part else {
            return Ok(());
        };
        part = Rc::make_mut(parts)
            .get_mut(index as usize)
            .ok_or(Stop::UNKNOWN)?;
    }
    *part = value;
    Ok(())
}
