// A product with a tile to a workgroup, whose operands pass through workgroup memory. See left_matrix.wgsl.
// Constants: ROW_LANES, COLUMN_LANES, ROW_QUADS, COLUMN_QUADS, DEPTH, SIDES (2 for tiles that take turns,
// which saves a barrier).

const THREADS = ROW_LANES * COLUMN_LANES;
const LEFT_QUADS = ROW_LANES * ROW_QUADS;
const RIGHT_QUADS = COLUMN_LANES * COLUMN_QUADS;
const LEFT_LOADS = (LEFT_QUADS * DEPTH + THREADS - 1u) / THREADS;
const RIGHT_LOADS = (RIGHT_QUADS * DEPTH + THREADS - 1u) / THREADS;
// Across the depth, all the loads of an invocation are of the same columns.
const RIGHT_PLACES = select(1u, RIGHT_LOADS, RIGHT_ALONG_DEPTH);
const_assert THREADS % RIGHT_QUADS == 0u;

// The spare quad spreads a store along the depth over the banks.
var<workgroup> left_tile: array<array<vec4f, LEFT_QUADS + 1u>, SIDES * DEPTH>;
var<workgroup> right_tile: array<array<vec4f, RIGHT_QUADS + 1u>, SIDES * DEPTH>;

struct Cell { k: u32, quad: u32, exists: bool }

// Neighbouring invocations load neighbours in memory.
fn cell(me: u32, load: u32, quads: u32, along_depth: bool) -> Cell {
    let exists = (load + 1u) * THREADS <= quads * DEPTH || me + load * THREADS < quads * DEPTH;
    if along_depth {
        return Cell(me % DEPTH, me / DEPTH + load * (THREADS / DEPTH), exists);
    }
    if THREADS % quads == 0u {
        return Cell(me / quads + load * (THREADS / quads), me % quads, exists);
    }
    return Cell((me + load * THREADS) / quads, (me + load * THREADS) % quads, exists);
}

// Four neighbours form a square, so that they read each quad of the tiles in pairs.
@compute @workgroup_size(4u, COLUMN_LANES / 2u, ROW_LANES / 2u)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_id) id: vec3u, @builtin(local_invocation_index) me: u32) {
    let group = origin + workgroup;
    let first_row = 4u * LEFT_QUADS * group.y;
    let first_column = 4u * RIGHT_QUADS * group.x;
    if is_left_to_halves(first_row, first_column) {
        return;
    }
    let matrix = group.z / product.splits;
    let split = group.z % product.splits;
    let first = split * product.split_depth;
    let end = min(first + product.split_depth, product.depth);
    var lane = 2u * id.yz + vec2u(id.x % 2u, id.x / 2u);
    if ZIGZAG == 0u {
        lane = vec2u(me % COLUMN_LANES, me / COLUMN_LANES);
    }

    var left_places: array<vec4u, LEFT_LOADS>;
    var right_places: array<Place, RIGHT_PLACES>;
    for (var i = 0u; i < LEFT_LOADS; i++) {
        left_places[i] = left_place(matrix, first_row + 4u * cell(me, i, LEFT_QUADS, LEFT_ALONG_DEPTH).quad);
    }
    for (var i = 0u; i < RIGHT_PLACES; i++) {
        right_places[i] = right_place(matrix, first_column + WIDTH * cell(me, i, RIGHT_QUADS, RIGHT_ALONG_DEPTH).quad + SPREAD * FOUR);
    }
    var next_left: array<vec4f, LEFT_LOADS>;
    var next_right: array<vec4f, RIGHT_LOADS>;
    var sums: array<array<mat4x4f, COLUMN_QUADS>, ROW_QUADS>;

    // Each turn loads one tile while it multiplies the one before, so there is one turn more than tiles.
    for (var start = 0u; start < product.split_depth + DEPTH; start += DEPTH) {
        let side = start % (SIDES * DEPTH);
        if SIDES == 1u {
            workgroupBarrier();
        }
        for (var i = 0u; i < LEFT_LOADS; i++) {
            let at = cell(me, i, LEFT_QUADS, LEFT_ALONG_DEPTH);
            if at.exists {
                left_tile[side + at.k][at.quad] = next_left[i];
            }
        }
        for (var i = 0u; i < RIGHT_LOADS; i++) {
            let at = cell(me, i, RIGHT_QUADS, RIGHT_ALONG_DEPTH);
            if at.exists {
                right_tile[side + at.k][at.quad] = next_right[i];
            }
        }
        workgroupBarrier();
        for (var i = 0u; i < LEFT_LOADS; i++) {
            let at = cell(me, i, LEFT_QUADS, LEFT_ALONG_DEPTH);
            next_left[i] = vec4f();
            if at.exists & (first + start + at.k < end) {
                next_left[i] = left_quad(left_places[i], first + start + at.k);
            }
        }
        for (var i = 0u; i < RIGHT_LOADS; i++) {
            let at = cell(me, i, RIGHT_QUADS, RIGHT_ALONG_DEPTH);
            next_right[i] = vec4f();
            if at.exists & (first + start + at.k < end) {
                next_right[i] = right_quad(right_places[i % RIGHT_PLACES], first + start + at.k);
            }
        }
        if start > 0u {
            for (var k = 0u; k < DEPTH; k++) {
                for (var i = 0u; i < ROW_QUADS; i++) {
                    for (var j = 0u; j < COLUMN_QUADS; j++) {
                        let left = left_tile[side + k][lane.y + i * ROW_LANES];
                        sums[i][j] = plus_outer(sums[i][j], left, right_tile[side + k][lane.x + j * COLUMN_LANES]);
                    }
                }
            }
        }
    }

    for (var j = 0u; j < COLUMN_QUADS; j++) {
        let column = first_column + WIDTH * (lane.x + j * COLUMN_LANES);
        for (var i = 0u; i < ROW_QUADS; i++) {
            for (var r = 0u; r < 4u; r++) {
                let row = first_row + 4u * (lane.y + i * ROW_LANES) + r;
                emit_quad(split * product.split_chunks, matrix, row, column, sums[i][j][r]);
            }
        }
    }
}
