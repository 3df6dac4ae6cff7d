//! The device that a launch is judged against.

use std::ops::RangeInclusive;
use wgsure_check::Limits;
use wgsure_plan::Profile;

const WEBGPU: &str = "webgpu";
/// The class whose limits are WebGPU's. [`WEBGPU`] stands for it, with a browser's rules.
const CORE: &str = "core";

/// The limits of a real adapter, or of a class of device.
#[derive(Clone, Debug)]
pub struct Target {
    /// What a launch must stay within.
    pub limits: Limits,
    /// The subgroup sizes that the device may choose.
    pub subgroup_sizes: RangeInclusive<u32>,
}

impl Target {
    /// Returns what any browser offers.
    pub fn webgpu() -> Self {
        Self {
            limits: Limits::webgpu(),
            subgroup_sizes: Profile::core().subgroup_sizes,
        }
    }

    /// Returns as much of a device's limits as planning knows.
    pub fn of(profile: &Profile) -> Self {
        let mut limits = profile.launch_limits();
        limits.storage_binding_bytes = Some(profile.max_binding_bytes);
        Self {
            limits,
            subgroup_sizes: profile.subgroup_sizes.clone(),
        }
    }

    pub(crate) fn named(name: &str) -> Result<Self, String> {
        if name == WEBGPU || name == CORE {
            return Ok(Self::webgpu());
        }
        let classes = Profile::classes();
        if let Some((_, profile)) = classes.iter().find(|(class, _)| *class == name) {
            return Ok(Self::of(profile));
        }
        let names = classes
            .iter()
            .map(|&(class, _)| if class == CORE { WEBGPU } else { class });
        Err(format!(
            "the names are: {}",
            Vec::from_iter(names).join(", ")
        ))
    }
}
