//! Every case is proved to write all of its outputs, with no GPU. Outputs come from a pool of used
//! buffers, so an element that is left out would hold an earlier call's data.

use crate::all_cases;
use crate::proofs::Failures;
use anyhow::{Result, bail};
use wgsure::check::{Kind, Report, Verdict};
use wgsure_conformance::Case;
use wgsure_plan::{DryDispatch, Profile};

/// Checks one dispatch with the demand that it write all of the binding `name`. A grid that was cut
/// is checked whole, since its parts write the output only together.
fn report_on(dispatch: &DryDispatch, name: &str) -> Result<Report> {
    let launch = dispatch.launch().workgroups(dispatch.whole_grid);
    let launch = launch.allow(Kind::Launch, None).writes_all(name);
    Ok(dispatch.kernel().check(&launch)?)
}

fn require_written_outputs(case: &Case, device: &Profile) -> Result<()> {
    let schedule = case.schedule(device)?;
    let dispatches = schedule.dry_run(device, &case.scalars)?;
    for (number, piece) in schedule.pieces.iter().enumerate() {
        'outputs: for (output, runs) in piece.outputs.iter().enumerate() {
            if piece.reads_outputs || runs.bytes() == 0 {
                continue;
            }
            let mut reports = String::new();
            for dispatch in dispatches
                .iter()
                .filter(|dispatch| dispatch.piece == number && dispatch.origin == [0; 3])
            {
                for (_, name) in dispatch
                    .outputs
                    .iter()
                    .filter(|(bound, _)| *bound == output)
                {
                    let report = report_on(dispatch, name)?;
                    if report.verdict == Verdict::Proved {
                        continue 'outputs;
                    }
                    reports += &format!("\n{} {}", dispatch.variant, report.findings[0].message);
                }
            }
            bail!("no step is proved to fill output {output} of piece {number}:{reports}");
        }
    }
    Ok(())
}

#[test]
fn every_output_is_wholly_written() {
    let mut failures = Failures::default();
    let cases = all_cases();
    for (class, device) in Profile::classes() {
        if !["core", "nvidia"].contains(&class) {
            continue;
        }
        for case in &cases {
            let start = std::time::Instant::now();
            let outcome = require_written_outputs(case, &device);
            println!(
                "ROW {class}|{}|{:?}|{:?}|{case:?}|{}",
                case.op_name(),
                case.size,
                start.elapsed().as_millis(),
                outcome
                    .as_ref()
                    .err()
                    .map_or(String::new(), |e| e.to_string().replace('\n', " ## "))
            );
            failures.note(format_args!("{class}, {case:?}"), outcome);
        }
    }
    failures.assert_none();
}
