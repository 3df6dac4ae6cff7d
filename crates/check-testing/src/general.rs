//! Sets a kernel's general proofs against the interpreter and the check of each launch by itself.

use crate::oracle::Subject;
use wgsure_check::Verdict;
use wgsure_check::internal::GeneralProofs;

/// The launches that are drawn around that of a subject.
const NEIGHBOURS: usize = 24;
/// The first few of them are learned from, which opens the sizes that were 0 or 1.
const LEARNED: usize = 2;
/// The interpreter runs this many of those that are covered. It is slower than the checker.
const INTERPRETED: u64 = 2;

/// Learns from the subject's launch, and tries launches that differ from it in a few sizes. Most
/// such changes break a kernel. It panics if a proof covers a launch that fails, and returns how
/// many launches were covered.
pub fn cross_examine(subject: &Subject, rng: &mut fastrand::Rng) -> u64 {
    let Subject { kernel, text, .. } = *subject;
    let proofs = GeneralProofs::default();
    proofs.check_and_learn(kernel, subject.launch).unwrap();
    if proofs.report(kernel, subject.launch).is_none() {
        return 0;
    }
    let mut covered = 0;
    for number in 0..NEIGHBOURS {
        let launch = subject
            .launch
            .clone()
            .with_each_size(|size| match rng.u32(..32) {
                0 | 1 => size.saturating_add(1),
                2 | 3 => size.saturating_sub(1),
                4 => size / 2,
                5 => size.saturating_mul(2),
                _ => size,
            });
        let Some(report) = proofs.report(kernel, &launch) else {
            if number < LEARNED {
                _ = proofs.check_and_learn(kernel, &launch);
            }
            continue;
        };
        let own = kernel.check(&launch).unwrap();
        assert_ne!(own.verdict, Verdict::Fault, "{launch:?}\n{own}\n{text}");
        if covered < INTERPRETED || own.verdict != Verdict::Proved {
            let neighbour = Subject {
                launch: &launch,
                completions: &[],
                ..subject.clone()
            };
            neighbour.examine_claims(&report);
        }
        covered += 1;
    }
    covered
}
