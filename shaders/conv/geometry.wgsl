// The sizes of a convolution. Channels are counted within one group.
struct Geometry {
    images: u32,
    groups: u32,
    in_channels: u32,
    out_channels: u32,
    in_height: u32,
    in_width: u32,
    out_height: u32,
    out_width: u32,
    stride_y: u32,
    stride_x: u32,
    padding_y: u32,
    padding_x: u32,
    dilation_y: u32,
    dilation_x: u32,
}

@group(0) @binding(2) var<uniform> conv: Geometry;
@group(0) @binding(3) var<storage> input: array<f32>;
@group(0) @binding(4) var<storage> weights: array<f32>;

// A pixel of an input plane, in coordinates that count the padding.
fn padded_pixel(plane: u32, y: u32, x: u32) -> f32 {
    // Before the first row or column, these wrap to beyond the last.
    let row = y - conv.padding_y;
    let column = x - conv.padding_x;
    let is_inside = (row < conv.in_height) & (column < conv.in_width);
    // With no branch around them, loads overlap.
    return select(0.0, input[select(0u, (plane * conv.in_height + row) * conv.in_width + column, is_inside)], is_inside);
}
