// The product of a left operand (rows x depth) and a right one (depth x columns), a tile to a
// workgroup. Another file says where the operands come from and where the result goes, through
// `left_quad`, `place_of`, `right_quad` and `emit_quad`. A quad is four floats along the rows of
// the left operand, or along the columns of the right one, and is zero past their edges.
// Constants: ROW_LANES, COLUMN_LANES, ROW_QUADS, COLUMN_QUADS, DEPTH, SIDES (2 for tiles that take turns,
// which saves a barrier), and LEFT_ALONG_DEPTH and
// RIGHT_ALONG_DEPTH, which say that neighbours in memory are neighbours in depth.

struct Product { rows: u32, columns: u32, depth: u32, splits: u32, split_depth: u32, split_chunks: u32 }

@group(0) @binding(1) var<uniform> product: Product;

const THREADS = ROW_LANES * COLUMN_LANES;
const LEFT_QUADS = ROW_LANES * ROW_QUADS;
const RIGHT_QUADS = COLUMN_LANES * COLUMN_QUADS;
const LEFT_LOADS = LEFT_QUADS * DEPTH / THREADS;
const RIGHT_LOADS = RIGHT_QUADS * DEPTH / THREADS;

// The spare quad spreads a store along the depth over the banks.
var<workgroup> left_tile: array<array<vec4f, LEFT_QUADS + 1u>, SIDES * DEPTH>;
var<workgroup> right_tile: array<array<vec4f, RIGHT_QUADS + 1u>, SIDES * DEPTH>;

struct Cell { k: u32, quad: u32 }

// Neighbouring invocations load neighbours in memory.
fn cell(number: u32, quads: u32, along_depth: bool) -> Cell {
    if along_depth {
        return Cell(number % DEPTH, number / DEPTH);
    }
    return Cell(number / quads, number % quads);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let group = origin + workgroup;
    let first_row = 4u * LEFT_QUADS * group.y;
    let first_column = 4u * RIGHT_QUADS * group.x;
    let matrix = group.z / product.splits;
    let split = group.z % product.splits;
    let first = split * product.split_depth;
    let end = min(first + product.split_depth, product.depth);
    let lane = vec2u(me % COLUMN_LANES, me / COLUMN_LANES);

    var places: array<Place, RIGHT_LOADS>;
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        places[i] = place_of(matrix, first_column + 4u * cell(me + i * THREADS, RIGHT_QUADS, RIGHT_ALONG_DEPTH).quad);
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
            let at = cell(me + i * THREADS, LEFT_QUADS, LEFT_ALONG_DEPTH);
            left_tile[side + at.k][at.quad] = next_left[i];
        }
        for (var i = 0u; i < RIGHT_LOADS; i++) {
            let at = cell(me + i * THREADS, RIGHT_QUADS, RIGHT_ALONG_DEPTH);
            right_tile[side + at.k][at.quad] = next_right[i];
        }
        workgroupBarrier();
        for (var i = 0u; i < LEFT_LOADS; i++) {
            let at = cell(me + i * THREADS, LEFT_QUADS, LEFT_ALONG_DEPTH);
            next_left[i] = vec4f();
            if first + start + at.k < end {
                next_left[i] = left_quad(matrix, first_row + 4u * at.quad, first + start + at.k);
            }
        }
        for (var i = 0u; i < RIGHT_LOADS; i++) {
            let k = first + start + cell(me + i * THREADS, RIGHT_QUADS, RIGHT_ALONG_DEPTH).k;
            next_right[i] = vec4f();
            if k < end {
                next_right[i] = right_quad(places[i], k);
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
        let column = first_column + 4u * (lane.x + j * COLUMN_LANES);
        for (var i = 0u; i < ROW_QUADS; i++) {
            for (var r = 0u; r < 4u; r++) {
                let row = first_row + 4u * (lane.y + i * ROW_LANES) + r;
                if row < product.rows {
                    emit_quad(split * product.split_chunks, matrix, row, column, sums[i][j][r]);
                }
            }
        }
    }
}
