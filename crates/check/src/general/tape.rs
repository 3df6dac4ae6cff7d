//! The conditions of a general proof, as a straight-line program over intervals.
//!
//! A condition shows that something cannot happen by a step whose interval is empty. If a step has
//! no result, as when a number outgrows its bits, the launch is not covered.

use super::interval::{MAX_BOUND, Operation, bounded};
use crate::domain::Domain;
use crate::term::{Range, WORD};
use rustc_hash::FxHashMap;

/// The position of a step, which stands for its interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Constant(Range),
    /// The size at this position of the domain.
    Size(usize),
    Apply(Operation, Slot, Slot),
}

/// One summand of an index: `weight * value`, where the launch fixes the weight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Digit {
    pub weight: Slot,
    pub values: Slot,
    /// Any two of its values differ by a multiple of this, which is positive.
    pub stride: i128,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Condition {
    IsEmpty(Slot),
    /// Either `reached` is empty, or two sums of these digits that agree modulo 2^32 agree in each.
    IsPositional {
        digits: Vec<Digit>,
        reached: Slot,
    },
}

impl Condition {
    fn slots(&mut self) -> Vec<&mut Slot> {
        match self {
            Self::IsEmpty(slot) => vec![slot],
            Self::IsPositional { digits, reached } => {
                let of_digits = digits
                    .iter_mut()
                    .flat_map(|digit| [&mut digit.weight, &mut digit.values]);
                of_digits.chain([reached]).collect()
            }
        }
    }

    fn is_met(&self, values: &[Range]) -> bool {
        let value = |slot: Slot| values[slot.0 as usize];
        match self {
            Self::IsEmpty(slot) => value(*slot).is_empty(),
            Self::IsPositional { digits, reached } => {
                value(*reached).is_empty() || is_positional(digits, value).unwrap_or(false)
            }
        }
    }
}

/// It is so if the least change of each digit outweighs all changes of the lighter ones together,
/// and all changes together are less than 2^32.
fn is_positional(digits: &[Digit], value: impl Fn(Slot) -> Range) -> Option<bool> {
    let mut changes = Vec::new();
    for digit in digits {
        let weight = value(digit.weight);
        let width = value(digit.values).width();
        if weight.width() != 0 {
            return None;
        }
        if width >= digit.stride {
            let least = weight.lo.abs().checked_mul(digit.stride)?;
            changes.push((least, least.checked_mul(width / digit.stride)?));
        }
    }
    changes.sort_unstable();
    let mut lighter: i128 = 0;
    for (least, most) in changes {
        if least <= lighter {
            return Some(false);
        }
        lighter = lighter.checked_add(most)?;
    }
    Some(lighter < WORD)
}

/// A finished program, and what its results must meet.
pub struct Conditions {
    steps: Vec<Step>,
    conditions: Vec<Condition>,
    iterations: Slot,
}

impl Conditions {
    /// Returns the bound on one invocation's loop iterations, if `sizes` meet every condition.
    pub fn iterations_if_met(&self, sizes: &Domain) -> Option<u64> {
        let mut values = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            values.push(step.run(sizes, &values)?);
        }
        let iterations = values[self.iterations.0 as usize];
        let mut conditions = self.conditions.iter();
        if iterations.is_empty() || !conditions.all(|condition| condition.is_met(&values)) {
            return None;
        }
        u64::try_from(iterations.hi).ok()
    }
}

impl Step {
    fn run(&self, sizes: &Domain, values: &[Range]) -> Option<Range> {
        match *self {
            Self::Constant(range) => bounded(range),
            Self::Size(position) => Some(sizes.ranges[position].1),
            Self::Apply(operation, a, b) => {
                operation.apply(values[a.0 as usize], values[b.0 as usize])
            }
        }
    }
}

/// A program that is being written. It is run on one launch as it grows, which shows whether a
/// condition is worth having.
pub struct Tape {
    sample: Domain,
    steps: Vec<Step>,
    slots: FxHashMap<Step, Slot>,
    /// The sample's interval for each step.
    values: Vec<Range>,
    conditions: Vec<Condition>,
}

impl Tape {
    pub fn new(sample: Domain) -> Self {
        Self {
            sample,
            steps: Vec::new(),
            slots: FxHashMap::default(),
            values: Vec::new(),
            conditions: Vec::new(),
        }
    }

    pub fn constant(&mut self, range: Range) -> Slot {
        self.push(Step::Constant(range))
    }

    pub fn number(&mut self, value: i128) -> Slot {
        self.constant(Range::new(value, value))
    }

    pub fn size(&mut self, position: usize) -> Slot {
        self.push(Step::Size(position))
    }

    pub fn apply(&mut self, operation: Operation, a: Slot, b: Slot) -> Slot {
        use Operation::{AddScaled, Gate, Hull, Intersection};
        match (
            operation,
            self.steps[a.0 as usize],
            self.steps[b.0 as usize],
        ) {
            (Intersection | Hull | Gate, ..) if a == b => a,
            (Gate, _, Step::Constant(gate)) if !gate.is_empty() => a,
            (AddScaled(1), Step::Constant(Range::ZERO), _) => b,
            (_, Step::Constant(first), Step::Constant(second))
                if let Some(result) = operation.apply(first, second) =>
            {
                self.constant(result)
            }
            _ => self.push(Step::Apply(operation, a, b)),
        }
    }

    fn push(&mut self, step: Step) -> Slot {
        *self.slots.entry(step).or_insert_with(|| {
            // The finished program stops at a step that overflows, so any stand-in will do here.
            let value = step.run(&self.sample, &self.values);
            self.values
                .push(value.unwrap_or(Range::new(-MAX_BOUND, MAX_BOUND)));
            self.steps.push(step);
            Slot(self.steps.len() as u32 - 1)
        })
    }

    /// Adds `condition` if the sample meets it, and returns whether it did. The proof may rest on a
    /// condition that was added.
    #[must_use]
    pub fn require(&mut self, condition: Condition) -> bool {
        let is_met = condition.is_met(&self.values);
        if is_met && !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
        is_met
    }

    /// Returns the program, without the steps that nothing uses.
    pub fn finish(mut self, mut iterations: Slot) -> Conditions {
        let mut is_used = vec![false; self.steps.len()];
        let mut pending = vec![iterations];
        for condition in &mut self.conditions {
            pending.extend(condition.slots().into_iter().map(|slot| *slot));
        }
        while let Some(Slot(at)) = pending.pop() {
            let was_used = std::mem::replace(&mut is_used[at as usize], true);
            if !was_used && let Step::Apply(_, a, b) = self.steps[at as usize] {
                pending.extend([a, b]);
            }
        }
        let mut steps = Vec::new();
        let mut new_slots = Vec::new();
        for (mut step, is_used) in self.steps.into_iter().zip(is_used) {
            new_slots.push(Slot(steps.len() as u32));
            if let Step::Apply(_, a, b) = &mut step {
                *a = new_slots[a.0 as usize];
                *b = new_slots[b.0 as usize];
            }
            steps.extend(is_used.then_some(step));
        }
        let results = self.conditions.iter_mut().flat_map(Condition::slots);
        for slot in results.chain([&mut iterations]) {
            *slot = new_slots[slot.0 as usize];
        }
        Conditions {
            steps,
            conditions: self.conditions,
            iterations,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positional_digits_give_no_word_twice() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut accepted = 0;
        for _ in 0..20_000 {
            let mut values = Vec::new();
            let mut digits = Vec::new();
            let mut sums = vec![0];
            for _ in 0..3 {
                let weight = rng.i128(-12..=12) * [1, 1, 1, WORD / 8][rng.usize(..4)];
                let stride = rng.i128(1..=3);
                let width = rng.i128(0..6);
                digits.push(Digit {
                    weight: Slot(values.len() as u32),
                    values: Slot(values.len() as u32 + 1),
                    stride,
                });
                values.extend([Range::new(weight, weight), Range::new(5, 5 + width)]);
                let summands = (0..=width / stride).map(|step| weight * (5 + step * stride));
                sums = Vec::from_iter(
                    summands.flat_map(|more| sums.iter().map(move |sum| sum + more)),
                );
            }
            if is_positional(&digits, |slot| values[slot.0 as usize]) == Some(true) {
                let words: rustc_hash::FxHashSet<_> = sums.iter().map(|&sum| sum as u32).collect();
                assert_eq!(words.len(), sums.len(), "{values:?}");
                accepted += 1;
            }
        }
        assert!(accepted > 1_000);
    }
}
