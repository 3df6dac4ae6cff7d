//! Inputs that are easy to misread. Each gives the right result, a note or an error.

use crate::{Run, Scratch, points, root, wgsure};
use approx::assert_relative_eq;
use image::codecs::jpeg::JpegEncoder;
use serde_json::Value;
use std::fs;

const ROOM: &str = "--pressure-hpa 1013 --temperature 296";
const END_OF_IMAGE: &[u8] = b"\xff\xd9";
const START_OF_SCAN: &[u8] = b"\xff\xda";

fn lstsq(file: &str, flags: &str) -> Run {
    wgsure(
        &format!("lstsq tests/data/files/{file} --format json {flags}"),
        &[],
    )
}

fn spectrum(file: &str, flags: &str) -> Run {
    wgsure(&format!("spectrum tests/data/{file} {flags}"), &[])
}

/// Encodes an image file again, as a baseline JPEG.
fn as_baseline_jpeg(file: &[u8]) -> Vec<u8> {
    let image = image::load_from_memory(file).unwrap();
    let mut jpeg = Vec::new();
    image
        .write_with_encoder(JpegEncoder::new(&mut jpeg))
        .unwrap();
    jpeg
}

fn offset_of_last_scan(jpeg: &[u8]) -> usize {
    let mut pairs = jpeg.windows(2);
    pairs.rposition(|pair| pair == START_OF_SCAN).unwrap()
}

#[track_caller]
fn assert_coefficients(fit: &Value, expected: &[(&str, f64)], epsilon: f64) {
    assert_eq!(
        fit["coefficients"].as_object().unwrap().len(),
        expected.len()
    );
    for (name, value) in expected {
        assert_relative_eq!(
            fit["coefficients"][name].as_f64().unwrap(),
            value,
            epsilon = epsilon
        );
    }
}

#[test]
fn columns_may_be_named_by_numbers() {
    let run = lstsq("pandas_numeric_names.csv", "--response 2");
    run.notes_only("skipped as an index");
    assert_coefficients(
        &run.json(0),
        &[("intercept", 1.0065), ("0", 2.0023), ("1", -0.9986)],
        5e-5,
    );
    assert_eq!(run.json(0)["rows"], 12);
}

#[test]
fn an_open_quote_is_named() {
    lstsq("open_quote.csv", "--response y --ignore note").refuses_with("line 4 opens a quote");
}

#[test]
fn a_fill_value_costs_no_other_row() {
    let fit = lstsq("fill_value.csv", "--response y").json(0);
    assert_coefficients(&fit, &[("intercept", 5.0), ("x", 1.0), ("z", 2.0)], 1e-9);
    assert_relative_eq!(
        fit["residual_norm"].as_f64().unwrap(),
        15.64f64.sqrt(),
        max_relative = 1e-9
    );

    let scratch = Scratch::new();
    let filled = scratch.file(
        "filled.csv",
        "Title\nx,z,y\n1,1,6\n\n2,0,5\n9e36,9e36,9e36\n3,1,10\n4,0,9\n5,1,14",
    );
    wgsure("lstsq {} --response y", &[&filled]).refuses_with("line 6, column `x` is 9e36");
}

#[test]
fn a_total_is_fitted_with_a_note() {
    let run = lstsq("total_row.csv", "--response y --ignore name");
    run.notes_only("the last row (line 6) is the sum of the others");
    assert_eq!(run.json(0)["rows"], 5);
}

#[test]
fn another_encoding_is_noted_or_named() {
    lstsq("cp1252.csv", "--response y").notes_only("is not UTF-8");
    let run = lstsq("cp1252.csv", "--response Größe --encoding windows-1252");
    assert!(run.notes().is_empty());
    assert!(run.json(0)["coefficients"]["T °C"].is_number());
    lstsq("cp1252.csv", "--response y --encoding ansi").refuses_with("such as windows-1252");
}

#[test]
fn a_cut_image_is_refused() {
    let scratch = Scratch::new();
    let output = scratch.path("out.png");
    wgsure("contrast tests/data/files/truncated.jpg -o {}", &[&output]).refuses_with("cut short");
    wgsure(
        "classify tests/data/files/truncated.jpg --weights none",
        &[],
    )
    .refuses_with("cut short");

    let contrast =
        |bytes: &[u8]| wgsure("contrast {} -o {}", &[&scratch.file("in", bytes), &output]);
    let png = fs::read(root().join("tests/data/chelsea.png")).unwrap();
    let jpeg = as_baseline_jpeg(&png);
    for whole in [&png, &jpeg] {
        for length in [100, whole.len() / 3, whole.len() - 100] {
            contrast(&whole[..length]).refuses_with("cannot read");
        }
    }
    // A tool may have closed the cut file with the marker that ends an image.
    contrast(&[&jpeg[..jpeg.len() / 2], END_OF_IMAGE].concat()).refuses_with("cut short");
    assert!(!output.exists());
    // Phones put a film after the image.
    contrast(&[&jpeg[..], b"\0\0\0\x18ftypmp42\xff\xd8"].concat()).success();
}

#[test]
fn a_jpeg_needs_every_scan_but_no_end_marker() {
    let scratch = Scratch::new();
    let output = scratch.path("out.png");
    let contrast =
        |bytes: &[u8]| wgsure("contrast {} -o {}", &[&scratch.file("in", bytes), &output]);
    let result = |bytes: &[u8]| {
        contrast(bytes).success();
        fs::read(&output).unwrap()
    };
    let progressive = fs::read(root().join("tests/data/files/progressive.jpg")).unwrap();
    let baseline = as_baseline_jpeg(&progressive);

    for whole in [&baseline, &progressive] {
        let expected = result(whole);
        let open = &whole[..whole.len() - END_OF_IMAGE.len()];
        assert!(result(open) == expected);
        assert!(result(&[open, &[0; 99]].concat()) == expected);

        let last_scan = offset_of_last_scan(whole);
        let cut = &whole[..last_scan.midpoint(whole.len())];
        for ending in [&b""[..], END_OF_IMAGE, &[0; 9_999]] {
            contrast(&[cut, ending].concat()).refuses_with("cut short");
        }
    }
    let last_scan = offset_of_last_scan(&progressive);
    contrast(&[&progressive[..last_scan], END_OF_IMAGE].concat()).refuses_with("cut short");
}

#[test]
fn a_misleading_spectrum_comes_with_a_note() {
    let thin = "--from 2147.06 --to 2147.1 --step 1e-5 --pressure-hpa 1 --temperature 220";
    spectrum("files/one_co.par", thin).notes_only("the Doppler width matters");
    let fine = format!("--from 2147 --to 2147.2 --step .001 {ROOM}");
    spectrum("files/one_co.par", &format!("{fine} --profile doppler"))
        .notes_only("the pressure width matters");
    let coarse = "--from 2000 --to 2300 --step 0.1 --pressure-hpa 10 --temperature 296";
    let is_about_step = |note: &&str| note.contains("wider than the lines");
    assert!(
        spectrum("hitran/co.par", coarse)
            .notes()
            .iter()
            .any(is_about_step)
    );
    let narrow = format!("--from 2147 --to 2147.2 --step .1 {ROOM}");
    spectrum("files/two_molecules.par", &narrow)
        .notes_only("molecules 1, 5, which are added one to one");
    let far_away = format!("--from 1 --to 2 --step 1 --wing 25 {ROOM}");
    spectrum("files/one_co.par", &far_away).notes_only("no line reaches");

    let thin_voigt = format!("{thin} --profile voigt");
    assert_eq!(spectrum("files/one_co.par", &thin_voigt).notes(), [""; 0]);
    let resolved = format!("--from 2000 --to 2300 --step 0.02 {ROOM}");
    assert_eq!(spectrum("hitran/co.par", &resolved).notes(), [""; 0]);
}

#[test]
fn a_faint_line_survives_beside_a_strong_one() {
    for profile in ["lorentz", "voigt"] {
        let flags = "--from 100 --to 200 --step 100 --wing 5 --pressure-hpa 1013 --temperature 20";
        let csv = spectrum(
            "files/cold_wing.par",
            &format!("{flags} --profile {profile}"),
        )
        .success();
        let values = Vec::from_iter(points(&csv).iter().map(|point| point.cross_section));
        // The two lines differ only in their lower state, 2000 cm-1 apart, and in their stimulated
        // emission.
        let c2: f64 = 1.438_776_877;
        let emission = |nu: f64| (-c2 * nu / 20.0).exp_m1() / (-c2 * nu / 296.0).exp_m1();
        let population = (-c2 * 2000.0 * (1.0 / 20.0 - 1.0 / 296.0)).exp();
        let ratio = population * emission(200.0) / emission(100.0);
        assert_relative_eq!(
            values[1],
            values[0] * ratio,
            epsilon = 0.0,
            max_relative = 1e-5
        );
        assert!(values[1] > 1e-78);
    }
}
