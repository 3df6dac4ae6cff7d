// The greatest or the mean of each window. Padding takes no part in either.
// Constants: IS_MAX, IS_FIRST_PASS, IS_LAST_PASS, and BLOCK: the side of a square of pixels whose loads
// overlap. It divides the window's.
//
// @import shared/grid.wgsl
// @import conv/geometry.wgsl
// @constant IS_MAX: bool
// @constant IS_FIRST_PASS: bool
// @constant IS_LAST_PASS: bool
// @constant BLOCK: u32

struct Shape {
    outputs: u32,
    window_height: u32,
    window_width: u32,
    // The result of no pixels. For a maximum it is minus infinity, which WGSL cannot write.
    identity: f32,
    // A pass takes these rows and columns of each window, counted in blocks.
    first_row: u32,
    end_row: u32,
    first_column: u32,
    end_column: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(5) var<storage, read_write> output: array<f32>;

const THREADS = 128u;

// The place of a float in the order of all, with every NaN on top. Under fast math, a compiler may take
// floats to be finite, so the maximum is found among integers.
fn rank(bits: u32) -> u32 {
    let ordered = select(bits | 0x80000000u, ~bits, bits >= 0x80000000u);
    return select(ordered, 0xffffffffu, bits > 0xff800000u);
}

fn greater(a: f32, b: f32) -> f32 {
    let a_bits = bitcast<u32>(a);
    let b_bits = bitcast<u32>(b);
    return bitcast<f32>(select(a_bits, b_bits, rank(b_bits) > rank(a_bits)));
}

// How many of `count` rows or columns from `first` on lie within the image. `first` counts the padding.
fn inside(first: u32, count: u32, padding: u32, size: u32) -> u32 {
    return min(max(first + count, padding), padding + size) - min(max(first, padding), padding + size);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let at = (origin.x + workgroup.x) * THREADS + me;
    if at >= shape.outputs {
        return;
    }
    let plane = at / conv.out_width / conv.out_height;
    let top = at / conv.out_width % conv.out_height * conv.stride_y;
    let left = at % conv.out_width * conv.stride_x;
    var result = shape.identity;
    if !IS_FIRST_PASS {
        result = output[at];
    }
    for (var first_y = shape.first_row * BLOCK; first_y < shape.end_row * BLOCK; first_y += BLOCK) {
        for (var first_x = shape.first_column * BLOCK; first_x < shape.end_column * BLOCK; first_x += BLOCK) {
            for (var i = 0u; i < BLOCK * BLOCK; i++) {
                let y = first_y + i / BLOCK;
                let x = first_x + i % BLOCK;
                let counts = (top + y - conv.padding_y < conv.in_height) & (left + x - conv.padding_x < conv.in_width);
                let value = padded_pixel(plane, top + y, left + x);
                result = select(result, select(result + value, greater(result, value), IS_MAX), counts);
            }
        }
    }
    if !IS_MAX && IS_LAST_PASS {
        let rows = inside(top, shape.window_height, conv.padding_y, conv.in_height);
        let columns = inside(left, shape.window_width, conv.padding_x, conv.in_width);
        result /= f32(rows * columns);
    }
    output[at] = result;
}
