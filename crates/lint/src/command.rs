//! `wgsure check`: proves shaders safe at their launches, or reports their faults.

use crate::flags::Flags;
use crate::format::{self, Format};
use crate::run::{Job, Outcome, Run};
use crate::target::Target;
use anyhow::{Context, Result, ensure};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use wgsure_check::Verdict;

const PROVED: u8 = 0;
const FAULT: u8 = 1;
const USAGE: u8 = 2;
const UNDECIDED: u8 = 3;

/// The arguments of `wgsure check`.
#[derive(clap::Args)]
#[command(
    after_help = "Wherever a count, a length or a size is asked for, a range such as 1..=4096 or an
expression such as '(p.w+15)/16' will do. A comment `// wgsure: FLAGS` gives the entry
point below it a launch; flags on the command line win.
Exit status: 0 proved, 1 fault, 2 bad usage or invalid WGSL, 3 undecided."
)]
pub struct Options {
    /// WGSL or WESL files, folders, saved launches (.json), or - for standard input [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Runs the command. `device` is the one that flags outside `options` name.
pub fn run(options: &Options, device: Option<Target>) -> Result<ExitCode> {
    ensure!(
        device.is_none() || options.flags.limits.is_none(),
        "--limits names a device, and so does --core-only, --device or --backend; give one of them"
    );
    let mut outcomes = Vec::new();
    for job in Run::new(options.flags.clone(), device).plan(&options.paths)? {
        if job.has_no_entry_point() {
            eprintln!(
                "note: {} has no compute entry point to check",
                job.file.escape_debug()
            );
        }
        for outcome in job.outcomes() {
            show_at_once(&outcome, &job, options.format)?;
            outcomes.push(outcome);
        }
    }
    match options.format {
        Format::Human => {}
        Format::Json => print(&format!("{:#}", format::json::document(&outcomes)))?,
        Format::Sarif => print(&format!("{:#}", format::sarif::document(&outcomes)))?,
        Format::Github => print(&format::github::summary(&outcomes))?,
    }
    Ok(exit_status(&outcomes).into())
}

fn show_at_once(outcome: &Outcome, job: &Job, format: Format) -> Result<()> {
    match (format, outcome) {
        (Format::Github, _) => format::github::annotations(outcome)
            .iter()
            .try_for_each(|line| print(line))?,
        (_, Outcome::Failed(failure)) => eprintln!("error: {}", failure.diagnostic),
        (Format::Human, Outcome::Checked { report, launch, .. }) => {
            print(&report.to_string())?;
            // A report takes a launch that has a device to be a real dispatch, whose buffers are known.
            if job.names_a_device() {
                print("  taken as given: no two bindings share a buffer")?;
            }
            if let Some(launch) = launch {
                print(&format!("  launch: {launch}"))?;
            }
        }
        (Format::Json | Format::Sarif, _) => {}
    }
    Ok(())
}

/// Prints a line. It is no error if the reader stops early, as `head` does.
fn print(line: &str) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

fn exit_status(outcomes: &[Outcome]) -> u8 {
    if format::failures(outcomes).next().is_some() {
        return USAGE;
    }
    match format::verdict(outcomes) {
        Verdict::Proved => PROVED,
        Verdict::Fault => FAULT,
        Verdict::Undecided => UNDECIDED,
    }
}
