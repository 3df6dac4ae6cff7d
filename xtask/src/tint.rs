//! A second, independent WGSL compiler's word on every variant that uses core WGSL alone.

use crate::shell::{cargo, run};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

const PAGE: &str = include_str!("tint.html");

pub fn run_in(browser: &Path) -> Result<()> {
    let (folder, shaders) = (tempfile::tempdir()?, tempfile::tempdir()?);
    run(
        cargo(&["test", "--test", "suite", "every_variant_translates"])
            .env("WGSURE_EXPORT_CORE_WGSL", shaders.path()),
    )?;
    let texts = shaders
        .path()
        .read_dir()?
        .map(|entry| Ok(fs::read_to_string(entry?.path())?))
        .collect::<Result<Vec<_>>>()?;
    let page = folder.path().join("tint.html");
    fs::write(
        &page,
        PAGE.replace(
            "SHADERS",
            &serde_json::to_string(&texts)?.replace('<', "\\u003c"),
        ),
    )?;

    let mut command = Command::new(browser);
    command.args([
        "--headless",
        "--enable-unsafe-webgpu",
        "--use-webgpu-adapter=swiftshader",
        "--enable-logging=stderr",
        "--no-first-run",
    ]);
    command.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]);
    // Chromium will not start as root with its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&fs::metadata(&page)?) == 0 {
        command.arg("--no-sandbox");
    }
    let command = command
        .arg(format!(
            "--user-data-dir={}",
            folder.path().join("profile").display()
        ))
        .arg(&page)
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| {
        format!(
            "cannot start {}; install Chromium, or name another browser of its family",
            browser.display()
        )
    })?;
    let log = BufReader::new(child.stderr.take().context("the browser has no log")?)
        .lines()
        .map_while(Result::ok);
    let reports = log.filter_map(|line| {
        Some(
            line.split_once("tint: ")?
                .1
                .rsplit_once("\", source")?
                .0
                .to_string(),
        )
    });
    let reports: Vec<String> = reports.take_while(|report| report != "done").collect();
    child.kill()?;
    child.wait()?;

    let accepted = reports
        .iter()
        .filter(|report| *report == "accepted")
        .count();
    reports
        .iter()
        .filter(|report| *report != "accepted")
        .for_each(|report| println!("{report}"));
    println!("Tint accepts {accepted} of {} core variants.", texts.len());
    ensure!(
        accepted == texts.len() && accepted > 0,
        "Tint did not accept every variant"
    );
    Ok(())
}
