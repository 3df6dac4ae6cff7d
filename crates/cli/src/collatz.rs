//! `wgsure collatz`

use crate::Format;
use crate::devices::Choice;
use crate::files::{print, print_json};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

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
    let &Options { from, to, format } = options;
    let style =
        ProgressStyle::with_template("{wide_bar} {percent}% of {human_len} starts, {eta} left")?;
    let bar = ProgressBar::new(to.saturating_sub(from).saturating_add(1)).with_style(style);
    let survey = wgsure::collatz::survey_with_progress(&device.open()?, from..=to, |done| {
        bar.set_position(done)
    })?;
    bar.finish_and_clear();
    let (start, steps, total_steps) = (
        survey.longest_start,
        survey.longest_steps,
        survey.total_steps,
    );
    match format {
        Format::Json => print_json(&Survey {
            longest: Longest { start, steps },
            total_steps,
        }),
        Format::Human => print(format_args!(
            "longest: {start}, with {steps} steps\ntotal steps: {total_steps}"
        )),
    }
}
