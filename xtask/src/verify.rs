//! Everything that holds the project to account.

use crate::shell::{Wgsure, cargo, root, run};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

fn run_all(wgsure: &Wgsure) -> [(&'static str, Result<()>); 4] {
    // The test that is skipped only runs `wgsure verify`, which comes next with its table.
    let tests = run(&mut wgsure.with_adapter(cargo(&[
        "test",
        "--no-fail-fast",
        "--",
        "--skip",
        "every_kernel_matches_its_reference",
    ])));
    [
        ("cargo test", tests),
        ("the faulty ports", faulty_ports(wgsure)),
        ("wgsure verify", run(&mut wgsure.command(&["verify"]))),
        // A software device would otherwise never run the tiles and the unrolled loops that a GPU gets.
        (
            "with a GPU's plans",
            run(&mut wgsure.command(&["verify", "--class", "nvidia"])),
        ),
    ]
}

pub fn everything() -> Result<()> {
    let outcomes = run_all(&Wgsure::build()?);
    println!();
    for (name, outcome) in &outcomes {
        println!(
            "{name:<18} {}",
            outcome
                .as_ref()
                .map_or_else(|error| format!("FAILED: {error:#}"), |()| "passed".into())
        );
    }
    ensure!(
        outcomes.iter().all(|(_, outcome)| outcome.is_ok()),
        "verification failed"
    );
    Ok(())
}

/// Each file's first lines hold the flags of its launch and the findings that it must get.
fn faulty_ports(wgsure: &Wgsure) -> Result<()> {
    let names = root()
        .join("tests/faults")
        .read_dir()?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut misses = 0;
    println!(
        "\n{:<42} {:<9} {:<32} result",
        "port", "verdict", "findings"
    );
    for name in names
        .collect::<Result<BTreeSet<_>>>()?
        .iter()
        .filter(|name| name.ends_with(".wgsl"))
    {
        let path = format!("tests/faults/{name}");
        let text = std::fs::read_to_string(root().join(&path))?;
        let header = |key: &str| {
            text.lines()
                .find_map(|line| line.strip_prefix(key))
                .unwrap_or_default()
                .trim()
        };
        let output = wgsure
            .command(&["check", &path, "--format", "json"])
            .args(header("// args:").split_whitespace())
            .output()?;
        let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
        let kinds: BTreeSet<_> = report["findings"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|finding| finding["kind"].as_str())
            .collect();
        let found = if kinds.is_empty() {
            "safe".into()
        } else {
            Vec::from_iter(kinds).join(", ")
        };
        let is_right = found == header("// expect:") && report["verdict"] != "undecided";
        misses += usize::from(!is_right);
        println!(
            "{name:<42} {:<9} {found:<32} {}",
            report["verdict"].as_str().unwrap_or_default(),
            if is_right { "ok" } else { "MISS" }
        );
    }
    println!();
    ensure!(misses == 0, "{misses} did not get the expected verdict");
    Ok(())
}

pub fn soundness(kernels: u64) -> Result<()> {
    run(cargo(&[
        "test",
        "--test",
        "checker",
        "--test",
        "suite",
        "soundness",
        "--",
        "--nocapture",
    ])
    .env("WGSURE_SOUNDNESS_KERNELS", kernels.to_string()))
}

pub fn lint() -> Result<()> {
    run(&mut cargo(&["fmt", "--all", "--check"]))?;
    run(&mut cargo(&[
        "clippy",
        "--workspace",
        "--all-targets",
        "--",
        "-D",
        "warnings",
    ]))?;
    run(cargo(&["doc", "--workspace", "--no-deps"]).env("RUSTDOCFLAGS", "-D warnings"))
}
