// This file has the sizes and the input of a window that slides over [images, channels, height,
// width], as in a convolution or a pooling. A plane is one channel of one image.

struct Geometry {
    images: u32,
    groups: u32,
    // The channels of one group.
    in_channels: u32,
    out_channels: u32,
    // The size of an input plane, without the padding.
    in_height: u32,
    in_width: u32,
    // The size of an output plane.
    out_height: u32,
    out_width: u32,
    // The step between the windows of neighbouring outputs.
    stride_y: u32,
    stride_x: u32,
    // The rows above the image and the columns to its left that the windows hang over.
    padding_y: u32,
    padding_x: u32,
    // The step between the pixels of one window.
    dilation_y: u32,
    dilation_x: u32,
}

@group(0) @binding(2) var<uniform> geometry: Geometry;
@group(0) @binding(3) var<storage> input: array<f32>;
@group(0) @binding(4) var<storage> weights: array<f32>;

// Returns a pixel of an input plane, or 0 in the padding. `y` and `x` count the padding.
fn padded_pixel(plane: u32, y: u32, x: u32) -> f32 {
    // Before the first row or column, these wrap to beyond the last.
    let row = y - geometry.padding_y;
    let column = x - geometry.padding_x;
    let is_inside = (row < geometry.in_height) & (column < geometry.in_width);
    let index = (plane * geometry.in_height + row) * geometry.in_width + column;
    // With no branch around them, loads overlap.
    return select(0.0, input[select(0u, index, is_inside)], is_inside);
}
