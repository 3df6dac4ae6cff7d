// How split_halves.wgsl lays out two operands for half_product.wgsl. A line is a row of the left one or
// a column of the right one, which start at `right_start`. Both are padded with zeros to whole blocks.
//
// Each line is scaled by a power of two. Each of its values is then `high + low / LOW_SCALE`, two f16.
// For each step of SIDE along the depth, a line has PIECES pieces of eight: the high ones, then the low.
//
// @constant SIDE: u32
// @constant BAND: u32

struct Lines { rows: u32, columns: u32, depth: u32, right_start: u32, count: u32, steps: u32 }

@group(0) @binding(8) var<uniform> lines: Lines;

const LOW_SCALE = 2048.0;
const PIECES = SIDE / 4u;
// The lines of a band share a flag, and their pieces lie side by side.

fn power_of_two(exponent: i32) -> f32 {
    return bitcast<f32>(u32(exponent + 127) << 23u);
}
