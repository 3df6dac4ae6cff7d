// This kernel stores the value of a chain at each element of a batch of matrices, where the inputs
// lie by columns and the output by rows. A tile passes through workgroup memory, so that
// neighbouring invocations touch neighbours in memory on both sides.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import map/store_words.wgsl | map/store_half.wgsl | map/store_four_halves.wgsl
// @generated chain_at, output_place
// @constant THREADS: u32. The invocations of a workgroup.
// @constant TILE_ROWS: u32. The height of a tile, which divides THREADS.
// @constant TILE_COLUMNS: u32. Its width, which does too.

struct Shape {
    rows: u32,
    columns: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;

const ITEMS = TILE_ROWS * TILE_COLUMNS / THREADS;
// An odd pitch spreads a column of the tile over all the banks.
const PITCH = TILE_COLUMNS + 1u;

var<workgroup> tile: array<VectorBits, TILE_ROWS * PITCH>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let group = origin + workgroup_id;
    let first_row = group.y * TILE_ROWS;
    let first_column = group.x * TILE_COLUMNS;
    for (var item = 0u; item < ITEMS; item++) {
        let row = local_index % TILE_ROWS;
        let column = local_index / TILE_ROWS + item * (THREADS / TILE_ROWS);
        let source_row = min(first_row + row, shape.rows - 1u);
        let source_column = min(first_column + column, shape.columns - 1u);
        tile[row * PITCH + column] = chain_at(group.z, source_row, source_column, VectorBits());
    }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        let row = local_index / TILE_COLUMNS + item * (THREADS / TILE_COLUMNS);
        let column = local_index % TILE_COLUMNS;
        if first_row + row < shape.rows && first_column + column < shape.columns {
            let place = output_place(group.z, first_row + row, first_column + column);
            store(place, tile[row * PITCH + column]);
        }
    }
}
