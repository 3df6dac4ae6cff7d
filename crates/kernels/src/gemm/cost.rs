//! The model by which a GEMM's kernel is chosen. Its unit is the microsecond of an H100, to whose
//! times on some 190 products and convolutions its constants are fitted. Another device is taken to
//! differ by its number of cores alone.

use wgsure_plan::Profile;

/// The multiply-adds in f32 of one core in a microsecond.
pub const CORE_RATE: f64 = 224e3;
/// The bytes that memory moves for each core in a microsecond. A GEMM finds some of its operands in
/// the cache, and so gets more.
const MEMORY_RATE: f64 = 21e3;
const CACHE_GAIN: f64 = 1.25;
/// What any dispatch takes.
pub const DISPATCH: f64 = 1.8;
/// What the dispatch takes that totals partial sums, and what each of those adds on one core.
const TOTAL_DISPATCH: f64 = 4.05;
const PARTIAL_SUM: f64 = 1.6e-4;

/// The work of one dispatch.
pub struct Work {
    pub workgroups: usize,
    /// The invocations of a workgroup.
    pub threads: usize,
    /// The sums that an invocation holds in registers.
    pub sums: usize,
    /// The workgroup memory of each.
    pub workgroup_bytes: usize,
    /// How long a workgroup keeps its core busy.
    pub busy: f64,
    /// How long it waits for its loads, in which time its core can run another.
    pub waiting: f64,
    /// The bytes that the whole dispatch must read and write.
    pub bytes: usize,
}

impl Work {
    pub fn cost(&self, device: &Profile) -> f64 {
        const CORE_REGISTERS: usize = 1 << 16;
        /// The times fit best if the driver gives a core's workgroups this much memory in all.
        const CORE_BYTES: usize = 64 << 10;
        const RESERVED_BYTES: usize = 1 << 10;
        /// With so few, each of a core's four schedulers has one subgroup, and idles when it stalls.
        const FEW_INVOCATIONS: usize = 128;
        const SPARSE_SLOWDOWN: f64 = 1.1;
        let registers = self.threads * (3 * self.sums / 2 + 56);
        let memory = self.workgroup_bytes + RESERVED_BYTES;
        let resident = (CORE_REGISTERS / registers).min(CORE_BYTES / memory).max(1);
        // The busiest core runs its workgroups in waves. Arithmetic and waiting overlap in part,
        // and so do the cores' work and the memory's.
        let wave = |workgroups: usize| {
            let is_sparse = workgroups * self.threads <= FEW_INVOCATIONS;
            let slowdown = if is_sparse { SPARSE_SLOWDOWN } else { 1.0 };
            (workgroups as f64 * self.busy * slowdown).hypot(self.waiting)
        };
        let on_core = self.workgroups.div_ceil(device.cores());
        let mut core = (on_core / resident) as f64 * wave(resident);
        if !on_core.is_multiple_of(resident) {
            core += wave(on_core % resident);
        }
        let moving = of_moving(device, self.bytes) / CACHE_GAIN;
        DISPATCH + (core.powi(3) + moving.powi(3)).cbrt()
    }
}

/// Returns what it takes to read or write `bytes`.
pub fn of_moving(device: &Profile, bytes: usize) -> f64 {
    bytes as f64 / MEMORY_RATE / device.cores() as f64
}

/// Returns what it adds to split each of `outputs` sums into `splits` parts.
pub fn of_splitting(device: &Profile, splits: usize, outputs: usize) -> f64 {
    if splits == 1 {
        return 0.0;
    }
    TOTAL_DISPATCH + PARTIAL_SUM * (splits * outputs) as f64 / device.cores() as f64
}
