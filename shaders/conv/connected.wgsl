// A convolution in which a table says which input maps feed each output map, and with which weights.
//
// @import shared/grid.wgsl
// @import conv/geometry.wgsl
// @import shared/epilogue.wgsl

// `last_offset` is the greatest at which a whole kernel still fits in the weights.
// The rows of a pass are input maps, and its columns are taps of their kernels.
struct Filter { kernel_width: u32, last_offset: u32, first_row: u32, end_row: u32, first_column: u32, end_column: u32 }

@group(0) @binding(1) var<uniform> kernel: Filter;
@group(0) @binding(5) var<storage> offsets: array<i32>;

const THREADS = 128u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let at = (origin.x + workgroup.x) * THREADS + me;
    let plane = at / conv.out_width / conv.out_height;
    if plane >= conv.images * conv.out_channels {
        return;
    }
    let channel = plane % conv.out_channels;
    var sum = 0.0;
    for (var map = kernel.first_row; map < kernel.end_row; map++) {
        let offset = offsets[channel * conv.in_channels + map];
        if offset < 0 {
            continue;
        }
        // The host has refused greater offsets, but the checker cannot know that.
        let first = min(u32(offset), kernel.last_offset);
        for (var tap = kernel.first_column; tap < kernel.end_column; tap++) {
            let y = at / conv.out_width % conv.out_height + tap / kernel.kernel_width;
            let x = at % conv.out_width + tap % kernel.kernel_width;
            sum += weights[first + tap] * padded_pixel(plane / conv.out_channels * conv.in_channels + map, y, x);
        }
    }
    emit(at, sum, channel);
}
