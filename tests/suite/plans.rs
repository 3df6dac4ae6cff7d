//! Every built-in plan is proved, on every class of device, with no GPU.

use std::collections::BTreeSet;
use std::path::Path;
use wgsure::check::Verdict;
use wgsure::internal::{Profile, samples};

/// The path of every file under `shaders/`.
pub fn shader_files() -> BTreeSet<String> {
    let names = |folder: &str| {
        let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap();
        Vec::from_iter(entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())))
    };
    names("shaders").iter().flat_map(|family| names(family)).collect()
}

#[test]
fn every_plan_is_proved_outright() {
    let mut unseen = shader_files();
    for (class, profile) in Profile::classes() {
        for sample in [1, 7, 1_000].into_iter().flat_map(|scale| samples(&profile, scale).unwrap()) {
            for rehearsal in sample.rehearse(&profile).unwrap() {
                let context = format!("{class}, {} {}: {}", sample.family, sample.shape, rehearsal.variant);
                let report = rehearsal.admit().unwrap_or_else(|error| panic!("{context}\n{error}"));
                assert_eq!(report.verdict, Verdict::Proved, "{context}");
                assert!(report.findings.is_empty() && report.assumptions.is_empty(), "{context}\n{report}");
                assert!(report.facts.max_loop_turns.is_some() && report.facts.indices_in_range, "{context}\n{report}");
                rehearsal.variant.sources().iter().for_each(|(path, _)| _ = unseen.remove(path));
            }
        }
    }
    assert!(unseen.is_empty(), "no sample in sweep.rs reaches {unseen:?}");
}
