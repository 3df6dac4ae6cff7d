// This kernel slides a mask of u32s over a signal of them, without padding, and reports the first
// sum that does not fit. Each invocation takes one output. A large mask runs as several passes.
//
// @import shared/grid.wgsl
// @constant IS_FIRST_PASS: bool. Whether the sums start from 0. A later pass adds to the output.

struct Shape {
    out_height: u32,
    out_width: u32,
    mask_width: u32,
    // This pass takes these rows and columns of the mask.
    first_row: u32,
    end_row: u32,
    first_column: u32,
    end_column: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> signal: array<u32>;
@group(0) @binding(3) var<storage> mask: array<u32>;
@group(0) @binding(4) var<storage, read_write> output: array<u32>;
@group(0) @binding(5) var<storage, read_write> first_failure: atomic<u32>;

const THREADS = 128u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index >= shape.out_height * shape.out_width {
        return;
    }
    let signal_width = shape.out_width + shape.mask_width - 1u;
    var sum = 0u;
    if !IS_FIRST_PASS {
        sum = output[index];
    }
    var estimate = f32(sum);
    for (var row = shape.first_row; row < shape.end_row; row++) {
        for (var column = shape.first_column; column < shape.end_column; column++) {
            let weight = mask[row * shape.mask_width + column];
            let row_start = (index / shape.out_width + row) * signal_width;
            let value = signal[row_start + index % shape.out_width + column];
            sum += weight * value;
            estimate += f32(weight) * f32(value);
        }
    }
    // A sum that wrapped lies 2^32 or more below the true one, and the estimate errs by far less
    // than half of that.
    if estimate - f32(sum) > 2147483648.0 {
        atomicMin(&first_failure, index);
    }
    output[index] = sum;
}
