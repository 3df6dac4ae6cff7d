// A product with a tile to a workgroup, whose operands pass through workgroup memory. See left_matrix.wgsl.
// Constants: ROW_LANES, COLUMN_LANES, ROW_QUADS, COLUMN_QUADS, DEPTH, SIDES (2 for tiles that take turns,
// which saves a barrier), WHOLE_DEPTH (DEPTH divides the product's), EVEN_SPLITS (each takes as many turns).
//
// @import shared/grid.wgsl
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @import shared/outer.wgsl
// @import product/left_matrix.wgsl
// @import product/right_matrix.wgsl | conv/patches.wgsl
// @import product/every_tile.wgsl | linalg/halves_suffice.wgsl
// @constant ROW_LANES: u32
// @constant COLUMN_LANES: u32
// @constant ROW_QUADS: u32
// @constant COLUMN_QUADS: u32
// @constant DEPTH: u32
// @constant SIDES: u32
// @constant WHOLE_DEPTH: bool
// @constant EVEN_SPLITS: bool

const THREADS = ROW_LANES * COLUMN_LANES;
const LEFT_QUADS = ROW_LANES * ROW_QUADS;
const RIGHT_QUADS = COLUMN_LANES * COLUMN_QUADS;
const LEFT_LOADS = (LEFT_QUADS * DEPTH + THREADS - 1u) / THREADS;
const RIGHT_LOADS = (RIGHT_QUADS * DEPTH + THREADS - 1u) / THREADS;
// Across the depth, all the loads of an invocation are of the same columns.
const RIGHT_PLACES = select(1u, RIGHT_LOADS, RIGHT_ALONG_DEPTH);
const_assert THREADS % RIGHT_QUADS == 0u && THREADS % LEFT_QUADS == 0u;

// The spare quad spreads a store along the depth over the banks.
var<workgroup> left_tile: array<array<vec4f, LEFT_QUADS + 1u>, SIDES * DEPTH>;
var<workgroup> right_tile: array<array<vec4f, RIGHT_QUADS + 1u>, SIDES * DEPTH>;

struct Cell { k: u32, quad: u32, exists: bool }
struct Places { left: array<vec4u, LEFT_LOADS>, right: array<Place, RIGHT_PLACES> }
// What an invocation loads of one tile of each operand.
struct Share { left: array<vec4f, LEFT_LOADS>, right: array<vec4f, RIGHT_LOADS> }

// Neighbouring invocations load neighbours in memory.
fn cell(me: u32, load: u32, quads: u32, along_depth: bool) -> Cell {
    let exists = (load + 1u) * THREADS <= quads * DEPTH || me + load * THREADS < quads * DEPTH;
    if along_depth {
        return Cell(me % DEPTH, me / DEPTH + load * (THREADS / DEPTH), exists);
    }
    return Cell(me / quads + load * (THREADS / quads), me % quads, exists);
}

fn load(me: u32, places: Places, wanted: u32) -> Share {
    // Whole tiles need no zeros. One past the end is never multiplied, so the last will do for it.
    let start = select(wanted, min(wanted, product.depth - DEPTH), WHOLE_DEPTH);
    var share: Share;
    for (var i = 0u; i < LEFT_LOADS; i++) {
        let at = cell(me, i, LEFT_QUADS, LEFT_ALONG_DEPTH);
        if at.exists & (WHOLE_DEPTH | (start + at.k < product.depth)) {
            share.left[i] = left_quad(places.left[i], start + at.k);
        }
    }
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        let at = cell(me, i, RIGHT_QUADS, RIGHT_ALONG_DEPTH);
        if at.exists & (WHOLE_DEPTH | (start + at.k < product.depth)) {
            share.right[i] = right_quad(places.right[i % RIGHT_PLACES], start + at.k);
        }
    }
    return share;
}

fn store(me: u32, share: Share, side: u32) {
    for (var i = 0u; i < LEFT_LOADS; i++) {
        let at = cell(me, i, LEFT_QUADS, LEFT_ALONG_DEPTH);
        if at.exists {
            left_tile[side + at.k][at.quad] = share.left[i];
        }
    }
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        let at = cell(me, i, RIGHT_QUADS, RIGHT_ALONG_DEPTH);
        if at.exists {
            right_tile[side + at.k][at.quad] = share.right[i];
        }
    }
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
    let length = select(min(product.split_depth, product.depth - first), product.split_depth, EVEN_SPLITS);
    let lane = 2u * id.yz + vec2u(id.x % 2u, id.x / 2u);

    var places: Places;
    for (var i = 0u; i < LEFT_LOADS; i++) {
        places.left[i] = left_place(matrix, first_row + 4u * cell(me, i, LEFT_QUADS, LEFT_ALONG_DEPTH).quad);
    }
    for (var i = 0u; i < RIGHT_PLACES; i++) {
        let quad = cell(me, i, RIGHT_QUADS, RIGHT_ALONG_DEPTH).quad;
        places.right[i] = right_place(matrix, first_column + WIDTH * quad + SPREAD * FOUR);
    }
    var next = load(me, places, first);
    var sums: array<array<mat4x4f, COLUMN_QUADS>, ROW_QUADS>;

    // Each turn loads the next tiles while it multiplies its own.
    for (var start = 0u; start < length; start += DEPTH) {
        let side = start % (SIDES * DEPTH);
        if SIDES == 1u {
            workgroupBarrier();
        }
        store(me, next, side);
        workgroupBarrier();
        next = load(me, places, first + start + DEPTH);
        for (var k = 0u; k < DEPTH; k++) {
            for (var i = 0u; i < ROW_QUADS; i++) {
                for (var j = 0u; j < COLUMN_QUADS; j++) {
                    let left = left_tile[side + k][lane.y + i * ROW_LANES];
                    sums[i][j] = plus_outer(sums[i][j], left, right_tile[side + k][lane.x + j * COLUMN_LANES]);
                }
            }
        }
    }

    for (var j = 0u; j < COLUMN_QUADS; j++) {
        for (var part = 0u; part < 4u; part += WIDTH) {
            let column = first_column + WIDTH * (lane.x + j * COLUMN_LANES) + SPREAD * part;
            if column < product.columns {
                let goal = target_of(matrix, column);
                for (var i = 0u; i < ROW_QUADS; i++) {
                    for (var r = 0u; r < 4u; r++) {
                        let row = first_row + 4u * (lane.y + i * ROW_LANES) + r;
                        emit_row(split * product.split_chunks, goal, row, chunk_of(sums[i][j][r], part));
                    }
                }
            }
        }
    }
}
