// This kernel inverts the blocks on the diagonals of L and U, which turns each step of a
// substitution into a product. A workgroup takes one block, of L if its y is 0 and else of U, and
// an invocation one column of the inverse. It also gathers what the host needs to know of each row.
//
// @import shared/grid.wgsl
// @constant BLOCK: u32. The side of a block.

struct Shape {
    // The side of the matrix.
    size: u32,
    // The distance between rows. The column after the matrix holds each row's first position.
    stride: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> factors: array<f32>;
// The blocks of L come before those of U.
@group(0) @binding(3) var<storage, read_write> inverses: array<f32>;
// Each row has its first position in x, and its pivot in y.
@group(0) @binding(4) var<storage, read_write> pivots: array<vec2f>;

// Row i of this is the row that step i finds.
var<workgroup> found: array<array<f32, BLOCK>, BLOCK>;

@compute @workgroup_size(BLOCK)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) column: u32,
) {
    let workgroup = origin + workgroup_id;
    let first = workgroup.x * BLOCK;
    let is_upper = workgroup.y == 1u;
    for (var step = 0u; step < BLOCK; step++) {
        let row = select(step, BLOCK - 1u - step, is_upper);
        let row_start = (first + row) * shape.stride + first;
        var entry = f32(row == column);
        for (var earlier = 0u; earlier < step; earlier++) {
            let k = select(earlier, BLOCK - 1u - earlier, is_upper);
            entry -= factors[row_start + k] * found[earlier][column];
        }
        if is_upper {
            entry /= factors[row_start + row];
        }
        found[step][column] = entry;
        inverses[(workgroup.y * shape.size + first + row) * BLOCK + column] = entry;
    }
    if is_upper {
        let own = first + column;
        let own_start = own * shape.stride;
        pivots[own] = vec2f(factors[own_start + shape.size], factors[own_start + own]);
    }
}
