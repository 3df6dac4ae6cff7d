//! Whole jobs on real data, against published or independently computed results.

use crate::{Scratch, data, points, wgsure};
use approx::assert_relative_eq;
use image::codecs::png::PngEncoder;
use image::{DynamicImage, GenericImageView, GrayImage, ImageEncoder, Luma};
use serde_json::Value;
use std::fs;
use std::path::Path;
use wgsure::{Gpu, GpuOptions, collatz};

fn json_data(name: &str) -> Value {
    serde_json::from_str(&data(name)).unwrap()
}

#[test]
fn spectra_match_their_f64_sums() {
    for case in json_data("hitran/spectra.json").as_array().unwrap() {
        // The first word is the name of the command.
        let words = case["args"].as_array().unwrap().iter().skip(1);
        let arguments = Vec::from_iter(words.map(|word| word.as_str().unwrap())).join(" ");
        let reference = case["expect"].as_str().unwrap();
        let expected = points(&data(&format!("hitran/{reference}")));
        let tolerance = case["tolerance"]["relative"].as_f64().unwrap();
        let cross_sections = expected.iter().map(|point| point.cross_section);
        let peak = cross_sections.fold(0.0, f64::max);
        let floor = if case["tolerance"]["where"].is_null() {
            0.0
        } else {
            1e-6 * peak
        };

        for device in ["", "--core-only"] {
            let words = format!("spectrum tests/data/hitran/{arguments} {device}");
            let actual = points(&wgsure(&words, &[]).success());
            assert_eq!(actual.len(), expected.len());
            for (actual, expected) in actual.iter().zip(&expected) {
                if expected.cross_section > floor {
                    assert_eq!(actual.wavenumber, expected.wavenumber);
                    assert_relative_eq!(
                        actual.cross_section,
                        expected.cross_section,
                        epsilon = 0.0,
                        max_relative = tolerance
                    );
                }
            }
        }
    }
}

#[test]
fn output_is_written_whole_or_not_at_all() {
    let scratch = Scratch::new();
    let output = scratch.file("out.csv", "earlier");
    let plot = scratch.path("out.svg");
    let spectrum = |lines: &Path, plot: &Path| {
        let flags = "--from 2100 --to 2200 --step 0.5 --pressure-hpa 1000 --temperature 296";
        let words = format!("spectrum {{}} {flags} -o {{}} --plot {{}}");
        wgsure(&words, &[lines, &output, plot])
    };
    let lines = scratch.file("a&b.par", data("hitran/co.par"));
    let damaged = data("hitran/co.par").replacen(".0567", ".05x7", 1);
    let damaged = scratch.file("damaged.par", damaged);
    spectrum(&damaged, &plot).refuses_with("line 1: the air width");
    spectrum(&lines, &scratch.path("missing/out.svg")).refuses_with("cannot write");
    assert_eq!(fs::read_to_string(&output).unwrap(), "earlier");

    assert_eq!(spectrum(&lines, &plot).success(), "");
    assert_eq!(points(&fs::read_to_string(&output).unwrap()).len(), 201);
    let svg = fs::read_to_string(&plot).unwrap();
    for part in [
        "a&amp;b.par",
        "Wavenumber (cm⁻¹)",
        "cm²/molecule",
        "<polyline",
    ] {
        assert!(svg.contains(part), "the plot lacks `{part}`");
    }
    let files = scratch.folder.path().read_dir().unwrap().count();
    assert_eq!(files, 4, "a temporary file is left");
}

#[test]
fn every_nist_regression_has_six_digits() {
    const DIGITS: i32 = 6;
    const CONDITION_DIGITS: i32 = 4;
    for (name, certified) in json_data("nist/certified.json").as_object().unwrap() {
        let mut words =
            format!("lstsq tests/data/nist/{name}.csv --response y --core-only --format json");
        if certified["intercept"] != true {
            words += " --no-intercept";
        }
        let fit = wgsure(&words, &[]).json(0);
        assert_eq!(
            fit["coefficients"].as_object().unwrap().len(),
            certified["coefficients"].as_object().unwrap().len()
        );
        let assert_close = |ours: &Value, exact: &Value, digits: i32| {
            let ours = ours.as_f64().unwrap();
            let exact = exact.as_f64().unwrap();
            // Two sets fit exactly, and have errors of 0.
            let tolerance = if exact == 0.0 {
                1e-9
            } else {
                exact.abs() * 0.1f64.powi(digits)
            };
            let error = (ours - exact).abs();
            assert!(error <= tolerance, "{name}: {ours} is not {exact}");
        };
        for field in ["coefficients", "standard_errors"] {
            for (term, exact) in certified[field].as_object().unwrap() {
                assert_close(&fit[field][term], exact, DIGITS);
            }
        }
        let deviation = "residual_standard_deviation";
        assert_close(&fit[deviation], &certified[deviation], DIGITS);
        let condition = "condition_number";
        assert_close(&fit[condition], &certified[condition], CONDITION_DIGITS);
    }
}

#[test]
fn a_spreadsheet_gives_the_fit_of_a_clean_file() {
    let scratch = Scratch::new();
    let fit = |path: &Path| wgsure("lstsq {} --response Y --format json", &[path]);
    let german = data("nist/norris.csv").replace(',', ";").replace('.', ",");
    let saved = format!("\u{feff}Calibration of ozone monitors\n\n{german}").replace('\n', "\r\n");
    let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(
        fit(&scratch.file("saved.csv", utf16)).json(0),
        fit("tests/data/nist/norris.csv".as_ref()).json(0)
    );
    fit(&scratch.file(
        "twice.csv",
        "y,a,b,c\n1,1,5,2\n2,2,3,4\n2,3,8,6\n5,4,1,8\n4,5,1,10",
    ))
    .refuses_with("the columns `a`, `c` are collinear");
    fit(&scratch.file("gap.csv", "y,a\n1,1\n2,\n3,4")).refuses_with("line 3, column `a` is empty");
    let odd_name = fit(&scratch.file("names.csv", "y,\"a \"\"b\"\" \\ <c>\"\n1,0\n3,1")).json(0);
    assert_eq!(odd_name["coefficients"]["a \"b\" \\ <c>"], 2.0);
}

#[test]
fn collatz_reproduces_the_published_records() {
    let known = json_data("collatz.json");
    let survey = wgsure("collatz --from 1 --to 1999999 --format json", &[]).json(0);
    let range = &known["ranges"][0];
    assert_eq!(survey["longest"], range["longest"]);
    assert_eq!(survey["total_steps"], range["total_steps"]);
    // 12 and 13 tie.
    let tie = wgsure("collatz --from 12 --to 13 --format json", &[]).json(0);
    assert_eq!(tie["longest"]["start"], 12);
    wgsure("collatz --from 0 --to 5", &[]).refuses_with("start at 1");

    let mut starts = Vec::new();
    let mut steps = Vec::new();
    for list in [
        "delay_records_to_1e9",
        "longest_below_power_of_ten",
        "outgrow_32_bits",
        "outgrow_64_bits",
    ] {
        for record in known[list].as_array().unwrap() {
            starts.push(record["start"].as_u64().unwrap());
            steps.push(record["steps"].as_u64().unwrap() as u32);
        }
    }
    for core_only in [false, true] {
        let gpu = Gpu::with_options(&GpuOptions::new().core_only(core_only)).unwrap();
        let starts = gpu.tensor(&starts, [starts.len()]).unwrap();
        assert_eq!(collatz::steps(&starts).unwrap().to_vec().unwrap(), steps);
    }
}

#[test]
fn contrast_takes_images_of_any_kind() {
    /// EXIF data with orientation 6, which asks for a quarter turn clockwise.
    const QUARTER_TURN: &[u8] = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    let scratch = Scratch::new();
    let input = scratch.path("in.png");
    let output = scratch.path("out.png");
    let contrast_of_file = |path: &Path| {
        wgsure("contrast {} -o {}", &[path, &output]).success();
        image::open(&output).unwrap()
    };
    let contrast_of = |image: &DynamicImage| {
        image.save(&input).unwrap();
        contrast_of_file(&input)
    };

    let cat = contrast_of_file("tests/data/chelsea.png".as_ref());
    let sum: f64 = cat.as_bytes().iter().copied().map(f64::from).sum();
    let mean = sum / cat.as_bytes().len() as f64;
    assert_eq!(cat.dimensions(), (451, 300));
    assert!((mean - 127.5).abs() < 2.0);
    assert!(cat.as_bytes().iter().any(|&value| value > 220));

    // A step from dark to light gives grey far from it, darker just before it and lighter just
    // after.
    let step = GrayImage::from_fn(60, 9, |x, _| Luma([if x < 30 { 40 } else { 200 }]));
    let step = DynamicImage::from(step);
    let plain = contrast_of(&step);
    let grey_at = |x, y| plain.get_pixel(x, y)[0];
    assert_eq!(grey_at(0, 0), 128);
    assert_eq!(grey_at(59, 0), 128);
    assert!(grey_at(29, 4) < 80);
    assert!(grey_at(30, 4) > 175);
    for same in [
        step.to_luma16().into(),
        step.to_luma_alpha8().into(),
        step.to_rgba16().into(),
    ] {
        let result = contrast_of(&same).to_luma8();
        for (actual, expected) in result.iter().zip(plain.as_bytes()) {
            assert!(actual.abs_diff(*expected) <= 1);
        }
    }

    let mut encoder = PngEncoder::new(fs::File::create(&input).unwrap());
    encoder.set_exif_metadata(QUARTER_TURN.into()).unwrap();
    step.rotate270().write_with_encoder(encoder).unwrap();
    assert!(contrast_of_file(&input) == plain);

    wgsure("contrast tests/data/collatz.json -o {}", &[&output])
        .refuses_with("as a PNG or JPEG image");
    wgsure(
        "contrast tests/data/chelsea.png -o {} --window 4",
        &[&output],
    )
    .refuses_with("must be odd");
}
