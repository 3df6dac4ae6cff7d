//! Runs the five families of kernels on real data, and the checker on a real fault.

use crate::port::Port;
use crate::shell::{root, run, stdout, target_folder};
use crate::wgsure::{Executables, Wgsure};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::Command;

/// The demo downloads no model, so it leaves out the hub client, which has half of the command's
/// dependencies. `xtask/Cargo.toml` explains the feature.
const BUILD_FLAGS: [&str; 4] = [
    "--bin=wgsure",
    "--example=edges",
    "--no-default-features",
    "--features=xtask/resolve-as-with-hub",
];
const PHOTOGRAPH: &str = "tests/data/chelsea.png";
const MAX_SPECTRUM_ERROR: f64 = 1e-5;
const MIN_CERTIFIED_DIGITS: f64 = 6.0;

pub fn run_all() -> Result<()> {
    let executables = Executables::build(&BUILD_FLAGS)?;
    let wgsure = Wgsure::at(executables.path("wgsure")?)?;
    let folder = target_folder().join("demo");
    fs::create_dir_all(&folder)?;

    let devices = stdout(&mut wgsure.command(&["devices"]))?;
    println!("Device: {}", devices.lines().next().unwrap_or_default());
    spectrum(&wgsure, &folder.join("water.svg"))?;
    least_squares(&wgsure)?;
    collatz(&wgsure)?;
    contrast(&wgsure, &folder.join("contrast.png"))?;
    edges(
        &wgsure,
        executables.path("edges")?,
        &folder.join("edges.png"),
    )?;
    refused_launch(&wgsure)
}

fn spectrum(wgsure: &Wgsure, plot: &Path) -> Result<()> {
    println!(
        "\n1. The absorption spectrum of water, from 14,479 HITRAN lines at 950 hPa and 300 K"
    );
    let mut command = wgsure.command(&["spectrum", "tests/data/hitran/h2o.par"]);
    command.args(["--from=100", "--to=2000", "--step=1"]);
    command.args(["--pressure-hpa=950", "--temperature=300"]);
    let computed = parse_spectrum(&stdout(command.arg("--plot").arg(plot))?)?;

    let reference = root().join("tests/data/hitran/h2o_lorentz_950hpa_300k.csv");
    let expected = parse_spectrum(&fs::read_to_string(reference)?)?;
    let mut error: f64 = 0.0;
    for (point, exact) in computed.iter().zip(&expected) {
        error = error.max(relative_error(point.cross_section, exact.cross_section));
    }
    let peak = computed
        .iter()
        .max_by(|left, right| left.cross_section.total_cmp(&right.cross_section))
        .context("the spectrum is empty")?;
    println!(
        "   It peaks at {} cm-1, with {:.4e} cm2/molecule, and is within {error:.1e} of an f64 sum. See {}",
        peak.wavenumber,
        peak.cross_section,
        plot.display()
    );
    ensure!(
        error <= MAX_SPECTRUM_ERROR && computed.len() == expected.len(),
        "the spectrum is wrong"
    );
    Ok(())
}

struct Point {
    wavenumber: f64,
    cross_section: f64,
}

fn parse_spectrum(csv: &str) -> Result<Vec<Point>> {
    const DAMAGED: &str = "a spectrum is damaged";
    let mut points = Vec::new();
    for row in csv.lines().skip(1) {
        let (wavenumber, cross_section) = row.split_once(',').context(DAMAGED)?;
        points.push(Point {
            wavenumber: wavenumber.parse().context(DAMAGED)?,
            cross_section: cross_section.parse().context(DAMAGED)?,
        });
    }
    Ok(points)
}

fn relative_error(computed: f64, exact: f64) -> f64 {
    (computed / exact - 1.0).abs()
}

fn least_squares(wgsure: &Wgsure) -> Result<()> {
    const MISSING: &str = "a coefficient is missing";
    println!(
        "\n2. Least squares on Longley's employment data, a classic ill-conditioned regression"
    );
    let fit = wgsure.json(&["lstsq", "tests/data/nist/longley.csv", "--response", "y"])?;
    let certified = fs::read_to_string(root().join("tests/data/nist/certified.json"))?;
    let certified: Value = serde_json::from_str(&certified)?;
    let coefficients = certified["longley"]["coefficients"].as_object();

    let mut error: f64 = 0.0;
    for (name, exact) in coefficients.context(MISSING)? {
        let computed = fit["coefficients"][name].as_f64().context(MISSING)?;
        let exact = exact.as_f64().context(MISSING)?;
        error = error.max(relative_error(computed, exact));
    }
    let digits = -error.log10();
    println!(
        "   The intercept is {}, and all seven coefficients have {digits:.0} of NIST's certified digits.",
        fit["coefficients"]["intercept"]
    );
    ensure!(digits >= MIN_CERTIFIED_DIGITS, "the fit is wrong");
    Ok(())
}

fn collatz(wgsure: &Wgsure) -> Result<()> {
    println!("\n3. Collatz trajectories from 1 to 1,999,999");
    let survey = wgsure.json(&["collatz", "--from", "1", "--to", "1999999"])?;
    println!(
        "   The longest starts at {} and takes {} steps; together they take {}.",
        survey["longest"]["start"], survey["longest"]["steps"], survey["total_steps"]
    );
    Ok(())
}

fn contrast(wgsure: &Wgsure, output: &Path) -> Result<()> {
    println!("\n4. Local contrast of a photograph, under a 13x13 window");
    run(wgsure.command(&["contrast", PHOTOGRAPH, "-o"]).arg(output))?;
    println!("   See {}", output.display());
    Ok(())
}

fn edges(wgsure: &Wgsure, example: &Path, output: &Path) -> Result<()> {
    println!("\n5. Convolution with a fused clip, on the same photograph");
    let mut command = wgsure.with_adapter(Command::new(example));
    run(command.arg(PHOTOGRAPH).arg(output).current_dir(root()))
}

fn refused_launch(wgsure: &Wgsure) -> Result<()> {
    println!(
        "\nAnd the checker, on a MobileNet layer that was launched with another schedule's workgroup size:\n"
    );
    let port = Port::read("conv2d_second_at_8x14.bad.wgsl")?;
    let output = port.check_command(wgsure).output()?;
    let findings = String::from_utf8_lossy(&output.stdout);
    let first_finding = findings.split("\n\n").next().unwrap_or_default();
    println!("{first_finding}");
    ensure!(
        output.status.code() == Some(1),
        "the faulty launch was not refused"
    );
    Ok(())
}
