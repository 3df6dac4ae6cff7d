//! Does what a new user does: runs the README's example in a project of their own, and
//! `cargo install`. Both are tried from the packaged crates, and from the last commit by a git URL.

use crate::shell::{UNOPTIMISED, cargo, root, run, stdout, target_folder};
use crate::wgsure::Wgsure;
use crate::workspace::{self, Package};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const COMMAND_PACKAGE: &str = "wgsure-cli";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A place from which a user gets wgsure.
struct Source {
    name: &'static str,
    /// The value that follows `wgsure =` in the user's manifest.
    dependency: String,
    /// The flags that every cargo command needs.
    cargo_flags: Vec<String>,
    /// The flags that tell `cargo install` where the command is.
    install_flags: Vec<String>,
}

pub fn run_all() -> Result<()> {
    let wgsure = Wgsure::build()?;
    let outside = tempfile::tempdir()?;
    let packages = workspace::published_packages(&root())?;
    package_and_unpack(&packages, outside.path())?;
    for source in [Source::packages(&packages, outside.path()), Source::git()?] {
        let project = Project {
            folder: outside.path().join(source.name),
            source,
            wgsure: &wgsure,
        };
        project.run_example()?;
        project.install_command()?;
    }
    Ok(())
}

fn package_and_unpack(packages: &[Package], folder: &Path) -> Result<()> {
    // The builds in the user's project are the verification.
    let mut command = cargo(&["package", "--allow-dirty", "--no-verify"]);
    for package in packages {
        command.args(["--package", &package.name]);
    }
    run(&mut command)?;

    for Package { name, .. } in packages {
        let archive = target_folder().join(format!("package/{name}-{VERSION}.crate"));
        let listing = stdout(Command::new("tar").arg("-tzf").arg(&archive))?;
        ensure!(!listing.contains("tests/data"), "{name} holds test data");
        let mut tar = Command::new("tar");
        run(tar.arg("-xzf").arg(archive).current_dir(folder))?;
    }
    Ok(())
}

impl Source {
    /// Returns the packages that were unpacked into `folder`.
    fn packages(packages: &[Package], folder: &Path) -> Self {
        let unpacked = |name: &str| folder.join(format!("{name}-{VERSION}"));
        // The patches take the place of a registry that has the libraries.
        let mut cargo_flags = Vec::new();
        for Package { name, .. } in packages {
            if name != COMMAND_PACKAGE {
                let path = unpacked(name);
                cargo_flags.push(format!("--config=patch.crates-io.{name}.path={path:?}"));
            }
        }
        Self {
            name: "packages",
            dependency: format!("\"{VERSION}\""),
            cargo_flags,
            install_flags: vec![format!("--path={}", unpacked(COMMAND_PACKAGE).display())],
        }
    }

    /// Returns the checkout's last commit.
    fn git() -> Result<Self> {
        let checkout = std::path::absolute(root())?;
        let path = checkout.display().to_string().replace('\\', "/");
        let url = format!("file:///{}", path.trim_start_matches('/'));
        Ok(Self {
            name: "git",
            dependency: format!("{{ git = \"{url}\" }}"),
            cargo_flags: Vec::new(),
            install_flags: vec![
                format!("--git={url}"),
                COMMAND_PACKAGE.into(),
                "--locked".into(),
            ],
        })
    }
}

/// A user's project, outside the checkout.
struct Project<'a> {
    folder: PathBuf,
    source: Source,
    /// The checkout's own binary, which knows where an adapter is.
    wgsure: &'a Wgsure,
}

impl Project<'_> {
    fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = self.wgsure.with_adapter(cargo(arguments));
        command.args(&self.source.cargo_flags);
        command.current_dir(&self.folder);
        // With one profile and one folder, all the builds share their dependencies.
        command.args(UNOPTIMISED);
        command.env("CARGO_TARGET_DIR", target_folder().join("outside"));
        command
    }

    fn run_example(&self) -> Result<()> {
        let manifest = format!(
            "[package]\nname = \"newcomer\"\nedition = \"2024\"\n\n\
             [dependencies]\nwgsure = {}\n\n[workspace]\n",
            self.source.dependency
        );
        fs::create_dir_all(self.folder.join("src"))?;
        fs::write(self.folder.join("Cargo.toml"), manifest)?;
        fs::write(self.folder.join("src/main.rs"), readme_example()?)?;
        let output = stdout(&mut self.cargo(&["run", "--quiet"]))?;
        println!(
            "The README's example, from {}: {}",
            self.source.name,
            output.trim()
        );
        Ok(())
    }

    fn install_command(&self) -> Result<()> {
        let mut install = self.cargo(&["install", "--quiet", "--debug", "--root", "."]);
        run(install.args(&self.source.install_flags))?;

        let installed = Command::new(self.folder.join("bin/wgsure"));
        let mut installed = self.wgsure.with_adapter(installed);
        let answer = stdout(installed.args(["collatz", "--from", "1", "--to", "100"]))?;
        ensure!(
            answer.contains("longest: 97"),
            "the installed command says: {answer}"
        );
        println!(
            "`cargo install` from {} gives a working wgsure.",
            self.source.name
        );
        Ok(())
    }
}

fn readme_example() -> Result<String> {
    let readme = fs::read_to_string(root().join("README.md"))?;
    let example = readme
        .split("```")
        .filter_map(|block| block.strip_prefix("rust"))
        .find(|code| code.contains("fn main"))
        .context("the README has no Rust program")?;
    Ok(example.into())
}
