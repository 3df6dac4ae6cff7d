//! Whole jobs on real data, against published or independently computed results.

use crate::{Scratch, data, wgsure};
use approx::assert_relative_eq;
use image::{DynamicImage, GenericImageView, ImageEncoder};
use serde_json::Value;

fn json_data(name: &str) -> Value {
    serde_json::from_str(&data(name)).unwrap()
}

fn points(csv: &str) -> Vec<(f64, f64)> {
    assert!(csv.starts_with("wavenumber,cross_section\n"));
    csv.lines()
        .skip(1)
        .map(|row| {
            row.split_once(',')
                .map(|(x, y)| (x.parse().unwrap(), y.parse().unwrap()))
                .unwrap()
        })
        .collect()
}

#[test]
fn spectra_match_their_f64_sums() {
    for case in json_data("hitran/spectra.json").as_array().unwrap() {
        let words: Vec<&str> = case["args"]
            .as_array()
            .unwrap()
            .iter()
            .map(|word| word.as_str().unwrap())
            .collect();
        let expected = points(&data(&format!(
            "hitran/{}",
            case["expect"].as_str().unwrap()
        )));
        let floor = if case["tolerance"]["where"].is_null() {
            0.0
        } else {
            1e-6 * expected.iter().map(|point| point.1).fold(0.0, f64::max)
        };
        for path in ["", "--core-only"] {
            let actual = points(
                &wgsure(
                    &format!("spectrum tests/data/hitran/{} {path}", words[1..].join(" ")),
                    &[],
                )
                .success(),
            );
            assert_eq!(actual.len(), expected.len());
            for (actual, expected) in actual
                .iter()
                .zip(&expected)
                .filter(|(_, expected)| expected.1 > floor)
            {
                assert_eq!(actual.0, expected.0);
                assert_relative_eq!(
                    actual.1,
                    expected.1,
                    epsilon = 0.0,
                    max_relative = case["tolerance"]["relative"].as_f64().unwrap()
                );
            }
        }
    }
}

#[test]
fn output_is_written_whole_or_not_at_all() {
    let scratch = Scratch::new();
    let flags =
        "--from 2100 --to 2200 --step 0.5 --pressure-hpa 1000 --temperature 296 -o {} --plot {}";
    let (output, plot) = (scratch.file("out.csv", "earlier"), scratch.path("out.svg"));
    let damaged = scratch.file(
        "damaged.par",
        data("hitran/co.par").replacen(".0567", ".05x7", 1),
    );
    wgsure(
        &format!("spectrum {{}} {flags}"),
        &[&damaged, &output, &plot],
    )
    .refuses_with("line 1: the air width");
    wgsure(
        &format!("spectrum tests/data/hitran/co.par {flags}"),
        &[&output, &scratch.path("missing/out.svg")],
    )
    .refuses_with("cannot write");
    assert_eq!(std::fs::read_to_string(&output).unwrap(), "earlier");

    let lines = scratch.file("a&b.par", data("hitran/co.par"));
    assert_eq!(
        wgsure(&format!("spectrum {{}} {flags}"), &[&lines, &output, &plot]).success(),
        ""
    );
    assert_eq!(
        points(&std::fs::read_to_string(&output).unwrap()).len(),
        201
    );
    let svg = std::fs::read_to_string(&plot).unwrap();
    assert!(
        [
            "a&amp;b.par",
            "Wavenumber (cm⁻¹)",
            "cm²/molecule",
            "<polyline"
        ]
        .iter()
        .all(|part| svg.contains(part))
    );
    assert_eq!(
        scratch.0.path().read_dir().unwrap().count(),
        4,
        "a temporary file is left"
    );
}

#[test]
fn every_nist_regression_has_six_digits() {
    for (name, certified) in json_data("nist/certified.json").as_object().unwrap() {
        let flag = if certified["intercept"] == true {
            ""
        } else {
            "--no-intercept"
        };
        let fit = wgsure(
            &format!(
                "lstsq tests/data/nist/{name}.csv --response y {flag} --core-only --format json"
            ),
            &[],
        )
        .json(0);
        assert_eq!(
            fit["coefficients"].as_object().unwrap().len(),
            certified["coefficients"].as_object().unwrap().len()
        );
        // Two sets fit exactly, and have errors of 0.
        let close = |ours: &Value, exact: &Value, digits: i32| {
            let (ours, exact) = (ours.as_f64().unwrap(), exact.as_f64().unwrap());
            assert!(
                (ours - exact).abs()
                    <= if exact == 0.0 {
                        1e-9
                    } else {
                        exact.abs() * 0.1f64.powi(digits)
                    },
                "{name}: {ours} is not {exact}"
            );
        };
        for field in ["coefficients", "standard_errors"] {
            certified[field]
                .as_object()
                .unwrap()
                .iter()
                .for_each(|(term, exact)| close(&fit[field][term], exact, 6));
        }
        close(
            &fit["residual_standard_deviation"],
            &certified["residual_standard_deviation"],
            6,
        );
        close(&fit["condition_number"], &certified["condition_number"], 4);
    }
}

#[test]
fn a_spreadsheet_gives_the_fit_of_a_clean_file() {
    let scratch = Scratch::new();
    let fit = |path: &std::path::Path| wgsure("lstsq {} --response Y --format json", &[path]);
    let saved = format!(
        "\u{feff}Calibration of ozone monitors\r\n\r\n{}",
        data("nist/norris.csv")
            .replace(',', ";")
            .replace('.', ",")
            .replace('\n', "\r\n")
    );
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
    assert_eq!(
        [&survey["longest"], &survey["total_steps"]],
        [
            &known["ranges"][0]["longest"],
            &known["ranges"][0]["total_steps"]
        ]
    );
    // 12 and 13 tie.
    assert_eq!(
        wgsure("collatz --from 12 --to 13 --format json", &[]).json(0)["longest"]["start"],
        12
    );
    wgsure("collatz --from 0 --to 5", &[]).refuses_with("start at 1");

    let lists = [
        "delay_records_to_1e9",
        "longest_below_power_of_ten",
        "outgrow_32_bits",
        "outgrow_64_bits",
    ]
    .map(|list| known[list].as_array().unwrap());
    let (starts, steps): (Vec<u64>, Vec<u32>) = lists
        .into_iter()
        .flatten()
        .map(|record| {
            (
                record["start"].as_u64().unwrap(),
                record["steps"].as_u64().unwrap() as u32,
            )
        })
        .unzip();
    for core_only in [false, true] {
        let gpu =
            wgsure::Gpu::with_options(&wgsure::GpuOptions::new().core_only(core_only)).unwrap();
        assert_eq!(
            wgsure::collatz::steps(&gpu.tensor(&starts, [starts.len()]).unwrap())
                .unwrap()
                .to_vec()
                .unwrap(),
            steps
        );
    }
}

#[test]
fn contrast_takes_images_of_any_kind() {
    let scratch = Scratch::new();
    let contrast = |input: &std::path::Path| {
        wgsure("contrast {} -o {}", &[input, &scratch.path("out.png")]).success();
        image::open(scratch.path("out.png")).unwrap()
    };
    let of = |image: DynamicImage| {
        image
            .save(scratch.path("in.png"))
            .map(|()| contrast(&scratch.path("in.png")))
            .unwrap()
    };
    let cat = contrast("tests/data/chelsea.png".as_ref());
    let mean = cat
        .as_bytes()
        .iter()
        .map(|&value| f64::from(value))
        .sum::<f64>()
        / cat.as_bytes().len() as f64;
    assert!(
        cat.dimensions() == (451, 300)
            && (mean - 127.5).abs() < 2.0
            && cat.as_bytes().iter().any(|&value| value > 220)
    );

    // A step from dark to light: grey far from it, darker just before and lighter just after.
    let step = DynamicImage::from(image::GrayImage::from_fn(60, 9, |x, _| {
        [if x < 30 { 40 } else { 200 }].into()
    }));
    let plain = of(step.clone());
    assert!(
        [0, 59].map(|x| plain.get_pixel(x, 0)[0]) == [128; 2]
            && plain.get_pixel(29, 4)[0] < 80
            && plain.get_pixel(30, 4)[0] > 175
    );
    for same in [
        step.to_luma16().into(),
        step.to_luma_alpha8().into(),
        step.to_rgba16().into(),
    ] {
        assert!(
            of(same)
                .to_luma8()
                .iter()
                .zip(plain.as_bytes())
                .all(|(a, b)| a.abs_diff(*b) <= 1)
        );
    }
    // EXIF orientation 6: turn a quarter clockwise.
    let mut encoder = image::codecs::png::PngEncoder::new(
        std::fs::File::create(scratch.path("turned.png")).unwrap(),
    );
    encoder
        .set_exif_metadata(
            b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".into(),
        )
        .unwrap();
    step.rotate270().write_with_encoder(encoder).unwrap();
    assert!(contrast(&scratch.path("turned.png")) == plain);

    wgsure(
        "contrast tests/data/collatz.json -o {}",
        &[&scratch.path("out.png")],
    )
    .refuses_with("as a PNG or JPEG image");
    wgsure(
        "contrast tests/data/chelsea.png -o {} --window 4",
        &[&scratch.path("out.png")],
    )
    .refuses_with("must be odd");
}
