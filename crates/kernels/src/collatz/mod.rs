//! Collatz step counts, exact on any device. A step is `n / 2` for even `n` and `3 n + 1` for odd `n`,
//! and steps are counted until 1.
//!
//! Numbers are carried in up to 160 bits, for up to 10,240 halvings. No start of 64 bits is known to
//! need more; one that did would be an error, never a wrapped number.

mod tables;

use crate::shaders::{self, wgsl};
use crate::{Error, Gpu, Result, Tensor};
use std::ops::RangeInclusive;
pub(crate) use tables::TABLES;
use wgsure_runtime::Profile;
use wgsure_runtime::internal::{constant, output, profile};
use wgsure_runtime::plan::{Piece, Plan, Region, Slot, run_in_pieces};

const THREADS: usize = 256;
const MAX_JUMPS: usize = 1_024;
const PROBLEM: &str = "a Collatz start is 0, or its trajectory is too high or too long to follow";

/// The longest trajectory and the total of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Survey {
    /// The start with the most steps; the smallest, if several tie.
    pub longest_start: u64,
    /// Its steps.
    pub longest_steps: u32,
    /// The steps of all the starts.
    pub total_steps: u128,
}

/// The steps from each of `starts`. A start of 0 is an [`Error::Element`] when the result is read.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let starts = gpu.tensor(&[1, 27, u64::MAX], [3])?;
/// assert_eq!(wgsure::collatz::steps(&starts)?.to_vec()?, [0, 111, 863]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn steps(starts: &Tensor<u64>) -> Result<Tensor<u32>> {
    counts(starts.gpu(), starts.shape(), Some(starts), 0)
}

/// The steps from each start of a range.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// assert_eq!(wgsure::collatz::steps_in(&gpu, 1..=4)?.to_vec()?, [0, 1, 7, 2]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn steps_in(gpu: &Gpu, range: RangeInclusive<u64>) -> Result<Tensor<u32>> {
    counts(
        gpu,
        &[usize::try_from(count_of(&range)?).unwrap_or(usize::MAX)],
        None,
        *range.start(),
    )
}

/// Of a list, or else of the starts from `first` on.
fn counts(
    gpu: &Gpu,
    shape: &[usize],
    list: Option<&Tensor<u64>>,
    first: u64,
) -> Result<Tensor<u32>> {
    let (counts, tables) = (output(gpu, shape)?, constant(gpu, &TABLES)?);
    run_in_pieces(
        (&counts).into(),
        [counts.len()],
        ([&[], &[0]], &[0]),
        |[part]| {
            let (job, starts) = list.map_or((Job::Range, Region::from(&tables)), |list| {
                (Job::List, Region::from(list).span(part.clone()))
            });
            let plan = plan(profile(gpu), job, first + part.start as u64, part.len())
                .0
                .reporting(PROBLEM, part.start);
            Ok(Piece(
                plan.into(),
                [(&tables).into(), starts],
                Region::from(&counts).span(part),
            ))
        },
    )?;
    Ok(counts)
}

/// The longest trajectory and the total of a range of any length, without storing the counts.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let survey = wgsure::collatz::survey(&gpu, 1..=1_000)?;
/// assert_eq!((survey.longest_start, survey.longest_steps, survey.total_steps), (871, 178, 59_542));
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn survey(gpu: &Gpu, range: RangeInclusive<u64>) -> Result<Survey> {
    survey_with_progress(gpu, range, |_| {})
}

/// [`survey`], which now and then tells `progress` how many starts are done.
pub fn survey_with_progress(
    gpu: &Gpu,
    range: RangeInclusive<u64>,
    progress: impl FnMut(u64),
) -> Result<Survey> {
    pollster::block_on(survey_async(gpu, range, progress))
}

/// [`survey_with_progress`] as a future.
pub async fn survey_async(
    gpu: &Gpu,
    range: RangeInclusive<u64>,
    mut progress: impl FnMut(u64),
) -> Result<Survey> {
    let (count, tables) = (count_of(&range)?, constant(gpu, &TABLES)?);
    if count == 0 {
        return Err(Error::Argument(format!(
            "the range from {} to {} is empty; give the smaller start first",
            range.start(),
            range.end()
        )));
    }
    let slab = profile(gpu).busy_workgroups() as u64 * (1 << 17);
    let mut survey = Survey {
        longest_start: *range.start(),
        longest_steps: 0,
        total_steps: 0,
    };
    for done in (0..count).step_by(slab as usize) {
        let (first, length) = (range.start() + done, slab.min(count - done) as usize);
        let (plan, part_length) = plan(profile(gpu), Job::Survey, first, length);
        let parts = output::<u32>(gpu, &[length.div_ceil(part_length), 2])?;
        plan.reporting(PROBLEM, 0)
            .run([(&tables).into()], (&parts).into())?;
        let parts = parts.to_vec_async().await.map_err(|error| match error {
            Error::Element { position, .. } => Error::TooLarge(format!(
                "the trajectory of {} is too high or too long to follow",
                first + position as u64
            )),
            other => other,
        })?;
        for (offset, &[total, longest]) in (0..).step_by(part_length).zip(parts.as_chunks().0) {
            survey.total_steps += u128::from(total);
            if longest >> 16 > survey.longest_steps {
                (survey.longest_start, survey.longest_steps) =
                    (first + offset + u64::from(!longest & 0xffff), longest >> 16);
            }
        }
        progress(done + length as u64);
    }
    Ok(survey)
}

fn count_of(range: &RangeInclusive<u64>) -> Result<u64> {
    match range.start() {
        _ if range.is_empty() => Ok(0),
        0 => Err(Error::Argument("0 never reaches 1; start at 1".into())),
        first => Ok(range.end() - first + 1),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Job {
    List,
    Range,
    Survey,
}

/// The plan, and the starts of one workgroup. Input 0 is the tables, and input 1 the list.
pub(crate) fn plan(profile: &Profile, job: Job, first: u64, count: usize) -> (Plan, usize) {
    // A trajectory peaks near the square of its start, at most.
    let limbs = match first.saturating_add(count as u64) {
        end if job != Job::List && end <= 1 << 32 => 2,
        end if job != Job::List && end <= 1 << 44 => 3,
        _ => 5,
    };
    let limbs = profile.tuned("collatz.limbs", limbs);
    let for_speed = if count >= 128 * THREADS * profile.busy_workgroups() {
        16
    } else {
        2
    };
    let starts = profile
        .tuned("collatz.starts", for_speed)
        .min(profile.repeats_within_turns(MAX_JUMPS * (2 * limbs + 3)));
    let file = if job == Job::Survey {
        wgsl!("collatz/survey.wgsl")
    } else {
        wgsl!("collatz/count.wgsl")
    };
    let step = shaders::step(file, [count.div_ceil(THREADS * starts), 1, 1])
        .with(wgsl!("collatz/trajectory.wgsl"))
        .with(if profile.has_int64 {
            wgsl!("collatz/wide_native.wgsl")
        } else {
            wgsl!("collatz/wide_core.wgsl")
        })
        .constant("LIMBS", limbs)
        .constant("MAX_JUMPS", MAX_JUMPS)
        .constant("TAILS", tables::TAILS)
        .constant("STARTS", starts)
        .flag("IS_LIST", job == Job::List)
        .word("first_low", first as u32)
        .word("first_high", (first >> 32) as u32)
        .size("count", count)
        .bind("tables", Slot::Input(0))
        .bind("starts", Slot::Input(1))
        .bind("first_failure", Slot::Status)
        .bind("counts", Slot::Output)
        .bind("parts", Slot::Output);
    (step.into(), THREADS * starts)
}
