// This kernel computes a 1x1 convolution over few channels, where the time goes into moving pixels.
// They go straight from memory to registers, four to an invocation. Only the weights pass through
// workgroup memory, one stage of input channels at a time.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import shared/outer_product.wgsl
// @import reduce/epilogue.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant CHANNEL_VEC4S: u32. The output channels of a workgroup, in fours.
// @constant STAGE_CHANNELS: u32. The input channels of a stage.
// @constant IS_WHOLE: bool. Whether the channels make up whole workgroups and whole stages.

struct Shape {
    images: u32,
    in_channels: u32,
    out_channels: u32,
    // The pixels of one plane, which is one channel of one image.
    pixels: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<Vector>;
@group(0) @binding(3) var<storage> weights: array<f32>;

var<workgroup> weight_tile: array<array<vec4f, CHANNEL_VEC4S>, STAGE_CHANNELS>;
const_assert CHANNEL_VEC4S * STAGE_CHANNELS <= THREADS;

// Returns the weights of input channel `k` for four output channels. An output channel past the
// last repeats it, and its sums are never stored.
fn weight_vec4(first_channel: u32, k: u32) -> vec4f {
    let channels = min(first_channel + vec4u(0u, 1u, 2u, 3u), vec4u(shape.out_channels - 1u));
    let index = channels * shape.in_channels + k;
    if IS_WHOLE || k < shape.in_channels {
        return vec4f(weights[index.x], weights[index.y], weights[index.z], weights[index.w]);
    }
    return vec4f();
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    // Channels vary fastest, so that the workgroups that read the same pixels run together.
    let workgroup = origin + workgroup_id;
    let first_channel = 4u * CHANNEL_VEC4S * workgroup.x;
    let plane_vec4s = (shape.pixels + 3u) / 4u;
    let image = (workgroup.y * THREADS + local_index) / plane_vec4s;
    let first_vector = (workgroup.y * THREADS + local_index) % plane_vec4s * (4u / VECTOR_WIDTH);
    let plane_vectors = shape.pixels / VECTOR_WIDTH;
    let first_plane = min(image, shape.images - 1u) * shape.in_channels;

    var sums: array<mat4x4f, CHANNEL_VEC4S>;
    for (var start = 0u; start < shape.in_channels; start += STAGE_CHANNELS) {
        var pixels: array<vec4f, STAGE_CHANNELS>;
        for (var k = 0u; k < STAGE_CHANNELS; k++) {
            for (var i = 0u; i < 4u; i += VECTOR_WIDTH) {
                if IS_WHOLE || start + k < shape.in_channels {
                    let values = pixels[k];
                    let plane_start = (first_plane + start + k) * plane_vectors;
                    let index = plane_start + min(first_vector + i, plane_vectors - 1u);
                    pixels[k] = with_vector(values, i, input[index]);
                }
            }
        }
        if local_index < CHANNEL_VEC4S * STAGE_CHANNELS {
            weight_tile[local_index % STAGE_CHANNELS][local_index / STAGE_CHANNELS] = weight_vec4(
                first_channel + 4u * (local_index / STAGE_CHANNELS),
                start + local_index % STAGE_CHANNELS,
            );
        }
        workgroupBarrier();
        for (var k = 0u; k < STAGE_CHANNELS; k++) {
            for (var block = 0u; block < CHANNEL_VEC4S; block++) {
                sums[block] = add_outer_product(sums[block], weight_tile[k][block], pixels[k]);
            }
        }
        workgroupBarrier();
    }

    for (var i = 0u; i < 4u; i += VECTOR_WIDTH) {
        if (image < shape.images) & (first_vector + i < plane_vectors) {
            for (var block = 0u; block < CHANNEL_VEC4S; block++) {
                for (var block_row = 0u; block_row < 4u; block_row++) {
                    let channel = first_channel + 4u * block + block_row;
                    if IS_WHOLE || channel < shape.out_channels {
                        let plane = image * shape.out_channels + channel;
                        let index = plane * plane_vectors + first_vector + i;
                        emit(index, vector_of(sums[block][block_row], i), channel);
                    }
                }
            }
        }
    }
}
