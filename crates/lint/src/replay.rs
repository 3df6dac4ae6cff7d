//! The launches that the layer has saved from a running program.

use crate::flags::Flags;
use crate::inputs::Reader;
use anyhow::{Result, anyhow, ensure};
use std::path::Path;
use wgsure_check::internal::File;
use wgsure_check::{Error, Report, Shader};
use wgsure_plan::saved::{Header, SavedLaunches, SavedPipeline, SavedShader};

/// Tells whether a file is taken for saved launches.
pub fn is_saved_launches(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// Returns the shaders and the pipelines in `file`.
pub fn read(
    file: &File,
    flags: &Flags,
    reader: &mut Reader,
) -> Result<(Vec<File>, Vec<SavedPipeline>)> {
    let name = &file.name;
    let saved = parse(&file.text).map_err(|problem| anyhow!("{name} {problem}"))?;
    ensure!(
        saved
            .pipelines
            .iter()
            .any(|pipeline| !pipeline.launches.is_empty()),
        "{name} has no launch, so a replay would check nothing"
    );
    let shaders = saved
        .shaders
        .into_iter()
        .map(|shader| present_text(shader, flags, reader));
    Ok((shaders.collect::<Result<_>>()?, saved.pipelines))
}

/// An error is the rest of a sentence that starts with the file's name.
fn parse(text: &str) -> Result<SavedLaunches, String> {
    let damaged = |error| format!("is damaged: {error}; save the launches again");
    serde_json::from_str::<Header>(text)
        .map_err(damaged)?
        .require_known()?;
    let saved: SavedLaunches = serde_json::from_str(text).map_err(damaged)?;
    saved.require_shaders()?;
    Ok(saved)
}

/// Returns the file that an `-I` folder has under the shader's name, or else the text that was saved.
/// Only the last part of the name is used, so it cannot lead out of the folder.
fn present_text(saved: SavedShader, flags: &Flags, reader: &mut Reader) -> Result<File> {
    let last_part = saved
        .name
        .rsplit(['/', '\\', ':'])
        .next()
        .unwrap_or_default();
    for folder in &flags.folders {
        for name in [last_part, &format!("{last_part}.wgsl")] {
            let path = folder.join(name);
            if path.is_file() {
                return reader.read(&path);
            }
        }
    }
    Ok(File {
        name: saved.name.replace(char::is_control, " "),
        text: saved.wgsl,
    })
}

/// Checks each launch of `pipeline` on `shader`, under `flags`. Each result has the launch's name.
pub fn check(
    pipeline: &SavedPipeline,
    shader: &Shader,
    flags: &Flags,
) -> Vec<(String, Result<Report, Error>)> {
    let SavedPipeline { label, device, .. } = pipeline;
    let saved = pipeline
        .overrides
        .iter()
        .map(|(name, value)| (name.as_str(), *value));
    let overrides = Vec::from_iter(saved.chain(flags.overrides_for(shader)));
    let kernel = match shader.kernel(Some(&pipeline.entry), &overrides) {
        Ok(kernel) => kernel,
        Err(error) => return vec![(format!("any of pipeline {label:?}"), Err(error))],
    };
    let mut results = Vec::new();
    for (number, saved) in (1..).zip(&pipeline.launches) {
        let seen = saved.clone().described(device).tell(device.launch());
        let result = kernel.check(&flags.applied_to(seen, shader));
        results.push((format!("{number} of pipeline {label:?}"), result));
    }
    results
}
