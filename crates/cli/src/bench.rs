//! `wgsure bench`: the GPU time of each row.

use crate::Format;
use crate::devices::Choice;
use crate::files::{print, print_json};
use anyhow::{Result, ensure};
use serde_json::json;
use wgsure::Error::{OutOfMemory, TooLarge, Unsupported};
use wgsure::Gpu;
use wgsure::internal::with_profile;
use wgsure_conformance::bench::{self, Parameter, Row, Session, Settings, Timing};

#[derive(clap::Args)]
pub struct Options {
    /// Only the rows whose id starts with one of these [default: all]
    #[arg(value_name = "ROW")]
    rows: Vec<String>,
    /// Also time each dispatch of a row on its own
    #[arg(long)]
    profile: bool,
    /// Try each of these values of a tuning parameter; several of these flags try every combination
    #[arg(long, hide = true, value_name = "NAME=V[,V]...", value_parser = Parameter::parse)]
    tune: Vec<Parameter>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    let rows = wanted_rows(&options.rows)?;
    let combinations = Settings::combinations(&options.tune)?;
    let gpu = Gpu::with_options(&device.options().cooperative_matrices(true))?;
    let info = gpu.info();
    let is_human = options.format == Format::Human;
    if info.is_software {
        eprintln!(
            "note: {} runs on the CPU; these times say nothing of a GPU, and the large rows take very long",
            info.name
        );
    }
    if is_human {
        print(format_args!("{info}\n"))?;
    }
    let mut session = Session::new(options.profile);
    let mut timings = Vec::new();
    for row in &rows {
        for settings in &combinations {
            let pinned = with_profile(&gpu, |profile| profile.pinned = settings.pinned.clone())?;
            let Some(timing) = time_row(&mut session, row, device.tuned(pinned)?, settings)? else {
                continue;
            };
            if is_human {
                print_timing(&timing)?;
            }
            timings.push(timing);
        }
    }
    if !is_human {
        print_json(&json!({ "device": info.to_string(), "rows": timings }))?;
    }
    Ok(())
}

/// Returns the rows whose ids start with one of `prefixes`, or all of them if there is no prefix.
fn wanted_rows(prefixes: &[String]) -> Result<Vec<Row>> {
    let mut rows = bench::rows();
    let ids = Vec::from_iter(rows.iter().map(|row| row.benchmark.id));
    for prefix in prefixes {
        ensure!(
            ids.iter().any(|id| id.starts_with(prefix)),
            "there is no row `{prefix}`; there are: {}",
            ids.join(", ")
        );
    }
    if !prefixes.is_empty() {
        rows.retain(|row| {
            prefixes
                .iter()
                .any(|prefix| row.benchmark.id.starts_with(prefix))
        });
    }
    Ok(rows)
}

/// Returns `None`, with a note, for a row that is past this device or does not work with
/// `settings`.
fn time_row(
    session: &mut Session,
    row: &Row,
    gpu: Gpu,
    settings: &Settings,
) -> Result<Option<Timing>> {
    let id = row.benchmark.id;
    let label = if settings.is_empty() {
        String::new()
    } else {
        format!(", {settings}")
    };
    let error = match session.time(row, gpu, &label) {
        Ok(timing) => return Ok(Some(timing)),
        Err(error) => error,
    };
    let is_past_device = matches!(
        error.downcast_ref(),
        Some(TooLarge(_) | OutOfMemory { .. } | Unsupported(_))
    );
    if settings.is_empty() && !is_past_device {
        return Err(error.context(id));
    }
    eprintln!("note: {id}{label} is left out: {error:#}");
    Ok(None)
}

fn print_timing(timing: &Timing) -> Result<()> {
    let mut notes = Vec::new();
    for (name, time) in &timing.peers {
        notes.push(format!("{time:.1} µs with {name}"));
    }
    if let Some(limit) = timing.limit
        && let Some(share) = timing.share_of_limit
    {
        notes.push(format!("{:.0}% of {limit}", 100.0 * share));
    }
    if let Some(first) = timing.first_call_microseconds
        && let Some(warm) = timing.warm_call_microseconds
    {
        notes.push(format!(
            "from call to result {warm:.0} µs, at first {:.0} ms",
            first / 1e3
        ));
    }
    let notes = if notes.is_empty() {
        String::new()
    } else {
        format!(" ({})", notes.join("; "))
    };
    print(format_args!(
        "{:<18} {:>11.1} µs  {}{notes}",
        timing.id, timing.microseconds, timing.work
    ))?;
    for (shader, time) in &timing.dispatches {
        print(format_args!("{time:>30.1} µs    {shader}"))?;
    }
    Ok(())
}
