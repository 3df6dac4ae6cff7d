// The operands of tile_product.wgsl for a convolution: a group's weights on the left, and on the
// right the patch under each output pixel of the batch, gathered as it is loaded.
// Constants: KERNEL_HEIGHT, KERNEL_WIDTH.

fn left_quad(group: u32, row: u32, k: u32) -> vec4f {
    var quad = vec4f();
    for (var i = 0u; i < 4u; i++) {
        if row + i < product.rows {
            quad[i] = weights[(group * product.rows + row + i) * product.depth + k];
        }
    }
    return quad;
}

// The first plane and the corner of four patches.
struct Place { plane: vec4u, y: vec4u, x: vec4u }

fn place_of(group: u32, column: u32) -> Place {
    // A column past the end repeats the last one, and is never stored.
    let pixel = min(column + vec4u(0u, 1u, 2u, 3u), vec4u(product.columns - 1u));
    let line = pixel / conv.out_width;
    let plane = (line / conv.out_height * conv.groups + group) * conv.in_channels;
    return Place(plane, line % conv.out_height * conv.stride_y, pixel % conv.out_width * conv.stride_x);
}

fn right_quad(place: Place, k: u32) -> vec4f {
    let line = k / KERNEL_WIDTH;
    let plane = place.plane + line / KERNEL_HEIGHT;
    let y = place.y + line % KERNEL_HEIGHT * conv.dilation_y;
    let x = place.x + k % KERNEL_WIDTH * conv.dilation_x;
    var quad = vec4f();
    for (var i = 0u; i < 4u; i++) {
        quad[i] = padded_pixel(plane[i], y[i], x[i]);
    }
    return quad;
}

fn emit_quad(start: u32, group: u32, row: u32, column: u32, sums: vec4f) {
    let plane_chunks = conv.out_height * conv.out_width / WIDTH;
    let channel = group * conv.out_channels + row;
    for (var i = 0u; i < 4u; i += WIDTH) {
        if column + i < product.columns {
            let chunk = (column + i) / WIDTH;
            let plane = chunk / plane_chunks * conv.groups * conv.out_channels + channel;
            emit(start + plane * plane_chunks + chunk % plane_chunks, chunk_of(sums, i), channel);
        }
    }
}
