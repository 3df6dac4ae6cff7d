//! Hands shaders to Tint, a second and independent WGSL compiler. It must accept every variant that
//! uses core WGSL alone, and agree with the checker on which shaders keep the uniformity rules.

use crate::shell::{cargo, run};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

const PAGE: &str = include_str!("tint.html");
const BROWSER_FLAGS: [&str; 9] = [
    "--headless",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--enable-logging=stderr",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
];

const ACCEPTED: &str = "accepted";

/// A shader that a test has written, and the extension of its file.
struct Exported {
    text: String,
    extension: String,
}

pub fn run_in(browser: &Path) -> Result<()> {
    compare_uniformity(browser)?;
    let variants = export(
        &["conformance", "every_variant_translates"],
        "WGSURE_EXPORT_CORE_WGSL",
    )?;
    let mut rejections = compile(browser, &variants)?;
    rejections.retain(|report| report != ACCEPTED);
    for rejection in &rejections {
        println!("{rejection}");
    }
    println!(
        "Tint accepts {} of {} core variants.",
        variants.len() - rejections.len(),
        variants.len()
    );
    ensure!(rejections.is_empty(), "Tint did not accept every variant");
    Ok(())
}

fn compare_uniformity(browser: &Path) -> Result<()> {
    let shaders = export(
        &["checker", "random_shaders_get_both_verdicts"],
        "WGSURE_EXPORT_UNIFORMITY",
    )?;
    let mut agreed = 0;
    let mut rejected = 0;
    for (shader, report) in shaders.iter().zip(compile(browser, &shaders)?) {
        let agrees = match shader.extension.as_str() {
            ACCEPTED => report == ACCEPTED,
            _ => report.contains("uniform"),
        };
        agreed += usize::from(agrees);
        rejected += usize::from(report != ACCEPTED);
        if !agrees {
            let statements = shader.text.lines().nth_back(1).unwrap_or_default();
            println!(
                "The checker has {} this, and Tint says \"{report}\":\n  {statements}",
                shader.extension
            );
        }
    }
    println!(
        "Tint agrees on the uniformity of {agreed} of {} shaders, and rejects {rejected}.",
        shaders.len()
    );
    ensure!(agreed == shaders.len(), "the uniformity analyses differ");
    Ok(())
}

/// Runs a test that writes shaders to the folder that `variable` names, and returns them.
fn export([binary, test]: &[&str; 2], variable: &str) -> Result<Vec<Exported>> {
    let folder = tempfile::tempdir()?;
    run(cargo(&["test", "--workspace", "--test", binary, test]).env(variable, folder.path()))?;
    let mut shaders = Vec::new();
    for entry in folder.path().read_dir()? {
        let path = entry?.path();
        shaders.push(Exported {
            text: fs::read_to_string(&path)?,
            extension: path
                .extension()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
        });
    }
    ensure!(!shaders.is_empty(), "{test} wrote no shader");
    Ok(shaders)
}

/// Returns what Tint says of each shader.
fn compile(browser: &Path, shaders: &[Exported]) -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let page = folder.path().join("tint.html");
    let texts = Vec::from_iter(shaders.iter().map(|shader| &shader.text));
    // A `<` in a shader must not end the page's script.
    let json = serde_json::to_string(&texts)?.replace('<', "\\u003c");
    fs::write(&page, PAGE.replace("SHADERS", &json))?;
    let reports = reports_of(browser, &page, &folder.path().join("profile"))?;
    ensure!(
        reports.len() == shaders.len(),
        "the browser stopped early: {:?}",
        reports.last()
    );
    Ok(reports)
}

/// Opens the page, and returns what it logs about each shader.
fn reports_of(browser: &Path, page: &Path, user_data: &Path) -> Result<Vec<String>> {
    let mut command = Command::new(browser);
    command.args(BROWSER_FLAGS);
    // Chromium will not start as root with its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&fs::metadata(page)?) == 0 {
        command.arg("--no-sandbox");
    }
    command.arg(format!("--user-data-dir={}", user_data.display()));
    command.arg(page);
    command.stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| {
        format!(
            "cannot start {}; install Chromium, or name another browser of its family",
            browser.display()
        )
    })?;

    let log = BufReader::new(child.stderr.take().context("the browser has no log")?);
    let mut reports = Vec::new();
    for line in log.lines().map_while(Result::ok) {
        match report_in(&line) {
            Some("done") => break,
            Some(report) => reports.push(report.into()),
            None => {}
        }
    }
    child.kill()?;
    child.wait()?;
    Ok(reports)
}

/// Returns the page's message in a line of the browser's log, if the line has one.
fn report_in(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("tint: ")?;
    let (report, _) = rest.rsplit_once("\", source")?;
    Some(report)
}
