// The right operand and the result of a convolution as a product: the patch under each output pixel of
// the batch, gathered as it is loaded. The left one is a group's weights. See product/left_matrix.wgsl.
// Constants: KERNEL_HEIGHT, KERNEL_WIDTH, IS_POINTWISE (each patch is the pixel of its output).
//
// @import conv/geometry.wgsl
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @import product/left_matrix.wgsl
// @constant KERNEL_HEIGHT: u32
// @constant KERNEL_WIDTH: u32
// @constant IS_POINTWISE: bool

@group(0) @binding(7) var<storage> input_chunks: array<Chunk>;

const RIGHT_ALONG_DEPTH = false;

// The corners of four patches. Within the padding, they wrap to beyond the last row or column.
struct Place { at: vec4u, y: vec4u, x: vec4u }

fn right_place(group: u32, columns: vec4u) -> Place {
    let plane_chunks = conv.out_height * conv.out_width / WIDTH;
    if IS_POINTWISE {
        let chunk = min(columns / WIDTH, vec4u(product.columns / WIDTH - 1u));
        let plane = (chunk / plane_chunks * conv.groups + group) * conv.in_channels;
        return Place(plane * plane_chunks + chunk % plane_chunks, vec4u(), vec4u());
    }
    let column = min(columns, vec4u(product.columns - 1u));
    let line = column / conv.out_width;
    let plane = (line / conv.out_height * conv.groups + group) * conv.in_channels;
    let y = line % conv.out_height * conv.stride_y - conv.padding_y;
    let x = column % conv.out_width * conv.stride_x - conv.padding_x;
    return Place((plane * conv.in_height + y) * conv.in_width + x, y, x);
}

fn pixel(at: u32, counts: bool) -> f32 {
    var value = 0.0;
    if counts {
        value = input[at];
    }
    return value;
}

fn right_quad(place: Place, k: u32) -> vec4f {
    if IS_POINTWISE {
        var quad = vec4f();
        for (var i = 0u; i < 4u; i += WIDTH) {
            quad = with_chunk(quad, i, input_chunks[place.at[i] + k * (conv.out_height * conv.out_width / WIDTH)]);
        }
        return quad;
    }
    let line = k / KERNEL_WIDTH;
    let down = line % KERNEL_HEIGHT * conv.dilation_y;
    let across = k % KERNEL_WIDTH * conv.dilation_x;
    let step = (line / KERNEL_HEIGHT * conv.in_height + down) * conv.in_width + across;
    let at = place.at + step;
    let counts = (place.y + down < vec4u(conv.in_height)) & (place.x + across < vec4u(conv.in_width));
    return vec4f(pixel(at.x, counts.x), pixel(at.y, counts.y), pixel(at.z, counts.z), pixel(at.w, counts.w));
}

fn target_of(group: u32, column: u32) -> Target {
    let plane_chunks = conv.out_height * conv.out_width / WIDTH;
    let chunk = column / WIDTH;
    let plane = (chunk / plane_chunks * conv.groups + group) * conv.out_channels;
    return Target(plane * plane_chunks + chunk % plane_chunks, group * conv.out_channels, plane_chunks, 1u);
}
