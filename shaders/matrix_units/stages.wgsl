// This file brings the operands of multiply.wgsl into workgroup memory, one stage at a time, and
// loads cooperative matrices from there.
//
// A stage has a line for each row of the tile, and then one for each column. A line holds STAGE_K
// high parts, and then as many low parts if the values are split.
//
// @import matrix_units/cooperative8.wgsl | matrix_units/cooperative16.wgsl
// @import matrix_units/left_lines.wgsl
// @import matrix_units/right_lines.wgsl | matrix_units/right_patches.wgsl
// @constant STAGE_K: u32. The part of K that the stage holds.
// @constant WHOLE_K: bool. Whether STAGE_K divides K.
// @needs THREADS, ROWS, COLUMNS

const STAGE_PIECES = STAGE_K / 8u * PARTS;
// The lines that all invocations load together, and how many of those an operand has.
const LOAD_LINES = THREADS / STAGE_PIECES;
const LEFT_LOADS = ROWS / LOAD_LINES;
const RIGHT_LOADS = COLUMNS / LOAD_LINES;
const_assert ROWS % LOAD_LINES == 0u && COLUMNS % LOAD_LINES == 0u && LOAD_LINES % 8u == 0u;

// A spare piece after each line spreads the lines over the banks. A second stage would save a
// barrier, but leave room for fewer workgroups, which costs more.
const LINE_VEC4S = 2u * (STAGE_PIECES + 1u);
var<workgroup> stage: array<vec4h, (ROWS + COLUMNS) * LINE_VEC4S>;

// The places that an invocation loads from.
struct Places {
    left: array<u32, LEFT_LOADS>,
    right: array<Place, RIGHT_LOADS>,
}

// An invocation's share of one stage, on its way to workgroup memory.
alias Share = array<vec4u, LEFT_LOADS + RIGHT_LOADS>;

// The piece that an invocation loads of each of its lines, and the first of those lines.
struct Cell {
    line: u32,
    piece: u32,
}

// Neighbouring invocations load neighbours in memory.
fn cell_of(local_index: u32) -> Cell {
    if IS_PACKED {
        return Cell(local_index % LOAD_LINES, local_index / LOAD_LINES);
    }
    // Eight invocations store together, so they take lines whose pieces fall on different banks.
    const TOGETHER = 8u / STAGE_PIECES;
    let line = local_index / STAGE_PIECES;
    let spread = line / 8u * 8u + line % TOGETHER * STAGE_PIECES + line % 8u / TOGETHER;
    return Cell(spread, local_index % STAGE_PIECES);
}

fn places_of(local_index: u32, matrix: u32, first_row: u32, first_column: u32) -> Places {
    let line = cell_of(local_index).line;
    var places: Places;
    for (var i = 0u; i < LEFT_LOADS; i++) {
        places.left[i] = left_line(matrix, first_row + line + i * LOAD_LINES);
    }
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        places.right[i] = right_place(matrix, first_column + line + i * LOAD_LINES);
    }
    return places;
}

// Loads an invocation's share of the stage from `first_piece` on, with zeros past the end of K.
fn load_share(local_index: u32, places: Places, first_piece: u32) -> Share {
    // Whole stages need no zeros. One past the end is never multiplied, so the last serves for it.
    let start = select(first_piece, min(first_piece, gemm.pieces - STAGE_PIECES), WHOLE_K);
    let piece = start + cell_of(local_index).piece;
    var share: Share;
    if WHOLE_K | (piece < gemm.pieces) {
        for (var i = 0u; i < LEFT_LOADS; i++) {
            share[i] = left_piece(places.left[i], piece);
        }
        for (var i = 0u; i < RIGHT_LOADS; i++) {
            share[LEFT_LOADS + i] = right_piece(places.right[i], piece);
        }
    }
    return share;
}

fn store_share(local_index: u32, share: Share) {
    let cell = cell_of(local_index);
    let position = cell.piece % PARTS * (STAGE_K / 8u) + cell.piece / PARTS;
    for (var i = 0u; i < LEFT_LOADS + RIGHT_LOADS; i++) {
        let index = (cell.line + i * LOAD_LINES) * LINE_VEC4S + 2u * position;
        stage[index] = bitcast<vec4h>(share[i].xy);
        stage[index + 1u] = bitcast<vec4h>(share[i].zw);
    }
}

// Returns where a cooperative matrix starts, whose first line, part and step along K are these.
fn staged_index(line: u32, part: u32, step: u32) -> u32 {
    return line * LINE_VEC4S + (part * STAGE_K + step * SIDE) / 4u;
}

fn staged_left(row: u32, part: u32, step: u32) -> Left {
    return coopLoadT<Left>(&stage[staged_index(row, part, step)], LINE_VEC4S);
}

fn staged_right(column: u32, part: u32, step: u32) -> Right {
    return coopLoad<Right>(&stage[staged_index(ROWS + column, part, step)], LINE_VEC4S);
}
