// This kernel finds the maximum or the mean of each window, and padding takes no part in either.
// Each invocation takes one window, in square blocks of pixels whose loads overlap. A large window
// runs as several passes.
//
// @import pool/ranks.wgsl
// @import shared/grid.wgsl
// @import window/geometry.wgsl
// @constant IS_MAX: bool. Whether it finds the maximum. It finds the mean otherwise.
// @constant IS_FIRST_PASS: bool. Whether it starts afresh. A later pass resumes from the output.
// @constant IS_LAST_PASS: bool. Whether this pass ends the window, and so turns a sum into a mean.
// @constant BLOCK: u32. The side of a block. It divides the window's height and width.

struct Shape {
    // The number of windows.
    outputs: u32,
    window_height: u32,
    window_width: u32,
    // This pass takes these rows and columns of each window, counted in blocks.
    first_row: u32,
    end_row: u32,
    first_column: u32,
    end_column: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(5) var<storage, read_write> output: array<f32>;

const THREADS = 128u;
const MINUS_INFINITY = 0xff800000u;

fn rank_of(value: f32) -> u32 {
    return ranks_of(vec4u(bitcast<u32>(value))).x;
}

// Returns how many of `count` rows or columns from `first` on lie within the image. `first` counts
// the padding.
fn count_inside(first: u32, count: u32, padding: u32, size: u32) -> u32 {
    let end = min(max(first + count, padding), padding + size);
    let start = min(max(first, padding), padding + size);
    return end - start;
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index >= shape.outputs {
        return;
    }
    let plane = index / geometry.out_width / geometry.out_height;
    let top = index / geometry.out_width % geometry.out_height * geometry.stride_y;
    let left = index % geometry.out_width * geometry.stride_x;
    var sum = 0.0;
    var greatest_rank = 0u;
    if !IS_FIRST_PASS {
        sum = output[index];
        greatest_rank = rank_of(sum);
    }
    let first_y = shape.first_row * BLOCK;
    for (var block_y = first_y; block_y < shape.end_row * BLOCK; block_y += BLOCK) {
        let first_x = shape.first_column * BLOCK;
        for (var block_x = first_x; block_x < shape.end_column * BLOCK; block_x += BLOCK) {
            for (var i = 0u; i < BLOCK * BLOCK; i++) {
                let y = block_y + i / BLOCK;
                let x = block_x + i % BLOCK;
                let is_row_inside = top + y - geometry.padding_y < geometry.in_height;
                let is_column_inside = left + x - geometry.padding_x < geometry.in_width;
                let is_inside = is_row_inside & is_column_inside;
                let value = padded_pixel(plane, top + y, left + x);
                if IS_MAX {
                    greatest_rank = max(greatest_rank, select(0u, rank_of(value), is_inside));
                } else {
                    sum += value;
                }
            }
        }
    }
    if IS_MAX {
        output[index] = bitcast<f32>(bits_of_ranks(vec4u(greatest_rank)).x);
        return;
    }
    if IS_LAST_PASS {
        let rows = count_inside(top, shape.window_height, geometry.padding_y, geometry.in_height);
        let columns = count_inside(left, shape.window_width, geometry.padding_x, geometry.in_width);
        sum /= f32(rows * columns);
    }
    output[index] = sum;
}
