//! Loops are unrolled after the proof, and only for real GPUs. Here the result is proved too, and run on any device.

use std::collections::HashSet;
use wgsure::check::{Facts, Verdict};
use wgsure::conv::{Conv2d, conv2d_clip};
use wgsure::internal::{Profile, samples, tuning_samples, with_profile};
use wgsure::pool::{Pool2d, max_pool2d};
use wgsure::{Gpu, Result, Tensor, contrast, linalg};

/// The guards that a pipeline may drop: on loops, indices, divisions and workgroup memory.
fn dropped_guards(facts: Facts) -> [bool; 4] {
    [
        facts.max_loop_turns.is_some(),
        facts.indices_in_range,
        facts.divisions_safe,
        facts.workgroup_memory_written,
    ]
}

#[test]
fn the_module_that_is_compiled_has_the_proof_of_the_one_that_was_checked() {
    let mut seen = HashSet::new();
    let mut unrolled_files = HashSet::new();
    for (class, profile) in Profile::classes()
        .into_iter()
        .filter(|(_, profile)| profile.unrolls)
    {
        let mut all = samples(&profile, 1).unwrap();
        all.extend(samples(&profile, 1_000).unwrap());
        if class == "nvidia" {
            all.extend(tuning_samples(&profile, 1).unwrap());
        }
        for rehearsal in all
            .iter()
            .flat_map(|sample| sample.rehearse(&profile).unwrap())
        {
            let module = rehearsal.module();
            let is_unchanged =
                format!("{module:?}") == format!("{:?}", rehearsal.kernel().module());
            if is_unchanged || !seen.insert(rehearsal.variant.clone()) {
                continue;
            }
            let context = format!("{class}: {}", rehearsal.variant);
            let report = rehearsal
                .kernel()
                .rewritten(module)
                .unwrap()
                .check(&rehearsal.launch())
                .unwrap();
            assert_eq!(report.verdict, Verdict::Proved, "{context}\n{report}");
            assert!(
                report.findings.is_empty() && report.assumptions.is_empty(),
                "{context}\n{report}"
            );
            let dropped = dropped_guards(rehearsal.admit().unwrap().facts);
            for (is_dropped, may_be) in dropped.into_iter().zip(dropped_guards(report.facts)) {
                assert!(may_be || !is_dropped, "{context}\n{report}");
            }
            unrolled_files.insert(rehearsal.variant.path());
        }
    }
    println!(
        "{} unrolled variants are proved, of {unrolled_files:?}",
        seen.len()
    );
    assert!(
        unrolled_files.len() >= 6,
        "only {unrolled_files:?} were unrolled"
    );
}

#[test]
fn unrolled_kernels_give_what_their_loops_give() {
    let gpu = crate::gpu();
    let gpus = [false, true]
        .map(|unrolls| with_profile(&gpu, |profile| profile.unrolls = unrolls).unwrap());
    let results = |gpu: &Gpu| -> Result<Vec<Vec<f32>>> {
        let whole = |shape: &[usize]| crate::whole(gpu, shape);
        let clipped = Conv2d::new().padding([1, 1]).clip(-20.0, 20.0);
        let (xtx, xty) = linalg::normal_equations(&whole(&[300, 36]), &whole(&[300]))?;
        let tiles = conv2d_clip(&whole(&[1, 3, 9, 8]), &whole(&[9, 3, 3, 3]), &clipped)?;
        let slices = conv2d_clip(&whole(&[1, 8, 5, 5]), &whole(&[9, 8, 3, 3]), &clipped)?;
        let average = contrast::average(&whole(&[20, 30]), &whole(&[3, 5]))?;
        let pooled = max_pool2d(&whole(&[1, 2, 7, 7]), &Pool2d::new([3, 3]).padding([1, 1]))?;
        [xtx, xty, tiles, slices, average, pooled]
            .iter()
            .map(Tensor::to_vec)
            .collect()
    };
    assert_eq!(results(&gpus[0]).unwrap(), results(&gpus[1]).unwrap());
}
