//! A case that is too large for one binding gives the same result in pieces.

use crate::proofs::Failures;
use crate::{cases_of, gpu};
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use wgsure::internal::{Instruments, profile, with_instruments};
use wgsure::{Error, Gpu};
use wgsure_conformance::verify::Errors;
use wgsure_conformance::{Case, Numbers, Size};

const POISONING: Instruments = Instruments {
    poisons_outputs: true,
    dispatch_log: None,
};

/// Returns `case` with bindings that are a little too small for its largest operand, if it can be
/// cut so.
fn cramped(case: &Case, gpu: &Gpu) -> Result<Option<Case>> {
    let mut largest = 0;
    for piece in case.schedule(profile(gpu))?.pieces {
        for runs in piece.inputs.iter().chain(&piece.outputs) {
            largest = largest.max(runs.bytes());
        }
    }
    let mut cramped = case.clone();
    // A limit is a whole number of elements of any type.
    cramped.max_binding_bytes = Some((largest * 3 / 4) & !7);
    match cramped.schedule(profile(gpu)) {
        Ok(_) => Ok(Some(cramped)),
        Err(Error::TooLarge(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Runs a case within its limit on bindings, and compares that with the reference. With
/// `must_equal_whole`, the result must also be the very one that it gives at once.
fn compare_in_pieces(case: &Case, gpu: &Gpu, must_equal_whole: bool) -> Result<()> {
    let pieces = case.schedule(profile(gpu))?.pieces.len();
    ensure!(pieces > 1, "it is not cut");
    let limit = case.max_binding_bytes.expect("the case has a limit");
    let small_gpu = with_instruments(gpu, POISONING, |device| device.max_binding_bytes = limit)?;
    let operands = case.operands(Numbers::Whole, &mut fastrand::Rng::with_seed(1))?;
    let in_pieces = case.run(&small_gpu, &operands)?;
    Errors::default().compare_outputs(case, &operands, &in_pieces)?;
    if must_equal_whole {
        for (in_pieces, at_once) in in_pieces.iter().zip(case.run(gpu, &operands)?) {
            for index in 0..at_once.len() {
                // The sign of a zero may depend on the order of a sum.
                let are_zeros = in_pieces.number(index) == 0.0 && at_once.number(index) == 0.0;
                let is_same = are_zeros || in_pieces.bits(index) == at_once.bits(index);
                ensure!(is_same, "element {index} differs from that of the whole");
            }
        }
    }
    Ok(())
}

#[test]
fn cases_with_a_limit_on_bindings_give_the_same_result() {
    let gpu = gpu();
    let mut failures = Failures::default();
    for case in cases_of(&[Size::Tiny, Size::Small]) {
        if case.max_binding_bytes.is_some() {
            let case = case.on_device(profile(&gpu));
            failures.note(
                format_args!("{case:?}"),
                compare_in_pieces(&case, &gpu, true),
            );
        }
    }
    failures.assert_none();
}

/// An operation whose file cuts no case is still cut here, wherever its split allows.
#[test]
fn every_other_operation_matches_its_reference_in_pieces() {
    let gpu = gpu();
    let cases = cases_of(&[Size::Tiny, Size::Small]);
    let cut_cases = cases.iter().filter(|case| case.max_binding_bytes.is_some());
    let cut_by_their_files = BTreeSet::from_iter(cut_cases.map(Case::op_name));
    let mut failures = Failures::default();
    let mut cut_here = BTreeSet::new();
    for case in &cases {
        if cut_by_their_files.contains(case.op_name()) {
            continue;
        }
        if let Some(cramped) = cramped(&case.on_device(profile(&gpu)), &gpu).unwrap() {
            failures.note(
                format_args!("{case:?}"),
                compare_in_pieces(&cramped, &gpu, false),
            );
            cut_here.insert(case.op_name());
        }
    }
    failures.assert_none();
    println!("{cut_here:?} were cut");
    assert!(!cut_here.is_empty());
}
