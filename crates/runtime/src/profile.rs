use crate::class::DeviceClass;
use crate::device::{MAX_SUBGROUP_SIZE, launch_limits};
use crate::rewrite::Dialect;
use crate::tuner::Tuning;
use crate::{Backend, DeviceInfo};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};
use wgsure_check::Report;

/// All that planning knows of a device.
#[derive(Clone, Debug)]
pub struct Profile {
    /// What a launch must stay within.
    pub limits: wgsure_check::Limits,
    /// The size of the largest buffer that can be bound.
    pub max_binding_bytes: u64,
    /// Whether shaders may use subgroup operations.
    pub has_subgroups: bool,
    /// The subgroup sizes that the device may choose.
    pub subgroup_sizes: RangeInclusive<u32>,
    /// Whether shaders may use 64-bit integers.
    pub has_int64: bool,
    /// The side of the cooperative matrices that sum f16 products in f32.
    pub cooperative_side: Option<usize>,
    /// The turns after which the driver silently ends an invocation's loops.
    pub max_loop_turns: Option<u64>,
    /// The most loop turns, over all its invocations, of one submission. An H100 takes up to
    /// 17 ms for 2^36 of them, which leaves a factor of 100 to a desktop's watchdog of two seconds.
    pub max_work: u64,
    /// Whether to unroll loops for the driver. One in software gains nothing, and compiles far longer.
    pub unrolls: bool,
    /// The forms that its shader compiler needs.
    pub dialect: Dialect,
    /// The kind of device that tiles are chosen for.
    pub class: DeviceClass,
    /// Tuning parameters by name, in place of their defaults.
    pub tuning: Tuning,
    /// For a dry run: each launch is checked and its report is kept here, but nothing is built, copied or run.
    pub dry_run: Option<Arc<Mutex<Vec<Arc<Report>>>>>,
}

/// Mesa's lavapipe counts the turns of all the loops of an invocation in 16 bits.
const LAVAPIPE_TURNS: u64 = 65_535;

/// DX12 fixes this for every device.
const DX12_WORKGROUP_BYTES: u32 = 32 << 10;

impl Profile {
    pub(crate) fn of(info: &DeviceInfo) -> Self {
        let has_subgroups = info.features.contains(&"subgroups");
        let dialect = match info.backend {
            // FXC has no subgroups, so a device that has them is compiled for by DXC.
            Backend::Dx12 if has_subgroups => Dialect::Dxc,
            Backend::Dx12 => Dialect::Fxc,
            _ => Dialect::Plain,
        };
        Self {
            limits: info.limits,
            max_binding_bytes: info.max_binding_bytes,
            has_subgroups,
            subgroup_sizes: info.subgroup_sizes.clone(),
            has_int64: info.features.contains(&"int64"),
            max_loop_turns: info.name.contains("llvmpipe").then_some(LAVAPIPE_TURNS),
            max_work: if info.is_discrete { 1 << 36 } else { 1 << 34 },
            unrolls: !info.is_software,
            dialect,
            class: DeviceClass::of(info),
            ..Self::core()
        }
    }

    /// WebGPU's default limits, with no optional feature.
    pub fn core() -> Self {
        let limits = wgpu::Limits::defaults();
        Self {
            limits: launch_limits(&limits),
            max_binding_bytes: limits.max_storage_buffer_binding_size,
            has_subgroups: false,
            subgroup_sizes: 4..=128,
            has_int64: false,
            cooperative_side: None,
            max_loop_turns: None,
            max_work: 1 << 34,
            unrolls: true,
            dialect: Dialect::Plain,
            class: DeviceClass::NVIDIA,
            tuning: Vec::new(),
            dry_run: None,
        }
    }

    /// A typical device of `class`.
    fn typical(class: DeviceClass) -> Self {
        let mut limits = wgsure_check::Limits::default();
        limits.workgroup_bytes = class.workgroup_bytes;
        Self {
            limits,
            max_binding_bytes: (1 << 31) - 256,
            has_subgroups: true,
            subgroup_sizes: class.subgroup_sizes.clone(),
            has_int64: class.has_int64,
            cooperative_side: (class == DeviceClass::NVIDIA).then_some(16),
            unrolls: class != DeviceClass::SOFTWARE,
            class,
            ..Self::core()
        }
    }

    /// One of each class of device, to check plans against with no GPU.
    pub fn classes() -> Vec<(&'static str, Self)> {
        let software = Self::typical(DeviceClass::SOFTWARE);
        let warp = Self {
            subgroup_sizes: 4..=128,
            ..software.clone()
        };
        let lavapipe = Self {
            max_binding_bytes: 128 << 20,
            max_loop_turns: Some(LAVAPIPE_TURNS),
            cooperative_side: Some(8),
            ..software
        };
        let mut classes = vec![("core", Self::core())];
        classes.extend(DeviceClass::GPUS.map(|class| (class.name, Self::typical(class))));
        classes.push(("warp", warp.on_dx12(Dialect::Fxc)));
        classes.push(("lavapipe", lavapipe));
        classes
    }

    /// The same device as DX12 offers it, with the compiler that `dialect` is for.
    pub fn on_dx12(mut self, dialect: Dialect) -> Self {
        self.dialect = dialect;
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

    /// About how many multiprocessors the device has.
    pub fn cores(&self) -> usize {
        self.class.cores
    }

    /// How many workgroups it takes to keep the device busy.
    pub fn busy_workgroups(&self) -> usize {
        4 * self.cores()
    }

    /// How many sums an invocation should hold at most. Its operands and addresses take as many registers again.
    pub fn max_sums(&self) -> usize {
        self.class.registers.div_ceil(2)
    }

    /// The same, with more tuning parameters.
    pub fn with_tuning(&self, tuning: &Tuning) -> Self {
        Self {
            tuning: [&self.tuning[..], tuning].concat(),
            ..self.clone()
        }
    }

    /// The tuning parameter `name`, or `default`.
    pub fn tuned(&self, name: &str, default: usize) -> usize {
        self.tuning
            .iter()
            .find(|&&(tuned, _)| tuned == name)
            .map_or(default, |&(_, value)| value)
    }

    /// How often an invocation may repeat work that costs `turns` loop turns, with some to spare
    /// for what comes before and after.
    pub fn repeats_within_turns(&self, turns: usize) -> usize {
        self.max_loop_turns.map_or(usize::MAX, |limit| {
            (limit as usize * 15 / 16 / turns.max(1)).max(1)
        })
    }
}
