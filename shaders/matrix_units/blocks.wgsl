// This file divides the result into square blocks. The matrix units take a block if f16 can hold
// every line that meets there, and else gemm/tiles.wgsl does.
//
// @constant BLOCK: u32. The side of a block.
// @needs gemm

// Returns the number of the block that holds this row and column.
fn block_of(matrix: u32, row: u32, column: u32) -> u32 {
    let blocks = (vec2u(gemm.rows, gemm.columns) + BLOCK - 1u) / BLOCK;
    return (matrix * blocks.x + row / BLOCK) * blocks.y + column / BLOCK;
}
