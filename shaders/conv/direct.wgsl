// This kernel computes any convolution, with one output to an invocation. It serves groups of few
// filters where a row of the kernel, or the whole sum, is too long for register_tiles.wgsl.
//
// A line is a row of the kernel in one channel. A workgroup's y picks its split of the lines. Its z
// picks its part of each line, where a whole one would take more iterations than the device allows.
//
// @import shared/grid.wgsl
// @import window/geometry.wgsl
// @import reduce/epilogue.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant CUTS_LINES: bool. Whether a line has more than one part.

struct Filter {
    kernel_height: u32,
    kernel_width: u32,
    // The lines of each split but the last.
    split_lines: u32,
    // The taps of each part of a line but the last, and the number of those parts.
    split_width: u32,
    line_parts: u32,
}

@group(0) @binding(1) var<uniform> kernel: Filter;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let index = workgroup.x * THREADS + local_index;
    let planes = geometry.images * geometry.groups * geometry.out_channels;
    let outputs = planes * geometry.out_height * geometry.out_width;
    if index >= outputs {
        return;
    }
    let x = index % geometry.out_width * geometry.stride_x;
    let y = index / geometry.out_width % geometry.out_height * geometry.stride_y;
    let plane = index / geometry.out_width / geometry.out_height;
    let channel = plane % (geometry.groups * geometry.out_channels);
    let first_in_plane = plane / geometry.out_channels * geometry.in_channels;
    let lines = geometry.in_channels * kernel.kernel_height;
    let first_kx = select(0u, workgroup.z * kernel.split_width, CUTS_LINES);
    let end_kx = select(
        kernel.kernel_width,
        min(first_kx + kernel.split_width, kernel.kernel_width),
        CUTS_LINES,
    );

    var sum = 0.0;
    let first = workgroup.y * kernel.split_lines;
    for (var line = first; line < min((workgroup.y + 1u) * kernel.split_lines, lines); line++) {
        let in_plane = first_in_plane + line / kernel.kernel_height;
        let source_y = y + line % kernel.kernel_height * geometry.dilation_y;
        for (var kx = first_kx; kx < end_kx; kx++) {
            let weight = weights[(channel * lines + line) * kernel.kernel_width + kx];
            sum += weight * padded_pixel(in_plane, source_y, x + kx * geometry.dilation_x);
        }
    }
    let split = workgroup.y * kernel.line_parts + workgroup.z;
    emit(split * outputs + index, sum, channel);
}
