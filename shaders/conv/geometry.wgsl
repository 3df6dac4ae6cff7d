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
    if y >= conv.padding_y && y < conv.padding_y + conv.in_height && x >= conv.padding_x && x < conv.padding_x + conv.in_width {
        return input[(plane * conv.in_height + (y - conv.padding_y)) * conv.in_width + (x - conv.padding_x)];
    }
    return 0.0;
}
