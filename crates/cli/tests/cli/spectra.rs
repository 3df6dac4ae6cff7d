//! `wgsure spectrum` on mixtures, layers, other units and archives.

use crate::{Run, Scratch, data, wgsure};
use approx::assert_relative_eq;
use std::io::{Cursor, Write};
use std::path::Path;
use zip::write::SimpleFileOptions;

const CO: &str = "tests/data/hitran/co.par";
const BOTH: &str = "tests/data/hitran/h2o.par tests/data/hitran/co.par";
const ROOM: &str = "--pressure-hpa 1013 --temperature 296";
const GRID: &str = "--from 2145 --to 2149 --step 0.01";

/// Returns the second column of a CSV with this header.
#[track_caller]
fn column(csv: &str, header: &str) -> Vec<f64> {
    let mut rows = csv.lines();
    assert_eq!(rows.next(), Some(header));
    rows.map(|row| row.split_once(',').unwrap().1.parse().unwrap())
        .collect()
}

fn spectrum(words: &str, paths: &[&Path]) -> Run {
    wgsure(&format!("spectrum {words}"), paths)
}

#[test]
fn a_mixture_through_layers_has_hapis_optical_depth() {
    // HAPI's own Voigt profile and its value of hc/k each move a spectrum by some 1e-5.
    const TOLERANCE: f64 = 5e-5;
    let flags = "--from 1990 --to 2030 --step 0.025 --wing 25.0000005 --profile voigt --quantity optical-depth";
    let csv = spectrum(
        &format!("{BOTH} {flags} --layers tests/data/hitran/layers.csv"),
        &[],
    )
    .success();
    let ours = column(&csv, "wavenumber,optical_depth");
    let hapis = column(&data("hitran/layers_hapi.csv"), "wavenumber,optical_depth");
    assert_eq!(ours.len(), hapis.len());
    for (ours, hapis) in ours.into_iter().zip(hapis) {
        assert_relative_eq!(ours, hapis, max_relative = TOLERANCE);
    }
}

#[test]
fn each_quantity_follows_from_the_cross_section() {
    let of = |flags: &str, name: &str| {
        let csv = spectrum(&format!("{CO} {GRID} {ROOM} {flags}"), &[]).success();
        column(&csv, &format!("wavenumber,{name}"))
    };
    let cross_sections = of("--self-fraction 0.2", "cross_section");
    assert_eq!(
        of("--mole-fraction co=0.2", "cross_section"),
        cross_sections
    );
    let absorption = of("--mole-fraction CO=0.2 --quantity absorption", "absorption");
    let passed = of(
        "--mole-fraction 5=0.2 --quantity transmittance --path-cm 3",
        "transmittance",
    );
    let molecules_per_cm3 = 0.2 * 101_300.0 / (1.380_649e-23 * 296.0) * 1e-6;
    for (at, cross_section) in cross_sections.into_iter().enumerate() {
        let expected = molecules_per_cm3 * cross_section;
        assert_relative_eq!(absorption[at], expected, max_relative = 1e-6);
        assert_relative_eq!(passed[at], (-3.0 * expected).exp(), max_relative = 1e-5);
    }
}

#[test]
fn an_instrument_smooths_the_transmittance_on_a_grid_of_wavelengths() {
    let scratch = Scratch::new();
    let plot = scratch.path("out.svg");
    let gas = format!("{CO} {ROOM} --mole-fraction CO=0.1 --quantity transmittance --path-cm 5");
    let sharp = spectrum(
        &format!("{gas} --unit um --from 4.649 --to 4.661 --step 5e-5"),
        &[],
    )
    .success();
    let sharp = column(&sharp, "wavelength_um,transmittance");
    let flags = "--unit nm --from 4650 --to 4660 --step 0.05 --instrument triangle:1 --plot {}";
    let seen = column(
        &spectrum(&format!("{gas} {flags}"), &[&plot]).success(),
        "wavelength_nm,transmittance",
    );
    assert_eq!(seen.len(), 201);
    assert!(sharp.iter().any(|&passed| passed < 0.1));
    for (seen, around) in seen.into_iter().zip(sharp.windows(41)) {
        let weighted = |(at, value): (usize, &f64)| (20 - at.abs_diff(20)) as f64 / 400.0 * value;
        assert_relative_eq!(
            seen,
            around.iter().enumerate().map(weighted).sum(),
            max_relative = 1e-5
        );
    }
    let svg = std::fs::read_to_string(&plot).unwrap();
    for words in ["Wavelength (nm)", "Transmittance", "\n0.5\n"] {
        assert!(svg.contains(words), "{words}");
    }
}

fn zipped(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in members {
        archive
            .start_file(name, SimpleFileOptions::default())
            .unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn an_archive_gives_the_plain_files_spectrum_or_an_error() {
    let scratch = Scratch::new();
    let text = data("hitran/co.par");
    let (head, tail) = text.split_at(161 * 200);
    let mut gzip = Vec::new();
    let mut bzip2 = Vec::new();
    // Parallel compressors write several streams to one file.
    for part in [head, tail] {
        flate2::write::GzEncoder::new(&mut gzip, Default::default())
            .write_all(part.as_bytes())
            .unwrap();
        bzip2::write::BzEncoder::new(&mut bzip2, Default::default())
            .write_all(part.as_bytes())
            .unwrap();
    }
    let zip = zipped(&[
        ("a/head.par", head),
        ("README", "Lines"),
        ("__MACOSX/._a.par", "\0"),
        ("tail.PAR", tail),
    ]);
    let run = |path: &Path| spectrum(&format!("{{}} {GRID} {ROOM}"), &[path]);
    let clean = run(Path::new(CO)).success();
    for (name, mut bytes) in [("co.gz", gzip), ("co.bz2", bzip2), ("co.zip", zip)] {
        assert!(
            run(&scratch.file(name, &bytes)).success() == clean,
            "{name}"
        );
        let complaint = format!("{name} is damaged");
        run(&scratch.file(name, &bytes[..bytes.len() - 9])).refuses_with(&complaint);
        bytes[1_000] ^= 1;
        run(&scratch.file(name, &bytes)).refuses_with(&complaint);
    }
}

#[test]
fn any_molecule_at_any_temperature_has_a_spectrum() {
    for words in [
        "nh3.par --from 967 --to 968 --temperature 250 --profile voigt",
        "co2_hot.par --from 2349 --to 2350 --temperature 1500",
        "unknown_elower.par --from 3000 --to 3001 --temperature 250 --wing 25",
        "one.par.gz --from 2147 --to 2148 --temperature 296",
    ] {
        let csv = spectrum(
            &format!("tests/data/files/{words} --step 0.5 --pressure-hpa 1013"),
            &[],
        )
        .success();
        assert!(
            column(&csv, "wavenumber,cross_section")
                .iter()
                .all(|&value| value > 1e-24),
            "{words}"
        );
    }
}

#[test]
fn a_bad_mixture_is_named() {
    let absorption = "--quantity absorption --mole-fraction CO=0.6";
    for (flags, words) in [
        (
            format!("{CO} {absorption} --mole-fraction CO2=0.1"),
            "--mole-fraction CO2 names a molecule that has no line",
        ),
        (
            format!("{BOTH} {absorption} --mole-fraction H2O=0.5"),
            "add up to 1.1",
        ),
        (
            format!("{BOTH} {absorption}"),
            "(H2O), but no mole fraction",
        ),
        (
            format!("{CO} {absorption} --mole-fraction co=0.1"),
            "given twice",
        ),
        (format!("{CO} {CO}"), "given twice"),
        (format!("{CO} --mole-fraction C0=0.1"), "no molecule `C0`"),
        (
            format!("{CO} --quantity absorption"),
            "pass --mole-fraction",
        ),
        (
            format!("{CO} --quantity transmittance --self-fraction 1"),
            "pass --path-cm",
        ),
        (format!("{CO} --instrument box:0"), "must be above 0"),
    ] {
        spectrum(&format!("{flags} {GRID} {ROOM}"), &[]).refuses_with(words);
    }
}

#[test]
fn layers_are_read_as_people_save_them_and_a_bad_one_is_named() {
    let scratch = Scratch::new();
    let run = |table: &str| {
        let words =
            format!("{CO} {GRID} --quantity optical-depth --mole-fraction CO=0.001 --layers {{}}");
        spectrum(&words, &[&scratch.file("layers.csv", table)])
    };
    let header = "pressure_hpa,temperature,path_cm";
    let clean = run(&format!("{header}\n900.5,280,10\n500,250,20\n")).success();
    for table in [
        "\u{feff}Path_cm;Pressure_hPa;Temperature;CO\r\n10;900,5;280;0,001\r\n\r\n20;500;250;1E-03\r\n",
        ",pressure_hpa,temperature,path_cm\n0,900.5,280,10\n1,500,250,20\n",
    ] {
        assert!(run(table).success() == clean, "{table}");
    }
    for (rows, words) in [
        ("\n900,280,10\n\n-5,250,20", "line 4"),
        ("\n900,280,-10", "line 2"),
        ("\n900,280,10\n900,9500,10", "line 3"),
        ("\n900,280,10\n900,warm,10", "line 3"),
        (",CO\n900,280,10,0.1\n900,280,10,1.5", "line 3"),
        (",CO2\n900,280,10,0.1", "the column `CO2`"),
        (",C0\n900,280,10,0.1", "the column `C0`"),
        ("\n", "layers.csv"),
    ] {
        run(&format!("{header}{rows}")).refuses_with(words);
    }
    run("pressure_hpa,path_cm\n900,10").refuses_with("no column `temperature`");
}
