// A convolution with one input channel to a group. An invocation takes a strip of ROWS outputs down
// one column, so that it loads each pixel once for all of them, and its neighbours load the next pixels.
// Constants: KERNEL_HEIGHT, KERNEL_WIDTH, STRIDE_Y, DILATION_Y, ROWS.
//
// @import shared/grid.wgsl
// @import conv/geometry.wgsl
// @import shared/epilogue.wgsl
// @constant THREADS: u32
// @constant KERNEL_HEIGHT: u32
// @constant KERNEL_WIDTH: u32
// @constant STRIDE_Y: u32
// @constant DILATION_Y: u32
// @constant ROWS: u32

const SPAN = (ROWS - 1u) * STRIDE_Y + (KERNEL_HEIGHT - 1u) * DILATION_Y + 1u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let number = (origin.x + workgroup.x) * THREADS + me;
    let strips = (conv.out_height + ROWS - 1u) / ROWS;
    let x = number % conv.out_width;
    let first_y = number / conv.out_width % strips * ROWS;
    let plane = number / conv.out_width / strips;
    if plane >= conv.images * conv.groups * conv.out_channels {
        return;
    }
    let channel = plane % (conv.groups * conv.out_channels);

    var sums: array<f32, ROWS>;
    // Before the first row or column, these wrap to beyond the last.
    let top = first_y * STRIDE_Y - conv.padding_y;
    for (var kx = 0u; kx < KERNEL_WIDTH; kx++) {
        let source_x = x * conv.stride_x + kx * conv.dilation_x - conv.padding_x;
        let start = (plane / conv.out_channels * conv.in_height + top) * conv.in_width + source_x;
        var column: array<f32, SPAN>;
        for (var i = 0u; i < SPAN; i++) {
            if (top + i < conv.in_height) & (source_x < conv.in_width) {
                column[i] = input[start + i * conv.in_width];
            }
        }
        for (var ky = 0u; ky < KERNEL_HEIGHT; ky++) {
            let weight = weights[(channel * KERNEL_HEIGHT + ky) * KERNEL_WIDTH + kx];
            for (var row = 0u; row < ROWS; row++) {
                sums[row] += weight * column[row * STRIDE_Y + ky * DILATION_Y];
            }
        }
    }
    for (var row = 0u; row < ROWS; row++) {
        if first_y + row < conv.out_height {
            emit((plane * conv.out_height + first_y + row) * conv.out_width + x, sums[row], channel);
        }
    }
}
