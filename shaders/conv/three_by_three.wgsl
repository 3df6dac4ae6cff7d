// A 3x3 convolution with a stride and a padding of 1, on rows that divide by four. An invocation takes
// four pixels of a row, so that six loads serve three taps of all the channels of its workgroup.
// Constants: THREADS, QUADS (the output channels of a workgroup, in fours), DEPTH.

struct Shape { images: u32, in_channels: u32, out_channels: u32, height: u32, row_quads: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<f32>;
@group(0) @binding(3) var<storage> input_quads: array<vec4f>;
@group(0) @binding(4) var<storage> weights: array<f32>;

const TAPS = 9u * DEPTH;

var<workgroup> weight_tile: array<array<vec4f, QUADS>, TAPS>;

// The four pixels as each of the three taps of a row sees them. `y` counts the padding.
fn shifted(plane: u32, y: u32, x: u32) -> array<vec4f, 3> {
    let is_inside = (y > 0u) & (y <= shape.height);
    let has_left = x > 0u;
    let has_right = x + 1u < shape.row_quads;
    let at = (plane * shape.height + clamp(y, 1u, shape.height) - 1u) * shape.row_quads + x;
    let middle = select(vec4f(), input_quads[at], is_inside);
    let left = select(0.0, input[4u * at - u32(has_left)], is_inside & has_left);
    let right = select(0.0, input[4u * at + 3u + u32(has_right)], is_inside & has_right);
    return array(vec4f(left, middle.xyz), middle, vec4f(middle.yzw, right));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let group = origin + workgroup;
    let first_channel = 4u * QUADS * group.x;
    let number = group.y * THREADS + me;
    let x = number % shape.row_quads;
    let y = number / shape.row_quads % shape.height;
    let image = number / shape.row_quads / shape.height;
    let first_plane = min(image, shape.images - 1u) * shape.in_channels;

    var sums: array<mat4x4f, QUADS>;
    for (var start = 0u; start < shape.in_channels; start += DEPTH) {
        workgroupBarrier();
        for (var at = me; at < QUADS * TAPS; at += THREADS) {
            // Past the last channel or tap, the last is repeated, and never used.
            let channels = min(first_channel + 4u * (at / TAPS) + vec4u(0u, 1u, 2u, 3u), vec4u(shape.out_channels - 1u));
            let source = channels * 9u * shape.in_channels + min(9u * start + at % TAPS, 9u * shape.in_channels - 1u);
            weight_tile[at % TAPS][at / TAPS] = vec4f(weights[source.x], weights[source.y], weights[source.z], weights[source.w]);
        }
        workgroupBarrier();
        for (var k = 0u; k < min(DEPTH, shape.in_channels - start); k++) {
            for (var ky = 0u; ky < 3u; ky++) {
                let pixels = shifted(first_plane + start + k, y + ky, x);
                for (var kx = 0u; kx < 3u; kx++) {
                    for (var quad = 0u; quad < QUADS; quad++) {
                        sums[quad] = plus_outer(sums[quad], weight_tile[9u * k + 3u * ky + kx][quad], pixels[kx]);
                    }
                }
            }
        }
    }

    for (var quad = 0u; quad < QUADS; quad++) {
        for (var r = 0u; r < 4u; r++) {
            let channel = first_channel + 4u * quad + r;
            if image < shape.images && channel < shape.out_channels {
                emit(((image * shape.out_channels + channel) * shape.height + y) * shape.row_quads + x, sums[quad][r], channel);
            }
        }
    }
}
