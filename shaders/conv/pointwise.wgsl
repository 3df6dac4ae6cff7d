// A 1x1 convolution over few channels, where the time goes into moving pixels. They go straight
// from memory to registers, four to an invocation; only the weights pass through workgroup memory.
// Constants: THREADS, QUADS (the output channels of a workgroup, in fours), DEPTH.

struct Shape { images: u32, in_channels: u32, out_channels: u32, pixels: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<Chunk>;
@group(0) @binding(3) var<storage> weights: array<f32>;

var<workgroup> weight_tile: array<array<vec4f, QUADS>, DEPTH>;

fn weight_quad(first_channel: u32, k: u32) -> vec4f {
    var quad = vec4f();
    for (var i = 0u; i < 4u; i++) {
        if first_channel + i < shape.out_channels && k < shape.in_channels {
            quad[i] = weights[(first_channel + i) * shape.in_channels + k];
        }
    }
    return quad;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    // Channels vary fastest, so that the workgroups that read the same pixels run together.
    let group = origin + workgroup;
    let first_channel = 4u * QUADS * group.x;
    let plane_quads = (shape.pixels + 3u) / 4u;
    let image = (group.y * THREADS + me) / plane_quads;
    let pixel = 4u * ((group.y * THREADS + me) % plane_quads);

    var sums: array<mat4x4f, QUADS>;
    for (var start = 0u; start < shape.in_channels; start += DEPTH) {
        var pixels: array<vec4f, DEPTH>;
        for (var k = 0u; k < DEPTH; k++) {
            for (var i = 0u; i < 4u; i += WIDTH) {
                if image < shape.images && start + k < shape.in_channels && pixel + i < shape.pixels {
                    pixels[k] = with_chunk(pixels[k], i, input[((image * shape.in_channels + start + k) * shape.pixels + pixel + i) / WIDTH]);
                }
            }
        }
        for (var at = me; at < QUADS * DEPTH; at += THREADS) {
            weight_tile[at % DEPTH][at / DEPTH] = weight_quad(first_channel + 4u * (at / DEPTH), start + at % DEPTH);
        }
        workgroupBarrier();
        for (var k = 0u; k < DEPTH; k++) {
            for (var quad = 0u; quad < QUADS; quad++) {
                sums[quad] = plus_outer(sums[quad], weight_tile[k][quad], pixels[k]);
            }
        }
        workgroupBarrier();
    }

    for (var quad = 0u; quad < QUADS; quad++) {
        for (var r = 0u; r < 4u; r++) {
            let channel = first_channel + 4u * quad + r;
            for (var i = 0u; i < 4u; i += WIDTH) {
                if image < shape.images && channel < shape.out_channels && pixel + i < shape.pixels {
                    emit(((image * shape.out_channels + channel) * shape.pixels + pixel + i) / WIDTH, chunk_of(sums[quad][r], i), channel);
                }
            }
        }
    }
}
