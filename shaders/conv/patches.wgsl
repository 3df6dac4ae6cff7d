// This file turns a GEMM into a convolution, with one matrix for each group. The left operand is
// the group's weights. Each column of the right one is the patch under one output pixel of the
// batch, and is gathered as it is loaded. gemm/left_matrix.wgsl explains the terms. The alternative
// is gemm/right_matrix.wgsl.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import window/geometry.wgsl
// @import gemm/left_matrix.wgsl
// @constant KERNEL_HEIGHT: u32. The rows of the kernel.
// @constant KERNEL_WIDTH: u32. The columns of the kernel.
// @constant IS_POINTWISE: bool. Whether each patch is the one pixel at its output's position.
// @constant RIGHT_ALONG_K: bool. Whether neighbouring invocations gather neighbouring taps.

// This is a second view of `input`, for the pointwise case.
@group(0) @binding(7) var<storage> input_vectors: array<Vector>;

const RIGHT_IN_RUNS = false;

// The top left corners of four patches. In the padding, they wrap to beyond the last row or column.
struct Place {
    index: vec4u,
    y: vec4u,
    x: vec4u,
}

fn right_place(group: u32, columns: vec4u) -> Place {
    let plane_vectors = geometry.out_height * geometry.out_width / VECTOR_WIDTH;
    if IS_POINTWISE {
        let vector = min(columns / VECTOR_WIDTH, vec4u(gemm.columns / VECTOR_WIDTH - 1u));
        let plane = (vector / plane_vectors * geometry.groups + group) * geometry.in_channels;
        return Place(plane * plane_vectors + vector % plane_vectors, vec4u(), vec4u());
    }
    let column = min(columns, vec4u(gemm.columns - 1u));
    // This counts the output rows of the whole batch.
    let out_row = column / geometry.out_width;
    let plane = (out_row / geometry.out_height * geometry.groups + group) * geometry.in_channels;
    let y = out_row % geometry.out_height * geometry.stride_y - geometry.padding_y;
    let x = column % geometry.out_width * geometry.stride_x - geometry.padding_x;
    return Place((plane * geometry.in_height + y) * geometry.in_width + x, y, x);
}

fn pixel_or_zero(index: u32, is_inside: bool) -> f32 {
    var value = 0.0;
    if is_inside {
        value = input[index];
    }
    return value;
}

fn right_vec4(place: Place, k: u32) -> vec4f {
    if IS_POINTWISE {
        var values = vec4f();
        for (var i = 0u; i < 4u; i += VECTOR_WIDTH) {
            let first = place.index[i];
            let plane_vectors = geometry.out_height * geometry.out_width / VECTOR_WIDTH;
            values = with_vector(values, i, input_vectors[first + k * plane_vectors]);
        }
        return values;
    }
    // A line is a row of the kernel in one channel.
    let line = k / KERNEL_WIDTH;
    let down = line % KERNEL_HEIGHT * geometry.dilation_y;
    let across = k % KERNEL_WIDTH * geometry.dilation_x;
    let offset = (line / KERNEL_HEIGHT * geometry.in_height + down) * geometry.in_width + across;
    let index = place.index + offset;
    let is_row_inside = place.y + down < vec4u(geometry.in_height);
    let is_column_inside = place.x + across < vec4u(geometry.in_width);
    let is_inside = is_row_inside & is_column_inside;
    return vec4f(
        pixel_or_zero(index.x, is_inside.x),
        pixel_or_zero(index.y, is_inside.y),
        pixel_or_zero(index.z, is_inside.z),
        pixel_or_zero(index.w, is_inside.w),
    );
}

fn target_of(group: u32, column: u32) -> Target {
    let plane_vectors = geometry.out_height * geometry.out_width / VECTOR_WIDTH;
    let vector = column / VECTOR_WIDTH;
    let plane = (vector / plane_vectors * geometry.groups + group) * geometry.out_channels;
    let index = plane * plane_vectors + vector % plane_vectors;
    return Target(index, group * geometry.out_channels, plane_vectors, 1u);
}
