//! The rows of `wgsure bench`, and the parameters of its `--tune`.

use crate::cases_of;
use crate::proofs::{Failures, require_proofs};
use std::collections::{BTreeSet, HashSet};
use wgsure_conformance::Size;
use wgsure_conformance::bench::{Parameter, Settings, rows};
use wgsure_plan::Profile;

fn combinations(flags: &str) -> anyhow::Result<Vec<Settings>> {
    let parameters: anyhow::Result<Vec<Parameter>> =
        flags.split_whitespace().map(Parameter::parse).collect();
    Settings::combinations(&parameters?)
}

#[test]
fn the_limits_come_first_and_no_two_rows_share_an_id() {
    let ids = Vec::from_iter(rows().into_iter().map(|row| row.benchmark.id));
    assert_eq!(ids[..2], ["limit-copy", "limit-fp32"]);
    assert_eq!(BTreeSet::from_iter(&ids).len(), ids.len());
}

#[test]
fn every_combination_of_values_is_tried() {
    let names = Vec::from_iter(
        combinations("tile=0,1 checks=2,15")
            .unwrap()
            .iter()
            .map(Settings::to_string),
    );
    assert_eq!(
        names,
        [
            "tile=0 checks=2",
            "tile=0 checks=15",
            "tile=1 checks=2",
            "tile=1 checks=15"
        ]
    );
}

#[test]
fn a_setting_that_cannot_work_is_an_error() {
    for (flags, words) in [
        ("tiles=1", "no parameter `tiles`"),
        ("tile", "whole numbers"),
        ("tile=-1", "whole numbers"),
        ("tile=99", "from 0 to"),
        ("depthwise.rows=0", "from 1 to"),
        ("checks=16", "from 0 to 15"),
        ("tile=0 tile=1", "twice"),
        ("tile.splits=2", "only with a `tile`"),
        ("gemv.lanes=3", "power of two"),
        ("gemv.threads=32", "at most `gemv.threads`"),
    ] {
        let Err(error) = combinations(flags) else {
            panic!("`{flags}` was accepted");
        };
        assert!(
            error.to_string().contains(words),
            "`{flags}` gives: {error}"
        );
    }
}

/// The host reads `lines.points`, so no plan shows it.
#[test]
fn each_parameter_changes_a_plan_that_is_still_proved() {
    let cases = cases_of(&[Size::Tiny, Size::Large]);
    let mut failures = Failures::default();
    for flags in [
        "tile=0,2",
        "tile=0 tile.splits=1,2",
        "tile.unrolled=0,1",
        "slices=0,3",
        "thin.splits=1,9",
        "thin.turns=1,2",
        "blocks=0,1",
        "units=0,1",
        "units=1 units.layout=2,5",
        "units=1 units.splits=1,2",
        "conv.tile=0,1",
        "winograd=0,1",
        "winograd=1 winograd.layout=0,2",
        "conv.product=0,1",
        "pointwise.quads=0,1",
        "depthwise.rows=1,7",
        "contrast.lanes=8,16",
        "contrast.rows=1,2",
        "contrast.unrolled=0,16",
        "gemv.lanes=1,256",
        "gemv.rows=1,4",
        "gemv.threads=64,128",
        "gemv.column_lanes=4,8",
        "gemv.workgroups=1,64",
        "gemv.loads=1,4",
        "collatz.limbs=3,4",
        "collatz.starts=1,4",
        "checks=0,15",
    ] {
        let mut devices = Vec::new();
        for settings in combinations(flags).unwrap() {
            devices.push(Profile {
                pinned: settings.pinned,
                ..crate::class_named("nvidia")
            });
        }
        let mut changed_ops = HashSet::new();
        for case in &cases {
            let first = case.schedule(&devices[0]).unwrap();
            let second = case.schedule(&devices[1]).unwrap();
            if first.pieces[0].plan != second.pieces[0].plan && changed_ops.insert(case.op_name()) {
                failures.note(
                    format_args!("{flags}, {case:?}"),
                    require_proofs(case, &second, &devices[1]),
                );
            }
        }
        assert!(!changed_ops.is_empty(), "`{flags}` changes no plan");
    }
    failures.assert_none();
}
