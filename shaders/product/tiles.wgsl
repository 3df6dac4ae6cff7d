// A product with a tile to a workgroup, whose operands pass through workgroup memory. See left_matrix.wgsl.
// Constants: ROW_LANES, COLUMN_LANES, ROW_QUADS, COLUMN_QUADS, DEPTH, SIDES (2 for tiles that take turns,
// which saves a barrier).

const THREADS = ROW_LANES * COLUMN_LANES;
const LEFT_QUADS = ROW_LANES * ROW_QUADS;
const RIGHT_QUADS = COLUMN_LANES * COLUMN_QUADS;
const LEFT_LOADS = (LEFT_QUADS * DEPTH / LEFT_RUN + THREADS - 1u) / THREADS;
const RIGHT_LOADS = (RIGHT_QUADS * DEPTH / RIGHT_RUN + THREADS - 1u) / THREADS;
// Across the depth, all the loads of an invocation are of the same columns.
const RIGHT_PLACES = select(1u, RIGHT_LOADS, RIGHT_ALONG_DEPTH);
const_assert THREADS % RIGHT_QUADS == 0u && THREADS % LEFT_QUADS == 0u;

// The spare quad spreads a store along the depth over the banks.
var<workgroup> left_tile: array<array<vec4f, LEFT_QUADS + 1u>, SIDES * DEPTH>;
var<workgroup> right_tile: array<array<vec4f, RIGHT_QUADS + 1u>, SIDES * DEPTH>;

struct Cell { k: u32, quad: u32, exists: bool }

// Neighbouring invocations load neighbours in memory.
fn cell(me: u32, load: u32, quads: u32, along_depth: bool, run: u32) -> Cell {
    let runs = DEPTH / run;
    let exists = (load + 1u) * THREADS <= quads * runs || me + load * THREADS < quads * runs;
    if along_depth {
        return Cell(me % runs * run, me / runs + load * (THREADS / runs), exists);
    }
    return Cell(me / quads + load * (THREADS / quads), me % quads, exists);
}

fn left_cell(me: u32, load: u32) -> Cell {
    return cell(me, load, LEFT_QUADS, LEFT_ALONG_DEPTH, LEFT_RUN);
}

fn right_cell(me: u32, load: u32) -> Cell {
    return cell(me, load, RIGHT_QUADS, RIGHT_ALONG_DEPTH, RIGHT_RUN);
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
    let lane = 2u * id.yz + vec2u(id.x % 2u, id.x / 2u);

    var left_places: array<vec4u, LEFT_LOADS>;
    var right_places: array<Place, RIGHT_PLACES>;
    for (var i = 0u; i < LEFT_LOADS; i++) {
        left_places[i] = left_place(matrix, first_row + 4u * left_cell(me, i).quad);
    }
    for (var i = 0u; i < RIGHT_PLACES; i++) {
        right_places[i] = right_place(matrix, first_column + WIDTH * right_cell(me, i).quad + SPREAD * FOUR);
    }
    var next_left: array<mat4x4f, LEFT_LOADS>;
    var next_right: array<mat4x4f, RIGHT_LOADS>;
    var sums: array<array<mat4x4f, COLUMN_QUADS>, ROW_QUADS>;

    // Each turn loads one tile while it multiplies the one before, so there is one turn more than tiles.
    for (var start = 0u; start < product.split_depth + DEPTH; start += DEPTH) {
        let side = start % (SIDES * DEPTH);
        if SIDES == 1u {
            workgroupBarrier();
        }
        for (var i = 0u; i < LEFT_LOADS; i++) {
            let at = left_cell(me, i);
            if at.exists {
                for (var step = 0u; step < LEFT_RUN; step++) {
                    left_tile[side + at.k + step][at.quad] = next_left[i][step];
                }
            }
        }
        for (var i = 0u; i < RIGHT_LOADS; i++) {
            let at = right_cell(me, i);
            if at.exists {
                for (var step = 0u; step < RIGHT_RUN; step++) {
                    right_tile[side + at.k + step][at.quad] = next_right[i][step];
                }
            }
        }
        workgroupBarrier();
        for (var i = 0u; i < LEFT_LOADS; i++) {
            let at = left_cell(me, i);
            next_left[i] = mat4x4f();
            if at.exists & (first + start + at.k < end) {
                next_left[i] = left_run(left_places[i], first + start + at.k);
            }
        }
        for (var i = 0u; i < RIGHT_LOADS; i++) {
            let at = right_cell(me, i);
            next_right[i] = mat4x4f();
            if at.exists & (first + start + at.k < end) {
                next_right[i] = right_run(right_places[i % RIGHT_PLACES], first + start + at.k);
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
