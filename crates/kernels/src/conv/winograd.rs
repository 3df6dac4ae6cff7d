//! The convolution by Winograd's F(2x2, 3x3), `conv/winograd.wgsl`: its layouts, and the cost model
//! that picks one.

use super::{ConvParams, runs};
use crate::reduce::iterations::{most_trips, of_loop};
use crate::reduce::{Epilogue, SplitBounds};
use crate::shaders;
use crate::window::Geometry;
use wgsure_plan::ElementType::F32;
use wgsure_plan::rewrite::Dialect;
use wgsure_plan::{Grid, Plan, Profile, Slot, Step};

/// With fewer channels to a group, in or out, the transforms cost more than they save.
const LEAST_CHANNELS: usize = 32;
/// The values that a tile and a kernel are each transformed into.
const POINTS: usize = 16;
const TILE_LANES: usize = 4;
/// The tiles of one invocation, in fours.
const TILE_VEC4S: usize = 2;
/// The tiles of 2x2 outputs that a workgroup takes.
const TILES: usize = 4 * TILE_LANES * TILE_VEC4S;

/// How the invocations of a workgroup share its filters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WinogradLayout {
    /// The invocations of a thread group along the filters.
    filter_lanes: usize,
    /// The filters of one invocation, in fours.
    filter_vec4s: usize,
    /// Its speed on an H100 that it fills, in percent of the largest layout's.
    speed_percent: u32,
}

/// FXC takes too long over any larger layout. This one has no rival, so its speed is only a guess.
const LAYOUT_FOR_FXC: WinogradLayout = WinogradLayout {
    filter_lanes: 2,
    filter_vec4s: 1,
    speed_percent: 50,
};

/// Every layout that the cost model and the autotuner choose from.
pub const WINOGRAD_LAYOUTS: [WinogradLayout; 3] = [
    WinogradLayout {
        filter_lanes: 4,
        filter_vec4s: 4,
        speed_percent: 100,
    },
    WinogradLayout {
        filter_lanes: 4,
        filter_vec4s: 2,
        speed_percent: 92,
    },
    WinogradLayout {
        filter_lanes: 2,
        filter_vec4s: 2,
        speed_percent: 75,
    },
];

pub fn candidates() -> [ConvParams; WINOGRAD_LAYOUTS.len()] {
    WINOGRAD_LAYOUTS.map(|layout| ConvParams {
        winograd_layout: Some(layout),
        ..ConvParams::default()
    })
}

impl WinogradLayout {
    fn filters(self) -> usize {
        4 * self.filter_lanes * self.filter_vec4s
    }

    /// Returns the channels of a stage, in which each invocation transforms one tile.
    fn stage_channels(self) -> usize {
        POINTS * self.filter_lanes * TILE_LANES / TILES
    }

    /// Tells whether it fits in workgroup memory and registers.
    fn fits(self, device: &Profile) -> bool {
        let bytes = 4 * self.stage_channels() * POINTS * (TILES + self.filters());
        let is_smallest = self.filter_lanes == 2;
        let sums = 16 * self.filter_vec4s * TILE_VEC4S;
        bytes <= device.limits.workgroup_bytes as usize
            && (is_smallest || sums <= device.max_sums())
    }

    /// Returns the most channels that one invocation may cover within the driver's limit on loops.
    fn most_channels(self, device: &Profile) -> usize {
        const LOAD_AND_STORE_ITERATIONS: usize = 96;
        let each_channel = of_loop(self.filter_vec4s, of_loop(TILE_VEC4S, 0));
        let each_stage = of_loop(self.stage_channels(), each_channel) + LOAD_AND_STORE_ITERATIONS;
        most_trips(device, each_stage).saturating_mul(self.stage_channels())
    }
}

/// A layout, and how the input channels are split.
#[derive(Clone, Copy)]
pub struct Winograd {
    layout: WinogradLayout,
    /// The channels of each split but the last.
    split_channels: usize,
}

/// Returns the floats of the transformed weights.
fn transformed_floats(conv: &Geometry) -> usize {
    conv.groups * conv.in_channels * POINTS * conv.out_channels.next_multiple_of(4)
}

impl Winograd {
    /// Returns the cheapest launch, with `layout` if it is given. It returns `None` if the method
    /// does not apply, or would take more scratch memory than the operands do.
    pub fn choose(
        device: &Profile,
        conv: &Geometry,
        layout: Option<WinogradLayout>,
    ) -> Option<Self> {
        // With two different dilations, the solver may not prove the stores free of races.
        let applies = conv.kernel == [3, 3]
            && conv.sliding.dilation[0] == conv.sliding.dilation[1]
            && conv.sliding.stride == [1, 1]
            && conv.in_channels.min(conv.out_channels) >= LEAST_CHANNELS;
        // Pieces are cut along the outputs, which would not shrink the weights until the very end.
        if !applies || 4 * transformed_floats(conv) as u64 > device.max_binding_bytes {
            return None;
        }
        let spare_floats = conv
            .operand_floats()
            .checked_sub(transformed_floats(conv))?;
        let most_splits = (spare_floats / conv.outputs()).max(1);
        let mut launches = Vec::new();
        let candidates: &[WinogradLayout] = if device.dialect == Dialect::Fxc {
            &[LAYOUT_FOR_FXC]
        } else {
            &WINOGRAD_LAYOUTS
        };
        for &candidate in candidates {
            if !candidate.fits(device) || layout.is_some_and(|layout| layout != candidate) {
                continue;
            }
            for wanted_parts in [1, 2, 3, 4, 8] {
                let bounds = SplitBounds {
                    wanted_parts,
                    unit: candidate.stage_channels(),
                    shortest: LEAST_CHANNELS / 2,
                    longest: candidate.most_channels(device),
                };
                launches.push(Self {
                    layout: candidate,
                    split_channels: bounds.part_length(conv.in_channels),
                });
            }
        }
        launches.retain(|launch| launch.splits(conv) <= most_splits);
        let by_cost = |a: &Self, b: &Self| a.cost(device, conv).total_cmp(&b.cost(device, conv));
        launches.into_iter().min_by(by_cost)
    }

    fn splits(self, conv: &Geometry) -> usize {
        conv.in_channels.div_ceil(self.split_channels)
    }

    fn workgroups(self, conv: &Geometry) -> [usize; 3] {
        let [row_runs, column_runs] = runs::counts(conv, [2, 2]);
        [
            conv.out_channels.div_ceil(self.layout.filters()),
            (conv.images * row_runs * column_runs).div_ceil(TILES),
            conv.groups * self.splits(conv),
        ]
    }

    /// Estimates the time of the busiest core, in multiply-adds. The constants are fitted to an H100.
    fn cost(self, device: &Profile, conv: &Geometry) -> f64 {
        const CHANNELS_FOR_OUTPUTS: usize = 25;
        const SECOND_DISPATCH: f64 = 400_000.0;
        const EACH_PARTIAL_SUM: f64 = 30.0;
        let workgroups: usize = self.workgroups(conv).iter().product();
        let waves = workgroups.div_ceil(device.cores());
        let channels = self.split_channels + CHANNELS_FOR_OUTPUTS;
        let each_workgroup = POINTS * TILES * self.layout.filters() * channels;
        let speed = f64::from(self.layout.speed_percent) / 100.0;
        let first_dispatch = waves as f64 * each_workgroup as f64 / speed;
        if self.splits(conv) == 1 {
            return first_dispatch;
        }
        let partial_sums = (self.splits(conv) * conv.outputs()) as f64;
        first_dispatch + SECOND_DISPATCH + EACH_PARTIAL_SUM * partial_sums / device.cores() as f64
    }

    pub fn plan(self, conv: &Geometry, epilogue: &Epilogue) -> Plan {
        let [row_runs, column_runs] = runs::counts(conv, [2, 2]);
        let stage_channels = self.layout.stage_channels();
        let has_whole_stages = conv.in_channels.is_multiple_of(stage_channels);
        let grid = Grid::Workgroups(self.workgroups(conv));
        let step = shaders::step("conv/winograd.wgsl", grid)
            .unrolled(stage_channels.max(2 * self.layout.filter_vec4s))
            .constant("FILTER_LANES", self.layout.filter_lanes)
            .constant("FILTER_VEC4S", self.layout.filter_vec4s)
            .constant("TILE_LANES", TILE_LANES)
            .constant("TILE_VEC4S", TILE_VEC4S)
            .flag("WHOLE_STAGES", has_whole_stages)
            .size("row_runs", row_runs)
            .size("column_runs", column_runs)
            .size("splits", self.splits(conv))
            .size("split_channels", self.split_channels);
        let mut plan = epilogue.new_plan();
        let transformed = plan.scratch(F32, transformed_floats(conv));
        plan.steps.push(transform_weights(conv, transformed));
        let product = conv.attach(step).bind("transformed", transformed);
        epilogue.append(&mut plan, [product], 1, self.splits(conv), conv.outputs());
        plan
    }
}

fn transform_weights(conv: &Geometry, transformed: Slot) -> Step {
    const SIDE: usize = 16;
    let grid = Grid::Invocations([conv.out_channels, conv.in_channels, conv.groups]);
    shaders::step("conv/winograd_weights.wgsl", grid)
        .unrolled(4)
        .constant("SIDE", SIDE)
        .size("in_channels", conv.in_channels)
        .size("out_channels", conv.out_channels)
        .bind("weights", Slot::Input(1))
        .bind("transformed", transformed)
}
