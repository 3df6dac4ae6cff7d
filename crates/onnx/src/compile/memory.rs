//! Decides when each result is dropped, and which large ones share a buffer.
//!
//! The library hands a dropped tensor's buffer only to a tensor of nearly its size. The feature
//! maps of a network have many sizes, so that alone would keep a buffer or two of each. Products,
//! convolutions and chains can write into any tensor, so theirs lie in *slots* instead: results
//! whose lifetimes do not overlap share the buffer of the largest.

use super::{Fusion, Output};
use crate::data::DataType;
use crate::ir::{Id, Instruction};
use std::cmp::Reverse;
use std::ops::RangeInclusive;

/// Smaller results are left to the library.
const MIN_SLOT_ELEMENTS: usize = 1 << 14;

/// A buffer that several results use in turn.
#[derive(Clone, Copy)]
pub struct Slot {
    pub data_type: DataType,
    pub len: usize,
}

pub struct Layout {
    /// For each instruction, the one whose memory it may be a view of, or itself.
    pub bases: Vec<Id>,
    /// The instructions that are no outputs, in the order in which they are last read, each with
    /// the position of the dispatch that does that.
    pub releases: Vec<Release>,
    /// The slots, from the largest down.
    pub slots: Vec<Slot>,
    /// For each instruction, the slot that its result lies in.
    pub slot_of: Vec<Option<usize>>,
}

pub struct Release {
    pub after: Id,
    pub instruction: Id,
}

impl Layout {
    pub fn new(instructions: &[Instruction], outputs: &[Output], fusion: &Fusion) -> Self {
        const NEVER: Id = Id::MAX;
        let mut bases: Vec<Id> = Vec::with_capacity(instructions.len());
        let mut last_reads = vec![0; instructions.len()];
        for (id, instruction) in instructions.iter().enumerate() {
            bases.push(if instruction.op.is_view() {
                bases[instruction.operands[0]]
            } else {
                id
            });
            for &operand in &instruction.operands {
                last_reads[operand] = fusion.roots[id].max(last_reads[operand]);
            }
        }
        for output in outputs {
            last_reads[output.instruction] = NEVER;
        }
        let mut releases = Vec::from_iter(
            last_reads
                .iter()
                .enumerate()
                .map(|(instruction, &after)| Release { after, instruction }),
        );
        releases.retain(|release| release.after != NEVER);
        releases.sort_unstable_by_key(|release| release.after);

        // Memory lives for as long as any view of it is read.
        for (id, &base) in bases.iter().enumerate() {
            last_reads[base] = last_reads[id].max(last_reads[base]);
        }
        let takes_slot = |&id: &Id| {
            let instruction = &instructions[id];
            (instruction.op.is_elementwise() || instruction.op.takes_epilogue())
                && fusion.roots[id] == id
                && last_reads[id] != NEVER
                && instruction.data_type.is_float()
                && instruction.len() >= MIN_SLOT_ELEMENTS
        };
        let mut tenants = Vec::from_iter((0..instructions.len()).filter(takes_slot));
        tenants.sort_by_key(|&id| Reverse(instructions[id].len()));

        let mut slots: Vec<Slot> = Vec::new();
        let mut lifetimes: Vec<Vec<RangeInclusive<Id>>> = Vec::new();
        let mut slot_of = vec![None; instructions.len()];
        for id in tenants {
            let data_type = instructions[id].data_type;
            let lifetime = id..=last_reads[id];
            // The lifetimes of a slot are in order, so only the next that ends can overlap this one.
            let place = |taken: &[RangeInclusive<Id>]| {
                taken.partition_point(|other| other.end() < lifetime.start())
            };
            let is_free = |&slot: &usize| {
                let taken = &lifetimes[slot];
                slots[slot].data_type == data_type
                    && taken
                        .get(place(taken))
                        .is_none_or(|next| next.start() > lifetime.end())
            };
            let slot = (0..slots.len()).find(is_free).unwrap_or(slots.len());
            if slot == slots.len() {
                slots.push(Slot {
                    data_type,
                    len: instructions[id].len(),
                });
                lifetimes.push(Vec::new());
            }
            let position = place(&lifetimes[slot]);
            lifetimes[slot].insert(position, lifetime);
            slot_of[id] = Some(slot);
        }
        Self {
            bases,
            releases,
            slots,
            slot_of,
        }
    }
}
