//! Which shaders the cases of a family should reach, and which of them never ran. No list names the
//! shaders: they come from planning the cases for a core device, with and without each feature.

use crate::{Family, Feature, Size};
use anyhow::Result;
use std::collections::BTreeSet;
use wgsure_plan::rewrite::Dialect;
use wgsure_plan::{Profile, Variant};

/// The paths of some shader files.
#[derive(Default)]
pub struct Shaders {
    /// The files with an entry point.
    entries: BTreeSet<String>,
    /// Those and the files that they import.
    files: BTreeSet<String>,
}

impl Shaders {
    pub fn add(&mut self, variant: &Variant) -> Result<()> {
        self.entries.insert(variant.path());
        for source in variant.sources()? {
            self.files.insert(source.name);
        }
        Ok(())
    }

    /// Returns the main kernels of the family's cases on `device`. Each is the first step of a
    /// plan, since whether a later step adds up partial sums depends on the size of the device.
    fn planned(family: &Family, device: &Profile) -> Result<Self> {
        let mut shaders = Self::default();
        for case in family
            .cases
            .iter()
            .filter(|case| case.size == Size::Verified)
        {
            for piece in case.schedule(device)?.pieces {
                if let Some(step) = piece.plan.steps.first() {
                    shaders.add(&step.variant)?;
                }
            }
        }
        Ok(shaders)
    }
}

/// Says why a run that reached `ran` tells nothing of some kernel of `family`, if there is such a
/// kernel. The `dialect` is the device's, since a slow compiler is spared some kernels.
pub fn reason_to_skip(family: &Family, ran: &Shaders, dialect: Dialect) -> Result<Option<String>> {
    let planned_on = |device| Shaders::planned(family, &Profile { dialect, ..device });
    let mut required = planned_on(Profile::core())?.entries;
    let mut cause = "no case is planned on it here".to_string();
    if let Some(feature) = family.needs {
        let with_feature = planned_on(feature.on_core_device())?;
        required = &with_feature.entries - &required;
        cause = format!("it needs {}", feature.description());
    }
    let missing = required.difference(&ran.entries).next();
    Ok(missing.map(|path| format!("{} never ran; {cause}", within_library(path))))
}

/// Returns a note for each faster variant of `family` that needs a feature and is not in `ran`.
pub fn skipped_variants(family: &Family, ran: &Shaders) -> Result<Vec<String>> {
    let on_core = Shaders::planned(family, &Profile::core())?;
    let mut notes = Vec::new();
    for feature in Feature::ALL {
        if family.needs == Some(feature) {
            continue;
        }
        let with_feature = Shaders::planned(family, &feature.on_core_device())?;
        for path in with_feature.files.difference(&on_core.files) {
            if !ran.files.contains(path) {
                notes.push(format!(
                    "a variant of {}: {} never ran; it needs {}",
                    family.name,
                    within_library(path),
                    feature.description()
                ));
            }
        }
    }
    Ok(notes)
}

/// Returns `path` without the library's folder.
fn within_library(path: &str) -> &str {
    match path.split_once('/') {
        Some((_, rest)) => rest,
        None => path,
    }
}
