// This kernel computes a convolution with one input channel to a group. An invocation takes a strip
// of outputs down one column. So it loads each pixel once for all of them, and its neighbours load
// the next pixels.
//
// @import shared/grid.wgsl
// @import window/geometry.wgsl
// @import reduce/epilogue.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant KERNEL_HEIGHT: u32. The rows of the kernel.
// @constant KERNEL_WIDTH: u32. The columns of the kernel.
// @constant STRIDE_Y: u32. The stride down the image.
// @constant DILATION_Y: u32. The dilation down the image.
// @constant ROWS: u32. The outputs in a strip.

// The input rows that a strip reads.
const SPAN = (ROWS - 1u) * STRIDE_Y + (KERNEL_HEIGHT - 1u) * DILATION_Y + 1u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let global_index = (origin.x + workgroup_id.x) * THREADS + local_index;
    let strips = (geometry.out_height + ROWS - 1u) / ROWS;
    let x = global_index % geometry.out_width;
    let first_y = global_index / geometry.out_width % strips * ROWS;
    let plane = global_index / geometry.out_width / strips;
    if plane >= geometry.images * geometry.groups * geometry.out_channels {
        return;
    }
    let channel = plane % (geometry.groups * geometry.out_channels);

    var sums: array<f32, ROWS>;
    // Before the first row or column, `top` and `source_x` wrap to beyond the last.
    let top = first_y * STRIDE_Y - geometry.padding_y;
    for (var kx = 0u; kx < KERNEL_WIDTH; kx++) {
        let source_x = x * geometry.stride_x + kx * geometry.dilation_x - geometry.padding_x;
        let in_plane = plane / geometry.out_channels;
        let start = (in_plane * geometry.in_height + top) * geometry.in_width + source_x;
        var column: array<f32, SPAN>;
        for (var i = 0u; i < SPAN; i++) {
            if (top + i < geometry.in_height) & (source_x < geometry.in_width) {
                column[i] = input[start + i * geometry.in_width];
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
        if first_y + row < geometry.out_height {
            let index = (plane * geometry.out_height + first_y + row) * geometry.out_width + x;
            emit(index, sums[row], channel);
        }
    }
}
