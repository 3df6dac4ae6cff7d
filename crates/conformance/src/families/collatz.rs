//! Collatz step counts, and surveys of ranges.

use crate::bench::{Benchmark, Stopwatch};
use crate::reference::Expected;
use crate::verify::Runner;
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands};
use anyhow::ensure;
use std::ops::RangeInclusive;
use wgsure::Result;
use wgsure::collatz::{self, Starts, StepsOp, Survey, SurveyOp, TABLES};
use wgsure::internal::AnyTensor;
use wgsure_plan::{Profile, TensorDesc};

/// The tables take 68 KiB, and cannot be cut.
const PIECE_BYTES: u64 = 72 << 10;

pub fn family() -> Family {
    Family::new("collatz")
        .op::<StepsOp>()
        .op::<SurveyOp>()
        .end_to_end(surveys)
        .row(
            Benchmark::new("collatz-1e9", "Collatz longest and total, 1e9 starts"),
            time_survey,
        )
}

fn steps_from(start: u64) -> u32 {
    let mut n = u128::from(start);
    let mut steps = 0;
    while n > 1 {
        n = if n % 2 == 0 {
            n / 2
        } else {
            n.checked_mul(3)
                .expect("the starts that are tested peak below 2^128")
                + 1
        };
        steps += 1;
    }
    steps
}

/// What a survey should find.
#[derive(Debug, PartialEq)]
struct Summary {
    longest_start: u64,
    longest_steps: u32,
    total_steps: u128,
}

impl Summary {
    fn of(range: RangeInclusive<u64>) -> Self {
        let mut summary = Self {
            longest_start: *range.start(),
            longest_steps: 0,
            total_steps: 0,
        };
        for start in range {
            let steps = steps_from(start);
            summary.total_steps += u128::from(steps);
            if steps > summary.longest_steps {
                summary.longest_start = start;
                summary.longest_steps = steps;
            }
        }
        summary
    }

    fn require_of(&self, survey: Survey) -> anyhow::Result<()> {
        let Survey {
            longest_start,
            longest_steps,
            total_steps,
            ..
        } = survey;
        let found = Self {
            longest_start,
            longest_steps,
            total_steps,
        };
        ensure!(found == *self, "{survey:?} is not {self:?}");
        Ok(())
    }
}

/// These lie around each change in the number of limbs, and around the starts that peak highest
/// below those.
fn verified_ranges() -> [RangeInclusive<u64>; 8] {
    let around = |start: u64| start - 1_500..=start + 1_500;
    [
        1..=1,
        1..=300_000,
        around(1 << 32),
        around(1 << 44),
        u64::MAX - 2_000..=u64::MAX,
        around(1_410_123_943),
        around(8_528_817_511),
        around(9_016_346_070_511),
    ]
}

fn tables() -> Input {
    Input::made(&[TABLES.len()], |index, _| TABLES[index])
}

fn range_case(first: u64, count: usize) -> Case {
    let starts = Starts::Range { first, count };
    Case::new(StepsOp { starts }, [tables()]).giving(&[count])
}

fn list_case(list: Input) -> Case {
    let count = list.desc.len();
    Case::new(
        StepsOp {
            starts: Starts::List,
        },
        [tables(), list],
    )
    .giving(&[count])
}

/// Describes starts of every length in bits.
fn random_list(count: usize) -> Input {
    Input::made(&[count], |_, rng| (rng.u64(..) >> rng.u32(..64)).max(1))
}

impl Conformance for StepsOp {
    fn cases() -> Vec<Case> {
        let mut cases = vec![
            list_case(random_list(0)),
            list_case(random_list(1)),
            list_case(random_list(5_003)),
            list_case(Input::exactly(&[4], &[5u64, 6, 0, 0])).failing_at(2),
            list_case(random_list(22_000)).in_pieces_of(PIECE_BYTES),
            range_case(5, 39_996).in_pieces_of(PIECE_BYTES),
            range_case(1, 2_000_000)
                .benchmark(Benchmark::new("collatz-2m", "Collatz counts, 2M starts").small()),
        ];
        for range in verified_ranges() {
            cases.push(range_case(*range.start(), range.count()));
        }
        cases.extend(Case::at_scales(|scale| {
            list_case(random_list(1_500 * scale))
        }));
        cases.extend(Case::at_scales(|scale| range_case(1, 1_500 * scale)));
        cases.extend(Case::at_scales(|scale| range_case(1 << 40, 1_500 * scale)));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let [count] = draw.shape(draw.max_elements);
        if draw.flag() {
            list_case(random_list(count))
        } else {
            range_case(draw.size(1 << 62) as u64, count)
        }
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        move |index| {
            let start = match self.starts {
                Starts::List => operands.inputs[1].values()[index],
                Starts::Range { first, .. } => first + index as u64,
            };
            Expected::exactly(steps_from(start))
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let counts = match self.starts {
            Starts::List => collatz::steps(&call.input(1)?)?,
            Starts::Range { first, count } => {
                collatz::steps_in(&call.gpu, first..=first + (count as u64 - 1))?
            }
        };
        Ok(vec![counts.into()])
    }
}

fn survey_case(first: u64, count: usize) -> Case {
    Case::new(SurveyOp::new(&Profile::core(), first, count), [tables()])
}

impl Conformance for SurveyOp {
    fn cases() -> Vec<Case> {
        let mut cases = vec![survey_case(1, 3_001)];
        cases.extend(Case::at_scales(|scale| survey_case(1, 1_500 * scale)));
        cases.extend(Case::at_scales(|scale| survey_case(1 << 60, 1_500 * scale)));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        // The host hands no device a longer slab of the range.
        const MAX_SLAB: usize = 1 << 27;
        survey_case(draw.size(1 << 62) as u64, draw.size(MAX_SLAB))
    }

    fn reference(&self, _: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        move |index| {
            let offset = index / 2 * self.part_length();
            let length = self.part_length().min(self.count - offset);
            let first = self.first + offset as u64;
            let part = Summary::of(first..=first + (length as u64 - 1));
            if index % 2 == 0 {
                return Expected::exactly(part.total_steps as u32);
            }
            let longest_offset = (part.longest_start - first) as u32;
            Expected::exactly((part.longest_steps << 16) + (0xffff - longest_offset))
        }
    }

    fn for_device(&self, _: &[TensorDesc], device: &Profile) -> Self {
        Self::new(device, self.first, self.count)
    }
}

fn surveys(runner: &mut Runner) {
    for range in verified_ranges() {
        runner.case(("a survey", &range), |attempt| {
            let survey = collatz::survey(&attempt.gpu, range.clone())?;
            Summary::of(range.clone()).require_of(survey)
        });
    }
}

fn time_survey(watch: &mut Stopwatch) -> anyhow::Result<f64> {
    let known_record = Summary {
        longest_start: 670_617_279,
        longest_steps: 986,
        total_steps: 203_234_783_374,
    };
    let gpu = watch.gpu.clone();
    let timed = watch.time(|| collatz::survey(&gpu, 1..=1_000_000_000))?;
    known_record.require_of(timed.result)?;
    Ok(timed.microseconds)
}
