// This kernel computes a convolution in which a table says which input maps feed each output map,
// and with which weights. Each invocation takes one output. A long sum runs as several passes, each
// of which adds its terms to the output.
//
// @import shared/grid.wgsl
// @import window/geometry.wgsl
// @import reduce/epilogue.wgsl

struct Filter {
    kernel_width: u32,
    // The greatest offset at which a whole kernel still fits in the weights.
    last_offset: u32,
    // The rows of this pass, which are input maps.
    first_row: u32,
    end_row: u32,
    // The columns of this pass, which are taps of each map's kernel.
    first_column: u32,
    end_column: u32,
}

@group(0) @binding(1) var<uniform> kernel: Filter;
// Each output map and input map have the offset of their weights. It is negative if they have none.
@group(0) @binding(5) var<storage> offsets: array<i32>;

const THREADS = 128u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    let plane = index / geometry.out_width / geometry.out_height;
    if plane >= geometry.images * geometry.out_channels {
        return;
    }
    let channel = plane % geometry.out_channels;
    var sum = 0.0;
    for (var map = kernel.first_row; map < kernel.end_row; map++) {
        let offset = offsets[channel * geometry.in_channels + map];
        if offset < 0 {
            continue;
        }
        // The host has refused greater offsets, but the checker cannot know that.
        let first_weight = min(u32(offset), kernel.last_offset);
        for (var tap = kernel.first_column; tap < kernel.end_column; tap++) {
            let y = index / geometry.out_width % geometry.out_height + tap / kernel.kernel_width;
            let x = index % geometry.out_width + tap % kernel.kernel_width;
            let weight = weights[first_weight + tap];
            let in_plane = plane / geometry.out_channels * geometry.in_channels + map;
            sum += weight * padded_pixel(in_plane, y, x);
        }
    }
    emit(index, sum, channel);
}
