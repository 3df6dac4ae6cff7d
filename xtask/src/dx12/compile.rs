//! Hands the HLSL of every variant to FXC and to DXC.

use super::mingw::Mingw;
use super::report::{self, Attempt};
use super::wine::Wine;
use super::{Options, microsoft};
use crate::shell::{cargo, root, run, target_folder};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;

/// The test that writes the HLSL.
const EXPORT: &str = "translation::hlsl::every_variant_becomes_hlsl";

/// A shader that was too slow beside others is compiled again by itself, up to this many times.
const TRIES_ALONE: usize = 3;

struct Compiler {
    /// The name of its folder of shaders, and the word for it that `compile.c` takes.
    name: &'static str,
    library: &'static str,
}

const COMPILERS: [Compiler; 2] = [
    Compiler {
        name: "dxc",
        library: microsoft::DXC,
    },
    Compiler {
        name: "fxc",
        library: microsoft::FXC,
    },
];

/// Compiles every variant with both compilers, or those that the options pick.
pub fn every_variant(
    wine: &Wine,
    mingw: &Mingw,
    libraries: &Path,
    options: &Options,
) -> Result<()> {
    let driver = build_driver(mingw, libraries)?;
    let hlsl = export_hlsl()?;
    let mut compiled = 0;
    let mut failures = 0;
    for compiler in COMPILERS {
        let mut shaders = distinct_shaders(&hlsl.join(compiler.name))?;
        if let Some(text) = &options.only {
            shaders.retain(|shader| shader.variants.iter().any(|name| name.contains(text)));
            // Some variants exist for one compiler alone.
            if shaders.is_empty() {
                println!(
                    "{}: no variant's name contains `{text}`.",
                    compiler.name.to_uppercase()
                );
                continue;
            }
        }
        if options.sample {
            let all = shaders.len();
            shaders = sample_of(shaders);
            println!(
                "{}: a sample of {} of the {all} shaders is compiled, and the others are not.",
                compiler.name.to_uppercase(),
                shaders.len()
            );
        }
        compiled += shaders.len();
        let attempts = compile_all(wine, &driver, &compiler, shaders)?;
        failures += report::print(&compiler.name.to_uppercase(), &attempts)?;
    }
    ensure!(compiled > 0, "nothing was compiled");
    ensure!(
        failures == 0,
        "{failures} shaders were refused or took too long"
    );
    Ok(())
}

fn compile_all(
    wine: &Wine,
    driver: &Path,
    compiler: &Compiler,
    shaders: Vec<Shader>,
) -> Result<Vec<Attempt>> {
    let compile = |shader: Shader| {
        let mut command = wine.command(driver);
        command.args([compiler.name, compiler.library]);
        let output = output_of(&mut command, &shader.file)?;
        Ok(Attempt::new(shader, &output))
    };
    let mut attempts = Vec::new();
    for mut attempt in on_every_core(shaders, compile)? {
        // Other work on the same core only ever adds to a time, and may double it. So a shader
        // fails only if it is too slow each time that it is compiled alone.
        for _ in 0..TRIES_ALONE {
            if attempt.is_too_slow() {
                attempt = compile(attempt.shader)?;
            }
        }
        attempts.push(attempt);
    }
    Ok(attempts)
}

/// Builds the driver into the folder of the libraries, since Windows looks beside a program first.
fn build_driver(mingw: &Mingw, libraries: &Path) -> Result<PathBuf> {
    let driver = libraries.join("compile.exe");
    let source = root().join("xtask/src/dx12/compile.c");
    run(Command::new(mingw.gcc())
        .args(["-Wall", "-Wextra", "-o"])
        .arg(&driver)
        .arg(source))?;
    Ok(driver)
}

/// Writes the HLSL and returns its folder. The files stay under `target/`, so that a message's line
/// can be looked up.
fn export_hlsl() -> Result<PathBuf> {
    let folder = std::path::absolute(target_folder().join("dx12/hlsl"))?;
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    for compiler in COMPILERS {
        fs::create_dir_all(folder.join(compiler.name))?;
    }
    run(cargo(&[
        "test",
        "--workspace",
        "--test",
        "conformance",
        "--",
        "--exact",
        EXPORT,
    ])
    .env("WGSURE_EXPORT_HLSL", &folder))?;
    Ok(folder)
}

/// One text, and the variants that become it.
pub struct Shader {
    pub file: PathBuf,
    pub variants: Vec<String>,
}

/// Groups the files by their text. Each file's first line is a comment that names its variant.
fn distinct_shaders(folder: &Path) -> Result<Vec<Shader>> {
    let mut by_text = BTreeMap::new();
    for entry in folder.read_dir()? {
        let file = entry?.path();
        let contents = fs::read_to_string(&file)?;
        let (comment, text) = contents
            .split_once('\n')
            .with_context(|| format!("{} is empty", file.display()))?;
        let shader = by_text.entry(text.to_string()).or_insert(Shader {
            file,
            variants: Vec::new(),
        });
        let variant = comment.trim_start_matches("// ");
        shader.variants.push(variant.into());
    }
    Ok(by_text.into_values().collect())
}

/// Keeps one shader for each set of files that variants are linked from. It takes the middle one in
/// the order of their names, so that each run takes the same.
fn sample_of(shaders: Vec<Shader>) -> Vec<Shader> {
    let mut by_files: BTreeMap<String, Vec<Shader>> = BTreeMap::new();
    for mut shader in shaders {
        shader.variants.sort();
        let words = shader.variants[0].split([' ', ',']);
        let files = words.filter(|word| word.ends_with(".wgsl")).collect();
        by_files.entry(files).or_default().push(shader);
    }
    let middle_of = |mut group: Vec<Shader>| {
        group.sort_by(|a, b| a.variants.cmp(&b.variants));
        group.swap_remove(group.len() / 2)
    };
    by_files.into_values().map(middle_of).collect()
}

fn on_every_core(
    shaders: Vec<Shader>,
    compile: impl Fn(Shader) -> Result<Attempt> + Sync,
) -> Result<Vec<Attempt>> {
    let waiting = Mutex::new(shaders);
    let attempts = Mutex::new(Vec::new());
    let take_one = || waiting.lock().unwrap().pop();
    let cores = thread::available_parallelism()?.get();
    thread::scope(|scope| {
        for _ in 0..cores {
            scope.spawn(|| {
                while let Some(shader) = take_one() {
                    let attempt = compile(shader);
                    attempts.lock().unwrap().push(attempt);
                }
            });
        }
    });
    attempts.into_inner().unwrap().into_iter().collect()
}

/// Runs the driver on a shader, and returns what it printed.
///
/// The output goes through a file, since wine's server would hold a pipe open after the driver has
/// ended.
fn output_of(driver: &mut Command, shader: &Path) -> Result<String> {
    let path = shader.with_extension("log");
    let log = fs::File::create(&path)?;
    // A bare name stays clear of Windows' code pages and its limit on a path's length.
    driver
        .arg(shader.file_name().unwrap_or_default())
        .current_dir(shader.with_file_name(""));
    driver
        .stdout(log.try_clone()?)
        .stderr(log)
        .status()
        .context("cannot start wine")?;
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}
