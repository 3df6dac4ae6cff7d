//! All that planning knows of a device.

use crate::rewrite::Dialect;
use crate::{AdapterKind, DeviceClass, PinnedParams};
use std::ops::RangeInclusive;
use wgsure_check::Limits;

/// WGSL allows no larger subgroup.
pub const MAX_SUBGROUP_SIZE: u32 = 128;

/// Mesa's lavapipe counts the iterations of all the loops of an invocation in 16 bits.
const LAVAPIPE_ITERATIONS: u64 = 65_535;

/// DX12 fixes this for every device.
const DX12_WORKGROUP_BYTES: u32 = 32 << 10;

/// The limits, features and habits of a device. It is plain data, so a plan can be made for a
/// device that is not there.
#[derive(Clone, Debug)]
pub struct Profile {
    /// What a launch must stay within.
    pub limits: Limits,
    /// The size of the largest buffer that can be bound.
    pub max_binding_bytes: u64,
    /// The storage buffers that one kernel may bind.
    pub max_storage_buffers: usize,
    /// Whether shaders may use subgroup operations.
    pub has_subgroups: bool,
    /// The subgroup sizes that the device may choose.
    pub subgroup_sizes: RangeInclusive<u32>,
    /// Whether shaders may use 64-bit integers.
    pub has_int64: bool,
    /// Whether shaders may read and write `f16`, and a conversion to it rounds to the nearest.
    pub has_f16: bool,
    /// The side of the cooperative matrices that sum f16 products in f32.
    pub cooperative_side: Option<usize>,
    /// Whether a GEMM that may run on those does so even where it is too small to gain. This lets
    /// small cases reach them.
    pub prefers_matrix_units: bool,
    /// The iterations after which the driver silently ends an invocation's loops.
    pub max_loop_iterations: Option<u64>,
    /// The most loop iterations, over all its invocations, of one submission. An H100 takes up to
    /// 17 ms for 2^36 of them, which leaves a factor of 100 to a desktop's watchdog of two seconds.
    pub max_work: u64,
    /// Whether to unroll loops for the driver. One in software gains nothing, and compiles far
    /// longer.
    pub unrolls: bool,
    /// The forms that its shader compiler needs.
    pub dialect: Dialect,
    /// The kind of device that tiles are chosen for.
    pub class: DeviceClass,
    /// The tuning parameters that are fixed for it.
    pub pinned: PinnedParams,
}

impl Profile {
    /// Returns a device with WebGPU's default limits and no optional feature.
    pub fn core() -> Self {
        let mut limits = Limits::default();
        limits.workgroup_size = [256, 256, 64];
        limits.workgroup_invocations = 256;
        limits.workgroup_bytes = 16 << 10;
        limits.workgroups = 65_535;
        Self {
            limits,
            max_binding_bytes: 128 << 20,
            max_storage_buffers: 8,
            has_subgroups: false,
            subgroup_sizes: 4..=MAX_SUBGROUP_SIZE,
            has_int64: false,
            has_f16: false,
            cooperative_side: None,
            prefers_matrix_units: false,
            max_loop_iterations: None,
            max_work: 1 << 34,
            unrolls: true,
            dialect: Dialect::Plain,
            class: DeviceClass::NVIDIA,
            pinned: PinnedParams::default(),
        }
    }

    /// Returns [`core`](Self::core) with the habits that go with an adapter's name and kind. The
    /// caller fills in the limits and features that wgpu tells.
    pub fn of_adapter(name: &str, kind: AdapterKind) -> Self {
        let mut profile = Self::core();
        profile.class = DeviceClass::of(name, kind);
        profile.unrolls = kind != AdapterKind::Software;
        if kind == AdapterKind::Discrete {
            profile.max_work = 1 << 36;
        }
        if name.contains("llvmpipe") {
            profile.max_loop_iterations = Some(LAVAPIPE_ITERATIONS);
        }
        profile
    }

    /// Returns the limits that a launch is checked against, the one on loops included.
    pub fn launch_limits(&self) -> wgsure_check::Limits {
        let mut limits = self.limits;
        limits.loop_iterations = self.max_loop_iterations;
        limits
    }

    /// Returns the subgroup sizes that a device may choose, from those that wgpu tells.
    pub fn credible_subgroup_sizes(
        told: RangeInclusive<u32>,
        is_dx12: bool,
    ) -> RangeInclusive<u32> {
        let smallest = *told.start();
        // On DX12 wgpu passes on `WaveLaneCountMax`, which Microsoft calls reserved, so no driver is
        // held to it.
        let largest = if is_dx12 {
            MAX_SUBGROUP_SIZE
        } else {
            *told.end()
        };
        let is_credible =
            smallest.is_power_of_two() && largest.is_power_of_two() && smallest <= largest;
        if is_credible && largest <= MAX_SUBGROUP_SIZE {
            smallest..=largest
        } else {
            4..=MAX_SUBGROUP_SIZE
        }
    }

    /// Returns a typical device of `class`.
    fn typical(class: DeviceClass) -> Self {
        let mut limits = Limits::default();
        limits.workgroup_bytes = class.workgroup_bytes;
        Self {
            limits,
            max_binding_bytes: (1 << 31) - 256,
            max_storage_buffers: 16,
            has_subgroups: true,
            subgroup_sizes: class.subgroup_sizes.clone(),
            has_int64: class.has_int64,
            has_f16: class == DeviceClass::NVIDIA,
            cooperative_side: (class == DeviceClass::NVIDIA).then_some(16),
            unrolls: class != DeviceClass::SOFTWARE,
            class,
            ..Self::core()
        }
    }

    /// Lists one device of each class, with its name, to check plans against with no GPU.
    pub fn classes() -> Vec<(&'static str, Self)> {
        let software = Self::typical(DeviceClass::SOFTWARE);
        let warp = Self {
            subgroup_sizes: 4..=MAX_SUBGROUP_SIZE,
            ..software.clone()
        };
        let lavapipe = Self {
            max_binding_bytes: 128 << 20,
            max_loop_iterations: Some(LAVAPIPE_ITERATIONS),
            has_f16: true,
            cooperative_side: Some(8),
            prefers_matrix_units: true,
            ..software
        };
        let mut classes = vec![("core", Self::core())];
        for class in DeviceClass::GPUS {
            classes.push((class.name, Self::typical(class)));
        }
        classes.push(("warp", warp.on_dx12(Dialect::Fxc)));
        classes.push(("lavapipe", lavapipe));
        classes
    }

    /// Returns the same device as DX12 offers it, with the compiler that `dialect` is for.
    #[must_use]
    pub fn on_dx12(mut self, dialect: Dialect) -> Self {
        self.dialect = dialect;
        self.has_f16 = false;
        self.cooperative_side = None;
        self.limits.workgroup_bytes = self.limits.workgroup_bytes.min(DX12_WORKGROUP_BYTES);
        self.subgroup_sizes = *self.subgroup_sizes.start()..=MAX_SUBGROUP_SIZE;
        self.has_subgroups &= dialect == Dialect::Dxc;
        self.has_int64 &= dialect == Dialect::Dxc;
        self
    }

    /// Plans from now on as for a GPU of `class`, as far as this device's own limits allow.
    pub fn imitate(&mut self, class: DeviceClass) {
        self.limits.workgroup_bytes = self.limits.workgroup_bytes.min(class.workgroup_bytes);
        self.has_int64 &= class.has_int64;
        self.unrolls = true;
        self.class = class;
    }

    /// Returns about how many multiprocessors the device has.
    pub fn cores(&self) -> usize {
        self.class.cores
    }

    /// Returns how many workgroups it takes to keep the device busy.
    pub fn busy_workgroups(&self) -> usize {
        4 * self.cores()
    }

    /// Returns how many sums an invocation should hold at most. Its operands and addresses take as
    /// many registers again.
    pub fn max_sums(&self) -> usize {
        self.class.registers.div_ceil(2)
    }

    /// Returns how often an invocation may repeat work that costs `iterations` loop iterations. A
    /// sixteenth of the driver's limit is left for what comes before and after.
    pub fn max_repeats(&self, iterations: usize) -> usize {
        match self.max_loop_iterations {
            Some(limit) => (limit as usize * 15 / 16 / iterations.max(1)).max(1),
            None => usize::MAX,
        }
    }
}
