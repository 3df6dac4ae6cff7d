// Any convolution, one output to an invocation: for groups with too few output channels to fill a tile.
// A workgroup's y picks its part of the lines, which are the rows of the kernel over all channels.
// Its z picks its part of each line, where a whole one would take more iterations than the device allows.
// Constants: CUTS_LINES.
//
// @import shared/grid.wgsl
// @import conv/geometry.wgsl
// @import shared/epilogue.wgsl
// @constant THREADS: u32
// @constant CUTS_LINES: bool

struct Filter { kernel_height: u32, kernel_width: u32, split_lines: u32, split_width: u32, line_parts: u32 }

@group(0) @binding(1) var<uniform> kernel: Filter;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let group = origin + workgroup;
    let at = group.x * THREADS + me;
    let outputs = conv.images * conv.groups * conv.out_channels * conv.out_height * conv.out_width;
    if at >= outputs {
        return;
    }
    let x = at % conv.out_width * conv.stride_x;
    let y = at / conv.out_width % conv.out_height * conv.stride_y;
    let plane = at / conv.out_width / conv.out_height;
    let channel = plane % (conv.groups * conv.out_channels);
    let first_plane = plane / conv.out_channels * conv.in_channels;
    let lines = conv.in_channels * kernel.kernel_height;
    let first_x = select(0u, group.z * kernel.split_width, CUTS_LINES);
    let end_x = select(kernel.kernel_width, min(first_x + kernel.split_width, kernel.kernel_width), CUTS_LINES);

    var sum = 0.0;
    for (var line = group.y * kernel.split_lines; line < min((group.y + 1u) * kernel.split_lines, lines); line++) {
        let source = first_plane + line / kernel.kernel_height;
        let source_y = y + line % kernel.kernel_height * conv.dilation_y;
        for (var kx = first_x; kx < end_x; kx++) {
            sum += weights[(channel * lines + line) * kernel.kernel_width + kx] * padded_pixel(source, source_y, x + kx * conv.dilation_x);
        }
    }
    emit((group.y * kernel.line_parts + group.z) * outputs + at, sum, channel);
}
