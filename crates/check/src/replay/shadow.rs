//! Dynamic race detection with shadow memory.
//!
//! A *location* is a scalar or a whole vector. Its shadow holds records of earlier accesses, each
//! with its invocation and its barrier interval. Only a barrier orders the accesses of two
//! invocations, and only within a workgroup. So two accesses by different invocations are unordered
//! if their workgroups differ or their barrier intervals are the same.
//!
//! A reported race is real because each record is of an access that the run made. Records are
//! dropped to bound the memory, which cannot make a race appear.

use super::memory::Address;
use super::texture::{binding_at, coordinates_at};
use super::value::Concrete;
use super::{Machine, ObservedFault, RunResult};
use crate::Kind;
use crate::exec::AccessKind;
use crate::ir::{Fence, Global};
use crate::types::{Shape, Type};
use naga::{Barrier, Span};
use rustc_hash::FxHashMap;

/// The records kept for one statement and location. Two lanes and two values are enough to show any
/// later access a record of another lane with another value.
const MAX_RECORDS: usize = 4;
/// Of those records, this many may be of reads, or of writes of one value.
const MAX_ALIKE_RECORDS: usize = 2;
/// The memory of a location beside its records, in a table that grows by doubling.
const LOCATION_BYTES: usize = 128;

/// The barrier interval that a workgroup is in, for each kind of memory. It is the number of
/// barriers for that memory which the workgroup has passed.
#[derive(Default)]
pub struct BarrierIntervals {
    by_fence: [u32; Fence::ALL.len()],
}

impl BarrierIntervals {
    pub fn pass(&mut self, barrier: Barrier) {
        for (count, fence) in self.by_fence.iter_mut().zip(Fence::ALL) {
            *count += u32::from(fence.is_part_of(barrier));
        }
    }
}

#[derive(Default)]
pub struct Shadow<'a> {
    locations: FxHashMap<Address, Vec<Record<'a>>>,
}

impl Shadow<'_> {
    pub fn retain(&mut self, is_kept: impl Fn(&Address) -> bool) {
        self.locations.retain(|location, _| is_kept(location));
    }
}

/// One lane's load, store or atomic.
#[derive(Clone, Copy)]
pub struct Access {
    pub kind: AccessKind,
    pub lane: usize,
    pub span: Span,
}

impl Access {
    /// Returns the word for this access in a diagnostic.
    pub fn action(self) -> &'static str {
        match self.kind {
            AccessKind::Read | AccessKind::AtomicLoad => "reads",
            AccessKind::Write | AccessKind::AtomicStore => "writes",
            AccessKind::AtomicSum | AccessKind::AtomicUpdate => "updates",
        }
    }
}

/// What the shadow remembers of an access to one location.
struct Record<'a> {
    access: Access,
    /// The workgroup, by its index in the schedule.
    group: u32,
    interval: u32,
    /// The lane's subgroup and the subgroup barriers that it has passed. Both are zero for memory
    /// that those do not order.
    subgroup: u32,
    subgroup_interval: u32,
    /// The number of the access among all of the run.
    serial: u64,
    /// The byte offset of the access. It is past the location's own for a vector's component.
    offset: u64,
    /// The value of a store. It is unknown for any other access.
    written: Concrete<'a>,
}

/// The memory that the budget is charged for one record. It covers the record's real size.
const RECORD_BYTES: usize = 88;
const _: () = assert!(size_of::<Record>() <= RECORD_BYTES);

/// An earlier access that is unordered with a new one, and what is wrong with the pair.
struct Conflict {
    kind: Kind,
    access: Access,
    group: usize,
    serial: u64,
}

impl Record<'_> {
    fn writes_the_same_as(&self, other: &Self) -> bool {
        self.offset == other.offset && self.written.same_as(&other.written)
    }

    fn is_of_same_invocation(&self, other: &Self) -> bool {
        self.group == other.group && self.access.lane == other.access.lane
    }

    fn is_of_same_statement(&self, other: &Self) -> bool {
        self.access.span == other.access.span && self.access.kind == other.access.kind
    }

    fn is_across_a_barrier_from(&self, other: &Self) -> bool {
        self.group == other.group && self.interval != other.interval
    }

    fn is_across_a_subgroup_barrier_from(&self, other: &Self) -> bool {
        self.group == other.group
            && self.subgroup == other.subgroup
            && self.subgroup_interval != other.subgroup_interval
    }

    fn conflict_with(&self, new: &Self) -> Option<Conflict> {
        if self.is_of_same_invocation(new)
            || self.is_across_a_barrier_from(new)
            || self.is_across_a_subgroup_barrier_from(new)
        {
            return None;
        }
        let kinds = [self.access.kind, new.access.kind];
        let kind = if kinds.iter().all(|kind| kind.is_atomic()) {
            if !self.access.kind.wants_order_with(new.access.kind) || self.writes_the_same_as(new) {
                return None;
            }
            Kind::UnorderedAtomic
        } else if self.writes_the_same_as(new) {
            Kind::SameValueRace
        } else if kinds.iter().any(|kind| kind.writes()) {
            Kind::Race
        } else {
            return None;
        };
        Some(Conflict {
            kind,
            access: self.access,
            group: self.group as usize,
            serial: self.serial,
        })
    }
}

/// Adds a record to those of a location, and keeps few for each statement.
fn remember<'a>(records: &mut Vec<Record<'a>>, new: Record<'a>, is_workgroup_memory: bool) {
    let is_alike = |old: &Record| new.access.kind.reads() || old.writes_the_same_as(&new);
    let is_outdated =
        |old: &Record| old.is_of_same_statement(&new) && old.is_across_a_barrier_from(&new);
    let is_peer = |old: &Record| {
        old.is_of_same_statement(&new)
            && !old.is_across_a_barrier_from(&new)
            && old.subgroup_interval == new.subgroup_interval
            && old.subgroup == new.subgroup
    };

    // An outdated record can race only with another workgroup, so only in storage. There the new
    // record can stand in for it, but only if it wrote the same.
    records.retain(|old| !(is_outdated(old) && (is_workgroup_memory || is_alike(old))));

    let mut peers = 0;
    let mut alike_peers = 0;
    for old in records.iter().filter(|old| is_peer(old)) {
        peers += 1;
        if is_alike(old) {
            alike_peers += 1;
            if old.is_of_same_invocation(&new) {
                return;
            }
        }
    }
    if alike_peers >= MAX_ALIKE_RECORDS || peers >= MAX_RECORDS {
        return;
    }
    if records.iter().filter(|old| is_outdated(old)).count() > MAX_RECORDS {
        records.retain(|old| !is_outdated(old));
    }
    // Most locations never get a second record.
    if records.capacity() == 0 {
        records.reserve_exact(1);
    }
    records.push(new);
}

impl<'a> Machine<'a> {
    /// Checks and records an access to each location of a value at `address`.
    pub fn access_locations(
        &mut self,
        access: Access,
        address: Address,
        ty: &Type,
        written: &Concrete<'a>,
    ) -> RunResult {
        if ty.scalar().is_some() || ty.is_vector() {
            return self.access_location(access, address, address.offset, written);
        }
        for (index, child) in ty.children().enumerate() {
            self.access_locations(
                access,
                address.plus(child.offset),
                child.ty,
                written.part(index),
            )?;
        }
        Ok(())
    }

    /// Checks and records an access at `offset`, which lies in `location`.
    pub fn access_location(
        &mut self,
        access: Access,
        location: Address,
        offset: u64,
        written: &Concrete<'a>,
    ) -> RunResult {
        let variable = &self.ir.globals[location.global];
        let has_subgroup_order = self.ir.has_subgroup_barriers && variable.is_workgroup();
        let if_ordered = |number| if has_subgroup_order { number } else { 0 };
        let new = Record {
            access,
            group: self.group as u32,
            interval: self.intervals.by_fence[variable.fence() as usize],
            subgroup: if_ordered(self.positions[access.lane].subgroup),
            subgroup_interval: if_ordered(self.lanes[access.lane].subgroup_barriers),
            serial: self.accesses,
            offset,
            written: written.clone(),
        };
        let records = self.shadow.locations.entry(location).or_default();
        self.steps += records.len() as u64 / 2;
        let conflicts = Vec::from_iter(records.iter().filter_map(|old| old.conflict_with(&new)));

        let old_capacity = records.capacity();
        remember(records, new, variable.is_workgroup());
        let mut new_bytes = (records.capacity() - old_capacity) * RECORD_BYTES;
        if old_capacity == 0 {
            new_bytes += LOCATION_BYTES;
        }
        self.hold(new_bytes as u64)?;
        self.spend(2 + new_bytes as u64 / 64)?;

        for conflict in conflicts {
            self.observe_conflict(access, location, conflict)?;
        }
        Ok(())
    }

    fn observe_conflict(
        &mut self,
        access: Access,
        location: Address,
        conflict: Conflict,
    ) -> RunResult {
        let variable = &self.ir.globals[location.global];
        let describe = |access: Access| self.invocation(access.lane, access.span, access.action());
        let mut earlier = describe(conflict.access);
        earlier.group = self.setup.schedule[conflict.group].group;
        let invocations = vec![describe(access), earlier];
        let mut fault = ObservedFault::new(conflict.kind, &variable.name, invocations);
        fault.earlier_access = Some(conflict.serial);
        // Naming the location is slow, and only the fault that is sought needs a name.
        if (self.wanted)(&fault) {
            fault.element = Some(location_name(variable, location.offset));
        }
        self.observe(fault)
    }
}

fn location_name(variable: &Global, offset: u64) -> String {
    let Some(texture) = variable.texture() else {
        return format!("{}{}", variable.name, variable.ty.path_to_location(offset));
    };
    let is_array = matches!(variable.ty.shape, Shape::Bindings { .. });
    let mut path = Vec::from_iter(is_array.then(|| binding_at(offset)));
    path.extend(coordinates_at(texture, offset));
    variable.element_name(&path)
}
