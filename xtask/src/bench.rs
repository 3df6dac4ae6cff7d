//! Our times beside those of `benches/peers.py`, in one run on one GPU.

use crate::shell::{Wgsure, root, stdout};
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;

#[derive(clap::Args)]
pub struct Options {
    /// Only the rows whose id starts with one of these
    rows: Vec<String>,
    /// A `wgsure` binary to use, in place of building one
    #[arg(long)]
    binary: Option<PathBuf>,
    /// The Python that has PyTorch and CuPy
    #[arg(long, default_value = "python3")]
    python: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let wgsure = options.binary.clone().map_or_else(|| Wgsure::build_in("release"), Wgsure::at)?;
    let ours =
        wgsure.json(&["bench"].into_iter().chain(options.rows.iter().map(String::as_str)).collect::<Vec<_>>())?;
    let rows = ours["rows"].as_array().context("`wgsure bench` gave no rows")?;
    let peers = stdout(
        Command::new(&options.python)
            .arg(root().join("benches/peers.py"))
            .args(rows.iter().filter_map(|row| row["id"].as_str())),
    );
    let peers: Value = peers.and_then(|text| Ok(serde_json::from_str(&text)?)).unwrap_or_else(|error| {
        eprintln!("The peers are left out: {error:#}");
        Value::Null
    });

    let text = |value: &Value| value.as_str().unwrap_or("none").to_string();
    println!("Ours: {}\nPeers: {}\n", text(&ours["device"]), text(&peers["device"]));
    println!("| Work | Ours, µs | Fastest peer | Peer, µs | Ratio |\n|---|--:|---|--:|--:|");
    for row in rows {
        let time = row["microseconds"].as_f64().unwrap_or(f64::NAN);
        let timings =
            [&peers["rows"][text(&row["id"])], &row["peers"]].into_iter().filter_map(Value::as_object).flatten();
        let fastest =
            timings.filter_map(|(name, time)| Some((name, time.as_f64()?))).min_by(|a, b| a.1.total_cmp(&b.1));
        let peer =
            fastest.map_or("| |".into(), |(name, theirs)| format!("{name} | {theirs:.1} | {:.2}", theirs / time));
        println!("| {} | {time:.1} | {peer} |", text(&row["work"]));
    }
    Ok(())
}
