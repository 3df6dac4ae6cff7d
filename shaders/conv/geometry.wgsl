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

// In coordinates that count the padding. Before the first row or column, they wrap to beyond the last.
fn is_inside(y: u32, x: u32) -> bool {
    return (y - conv.padding_y < conv.in_height) & (x - conv.padding_x < conv.in_width);
}

// With no branch around them, loads overlap.
fn padded_pixel(plane: u32, y: u32, x: u32) -> f32 {
    let at = (plane * conv.in_height + (y - conv.padding_y)) * conv.in_width + (x - conv.padding_x);
    return select(0.0, input[select(0u, at, is_inside(y, x))], is_inside(y, x));
}
