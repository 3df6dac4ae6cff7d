// This kernel computes a convolution whose groups have too few filters to fill the tile of a GEMM.
// An invocation holds a tile of outputs in registers: a run down by a run across, for a few
// filters. It loads the pixels under the tile once for all of them, straight from memory.
//
// A block is some rows of the kernel in one channel. A workgroup's x picks its filters, so that
// those which read the same pixels run together, and its z picks its split of the blocks.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import window/geometry.wgsl
// @import conv/runs.wgsl
// @import reduce/epilogue.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant FILTERS: u32. The filters of a tile.
// @constant ROWS: u32. The rows of a tile.
// @constant COLUMNS: u32. The columns of a tile. They are whole vectors.
// @constant KERNEL_HEIGHT: u32. The rows of the kernel.
// @constant KERNEL_WIDTH: u32. The columns of the kernel.
// @constant BLOCK_HEIGHT: u32. The rows of a block.
// @constant STRIDE_Y: u32. The stride down the image, where a tile has several rows.
// @constant STRIDE_X: u32. The stride across the image, where a tile has several columns.
// @constant SKIP: u32. The floats of a row's first vector that lie to the left of every window.
// @constant WHOLE_FILTERS: bool. Whether FILTERS divides the filters of a group.

struct Tiling {
    // The runs down and across an output plane.
    row_runs: u32,
    column_runs: u32,
    // The blocks of each split but the last.
    split_blocks: u32,
}

@group(0) @binding(1) var<uniform> tiling: Tiling;
// This is a second view of `input`. Vectors of four need a dilation of 1 across the image.
@group(0) @binding(7) var<storage> input_vec4s: array<vec4f>;

const CHANNEL_BLOCKS = (KERNEL_HEIGHT + BLOCK_HEIGHT - 1u) / BLOCK_HEIGHT;
// The size of the pixels that a tile reads for one block.
const PIXEL_ROWS = (ROWS - 1u) * STRIDE_Y + BLOCK_HEIGHT;
const PIXEL_COLUMNS = SKIP + (COLUMNS - 1u) * STRIDE_X + KERNEL_WIDTH;
const PIXEL_VECTORS = (PIXEL_COLUMNS + VECTOR_WIDTH - 1u) / VECTOR_WIDTH;

alias Pixels = array<array<f32, PIXEL_VECTORS * VECTOR_WIDTH>, PIXEL_ROWS>;

fn dilation_x() -> u32 {
    return select(geometry.dilation_x, 1u, VECTOR_WIDTH == 4u);
}

// Loads the pixels of a block, with zeros in the padding. `left` counts vectors. Before the first
// row or column, `top` and `left` wrap to beyond the last.
fn load_pixels(plane: u32, top: u32, left: u32) -> Pixels {
    let row_vectors = geometry.in_width / VECTOR_WIDTH;
    var pixels: Pixels;
    for (var row = 0u; row < PIXEL_ROWS; row++) {
        let y = top + row * geometry.dilation_y;
        for (var vector = 0u; vector < PIXEL_VECTORS; vector++) {
            let x = left + vector * dilation_x();
            let index = (plane * geometry.in_height + y) * row_vectors + x;
            var values = vec4f();
            if (y < geometry.in_height) & (x < row_vectors) {
                if VECTOR_WIDTH == 4u {
                    values = input_vec4s[index];
                } else {
                    values.x = input[index];
                }
            }
            for (var i = 0u; i < VECTOR_WIDTH; i++) {
                pixels[row][vector * VECTOR_WIDTH + i] = values[i];
            }
        }
    }
    return pixels;
}

// Returns the index of a filter's first weight. A filter past the group's last repeats it, and its
// sums are never stored.
fn filter_start(group: u32, out_channel: u32) -> u32 {
    let clamped = select(min(out_channel, geometry.out_channels - 1u), out_channel, WHOLE_FILTERS);
    let taps = geometry.in_channels * (KERNEL_HEIGHT * KERNEL_WIDTH);
    return (group * geometry.out_channels + clamped) * taps;
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let tile = workgroup.y * THREADS + local_index;
    // These count the runs of rows and the groups of the whole batch.
    let row_run = tile / tiling.column_runs;
    let batch_group = row_run / tiling.row_runs;
    if batch_group >= geometry.images * geometry.groups {
        return;
    }
    let group = batch_group % geometry.groups;
    let first_filter = workgroup.x * FILTERS;
    let first_y = run_start(row_run % tiling.row_runs, ROWS, geometry.dilation_y);
    let first_x = run_start(tile % tiling.column_runs, COLUMNS, dilation_x());
    let padding_vectors = (geometry.padding_x + SKIP) / VECTOR_WIDTH;
    let left = first_x * geometry.stride_x / VECTOR_WIDTH - padding_vectors;

    var sums: array<array<array<f32, COLUMNS>, ROWS>, FILTERS>;
    let first_block = workgroup.z * tiling.split_blocks;
    let end_block = min(first_block + tiling.split_blocks, geometry.in_channels * CHANNEL_BLOCKS);
    for (var block = first_block; block < end_block; block++) {
        let channel = block / CHANNEL_BLOCKS;
        let first_ky = block % CHANNEL_BLOCKS * BLOCK_HEIGHT;
        let top = first_y * geometry.stride_y + first_ky * geometry.dilation_y - geometry.padding_y;
        var pixels = load_pixels(batch_group * geometry.in_channels + channel, top, left);
        let first_tap = (channel * KERNEL_HEIGHT + first_ky) * KERNEL_WIDTH;
        for (var tap = 0u; tap < BLOCK_HEIGHT * KERNEL_WIDTH; tap++) {
            let ky = tap / KERNEL_WIDTH;
            let kx = tap % KERNEL_WIDTH;
            // A weight of 0 would not do for a row past the kernel, since it would let a NaN in.
            if KERNEL_HEIGHT % BLOCK_HEIGHT == 0u || first_ky + ky < KERNEL_HEIGHT {
                for (var i = 0u; i < FILTERS; i++) {
                    let weight = weights[filter_start(group, first_filter + i) + first_tap + tap];
                    for (var row = 0u; row < ROWS; row++) {
                        for (var column = 0u; column < COLUMNS; column++) {
                            let pixel = pixels[row * STRIDE_Y + ky][SKIP + column * STRIDE_X + kx];
                            sums[i][row][column] = fma(weight, pixel, sums[i][row][column]);
                        }
                    }
                }
            }
        }
    }

    let row_vectors = geometry.out_width / VECTOR_WIDTH;
    let split_groups = workgroup.z * geometry.images * geometry.groups;
    let first_plane = (split_groups + batch_group) * geometry.out_channels + first_filter;
    for (var row = 0u; row < ROWS; row++) {
        let y = first_y + row * geometry.dilation_y;
        for (var column = 0u; column < COLUMNS; column += VECTOR_WIDTH) {
            let x = (first_x + column * dilation_x()) / VECTOR_WIDTH;
            for (var i = 0u; i < FILTERS; i++) {
                var values = vec4f();
                for (var component = 0u; component < VECTOR_WIDTH; component++) {
                    values[component] = sums[i][row][column + component];
                }
                let has_filter = WHOLE_FILTERS | (first_filter + i < geometry.out_channels);
                if has_filter & (y < geometry.out_height) & (x < row_vectors) {
                    let index = ((first_plane + i) * geometry.out_height + y) * row_vectors + x;
                    let bias_index = group * geometry.out_channels + first_filter + i;
                    emit(index, vector_of(values, 0u), bias_index);
                }
            }
        }
    }
}
