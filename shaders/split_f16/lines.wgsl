// This file says how split.wgsl lays out two operands for multiply.wgsl. A line is a row of the
// left operand or a column of the right one. Both operands are padded with zeros to whole blocks.
//
// Each line is scaled by a power of two. Each of its values is then `high + low / LOW_SCALE`, where
// both parts are f16. For each step of SIDE along K, a line has PIECES pieces of eight f16: first
// the high parts, and then the low ones.
//
// @constant SIDE: u32. The side of a cooperative matrix.
// @constant BAND: u32. The lines that share one flag, and whose pieces lie side by side.

struct Lines {
    // The sizes of the GEMM, without the padding.
    rows: u32,
    columns: u32,
    k: u32,
    // The first line of the right operand.
    right_start: u32,
    // The number of lines, with the padding.
    count: u32,
    // The number of steps along K, with the padding.
    steps: u32,
}

@group(0) @binding(8) var<uniform> lines: Lines;

const LOW_SCALE = 2048.0;
const PIECES = SIDE / 4u;

fn power_of_two(exponent: i32) -> f32 {
    return bitcast<f32>(u32(exponent + 127) << 23u);
}
