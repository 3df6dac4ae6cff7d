//! Unpacks Debian packages into a folder. This needs no root and changes nothing outside that
//! folder.

use crate::shell::run;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const DEBIAN_KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// A configuration of apt with lists and downloads of its own.
pub struct Apt {
    folder: PathBuf,
}

impl Apt {
    /// Takes packages from the system's own sources, and counts on those that the system has
    /// installed.
    pub fn of_system(folder: &Path) -> Result<Self> {
        let apt = Self::configure(folder, "")?;
        // One source that cannot be reached need not be the one with the packages.
        if let Err(error) = run(apt.command().arg("update")) {
            eprintln!("{error:#}");
        }
        Ok(apt)
    }

    /// Takes packages from Debian 13, as if nothing were installed.
    pub fn of_debian_13(folder: &Path) -> Result<Self> {
        ensure!(
            Path::new(DEBIAN_KEYRING).exists(),
            "Debian's packages cannot be verified without {DEBIAN_KEYRING}; install the package debian-archive-keyring"
        );
        let sources = folder.join("sources.list");
        let settings = format!(
            "Dir::Etc::SourceList \"{}\";\nDir::Etc::SourceParts \"/dev/null\";\nDir::State::Status \"/dev/null\";\n",
            sources.display()
        );
        let apt = Self::configure(folder, &settings)?;
        let source = format!(
            "deb [arch=amd64 signed-by={DEBIAN_KEYRING}] http://deb.debian.org/debian trixie main\n"
        );
        fs::write(sources, source)?;
        run(apt.command().args(["update", "--error-on=any"]))
            .context("cannot read Debian 13's list of packages")?;
        Ok(apt)
    }

    fn configure(folder: &Path, more_settings: &str) -> Result<Self> {
        let lists = folder.join("lists");
        fs::create_dir_all(lists.join("partial"))?;
        fs::create_dir_all(folder.join("archives/partial"))?;
        let mut settings = format!(
            "Dir::State::Lists \"{}\";\nDir::Cache \"{}\";\n",
            lists.display(),
            folder.display()
        );
        // The system's hooks would touch the system's own caches.
        for hook in ["Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"] {
            settings += &format!("#clear APT::Update::{hook};\n");
        }
        settings +=
            "Debug::NoLocking \"true\";\nAPT::Sandbox::User \"root\";\nAcquire::Retries \"3\";\n";
        fs::write(folder.join("apt.conf"), settings + more_settings)?;
        Ok(Self {
            folder: folder.into(),
        })
    }

    fn command(&self) -> Command {
        let mut command = Command::new("apt-get");
        command
            .args(["-qq", "-c"])
            .arg(self.folder.join("apt.conf"))
            .stdout(Stdio::null());
        command
    }

    /// Downloads these packages and no others.
    pub fn download_alone(&self, packages: &[&str]) -> Result<()> {
        let mut command = self.command();
        command.arg("download").args(packages);
        run(command.current_dir(self.folder.join("archives")))
    }

    /// Downloads these packages, and those of their dependencies that are not installed.
    pub fn download_with_dependencies(&self, packages: &[&str]) -> Result<()> {
        let mut command = self.command();
        command.args(["install", "--download-only", "--reinstall"]);
        run(command.arg("--no-install-recommends").args(packages))
    }

    /// Unpacks all that was downloaded, and removes apt's folder. No package's scripts run.
    pub fn unpack_into(self, files: &Path) -> Result<()> {
        fs::create_dir_all(files)?;
        for entry in self.folder.join("archives").read_dir()? {
            let package = entry?.path();
            if package.extension() == Some("deb".as_ref()) {
                let mut dpkg = Command::new("dpkg-deb");
                run(dpkg.arg("--extract").arg(package).arg(files))?;
            }
        }
        Ok(fs::remove_dir_all(self.folder)?)
    }
}
