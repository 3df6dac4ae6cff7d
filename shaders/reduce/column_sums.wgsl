// This kernel sums down the columns of a matrix. With a weight for each row, that is a transposed
// matrix times a vector. With none, it is the last step of every sum that was split.
//
// A workgroup takes `lanes` columns, and its y picks its split of the rows. Its invocations form
// thread groups of `lanes`, which take different rows, and whose sums meet in workgroup memory.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import reduce/columns_in_order.wgsl | linalg/thin_places.wgsl
// @constant Terms: type. A vector of the matrix.
// @constant Weight: type. One weight.
// @constant THREADS: u32. The invocations of a workgroup.
// @constant IS_WEIGHTED: bool. Whether each row is multiplied by its weight.
// @constant LOADS: u32. The rows that an invocation has in flight.

struct Shape {
    rows: u32,
    // The columns and the distance between rows, both counted in vectors.
    columns: u32,
    stride: u32,
    // The number of partial sums of each column.
    splits: u32,
    // The columns that one workgroup takes.
    lanes: u32,
    // Each run of `bias_run` neighbouring columns shares one of `biases` biases, or as many vectors
    // of them if each float has its own.
    bias_run: u32,
    biases: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> matrix: array<Terms>;
@group(0) @binding(3) var<storage> weights: array<Weight>;

var<workgroup> thread_group_sums: array<Vector, THREADS>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let thread_groups = THREADS / shape.lanes;
    let thread_group = local_index / shape.lanes;
    let column = workgroup.x * shape.lanes + local_index % shape.lanes;
    // The splits interleave their rows, so that together they stream through memory.
    let step = shape.splits * thread_groups;

    var sum = Vector();
    if column < shape.columns && thread_group < thread_groups {
        let first_row = workgroup.y * thread_groups + thread_group;
        for (var start = first_row; start < shape.rows; start += LOADS * step) {
            // With no branch around them, the loads overlap.
            for (var i = 0u; i < LOADS; i++) {
                let row = min(start + i * step, shape.rows - 1u);
                var term = Vector(matrix[row * shape.stride + column]);
                if IS_WEIGHTED {
                    term *= f32(weights[row]);
                }
                sum += select(Vector(), term, start + i * step < shape.rows);
            }
        }
    }
    thread_group_sums[local_index] = sum;
    workgroupBarrier();
    if column < shape.columns && thread_group == 0u {
        for (var other = 1u; other < thread_groups; other++) {
            sum += thread_group_sums[local_index + other * shape.lanes];
        }
        emit_column(workgroup.y, column, sum);
    }
}
