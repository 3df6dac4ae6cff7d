//! `wgsure bench` on a file of shapes.

use crate::{Run, wgsure};
use serde_json::Value;

fn bench(flags: &str, shapes: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("shapes.txt");
    std::fs::write(&file, shapes).unwrap();
    wgsure(&format!("bench --shapes {{}} {flags}"), &[&file])
}

#[test]
fn each_kind_of_shape_is_timed_and_checked() {
    let ids = [
        "matmul 3 5 7 9 1 0",
        "gemv 30 7 1",
        "conv 2 4 9 8 6 3 2 2 2",
        "contrast 2 9 8 3",
        "maxpool 1 2 9 3 2",
        "solve 9",
        "lstsq 50 3",
        "voigt 20 100",
        "roundtrip 5",
    ];
    let shapes = format!("# Mine\r\n\n{}\tapart # Last\n", ids.join("\n"));
    let report = bench("--mode exact --format json", &shapes).success();
    let report: Value = serde_json::from_str(&report).unwrap();
    let rows = report["rows"].as_array().unwrap();
    let rows = Vec::from_iter(rows.iter().filter(|row| row["mode"] == "exact"));
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["id"])), ids);
    for row in rows {
        assert!(row["microseconds"].as_f64().unwrap() > 0.0, "{row}");
        assert_eq!(row["in_mean"], row["family"] != "roundtrip");
    }
}

#[test]
fn a_bad_line_is_named_before_anything_is_timed() {
    for (line, words) in [
        ("matmull 1", "`matmull` is no kind of shape"),
        ("gemv 4 4", "write `gemv rows columns transposed`"),
        ("gemv 4 4 2", "`transposed` must be 0 or 1"),
        ("solve 0", "`unknowns` must be a whole number from 1"),
        ("solve 1e3", "not `1e3`"),
        ("matmul 99999 99999 99999 99999 0 0", "a tensor has at most"),
        ("conv 1 4 8 8 6 3 1 4 1", "`groups` must divide"),
        ("conv 1 1 2 2 1 3 3 1 1", "the window spans 3 pixels"),
        ("contrast 1 8 8 4", "`window` must be odd"),
        ("lstsq 3 5", "more than `columns`"),
    ] {
        let run = bench("", &format!("solve 2\n{line}\n"));
        assert_eq!((run.status, run.stdout.as_str()), (2, ""), "{line}");
        assert!(
            run.stderr.contains("shapes.txt: line 2: "),
            "{}",
            run.stderr
        );
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
    assert!(bench("", "# None\n").stderr.contains("holds no shape"));
}

#[test]
fn the_list_of_the_project_is_read() {
    let run = wgsure("bench --shapes benches/shapes.txt nothing", &[]);
    assert!(
        run.stderr.contains("there are: matmul 1 128"),
        "{}",
        run.stderr
    );
}
