//! `wgsure collatz`: finds the longest Collatz trajectory of a range.

use crate::Format;
use crate::devices::Choice;
use crate::files::{print, print_json};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use wgsure::collatz::survey_with_progress;

#[derive(clap::Args)]
pub struct Options {
    /// The first start
    #[arg(long)]
    from: u64,
    /// The last start
    #[arg(long)]
    to: u64,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Survey {
    longest: Longest,
    total_steps: u128,
}

#[derive(Serialize)]
struct Longest {
    start: u64,
    steps: u32,
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    let count = options.to.saturating_sub(options.from).saturating_add(1);
    let style =
        ProgressStyle::with_template("{wide_bar} {percent}% of {human_len} starts, {eta} left")?;
    let bar = ProgressBar::new(count).with_style(style);
    let gpu = device.open()?;
    let starts = options.from..=options.to;
    let survey = survey_with_progress(&gpu, starts, |done| bar.set_position(done))?;
    bar.finish_and_clear();

    match options.format {
        Format::Json => print_json(&Survey {
            longest: Longest {
                start: survey.longest_start,
                steps: survey.longest_steps,
            },
            total_steps: survey.total_steps,
        }),
        Format::Human => print(format_args!(
            "longest: {}, with {} steps\ntotal steps: {}",
            survey.longest_start, survey.longest_steps, survey.total_steps
        )),
    }
}
