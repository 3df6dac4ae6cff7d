// args: --workgroups 2 --set shape.m=42 --set shape.n=1001 --set shape.lda=44 --len a=11011 --len x=1001 --len y=42
// expect: safe
// why: The last store stops at the last row.

// y = alpha * A x for a column-major A. Each of 8 lanes sums four rows, and 8 teams share the columns.

struct Shape { m: u32, n: u32, lda: u32, alpha: f32 }

@group(0) @binding(0) var<uniform> shape: Shape;
@group(0) @binding(1) var<storage> a: array<vec4f>;
@group(0) @binding(2) var<storage> x: array<f32>;
@group(0) @binding(3) var<storage, read_write> y: array<f32>;

var<workgroup> team_sums: array<vec4f, 64>;

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) me: u32) {
    let row = 4u * (8u * group.x + me % 8u);
    var sum = vec4f();
    if row < shape.m {
        for (var first = 4u * (me / 8u); first < shape.n; first += 32u) {
            for (var column = first; column < min(first + 4u, shape.n); column++) {
                sum += a[(column * shape.lda + row) / 4u] * x[column];
            }
        }
    }
    team_sums[me] = sum;
    workgroupBarrier();
    if me < 8u && row < shape.m {
        for (var team = 1u; team < 8u; team++) {
            sum += team_sums[8u * team + me];
        }
        for (var i = 0u; i < min(4u, shape.m - row); i++) {
            y[row + i] = shape.alpha * sum[i];
        }
    }
}
