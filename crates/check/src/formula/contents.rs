//! Fills buffers so that they meet the preconditions, as a replay needs.
//!
//! The filling is a guess, which keeps the words that a witness has chosen. It is then tested
//! against every precondition, so a fault is never shown on data that the caller has ruled out.

use super::{Claim, Formulas, Operand, WordArray};
use crate::budget::Budget;
use crate::domain::Size;
use crate::inputs::Inputs;
use crate::term::Range;
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// The longest array that is filled.
const MAX_WORDS: u32 = 1 << 22;
/// The length of an array whose length the launch and the witness leave open.
const OPEN_LENGTH: u32 = 1 << 10;
/// The work of filling one word, or of testing one claim on it.
const WORD_WORK: u64 = 20;

/// The values that the words of an array lean towards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// They rise evenly from the least that is allowed towards the greatest.
    Even,
    Low,
    High,
    /// They are low in every other array and high in the rest, which suits `starts[] <= ends[]`.
    Alternating {
        first_is_low: bool,
    },
}

impl Spread {
    pub const ALL: [Self; 5] = [
        Self::Even,
        Self::Low,
        Self::High,
        Self::Alternating { first_is_low: true },
        Self::Alternating {
            first_is_low: false,
        },
    ];

    fn value(self, array: usize, index: usize, count: usize, range: Range) -> i128 {
        match self {
            Self::Even => range.lo + (range.width() + 1) * index as i128 / count as i128,
            Self::Low => range.lo,
            Self::High => range.hi,
            Self::Alternating { first_is_low } if first_is_low == array.is_multiple_of(2) => {
                range.lo
            }
            Self::Alternating { .. } => range.hi,
        }
    }
}

/// The words of one of [`Formulas::arrays`] at the start of a run.
#[derive(Clone, Debug)]
pub struct ArrayContents {
    array: WordArray,
    words: Arc<[u32]>,
}

impl ArrayContents {
    /// Returns the word at a byte offset of a global, if it is one of these.
    pub fn word_at(&self, global: usize, offset: u64) -> Option<u32> {
        let distance = offset.checked_sub(self.array.start)?;
        let stride = self.array.stride.max(1);
        if global != self.array.global || !distance.is_multiple_of(stride) {
            return None;
        }
        self.words.get((distance / stride) as usize).copied()
    }

    fn value(&self, index: usize) -> i128 {
        let bits = self.words.get(index).copied().unwrap_or(0);
        value_of_bits(&self.array, bits)
    }
}

fn value_of_bits(array: &WordArray, bits: u32) -> i128 {
    if array.is_signed {
        (bits as i32).into()
    } else {
        bits.into()
    }
}

impl Inputs {
    /// Returns these inputs with contents that meet the preconditions, if this guess finds any.
    pub fn meeting_preconditions(&self, spread: Spread, budget: &Budget) -> Option<Self> {
        let mut inputs = self.clone();
        let Some(formulas) = self
            .formulas
            .as_deref()
            .filter(|_| !self.required.is_empty())
        else {
            return Some(inputs);
        };
        for claim in formulas.claims(&self.required) {
            if let Claim::Comparison(comparison) = claim {
                for operand in comparison.operands() {
                    inputs.close_open_size(operand);
                }
            }
        }
        let empty = |array: &WordArray| ArrayContents {
            array: array.clone(),
            words: Arc::new([]),
        };
        inputs.contents = formulas.arrays.iter().map(empty).collect();
        // Arrays are mostly compared with scalars, so those get their values first.
        let mut order = Vec::from_iter(0..formulas.arrays.len());
        order.sort_by_key(|&at| !formulas.arrays[at].is_scalar());
        for at in order {
            inputs.contents[at].words = inputs.fill(formulas, at, spread, budget)?;
        }
        let mut claims = formulas.claims(&self.required);
        let all_hold = claims.all(|claim| inputs.holds(claim, budget));
        all_hold.then_some(inputs)
    }

    fn close_open_size(&mut self, operand: Operand) {
        if let Operand::Open(size) = operand
            && self.size(size).is_none()
        {
            let value = match size {
                Size::Extent(_, extent) => extent.values().hi.min(OPEN_LENGTH.into()) as u32,
                _ => OPEN_LENGTH,
            };
            self.give(size, value);
        }
    }

    /// Returns the value of `operand`. One that stands for every word is taken at `index`.
    fn value_of(&self, operand: Operand, index: usize) -> i128 {
        match operand {
            Operand::Variable(at) => self.point[at],
            Operand::Open(size) => self.size(size).unwrap_or(0).into(),
            Operand::Word { array, index: own } => {
                self.contents[array].value(own.map_or(index, |own| own as usize))
            }
        }
    }

    fn fill(
        &mut self,
        formulas: &Formulas,
        at: usize,
        spread: Spread,
        budget: &Budget,
    ) -> Option<Arc<[u32]>> {
        let array = &formulas.arrays[at];
        let count = match array.count {
            Some(count) => count,
            None => *self.lengths[array.global].get_or_insert(OPEN_LENGTH),
        };
        if count > MAX_WORDS || !budget.spend(WORD_WORK * u64::from(count)) {
            return None;
        }
        let range_of = |operand| match operand {
            Operand::Word { array, .. } if self.contents[array].words.is_empty() => {
                formulas.range_of(operand)
            }
            _ => Range::new(self.value_of(operand, 0), self.value_of(operand, 0)),
        };
        let range = formulas.word_range(at, &self.required, &range_of);
        let has = |wanted: fn(&Claim) -> Option<usize>| {
            formulas
                .claims(&self.required)
                .any(|claim| wanted(claim) == Some(at))
        };
        let is_sorted = has(|claim| match *claim {
            Claim::Sorted(array) => Some(array),
            _ => None,
        });
        let is_distinct = has(|claim| match *claim {
            Claim::Distinct(array) => Some(array),
            _ => None,
        });

        let chosen = self.chosen_words(formulas, at, count);
        let guess = |(index, chosen): (usize, &Option<i128>)| {
            chosen.unwrap_or_else(|| spread.value(at, index, count as usize, range))
        };
        let mut values = Vec::from_iter(chosen.iter().enumerate().map(guess));
        if is_sorted {
            make_sorted(&mut values, &chosen, is_distinct.into());
        } else if is_distinct {
            make_distinct(&mut values, &chosen, range.lo);
        }
        Some(values.into_iter().map(|value| value as u32).collect())
    }

    /// Returns the words of an array that the witness has chosen, or that a precondition fixes.
    fn chosen_words(&self, formulas: &Formulas, at: usize, count: u32) -> Vec<Option<i128>> {
        let array = &formulas.arrays[at];
        let of_witness = |index| {
            let bits = self.words.get(&(array.global, array.offset_of(index)))?;
            Some(value_of_bits(array, *bits))
        };
        let mut chosen = Vec::from_iter((0..count).map(of_witness));
        let range_of = |operand| formulas.range_of(operand);
        for claim in formulas.claims(&self.required) {
            let Claim::Comparison(comparison) = claim else {
                continue;
            };
            for operand in comparison.operands() {
                if let Operand::Word { array, index } = operand
                    && array == at
                    && let Some(word) = index.and_then(|index| chosen.get_mut(index as usize))
                {
                    let range = comparison.narrow(operand, range_of(operand), &range_of);
                    if range.width() == 0 {
                        *word = Some(range.lo);
                    }
                }
            }
        }
        chosen
    }

    fn holds(&self, claim: &Claim, budget: &Budget) -> bool {
        let count_of = |array: usize| self.contents[array].words.len();
        let count = match claim {
            Claim::Comparison(comparison) => {
                let counts = comparison.whole_arrays().into_iter().map(count_of);
                counts.min().unwrap_or(1)
            }
            &(Claim::Sorted(array) | Claim::Distinct(array)) => count_of(array),
        };
        if !budget.spend(WORD_WORK * count as u64) {
            return false;
        }
        let values = |array: usize| (0..count).map(move |index| self.contents[array].value(index));
        match claim {
            Claim::Comparison(comparison) => {
                (0..count).all(|index| comparison.holds(&|operand| self.value_of(operand, index)))
            }
            &Claim::Sorted(array) => values(array).is_sorted(),
            &Claim::Distinct(array) => FxHashSet::from_iter(values(array)).len() == count,
        }
    }
}

/// Moves the words that were not chosen until each is at least `gap` above the one before it.
fn make_sorted(values: &mut [i128], chosen: &[Option<i128>], gap: i128) {
    for at in 1..values.len() {
        if chosen[at].is_none() {
            values[at] = values[at].max(values[at - 1] + gap);
        }
    }
    for at in (1..values.len()).rev() {
        if chosen[at - 1].is_none() {
            values[at - 1] = values[at - 1].min(values[at] - gap);
        }
    }
}

/// Gives each word that was not chosen, and whose value is taken, the least that is still free.
fn make_distinct(values: &mut [i128], chosen: &[Option<i128>], mut least_free: i128) {
    let mut taken = FxHashSet::from_iter(chosen.iter().flatten().copied());
    for (value, chosen) in values.iter_mut().zip(chosen) {
        while chosen.is_none() && !taken.insert(*value) {
            *value = least_free;
            least_free += 1;
        }
    }
}
