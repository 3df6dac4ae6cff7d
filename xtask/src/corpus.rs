//! Lints the compute shaders of published crates, where cargo has unpacked them, and prints the table
//! of docs/checker.md. Nothing of theirs is copied or changed.

use crate::shell::{cargo, root, run};
use crate::wgsure::Executables;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// Crates that are reported together.
struct Project {
    name: &'static str,
    /// Each is `NAME@VERSION`.
    crates: &'static [&'static str],
    /// The conditions that the project's own program sets: for a file's name, or for `*`.
    defines: &'static [(&'static str, &'static str)],
    /// Whether the checker is held to [`LEAST_READ_PERCENT`] and [`MAX_TIME`] on it.
    is_gated: bool,
}

const LEAST_READ_PERCENT: usize = 90;
const MAX_TIME: Duration = Duration::from_secs(5);

const BEVY_DEFINES: &[(&str, &str)] = &[
    (
        "*",
        "MAX_DIRECTIONAL_LIGHTS=10 MAX_CASCADES_PER_LIGHT=4 MAX_RECT_LIGHTS=8 WORLD_CACHE_SIZE=1048576u",
    ),
    (
        "*",
        "AVAILABLE_STORAGE_BUFFER_BINDINGS__GE_3 AVAILABLE_STORAGE_BUFFER_BINDINGS__GE_6",
    ),
    (
        "downsample.wesl",
        "TEXTURE_FORMAT_RGBA16FLOAT COMBINE_BIND_GROUP",
    ),
    (
        "cull_bvh.wesl",
        "MESHLET_BVH_CULLING_PASS MESHLET_FIRST_CULLING_PASS",
    ),
    (
        "cull_clusters.wesl",
        "MESHLET_CLUSTER_CULLING_PASS MESHLET_FIRST_CULLING_PASS",
    ),
    (
        "cull_instances.wesl",
        "MESHLET_INSTANCE_CULLING_PASS MESHLET_FIRST_CULLING_PASS",
    ),
    (
        "visibility_buffer_software_raster.wesl",
        "MESHLET_VISIBILITY_BUFFER_RASTER_PASS",
    ),
    ("ssao.wesl", "SLICE_COUNT=3 SAMPLES_PER_SLICE_SIDE=3"),
    ("resolve_dlss_rr_textures.wesl", "DLSS_RR_GUIDE_BUFFERS"),
    ("restir.wesl", "RESTIR"),
    (
        "world_cache_compact.wesl",
        "WORLD_CACHE_NON_ATOMIC_LIFE_BUFFER",
    ),
];

const fn plain(name: &'static str, crates: &'static [&'static str]) -> Project {
    Project {
        name,
        crates,
        defines: &[],
        is_gated: false,
    }
}

const PROJECTS: [Project; 6] = [
    Project {
        name: "Bevy 0.20.1",
        crates: &[
            "bevy_core_pipeline@0.20.1",
            "bevy_pbr@0.20.1",
            "bevy_post_process@0.20.1",
            "bevy_render@0.20.1",
            "bevy_solari@0.20.1",
        ],
        defines: BEVY_DEFINES,
        is_gated: true,
    },
    Project {
        name: "vello_shaders 0.12.1",
        crates: &["vello_shaders@0.12.1"],
        defines: &[("fine.wgsl", "msaa msaa16")],
        is_gated: true,
    },
    plain("numr 1.2.0", &["numr@1.2.0"]),
    plain("tenflowers-core 0.2.0", &["tenflowers-core@0.2.0"]),
    plain("cuneus 0.6.4", &["cuneus@0.6.4"]),
    plain(
        "Six smaller crates",
        &[
            "lampshade@0.13.0",
            "oxigdal-gpu@0.1.7",
            "kiss3d@0.47.0",
            "oxiphysics-gpu@0.1.2",
            "blade-render@0.6.0",
            "wgpu-core@31.0.1",
        ],
    ),
];

#[derive(Default)]
struct Counts {
    files: usize,
    read: usize,
    /// The entry points, by verdict.
    verdicts: BTreeMap<String, usize>,
    slowest: Duration,
}

/// What is printed below the table.
#[derive(Default)]
struct Details {
    /// The undecided entry points, by the first reason that applies.
    reasons: BTreeMap<&'static str, usize>,
    faults: Vec<String>,
    unread: Vec<String>,
}

pub fn lint_all() -> Result<()> {
    let executables = Executables::build(&["--bin=wgsure-lint"])?;
    let command = executables.path("wgsure-lint")?;
    let mut details = Details::default();
    let mut rows = Vec::new();
    for project in &PROJECTS {
        // A shader may import from any of the project's crates, so all are fetched first.
        let folders: Vec<PathBuf> = project
            .crates
            .iter()
            .map(|name| fetch(name))
            .collect::<Result<_>>()?;
        let mut counts = Counts::default();
        for folder in &folders {
            for file in compute_shaders(folder)? {
                lint(command, project, &file, &mut counts, &mut details)?;
            }
        }
        rows.push(counts);
    }

    println!("| Project | Files | Read | Proved | Undecided | Fault | Slowest file, s |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (
        Project { name, .. },
        Counts {
            files,
            read,
            verdicts,
            slowest,
        },
    ) in PROJECTS.iter().zip(&rows)
    {
        let [proved, undecided, fault] =
            ["proved", "undecided", "fault"].map(|verdict| verdicts.get(verdict).unwrap_or(&0));
        let seconds = slowest.as_secs_f64();
        println!("| {name} | {files} | {read} | {proved} | {undecided} | {fault} | {seconds:.1} |");
    }
    println!("\n| Why undecided | Entry points |\n|---|--:|");
    for (reason, count) in &details.reasons {
        println!("| {reason} | {count} |");
    }
    println!("\nFaults:\n{}", details.faults.join("\n"));
    println!("\nNot read:\n{}", details.unread.join("\n"));

    for (project, counts) in PROJECTS
        .iter()
        .zip(&rows)
        .filter(|(project, _)| project.is_gated)
    {
        let name = project.name;
        ensure!(
            counts.read * 100 >= counts.files.max(1) * LEAST_READ_PERCENT,
            "too little of {name} was read"
        );
        ensure!(counts.slowest <= MAX_TIME, "a file of {name} took too long");
    }
    Ok(())
}

/// Has cargo unpack a crate, and returns its folder.
fn fetch(name_and_version: &str) -> Result<PathBuf> {
    // Within the workspace, cargo would describe the version that the lock file has.
    let mut command = cargo(&["info", "--quiet", name_and_version]);
    run(command
        .current_dir(std::env::temp_dir())
        .stdout(Stdio::null()))?;
    let default_home = std::env::home_dir().unwrap_or_else(root).join(".cargo");
    let home = std::env::var_os("CARGO_HOME").map_or(default_home, PathBuf::from);
    let registries = home.join("registry/src").read_dir()?.flatten();
    let mut folders =
        registries.map(|registry| registry.path().join(name_and_version.replace('@', "-")));
    folders
        .find(|folder| folder.is_dir())
        .with_context(|| format!("cargo did not unpack {name_and_version}"))
}

fn compute_shaders(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        let is_shader = path
            .extension()
            .is_some_and(|extension| extension == "wgsl" || extension == "wesl");
        if is_shader && String::from_utf8_lossy(&std::fs::read(&path)?).contains("@compute") {
            files.push(path);
        }
    }
    Ok(files)
}

fn lint(
    command: &Path,
    project: &Project,
    file: &Path,
    counts: &mut Counts,
    details: &mut Details,
) -> Result<()> {
    let mut command = Command::new(command);
    command.args(["check", "--format=json"]).arg(file);
    for (_, defines) in project
        .defines
        .iter()
        .filter(|(name, _)| *name == "*" || file.ends_with(name))
    {
        command.args(defines.split(' ').map(|define| format!("-D{define}")));
    }
    let start = Instant::now();
    let output = command.output()?;
    counts.slowest = counts.slowest.max(start.elapsed());
    counts.files += 1;

    let name = file.file_name().unwrap_or_default().display();
    let document: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let errors = String::from_utf8_lossy(&output.stderr);
    if let Some(reason) = errors.lines().find(|line| line.starts_with("error")) {
        let reason = reason.rsplit('/').next().unwrap_or(reason);
        details
            .unread
            .push(format!("{}: {name}: {reason}", project.name));
        return Ok(());
    }
    counts.read += 1;
    let list = |key: &str| {
        document[key]
            .as_array()
            .with_context(|| format!("the check of {name} ended with {}", output.status))
    };
    for kernel in list("kernels")? {
        let verdict = kernel["verdict"].as_str().unwrap_or_default();
        *counts.verdicts.entry(verdict.into()).or_default() += 1;
        let findings = Vec::from_iter(
            list("findings")?
                .iter()
                .filter(|finding| finding["entry"] == kernel["entry"]),
        );
        if verdict == "undecided" {
            *details.reasons.entry(reason_of(&findings)).or_default() += 1;
        }
        for fault in findings
            .iter()
            .filter(|finding| finding["severity"] == "error")
        {
            details.faults.push(format!(
                "{}: {name}:{} {} {}",
                project.name, fault["line"], fault["entry"], fault["message"]
            ));
        }
    }
    Ok(())
}

fn reason_of(findings: &[&Value]) -> &'static str {
    let undecided = || {
        findings
            .iter()
            .filter(|finding| finding["severity"] == "undecided")
    };
    let has = |kind: &str| undecided().any(|finding| finding["kind"] == kind);
    if has("not-covered") {
        "Uses what is not covered"
    } else if has("limit") {
        "Out of budget"
    } else if has("launch") {
        "An override with no value"
    } else if undecided().any(|finding| !finding["witness"].is_null()) {
        "Fails for some values or contents, which a lint is not given"
    } else {
        "No proof and no witness"
    }
}
