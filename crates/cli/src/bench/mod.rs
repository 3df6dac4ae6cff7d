//! `wgsure bench`: GPU time by timestamps, on random data, with a sample of every output checked.

mod rows;
mod stopwatch;

use crate::Format;
use crate::devices::Choice;
use crate::files::{print, print_json};
use anyhow::{Result, ensure};
use serde_json::json;
use stopwatch::Stopwatch;
use wgsure::internal::with_profile;

#[derive(clap::Args)]
pub struct Options {
    /// Only the rows whose id starts with one of these [default: all]
    #[arg(value_name = "ROW")]
    rows: Vec<String>,
    /// Try each of these values of a tuning parameter; several of these flags try every combination
    #[arg(long, hide = true, value_name = "NAME=V[,V]...", value_parser = tuning)]
    tune: Vec<(String, Vec<usize>)>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn tuning(text: &str) -> Result<(String, Vec<usize>), String> {
    let parse = |(name, values): (&str, &str)| {
        Some((name.into(), values.split(',').map(|value| value.parse().ok()).collect::<Option<_>>()?))
    };
    text.split_once('=').and_then(parse).ok_or_else(|| "give a name and whole numbers, such as tile.depth=8,16".into())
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
    let gpu = device.open()?;
    let (device, is_human) = (gpu.info(), options.format == Format::Human);
    if device.is_software {
        eprintln!(
            "note: {} runs on the CPU; these times say nothing of a GPU, and the large rows take very long",
            device.name
        );
    }
    if is_human {
        print(format_args!("{device}\n"))?;
    }
    let tunings = options.tune.iter().fold(vec![Vec::new()], |tunings, (name, values)| {
        tunings
            .iter()
            .flat_map(|tuning| values.iter().map(|&value| [&tuning[..], &[(name.clone(), value)]].concat()))
            .collect()
    });
    let mut results = Vec::new();
    for row in rows::ALL
        .iter()
        .filter(|row| options.rows.is_empty() || options.rows.iter().any(|wanted| row.id.starts_with(wanted)))
    {
        for tuning in &tunings {
            let mut stopwatch = Stopwatch::new(with_profile(&gpu, |profile| profile.tuning = tuning.clone())?);
            let label = String::from_iter(tuning.iter().map(|(name, value)| format!(", {name}={value}")));
            let time = match (row.time)(&mut stopwatch) {
                Ok(time) => time,
                Err(error)
                    if !tuning.is_empty()
                        || matches!(
                            error.downcast_ref(),
                            Some(wgsure::Error::TooLarge(_) | wgsure::Error::OutOfMemory { .. })
                        ) =>
                {
                    eprintln!("note: {}{label} is left out: {error:#}", row.id);
                    continue;
                }
                Err(error) => return Err(error.context(row.id)),
            };
            if is_human {
                let peers = String::from_iter(
                    stopwatch.peers.iter().map(|(name, time)| format!(" ({time:.1} µs with {name})")),
                );
                print(format_args!("{:<18} {time:>11.1} µs  {}{label}{peers}", row.id, row.work))?;
            }
            results.push(json!({ "id": row.id, "work": format!("{}{label}", row.work), "microseconds": time, "peers": stopwatch.peers }));
        }
    }
    if is_human { Ok(()) } else { print_json(&json!({ "device": device.to_string(), "rows": results })) }
}
