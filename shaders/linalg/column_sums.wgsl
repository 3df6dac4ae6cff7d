// The sums down the columns of a matrix, with each row weighted or not: a transposed matrix times a
// vector, and the last step of every sum that was split. A workgroup takes `lanes` columns, and
// its y picks its part of the rows.
// Constants: THREADS, IS_WEIGHTED, LOADS (the rows that an invocation has in flight).
//
// @import shared/grid.wgsl
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @import linalg/columns_in_order.wgsl | linalg/thin_places.wgsl
// @constant THREADS: u32
// @constant IS_WEIGHTED: bool
// @constant LOADS: u32

// `columns` and `stride` count chunks. `bias_run` columns in a row share one of `biases` biases.
struct Shape { rows: u32, columns: u32, stride: u32, splits: u32, lanes: u32, bias_run: u32, biases: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> matrix: array<Chunk>;
@group(0) @binding(3) var<storage> vector: array<f32>;

var<workgroup> team_sums: array<Chunk, THREADS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let group = origin + workgroup;
    let teams = THREADS / shape.lanes;
    let team = me / shape.lanes;
    let column = group.x * shape.lanes + me % shape.lanes;
    // The splits take turns, so that together they stream through memory.
    let step = shape.splits * teams;

    var sum = Chunk();
    if column < shape.columns && team < teams {
        for (var start = group.y * teams + team; start < shape.rows; start += LOADS * step) {
            // With no branch around them, the loads overlap.
            for (var i = 0u; i < LOADS; i++) {
                let row = min(start + i * step, shape.rows - 1u);
                var term = matrix[row * shape.stride + column];
                if IS_WEIGHTED {
                    term *= vector[row];
                }
                sum += select(Chunk(), term, start + i * step < shape.rows);
            }
        }
    }
    team_sums[me] = sum;
    workgroupBarrier();
    if column < shape.columns && team == 0u {
        for (var other = 1u; other < teams; other++) {
            sum += team_sums[me + other * shape.lanes];
        }
        emit_column(group.y, column, sum);
    }
}
