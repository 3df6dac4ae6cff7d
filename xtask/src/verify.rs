//! The tests and the linters.

use crate::port;
use crate::shell::{cargo, root, run};
use crate::wgsure::Wgsure;
use anyhow::{Result, ensure};
use std::path::PathBuf;

struct Stage {
    name: &'static str,
    outcome: Result<()>,
}

/// Runs every stage, whether or not an earlier one fails, and prints a summary.
pub fn everything() -> Result<()> {
    let stages = run_stages(&Wgsure::build()?);
    println!();
    for Stage { name, outcome } in &stages {
        match outcome {
            Ok(()) => println!("{name:<18} passed"),
            Err(error) => println!("{name:<18} FAILED: {error:#}"),
        }
    }
    let all_passed = stages.iter().all(|stage| stage.outcome.is_ok());
    ensure!(all_passed, "verification failed");
    Ok(())
}

fn run_stages(wgsure: &Wgsure) -> Vec<Stage> {
    let mut tests = wgsure.with_adapter(cargo(&["test", "--workspace", "--no-fail-fast", "--"]));
    // This test only runs `wgsure verify`, which is a stage of its own so that its table shows.
    tests.args(["--skip", "every_kernel_matches_its_reference"]);
    vec![
        Stage {
            name: "cargo test",
            outcome: run(&mut tests),
        },
        Stage {
            name: "the faulty ports",
            outcome: port::check_all(wgsure),
        },
        Stage {
            name: "wgsure verify",
            outcome: run(&mut wgsure.command(&["verify"])),
        },
        // A software device would otherwise never run the tiles and the unrolled loops that a GPU
        // gets.
        Stage {
            name: "with a GPU's plans",
            outcome: run(&mut wgsure.command(&["verify", "--class", "nvidia"])),
        },
    ]
}

pub fn soundness(kernels: u64) -> Result<()> {
    run(cargo(&[
        "test",
        "--workspace",
        "--test",
        "checker",
        "--test",
        "conformance",
        "soundness",
        "--",
        "--nocapture",
    ])
    .env("WGSURE_SOUNDNESS_KERNELS", kernels.to_string()))
}

/// Lists the files of the conformance families. A macro declares them, so rustfmt does not find
/// them by itself.
fn family_files() -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in root().join("crates/conformance/src/families").read_dir()? {
        let path = entry?.path();
        files.push(if path.is_dir() {
            path.join("mod.rs")
        } else {
            path
        });
    }
    Ok(files)
}

pub fn lint() -> Result<()> {
    run(&mut cargo(&["fmt", "--all", "--check"]))?;
    run(cargo(&["fmt", "--check", "--"]).args(family_files()?))?;
    run(cargo(&["clippy", "--workspace", "--all-targets"]).args(["--", "-D", "warnings"]))?;
    run(cargo(&["doc", "--workspace", "--no-deps"]).env("RUSTDOCFLAGS", "-D warnings"))
}
