//! `wgsure lstsq` beside statsmodels, and on the files that its users save.

use crate::{Run, Scratch, data, wgsure};
use approx::assert_relative_eq;
use serde_json::{Value, json};

/// Fits a file under `tests/data`, whose name is the first of `words`.
fn lstsq(words: &str) -> Run {
    wgsure(&format!("lstsq tests/data/{words} --format json"), &[])
}

fn lstsq_of_text(text: &str, flags: &str) -> Run {
    let scratch = Scratch::new();
    let file = scratch.file("data.csv", text);
    wgsure(&format!("lstsq {{}} --response y {flags}"), &[&file])
}

/// Asserts that `ours` has each number of `expected` in the same place, to eight digits.
#[track_caller]
fn assert_agrees(ours: &Value, expected: &Value) {
    match expected {
        Value::Object(fields) => {
            for (name, value) in fields {
                assert_agrees(&ours[name], value);
            }
        }
        Value::Array(values) => {
            for (index, value) in values.iter().enumerate() {
                assert_agrees(&ours[index], value);
            }
        }
        _ => assert_relative_eq!(
            ours.as_f64().unwrap(),
            expected.as_f64().unwrap(),
            epsilon = 0.0,
            max_relative = 1e-8
        ),
    }
}

#[test]
fn the_statistics_are_those_of_statsmodels() {
    let fits: Value = serde_json::from_str(&data("statsmodels/fits.json")).unwrap();
    for (words, expected) in fits.as_object().unwrap() {
        assert_agrees(&lstsq(words).json(0), expected);
    }
}

#[test]
fn the_table_keeps_its_first_columns_and_lines() {
    let text = lstsq_of_text("x,y\n1,1\n2,3\n2,\n3,2\n4,4", "--drop-missing").success();
    let expected = [
        "term                coefficient  standard error               t               p       \
         lower 95%       upper 95%",
        "intercept      5.00000000000e-1       1.16190e0      4.30331e-1      7.08889e-1      \
         -4.49923e0       5.49923e0",
        "x              8.00000000000e-1      4.24264e-1       1.88562e0      2.00000e-1      \
         -1.02546e0       2.62546e0",
        "",
        "rows: 4",
        "residual norm: 1.34164e0",
        "residual standard deviation: 9.48683e-1",
        "condition number: 4.69e0",
        "R-squared: 0.640000",
        "adjusted R-squared: 0.460000",
        "F: 3.55556e0 on 1 and 2 degrees of freedom",
        "p of F: 2.00000e-1",
        "dropped for a missing cell: 1",
    ];
    assert_eq!(Vec::from_iter(text.lines()), expected);
}

#[test]
fn the_files_of_pandas_r_and_numpy_are_fitted() {
    for (file, coefficients) in [
        ("r_write_csv.csv", json!({"intercept": 0.05, "x": 2.0})),
        (
            "bool.csv",
            json!({"intercept": -1.325, "x": 2.275, "b": 0.925}),
        ),
        ("savetxt.txt", json!({"intercept": -1.0 / 30.0, "x": 2.05})),
        ("timestamps_ms.csv", json!({"t": 0.050_083_369_527})),
    ] {
        let fit = lstsq(&format!("files/{file} --response y")).json(0);
        assert_agrees(&fit["coefficients"], &coefficients);
        assert_eq!(fit["centred"], file == "timestamps_ms.csv");
    }
    lstsq("files/na.csv --response y").refuses_with("--drop-missing");
    let run = lstsq("files/na.csv --response y --drop-missing");
    run.notes_only("dropped 1 of 4 rows");
    let expected = json!({"rows": 3, "dropped_rows": 1, "coefficients": {"x": 27.7 / 14.0}});
    assert_agrees(&run.json(0), &expected);
}

#[test]
fn a_weight_of_zero_leaves_its_row_out_and_a_bad_one_is_named() {
    let with_weight = |weight: &str| {
        let text = format!("x,w,y\n1,2,1\n2,2,3\n9,{weight},0\n3,2,2\n4,2,4");
        lstsq_of_text(&text, "--weights w --format json")
    };
    let expected = json!({"rows": 4, "zero_weight_rows": 1, "p_values": {"x": 0.2}});
    assert_agrees(&with_weight("0").json(0), &expected);
    for weight in ["-1", "inf", "NaN"] {
        with_weight(weight).refuses_with(&format!("line 4, column `w` is `{weight}`"));
    }
}

#[test]
fn an_exact_fit_has_no_tests() {
    let run = lstsq_of_text("x,y\n0,0\n3,1\n6,2", "--format json");
    run.notes_only("the fit is exact");
    let fit = run.json(0);
    assert_eq!(fit["r_squared"], 1.0);
    assert!(fit["t_values"].is_null() && fit["f_statistic"].is_null());
    let text = lstsq_of_text("x,y\n0,0\n3,1", "").success();
    assert!(
        text.contains("F: none on 1 and 0") && !text.contains("NaN"),
        "{text}"
    );
}

/// Only the last row shows the decimal mark, so all of the pipe must be read twice.
#[cfg(unix)]
#[test]
fn a_pipe_gives_the_fit_of_a_file() {
    let mut text = String::from("x;note;y\n");
    for row in 0..5_000 {
        text += &format!("{row};{:1000};1,{:03}\n", "", row % 997);
    }
    text += "7;;0,5\n";
    let flags = "--ignore note --format json";
    let (reader, mut writer) = std::io::pipe().unwrap();
    let of_file = lstsq_of_text(&text, flags).json(0);
    let feeder =
        std::thread::spawn(move || std::io::Write::write_all(&mut writer, text.as_bytes()));
    let words = format!("lstsq /dev/stdin --response y {flags}");
    let of_pipe = Run::of(crate::command(&words, &[]).stdin(reader)).json(0);
    feeder.join().unwrap().unwrap();
    assert_eq!(of_pipe, of_file);
    assert_eq!(of_pipe["rows"], 5_001);
}
