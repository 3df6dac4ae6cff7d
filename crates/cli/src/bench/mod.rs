//! `wgsure bench`: GPU time by timestamps, on random data, with a sample of every output checked.

mod filler;
mod rows;
mod stopwatch;

use crate::Format;
use crate::devices::Choice;
use crate::files::{print, print_json};
use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;
use stopwatch::Stopwatch;
use wgsure::Error::{OutOfMemory, TooLarge, Unsupported};
use wgsure::Gpu;
use wgsure::internal::with_profile;

#[derive(clap::Args)]
pub struct Options {
    /// Only the rows whose id starts with one of these [default: all]
    #[arg(value_name = "ROW")]
    rows: Vec<String>,
    /// Also time each dispatch of a row on its own
    #[arg(long)]
    profile: bool,
    /// Try each of these values of a tuning parameter; several of these flags try every combination
    #[arg(long, hide = true, value_name = "NAME=V[,V]...", value_parser = tuning)]
    tune: Vec<(&'static str, Vec<usize>)>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn tuning(text: &str) -> Result<(&'static str, Vec<usize>), String> {
    let parse = |(name, values): (&str, &str)| {
        Some((
            &*name.to_owned().leak(),
            values
                .split(',')
                .map(|value| value.parse().ok())
                .collect::<Option<_>>()?,
        ))
    };
    text.split_once('=')
        .and_then(parse)
        .ok_or_else(|| "give a name and whole numbers, such as tile.depth=8,16".into())
}

/// One row. All times are in microseconds.
#[derive(Serialize)]
struct Timing {
    id: &'static str,
    work: String,
    microseconds: f64,
    peers: BTreeMap<&'static str, f64>,
    /// The limit that leaves the row least room, and the share of it that the row reaches.
    limit: Option<&'static str>,
    share_of_limit: Option<f64>,
    first_call_microseconds: Option<f64>,
    warm_call_microseconds: Option<f64>,
    dispatches: Vec<(String, f64)>,
}

/// Floating-point operations and bytes in a microsecond, once their rows have run.
#[derive(Default)]
struct Limits([Option<f64>; 2]);

impl Limits {
    fn timing(
        &mut self,
        row: &rows::Row,
        work: String,
        microseconds: f64,
        watch: Stopwatch,
    ) -> Timing {
        let rates = watch
            .cost
            .map(|cost| cost.map(|amount| amount as f64 / microseconds));
        if let Some(which) = ["limit-fp32", "limit-copy"]
            .iter()
            .position(|&id| id == row.id)
        {
            self.0[which] = rates.map(|rates| rates[which]);
        }
        let shares =
            rates
                .zip(self.0[0].zip(self.0[1]))
                .map(|([sums, bytes], (peak, bandwidth))| {
                    if sums / peak > bytes / bandwidth {
                        ("fp32", sums / peak)
                    } else {
                        ("memory", bytes / bandwidth)
                    }
                });
        let work = match (row.id, rates) {
            ("limit-fp32", Some([sums, _])) => format!("{work}, {:.1} TFLOP/s", sums / 1e6),
            ("limit-copy", Some([_, bytes])) => format!("{work}, {:.0} GB/s", bytes / 1e3),
            _ => work,
        };
        let (limit, share_of_limit) = shares.filter(|_| !row.id.starts_with("limit")).unzip();
        let dispatches = watch.dispatches.into_iter().flatten();
        Timing {
            id: row.id,
            work,
            microseconds,
            peers: watch.peers,
            limit,
            share_of_limit,
            first_call_microseconds: watch.wall.map(|wall| wall[0]),
            warm_call_microseconds: watch.wall.map(|wall| wall[1]),
            dispatches: dispatches
                .map(|(shader, time)| (shader, time.as_secs_f64() * 1e6))
                .collect(),
        }
    }
}

impl Timing {
    fn print(&self) -> Result<()> {
        let mut notes = Vec::from_iter(
            self.peers
                .iter()
                .map(|(name, time)| format!("{time:.1} µs with {name}")),
        );
        notes.extend(
            self.limit
                .zip(self.share_of_limit)
                .map(|(limit, share)| format!("{:.0}% of {limit}", 100.0 * share)),
        );
        if let (Some(first), Some(warm)) =
            (self.first_call_microseconds, self.warm_call_microseconds)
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
            self.id, self.microseconds, self.work
        ))?;
        self.dispatches
            .iter()
            .try_for_each(|(shader, time)| print(format_args!("{time:>30.1} µs    {shader}")))
    }
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    let ids = rows::ALL.map(|row| row.id);
    for wanted in &options.rows {
        ensure!(
            ids.iter().any(|id| id.starts_with(wanted)),
            "there is no row `{wanted}`; there are: {}",
            ids.join(", ")
        );
    }
    let gpu = Gpu::with_options(&device.options().cooperative_matrices(true))?;
    let (info, is_human) = (gpu.info(), options.format == Format::Human);
    if info.is_software {
        eprintln!(
            "note: {} runs on the CPU; these times say nothing of a GPU, and the large rows take very long",
            info.name
        );
    }
    if is_human {
        print(format_args!("{info}\n"))?;
    }
    anyhow::ensure!(options.tune.is_empty(), "`--tune` knows no parameter");
    let tunings = [Vec::<()>::new()];
    let (mut timings, mut limits) = (Vec::new(), Limits::default());
    let is_wanted = |row: &&rows::Row| {
        options.rows.is_empty() || options.rows.iter().any(|id| row.id.starts_with(id))
    };
    for (row, tuning) in rows::ALL
        .iter()
        .filter(is_wanted)
        .flat_map(|row| tunings.iter().map(move |tuning| (row, tuning)))
    {
        let mut watch = Stopwatch::new(device.tuned(with_profile(&gpu, |_| {})?)?);
        (watch.is_small, watch.dispatches) = (row.is_small, options.profile.then(Vec::new));
        let label = if tuning.is_empty() {
            String::new()
        } else {
            format!(", {tuning:?}")
        };
        match (row.time)(&mut watch) {
            Ok(time) => {
                timings.push(limits.timing(row, format!("{}{label}", row.work), time, watch))
            }
            Err(error)
                if !tuning.is_empty()
                    || matches!(
                        error.downcast_ref(),
                        Some(TooLarge(_) | OutOfMemory { .. } | Unsupported(_))
                    ) =>
            {
                eprintln!("note: {}{label} is left out: {error:#}", row.id);
                continue;
            }
            Err(error) => return Err(error.context(row.id)),
        }
        timings
            .last()
            .filter(|_| is_human)
            .map_or(Ok(()), Timing::print)?;
    }
    if is_human {
        Ok(())
    } else {
        print_json(&json!({ "device": info.to_string(), "rows": timings }))
    }
}
