// This file describes a batch of GEMMs on matrix units, and reads their left operand in pieces
// of eight f16. Another file reads the right operand and places the result. A line past the edge
// repeats the last one, and its sums are never stored.
//
// @constant PARTS: u32. The f16 that stand for a value: 1, or 2 if it is split.
// @constant IS_PACKED: bool. Whether pack.wgsl laid the operands out. They are row-major otherwise.

struct Gemm {
    matrices: u32,
    rows: u32,
    columns: u32,
    // The pieces of a line, and those of each split of K but the last.
    pieces: u32,
    split_pieces: u32,
    splits: u32,
    // The distance between the partial sums of neighbouring splits, counted in vectors.
    split_vectors: u32,
    // The lines between the left matrices. It is 0 for one that the whole batch shares.
    left_step: u32,
    // The lines of the whole left operand.
    left_lines: u32,
}

@group(0) @binding(1) var<uniform> gemm: Gemm;
@group(0) @binding(5) var<storage> left_pieces: array<vec4u>;

// The place of one column in the result.
struct Target {
    // The indices of the output and of the bias in the first row.
    index: u32,
    bias_index: u32,
    // The steps of both from one row to the next.
    step: u32,
    bias_step: u32,
}

// Returns the number of a row's line, which is that of its scale too.
fn left_line(matrix: u32, row: u32) -> u32 {
    return matrix * gemm.left_step + min(row, gemm.rows - 1u);
}

// Returns where a piece of a line lies, in an operand of `lines`.
fn piece_index(line: u32, piece: u32, lines: u32) -> u32 {
    return select(line * gemm.pieces + piece, piece * lines + line, IS_PACKED);
}

fn left_piece(line: u32, piece: u32) -> vec4u {
    return left_pieces[piece_index(line, piece, gemm.left_lines)];
}
