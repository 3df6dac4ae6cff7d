// The greatest or the mean of each window. Padding takes no part in either.
// Constants: IS_MAX, and BLOCK: the side of a square of pixels whose loads overlap. It divides the window's.

struct Shape { outputs: u32, window_height: u32, window_width: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(5) var<storage, read_write> output: array<f32>;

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
    let plane = at / conv.out_width / conv.out_height;
    let top = at / conv.out_width % conv.out_height * conv.stride_y;
    let left = at % conv.out_width * conv.stride_x;
    var result = 0.0;
    var count = 0u;
    for (var first_y = 0u; first_y < shape.window_height; first_y += BLOCK) {
        for (var first_x = 0u; first_x < shape.window_width; first_x += BLOCK) {
            for (var i = 0u; i < BLOCK * BLOCK; i++) {
                let y = first_y + i / BLOCK;
                let x = first_x + i % BLOCK;
                let counts = (top + y - conv.padding_y < conv.in_height) & (left + x - conv.padding_x < conv.in_width);
                let value = padded_pixel(plane, top + y, left + x);
                let wins = (count == 0u) | is_nan(value) | (!is_nan(result) & (value > result));
                result = select(result, select(result + value, value, IS_MAX), counts & (wins | !IS_MAX));
                count += u32(counts);
            }
        }
    }
    output[at] = select(result / f32(count), result, IS_MAX);
}
