//! What only the GPU can know of a launch: whether its indirect counts are within the bound that was
//! checked, and whether its tensors meet the preconditions. The dispatch takes its counts from a
//! *gate*, which holds zeros unless both are so.

use super::program::UserProgram;
use crate::device::{block_on, lock};
use crate::launch::{Admitted, admit};
use crate::memory::{Allocation, DeferredError, ElementCheck, Memory, Region, Staged, Write};
use crate::{Error, Result};
use smallvec::smallvec;
use std::collections::BTreeSet;
use std::sync::Mutex;
use wgsure_check::internal::{ContentsTest, Demand, MAX_TERMS};
use wgsure_plan::WORD_BYTES;
use wgsure_plan::admission::{Bound, Words};

const GATE_BYTES: u64 = 16;
const NO_FAILURE: [u8; 4] = u32::MAX.to_le_bytes();
/// The size of a workgroup of `contents_test.wgsl`, and the most of them along one axis.
const TEST_LANES: u32 = 256;
const TEST_ROW: u32 = 1 << 15;
const PAST_BOUND: &str = "a count of an indirect dispatch is past its bound, so the kernel did not run; \
    raise the bound, or clamp the count";

type Scratch<'a> = Allocation<&'a Memory>;

pub struct Gate<'a> {
    program: &'a UserProgram,
    counts: Scratch<'a>,
    /// The word that every test lowers if it fails. There is none if there is no test.
    any_failure: Option<Scratch<'a>>,
}

fn values<'a>(words: Words) -> Bound<Region<'a>> {
    Bound::Values {
        words,
        withheld: Default::default(),
    }
}

/// Returns `text` for an [`Error::Element`], which borrows its message for ever. Each distinct one is
/// kept once.
fn interned(text: String) -> &'static str {
    static KEPT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut kept = lock(&KEPT);
    let text = kept
        .get(text.as_str())
        .copied()
        .unwrap_or_else(|| text.leak());
    kept.insert(text);
    text
}

impl<'a> Gate<'a> {
    /// Creates the gate of `launch`, and records the tests of its preconditions.
    pub fn new(program: &'a UserProgram, launch: &Admitted<'_, Region<'_>>) -> Result<Self> {
        let memory = &*program.memory;
        if !memory.has_indirect_dispatch() {
            return Err(Error::Unsupported(
                "this device has no indirect dispatch, which verifying a precondition needs too"
                    .into(),
            ));
        }
        let mut gate = Self {
            program,
            counts: Allocation::uninitialized(memory, GATE_BYTES)?,
            any_failure: None,
        };
        if program.verifies_preconditions() {
            let any_failure = Allocation::holding(memory, &NO_FAILURE)?;
            for test in program.tests(&launch.key()?)?.iter() {
                gate.record_test(test, launch.arguments(), any_failure.region())?;
            }
            gate.any_failure = Some(any_failure);
        }
        Ok(gate)
    }

    /// Returns the memory that holds the counts, and the errors of a gate that stayed shut.
    pub fn region(&self) -> Region<'_> {
        self.counts.region()
    }

    /// Records the kernel that writes the counts. They are those in `source`, or else `most`.
    pub fn set(&self, most: [u32; 3], source: Option<Region<'_>>) -> Result<()> {
        let memory = &*self.program.memory;
        let staged = source
            .map(|source| Staged::for_reading(memory, source))
            .transpose()?;
        let wanted = staged.as_ref().map(Staged::bound);
        let any_failure = self.any_failure.as_ref().map(Allocation::region);
        // The kernel reads whichever of the two it lacks, and ignores it.
        let either = wanted.or(any_failure).expect("a gate has counts or tests");
        let given = wanted.map_or(0, |wanted| wanted.bytes() / WORD_BYTES) as u32;
        let [x, y, z] = most;
        let status = Allocation::uninitialized(memory, WORD_BYTES)?;
        let arguments = [
            values(smallvec![
                x,
                y,
                z,
                given,
                any_failure.is_some().into(),
                0,
                0,
                0
            ]),
            Bound::Buffer(wanted.unwrap_or(either)),
            Bound::Buffer(any_failure.unwrap_or(either)),
            Bound::Buffer(self.region()),
            Bound::Buffer(status.region()),
        ];
        let pipelines = self
            .program
            .helper("gate.wgsl", include_str!("gate.wgsl"), "main")?;
        memory.dispatch(admit(memory.launcher(), &pipelines, [1; 3], &arguments)?)?;
        if source.is_some() {
            self.raise(status, 0, PAST_BOUND, source);
        }
        Ok(())
    }

    /// Waits for its errors, where no output could carry them. A recording logs them instead.
    pub fn report_at_once(&self) -> Result<()> {
        if !self.program.memory.queue().is_recording() {
            block_on(self.counts.read::<u32>(WORD_BYTES))?;
        }
        Ok(())
    }

    /// Gives the gate the error that `status` may hold, and those of `source`.
    fn raise(
        &self,
        status: Scratch<'_>,
        first_position: u32,
        problem: &'static str,
        source: Option<Region<'_>>,
    ) {
        let check = ElementCheck {
            status: status.into_status_word(),
            first_position: first_position as usize,
            problem,
        };
        let write = Write {
            target: self.region(),
            overwrites: false,
            raised: Some(DeferredError::of_elements(check)),
        };
        self.program.memory.note_write(write, source);
    }

    fn record_test(
        &self,
        test: &ContentsTest,
        arguments: &[Bound<Region<'_>>],
        any_failure: Region<'_>,
    ) -> Result<()> {
        let memory = &*self.program.memory;
        let operands = self.operands_of(test, arguments)?;
        let operand = |term: usize| Bound::Buffer(operands[term.min(operands.len() - 1)].region());
        let status = Allocation::holding(memory, &NO_FAILURE)?;
        let mut bound = vec![values(words_of(test)), operand(0)];
        let table;
        let entry = if test.demand == Demand::Distinct {
            let bytes = 2 * u64::from(test.count) * WORD_BYTES;
            let limit = memory.device().profile().max_binding_bytes;
            if bytes > limit {
                return Err(Error::TooLarge(format!(
                    "verifying `{}` needs a table of {bytes} bytes, past this device's limit of \
                     {limit} for one binding; trust it instead",
                    test.text
                )));
            }
            table = Allocation::zeroed(memory, bytes)?;
            bound.push(Bound::Buffer(table.region()));
            "distinct"
        } else {
            bound.extend([operand(1), operand(2)]);
            "compare"
        };
        bound.extend([status.region(), any_failure].map(Bound::Buffer));

        let wgsl = include_str!("contents_test.wgsl");
        let pipelines = self.program.helper("contents_test.wgsl", wgsl, entry)?;
        let workgroups = test.count.div_ceil(TEST_LANES);
        let grid = [workgroups.min(TEST_ROW), workgroups.div_ceil(TEST_ROW), 1];
        memory.dispatch(admit(memory.launcher(), &pipelines, grid, &bound)?)?;
        let problem = format!(
            "{} did not run, since its precondition `{}` does not hold",
            self.program.pipelines.label(),
            test.text
        );
        self.raise(status, test.first_position, interned(problem), None);
        Ok(())
    }

    /// Returns the memory that each term of `test` reads.
    fn operands_of<'r>(
        &'r self,
        test: &ContentsTest,
        arguments: &[Bound<Region<'r>>],
    ) -> Result<Vec<Operand<'r>>> {
        let bindings = &self.program.pipelines.program().bindings;
        let mut operands = Vec::new();
        for term in &test.terms {
            let index = bindings
                .iter()
                .position(|binding| binding.name == term.variable);
            let operand = match index.map(|index| &arguments[index]) {
                Some(&Bound::Buffer(region))
                    if u64::from(term.start) * WORD_BYTES < region.bytes() =>
                {
                    Operand::Bound(region)
                }
                Some(Bound::Values { words, .. }) => Operand::Uploaded(Allocation::holding(
                    &*self.program.memory,
                    bytemuck::cast_slice(words),
                )?),
                _ => {
                    return Err(Error::Argument(format!(
                        "`{}` names an element that `{}` does not have",
                        test.text, term.variable
                    )));
                }
            };
            operands.push(operand);
        }
        Ok(operands)
    }
}

enum Operand<'a> {
    Bound(Region<'a>),
    /// A copy of a uniform's value.
    Uploaded(Scratch<'a>),
}

impl Operand<'_> {
    fn region(&self) -> Region<'_> {
        match self {
            Self::Bound(region) => *region,
            Self::Uploaded(copy) => copy.region(),
        }
    }
}

/// Returns `test` as the struct `Test` of `contents_test.wgsl`. A term that it lacks has the factor 0.
fn words_of(test: &ContentsTest) -> Words {
    const TERM_WORDS: usize = 4;
    let mut words = Words::new();
    for term in &test.terms {
        words.extend([
            term.start,
            term.stride,
            term.is_signed.into(),
            term.factor.cast_unsigned(),
        ]);
    }
    words.resize(MAX_TERMS * TERM_WORDS, 0);
    let constant = test.constant.cast_unsigned();
    words.extend([
        constant as u32,
        (constant >> 32) as u32,
        test.count,
        test.demand as u32,
    ]);
    words
}
