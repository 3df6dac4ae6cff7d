//! What one piece of an operation runs, as plain data.

use crate::{ElementType, Step, WORD_BYTES};

/// A buffer of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// The input of this number.
    Input(usize),
    /// The output of this number.
    Output(usize),
    /// Memory that lives for the plan alone. [`Plan::scratch`] hands it out.
    Scratch(usize),
    /// An `atomic<u32>` in which a kernel keeps the least position of a bad element. The plan must
    /// be [`reporting`](Plan::reporting).
    Status,
    /// A dummy binding, for a read-only variable that this launch never reads.
    Unused,
}

/// Steps in order, and the memory that they need.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The steps, which run one after another.
    pub steps: Vec<Step>,
    /// Whether the steps use what the outputs held before the operation.
    pub reads_outputs: bool,
    problem: Option<&'static str>,
    scratch_sizes: Vec<u64>,
    f16_operands: Vec<Slot>,
}

impl From<Step> for Plan {
    fn from(step: Step) -> Self {
        Self::from_iter([step])
    }
}

impl FromIterator<Step> for Plan {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self {
            steps: steps.into_iter().collect(),
            ..Self::default()
        }
    }
}

impl Plan {
    /// Starts a plan with no steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says what is wrong with an element whose position a step reports in [`Slot::Status`].
    #[must_use]
    pub fn reporting(self, problem: &'static str) -> Self {
        Self {
            problem: Some(problem),
            ..self
        }
    }

    /// Returns what it is [`reporting`](Self::reporting).
    #[inline]
    pub fn problem(&self) -> Option<&'static str> {
        self.problem
    }

    /// Says that the steps read or write these operands as they are, even if they hold `f16`. Any
    /// other operand of `f16` is converted, and the steps see `f32` in its place.
    ///
    /// A binding of an odd number of `f16` has one more, which a step must not change.
    #[must_use]
    pub fn taking_f16(mut self, operands: &[Slot]) -> Self {
        self.f16_operands.extend(operands);
        self
    }

    /// Tells whether it is [`taking_f16`](Self::taking_f16) in `operand`.
    pub fn takes_f16(&self, operand: Slot) -> bool {
        self.f16_operands.contains(&operand)
    }

    /// Tells whether any step binds `slot`.
    pub fn binds(&self, slot: Slot) -> bool {
        self.steps.iter().any(|step| step.binds(slot))
    }

    /// Binds `new` wherever a step binds `old`.
    pub fn rebind(&mut self, old: Slot, new: Slot) {
        for buffer in self.steps.iter_mut().flat_map(|step| &mut step.buffers) {
            if buffer.value == old {
                buffer.value = new;
            }
        }
    }

    /// Reserves scratch memory for `count` elements.
    pub fn scratch(&mut self, element: ElementType, count: usize) -> Slot {
        let bytes = count as u64 * element.bytes();
        self.scratch_sizes.push(bytes.next_multiple_of(WORD_BYTES));
        Slot::Scratch(self.scratch_sizes.len() - 1)
    }

    pub(crate) fn largest_scratch_bytes(&self) -> u64 {
        self.scratch_sizes.iter().copied().max().unwrap_or(0)
    }

    /// Returns the bytes of each scratch buffer.
    #[inline]
    pub fn scratch_sizes(&self) -> &[u64] {
        &self.scratch_sizes
    }
}
