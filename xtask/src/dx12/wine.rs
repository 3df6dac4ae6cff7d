//! Debian 13's wine 10, on a C library of its own so that it runs on older systems. Wine 8's
//! Direct3D 12 gives wrong results.

use crate::apt::Apt;
use crate::shell::run;
use crate::{install, lavapipe};
use anyhow::{Context, Result};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Wine's other dependencies serve sound, video and windows.
const PACKAGES: [&str; 8] = [
    "wine64",
    "libwine",
    "libz-mingw-w64",
    "libc6",
    "libunwind8",
    "liblzma5",
    "libgcc-s1",
    "libstdc++6",
];
const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";
const LOADER: &str = "usr/lib/wine/wine64";
const SERVER: &str = "usr/lib/wine/wineserver";
/// FXC must be Microsoft's, never wine's own. The rest would offer downloads, or write to the
/// user's menus.
const OVERRIDES: &str = "d3dcompiler_47=n;mscoree,mshtml,winemenubuilder.exe=";

pub struct Wine {
    folder: PathBuf,
}

impl Wine {
    pub fn install() -> Result<Self> {
        let folder = install::once("dx12/wine", "Debian 13's wine, for no display", |folder| {
            let apt = Apt::of_debian_13(&folder.join("apt"))?;
            apt.download_alone(&PACKAGES)?;
            apt.download_alone(&["patchelf"])?;
            apt.unpack_into(folder)?;
            relocate(folder)?;
            install_zlib(folder)?;
            allow_vulkan_without_display(folder)?;
            let wine = Self {
                folder: folder.into(),
            };
            wine.create_prefix()
        })?;
        Ok(Self { folder })
    }

    fn create_prefix(&self) -> Result<()> {
        // With the null driver, Direct3D needs no X server.
        let mut command = self.command("reg");
        command.args(["add", r"HKCU\Software\Wine\Drivers"]);
        command.args(["/v", "Graphics", "/d", "null", "/f"]);
        run(command.stdout(Stdio::null()))
            .context("wine does not start; set WINEDEBUG=err+all to see why")?;
        // The setting holds from the server's next start.
        run(self.with_environment(SERVER).arg("--wait"))
    }

    /// Returns a command that runs a Windows program. The server that it starts ends by itself,
    /// three seconds after the last program.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.with_environment(LOADER);
        command.arg(program);
        command
    }

    fn with_environment(&self, executable: &str) -> Command {
        let log_channels = std::env::var_os("WINEDEBUG").unwrap_or("-all".into());
        let mut command = Command::new(self.folder.join(executable));
        command
            .env("LD_LIBRARY_PATH", self.folder.join(LIBRARIES))
            .env("WINEPREFIX", self.folder.join("prefix"))
            .env("WINEDLLOVERRIDES", OVERRIDES)
            .env("WINEDEBUG", log_channels)
            .env_remove("WINEARCH")
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY")
            .stdin(Stdio::null());
        command
    }

    /// Installs the lavapipe that goes with this wine's C library.
    pub fn direct3d(&self) -> Result<Direct3d<'_>> {
        let folder = install::once("dx12/lavapipe", "Debian 13's lavapipe", |folder| {
            let apt = Apt::of_debian_13(&folder.join("apt"))?;
            apt.download_with_dependencies(&lavapipe::PACKAGES)?;
            apt.unpack_into(folder)?;
            lavapipe::write_manifest(&folder.join("lavapipe.json"), &folder.join(LIBRARIES))
        })?;
        let search_path =
            std::env::join_paths([self.folder.join(LIBRARIES), folder.join(LIBRARIES)])?;
        Ok(Direct3d {
            wine: self,
            lavapipe: folder,
            search_path,
        })
    }
}

/// Wine with a Vulkan driver, which its Direct3D 12 runs on.
pub struct Direct3d<'a> {
    wine: &'a Wine,
    lavapipe: PathBuf,
    search_path: std::ffi::OsString,
}

impl Direct3d<'_> {
    pub fn command(&self, program: &Path) -> Command {
        let mut command = self.wine.command(program);
        command
            .env("LD_LIBRARY_PATH", &self.search_path)
            .env("VK_DRIVER_FILES", self.lavapipe.join("lavapipe.json"))
            .env("MESA_SHADER_CACHE_DIR", self.lavapipe.join("shaders"))
            .env("XDG_RUNTIME_DIR", &self.lavapipe)
            .env("WINE_D3D_CONFIG", "renderer=vulkan");
        command
    }
}

/// Makes the unpacked files work where they lie.
fn relocate(folder: &Path) -> Result<()> {
    // Debian's `wineserver` is a script that starts the system's own.
    fs::rename(
        folder.join("usr/lib/wine/wineserver64"),
        folder.join(SERVER),
    )?;
    // Debian's build looks for its data one folder too deep, and then only at the system's own
    // path.
    run(Command::new("ln")
        .args(["--symbolic", "."])
        .arg(folder.join("usr/share/wine/wine")))?;
    let libraries = folder.join(LIBRARIES);
    let interpreter = libraries.join("ld-linux-x86-64.so.2");
    for executable in [LOADER, SERVER] {
        let mut patchelf = Command::new(&interpreter);
        patchelf.env("LD_LIBRARY_PATH", &libraries);
        patchelf.arg(folder.join("usr/bin/patchelf"));
        patchelf.arg("--set-interpreter").arg(&interpreter);
        run(patchelf.arg(folder.join(executable)))?;
    }
    Ok(())
}

/// Does what the package's own script would: wine takes a library for one of its own by a mark in
/// the DOS stub.
fn install_zlib(folder: &Path) -> Result<()> {
    const MARK: &[u8] = b"Wine builtin DLL\0";
    const DOS_HEADER_BYTES: usize = 64;
    let mut library = fs::read(folder.join("usr/x86_64-w64-mingw32/lib/zlib1.dll"))?;
    library[DOS_HEADER_BYTES..][..MARK.len()].copy_from_slice(MARK);
    let destination = folder.join(LIBRARIES).join("wine/x86_64-windows/zlib1.dll");
    Ok(fs::write(destination, library)?)
}

/// With no display, wine 10 asks Vulkan for an extension that no driver has. Mesa has one whose
/// name is as long.
fn allow_vulkan_without_display(folder: &Path) -> Result<()> {
    const ASKED: &[u8] = b"VK_WINE_nulldrv_surface";
    const OFFERED: &[u8] = b"VK_EXT_headless_surface";
    let path = folder.join(LIBRARIES).join("wine/x86_64-unix/win32u.so");
    let mut library = fs::read(&path)?;
    let mut candidates = library.windows(ASKED.len());
    if let Some(offset) = candidates.position(|bytes| bytes == ASKED) {
        library[offset..][..ASKED.len()].copy_from_slice(OFFERED);
    }
    Ok(fs::write(path, library)?)
}
