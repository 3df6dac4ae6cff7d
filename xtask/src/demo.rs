//! The five families on real data, through the `wgsure` command.

use crate::shell::{Wgsure, root, run, stdout, target_folder};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::fs;

pub fn run_all() -> Result<()> {
    let (wgsure, folder) = (Wgsure::build()?, target_folder().join("demo"));
    fs::create_dir_all(&folder)?;
    let out = |name: &str| folder.join(name).display().to_string();
    println!(
        "Device: {}",
        stdout(&mut wgsure.command(&["devices"]))?
            .lines()
            .next()
            .unwrap_or_default()
    );

    println!(
        "\n1. The absorption spectrum of water, from 14,479 HITRAN lines at 950 hPa and 300 K"
    );
    let flags = "spectrum tests/data/hitran/h2o.par --from 100 --to 2000 --step 1 --pressure-hpa 950 --temperature 300 --plot";
    let spectrum = points(&stdout(
        wgsure
            .command(&Vec::from_iter(flags.split(' ')))
            .arg(out("water.svg")),
    )?)?;
    let expected = points(&fs::read_to_string(
        root().join("tests/data/hitran/h2o_lorentz_950hpa_300k.csv"),
    )?)?;
    let (at, peak) = spectrum
        .iter()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .context("the spectrum is empty")?;
    let error = spectrum
        .iter()
        .zip(&expected)
        .map(|(ours, exact)| (ours.1 / exact.1 - 1.0).abs())
        .fold(0.0, f64::max);
    println!(
        "   It peaks at {at} cm-1, with {peak:.4e} cm2/molecule, and is within {error:.1e} of an f64 sum. See {}",
        out("water.svg")
    );
    ensure!(
        error <= 1e-5 && spectrum.len() == expected.len(),
        "the spectrum is wrong"
    );

    println!(
        "\n2. Least squares on Longley's employment data, a classic ill-conditioned regression"
    );
    let fit = wgsure.json(&["lstsq", "tests/data/nist/longley.csv", "--response", "y"])?;
    let certified: Value = serde_json::from_str(&fs::read_to_string(
        root().join("tests/data/nist/certified.json"),
    )?)?;
    let error = |(name, exact): (&String, &Value)| {
        Some((fit["coefficients"][name].as_f64()? / exact.as_f64()? - 1.0).abs())
    };
    let errors: Option<Vec<f64>> = certified["longley"]["coefficients"]
        .as_object()
        .and_then(|exact| exact.iter().map(error).collect());
    let digits = -errors
        .context("a coefficient is missing")?
        .into_iter()
        .fold(0.0, f64::max)
        .log10();
    println!(
        "   The intercept is {}, and all seven coefficients have {digits:.0} of NIST's certified digits.",
        fit["coefficients"]["intercept"]
    );
    ensure!(digits >= 6.0, "the fit is wrong");

    println!("\n3. Collatz trajectories from 1 to 1,999,999");
    let survey = wgsure.json(&["collatz", "--from", "1", "--to", "1999999"])?;
    println!(
        "   The longest starts at {} and takes {} steps; together they take {}.",
        survey["longest"]["start"], survey["longest"]["steps"], survey["total_steps"]
    );

    println!("\n4. Local contrast of a photograph, under a 13x13 window");
    run(&mut wgsure.command(&[
        "contrast",
        "tests/data/chelsea.png",
        "-o",
        &out("contrast.png"),
    ]))?;
    println!("   See {}", out("contrast.png"));

    println!("\n5. Convolution with a fused clip, on the same photograph");
    run(wgsure
        .with_adapter(crate::shell::cargo(&[
            "run",
            "--quiet",
            "--example",
            "edges",
            "--",
            "tests/data/chelsea.png",
        ]))
        .arg(out("edges.png")))?;

    println!(
        "\nAnd the checker, on a MobileNet layer that was launched with another schedule's workgroup size:\n"
    );
    let port = "tests/faults/conv2d_second_at_8x14.bad.wgsl";
    let text = fs::read_to_string(root().join(port))?;
    let flags = text
        .lines()
        .find_map(|line| line.strip_prefix("// args:"))
        .unwrap_or_default();
    let refusal = wgsure
        .command(&["check", port])
        .args(flags.split_whitespace())
        .output()?;
    println!(
        "{}",
        String::from_utf8_lossy(&refusal.stdout)
            .split("\n\n")
            .next()
            .unwrap_or_default()
    );
    ensure!(
        refusal.status.code() == Some(1),
        "the faulty launch was not refused"
    );
    Ok(())
}

fn points(csv: &str) -> Result<Vec<(f64, f64)>> {
    let point = |row: &str| {
        row.split_once(',')
            .and_then(|(x, y)| x.parse().ok().zip(y.parse().ok()))
    };
    csv.lines()
        .skip(1)
        .map(point)
        .collect::<Option<_>>()
        .context("a spectrum is damaged")
}
