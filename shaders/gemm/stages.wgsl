// This file brings the operands of tiles.wgsl into workgroup memory, one stage of TILE_K at a time.
//
// A stage holds blocks of four rows or columns by four steps of K. Each vec4 is stored as it was
// loaded, so the blocks of an operand that is read in runs lie transposed. To transpose one again
// in registers costs nothing.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import gemm/left_matrix.wgsl
// @import gemm/right_matrix.wgsl | conv/patches.wgsl
// @constant TILE_K: u32. The part of K that one stage holds.
// @constant STAGES: u32. The stages in workgroup memory. Two alternate, which saves a barrier.
// @constant WHOLE_K: bool. Whether TILE_K divides K.
// @needs THREADS, LEFT_VEC4S, RIGHT_VEC4S, EXCHANGED_VEC4S

const RUNS = TILE_K / 4u;
// The vec4s that an invocation loads for one stage.
const LEFT_LOADS = (LEFT_VEC4S * TILE_K + THREADS - 1u) / THREADS;
const RIGHT_LOADS = (RIGHT_VEC4S * TILE_K + THREADS - 1u) / THREADS;
// Where the right operand lies across K, all the loads of an invocation are of the same columns.
const RIGHT_PLACES = select(1u, RIGHT_LOADS, RIGHT_ALONG_K);
const_assert THREADS % RIGHT_VEC4S == 0u && THREADS % LEFT_VEC4S == 0u && THREADS % TILE_K == 0u;

// A stage has TILE_K lines. Each holds the left operand's vec4s, the right one's, and a spare one,
// which spreads a store along K over the banks.
const LINE_VEC4S = LEFT_VEC4S + RIGHT_VEC4S + 1u;
var<workgroup> stages: array<vec4f, max(STAGES * TILE_K * LINE_VEC4S, EXCHANGED_VEC4S)>;

// The position of one vec4 in a stage.
struct Cell {
    line: u32,
    // Its rows or columns within the tile, counted in fours.
    across: u32,
    // It is false for a load that lies past the end of the stage.
    exists: bool,
}

// The places that an invocation loads from.
struct Places {
    left: array<vec4u, LEFT_LOADS>,
    right: array<Place, RIGHT_PLACES>,
}

// An invocation's share of one stage, on its way to workgroup memory.
struct Share {
    left: array<vec4f, LEFT_LOADS>,
    right: array<vec4f, RIGHT_LOADS>,
}

// Returns the cell for an invocation's load of this number, in a stage that is `vec4s` across.
// Neighbouring invocations load neighbours in memory.
fn cell_of(local_index: u32, load: u32, vec4s: u32, is_along_k: bool) -> Cell {
    let exists = (load + 1u) * THREADS <= vec4s * TILE_K
        || local_index + load * THREADS < vec4s * TILE_K;
    if is_along_k {
        return Cell(local_index % TILE_K, local_index / TILE_K + load * (THREADS / TILE_K), exists);
    }
    return Cell(local_index / vec4s + load * (THREADS / vec4s), local_index % vec4s, exists);
}

// Returns the step of K, within its stage, at which a cell's vec4 starts.
fn k_of(cell: Cell, is_in_runs: bool) -> u32 {
    return select(cell.line, 4u * (cell.line % RUNS), is_in_runs);
}

// Returns which of its block's rows or columns a cell's vec4 starts at.
fn component_of(cell: Cell, is_in_runs: bool) -> u32 {
    return select(0u, cell.line / RUNS, is_in_runs);
}

fn places_of(local_index: u32, matrix: u32, first_row: u32, first_column: u32) -> Places {
    var places: Places;
    for (var i = 0u; i < LEFT_LOADS; i++) {
        let cell = cell_of(local_index, i, LEFT_VEC4S, LEFT_ALONG_K);
        let row = first_row + 4u * cell.across + component_of(cell, LEFT_IN_RUNS);
        places.left[i] = left_place(matrix, row);
    }
    for (var i = 0u; i < RIGHT_PLACES; i++) {
        let cell = cell_of(local_index, i, RIGHT_VEC4S, RIGHT_ALONG_K);
        let components = component_of(cell, RIGHT_IN_RUNS) + COMPONENTS;
        let columns = first_column + VECTOR_WIDTH * cell.across + COLUMN_SPREAD * components;
        places.right[i] = right_place(matrix, columns);
    }
    return places;
}

// Loads an invocation's share of the stage that starts at `wanted_k`, with zeros past the end of K.
fn load_share(local_index: u32, places: Places, wanted_k: u32) -> Share {
    // Whole stages need no zeros. One past the end is never multiplied, so the last serves for it.
    let start = select(wanted_k, min(wanted_k, gemm.k - TILE_K), WHOLE_K);
    var share: Share;
    for (var i = 0u; i < LEFT_LOADS; i++) {
        let cell = cell_of(local_index, i, LEFT_VEC4S, LEFT_ALONG_K);
        let k = start + k_of(cell, LEFT_IN_RUNS);
        if cell.exists & (WHOLE_K | (k < gemm.k)) {
            share.left[i] = left_vec4(places.left[i], k);
        }
    }
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        let cell = cell_of(local_index, i, RIGHT_VEC4S, RIGHT_ALONG_K);
        let k = start + k_of(cell, RIGHT_IN_RUNS);
        if cell.exists & (WHOLE_K | (k < gemm.k)) {
            share.right[i] = right_vec4(places.right[i % RIGHT_PLACES], k);
        }
    }
    return share;
}

// Stores an invocation's share in the stage that starts at `stage_start`.
fn store_share(local_index: u32, share: Share, stage_start: u32) {
    for (var i = 0u; i < LEFT_LOADS; i++) {
        let cell = cell_of(local_index, i, LEFT_VEC4S, LEFT_ALONG_K);
        if cell.exists {
            stages[cell.line * LINE_VEC4S + cell.across + stage_start] = share.left[i];
        }
    }
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        let cell = cell_of(local_index, i, RIGHT_VEC4S, RIGHT_ALONG_K);
        if cell.exists {
            let position = LEFT_VEC4S + cell.across;
            stages[cell.line * LINE_VEC4S + position + stage_start] = share.right[i];
        }
    }
}

// Returns the block at this position of a line, with a vec4 for each step of K in `run`.
fn staged_block(stage_start: u32, run: u32, position: u32, is_in_runs: bool) -> mat4x4f {
    let lines = select(4u * run + COMPONENTS, run + RUNS * COMPONENTS, is_in_runs);
    let index = lines * LINE_VEC4S + position + stage_start;
    let block = mat4x4f(stages[index.x], stages[index.y], stages[index.z], stages[index.w]);
    if is_in_runs {
        return transpose(block);
    }
    return block;
}
