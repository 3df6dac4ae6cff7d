//! Every case is proved to write all of its outputs, with no GPU. Outputs come from a pool of used
//! buffers, so an element that is left out would hold an earlier call's data.

use crate::all_cases;
use crate::proofs::Failures;
use anyhow::{Result, bail};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use wgsure::check::{Kind, Launch, Verdict};
use wgsure_conformance::Case;
use wgsure_plan::{DryDispatch, Profile};

/// The shader files that share an output with other dispatches, in a way that values decide. Each
/// is proved under the preconditions that leave the whole output to it.
const SHARERS: [(&str, &[&str]); 4] = [
    // An index belongs to the dispatch that has its window of the values, and a bad one is an
    // error.
    (
        "take.wgsl",
        &[
            "indices[] >= shape.first_value",
            "indices[] < shape.first_value + shape.window",
        ],
    ),
    // All blocks are open in the first step, and later steps only update them.
    (
        "substitute.wgsl",
        &[
            "substitution.first_open == 0",
            "substitution.end_open * BLOCK == substitution.size",
            "substitution.previous == substitution.end_open",
        ],
    ),
    // The matrix units take the blocks that fit in f16, and this kernel takes the rest.
    ("fitting_blocks.wgsl", &["block_fits[] == 0"]),
    // The second run takes each tile that the first did not mark as stored.
    ("tile_scan.wgsl", &["final_board[] == 0"]),
];

/// A radix sort fills its outputs because its places are a permutation, which follows from the
/// counts of earlier dispatches. Only its runs on poisoned outputs show that.
const UNPROVABLE: &str = "sort/distribute.wgsl";

/// Returns the launch of a dispatch, with the demand that it write the first `bytes` of the binding
/// `name`. A grid that was cut is taken whole, since its parts write the output only together.
fn demanding(dispatch: &DryDispatch, name: &str, bytes: u64) -> Result<Launch> {
    let launch = dispatch.launch().workgroups(dispatch.whole_grid);
    let mut launch = launch.allow(Kind::Launch, None).writes_all(name);
    // What a kernel writes does not depend on the device's limits, nor on subgroups that it does
    // not use. With those left out, one proof serves every class of device.
    let sources = dispatch.variant.sources()?;
    if !sources
        .iter()
        .any(|source| source.text.contains("subgroup"))
    {
        let core = Profile::core();
        launch = launch
            .subgroup_sizes(core.subgroup_sizes)
            .limits(core.limits);
    }
    let variant = dispatch.variant.to_string();
    // A binding is a whole number of words, so an odd number of f16 values has padding after it.
    if variant.contains("Output=f16") {
        launch = launch.len(name, (bytes / 2).try_into()?);
    }
    let sharers = SHARERS.iter().filter(|(file, _)| variant.contains(file));
    let preconditions = sharers.flat_map(|(_, preconditions)| preconditions.iter().copied());
    Ok(preconditions.fold(launch, Launch::require))
}

/// The shaders and launches that were checked, since pieces and classes of device repeat many. Each
/// has the reason why it is not proved, if there is one.
#[derive(Default)]
struct Proved(HashMap<String, Option<String>>);

impl Proved {
    /// Requires that one of `steps` fill the output of this number.
    fn require_filled(&mut self, steps: &[&DryDispatch], output: usize, bytes: u64) -> Result<()> {
        let is_unprovable = |step: &&DryDispatch| step.variant.path().ends_with(UNPROVABLE);
        if steps.iter().any(is_unprovable) {
            return Ok(());
        }
        let mut reasons = String::new();
        // The kernel with scales leaves out the blocks that do not fit, so it fills nothing alone.
        for step in steps
            .iter()
            .filter(|step| !step.variant.to_string().contains("+scaled.wgsl"))
        {
            for (_, name) in step.outputs.iter().filter(|(bound, _)| *bound == output) {
                let launch = demanding(step, name, bytes)?;
                let key = format!("{} {launch:?}", step.variant);
                let outcome = match self.0.entry(key) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(unknown) => {
                        let report = step.kernel().check(&launch)?;
                        let is_proved = report.verdict == Verdict::Proved;
                        unknown.insert((!is_proved).then(|| report.findings[0].message.clone()))
                    }
                };
                let Some(reason) = outcome else {
                    return Ok(());
                };
                reasons += &format!("\n{}: {reason}", step.variant);
            }
        }
        bail!("no step is proved to fill output {output}:{reasons}")
    }

    fn require_written_outputs(&mut self, case: &Case, device: &Profile) -> Result<()> {
        let schedule = case.schedule(device)?;
        let dispatches = schedule.dry_run(device, &case.scalars)?;
        let tensors = case.on_device(device).outputs()?;
        // A piece that reads its outputs updates what the caller or an earlier piece has written.
        let pieces = schedule.pieces.iter().enumerate();
        for (number, piece) in pieces.filter(|(_, piece)| !piece.reads_outputs) {
            let is_first_of_step =
                |dispatch: &&DryDispatch| dispatch.piece == number && dispatch.origin == [0; 3];
            let steps = Vec::from_iter(dispatches.iter().filter(is_first_of_step));
            for (output, (runs, tensor)) in piece.outputs.iter().zip(&tensors).enumerate() {
                let bytes = runs.bytes().min(tensor.packed_bytes());
                if bytes > 0 {
                    self.require_filled(&steps, output, bytes)?;
                }
            }
        }
        Ok(())
    }
}

#[test]
fn every_output_is_wholly_written() {
    let mut failures = Failures::default();
    let mut proved = Proved::default();
    let cases = all_cases();
    for (class, device) in Profile::classes() {
        for case in &cases {
            let outcome = proved.require_written_outputs(case, &device);
            failures.note(format_args!("{class}, {case:?}"), outcome);
        }
    }
    failures.assert_none();
}
