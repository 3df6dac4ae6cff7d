//! What a new user does: the README's example in a project of their own, and `cargo install`. Both
//! are tried from the packaged crates, and from the last commit by a git URL.

use crate::shell::{Wgsure, cargo, root, run, stdout, target_folder};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;
use std::process::Command;

const CRATES: [&str; 4] = ["wgsure-check", "wgsure-runtime", "wgsure", "wgsure-cli"];
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run_all() -> Result<()> {
    let (adapter, outside) = (Wgsure::build()?, tempfile::tempdir()?);
    // The builds below are the verification.
    run(&mut cargo(&[
        "package",
        "--workspace",
        "--allow-dirty",
        "--no-verify",
    ]))?;
    let unpacked = |name: &str| outside.path().join(format!("{name}-{VERSION}"));
    for name in CRATES {
        let archive = target_folder().join(format!("package/{name}-{VERSION}.crate"));
        ensure!(
            !stdout(Command::new("tar").arg("-tzf").arg(&archive))?.contains("tests/data"),
            "{name} holds test data"
        );
        run(Command::new("tar")
            .arg("-xzf")
            .arg(archive)
            .current_dir(outside.path()))?;
    }
    // These stand in for a registry that has the crates.
    let patches = CRATES[..3].iter().flat_map(|name| {
        [
            "--config".into(),
            format!("patch.crates-io.{name}.path={:?}", unpacked(name)),
        ]
    });
    let url = format!(
        "file:///{}",
        std::path::absolute(root())?
            .display()
            .to_string()
            .replace('\\', "/")
            .trim_start_matches('/')
    );
    let sources = [
        (
            "packages",
            format!("\"{VERSION}\""),
            patches.collect(),
            vec![
                "--path".into(),
                unpacked("wgsure-cli").display().to_string(),
            ],
        ),
        (
            "git",
            format!("{{ git = \"{url}\" }}"),
            Vec::new(),
            vec!["--git".into(), url, "wgsure-cli".into(), "--locked".into()],
        ),
    ];
    for (source, dependency, settings, installed_from) in sources {
        let project = outside.path().join(source);
        // Unoptimised and in one folder, the four builds share their dependencies.
        let in_project = |arguments: &[&str]| {
            let mut command = adapter.with_adapter(cargo(arguments));
            command
                .args(&settings)
                .current_dir(&project)
                .env("CARGO_TARGET_DIR", target_folder().join("outside"))
                .env("CARGO_PROFILE_DEV_DEBUG", "false");
            command.args([
                "--config",
                "profile.dev.opt-level=0",
                "--config",
                "profile.dev.package.\"*\".opt-level=0",
                "--config",
                "profile.dev.package.\"*\".debug-assertions=true",
            ]);
            command
        };
        write_example(&project, &dependency)?;
        println!(
            "The README's example, from {source}: {}",
            stdout(&mut in_project(&["run", "--quiet"]))?.trim()
        );
        run(in_project(&["install", "--quiet", "--debug", "--root", "."]).args(installed_from))?;
        let answer = stdout(
            adapter
                .with_adapter(Command::new(project.join("bin/wgsure")))
                .args(["collatz", "--from", "1", "--to", "100"]),
        )?;
        ensure!(
            answer.contains("longest: 97"),
            "the installed command says: {answer}"
        );
        println!("`cargo install` from {source} gives a working wgsure.");
    }
    Ok(())
}

fn write_example(project: &Path, dependency: &str) -> Result<()> {
    let readme = fs::read_to_string(root().join("README.md"))?;
    let example = readme
        .split_once("```rust")
        .and_then(|(_, rest)| rest.split_once("```"))
        .context("the README has no Rust example")?
        .0;
    fs::create_dir_all(project.join("src"))?;
    fs::write(project.join("src/main.rs"), example)?;
    let manifest = format!(
        "[package]\nname = \"newcomer\"\nedition = \"2024\"\n\n[dependencies]\nwgsure = {dependency}\n\n[workspace]\n"
    );
    Ok(fs::write(project.join("Cargo.toml"), manifest)?)
}
