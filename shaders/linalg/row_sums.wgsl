// A matrix times a vector. `lanes` invocations share a row, and a workgroup's y picks its part of it.
// Constants: ADDS_OUTPUT.
//
// @import shared/grid.wgsl
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @import shared/sum_core.wgsl | shared/sum_subgroup.wgsl
// @constant THREADS: u32
// @constant ADDS_OUTPUT: bool

// `columns`, `stride` and `split_columns` count chunks.
struct Shape { rows: u32, columns: u32, stride: u32, split_columns: u32, lanes: u32, alpha: f32, beta: f32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> matrix: array<Chunk>;
@group(0) @binding(3) var<storage> vector: array<Chunk>;
@group(0) @binding(4) var<storage, read_write> output: array<f32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, me: Invocation) {
    let group = origin + workgroup;
    let row = group.x * (THREADS / shape.lanes) + me.index / shape.lanes;
    let lane = me.index % shape.lanes;
    let first = group.y * shape.split_columns;
    let end = min(first + shape.split_columns, shape.columns);

    var sums = Chunk();
    if row < shape.rows {
        for (var column = first + lane; column < end; column += shape.lanes) {
            sums = fma(matrix[row * shape.stride + column], vector[column], sums);
        }
    }
    let sum = sum_of_lanes(me, total(sums), shape.lanes);
    if lane == 0u && row < shape.rows {
        let at = group.y * shape.rows + row;
        var value = shape.alpha * sum;
        if ADDS_OUTPUT {
            value += shape.beta * output[at];
        }
        output[at] = value;
    }
}
