//! Hands every variant that uses core WGSL alone to Tint, a second and independent WGSL compiler.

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

pub fn run_in(browser: &Path) -> Result<()> {
    let shaders = export_core_variants()?;
    let folder = tempfile::tempdir()?;
    let page = folder.path().join("tint.html");
    // A `<` in a shader must not end the page's script.
    let json = serde_json::to_string(&shaders)?.replace('<', "\\u003c");
    fs::write(&page, PAGE.replace("SHADERS", &json))?;

    let mut accepted = 0;
    for report in reports_of(browser, &page, &folder.path().join("profile"))? {
        if report == "accepted" {
            accepted += 1;
        } else {
            println!("{report}");
        }
    }
    println!(
        "Tint accepts {accepted} of {} core variants.",
        shaders.len()
    );
    ensure!(
        accepted == shaders.len() && accepted > 0,
        "Tint did not accept every variant"
    );
    Ok(())
}

/// Returns the WGSL of each variant, as a conformance test writes it.
fn export_core_variants() -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let mut test = cargo(&["test", "--test", "conformance", "every_variant_translates"]);
    run(test.env("WGSURE_EXPORT_CORE_WGSL", folder.path()))?;
    let mut shaders = Vec::new();
    for entry in folder.path().read_dir()? {
        shaders.push(fs::read_to_string(entry?.path())?);
    }
    Ok(shaders)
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
