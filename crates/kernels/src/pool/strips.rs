//! The pooling kernel for small windows, on rows that are whole vectors.

use crate::shaders;
use crate::window::Geometry;
use wgsure_plan::{ElementType, Grid, Plan, Slot};

/// The kernel holds all the pixels of a line of windows in registers.
const MAX_WINDOW_SIDE: usize = 5;
const MAX_STRIDE: usize = 4;
/// No loop of the kernel is longer, and all of them index registers.
const MAX_TRIPS: usize = MAX_STRIDE + MAX_WINDOW_SIDE;

pub fn suits(geometry: &Geometry) -> bool {
    let is_in_vectors = |[_, width]: [usize; 2]| width % 4 == 0;
    let is_within = |sides: [usize; 2], most: usize| sides.iter().all(|&side| side <= most);
    is_in_vectors(geometry.in_size)
        && is_in_vectors(geometry.out_size)
        && is_within(geometry.kernel, MAX_WINDOW_SIDE)
        && is_within(geometry.sliding.stride, MAX_STRIDE)
}

/// Each plane of `geometry` is an image of its own.
pub fn plan(geometry: &Geometry, element: ElementType, is_max: bool) -> Plan {
    let [window_height, window_width] = geometry.kernel;
    let [stride_y, stride_x] = geometry.sliding.stride;
    let [padding_y, padding_x] = geometry.sliding.padding;
    let [in_height, in_width] = geometry.in_size;
    let [out_height, out_width] = geometry.out_size;
    // A taller strip pays only where windows share most of their rows.
    let rows = if stride_y == 1 && window_height > 1 {
        4
    } else {
        1
    };
    let strips_down = out_height.div_ceil(rows);
    let strips = geometry.images * strips_down * (out_width / 4);
    let pixels_file = match element {
        ElementType::F16 => "pool/pixels_f16.wgsl",
        _ => "pool/pixels_f32.wgsl",
    };
    let step = shaders::step("pool/strips.wgsl", Grid::line_of(strips))
        .choose(pixels_file)
        .unrolled(MAX_TRIPS)
        .flag("IS_MAX", is_max)
        .constant("WINDOW_HEIGHT", window_height)
        .constant("WINDOW_WIDTH", window_width)
        .constant("STRIDE_Y", stride_y)
        .constant("STRIDE_X", stride_x)
        .constant("PADDING_X", padding_x)
        .constant("ROWS", rows)
        .size("strips", strips)
        .size("strips_down", strips_down)
        .size("in_height", in_height)
        .size("in_vectors", in_width / 4)
        .size("out_height", out_height)
        .size("out_vectors", out_width / 4)
        .size("padding_y", padding_y)
        .bind("input", Slot::Input(0))
        .bind("output", Slot::Output(0));
    Plan::from(step).taking_f16(&[Slot::Input(0), Slot::Output(0)])
}
