// This file turns a GEMM on matrix units into a convolution, with one matrix for each group. The
// images are packed with a line for each pixel, and K runs through the taps, and within each
// through the channels. So a piece of a patch is a piece of one pixel. The alternative is
// right_lines.wgsl.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import window/geometry.wgsl
// @import matrix_units/left_lines.wgsl
// @constant KERNEL_WIDTH: u32. The columns of the kernel.
// @constant PIXEL_PIECES: u32. The pieces of one pixel.

@group(0) @binding(6) var<storage> right_pieces: array<vec4u>;

// The top left corner of a patch. In the padding, it wraps to beyond the last row or column.
struct Place {
    pixel: u32,
    y: u32,
    x: u32,
}

// Returns the number of a column's scale. The channels of one group in one image share it.
fn right_scale(group: u32, column: u32) -> u32 {
    let out_row = min(column, gemm.columns - 1u) / geometry.out_width;
    return out_row / geometry.out_height * geometry.groups + group;
}

fn right_place(group: u32, wanted_column: u32) -> Place {
    let column = min(wanted_column, gemm.columns - 1u);
    let out_y = column / geometry.out_width % geometry.out_height;
    let y = out_y * geometry.stride_y - geometry.padding_y;
    let x = column % geometry.out_width * geometry.stride_x - geometry.padding_x;
    let row = right_scale(group, wanted_column) * geometry.in_height + y;
    return Place(row * geometry.in_width + x, y, x);
}

fn right_piece(place: Place, piece: u32) -> vec4u {
    let tap = piece / PIXEL_PIECES;
    let down = tap / KERNEL_WIDTH * geometry.dilation_y;
    let across = tap % KERNEL_WIDTH * geometry.dilation_x;
    let pixel = place.pixel + down * geometry.in_width + across;
    let pixels = geometry.images * geometry.groups * geometry.in_height * geometry.in_width;
    var value = vec4u();
    if (place.y + down < geometry.in_height) & (place.x + across < geometry.in_width) {
        value = right_pieces[piece % PIXEL_PIECES * pixels + pixel];
    }
    return value;
}

fn target_of(group: u32, column: u32) -> Target {
    let plane_vectors = geometry.out_height * geometry.out_width / VECTOR_WIDTH;
    let vector = column / VECTOR_WIDTH;
    let plane = (vector / plane_vectors * geometry.groups + group) * geometry.out_channels;
    let index = plane * plane_vectors + vector % plane_vectors;
    return Target(index, group * geometry.out_channels, plane_vectors, 1u);
}
