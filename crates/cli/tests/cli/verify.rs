//! The report of `wgsure verify`.

use crate::wgsure;
use serde_json::{Value, json};

#[test]
fn every_kernel_matches_its_reference() {
    let table = wgsure("verify", &[]).success();
    assert!(table.contains("Every kernel matches"));
}

/// Returns the value of `key` in each row of the report.
fn column(report: &Value, key: &str) -> Value {
    let rows = report["rows"].as_array().unwrap();
    rows.iter().map(|row| row[key].clone()).collect()
}

#[test]
fn the_json_report_names_the_device_and_each_row() {
    let report = wgsure("verify gather --format json", &[]).json(0);
    assert_eq!(report["passed"], true);
    assert_eq!(report["os"], std::env::consts::OS);
    let device = report["device"]["name"].as_str().unwrap();
    assert!(wgsure("devices", &[]).success().contains(device));
    assert_eq!(column(&report, "kernel"), json!(["gather", "gather"]));
    assert_eq!(column(&report, "path"), json!(["tuned", "core"]));
    assert_eq!(column(&report, "result"), json!(["ok", "ok"]));
    assert!(report["rows"][0]["launches_proved"].as_u64().unwrap() > 0);
}

#[test]
fn the_json_report_tells_a_skipped_kernel_from_one_that_passed() {
    let report = wgsure(
        "verify split_f16 --core-only --class integrated --format json",
        &[],
    )
    .json(0);
    assert_eq!(column(&report, "result"), json!(["skipped"]));
    assert!(report["rows"][0]["reason"].is_string());
    let skipped = report["skipped"][0].as_str().unwrap();
    assert!(skipped.starts_with("split_f16"));
}

#[test]
fn each_class_is_a_path() {
    let report = wgsure("verify gather --class apple,AMD --format json", &[]).json(0);
    assert_eq!(column(&report, "path"), json!(["apple", "amd"]));
    wgsure("verify --class voodoo", &[]).refuses_with("nvidia, amd, apple, intel, integrated");
}
