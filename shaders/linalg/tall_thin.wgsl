// The transpose of a tall, thin matrix times another. The whole result fits in the registers of one
// team of invocations, so the teams of a workgroup share out its rows. See thin_blocks.wgsl.
// Constants: TURNS (the rows that a team takes from one stage).
//
// @import shared/grid.wgsl
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @import shared/outer.wgsl
// @import linalg/thin_blocks.wgsl
// @constant THREADS: u32
// @constant TURNS: u32

struct Shape { rows: u32, left_columns: u32, right_columns: u32, split_rows: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> left: array<Chunk>;
@group(0) @binding(3) var<storage> right: array<Chunk>;
@group(0) @binding(4) var<storage> vector: array<f32>;
@group(0) @binding(5) var<storage, read_write> partial_sums: array<vec4f>;

const TEAMS = THREADS / TEAM;
const STAGE_ROWS = TEAMS * TURNS;
// A staged row holds the quads of the left operand, then those of the right one.
const RIGHT_START = select(2u * LEFT_OCTETS, 0u, IS_GRAM);
const ROW_QUADS = RIGHT_START + 2u * RIGHT_OCTETS;
// The vector's values follow the rows.
const VECTOR_START = STAGE_ROWS * ROW_QUADS;
const LOADS = (VECTOR_START + THREADS - 1u) / THREADS;

var<workgroup> stage: array<vec4f, 4u * THREADS>;

// What an invocation loads of one stage.
struct Share { quads: array<vec4f, LOADS>, value: f32 }

// A column past the edge repeats the last one, and is never stored.
fn staged_quad(row: u32, quad: u32) -> vec4f {
    var values = vec4f();
    for (var i = 0u; i < 4u; i += WIDTH) {
        if quad < RIGHT_START {
            let chunks = shape.left_columns / WIDTH;
            values = with_chunk(values, i, left[row * chunks + min((4u * quad + i) / WIDTH, chunks - 1u)]);
        } else {
            let chunks = shape.right_columns / WIDTH;
            values = with_chunk(values, i, right[row * chunks + min((4u * (quad - RIGHT_START) + i) / WIDTH, chunks - 1u)]);
        }
    }
    return values;
}

fn load(me: u32, first: u32, end: u32) -> Share {
    var share: Share;
    for (var i = 0u; i < LOADS; i++) {
        let at = me + i * THREADS;
        if (at < VECTOR_START) & (first + at / ROW_QUADS < end) {
            share.quads[i] = staged_quad(first + at / ROW_QUADS, at % ROW_QUADS);
        }
    }
    if HAS_VECTOR & (me < STAGE_ROWS) & (first + me < end) {
        share.value = vector[first + me];
    }
    return share;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let split = origin.x + workgroup.x;
    let first = split * shape.split_rows;
    let end = min(first + shape.split_rows, shape.rows);
    // Invocations that are left over repeat the last team's work.
    let team = min(me / TEAM, TEAMS - 1u);
    var next = load(me, first, end);
    var sums: array<mat4x4f, 5>;

    // Each turn loads the next stage while it multiplies its own.
    for (var start = 0u; start < shape.split_rows; start += STAGE_ROWS) {
        for (var i = 0u; i < LOADS; i++) {
            if me + i * THREADS < VECTOR_START {
                stage[me + i * THREADS] = next.quads[i];
            }
        }
        if HAS_VECTOR & (me < STAGE_ROWS) {
            stage[VECTOR_START + me] = vec4f(next.value);
        }
        workgroupBarrier();
        next = load(me, first + start + STAGE_ROWS, end);
        for (var turn = 0u; turn < TURNS; turn++) {
            let row = turn * TEAMS + team;
            for (var block = 0u; block < 4u; block++) {
                let quads = row * ROW_QUADS + quads_of(me % TEAM, block);
                sums[block] = plus_outer(sums[block], stage[quads.x], stage[RIGHT_START + quads.y]);
                if HAS_VECTOR && block % 2u == 0u {
                    sums[4][block] += stage[VECTOR_START + row].x * stage[quads.x];
                }
            }
        }
        workgroupBarrier();
    }

    for (var block = 0u; block < BLOCKS; block++) {
        for (var r = 0u; r < 4u; r++) {
            stage[r * THREADS + me] = sums[block][r];
        }
        workgroupBarrier();
        // Each of the first four teams totals one row of its members' blocks.
        if me < 4u * TEAM {
            var sum = vec4f();
            for (var other = 0u; other < TEAMS; other++) {
                sum += stage[me / TEAM * THREADS + other * TEAM + me % TEAM];
            }
            partial_sums[(split * BLOCKS + block) * 4u * TEAM + me] = sum;
        }
        workgroupBarrier();
    }
}
