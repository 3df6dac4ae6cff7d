//! From what wgpu tells of a device to what planning knows of it.

use super::info::{Backend, DeviceInfo};
use wgsure_plan::rewrite::Dialect;
use wgsure_plan::{AdapterKind, Profile};

pub fn profile_of(info: &DeviceInfo) -> Profile {
    let kind = if info.is_software {
        AdapterKind::Software
    } else if info.is_discrete {
        AdapterKind::Discrete
    } else {
        AdapterKind::Other
    };
    let has_subgroups = info.features.contains(&"subgroups");
    let dialect = match info.backend {
        // FXC has no subgroups, so a device that has them is compiled for by DXC.
        Backend::Dx12 if has_subgroups => Dialect::Dxc,
        Backend::Dx12 => Dialect::Fxc,
        _ => Dialect::Plain,
    };
    // WGSL lets a conversion to f16 round either way. Direct3D truncates, and so may the drivers of
    // mobile GPUs.
    let rounds_to_nearest = info.backend == Backend::Vulkan && kind != AdapterKind::Other;
    Profile {
        limits: info.limits,
        max_binding_bytes: info.max_binding_bytes,
        max_storage_buffers: info.max_storage_buffers as usize,
        has_subgroups,
        subgroup_sizes: info.subgroup_sizes.clone(),
        has_int64: info.features.contains(&"int64"),
        has_f16: info.features.contains(&"f16") && rounds_to_nearest,
        dialect,
        ..Profile::of_adapter(&info.name, kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::info::launch_limits;

    #[test]
    fn the_core_profile_has_the_default_limits_of_wgpu() {
        let defaults = wgpu::Limits::defaults();
        let core = Profile::core();
        assert_eq!(core.limits, launch_limits(&defaults));
        assert_eq!(
            core.max_binding_bytes,
            defaults.max_storage_buffer_binding_size
        );
    }
}
