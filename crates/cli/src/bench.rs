//! `wgsure bench`: the GPU time of each row.

use crate::Format;
use crate::devices::Choice;
use crate::files::{print, print_json, read_text};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::collections::HashSet;
use std::path::PathBuf;
use wgsure::Error::{OutOfMemory, TooLarge, Unsupported};
use wgsure::Gpu;
use wgsure::internal::with_profile;
use wgsure_conformance::bench::shapes::{self, Mode};
use wgsure_conformance::bench::{self, Parameter, Row, Session, Settings, Timing};

const MAX_SHAPES_BYTES: u64 = 1 << 20;
const SHAPES_HELP: &str = "\
Time the shapes in this file, one to a line, in place of the built-in rows. A row's id is its line,
and `#` starts a comment.

By GPU time:
  matmul    batch m k n transpose_a transpose_b
  gemv      rows columns transposed
  conv      images channels height width filters kernel stride groups dilation
  contrast  images height width window
  maxpool   images channels side window stride
By wall time, from data on the host to a result there:
  solve     unknowns
  lstsq     rows columns
  voigt     lines points
  layers    lines points layers
  roundtrip elements";
const MODE_HELP: &str = "\
The precisions in which those shapes are timed [default: all]

  exact    f32
  split    the accuracy of f32, on matrix units
  reduced  the accuracy of TF32, on matrix units
  f16      tensors of f16, with sums in f32";

#[derive(clap::Args)]
pub struct Options {
    /// Only the rows whose id starts with one of these [default: all]
    #[arg(value_name = "ROW")]
    rows: Vec<String>,
    /// Time the shapes in this file, one to a line, in place of the built-in rows
    #[arg(long, value_name = "FILE", long_help = SHAPES_HELP)]
    shapes: Option<PathBuf>,
    /// The precisions in which those shapes are timed [default: all]
    #[arg(
        long,
        value_name = "MODE[,MODE]...",
        value_delimiter = ',',
        requires = "shapes"
    )]
    #[arg(long_help = MODE_HELP)]
    mode: Vec<Mode>,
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
    let rows = wanted_rows(all_rows(options)?, &options.rows)?;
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
    // A shape is compared with the device's limits, which take a software device minutes. They are
    // measured once, whatever is tuned.
    let mut limits = Vec::new();
    if options.shapes.is_some() && !info.is_software {
        limits.extend(bench::rows().into_iter().filter(Row::is_limit));
    }
    let untuned = Settings::combinations(&[])?;
    let limit_runs = limits.iter().map(|row| (row, &untuned));
    let runs = limit_runs.chain(rows.iter().map(|row| (row, &combinations)));
    let longest_id = rows.iter().map(|row| row.benchmark.id.len()).max();
    let id_width = longest_id.unwrap_or_default().max(18);
    if is_human {
        print(format_args!("{info}\n"))?;
    }
    let mut session = Session::new(options.profile);
    let mut timings = Vec::new();
    for (row, combinations) in runs {
        for settings in combinations {
            let pinned = with_profile(&gpu, |profile| profile.pinned = settings.pinned.clone())?;
            let Some(timing) = time_row(&mut session, row, device.tuned(pinned)?, settings)? else {
                continue;
            };
            if is_human {
                print_timing(&timing, id_width)?;
            }
            timings.push(timing);
        }
    }
    if !is_human {
        print_json(&json!({ "device": info.to_string(), "rows": timings }))?;
    }
    Ok(())
}

fn all_rows(options: &Options) -> Result<Vec<Row>> {
    let Some(file) = &options.shapes else {
        return Ok(bench::rows());
    };
    let modes = match options.mode.as_slice() {
        [] => &Mode::ALL,
        modes => modes,
    };
    let text = read_text(file, MAX_SHAPES_BYTES)?;
    let rows = shapes::rows(&text, modes).with_context(|| file.display().to_string())?;
    ensure!(
        !rows.is_empty(),
        "no shape in {} has such a mode; leave out `--mode`",
        file.display()
    );
    Ok(rows)
}

/// Returns the rows whose ids start with one of `prefixes`, or all of them if there is no prefix.
fn wanted_rows(mut rows: Vec<Row>, prefixes: &[String]) -> Result<Vec<Row>> {
    let mut ids = Vec::from_iter(rows.iter().map(|row| &*row.benchmark.id));
    // A shape has a row in each mode.
    let mut seen = HashSet::new();
    ids.retain(|&id| seen.insert(id));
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
        return Err(error.context(row.to_string()));
    }
    eprintln!("note: {row}{label} is left out: {error:#}");
    Ok(None)
}

fn print_timing(timing: &Timing, id_width: usize) -> Result<()> {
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
        "{:<id_width$} {:>11.1} µs  {}{notes}",
        timing.id, timing.microseconds, timing.work
    ))?;
    for (shader, time) in &timing.dispatches {
        print(format_args!("{:id_width$} {time:>11.1} µs    {shader}", ""))?;
    }
    Ok(())
}
