//! Which kernel runs a convolution, and how each is launched. Input 0 is the images, and input 1
//! the weights.

use super::implicit_gemm;
use super::register_tiles::{self, RegisterTile, TILE_ROWS};
use super::winograd::WinogradLayout;
use crate::gemm::GemmParams;
use crate::matrix_units::MatrixUnitParams;
use crate::reduce::iterations::{most_trips, of_loop};
use crate::reduce::{Epilogue, SplitBounds};
use crate::shaders::{self, vector_width};
use crate::window::{Geometry, Sliding};
use wgsure_plan::{Grid, Plan, Profile, Slot, Step};

/// With fewer filters to a group, most of a GEMM's tile would be empty.
const LEAST_GEMM_FILTERS: usize = 8;
/// With more filters to a group, a GEMM is faster than register tiles.
const MOST_TILED_FILTERS: usize = 16;

/// The tuning parameters of a convolution. `None` leaves a choice to the rules.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConvParams {
    /// Whether the implicit GEMM runs wherever it can, even if another kernel suits the shape.
    pub prefers_gemm: bool,
    /// The parameters of the implicit GEMM.
    pub gemm: GemmParams,
    /// The parameters of the same on matrix units.
    pub matrix_units: MatrixUnitParams,
    /// The output channels, in fours, of a workgroup of the pointwise kernel. With 0 it never runs.
    pub pointwise_vec4s: Option<usize>,
    /// The outputs in a strip of the depthwise kernel.
    pub depthwise_rows: Option<usize>,
    /// The rows of a register tile. With them, that kernel runs wherever it can.
    pub tile_rows: Option<usize>,
    /// Whether Winograd's method runs where it applies, whatever the call asked for.
    pub uses_winograd: Option<bool>,
    /// The layout of Winograd's kernel.
    pub winograd_layout: Option<WinogradLayout>,
}

pub fn candidates(device: &Profile, conv: &Geometry) -> Vec<ConvParams> {
    let default = ConvParams::default();
    let mut candidates = Vec::new();
    for gemm in implicit_gemm::as_gemm(conv).candidates(device) {
        candidates.push(ConvParams {
            prefers_gemm: true,
            gemm,
            ..default
        });
    }
    for vec4s in [1, 2, 4, 6] {
        candidates.push(ConvParams {
            pointwise_vec4s: Some(vec4s),
            ..default
        });
    }
    for rows in [1, 2, 4, 7, 14] {
        candidates.push(ConvParams {
            depthwise_rows: Some(rows),
            ..default
        });
    }
    if conv.out_channels <= 2 * MOST_TILED_FILTERS {
        candidates.extend(TILE_ROWS.map(|rows| ConvParams {
            tile_rows: Some(rows),
            ..default
        }));
    }
    candidates
}

pub fn plan(device: &Profile, params: &ConvParams, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    let suits_gemm = conv.out_channels >= LEAST_GEMM_FILTERS;
    if conv.in_channels == 0 || conv.in_size.contains(&0) {
        epilogue.plan_no_terms(conv.outputs())
    } else if suits_gemm && params.prefers_gemm {
        implicit_gemm::plan(device, &params.gemm, conv, epilogue)
    } else if let Some(vec4s) = pointwise_vec4s(device, params, conv) {
        pointwise(conv, epilogue, vec4s)
    } else if let Some(tile) = register_tile(device, params, conv) {
        tile.plan(conv, epilogue)
    } else if suits_gemm {
        implicit_gemm::plan(device, &params.gemm, conv, epilogue)
    } else if suits_depthwise(conv) {
        depthwise(device, params, conv, epilogue)
    } else {
        direct(device, conv, epilogue)
    }
}

/// Returns `None` unless register tiles are the fastest kernel for the shape.
fn register_tile(device: &Profile, params: &ConvParams, conv: &Geometry) -> Option<RegisterTile> {
    /// A GEMM shares out fewer outputs than this, for each core, better.
    const LEAST_OUTPUTS: usize = 4_096;
    /// With no more taps, the time goes into moving pixels whatever the kernel.
    const MOST_STRIP_TAPS: usize = 9;
    let is_fastest = if conv.out_channels >= LEAST_GEMM_FILTERS {
        conv.out_channels <= MOST_TILED_FILTERS
            && conv.kernel != [1, 1]
            && conv.outputs() >= LEAST_OUTPUTS * device.cores()
    } else if suits_depthwise(conv) {
        params.depthwise_rows.is_none()
            && register_tiles::columns_of(conv) > 1
            && conv.out_channels * conv.taps() > MOST_STRIP_TAPS
    } else {
        true
    };
    if is_fastest || params.tile_rows.is_some() {
        RegisterTile::choose(device, conv, params.tile_rows)
    } else {
        None
    }
}

fn attach_operands(conv: &Geometry, step: Step) -> Step {
    conv.attach(step).bind("weights", Slot::Input(1))
}

const POINTWISE_THREADS: usize = 64;

/// Returns the workgroups that it takes to give each invocation four pixels.
fn pointwise_pixel_workgroups(conv: &Geometry) -> usize {
    (conv.images * conv.out_pixels().div_ceil(4)).div_ceil(POINTWISE_THREADS)
}

/// Returns the output channels, in fours, of a workgroup of the pointwise kernel. It returns `None`
/// unless there are few channels, in or out, and enough pixels to fill the device.
fn pointwise_vec4s(device: &Profile, params: &ConvParams, conv: &Geometry) -> Option<usize> {
    if !conv.is_pointwise() || conv.groups > 1 || conv.out_pixels() < 4 || conv.in_channels > 256 {
        return None;
    }
    if let Some(vec4s) = params.pointwise_vec4s {
        return (vec4s > 0).then_some(vec4s);
    }
    if conv.in_channels > 64 && conv.out_channels > 24 {
        return None;
    }
    [6, 4, 2].into_iter().find(|&vec4s| {
        let channels = 4 * vec4s;
        let fits_registers = 4 * channels <= device.max_sums();
        let wastes_little =
            8 * conv.out_channels >= 7 * conv.out_channels.next_multiple_of(channels);
        let workgroups = pointwise_pixel_workgroups(conv) * conv.out_channels.div_ceil(channels);
        let fills_device = 2 * workgroups >= vec4s.min(3) * device.busy_workgroups();
        fits_registers && (wastes_little || vec4s == 2) && fills_device
    })
}

fn pointwise(conv: &Geometry, epilogue: &Epilogue, vec4s: usize) -> Plan {
    const STAGE_CHANNELS: usize = 8;
    let channels = 4 * vec4s;
    let is_whole = conv.in_channels.is_multiple_of(STAGE_CHANNELS)
        && conv.out_channels.is_multiple_of(channels);
    let grid = Grid::Workgroups([
        conv.out_channels.div_ceil(channels),
        pointwise_pixel_workgroups(conv),
        1,
    ]);
    let step = shaders::step("conv/pointwise.wgsl", grid)
        .constant("THREADS", POINTWISE_THREADS)
        .constant("CHANNEL_VEC4S", vec4s)
        .constant("STAGE_CHANNELS", STAGE_CHANNELS)
        .flag("IS_WHOLE", is_whole)
        .size("images", conv.images)
        .size("in_channels", conv.in_channels)
        .size("out_channels", conv.out_channels)
        .size("pixels", conv.out_pixels())
        .bind("input", Slot::Input(0))
        .bind("weights", Slot::Input(1));
    epilogue.plan(step, vector_width(&[conv.out_pixels()]), 1, conv.outputs())
}

/// Tells whether a group has one input channel, and a column of a strip's pixels fits in registers.
fn suits_depthwise(conv: &Geometry) -> bool {
    let Sliding {
        stride, dilation, ..
    } = conv.sliding;
    let is_small = conv.kernel[0] <= 7 && conv.kernel[1] <= 7;
    conv.in_channels == 1 && is_small && stride[0] <= 2 && dilation[0] <= 2
}

fn depthwise(device: &Profile, params: &ConvParams, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    const THREADS: usize = 128;
    let Sliding {
        stride, dilation, ..
    } = conv.sliding;
    let height = conv.out_size[0];
    let strips = |rows: usize| conv.outputs() / height * height.div_ceil(rows);
    let suits = |&rows: &usize| {
        let wastes_little = 8 * height >= 7 * height.next_multiple_of(rows);
        let fills_device = strips(rows) >= device.busy_workgroups() * THREADS * rows / 4;
        // With a stride, a long strip shares few loads and holds many.
        stride[0] == 1 && wastes_little && fills_device
    };
    // Image networks halve 224 down to 7.
    let by_rule = [14, 4].into_iter().find(suits).unwrap_or(2);
    let rows = params.depthwise_rows.unwrap_or(by_rule);
    let step = shaders::step("conv/depthwise.wgsl", Grid::line_of(strips(rows)))
        .constant("THREADS", THREADS)
        .constant("KERNEL_HEIGHT", conv.kernel[0])
        .constant("KERNEL_WIDTH", conv.kernel[1])
        .constant("STRIDE_Y", stride[0])
        .constant("DILATION_Y", dilation[0])
        .constant("ROWS", rows);
    epilogue.plan(attach_operands(conv, step), 1, 1, conv.outputs())
}

fn direct(device: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    const THREADS: usize = 128;
    const LEAST_SPLIT_TAPS: usize = 256;
    let [kernel_height, kernel_width] = conv.kernel;
    let workgroups = conv.outputs().div_ceil(THREADS);
    // A line is a row of the kernel in one channel. The loop over lines counts twice, even if it
    // has one trip.
    let lines = conv.in_channels * kernel_height;
    let split_width = kernel_width.min(most_trips(device, 1));
    let line_parts = kernel_width.div_ceil(split_width);
    let bounds = SplitBounds {
        wanted_parts: device.busy_workgroups() / workgroups,
        unit: 1,
        shortest: LEAST_SPLIT_TAPS.div_ceil(kernel_width),
        longest: most_trips(device, of_loop(split_width, 0)),
    };
    let split_lines = bounds.part_length(lines);
    let splits = lines.div_ceil(split_lines);
    let step = shaders::step(
        "conv/direct.wgsl",
        Grid::Workgroups([workgroups, splits, line_parts]),
    )
    .constant("THREADS", THREADS)
    .flag("CUTS_LINES", line_parts > 1)
    .size("kernel_height", kernel_height)
    .size("kernel_width", kernel_width)
    .size("split_lines", split_lines)
    .size("split_width", split_width)
    .size("line_parts", line_parts);
    epilogue.plan(
        attach_operands(conv, step),
        1,
        splits * line_parts,
        conv.outputs(),
    )
}
