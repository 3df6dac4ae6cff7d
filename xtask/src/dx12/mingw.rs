//! The C compiler and linker for Windows, from the system's own package sources.

use crate::apt::Apt;
use crate::install;
use anyhow::Result;
use std::path::PathBuf;
use std::process::Command;

/// The compiler looks for its parts beside itself, so each is named, in case the system has it too.
const PACKAGES: [&str; 5] = [
    "gcc-mingw-w64-x86-64-win32",
    "gcc-mingw-w64-x86-64-win32-runtime",
    "binutils-mingw-w64-x86-64",
    "mingw-w64-x86-64-dev",
    "mingw-w64-common",
];

pub struct Mingw {
    programs: PathBuf,
}

impl Mingw {
    pub fn install() -> Result<Self> {
        let folder = install::once("dx12/mingw", "MinGW", |folder| {
            let apt = Apt::of_system(&folder.join("apt"))?;
            apt.download_alone(&PACKAGES)?;
            apt.unpack_into(folder)
        })?;
        Ok(Self {
            programs: folder.join("usr/bin"),
        })
    }

    pub fn gcc(&self) -> PathBuf {
        self.programs.join("x86_64-w64-mingw32-gcc-win32")
    }

    /// Lets a cargo command link for `x86_64-pc-windows-gnu`. rustc looks for `dlltool` on the
    /// path.
    pub fn configure_linker(&self, cargo: &mut Command) -> Result<()> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let mut folders = vec![self.programs.clone()];
        folders.extend(std::env::split_paths(&inherited));
        let path = std::env::join_paths(folders)?;
        cargo
            .env("PATH", path)
            .env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER", self.gcc());
        Ok(())
    }
}
