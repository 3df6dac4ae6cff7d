//! What `wgsure verify` reports, and the families that it leaves to the tests.

use crate::gpu;
use wgsure::elementwise::affine;
use wgsure::linalg::{Gemv, gemv};
use wgsure::{Gpu, GpuOptions};
use wgsure_conformance::reference::{Expected, dot_terms};
use wgsure_conformance::verify::{Outcome, Path, Report, Runner};
use wgsure_conformance::{Family, families};

fn report_on(gpu: Gpu, is_wanted: impl Fn(&Family) -> bool) -> Report {
    let mut report = Report::new(&gpu);
    let paths = [Path {
        name: "test",
        gpu,
        class: None,
    }];
    for family in families().into_iter().filter(is_wanted) {
        report.add_family(&family, &paths, |_| Ok(())).unwrap();
    }
    for row in &report.rows {
        assert!(row.misses.is_empty(), "{}: {:#?}", row.kernel, row.misses);
    }
    report
}

fn core_report(name: &str) -> Report {
    let core = Gpu::with_options(&GpuOptions::new().core_only(true)).unwrap();
    report_on(core, |family| family.name == name)
}

#[test]
fn the_unlisted_families_match_their_references() {
    let report = report_on(gpu(), |family| !family.is_listed);
    assert!(report.rows.iter().any(|row| row.cases > 0));
    assert!(report.rows.iter().all(|row| row.result == Outcome::Ok));
}

#[test]
fn a_kernel_that_never_ran_is_skipped() {
    let report = core_report("split_f16");
    let row = &report.rows[0];
    assert_eq!(row.result, Outcome::Skipped);
    assert!(row.variants > 0);
    let reason = row.reason.as_ref().unwrap();
    assert!(
        reason.contains(".wgsl never ran; it needs cooperative matrices"),
        "{reason}"
    );

    let report = core_report("gather");
    assert_eq!(report.rows[0].result, Outcome::Ok);
    assert!(report.skipped.is_empty());
}

#[test]
fn a_variant_that_never_ran_is_noted() {
    let report = core_report("collatz");
    assert_eq!(report.rows[0].result, Outcome::Ok);
    let [note] = &report.skipped[..] else {
        panic!("{:?}", report.skipped);
    };
    assert!(
        note.starts_with("a variant of collatz: ") && note.ends_with("it needs 64-bit integers"),
        "{note}"
    );
}

#[test]
fn a_wrong_result_and_an_unwritten_one_are_misses() {
    let mut runner = Runner::new(&gpu(), None).unwrap();
    runner.case("wrong", |attempt| {
        let result = affine(&attempt.gpu.zeros([4])?, [1.0; 3])?;
        attempt.compare(&result, &[4], |index| Expected::exactly(index as u32))
    });
    runner.case("unwritten", |attempt| {
        let result = wgsure::internal::output::<f32>(&attempt.gpu, &[4])?;
        attempt.compare(&result, &[4], |_| Expected::exactly(0))
    });
    let [wrong, unwritten] = &runner.misses[..] else {
        panic!("{:?}", runner.misses);
    };
    assert!(wrong.variants[0].starts_with("shaders/") && wrong.variants[0].contains("affine"));
    assert!(wrong.message.contains("element 1 is 0"));
    assert!(unwritten.message.contains("element 0 is NaN"));
}

#[test]
fn long_sums_of_inputs_rounded_to_f16_are_a_miss() {
    const ROWS: usize = 8;
    const TERMS: usize = 100_000;
    let mut runner = Runner::new(&gpu(), None).unwrap();
    for kept_bits in [!0, !0x1fff] {
        runner.case(kept_bits, |attempt| {
            let matrix = attempt.values(ROWS * TERMS);
            let x = attempt.floats(&[TERMS])?;
            let rounded = Vec::from_iter(
                matrix
                    .iter()
                    .map(|value| f32::from_bits(value.to_bits() & kept_bits)),
            );
            let sums = gemv(
                &attempt.gpu.tensor(&rounded, [ROWS, TERMS])?,
                &x.tensor,
                &Gemv::new(),
            )?;
            attempt.compare(&sums, &[ROWS], |row| {
                Expected::sum(dot_terms(&matrix[row * TERMS..], &x.values))
            })
        });
    }
    assert!(runner.errors.worst < 1.0);
    let [miss] = &runner.misses[..] else {
        panic!("{:?}", runner.misses);
    };
    assert!(miss.message.contains("RMS"), "{miss:?}");
}
