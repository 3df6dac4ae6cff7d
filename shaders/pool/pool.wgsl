// The greatest or the mean of each window. Padding takes no part in either.
// Constants: IS_MAX.

struct Shape {
    outputs: u32,
    in_height: u32,
    in_width: u32,
    out_height: u32,
    out_width: u32,
    window_height: u32,
    window_width: u32,
    stride_y: u32,
    stride_x: u32,
    padding_y: u32,
    padding_x: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<f32>;

const THREADS = 128u;

// By its bits, since a compiler may take `x != x` to be false.
fn is_nan(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let at = (origin.x + workgroup.x) * THREADS + me;
    if at >= shape.outputs {
        return;
    }
    let plane = at / shape.out_width / shape.out_height;
    let top = at / shape.out_width % shape.out_height * shape.stride_y;
    let left = at % shape.out_width * shape.stride_x;
    var result = 0.0;
    var count = 0u;
    for (var y = top; y < top + shape.window_height; y++) {
        for (var x = left; x < left + shape.window_width; x++) {
            if y < shape.padding_y || y >= shape.padding_y + shape.in_height || x < shape.padding_x || x >= shape.padding_x + shape.in_width {
                continue;
            }
            let value = input[(plane * shape.in_height + (y - shape.padding_y)) * shape.in_width + (x - shape.padding_x)];
            if !IS_MAX {
                result += value;
            } else if count == 0u || is_nan(value) || (!is_nan(result) && value > result) {
                result = value;
            }
            count++;
        }
    }
    output[at] = select(result / f32(count), result, IS_MAX);
}
