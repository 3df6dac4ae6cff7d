// This kernel computes a GEMM with one 4x4 block of the result to an invocation, straight from
// memory. The blocks of all matrices are numbered in one sequence, so it wastes nothing on matrices
// that are far smaller than a tile.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import gemm/left_matrix.wgsl
// @import gemm/right_matrix.wgsl | conv/patches.wgsl
// @import gemm/direct.wgsl
// @constant THREADS: u32. The invocations of a workgroup.

struct Blocks {
    // The number of blocks in the whole batch, and down and across one matrix.
    count: u32,
    down: u32,
    across: u32,
}

@group(0) @binding(8) var<uniform> blocks: Blocks;

// The four columns of a block are neighbours.
const RIGHT_VEC4S = 1u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let block = (origin.x + workgroup_id.x) * THREADS + local_index;
    if block >= blocks.count {
        return;
    }
    let column = 4u * (block % blocks.across);
    let row = 4u * (block / blocks.across % blocks.down);
    let matrix = block / blocks.across / blocks.down;
    let places = places_of(matrix, row, column);

    var sums = mat4x4f();
    for (var k = 0u; k < gemm.k; k += RUN_K) {
        sums = add_run(sums, places, k);
    }
    for (var component = 0u; component < 4u; component += VECTOR_WIDTH) {
        if column + component < gemm.columns {
            let column_target = target_of(matrix, column + component);
            for (var block_row = 0u; block_row < 4u; block_row++) {
                emit_row(0u, column_target, row + block_row, vector_of(sums[block_row], component));
            }
        }
    }
}
