//! How a workgroup of `matrix_units/multiply.wgsl` shares out its tile, and what that needs of a
//! device.

use super::Form::{self, F16, Scaled, Split};
use crate::reduce::iterations::{most_trips, of_loop};
use wgsure_plan::{Profile, Step};

/// A tile in units of cooperative matrices. Pairs are `[down, across]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The one form that it is for. With `None`, it is for both that are not split.
    only: Option<Form>,
    subgroups: [usize; 2],
    /// The cooperative matrices of one subgroup.
    matrices: [usize; 2],
    /// The part of K that workgroup memory holds at a time.
    stage_k: usize,
    /// Its speed on an H100, in percent of a core's multiply-adds in f32.
    speed_percent: u32,
}

impl Layout {
    const fn new(subgroups: [usize; 2], matrices: [usize; 2], stage_k: usize) -> Self {
        Self {
            only: None,
            subgroups,
            matrices,
            stage_k,
            speed_percent: 100,
        }
    }

    const fn only(mut self, form: Form) -> Self {
        self.only = Some(form);
        self
    }

    const fn speed(mut self, percent: u32) -> Self {
        self.speed_percent = percent;
        self
    }

    fn is_split(self) -> bool {
        self.only == Some(Split)
    }

    fn suits(self, form: Form) -> bool {
        self.only.map_or(form != Split, |only| only == form)
    }
}

/// Every layout that the cost model and the autotuner choose from.
pub const LAYOUTS: [Layout; 11] = [
    // With scales, the first would take 1.6 times as long as the second on an H100.
    Layout::new([2, 2], [4, 4], 32).only(F16).speed(470),
    Layout::new([4, 2], [4, 4], 32).only(Scaled).speed(457),
    Layout::new([2, 4], [4, 4], 32).speed(460),
    Layout::new([4, 2], [2, 4], 64).speed(400),
    Layout::new([2, 2], [2, 4], 32).speed(338),
    Layout::new([2, 2], [2, 2], 32).speed(325),
    Layout::new([2, 2], [2, 2], 64).speed(310),
    Layout::new([4, 2], [2, 4], 32).only(Split).speed(174),
    Layout::new([1, 4], [4, 2], 16).only(Split).speed(153),
    Layout::new([2, 2], [2, 2], 16).only(Split).speed(151),
    Layout::new([2, 2], [2, 2], 32).only(Split).speed(140),
];

/// A layout on one device.
#[derive(Clone, Copy)]
pub struct Workgroup {
    pub layout: Layout,
    /// The side of the device's cooperative matrices.
    side: usize,
    subgroup_size: usize,
}

impl Workgroup {
    /// Lists the layouts for `form` that fit `device`, which has none if it lacks matrix units.
    pub fn all(device: &Profile, form: Form, vector_width: usize) -> Vec<Self> {
        let mut workgroups = Vec::new();
        for layout in LAYOUTS {
            if let Some(side) = device.cooperative_side
                && layout.suits(form)
            {
                workgroups.push(Self {
                    layout,
                    side,
                    subgroup_size: *device.subgroup_sizes.start() as usize,
                });
            }
        }
        workgroups.retain(|workgroup| workgroup.fits(device) && workgroup.divides(vector_width));
        workgroups
    }

    /// Returns the rows and the columns of the tile.
    pub fn tile(self) -> [usize; 2] {
        [0, 1].map(|axis| self.side * self.layout.subgroups[axis] * self.layout.matrices[axis])
    }

    /// Returns the side of the blocks that go to the matrix units or not. It divides every tile.
    pub fn block(self) -> usize {
        4 * self.side
    }

    fn subgroups(self) -> usize {
        self.layout.subgroups.iter().product()
    }

    pub fn threads(self) -> usize {
        self.subgroups() * self.subgroup_size
    }

    pub fn sums_per_invocation(self) -> usize {
        self.tile().iter().product::<usize>() / self.threads()
    }

    pub fn speed(self) -> f64 {
        f64::from(self.layout.speed_percent) / 100.0
    }

    /// Returns the pieces of each line that a stage holds.
    pub fn stage_pieces(self) -> usize {
        self.layout.stage_k / 8 * (1 + usize::from(self.layout.is_split()))
    }

    pub fn memory_bytes(self) -> usize {
        // A line has a spare piece and a factor, and each subgroup has room for a finished matrix.
        let line_bytes = 16 * (self.stage_pieces() + 1) + 8;
        let finished_bytes = 4 * self.side * self.side * self.subgroups();
        self.tile().iter().sum::<usize>() * line_bytes + finished_bytes
    }

    fn fits(self, device: &Profile) -> bool {
        self.memory_bytes() <= device.limits.workgroup_bytes as usize
            && self.threads() <= device.limits.workgroup_invocations as usize
            && self.sums_per_invocation() <= device.max_sums()
    }

    /// Tells whether the invocations share the loads and the stores evenly.
    fn divides(self, vector_width: usize) -> bool {
        let load_lines = self.threads() / self.stage_pieces();
        let emitted_rows = self.subgroup_size * vector_width / self.side;
        load_lines.is_multiple_of(8)
            && self
                .tile()
                .iter()
                .all(|lines| lines.is_multiple_of(load_lines))
            && (1..=self.side).contains(&emitted_rows)
    }

    /// Returns the most pieces of a line that it may take within the driver's limit on loops.
    pub fn most_pieces(self, device: &Profile) -> usize {
        let [down, across] = self.layout.matrices;
        let steps = self.layout.stage_k / self.side;
        let loads = self.tile().iter().sum::<usize>() * self.stage_pieces() / self.threads();
        let whole = of_loop(
            steps,
            of_loop(across, 0) + of_loop(down, of_loop(across, 0)),
        );
        let parts = of_loop(2 * steps, 0);
        let products = of_loop(across, 2 * of_loop(steps, 0));
        let split = of_loop(across, parts) + of_loop(down, parts + products);
        let multiplying = if self.layout.is_split() { split } else { whole };
        let for_each_stage = 2 * of_loop(loads + 1, 0) + multiplying;
        most_trips(device, for_each_stage).saturating_mul(self.stage_pieces())
    }

    pub fn attach(self, step: Step) -> Step {
        let matrices = if self.side == 16 {
            "matrix_units/cooperative16.wgsl"
        } else {
            "matrix_units/cooperative8.wgsl"
        };
        step.choose(matrices)
            .constant("SUBGROUP_SIZE", self.subgroup_size)
            .constant("ROW_SUBGROUPS", self.layout.subgroups[0])
            .constant("COLUMN_SUBGROUPS", self.layout.subgroups[1])
            .constant("ROW_MATRICES", self.layout.matrices[0])
            .constant("COLUMN_MATRICES", self.layout.matrices[1])
            .constant("STAGE_K", self.layout.stage_k)
    }
}
