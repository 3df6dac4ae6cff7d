//! Kinds of GPU. wgpu tells neither how many cores a device has nor how many registers, and tiles
//! depend on both.

use std::ops::RangeInclusive;

/// What kind of hardware an adapter is, as far as wgpu tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdapterKind {
    /// A driver that runs on the CPU.
    Software,
    /// A card with memory of its own.
    Discrete,
    /// Any other, which is mostly a GPU beside a CPU.
    Other,
}

/// The published figures of a typical GPU of one kind.
///
/// On a real device only `cores` and `registers` are taken from here. They choose among kernels
/// that are all correct, so a device in the wrong class is at worst slower.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceClass {
    /// What `wgsure verify --class` calls it.
    pub name: &'static str,
    /// The number of units that each run whole workgroups. To count too many costs less than to
    /// leave some idle.
    pub cores: usize,
    /// The most 32-bit registers of one invocation.
    pub registers: usize,
    /// The most memory of one workgroup.
    pub workgroup_bytes: u32,
    /// The subgroup sizes that wgpu reports.
    pub subgroup_sizes: RangeInclusive<u32>,
    /// Whether shaders may use 64-bit integers.
    pub has_int64: bool,
}

impl DeviceClass {
    /// The H100, which the cost models are fitted to.
    pub const NVIDIA: Self = Self {
        name: "nvidia",
        cores: 132,
        registers: 255,
        workgroup_bytes: 48 << 10,
        subgroup_sizes: 32..=32,
        has_int64: true,
    };
    /// The Radeon RX 7800 XT.
    const AMD: Self = Self {
        name: "amd",
        cores: 60,
        registers: 256,
        workgroup_bytes: 64 << 10,
        subgroup_sizes: 32..=64,
        has_int64: true,
    };
    /// The M1 Max. Its subgroups are of 32, but wgpu gives one range for every Mac.
    const APPLE: Self = Self {
        name: "apple",
        cores: 32,
        registers: 128,
        workgroup_bytes: 32 << 10,
        subgroup_sizes: 4..=64,
        has_int64: true,
    };
    /// The Arc A770. A subgroup shares 4 KiB of registers, so only the narrowest has this many for
    /// each lane.
    const INTEL: Self = Self {
        name: "intel",
        cores: 32,
        registers: 128,
        workgroup_bytes: 32 << 10,
        subgroup_sizes: 8..=32,
        has_int64: true,
    };
    /// Small GPUs beside a CPU. The registers are those of Arm's Mali, and the subgroups may be of
    /// any size.
    const INTEGRATED: Self = Self {
        name: "integrated",
        cores: 8,
        registers: 64,
        workgroup_bytes: 16 << 10,
        subgroup_sizes: 4..=128,
        has_int64: false,
    };
    /// A driver on the CPU, where registers set no limit. The other figures are lavapipe's.
    pub const SOFTWARE: Self = Self {
        name: "software",
        cores: 8,
        registers: 256,
        workgroup_bytes: 32 << 10,
        subgroup_sizes: 8..=8,
        has_int64: true,
    };

    /// Every class but software.
    pub const GPUS: [Self; 5] = [
        Self::NVIDIA,
        Self::AMD,
        Self::APPLE,
        Self::INTEL,
        Self::INTEGRATED,
    ];

    /// Classes an adapter by its name, since wgpu has no vendor's number on Metal. A card of
    /// another make is taken for a large one.
    pub fn of(adapter_name: &str, kind: AdapterKind) -> Self {
        let name = adapter_name.to_lowercase();
        if kind == AdapterKind::Software {
            Self::SOFTWARE
        } else if name.contains("apple") {
            Self::APPLE
        } else if name.contains("nvidia") {
            Self::NVIDIA
        } else if kind != AdapterKind::Discrete {
            Self::INTEGRATED
        } else if name.contains("amd") || name.contains("radeon") {
            Self::AMD
        } else if name.contains("intel") {
            Self::INTEL
        } else {
            Self::NVIDIA
        }
    }
}

#[cfg(test)]
mod tests {
    use super::AdapterKind::{Discrete, Other, Software};
    use super::*;

    #[test]
    fn adapters_fall_into_their_classes() {
        let adapters = [
            ("NVIDIA GeForce RTX 4070", Discrete, "nvidia"),
            ("NVIDIA GeForce GTX 1080/PCIe/SSE2", Other, "nvidia"),
            ("Tesla T4", Discrete, "nvidia"),
            ("AMD Radeon RX 7800 XT (RADV NAVI32)", Discrete, "amd"),
            ("Radeon RX 580 Series", Discrete, "amd"),
            ("AMD Radeon(TM) Graphics", Other, "integrated"),
            ("Apple M2 Pro", Other, "apple"),
            ("Intel(R) Arc(TM) A770 Graphics", Discrete, "intel"),
            ("Intel(R) Iris(R) Xe Graphics", Other, "integrated"),
            ("Mali-G78", Other, "integrated"),
            ("Microsoft Basic Render Driver", Software, "software"),
        ];
        for (name, kind, class) in adapters {
            assert_eq!(DeviceClass::of(name, kind).name, class, "{name}");
        }
    }
}
