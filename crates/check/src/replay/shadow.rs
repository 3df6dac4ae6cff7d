//! Who has touched each location since the last barrier.

use super::number::Concrete;
use super::{Machine, ObservedFault, ObservedInvocation, RunResult};
use crate::Kind;
use crate::exec::AccessKind;
use crate::types::Type;
use naga::Span;
use rustc_hash::FxHashMap;

/// Records kept for one statement and location. Two lanes and two values are enough to show any
/// later access a record of another lane with another value.
const MAX_RECORDS: usize = 4;
/// What a location takes beside its records, in a table that grows by doubling.
const CELL_BYTES: usize = 128;

#[derive(Default)]
pub struct Shadow<'a> {
    cells: FxHashMap<(usize, u64), Vec<Record<'a>>>,
}

#[derive(Clone, Copy)]
pub struct Touch {
    pub global: usize,
    pub kind: AccessKind,
    pub lane: usize,
    pub span: Span,
}

struct Record<'a> {
    touch: Touch,
    group: usize,
    epoch: u32,
    serial: u64,
    /// Where a write went within the cell, and what it wrote.
    offset: u64,
    value: Concrete<'a>,
}

impl Shadow<'_> {
    pub fn forget(&mut self, is_gone: impl Fn(usize) -> bool) {
        self.cells.retain(|&(global, _), _| !is_gone(global));
    }
}

impl Record<'_> {
    fn writes_as(&self, other: &Self) -> bool {
        self.offset == other.offset && self.value.same_as(&other.value)
    }

    fn clash(&self, other: &Self) -> Option<Kind> {
        let kinds = [self.touch.kind, other.touch.kind];
        if self.group == other.group
            && (self.epoch != other.epoch || self.touch.lane == other.touch.lane)
        {
            None
        } else if kinds.iter().all(|kind| kind.is_atomic()) {
            (kinds.contains(&AccessKind::AtomicStore) && !self.writes_as(other))
                .then_some(Kind::UnorderedAtomic)
        } else if self.writes_as(other) {
            Some(Kind::SameValueRace)
        } else {
            kinds.iter().any(|kind| kind.writes()).then_some(Kind::Race)
        }
    }
}

fn action(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Read | AccessKind::AtomicLoad => "reads",
        AccessKind::Write | AccessKind::AtomicStore => "writes",
        AccessKind::AtomicUpdate => "updates",
    }
}

impl<'a> Machine<'a> {
    /// Touches each scalar and each whole vector of a value at `offset`.
    pub(super) fn touch_cells(
        &mut self,
        touch: Touch,
        ty: &Type,
        offset: u64,
        value: &Concrete<'a>,
    ) -> RunResult {
        if ty.scalar().is_some() || ty.is_vector() {
            return self.touch_cell(touch, offset, offset, value);
        }
        ty.children()
            .enumerate()
            .try_for_each(|(at, (child, start))| {
                self.touch_cells(
                    touch,
                    child,
                    offset + start,
                    value.parts().get(at).unwrap_or(&Concrete::Unknown),
                )
            })
    }

    pub(super) fn touch_cell(
        &mut self,
        touch: Touch,
        cell: u64,
        offset: u64,
        value: &Concrete<'a>,
    ) -> RunResult {
        let variable = &self.ir.globals[touch.global];
        let epoch = self.epochs[usize::from(variable.is_storage())];
        let new = Record {
            touch,
            group: self.group,
            epoch,
            serial: self.accesses,
            offset,
            value: value.clone(),
        };
        let records = self.shadow.cells.entry((touch.global, cell)).or_default();
        let capacity = records.capacity();
        self.steps += records.len() as u64 / 2;
        let clashes: Vec<_> = records
            .iter()
            .filter_map(|old| Some((old.clash(&new)?, old.touch, old.group, old.serial)))
            .collect();

        let same_statement =
            |old: &Record| (old.touch.span, old.touch.kind) == (touch.span, touch.kind);
        // To another workgroup, a record from before a barrier is as good as a new one, but only if it wrote the same.
        let is_outdated = |old: &Record| old.group == new.group && old.epoch != epoch;
        let is_like = |old: &Record| touch.kind.reads() || old.writes_as(&new);
        records.retain(|old| {
            !(same_statement(old) && is_outdated(old) && (is_like(old) || variable.is_workgroup()))
        });
        let peers = || {
            records
                .iter()
                .filter(|old| same_statement(old) && !is_outdated(old))
        };
        let is_repeat = peers()
            .any(|old| (old.group, old.touch.lane) == (new.group, touch.lane) && is_like(old));
        if !is_repeat
            && peers().filter(|old| is_like(old)).count() < 2
            && peers().count() < MAX_RECORDS
        {
            if records
                .iter()
                .filter(|old| same_statement(old) && is_outdated(old))
                .count()
                > MAX_RECORDS
            {
                records.retain(|old| !(same_statement(old) && is_outdated(old)));
            }
            records.reserve_exact(usize::from(capacity == 0));
            records.push(new);
        }
        let grown = (records.capacity() - capacity) * size_of::<Record>()
            + if capacity == 0 { CELL_BYTES } else { 0 };
        self.hold(grown as u64)?;
        self.spend(2 + grown as u64 / 64)?;

        for (kind, earlier, group, serial) in clashes {
            let other = ObservedInvocation {
                group: self.setup.schedule[group].group,
                ..self.invocation(earlier.lane, earlier.span, action(earlier.kind))
            };
            let invocations = vec![
                self.invocation(touch.lane, touch.span, action(touch.kind)),
                other,
            ];
            let mut observed = ObservedFault {
                earlier: Some(serial),
                ..ObservedFault::new(kind, &variable.name, invocations)
            };
            if (self.wanted)(&observed) {
                observed.element = Some(format!(
                    "{}{}",
                    variable.name,
                    variable.ty.path_to_location(cell)
                ));
            }
            self.observe(observed)?;
        }
        Ok(())
    }
}
