// This kernel multiplies a matrix by a vector. Each row is shared by `lanes` invocations, and a
// workgroup's y picks its split of the columns.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import reduce/sum_core.wgsl | reduce/sum_subgroup.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant ADDS_OUTPUT: bool. Whether `beta * output` is added. The output is not read otherwise.

struct Shape {
    rows: u32,
    // The columns, the distance between rows and the columns of a split, all counted in vectors.
    columns: u32,
    stride: u32,
    split_columns: u32,
    // The invocations that share a row.
    lanes: u32,
    // The factors of the sum and of the old output.
    alpha: f32,
    beta: f32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> matrix: array<Vector>;
@group(0) @binding(3) var<storage> vector: array<Vector>;
@group(0) @binding(4) var<storage, read_write> output: array<f32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup_id: vec3u, invocation: Invocation) {
    let workgroup = origin + workgroup_id;
    let row = workgroup.x * (THREADS / shape.lanes) + invocation.local_index / shape.lanes;
    let lane = invocation.local_index % shape.lanes;
    let first = workgroup.y * shape.split_columns;
    let end = min(first + shape.split_columns, shape.columns);

    var sums = Vector();
    if row < shape.rows {
        for (var column = first + lane; column < end; column += shape.lanes) {
            sums = fma(matrix[row * shape.stride + column], vector[column], sums);
        }
    }
    let sum = sum_of_lanes(invocation, sum_of_components(sums), shape.lanes);
    if lane == 0u && row < shape.rows {
        let index = workgroup.y * shape.rows + row;
        var value = shape.alpha * sum;
        if ADDS_OUTPUT {
            value += shape.beta * output[index];
        }
        output[index] = value;
    }
}
