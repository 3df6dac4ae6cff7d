// This file reads the right operand of a GEMM on matrix units as a matrix, and places the result as
// one. The alternative is right_patches.wgsl.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import matrix_units/left_lines.wgsl

struct Batch {
    // The lines between the right matrices. It is 0 for one that the whole batch shares.
    right_step: u32,
    // The lines of the whole right operand.
    right_lines: u32,
}

@group(0) @binding(2) var<uniform> batch: Batch;
@group(0) @binding(6) var<storage> right_pieces: array<vec4u>;

// A place is the number of a line.
alias Place = u32;

fn right_place(matrix: u32, column: u32) -> Place {
    return matrix * batch.right_step + min(column, gemm.columns - 1u);
}

// Returns the number of a column's scale.
fn right_scale(matrix: u32, column: u32) -> u32 {
    return right_place(matrix, column);
}

fn right_piece(place: Place, piece: u32) -> vec4u {
    return right_pieces[piece_index(place, piece, batch.right_lines)];
}

fn target_of(matrix: u32, column: u32) -> Target {
    let row_vectors = gemm.columns / VECTOR_WIDTH;
    let index = matrix * gemm.rows * row_vectors + column / VECTOR_WIDTH;
    return Target(index, column, row_vectors, 0u);
}
