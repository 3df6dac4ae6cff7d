// A 1x1 convolution over few channels, where the time goes into moving pixels. They go straight
// from memory to registers, four to an invocation; only the weights pass through workgroup memory.
// Constants: THREADS, QUADS (the output channels of a workgroup, in fours), DEPTH, IS_WHOLE (those divide
// the channels, out and in).
//
// @import shared/grid.wgsl
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @import shared/outer.wgsl
// @import shared/epilogue.wgsl
// @constant THREADS: u32
// @constant QUADS: u32
// @constant DEPTH: u32
// @constant IS_WHOLE: bool

struct Shape { images: u32, in_channels: u32, out_channels: u32, pixels: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<Chunk>;
@group(0) @binding(3) var<storage> weights: array<f32>;

var<workgroup> weight_tile: array<array<vec4f, QUADS>, DEPTH>;
const_assert QUADS * DEPTH <= THREADS;

// A channel past the last repeats it, and is never stored.
fn weight_quad(first_channel: u32, k: u32) -> vec4f {
    let at = min(first_channel + vec4u(0u, 1u, 2u, 3u), vec4u(shape.out_channels - 1u)) * shape.in_channels + k;
    if IS_WHOLE || k < shape.in_channels {
        return vec4f(weights[at.x], weights[at.y], weights[at.z], weights[at.w]);
    }
    return vec4f();
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    // Channels vary fastest, so that the workgroups that read the same pixels run together.
    let group = origin + workgroup;
    let first_channel = 4u * QUADS * group.x;
    let plane_quads = (shape.pixels + 3u) / 4u;
    let image = (group.y * THREADS + me) / plane_quads;
    let chunk = (group.y * THREADS + me) % plane_quads * (4u / WIDTH);
    let plane_chunks = shape.pixels / WIDTH;
    let first_plane = min(image, shape.images - 1u) * shape.in_channels;

    var sums: array<mat4x4f, QUADS>;
    for (var start = 0u; start < shape.in_channels; start += DEPTH) {
        var pixels: array<vec4f, DEPTH>;
        for (var k = 0u; k < DEPTH; k++) {
            for (var i = 0u; i < 4u; i += WIDTH) {
                if IS_WHOLE || start + k < shape.in_channels {
                    pixels[k] = with_chunk(pixels[k], i, input[(first_plane + start + k) * plane_chunks + min(chunk + i, plane_chunks - 1u)]);
                }
            }
        }
        if me < QUADS * DEPTH {
            weight_tile[me % DEPTH][me / DEPTH] = weight_quad(first_channel + 4u * (me / DEPTH), start + me % DEPTH);
        }
        workgroupBarrier();
        for (var k = 0u; k < DEPTH; k++) {
            for (var quad = 0u; quad < QUADS; quad++) {
                sums[quad] = plus_outer(sums[quad], weight_tile[k][quad], pixels[k]);
            }
        }
        workgroupBarrier();
    }

    for (var i = 0u; i < 4u; i += WIDTH) {
        if (image < shape.images) & (chunk + i < plane_chunks) {
            for (var quad = 0u; quad < QUADS; quad++) {
                for (var r = 0u; r < 4u; r++) {
                    let channel = first_channel + 4u * quad + r;
                    if IS_WHOLE || channel < shape.out_channels {
                        emit((image * shape.out_channels + channel) * plane_chunks + chunk + i, chunk_of(sums[quad][r], i), channel);
                    }
                }
            }
        }
    }
}
