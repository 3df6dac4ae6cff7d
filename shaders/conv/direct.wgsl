// Any convolution, one output to an invocation: for groups with too few output channels to fill a tile.
// A workgroup's y picks its part of the lines, which are the rows of the kernel over all channels.

struct Filter { kernel_height: u32, kernel_width: u32, split_lines: u32 }

@group(0) @binding(1) var<uniform> kernel: Filter;

const THREADS = 128u;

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

    var sum = 0.0;
    for (var line = group.y * kernel.split_lines; line < min((group.y + 1u) * kernel.split_lines, lines); line++) {
        let source = first_plane + line / kernel.kernel_height;
        let source_y = y + line % kernel.kernel_height * conv.dilation_y;
        for (var kx = 0u; kx < kernel.kernel_width; kx++) {
            sum += weights[(channel * lines + line) * kernel.kernel_width + kx] * padded_pixel(source, source_y, x + kx * conv.dilation_x);
        }
    }
    emit(group.y * outputs + at, sum, channel);
}
