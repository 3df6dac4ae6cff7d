//! The packages of a workspace, as cargo describes them.

use crate::shell::{cargo, stdout};
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::Path;

pub struct Package {
    pub name: String,
    pub features: Vec<String>,
}

/// Returns the members of the workspace in `folder` that may go to a registry.
pub fn published_packages(folder: &Path) -> Result<Vec<Package>> {
    let mut command = cargo(&["metadata", "--no-deps", "--format-version=1"]);
    let metadata: Value = serde_json::from_str(&stdout(command.current_dir(folder))?)?;
    let members = metadata["packages"]
        .as_array()
        .context("cargo lists no packages")?;
    let mut packages = Vec::new();
    for member in members {
        // Cargo shows `publish = false` as an empty list of registries.
        if member["publish"].as_array().is_some_and(Vec::is_empty) {
            continue;
        }
        let name = member["name"].as_str().context("a package has no name")?;
        let features = member["features"]
            .as_object()
            .context("a package has no table of features")?;
        packages.push(Package {
            name: name.into(),
            features: features.keys().cloned().collect(),
        });
    }
    Ok(packages)
}
