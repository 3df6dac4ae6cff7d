// This kernel resamples the lines of a tensor `[outer, size, inner]`: each output is a weighted sum
// of a few values of its line.
//
// @import shared/grid.wgsl
// @constant TAPS: u32. The values of one sum.

struct Shape {
    outputs: u32,
    // The length of a line before and after.
    size: u32,
    count: u32,
    inner: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> values: array<f32>;
// Both are `[count, TAPS]`.
@group(0) @binding(3) var<storage> indices: array<u32>;
@group(0) @binding(4) var<storage> weights: array<f32>;
@group(0) @binding(5) var<storage, read_write> output: array<f32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let position = (origin.x + workgroup_id.x) * THREADS + local_index;
    if position >= shape.outputs {
        return;
    }
    let row = position / shape.inner;
    var sum = 0.0;
    for (var tap = 0u; tap < TAPS; tap++) {
        let entry = row % shape.count * TAPS + tap;
        let source_row = row / shape.count * shape.size + min(indices[entry], shape.size - 1u);
        let value = values[source_row * shape.inner + position % shape.inner];
        // A value of no weight must not count, even if it is a NaN.
        sum += weights[entry] * select(value, 0.0, weights[entry] == 0.0);
    }
    output[position] = sum;
}
