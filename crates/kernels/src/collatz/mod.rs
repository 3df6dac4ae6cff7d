//! Collatz step counts, exact on any device. A step is `n / 2` for even `n` and `3 n + 1` for odd
//! `n`, and steps are counted until 1.
//!
//! Numbers are carried in up to 160 bits, for up to 10,240 halvings. No start of 64 bits is known
//! to need more; one that did would be an error, never a wrapped number.

mod op;
mod tables;

#[doc(hidden)]
pub use {
    op::{CollatzParams, Starts, StepsOp, SurveyOp},
    tables::TABLES,
};

use crate::{Error, Gpu, Result, Tensor};
use std::ops::RangeInclusive;
use wgsure_plan::Scalars;
use wgsure_runtime::internal::{block_on, constant, execute, profile};

/// A survey reports its progress after this many starts for each workgroup that fills the device.
const SLAB_STARTS_PER_WORKGROUP: u64 = 1 << 17;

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

/// Returns the steps from each of `starts`. A start of 0 is an [`Error::Element`] when the result
/// is read.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let starts = gpu.tensor(&[1, 27, u64::MAX], [3])?;
/// assert_eq!(wgsure::collatz::steps(&starts)?.to_vec()?, [0, 111, 863]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn steps(starts: &Tensor<u64>) -> Result<Tensor<u32>> {
    let tables = constant(starts.gpu(), &TABLES)?;
    let op = StepsOp {
        starts: Starts::List,
    };
    execute(
        starts.gpu(),
        &op,
        [(&tables).into(), starts.into()],
        &Scalars::new(),
    )
}

/// Returns the steps from each start of a range.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// assert_eq!(wgsure::collatz::steps_in(&gpu, 1..=4)?.to_vec()?, [0, 1, 7, 2]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn steps_in(gpu: &Gpu, range: RangeInclusive<u64>) -> Result<Tensor<u32>> {
    let starts = Starts::Range {
        first: *range.start(),
        count: usize::try_from(count_of(&range)?).unwrap_or(usize::MAX),
    };
    let tables = constant(gpu, &TABLES)?;
    execute(
        gpu,
        &StepsOp { starts },
        [(&tables).into()],
        &Scalars::new(),
    )
}

/// Returns the longest trajectory and the total of a range of any length, without storing the
/// counts.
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

/// Does [`survey`], and now and then tells `progress` how many starts are done.
pub fn survey_with_progress(
    gpu: &Gpu,
    range: RangeInclusive<u64>,
    progress: impl FnMut(u64),
) -> Result<Survey> {
    block_on(survey_async(gpu, range, progress))
}

/// Does [`survey_with_progress`] as a future.
pub async fn survey_async(
    gpu: &Gpu,
    range: RangeInclusive<u64>,
    mut progress: impl FnMut(u64),
) -> Result<Survey> {
    let count = count_of(&range)?;
    if count == 0 {
        return Err(Error::Argument(format!(
            "the range from {} to {} is empty; give the smaller start first",
            range.start(),
            range.end()
        )));
    }
    let slab = profile(gpu).busy_workgroups() as u64 * SLAB_STARTS_PER_WORKGROUP;
    let mut survey = Survey {
        longest_start: *range.start(),
        longest_steps: 0,
        total_steps: 0,
    };
    for done in (0..count).step_by(slab as usize) {
        let length = slab.min(count - done);
        survey
            .add_slab(gpu, range.start() + done, length as usize)
            .await?;
        progress(done + length);
    }
    Ok(survey)
}

impl Survey {
    /// Takes in the `count` starts from `first` on, which must come after all that it has seen.
    async fn add_slab(&mut self, gpu: &Gpu, first: u64, count: usize) -> Result<()> {
        let tables = constant(gpu, &TABLES)?;
        let op = SurveyOp::new(profile(gpu), first, count);
        let parts: Tensor<u32> = execute(gpu, &op, [(&tables).into()], &Scalars::new())?;
        let parts = match parts.to_vec_async().await {
            Err(Error::Element { position, .. }) => {
                return Err(Error::TooLarge(format!(
                    "the trajectory of {} is too high or too long to follow",
                    first + position as u64
                )));
            }
            outcome => outcome?,
        };
        let (pairs, _) = parts.as_chunks();
        for (number, &[total, longest]) in pairs.iter().enumerate() {
            self.total_steps += u128::from(total);
            let steps = longest >> 16;
            if steps > self.longest_steps {
                let part_offset = (number * op.part_length()) as u64;
                self.longest_start = first + part_offset + u64::from(!longest & 0xffff);
                self.longest_steps = steps;
            }
        }
        Ok(())
    }
}

fn count_of(range: &RangeInclusive<u64>) -> Result<u64> {
    if range.is_empty() {
        return Ok(0);
    }
    if *range.start() == 0 {
        return Err(Error::Argument("0 never reaches 1; start at 1".into()));
    }
    Ok(range.end() - range.start() + 1)
}
